//! What debuggers are told of registers and of the frame.

use std::ops::Range;

use defuse_emit::debug::{Cell, Storage};
use defuse_mir::{Function, Inst, Reg, SlotData, SlotKind};

use crate::fields::fits_signed;
use crate::frame::Layout;
use crate::insts::Opcode::{self, *};
use crate::regs::{self, CR, FPR};

pub(super) struct Frame<'a> {
    pub(super) func: &'a Function,
    pub(super) layout: Layout,
}

impl Storage for Frame<'_> {
    fn numbers(&self, reg: Reg) -> Range<u16> {
        let number = regs::dwarf_number(reg);
        number..number + u16::from(regs::class_of(reg) != CR)
    }

    fn is_plain(&self, reg: Reg, bits: u32) -> bool {
        regs::class_of(reg) != FPR || bits == 64
    }

    fn offset(&self, slot: &SlotData) -> i64 {
        if slot.kind == SlotKind::Incoming { slot.offset } else { self.layout.slots + slot.offset }
    }

    fn is_followed(&self, slot: &SlotData) -> bool {
        slot.size == 8 && fits_signed(self.offset(slot) + self.layout.size, 16)
    }

    fn copies(&self, inst: Inst, report: &mut dyn FnMut(Cell, Cell)) {
        let operands = self.func.operands(inst);
        let reg = |index: usize| operands[index].as_reg().map(Cell::Reg);
        let stack = || {
            let offset = operands[2].as_imm().filter(|_| operands[1].as_reg() == Some(self.layout.base))?;
            Some(Cell::Stack(i64::from(offset) - self.layout.size))
        };
        let (to, from) = match Opcode::of(self.func, inst) {
            Some(Mr | Fmr) if operands.len() == 2 => (reg(0), reg(1)),
            Some(Vor) if operands[1] == operands[2] => (reg(0), reg(1)),
            Some(Ld | Lfd) => (reg(0), stack()),
            Some(Std | Stfd) => (stack(), reg(0)),
            _ => return,
        };
        to.zip(from).into_iter().for_each(|(to, from)| report(to, from));
    }
}
