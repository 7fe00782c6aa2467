//! The addressing modes, as loop strength reduction sees them before selection.

use defuse_mir::{Function, Inst, Op, Type};
use defuse_target::{AddressMode, AddressingHooks, LoopCosts};

use crate::Processor;
use crate::insts::{Mode, Opcode};

impl AddressingHooks for Processor {
    fn loop_costs(&self) -> Option<LoopCosts> {
        let mut costs = LoopCosts::new(28, 12);
        (costs.adds_shifted, costs.multiplies_and_adds) = (true, true);
        Some(costs)
    }

    /// Calls may use the counter. Some operations turn into calls only in selection.
    fn keeps_counter(&self, func: &Function, inst: Inst) -> bool {
        match func.op(inst) {
            Op::Call | Op::InlineAsm | Op::Intrinsic | Op::ThreadLocal | Op::FDiv => false,
            Op::FMul => self.multiplies_doubles() || func.ty(func.result(inst)) == Type::F32,
            _ => true,
        }
    }

    fn counts_whole_range(&self) -> bool {
        false
    }

    fn has_mode(&self, func: &Function, access: Inst, mode: AddressMode) -> bool {
        let Some(mem) = func.mem_info(access) else { return false };
        // A store has the modes of the load of its width.
        let opcode = Opcode::load(mem.ty, false);
        let holds =
            |opcode: Opcode, number: i64| i32::try_from(number).is_ok_and(|it| opcode.field(1).holds(it));
        match mode {
            AddressMode::Offset(offset) => holds(opcode, offset),
            AddressMode::Indexed(shift) => shift <= 3,
            AddressMode::Stepping(step) => holds(opcode.in_mode(Mode::Post), step),
            _ => false,
        }
    }
}
