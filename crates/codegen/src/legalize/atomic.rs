//! Atomic accesses: as the target has them, as loops around compare-and-exchange, or by libatomic.

use defuse_mir::{AtomicOp, CallFlags, Extension, Head, IntCond, MemInfo, Op, Ordering, Type, Value};
use smallvec::smallvec;

use super::{Legalizer, Values};

/// How an atomic access is made.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// By an instruction.
    Native,
    /// By the library's function for its size, which takes values.
    Sized,
    /// By the library's function for any size and alignment, which takes addresses.
    General,
}

impl Legalizer<'_> {
    /// The access `mem` as one of an integer, and how to make it.
    fn atomic_access(&mut self, mem: MemInfo) -> (MemInfo, Access) {
        let bits = mem.ty.bits();
        if bits < 8 || !bits.is_power_of_two() {
            self.refuse(mem.ty, format!("`{}` has no size that can be atomic", mem.ty));
        }
        let access = match bits {
            _ if mem.align() < mem.ty.bytes().into() || bits > 2 * self.word.bits() => Access::General,
            _ if bits <= self.legal.atomic_bits => Access::Native,
            _ => Access::Sized,
        };
        (mem.part(Type::int(bits), 0), access)
    }

    /// C's number for `ordering`.
    fn memory_order(&mut self, ordering: Ordering) -> Value {
        let number = match ordering {
            Ordering::Acquire => 2,
            Ordering::Release => 3,
            Ordering::AcqRel => 4,
            Ordering::SeqCst => 5,
            _ => 0,
        };
        self.func.int(Type::I32, number)
    }

    fn sized_call(&mut self, what: &str, mem: MemInfo, args: &[Value], returns: &[Type]) -> Values {
        let args: Values = args.iter().copied().chain([self.memory_order(mem.ordering)]).collect();
        self.library_call(
            &format!("__atomic_{what}_{}", mem.ty.bytes()),
            &args,
            returns,
            CallFlags::NO_UNWIND,
        )
    }

    /// A stack slot that holds `value`.
    fn in_memory(&mut self, value: Value) -> Value {
        let mem = self.stack_access(self.ty(value));
        let address = self.temporary(mem.ty.bytes().into(), mem.align());
        self.store(address, value, mem);
        address
    }

    /// Adds the instruction `op`, whose first results are the registers of the old value in memory.
    /// Returns that value and the last result.
    fn native(&mut self, op: Head, mem: MemInfo, args: &[Value], extra: Option<Type>) -> [Value; 2] {
        let unit = self.container(mem.ty).min(self.word);
        let count = mem.ty.bits().div_ceil(unit.bits()) as usize;
        let types = std::iter::repeat_n(unit, count).chain(extra);
        let results: Values = types.map(|ty| self.func.new_value(ty)).collect();
        let aux = self.func.add_mem_info(mem);
        self.builder().define(op.with_aux(aux), &results, args);
        let container = self.wide(&results[..count]);
        [self.narrow(mem.ty, container, Extension::Zero), results[results.len() - 1]]
    }

    /// The bits of `value` as the integer type in `mem`.
    fn atomic_operand(&mut self, value: Value, mem: MemInfo) -> Value {
        let bits = self.bitcast(value, Type::int(self.ty(value).bits()));
        self.resize(bits, mem.ty, Extension::None)
    }

    /// The inverse of [`Legalizer::atomic_operand`].
    fn atomic_result(&mut self, bits: Value, ty: Type) -> Value {
        let bits = self.resize(bits, Type::int(ty.bits()), Extension::Zero);
        self.bitcast(bits, ty)
    }

    pub(super) fn atomic_load(&mut self, address: Value, original: MemInfo) -> Value {
        let (mem, access) = self.atomic_access(original);
        let bits = match access {
            Access::Native => {
                let op = if self.container(mem.ty) == mem.ty { Op::Load } else { Op::LoadZExt };
                self.native(op.into(), mem, &[address], None)[0]
            }
            Access::Sized => self.sized_call("load", mem, &[address], &[mem.ty])[0],
            Access::General => {
                let plain = self.stack_access(mem.ty);
                let buffer = self.temporary(mem.ty.bytes().into(), plain.align());
                let args = [
                    self.func.int(self.pointer, mem.ty.bytes().into()),
                    address,
                    buffer,
                    self.memory_order(mem.ordering),
                ];
                self.library_call("__atomic_load", &args, &[], CallFlags::NO_UNWIND);
                self.load(buffer, plain, Extension::Zero)
            }
        };
        self.bitcast(bits, original.ty)
    }

    pub(super) fn atomic_store(&mut self, address: Value, value: Value, original: MemInfo) {
        let (mem, access) = self.atomic_access(original);
        let bits = self.atomic_operand(value, mem);
        if access == Access::Native && mem.ty.bits() <= self.word.bits() {
            let register = self.widened(bits, Extension::None);
            self.builder().store(address, register, mem);
        } else if access == Access::Sized {
            self.sized_call("store", mem, &[address, bits], &[]);
        } else {
            self.atomic_rmw(AtomicOp::Exchange as u16, address, bits, mem);
        }
    }

    pub(super) fn compare_exchange(
        &mut self,
        address: Value,
        expected: Value,
        new: Value,
        original: MemInfo,
    ) -> [Value; 2] {
        let (ty, (mem, access)) = (self.ty(expected), self.atomic_access(original));
        let [expected, new] = [expected, new].map(|value| self.atomic_operand(value, mem));
        let [old, succeeded] = if access == Access::Native {
            let mut args: Values = smallvec![address];
            for (value, extension) in [(expected, Extension::Zero), (new, Extension::None)] {
                let container = self.widened(value, extension);
                args.extend(self.words(container));
            }
            self.native(Op::CmpXchg.into(), mem, &args, Some(Type::I1))
        } else {
            let buffer = self.in_memory(expected);
            let on_failure = match mem.ordering {
                Ordering::Release => Ordering::Relaxed,
                Ordering::AcqRel => Ordering::Acquire,
                ordering => ordering,
            };
            let [success, failure] = [mem.ordering, on_failure].map(|ordering| self.memory_order(ordering));
            let (name, args): (String, Values) = if access == Access::Sized {
                (
                    format!("__atomic_compare_exchange_{}", mem.ty.bytes()),
                    smallvec![address, buffer, new, success, failure],
                )
            } else {
                let (size, new) = (self.func.int(self.pointer, mem.ty.bytes().into()), self.in_memory(new));
                (
                    "__atomic_compare_exchange".to_owned(),
                    smallvec![size, address, buffer, new, success, failure],
                )
            };
            let succeeded = self.library_call(&name, &args, &[Type::I1], CallFlags::NO_UNWIND)[0];
            [self.load(buffer, self.stack_access(mem.ty), Extension::Zero), succeeded]
        };
        [self.atomic_result(old, ty), succeeded]
    }

    pub(super) fn atomic_rmw(&mut self, code: u16, address: Value, value: Value, original: MemInfo) -> Value {
        use AtomicOp::*;
        let (op, (mem, access)) = (AtomicOp::from_code(code), self.atomic_access(original));
        let is_basic = matches!(op, Exchange | Add | Sub | And | Nand | Or | Xor);
        let bits = self.atomic_operand(value, mem);
        let old = match access {
            Access::Native
                if (is_basic || self.legal.more_atomics.contains(&op) && self.legal.has_register(mem.ty))
                    && (op != Nand || self.legal.has_atomic_nand)
                    && mem.ty.bits() <= self.legal.atomic_rmw_bits.min(self.word.bits()) =>
            {
                let register = self.widened(bits, Extension::None);
                self.native(Head::new(Op::AtomicRmw).with_code(code), mem, &[address, register], None)[0]
            }
            Access::Sized if is_basic => {
                let what =
                    if op == Exchange { "exchange".to_owned() } else { format!("fetch_{}", op.name()) };
                self.sized_call(&what, mem, &[address, bits], &[mem.ty])[0]
            }
            _ => {
                // A torn first guess only costs a turn.
                let mut plain = mem;
                plain.ordering = Ordering::NotAtomic;
                let (guess, operand) =
                    (self.load(address, plain, Extension::Zero), self.bitcast(bits, original.ty));
                self.repeat([guess], |this, [expected]| {
                    let old = this.bitcast(expected, original.ty);
                    let new = this.atomic_update(op, old, operand);
                    let [seen, succeeded] = this.compare_exchange(address, expected, new, mem);
                    ([seen], this.binary_imm(Op::Xor, succeeded, 1))
                })[0]
            }
        };
        self.atomic_result(old, self.ty(value))
    }

    /// What `op` stores.
    fn atomic_update(&mut self, op: AtomicOp, old: Value, operand: Value) -> Value {
        let plain = match op {
            AtomicOp::Exchange => return operand,
            AtomicOp::Add => Op::Add,
            AtomicOp::Sub => Op::Sub,
            AtomicOp::And => Op::And,
            AtomicOp::Or => Op::Or,
            AtomicOp::Xor => Op::Xor,
            AtomicOp::SMax => Op::SMax,
            AtomicOp::SMin => Op::SMin,
            AtomicOp::UMax => Op::UMax,
            AtomicOp::UMin => Op::UMin,
            AtomicOp::FAdd => Op::FAdd,
            AtomicOp::FSub => Op::FSub,
            AtomicOp::FMax => Op::MaxNum,
            AtomicOp::FMin => Op::MinNum,
            AtomicOp::Nand => {
                let both = self.binary(Op::And, old, operand);
                return self.binary_imm(Op::Xor, both, -1);
            }
            AtomicOp::IncWrap => {
                let (wraps, next) = (self.icmp(IntCond::Uge, old, operand), self.binary_imm(Op::Add, old, 1));
                let zero = self.func.int(self.ty(old), 0);
                return self.select(wraps, zero, next);
            }
            AtomicOp::DecWrap => {
                let previous = self.binary_imm(Op::Sub, old, 1);
                return self.binary(Op::UMin, previous, operand);
            }
            _ => return self.unsupported(Op::AtomicRmw, self.ty(old), self.ty(old)),
        };
        self.binary(plain, old, operand)
    }
}
