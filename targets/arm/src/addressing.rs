//! The addressing modes, as loop strength reduction sees them before selection.

use defuse_mir::{Function, Inst, Op};
use defuse_target::{AddressMode, AddressingHooks, LoopCosts};

use crate::Processor;
use crate::insts::{Form, Indexing, Opcode, Width};
use crate::select::memory::{load_opcode, structure_access};

impl AddressingHooks for Processor {
    fn loop_costs(&self) -> Option<LoopCosts> {
        let reserved = u32::from(self.features.reserve_r9);
        let mut costs = LoopCosts::new(14 - reserved, 8 - reserved);
        (costs.adds_shifted, costs.multiplies_and_adds, costs.addition_tests_zero) = (true, true, true);
        Some(costs)
    }

    fn has_mode(&self, func: &Function, access: Inst, mode: AddressMode) -> bool {
        let Some(mem) = func.mem_info(access) else { return false };
        if !mem.ty.is_int() && mode == AddressMode::Stepping(mem.ty.bytes().into()) {
            return true;
        }
        if structure_access(Opcode::Vld1D, mem).is_some() {
            return mode == AddressMode::Offset(0);
        }
        // A store has the modes of the load of its width.
        let opcode = load_opcode(mem.ty, func.op(access) == Op::LoadSExt);
        match (mode, *opcode.row()) {
            (AddressMode::Offset(offset), _) => opcode.reaches(&self.features, offset),
            (AddressMode::Indexed(shift), Form::Load(..)) if self.features.thumb => shift <= 3,
            (AddressMode::Indexed(shift), Form::Load(width, _)) => {
                shift == 0 || matches!(width, Width::Word | Width::Byte)
            }
            (AddressMode::Stepping(step), Form::Load(..)) => {
                opcode.with_indexing(Indexing::Post).reaches(&self.features, step)
            }
            _ => false,
        }
    }
}
