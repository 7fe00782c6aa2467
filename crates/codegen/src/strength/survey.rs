//! Finds the values of a loop that change by the same amount in each iteration, what they cost, and
//! what the rest of the program wants of them.

use defuse_mir::analysis::{DomTree, Frequencies, Loop, Loops};
use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Edge, Effects, Flags, Function, Inst, Op, Type, Value};
use defuse_target::{AddressMode, AddressingHooks, LoopCosts};
use smallvec::SmallVec;

use super::linear::Linear;

/// A set of [`Survey::nodes`], which bounds their number.
pub(super) type Nodes = u128;
/// The most uses in a loop that is still reduced.
const MAX_USES: usize = 96;
/// How many additions may lie between a variable and its next value.
const MAX_CHAIN: usize = 16;
/// The registers that are taken to hold a loop's short-lived values.
const TEMPORARIES: u32 = 3;

/// A loop with one way in and one way round, and what is known of its surroundings.
pub(super) struct Site<'a> {
    pub(super) loops: &'a Loops,
    pub(super) dominators: &'a DomTree,
    pub(super) frequencies: &'a Frequencies,
    pub(super) hooks: &'a dyn AddressingHooks,
    pub(super) costs: LoopCosts,
    /// The type of addresses, and so of the variables.
    pub(super) ty: Type,
    pub(super) current: Loop,
    pub(super) entry: Edge,
    pub(super) back: Edge,
}

/// The place just before an instruction of the loop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) inst: Inst,
    pub(super) block: Block,
    /// Rises along every path through one iteration.
    pub(super) order: u32,
    /// How often it is reached in one iteration.
    pub(super) weight: f32,
}

/// In iteration `n`, counting from 0, `start + n * step`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Affine {
    pub(super) start: Linear,
    pub(super) step: Linear,
}

impl Affine {
    fn plus(&self, scale: i64, other: &Affine) -> Option<Affine> {
        Some(Affine {
            start: self.start.plus(scale, &other.start)?,
            step: self.step.plus(scale, &other.step)?,
        })
    }

    fn times(&self, factor: &Linear) -> Option<Affine> {
        Some(Affine { start: self.start.times(factor)?, step: self.step.times(factor)? })
    }

    /// Whether the two differ by a constant.
    pub(super) fn is_parallel(&self, other: &Affine) -> bool {
        self.step == other.step && self.start.terms == other.start.terms
    }
}

/// An affine value: a parameter of the header, or the result of the instruction at `place`.
#[derive(Debug)]
pub(super) struct Node {
    pub(super) value: Value,
    pub(super) affine: Affine,
    pub(super) place: Place,
    /// For a parameter, its number and its next value.
    pub(super) variable: Option<(usize, Value)>,
    /// The nodes that it is computed from, itself included.
    pub(super) needs: Nodes,
    /// The instructions that it adds to an iteration, once selection has folded what it can.
    pub(super) cost: f32,
    /// How many of its uses are other nodes, steps, addresses and tests.
    known_uses: u32,
    /// How many of its uses are addresses that compute it themselves.
    folded_uses: u32,
}

/// What a use wants of an affine value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Want {
    /// The load or store at the place accesses it.
    Address,
    /// The comparison at the place asks whether it is zero: it is the difference of the operands.
    Test,
    /// Something else reads the node with this number.
    Value(usize),
}

#[derive(Debug)]
pub(super) struct Use {
    pub(super) want: Want,
    pub(super) affine: Affine,
    pub(super) place: Place,
    /// The nodes that serve it now.
    pub(super) needs: Nodes,
}

#[derive(Debug, Default)]
pub(super) struct Survey {
    pub(super) nodes: Vec<Node>,
    pub(super) uses: Vec<Use>,
    /// The values from outside that the loop reads for other purposes than these.
    pub(super) other_invariants: Vec<Value>,
    /// The registers that are left for the variables and for the invariants that only they need.
    pub(super) room: u32,
    /// The place before the jump back.
    pub(super) end: Option<Place>,
    /// For each value, the header of the last loop in which it was a node, and its number there.
    numbers: SecondaryMap<Value, Option<(Block, u8)>>,
}

