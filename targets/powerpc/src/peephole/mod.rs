//! What the shared machine optimisers need to know of PowerPC's instructions.

mod byte_order;
mod extensions;
pub(crate) mod immediates;

use defuse_mir::{Extension, Function, Head, Inst, Operand, Value};
use defuse_target::{Extended, PeepholeHooks, Update};

use crate::Processor;
use crate::features::Isa;
use crate::fields::{Cond, constant_steps, fits_signed};
use crate::insts::Opcode::{self, *};
use crate::insts::{Indexing, immediate};
use crate::regs::CR;
use crate::select::record;

/// The instruction that defines `value`, and its opcode.
fn definition(func: &Function, value: Value) -> Option<(Inst, Opcode)> {
    let inst = func.def_inst(value)?;
    Some((inst, Opcode::of(func, inst)?))
}

/// The same for input number `input` of `user`, if that is its only use.
fn private_definition(func: &Function, user: Inst, input: usize) -> Option<(Inst, Opcode)> {
    definition(func, func.input(user, input).as_value().filter(|&value| func.use_count(value) == 1)?)
}

/// Makes `inst` another instruction with the same results.
pub(crate) fn replace(func: &mut Function, inst: Inst, head: impl Into<Head>, uses: &[Operand]) {
    let defs = smallvec::SmallVec::<[Operand; 2]>::from_slice(func.defs(inst));
    func.rewrite(inst, head, &defs, uses);
}

/// Gives the readers of a comparison with zero the condition that `andi.` has set anyway.
fn reuse_condition(func: &mut Function, compare: Inst) -> Option<&'static str> {
    let (and, opcode) = definition(func, func.arg(compare, 0))?;
    // Further on, another instruction might need `cr0` first.
    let is_near = func.prev_inst(compare) == Some(and);
    (opcode == Andi && is_near && immediate(func, compare, 1) == 0).then(|| {
        func.replace_inst(compare, func.nth_result(and, 1));
        "peephole.compares-eliminated"
    })
}

