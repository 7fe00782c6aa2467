//! Instruction selection, on the shared walk.
//!
//! A comparison is repeated just before each user, so that the flags never outlive another. An `i1`
//! that is needed as a number is 0 or 1 in a core register.

mod atomic;
mod call;
mod condition;
mod constant;
mod entry;
mod float;
mod int;
mod lanes;
mod logic;
pub(crate) mod memory;
mod vector;

use defuse_codegen::select::{self, Results, Selection, Selector};
use defuse_mir::{Flags, Function, Head, Inst, Op, Operand, Reg, RegClass, Result, Slot, Type, Value};
use defuse_target::Context;
use smallvec::{SmallVec, smallvec};

use crate::Processor;
use crate::features::Features;
use crate::fields::{Cond, Shift, ShiftKind};
use crate::insts::{Alu, Opcode, Source};
use crate::regs::{self, DPR, FLAGS, GPR, QPR, SPR};

struct Isel<'f> {
    at: Selection<'f>,
    features: Features,
    position_independent: bool,
    /// Where the variadic arguments start.
    variadic_start: Option<Slot>,
    /// While the arguments of a tail call are passed, where those in memory go.
    tail_area: Option<Value>,
}

/// The second operand of a data-processing instruction. Its values are in registers.
#[derive(Clone, Copy)]
enum Second {
    Imm(i32),
    Reg(Value, Shift),
    ByReg(Value, Value, ShiftKind),
}

/// A test of a value of the flags.
#[derive(Clone, Copy)]
struct Test {
    cond: Cond,
    flags: Value,
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let features = context.subtarget_as::<Processor>().features;
    let position_independent = context.options.position_independent;
    select::run(&mut Isel {
        at: Selection::new(func, context),
        features,
        position_independent,
        variadic_start: None,
        tail_area: None,
    })
}

impl<'f> Selector<'f> for Isel<'f> {
    fn selection(&mut self) -> &mut Selection<'f> {
        &mut self.at
    }

    fn class_of(&self, ty: Type) -> RegClass {
        match ty.bits() {
            _ if ty.is_int() => GPR,
            32 => SPR,
            64 => DPR,
            _ => QPR,
        }
    }

    fn stack_align(&self) -> u64 {
        8
    }

    fn lower_arguments(&mut self, params: &[Value]) -> Result<()> {
        self.arguments(params)
    }

    fn materialize(&mut self, value: Value) -> Value {
        self.constant(value)
    }

    fn select(&mut self, inst: Inst) -> Result<Results> {
        use Op::*;
        let op = self.at.func.op(inst);
        let is_vector = self.features.neon
            && self.at.func.results(inst).next().is_some_and(|result| self.at.func.ty(result).is_vector());
        let result = match op {
            BuildVector | InsertLane | ExtractLane | Shuffle => self.move_lanes(inst),
            Load | LoadZExt | LoadSExt => return Ok(self.load(inst)),
            Call => return self.call(inst),
            AddPair | SubPair | UMulPair | SMulPair => return Ok(self.pair(inst)),
            UAddOverflow | SAddOverflow | USubOverflow | SSubOverflow => return Ok(self.with_overflow(inst)),
            CmpXchg => return Ok(self.compare_and_exchange(inst)),
            Split => {
                let whole = self.at.func.arg(inst, 0);
                return Ok(self.split_words(whole, self.at.func.ty(whole)));
            }
            _ if is_vector && !matches!(op, Select | Copy | Freeze | Bitcast | Join) => {
                self.vector_arithmetic(inst)
            }
            Add => self.add(inst),
            Sub => self.subtract(inst),
            Mul => self.multiply(inst),
            And | Or | Xor => self.logic(inst),
            Shl | LShr | AShr | Rotr => self.shift(inst),
            SExtInReg => self.sign_extend(inst),
            UDiv | SDiv | UMulHigh | SMulHigh | SAddSat | SSubSat | Clz | Ctz | ByteSwap | BitReverse => {
                self.direct(inst)
            }
            ICmp | ICmpPair | FCmp => self.boolean(inst),
            ZExt | SExt | Trunc => self.resize_boolean(inst),
            Select => {
                let [condition, if_true, if_false] = self.at.func.first_args(inst);
                self.choose(if_true, if_false, |isel| isel.test(condition))
            }
            SMin | SMax => self.extreme(inst),
            Copy | Freeze => self.input(inst, 0),
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Sqrt | Fma => self.float_arithmetic(inst),
            FExt | FTrunc | FToU | FToS | FToUSat | FToSSat | UToF | SToF | Bitcast | Join => {
                self.convert(inst)
            }
            AtomicRmw => self.read_modify_write(inst),
            Alloca | StackSave | FrameAddress | ReturnAddress => self.stack_value(inst),
            ThreadLocal => self.thread_local(inst)?,
            ThreadPointer => self.thread_pointer(),
            SetJump => self.builtin_jump(inst, Opcode::SetJump)[0],
            _ => return self.statement(inst).map(|()| smallvec![]),
        };
        Ok(smallvec![result])
    }

    fn exception_registers(&self) -> Option<[Reg; 2]> {
        Some([regs::r(0), regs::r(1)])
    }

    fn asm_rules(&self) -> select::AsmRules {
        crate::constraints::rules(self.features.thumb)
    }
}

