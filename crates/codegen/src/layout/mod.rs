//! Passes on the shape of an allocated function's control flow.

mod if_convert;
mod order;
mod tail_duplicate;
mod tail_merge;

use defuse_mir::{Block, EdgeKind, Function, Op, Operand, Position};
use smallvec::SmallVec;

pub use if_convert::IF_CONVERT;
pub use order::BLOCK_LAYOUT;
pub use tail_duplicate::TAIL_DUPLICATE;
pub use tail_merge::TAIL_MERGE;

/// Appends copies of the instructions and outgoing edges of `from` to `to`, which has no terminator.
pub(crate) fn append_copy(func: &mut Function, from: Block, to: Block) {
    let mut next = func.first_inst(from);
    while let Some(inst) = next {
        next = func.next_inst(inst);
        if func.has_debug_records() && func.phase == defuse_mir::Phase::Allocated {
            func.copy_debug_records(
                func.debug_point(Position::Before(inst)),
                func.debug_point(Position::End(to)),
            );
        }
        let operands = SmallVec::<[Operand; 8]>::from_slice(func.operands(inst));
        let (defs, uses) = operands.split_at(func.defs(inst).len());
        func.insert(Position::End(to), func.head(inst), defs, uses, func.origin(inst));
    }
    for edge in func.successors(from) {
        func.add_successor_like(to, edge);
    }
}

/// Makes edges skip blocks that only jump on, and removes those.
pub(crate) fn skip_empty_blocks(func: &mut Function) {
    let mut next = func.next_block(func.entry());
    while let Some(block) = next {
        next = func.next_block(block);
        let is_empty = func.op(func.terminator(block)) == Op::Jump
            && func.insts(block).all(|inst| matches!(func.op(inst), Op::Jump | Op::Undef | Op::LandingPad));
        if !is_empty {
            continue;
        }
        let target = func.edge_target(func.successor(block, 0));
        // The label of an indirect jump's target can move to a block that has none.
        let is_pinned = func.block_label(block).is_some() && func.block_label(target).is_some();
        // Moving many edges again and again along a chain of such blocks would take quadratic time.
        let is_crowded = func.predecessor_count(block) > 64
            && func.first_inst(target).is_some_and(|inst| func.op(inst) == Op::Jump);
        if target == block || is_pinned || is_crowded {
            continue;
        }
        if let Some(label) = func.block_label(block) {
            func.set_block_label(target, Some(label));
            func.set_block_label(block, None);
        }
        while let Some(edge) = { func.predecessors(block).next() } {
            func.redirect_edge(edge, target);
            let source = func.edge_source(edge);
            if func.edge_kind(edge) == EdgeKind::Direct
                && func.op(func.terminator(source)) != Op::InlineAsm
                && func.successors(source).len() == 2
                && func.successor_blocks(source).all(|to| to == target)
            {
                func.keep_only_edge(edge);
            }
        }
        func.remove_block(block);
    }
}
