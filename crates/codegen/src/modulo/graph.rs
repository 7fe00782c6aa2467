//! The dependences of a loop's body, within an iteration and from one to a later one.

use defuse_mir::{Block, Edge, Effects, Function, HashMap, Inst, Op, Value};
use defuse_target::{Context, IssueModel, Timing};
use smallvec::SmallVec;

use super::Refusal;
use super::memory::{self, Floating};
use crate::machine::is_condition;

/// The most instructions of a body, so that a set of them is one number.
pub(super) const MAX_NODES: usize = Nodes::BITS as usize;

pub(super) type Nodes = u128;

pub(super) fn members(mut set: Nodes) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let node = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(node)
    })
}

/// `to` starts at least `latency` cycles after the `from` of `distance` iterations earlier.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dependence {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) latency: i32,
    pub(super) distance: i32,
}

impl Dependence {
    /// The least that `to` is scheduled after `from`, at this interval.
    pub(super) fn gap(&self, interval: i32) -> i32 {
        self.latency - self.distance * interval
    }
}

/// An input of a node that some node computes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Read {
    pub(super) reader: usize,
    pub(super) writer: usize,
    pub(super) value: Value,
    /// How many iterations earlier: the number of parameters that it passes through.
    pub(super) distance: i32,
    /// The result of the reader that takes its register.
    pub(super) tied_to: Option<Value>,
}

#[derive(Clone)]
pub(super) struct LoopGraph {
    pub(super) body: Block,
    pub(super) back: Edge,
    /// The nodes: the body without its terminator.
    pub(super) insts: Vec<Inst>,
    pub(super) timings: Vec<Timing>,
    pub(super) reads: Vec<Read>,
    /// For each node, whether it can take its base from any iteration.
    pub(super) floating: Vec<Option<Floating>>,
    /// By rising `to`.
    pub(super) dependences: Vec<Dependence>,
    /// For each node, the numbers of the dependences that lead to it, and of those that leave it.
    incoming: Vec<SmallVec<[usize; 4]>>,
    outgoing: Vec<SmallVec<[usize; 4]>>,
    pub(super) nodes: HashMap<Inst, usize>,
    /// The least intervals that the resources and the recurrences allow.
    pub(super) bounds: [i32; 2],
}

impl LoopGraph {
    pub(super) fn new(
        func: &mut Function,
        context: &Context<'_>,
        model: IssueModel,
        body: Block,
    ) -> Result<LoopGraph, Refusal> {
        let mut insts: Vec<Inst> = func.insts(body).take(MAX_NODES + 2).collect();
        if insts.len() > MAX_NODES + 1 || func.params(body).len() > MAX_NODES {
            return Err(Refusal::TooLong);
        }
        insts.pop();
        insts.iter().try_for_each(|&inst| check(func, inst))?;
        let (hooks, count) = (context.subtarget.schedule(), insts.len());
        let mut graph = LoopGraph {
            body,
            back: func.successor(body, 0),
            timings: insts.iter().map(|&inst| hooks.timing(func, inst)).collect(),
            nodes: insts.iter().enumerate().map(|(node, &inst)| (inst, node)).collect(),
            insts,
            reads: Vec::new(),
            bounds: [1; 2],
            floating: vec![None; count],
            dependences: Vec::new(),
            incoming: Vec::new(),
            outgoing: Vec::new(),
        };
        memory::add_dependences(&mut graph, func, context);
        graph.add_values(func, context);
        let loose = graph.dependences.len();
        graph.order_ties();
        let without_ties = (graph.dependences.len() > loose).then(|| graph.dependences[..loose].to_vec());
        graph.finish(model);
        // The allocator copies a tied input that is still needed, which is cheaper than a long recurrence.
        if let Some(dependences) = without_ties.filter(|_| graph.bounds[1] > graph.bounds[0] + 1) {
            let mut copying = LoopGraph { dependences, ..graph.clone() };
            copying.finish(model);
            if copying.bounds[1] + 1 < graph.bounds[1] {
                return Ok(copying);
            }
        }
        Ok(graph)
    }

    fn finish(&mut self, model: IssueModel) {
        (self.incoming, self.outgoing) =
            (vec![SmallVec::new(); self.len()], vec![SmallVec::new(); self.len()]);
        self.dependences.sort_by_key(|edge| edge.to);
        for (number, edge) in self.dependences.iter().enumerate() {
            self.incoming[edge.to].push(number);
            self.outgoing[edge.from].push(number);
        }
        self.bounds = [super::place::resource_bound(self, model), self.recurrence_bound(self.all())];
    }

    pub(super) fn len(&self) -> usize {
        self.insts.len()
    }

    pub(super) fn all(&self) -> Nodes {
        Nodes::MAX.checked_shr((MAX_NODES - self.len()) as u32).unwrap_or(0)
    }

    pub(super) fn incoming(&self, node: usize) -> impl Iterator<Item = &Dependence> {
        self.incoming[node].iter().map(|&number| &self.dependences[number])
    }

    pub(super) fn outgoing(&self, node: usize) -> impl Iterator<Item = &Dependence> {
        self.outgoing[node].iter().map(|&number| &self.dependences[number])
    }

