//! A comparison and the jump on it as one word: a compound, or a jump on a new value.

use defuse_mir::Reg;

use super::Asm;
use crate::insts::Opcode::*;
use crate::regs::{p, short_number};

/// Which of the nine forms that both kinds have fits `compare`, and whether that gives the opposite answer.
fn form(compare: &Asm) -> Option<(usize, bool)> {
    let (opcode, is_opposite) = match compare.opcode {
        CmpNe | CmpNeImm | CmpLe | CmpLeImm | CmpLeu | CmpLeuImm | BitClear => {
            (compare.opcode.negated()?, true)
        }
        opcode => (opcode, false),
    };
    let jump = match (opcode, compare.operands[2]) {
        (CmpEq, _) => JumpEq,
        (CmpGt, _) => JumpGt,
        (CmpGtu, _) => JumpGtu,
        (CmpEqImm, 0..32) => JumpEqImm,
        (CmpGtImm, 0..32) => JumpGtImm,
        (CmpGtuImm, 0..32) => JumpGtuImm,
        (CmpEqImm, -1) => JumpEqMinusOne,
        (CmpGtImm, -1) => JumpGtMinusOne,
        (BitSet, 0) => JumpOdd,
        _ => return None,
    };
    Some((jump as usize - JumpEq as usize, is_opposite))
}

fn compares_registers(form: usize) -> bool {
    form <= JumpGtu as usize - JumpEq as usize
}

/// The compound that also writes the predicate of `compare`, and jumps if that is true.
pub(crate) fn compound(compare: &Asm) -> Option<Asm> {
    let (form, false) = form(compare)? else { return None };
    let is_short = |index| short_number(compare.reg(index)).is_some();
    ([p(0), p(1)].contains(&compare.reg(0)) && is_short(1) && (!compares_registers(form) || is_short(2)))
        .then(|| Asm::new(JumpEq.after(form), &compare.operands[..3]))
}

/// The jump that is taken if `compare`, of which one input is the new value `fresh`, gives true.
pub(crate) fn new_value_jump(compare: &Asm, fresh: Reg) -> Option<Asm> {
    let ((form, is_negated), [_, a, b, ..]) = (form(compare)?, compare.operands);
    let is_second = compares_registers(form) && compare.reg(2) == fresh;
    let (opcode, operands) = match (compare.reg(1) == fresh, is_second, JumpEq.after(form)) {
        (true, false, _) => (NewJumpEq.after(form), [a, b]),
        (false, true, JumpEq) => (NewJumpEq, [b, a]),
        (false, true, JumpGt) => (NewJumpLt, [b, a]),
        (false, true, _) => (NewJumpLtu, [b, a]),
        _ => return None,
    };
    Some(Asm { is_negated, new_value: Some(fresh), ..Asm::new(opcode, &operands) })
}
