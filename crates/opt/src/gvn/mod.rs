//! Optimistic value numbering, and constant propagation as its weaker form.
//!
//! Needs: generic MIR. Guarantees: no unreachable blocks.
//! Method: Simpson's. At first no edge is taken and nothing is known of any value. Each round numbers
//! the reached blocks in reverse post-order with an empty table, so it consults every fact afresh, and
//! a round that changes nothing proves the classes. If the rounds run out first, the function stays as
//! it is. Only then are values replaced, each by a member of its class that dominates it. `undef` is
//! treated as one more constant.

mod replace;

use std::rc::Rc;

use defuse_codegen::remove_unreachable;
use defuse_mir::analysis::{Cfg, DomTree};
use defuse_mir::entity::{EntityRef, SecondaryMap};
use defuse_mir::{Block, Constant, Edge, Effects, Function, HashMap, Inst, Module, Op, Result, Type, Value};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

use crate::alias::{Place, plain};
use crate::expression::{Expression, constant_content, facts_on, is_pure, is_repeatable_call, successor_for};
use crate::memory_ssa::{Access, AccessKind, MemorySsa};

/// Merges the values that are equal on every path that can run.
pub const NEWGVN: Pass =
    Pass::optional("newgvn", "merges equal values, loop recurrences and loads", |func, cx| {
        run(func, cx, true)
    });

/// Finds the values that are constant on every path that can run.
pub const CONSTANT_PROPAGATION: Pass =
    Pass::optional("constant-propagation", "finds constants and the edges that they rule out", |func, cx| {
        run(func, cx, false)
    });

const MAX_ROUNDS: usize = 12;
/// How many of the latest branch facts about one class are consulted.
const MAX_FACTS: usize = 8;

struct Numbering<'a, 'm> {
    func: &'a mut Function,
    module: &'m Module,
    cfg: Rc<Cfg>,
    dominators: Rc<DomTree>,
    /// Absent if only constants are sought.
    memory: Option<MemorySsa<'m>>,
    /// The leader of each value's class: a constant, or the member that was numbered first.
    leaders: SecondaryMap<Value, Option<Value>>,
    is_taken: Vec<bool>,
    table: HashMap<Expression, Value>,
    /// For a class, the constant that it is in the blocks that a block dominates.
    facts: HashMap<Value, SmallVec<[(Block, Value); 2]>>,
    has_changed: bool,
}

fn run(func: &mut Function, cx: &mut Context<'_>, merges: bool) -> Result<()> {
    if !cx.optimizes(func) {
        return Ok(());
    }
    remove_unreachable(func, cx);
    let cfg = cx.analyses.cfg(func);
    let has_cycle =
        func.blocks().flat_map(|block| func.successors(block)).any(|edge| cfg.is_retreating(func, edge));
    let mut numbering = Numbering {
        module: cx.module,
        cfg,
        dominators: cx.analyses.dominators(func),
        memory: merges.then(|| MemorySsa::new(func, cx)),
        leaders: SecondaryMap::with_capacity(func.value_count()),
        is_taken: vec![false; func.edge_count()],
        table: HashMap::default(),
        facts: HashMap::default(),
        has_changed: false,
        func,
    };
    if (0..MAX_ROUNDS).any(|_| !numbering.round() || !has_cycle) {
        debug_assert!(!numbering.round(), "the classes are a fixed point");
        numbering.replace(cx);
        remove_unreachable(func, cx);
    }
    Ok(())
}

impl Numbering<'_, '_> {
    /// Numbers every reached value once, and tells whether anything has changed.
    fn round(&mut self) -> bool {
        self.has_changed = false;
        self.table.clear();
        self.facts.clear();
        for &block in self.cfg.clone().order() {
            if self.is_reached(block) {
                self.number_params(block);
                let mut next = self.func.first_inst(block);
                while let Some(inst) = next {
                    next = self.func.next_inst(inst);
                    self.number(block, inst);
                }
                self.take_edges(block);
            }
        }
        self.has_changed
    }

    fn taken_edges(&self, block: Block) -> impl Iterator<Item = Edge> {
        self.func.predecessors(block).filter(|edge| self.is_taken[edge.index()])
    }

    fn is_reached(&self, block: Block) -> bool {
        block == self.func.entry() || self.taken_edges(block).next().is_some()
    }

    fn leader(&self, value: Value) -> Value {
        self.leaders[value].unwrap_or(value)
    }

    /// The leader of `value`, or the constant that branches have shown it to be in `block`.
    fn leader_in(&self, value: Value, block: Block) -> Value {
        let leader = self.leader(value);
        let mut facts = self.facts.get(&leader).into_iter().flatten().rev().take(MAX_FACTS);
        facts.find(|fact| self.dominators.dominates(fact.0, block)).map_or(leader, |fact| fact.1)
    }

    fn assign(&mut self, value: Value, leader: Value) {
        self.has_changed |= self.leaders[value].replace(leader) != Some(leader);
    }

