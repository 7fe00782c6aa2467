//! The order in which swing modulo scheduling places the nodes: the tightest recurrences first, and each node
//! beside those already placed, on one side of them wherever that is possible. Values then live briefly.

use std::cmp::Reverse;

use super::graph::{LoopGraph, Nodes, members};

/// The nodes in sets, the most urgent first. Each holds a recurrence with the paths that join it to earlier sets,
/// and the last what is left.
pub(super) fn node_sets(graph: &LoopGraph) -> Vec<Nodes> {
    let mut reach: Vec<Nodes> =
        (0..graph.len()).map(|it| graph.outgoing(it).fold(0, |set, edge| set | 1 << edge.to)).collect();
    for middle in 0..graph.len() {
        let onwards = reach[middle];
        reach.iter_mut().filter(|set| **set >> middle & 1 != 0).for_each(|set| *set |= onwards);
    }
    let (mut recurrences, mut seen) = (Vec::new(), 0);
    for node in 0..graph.len() {
        let cycle = members(reach[node])
            .filter(|&other| reach[other] >> node & 1 != 0)
            .fold(0, |set: Nodes, it| set | 1 << it);
        // A node that depends only on itself fits anywhere.
        if cycle & !seen != 0 && cycle.count_ones() > 1 {
            recurrences.push((Reverse(graph.recurrence_bound(cycle)), cycle));
            seen |= cycle;
        }
    }
    recurrences.sort_unstable();
    let (mut sets, mut taken) = (Vec::new(), 0);
    for set in recurrences.into_iter().map(|entry| entry.1).chain([graph.all()]) {
        let both = taken | set;
        let after = members(both).fold(0, |all, node| all | reach[node]);
        let between =
            members(after).filter(|&node| reach[node] & both != 0).fold(both, |all, node| all | 1 << node);
        sets.push(between & !taken);
        taken = between;
    }
    sets
}

/// The order for `sets`. A node's `depth` is its earliest start, and its `height` the time from there to the end.
pub(super) fn swing(graph: &LoopGraph, sets: &[Nodes], depth: &[i32], height: &[i32]) -> Vec<usize> {
    // Within an iteration. The ends of a recurrence meet anyway, since it is one set.
    let neighbours = |node: usize, is_downwards: bool| -> Nodes {
        if is_downwards {
            graph.outgoing(node).filter(|edge| edge.distance == 0).fold(0, |set, edge| set | 1 << edge.to)
        } else {
            graph.incoming(node).filter(|edge| edge.distance == 0).fold(0, |set, edge| set | 1 << edge.from)
        }
    };
    // What lies above the ordered nodes, and what below.
    let (mut order, mut frontiers) = (Vec::with_capacity(graph.len()), [0 as Nodes; 2]);
    for &set in sets {
        let (mut left, mut is_downwards) = (set, false);
        while left != 0 {
            if frontiers[usize::from(is_downwards)] & left == 0 {
                is_downwards = !is_downwards && frontiers[1] & left != 0;
            }
            let ready =
                Some(frontiers[usize::from(is_downwards)] & left).filter(|&it| it != 0).unwrap_or(left);
            // The furthest from the end that the sweep heads for, and of those the one with the least room to move.
            let node = members(ready).max_by_key(|&node| match is_downwards {
                true => (height[node], depth[node], -(node as i32)),
                false => (depth[node], height[node], node as i32),
            });
            let node = node.expect("some are left");
            order.push(node);
            left &= !(1 << node);
            frontiers = [frontiers[0] | neighbours(node, false), frontiers[1] | neighbours(node, true)];
        }
    }
    order
}
