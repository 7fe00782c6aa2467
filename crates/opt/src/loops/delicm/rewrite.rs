//! Distributes and interchanges a nest.

use defuse_mir::{Block, Function, HashMap, Position, Value, ValueDef};

use super::Nest;
use super::affine::{Counted, counters, is_outside};
use crate::copy::Values;

type Known = HashMap<Value, Value>;

impl Nest {
    /// Computes `value` again at the end of `block`, from the values that `known` renames.
    fn compute(&self, func: &mut Function, block: Block, known: &mut Known, value: Value) -> Value {
        if let Some(&renamed) = known.get(&value) {
            return renamed;
        }
        let ValueDef::Result(inst) = func.def(value) else { return value };
        if is_outside(func, &self.blocks, value) {
            return value;
        }
        let args: Values = func.args(inst).collect();
        let args: Values = args.into_iter().map(|arg| self.compute(func, block, known, arg)).collect();
        let (head, ty, origin) = (func.head(inst), func.ty(value), func.origin(inst));
        let mut build = func.at_end(block);
        build.origin = origin;
        let copy = build.compute(head, ty, &args);
        known.insert(value, copy);
        copy
    }

    /// Ends `block` by entering a loop that counts as `model` does, and returns its header.
    fn open(func: &mut Function, block: Block, model: &Counted, known: &mut Known) -> Block {
        let header = func.add_block_after(block);
        for counter in &model.counters {
            known.insert(counter.param, func.add_param(header, func.ty(counter.param)));
        }
        func.at_end(block)
            .jump(header, &model.counters.iter().map(|counter| counter.first).collect::<Values>());
        header
    }

    /// Makes `latch` the bottom of the loop at `header`, and returns the block after it.
    fn close(
        &self,
        func: &mut Function,
        [header, latch]: [Block; 2],
        model: &Counted,
        known: &mut Known,
    ) -> Block {
        let next: Values =
            model.counters.iter().map(|counter| self.compute(func, latch, known, counter.next)).collect();
        let (condition, after) =
            (self.compute(func, latch, known, model.condition), func.add_block_after(latch));
        let [again, out] = [(header, &next[..]), (after, &[][..])];
        let (if_true, if_false) = if model.repeats_if { (again, out) } else { (out, again) };
        func.at_end(latch).branch(condition, if_true, if_false);
        after
    }

    /// Ends `block` with loops that count as `models` do, from the outside in, whose innermost block
    /// `fill` writes. Returns the block after them.
    fn build(
        &self,
        func: &mut Function,
        mut block: Block,
        models: &[&Counted],
        fill: impl FnOnce(&mut Function, Block, &mut Known),
    ) -> Block {
        let mut known = Known::default();
        let mut open = Vec::new();
        for &model in models {
            block = Nest::open(func, block, model, &mut known);
            open.push((block, model, known.clone()));
        }
        fill(func, block, &mut known);
        for (header, model, mut known) in open.into_iter().rev() {
            block = self.close(func, [header, block], model, &mut known);
        }
        block
    }

    pub(super) fn interchange(&self, func: &mut Function) {
        let [param, initial, updated] = self.scalar;
        let mut block = func.edge_source(self.spreading[0].entry);
        let original = func.split_block_before(func.terminator(block));
        for &(condition, answer) in &self.guards {
            let next = func.add_block_after(block);
            let (if_true, if_false) = if answer { (next, original) } else { (original, next) };
            func.at_end(block).branch(condition, (if_true, &[]), (if_false, &[]));
            block = next;
        }

        let (moved, staying) = self.spreading.split_at(1);
        block = self.build(func, block, &Vec::from_iter(staying.iter().chain(moved)), |func, body, known| {
            let [element, value] =
                [self.element, initial].map(|value| self.compute(func, body, known, value));
            func.at_end(body).store(element, value, self.mem);
        });
        let order: Vec<&Counted> = staying.iter().chain(&self.reducing).chain(moved).collect();
        block = self.build(func, block, &order, |func, body, known| {
            let element = self.compute(func, body, known, self.element);
            known.insert(param, func.at_end(body).load(element, self.mem));
            let value = self.compute(func, body, known, updated);
            func.at_end(body).store(element, value, self.mem);
        });
        func.at_end(block).jump(original, &[]);

        // The old nest finishes the work: in place of its reducing loops, it loads the result.
        let old = func.def_block(param).expect("it is a parameter");
        self.reducing.iter().for_each(|counted| func.keep_only_edge(counted.exit));
        let end = func.terminator(old);
        let known = &mut counters(&self.spreading).into_iter().map(|param| (param, param)).collect();
        let element = self.compute(func, old, known, self.element);
        let result = func.at_end(old).load(element, self.mem);
        func.move_inst(end, Position::End(old));
        // Whatever else the block computes is dead, and goes before anything checks its order.
        func.replace_value(updated, result);
    }
}
