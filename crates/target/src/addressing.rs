//! What loop strength reduction asks a target about addresses and their arithmetic.

use defuse_mir::{Function, Inst};

/// What a target's integer arithmetic costs in a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopCosts {
    /// The integer registers that values may have.
    pub registers: u32,
    /// Those of them that survive a call.
    pub preserved_registers: u32,
    /// Whether an addition can shift one operand left by a constant.
    pub adds_shifted: bool,
    /// Whether one instruction multiplies and adds.
    pub multiplies_and_adds: bool,
    /// Whether an addition also tells whether its result is zero, which saves the comparison.
    pub addition_tests_zero: bool,
    /// Whether an access that steps its base always uses the new address.
    pub steps_first: bool,
}

impl LoopCosts {
    /// A target with these registers, on which every operation is an instruction of its own.
    pub const fn new(registers: u32, preserved_registers: u32) -> LoopCosts {
        LoopCosts {
            registers,
            preserved_registers,
            adds_shifted: false,
            multiplies_and_adds: false,
            addition_tests_zero: false,
            steps_first: false,
        }
    }
}

/// A way to form an address from a base register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddressMode {
    /// The base plus this constant.
    Offset(i64),
    /// The base plus a register shifted left by this much.
    Indexed(u32),
    /// The base, which the access also advances by this constant.
    Stepping(i64),
}

/// A target's addressing modes. The defaults leave loops as they are.
#[allow(unused_variables)]
pub trait AddressingHooks: Sync {
    /// What arithmetic costs. `None` turns strength reduction off.
    fn loop_costs(&self) -> Option<LoopCosts> {
        None
    }

    /// Whether the load or store `access`, in legal MIR, can have `mode` at no cost.
    fn has_mode(&self, func: &Function, access: Inst, mode: AddressMode) -> bool {
        mode == AddressMode::Offset(0)
    }

    /// Whether a count of 0 makes the loop counter run through its whole range. If not, only loops
    /// that cannot run so often are counted.
    fn counts_whole_range(&self) -> bool {
        true
    }

    /// Whether the processor has a loop counter, which `inst`, in legal MIR, leaves as it is.
    fn keeps_counter(&self, func: &Function, inst: Inst) -> bool {
        false
    }
}
