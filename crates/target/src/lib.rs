//! What a back end gives to defuse: the [`Target`] and [`Subtarget`] traits, the tables that steer
//! the shared passes, and its pipeline as a list of [`Pass`]es.

pub mod effects;

mod addressing;
mod legality;
mod options;
mod pass;
mod peephole;
mod pipeline;
mod schedule;
mod table;

use std::any::Any;

use defuse_mir::{Attributes, Function, Machine, Module, Result, UnitSet};

pub use addressing::{AddressMode, AddressingHooks, LoopCosts};
pub use defuse_mir as mir;
pub use legality::{Legality, RuntimeCall};
pub use options::{CodeModel, FeatureSwitch, FileType, FloatAbi, OptLevel, Options};
pub use pass::{Analyses, Context, Pass, Workspace};
pub use peephole::{Extended, PeepholeHooks, ReservedCopy, Update};
pub use pipeline::{CountStep, PipelineHooks, TripCount};
pub use schedule::{IssueModel, ScheduleHooks, Timing};
pub use target_lexicon::{self as triple, Triple};

/// One compiled function, in a form that only its target's [`Target::write`] understands.
pub type Code = Box<dyn Any + Send>;

/// What [`Subtarget::encode`] put in each of `functions`.
///
/// # Panics
/// If that was no `T`.
pub fn unpack<T: Any>(functions: Vec<Code>) -> Vec<T> {
    functions.into_iter().map(|code| *code.downcast().expect("a target writes what it has encoded")).collect()
}

/// An architecture.
pub trait Target: Send + Sync {
    /// Its short name, in lower case.
    fn name(&self) -> &'static str;

    /// Whether `triple` names this architecture.
    fn accepts(&self, triple: &Triple) -> bool;

    /// The layout of memory, as LLVM's `target datalayout` spells it.
    fn data_layout(&self, triple: &Triple) -> &'static str;

    /// The word after `llvm.` in the names of its own intrinsics, whose calls it gets as
    /// [`Op::Intrinsic`](defuse_mir::Op::Intrinsic).
    fn intrinsic_prefix(&self) -> &'static str {
        self.name()
    }

    /// The address spaces between which a cast keeps the bits of an address.
    fn alike_address_spaces(&self) -> &'static [u8] {
        &[]
    }

    /// Whether it can write output of this kind.
    fn writes(&self, file_type: FileType) -> bool {
        file_type != FileType::Module
    }

    /// Whether [`Target::write`] takes [`Module::assembly`].
    fn assembles_modules(&self) -> bool {
        false
    }

    /// The names that [`Options::abi`] may have.
    fn abis(&self) -> &'static [&'static str] {
        &[]
    }

    /// The names that [`Options::cpu`] may have, for help and for suggestions.
    fn processors(&self) -> Vec<String> {
        Vec::new()
    }

    /// Likewise the features that change the code. It may accept more.
    fn features(&self) -> Vec<String> {
        Vec::new()
    }

    /// The processor and features that `options` and a function's `attributes` select. It is made once
    /// for each pair of `cpu` and `features`, so it must not depend on other attributes.
    ///
    /// # Errors
    /// If the triple, the processor or a feature in `options` is unknown or unsupported.
    fn subtarget(&self, options: &Options, attributes: &Attributes) -> Result<Box<dyn Subtarget>>;

    /// The passes that take a function from generic MIR to what [`Subtarget::encode`] needs, in order.
    fn pipeline(&self, level: OptLevel) -> Vec<Pass>;

    /// The output file for `module`, given the code of its functions in order.
    ///
    /// # Errors
    /// If the file format cannot express something in the module.
    fn write(&self, module: &Module, options: &Options, functions: Vec<Code>) -> Result<Vec<u8>>;
}

/// One processor with one set of features.
pub trait Subtarget: Any + Send + Sync {
    /// The registers and instructions.
    fn machine(&self) -> &'static Machine;

    /// The types and operations that selection handles.
    fn legality(&self) -> &Legality;

    /// The registers that the allocator may use in the selected function `func`.
    fn registers(&self, func: &Function) -> Registers;

    /// The pairs of address spaces, each in one order, that have no byte in common.
    fn disjoint_address_spaces(&self) -> &'static [(u8, u8)] {
        &[]
    }

    /// The hooks that tell loop strength reduction about addressing modes.
    fn addressing(&self) -> &dyn AddressingHooks {
        &peephole::NoHooks
    }

    /// The hooks that steer the peephole optimiser and the other passes on machine instructions.
    fn peephole(&self) -> &dyn PeepholeHooks {
        &peephole::NoHooks
    }

    /// The hooks that tell the scheduler and code motion about timing.
    fn schedule(&self) -> &dyn ScheduleHooks {
        &peephole::NoHooks
    }

    /// The hooks that let the software pipeliner rebuild counted loops. `None` leaves those as they are.
    fn pipelining(&self) -> Option<&dyn PipelineHooks> {
        None
    }

    /// Turns the function that the pipeline has finished into code of the kind that the options ask for.
    ///
    /// # Errors
    /// If the function is past a limit of the instruction set.
    fn encode(&self, func: &mut Function, context: &mut Context<'_>) -> Result<Code>;
}

/// The register units of one function, by how the allocator may use them.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Registers {
    /// Those that it may give to values. The rest are reserved.
    pub allocatable: UnitSet,
    /// Those that the prologue must save if the function writes them. Whether one survives a call is
    /// for that call's clobbers to say: a link register is in this set and does not.
    pub callee_saved: UnitSet,
    /// Those that make the instructions that name them longer.
    pub costly: UnitSet,
}

impl Registers {
    /// Registers of which none is costly.
    pub const fn new(allocatable: UnitSet, callee_saved: UnitSet) -> Registers {
        Registers { allocatable, callee_saved, costly: UnitSet::EMPTY }
    }
}
