//! Loop rotation: a loop that tests at its top gets a copy of the test before it, and then tests at
//! its bottom. That saves a jump in each iteration, and makes the body certain to run.
//!
//! Needs: generic MIR. Guarantees: no unreachable blocks.

use defuse_codegen::preheader::make_preheaders;
use defuse_codegen::remove_unreachable;
use defuse_mir::{Function, Op, Result};
use defuse_target::{Context, Pass};

use super::entries_and_back_edges;
use crate::copy::{Duplicates, duplication_cost};

/// Moves the test of a loop to its bottom.
pub const LOOP_ROTATE: Pass = Pass::optional("loop-rotate", "moves the test of a loop to its bottom", run);

const MAX_COST: usize = 16;

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    if !cx.optimizes(func) || func.attributes.minimize_size {
        return Ok(());
    }
    remove_unreachable(func, cx);
    make_preheaders(func, cx);
    let loops = cx.analyses.loops(func);
    let candidates = loops.iter().filter_map(|current| {
        let header = loops.header(current);
        let leaves = |block| func.successor_blocks(block).any(|next| !loops.contains(current, next));
        let (entries, back_edges) = entries_and_back_edges(func, &loops, current);
        let tests_at_bottom = back_edges.iter().all(|&edge| {
            let latch = func.edge_source(edge);
            let is_empty = func.first_inst(latch) == func.last_inst(latch);
            leaves(latch)
                || is_empty
                    && func.single_predecessor(latch).is_some_and(|edge| leaves(func.edge_source(edge)))
        });
        let tests_at_top = func.op(func.terminator(header)) == Op::Branch && leaves(header);
        (tests_at_top && !tests_at_bottom && duplication_cost(func, header, MAX_COST).is_some())
            .then_some((header, entries))
    });
    let mut duplicates = Duplicates::default();
    for (header, entries) in candidates.collect::<Vec<_>>() {
        let copy = duplicates.copy(func, &[header], func.prev_block(header).unwrap_or(header))[0];
        entries.into_iter().for_each(|edge| func.redirect_edge(edge, copy));
        cx.count("loop-rotate.loops");
    }
    duplicates.repair(func, cx);
    Ok(())
}
