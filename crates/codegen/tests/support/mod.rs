//! A subtarget for the passes before selection.

use defuse_mir::{Function, Machine, Result};
use defuse_target::{AddressingHooks, Code, Context, Legality, Registers, Subtarget};

/// Has no registers and no instructions: only a legality table and addressing modes.
pub struct Stub<Modes> {
    pub legality: Legality,
    pub modes: Modes,
}

impl<Modes: AddressingHooks + Send + Sync + 'static> Subtarget for Stub<Modes> {
    fn machine(&self) -> &'static Machine {
        Machine::NONE
    }

    fn legality(&self) -> &Legality {
        &self.legality
    }

    fn registers(&self, _: &Function) -> Registers {
        Registers::default()
    }

    fn addressing(&self) -> &dyn AddressingHooks {
        &self.modes
    }

    fn encode(&self, _: &mut Function, _: &mut Context<'_>) -> Result<Code> {
        unreachable!("these tests stop before selection")
    }
}
