//! What the shared machine optimisers need to know of these instructions: which moves a user can do
//! without, within the limits of inline constants, literals and the constant bus.

use defuse_mir::{Function, Inst, Op, Operand};
use defuse_target::PeepholeHooks;
use smallvec::SmallVec;

use crate::Processor;
use crate::insts::Encoding;
use crate::insts::Opcode::{self, *};
use crate::operands::{Mods, commute_to_shrink, inline_constant, misfit};

/// How many joins and splits are looked through.
const MAX_DEPTH: usize = 4;

/// The instruction that defines `operand`, and its opcode.
pub(crate) fn definition(func: &Function, operand: Operand) -> Option<(Inst, Opcode)> {
    let inst = func.def_inst(operand.as_value()?)?;
    Some((inst, Opcode::of(func, inst)?))
}

/// A vector instruction, taken apart.
#[derive(Clone)]
pub(crate) struct Parts {
    pub(crate) opcode: Opcode,
    pub(crate) sources: SmallVec<[Operand; 4]>,
    pub(crate) mods: Mods,
    pub(crate) tied: Option<Operand>,
}

impl Parts {
    pub(crate) fn of(func: &Function, inst: Inst) -> Option<Parts> {
        let opcode = Opcode::of(func, inst).filter(|opcode| opcode.is_vector_alu())?;
        let (count, uses) = (opcode.row().sources.len(), func.uses(inst));
        let sources = (0..count).map(|index| func.input(inst, index)).collect();
        Some(Parts {
            opcode,
            sources,
            mods: Mods::of(opcode, uses),
            tied: (uses.len() > count + 1).then(|| func.input(inst, count + 1)),
        })
    }

    /// Makes `inst` this, with its own results.
    pub(crate) fn apply(&self, func: &mut Function, inst: Inst) {
        let defs = SmallVec::<[Operand; 2]>::from_slice(func.defs(inst));
        let uses: SmallVec<[Operand; 6]> =
            self.sources.iter().copied().chain([self.mods.into()]).chain(self.tied).collect();
        func.rewrite(inst, self.opcode, &defs, &uses);
    }

    /// This with another source and other modifiers, if an encoding has room for them.
    fn with(&self, func: &Function, index: usize, source: Operand, mods: Mods) -> Option<Parts> {
        let mut changed = Parts { mods, ..self.clone() };
        changed.sources[index] = source;
        changed.opcode = commute_to_shrink(func, self.opcode, &mut changed.sources, mods);
        misfit(func, changed.opcode, &changed.sources, mods).is_none().then_some(changed)
    }
}

/// The constant or the scalar register that the word `operand` is a copy of, through joins and splits.
fn copied(func: &Function, mut operand: Operand) -> Option<Operand> {
    // Which word of `operand` is meant.
    let mut word = 0;
    for _ in 0..MAX_DEPTH {
        let value = operand.as_value()?;
        let inst = func.def_inst(value)?;
        let units = |value| func.class(value).map_or(1, |class| u32::from(func.machine.class(class).units));
        match (func.op(inst), Opcode::of(func, inst)) {
            (Op::Split, _) => {
                word += func.results(inst).take_while(|&part| part != value).map(units).sum::<u32>();
                operand = func.input(inst, 0);
            }
            (Op::Join, _) => {
                let part = func
                    .args(inst)
                    .find(|&part| word.checked_sub(units(part)).map(|rest| word = rest).is_none())?;
                operand = part.into();
            }
            (_, Some(VConstant | SConstant)) => {
                return Some(func.uses(inst)[0]).filter(|source| source.as_imm().is_some());
            }
            (_, Some(VConstant64 | SConstant64)) => {
                return Some(Operand::imm(
                    (func.as_bits(func.uses(inst)[0].as_constant()?)? >> (32 * word)) as i32,
                ));
            }
            (_, Some(VMovB32)) if Mods::of(VMovB32, func.uses(inst)) == Mods::NONE => {
                return Some(func.input(inst, 0)).filter(|source| source.as_reg().is_none());
            }
            _ => return None,
        }
    }
    None
}

/// The operand whose sign bit `operand` has flipped, or cleared, and whether it is the former.
fn sign_change(func: &Function, operand: Operand) -> Option<(Operand, bool)> {
    let (inst, opcode) = definition(func, operand)?;
    let (negates, constant) = match opcode {
        VXorB32 | VAndB32 if Mods::of(opcode, func.uses(inst)) == Mods::NONE => (opcode == VXorB32, 0),
        SXorB32 | SAndB32 => (opcode == SXorB32, 1),
        _ => return None,
    };
    let inner = Some(func.input(inst, 1 - constant)).filter(|inner| inner.as_value().is_some())?;
    (func.uses(inst)[constant].as_imm() == Some(if negates { i32::MIN } else { i32::MAX }))
        .then_some((inner, negates))
}

/// The form of a multiply-add that has room for one of its sources as a literal.
fn with_literal(func: &Function, parts: &Parts) -> Option<Parts> {
    let (VFmaF32, &[a, b, c]) = (parts.opcode, &parts.sources[..]) else { return None };
    let orders =
        [(VFmaakF32, [a, b, c]), (VFmaakF32, [b, a, c]), (VFmamkF32, [a, b, c]), (VFmamkF32, [b, a, c])];
    orders.into_iter().find_map(|(opcode, sources)| {
        let at = if opcode == VFmaakF32 { 2 } else { 1 };
        let changed = Parts { opcode, sources: sources[..].into(), ..parts.clone() };
        changed.with(func, at, copied(func, sources[at])?, parts.mods)
    })
}

impl PeepholeHooks for Processor {
    fn rewrite(&self, func: &mut Function, inst: Inst) -> Option<&'static str> {
        let (mut parts, mut counter) = (Parts::of(func, inst).filter(|parts| !parts.mods.is_sdwa())?, None);
        // A second result takes the place of the absolute modifiers.
        let has_room = func.defs(inst).len() == 1;
        for index in (0..parts.sources.len()).rev() {
            let kind = parts.opcode.row().sources.as_bytes()[index];
            while let Some((inner, negates)) =
                sign_change(func, parts.sources[index]).filter(|_| kind == b'f' && has_room)
            {
                let mods =
                    if negates { parts.mods.negating(index) } else { parts.mods.taking_absolute(index) };
                // A literal would lose its encoding, and take a move of its own.
                let Some(changed) = parts.with(func, index, inner, mods) else { break };
                (parts, counter) = (changed, Some("peephole.modifiers-folded"));
            }
            let source = copied(func, parts.sources[index])
                .filter(|_| matches!(kind, b'i' | b'f') && parts.opcode.encoding() != Encoding::Vop3p);
            let is_better = |source: &Operand| {
                crate::regs::is_vector(func, parts.sources[index])
                    || source.as_imm().is_some_and(|bits| inline_constant(kind, bits).is_some())
            };
            if let Some(changed) =
                source.filter(is_better).and_then(|source| parts.with(func, index, source, parts.mods))
            {
                (parts, counter) = (changed, counter.or(Some("peephole.operands-folded")));
            }
        }
        if let Some(changed) = with_literal(func, &parts) {
            (parts, counter) = (changed, counter.or(Some("peephole.operands-folded")));
        }
        counter.inspect(|_| parts.apply(func, inst))
    }

    fn recompute_cost(&self, func: &Function, inst: Inst) -> u32 {
        match Opcode::of(func, inst) {
            Some(PcAddress) => 3,
            // There are registers enough to keep a constant that a loop needs.
            _ => 2,
        }
    }
}