impl Site<'_> {
    pub(super) fn header(&self) -> Block {
        self.loops.header(self.current)
    }

    pub(super) fn is_outside(&self, func: &Function, value: Value) -> bool {
        func.def_block(value).is_none_or(|block| !self.loops.contains(self.current, block))
    }

    /// Whether each iteration that goes round passes `place` exactly once.
    pub(super) fn is_on_spine(&self, func: &Function, place: Place) -> bool {
        self.dominators.dominates(place.block, func.edge_source(self.back))
    }

    /// Whether an iteration that reaches `later` has passed `earlier`.
    pub(super) fn precedes(&self, earlier: Place, later: Place) -> bool {
        earlier.order <= later.order && self.dominators.dominates(earlier.block, later.block)
    }

    /// What each iteration adds to parameter number `index`, if that is always the same.
    fn step_of(&self, func: &mut Function, index: usize) -> Option<Linear> {
        let param = func.params(self.header())[index];
        let (mut value, mut step) = (func.edge_arg(self.back, index), Linear::number(self.ty, 0));
        for _ in 0..MAX_CHAIN {
            if value == param {
                return Some(step).filter(|step| !step.is_zero());
            }
            let inst = func.def_inst(value)?;
            let sign = sign_of_sum(func, inst)?;
            let [mut a, mut b] = func.first_args(inst);
            if sign == 1 && self.is_outside(func, a) {
                (a, b) = (b, a);
            }
            if !self.is_outside(func, b) || self.loops.innermost(func.block_of(inst)) != Some(self.current) {
                return None;
            }
            (value, step) = (a, step.plus(sign, &Linear::of(func, b)?)?);
        }
        None
    }
}

/// 1 if `inst` adds its two inputs, and -1 if it subtracts them.
fn sign_of_sum(func: &Function, inst: Inst) -> Option<i64> {
    match func.op(inst) {
        Op::Add => Some(1),
        Op::Or if func.flags(inst).contains(Flags::DISJOINT) => Some(1),
        Op::Sub => Some(-1),
        _ => None,
    }
}

/// The numbers of the members of `set`.
pub(super) fn members(mut set: Nodes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(member)
    })
}

impl Survey {
    /// Forgets the last function.
    pub(super) fn clear(&mut self) {
        self.numbers.clear();
    }

    /// The number of the node that `value` is.
    pub(super) fn node(&self, site: &Site<'_>, value: Value) -> Option<usize> {
        self.numbers[value].filter(|entry| entry.0 == site.header()).map(|entry| entry.1.into())
    }

    /// Surveys a loop. Gives `None` if it has no variable, or too many nodes or uses.
    pub(super) fn run(&mut self, func: &mut Function, site: &Site<'_>) -> Option<()> {
        self.nodes.clear();
        self.uses.clear();
        self.other_invariants.clear();
        let header = site.header();
        let top = Place { inst: func.first_inst(header)?, block: header, order: 0, weight: 1.0 };
        for index in 0..func.params(header).len() {
            let param = func.params(header)[index];
            if func.ty(param) == site.ty
                && let Some(step) = site.step_of(func, index)
                && let Some(start) = Linear::of(func, func.edge_arg(site.entry, index))
            {
                let variable = Some((index, func.edge_arg(site.back, index)));
                self.add_node(site, param, Affine { start, step }, top, variable)?;
            }
        }
        let variables = Some(self.nodes.len()).filter(|&count| count != 0)?;
        let (mut order, mut registers) = (0, site.costs.registers);
        for &block in site.loops.own_blocks(site.current) {
            let weight = (site.frequencies.block(block) / site.frequencies.block(header)).min(1.0);
            let mut next = func.first_inst(block);
            while let Some(inst) = next {
                next = func.next_inst(inst);
                order += 1;
                let place = Place { inst, block, order, weight };
                self.visit(func, site, place)?;
                if weight >= 0.25 && func.effects(inst).contains(Effects::CALL) {
                    registers = site.costs.preserved_registers + TEMPORARIES;
                }
                if block == func.edge_source(site.back) {
                    self.end = Some(place);
                }
            }
        }
        self.close_cycles(site, variables)?;
        self.find_other_uses(func);
        self.price_nodes(func, site);
        let has_inner = site.loops.blocks(site.current).len() != site.loops.own_blocks(site.current).len();
        let carried = func.params(header).iter().filter(|&&param| func.ty(param).is_int()).count();
        let taken = (carried - variables + self.other_invariants.len()) as u32 + TEMPORARIES;
        self.room = if has_inner { 0 } else { registers.saturating_sub(taken) };
        (self.uses.len() <= MAX_USES).then_some(())
    }

