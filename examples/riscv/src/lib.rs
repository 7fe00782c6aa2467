//! A back end for RV64IM: the LP64 ABI with soft float, and static addresses below 2 GiB.

mod abi;
mod encode;
mod frame;
mod insts;
mod peephole;
mod regs;
mod schedule;
mod select;

use defuse_codegen::{PEEPHOLE, Pipeline, REMOVE_EXTENSIONS};
use defuse_emit::{Format, Object, abi as elf};
use defuse_mir::{Attributes, Error, Function, Machine, Module, Op, Result, Type};
use defuse_target::triple::Architecture;
use defuse_target::{
    AddressingHooks, Code, Context, Legality, OptLevel, Options, Pass, PeepholeHooks, Registers,
    ScheduleHooks, Subtarget, Target, Triple,
};

/// The RISC-V target.
#[derive(Clone, Copy, Debug, Default)]
pub struct RiscV;

/// The one processor.
struct Core {
    legality: Legality,
}

impl Target for RiscV {
    fn name(&self) -> &'static str {
        "riscv"
    }

    fn accepts(&self, triple: &Triple) -> bool {
        matches!(triple.architecture, Architecture::Riscv64(_))
    }

    fn data_layout(&self, _: &Triple) -> &'static str {
        "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
    }

    fn abis(&self) -> &'static [&'static str] {
        &["lp64"]
    }

    fn subtarget(&self, options: &Options, attributes: &Attributes) -> Result<Box<dyn Subtarget>> {
        if options.position_independent {
            return Err(Error::new("position-independent code is not supported on RISC-V"));
        }
        if options
            .feature_switches("", attributes)
            .any(|switch| switch.is_on && matches!(switch.name, "f" | "d"))
        {
            return Err(Error::new("hardware floats are not supported on RISC-V: compile for `rv64im`"));
        }
        if let Some(cpu) = options.cpu_for(attributes).filter(|&cpu| cpu != "generic-rv64") {
            return Err(Error::new(format!("the processor `{}` is not `generic-rv64`", cpu.escape_debug())));
        }
        // With this one type, the legaliser widens narrower integers and calls libgcc for floats.
        let mut legality = Legality::new(&[Type::I64]);
        let ops = [Op::SDiv, Op::UDiv, Op::SRem, Op::URem, Op::SMulHigh, Op::UMulHigh, Op::SExtInReg];
        legality.allow(Type::I64, &ops);
        Ok(Box::new(Core { legality }))
    }

    fn pipeline(&self, level: OptLevel) -> Vec<Pass> {
        // Immediates are folded before other passes share and hoist the constants.
        Pipeline::usual(select::run, frame::run)
            .without("peephole")
            .without("fold-increments")
            .after("select", &[PEEPHOLE, REMOVE_EXTENSIONS])
            .at(level)
    }

    fn write(&self, module: &Module, options: &Options, functions: Vec<Code>) -> Result<Vec<u8>> {
        let mut format = Format::new(elf::EM_RISCV, options, |size, is_relative| match (size, is_relative) {
            (8, false) => Some(elf::R_RISCV_64),
            (4, false) => Some(elf::R_RISCV_32),
            (4, true) => Some(elf::R_RISCV_32_PCREL),
            _ => None,
        });
        // Branches and tables count on the size of every instruction.
        format.preamble = "\t.option\tnorelax\n\t.option\tnorvc\n".into();
        Object::new(module, &format, &defuse_target::unpack(functions))?.write()
    }
}

impl Subtarget for Core {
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

    fn addressing(&self) -> &dyn AddressingHooks {
        self
    }

    fn peephole(&self) -> &dyn PeepholeHooks {
        self
    }

    fn schedule(&self) -> &dyn ScheduleHooks {
        self
    }

    fn encode(&self, func: &mut Function, context: &mut Context<'_>) -> Result<Code> {
        Ok(Box::new(encode::run(func, context)?))
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/back-end.md")]
struct Manual;
