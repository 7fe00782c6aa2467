//! Timing, for a scheduler that starts loads early without taking the registers of other waves.

use defuse_mir::{Bank, Effects, Function, Inst};
use defuse_target::{IssueModel, ScheduleHooks, Timing};

use crate::Processor;
use crate::insts::{Encoding, Opcode};
use crate::regs::{is_vector, vector_class};

impl ScheduleHooks for Processor {
    fn issue_model(&self) -> Option<IssueModel> {
        Some(IssueModel::new(1, true))
    }

    fn timing(&self, func: &Function, inst: Inst) -> Timing {
        let Some(opcode) = Opcode::of(func, inst) else { return Timing::FREE };
        let latency = match opcode.encoding() {
            _ if opcode.desc().effects.contains(Effects::WRITES) && func.defs(inst).is_empty() => 1,
            Encoding::Flat => 80,
            Encoding::Smem | Encoding::Ds => 20,
            Encoding::Mfma => 16,
            _ if opcode.is_transcendental() => 2,
            // The wait states before a vector instruction may read a mask.
            _ if opcode.is_vector_alu()
                && func.defs(inst).iter().any(|&def| {
                    !is_vector(func, def) && def.as_value().is_some_and(|mask| func.use_count(mask) != 0)
                }) =>
            {
                3
            }
            _ => 1,
        };
        Timing::new(latency, 1, 1)
    }

    fn register_budget(&self, bank: Bank) -> Option<u32> {
        let is_vectors = crate::regs::MACHINE.class(vector_class(1)).bank == bank;
        is_vectors.then_some(self.chip.vector_file / self.chip.max_waves - self.chip.vector_granule)
    }

    fn has_high_latency(&self, func: &Function, inst: Inst) -> bool {
        self.timing(func, inst).latency > 3
    }
}
