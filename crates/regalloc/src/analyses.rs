//! The liveness analyses as steps of a pipeline, for users to look at.

use defuse_mir::liveness::{LiveIntervals, LiveUnits, LiveVariables};
use defuse_mir::{Function, Phase, UnitSet};
use defuse_target::{Context, Pass};

/// Shows what [`LiveVariables`] finds, or after allocation [`LiveUnits`].
pub const LIVE_VARIABLES: Pass =
    Pass::analysis("live-variables", "finds live values, last uses and dead results", |func, cx| {
        match live_units(func, cx) {
            Some(units) => units.describe(cx.module, func),
            None => LiveVariables::new(func, &cx.analyses.dominators(func)).describe(cx.module, func),
        }
    });

/// Shows what [`LiveIntervals`] finds.
pub const LIVE_INTERVALS: Pass =
    Pass::analysis("live-intervals", "finds the segments in which each value is live", |func, cx| {
        LiveIntervals::new(func, &cx.analyses.dominators(func)).describe(func, live_units(func, cx).as_ref())
    });

fn live_units(func: &Function, cx: &mut Context<'_>) -> Option<LiveUnits> {
    (func.phase == Phase::Allocated).then(|| {
        let banks = func.machine.banks.iter().filter(|bank| !bank.is_single);
        let units = banks.fold(UnitSet::EMPTY, |units, bank| units.with(bank.units.clone()));
        LiveUnits::new(
            func,
            &cx.analyses.cfg(func),
            units - cx.subtarget.registers(func).allocatable,
            UnitSet::EMPTY,
        )
    })
}
