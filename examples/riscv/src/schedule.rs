//! The timing of a simple core, which issues one instruction a cycle and waits for late operands.

use defuse_mir::{Function, Inst};
use defuse_target::{IssueModel, ScheduleHooks, Timing};

use crate::Core;
use crate::insts::Form;
use crate::insts::Opcode::{self, *};

/// The functional units.
const PIPE: u8 = 1;
const DIVIDER: u8 = 2;

impl ScheduleHooks for Core {
    fn issue_model(&self) -> Option<IssueModel> {
        Some(IssueModel::new(1, true))
    }

    fn timing(&self, func: &Function, inst: Inst) -> Timing {
        match Opcode::of(func, inst) {
            Some(Div | Divu | Rem | Remu) => Timing::new(34, DIVIDER, 33),
            Some(Mul | Mulw | Mulh | Mulhu) => Timing::new(4, PIPE, 1),
            Some(opcode) if opcode.row().form == Form::Load => Timing::new(3, PIPE, 1),
            _ => Timing::new(1, PIPE, 1),
        }
    }
}
