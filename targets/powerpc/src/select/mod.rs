//! Instruction selection, on the shared walk.
//!
//! An `i32` is the low word of a register, with anything above it; an `i1` is an `i32` of 0 or 1. An
//! `f32` is held as the double of the same value. A comparison is repeated for each user, and the
//! passes that follow merge the repeats.

mod atomic;
mod call;
mod condition;
mod constant;
mod entry;
mod float;
mod int;
mod lanes;
mod memory;
mod rotate;
mod stack;
mod vector;

use defuse_codegen::select::{self, Results, Selection, Selector};
use defuse_mir::{Function, Head, Inst, Op, Operand, Reg, RegClass, Result, Slot, Type, Value};
use defuse_target::Context;
use smallvec::smallvec;

use crate::Processor;
use crate::features::Features;
use crate::fields::Cond;
use crate::insts::Opcode;
use crate::regs::{CR, CR0, FPR, GPR, THREAD, VR, r};

struct Isel<'f> {
    at: Selection<'f>,
    features: Features,
    position_independent: bool,
    /// Whether variables may be out of the reach of the TOC pointer and of the program counter.
    has_far_data: bool,
    /// Where the variadic arguments start.
    variadic_start: Option<Slot>,
    /// While the arguments of a tail call are passed, where those in memory go.
    tail_area: Option<Value>,
}

/// A test of a condition field.
#[derive(Clone, Copy)]
struct Test {
    cond: Cond,
    field: Value,
}

impl Test {
    fn inverted_if(self, inverts: bool) -> Test {
        Test { cond: self.cond.inverted_if(inverts), ..self }
    }
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let features = context.subtarget_as::<Processor>().features;
    let position_independent = context.options.position_independent;
    let has_far_data = context.options.has_far_data(context.module);
    select::run(&mut Isel {
        at: Selection::new(func, context),
        features,
        position_independent,
        has_far_data,
        variadic_start: None,
        tail_area: None,
    })
}

/// Makes `inst` its record form, which defines `field`.
pub(crate) fn record(func: &mut Function, inst: Inst, field: Value) {
    let uses = smallvec::SmallVec::<[Operand; 4]>::from_slice(func.uses(inst));
    func.rewrite(inst, func.head(inst), &[func.defs(inst)[0], Operand::value(field).fixed(CR0)], &uses);
}

