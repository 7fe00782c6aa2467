//! Instruction scheduling: the dependence graph, the resource table, and the list scheduler on both.
//!
//! Needs and keeps: machine SSA.
//! Method: a block is cut into runs at calls and at a fixed length. A run that needs more registers than
//! there are is reordered to need fewer. One that waits for operands is reordered to wait less, with
//! the registers that it has anyway or that are surely free. The new order is measured against the old,
//! and dropped unless it is better. Bundles, what the target joins, and a short-lived condition with
//! its readers move as one.

mod graph;
mod list;
mod pressure;
mod resources;

use defuse_mir::analysis::{Loop, Loops};
use defuse_mir::{Block, Effects, Flags, Function, Inst, Op, Position, Result, UnitSet};
use defuse_target::{Context, IssueModel, Pass};

use crate::machine::is_condition;
pub use graph::{Dependence, DependenceGraph, DependenceKind};
use list::{Goal, Lister};
use pressure::Units;
pub use resources::Reservations;

/// The list scheduler.
pub const SCHEDULE: Pass =
    Pass::optional("schedule", "orders instructions to need fewer registers and to wait less", run);

/// The most instructions that are ordered together.
const WINDOW: usize = 192;
/// The fewest among which there is a choice.
const MIN_RUN: usize = 4;
/// The fewest that are likely to run out of registers by their own doing.
const MIN_CROWDED_RUN: usize = 24;
/// With packets, a run this long is worth scheduling wherever it is, and worth every register.
const LONG_RUN: usize = 32;
/// With packets, a spill mostly takes a free slot. A cycle then counts as much as one unit too many during
/// this many instructions, and a run that spills anyway may take this many units more.
const CYCLE_WEIGHT: i32 = 64;
const SPILL_SLACK: i32 = 3;
/// How far before its reader a condition may be set for the two to move as one.
const MAX_CONDITION_SPAN: usize = 8;

#[derive(Default)]
struct Scratch {
    lister: Lister,
    run: Vec<Inst>,
    is_joined: Vec<bool>,
}

/// The register units of each bank, by how freely a schedule may use them.
struct Budget {
    all: Units,
    /// Those that a loop of one block can count on: most of those that cost no bytes.
    in_loop: Units,
    /// Those that any code can count on: half of those that need no saving either.
    anywhere: Units,
}

impl Budget {
    fn new(func: &Function, context: &Context<'_>) -> Budget {
        let registers = context.subtarget.registers(func);
        let quarters = |set: UnitSet, quarters: i32| {
            let count = |units| (set & UnitSet::EMPTY.with(units)).len() as i32 * quarters / 4;
            func.machine.banks.iter().map(|bank| count(bank.units.clone())).collect()
        };
        let cheap = registers.allocatable - registers.costly;
        let mut budget = Budget {
            all: quarters(registers.allocatable, 4),
            in_loop: quarters(cheap, 3),
            anywhere: quarters(cheap - registers.callee_saved, 2),
        };
        for bank in 0..budget.all.len() {
            if let Some(units) = context.subtarget.schedule().register_budget(defuse_mir::Bank(bank as u8)) {
                for limits in [&mut budget.all, &mut budget.in_loop, &mut budget.anywhere] {
                    limits[bank] = limits[bank].min(units as i32);
                }
            }
        }
        budget
    }
}

struct Scheduler<'a> {
    model: IssueModel,
    loops: &'a Loops,
    budget: Option<Budget>,
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let Some(model) = context.subtarget.schedule().issue_model() else { return Ok(()) };
    let (cfg, loops) = (context.analyses.cfg(func), context.analyses.loops(func));
    let is_small = func.attributes.optimize_size || func.attributes.minimize_size;
    let is_innermost = |current: Loop| loops.own_blocks(current).len() == loops.blocks(current).len();
    let mut scheduler = Scheduler { model, loops: &loops, budget: None };
    context.with_scratch(|scratch: &mut Scratch, context| {
        for &block in cfg.order() {
            let minds_cycles =
                !is_small && (model.stalls || loops.innermost(block).is_some_and(is_innermost));
            let mut next = func.first_inst(block);
            while next.is_some() {
                next = take_run(func, next, &mut scratch.run);
                let minds_cycles =
                    minds_cycles || !is_small && model.has_packets && scratch.run.len() >= LONG_RUN;
                if scratch.run.len() >= if minds_cycles { MIN_RUN } else { MIN_CROWDED_RUN }
                    && let Some(counter) = scheduler.improve(func, context, block, minds_cycles, scratch)
                {
                    apply(func, &scratch.run, &scratch.lister.order);
                    context.count(counter);
                }
            }
        }
    });
    Ok(())
}

/// Fills `run` from `next` on, up to and with the first instruction that nothing should cross. Gives
/// the one after that.
fn take_run(func: &Function, mut next: Option<Inst>, run: &mut Vec<Inst>) -> Option<Inst> {
    run.clear();
    while let Some(inst) = next {
        next = func.next_inst(inst);
        run.push(inst);
        let is_boundary = match func.desc(inst) {
            Some(desc) => desc.effects.contains(Effects::CALL),
            None => matches!(func.op(inst), Op::LandingPad | Op::Entry | Op::InlineAsm),
        };
        if (is_boundary || run.len() >= WINDOW) && !func.flags(inst).contains(Flags::BUNDLED) {
            break;
        }
    }
    next
}

