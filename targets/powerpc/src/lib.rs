//! The back end for little-endian 64-bit PowerPC: POWER8 and later, with the ELFv2 ABI.

mod abi;
mod addressing;
mod constraints;
mod encode;
mod features;
mod fields;
mod frame;
mod insts;
mod legal;
mod passes;
mod peephole;
mod pipeline;
mod regs;
mod schedule;
mod select;

use defuse_codegen as codegen;
use defuse_emit::asm::InstructionSet;
use defuse_emit::{Format, Object, abi as elf};
use defuse_mir::{Attributes, Function, Machine, Module, Result};
use defuse_target::triple::Architecture;
use defuse_target::{Code, Context, Legality, OptLevel, Options, Pass, Registers, Subtarget, Target, Triple};

use features::Features;

/// The PowerPC target.
#[derive(Clone, Copy, Debug, Default)]
pub struct PowerPc;

/// One POWER processor.
struct Processor {
    features: Features,
    legality: Legality,
}

const ELF_V2: u32 = 2;

impl Target for PowerPc {
    fn name(&self) -> &'static str {
        "powerpc"
    }

    fn accepts(&self, triple: &Triple) -> bool {
        triple.architecture == Architecture::Powerpc64le
    }

    fn data_layout(&self, _: &Triple) -> &'static str {
        "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"
    }

    fn intrinsic_prefix(&self) -> &'static str {
        "ppc"
    }

    fn assembles_modules(&self) -> bool {
        true
    }

    fn abis(&self) -> &'static [&'static str] {
        &["elfv2"]
    }

    fn processors(&self) -> Vec<String> {
        ["generic", "ppc64le", "pwr8", "pwr9", "pwr10", "pwr11", "future"].map(String::from).into()
    }

    fn features(&self) -> Vec<String> {
        ["isa-v30-instructions", "isa-v31-instructions", "pcrelative-memops", "prefix-instrs"]
            .map(String::from)
            .into()
    }

    fn subtarget(&self, options: &Options, attributes: &Attributes) -> Result<Box<dyn Subtarget>> {
        let features = Features::new(options, attributes)?;
        Ok(Box::new(Processor { features, legality: legal::legality(&features) }))
    }

    fn pipeline(&self, level: OptLevel) -> Vec<Pass> {
        codegen::Pipeline::usual(select::run, frame::run)
            .after("share-slots", &[codegen::NOTE_OBJECTS, codegen::COUNT_LOOPS])
            .after("select", &[codegen::REMOVE_EXTENSIONS])
            .after("schedule", &[codegen::MODULO_SCHEDULE, passes::EXPAND_SELECTS, passes::COALESCE_BRANCHES])
            .after("tail-duplicate", &[passes::PRE_EMIT_PEEPHOLE])
            .at(level)
    }

    fn write(&self, module: &Module, options: &Options, functions: Vec<Code>) -> Result<Vec<u8>> {
        let functions = encode::check_calls(module, defuse_target::unpack(functions))?;
        let mut format = Format::new(elf::EM_PPC64, options, encode::Words::data_reloc);
        format.flags = ELF_V2;
        format.describes_variables = true;
        format.thread_offset_reloc = Some((elf::R_PPC64_DTPREL64, "@dtprel"));
        format.thread_offset_bias = 0x8000;
        // As with llc, all code is position-independent, and so is data.
        format.position_independent = true;
        format.preamble = format!("\t.abiversion\t{ELF_V2}\n");
        let mut object = Object::new(module, &format, &functions)?;
        object.assemble(encode::Words)?;
        object.write()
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
        let mut allocatable = regs::ALLOCATABLE;
        if func.frame.has_frame_pointer {
            allocatable.remove(regs::MACHINE.units(regs::FP));
        }
        Registers::new(allocatable, regs::CALLEE_SAVED)
    }

    fn addressing(&self) -> &dyn defuse_target::AddressingHooks {
        self
    }

    fn peephole(&self) -> &dyn defuse_target::PeepholeHooks {
        self
    }

    fn schedule(&self) -> &dyn defuse_target::ScheduleHooks {
        self
    }

    fn pipelining(&self) -> Option<&dyn defuse_target::PipelineHooks> {
        self.features.pipelines.then_some(self)
    }

    fn encode(&self, func: &mut Function, context: &mut Context<'_>) -> Result<Code> {
        Ok(Box::new(encode::run(func, &self.features, context)?))
    }
}
