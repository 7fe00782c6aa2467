//! What the printer and the parser must agree on: keywords, and what may be left unsaid.

use crate::{
    AsmRole, Attributes, CallConv, CallFlags, Flags, Frame, Function, Inst, MemFlags, MemInfo, Module, Op,
    Operand, Phase, Signature, SlotKind, SymbolData, Type,
};

pub(super) const FLAGS: &[(&str, Flags)] = &[
    ("nsw", Flags::NSW),
    ("nuw", Flags::NUW),
    ("exact", Flags::EXACT),
    ("disjoint", Flags::DISJOINT),
    ("nneg", Flags::NON_NEGATIVE),
    ("nonzero", Flags::NON_ZERO),
    ("based", Flags::BASED),
    ("inbounds", Flags::IN_BOUNDS),
    ("nnan", Flags::NO_NANS),
    ("ninf", Flags::NO_INFS),
    ("nsz", Flags::NO_SIGNED_ZEROS),
    ("contract", Flags::CONTRACT),
    ("reassoc", Flags::REASSOC),
    ("marked", Flags::TARGET),
    ("predicated", Flags::PREDICATED),
    ("bundled", Flags::BUNDLED),
];

pub(super) const MEM_FLAGS: &[(&str, MemFlags)] = &[
    ("volatile", MemFlags::VOLATILE),
    ("invariant", MemFlags::INVARIANT),
    ("dereferenceable", MemFlags::DEREFERENCEABLE),
    ("singlethread", MemFlags::SINGLE_THREAD),
    ("inline", MemFlags::INLINE),
    ("unclobbered", MemFlags::UNCLOBBERED),
    ("group_scope", MemFlags::GROUP_SCOPE),
    ("device_scope", MemFlags::DEVICE_SCOPE),
];

pub(super) const CALL_FLAGS: &[(&str, CallFlags)] = &[
    ("tail", CallFlags::TAIL),
    ("musttail", CallFlags::MUST_TAIL),
    ("noreturn", CallFlags::NO_RETURN),
    ("returns_twice", CallFlags::RETURNS_TWICE),
    ("cold", CallFlags::COLD),
    ("nounwind", CallFlags::NO_UNWIND),
    ("willreturn", CallFlags::WILL_RETURN),
    ("noread", CallFlags::NO_READ),
    ("nowrite", CallFlags::NO_WRITE),
    ("argmemonly", CallFlags::ARG_MEMORY_ONLY),
    ("convergent", CallFlags::CONVERGENT),
    ("nobuiltin", CallFlags::NO_BUILTIN),
    ("noinline", CallFlags::NO_INLINE),
    ("caught", CallFlags::CAUGHT),
];

pub(super) const CONVENTIONS: &[(&str, CallConv)] =
    &[("fastcc", CallConv::FAST), ("coldcc", CallConv::COLD), ("kernel", CallConv::KERNEL)];

pub(super) const SLOT_KINDS: &[(&str, SlotKind)] = &[
    ("local", SlotKind::Local),
    ("spill", SlotKind::Spill),
    ("incoming", SlotKind::Incoming),
    ("outgoing", SlotKind::Outgoing),
];

pub(super) const ASM_ROLES: &[(&str, AsmRole)] = &[
    ("out", AsmRole::Output),
    ("early", AsmRole::EarlyOutput),
    ("in", AsmRole::Input),
    ("memory", AsmRole::Memory),
];

/// A keyword that stands for a `bool` field of a `T`.
pub(super) struct Switch<T> {
    pub(super) word: &'static str,
    pub(super) get: fn(&T) -> bool,

    pub(super) set: fn(&mut T),
}

macro_rules! switches {
    ($($word:literal $field:ident,)*) => {
        &[$(Switch { word: $word, get: |owner| owner.$field, set: |owner| owner.$field = true }),*]
    };
}

pub(super) const SYMBOL_SWITCHES: &[Switch<SymbolData>] = switches! {
    "dso_local" dso_local,
    "unnamed_addr" unnamed_addr,
    "constant" is_constant,
    "retained" is_retained,
    "no_prototype" lacks_prototype,
    "used" is_used,
};

pub(super) const ATTRIBUTE_SWITCHES: &[Switch<Attributes>] = switches! {
    "optsize" optimize_size,
    "minsize" minimize_size,
    "optnone" optimize_none,
    "frame_pointer_if_calls" frame_pointer_if_calls,
    "frame_pointer" frame_pointer,
    "no_tail_calls" no_tail_calls,
    "no_jump_tables" no_jump_tables,
    "noinline" no_inline,
    "always_inline" always_inline,
    "inline_hint" inline_hint,
    "naked" naked,
    "noreturn" no_return,
    "nounwind" no_unwind,
    "unwind_table" unwind_table,
    "uniform_groups" uniform_groups,
    "flushes_subnormals" flushes_subnormals,
};