/// Moves the instructions of `run` into `order`, which ends with the same one.
fn apply(func: &mut Function, run: &[Inst], order: &[usize]) {
    for pair in order.windows(2).rev() {
        let (inst, next) = (run[pair[0]], run[pair[1]]);
        if func.next_inst(inst) != Some(next) {
            func.move_inst(inst, Position::Before(next));
        }
    }
}

impl Scheduler<'_> {
    /// Looks for a better order of the run in `scratch`. If it leaves one there, it names the counter.
    fn improve(
        &mut self,
        func: &Function,
        context: &Context<'_>,
        block: Block,
        minds_cycles: bool,
        scratch: &mut Scratch,
    ) -> Option<&'static str> {
        let Scratch { lister, run, is_joined } = scratch;
        let budget = self.budget.get_or_insert_with(|| Budget::new(func, context));
        let around = self.loops.innermost(block);
        lister.pressure.build(func, run, |value| {
            around
                .zip(func.def_block(value))
                .is_some_and(|(current, home)| !self.loops.contains(current, home))
        });
        lister.keep_order(run.len());
        let excess = lister.excess(&budget.all);
        if excess == 0 && !minds_cycles || run.len() > DependenceGraph::MAX_NODES {
            return None;
        }
        lister.graph.build(func, context, run);
        if excess != 0 {
            let peak = lister.pressure.peak.clone();
            find_joins(func, context, run, is_joined);
            lister.reorder(self.model, is_joined, Goal::Registers, &budget.all);
            let is_better = lister.excess(&budget.all) < excess
                && lister
                    .pressure
                    .peak
                    .iter()
                    .zip(&peak)
                    .zip(&budget.all)
                    .all(|((new, old), all)| new <= old.max(all));
            if self.model.has_packets && minds_cycles {
                if !is_better {
                    lister.keep_order(run.len());
                }
                if overlap_despite_spills(lister, self.model, is_joined, &budget.all) {
                    return Some("schedule.cycles-saved");
                }
            }
            return is_better.then_some("schedule.registers-saved");
        }

        let (cycles, _) = Some(lister.cycles(self.model)).filter(|&(_, waits)| waits != 0)?;
        let is_whole_loop = around.is_some_and(|current| self.loops.blocks(current).len() == 1)
            && func.first_inst(block) == run.first().copied()
            && func.last_inst(block) == run.last().copied();
        let is_long = self.model.has_packets && run.len() >= LONG_RUN;
        let free = if is_long {
            &budget.all
        } else if is_whole_loop {
            &budget.in_loop
        } else {
            &budget.anywhere
        };
        let limits: Units =
            lister.pressure.peak.iter().zip(free).map(|(&peak, &free)| peak.max(free)).collect();
        find_joins(func, context, run, is_joined);
        lister.reorder(self.model, is_joined, Goal::Cycles, &limits);
        (lister.cycles(self.model).0 < cycles && lister.excess(&limits) == 0)
            .then_some("schedule.cycles-saved")
    }
}

/// Replaces the order of a run that needs more than the registers `all` by one for fewer cycles, if those
/// outweigh its further spills.
fn overlap_despite_spills(lister: &mut Lister, model: IssueModel, is_joined: &[bool], all: &[i32]) -> bool {
    let cost = |lister: &mut Lister| CYCLE_WEIGHT * lister.cycles(model).0 as i32 + lister.excess(all);
    let (before, kept) = (cost(lister), lister.order.clone());
    let limits: Units =
        lister.pressure.peak.iter().zip(all).map(|(&peak, &all)| peak.max(all) + SPILL_SLACK).collect();
    lister.reorder(model, is_joined, Goal::Cycles, &limits);
    let is_better = cost(lister) < before;
    if !is_better {
        lister.order = kept;
    }
    is_better
}

/// Says of each instruction of `run` whether it stays with the next.
fn find_joins(func: &Function, context: &Context<'_>, run: &[Inst], is_joined: &mut Vec<bool>) {
    let hooks = context.subtarget.schedule();
    is_joined.clear();
    for (at, &inst) in run.iter().enumerate() {
        let is_kept = run.get(at + 1).is_some_and(|&next| hooks.stays_with_next(func, inst, next));
        is_joined.push(is_kept || func.flags(inst).contains(Flags::BUNDLED));
        // Nothing may come between a condition and its reader that was not there: it would have to
        // leave the condition alone, which can take a longer encoding.
        for condition in func.args(inst).filter(|&arg| is_condition(func, arg.into())) {
            let start = at.saturating_sub(MAX_CONDITION_SPAN);
            if let Some(def) = run[start..at].iter().position(|&def| Some(def) == func.def_inst(condition)) {
                is_joined[start + def..at].fill(true);
            }
        }
    }
}
