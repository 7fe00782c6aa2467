//! Branch coalescing: two triangles in a row on one condition become one.
//!
//! Needs and keeps: machine SSA.
//! The first triangle's join is the second's head. Its instructions all go above the first branch, if
//! none reads its parameters, or all stay below the merged triangle, if none feeds the second join.
//! Either way they keep their order, and run once as before. The first join gets the second's parameters.

use defuse_mir::{Block, Edge, EdgeKind, Function, Inst, Op, Position, Result, Value, ValueDef};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

use crate::insts::Opcode;

pub(crate) const COALESCE_BRANCHES: Pass =
    Pass::optional("ppc-branch-coalescing", "merges neighbouring triangles on one condition", run);

/// The most instructions between two triangles, and the most parameters of a join.
const MAX_MIDDLE: usize = 32;
const MAX_PARAMS: usize = 64;

/// A branch whose first edge goes to `join`, and whose second goes there through the empty `side`.
struct Triangle {
    branch: Inst,
    side: Block,
    join: Block,
    /// The edges into `join`: the direct one and that from `side`.
    edges: [Edge; 2],
}

impl Triangle {
    fn at(func: &Function, head: Block) -> Option<Triangle> {
        let branch =
            Some(func.terminator(head)).filter(|&inst| Opcode::of(func, inst) == Some(Opcode::BranchIf))?;
        let [direct, aside] = [0, 1].map(|index| func.successor(head, index));
        let (join, side) = (func.edge_target(direct), func.edge_target(aside));
        let is_private =
            |block, count| func.predecessor_count(block) == count && func.block_label(block).is_none();
        let is_empty = func.op(func.first_inst(side)?) == Op::Jump && func.params(side).is_empty();
        let onward = (is_empty && is_private(side, 1) && is_private(join, 2) && join != head)
            .then(|| func.successor(side, 0))?;
        let is_plain = [direct, aside, onward].iter().all(|&edge| func.edge_kind(edge) == EdgeKind::Direct);
        (is_plain && func.edge_target(onward) == join).then_some(Triangle {
            branch,
            side,
            join,
            edges: [direct, onward],
        })
    }
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let mut next = Some(func.entry());
    while let Some(head) = next {
        while let Some(counter) = merge_next(func, head) {
            context.count("ppc-branch-coalescing.merged");
            counter.into_iter().for_each(|counter| context.count(counter));
        }
        next = func.next_block(head);
    }
    Ok(())
}

/// Whether the two values are one, or come from the same pure computation.
fn are_same(func: &Function, a: Value, b: Value) -> bool {
    a == b
        || func.def_inst(a).zip(func.def_inst(b)).is_some_and(|(first, second)| {
            let is_last = |inst, value| func.results(inst).next_back() == Some(value);

            let inputs = |inst| (0..func.uses(inst).len()).map(move |index| func.input(inst, index));
            func.head(first) == func.head(second)
                && func.effects(first).is_empty()
                && is_last(first, a)
                && is_last(second, b)
                && inputs(first).all(|input| input.as_reg().is_none())
                && inputs(first).eq(inputs(second))
        })
}

/// Merges the triangle after that of `head` into it. Returns the counter for where the middle went.
fn merge_next(func: &mut Function, head: Block) -> Option<Option<&'static str>> {
    let first = Triangle::at(func, head)?;
    let (middle, second) = (first.join, Triangle::at(func, first.join).filter(|second| second.join != head)?);
    let field = func.arg(second.branch, 0);
    let insts: SmallVec<[Inst; 8]> =
        func.insts(middle).take(MAX_MIDDLE + 1).filter(|&inst| inst != second.branch).collect();
    let is_alike = func.input(first.branch, 1) == func.input(second.branch, 1)
        && are_same(func, func.arg(first.branch, 0), field);
    if !is_alike || insts.len() > MAX_MIDDLE || func.params(middle).len() > MAX_PARAMS {
        return None;
    }
    let is_param = |func: &Function, value| func.def(value) == ValueDef::Param(middle);
    let mut passed = second.edges.iter().flat_map(|&edge| func.edge_args(edge)).map(|&arg| func.resolve(arg));
    let must_rise = passed.any(|arg| func.def_inst(arg).is_some_and(|def| func.block_of(def) == middle));
    if must_rise && insts.iter().any(|&inst| func.args(inst).any(|arg| is_param(func, arg))) {
        return None;
    }

    for (&earlier, &later) in first.edges.iter().zip(&second.edges) {
        for index in 0..func.edge_args(later).len() {
            let arg = func.edge_arg(later, index);
            let own = func.params(middle).iter().position(|&param| param == arg);
            func.push_edge_arg(earlier, own.map_or(arg, |own| func.edge_arg(earlier, own)));
        }
    }
    func.take_params(second.join).into_iter().for_each(|param| func.attach_param(middle, param));
    func.set_edge_args(second.edges[0], &[]);
    func.keep_only_edge(second.edges[0]);
    func.remove_block(second.side);
    for &inst in insts.iter().filter(|_| must_rise) {
        func.move_inst(inst, Position::Before(first.branch));
    }
    func.def_inst(field)
        .filter(|&repeat| func.is_dead(repeat))
        .into_iter()
        .for_each(|repeat| func.remove(repeat));
    func.merge_successor(middle);
    let direction =
        if must_rise { "ppc-branch-coalescing.moved-up" } else { "ppc-branch-coalescing.moved-down" };
    Some(insts.iter().any(|&inst| !func.is_removed(inst)).then_some(direction))
}
