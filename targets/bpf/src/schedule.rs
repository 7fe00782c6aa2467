//! The scheduling hooks. The processor that runs the code is unknown, so nothing waits for anything:
//! the scheduler orders only for the ten registers, where a spill costs a part of the small stack.
//! It moves nothing across a branch, and so nothing across a check.

use defuse_target::{IssueModel, ScheduleHooks};

use crate::Processor;

impl ScheduleHooks for Processor {
    fn issue_model(&self) -> Option<IssueModel> {
        Some(IssueModel::new(1, false))
    }
}
