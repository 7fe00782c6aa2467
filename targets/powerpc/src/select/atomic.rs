//! Atomic operations, as reservation loops between barriers.

use defuse_codegen::select::{Results, Selector};
use defuse_mir::{Head, Inst, MemFlags, MemInfo, Operand, Ordering, Reg, Value};

use super::{Isel, Test};
use crate::fields::Cond;
use crate::insts::Opcode;
use crate::regs::{CR0, r};

/// A quadword is in an even register and the next, with its high half first.
const OLD_PAIR: [Reg; 2] = [r(9), r(8)];
const NEW_PAIR: [Reg; 2] = [r(11), r(10)];

impl Isel<'_> {
    fn barrier(&mut self, mem: &MemInfo, is_full: bool) {
        if mem.flags.contains(MemFlags::SINGLE_THREAD) {
            self.at.compiler_barrier();
        } else {
            self.apply(if is_full { Opcode::Sync } else { Opcode::Lwsync }, &[]);
        }
    }

    /// Emits the barrier that comes before the access `mem`, if it needs one.
    #[inline]
    pub(super) fn fence_before(&mut self, mem: &MemInfo, writes: bool) {
        if mem.ordering == Ordering::SeqCst || writes && mem.ordering.releases() {
            self.barrier(mem, mem.ordering == Ordering::SeqCst);
        }
    }

    /// The same after an access that reads.
    #[inline]
    pub(super) fn fence_after(&mut self, mem: &MemInfo) {
        if mem.ordering.acquires() {
            self.barrier(mem, false);
        }
    }

    pub(super) fn fence(&mut self, inst: Inst) {
        let mem = *self.at.func.mem_info(inst).expect("a fence has one");
        self.barrier(&mem, mem.ordering == Ordering::SeqCst);
    }

    /// Fixes the operands of `inst` from number `first` on to `regs`.
    fn fix(&mut self, inst: Inst, first: usize, regs: &[Reg]) {
        for (index, &reg) in (first..).zip(regs) {
            let operand = self.at.func.operands(inst)[index];
            self.at.func.set_operand(inst, index, operand.fixed(reg));
        }
    }

    pub(super) fn load_pair(&mut self, address: Value, aux: u32) -> Results {
        let load = self.apply(Head::from(Opcode::LoadPair).with_aux(aux), &[address]);
        self.fix(load, 0, &OLD_PAIR);
        self.at.func.results(load).collect()
    }

    /// Emits the loop `opcode` for `inst` with its barriers. The size and `extra` follow the inputs.
    fn reservation_loop(&mut self, inst: Inst, opcode: Opcode, extra: Option<Operand>) -> Inst {
        let (mem, aux) =
            (*self.at.func.mem_info(inst).expect("it accesses memory"), self.at.func.head(inst).aux);
        let mut inputs: Vec<Operand> =
            (0..self.at.func.uses(inst).len()).map(|index| self.input(inst, index).into()).collect();
        let size = (opcode != Opcode::CmpXchgPair).then(|| Operand::imm(mem.ty.bytes() as i32));
        inputs.extend(size.into_iter().chain(extra));
        self.fence_before(&mem, true);
        let reservation = self.at.machine_inst(Head::from(opcode).with_aux(aux), &inputs);
        self.fix(reservation, opcode.desc().defs.len() - 1, &[CR0]);
        self.fence_after(&mem);
        reservation
    }

    pub(super) fn compare_and_exchange(&mut self, inst: Inst) -> Results {
        let is_pair = self.at.func.defs(inst).len() == 3;
        let exchange =
            self.reservation_loop(inst, if is_pair { Opcode::CmpXchgPair } else { Opcode::CmpXchg }, None);
        if is_pair {
            self.fix(exchange, 0, &OLD_PAIR);
            self.fix(exchange, 6, &NEW_PAIR);
        }
        let mut results: Results = self.at.func.results(exchange).collect();
        let field = results.pop().expect("the last result is the condition");
        results.push(self.number_if(Test { cond: Cond::EQUAL, field }, false));
        results
    }

    pub(super) fn read_modify_write(&mut self, inst: Inst) -> Value {
        let operation = Operand::imm(self.at.func.code(inst).into());
        let reservation = self.reservation_loop(inst, Opcode::AtomicRmw, Some(operation));
        self.at.func.result(reservation)
    }
}
