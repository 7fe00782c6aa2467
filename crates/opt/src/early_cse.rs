//! Common subexpressions, in one walk of the dominator tree.
//!
//! Needs: generic MIR. Keeps: the edges, though branches may get constant conditions.
//! Method: scoped tables of expressions, of what memory holds, and of what the branches on the way
//! have shown. Memory holds a value for as long as its state is the same, or memory SSA finds no
//! clobber since. An instruction that stands in for another keeps only the flags of both.

use std::hash::Hash;

use defuse_codegen::remove_unreachable;
use defuse_mir::{Block, Constant, Effects, Function, HashMap, Inst, Op, Result, Type, TypeTag, Value};
use defuse_target::{Context, Pass};

use crate::alias::{Base, Place, plain};
use crate::expression::{Expression, constant_content, facts_on, implied, is_pure, is_repeatable_call};
use crate::memory_ssa::{Access, MemorySsa};

/// Reuses values, loads and conditions that are already known.
pub const EARLY_CSE: Pass = Pass::optional("early-cse", "reuses values, loads and branch conditions", run);

/// How many of the latest comparisons on the way to a block are consulted.
const MAX_COMPARISONS: usize = 12;

/// A table whose entries end with the subtree in which they were made.
struct Scoped<K, V> {
    entries: HashMap<K, V>,
    log: Vec<(u32, K, Option<V>)>,
}

impl<K: Clone + Eq + Hash, V> Scoped<K, V> {
    fn new() -> Self {
        Scoped { entries: HashMap::default(), log: Vec::new() }
    }

    fn insert(&mut self, depth: u32, key: K, value: V) {
        let old = self.entries.insert(key.clone(), value);
        self.log.push((depth, key, old));
    }

    fn enter(&mut self, depth: u32) {
        while let Some((_, key, old)) = self.log.pop_if(|entry| entry.0 >= depth) {
            match old {
                Some(old) => self.entries.insert(key, old),
                None => self.entries.remove(&key),
            };
        }
    }
}

#[derive(Clone, Copy)]
struct Content {
    value: Value,
    /// The state of memory in which it was seen.
    state: Access,
    tag: TypeTag,
}

type Address = (Option<(Base, i64)>, u8);

struct Walk<'a, 'm> {
    func: &'a mut Function,
    cx: &'a mut Context<'m>,
    memory: MemorySsa<'m>,
    depth: u32,
    expressions: Scoped<Expression, Inst>,
    contents: Scoped<(Address, Type), Content>,
    constants: Scoped<Value, Value>,
    comparisons: Vec<(u32, Expression, bool)>,
    /// The block's latest store, if nothing since could have seen it.
    unseen_store: Option<(Inst, Place)>,
}

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    if !cx.optimizes(func) {
        return Ok(());
    }
    remove_unreachable(func, cx);
    let (dominators, memory) = (cx.analyses.dominators(func), MemorySsa::new(func, cx));
    let (expressions, contents, constants) = (Scoped::new(), Scoped::new(), Scoped::new());
    let mut walk = Walk {
        func,
        cx,
        memory,
        depth: 0,
        expressions,
        contents,
        constants,
        comparisons: Vec::new(),
        unseen_store: None,
    };
    for &block in dominators.preorder() {
        walk.enter(block, dominators.depth(block));
        let mut next = walk.func.first_inst(block);
        while let Some(inst) = next {
            next = walk.func.next_inst(inst);
            walk.visit(inst);
        }
    }
    debug_assert_eq!(walk.memory.verify(walk.func).map_err(|error| error.to_string()), Ok(()));
    Ok(())
}

impl Walk<'_, '_> {
    fn enter(&mut self, block: Block, depth: u32) {
        (self.depth, self.unseen_store) = (depth, None);
        self.expressions.enter(depth);
        self.contents.enter(depth);
        self.constants.enter(depth);
        while self.comparisons.pop_if(|entry| entry.0 >= depth).is_some() {}
        let Some(edge) = self.func.single_predecessor(block) else { return };
        for (value, bits) in facts_on(self.func, edge) {
            let constant = self.func.constant(self.func.ty(value), Constant::Bits(bits));
            self.constants.insert(depth, value, constant);
            if let Some(compare) = self.func.defined_by(value, Op::ICmp) {
                self.comparisons.push((depth, Expression::of(self.func, compare, |arg| arg), bits == 1));
            }
        }
    }

