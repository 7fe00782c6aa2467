//! Instruction selection, on the shared walk.
//!
//! Most operations are one row of the table. An `i1` is 0 or 1 in an `i32`. An instruction's inputs
//! are its values in the order in which they are pushed, and its immediates.

mod call;
mod control;
mod memory;
mod scalar;
mod vector;

use defuse_codegen::select::{self, Results, Selection, Selector};
use defuse_mir::{
    Constant, Error, Function, Head, Inst, Op, Operand, RegClass, Result, SymbolKind, Type, Value,
};
use defuse_target::Context;
use smallvec::{SmallVec, smallvec};

use crate::Engine;
use crate::features::Features;
use crate::frame::{Global, STACK_ALIGN};
use crate::insts::Opcode;
use crate::passes::label_number;
use crate::regs::{self, class_of};

struct Isel<'f> {
    at: Selection<'f>,
    features: Features,
    /// The address of the frame.
    frame: Value,
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let features = context.subtarget_as::<Engine>().features;
    context.count_many("select.range-checks-folded", control::fold_range_checks(func));
    let frame = func.new_value(Type::I32);
    func.set_class(frame, regs::I32);
    select::run(&mut Isel { at: Selection::new(func, context), features, frame })
}

impl<'f> Selector<'f> for Isel<'f> {
    fn selection(&mut self) -> &mut Selection<'f> {
        &mut self.at
    }

    fn class_of(&self, ty: Type) -> RegClass {
        class_of(ty)
    }

    fn stack_align(&self) -> u64 {
        STACK_ALIGN
    }

    fn lower_arguments(&mut self, params: &[Value]) -> Result<()> {
        for (number, &param) in (0..).zip(params) {
            if self.at.func.use_count(param) != 0 {
                self.at.emit(Opcode::Argument, &[param.into()], &[Operand::imm(number)]);
            }
        }
        self.at.emit(Opcode::FrameBase, &[self.frame.into()], &[]);
        Ok(())
    }

    fn materialize(&mut self, value: Value) -> Value {
        let func = &*self.at.func;
        let ty = func.ty(value);
        let address = match *func.as_constant(value).expect("it is a constant") {
            Constant::Symbol(symbol, offset) => match self.at.module.symbol(symbol).kind {
                SymbolKind::Label => self.int(Type::I32, label_number(symbol).wrapping_add(offset)),
                // A function's address is an index into the table, whose relocation has no addend.
                SymbolKind::Function if offset != 0 => {
                    let start = self.at.func.constant(Type::I32, Constant::Symbol(symbol, 0));
                    let offset = self.int(Type::I32, offset);
                    self.apply(Opcode::I32Add, &[start, offset])
                }
                _ => self.at.machine_value(Opcode::I32Const, &[Operand::constant(value)]),
            },
            Constant::Slot(_, _) => {
                let offset = self.at.machine_value(Opcode::I32Const, &[Operand::constant(value)]);
                self.apply(Opcode::I32Add, &[self.frame, offset])
            }
            Constant::Bits(bits) if ty.is_int() => {
                return self.int(ty, if ty == Type::I1 { bits as i64 } else { ty.sign_extend(bits) });
            }
            // Assembly has no way to write the payload of a NaN.
            Constant::Bits(bits) if is_nan(ty, bits) && bits & (ty.mask() >> 1) != default_nan(ty) => {
                let bits = self.int(ty.as_int(), bits as i64);
                return self.apply(row(Op::Bitcast, 0, ty.as_int(), class_of(ty)), &[bits]);
            }
            Constant::Vector(ref lanes) => return self.build_vector(ty, &lanes.clone()),
            _ => {
                let opcode = if ty == Type::F32 { Opcode::F32Const } else { Opcode::F64Const };
                return self.at.machine_value(opcode, &[Operand::constant(value)]);
            }
        };
        if ty == Type::I64 { self.apply(Opcode::I64ExtendI32U, &[address]) } else { address }
    }

    fn select(&mut self, inst: Inst) -> Result<Results> {
        use Op::*;
        let op = self.at.func.op(inst);
        let result = match op {
            Load | LoadZExt | LoadSExt => self.load(inst),
            Call => return self.call(inst),
            Intrinsic => return self.intrinsic(inst),
            CmpXchg => return Ok(self.compare_and_exchange(inst)),
            AtomicRmw => self.read_modify_write(inst),
            ICmp => self.compare_ints(inst),
            FCmp | FCmpMask => self.compare_floats(inst),
            ICmpMask => self.compare_lanes(inst),
            Select => self.choose(inst),
            ZExt | SExt | Trunc => self.resize(inst),
            SExtInReg => self.sign_extend(inst),
            FToS | FToU => self.float_to_int(inst),
            Xor if self.at.func.ty(self.at.func.result(inst)) == Type::I1 && self.is_number(inst, 1, -1) => {
                self.apply(Opcode::I32Eqz, &[self.at.func.arg(inst, 0)])
            }
            Bitcast if class_of(self.arg_type(inst)) == class_of(self.result_type(inst)) => {
                self.input(inst, 0)
            }
            Copy | Freeze => self.input(inst, 0),
            Split => return Ok(self.split(inst)),
            BuildVector | ExtractLane | InsertLane | Shuffle | Join => self.lanes(inst),
            Alloca => self.allocate(inst),
            StackSave => self.global(Global::StackPointer),
            // There is no chain of frames to follow.
            FrameAddress if self.at.func.code(inst) == 0 => self.frame,
            FrameAddress => self.int(Type::I32, 0),
            ThreadLocal => self.thread_local(inst),
            _ if self.at.func.defs(inst).is_empty() => return self.statement(inst).map(|()| smallvec![]),
            _ => self.direct(inst)?,
        };
        Ok(smallvec![result])
    }

    fn asm_rules(&self) -> select::AsmRules {
        let mut rules = select::AsmRules::EMPTY_ONLY;
        rules.class = |letter, ty| (letter == 'r').then(|| class_of(ty));
        rules
    }
}

