//! Which passes run: a target's pipelines, as the settings change them.

use std::cell::LazyCell;

use defuse_mir::Function;
use defuse_opt::PIPELINE;
use defuse_target::{OptLevel, Pass, Target};

use crate::{Error, Settings};

/// The steps around the passes, which are timed and named as passes are.
pub(crate) const READ: &str = "read";
pub(crate) const ENCODE: &str = "encode";
pub(crate) const WRITE: &str = "write";
pub(crate) const VERIFY: &str = "verify";
/// Stands for every step in [`Settings::print_after`].
pub(crate) const ALL: &str = "all";

#[derive(Default)]
pub(crate) struct Plan {
    /// What the whole module goes through first.
    pub(crate) stage: Vec<Pass>,
    /// Whether the result is MIR rather than code.
    pub(crate) writes_mir: bool,
    /// A function that is called from outside, whatever its linkage.
    pub(crate) kept: Option<String>,
    usual: Vec<Pass>,
    /// For functions that ask not to be optimised.
    unoptimized: Vec<Pass>,
}

/// The passes of `targets` at any level, each once, starting with those of `first`.
pub(crate) fn all_passes(targets: &[&dyn Target], first: OptLevel) -> Vec<Pass> {
    let mut passes: Vec<Pass> = Vec::new();
    for level in [first, OptLevel::Aggressive, OptLevel::Default, OptLevel::Less, OptLevel::None] {
        for pass in targets.iter().flat_map(|target| target.pipeline(level)) {
            if passes.iter().all(|known| known.name != pass.name) {
                passes.push(pass);
            }
        }
    }
    passes
}

/// `passes`, and before them those that only the optimiser has.
pub(crate) fn with_optimizer(passes: Vec<Pass>) -> Vec<Pass> {
    let mut own: Vec<Pass> = Vec::new();
    for pass in PIPELINE {
        if own.iter().chain(&passes).all(|known| known.name != pass.name) {
            own.push(*pass);
        }
    }
    [own, passes].concat()
}

/// The passes of `target` up to the one called `last`, when optimising.
fn passes_through(target: &dyn Target, last: &str) -> Result<Vec<Pass>, Error> {
    let mut passes = target.pipeline(OptLevel::Default);
    let count = passes.iter().position(|pass| pass.name == last).map(|place| place + 1);
    let missing =
        || Error::Settings(format!("there is no pass `{}` for another to follow", last.escape_debug()));
    passes.truncate(count.or((last == READ).then_some(0)).ok_or_else(missing)?);
    Ok(passes)
}

/// Puts `added` into the `pipeline` for `level`, after as many of `earlier` as that has.
fn insert_after(pipeline: &mut Vec<Pass>, earlier: &[Pass], added: Pass, level: OptLevel) {
    // `regalloc-fast` stands in for `regalloc`.
    let is_earlier = |pass: &Pass| earlier.iter().any(|it| it.name == pass.name.trim_end_matches("-fast"));
    if added.is_required || level != OptLevel::None {
        pipeline.insert(pipeline.iter().rposition(is_earlier).map_or(0, |last| last + 1), added);
    }
}

