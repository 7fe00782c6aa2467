//! Instruction selection, on the shared walk. An `i1` is a register with 0 or 1.
//!
//! Constants go in registers here, and the peephole hooks make immediates of them.

mod call;

use defuse_codegen::select::{self, Results, Selection, Selector};
use defuse_mir::{Constant, Function, Head, Inst, IntCond, Op, Operand, RegClass, Result, Type, Value};
use defuse_target::Context;

use crate::abi::STACK_ALIGN;
use crate::insts::Opcode::{self, *};
use crate::insts::is_short;
use crate::regs::{GPR, ZERO};

struct Isel<'f> {
    at: Selection<'f>,
    /// The address of the first variadic argument.
    variadic_start: Option<Value>,
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    select::run(&mut Isel { at: Selection::new(func, context), variadic_start: None })
}

/// The instruction that does all of `op`.
fn direct(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::Add => Add,
        Op::Sub => Sub,
        Op::Mul => Mul,
        Op::SMulHigh => Mulh,
        Op::UMulHigh => Mulhu,
        Op::SDiv => Div,
        Op::UDiv => Divu,
        Op::SRem => Rem,
        Op::URem => Remu,
        Op::And => And,
        Op::Or => Or,
        Op::Xor => Xor,
        Op::Shl => Sll,
        Op::LShr => Srl,
        Op::AShr => Sra,
        Op::JumpIndirect => JumpReg,
        Op::StackRestore => SetStack,
        Op::Fence => Fence,
        Op::Trap | Op::DebugTrap => Ebreak,
        _ => return None,
    })
}

impl<'f> Selector<'f> for Isel<'f> {
    fn selection(&mut self) -> &mut Selection<'f> {
        &mut self.at
    }

    fn class_of(&self, _: Type) -> RegClass {
        GPR
    }

    fn stack_align(&self) -> u64 {
        STACK_ALIGN
    }

    fn lower_arguments(&mut self, params: &[Value]) -> Result<()> {
        self.arguments(params)
    }

    fn materialize(&mut self, value: Value) -> Value {
        let opcode = match self.at.func.as_constant(value) {
            Some(Constant::Symbol(..)) => La,
            Some(Constant::Slot(..)) => SlotAddress,
            _ => Li,
        };
        self.at.machine_value(opcode, &[Operand::constant(value)])
    }

    fn select(&mut self, inst: Inst) -> Result<Results> {
        let (head, args) = (self.at.func.head(inst), self.at.func.args(inst).collect::<Results>());
        let made = match head.op {
            op if let Some(opcode) = direct(op) => self.apply(opcode, &args),
            Op::Load | Op::LoadZExt | Op::LoadSExt | Op::Store => self.access(inst),
            Op::Select => {
                let [a, b, cond] = self.test(args[0]);
                let [if_true, if_false] = [args[1], args[2]].map(|arm| self.reg(arm).into());
                self.at.machine_inst(Select, &[if_true, if_false, a, b, cond])
            }
            Op::Branch => {
                let test = self.test(args[0]);
                self.at.machine_inst(Branch, &test)
            }
            Op::JumpTable => {
                let offset = self.with_number(Slli, args[0], 2);
                self.apply(Head::from(JumpTable).with_aux(head.aux), &[offset])
            }
            Op::Call => return self.call(inst),
            Op::Return => self.ret(inst)?,
            Op::VaStart => self.start_variadic(args[0])?,
            Op::Prefetch => return Ok(Results::new()),
            _ => return self.value(inst, &args).map(|value| [value].into_iter().collect()),
        };
        Ok(self.at.func.results(made).collect())
    }
}