    fn add_node(
        &mut self,
        site: &Site<'_>,
        value: Value,
        affine: Affine,
        place: Place,
        variable: Option<(usize, Value)>,
    ) -> Option<usize> {
        let number = self.nodes.len();
        let needs = Nodes::checked_shl(1, number as u32)?;
        self.numbers[value] = Some((site.header(), number as u8));
        self.nodes.push(Node {
            value,
            affine,
            place,
            variable,
            needs,
            cost: 0.0,
            known_uses: 0,
            folded_uses: 0,
        });
        Some(number)
    }

    fn affine(&self, func: &mut Function, site: &Site<'_>, value: Value) -> Option<Affine> {
        match self.node(site, value) {
            Some(number) => Some(self.nodes[number].affine.clone()),
            None if site.is_outside(func, value) => {
                Some(Affine { start: Linear::of(func, value)?, step: Linear::number(site.ty, 0) })
            }
            None => None,
        }
    }

    /// What the arithmetic or comparison `inst` computes, if it reads a node and that is affine.
    fn evaluate(&self, func: &mut Function, site: &Site<'_>, inst: Inst) -> Option<Affine> {
        let op = func.op(inst);
        if !matches!(op, Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Mul | Op::Shl | Op::ICmp) {
            return None;
        }
        let [a, b] = func.first_args(inst);
        self.node(site, a).or(self.node(site, b))?;
        let (b, a) = (self.affine(func, site, b)?, self.affine(func, site, a)?);
        let number = b.start.as_number().filter(|_| b.step.is_zero());
        let result = match op {
            Op::Mul if b.step.is_zero() => a.times(&b.start),
            Op::Mul if a.step.is_zero() => b.times(&a.start),
            Op::Shl => {
                let amount = number.filter(|amount| (0..site.ty.bits().into()).contains(amount))?;
                a.times(&Linear::number(site.ty, 1 << amount))
            }
            Op::Xor if number == Some(-1) => b.plus(-1, &a),
            Op::ICmp if func.int_cond(inst).is_equality() => a.plus(-1, &b),
            _ => a.plus(sign_of_sum(func, inst)?, &b),
        };
        result.filter(|result| !result.step.is_zero())
    }

    /// Notes that `value` is read by a node or a use, and gives the nodes that this needs.
    fn read(&mut self, site: &Site<'_>, value: Value) -> Nodes {
        self.node(site, value).map_or(0, |number| {
            self.nodes[number].known_uses += 1;
            self.nodes[number].needs
        })
    }

    fn visit(&mut self, func: &mut Function, site: &Site<'_>, place: Place) -> Option<()> {
        let inst = place.inst;
        if let Some(affine) = self.evaluate(func, site, inst) {
            let needs = func.args(inst).fold(0, |needs, arg| needs | self.read(site, arg));
            if func.op(inst) == Op::ICmp {
                self.uses.push(Use { want: Want::Test, affine, place, needs });
            } else {
                let number = self.add_node(site, func.result(inst), affine, place, None)?;
                self.nodes[number].needs |= needs;
            }
            return Some(());
        }
        if matches!(func.op(inst), Op::Load | Op::LoadZExt | Op::LoadSExt | Op::Store)
            && let Some(number) = self.node(site, func.arg(inst, 0))
        {
            let needs = self.read(site, func.arg(inst, 0));
            self.uses.push(Use {
                want: Want::Address,
                affine: self.nodes[number].affine.clone(),
                place,
                needs,
            });
            let mode = func.def_inst(func.arg(inst, 0)).and_then(|sum| mode_of(func, sum));
            self.nodes[number].folded_uses +=
                u32::from(mode.is_some_and(|mode| site.hooks.has_mode(func, inst, mode)));
        }
        if place.weight >= 0.25 && self.other_invariants.len() < site.costs.registers as usize {
            for arg in func.args(inst) {
                let is_held = func.as_constant(arg).is_none() && func.ty(arg).is_int();
                if is_held && site.is_outside(func, arg) && !self.other_invariants.contains(&arg) {
                    self.other_invariants.push(arg);
                }
            }
        }
        Some(())
    }

