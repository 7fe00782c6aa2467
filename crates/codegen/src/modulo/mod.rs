//! Software pipelining: starts an iteration of a loop before the earlier ones have ended.
//!
//! Needs and keeps: machine SSA. It takes counted loops of one block, on targets with
//! [`PipelineHooks`](defuse_target::PipelineHooks).
//! Method: the interval between iterations starts at the larger of the resource and recurrence bounds, and rises
//! until swing modulo scheduling (Llosa and others) finds a schedule whose values fit the registers. That is checked
//! by itself, and expanded into a prologue, a kernel and an epilogue. The kernel is repeated until no value needs
//! a move (Lam's modulo variable expansion), and the original loop runs short trips and the remainder.

mod expand;
mod graph;
mod lifetimes;
mod memory;
mod order;
mod place;

use std::fmt;

use defuse_mir::{Block, Edge, Function, Inst, Result};
use defuse_target::{Context, IssueModel, Pass, PipelineHooks, TripCount};

use graph::LoopGraph;
use place::Schedule;

/// The software pipeliner.
pub const MODULO_SCHEDULE: Pass =
    Pass::optional("modulo-schedule", "overlaps the iterations of counted loops", run);

/// The most stages, and the most copies of the kernel.
const MAX_STAGES: i32 = 4;
const MAX_COPIES: i32 = 4;
/// How many intervals are tried from the bound up.
const MAX_TRIES: usize = 6;
/// A loop that is known to run less often than this ends before the overlap has paid for its start.
const MIN_TRIPS: u32 = 8;

/// Why a loop stays as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Refusal {
    ForSize,
    SeveralBlocks,
    NotCounted,
    FewTrips,
    TooLong,
    Effects,
    FixedRegister,
    NoGain { bound: i32, plain: i32 },
    NoSchedule { bound: i32, plain: i32 },
    Registers { bound: i32 },
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::ForSize => out.write_str("the function is to be small"),
            Refusal::SeveralBlocks => out.write_str("it has several blocks"),
            Refusal::NotCounted => out.write_str("it is not a counted loop"),
            Refusal::FewTrips => write!(out, "it runs fewer than {MIN_TRIPS} times"),
            Refusal::TooLong => write!(out, "it has more than {} instructions", graph::MAX_NODES),
            Refusal::Effects => out.write_str("it has a call or an unknown effect"),
            Refusal::FixedRegister => out.write_str("it writes a register that cannot be renamed"),
            Refusal::NoGain { bound, plain } => write!(out, "bound {bound}, and it takes {plain} as it is"),
            Refusal::NoSchedule { bound, plain } => {
                write!(out, "bound {bound}, but no interval was found that is well below {plain}")
            }
            Refusal::Registers { bound } => {
                write!(out, "bound {bound}, but the overlap needs too many registers")
            }
        }
    }
}

/// A counted loop of one block.
struct Site {
    body: Block,
    /// The edge from the preheader, which holds `start`.
    entry: Edge,
    start: Inst,
    count: TripCount,
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let (Some(hooks), Some(model)) =
        (context.subtarget.pipelining(), context.subtarget.schedule().issue_model())
    else {
        return Ok(());
    };
    let loops = context.analyses.loops(func);
    for current in loops.iter().filter(|&it| loops.own_blocks(it).len() == loops.blocks(it).len()) {
        let body = loops.header(current);
        let planned = site(func, hooks, body, loops.blocks(current).len()).and_then(|site| {
            let graph = LoopGraph::new(func, context, model, body)?;
            Ok((schedule(func, context, &graph, model)?, graph, site))
        });
        let name = context.module.symbol(func.symbol).display_name();
        match planned {
            Ok((schedule, graph, site)) => {
                let (Schedule { interval, copies, .. }, [resources, recurrences]) = (&schedule, graph.bounds);
                context.remark(format_args!(
                    "modulo-schedule: @{name} {body}: bound {} (resources {resources}, recurrences {recurrences}), \
                     interval {interval}, stages {}, kernel copies {copies}",
                    resources.max(recurrences),
                    schedule.stages(),
                ));
                context.count("modulo-schedule.pipelined");
                context.count_many("modulo-schedule.kernels-repeated", (*copies > 1).into());
                expand::run(func, hooks, context.subtarget.peephole(), &site, &graph, &schedule);
            }
            Err(refusal) => {
                context.remark(format_args!("modulo-schedule: @{name} {body}: left alone: {refusal}"))
            }
        }
    }
    Ok(())
}

fn site(func: &Function, hooks: &dyn PipelineHooks, body: Block, blocks: usize) -> Result<Site, Refusal> {
    if func.attributes.optimize_size || func.attributes.minimize_size {
        return Err(Refusal::ForSize);
    }
    if blocks != 1 {
        return Err(Refusal::SeveralBlocks);
    }
    let is_counted =
        hooks.ends_counted_loop(func, func.terminator(body)) && func.predecessor_count(body) == 2;
    let entry = func.predecessors(body).find(|&edge| is_counted && func.edge_source(edge) != body);
    let entry = entry
        .filter(|&edge| func.successors(func.edge_source(edge)).len() == 1)
        .ok_or(Refusal::NotCounted)?;
    let (start, count) = (func.insts_rev(func.edge_source(entry)))
        .find_map(|inst| Some((inst, hooks.trip_count(func, inst)?)))
        .ok_or(Refusal::NotCounted)?;
    match count {
        TripCount::Known(..MIN_TRIPS) | TripCount::Computed { at_most: Some(..MIN_TRIPS), .. } => {
            Err(Refusal::FewTrips)
        }
        _ => Ok(Site { body, entry, start, count }),
    }
}

fn schedule(
    func: &Function,
    context: &Context<'_>,
    graph: &LoopGraph,
    model: IssueModel,
) -> Result<Schedule, Refusal> {
    let (bound, plain) = (graph.bounds[0].max(graph.bounds[1]), place::plain_interval(graph, model));
    // A second copy of the loop must save at least a sixteenth.
    let longest = plain - (plain as u32).div_ceil(16) as i32;
    if bound > longest {
        return Err(Refusal::NoGain { bound, plain });
    }
    let (mut refusal, sets) = (Refusal::NoSchedule { bound, plain }, order::node_sets(graph));
    // An iteration must also fit in its stages.
    let length = graph.earliest_starts(graph.all(), plain).into_iter().flatten().max().unwrap_or(0);
    for interval in (bound.max(length / MAX_STAGES + 1)..=longest).take(MAX_TRIES) {
        for times in place::attempts(graph, model, interval, &sets) {
            let mut schedule = Schedule { interval, times, copies: 1 };
            assert!(schedule.is_valid(graph, model), "the schedule breaks a dependence or a resource");
            schedule.copies = lifetimes::copies(graph, &schedule);
            if schedule.stages() > MAX_STAGES || schedule.copies > MAX_COPIES {
                continue;
            }
            if lifetimes::fit_registers(func, context, graph, &schedule) {
                return Ok(schedule);
            }
            refusal = Refusal::Registers { bound };
        }
    }
    Err(refusal)
}
