//! The register allocators of the defuse code generator, and their checker.
//!
//! Needs: [`Phase::Selected`], with no unreachable block.
//! Guarantees: [`Phase::Allocated`]. Every register operand names a register; no parameter, `join`,
//! `split` or identity copy remains; values move by `copy`, `spill` and `reload`, none of which writes
//! flags. An edge is split only if it needs code.
//!
//! Both allocators drive one walker, which meets the constraints of an instruction whatever state it
//! finds the registers in. They differ in how much they plan ahead.

mod analyses;
mod check;
mod edits;
mod fast;
mod global;
mod moves;
mod pool;
mod prepare;
mod records;
#[cfg(test)]
mod tests;
mod values;
mod walker;

use defuse_mir::{Function, Phase, Result};
use defuse_target::{Context, Pass};

pub use analyses::{LIVE_INTERVALS, LIVE_VARIABLES};

/// The optimising register allocator.
pub const REGALLOC: Pass =
    Pass::required("regalloc", "assigns registers, with spills and copies where it is cold", |func, cx| {
        prepare(func, cx)?;
        cx.count_many("regalloc.delayed-updates", global::delay_updates(func));
        allocate(func, cx, global::run)
    });

/// The register allocator for unoptimised code.
pub const REGALLOC_FAST: Pass =
    Pass::required("regalloc-fast", "assigns registers one block at a time", |func, cx| {
        prepare(func, cx)?;
        allocate(func, cx, fast::run)
    });

type Allocator = fn(&mut Function, &mut Context<'_>) -> Result<()>;

fn prepare(func: &mut Function, cx: &Context<'_>) -> Result<()> {
    if func.phase != Phase::Selected {
        let message = format!("register allocation needs selected MIR, and this is {}", func.phase.name());
        return Err(defuse_mir::Error::at(cx.module.symbol(func.symbol).origin, message));
    }
    prepare::lower_lone_params(func);
    Ok(())
}

fn allocate(func: &mut Function, cx: &mut Context<'_>, allocator: Allocator) -> Result<()> {
    let before = cx.options.verify.then(|| (func.clone(), cx.subtarget.registers(func)));
    allocator(func, cx)?;
    before.map_or(Ok(()), |(before, registers)| check::check(cx.module, &before, func, &registers))
}
