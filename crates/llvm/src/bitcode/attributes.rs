//! Attributes. A group has those of a function, a result or one parameter; a function or a call names
//! a list of groups.

use defuse_mir::{CallFlags, Error, Extension, HashMap, Result};

use super::stream::{Operands, Span, Stream, bytes_of, corrupt, item, missing};
use super::types::TypeTable;
use crate::ir::attributes::{FunctionAttributes, ParamAttributes, Prototype, Role};
use crate::ir::unsupported;

/// The keyword of each attribute, from number 1 on.
#[rustfmt::skip]
const KEYWORDS: [&str; 105] = [
    "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias", "nobuiltin",
    "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind", "noredzone", "noreturn", "nounwind",
    "optsize", "readnone", "readonly", "returned", "returns_twice", "signext", "alignstack", "ssp", "sspreq",
    "sspstrong", "sret", "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext",
    "builtin", "cold", "optnone", "inalloca", "nonnull", "jumptable", "dereferenceable",
    "dereferenceable_or_null", "convergent", "safestack", "argmemonly", "swiftself", "swifterror", "norecurse",
    "inaccessiblememonly", "inaccessiblemem_or_argmemonly", "allocsize", "writeonly", "speculatable", "strictfp",
    "sanitize_hwaddress", "nocf_check", "optforfuzzing", "shadowcallstack", "speculative_load_hardening",
    "immarg", "willreturn", "nofree", "nosync", "sanitize_memtag", "preallocated", "nomerge",
    "null_pointer_is_valid", "noundef", "byref", "mustprogress", "nocallback", "hot", "noprofile",
    "vscale_range", "swiftasync", "nosanitize_coverage", "elementtype", "disable_sanitizer_instrumentation",
    "nosanitize_bounds", "allocalign", "allocptr", "allockind", "presplitcoroutine", "fn_ret_thunk_extern",
    "skipprofile", "memory", "nofpclass", "optdebug", "writable", "coro_only_destroy_when_complete",
    "dead_on_unwind", "range", "sanitize_numerical_stability", "initializes", "hybrid_patchable",
    "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe", "noext", "nodivergencesource",
    "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token", "nocreateundeforpoison",
];

/// The position of a group that is about the function. The result has 0, and the parameters follow.
const OF_FUNCTION: u64 = 0xffff_ffff;

#[derive(Debug, Default)]
struct Group {
    position: u64,
    function: FunctionAttributes,
    param: ParamAttributes,
    /// Why whatever has the group cannot be compiled.
    refusal: Option<Error>,
}

#[derive(Debug, Default)]
pub(super) struct AttributeTable {
    groups: Vec<Group>,
    /// The index in `groups` for each number.
    numbers: HashMap<u64, usize>,
    lists: Vec<Vec<usize>>,
}

impl AttributeTable {
    pub(super) fn read_groups(&mut self, stream: &Stream<'_>, span: Span, types: &TypeTable) -> Result<()> {
        stream.for_each_record(span, |_, operands| {
            let mut operands = Operands(operands);
            let [number, position] = operands.array()?;
            let mut group = Group { position, ..Group::default() };
            while !operands.0.is_empty() {
                group.read_attribute(&mut operands, types)?;
            }
            self.numbers.insert(number, self.groups.len());
            self.groups.push(group);
            Ok(())
        })
    }

    pub(super) fn read_lists(&mut self, stream: &Stream<'_>, span: Span) -> Result<()> {
        stream.for_each_record(span, |_, numbers| {
            let list: Option<_> = numbers.iter().map(|number| self.numbers.get(number).copied()).collect();
            self.lists.push(list.ok_or_else(|| missing("a group of attributes"))?);
            Ok(())
        })
    }

    /// Gives the result and the parameters of `prototype` what the list `number` says of them, and
    /// returns what it says of the function. Lists count from 1.
    #[inline]
    pub(super) fn apply(
        &self,
        number: u64,
        prototype: &mut Prototype,
    ) -> Result<Option<&FunctionAttributes>> {
        let Some(index) = number.checked_sub(1) else { return Ok(None) };
        let (list, mut function) = (item(&self.lists, index, "a list of attributes")?, None);
        // A call that is skipped has no parameters here.
        for group in list.iter().take(prototype.params.len() + 2).map(|&index| &self.groups[index]) {
            group.refusal.clone().map_or(Ok(()), Err)?;
            match group.position {
                OF_FUNCTION => function = Some(&group.function),
                0 => prototype.result.attributes = group.param,
                position => {
                    if let Some(param) = prototype.params.get_mut(position as usize - 1) {
                        param.attributes = group.param;
                    }
                }
            }
        }
        Ok(function)
    }
}