    /// The position of `value` among the body's parameters.
    pub(super) fn param_index(&self, func: &Function, value: Value) -> Option<usize> {
        func.def_inst(value)
            .is_none()
            .then(|| func.params(self.body).iter().position(|&param| param == value))?
    }

    /// The node and result that `value` is, and from how many iterations earlier.
    pub(super) fn source(&self, func: &Function, mut value: Value) -> Option<(usize, Value, i32)> {
        for distance in 0..=func.params(self.body).len() as i32 {
            match self.param_index(func, value) {
                Some(index) => value = func.edge_arg(self.back, index),
                None => return Some((*self.nodes.get(&func.def_inst(value)?)?, value, distance)),
            }
        }
        None
    }

    fn add_values(&mut self, func: &Function, context: &Context<'_>) {
        for (reader, &inst) in self.insts.iter().enumerate() {
            for input in
                (0..func.uses(inst).len()).filter(|&at| self.floating[reader].is_none_or(|it| it.input != at))
            {
                let operand = func.input(inst, input);
                let Some((writer, value, distance)) = operand.as_value().and_then(|it| self.source(func, it))
                else {
                    continue;
                };
                let result = func.results(self.insts[writer]).position(|it| it == value).unwrap_or_default();
                let (def, timing) = ((self.insts[writer], result), self.timings[writer]);
                let latency = context
                    .subtarget
                    .schedule()
                    .operand_latency(func, def, (inst, input), timing.latency)
                    .into();
                self.dependences.push(Dependence { from: writer, to: reader, latency, distance });
                let tied_to = operand.tied_to().map(|def| func.nth_result(inst, def));
                self.reads.push(Read { reader, writer, value, distance, tied_to });
            }
        }
    }

    /// A tied input is overwritten, so its other readers come first wherever they did before.
    fn order_ties(&mut self) {
        for tied in self.reads.iter().filter(|read| read.tied_to.is_some()) {
            for other in self.reads.iter().filter(|other| other.value == tied.value) {
                if (other.distance, other.reader) < (tied.distance, tied.reader)
                    && other.reader != tied.reader
                {
                    let distance = tied.distance - other.distance;
                    self.dependences.push(Dependence {
                        from: other.reader,
                        to: tied.reader,
                        latency: 0,
                        distance,
                    });
                }
            }
        }
    }

    /// The earliest start of each node of `set` at `interval`, unless a recurrence among them needs a longer one.
    pub(super) fn earliest_starts(&self, set: Nodes, interval: i32) -> Option<Vec<i32>> {
        let mut starts = vec![0; self.len()];
        let edges = || self.dependences.iter().filter(|edge| set >> edge.from & set >> edge.to & 1 != 0);
        // A round follows every path that goes forwards, so one is needed for each step backwards.
        let targets =
            edges().filter(|edge| edge.from >= edge.to).fold(0, |set: Nodes, edge| set | 1 << edge.to);
        for _ in 0..targets.count_ones() + 2 {
            let mut has_changed = false;
            for edge in edges() {
                let start = starts[edge.from] + edge.gap(interval);
                has_changed |= start > starts[edge.to];
                starts[edge.to] = starts[edge.to].max(start);
            }
            if !has_changed {
                return Some(starts);
            }
        }
        None
    }

    /// The least interval that the recurrences within `set` allow.
    pub(super) fn recurrence_bound(&self, set: Nodes) -> i32 {
        let edges = || self.dependences.iter().filter(|edge| set >> edge.from & set >> edge.to & 1 != 0);
        let carried = || edges().filter(|edge| edge.distance != 0 && edge.from >= edge.to);
        // The cycles with one step backwards are quick to measure, and seldom is another one tighter.
        let (mut bound, mut paths) = (1, vec![None; self.len()]);
        for first in members(carried().fold(0, |set, edge| set | 1 << edge.to)) {
            paths.fill(None);
            paths[first] = Some(0);
            for node in members(set >> first << first).skip(1) {
                let within = self.incoming(node).filter(|edge| edge.distance == 0);
                paths[node] = within.filter_map(|edge| Some(paths[edge.from]? + edge.latency)).max();
            }
            let closing = self.incoming(first).filter(|edge| edge.distance != 0);
            let needs = |edge: &Dependence| {
                Some((paths[edge.from]? + edge.latency + edge.distance - 1) / edge.distance)
            };
            bound = closing.filter_map(needs).fold(bound, i32::max);
        }
        while self.earliest_starts(set, bound).is_none() {
            bound += 1;
        }
        bound
    }
}

/// Refuses what cannot run once more or earlier under another name.
fn check(func: &Function, inst: Inst) -> Result<(), Refusal> {
    let effects = func.effects(inst);
    let is_access = effects.intersects(Effects::READS | Effects::WRITES) && func.mem_info(inst).is_some();
    let allowed = Effects::READS
        | Effects::WRITES
        | Effects::MAY_TRAP
        | if is_access { Effects::ORDERED } else { Effects::empty() };
    if !allowed.contains(effects)
        || !matches!(func.op(inst), Op::Target | Op::Copy | Op::Join | Op::Split | Op::Undef)
    {
        return Err(Refusal::Effects);
    }
    let is_fixed = |&def: &defuse_mir::Operand| def.as_reg().is_some() || is_condition(func, def);
    if func.defs(inst).iter().any(is_fixed) { Err(Refusal::FixedRegister) } else { Ok(()) }
}
