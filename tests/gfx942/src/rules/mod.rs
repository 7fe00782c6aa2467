//! The rules that the hardware leaves to the program, checked along the path that a wave takes.

mod counters;
mod hazards;
mod replay;

use anyhow::{Result, ensure};

use self::counters::Counters;
use self::hazards::Hazards;
use self::replay::Clause;
use crate::inst::{AGPR0, Inst, ORDINARY_SGPRS, VGPR0};
use crate::kernel::Registers;

pub struct Rules {
    registers: Registers,
    counters: Counters,
    hazards: Hazards,
    /// Absent if the code object rules out XNACK.
    clause: Option<Clause>,
}

impl Rules {
    pub fn new(registers: Registers, may_replay: bool) -> Self {
        Self {
            registers,
            counters: Counters::new(),
            hazards: Hazards::new(),
            clause: may_replay.then(Clause::default),
        }
    }

    /// Checks that the instruction at `address` may come next, and records it.
    pub fn admit(&mut self, inst: &Inst, address: u64) -> Result<()> {
        for operand in inst.defs.iter().chain(&inst.uses) {
            let registers = operand.registers();
            let (first, count) = match registers.start {
                AGPR0.. => (AGPR0, self.registers.accumulation),
                VGPR0.. => (VGPR0, self.registers.vector),
                ORDINARY_SGPRS.. => continue,
                _ => (0, self.registers.scalar),
            };
            ensure!(
                registers.end <= first + count,
                "{operand} is beyond the {count} registers that the descriptor allows"
            );
        }
        self.counters.admit(inst, address)?;
        self.hazards.admit(inst, address)?;
        self.clause.as_mut().map_or(Ok(()), |clause| clause.admit(inst))
    }
}
