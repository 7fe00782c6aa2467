//! The dependences through memory, in both directions across iterations.
//!
//! Two accesses are taken to meet in the same iteration and in the next, unless they lie in distinct objects, or
//! have a common base whose stride and their widths say exactly when they do.

use defuse_mir::analysis::Location;
use defuse_mir::{Effects, Function, Inst, Value};
use defuse_target::{Context, PeepholeHooks, Update};

use super::MAX_STAGES;
use super::graph::{Dependence, LoopGraph};

/// An access whose base is a pointer with one step in each iteration. It need not wait for that step or hold it
/// up: it takes the pointer as it finds it, and makes up the difference in its offset.
#[derive(Clone, Copy, Debug)]
pub(super) struct Floating {
    /// The number of the input that is the base.
    pub(super) input: usize,
    /// The position of the parameter that is the pointer, and the node that steps it.
    pub(super) pointer: usize,
    pub(super) stepper: usize,
    pub(super) stride: i64,
    /// The distance of the access from the parameter in its own iteration.
    pub(super) offset: i64,
}

/// The bytes at `offset` from `root`, which moves by `stride` in each iteration.
#[derive(Clone, Copy, Debug)]
struct Stream {
    root: Value,
    offset: i64,
    stride: i64,
}

struct Access {
    node: usize,
    effects: Effects,
    location: Option<Location>,
    stream: Option<Stream>,
}

struct Tracer<'a> {
    func: &'a Function,
    hooks: &'a dyn PeepholeHooks,
    graph: &'a LoopGraph,
}

impl Tracer<'_> {
    /// The value that `value` is a number away from, that number, and how many steps of the body lie between.
    fn trace(&self, mut value: Value) -> (Value, i64, usize) {
        let (func, mut offset, mut steps) = (self.func, 0i64, 0);
        while let Some(def) = func.def_inst(value).filter(|def| self.graph.nodes.contains_key(def)) {
            let stepping = || {
                let (input, _, step) = self.hooks.as_stepping_access(func, def)?;
                (func.nth_result(def, func.uses(def)[input].tied_to()?) == value)
                    .then(|| (func.arg(def, input), step))
            };
            let Some((base, step)) = self.hooks.as_increment(func, def).or_else(stepping) else { break };
            (value, offset, steps) = (base, offset + step, steps + 1);
        }
        (value, offset, steps)
    }

    fn stream(&self, inst: Inst) -> Option<Stream> {
        let stepping = self.hooks.as_stepping_access(self.func, inst);
        let stepping =
            stepping.map(|(input, update, step)| (input, if update == Update::Before { step } else { 0 }));
        let (input, extra) = self.hooks.base_and_offset(self.func, inst).or(stepping)?;
        let (root, offset, _) = self.trace(self.func.input(inst, input).as_value()?);
        let stride = match self.graph.param_index(self.func, root) {
            Some(index) => {
                Some(self.trace(self.func.edge_arg(self.graph.back, index))).filter(|next| next.0 == root)?.1
            }
            None if self.func.def_block(root) == Some(self.graph.body) => return None,
            None => 0,
        };
        // Small numbers cannot wrap round the address space within the iterations that overlap.
        let is_small = |number: i64| number.unsigned_abs() < 1 << 24;
        (is_small(offset + extra) && is_small(stride)).then_some(Stream {
            root,
            offset: offset + extra,
            stride,
        })
    }

    fn floating(&self, inst: Inst, stream: Stream) -> Option<Floating> {
        let (input, _) = self.hooks.base_and_offset(self.func, inst)?;
        let pointer = self.graph.param_index(self.func, stream.root)?;
        let next = self.func.edge_arg(self.graph.back, pointer);
        let stepper = self.graph.nodes[&self.func.def_inst(next).filter(|_| self.trace(next).2 == 1)?];
        Some(Floating { input, pointer, stepper, stride: stream.stride, offset: stream.offset })
    }
}

/// Whether every offset that `floating` may come to have can be encoded.
fn reaches(func: &mut Function, hooks: &dyn PeepholeHooks, inst: Inst, floating: Floating) -> bool {
    let Some((_, own)) = hooks.base_and_offset(func, inst) else { return false };
    let stages = i64::from(MAX_STAGES);
    let fits = hooks.set_offset(func, inst, own)
        && (-stages..stages)
            .all(|ahead| hooks.set_offset(func, inst, floating.offset + ahead * floating.stride));
    hooks.set_offset(func, inst, own);
    fits
}

pub(super) fn add_dependences(graph: &mut LoopGraph, func: &mut Function, context: &Context<'_>) {
    let (hooks, mut accesses) = (context.subtarget.peephole(), Vec::new());
    for node in 0..graph.len() {
        let (inst, effects) = (graph.insts[node], func.effects(graph.insts[node]));
        if effects.intersects(Effects::READS | Effects::WRITES) {
            let tracer = Tracer { func, hooks, graph };
            let stream = tracer.stream(inst);
            let floating = stream.and_then(|stream| tracer.floating(inst, stream));
            graph.floating[node] = floating.filter(|&floating| reaches(func, hooks, inst, floating));
            accesses.push(Access { node, effects, location: Location::of(func, inst), stream });
        }
    }
    for from in &accesses {
        for to in &accesses {
            if let Some(distance) = first_meeting(from, to, func, context) {
                let is_ordered = (from.effects & to.effects).contains(Effects::ORDERED);
                let latency = is_ordered
                    || from.effects.contains(Effects::WRITES) && to.effects.contains(Effects::READS);
                graph.dependences.push(Dependence {
                    from: from.node,
                    to: to.node,
                    latency: latency.into(),
                    distance,
                });
            }
        }
    }
}

/// The fewest iterations after `from` at which `to` must follow it.
fn first_meeting(from: &Access, to: &Access, func: &Function, context: &Context<'_>) -> Option<i32> {
    let (soonest, either) = (i32::from(to.node <= from.node), from.effects | to.effects);
    if either.contains(Effects::ORDERED) {
        return Some(soonest);
    }
    either.contains(Effects::WRITES).then_some(())?;
    let (Some(first), Some(second)) = (&from.location, &to.location) else { return Some(soonest) };
    match (from.stream, to.stream) {
        // Iterations further apart than there are stages never overlap.
        (Some(a), Some(b)) if a.root == b.root => (soonest..=MAX_STAGES).find(|&distance| {
            let start = b.offset + i64::from(distance) * b.stride;
            a.offset < start + i64::from(second.mem.ty.bytes())
                && start < a.offset + i64::from(first.mem.ty.bytes())
        }),
        // A machine instruction's location names no value, so its answer holds across iterations too.
        _ => first.may_alias(second, func, context.module).then_some(soonest),
    }
}
