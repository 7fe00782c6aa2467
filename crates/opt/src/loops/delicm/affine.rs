//! Counted loops, and how values change with their counters.

use defuse_mir::analysis::{Loop, Loops};
use defuse_mir::{Block, Edge, Function, HashMap, Inst, IntCond, Op, Value};

use crate::alias::plain;
use crate::copy::Values;
use crate::expression::is_pure;
use crate::loops::{entries_and_back_edges, exits};

/// Below this stride, elements of one object cannot wrap around to the same address.
pub(super) const MAX_STRIDE: u64 = 1 << 16;

/// A parameter that changes by the same amount in each iteration.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub(super) param: Value,
    pub(super) first: Value,
    pub(super) next: Value,
    pub(super) step: Value,
}

/// A loop with one exit, at its bottom.
pub(super) struct Counted {
    pub(super) counters: Vec<Counter>,
    pub(super) condition: Value,
    pub(super) repeats_if: bool,
    pub(super) entry: Edge,
    pub(super) back: Edge,
    pub(super) exit: Edge,
}

pub(super) fn is_outside(func: &Function, blocks: &[Block], value: Value) -> bool {
    func.def_block(value).is_none_or(|home| !blocks.contains(&home))
}

impl Counted {
    /// `current` as a loop whose counters start and step by what is invariant in `nest`.
    pub(super) fn find(func: &Function, loops: &Loops, current: Loop, nest: &[Block]) -> Option<Counted> {
        let ((entries, back_edges), exits) =
            (entries_and_back_edges(func, loops, current), exits(func, loops, current));
        let (&[entry], &[back], &[exit]) = (&entries[..], &back_edges[..], &exits[..]) else { return None };
        let latch = func.edge_source(back);
        let branch = Some(func.terminator(latch))
            .filter(|&end| func.op(end) == Op::Branch && func.edge_source(exit) == latch)?;
        let counters = func.params(loops.header(current)).iter().enumerate().filter_map(|(index, &param)| {
            let (first, next) = (func.edge_arg(entry, index), func.edge_arg(back, index));
            let [previous, step] = func.first_args(func.defined_by(next, Op::Add)?);
            (previous == param && is_outside(func, nest, first) && is_outside(func, nest, step))
                .then_some(Counter { param, first, next, step })
        });
        let repeats_if = func.successor(latch, 0) == back;
        Some(Counted {
            counters: counters.collect(),
            condition: func.arg(branch, 0),
            repeats_if,
            entry,
            back,
            exit,
        })
    }

    /// The bound that a counter reaches in steps of one from zero, and whether it is compared as signed.
    fn bound(&self, func: &Function) -> Option<(Value, bool)> {
        let compare = func.defined_by(self.condition, Op::ICmp)?;
        let ([next, bound], cond) = (func.first_args(compare), func.int_cond(compare));
        let counter = self.counters.iter().find(|counter| counter.next == next)?;
        let cond = if self.repeats_if { cond } else { cond.inverted() };
        let is_plain = func.as_bits(counter.first) == Some(0) && func.as_bits(counter.step) == Some(1);
        (is_plain && matches!(cond, IntCond::Slt | IntCond::Ult | IntCond::Ne))
            .then_some((bound, cond == IntCond::Slt))
    }

    /// Whether steps of `far` bytes clear all that this loop covers in steps of `near` bytes. The nest is
    /// entered by `entry`.
    pub(super) fn fits_in_step(&self, func: &Function, near: Slope, far: Slope, entry: Edge) -> bool {
        let (Some(near), Some((bound, is_signed))) = (near.bytes(), self.bound(func)) else { return false };
        match (far.bytes(), func.as_signed(bound)) {
            (Some(far), Some(count @ 1..)) => far < MAX_STRIDE && far / near.max(1) >= count as u64,
            // The rows adjoin, so together they are one sweep in small steps.
            _ => {
                (far.factor, far.scale.unsigned_abs()) == (Some(bound), near)
                    && is_found_positive(func, bound, is_signed, entry)
            }
        }
    }
}

