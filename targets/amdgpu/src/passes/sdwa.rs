//! Sub-dword addressing: lets an instruction pick a byte or a half of a source, and write one of its result.
//!
//! Needs and keeps: machine SSA, before the execution mask is made explicit.
//! An extraction goes only if every one of its users can take it over, since the encoding is longer.
//! A shift up becomes a result select, and an `or` with what is zero in that field a preserving one.

use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Function, Inst, Operand, Result, Value};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

use crate::insts::Encoding;
use crate::insts::Opcode::{self, *};
use crate::operands::{Field, Mods, misfit};
use crate::peephole::{Parts, definition};
use crate::regs::{is_vector, vector_class};

pub(crate) const SDWA_PEEPHOLE: Pass =
    Pass::optional("amdgpu-sdwa-peephole", "folds byte and half-word handling into its users", run);

const RESULT: usize = 2;

/// The register and the field of it that `inst` extracts.
fn extraction(func: &Function, inst: Inst) -> Option<(Operand, Field)> {
    let opcode = Opcode::of(func, inst)
        .filter(|opcode| matches!(opcode, VAndB32 | VLshrrevB32 | VAshrrevI32 | VBfeU32 | VBfeI32))?;
    let number = |index: usize| func.uses(inst)[index].as_imm().map(|number| number as u32);
    let (source, start, width) = match opcode {
        VAndB32 => (1, 0, number(0).filter(|mask| matches!(mask, 0xff | 0xffff))?.count_ones()),
        VBfeU32 | VBfeI32 => (0, number(1)?, number(2)?),
        _ => (1, number(0)?, 32u32.checked_sub(number(0)?)?),
    };
    let field = Field::new(start, width, matches!(opcode, VAshrrevI32 | VBfeI32))?;
    let source = func.input(inst, source);
    (Mods::of(opcode, func.uses(inst)) == Mods::NONE && source.as_value().is_some())
        .then_some((source, field))
}

/// `inst` taken apart, if it has an SDWA encoding.
fn candidate(func: &Function, inst: Inst) -> Option<Parts> {
    let parts = Parts::of(func, inst)?;
    let is_narrow = parts.opcode.row().sources.bytes().all(|kind| matches!(kind, b'i' | b'f' | b'h'));
    let gives_word = func.defs(inst).len() == 1 && func.class(func.result(inst)) == Some(vector_class(1));
    (matches!(parts.opcode.encoding(), Encoding::Vop1 | Encoding::Vop2)
        && is_narrow
        && gives_word
        && !parts.mods.preserves())
    .then_some(parts)
}

fn fits(func: &Function, parts: &Parts) -> bool {
    misfit(func, parts.opcode, &parts.sources, parts.mods).is_none()
}

/// `user` with the `field` of `source` in place of `value`, if it can be.
fn taking_over(
    func: &Function,
    user: Inst,
    value: Value,
    (source, field): (Operand, Field),
) -> Option<Parts> {
    let mut parts = candidate(func, user)?;
    for index in (0..parts.sources.len()).filter(|&index| func.input(user, index) == value.into()) {
        let both = parts.mods.field(index).of(field)?;
        // A float source has sign modifiers where an integer one has its extension.
        if both.is_signed && parts.opcode.row().sources.as_bytes()[index] != b'i' {
            return None;
        }
        (parts.sources[index], parts.mods) = (source, parts.mods.with_field(index, both));
    }
    fits(func, &parts).then_some(parts)
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let mut users = SecondaryMap::<Value, SmallVec<[Inst; 2]>>::new();
    let (mut extractions, mut others) = (Vec::new(), Vec::new());
    for inst in func.all_insts() {
        for arg in func
            .args(inst)
            .filter(|&arg| func.def_inst(arg).is_some_and(|def| extraction(func, def).is_some()))
        {
            users[arg].push(inst);
        }
        extractions.extend(extraction(func, inst).map(|_| inst));
        others.extend(matches!(Opcode::of(func, inst), Some(VLshlrevB32 | VLshlOrB32)).then_some(inst));
    }
    // Last first: a user that is an extraction itself may go, and leave its users to this one.
    for inst in extractions.into_iter().rev() {
        let Some(extracted) = extraction(func, inst) else { continue };
        let value = func.result(inst);
        let mut own = std::mem::take(&mut users[value]);
        own.retain(|user| !func.is_removed(*user));
        let is_all = own.len() == func.use_count(value) as usize;
        own.dedup();
        let changed: Option<Vec<Parts>> =
            own.iter().map(|&user| taking_over(func, user, value, extracted)).collect();
        for (&user, parts) in own.iter().zip(changed.filter(|_| is_all).into_iter().flatten()) {
            parts.apply(func, user);
            if let Some(source) = extracted.0.as_value() {
                let times = func.args(user).filter(|&arg| arg == source).count();
                users[source].retain(|known| *known != user);
                users[source].extend(std::iter::repeat_n(user, times));
            }
            context.count("amdgpu-sdwa-peephole.source-selects");
        }
        if func.is_dead(inst) {
            func.remove(inst);
        }
    }
    for inst in others {
        if let Some(counter) = (!func.is_removed(inst)).then(|| select_result(func, inst)).flatten() {
            context.count(counter);
        }
    }
    Ok(())
}

/// The bits that may be set in `operand`.
fn possible_bits(func: &Function, operand: Operand) -> u32 {
    let Some((inst, opcode)) = definition(func, operand) else { return u32::MAX };
    match (opcode, extraction(func, inst), Parts::of(func, inst)) {
        (LoadUbyte | DsReadU8, ..) => 0xff,
        (LoadUshort | DsReadU16, ..) => 0xffff,
        (_, Some((_, field)), _) if !field.is_signed => field.mask() >> field.bits().0,
        (_, _, Some(parts)) if parts.mods.preserves() => u32::MAX,
        (VAndB32, _, Some(parts)) if parts.mods == Mods::NONE => {
            parts.sources[0].as_imm().map_or(u32::MAX, |mask| mask as u32)
        }
        (_, _, Some(parts)) => parts.mods.field(RESULT).mask(),
        _ => u32::MAX,
    }
}

/// Lets the instruction whose result `shift` moves to the top write it there itself.
fn select_result(func: &mut Function, shift: Inst) -> Option<&'static str> {
    let outer = Parts::of(func, shift).filter(|parts| parts.mods == Mods::NONE)?;
    let (amount, shifted, rest) = match outer.sources[..] {
        [amount, shifted] => (amount, shifted, None),
        [shifted, amount, rest] => (amount, shifted, Some(rest)),
        _ => return None,
    };
    let start = amount.as_imm().filter(|start| matches!(start, 16 | 24))? as u32;
    let field = Field::new(start, 32 - start, false)?;
    let (def, _) = definition(func, shifted).filter(|&(def, _)| {
        func.use_count(func.result(def)) == 1 && func.block_of(def) == func.block_of(shift)
    })?;
    let mut parts = candidate(func, def)
        .filter(|parts| parts.mods.field(RESULT) == Field::WHOLE && !parts.mods.clamps())?;
    parts.mods = parts.mods.with_field(RESULT, field);
    if let Some(rest) = rest {
        (is_vector(func, rest) && possible_bits(func, rest) & field.mask() == 0).then_some(())?;
        (parts.mods, parts.tied) = (parts.mods.preserving(), Some(rest.tied(0)));
    }
    fits(func, &parts).then(|| {
        parts.apply(func, shift);
        func.remove(def);
        if rest.is_some() { "amdgpu-sdwa-peephole.preserved" } else { "amdgpu-sdwa-peephole.result-selects" }
    })
}
