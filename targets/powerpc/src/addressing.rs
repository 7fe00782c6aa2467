//! The addressing modes and the loop counter, as the passes before selection see them.

use defuse_mir::{Function, Inst, Op};
use defuse_target::{AddressMode, AddressingHooks, LoopCosts};

use crate::Processor;
use crate::features::Isa;
use crate::insts::{Indexing, Opcode};

impl AddressingHooks for Processor {
    fn loop_costs(&self) -> Option<LoopCosts> {
        let mut costs = LoopCosts::new(28, 18);
        costs.steps_first = true;
        Some(costs)
    }

    fn has_mode(&self, func: &Function, access: Inst, mode: AddressMode) -> bool {
        let Some(mem) = func.mem_info(access) else { return false };
        let opcode = Opcode::load(mem.ty, func.op(access) == Op::LoadSExt);
        match mode {
            AddressMode::Indexed(shift) => shift == 0,
            AddressMode::Offset(offset) if opcode == Opcode::Lxv && !self.features.has(Isa::Power9) => {
                offset == 0
            }
            AddressMode::Offset(offset) => opcode.reaches(&self.features, offset),
            AddressMode::Stepping(step) => opcode
                .with_indexing(Indexing::Update)
                .is_some_and(|update| update.reaches(&self.features, step)),
            _ => false,
        }
    }

    fn keeps_counter(&self, func: &Function, inst: Inst) -> bool {
        !matches!(
            func.op(inst),
            Op::Call
                | Op::Intrinsic
                | Op::InlineAsm
                | Op::JumpTable
                | Op::JumpIndirect
                | Op::SetJump
                | Op::ThreadLocal
        )
    }
}
