//! Removes machine instructions that repeat one that dominates them.
//!
//! Needs and keeps: machine SSA.
//! A constant that one instruction makes is reused only nearby, with no call between. An instruction
//! that sets a condition is reused only while that condition is still in its register.

use defuse_mir::{Block, Function, HashMap, Inst, Result};
use defuse_target::{Context, Pass};

use super::{computes_the_same, fingerprint, is_cheap, is_condition, is_pure, replace_with_twin};

/// Common subexpression elimination on machine instructions.
pub const MACHINE_CSE: Pass = Pass::optional("machine-cse", "removes repeated machine instructions", run);

/// The last instruction seen with each fingerprint, and the number of the stretch that it is in. The
/// walk is in pre-order, so one that does not dominate the present block dominates no later one.
#[derive(Default)]
struct Seen(HashMap<u64, (Inst, u32)>);

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let (dominators, hooks) = (context.analyses.dominators(func), context.subtarget.peephole());
    context.with_scratch(|Seen(seen), context| {
        seen.clear();
        seen.shrink_to(func.inst_count());
        // A stretch is a tree of blocks with single predecessors and no calls.
        let mut stretch_at_end =
            defuse_mir::entity::SecondaryMap::<Block, u32>::with_capacity(func.block_count());
        let mut stretches = 0;
        for &block in dominators.preorder() {
            stretches += 1;
            let mut stretch = func
                .single_predecessor(block)
                .map_or(stretches, |edge| stretch_at_end[func.edge_source(edge)]);
            let mut setters = Setters::default();
            let mut next = func.first_inst(block);
            while let Some(inst) = next {
                next = func.next_inst(inst);
                if func.clobbers(inst).is_some() {
                    stretches += 1;
                    (stretch, setters) = (stretches, Setters::default());
                } else if func.defs(inst).iter().any(|&def| is_condition(func, def)) {
                    context.count_many("machine-cse.conditions", setters.visit(func, inst, &mut next));
                } else if !func.defs(inst).is_empty() && is_pure(func, inst) {
                    let known = seen.entry(fingerprint(func, inst)).or_insert((inst, stretch));
                    let is_near_enough = known.1 == stretch
                        || if is_cheap(func, inst) {
                            hooks.recompute_cost(func, inst) > 1
                        } else {
                            !hooks.is_short_lived(func, inst)
                        };
                    if known.0 != inst
                        && is_near_enough
                        && (func.block_of(known.0) == block || hooks.may_reuse_across_branches(func, inst))
                        && dominators.dominates(func.block_of(known.0), block)
                        && computes_the_same(func, known.0, inst)
                    {
                        replace_with_twin(func, inst, known.0);
                        context.count("machine-cse.removed");
                    } else {
                        *known = (inst, stretch);
                    }
                }
            }
            stretch_at_end[block] = stretch;
        }
    });
    Ok(())
}

/// The last two instructions of the block that set a condition.
#[derive(Default)]
struct Setters {
    older: Option<Inst>,
    latest: Option<Inst>,
}

impl Setters {
    /// Removes `inst` if it repeats the latest, or `inst` and the next if they repeat both. Returns how
    /// many it removed.
    fn visit(&mut self, func: &mut Function, inst: Inst, next: &mut Option<Inst>) -> u64 {
        let repeats = |func: &Function, earlier, inst| {
            is_pure(func, earlier) && is_pure(func, inst) && computes_the_same(func, earlier, inst)
        };
        if let Some(latest) = self.latest.filter(|&latest| repeats(func, latest, inst)) {
            replace_with_twin(func, inst, latest);
            return 1;
        }
        if let (Some(older), Some(latest), Some(second)) = (self.older, self.latest, *next)
            && repeats(func, older, inst)
            && continues_alike(func, [older, latest], [inst, second])
        {
            *next = func.next_inst(second);
            replace_with_twin(func, second, latest);
            replace_with_twin(func, inst, older);
            return 2;
        }
        (self.older, self.latest) = (self.latest, Some(inst));
        0
    }
}

/// Whether the second of each pair does the same with the results of the first, and is the only
/// reader of the condition that the first of `later` sets.
fn continues_alike(func: &Function, earlier: [Inst; 2], later: [Inst; 2]) -> bool {
    let counterpart = |value| {
        func.results(later[0])
            .position(|result| result == value)
            .map_or(value, |index| func.nth_result(earlier[0], index))
    };
    let is_private =
        |result| func.args(later[1]).filter(|&arg| arg == result).count() == func.use_count(result) as usize;
    func.head(earlier[1]) == func.head(later[1])
        && is_pure(func, later[1])
        && func.defs(earlier[1]).len() == func.defs(later[1]).len()
        && func.uses(earlier[1]).len() == func.uses(later[1]).len()
        && func.results(later[0]).filter(|&result| is_condition(func, result.into())).all(is_private)
        && (0..func.uses(later[1]).len()).all(|index| {
            let input = func.input(later[1], index);
            func.input(earlier[1], index)
                == input.as_value().map_or(input, |value| input.with_value(counterpart(value)))
        })
}
