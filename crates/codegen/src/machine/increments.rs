//! Lets a pointer and its successor share a register, and folds the step into a load or store.
//!
//! Needs and keeps: machine SSA.
//! For each `next = base + step` where `base` is not needed after the block, the addition moves below
//! the other uses of `base` or those accesses are rebased on `next`. Then an access at `base` or at
//! `next` takes the addition over, if the target has a form that updates its base.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Function, Inst, Position, Result, Value};
use defuse_target::{Context, Pass, PeepholeHooks, Update};
use smallvec::SmallVec;

use super::reads;

/// Folds pointer increments into accesses.
pub const FOLD_INCREMENTS: Pass =
    Pass::optional("fold-increments", "folds pointer steps into loads and stores", run);

/// How many instructions are searched on each side of an addition.
const WINDOW: usize = 48;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let (cfg, loops, hooks) =
        (context.analyses.cfg(func), context.analyses.loops(func), context.subtarget.peephole());
    // For each value, the last block in reverse post-order that uses it; an edge counts as just after.
    let mut last_use = vec![0u32; func.value_count()];
    let mut increments: Vec<(Block, Inst)> = Vec::new();
    for (position, &block) in (0..).step_by(2).zip(cfg.order()) {
        for inst in func.insts(block) {
            func.args(inst).for_each(|arg| last_use[arg.index()] = position);
            if func.uses(inst).len() == 2 && hooks.as_increment(func, inst).is_some() {
                increments.push((block, inst));
            }
        }
        func.successors(block)
            .flat_map(|edge| func.edge_args(edge))
            .for_each(|arg| last_use[arg.index()] = position + 1);
    }
    for (block, inst) in increments {
        let Some((base, step)) = hooks.as_increment(func, inst) else { continue };
        let is_from_this_iteration = func
            .def_block(base)
            .is_some_and(|home| loops.innermost(block).is_none_or(|current| loops.contains(current, home)));
        if is_from_this_iteration
            && last_use[base.index()] == 2 * cfg.position(block) as u32
            && func.use_count(base) > 1
            && let Some(counter) = improve(func, hooks, inst, base, step)
        {
            context.count(counter);
        }
    }
    Ok(())
}

/// The offset of `inst` from `base`, if it is an access that uses `base` for nothing else.
fn offset_from(func: &Function, hooks: &dyn PeepholeHooks, inst: Inst, base: Value) -> Option<(usize, i64)> {
    let is_base = |&(input, _): &(usize, i64)| func.input(inst, input).as_value() == Some(base);
    hooks
        .base_and_offset(func, inst)
        .filter(is_base)
        .filter(|_| func.args(inst).filter(|&arg| arg == base).count() == 1)
}

fn improve(
    func: &mut Function,
    hooks: &dyn PeepholeHooks,
    increment: Inst,
    base: Value,
    step: i64,
) -> Option<&'static str> {
    let next = func.result(increment);
    let mut counter = None;
    let later: SmallVec<[Inst; WINDOW]> =
        std::iter::successors(func.next_inst(increment), |&inst| func.next_inst(inst)).take(WINDOW).collect();
    // The addition can wait until its result is needed, or the block ends.
    let free = later.iter().position(|&inst| reads(func, inst, next)).unwrap_or(later.len() - 1);
    if let Some(&last) = later[..free].iter().rfind(|&&inst| reads(func, inst, base)) {
        func.move_inst(increment, func.position_after(last));
        counter = Some("fold-increments.delayed");
    }
    let rest: SmallVec<[Inst; 4]> =
        later[free..].iter().copied().filter(|&inst| reads(func, inst, base)).collect();
    if !rest.iter().all(|&inst| offset_from(func, hooks, inst, base).is_some()) {
        return counter;
    }
    for inst in rest {
        let (input, offset) = offset_from(func, hooks, inst, base)?;
        if !hooks.set_offset(func, inst, offset - step) {
            return counter;
        }
        func.set_arg(inst, input, next);
        counter = Some("fold-increments.rebased");
    }

    // The last earlier use of `base` can take the addition over, or else the first use of `next`.
    let earlier = std::iter::successors(func.prev_inst(increment), |&inst| func.prev_inst(inst))
        .take(WINDOW)
        .find(|&inst| reads(func, inst, base));
    if let Some((access, (_, offset))) =
        earlier.and_then(|access| Some((access, offset_from(func, hooks, access, base)?)))
        && (offset == 0 || offset == step)
        && hooks.fold_increment(
            func,
            access,
            if offset == 0 { Update::After } else { Update::Before },
            step,
            next,
        )
    {
        func.remove(increment);
        return Some("fold-increments.folded");
    }
    let access = later[free];
    if let Some((input, offset)) =
        offset_from(func, hooks, access, next).filter(|found| found.1 == 0 || found.1 == -step)
    {
        func.move_inst(increment, Position::Before(access));
        if hooks.fold_increment(
            func,
            access,
            if offset == 0 { Update::Before } else { Update::After },
            step,
            next,
        ) {
            func.set_arg(access, input, base);
            func.remove(increment);
            return Some("fold-increments.folded");
        }
    }
    counter
}
