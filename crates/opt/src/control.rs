//! Simplifies the control-flow graph.
//!
//! Needs: generic MIR. Guarantees: no unreachable blocks, and no dead code.
//! Method: constant branches become jumps, empty blocks are bypassed and chains merged. Then a branch
//! whose two ways meet at once, and do next to nothing, becomes a choice of values.

use defuse_codegen::{remove_unreachable, tidy_branches};
use defuse_mir::{Block, Edge, Function, Inst, Op, Position, Result, Type};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

use crate::copy::Values;
use crate::dce::sweep;
use crate::expression::{is_speculable, successor_for};

/// Removes blocks and branches that do nothing, and turns small diamonds into selects.
pub const SIMPLIFY_CFG: Pass =
    Pass::optional("simplify-cfg", "merges blocks, and turns small diamonds into selects", run);

/// The most selects and instructions of both ways that stand in for one branch.
const MAX_COST: usize = 3;

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    if !cx.optimizes(func) {
        return Ok(());
    }
    for block in func.blocks().collect::<Vec<Block>>() {
        let terminator = func.terminator(block);
        let bits = func.args(terminator).next().and_then(|condition| func.as_bits(condition));
        if let Some(position) = bits.and_then(|bits| successor_for(func, terminator, bits)) {
            func.keep_only_edge(func.successor(block, position));
            cx.count("simplify-cfg.constant-branches");
        }
    }
    sweep(func, cx);
    tidy_branches(func, cx);
    remove_unreachable(func, cx);
    let (cfg, word) = (cx.analyses.cfg(func), cx.subtarget.legality().word());
    let flattened = cfg.order().iter().rev().filter(|&&block| flatten(func, block, word).is_some()).count();
    if flattened > 0 {
        cx.count_many("simplify-cfg.selects", flattened as u64);
        tidy_branches(func, cx);
        remove_unreachable(func, cx);
    }
    Ok(())
}

/// The edge by which `edge` goes on and the instructions before it, if it leads to a cheap block of its own.
fn arm(func: &Function, edge: Edge, word: Type) -> Option<(Edge, SmallVec<[Inst; 4]>)> {
    use Op::*;
    let block = func.edge_target(edge);
    let is_own = func.predecessor_count(block) == 1
        && func.params(block).is_empty()
        && func.block_label(block).is_none();
    let body: SmallVec<[Inst; 4]> = func.insts_rev(block).skip(1).take(MAX_COST).collect();
    let is_cheap = |&inst: &Inst| {
        matches!(func.op(inst), Add | Sub | And | Or | Xor | Shl | LShr | AShr | Trunc | ZExt | SExt | ICmp)
            && is_speculable(func, inst)
            && func.args(inst).all(|arg| func.ty(arg).bits() <= word.bits())
    };
    let fits = is_own
        && func.op(func.terminator(block)) == Jump
        && body.len() < MAX_COST
        && body.iter().all(is_cheap);
    fits.then(|| (func.successor(block, 0), body))
}

fn flatten(func: &mut Function, block: Block, word: Type) -> Option<()> {
    let branch = func.last_inst(block).filter(|&last| func.op(last) == Op::Branch)?;
    let edges = [0, 1].map(|index| func.successor(block, index));
    let [(yes, yes_body), (no, no_body)] =
        edges.map(|edge| arm(func, edge, word).unwrap_or((edge, SmallVec::new())));
    let join = Some(func.edge_target(yes)).filter(|&join| join == func.edge_target(no))?;
    let pairs =
        (0..func.params(join).len()).map(|index| (func.edge_arg(yes, index), func.edge_arg(no, index)));
    let pairs: SmallVec<[_; 8]> = pairs.collect();
    let differing = || pairs.iter().filter(|pair| pair.0 != pair.1).map(|pair| func.ty(pair.0));
    // A condition that is merged from several is better decided by threading.
    let is_plain = differing().all(|ty| ty.is_int() && (2..=word.bits()).contains(&ty.bits()));
    if !is_plain || differing().count() + yes_body.len() + no_body.len() > MAX_COST {
        return None;
    }
    for &inst in yes_body.iter().rev().chain(no_body.iter().rev()) {
        func.move_inst(inst, Position::Before(branch));
    }
    let condition = func.arg(branch, 0);
    let args: Values = pairs
        .iter()
        .map(|&(a, b)| if a == b { a } else { func.before(branch).select(condition, a, b) })
        .collect();
    func.keep_only_edge(edges[0]);
    func.set_edge_args(edges[0], &args);
    func.redirect_edge(edges[0], join);
    for (_, onward) in edges.into_iter().zip([yes, no]).filter(|pair| pair.0 != pair.1) {
        func.remove_block(func.edge_source(onward));
    }
    Some(())
}
