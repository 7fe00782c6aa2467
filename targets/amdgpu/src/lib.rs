//! The back end for AMD GPUs: compute kernels for gfx942, as code objects for the ROCm loader.

mod abi;
mod chip;
mod encode;
mod file;
mod frame;
mod insts;
mod intrinsics;
mod legal;
mod operands;
mod passes;
mod peephole;
mod regs;
mod schedule;
mod select;
mod uniformity;

use defuse_codegen as codegen;
use defuse_mir::{Attributes, Function, Machine, Module, Result, UnitSet};
use defuse_regalloc as regalloc;
use defuse_target::triple::Architecture;
use defuse_target::{
    Code, Context, FileType, Legality, OptLevel, Options, Pass, Registers, Subtarget, Target, Triple,
};

use abi::{CONSTANT, GLOBAL, LOCAL, PRIVATE};
use chip::Chip;

/// The AMDGPU target.
#[derive(Clone, Copy, Debug, Default)]
pub struct AmdGpu;

struct Processor {
    chip: &'static Chip,
    legality: Legality,
}

const SELECT: Pass = Pass::required("select", "chooses machine instructions and register files", select::run);
const FRAME: Pass =
    Pass::required("frame", "lays out scratch memory and spells out pseudo-instructions", frame::run);

impl Target for AmdGpu {
    fn name(&self) -> &'static str {
        "amdgpu"
    }

    fn accepts(&self, triple: &Triple) -> bool {
        triple.architecture == Architecture::AmdGcn
    }

    fn data_layout(&self, _: &Triple) -> &'static str {
        "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-\
         p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-\
         v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
    }

    fn intrinsic_prefix(&self) -> &'static str {
        "amdgcn"
    }

    fn alike_address_spaces(&self) -> &'static [u8] {
        // Flat, global and constant.
        &[0, 1, 4]
    }

    fn writes(&self, _: FileType) -> bool {
        true
    }

    fn processors(&self) -> Vec<String> {
        chip::CHIPS.iter().map(|chip| chip.name.into()).collect()
    }

    fn subtarget(&self, options: &Options, attributes: &Attributes) -> Result<Box<dyn Subtarget>> {
        Ok(Box::new(Processor { chip: Chip::new(options, attributes)?, legality: legal::legality() }))
    }

    fn pipeline(&self, level: OptLevel) -> Vec<Pass> {
        let mut pipeline = vec![
            passes::ANNOTATE_UNIFORM,
            passes::PREPARE,
            codegen::ESTIMATE_PROBABILITIES,
            codegen::COMBINE,
            passes::PACK_LANES,
            codegen::LOWER_SWITCHES,
            codegen::LEGALIZE,
            passes::EXPAND,
            codegen::COMBINE_LEGAL,
            codegen::frame::SHARE_SLOTS,
            codegen::MAKE_REDUCIBLE,
            passes::STRUCTURE,
            SELECT,
            passes::KEEP_TUPLES,
            codegen::MACHINE_CSE,
            codegen::MACHINE_LICM,
            passes::MERGE_ACCESSES,
            codegen::PEEPHOLE,
            passes::SDWA_PEEPHOLE,
            codegen::SCHEDULE,
            passes::MASK_LANES,
            regalloc::LIVE_VARIABLES,
            regalloc::LIVE_INTERVALS,
            regalloc::REGALLOC,
            passes::FORWARD_COPIES,
            FRAME,
            passes::INSERT_WAITS,
            passes::PAD_HAZARDS,
        ];
        // Scratch memory is so slow that even unoptimised code gets the full allocator.
        pipeline.retain(|pass| level != OptLevel::None || pass.is_required || pass.describe.is_some());
        pipeline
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

    fn registers(&self, func: &Function) -> Registers {
        let vectors = self.chip.vector_budget(abi::group_size(func)) - frame::LANE_REGISTERS;
        let mut allocatable = UnitSet::EMPTY
            .with(0..33)
            .with(34..92)
            .with(regs::VCC_UNITS)
            .with(regs::vector_units(0..vectors as usize));
        if select::takes_part_in_calls(func) {
            allocatable -= abi::RESERVED_FOR_CALLS;
        }
        Registers::new(allocatable, if abi::is_kernel(func) { UnitSet::EMPTY } else { regs::CALLEE_SAVED })
    }

    fn disjoint_address_spaces(&self) -> &'static [(u8, u8)] {
        &[(GLOBAL, LOCAL), (GLOBAL, PRIVATE), (LOCAL, PRIVATE), (CONSTANT, LOCAL), (CONSTANT, PRIVATE)]
    }

    fn peephole(&self) -> &dyn defuse_target::PeepholeHooks {
        self
    }

    fn schedule(&self) -> &dyn defuse_target::ScheduleHooks {
        self
    }

    fn encode(&self, func: &mut Function, context: &mut Context<'_>) -> Result<Code> {
        Ok(Box::new(encode::run(func, context)?))
    }
}
