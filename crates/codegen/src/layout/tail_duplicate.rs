//! Puts a copy of a short block in the place of a jump to it.
//!
//! Needs and keeps: an allocated function whose blocks are in their final order.
//! An interpreter's dispatch, which ends in an indirect jump, is copied even if it is longer: each
//! handler then has a jump of its own for the processor to predict.

use defuse_mir::{Block, EdgeKind, Function, Op, Result};
use defuse_target::{Context, Pass};

use super::append_copy;

/// Replaces jumps by copies of their short targets.
pub const TAIL_DUPLICATE: Pass =
    Pass::optional("tail-duplicate", "replaces jumps by copies of their short targets", run);

/// The most instructions of a dispatch block, and of any other, with its terminator.
const MAX_DISPATCH_INSTS: usize = 20;
const MAX_INSTS: usize = 4;
/// The most edges that the copies of a dispatch block may have together.
const MAX_DISPATCH_EDGES: usize = 1 << 16;
/// How often a jump must run in one call to be worth each instruction that its copy adds.
const FREQUENCY_PER_INST: f32 = 0.25;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let is_far_jump = |func: &Function, block| {
        func.op(func.terminator(block)) == Op::Jump
            && func.successor_blocks(block).next() != func.next_block(block)
    };
    let jumping: Vec<Block> = func.blocks().filter(|&block| is_far_jump(func, block)).collect();
    if jumping.is_empty() {
        return Ok(());
    }
    let frequencies = context.analyses.frequencies(func);
    let mut dispatch_edges = 0;
    for block in jumping {
        if func.is_block_removed(block) || !is_far_jump(func, block) {
            continue;
        }
        let target = func.edge_target(func.successor(block, 0));
        let length = func.insts(target).take(MAX_DISPATCH_INSTS + 1).count();
        let is_hot = frequencies.block(block) >= FREQUENCY_PER_INST * (length - 1) as f32
            && length <= MAX_INSTS
            && !func.attributes.optimize_size;
        let edges = func.successors(target);
        let pays = match edges.len() {
            _ if target == block || func.jump_table(func.terminator(target)).is_some() => false,
            _ if func
                .insts(target)
                .take(length)
                .any(|inst| func.clobbers(inst).is_some() || func.op(inst) == Op::InlineAsm) =>
            {
                false
            }
            count if edges.clone().any(|edge| func.edge_kind(edge) == EdgeKind::Indirect) => {
                dispatch_edges += count;
                length <= MAX_DISPATCH_INSTS
                    && dispatch_edges <= MAX_DISPATCH_EDGES
                    && !func.attributes.optimize_size
            }
            0 => length == 1 || is_hot,
            // The copy takes a jump itself unless one of its edges falls through, or the other is rare.
            _ => {
                is_hot
                    && edges.clone().any(|edge| {
                        Some(func.edge_target(edge)) == func.next_block(block)
                            || edges.len() == 2 && func.probability(edge) > 0.9
                    })
            }
        };
        if pays {
            func.remove(func.terminator(block));
            func.clear_successors(block);
            append_copy(func, target, block);
            if func.predecessor_count(target) == 0 {
                func.drop_debug_records(target);
                func.remove_block(target);
            }
            context.count("tail-duplicate.copied");
        }
    }
    Ok(())
}
