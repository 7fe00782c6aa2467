//! The passes that suit most processors with registers, for a target to add to and take from.

use defuse_mir::{Function, Result};
use defuse_regalloc::{LIVE_INTERVALS, LIVE_VARIABLES, REGALLOC, REGALLOC_FAST};
use defuse_target::{Context, OptLevel, Pass};

use crate::frame::{PROTECT_STACK, SHARE_SLOTS, SHRINK_WRAP};
use crate::*;

type Run = fn(&mut Function, &mut Context<'_>) -> Result<()>;

/// A list of passes, as they run when optimising.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pipeline(Vec<Pass>);

impl Pipeline {
    /// The usual passes around a target's own two, which get the names `select` and `frame`.
    pub fn usual(select: Run, frame: Run) -> Pipeline {
        Pipeline(vec![
            ESTIMATE_PROBABILITIES,
            COMBINE,
            PROTECT_STACK,
            LOWER_SWITCHES,
            LEGALIZE,
            COMBINE_LEGAL,
            PREPARE_BRANCHES,
            ISOLATE_INDIRECT,
            SHARE_SLOTS,
            LOOP_STRENGTH_REDUCE,
            Pass::required("select", "chooses machine instructions", select),
            MACHINE_CSE,
            MACHINE_LICM,
            MACHINE_SINK,
            FOLD_INCREMENTS,
            PEEPHOLE,
            SCHEDULE,
            LIVE_VARIABLES,
            LIVE_INTERVALS,
            REGALLOC,
            COPY_PROPAGATION,
            SHRINK_WRAP,
            Pass::required("frame", "lays out the stack frame and adds prologue and epilogues", frame),
            TAIL_MERGE,
            BLOCK_LAYOUT,
            TAIL_DUPLICATE,
        ])
    }

    /// Adds `passes` just after the one called `name`.
    ///
    /// # Panics
    /// If there is none.
    pub fn after(mut self, name: &str, passes: &[Pass]) -> Pipeline {
        let place = self.position(name) + 1;
        self.0.splice(place..place, passes.iter().copied());
        self
    }

    /// Takes out the pass called `name`.
    ///
    /// # Panics
    /// If there is none.
    pub fn without(mut self, name: &str) -> Pipeline {
        self.0.remove(self.position(name));
        self
    }

    /// The passes that run at `level`. At `-O0` those are the required ones, with the fast allocator.
    pub fn at(mut self, level: OptLevel) -> Vec<Pass> {
        if level == OptLevel::None {
            self.0.retain(|pass| pass.is_required || pass.describe.is_some());
            self.0
                .iter_mut()
                .filter(|pass| pass.name == REGALLOC.name)
                .for_each(|pass| *pass = REGALLOC_FAST);
        }
        self.0
    }

    fn position(&self, name: &str) -> usize {
        let found = self.0.iter().position(|pass| pass.name == name);
        found.unwrap_or_else(|| panic!("the pipeline has no pass `{name}`"))
    }
}