    fn visit(&mut self, inst: Inst) {
        for index in 0..if self.constants.log.is_empty() { 0 } else { self.func.uses(inst).len() } {
            if let Some(&constant) = self.constants.entries.get(&self.func.arg(inst, index)) {
                self.func.set_arg(inst, index, constant);
                self.cx.count("early-cse.conditions");
            }
        }
        let known = if is_pure(self.func, inst) {
            self.compute(inst)
        } else if let Some(mem) = plain(self.func, inst, Op::Load) {
            self.load(inst, mem.ty)
        } else if let Some(mem) = plain(self.func, inst, Op::Store) {
            return self.store(inst, mem.ty);
        } else if is_repeatable_call(self.func, inst) {
            self.call(inst)
        } else {
            None
        };
        if let Some(value) = known {
            self.memory.remove(inst);
            self.func.replace_inst(inst, value);
        } else if !(self.func.effects(inst) - Effects::MAY_TRAP).is_empty() {
            self.unseen_store = None;
        }
    }

    fn compute(&mut self, inst: Inst) -> Option<Value> {
        let expression = Expression::of(self.func, inst, |arg| arg);
        if let Some(value) = expression.simplify(self.func, self.cx.module) {
            self.cx.count("early-cse.simplified");
            return Some(value);
        }
        if expression.op == Op::ICmp
            && let Some(answer) = (self.comparisons.iter().rev().take(MAX_COMPARISONS))
                .find_map(|(_, known, answer)| implied(self.func, known, *answer, &expression))
        {
            self.cx.count("early-cse.conditions");
            return Some(self.func.int(Type::I1, answer.into()));
        }
        self.reuse(inst, expression)
    }

    fn reuse(&mut self, inst: Inst, expression: Expression) -> Option<Value> {
        let Some(&earlier) = self.expressions.entries.get(&expression) else {
            self.expressions.insert(self.depth, expression, inst);
            return None;
        };
        self.func.set_flags(earlier, self.func.flags(earlier) & self.func.flags(inst));
        self.cx.count("early-cse.expressions");
        Some(self.func.result(earlier))
    }

    fn call(&mut self, inst: Inst) -> Option<Value> {
        let mut expression = Expression::of(self.func, inst, |arg| arg);
        let reads = self.memory.access(inst).is_some();
        if self.func.effects(inst).contains(Effects::CONVERGENT) {
            // Fewer threads may run another block together.
            (expression.code, expression.context) = (1, (!reads).then(|| self.func.block_of(inst).as_u32())?);
        } else if reads {
            expression.context = self.memory.clobber(self.func, inst).as_u32();
        }
        self.reuse(inst, expression)
    }

    /// What is known to be at `place` just before `inst`.
    fn content(&mut self, inst: Inst, place: &Place, ty: Type) -> Option<Content> {
        let content = *self.contents.entries.get(&(place.key(), ty))?;
        let state = self.memory.previous(self.memory.access(inst)?);
        let holds = state == content.state
            || self.memory.dominates(self.memory.clobber_of(self.func, state, place), content.state);
        holds.then_some(content)
    }

    fn load(&mut self, inst: Inst, ty: Type) -> Option<Value> {
        let place = Place::of(self.func, inst)?;
        let known = constant_content(self.func, self.cx.module, &place, ty)
            .or_else(|| Some(self.content(inst, &place, ty)?.value));
        if known.is_some() {
            self.cx.count("early-cse.loads");
        } else {
            let state = self.memory.previous(self.memory.access(inst)?);
            let content = Content { value: self.func.result(inst), state, tag: place.tag };
            self.contents.insert(self.depth, (place.key(), ty), content);
        }
        known
    }

    fn store(&mut self, inst: Inst, ty: Type) {
        let (Some(place), Some(state)) = (Place::of(self.func, inst), self.memory.access(inst)) else {
            return;
        };
        let value = self.func.arg(inst, 1);
        let is_same = |content: &Content| content.value == value && content.tag == place.tag;
        if self.contents.entries.get(&(place.key(), ty)).is_some_and(is_same)
            && self.content(inst, &place, ty).is_some()
        {
            return self.remove_store(inst);
        }
        if let Some((earlier, _)) =
            self.unseen_store.replace((inst, place)).filter(|old| old.1.is_same(&place))
        {
            self.remove_store(earlier);
        }
        self.contents.insert(self.depth, (place.key(), ty), Content { value, state, tag: place.tag });
    }

    fn remove_store(&mut self, inst: Inst) {
        self.memory.remove(inst);
        self.func.remove(inst);
        self.cx.count("early-cse.stores");
    }
}