impl Plan {
    pub(crate) fn new(target: &dyn Target, settings: &Settings) -> Result<Plan, Error> {
        // Most compilations name no pass, and listing them all would cost a small one a tenth of its time.
        let of_target = LazyCell::new(|| all_passes(&[target], settings.level));
        let added = settings.added_passes.iter().map(|added| added.1);
        let known = LazyCell::new(|| with_optimizer(of_target.iter().copied().chain(added).collect()));
        let find = |name: &String| {
            known.iter().find(|pass| pass.name == name).copied().ok_or_else(|| {
                let names: Vec<_> = known.iter().map(|pass| pass.name).collect();
                Error::Settings(format!(
                    "there is no pass `{}`; the passes are: {}",
                    name.escape_debug(),
                    names.join(", ")
                ))
            })
        };
        for name in settings.print_after.iter().filter(|name| ![READ, ALL].contains(&name.as_str())) {
            find(name)?;
        }
        let mut plan = Plan { writes_mir: settings.writes_mir(), ..Plan::default() };
        if settings.run_passes.is_empty() {
            (plan.usual, plan.unoptimized) =
                (target.pipeline(settings.level), target.pipeline(OptLevel::None));
            // Last first, so that those which follow one pass run in the order given.
            for (anchor, pass) in settings.added_passes.iter().rev() {
                let earlier = passes_through(target, anchor)?;
                insert_after(&mut plan.usual, &earlier, *pass, settings.level);
                insert_after(&mut plan.unoptimized, &earlier, *pass, OptLevel::None);
            }
            plan.stage.extend(PIPELINE.iter().filter(|_| settings.optimize));
        } else {
            let mut chosen: Vec<Pass> = settings.run_passes.iter().map(find).collect::<Result<_, _>>()?;
            let is_in = |passes: &[Pass], pass: &Pass| passes.iter().any(|known| known.name == pass.name);
            let leading = chosen.iter().take_while(|pass| is_in(PIPELINE, pass)).count();
            let staged = chosen[..leading].iter().rposition(|pass| !is_in(&of_target, pass));
            plan.stage = chosen.drain(..staged.map_or(0, |last| last + 1)).collect();
            (plan.usual, plan.unoptimized) = (chosen.clone(), chosen);
        }
        match &settings.stop_after {
            Some(name) if name == READ => plan = Plan::reading(),
            Some(name) => plan.stop_after(find(name)?.name)?,
            None => {}
        }
        for name in &settings.disabled_passes {
            if find(name)?.is_required {
                return Err(Error::Settings(format!(
                    "the pass `{name}` is required, and cannot be disabled"
                )));
            }
            plan.stage.retain(|pass| pass.name != name);
            plan.usual.retain(|pass| pass.name != name);
            plan.unoptimized.retain(|pass| pass.name != name);
        }
        Ok(plan)
    }

    /// Functions are read, and no more.
    pub(crate) fn reading() -> Plan {
        Plan { writes_mir: true, ..Plan::default() }
    }

    fn stop_after(&mut self, name: &str) -> Result<(), Error> {
        if let Some(last) = self.stage.iter().position(|pass| pass.name == name) {
            *self = Plan { stage: self.stage[..=last].to_vec(), ..Plan::reading() };
            return Ok(());
        }
        let last = self.usual.iter().position(|pass| pass.name == name);
        let last =
            last.ok_or_else(|| Error::Settings(format!("the pass `{name}` does not run at this level")))?;
        self.usual.truncate(last + 1);
        // The other pipeline may lack that pass; it stops at the latest one that the two share.
        let shared = self
            .usual
            .iter()
            .rev()
            .find_map(|done| self.unoptimized.iter().position(|pass| pass.name == done.name));
        self.unoptimized.truncate(shared.map_or(0, |last| last + 1));
        Ok(())
    }

    /// The first `count` of [`Plan::usual_names`], with MIR as the result.
    pub(crate) fn first(&self, count: usize) -> Plan {
        let stage = self.stage.iter().take(count).copied().collect();
        let usual: Vec<Pass> =
            self.usual.iter().take(count.saturating_sub(self.stage.len())).copied().collect();
        let unoptimized = usual.iter().filter(|pass| pass.is_required).copied().collect();
        Plan { stage, usual, unoptimized, writes_mir: true, kept: self.kept.clone() }
    }

    /// The names of the passes that most functions go through, in order.
    pub(crate) fn usual_names(&self) -> impl Iterator<Item = &'static str> {
        self.stage.iter().chain(&self.usual).map(|pass| pass.name)
    }

    pub(crate) fn passes_for(&self, func: &Function) -> &[Pass] {
        if func.attributes.optimize_none { &self.unoptimized } else { &self.usual }
    }

    /// The names of the passes, in order.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.stage.iter().chain(&self.usual).chain(&self.unoptimized).map(|pass| pass.name)
    }
}
