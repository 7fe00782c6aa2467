//! The back end for 32-bit WebAssembly: relocatable objects, assembly and finished modules.

mod abi;
mod encode;
mod features;
mod file;
mod frame;
mod insts;
mod legal;
mod passes;
mod peephole;
mod regs;
mod schedule;
mod select;

use defuse_codegen as codegen;
use defuse_mir::{Attributes, Error, Function, Machine, Module, Result};
use defuse_target::triple::Architecture;
use defuse_target::{
    Code, Context, FileType, Legality, OptLevel, Options, Pass, PeepholeHooks, Registers, ScheduleHooks,
    Subtarget, Target, Triple,
};
use features::Features;

/// The WebAssembly target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wasm;

/// An engine with one set of features.
struct Engine {
    features: Features,
    legality: Legality,
}

/// The ABI under which a function returns several values on the stack.
const MULTIVALUE_ABI: &str = "experimental-mv";

const SELECT: Pass = Pass::required("select", "chooses machine instructions", select::run);
const FRAME: Pass =
    Pass::required("frame", "lays out the stack frame and adds prologue and epilogues", frame::run);

impl Engine {
    fn new(features: Features, options: &Options) -> Result<Engine> {
        if options.position_independent {
            return Err(Error::new("position-independent code is not supported on WebAssembly"));
        }
        let is_multivalue = options.abi.as_deref() == Some(MULTIVALUE_ABI);
        if is_multivalue {
            features.require(Features::MULTIVALUE, format_args!("the ABI `{MULTIVALUE_ABI}`"))?;
        }
        Ok(Engine { features, legality: legal::legality(features, is_multivalue) })
    }
}

impl Target for Wasm {
    fn name(&self) -> &'static str {
        "wasm"
    }

    fn accepts(&self, triple: &Triple) -> bool {
        triple.architecture == Architecture::Wasm32
    }

    fn data_layout(&self, _: &Triple) -> &'static str {
        "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"
    }

    fn writes(&self, _: FileType) -> bool {
        true
    }

    fn abis(&self) -> &'static [&'static str] {
        &["mvp", MULTIVALUE_ABI]
    }

    fn processors(&self) -> Vec<String> {
        ["mvp", "generic", "lime1", "bleeding-edge"].map(String::from).into()
    }

    fn features(&self) -> Vec<String> {
        Features::all().names().collect()
    }

    fn subtarget(&self, options: &Options, attributes: &Attributes) -> Result<Box<dyn Subtarget>> {
        Ok(Box::new(Engine::new(Features::new(options, attributes)?, options)?))
    }

    fn pipeline(&self, level: OptLevel) -> Vec<Pass> {
        if level == OptLevel::None {
            return vec![
                passes::PREPARE,
                codegen::LOWER_SWITCHES,
                codegen::LEGALIZE,
                passes::LOWER_CALLS,
                codegen::MAKE_REDUCIBLE,
                SELECT,
                FRAME,
            ];
        }
        vec![
            passes::PREPARE,
            codegen::ESTIMATE_PROBABILITIES,
            codegen::COMBINE,
            passes::VECTOR_IDIOMS,
            codegen::LOWER_SWITCHES,
            codegen::LEGALIZE,
            codegen::COMBINE_LEGAL,
            codegen::PREPARE_BRANCHES,
            codegen::frame::SHARE_SLOTS,
            passes::LOWER_CALLS,
            passes::COPY_RETURNS,
            codegen::MAKE_REDUCIBLE,
            SELECT,
            codegen::MACHINE_CSE,
            codegen::MACHINE_SINK,
            FRAME,
            codegen::PEEPHOLE,
            codegen::SCHEDULE,
            passes::STACKIFY,
            passes::COLOUR_LOCALS,
        ]
    }

    fn write(&self, module: &Module, options: &Options, functions: Vec<Code>) -> Result<Vec<u8>> {
        file::write(module, options, defuse_target::unpack(functions))
    }
}

impl Subtarget for Engine {
    fn machine(&self) -> &'static Machine {
        &regs::MACHINE
    }

    fn legality(&self) -> &Legality {
        &self.legality
    }

    fn registers(&self, _: &Function) -> Registers {
        schedule::registers()
    }

    fn peephole(&self) -> &dyn PeepholeHooks {
        self
    }

    fn schedule(&self) -> &dyn ScheduleHooks {
        self
    }

    fn encode(&self, func: &mut Function, context: &mut Context<'_>) -> Result<Code> {
        Ok(Box::new(encode::run(func, self, context)?))
    }
}
