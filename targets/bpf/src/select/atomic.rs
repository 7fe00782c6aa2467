//! Atomic accesses. One that fetches the old value orders memory fully, and one that does not is relaxed.

use defuse_codegen::select::Selector;
use defuse_mir::{AtomicOp, Error, Head, Inst, MemFlags, Operand, Ordering, Result, Type, Value};

use super::Isel;
use super::memory::by_size;
use crate::insts::Opcode::{self, *};
use crate::regs::{GPR, RESULT};

impl Isel<'_> {
    /// The one of the 32-bit and the 64-bit opcode for the access `inst`.
    fn atomic_head(&self, inst: Inst, [narrow, wide]: [Opcode; 2]) -> Result<Head> {
        match self.access_of(inst).ty {
            Type::I32 => Ok(self.head_for(inst, narrow)),
            Type::I64 => Ok(self.head_for(inst, wide)),
            other => Err(Error::new(format!(
                "BPF has this atomic operation for 32 and 64 bits, and not for {}",
                other.bits()
            ))),
        }
    }

    /// Emits one of `opcodes` on `value` and the memory of `inst`.
    fn update(&mut self, inst: Inst, opcodes: [Opcode; 2], value: Value) -> Result<Inst> {
        let (head, [base, offset], value) =
            (self.atomic_head(inst, opcodes)?, self.address(inst), self.reg(value));
        Ok(self.at.machine_inst(head, &[value.into(), base, offset]))
    }

    pub(super) fn read_modify_write(&mut self, inst: Inst) -> Result<Value> {
        let (func, ordering) = (&*self.at.func, self.access_of(inst).ordering);
        let (op, old, mut value) =
            (AtomicOp::from_code(func.code(inst)), func.result(inst), func.arg(inst, 1));
        // The kernels that v1 and v2 are for have only the form that does not fetch.
        let fetches = func.use_count(old) != 0 || ordering != Ordering::Relaxed && self.features.is_v3();
        let (locking, fetching) = match op {
            AtomicOp::Add | AtomicOp::Sub => ([LockAdd32, LockAdd64], [FetchAdd32, FetchAdd64]),
            AtomicOp::And => ([LockAnd32, LockAnd64], [FetchAnd32, FetchAnd64]),
            AtomicOp::Or => ([LockOr32, LockOr64], [FetchOr32, FetchOr64]),
            AtomicOp::Xor => ([LockXor32, LockXor64], [FetchXor32, FetchXor64]),
            _ => ([Exchange32, Exchange64], [Exchange32, Exchange64]),
        };
        if op == AtomicOp::Sub {
            let ty = func.ty(value);
            value = match self.number(value) {
                Some(number) => self.at.func.int(ty, number.wrapping_neg()),
                None => self.compute(Neg64, &[value]),
            };
        }
        let update = self.update(inst, if fetches { fetching } else { locking }, value)?;
        Ok(self.at.func.results(update).next().unwrap_or(old))
    }

    pub(super) fn compare_and_exchange(&mut self, inst: Inst) -> Result<Value> {
        let head = self.atomic_head(inst, [CompareExchange32, CompareExchange64])?;
        let ([base, offset], expected, new) = (self.address(inst), self.input(inst, 1), self.input(inst, 2));
        let old = self.at.func.new_reg_value(GPR);
        let [result, expected] = [old, expected].map(|value| Operand::value(value).fixed(RESULT));
        self.at.emit(head, &[result], &[new.into(), base, offset, expected]);
        Ok(old)
    }

    pub(super) fn load_acquire(&mut self, inst: Inst) -> Result<Value> {
        let load = if self.features.is_v4() {
            let opcode = by_size([Acquire8, Acquire16, Acquire32, Acquire64], &self.access_of(inst));
            let address = self.address(inst);
            self.at.machine_inst(self.head_for(inst, opcode), &address)
        } else {
            let zero = self.at.func.int(Type::I64, 0);
            self.update(inst, [FetchAdd32, FetchAdd64], zero)?
        };
        Ok(self.at.func.result(load))
    }

    pub(super) fn store_release(&mut self, inst: Inst) -> Result<()> {
        let mem = self.access_of(inst);
        if !self.features.is_v4() || mem.ordering == Ordering::SeqCst {
            return self.update(inst, [Exchange32, Exchange64], self.at.func.arg(inst, 1)).map(drop);
        }
        let ([base, offset], value) = (self.address(inst), self.input(inst, 1));
        let opcode = by_size([Release8, Release16, Release32, Release64], &mem);
        self.at.machine_inst(self.head_for(inst, opcode), &[value.into(), base, offset]);
        Ok(())
    }

    pub(super) fn fence(&mut self, inst: Inst) -> Result<()> {
        if !self.access_of(inst).flags.contains(MemFlags::SINGLE_THREAD) {
            return Err(Error::new("BPF has no fence: use an atomic operation that fetches"));
        }
        self.at.compiler_barrier();
        Ok(())
    }
}
