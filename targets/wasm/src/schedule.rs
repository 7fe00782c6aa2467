//! The hooks for the shared scheduler.
//!
//! The engine's own compiler deals with latencies, so all that an order can save is values that are
//! live at once: depth of the operand stack, and locals. The scheduler is told of a few registers for
//! each type, and so brings definitions and uses together where a block keeps more values than that.

use defuse_mir::{Function, Inst, UnitSet};
use defuse_target::{IssueModel, Registers, ScheduleHooks};

use crate::Engine;
use crate::regs::{CLASSES, SHALLOW_DEPTH, is_written_at_use};

pub(crate) fn registers() -> Registers {
    Registers::new(UnitSet::EMPTY.with(0..CLASSES.len() * SHALLOW_DEPTH), UnitSet::EMPTY)
}

impl ScheduleHooks for Engine {
    fn issue_model(&self) -> Option<IssueModel> {
        Some(IssueModel::new(1, false))
    }

    /// A constant is written where it is used, so it never waits on the stack.
    fn stays_with_next(&self, func: &Function, inst: Inst, _: Inst) -> bool {
        is_written_at_use(func, inst)
    }
}