    /// Makes whatever needs one of the first `variables` nodes need its step too.
    fn close_cycles(&mut self, site: &Site<'_>, variables: usize) -> Option<()> {
        for number in 0..variables {
            let (_, next) = self.nodes[number].variable?;
            self.node(site, next)?;
            let cycle = self.read(site, next);
            let sets = self.nodes.iter_mut().map(|node| &mut node.needs);
            sets.chain(self.uses.iter_mut().map(|each| &mut each.needs))
                .filter(|needs| **needs >> number & 1 != 0)
                .for_each(|needs| *needs |= cycle);
        }
        Some(())
    }

    /// Adds a use for each node that has readers which the survey did not see or cannot change.
    fn find_other_uses(&mut self, func: &Function) {
        for (number, node) in self.nodes.iter().enumerate() {
            if func.use_count(node.value) > node.known_uses {
                let Node { place, needs, .. } = *node;
                self.uses.push(Use { want: Want::Value(number), affine: node.affine.clone(), place, needs });
            }
        }
    }

    fn price_nodes(&mut self, func: &Function, site: &Site<'_>) {
        for number in 0..self.nodes.len() {
            let node = &self.nodes[number];
            if node.variable.is_some() {
                continue;
            }
            let (inst, is_folded) = (node.place.inst, node.folded_uses == func.use_count(node.value));
            let is_repeated = self.nodes[..number].iter().any(|earlier| {
                earlier.cost != 0.0
                    && func.op(earlier.place.inst) == func.op(inst)
                    && func.args(earlier.place.inst).eq(func.args(inst))
                    && site.precedes(earlier.place, node.place)
            });
            self.nodes[number].cost = if is_folded || is_repeated { 0.0 } else { node.place.weight };
            if sign_of_sum(func, inst).is_none() {
                continue;
            }
            // A sum can take over the shift or the product that one of its operands is.
            let operands: SmallVec<[usize; 2]> =
                func.args(inst).filter_map(|arg| self.node(site, arg)).collect();
            let has_number = func.as_bits(func.arg(inst, 1)).is_some();
            for operand in operands.into_iter().filter(|_| !has_number) {
                let operand = &mut self.nodes[operand];
                let share = match func.def_inst(operand.value).map(|def| func.op(def)) {
                    Some(Op::Shl) if is_folded || site.costs.adds_shifted => 0.0,
                    // The product still takes longer than a sum.
                    Some(Op::Mul) if site.costs.multiplies_and_adds && !is_folded => 0.5,
                    _ => continue,
                };
                operand.folded_uses += 1;
                if operand.folded_uses == func.use_count(operand.value) {
                    operand.cost *= share;
                }
                break;
            }
        }
    }
}

/// The addressing mode that computes what `sum` does.
fn mode_of(func: &Function, sum: Inst) -> Option<AddressMode> {
    sign_of_sum(func, sum).filter(|&sign| sign == 1)?;
    let shift = |value| func.as_bits(func.arg(func.defined_by(value, Op::Shl)?, 1));
    let [a, b] = func.first_args(sum);
    Some(match func.as_signed(b) {
        Some(offset) => AddressMode::Offset(offset),
        None => AddressMode::Indexed(shift(b).or(shift(a)).unwrap_or(0) as u32),
    })
}
