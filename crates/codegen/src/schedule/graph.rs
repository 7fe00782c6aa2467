//! The dependences among a run of machine instructions, before or after register allocation.

use std::ops::Range;

use defuse_mir::analysis::Location;
use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Effects, Function, Inst, Operand, Value};
use defuse_target::{Context, Timing};
use smallvec::SmallVec;

/// How many accesses a new one is compared with. The next acts as a fence, which keeps the work linear.
const MAX_ACCESSES: usize = 32;

/// Why one instruction must come after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DependenceKind {
    /// It reads the other's result.
    Data,
    /// It overwrites a register that the other reads.
    Anti,
    /// It overwrites a register that the other writes.
    Output,
    /// The two may access the same bytes, and one of them writes.
    Memory,
    /// One of the two has an effect that keeps its order.
    Order,
}

/// An edge of a [`DependenceGraph`], as seen from its later end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependence {
    /// The earlier node.
    pub on: usize,
    /// The cycles from the start of that node to the earliest start of this one.
    pub latency: u8,
    /// The reason.
    pub kind: DependenceKind,
}

#[derive(Clone, Debug)]
struct Node {
    inst: Inst,
    timing: Timing,
    dependences: Range<usize>,
}

/// Who has used a value or a register unit since it was last written.
#[derive(Clone, Debug, Default)]
struct History {
    /// The number of the build that this belongs to.
    build: u32,
    /// A node and the number of its result.
    writer: Option<(u16, u8)>,
    /// The newest entry in `DependenceGraph::readers`.
    last_reader: Option<u32>,
}

/// What a base register holds: a value, or a unit together with the node that last wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Base {
    Value(Value),
    Unit(usize, Option<(u16, u8)>),
}

#[derive(Clone, Copy, Debug)]
struct Access {
    node: usize,
    writes: bool,
    location: Option<Location>,
    address: Option<(Base, i64)>,
}

/// The orders in which a run of instructions computes the same: those that keep every [`Dependence`].
///
/// Node `n` is the run's instruction number `n`, and depends only on lower nodes. The answer holds for
/// one pass through the run, not across the back edge of a loop. Values of a single bank are ordered as
/// their one register would be, so that no two ever overlap. A tied input, and a parameter whose next
/// value the run computes, is not overwritten sooner than it was, so that no copy becomes necessary.
/// Bundles and the place of a terminator are the user's to keep.
///
/// Time and memory are linear in the length of the run. A graph can be built again to reuse its memory.
#[derive(Debug, Default)]
pub struct DependenceGraph {
    nodes: Vec<Node>,
    dependences: Vec<Dependence>,
    build: u32,
    values: SecondaryMap<Value, History>,
    units: Vec<History>,
    /// Linked lists of a reading node and the entry before it.
    readers: Vec<(u16, Option<u32>)>,
    /// The accesses since `fence`.
    accesses: Vec<Access>,
    /// The last node that no access may cross.
    fence: Option<usize>,
}

impl DependenceGraph {
    /// The most instructions of one graph.
    pub const MAX_NODES: usize = u16::MAX as usize;

