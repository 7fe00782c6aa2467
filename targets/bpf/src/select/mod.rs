//! Instruction selection, on the shared walk.
//!
//! An `i1` is 0 or 1 in all 64 bits. Above an `i32` a register may hold anything, so truncating is
//! free; the peephole hooks drop the extensions of values that have zeros there anyway.

mod atomic;
mod call;
mod int;
mod memory;

use defuse_codegen::select::{self, Results, Selection, Selector};
use defuse_mir::{Constant, Error, Function, Inst, Op, Operand, RegClass, Result, Type, Value};
use defuse_target::Context;
use smallvec::smallvec;

use crate::features::Features;
use crate::insts::Opcode;
use crate::patchable::marker_at;
use crate::regs::{self, GPR};
use crate::{Processor, frame};

struct Isel<'f> {
    at: Selection<'f>,
    features: Features,
    /// Whether the address of a CO-RE marker was needed as a value.
    has_misused_marker: bool,
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let features = context.subtarget_as::<Processor>().features;
    let mut isel = Isel { at: Selection::new(func, context), features, has_misused_marker: false };
    select::run(&mut isel)?;
    if isel.has_misused_marker {
        return Err(Error::new(
            "this function uses the address of a CO-RE relocation, which can only be loaded",
        ));
    }
    Ok(())
}

impl<'f> Selector<'f> for Isel<'f> {
    fn selection(&mut self) -> &mut Selection<'f> {
        &mut self.at
    }

    fn class_of(&self, _: Type) -> RegClass {
        GPR
    }

    /// The verifier allows no masking of an address, and counts alignment from the top of the frame.
    fn stack_align(&self) -> u64 {
        frame::MAX_BYTES
    }

    fn lower_arguments(&mut self, params: &[Value]) -> Result<()> {
        self.arguments(params)
    }

    fn materialize(&mut self, value: Value) -> Value {
        match self.at.func.as_constant(value) {
            Some(Constant::Slot(..)) => {
                self.at.machine_value(Opcode::FrameAddress, &[Operand::constant(value)])
            }
            // The loader ignores an addend to a map or an extern.
            Some(&Constant::Symbol(symbol, offset)) => {
                self.has_misused_marker |= marker_at(self.at.module, self.at.func, value).is_some();
                let start = self.at.func.constant(Type::I64, Constant::Symbol(symbol, 0));
                let start = self.at.machine_value(Opcode::Wide, &[Operand::constant(start)]);
                let offset = self.at.func.int(Type::I64, offset);
                if self.number(offset) == Some(0) {
                    start
                } else {
                    self.arithmetic(Opcode::Add64, start, offset)
                }
            }
            _ => {
                let bits = self.at.func.as_bits(value).unwrap_or(0);
                match (i32::try_from(bits as i64), u32::try_from(bits)) {
                    (Ok(imm), _) => self.at.machine_value(Opcode::Mov64Imm, &[imm.into()]),
                    (_, Ok(imm)) if self.features.alu32 => {
                        self.at.machine_value(Opcode::Mov32Imm, &[(imm as i32).into()])
                    }
                    _ => self.at.machine_value(Opcode::Wide, &[Operand::constant(value)]),
                }
            }
        }
    }

    /// The verifier lets nothing read a register that was not written, so an undefined value is zero.
    fn reg(&mut self, value: Value) -> Value {
        if self.at.func.as_constant(value).is_some() { self.materialize(value) } else { value }
    }

    fn select(&mut self, inst: Inst) -> Result<Results> {
        use Op::*;
        let result = match self.at.func.op(inst) {
            Add | Sub | Mul | UDiv | URem | SDiv | SRem | And | Or | Xor | Shl | LShr | AShr => {
                self.binary(inst)?
            }
            ZExt | SExt | Trunc | SExtInReg => self.convert(inst),
            ByteSwap => {
                let value = self.at.func.arg(inst, 0);
                self.swap_bytes(value, self.at.func.ty(value).bits())
            }
            Copy | Freeze | Bitcast => self.input(inst, 0),
            SpaceCast => {
                let ([from, to], address) = (self.at.func.code(inst).to_be_bytes(), self.input(inst, 0));
                self.cast_space(address, from, to)
            }
            Load | LoadZExt | LoadSExt => self.load(inst)?,
            AtomicRmw => self.read_modify_write(inst)?,
            // Nothing uses the second result any more.
            CmpXchg => return Ok(smallvec![self.compare_and_exchange(inst)?; 2]),
            Call => return self.call(inst),
            Intrinsic => return self.intrinsic(inst),
            _ => return self.statement(inst).map(|()| smallvec![]),
        };
        Ok(smallvec![result])
    }

    fn asm_rules(&self) -> select::AsmRules {
        let mut rules = select::AsmRules::EMPTY_ONLY;
        rules.assembles = true;
        rules.class = |letter, _| matches!(letter, 'r' | 'w').then_some(GPR);
        rules.register = |name| regs::named(name, "rw").filter(|&reg| reg != regs::FRAME_POINTER);
        rules
    }
}

impl Isel<'_> {
    /// Selects an instruction without results, or refuses it.
    fn statement(&mut self, inst: Inst) -> Result<()> {
        match self.at.func.op(inst) {
            Op::Store => self.store(inst)?,
            Op::Branch => self.branch(inst),
            Op::Return => self.ret(inst),
            Op::Trap | Op::DebugTrap => self.trap(),
            Op::Fence => self.fence(inst)?,
            Op::Prefetch => {}
            Op::Alloca | Op::StackSave | Op::StackRestore => {
                return Err(Error::new(
                    "BPF has no stack space whose size or lifetime is decided at run time",
                ));
            }
            _ => return Err(self.at.unsupported(inst, "BPF")),
        }
        Ok(())
    }

    /// The number that `value` is, with its sign unless it is an `i1`.
    fn number(&self, value: Value) -> Option<i64> {
        let func = &self.at.func;
        if func.ty(value) == Type::I1 {
            func.as_bits(value).map(|bit| bit as i64)
        } else {
            func.as_signed(value)
        }
    }

    /// `value` as the immediate of an instruction on its type.
    fn immediate(&self, value: Value) -> Option<i32> {
        self.number(value)?.try_into().ok()
    }

    /// `opcode` and the operand `value`, in their forms for an immediate if it can be one.
    fn second_operand(&mut self, opcode: Opcode, value: Value) -> (Opcode, Operand) {
        match self.immediate(value) {
            Some(imm) => (opcode.with_immediate(), imm.into()),
            None => (opcode, self.reg(value).into()),
        }
    }

    /// The result of `opcode`, which takes two registers, or of its form with an immediate.
    fn arithmetic(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let a = self.reg(a);
        let (opcode, b) = self.second_operand(opcode, b);
        self.at.machine_value(opcode, &[a.into(), b])
    }

    fn with_imm(&mut self, opcode: Opcode, value: Value, imm: i32) -> Value {
        let value = self.reg(value);
        self.at.machine_value(opcode, &[value.into(), imm.into()])
    }
}
