//! Live variables: liveness by block, by edge and by operand.

use super::{LiveIntervals, Stage};
use crate::analysis::DomTree;
use crate::{Block, Edge, Function, Inst, Value};

/// Where each SSA value is live, killed or dead; [`LiveUnits`](super::LiveUnits) says the same of physical
/// registers.
///
/// It keeps no set for each block: a value that crosses a run of blocks, such as a loop that does not use
/// it, is recorded once for the run. A question costs the logarithm of the number of runs. Like every
/// analysis this is a snapshot.
#[derive(Clone, Debug)]
pub struct LiveVariables {
    pub(super) intervals: LiveIntervals,
}

impl LiveVariables {
    /// Analyses `func`, whose dominator tree is `dominators`.
    pub fn new(func: &Function, dominators: &DomTree) -> LiveVariables {
        LiveVariables { intervals: LiveIntervals::new(func, dominators) }
    }

    /// Whether `value` is live at the top of `block`, and is none of its parameters.
    pub fn is_live_in(&self, func: &Function, value: Value, block: Block) -> bool {
        func.def_block(value) != Some(block)
            && self.intervals.is_live_at(value, self.intervals.block_range(block).start)
    }

    /// Whether `value` is live on some edge out of `block`.
    pub fn is_live_out(&self, func: &Function, value: Value, block: Block) -> bool {
        self.is_live_after(value, func.terminator(block))
    }

    /// Whether `value` is live from the top of `block` to its bottom.
    pub fn is_live_through(&self, func: &Function, value: Value, block: Block) -> bool {
        self.is_live_in(func, value, block) && self.is_live_out(func, value, block)
    }

    /// Whether `edge` passes `value`, or leads to where it is live. An argument is not live on other edges.
    pub fn is_live_on_edge(&self, func: &Function, value: Value, edge: Edge) -> bool {
        func.edge_args(edge).contains(&value) || self.is_live_in(func, value, func.edge_target(edge))
    }

    /// Whether some path from just after `inst` reads `value` before it passes its definition.
    pub fn is_live_after(&self, value: Value, inst: Inst) -> bool {
        self.intervals.is_live_at(value, self.intervals.index(inst, Stage::Dead))
    }

    /// Whether `inst` is a last use of `value`.
    pub fn is_kill(&self, func: &Function, value: Value, inst: Inst) -> bool {
        !self.is_live_after(value, inst) && func.args(inst).any(|arg| arg == value)
    }

    /// Whether nothing that can run reads `value`.
    pub fn is_dead(&self, value: Value) -> bool {
        self.intervals.segments(value).all(|segment| segment.end.stage == Stage::Dead)
    }

    /// The blocks that `value` is live into, in layout order.
    pub fn live_in_blocks<'a>(
        &'a self,
        func: &'a Function,
        value: Value,
    ) -> impl Iterator<Item = Block> + 'a {
        self.intervals.segments(value).flat_map(move |range| {
            let blocks = self
                .intervals
                .indexes
                .blocks
                .iter()
                .take(range.end.rank as usize + 1)
                .skip(range.start.rank as usize);
            blocks.copied().filter(move |&block| {
                range.contains(&self.intervals.block_range(block).start)
                    && func.def_block(value) != Some(block)
            })
        })
    }
}