fn is_nan(ty: Type, bits: u64) -> bool {
    if ty == Type::F32 { f32::from_bits(bits as u32).is_nan() } else { f64::from_bits(bits).is_nan() }
}

fn default_nan(ty: Type) -> u64 {
    if ty == Type::F32 { 0x7fc0_0000 } else { 0x7ff8 << 48 }
}

fn unsupported(op: Op) -> Error {
    Error::new(format!("`{}` is not supported on WebAssembly", op.name()))
}

/// The row for `op` on `ty`, which legalising has made sure of.
fn row(op: Op, code: u16, ty: Type, class: RegClass) -> Opcode {
    Opcode::find(op, code, ty, class).expect("the operation is legal")
}

impl Isel<'_> {
    /// Selects an instruction without results.
    fn statement(&mut self, inst: Inst) -> Result<()> {
        match self.at.func.op(inst) {
            Op::Store => self.store(inst),
            Op::Return => self.ret(inst)?,
            Op::Branch => {
                let condition = self.condition(self.at.func.arg(inst, 0));
                self.at.machine_inst(Opcode::BrIf, &[condition.into()]);
            }
            Op::JumpTable => {
                let (index, table) = (self.input(inst, 0), self.at.func.head(inst).aux);
                self.at.machine_inst(Head::from(Opcode::BrTable).with_aux(table), &[index.into()]);
            }
            Op::StackRestore => {
                let saved = self.input(inst, 0);
                self.at.machine_inst(Opcode::GlobalSet, &[saved.into(), Global::StackPointer.into()]);
            }
            Op::Fence => self.fence(inst),
            Op::Trap | Op::DebugTrap => _ = self.at.machine_inst(Opcode::Unreachable, &[]),
            Op::Prefetch => {}
            other => return Err(unsupported(other)),
        }
        Ok(())
    }

    /// Selects an operation that is one row of the table.
    fn direct(&mut self, inst: Inst) -> Result<Value> {
        let op = self.at.func.op(inst);
        let args: SmallVec<[Value; 2]> = self.at.func.args(inst).collect();
        let ty = args.first().map(|&arg| self.at.func.ty(arg)).ok_or_else(|| unsupported(op))?;
        if ty.is_vector()
            && let Some(value) = self.vector_shortcut(inst)
        {
            return Ok(value);
        }
        let opcode = Opcode::find(
            op,
            0,
            if ty == Type::I1 { Type::I32 } else { ty },
            class_of(self.result_type(inst)),
        );
        Ok(self.apply(opcode.ok_or_else(|| unsupported(op))?, &args))
    }

    #[inline]
    fn arg_type(&self, inst: Inst) -> Type {
        self.at.func.ty(self.at.func.arg(inst, 0))
    }

    #[inline]
    fn result_type(&self, inst: Inst) -> Type {
        self.at.func.ty(self.at.func.result(inst))
    }

    /// Whether input number `index` of `inst` is the constant `number`.
    #[inline]
    fn is_number(&self, inst: Inst, index: usize, number: i64) -> bool {
        self.at.func.as_signed(self.at.func.arg(inst, index)) == Some(number)
    }

    /// Emits `head` on `args`, with `immediate` after them.
    fn emit(&mut self, head: impl Into<Head>, args: &[Value], immediate: Option<Operand>) -> Inst {
        let mut inputs: SmallVec<[Operand; 4]> = args.iter().map(|&arg| self.reg(arg).into()).collect();
        inputs.extend(immediate);
        self.at.machine_inst(head, &inputs)
    }

    /// The result of `opcode` on `args`.
    fn apply(&mut self, opcode: Opcode, args: &[Value]) -> Value {
        let inst = self.emit(opcode, args, None);
        self.at.func.result(inst)
    }

    /// The result of the row for `op` on `ty`, which is that of the result too.
    fn compute(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.apply(row(op, 0, ty, class_of(ty)), args)
    }

    fn int(&mut self, ty: Type, number: i64) -> Value {
        if ty != Type::I64 {
            return self.at.machine_value(Opcode::I32Const, &[Operand::imm(number as i32)]);
        }
        let operand = i32::try_from(number)
            .map_or_else(|_| Operand::constant(self.at.func.int(ty, number)), Operand::imm);
        self.at.machine_value(Opcode::I64Const, &[operand])
    }

    fn global(&mut self, global: Global) -> Value {
        self.at.machine_value(Opcode::GlobalGet, &[global.into()])
    }
}
