//! The immediate forms of instructions on registers. They serve before and after allocation.

use defuse_mir::{Function, Inst, Operand};

use super::replace;
use crate::features::Features;
use crate::fields::fits_signed;
use crate::insts::Indexing;
use crate::insts::Opcode::{self, *};
use crate::regs::R0;

/// Makes `inst` take its input number `input`, which is known to be `number`, as an immediate.
pub(crate) fn fold(
    func: &mut Function,
    features: &Features,
    inst: Inst,
    input: usize,
    number: i64,
) -> Option<()> {
    let opcode = Opcode::of(func, inst)?;
    // As a base, `r0` would read as zero.
    let as_base = |operand: Operand| (operand.as_reg() != Some(R0)).then_some(operand);
    if let Some((_, Indexing::Register)) = opcode.access() {
        let (start, plain) = (opcode.address_input(), opcode.plain());
        let base = as_base(func.input(inst, start + (input.checked_sub(start)? ^ 1)))?;
        let is_zero_base = input == start && func.uses(inst)[start].as_reg() == Some(R0);
        let uses = [func.input(inst, 0), base, Operand::imm(number as i32)];
        let head = func.head(inst).with_code(plain as u16);
        return (plain.reaches(features, number) && !is_zero_base)
            .then(|| replace(func, inst, head, &uses[1 - start..]));
    }
    if func.defs(inst).len() != 1 || func.uses(inst).len() != 2 {
        return None;
    }
    let other = func.input(inst, 1 - input);
    let (twin, number, is_signed) = match (opcode, input) {
        (Add, _) => (as_base(other).map(|_| Addi)?, number, true),
        (Subf, 0) => (as_base(other).map(|_| Addi)?, -number, true),
        (Subf, _) => (Subfic, number, true),
        (Mulld, _) => (Mulli, number, true),
        (Or, _) => (Ori, number, false),
        (Xor, _) => (Xori, number, false),
        (Cmpw, 1) => (Cmpwi, number, true),
        (Cmpd, 1) => (Cmpdi, number, true),
        (Cmplw, 1) => (Cmplwi, number, false),
        (Cmpld, 1) => (Cmpldi, number, false),
        _ => return None,
    };
    let fits = if is_signed { fits_signed(number, 16) } else { u16::try_from(number).is_ok() };
    fits.then(|| replace(func, inst, twin, &[other, Operand::imm(number as i32)]))
}