    /// Makes this the graph of `insts`, which follow one another in a block of `func`.
    ///
    /// # Panics
    /// If there are more than [`DependenceGraph::MAX_NODES`].
    pub fn build(&mut self, func: &Function, context: &Context<'_>, insts: &[Inst]) {
        assert!(insts.len() <= DependenceGraph::MAX_NODES);
        self.nodes.clear();
        self.dependences.clear();
        self.readers.clear();
        self.accesses.clear();
        self.fence = None;
        self.build += 1;
        let unit_count = func.machine.banks.iter().map(|bank| bank.units.end).max().unwrap_or(0);
        self.units.resize(unit_count, History::default());
        let carried = carried_values(func, insts);
        for &inst in insts {
            let start = self.dependences.len();
            let timing = context.subtarget.schedule().timing(func, inst);
            self.nodes.push(Node { inst, timing, dependences: start..start });
            self.add_effects(func, context, inst);
            self.add_operands(func, context, inst, &carried);
            self.nodes.last_mut().expect("it was just added").dependences.end = self.dependences.len();
        }
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether there are no nodes.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The instruction of `node`.
    #[inline]
    pub fn inst(&self, node: usize) -> Inst {
        self.nodes[node].inst
    }

    /// What the instruction of `node` takes.
    #[inline]
    pub fn timing(&self, node: usize) -> Timing {
        self.nodes[node].timing
    }

    /// What `node` must come after. Two edges may lead to one node.
    #[inline]
    pub fn dependences(&self, node: usize) -> &[Dependence] {
        &self.dependences[self.nodes[node].dependences.clone()]
    }

    /// Makes the newest node depend on `on`.
    fn depend(&mut self, on: usize, latency: u8, kind: DependenceKind) {
        let (edge, newest) = (Dependence { on, latency, kind }, self.nodes.len() - 1);
        // The units of one register would each give the same edge.
        if on != newest && self.dependences[self.nodes[newest].dependences.start..].last() != Some(&edge) {
            self.dependences.push(edge);
        }
    }

    fn history(&mut self, place: Base) -> &mut History {
        let history = match place {
            Base::Value(value) => &mut self.values[value],
            Base::Unit(unit, _) => &mut self.units[unit],
        };
        if history.build != self.build {
            *history = History { build: self.build, ..History::default() };
        }
        history
    }

    /// Makes the newest node come after those that have read `place` since it was written.
    fn follow_readers(&mut self, place: Base) {
        let mut next = self.history(place).last_reader.take();
        while let Some(entry) = next {
            let (reader, before) = self.readers[entry as usize];
            self.depend(reader.into(), 0, DependenceKind::Anti);
            next = before;
        }
    }

    fn write(&mut self, place: Base, result: usize) {
        self.follow_readers(place);
        let node = self.nodes.len() as u16 - 1;
        if let Some((earlier, _)) = self.history(place).writer.replace((node, result as u8)) {
            self.depend(earlier.into(), 0, DependenceKind::Output);
        }
    }

    fn add_operands(
        &mut self,
        func: &Function,
        context: &Context<'_>,
        inst: Inst,
        carried: &[(Value, Value)],
    ) {
        let hooks = context.subtarget.schedule();
        let node = self.nodes.len() as u16 - 1;
        for input in 0..func.uses(inst).len() {
            let operand = func.input(inst, input);
            for place in places(func, operand) {
                if let Some((writer, result)) = self.history(place).writer {
                    let Node { inst: def, timing, .. } = self.nodes[usize::from(writer)];
                    let latency =
                        hooks.operand_latency(func, (def, result.into()), (inst, input), timing.latency);
                    self.depend(writer.into(), latency, DependenceKind::Data);
                }
                if operand.tied_to().is_some() && operand.as_value().is_some() {
                    self.follow_readers(place);
                }
                let entry = self.readers.len() as u32;
                let before = self.history(place).last_reader.replace(entry);
                self.readers.push((node, before));
            }
        }
        for (result, &def) in func.defs(inst).iter().enumerate() {
            places(func, def).for_each(|place| self.write(place, result));
            for &(_, param) in carried.iter().filter(|pair| Some(pair.0) == def.as_value()) {
                self.follow_readers(Base::Value(param));
            }
        }
        let clobbered = func.clobbers(inst).into_iter().flat_map(|units| units.iter());
        clobbered.for_each(|unit| self.write(Base::Unit(unit, None), 0));
    }

    fn add_effects(&mut self, func: &Function, context: &Context<'_>, inst: Inst) {
        let (effects, node) = (func.effects(inst), self.nodes.len() - 1);
        if effects.difference(Effects::TERMINATOR | Effects::CONVERGENT).is_empty() {
            return;
        }
        if let Some(fence) = self.fence {
            self.depend(fence, 0, DependenceKind::Order);
        }
        let is_fence =
            effects.intersects(Effects::ORDERED | Effects::CALL | Effects::MARKER | Effects::RETURN);
        if is_fence || self.accesses.len() == MAX_ACCESSES {
            while let Some(earlier) = self.accesses.pop() {
                self.depend(earlier.node, 0, DependenceKind::Order);
            }
            self.fence = Some(node);
            return;
        }
        let address = context.subtarget.peephole().base_and_offset(func, inst).and_then(|(input, offset)| {
            let base = match places(func, func.input(inst, input)).next()? {
                place @ Base::Unit(unit, _) => Base::Unit(unit, self.history(place).writer),
                value => value,
            };
            Some((base, offset))
        });
        let writes = effects.contains(Effects::WRITES);
        let access = Access { node, writes, location: Location::of(func, inst), address };
        for index in 0..self.accesses.len() {
            let earlier = &self.accesses[index];
            if (earlier.writes || writes) && earlier.may_overlap(&access, func, context) {
                self.depend(earlier.node, (earlier.writes && !writes).into(), DependenceKind::Memory);
            }
        }
        self.accesses.push(access);
    }
}

impl Access {
    fn may_overlap(&self, other: &Access, func: &Function, context: &Context<'_>) -> bool {
        let (Some(a), Some(b)) = (&self.location, &other.location) else { return true };
        let disjoint = context.subtarget.disjoint_address_spaces();
        if disjoint.contains(&(a.mem.space, b.mem.space)) || disjoint.contains(&(b.mem.space, a.mem.space)) {
            return false;
        }
        match (self.address, other.address) {
            (Some((first, from)), Some((second, to))) if first == second => {
                from < to + i64::from(b.mem.ty.bytes()) && to < from + i64::from(a.mem.ty.bytes())
            }
            _ => a.may_alias(b, func, context.module),
        }
    }
}

/// Where `operand` is held: in its value, or in register units.
#[inline]
fn places(func: &Function, operand: Operand) -> impl Iterator<Item = Base> + use<> {
    let (value, units) = match (operand.as_value(), operand.as_reg()) {
        (Some(value), _) => match func.class(value).map(|class| func.machine.bank_of(class)) {
            Some(bank) if bank.is_single => (None, bank.units.clone()),
            _ => (Some(Base::Value(value)), 0..0),
        },
        (None, reg) => (None, reg.map_or(0..0, |reg| func.machine.units(reg))),
    };
    value.into_iter().chain(units.map(|unit| Base::Unit(unit, None)))
}

/// The first few arguments that the block of `insts` passes on, each with its parameter.
fn carried_values(func: &Function, insts: &[Inst]) -> SmallVec<[(Value, Value); 16]> {
    let edges = insts.first().into_iter().flat_map(|&inst| func.successors(func.block_of(inst)).take(2));
    let pairs = edges.flat_map(|edge| func.edge_args(edge).iter().zip(func.params(func.edge_target(edge))));
    pairs.map(|(&arg, &param)| (func.resolve(arg), param)).take(16).collect()
}
