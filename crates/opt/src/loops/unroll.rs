//! Unrolls small loops that run a constant number of times.
//!
//! Needs: generic MIR. Guarantees: no unreachable blocks.
//! Method: the loop's constants are stepped until a test leaves it. That many iterations are peeled
//! off, which is right for any number, and constant propagation then removes the loop itself.

use defuse_codegen::{COMBINE, remove_unreachable};
use defuse_mir::analysis::{Loop, Loops};
use defuse_mir::{Block, Edge, Function, HashMap, Module, Result, Value};
use defuse_target::{Context, Pass};

use super::{Edges, entries_and_back_edges, is_innermost};
use crate::copy::{Duplicates, Values, duplication_cost};
use crate::expression::{Expression, is_pure, successor_for};
use crate::{CONSTANT_PROPAGATION, SIMPLIFY_CFG};

/// Replaces small loops with constant bounds by their iterations.
pub const LOOP_UNROLL: Pass = Pass::optional("loop-unroll", "unrolls small loops with constant bounds", run);

/// The most instructions of all iterations together.
const MAX_COST: usize = 160;
const MAX_TRIPS: usize = 32;

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    if !cx.optimizes(func) || func.attributes.optimize_size {
        return Ok(());
    }
    remove_unreachable(func, cx);
    let loops = cx.analyses.loops(func);
    let innermost = loops.iter().filter(|&current| is_innermost(&loops, current));
    let counted: Vec<(Loop, usize)> =
        innermost.filter_map(|current| Some((current, trips(func, cx.module, &loops, current)?))).collect();
    if counted.is_empty() {
        return Ok(());
    }
    let mut duplicates = Duplicates::default();
    for (current, trips) in counted {
        let (header, blocks) = (loops.header(current), loops.blocks(current));
        for _ in 0..trips {
            let entries: Edges =
                func.predecessors(header).filter(|&edge| !blocks.contains(&func.edge_source(edge))).collect();
            let first = duplicates.copy(func, blocks, func.prev_block(header).unwrap_or(header))[0];
            entries.into_iter().for_each(|edge| func.redirect_edge(edge, first));
        }
        cx.count("loop-unroll.loops");
    }
    duplicates.repair(func, cx);
    for pass in [COMBINE, CONSTANT_PROPAGATION, SIMPLIFY_CFG] {
        func.flush_replacements();
        (pass.run)(func, cx)?;
    }
    Ok(())
}

/// How often the header of `current` runs at most, if the loop is worth unrolling.
fn trips(func: &mut Function, module: &Module, loops: &Loops, current: Loop) -> Option<usize> {
    let blocks: &[Block] = loops.blocks(current);
    let costs = blocks.iter().map(|&block| Some(duplication_cost(func, block, MAX_COST)? + 1));
    let limit = (MAX_COST / costs.sum::<Option<usize>>()?).min(MAX_TRIPS);
    let (entries, back_edges) = entries_and_back_edges(func, loops, current);
    let (&[entry], &[back]) = (&entries[..], &back_edges[..]) else { return None };
    let mut known = HashMap::<Value, Value>::default();
    let mut edge: Edge = entry;
    for trip in 1..=limit {
        let args = func.edge_args(edge).iter().map(|&arg| func.resolve(arg));
        let args: Values = args.map(|arg| known.get(&arg).copied().unwrap_or(arg)).collect();
        known.clear();
        known.extend(
            func.params(blocks[0])
                .iter()
                .copied()
                .zip(args)
                .filter(|pair| func.as_constant(pair.1).is_some()),
        );
        let mut reached = vec![blocks[0]];
        for &block in blocks {
            if !reached.contains(&block) {
                continue;
            }
            for inst in func.insts(block).filter(|&inst| is_pure(func, inst)).collect::<Vec<_>>() {
                let expression = Expression::of(func, inst, |arg| known.get(&arg).copied().unwrap_or(arg));
                if let Some(value) =
                    expression.simplify(func, module).filter(|&value| func.as_constant(value).is_some())
                {
                    known.insert(func.result(inst), value);
                }
            }
            let terminator = func.terminator(block);
            let bits =
                func.args(terminator).next().and_then(|condition| func.as_bits(*known.get(&condition)?));
            match bits.and_then(|bits| successor_for(func, terminator, bits)) {
                Some(position)
                    if func.successor(block, position) != back && block == func.edge_source(back) =>
                {
                    return Some(trip);
                }
                Some(position) => reached.push(func.edge_target(func.successor(block, position))),
                None => reached.extend(func.successor_blocks(block)),
            }
        }
        if !reached.contains(&func.edge_source(back)) {
            return Some(trip);
        }
        edge = back;
    }
    None
}