impl PeepholeHooks for Processor {
    fn rewrite(&self, func: &mut Function, inst: Inst) -> Option<&'static str> {
        match Opcode::of(func, inst)? {
            Cmpwi | Cmpdi => reuse_condition(func, inst),
            Xxpermdi => byte_order::cancel_swaps(func, inst),
            Rlwinm => byte_order::narrow_reversed_load(func, inst),
            Rldicr if self.features.has(Isa::Power9) => extensions::fold_into_shift(func, inst),
            opcode if matches!(opcode.plain(), Sth | Stw | Std) => {
                byte_order::reverse_store(func, inst, opcode)
            }
            _ => None,
        }
    }

    fn recompute_cost(&self, func: &Function, inst: Inst) -> u32 {
        let number = || func.as_signed(func.uses(inst)[0].as_constant()?);
        match Opcode::of(func, inst) {
            Some(ShortConstant) => {
                number().map_or(1, |number| constant_steps(number, self.features.prefixed).len() as u32)
            }
            Some(Address | TableAddress | GotEntry) if !self.features.pc_relative => 2,
            Some(LocalExec | InitialExec) => 2,
            _ => 1,
        }
    }

    fn is_short_lived(&self, func: &Function, inst: Inst) -> bool {
        let is_condition = func.results(inst).any(|result| func.class(result) == Some(CR));
        // Keeping the result of one quick instruction would tie up a register that must be saved.
        is_condition || matches!(Opcode::of(func, inst), Some(Extsw | Rldicl | Addi))
    }

    fn extension_made(&self, func: &Function, inst: Inst) -> Option<(Extension, u32)> {
        extensions::made_by(func, inst)
    }

    fn is_extended(
        &self,
        func: &Function,
        inst: Inst,
        result: Value,
        extension: Extension,
        bits: u32,
    ) -> Extended {
        extensions::of_result(func, &self.features, inst, result, extension, bits)
    }

    fn extend_result(&self, func: &mut Function, inst: Inst, extension: Extension) {
        extensions::extend_load(func, inst, extension);
    }

    fn as_extension(&self, func: &Function, inst: Inst) -> Option<(Value, u32)> {
        extensions::made_by(func, inst).map(|(_, bits)| (func.arg(inst, 0), bits))
    }

    fn low_bits_read(&self, func: &Function, inst: Inst, input: usize) -> Option<u32> {
        match (Opcode::of(func, inst)?.plain(), input) {
            (Stb, 0) => Some(8),
            (Sth, 0) => Some(16),
            (Stw, 0) | (Cmpw | Cmpwi | Cmplw | Cmplwi | Rlwinm | Slw | Srw | Sraw | Srawi | Mullw, _) => {
                Some(32)
            }
            _ => None,
        }
    }

    fn as_compare(&self, func: &Function, inst: Inst) -> Option<(Value, Operand)> {
        let is_with_zero = matches!(Opcode::of(func, inst)?, Cmpwi | Cmpdi) && immediate(func, inst, 1) == 0;
        is_with_zero.then(|| (func.arg(inst, 0), 0.into()))
    }

    fn can_absorb_compare(&self, func: &Function, inst: Inst, compare: Inst, readers: &[Inst]) -> bool {
        let (Some(opcode), value) = (Opcode::of(func, inst), func.arg(compare, 0)) else { return false };
        let has_twin =
            opcode.can_record() || opcode == Addi && fits_signed(immediate(func, inst, 1).into(), 16);
        // A record form looks at the whole register. Each reader has its test after the field.
        let is_extended = |extension| self.is_extended(func, inst, value, extension, 32) == Extended::Yes;
        let asks_for_equality = |&reader: &Inst| {
            let mut tests = func.uses(reader).windows(2).filter(|pair| {
                pair[0].as_value().map(|field| func.resolve(field)) == Some(func.result(compare))
            });
            tests.all(|pair| Cond::of(pair[1]).bit() == Cond::EQUAL.bit())
        };
        has_twin
            && func.result(inst) == value
            && (Opcode::of(func, compare) == Some(Cmpdi)
                || is_extended(Extension::Sign)
                || is_extended(Extension::Zero) && readers.iter().all(asks_for_equality))
    }

    fn absorb_compare(&self, func: &mut Function, inst: Inst, compare: Inst, _: &[Inst]) {
        if Opcode::of(func, inst) == Some(Addi) {
            func.set_head(inst, AddicRecord);
        }
        record(func, inst, func.result(compare));
    }

    fn fold_immediate(&self, func: &mut Function, user: Inst, input: usize, constant: Inst) -> bool {
        Opcode::of(func, constant) == Some(Li)
            && immediates::fold(func, &self.features, user, input, immediate(func, constant, 0).into())
                .is_some()
    }

    fn fold_load(&self, func: &mut Function, user: Inst, _: usize, load: Inst) -> bool {
        match Opcode::of(func, user) {
            Some(Extsh | Extsw) => extensions::fold_load(func, &self.features, user, load).is_some(),
            Some(SwapWord | SwapDouble | Brw | Brd) => byte_order::reverse_load(func, user, load).is_some(),
            _ => false,
        }
    }

    fn base_and_offset(&self, func: &Function, inst: Inst) -> Option<(usize, i64)> {
        let opcode =
            Opcode::of(func, inst).filter(|opcode| matches!(opcode.access(), Some((_, Indexing::Offset))))?;
        Some((opcode.address_input(), func.uses(inst)[opcode.address_input() + 1].as_imm()?.into()))
    }

    fn set_offset(&self, func: &mut Function, inst: Inst, offset: i64) -> bool {
        let opcode = Opcode::of(func, inst).filter(|opcode| opcode.reaches_unprefixed(offset));
        opcode
            .map(|opcode| func.set_input(inst, opcode.address_input() + 1, Operand::imm(offset as i32)))
            .is_some()
    }

    fn as_increment(&self, func: &Function, inst: Inst) -> Option<(Value, i64)> {
        let base = (Opcode::of(func, inst) == Some(Addi)).then(|| func.input(inst, 0))?.as_value()?;
        Some((base, immediate(func, inst, 1).into()))
    }

    fn as_stepping_access(&self, func: &Function, inst: Inst) -> Option<(usize, Update, i64)> {
        let opcode =
            Opcode::of(func, inst).filter(|opcode| matches!(opcode.access(), Some((_, Indexing::Update))))?;
        Some((
            opcode.address_input(),
            Update::Before,
            func.uses(inst)[opcode.address_input() + 1].as_imm()?.into(),
        ))
    }

    fn fold_increment(
        &self,
        func: &mut Function,
        access: Inst,
        update: Update,
        step: i64,
        updated: Value,
    ) -> bool {
        let form = Opcode::of(func, access).and_then(|opcode| opcode.with_indexing(Indexing::Update));
        let Some(opcode) = form.filter(|opcode| update == Update::Before && opcode.reaches_unprefixed(step))
        else {
            return false;
        };
        let (head, data) = (func.head(access).with_code(opcode as u16), func.operands(access)[0]);
        let (base, step) = (func.input(access, opcode.address_input()), Operand::imm(step as i32));
        if opcode.address_input() == 0 {
            func.rewrite(access, head, &[data, updated.into()], &[base.tied(1), step]);
        } else {
            func.rewrite(access, head, &[updated.into()], &[data, base.tied(0), step]);
        }
        true
    }
}