impl Isel<'_> {
    /// Selects an instruction without results.
    fn statement(&mut self, inst: Inst) -> Result<()> {
        match self.at.func.op(inst) {
            Op::Store => self.store(inst),
            Op::Return => self.ret(inst)?,
            Op::Branch => {
                let test = self.test(self.at.func.arg(inst, 0));
                self.at.machine_inst(Opcode::Bcc, &[test.cond.into(), test.flags.into()]);
            }
            op @ (Op::JumpTable | Op::JumpIndirect | Op::StackRestore | Op::Prefetch) => {
                let head = match op {
                    Op::JumpTable => Head::from(Opcode::JumpTable).with_aux(self.at.func.head(inst).aux),
                    Op::JumpIndirect => Opcode::JumpReg.into(),
                    Op::StackRestore => Opcode::SetStack.into(),
                    _ => Opcode::Pld.into(),
                };
                let input = self.input(inst, 0);
                self.at.machine_inst(head, &[input.into()]);
            }
            Op::Fence => self.barrier(inst, true),
            Op::VaStart => self.start_variadic(inst)?,
            Op::LongJump => _ = self.builtin_jump(inst, Opcode::LongJump),
            Op::Trap => _ = self.at.machine_inst(Opcode::Udf, &[]),
            Op::DebugTrap => _ = self.at.machine_inst(Opcode::Bkpt, &[]),
            _ => return Err(self.at.unsupported(inst, "ARM")),
        }
        Ok(())
    }

    /// The number that `value` is: 0 or 1 for an `i1`.
    #[inline]
    fn number(&self, value: Value) -> Option<i32> {
        self.at.func.as_bits(value).map(|bits| bits as i32)
    }

    /// The inputs of `inst`, if the second is a number.
    #[inline]
    fn with_number(&self, inst: Inst) -> Option<(Value, i32)> {
        Some((self.at.func.arg(inst, 0), self.number(self.at.func.arg(inst, 1))?))
    }

    /// Emits a data-processing instruction. `carry` is for `adc` and `sbc`.
    fn data_inst(&mut self, alu: Alu, first: Option<Value>, second: Second, carry: Option<Value>) -> Inst {
        let mut inputs: SmallVec<[Operand; 5]> = first.into_iter().map(Operand::from).collect();
        let source = match second {
            Second::Imm(imm) => {
                inputs.push(imm.into());
                Source::Imm
            }
            Second::Reg(value, shift) => {
                inputs.extend([Operand::from(value), shift.into()]);
                Source::Reg
            }
            Second::ByReg(value, amount, kind) => {
                inputs.extend([Operand::from(value), amount.into(), Operand::imm(kind as i32)]);
                Source::RegByReg
            }
        };
        inputs.extend(carry.map(Operand::from));
        self.at.machine_inst(Opcode::data(alu, source).expect("the operation has this form"), &inputs)
    }

    /// The result of `first alu second`: the flags, if it is a test.
    fn data(&mut self, alu: Alu, first: Value, second: Second) -> Value {
        let first = (!alu.is_move()).then(|| self.reg(first));
        let inst = self.data_inst(alu, first, second, None);
        self.at.func.result(inst)
    }

    /// `value` shifted by a constant.
    fn shifted_by(&mut self, value: Value, shift: Shift) -> Value {
        let value = self.reg(value);
        if shift == Shift::NONE { value } else { self.data(Alu::Mov, value, Second::Reg(value, shift)) }
    }

    /// Makes the data-processing instruction `inst` set the flags, and returns them.
    fn set_flags(&mut self, inst: Inst) -> Value {
        let func = &mut *self.at.func;
        let flags = func.new_reg_value(FLAGS);
        let uses = SmallVec::<[Operand; 5]>::from_slice(func.uses(inst));
        func.rewrite(inst, func.head(inst), &[func.defs(inst)[0], flags.into()], &uses);
        flags
    }

    /// Makes `inst`, which has one result, run only if `test` holds and give `otherwise` if not.
    fn predicate(&mut self, inst: Inst, test: Test, otherwise: Value) -> Value {
        let func = &mut *self.at.func;
        let mut uses = SmallVec::<[Operand; 8]>::from_slice(func.uses(inst));
        uses.extend([test.cond.into(), test.flags.into(), Operand::value(otherwise).tied(0)]);
        func.rewrite(inst, func.head(inst).with_flags(Flags::PREDICATED), &[func.defs(inst)[0]], &uses);
        func.result(inst)
    }
}

impl Test {
    fn inverted(self) -> Test {
        Test { cond: self.cond.inverted(), ..self }
    }
}
