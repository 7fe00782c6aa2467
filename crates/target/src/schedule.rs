//! The questions that the shared passes ask a target about timing. No answer affects correctness.

use defuse_mir::{Bank, Function, Inst};

/// How a processor issues instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IssueModel {
    /// The most instructions that start in one cycle.
    pub width: u8,
    /// Whether the processor is known to wait for a late operand rather than run what follows. All its
    /// code is then worth scheduling; otherwise only inner loops are.
    pub stalls: bool,
    /// Whether only what the compiler puts together runs together, so that a wait costs more than a spill.
    pub has_packets: bool,
}

impl IssueModel {
    /// Describes a processor; see the fields.
    pub const fn new(width: u8, stalls: bool) -> IssueModel {
        IssueModel { width, stalls, has_packets: false }
    }

    /// This model with [`IssueModel::has_packets`] set.
    #[must_use]
    pub const fn in_packets(self) -> IssueModel {
        IssueModel { has_packets: true, ..self }
    }
}

/// What one instruction takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The cycles from its start until its last result can be read.
    pub latency: u8,
    /// The functional units or slots that can run it, a bit for each, of which it takes any one. With
    /// none it is free: it does not count against the issue width either.
    pub units: u8,
    /// The cycles for which it keeps that unit: 1 if the unit is pipelined.
    pub busy: u8,
    /// How much of the issue width it takes.
    pub issues: u8,
}

impl Timing {
    /// The most functional units of a processor.
    pub const MAX_UNITS: u32 = 6;
    /// The timing of what becomes no instruction.
    pub const FREE: Timing = Timing::new(0, 0, 0);

    /// Describes an instruction; see the fields.
    pub const fn new(latency: u8, units: u8, busy: u8) -> Timing {
        assert!(units >> Timing::MAX_UNITS == 0);
        Timing { latency, units, busy, issues: 1 }
    }

    /// This timing for an instruction that counts as `issues` against the width, which is at least that.
    #[must_use]
    pub const fn issued_as(self, issues: u8) -> Timing {
        Timing { issues, ..self }
    }
}

/// A target's scheduling hooks. Every default does nothing.
#[allow(unused_variables)]
pub trait ScheduleHooks: Sync {
    /// How the processor issues instructions. `None` keeps the selected order.
    fn issue_model(&self) -> Option<IssueModel> {
        None
    }

    /// What `inst` takes. It may be a shared operation that outlives selection, such as a copy.
    fn timing(&self, func: &Function, inst: Inst) -> Timing {
        Timing::new(1, 1, 1)
    }

    /// The cycles from the start of `def` to the earliest start of `user`, whose input number `input` is
    /// result number `result` of `def`. `latency` is that of the [`Timing`] of `def`.
    fn operand_latency(
        &self,
        func: &Function,
        (def, result): (Inst, usize),
        (user, input): (Inst, usize),
        latency: u8,
    ) -> u8 {
        latency
    }

    /// Whether nothing may come between `inst` and `next`, which follows it, because the two are
    /// shorter or quicker together.
    fn stays_with_next(&self, func: &Function, inst: Inst, next: Inst) -> bool {
        false
    }

    /// How many units of `bank` a schedule may fill to hide latency, where each further one slows the
    /// program down, as on a machine that divides its registers among threads.
    fn register_budget(&self, bank: Bank) -> Option<u32> {
        None
    }

    /// Whether the result of `inst` is so slow to come that it is worth hoisting out of a loop even
    /// if registers run short.
    fn has_high_latency(&self, func: &Function, inst: Inst) -> bool {
        false
    }

    /// Whether the result of `inst` comes so soon that it is not worth the last free registers.
    fn has_low_latency(&self, func: &Function, inst: Inst) -> bool {
        false
    }
}