impl Isel<'_> {
    /// Selects an instruction with one result.
    fn value(&mut self, inst: Inst, args: &[Value]) -> Result<Value> {
        let code = self.at.func.code(inst);
        Ok(match self.at.func.op(inst) {
            Op::Copy | Op::Freeze | Op::Bitcast | Op::ZExt => self.reg(args[0]),
            Op::Trunc => self.with_number(Andi, args[0], 1),
            Op::SExt => {
                let bit = self.reg(args[0]);
                self.at.machine_value(Sub, &[ZERO.into(), bit.into()])
            }
            Op::SExtInReg if code == 32 => self.with_number(Addiw, args[0], 0),
            Op::SExtInReg => {
                let raised = self.with_number(Slli, args[0], 64 - i32::from(code));
                self.with_number(Srai, raised, 64 - i32::from(code))
            }
            Op::ICmp => self.compare(self.at.func.int_cond(inst), args[0], args[1]),
            Op::StackSave => self.at.machine_value(ReadStack, &[0.into()]),
            Op::Alloca => self.allocate(args[0], STACK_ALIGN.max(1 << code) as i64),
            _ => return Err(self.at.unsupported(inst, "RISC-V")),
        })
    }

    fn with_number(&mut self, opcode: Opcode, value: Value, number: i32) -> Value {
        let value = self.reg(value);
        self.at.machine_value(opcode, &[value.into(), number.into()])
    }

    /// 1 if `a` and `b` compare as `cond`, else 0.
    fn compare(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        let (cond, a, b) = in_order(cond, a, b);
        if cond.is_equality() {
            let difference =
                if self.at.func.as_bits(b) == Some(0) { self.reg(a) } else { self.compute(Xor, &[a, b]) };
            return match cond {
                IntCond::Eq => self.with_number(Sltiu, difference, 1),
                _ => self.at.machine_value(Sltu, &[ZERO.into(), difference.into()]),
            };
        }
        let is_less = self.compute(if cond.is_signed() { Slt } else { Sltu }, &[a, b]);
        if cond.unsigned() == IntCond::Ult { is_less } else { self.with_number(Xori, is_less, 1) }
    }

    /// The two registers and the comparison with which a branch tells whether `condition` holds.
    fn test(&mut self, condition: Value) -> [Operand; 3] {
        let func = &*self.at.func;
        let Some(compare) = func.defined_by(condition, Op::ICmp).filter(|&it| self.at.is_in_same_loop(it))
        else {
            return [self.reg(condition).into(), ZERO.into(), (IntCond::Ne as i32).into()];
        };
        let (cond, a, b) = in_order(func.int_cond(compare), func.arg(compare, 0), func.arg(compare, 1));
        [self.reg(a).into(), self.reg(b).into(), (cond as i32).into()]
    }

    /// The base and the offset of `address`.
    fn address(&mut self, address: Value) -> [Operand; 2] {
        let func = &*self.at.func;
        let sum =
            self.at.summands(address).and_then(|(_, [base, offset])| Some((base, func.as_signed(offset)?)));
        let (base, offset) = sum.filter(|sum| is_short(sum.1)).unwrap_or((address, 0));
        let base = if func.as_slot(base).is_some() { Operand::constant(base) } else { self.reg(base).into() };
        [base, (offset as i32).into()]
    }

    fn access(&mut self, inst: Inst) -> Inst {
        let (func, head) = (&*self.at.func, self.at.func.head(inst));
        let size = func.mem_info(inst).expect("an access has one").ty.bytes().ilog2() as usize;
        let opcodes = match head.op {
            Op::Store => [Sb, Sh, Sw, Sd],
            Op::LoadSExt => [Lb, Lh, Lw, Ld],
            _ => [Lbu, Lhu, Lwu, Ld],
        };
        let mut inputs = self.address(func.arg(inst, 0)).to_vec();
        if head.op == Op::Store {
            inputs.insert(0, self.input(inst, 1).into());
        }
        self.at.machine_inst(Head::from(opcodes[size]).with_aux(head.aux), &inputs)
    }

    /// Takes `bytes` from the stack at a multiple of `align`, and moves the room for arguments below them.
    fn allocate(&mut self, bytes: Value, align: i64) -> Value {
        let (bottom, top) =
            (self.at.machine_value(ReadStack, &[0.into()]), self.at.machine_value(ReadStack, &[1.into()]));
        let (lowered, mask) = (self.compute(Sub, &[top, bytes]), self.at.func.int(Type::I64, -align));
        let (start, room) = (self.compute(And, &[lowered, mask]), self.compute(Sub, &[top, bottom]));
        let new_bottom = self.compute(Sub, &[start, room]);
        self.apply(SetStack, &[new_bottom]);
        start
    }
}

/// The comparison without "greater" and "less or equal", which the machine lacks.
fn in_order(cond: IntCond, a: Value, b: Value) -> (IntCond, Value, Value) {
    if matches!(cond.unsigned(), IntCond::Ugt | IntCond::Ule) { (cond.swapped(), b, a) } else { (cond, a, b) }
}
