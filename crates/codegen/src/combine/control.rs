//! Block parameters and branches.

use defuse_mir::{Block, Constant, Inst, Op, Value};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    /// Removes the parameters of `block` that are unused or always get one value.
    #[inline]
    pub(super) fn simplify_params(&mut self, block: Block) {
        if self.func.params(block).is_empty() || block == self.func.entry() {
            return;
        }
        for index in 0..self.func.params(block).len() {
            let param = self.func.params(block)[index];
            if let Some(only) = self.only_argument(block, index) {
                self.func.replace_value(param, only);
            }
        }
        self.remove_unused_params(block);
    }

    fn only_argument(&self, block: Block, index: usize) -> Option<Value> {
        let param = self.func.params(block)[index];
        let mut args = self
            .func
            .predecessors(block)
            .map(|edge| self.func.edge_arg(edge, index))
            .filter(|&arg| arg != param);
        let first = args.next()?;
        // A parameter makes an undefined value the same at each use.
        let must_stay = self.is_legal && self.func.as_constant(first) == Some(&Constant::Undef);
        (!must_stay && args.all(|arg| arg == first)).then_some(first)
    }

    pub(super) fn remove_unused_params(&mut self, block: Block) {
        let func = &*self.func;
        if block == func.entry() || func.params(block).iter().all(|&param| func.use_count(param) > 0) {
            return;
        }
        let keep: SmallVec<[bool; 16]> =
            func.params(block).iter().map(|&param| func.use_count(param) > 0).collect();
        for edge in func.predecessors(block) {
            let dropped = func.edge_args(edge).iter().zip(&keep).filter(|pair| !pair.1);
            self.scratch.released.extend(dropped.map(|pair| *pair.0));
        }
        self.func.retain_params(block, &keep);
        self.cx.count_many("combine.parameters", keep.iter().filter(|&&keep| !keep).count() as u64);
    }

    pub(super) fn branch(&mut self, inst: Inst) -> Option<Rewrite> {
        let (block, condition) = (self.func.block_of(inst), self.func.arg(inst, 0));
        if let Some(inverse) = self.inverse_of(condition) {
            self.func.swap_successors(block);
            return self.rewrite(inst, Op::Branch, &[inverse]);
        }
        let [first, second] = [0, 1].map(|index| self.func.successor(block, index));
        let is_idle = self.func.edge_target(first) == self.func.edge_target(second)
            && self.func.edge_args(first) == self.func.edge_args(second);
        let taken = if is_idle || self.func.is_undefined(condition) {
            0
        } else {
            1 - self.func.as_bits(condition)?
        };
        self.always_take(inst, taken as usize)
    }

    pub(super) fn switch(&mut self, inst: Inst) -> Option<Rewrite> {
        let value = self.func.as_bits(self.func.arg(inst, 0))?;
        let case = self.func.switch_cases(inst).iter().find(|case| case.value == value);
        self.always_take(inst, case.map_or(0, |case| case.successor as usize))
    }

    fn always_take(&mut self, terminator: Inst, successor: usize) -> Option<Rewrite> {
        self.scratch.released.push(self.func.arg(terminator, 0));
        self.func.keep_only_edge(self.func.successor(self.func.block_of(terminator), successor));
        self.cx.count("combine.constant-branches");
        Some(Rewrite::InPlace)
    }
}
