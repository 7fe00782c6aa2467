//! Instruction selection, on the shared walk.
//!
//! Floats live in the same words and pairs as integers. An `i1` is a predicate, all of whose bits are equal.
//! Selection takes a number into an instruction where that needs no extender; the peephole hooks decide the rest.

mod atomic;
mod call;
mod condition;
mod constant;
mod entry;
mod float;
mod int;
mod memory;
mod pair;

use defuse_codegen::select::{self, Results, Selection, Selector};
use defuse_mir::{Function, Head, Inst, Op, Operand, RegClass, Result, Type, Value};
use defuse_target::Context;
use smallvec::{SmallVec, smallvec};

use crate::Processor;
use crate::insts::Opcode;
use crate::regs::{self, PAIR, PRED, WORD};

struct Isel<'f> {
    at: Selection<'f>,
    processor: &'f Processor,
    position_independent: bool,
    /// What `va_start` puts in a list.
    variadic: Option<[Value; 3]>,
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let (processor, position_independent) = (context.subtarget_as(), context.options.position_independent);
    select::run(&mut Isel {
        at: Selection::new(func, context),
        processor,
        position_independent,
        variadic: None,
    })
}

impl<'f> Selector<'f> for Isel<'f> {
    fn selection(&mut self) -> &mut Selection<'f> {
        &mut self.at
    }

    fn class_of(&self, ty: Type) -> RegClass {
        match ty.bits() {
            1 => PRED,
            64 => PAIR,
            _ => WORD,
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
        let ty = self.at.func.results(inst).next().map(|result| self.at.func.ty(result));
        let result = match op {
            Load | LoadZExt | LoadSExt => self.load(inst),
            Call => return self.call(inst),
            CmpXchg => return Ok(self.compare_and_exchange(inst)),
            ICmp | FCmp => self.boolean(inst),
            And | Or | Xor | Trunc if ty == Some(Type::I1) => self.boolean(inst),
            Select => self.choose(inst),
            ZExt | SExt | Trunc => self.resize(inst),
            Copy | Freeze | Bitcast => self.input(inst, 0),
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Fma | MinNum | MaxNum => self.float_arithmetic(inst),
            FExt | FTrunc | FToU | FToS | UToF | SToF => self.convert(inst),
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | Rotr | FunnelShl | FunnelShr
            | SExtInReg | SMin | SMax | UMin | UMax | Abs | Clz | Ctz | PopCount | ByteSwap | BitReverse
            | UMulHigh | SMulHigh | SAddSat | SSubSat | USubSat => {
                if ty == Some(Type::I64) {
                    self.pair_arithmetic(inst)
                } else {
                    self.word_arithmetic(inst)
                }
            }
            Alloca | StackSave | FrameAddress | ReturnAddress => self.stack_value(inst),
            ThreadLocal => self.thread_local(inst)?,
            _ => return self.statement(inst).map(|()| smallvec![]),
        };
        Ok(smallvec![result])
    }

    fn asm_rules(&self) -> select::AsmRules {
        let mut rules = select::AsmRules::EMPTY_ONLY;
        rules.class = |letter, ty| (letter == 'r').then_some(if ty.bits() == 64 { PAIR } else { WORD });
        rules.register = |name| {
            let reg = regs::MACHINE.reg_named(&name.replace(':', "_"))?;
            regs::ALLOCATABLE.overlaps(regs::MACHINE.units(reg)).then_some(reg)
        };
        rules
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
                self.at.machine_inst(
                    Opcode::Branch,
                    &[test.predicate.into(), Operand::imm(test.is_negated.into())],
                );
            }
            Op::JumpTable => self.jump_table(inst),
            op @ (Op::JumpIndirect | Op::StackRestore | Op::Prefetch) => {
                let opcode = match op {
                    Op::JumpIndirect => Opcode::JumpIndirect,
                    Op::StackRestore => Opcode::SetStack,
                    _ => Opcode::Prefetch,
                };
                let input = self.input(inst, 0);
                self.at.machine_inst(opcode, &[input.into()]);
            }
            Op::Fence => self.fence(inst),
            Op::VaStart => self.start_variadic(inst)?,
            Op::Trap => _ = self.at.machine_inst(Opcode::Trap, &[]),
            Op::DebugTrap => _ = self.at.machine_inst(Opcode::Breakpoint, &[]),
            op @ (Op::LoopStart | Op::LoopEnd) => {
                // Both lead to the loop's header, whose number they share.
                let header = self.at.func.edge_target(self.at.func.successor(self.at.block(), 0));
                let count = (op == Op::LoopStart).then(|| self.at.func.arg(inst, 0));
                let short = count.and_then(|count| self.short(count, Opcode::Loop0Imm, 1));
                let count = short.map(Operand::from).or_else(|| Some(self.reg(count?).into()));
                match count {
                    Some(count) => crate::pipeline::start_loop(&mut self.at, header, count),
                    None => crate::pipeline::end_loop(&mut self.at, header),
                }
            }
            _ => return Err(self.at.unsupported(inst, "Hexagon")),
        }
        Ok(())
    }

    /// The table holds addresses, or in position-independent code distances from its own start.
    fn jump_table(&mut self, inst: Inst) {
        let (index, aux) = (self.at.func.arg(inst, 0), self.at.func.head(inst).aux);
        let table = Operand::imm(aux as i32);
        let target = if self.position_independent {
            let start = self.emit(Opcode::TableAddress, &[table]);
            let distance = self.emit(Opcode::LoadWIndexed, &[start.into(), index.into(), 2.into()]);
            self.emit(Opcode::Add, &[start.into(), distance.into()])
        } else {
            self.emit(Opcode::TableEntry, &[index.into(), table])
        };
        self.at.machine_inst(Head::from(Opcode::JumpTable).with_aux(aux), &[target.into()]);
    }

    /// Emits `head` on `inputs`, of which it first puts the constant values in registers.
    fn emit_inst(&mut self, head: impl Into<Head>, inputs: &[Operand]) -> Inst {
        let mut inputs = SmallVec::<[Operand; 4]>::from_slice(inputs);
        for input in &mut inputs {
            if let Some(value) = input.as_value() {
                *input = input.with_value(self.reg(value));
            }
        }
        self.at.machine_inst(head, &inputs)
    }

    /// The first result of [`Isel::emit_inst`].
    fn emit(&mut self, head: impl Into<Head>, inputs: &[Operand]) -> Value {
        let inst = self.emit_inst(head, inputs);
        self.at.func.result(inst)
    }

    fn unary(&mut self, opcode: Opcode, a: Value) -> Value {
        self.emit(opcode, &[a.into()])
    }

    fn binary(&mut self, opcode: Opcode, a: Value, b: impl Into<Operand>) -> Value {
        self.emit(opcode, &[a.into(), b.into()])
    }

    /// The low 32 bits of `value`, if it is a number.
    #[inline]
    fn number(&self, value: Value) -> Option<i32> {
        self.at.func.as_bits(value).map(|bits| bits as i32)
    }

    /// The number that `value` is, if input `input` of `opcode` holds it with no extender.
    #[inline]
    fn short(&self, value: Value, opcode: Opcode, input: usize) -> Option<i32> {
        self.number(value).filter(|&number| opcode.field(input).holds(number))
    }

    /// The inputs of `inst`, if the second is a number.
    #[inline]
    fn with_number(&self, inst: Inst) -> Option<(Value, i32)> {
        Some((self.at.func.arg(inst, 0), self.number(self.at.func.arg(inst, 1))?))
    }

    /// The instruction that defines `value`, if this is its only use and lies in the same block.
    #[inline]
    fn sole_def(&self, value: Value) -> Option<Inst> {
        let func = &*self.at.func;
        func.def_inst(value)
            .filter(|&inst| func.use_count(value) == 1 && func.block_of(inst) == self.at.block())
    }
}
