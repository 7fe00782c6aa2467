//! Shrink-wrapping: chooses where the prologue goes, so that paths that need no frame do not build one.
//!
//! The prologue opens one block outside every cycle. That block dominates each instruction that needs
//! the frame and everything that it reaches, and every return among that gets an epilogue. A small
//! return block that paths with and without a frame share is copied, to keep them apart.

use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Edge, EdgeKind, Effects, Function, Inst, Op};
use defuse_target::Context;

use crate::layout::append_copy;

/// The most instructions of a return block that is copied.
const MAX_RETURN_INSTS: usize = 4;

/// Where a function's frame is built and taken down.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Placement {
    /// The block that starts with the prologue.
    pub prologue: Block,
    /// The returns and tail calls that an epilogue comes before.
    pub exits: Vec<Inst>,
}

impl Placement {
    /// The instruction that the prologue comes before.
    pub fn start(&self, func: &Function) -> Inst {
        let first = func.insts(self.prologue).find(|&inst| func.op(inst) != Op::Entry);
        first.expect("a block has a terminator")
    }
}

/// Places the frame of an allocated function, of which the instructions that `needs_frame` picks
/// need one. It stays at the entry unless the function's frame is marked for shrink-wrapping.
pub fn place(
    func: &mut Function,
    context: &mut Context<'_>,
    needs_frame: impl Fn(&Function, Inst) -> bool,
) -> Placement {
    let returns = |func: &Function, block| func.effects(func.terminator(block)).contains(Effects::RETURN);
    let everywhere = |func: &Function| Placement {
        prologue: func.entry(),
        exits: func
            .blocks()
            .filter(|&block| returns(func, block))
            .map(|block| func.terminator(block))
            .collect(),
    };
    let block_needs = |func: &Function, block| func.insts(block).any(|inst| needs_frame(func, inst));
    let frame = &func.frame;
    if !frame.may_shrink_wrap
        || frame.calls_returns_twice
        || frame.has_frame_pointer
        || block_needs(func, func.entry())
    {
        return everywhere(func);
    }
    let (dominators, loops) = (context.analyses.dominators(func), context.analyses.loops(func));
    let needy = dominators.preorder().iter().copied().filter(|&block| block_needs(func, block));
    let Some(mut start) =
        needy.reduce(|a, b| dominators.common_dominator(a, b)).filter(|_| loops.is_reducible())
    else {
        return everywhere(func);
    };
    let is_small_return = |func: &Function, block| {
        returns(func, block)
            && func.insts(block).nth(MAX_RETURN_INSTS).is_none()
            && !func.attributes.minimize_size
    };

    // Each round looks only at the blocks that `start` has newly come to dominate.
    let mut seen = SecondaryMap::<Block, bool>::new();
    let mut leaving: Vec<Edge> = Vec::new();
    let mut work = Vec::new();
    loop {
        while let Some(current) = loops.innermost(start) {
            start = dominators.parent(loops.header(current)).expect("no edge leads to the entry");
        }
        if start == func.entry() {
            return everywhere(func);
        }
        let mut wider = start;
        work.push(start);
        while let Some(block) = work.pop() {
            if std::mem::replace(&mut seen[block], true) {
                continue;
            }
            for edge in func.successors(block) {
                let target = func.edge_target(edge);
                if !dominators.dominates(start, target)
                    && is_small_return(func, target)
                    && func.edge_kind(edge) == EdgeKind::Direct
                {
                    leaving.push(edge);
                } else {
                    wider = dominators.common_dominator(wider, target);
                    work.push(target);
                }
            }
        }
        if wider == start {
            break;
        }
        start = wider;
    }

    let inside = dominators.subtree(start).iter().copied();
    let mut exits: Vec<Inst> =
        inside.filter(|&block| returns(func, block)).map(|block| func.terminator(block)).collect();
    let mut copies = SecondaryMap::<Block, Option<Block>>::new();
    for edge in leaving {
        let shared = func.edge_target(edge);
        if !dominators.dominates(start, shared) {
            let copy = *copies[shared].get_or_insert_with(|| {
                let copy = func.add_block_after(shared);
                append_copy(func, shared, copy);
                exits.push(func.terminator(copy));
                copy
            });
            func.redirect_edge(edge, copy);
        }
    }
    log::debug!("the prologue goes to {start}");
    context.count("shrink-wrap.moved-prologues");
    Placement { prologue: start, exits }
}

/// Lets frame layout move the prologue and the epilogues away from paths that need no frame.
pub const SHRINK_WRAP: defuse_target::Pass =
    defuse_target::Pass::optional("shrink-wrap", "builds the frame only on paths that need it", |func, _| {
        func.frame.may_shrink_wrap = true;
        Ok(())
    });
