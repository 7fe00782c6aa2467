//! Atomic operations and the memory model.
//!
//! The waves of a work-group share one vector cache, so they only wait for their accesses. For a wider
//! scope a release also writes the second-level cache back, and an acquire invalidates the caches.

use defuse_codegen::select::Results;
use defuse_mir::{AtomicOp, Error, Head, Inst, MemFlags, MemInfo, Op, Operand, Ordering, Result};
use smallvec::smallvec;

use super::Isel;
use crate::abi::{LOCAL, PRIVATE, words};
use crate::insts::Opcode::{self, *};
use crate::insts::{SC0, SC1};
use crate::operands::Mods;
use crate::passes::waits::EVERYTHING;
use crate::regs::vector_class;

/// The cache bits that name the scope of `mem`.
pub(super) fn scope_bits(mem: &MemInfo) -> i32 {
    let scopes = [(MemFlags::SINGLE_THREAD, 0), (MemFlags::GROUP_SCOPE, SC0), (MemFlags::DEVICE_SCOPE, SC1)];
    scopes.into_iter().find(|scope| mem.flags.contains(scope.0)).map_or(SC0 | SC1, |scope| scope.1)
}

impl Isel<'_> {
    fn maintain_caches(&mut self, opcode: Opcode, mem: &MemInfo) {
        if scope_bits(mem) & SC1 != 0 {
            self.at.machine_inst(opcode, &[scope_bits(mem).into()]);
        }
    }

    fn wait(&mut self, mem: &MemInfo) {
        match scope_bits(mem) {
            0 => self.at.compiler_barrier(),
            _ => _ = self.at.machine_inst(SWaitcnt, &[EVERYTHING.into()]),
        }
    }

    #[inline]
    pub(super) fn order_before(&mut self, mem: &MemInfo, writes: bool) {
        if writes && mem.ordering.releases() {
            self.maintain_caches(BufferWbl2, mem);
            self.wait(mem);
        } else if mem.ordering == Ordering::SeqCst {
            self.wait(mem);
        }
    }

    #[inline]
    pub(super) fn order_after(&mut self, mem: &MemInfo, reads: bool) {
        if reads && mem.ordering.acquires() {
            self.wait(mem);
            self.maintain_caches(BufferInv, mem);
        } else if mem.flags.contains(MemFlags::VOLATILE) && !matches!(mem.space, LOCAL | PRIVATE) {
            self.at.machine_inst(SWaitcnt, &[EVERYTHING.into()]);
        }
    }

    pub(super) fn fence(&mut self, inst: Inst) {
        let mem = *self.at.func.mem_info(inst).expect("a fence has one");
        self.order_before(&mem, true);
        self.order_after(&mem, true);
    }

    pub(super) fn atomic(&mut self, inst: Inst) -> Result<Results> {
        use AtomicOp::*;
        let func = &*self.at.func;
        let (mem, head, old) =
            (*func.mem_info(inst).expect("it accesses memory"), func.head(inst), func.result(inst));
        if mem.ty.bytes() < 4 || mem.space == PRIVATE {
            return Err(Error::new(
                "an atomic update of under 4 bytes, or of private memory, is not supported on AMDGPU",
            ));
        }
        let operations = [Exchange, Add, Sub, And, Or, Xor, SMin, SMax, UMin, UMax, IncWrap, DecWrap];
        let row = operations
            .iter()
            .position(|&known| head.op == Op::AtomicRmw && known as u16 == head.code)
            .unwrap_or(operations.len());
        let opcode = if mem.space == LOCAL { DsWrxchgRtnB32 } else { AtomicSwap }
            .twin(2 * row as u32 + words(mem.ty) - 1);
        let returns = mem.space == LOCAL || func.results(inst).any(|result| func.use_count(result) != 0);
        let args: smallvec::SmallVec<[_; 3]> = func.args(inst).collect();

        let cache = if returns { SC0 } else { 0 } | if scope_bits(&mem) == SC0 | SC1 { SC1 } else { 0 };
        let mut inputs = self.address(args[0], &mem, cache)?;
        let data: smallvec::SmallVec<[Operand; 2]> =
            args[1..].iter().map(|&arg| self.in_file(arg, true).into()).collect();
        match data[..] {
            [expected, new] if mem.space != LOCAL => inputs.push(self.join(&[new, expected], true).into()),
            _ => inputs.extend_from_slice(&data),
        }
        let seen = returns.then(|| self.at.func.new_reg_value(vector_class(words(mem.ty))));
        self.order_before(&mem, true);
        self.at.emit(Head::from(opcode).with_aux(head.aux), seen.map(Operand::value).as_slice(), &inputs);
        self.order_after(&mem, true);
        let mut results: Results = smallvec![seen.unwrap_or(old)];
        if head.op == Op::CmpXchg {
            let compare = if words(mem.ty) == 2 { VCmpU64 } else { VCmpU32 };
            let is_equal = seen.and_then(|seen| {
                self.valu_with(compare, &[seen.into(), data[0]], Mods::comparing(2)).as_value()
            });
            results.push(is_equal.unwrap_or(self.at.func.nth_result(inst, 1)));
        }
        Ok(results)
    }
}
