//! What moves the stack pointer or follows the back chain, which `0(r1)` always holds.

use defuse_codegen::select::Selector;
use defuse_mir::{Inst, Op, Operand, Value};

use super::Isel;
use crate::abi::LINK_SAVE;
use crate::insts::Opcode::{self, *};
use crate::regs::{FP, SP};

impl Isel<'_> {
    pub(super) fn stack_value(&mut self, inst: Inst) -> Value {
        let (op, code) = (self.at.func.op(inst), self.at.func.code(inst));
        match op {
            Op::StackSave => self.at.machine_value(StackAddress, &[0.into()]),
            Op::Alloca => self.allocate(self.at.func.arg(inst, 0), i64::from(code).clamp(4, 30)),
            _ => {
                // A function keeps its return address in its caller's frame.
                self.at.func.frame.has_frame_pointer = true;
                let own = self.at.machine_value(Mr, &[FP.into()]);
                let depth = u32::from(code) + u32::from(op == Op::ReturnAddress);
                let frame = (0..depth).fold(own, |frame, _| self.with_immediates(Ld, frame, &[0]));
                if op == Op::ReturnAddress {
                    self.with_immediates(Ld, frame, &[LINK_SAVE.into()])
                } else {
                    frame
                }
            }
        }
    }

    /// Moves the stack pointer by `distance`, and the back chain with it.
    fn move_stack(&mut self, distance: Value) {
        let chain = self.at.machine_value(Ld, &[SP.into(), 0.into()]);
        self.at.emit(Opcode::Stdux, &[SP.into()], &[chain.into(), Operand::reg(SP), distance.into()]);
    }

    fn allocate(&mut self, bytes: Value, align_log2: i64) -> Value {
        let slack = (1 << align_log2) - 16;
        let padded = self.add_number(bytes, slack);
        let negated = self.compute(Neg, &[padded]);
        let distance = self.with_immediates(Rldicr, negated, &[0, 59]);
        self.move_stack(distance);
        let bottom = self.at.machine_value(DynamicBottom, &[]);
        if slack == 0 {
            return bottom;
        }
        let last = self.add_number(bottom, slack);
        self.with_immediates(Rldicr, last, &[0, 63 - align_log2])
    }

    pub(super) fn restore_stack(&mut self, inst: Inst) {
        let current = self.at.machine_value(StackAddress, &[0.into()]);
        let distance = self.compute(Subf, &[current, self.at.func.arg(inst, 0)]);
        self.move_stack(distance);
    }
}
