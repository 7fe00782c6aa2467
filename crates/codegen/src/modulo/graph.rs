//! The dependences of a loop's body, within an iteration and from one to a later one.

use defuse_mir::{Block, Edge, Effects, Function, HashMap, Inst, Op, Value};
use defuse_target::{Context, IssueModel, Timing};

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
    incoming: Vec<Vec<usize>>,
    outgoing: Vec<Vec<usize>>,
    pub(super) nodes: HashMap<Inst, usize>,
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
            floating: vec![None; count],
            dependences: Vec::new(),
            incoming: vec![Vec::new(); count],
            outgoing: vec![Vec::new(); count],
        };
        memory::add_dependences(&mut graph, func, context);
        graph.add_values(func, context);
        let mut with_ties = graph.clone();
        with_ties.order_ties();
        graph.index();
        with_ties.index();
        // The allocator copies a tied input that is still needed, which is cheaper than a long recurrence.
        let bound = with_ties.recurrence_bound(graph.all());
        let copying_pays = bound > super::place::resource_bound(&graph, model) + 1
            && bound > graph.recurrence_bound(graph.all()) + 1;
        Ok(if copying_pays { graph } else { with_ties })
    }

    fn index(&mut self) {
        self.dependences.sort_by_key(|edge| edge.to);
        for (number, edge) in self.dependences.iter().enumerate() {
            self.incoming[edge.to].push(number);
            self.outgoing[edge.from].push(number);
        }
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
        let longest = |node| self.outgoing(node).map(|edge| edge.latency).max().unwrap_or(0);
        let (mut low, mut high) = (1, members(set).map(longest).sum::<i32>());
        while low < high {
            let middle = low.midpoint(high);
            if self.earliest_starts(set, middle).is_some() { high = middle } else { low = middle + 1 }
        }
        low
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
