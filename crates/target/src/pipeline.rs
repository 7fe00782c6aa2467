//! What the software pipeliner asks a target about its counted loops, in machine SSA.

use defuse_mir::{Block, Builder, Function, Inst, Operand, Value};

/// How often a counted loop runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TripCount {
    /// This often.
    Known(u32),
    /// As often as a register says.
    Computed {
        /// The register. If it can be 0, that stands for its whole range.
        count: Value,
        /// A limit on it, if one is known.
        at_most: Option<u32>,
    },
}

/// Unsigned arithmetic on a trip count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CountStep {
    /// Less this.
    Subtract(u8),
    /// Divided by this power of two.
    Quotient(u8),
    /// Modulo this power of two.
    Remainder(u8),
}

/// A target's counted loops. Timing comes from its [`ScheduleHooks`](crate::ScheduleHooks), and what accesses
/// do with their bases from its [`PeepholeHooks`](crate::PeepholeHooks).
pub trait PipelineHooks: Sync {
    /// Whether the terminator `inst` counts an iteration, and takes its first edge if any are left.
    fn ends_counted_loop(&self, func: &Function, inst: Inst) -> bool;

    /// The count that `inst` gives the next loop, if that is all it does.
    fn trip_count(&self, func: &Function, inst: Inst) -> Option<TripCount>;

    /// Emits `step` on `count`.
    fn adjust_count(&self, at: &mut Builder<'_>, count: Value, step: CountStep) -> Value;

    /// Emits a terminator that takes its first edge if `count` is above `limit`.
    fn branch_if_more(&self, at: &mut Builder<'_>, count: Value, limit: u8);

    /// Emits what makes the loop at `header` run `count` times: a value, or the bits of an unsigned number.
    fn start_loop(&self, at: &mut Builder<'_>, header: Block, count: Operand);

    /// Emits the terminator of the loop at `header`.
    fn end_loop(&self, at: &mut Builder<'_>, header: Block);
}
