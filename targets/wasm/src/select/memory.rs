//! Loads, stores, atomic accesses and the stack pointer.
//!
//! Without the feature `atomics` there is one thread, and an atomic access is a plain one.

use defuse_codegen::select::{Results, Selector};
use defuse_mir::{
    AtomicOp, Constant, Flags, Head, Inst, IntCond, MemFlags, MemInfo, Op, Operand, Ordering, SymbolKind,
    Type, Value,
};
use smallvec::smallvec;

use super::{Isel, row};
use crate::features::Features;
use crate::frame::{Global, STACK_ALIGN};
use crate::insts::{ATOMIC, Opcode};
use crate::regs::{self, class_of};

/// How many additions are folded into one offset.
const MAX_FOLDED: usize = 4;

/// A value, and the offset that an access adds to it.
type Address = (Value, Operand);

impl Isel<'_> {
    /// The inputs of the addition that defines `value`, if folding it saves it and the sum does not
    /// wrap: an access adds its offset in more than 32 bits.
    fn foldable_sum(&self, value: Value) -> Option<[Value; 2]> {
        let func = &*self.at.func;
        let add = func.def_inst(value)?;
        let flags = func.flags(add);
        let [a, b] = matches!(func.op(add), Op::Add | Op::Or).then(|| func.first_args(add))?;
        let starts_object =
            matches!(func.as_constant(a), Some(Constant::Symbol(_, 0) | Constant::Slot(_, 0)));
        let goes_up = starts_object || func.as_signed(b).is_some_and(|number| number >= 0);
        let is_exact = match func.op(add) {
            Op::Or => flags.contains(Flags::DISJOINT),
            _ => flags.contains(Flags::NUW) || flags.contains(Flags::BASED | Flags::IN_BOUNDS) && goes_up,
        };
        let pays =
            func.use_count(value) == 1 || self.at.is_only_an_address(value) || func.as_symbol(a).is_some();
        (is_exact && pays).then_some([a, b])
    }

    /// The constant `start` plus `offset` as the offset of an access, and whether it is from the frame.
    fn constant_offset(&mut self, start: Value, offset: i64) -> Option<(Operand, bool)> {
        let (constant, is_in_frame) = match *self.at.func.as_constant(start)? {
            Constant::Bits(bits) => {
                return Some((Operand::imm(u32::try_from(bits as i64 + offset).ok()? as i32), false));
            }
            Constant::Slot(slot, own @ 0..) => (Constant::Slot(slot, own + offset), true),
            Constant::Symbol(symbol, own @ 0..) => {
                let data = self.at.module.symbol(symbol);
                let is_plain = data.kind == SymbolKind::Variable && data.thread_local.is_none();
                (is_plain.then_some(Constant::Symbol(symbol, own + offset))?, false)
            }
            _ => return None,
        };
        Some((Operand::constant(self.at.func.constant(Type::I32, constant)), is_in_frame))
    }

    fn address(&mut self, mut base: Value) -> Address {
        let mut offset = 0;
        for _ in 0..MAX_FOLDED {
            let Some([a, b]) = self.foldable_sum(base) else { break };
            if let Some(number) = self.at.func.as_bits(b) {
                if offset + number as i64 > i32::MAX.into() {
                    break;
                }
                (base, offset) = (a, offset + number as i64);
                continue;
            }
            for (start, index) in [(a, b), (b, a)] {
                match self.constant_offset(start, offset) {
                    Some((offset, false)) => return (self.reg(index), offset),
                    Some((offset, true)) => {
                        return (self.apply(Opcode::I32Add, &[self.frame, index]), offset);
                    }
                    None => {}
                }
            }
            break;
        }
        match self.constant_offset(base, offset) {
            Some((offset, false)) => (self.int(Type::I32, 0), offset),
            Some((offset, true)) => (self.frame, offset),
            None => (self.reg(base), Operand::imm(offset as i32)),
        }
    }

    fn mem(&self, inst: Inst) -> MemInfo {
        *self.at.func.mem_info(inst).expect("an access says what it accesses")
    }

    /// Emits the row for `op` with `code` as the access `inst`, on values of type `ty`.
    fn access(
        &mut self,
        inst: Inst,
        (op, code): (Op, u16),
        ty: Type,
        address: Address,
        args: &[Value],
    ) -> Inst {
        let head =
            Head::from(row(op, code, self.mem(inst).ty, class_of(ty))).with_aux(self.at.func.head(inst).aux);
        let args: smallvec::SmallVec<[Value; 3]> =
            std::iter::once(address.0).chain(args.iter().copied()).collect();
        self.emit(head, &args, Some(address.1))
    }

    fn has_atomics(&self) -> bool {
        self.features.contains(Features::ATOMICS)
    }

    fn atomicity(&self, inst: Inst) -> u16 {
        if self.has_atomics() && self.mem(inst).ordering != Ordering::NotAtomic { ATOMIC } else { 0 }
    }

    pub(super) fn load(&mut self, inst: Inst) -> Value {
        let address = self.address(self.at.func.arg(inst, 0));
        let what = (self.at.func.op(inst), self.atomicity(inst));
        let load = self.access(inst, what, self.result_type(inst), address, &[]);
        self.at.func.result(load)
    }

    pub(super) fn store(&mut self, inst: Inst) {
        let [address, mut value] = self.at.func.first_args(inst);
        let mut ty = self.at.func.ty(value);
        // A narrow store takes the low bits of either integer type.
        if let Some(resize) = self.at.sole_use_of(value, Op::Trunc).filter(|_| ty == Type::I32) {
            (value, ty) = (self.at.func.arg(resize, 0), Type::I64);
        } else if let Some(bits) =
            self.at.func.as_bits(value).filter(|_| self.mem(inst).ty.bits() < ty.bits())
        {
            let shortest = self.mem(inst).ty.sign_extend(bits);
            value = self.at.func.int(ty, shortest);
        }
        let address = self.address(address);
        self.access(inst, (Op::Store, self.atomicity(inst)), ty, address, &[value]);
    }

    /// The plain load with which the unsynchronised version of `inst` starts.
    fn old_value(&mut self, inst: Inst, address: Address) -> Value {
        let ty = self.result_type(inst);
        let op = if self.mem(inst).ty == ty { Op::Load } else { Op::LoadZExt };
        let load = self.access(inst, (op, 0), ty, address, &[]);
        self.at.func.result(load)
    }

    pub(super) fn read_modify_write(&mut self, inst: Inst) -> Value {
        let ([address, value], ty, code) =
            (self.at.func.first_args(inst), self.result_type(inst), self.at.func.code(inst));
        let address = self.address(address);
        if self.has_atomics() {
            let update = self.access(inst, (Op::AtomicRmw, code), ty, address, &[value]);
            return self.at.func.result(update);
        }
        let old = self.old_value(inst, address);
        let new = match AtomicOp::from_code(code) {
            AtomicOp::Exchange => value,
            other => {
                self.compute(Op::from_name(other.name()).expect("it is plain arithmetic"), ty, &[old, value])
            }
        };
        self.access(inst, (Op::Store, 0), ty, address, &[new]);
        old
    }

    pub(super) fn compare_and_exchange(&mut self, inst: Inst) -> Results {
        let ([address, expected, new], ty) = (self.at.func.first_args(inst), self.result_type(inst));
        let address = self.address(address);
        let old = if self.has_atomics() {
            let exchange = self.access(inst, (Op::CmpXchg, 0), ty, address, &[expected, new]);
            self.at.func.result(exchange)
        } else {
            self.old_value(inst, address)
        };
        if self.has_atomics() && self.at.func.use_count(self.at.func.nth_result(inst, 1)) == 0 {
            return smallvec![old, old];
        }
        let succeeded = self.apply(row(Op::ICmp, IntCond::Eq as u16, ty, regs::I32), &[old, expected]);
        if !self.has_atomics() {
            let stored = self.compute(Op::Select, ty, &[new, old, succeeded]);
            self.access(inst, (Op::Store, 0), ty, address, &[stored]);
        }
        smallvec![old, succeeded]
    }

    pub(super) fn fence(&mut self, inst: Inst) {
        if self.has_atomics() && !self.mem(inst).flags.contains(MemFlags::SINGLE_THREAD) {
            self.at.machine_inst(Opcode::AtomicFence, &[]);
        }
    }

    pub(super) fn thread_local(&mut self, inst: Inst) -> Value {
        let variable = self.input(inst, 0);
        if !self.features.contains(Features::THREADS) {
            return variable;
        }
        let base = self.global(Global::TlsBase);
        self.apply(Opcode::I32Add, &[base, variable])
    }

    pub(super) fn allocate(&mut self, inst: Inst) -> Value {
        let align = STACK_ALIGN.max(1 << self.at.func.code(inst));
        let (size, top) = (self.input(inst, 0), self.global(Global::StackPointer));
        let lowered = self.apply(Opcode::I32Sub, &[top, size]);
        let mask = self.int(Type::I32, -(align as i64));
        let start = self.apply(Opcode::I32And, &[lowered, mask]);
        self.at.machine_inst(Opcode::GlobalSet, &[start.into(), Global::StackPointer.into()]);
        start
    }
}