impl<'f> Selector<'f> for Isel<'f> {
    fn selection(&mut self) -> &mut Selection<'f> {
        &mut self.at
    }

    fn class_of(&self, ty: Type) -> RegClass {
        match ty.bits() {
            _ if ty.is_int() => GPR,
            128 => VR,
            _ => FPR,
        }
    }

    fn stack_align(&self) -> u64 {
        16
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
        let ty = self.at.func.results(inst).next().map_or(Type::I1, |result| self.at.func.ty(result));
        let result = match op {
            Load | LoadZExt | LoadSExt => return Ok(self.load(inst)),
            Call => return self.call(inst),
            CmpXchg => return Ok(self.compare_and_exchange(inst)),
            AddPair | SubPair => {
                let opcode = if op == AddPair { Opcode::AddPair } else { Opcode::SubPair };
                let pair = self.apply(opcode, &self.at.func.first_args::<4>(inst));
                return Ok(self.at.func.results(pair).collect());
            }
            Split => {
                let whole = self.input(inst, 0);
                return Ok([0, 1].map(|half| self.doubleword(whole, half)).into());
            }
            BuildVector | InsertLane | ExtractLane | Shuffle | Join => self.move_lanes(inst),
            Select => self.choose(inst),
            Copy | Freeze => self.input(inst, 0),
            Bitcast => self.reinterpret(self.at.func.arg(inst, 0), ty),
            _ if ty.is_vector() && op != Intrinsic => self.vector_arithmetic(inst, ty),
            Add => self.add(inst),
            Sub => self.subtract(inst),
            And | Or | Xor => self.logic(inst),
            Shl | LShr | AShr | Rotr => self.shift(inst),
            ZExt | SExt | Trunc | SExtInReg => self.resize(inst),
            Mul | UDiv | SDiv | URem | SRem | UMulHigh | SMulHigh | Clz | Ctz | PopCount | ByteSwap => {
                self.direct(inst, ty)
            }
            ICmp | FCmp => self.boolean(self.at.func.result(inst), false),
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Sqrt | Fma | CopySign | Floor | Ceil | RoundToZero
            | RoundAway => self.float_arithmetic(inst, ty),
            FExt | FTrunc | FToU | FToS | UToF | SToF => self.convert(inst, ty),
            AtomicRmw => self.read_modify_write(inst),
            Alloca | StackSave | FrameAddress | ReturnAddress => self.stack_value(inst),
            ThreadLocal => self.input(inst, 0),
            ThreadPointer => self.at.machine_value(Opcode::Mr, &[THREAD.into()]),
            SetJump => self.builtin_jump(inst, Opcode::SetJump)[0],
            _ => return self.statement(inst).map(|()| smallvec![]),
        };
        Ok(smallvec![result])
    }

    fn exception_registers(&self) -> Option<[Reg; 2]> {
        Some([r(3), r(4)])
    }

    fn asm_rules(&self) -> select::AsmRules {
        crate::constraints::rules()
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
                self.at.machine_inst(Opcode::BranchIf, &[test.field.into(), test.cond.into()]);
            }
            Op::LoopStart => _ = self.apply(Opcode::Mtctr, &[self.at.func.arg(inst, 0)]),
            Op::LoopEnd => _ = self.apply(Opcode::BranchCounting, &[]),
            Op::JumpIndirect => _ = self.apply(Opcode::JumpReg, &[self.at.func.arg(inst, 0)]),
            Op::JumpTable => {
                let aux = self.at.func.head(inst).aux;
                let table = self.at.machine_value(Opcode::TableAddress, &[Operand::imm(aux as i32)]);
                let offset = self.scaled(self.at.func.arg(inst, 0), 2);
                let entry =
                    self.invariant_load(Opcode::Lwax, Type::I32, &[table.into(), offset.into()], false);
                let target = self.compute(Opcode::Add, &[entry, table]);
                self.apply(Head::from(Opcode::JumpReg).with_aux(aux), &[target]);
            }
            Op::Prefetch => {
                let opcode = if self.at.func.code(inst) == 1 { Opcode::Dcbtst } else { Opcode::Dcbt };
                self.apply(opcode, &[self.at.func.arg(inst, 0)]);
            }
            Op::StackRestore => self.restore_stack(inst),
            Op::Fence => self.fence(inst),
            Op::VaStart => self.start_variadic(inst)?,
            Op::LongJump => _ = self.builtin_jump(inst, Opcode::LongJump),
            Op::Trap | Op::DebugTrap => _ = self.apply(Opcode::Trap, &[]),
            _ => return Err(self.at.unsupported(inst, "PowerPC")),
        }
        Ok(())
    }

    /// The number that `value` is: 0 or 1 for an `i1`, and otherwise with its sign.
    #[inline]
    fn number(&self, value: Value) -> Option<i64> {
        let func = &*self.at.func;
        func.as_signed(value).map(|number| if func.ty(value) == Type::I1 { number & 1 } else { number })
    }

    /// `opcode` on `value`, in a register, and `immediates`.
    fn with_immediates(&mut self, opcode: Opcode, value: Value, immediates: &[i64]) -> Value {
        let mut inputs: smallvec::SmallVec<[Operand; 4]> = smallvec![self.reg(value).into()];
        inputs.extend(immediates.iter().map(|&number| Operand::imm(number as i32)));
        let inst = self.at.machine_inst(opcode, &inputs);
        if matches!(opcode, Opcode::Andi | Opcode::Andis) {
            let field = self.at.func.new_reg_value(CR);
            record(self.at.func, inst, field);
        }
        self.at.func.result(inst)
    }
}
