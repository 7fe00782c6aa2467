//! The back end for BPF: objects with BTF and CO-RE relocations, for libbpf and the Linux verifier.
//!
//! The verifier rejects much that a processor would run, so the pipeline leaves out the shared passes
//! that compute earlier or otherwise than the source does: hoisting, strength reduction, folding of
//! increments. [`Legality::is_checked_on_load`] and the peephole hooks hold back the rest.

mod abi;
mod btf;
mod encode;
mod features;
mod file;
mod frame;
mod insts;
mod legal;
mod passes;
mod patchable;
mod peephole;
mod regs;
mod schedule;
mod select;

use defuse_codegen as codegen;
use defuse_mir::{Attributes, Function, Machine, Module, Result};
use defuse_regalloc as regalloc;
use defuse_target::triple::Architecture;
use defuse_target::{Code, Context, Legality, OptLevel, Options, Pass, Registers, Subtarget, Target, Triple};

use features::Features;

/// The BPF target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bpf;

/// One version of the instruction set.
struct Processor {
    features: Features,
    legality: Legality,
}

const SELECT: Pass = Pass::required("select", "chooses machine instructions", select::run);
const FRAME: Pass = Pass::required("frame", "lays out the stack frame", frame::run);

impl Target for Bpf {
    fn name(&self) -> &'static str {
        "bpf"
    }

    fn accepts(&self, triple: &Triple) -> bool {
        matches!(triple.architecture, Architecture::Bpfel | Architecture::Bpfeb)
    }

    fn data_layout(&self, triple: &Triple) -> &'static str {
        match triple.architecture {
            Architecture::Bpfeb => "E-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
            _ => "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
        }
    }

    fn processors(&self) -> Vec<String> {
        ["generic", "v1", "v2", "v3", "v4"].map(String::from).into()
    }

    fn features(&self) -> Vec<String> {
        ["allows-misaligned-mem-access", "alu32"].map(String::from).into()
    }

    fn subtarget(&self, options: &Options, attributes: &Attributes) -> Result<Box<dyn Subtarget>> {
        let features = Features::new(options, attributes)?;
        Ok(Box::new(Processor { features, legality: legal::legality(features) }))
    }

    fn pipeline(&self, level: OptLevel) -> Vec<Pass> {
        if level == OptLevel::None {
            return vec![
                passes::PREPARE,
                codegen::LOWER_SWITCHES,
                codegen::LEGALIZE,
                passes::EXPAND_SELECTS,
                passes::EXPAND_COMPARISONS,
                SELECT,
                passes::SIMPLIFY_PATCHABLE,
                regalloc::LIVE_VARIABLES,
                regalloc::LIVE_INTERVALS,
                // The fast allocator's spills would not fit in 512 bytes.
                regalloc::REGALLOC,
                FRAME,
                passes::FAR_JUMPS,
            ];
        }
        vec![
            passes::PREPARE,
            codegen::ESTIMATE_PROBABILITIES,
            codegen::COMBINE,
            codegen::LOWER_SWITCHES,
            codegen::LEGALIZE,
            codegen::COMBINE_LEGAL,
            passes::EXPAND_SELECTS,
            codegen::PREPARE_BRANCHES,
            passes::EXPAND_COMPARISONS,
            codegen::frame::SHARE_SLOTS,
            SELECT,
            passes::SIMPLIFY_PATCHABLE,
            codegen::REMOVE_EXTENSIONS,
            codegen::PEEPHOLE,
            codegen::MACHINE_CSE,
            codegen::MACHINE_SINK,
            codegen::SCHEDULE,
            regalloc::LIVE_VARIABLES,
            regalloc::LIVE_INTERVALS,
            regalloc::REGALLOC,
            codegen::COPY_PROPAGATION,
            FRAME,
            passes::EDGE_MOVES,
            codegen::TAIL_MERGE,
            codegen::BLOCK_LAYOUT,
            passes::FAR_JUMPS,
        ]
    }

    fn write(&self, module: &Module, options: &Options, functions: Vec<Code>) -> Result<Vec<u8>> {
        file::write(module, options, defuse_target::unpack(functions))
    }
}

impl Subtarget for Processor {
    fn machine(&self) -> &'static Machine {
        &regs::MACHINE
    }

    fn legality(&self) -> &Legality {
        &self.legality
    }

    fn registers(&self, _: &Function) -> Registers {
        // The kernel saves `r6` to `r9`, so no function has a prologue.
        Registers::new(regs::ALLOCATABLE, defuse_mir::UnitSet::EMPTY)
    }

    fn peephole(&self) -> &dyn defuse_target::PeepholeHooks {
        self
    }

    fn schedule(&self) -> &dyn defuse_target::ScheduleHooks {
        self
    }

    fn encode(&self, func: &mut Function, context: &mut Context<'_>) -> Result<Code> {
        Ok(Box::new(encode::run(func, self.features, context)?))
    }
}
