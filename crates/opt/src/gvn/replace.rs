//! Rewriting a function by its classes.

use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Edge, Flags, Inst, Op, Value, ValueDef};
use defuse_target::Context;
use smallvec::SmallVec;

use super::Numbering;
use crate::alias::{Place, plain};
use crate::copy::Values;
use crate::expression::{Expression, is_pure};
use crate::memory_ssa::AccessKind;

/// The most edges into a block that gets a parameter in place of an operation.
const MAX_EDGES: usize = 6;
/// How many members of a class are tried for one that is available on an edge.
const MAX_MEMBERS: usize = 8;

type Members = SecondaryMap<Value, SmallVec<[Value; 2]>>;

impl Numbering<'_, '_> {
    pub(super) fn replace(&mut self, cx: &mut Context<'_>) {
        let blocks: Vec<Block> =
            self.dominators.preorder().iter().copied().filter(|&block| self.is_reached(block)).collect();
        let decided: Vec<Edge> = blocks.iter().filter_map(|&block| self.decided_edge(block)).collect();
        let (mut members, mut replacements) = (Members::new(), Vec::new());
        let mut promises = SecondaryMap::<Value, Flags>::with_default(Flags::all());
        for &block in &blocks {
            let results = self.func.insts(block).flat_map(|inst| self.func.results(inst));
            for value in self.func.params(block).iter().copied().chain(results) {
                let leader = self.leader(value);
                if let Some(inst) = self.func.def_inst(value) {
                    promises[leader] &= self.func.flags(inst);
                }
                // In this order, only the latest member that stays can dominate the block.
                let latest =
                    members[leader].last().copied().filter(|&member| self.is_available(member, block));
                match latest.or_else(|| self.func.as_constant(leader).map(|_| leader)) {
                    Some(standing_in) => replacements.push((value, standing_in)),
                    None => members[leader].push(value),
                }
            }
        }
        let mut merged = Vec::new();
        for &block in &blocks {
            if self.memory.is_none() || !(2..=MAX_EDGES).contains(&self.func.predecessor_count(block)) {
                continue;
            }
            for inst in self.func.insts(block).collect::<Vec<Inst>>() {
                let Some(args) = self.on_each_edge(block, inst, &members) else { continue };
                args.iter().for_each(|&arg| promises[self.leader(arg)] &= self.func.flags(inst));
                merged.push((block, self.func.result(inst), args));
            }
        }
        // A parameter may pass any member on for any other, so all keep only the flags that all had.
        for (leader, members) in members.iter() {
            for inst in
                members.iter().filter_map(|&member| self.func.def_inst(member)).collect::<SmallVec<[_; 4]>>()
            {
                self.func.set_flags(inst, self.func.flags(inst) & (promises[leader] | Flags::BASED));
            }
        }
        cx.count_many("newgvn.phi-of-ops", merged.len() as u64);
        for (block, result, args) in merged {
            replacements.push((result, self.func.add_param(block, self.func.ty(result))));
            let edges: SmallVec<[Edge; MAX_EDGES]> = self.func.predecessors(block).collect();
            edges.into_iter().zip(args).for_each(|(edge, arg)| self.func.push_edge_arg(edge, arg));
        }
        let [values, edges] = match self.memory {
            Some(_) => ["newgvn.values", "newgvn.branches"],
            None => ["constant-propagation.values", "constant-propagation.branches"],
        };
        cx.count_many(values, replacements.len() as u64);
        cx.count_many(edges, decided.len() as u64);
        for (old, new) in replacements {
            match self.func.def_inst(old) {
                Some(inst) => self.func.replace_inst(inst, new),
                None => self.func.replace_value(old, new),
            }
        }
        for block in blocks {
            let stays = |param: &Value| self.func.resolve(*param) == *param;
            if !self.func.params(block).iter().all(stays) {
                let keep: Vec<bool> = self.func.params(block).iter().map(stays).collect();
                self.func.retain_params(block, &keep);
            }
        }
        decided.into_iter().for_each(|edge| self.func.keep_only_edge(edge));
    }

    /// Whether `value` is defined by the end of `block`.
    fn is_available(&self, value: Value, block: Block) -> bool {
        self.func.def_block(value).is_none_or(|home| self.dominators.dominates(home, block))
    }

    /// For each edge into `block`, an existing value that is the result of `inst` if control comes that way.
    fn on_each_edge(&mut self, block: Block, inst: Inst, members: &Members) -> Option<Values> {
        let is_load = plain(self.func, inst, Op::Load).is_some();
        let result = (is_load || is_pure(self.func, inst)).then(|| self.func.result(inst))?;
        let is_param = |arg| self.func.def(arg) == ValueDef::Param(block);
        // Anything else of this block had another value, or none, when the edge was taken.
        let is_translatable =
            self.func.args(inst).all(|arg| is_param(arg) || self.func.def_block(arg) != Some(block));
        if !is_translatable || !members[self.leader(result)].contains(&result) {
            return None;
        }
        let memory = self.memory.as_mut()?;
        let varies = match is_load.then(|| memory.clobber(self.func, inst)) {
            Some(state) => memory.kind(state) == AccessKind::Phi(block),
            None => self.func.args(inst).any(|arg| self.func.def(arg) == ValueDef::Param(block)),
        };
        if !varies || self.taken_edges(block).count() != self.func.predecessor_count(block) {
            return None;
        }
        let edges: SmallVec<[Edge; MAX_EDGES]> = self.func.predecessors(block).collect();
        let is_loop = edges.iter().any(|&edge| self.cfg.is_retreating(self.func, edge));
        let args = edges.into_iter().map(|edge| {
            let (class, source) = (self.along(edge, inst, is_load)?, self.func.edge_source(edge));
            let mut available = members[class]
                .iter()
                .rev()
                .take(MAX_MEMBERS)
                .filter(|&&member| self.is_available(member, source));
            self.func.as_constant(class).map(|_| class).or_else(|| available.next().copied())
        });
        // One more recurrence costs a register throughout the loop, which only a load is worth.
        if is_loop && !is_load { None } else { args.collect() }
    }

    /// The class of the result of `inst` for control that comes along `edge`.
    fn along(&mut self, edge: Edge, inst: Inst, is_load: bool) -> Option<Value> {
        let block = self.func.edge_target(edge);
        let translate = |value| {
            let index = self.func.params(block).iter().position(|&param| param == value);
            index.map_or(value, |index| self.func.edge_arg(edge, index))
        };
        if !is_load {
            let expression = Expression::of(self.func, inst, |arg| self.leader(translate(arg)));
            return expression
                .simplify(self.func, self.module)
                .or_else(|| self.table.get(&expression).copied());
        }
        let (memory, address) = (self.memory.as_ref()?, self.leader(translate(self.func.arg(inst, 0))));
        let place = memory.above(self.func, Place::of(self.func, inst)?, block, Some(edge));
        let state = memory.clobber_of(self.func, memory.state_at_end(self.func.edge_source(edge)), &place);
        let stored = self.stored(inst, address, state).map(|value| self.leader(value));
        stored.or_else(|| self.table.get(&self.content(inst, address, state)).copied())
    }
}
