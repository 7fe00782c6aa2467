//! The questions that the shared passes ask a target about timing.

use defuse_mir::{Function, Inst};

/// A target's scheduling hooks. Every default does nothing.
#[allow(unused_variables)]
pub trait ScheduleHooks: Sync {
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