/// Whether a branch shortly before `edge` has found `value` to be above zero.
fn is_found_positive(func: &Function, value: Value, is_signed: bool, edge: Edge) -> bool {
    const MAX_EDGES: usize = 8;
    let shows = |edge: Edge| {
        let source = func.edge_source(edge);
        let branch = Some(func.terminator(source)).filter(|&end| func.op(end) == Op::Branch)?;
        let compare = func.defined_by(func.arg(branch, 0), Op::ICmp)?;
        let ([tested, limit], cond) = (func.first_args(compare), func.int_cond(compare));
        let cond = if func.successor(source, 0) == edge { cond } else { cond.inverted() };
        let is_positive = match (cond, func.as_bits(limit)?) {
            (IntCond::Sgt, 0) | (IntCond::Sge, 1) => true,
            (IntCond::Ne | IntCond::Ugt, 0) => !is_signed,
            _ => false,
        };
        Some(is_positive && tested == value)
    };
    let path = std::iter::successors(Some(edge), |&edge| func.single_predecessor(func.edge_source(edge)));
    path.take(MAX_EDGES).any(|edge| shows(edge) == Some(true))
}

/// The counters of `loops`.
pub(super) fn counters(loops: &[Counted]) -> Values {
    loops.iter().flat_map(|counted| &counted.counters).map(|counter| counter.param).collect()
}

/// The values of `insts`, which are in order, that follow from `known` and from what is outside `blocks`.
pub(super) fn derived(
    func: &Function,
    blocks: &[Block],
    insts: &[Inst],
    mut known: Values,
    loads: bool,
) -> impl Fn(Value) -> bool {
    for &inst in insts {
        if (is_pure(func, inst) || loads && plain(func, inst, Op::Load).is_some())
            && func.args(inst).all(|arg| known.contains(&arg) || is_outside(func, blocks, arg))
        {
            known.push(func.result(inst));
        }
    }
    move |value| known.contains(&value) || is_outside(func, blocks, value)
}

/// By how much a value grows in one iteration: `scale`, times an invariant `factor` if there is one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slope {
    scale: i64,
    factor: Option<Value>,
}

impl Slope {
    const FLAT: Slope = Slope { scale: 0, factor: None };

    /// Its magnitude, if that is a constant.
    pub(super) fn bytes(self) -> Option<u64> {
        self.factor.is_none().then_some(self.scale.unsigned_abs())
    }

    fn times(self, number: i64) -> Option<Slope> {
        Some(Slope { scale: self.scale.checked_mul(number)?, ..self })
    }

    fn plus(self, other: Slope) -> Option<Slope> {
        if self == Slope::FLAT || other == Slope::FLAT {
            return Some(if self == Slope::FLAT { other } else { self });
        }
        let scale = self.scale.checked_add(other.scale).filter(|_| self.factor == other.factor)?;
        Some(Slope { scale, ..self })
    }
}

/// The slopes of the affine values of `insts` in `moving`, while the other counters among `all` stay.
pub(super) fn slopes<'a>(
    func: &'a Function,
    blocks: &'a [Block],
    insts: &[Inst],
    moving: &Counted,
    all: &[Value],
) -> impl Fn(Value) -> Option<Slope> + use<'a> {
    let mut slopes: HashMap<Value, Slope> = all.iter().map(|&param| (param, Slope::FLAT)).collect();
    for counter in &moving.counters {
        let symbolic = Slope { scale: 1, factor: Some(counter.step) };
        slopes.insert(
            counter.param,
            func.as_signed(counter.step).map_or(symbolic, |scale| Slope { scale, factor: None }),
        );
    }
    let look_up = move |slopes: &HashMap<Value, Slope>, value| {
        slopes.get(&value).copied().or(is_outside(func, blocks, value).then_some(Slope::FLAT))
    };
    for &inst in insts.iter().filter(|&&inst| is_pure(func, inst)) {
        let of = |value| look_up(&slopes, value);
        let product = |a, b| match func.as_signed(b) {
            Some(number) => of(a)?.times(number),
            None => {
                let slope = of(a).filter(|slope| slope.factor.is_none() && is_outside(func, blocks, b))?;
                Some(Slope { factor: Some(b), ..slope })
            }
        };
        let slope = || match (func.op(inst), func.args(inst).collect::<Values>().as_slice()) {
            (_, args) if args.iter().all(|&arg| of(arg) == Some(Slope::FLAT)) => Some(Slope::FLAT),
            (Op::Add, &[a, b]) => of(a)?.plus(of(b)?),
            (Op::Sub, &[a, b]) => of(a)?.plus(of(b)?.times(-1)?),
            (Op::Mul, &[a, b]) => product(a, b).or_else(|| product(b, a)),
            (Op::Shl, &[a, b]) => of(a)?.times(1 << func.as_bits(b).filter(|&by| by < 32)?),
            _ => None,
        };
        if let Some(slope) = slope() {
            slopes.insert(func.result(inst), slope);
        }
    }
    move |value| look_up(&slopes, value)
}
