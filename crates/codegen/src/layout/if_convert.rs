//! Turns short triangles and diamonds into predicated instructions.
//!
//! Needs and keeps: an allocated function. The arms must neither read nor set a condition.
//! It pays if the instructions that always run then are no more than the branch, the expected part
//! of the arms, and a share for mispredictions.

use defuse_mir::{Block, Edge, Flags, Function, Op, Operand, Position, Result};
use defuse_target::{Context, Pass, PeepholeHooks};
use smallvec::SmallVec;

use crate::machine::touches_condition;

/// Predicates short conditional blocks.
pub const IF_CONVERT: Pass =
    Pass::optional("if-convert", "turns short branches into predicated instructions", run);

const MAX_ARM_INSTS: usize = 4;
/// What a branch costs besides itself each time that it goes its rarer way, in instructions.
const MISPREDICTION: f32 = 1.5;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let (cfg, hooks) = (context.analyses.cfg(func), context.subtarget.peephole());
    for &block in cfg.order() {
        if !func.is_block_removed(block)
            && func.successors(block).len() == 2
            && convert(func, hooks, block).is_some()
        {
            context.count("if-convert.converted");
        }
    }
    Ok(())
}

/// If `edge` leads to a block that can be predicated and jumps on: its cost, and where it jumps to.
fn arm(func: &Function, hooks: &dyn PeepholeHooks, edge: Edge) -> Option<(u32, Block)> {
    let block = func.edge_target(edge);
    if func.predecessor_count(block) != 1
        || func.op(func.terminator(block)) != Op::Jump
        || func.insts(block).nth(MAX_ARM_INSTS + 1).is_some()
    {
        return None;
    }
    let costs = func
        .insts_rev(block)
        .skip(1)
        .map(|inst| hooks.predicated_cost(func, inst).filter(|_| !touches_condition(func, inst)));
    Some((costs.sum::<Option<u32>>()?, func.edge_target(func.successor(block, 0))))
}

fn convert(func: &mut Function, hooks: &dyn PeepholeHooks, head: Block) -> Option<()> {
    let branch = func.terminator(head);
    let edges = [0, 1].map(|index| func.successor(head, index));
    let targets = edges.map(|edge| func.edge_target(edge));
    let (costs, join) = match edges.map(|edge| arm(func, hooks, edge)) {
        [Some(first), Some(second)] if first.1 == second.1 => ([Some(first.0), Some(second.0)], first.1),
        [Some(first), _] if first.1 == targets[1] => ([Some(first.0), None], first.1),
        [_, Some(second)] if second.1 == targets[0] => ([None, Some(second.0)], second.1),
        _ => return None,
    };
    let predicates = hooks.branch_predicates(func, branch)?;
    let chances = edges.map(|edge| func.probability(edge));
    let count: u32 = costs.iter().flatten().sum();
    let jumps = costs.iter().flatten().count() as u32 - 1;
    let pays = if func.attributes.optimize_size {
        hooks.predication_overhead(count) <= 1 + jumps
    } else {
        let expected: f32 =
            costs.iter().zip(chances).map(|(cost, chance)| cost.unwrap_or(0) as f32 * chance).sum();
        (count + hooks.predication_overhead(count)) as f32
            <= 1.0 + expected + (MISPREDICTION + jumps as f32) * chances[0].min(chances[1])
    };
    log::debug!("{head} has arms of {costs:?} instructions at {chances:?}; predication pays: {pays}");
    if !pays {
        return None;
    }

    for side in (0..2).filter(|&side| costs[side].is_some()) {
        while let Some(inst) = func.first_inst(targets[side]).filter(|&inst| func.op(inst) != Op::Jump) {
            let defs = SmallVec::<[Operand; 4]>::from_slice(func.defs(inst));
            let otherwise = defs.iter().enumerate().map(|(index, def)| def.unconstrained().tied(index));
            let uses: SmallVec<[Operand; 8]> =
                func.uses(inst).iter().copied().chain(predicates[side]).chain(otherwise).collect();
            func.rewrite(
                inst,
                func.head(inst).with_flags(func.flags(inst) | Flags::PREDICATED),
                &defs,
                &uses,
            );
            func.move_inst(inst, Position::Before(branch));
        }
        func.remove_block(targets[side]);
    }
    func.redirect_edge(edges[0], join);
    func.keep_only_edge(edges[0]);
    Some(())
}
