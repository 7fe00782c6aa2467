//! A back end that generates no code, for the tests of everything around one. Its output is the text
//! of what it is given. It takes the triples `riscv32` (little-endian) and `mips` (big-endian).

use defuse::mir::{
    Attributes, Bank, BankDesc, ClassDesc, Effects, Error, Function, InstDesc, Machine, Module, Op,
    OperandDesc, Reg, RegClass, RegDesc, Result, Type, UnitSet, text,
};
use defuse::target::triple::{Architecture, Endianness};
use defuse::target::{
    Code, Context, Legality, OptLevel, Options, Pass, Registers, Subtarget, Target, Triple,
};

const GPR: RegClass = RegClass(0);
const LOW: RegClass = RegClass(1);
const PAIR: RegClass = RegClass(2);
const FLAGS: RegClass = RegClass(3);

static MACHINE: Machine = {
    use OperandDesc::{Base, EarlyClobber, Imm, Reg as In, Tied};
    const PURE: Effects = Effects::empty();
    const REGS: &[RegDesc] = &[
        RegDesc::new("r0", 0, 0, GPR),
        RegDesc::new("r1", 1, 1, GPR),
        RegDesc::new("r2", 2, 2, GPR),
        RegDesc::new("r1:0", 0, 0, PAIR),
        RegDesc::new("flags", 0, 3, FLAGS),
    ];
    const CLASSES: &[ClassDesc] = &[
        ClassDesc::new("gpr", Bank(0), 1, &[Reg(0), Reg(1), Reg(2)]),
        ClassDesc::new("low", Bank(0), 1, &[Reg(0), Reg(1)]),
        ClassDesc::new("pair", Bank(0), 2, &[Reg(3)]),
        ClassDesc::new("flags", Bank(1), 1, &[Reg(4)]),
    ];
    const BANKS: &[BankDesc] = &[BankDesc::allocatable("integer", 0..3, 4), BankDesc::single("flags", 3)];
    const INSTS: &[InstDesc] = &[
        InstDesc::new("add", &[In(GPR)], &[Tied(0), In(LOW)], PURE),
        InstDesc::new("mul", &[EarlyClobber(GPR)], &[In(GPR), In(GPR)], PURE),
        InstDesc::new("li", &[In(GPR)], &[Imm], PURE),
        InstDesc::new("cmp", &[In(FLAGS)], &[In(GPR), Imm], PURE),
        InstDesc::new("lw", &[In(GPR)], &[Base(GPR), Imm], Effects::READS),
        InstDesc::new("undef", &[], &[], Effects::ORDERED),
        InstDesc::new("bl", &[], &[Imm], Effects::CALL).variadic(),
        InstDesc::new("bcc", &[], &[Imm, In(FLAGS)], Effects::TERMINATOR),
        InstDesc::new("tb", &[], &[In(GPR)], Effects::TERMINATOR),
        InstDesc::new("ret", &[], &[], Effects::TERMINATOR.union(Effects::RETURN)).variadic(),
    ];
    Machine::new(REGS, CLASSES, BANKS, INSTS)
};

pub struct Toy;

struct Processor {
    legality: Legality,
    /// What it was made from.
    summary: String,
}

impl Target for Toy {
    fn name(&self) -> &'static str {
        "toy"
    }

    fn accepts(&self, triple: &Triple) -> bool {
        matches!(triple.architecture, Architecture::Riscv32(_) | Architecture::Mips32(_))
    }

    fn data_layout(&self, triple: &Triple) -> &'static str {
        if triple.endianness() == Ok(Endianness::Big) { "E-p:32:32-i64:64" } else { "e-p:32:32-i64:64" }
    }

    fn processors(&self) -> Vec<String> {
        vec!["generic".into(), "turbo".into()]
    }

    fn subtarget(&self, options: &Options, attributes: &Attributes) -> Result<Box<dyn Subtarget>> {
        let cpu = attributes.cpu.as_deref().or(options.cpu.as_deref()).unwrap_or("generic");
        if !matches!(cpu, "generic" | "turbo") {
            return Err(Error::new(format!("the processor `{cpu}` is unknown")));
        }
        let summary = format!("for {cpu} with [{}]", attributes.features.as_deref().unwrap_or_default());
        Ok(Box::new(Processor { legality: Legality::new(&[Type::I32]), summary }))
    }

    fn pipeline(&self, level: OptLevel) -> Vec<Pass> {
        let check = Pass::required("check", "Refuses what the toy cannot do", check);
        let sweep = Pass::optional("sweep", "Removes unused instructions", sweep);
        if level == OptLevel::None { vec![check] } else { vec![check, sweep] }
    }

    fn write(&self, _: &Module, options: &Options, functions: Vec<Code>) -> Result<Vec<u8>> {
        let Options { level, file_type, position_independent, float_abi, features, .. } = options;
        let mut output =
            format!("{file_type:?} {level:?} pic={position_independent} {float_abi:?} [{features}]\n");
        output.extend(functions.into_iter().map(|code| *code.downcast::<String>().expect("the toy made it")));
        Ok(output.into_bytes())
    }
}

impl Subtarget for Processor {
    fn machine(&self) -> &'static Machine {
        &MACHINE
    }

    fn legality(&self) -> &Legality {
        &self.legality
    }

    fn registers(&self, _: &Function) -> Registers {
        Registers::new(UnitSet::EMPTY.with(0..3), UnitSet::EMPTY)
    }

    fn encode(&self, func: &mut Function, context: &mut Context<'_>) -> Result<Code> {
        Ok(Box::new(format!("{}: {}", self.summary, text::print_function(context.module, func))))
    }
}

/// Refuses `sdiv`, and has two bugs: it panics at `udiv`, and breaks the function at `urem`.
fn check(func: &mut Function, _: &mut Context<'_>) -> Result<()> {
    for inst in func.all_insts().collect::<Vec<_>>() {
        match func.op(inst) {
            Op::SDiv => return Err(func.error_at(inst, "the toy cannot divide")),
            Op::UDiv => panic!("the toy has a bug"),
            Op::URem => func.remove(inst),
            _ => {}
        }
    }
    Ok(())
}

fn sweep(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    assert!(func.all_insts().all(|inst| func.op(inst) != Op::SRem), "the sweep has a bug");
    for inst in func.all_insts().filter(|&inst| func.is_dead(inst)).collect::<Vec<_>>() {
        func.remove(inst);
        context.count("sweep.removed");
    }
    Ok(())
}
