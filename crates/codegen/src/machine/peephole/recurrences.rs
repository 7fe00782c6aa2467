//! Commutes the instructions on a cycle from a loop's parameter back to its argument, so that the
//! carried value is always the tied input and stays in one register.

use defuse_mir::analysis::{Loop, Loops};
use defuse_mir::{Function, Inst, Value};
use defuse_target::PeepholeHooks;
use smallvec::SmallVec;

const MAX_LINKS: usize = 3;

/// The instructions to commute, each with the input that is to become the tied one.
type Plan = SmallVec<[(Inst, usize); MAX_LINKS]>;

/// Returns how many instructions of `current` it commuted.
pub(super) fn commute(func: &mut Function, hooks: &dyn PeepholeHooks, loops: &Loops, current: Loop) -> u64 {
    let header = loops.header(current);
    let Some(back) = func.predecessors(header).find(|&edge| loops.contains(current, func.edge_source(edge)))
    else {
        return 0;
    };
    let mut commuted = 0;
    for index in 0..func.params(header).len() {
        // All links are commuted or none, since one alone would only move the copy.
        for (inst, input) in
            plan(func, hooks, func.params(header)[index], func.edge_arg(back, index), MAX_LINKS)
                .unwrap_or_default()
        {
            hooks.commute_tie(func, inst, input);
            commuted += 1;
        }
    }
    commuted
}

/// What it takes for `value` to come from `param` through at most `links` tied inputs.
fn plan(
    func: &Function,
    hooks: &dyn PeepholeHooks,
    param: Value,
    value: Value,
    links: usize,
) -> Option<Plan> {
    if value == param {
        return Some(Plan::new());
    }
    let is_private = links == MAX_LINKS || func.use_count(value) == 1;
    let inst = func.def_inst(value).filter(|&inst| links != 0 && is_private && func.defs(inst).len() == 1)?;
    let tied = func.uses(inst).iter().position(|input| input.tied_to().is_some())?;
    let others =
        (0..func.uses(inst).len()).filter(|&input| input != tied && hooks.can_commute_tie(func, inst, input));
    std::iter::once(tied).chain(others).find_map(|input| {
        let mut found = plan(func, hooks, param, func.input(inst, input).as_value()?, links - 1)?;
        found.extend((input != tied).then_some((inst, input)));
        Some(found)
    })
}
