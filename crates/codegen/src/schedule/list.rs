//! Orders the nodes of a dependence graph from the last upwards, and measures an order.

use std::ops::Range;

use defuse_target::IssueModel;

use super::pressure::Pressure;
use super::{DependenceGraph, Reservations};

/// How many of the groups that became ready last are weighed at each step.
const MAX_CHOICES: usize = 16;

/// What an order is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
    /// The fewest live registers: one expression is finished before the next is begun.
    Registers,
    /// The fewest cycles, within the limits on registers.
    Cycles,
}

/// Consecutive nodes that move as one.
#[derive(Clone, Debug)]
struct Group {
    nodes: Range<usize>,
    /// The edges to it from groups that are not placed yet.
    waiting: u32,
    /// The longest chain of latencies from the top of the run to its start.
    depth: usize,
    /// The fewest cycles before the end at which its results come in time.
    earliest: usize,
}

#[derive(Debug, Default)]
pub(super) struct Lister {
    pub(super) graph: DependenceGraph,
    pub(super) pressure: Pressure,
    /// The nodes, first to last.
    pub(super) order: Vec<usize>,
    reservations: Reservations,
    groups: Vec<Group>,
    group_of: Vec<usize>,
    ready: Vec<usize>,
    starts: Vec<usize>,
}

impl Lister {
    /// Makes the order that of the program, for `count` nodes.
    pub(super) fn keep_order(&mut self, count: usize) {
        self.order.clear();
        self.order.extend(0..count);
    }

    /// The cycle in which the last node starts on a processor that issues in order, and how many of the
    /// cycles before that are spent waiting for operands.
    pub(super) fn cycles(&mut self, model: IssueModel) -> (usize, usize) {
        self.reservations.reset(model, None);
        self.starts.resize(self.graph.len(), 0);
        let (mut cycle, mut waits) = (0, 0);
        for &node in &self.order {
            let arrivals = self
                .graph
                .dependences(node)
                .iter()
                .map(|edge| self.starts[edge.on] + usize::from(edge.latency));
            let earliest = arrivals.fold(cycle, usize::max);
            waits += earliest - cycle;
            cycle = self.reservations.reserve_from(earliest, self.graph.timing(node)).unwrap_or(earliest);
            self.starts[node] = cycle;
        }
        (cycle, waits)
    }

    /// The units beyond `limits`, summed over the nodes. Leaves the peak in `pressure`.
    pub(super) fn excess(&mut self, limits: &[i32]) -> i32 {
        self.pressure.restart();
        let mut excess = 0;
        for &node in self.order.iter().rev() {
            self.pressure.place(node);
            excess +=
                self.pressure.live.iter().zip(limits).map(|(live, limit)| (live - limit).max(0)).sum::<i32>();
        }
        excess
    }

    /// Divides the nodes into groups; `is_joined[n]` says that node `n` stays with the next.
    fn form_groups(&mut self, is_joined: &[bool]) {
        self.groups.clear();
        self.group_of.clear();
        self.starts.clear();
        for node in 0..self.graph.len() {
            if node == 0 || !is_joined[node - 1] {
                self.groups.push(Group { nodes: node..node, waiting: 0, depth: 0, earliest: 0 });
            }
            let own = self.groups.len() - 1;
            self.group_of.push(own);
            let mut depth = 0;
            for edge in self.graph.dependences(node) {
                depth = depth.max(self.starts[edge.on] + usize::from(edge.latency));
                self.groups[self.group_of[edge.on]].waiting += u32::from(self.group_of[edge.on] != own);
            }
            self.starts.push(depth);
            let group = &mut self.groups[own];
            (group.nodes.end, group.depth) = (node + 1, group.depth.max(depth));
        }
    }

    /// Finds an order for `goal`, in which the last group stays last.
    pub(super) fn reorder(&mut self, model: IssueModel, is_joined: &[bool], goal: Goal, limits: &[i32]) {
        self.form_groups(is_joined);
        self.reservations.reset(model, None);
        self.pressure.restart();
        self.order.clear();
        self.ready.clear();
        let last = self.groups.len() - 1;
        self.ready.extend((0..last).filter(|&group| self.groups[group].waiting == 0));
        let mut cycle = self.place(last, 0);
        while !self.ready.is_empty() {
            let at = self.best(cycle, goal, limits);
            let group = self.ready.remove(at);
            cycle = self.place(group, cycle);
        }
        self.order.reverse();
    }

    /// The entry of the ready list that had best come next.
    fn best(&self, cycle: usize, goal: Goal, limits: &[i32]) -> usize {
        let choices = self.ready.len().saturating_sub(MAX_CHOICES)..self.ready.len();
        let (mut best, mut lowest) = (choices.start, [i32::MAX; 4]);
        if choices.len() == 1 {
            return best;
        }
        let is_tight =
            self.pressure.live.iter().zip(limits).any(|(live, &limit)| live + self.pressure.widest > limit);
        for at in choices.rev() {
            let group = &self.groups[self.ready[at]];
            let changes = || self.pressure.changes(group.nodes.clone());
            let rank = if goal == Goal::Registers {
                [changes().map(|change| change.1).sum::<i32>().min(0), -(at as i32), 0, 0]
            } else {
                // The parts that are dear to find can only make it worse.
                let wait = group.earliest.saturating_sub(cycle) as i32;
                let mut rank = [0, wait, -(group.depth as i32), -(group.nodes.start as i32)];
                if rank > lowest {
                    continue;
                }
                if is_tight {
                    // A bank with less than one more value's room counts.
                    let counts =
                        |&(bank, units): &(usize, i32)| self.pressure.live[bank] + units.abs() > limits[bank];
                    rank[0] = changes().filter(counts).map(|change| change.1).sum::<i32>().max(0);
                }
                if wait == 0 && !self.reservations.fits(cycle, self.graph.timing(group.nodes.end - 1)) {
                    rank[1] = 1;
                }
                rank
            };
            if rank < lowest {
                (best, lowest) = (at, rank);
            }
        }
        best
    }

    /// Places `group` no fewer than `cycle` cycles before the end, and gives the cycle of its first node.
    fn place(&mut self, group: usize, mut cycle: usize) -> usize {
        cycle = cycle.max(self.groups[group].earliest);
        for node in self.groups[group].nodes.clone().rev() {
            cycle = self.reservations.reserve_from(cycle, self.graph.timing(node)).unwrap_or(cycle);
            self.pressure.place(node);
            self.order.push(node);
            for edge in self.graph.dependences(node).iter().filter(|edge| self.group_of[edge.on] != group) {
                let earlier = &mut self.groups[self.group_of[edge.on]];
                // The members after the definition already stand between it and this use.
                let covered = (earlier.nodes.end - 1 - edge.on) / 2;
                earlier.earliest =
                    earlier.earliest.max((cycle + usize::from(edge.latency)).saturating_sub(covered));
                earlier.waiting -= 1;
                if earlier.waiting == 0 {
                    self.ready.push(self.group_of[edge.on]);
                }
            }
        }
        cycle
    }
}
