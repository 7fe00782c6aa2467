//! Jump threading: an edge that decides the branch of the small block it enters gets a copy of that
//! block without the branch.
//!
//! Needs: generic MIR. Guarantees: no unreachable blocks, and no new way into a loop.
//! Method: the condition is evaluated with the edge's arguments and the branches just before it.

use defuse_codegen::{remove_unreachable, tidy_branches};
use defuse_mir::{Block, Constant, Edge, Function, Module, Op, Result, Type, Value, ValueDef};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

use crate::copy::{Duplicates, Values, duplication_cost};
use crate::expression::{Expression, facts_on, implied, is_pure, successor_for};

/// Leads edges past the branches that they decide.
pub const JUMP_THREADING: Pass =
    Pass::optional("jump-threading", "leads edges past branches that they decide", run);

const MAX_COST: usize = 8;
const MAX_ROUNDS: usize = 3;
/// How many edges back facts are gathered, and how deep a condition is evaluated.
const MAX_DEPTH: usize = 4;

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    if !cx.optimizes(func) {
        return Ok(());
    }
    remove_unreachable(func, cx);
    let limit = if func.attributes.optimize_size { 2 } else { MAX_COST };
    for _ in 0..MAX_ROUNDS {
        let cfg = cx.analyses.cfg(func);
        let mut threads: Vec<(Block, usize, Edge)> = Vec::new();
        for &block in cfg.order() {
            if func.predecessor_count(block) > 1
                && matches!(func.op(func.terminator(block)), Op::Branch | Op::Switch)
                && duplication_cost(func, block, limit).is_some()
                && !func.predecessors(block).any(|edge| cfg.is_retreating(func, edge))
            {
                for edge in func.predecessors(block).collect::<SmallVec<[Edge; 8]>>() {
                    threads.extend(decide(func, cx.module, edge).map(|position| (block, position, edge)));
                }
            }
        }
        if threads.is_empty() {
            break;
        }
        cx.count_many("jump-threading.edges", threads.len() as u64);
        threads.sort_unstable();
        let mut duplicates = Duplicates::default();
        for alike in threads.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (block, position, _) = alike[0];
            let copy = duplicates.copy(func, &[block], block)[0];
            func.keep_only_edge(func.successor(copy, position));
            alike.iter().for_each(|thread| func.redirect_edge(thread.2, copy));
        }
        duplicates.repair(func, cx);
        crate::dce::sweep(func, cx);
        tidy_branches(func, cx);
        remove_unreachable(func, cx);
    }
    Ok(())
}

/// The position of the successor by which control that comes along `edge` leaves its target.
fn decide(func: &mut Function, module: &Module, edge: Edge) -> Option<usize> {
    let way = std::iter::successors(Some(edge), |&edge| func.single_predecessor(func.edge_source(edge)));
    let facts = way.take(MAX_DEPTH).flat_map(|edge| facts_on(func, edge)).collect();
    let terminator = func.terminator(func.edge_target(edge));
    let condition = func.arg(terminator, 0);
    let value = Arrival { module, edge, facts }.evaluate(func, condition, MAX_DEPTH)?;
    successor_for(func, terminator, func.as_bits(value)?)
}

struct Arrival<'m> {
    module: &'m Module,
    edge: Edge,
    facts: SmallVec<[(Value, u64); 8]>,
}

impl Arrival<'_> {
    /// What `value` will be in the edge's target, in terms of what exists on the edge.
    fn evaluate(&self, func: &mut Function, value: Value, depth: usize) -> Option<Value> {
        let block = func.edge_target(self.edge);
        let outer = match func.def(value) {
            ValueDef::Param(home) if home == block => {
                func.edge_arg(self.edge, func.params(block).iter().position(|&param| param == value)?)
            }
            ValueDef::Result(inst) if func.block_of(inst) == block => {
                let depth = depth.checked_sub(1).filter(|_| is_pure(func, inst))?;
                let args: Values = func.args(inst).collect();
                let args: Values =
                    args.into_iter().map(|arg| self.evaluate(func, arg, depth)).collect::<Option<_>>()?;
                let mut args = args.into_iter();
                let expression = Expression::of(func, inst, |arg| args.next().unwrap_or(arg));
                expression.simplify(func, self.module).or_else(|| self.answer(func, &expression))?
            }
            _ => value,
        };
        if let Some(&(_, bits)) = self.facts.iter().find(|fact| fact.0 == outer) {
            return Some(func.constant(func.ty(outer), Constant::Bits(bits)));
        }
        let compare =
            func.defined_by(outer, Op::ICmp).map(|compare| Expression::of(func, compare, |arg| arg));
        Some(compare.and_then(|compare| self.answer(func, &compare)).unwrap_or(outer))
    }

    /// The result of `asked`, if it is a comparison that the facts decide.
    fn answer(&self, func: &mut Function, asked: &Expression) -> Option<Value> {
        let answer = self.facts.iter().filter(|_| asked.op == Op::ICmp).find_map(|&(value, bit)| {
            let known = Expression::of(func, func.defined_by(value, Op::ICmp)?, |arg| arg);
            implied(func, &known, bit == 1, asked)
        })?;
        Some(func.int(Type::I1, answer.into()))
    }
}
