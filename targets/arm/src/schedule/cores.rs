//! The timing of each modelled core, by class of instruction.
//!
//! The figures are typical ones, in cycles from the start of an instruction to that of a plain user.

use defuse_target::{IssueModel, Timing};

/// A processor model. Processors without one of their own take the nearest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Core {
    /// Any application processor: code for it should not stall a small core, nor cost a large one.
    #[default]
    Generic,
    CortexA7,
    CortexA8,
    CortexA9,
    Swift,
    /// One instruction at a time, in a short pipeline.
    CortexM,
}

/// Instructions that take the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Alu,
    /// With an operand shifted by a constant or extended.
    Shifted,
    ShiftedByRegister,
    Multiply,
    MultiplyLong,
    Divide,
    Load,
    /// With a register for its offset, before any adjustment for a simple shift.
    LoadIndexed,
    Store,
    Branch,
    FloatMove,
    FloatAdd,
    FloatMultiply,
    FloatMultiplyAdd,
    FloatDivideSingle,
    FloatDivideDouble,
    FloatLoad,
    ToCore,
    FromCore,
    Vector,
    VectorMultiply,
    VectorLoad,
}

/// The functional units. The first integer pipeline also multiplies.
const ALU0: u8 = 1;
const ALUS: u8 = 0b11;
const MEMORY: u8 = 1 << 2;
const FLOAT: u8 = 1 << 3;
const BRANCH: u8 = 1 << 4;

impl Class {
    /// The units that can run it, and its latency on each [`Core`] in order.
    const fn row(self) -> (u8, [u8; 6]) {
        match self {
            Class::Alu => (ALUS, [1, 1, 1, 1, 1, 1]),
            Class::Shifted => (ALUS, [2, 2, 2, 2, 2, 1]),
            Class::ShiftedByRegister => (ALU0, [2, 2, 2, 3, 2, 1]),
            Class::Multiply => (ALU0, [3, 3, 5, 4, 4, 1]),
            Class::MultiplyLong => (ALU0, [4, 4, 6, 5, 5, 1]),
            Class::Divide => (ALU0, [12, 12, 20, 20, 14, 7]),
            Class::Load => (MEMORY, [4, 3, 3, 3, 3, 2]),
            Class::LoadIndexed => (MEMORY, [4, 4, 4, 4, 5, 2]),
            Class::Store => (MEMORY, [1, 1, 1, 1, 1, 1]),
            Class::Branch => (BRANCH, [1, 1, 1, 1, 1, 1]),
            Class::FloatMove => (FLOAT, [3, 4, 4, 1, 2, 1]),
            Class::FloatAdd => (FLOAT, [4, 4, 9, 4, 4, 2]),
            Class::FloatMultiply => (FLOAT, [5, 4, 11, 5, 4, 2]),
            Class::FloatMultiplyAdd => (FLOAT, [9, 8, 19, 8, 8, 3]),
            Class::FloatDivideSingle => (FLOAT, [17, 18, 20, 15, 17, 14]),
            Class::FloatDivideDouble => (FLOAT, [32, 32, 29, 25, 32, 30]),
            Class::FloatLoad => (MEMORY, [5, 4, 2, 2, 4, 2]),
            Class::ToCore => (FLOAT, [5, 4, 20, 2, 4, 1]),
            Class::FromCore => (FLOAT, [5, 4, 2, 1, 6, 1]),
            Class::Vector => (FLOAT, [3, 4, 3, 3, 2, 2]),
            Class::VectorMultiply => (FLOAT, [5, 5, 6, 6, 4, 2]),
            Class::VectorLoad => (MEMORY, [5, 4, 2, 2, 4, 2]),
        }
    }

    /// Whether the floating-point unit runs it, as opposed to NEON or the core.
    pub(super) fn is_vfp(self) -> bool {
        (Class::FloatMove as u8..=Class::FromCore as u8).contains(&(self as u8))
    }

    pub(super) fn is_neon(self) -> bool {
        matches!(self, Class::Vector | Class::VectorMultiply | Class::VectorLoad)
    }
}

impl Core {
    /// The model for the processor called `cpu`.
    pub(crate) fn named(cpu: &str, is_microcontroller: bool) -> Core {
        match cpu {
            "cortex-a8" => Core::CortexA8,
            "cortex-a9" | "cortex-a12" | "cortex-a17" | "cortex-r7" | "cortex-r8" => Core::CortexA9,
            "swift" | "cyclone" => Core::Swift,
            "cortex-a5" | "cortex-a7" | "cortex-a32" | "cortex-a35" | "cortex-a53" | "cortex-a55"
            | "cortex-a510" | "cortex-m7" | "cortex-m85" => Core::CortexA7,
            _ if cpu.starts_with("cortex-r") => Core::CortexA7,
            _ if is_microcontroller => Core::CortexM,
            _ => Core::Generic,
        }
    }

    pub(super) fn issue_model(self) -> IssueModel {
        match self {
            Core::Generic => IssueModel::new(2, false),
            Core::CortexA7 | Core::CortexA8 | Core::CortexA9 => IssueModel::new(2, true),
            Core::Swift => IssueModel::new(3, false),
            Core::CortexM => IssueModel::new(1, true),
        }
    }

    /// Whether one floating-point instruction must finish before the next starts.
    pub(super) fn has_unpipelined_vfp(self) -> bool {
        self == Core::CortexA8
    }

    pub(super) fn timing(self, class: Class) -> Timing {
        let (units, latencies) = class.row();
        let latency = latencies[self as usize];
        let is_unpipelined = match class {
            Class::Divide | Class::FloatDivideSingle | Class::FloatDivideDouble => true,
            Class::FloatAdd | Class::FloatMultiply | Class::FloatMultiplyAdd => self.has_unpipelined_vfp(),
            _ => false,
        };
        Timing::new(latency, units, if is_unpipelined { latency - 1 } else { 1 })
    }

    /// The cycles that a load saves if its index is added after a shift left by `shift`.
    pub(super) fn index_saving(self, shift: i32) -> u8 {
        match (self, shift) {
            (Core::CortexA7 | Core::CortexA8 | Core::CortexA9, 0 | 2) => 1,
            (Core::Swift, 0..=3) => 2,
            _ => 0,
        }
    }

    /// The cycles that a NEON load loses at an address that is a multiple of only `align`.
    pub(super) fn misalignment_penalty(self, align: u64) -> u8 {
        u8::from(self == Core::CortexA9 && align < 8)
    }

    /// The cycles from the start of a load or store of several words to that of word number `index`.
    /// Two words move in a cycle if they share an aligned doubleword.
    pub(super) fn transfer_cycle(self, index: usize, align: u64) -> u8 {
        let is_late = align < 8 && matches!(self, Core::CortexA9 | Core::Swift);
        (if self == Core::CortexM { index } else { (index + usize::from(is_late)) / 2 }) as u8
    }

    /// The cycles before the core can read the flags that `vmrs` fetches: it may drain a pipeline.
    pub(super) fn status_move_latency(self) -> u8 {
        if matches!(self, Core::CortexA9 | Core::CortexM) { 1 } else { 20 }
    }
}