    fn class_of(&mut self, expression: Expression, value: Value) -> Value {
        if self.memory.is_some() { *self.table.entry(expression).or_insert(value) } else { value }
    }

    fn number_params(&mut self, block: Block) {
        if let Some(edge) = self.func.single_predecessor(block) {
            for (value, bits) in facts_on(self.func, edge) {
                let (leader, constant) =
                    (self.leader(value), self.func.constant(self.func.ty(value), Constant::Bits(bits)));
                if self.func.as_constant(leader).is_none() {
                    self.facts.entry(leader).or_default().push((block, constant));
                }
            }
        }
        // The parameters take their values at one instant, so none is assigned until all are known.
        let mut leaders = SmallVec::<[(Value, Value); 8]>::new();
        for index in 0..self.func.params(block).len() {
            let param = self.func.params(block)[index];
            let args = self.taken_edges(block).map(|edge| self.leader(self.func.edge_arg(edge, index)));
            let args: SmallVec<[Value; 4]> = args.collect();
            let leader = match args[..] {
                [] => param,
                [first, ..] if args.iter().all(|&arg| arg == first) => first,
                _ => self
                    .class_of(Expression::new(Op::Jump, self.func.ty(param), &args, block.as_u32()), param),
            };
            leaders.push((param, leader));
        }
        leaders.into_iter().for_each(|(param, leader)| self.assign(param, leader));
    }

    fn number(&mut self, block: Block, inst: Inst) {
        if self.func.defs(inst).len() != 1 {
            return;
        }
        let result = self.func.result(inst);
        let known = if is_pure(self.func, inst) {
            let expression = Expression::of(self.func, inst, |arg| self.leader_in(arg, block));
            Some(
                expression
                    .simplify(self.func, self.module)
                    .unwrap_or_else(|| self.class_of(expression, result)),
            )
        } else if plain(self.func, inst, Op::Load).is_some() {
            self.load(inst)
        } else {
            self.call(inst)
        };
        self.assign(result, known.unwrap_or(result));
    }

    fn load(&mut self, inst: Inst) -> Option<Value> {
        let (result, address) = (self.func.result(inst), self.leader(self.func.arg(inst, 0)));
        let ty = self.func.ty(result);
        if self.func.as_symbol(address).is_some() {
            let place = Place::new(self.func, address, None);
            if let Some(constant) = constant_content(self.func, self.module, &place, ty) {
                return Some(constant);
            }
        }
        let state = self.memory.as_mut()?.clobber(self.func, inst);
        let stored = self.stored(inst, address, state).map(|value| self.leader(value));
        Some(stored.unwrap_or_else(|| self.class_of(self.content(inst, address, state), result)))
    }

    /// The key for what the load `inst` would find at `address` in `state`.
    fn content(&self, inst: Inst, address: Value, state: Access) -> Expression {
        let ty: Type = self.func.ty(self.func.result(inst));
        let code = self.func.mem_info(inst).map_or(0, |mem| mem.space.into());
        Expression { code, ..Expression::new(Op::Load, ty, &[address], state.as_u32()) }
    }

    /// What the load `inst` would find at the leader `address`, if `state` is a store of just that.
    fn stored(&self, inst: Inst, address: Value, state: Access) -> Option<Value> {
        let AccessKind::Def(store) = self.memory.as_ref()?.kind(state) else { return None };
        let (written, read) = (plain(self.func, store, Op::Store)?, self.func.mem_info(inst)?);
        let is_alike = (written.ty, written.space) == (read.ty, read.space);
        (is_alike && self.leader(self.func.arg(store, 0)) == address).then(|| self.func.arg(store, 1))
    }

    fn call(&mut self, inst: Inst) -> Option<Value> {
        if !is_repeatable_call(self.func, inst) || self.func.effects(inst).contains(Effects::CONVERGENT) {
            return None;
        }
        let memory = self.memory.as_mut()?;
        let context = memory.access(inst).map_or(0, |_| memory.clobber(self.func, inst).as_u32());
        let expression = Expression { context, ..Expression::of(self.func, inst, |arg| self.leader(arg)) };
        Some(self.class_of(expression, self.func.result(inst)))
    }

    /// The one edge that can leave `block`, if its condition is a constant.
    fn decided_edge(&self, block: Block) -> Option<Edge> {
        let terminator = self.func.terminator(block);
        let bits = self.func.as_bits(self.leader_in(self.func.args(terminator).next()?, block))?;
        Some(self.func.successor(block, successor_for(self.func, terminator, bits)?))
    }

    fn take_edges(&mut self, block: Block) {
        let decided = self.decided_edge(block);
        for edge in self.func.successors(block).filter(|&edge| decided.is_none_or(|only| only == edge)) {
            self.has_changed |= !std::mem::replace(&mut self.is_taken[edge.index()], true);
        }
    }
}