pub(super) const FRAME_SWITCHES: &[Switch<Frame>] = switches! {
    "dynamic" is_dynamic,
    "pointer" has_frame_pointer,
    "returns_twice" calls_returns_twice,
    "shares_slots" shares_slots,
    "shrink_wrap" may_shrink_wrap,
};

/// Goes before a shared operation's name where the machine has an instruction of that name.
pub(super) const SHARED_PREFIX: &str = "mir.";

pub(super) fn word_for<T: PartialEq>(table: &[(&'static str, T)], meaning: &T) -> Option<&'static str> {
    table.iter().find(|entry| entry.1 == *meaning).map(|entry| entry.0)
}

/// The keyword before the code of `op`, where that is a plain number.
pub(super) fn code_keyword(op: Op) -> &'static str {
    match op {
        Op::SExtInReg => "bits",
        Op::FDiv => "half_ulps",
        Op::Alloca => "align_log2",
        Op::Prefetch => "write",
        Op::SpaceCast => "spaces",
        Op::FrameAddress | Op::ReturnAddress => "depth",
        _ => "code",
    }
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

/// Whether a bare number is an immediate, and any other constant part of its instruction.
pub(super) fn has_machine_operands(func: &Function) -> bool {
    func.phase >= Phase::Selected
}

/// The type that a constant has as input number `index` of `inst`, if it states none and is no address.
/// The answer depends on no constant input, so the parser can ask before it has made them.
pub(super) fn implied_type(module: &Module, func: &Function, inst: Inst, index: usize) -> Option<Type> {
    use Op::*;
    let variable = |operand: &Operand| {
        operand.as_value().filter(|&value| func.as_constant(value).is_none()).map(|value| func.ty(value))
    };
    let result = || func.defs(inst).first().and_then(variable);
    match (func.op(inst), index) {
        _ if has_machine_operands(func) => None,
        (ICmp | ICmpPair | ICmpMask | FCmp | FCmpMask, _) => {
            func.uses(inst).iter().take(4).find_map(variable)
        }
        (Select | Branch, 0) => Some(Type::I1),
        (MemSet, 1) => Some(Type::I8),
        (Resume, 0) => Some(module.layout.pointer),
        (Resume, 1) => Some(Type::I32),
        (Load | LoadZExt | LoadSExt | Store | AtomicRmw | CmpXchg | Call, 0)
        | (MemCopy | MemMove | MemSet | Alloca, _) => Some(module.layout.pointer),
        (Return, _) => func.signature.returns.get(index).map(|result| result.ty),
        (BuildVector, _) | (InsertLane, 1) => result().map(Type::lane),
        (ExtractLane, 1) | (InsertLane, 2) => Some(Type::I32),
        (
            Trunc | ZExt | SExt | FTrunc | FExt | FToU | FToS | FToUSat | FToSSat | UToF | SToF | Bitcast
            | SpaceCast | Join | Split | ExtractLane | Shuffle | Reduce | Call | Intrinsic | InlineAsm
            | VaArg | SetJump,
            _,
        ) => None,
        _ => result(),
    }
}

/// The type in memory of the shared operation `inst`, if its text states none.
pub(super) fn implied_memory_type(func: &Function, inst: Inst) -> Option<Type> {
    match func.op(inst) {
        Op::Load | Op::AtomicRmw | Op::CmpXchg => func.results(inst).next().map(|value| func.ty(value)),
        Op::Store => func.args(inst).nth(1).map(|value| func.ty(value)),
        Op::Fence | Op::MemCopy | Op::MemMove | Op::MemSet => Some(Type::I8),
        _ => None,
    }
}

/// An access of `ty` about which the text says nothing more.
pub(super) fn plain_access(ty: Type) -> MemInfo {
    MemInfo::new(ty, u64::from(ty.bytes().next_power_of_two()))
}

/// The signature of the call `inst`, if its text states none.
pub(super) fn implied_signature(func: &Function, inst: Inst) -> Signature {
    let params: Vec<Type> = func.args(inst).skip(1).map(|value| func.ty(value)).collect();
    let returns: Vec<Type> = func.results(inst).map(|value| func.ty(value)).collect();
    Signature::new(&params, &returns)
}
