//! A small machine with few registers, some of which overlap.

use defuse_mir::{
    Bank, BankDesc, ClassDesc, DataLayout, Effects, Function, Head, InstDesc, Machine, Module, Op, Phase,
    Reg, RegClass, RegDesc, Result, Signature, SymbolData, SymbolKind, Type, UnitSet,
};
use defuse_target::{Code, Context, Legality, Options, Pass, Registers, Subtarget, Triple, Workspace};

pub const INT: RegClass = RegClass(0);
/// The first four of [`INT`].
pub const LOW: RegClass = RegClass(1);
/// Halves of the first three of [`DOUBLE`].
pub const SINGLE: RegClass = RegClass(2);
pub const DOUBLE: RegClass = RegClass(3);
pub const QUAD: RegClass = RegClass(5);
pub const FLAGS: RegClass = RegClass(6);
pub const SP: Reg = Reg(6);

macro_rules! regs {
    ($($index:literal)*) => { &[$(Reg($index)),*] };
}

macro_rules! descs {
    ($($class:ident: $($name:ident $unit:literal)*;)*) => { &[$($(RegDesc::new(stringify!($name), 0, $unit, $class),)*)*] };
}

const fn inst(name: &'static str, effects: Effects, is_cheap: bool) -> InstDesc {
    let mut desc = InstDesc::new(name, &[], &[], effects);
    (desc.is_variadic, desc.is_cheap) = (true, is_cheap);
    desc
}

pub static MACHINE: Machine = Machine::new(
    descs! {
        INT: r0 0 r1 1 r2 2 r3 3 r4 4 r5 5 sp 6;
        SINGLE: s0 8 s1 9 s2 10 s3 11 s4 12 s5 13;
        DOUBLE: d0 8 d1 10 d2 12 d3 14 d4 16 d5 18;
        QUAD: q0 8 q1 12 q2 16;
        FLAGS: flags 20;
    },
    &[
        ClassDesc::new("int", Bank(0), 1, regs![0 1 2 3 4 5 6]),
        ClassDesc::new("low", Bank(0), 1, regs![0 1 2 3]),
        ClassDesc::new("single", Bank(1), 1, regs![7 8 9 10 11 12]),
        ClassDesc::new("double", Bank(1), 2, regs![13 14 15 16 17 18]),
        ClassDesc::new("lowdouble", Bank(1), 2, regs![13 14 15]),
        ClassDesc::new("quad", Bank(1), 4, regs![19 20 21]),
        ClassDesc::new("flags", Bank(2), 1, regs![22]),
    ],
    &[
        BankDesc::allocatable("integer", 0..7, 4),
        BankDesc::allocatable("float", 8..20, 4),
        BankDesc::single("flag", 20),
    ],
    &[
        inst("work", Effects::ORDERED, false),
        inst("constant", Effects::empty(), true),
        inst("call", Effects::CALL, false),
        inst("branch", Effects::TERMINATOR, false),
        inst("return", Effects::TERMINATOR.union(Effects::RETURN), false),
        inst("load", Effects::READS, false),
        inst("pure", Effects::empty(), false),
    ],
);

pub const WORK: Head = Head::new(Op::Target).with_code(0);
pub const CONSTANT: Head = Head::new(Op::Target).with_code(1);
pub const CALL: Head = Head::new(Op::Target).with_code(2);
pub const BRANCH: Head = Head::new(Op::Target).with_code(3);
pub const RETURN: Head = Head::new(Op::Target).with_code(4);
pub const LOAD: Head = Head::new(Op::Target).with_code(5);
pub const PURE: Head = Head::new(Op::Target).with_code(6);

pub const ALLOCATABLE: UnitSet = UnitSet::EMPTY.with(0..6).with(8..20);
pub const CALLER_SAVED: UnitSet = UnitSet::EMPTY.with(0..3).with(8..12).with(16..21);

pub fn registers() -> Registers {
    Registers::new(ALLOCATABLE, ALLOCATABLE - CALLER_SAVED)
}

pub fn reg(name: &str) -> Reg {
    MACHINE.reg_named(name).unwrap()
}

struct Small(Legality);

impl Subtarget for Small {
    fn machine(&self) -> &'static Machine {
        &MACHINE
    }

    fn legality(&self) -> &Legality {
        &self.0
    }

    fn registers(&self, _: &Function) -> Registers {
        registers()
    }

    fn encode(&self, _: &mut Function, _: &mut Context<'_>) -> Result<Code> {
        unreachable!("the tests stop after allocation")
    }
}

/// A module, and what runs passes on its one function.
pub struct Bench {
    pub module: Module,
    workspace: Workspace,
}

impl Bench {
    pub fn new() -> Bench {
        let mut module = Module::new(DataLayout::new(32, false));
        module.declare(SymbolData::new("f", SymbolKind::Function)).unwrap();
        Bench { module, workspace: Workspace::counting() }
    }

    pub fn counter(&self, name: &str) -> u64 {
        self.workspace.counters().find(|counter| counter.0 == name).map_or(0, |counter| counter.1)
    }

    /// A selected function with no blocks.
    pub fn function(&self) -> Function {
        let mut func = Function::new(self.module.lookup(b"f").unwrap(), Signature::default());
        (func.phase, func.machine) = (Phase::Selected, &MACHINE);
        func
    }

    /// What `pass` makes of `func`, with the verifier on both sides and the checker on.
    pub fn run(&mut self, pass: Pass, func: &Function) -> Result<Function> {
        let mut options = Options::new(Triple::unknown());
        options.verify = true;
        let subtarget = Small(Legality::new(&[Type::I32]));
        let mut func = func.clone();
        defuse_mir::verify(&self.module, &func)?;
        (pass.run)(&mut func, &mut Context::new(&self.module, &options, &subtarget, &mut self.workspace))?;
        defuse_mir::verify(&self.module, &func)?;
        Ok(func)
    }
}
