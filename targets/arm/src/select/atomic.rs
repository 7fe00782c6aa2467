//! Atomic operations, as exclusive loops between barriers.

use defuse_codegen::select::{Results, Selector};
use defuse_mir::{Head, Inst, MemFlags, MemInfo, Operand, Value};

use super::{Isel, Test};
use crate::fields::Cond;
use crate::insts::Opcode;
use crate::regs::r;

impl Isel<'_> {
    fn mem(&self, inst: Inst) -> MemInfo {
        *self.at.func.mem_info(inst).expect("it accesses memory")
    }

    /// Emits a barrier for the access `inst` if `is_needed`.
    pub(super) fn barrier(&mut self, inst: Inst, is_needed: bool) {
        if !is_needed {
            return;
        }
        if self.mem(inst).flags.contains(MemFlags::SINGLE_THREAD) {
            self.at.compiler_barrier();
        } else {
            self.at.machine_inst(
                if self.features.microcontroller { Opcode::DmbSy } else { Opcode::DmbIsh },
                &[],
            );
        }
    }

    /// Fixes the first two results of `inst` to `r0` and `r1`: A32 needs an even register and the next.
    fn fix_pair(&mut self, inst: Inst) {
        for index in 0..2 {
            let def = self.at.func.defs(inst)[index];
            self.at.func.set_operand(inst, index, def.fixed(r(index as u16)));
        }
    }

    pub(super) fn load_pair(&mut self, inst: Inst) -> Results {
        let load = self.apply(Opcode::Ldrexd, &[self.at.func.arg(inst, 0)]);
        self.fix_pair(load);
        self.at.machine_inst(Opcode::Clrex, &[]);
        self.at.func.results(load).collect()
    }

    /// Emits the loop `opcode` for `inst` with its barriers; `extra` follows the inputs of `inst`.
    fn exclusive_loop(&mut self, inst: Inst, opcode: Opcode, extra: &[Operand]) -> Inst {
        let (mem, aux) = (self.mem(inst), self.at.func.head(inst).aux);
        let mut inputs: Vec<Operand> =
            (0..self.at.func.uses(inst).len()).map(|index| self.input(inst, index).into()).collect();
        if opcode == Opcode::CmpXchgPair {
            (inputs[3], inputs[4]) = (inputs[3].fixed(r(2)), inputs[4].fixed(r(3)));
        }
        inputs.extend(extra);
        self.barrier(inst, mem.ordering.releases());
        let exclusive = self.at.machine_inst(Head::from(opcode).with_aux(aux), &inputs);
        self.barrier(inst, mem.ordering.acquires());
        exclusive
    }

    pub(super) fn compare_and_exchange(&mut self, inst: Inst) -> Results {
        let (bytes, words) = (self.mem(inst).ty.bytes() as i32, self.at.func.defs(inst).len() - 1);
        let exchange = if words == 2 {
            let exchange = self.exclusive_loop(inst, Opcode::CmpXchgPair, &[]);
            self.fix_pair(exchange);
            exchange
        } else {
            self.exclusive_loop(inst, Opcode::CmpXchg, &[bytes.into()])
        };
        let mut results: Results = self.at.func.results(exchange).take(words).collect();
        let (flags, zero) = (self.at.func.nth_result(exchange, words + 1), self.integer(0));
        results.push(self.number_if(Test { cond: Cond::Eq, flags }, 1, zero));
        results
    }

    pub(super) fn read_modify_write(&mut self, inst: Inst) -> Value {
        let extra =
            [Operand::imm(self.mem(inst).ty.bytes() as i32), Operand::imm(self.at.func.code(inst).into())];
        let exclusive = self.exclusive_loop(inst, Opcode::AtomicRmw, &extra);
        self.at.func.result(exclusive)
    }
}
