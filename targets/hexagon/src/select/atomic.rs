//! Atomic operations. The processor's threads see each other's accesses in order, so only a fence needs a
//! barrier. Every change is a loop around compare-and-exchange.

use defuse_codegen::select::Results;
use defuse_mir::{Inst, MemFlags, Type};
use smallvec::smallvec;

use super::Isel;
use crate::insts::Opcode::*;

impl Isel<'_> {
    pub(super) fn fence(&mut self, inst: Inst) {
        if self.at.func.mem_info(inst).is_some_and(|mem| mem.flags.contains(MemFlags::SINGLE_THREAD)) {
            self.at.compiler_barrier();
        } else {
            self.emit_inst(Barrier, &[]);
        }
    }

    pub(super) fn compare_and_exchange(&mut self, inst: Inst) -> Results {
        let ty = self.at.func.mem_info(inst).expect("it accesses memory").ty;
        let [address, expected, new] = self.at.func.first_args(inst);
        if ty == Type::I64 {
            let exchange = self.emit_inst(ExchangeD, &[address.into(), expected.into(), new.into()]);
            return self.at.func.results(exchange).collect();
        }
        let (flips, mask) = (self.binary(Xor, expected, new), self.integer(ty.mask() as i32));
        if ty == Type::I32 {
            let exchange = self.emit_inst(ExchangeW, &[address, expected, flips, mask].map(Into::into));
            return self.at.func.results(exchange).collect();
        }
        // The locked accesses take whole words.
        let (word, byte) = (self.binary(AndImm, address, -4), self.binary(AndImm, address, 3));
        let (shift, flips) = (self.binary(AslImm, byte, 3), self.binary(And, flips, mask));
        let [expected, flips, in_word] = [expected, flips, mask].map(|part| self.binary(Asl, part, shift));
        let exchange = self.emit_inst(ExchangeW, &[word, expected, flips, in_word].map(Into::into));
        let old = self.binary(Lsr, self.at.func.result(exchange), shift);
        smallvec![self.binary(And, old, mask), self.at.func.nth_result(exchange, 1)]
    }
}
