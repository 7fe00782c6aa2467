//! How long the values of a schedule live: how many copies of each there are at once, and whether they fit.

use defuse_mir::{Function, HashMap, IndexMap, UnitSet, Value};
use defuse_target::Context;

use super::graph::{LoopGraph, Nodes, members};
use super::place::Schedule;

/// The registers of a bank that are left for what lives across the loop, if it has four times as many.
const SPARE_UNITS: usize = 3;

/// For each read, the value that was first in its register in that iteration, and the node that wrote it.
fn first_in_register(graph: &LoopGraph) -> Vec<(Value, usize)> {
    let mut taken_over = HashMap::default();
    for read in &graph.reads {
        let first = taken_over.get(&read.value).copied().unwrap_or((read.value, read.writer));
        taken_over.extend(read.tied_to.filter(|_| read.distance == 0).map(|result| (result, first)));
    }
    graph
        .reads
        .iter()
        .map(|read| taken_over.get(&read.value).copied().unwrap_or((read.value, read.writer)))
        .collect()
}

/// For each register that an iteration takes, the first value in it, and the cycles from its write to its last read.
fn spans(graph: &LoopGraph, schedule: &Schedule) -> IndexMap<Value, (i32, i32)> {
    let mut spans = IndexMap::default();
    for (read, (first, writer)) in graph.reads.iter().zip(first_in_register(graph)) {
        let span: &mut (i32, i32) =
            spans.entry(first).or_insert((schedule.times[writer], schedule.times[writer]));
        span.1 = span.1.max(schedule.times[read.reader] + read.distance * schedule.interval);
    }
    spans
}

/// How often the kernel must be repeated for each value to be read before its register is written again.
pub(super) fn copies(graph: &LoopGraph, schedule: &Schedule) -> i32 {
    let longest = spans(graph, schedule).values().map(|(start, end)| end - start).max().unwrap_or(0);
    (longest as u32).div_ceil(schedule.interval as u32).next_power_of_two() as i32
}

/// Whether the kernel and its invariants fit the registers in every cycle.
pub(super) fn fit_registers(
    func: &Function,
    context: &Context<'_>,
    graph: &LoopGraph,
    schedule: &Schedule,
) -> bool {
    let (machine, interval) = (func.machine, schedule.interval);
    let mut needed = vec![vec![0; interval as usize]; machine.banks.len()];
    let inputs = graph.insts.iter().flat_map(|&inst| func.args(inst));
    let invariants =
        inputs.filter(|&value| graph.source(func, value).is_none()).map(|value| (value, (0, interval)));
    let mut spans = spans(graph, schedule);
    spans.extend(invariants);
    for (value, (start, end)) in spans {
        let class = machine.class(func.class(value).expect("a selected value has a class"));
        let rows = &mut needed[usize::from(class.bank.0)];
        (start..end.max(start + 1))
            .for_each(|time| rows[(time % interval) as usize] += usize::from(class.units));
    }
    let allocatable = context.subtarget.registers(func).allocatable;
    machine.banks.iter().zip(needed).all(|(bank, rows)| {
        let units = (allocatable & UnitSet::EMPTY.with(bank.units.clone())).len();
        rows.into_iter()
            .all(|needed| needed + if units >= 4 * SPARE_UNITS { SPARE_UNITS } else { 0 } <= units)
    })
}

/// The nodes in the order of the kernel: by cycle, and within one so that dependences without latency hold, and
/// so that a register is read before it is written again.
pub(super) fn kernel_order(graph: &LoopGraph, schedule: &Schedule) -> Vec<usize> {
    let (times, interval) = (&schedule.times, schedule.interval);
    let (mut must_follow, mut should_follow) = (vec![0 as Nodes; graph.len()], vec![0 as Nodes; graph.len()]);
    for edge in
        graph.dependences.iter().filter(|edge| times[edge.to] + edge.distance * interval == times[edge.from])
    {
        must_follow[edge.to] |= 1 << edge.from;
    }
    for (read, (_, writer)) in graph.reads.iter().zip(first_in_register(graph)) {
        if times[read.reader] + read.distance * interval > times[writer] {
            should_follow[writer] |= 1 << read.reader;
        }
    }
    for (node, floating) in graph.floating.iter().enumerate() {
        floating.iter().for_each(|floating| should_follow[floating.stepper] |= 1 << node);
    }
    let mut order = Vec::with_capacity(graph.len());
    for row in 0..interval {
        let mut left = (0..graph.len())
            .filter(|&node| times[node] % interval == row)
            .fold(0, |set: Nodes, it| set | 1 << it);
        while left != 0 {
            let ready = members(left).filter(|&node| must_follow[node] & left == 0);
            let node = ready.min_by_key(|&node| (should_follow[node] & left & !(1 << node)).count_ones());
            let node = node.expect("every cycle of dependences spans an iteration");
            order.push(node);
            left &= !(1 << node);
        }
    }
    order
}
