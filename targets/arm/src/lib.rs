//! The back end for 32-bit ARM: ARMv7 and later, in A32 and Thumb-2, with the AAPCS and ELF.

mod abi;
mod addressing;
mod attributes;
mod constraints;
mod encode;
mod features;
mod fields;
mod frame;
mod insts;
mod legal;
mod peephole;
mod regs;
mod schedule;
mod select;

use defuse_codegen as codegen;
use defuse_emit::asm::InstructionSet;
use defuse_emit::{Format, FunctionCode, Object, abi as elf};
use defuse_mir::{Attributes, Function, Machine, Module, Result, UnitSet};
use defuse_target::triple::Architecture;
use defuse_target::{Code, Context, Legality, OptLevel, Options, Pass, Registers, Subtarget, Target, Triple};

use features::Features;

/// The ARM target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arm;

/// One ARM processor in one instruction set.
struct Processor {
    features: Features,
    legality: Legality,
}

impl Target for Arm {
    fn name(&self) -> &'static str {
        "arm"
    }

    fn accepts(&self, triple: &Triple) -> bool {
        matches!(triple.architecture, Architecture::Arm(_))
    }

    fn data_layout(&self, _: &Triple) -> &'static str {
        "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
    }

    fn assembles_modules(&self) -> bool {
        true
    }

    fn abis(&self) -> &'static [&'static str] {
        &["aapcs", "aapcs-linux"]
    }

    fn processors(&self) -> Vec<String> {
        features::processors().map(String::from).collect()
    }

    fn features(&self) -> Vec<String> {
        features::SWITCHES.split_whitespace().map(String::from).collect()
    }

    fn subtarget(&self, options: &Options, attributes: &Attributes) -> Result<Box<dyn Subtarget>> {
        let features = Features::new(options, attributes)?;
        Ok(Box::new(Processor { features, legality: legal::legality(&features) }))
    }

    fn pipeline(&self, level: OptLevel) -> Vec<Pass> {
        codegen::Pipeline::usual(select::run, frame::run)
            .after("frame", &[peephole::multiples::MERGE_ACCESSES, codegen::IF_CONVERT])
            .at(level)
    }

    fn write(&self, module: &Module, options: &Options, functions: Vec<Code>) -> Result<Vec<u8>> {
        let compiled = defuse_target::unpack::<(FunctionCode, Features)>(functions);
        let (functions, all_features): (Vec<_>, Vec<_>) = compiled.into_iter().unzip();
        // The attributes describe the file, so they follow the function that asks the most of its processor.
        let features = match all_features
            .into_iter()
            .max_by_key(|features| (features.neon, features.vfp, features.divides()))
        {
            Some(features) => features,
            None => Features::new(options, &Attributes::default())?,
        };
        let mut format = Format::new(elf::EM_ARM, options, encode::State::data_reloc);
        format.flags = elf::EF_ARM_EABI_VER5;
        format.explicit_addends = false;
        format.initializer_reloc = Some((elf::R_ARM_TARGET1, "(target1)"));
        format.type_prefix = '%';
        format.describes_variables = true;
        format.thread_offset_reloc = Some((elf::R_ARM_TLS_LDO32, "(tlsldo)"));
        format.preamble = attributes::preamble(module, options, &features);
        format.notes.push((
            ".ARM.attributes",
            elf::SHT_ARM_ATTRIBUTES,
            attributes::section(module, options, &features),
        ));
        let is_thumb = Features::new(options, &Attributes::default())?.thumb;
        if !module.assembly.is_empty() {
            format.preamble += if is_thumb { "\t.thumb\n" } else { "\t.arm\n" };
        }
        let mut object = Object::new(module, &format, &functions)?;
        object.assemble(encode::State::new(is_thumb))?;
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
        let features = &self.features;
        let doubles = if features.d32 { 32 } else { 16 * usize::from(features.vfp != 0) };
        let mut allocatable =
            UnitSet::EMPTY.with(0..13).with(14..15).with(regs::d_units(0..doubles)).with(regs::FLAG_UNITS);
        let reserved = [
            (features.reserve_r9, regs::r(9)),
            (func.frame.has_frame_pointer, features.frame_pointer()),
            (func.frame.is_dynamic, regs::BASE),
        ];
        reserved
            .into_iter()
            .filter(|entry| entry.0)
            .for_each(|(_, reg)| allocatable.remove(regs::MACHINE.units(reg)));
        let mut registers = Registers::new(allocatable, regs::CALLEE_SAVED);
        if features.thumb {
            registers.costly.insert(8..16);
        }
        registers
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

    fn encode(&self, func: &mut Function, context: &mut Context<'_>) -> Result<Code> {
        Ok(Box::new((encode::run(func, &self.features, context)?, self.features)))
    }
}