impl Group {
    fn read_attribute(&mut self, operands: &mut Operands<'_>, types: &TypeTable) -> Result<()> {
        const KEYWORD: u64 = 0;
        const WITH_NUMBER: u64 = 1;
        const STRING: u64 = 3;
        const WITH_STRING: u64 = 4;
        const WITH_TYPE: u64 = 6;
        const WITH_RANGE: u64 = 7;
        const WITH_RANGES: u64 = 8;
        let form = operands.next()?;
        if matches!(form, STRING | WITH_STRING) {
            let key = zero_terminated(operands)?;
            let value = if form == WITH_STRING { zero_terminated(operands)? } else { Vec::new() };
            self.function.apply_string(&key, &value);
            return Ok(());
        }
        let keyword = *item(&KEYWORDS, operands.next()?.wrapping_sub(1), "an attribute")?;
        let mut argument = 0;
        match form {
            KEYWORD => {}
            WITH_NUMBER | WITH_TYPE => argument = operands.next()?,
            WITH_RANGE => operands.next().and_then(|bits| operands.skip_range(bits))?,
            WITH_RANGES => {
                let [count, bits] = operands.array()?;
                (0..count).try_for_each(|_| operands.skip_range(bits))?;
            }
            _ => return Err(corrupt("an attribute is of an unknown form")),
        }
        if self.position == OF_FUNCTION {
            self.function.apply_keyword(keyword.as_bytes());
            if keyword == "memory" {
                self.function.flags |= memory_effects(argument);
            }
        } else if let Err(error) = apply_to_param(&mut self.param, keyword, argument, types) {
            self.refusal.get_or_insert(error);
        }
        Ok(())
    }
}

fn zero_terminated(operands: &mut Operands<'_>) -> Result<Vec<u8>> {
    let text = operands.take(operands.0.iter().take_while(|&&byte| byte != 0).count() as u64)?;
    operands.next().map(|_| bytes_of(text))
}

fn apply_to_param(
    param: &mut ParamAttributes,
    keyword: &str,
    argument: u64,
    types: &TypeTable,
) -> Result<()> {
    let alignment = || match argument {
        1..=0x1_0000_0000 if argument.is_power_of_two() => Ok(Some(argument.trailing_zeros() as u8)),
        _ => Err(corrupt("an alignment is invalid")),
    };
    match keyword {
        "zeroext" => param.extension = Extension::Zero,
        "signext" => param.extension = Extension::Sign,
        "noalias" => param.no_alias = true,
        "align" => param.align_log2 = alignment()?,
        "alignstack" => param.stack_align_log2 = alignment()?,
        "nest" => param.role = Role::Nest,
        "sret" => param.role = types.get(argument).map(|_| Role::StructReturn)?,
        "byval" => param.role = Role::ByValue(types.get(argument)?),
        "byref" => param.role = Role::ByReference(types.get(argument)?),
        "elementtype" => param.role = Role::PointsTo(types.get(argument)?),
        "inalloca" | "preallocated" | "swiftself" | "swifterror" | "swiftasync" => {
            return Err(unsupported(format_args!("`{keyword}`")));
        }
        _ => {}
    }
    Ok(())
}

/// `effects` has a bit for reading and one for writing each kind of memory, first that of the
/// arguments. Its top byte is a version.
fn memory_effects(effects: u64) -> CallFlags {
    const READS: u64 = 0x0055_5555_5555_5555;
    let mut flags = CallFlags::empty();
    flags.set(CallFlags::NO_READ, effects & READS == 0);
    flags.set(CallFlags::NO_WRITE, effects >> 1 & READS == 0);
    flags.set(CallFlags::ARG_MEMORY_ONLY, effects << 8 >> 10 == 0);
    flags
}
