//! DeLICM: gives the accumulator of an inner loop the array element that it ends up in, so that the
//! nest can be distributed and interchanged.
//!
//! Needs: generic MIR with rotated loops. Guarantees: each element sees the same operations in the
//! same order, so floats keep their bits.
//! Method: `for j { s = a; for k { s = f(s) }; x[j] = g(s) }` becomes `for j { x[j] = a }`,
//! `for k { for j { x[j] = f(x[j]) } }` and `for j { x[j] = g(x[j]) }`. The nest must be rectangular
//! and quiet, the store certain and to another element in each iteration, and nothing else in the nest
//! may touch that array, so its old content is unused meanwhile. Loops around the two stay as they are.
//! The mapping alone only adds accesses, so it is made only if the interchange turns strided loads into
//! consecutive ones; otherwise the accumulator stays a scalar.

use defuse_codegen::preheader::{make_preheaders, preheader};
use defuse_codegen::remove_unreachable;
use defuse_mir::analysis::{Loop, Loops};
use defuse_mir::{Block, Edge, Effects, Function, HashMap, Inst, MemInfo, Op, Result, Value, ValueDef};
use defuse_target::{Context, Pass};

use super::{entries_and_back_edges, exits};
use crate::alias::{Aliases, Place, plain};
use crate::copy::Values;
use crate::expression::is_pure;
use crate::{LICM, SIMPLIFY_CFG};

/// Maps accumulators to array elements, and interchanges their loops.
pub const DELICM: Pass =
    Pass::optional("delicm", "maps accumulators to array elements, to interchange loops", run);

/// The most blocks and instructions of a nest, which also bounds the depth of its expressions.
const MAX_BLOCKS: usize = 8;
const MAX_INSTS: usize = 128;
/// The most nests that one function has changed. Each costs an analysis of the whole function.
const MAX_NESTS: usize = 16;
/// Below this stride, elements of one object cannot wrap around to the same address.
const MAX_STRIDE: u64 = 1 << 16;

/// A parameter that changes by the same amount in each iteration.
#[derive(Clone, Copy)]
struct Counter {
    param: Value,
    first: Value,
    next: Value,
    step: Value,
}

/// A loop with one exit, at its bottom.
struct Counted {
    counters: Vec<Counter>,
    condition: Value,
    repeats_if: bool,
    entry: Edge,
    back: Edge,
    exit: Edge,
}

struct Nest {
    /// The blocks of both loops.
    blocks: Vec<Block>,
    outer: Counted,
    inner: Counted,
    /// The invariant conditions under which the inner loop runs, with their answers, in order.
    guards: Vec<(Value, bool)>,
    /// The accumulator, and its values before the inner loop and after an iteration.
    scalar: [Value; 3],
    element: Value,
    mem: MemInfo,
}

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    if !cx.optimizes(func) || func.attributes.optimize_size {
        return Ok(());
    }
    remove_unreachable(func, cx);
    for _ in 0..MAX_NESTS {
        let loops = cx.analyses.loops(func);
        if !loops.iter().any(|inner| outer_of(&loops, inner).is_some()) {
            break;
        }
        make_preheaders(func, cx);
        let (loops, aliases) = (cx.analyses.loops(func), Aliases::new(func, cx.module));
        let Some(nest) = loops.iter().find_map(|inner| Nest::find(func, cx, &loops, &aliases, inner)) else {
            break;
        };
        nest.interchange(func);
        cx.count("delicm.interchanged");
        for pass in [SIMPLIFY_CFG, LICM, SIMPLIFY_CFG] {
            func.flush_replacements();
            (pass.run)(func, cx)?;
        }
    }
    Ok(())
}

/// The loop around `inner`, if `inner` is one block and the only loop in it.
fn outer_of(loops: &Loops, inner: Loop) -> Option<Loop> {
    let fits = |&outer: &Loop| loops.blocks(outer).len() == loops.own_blocks(outer).len() + 1;
    loops
        .parent(inner)
        .filter(fits)
        .filter(|&outer| loops.blocks(outer).len() <= MAX_BLOCKS && loops.is_reducible())
}

fn is_outside(func: &Function, blocks: &[Block], value: Value) -> bool {
    func.def_block(value).is_none_or(|home| !blocks.contains(&home))
}

impl Counted {
    /// `current` as a loop whose counters start and step by what is invariant in `nest`.
    fn find(func: &Function, loops: &Loops, current: Loop, nest: &[Block]) -> Option<Counted> {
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

    fn params(&self) -> Values {
        self.counters.iter().map(|counter| counter.param).collect()
    }
}

/// The values of `insts`, which are in order, that follow from `known` and from what is outside `blocks`.
fn derived(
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

/// By how much each value of `insts` that is affine with a constant slope grows in one iteration of
/// `moving`, while the counters of `resting` stay.
fn strides(
    func: &Function,
    blocks: &[Block],
    insts: &[Inst],
    moving: &Counted,
    resting: &Counted,
) -> HashMap<Value, i64> {
    let mut strides: HashMap<Value, i64> =
        resting.counters.iter().map(|counter| (counter.param, 0)).collect();
    strides.extend(
        moving.counters.iter().filter_map(|counter| Some((counter.param, func.as_signed(counter.step)?))),
    );
    for &inst in insts.iter().filter(|&&inst| is_pure(func, inst)) {
        let of = |value| strides.get(&value).copied().or(is_outside(func, blocks, value).then_some(0));
        let slope = || match (func.op(inst), func.args(inst).collect::<Values>().as_slice()) {
            (_, args) if args.iter().all(|&arg| of(arg) == Some(0)) => Some(0),
            (Op::Add, &[a, b]) => of(a)?.checked_add(of(b)?),
            (Op::Sub, &[a, b]) => of(a)?.checked_sub(of(b)?),
            (Op::Mul, &[a, b]) => of(a)?.checked_mul(func.as_signed(b)?),
            (Op::Shl, &[a, b]) => of(a)?.checked_mul(1 << func.as_bits(b).filter(|&by| by < 32)?),
            _ => None,
        };
        if let Some(slope) = slope() {
            strides.insert(func.result(inst), slope);
        }
    }
    strides
}

impl Nest {
    fn find(
        func: &Function,
        cx: &mut Context<'_>,
        loops: &Loops,
        aliases: &Aliases<'_>,
        inner: Loop,
    ) -> Option<Nest> {
        let (outer, body) = (outer_of(loops, inner)?, loops.header(inner));
        let (cfg, dominators) = (cx.analyses.cfg(func), cx.analyses.dominators(func));
        let mut blocks = loops.blocks(outer).to_vec();
        blocks.sort_by_key(|&block| cfg.position(block));
        preheader(func, loops, outer)?;
        let insts: Vec<Inst> =
            blocks.iter().flat_map(|&block| func.insts(block)).take(MAX_INSTS + 1).collect();
        let of_kind = |op| insts.iter().copied().filter(move |&inst| plain(func, inst, op).is_some());
        let (loads, stores): (Vec<Inst>, Vec<Inst>) =
            (of_kind(Op::Load).collect(), of_kind(Op::Store).collect());
        let is_quiet = |inst: &Inst| {
            (func.effects(*inst) - Effects::MAY_TRAP).is_empty()
                || matches!(func.op(*inst), Op::Jump | Op::Branch)
                || loads.contains(inst)
                || stores.contains(inst)
        };
        if insts.len() > MAX_INSTS
            || !insts.iter().all(is_quiet)
            || stores.iter().any(|&store| func.block_of(store) == body)
        {
            return None;
        }
        let (outer, inner) =
            (Counted::find(func, loops, outer, &blocks)?, Counted::find(func, loops, inner, &blocks)?);
        let mut carried =
            func.params(body).iter().enumerate().filter(|(_, param)| !inner.params().contains(param));
        let ((index, &param), None) = (carried.next()?, carried.next()) else { return None };
        let scalar = [param, func.edge_arg(inner.entry, index), func.edge_arg(inner.back, index)];

        let mut guards = Vec::new();
        let mut edge = inner.entry;
        loop {
            let (source, end) = (func.edge_source(edge), func.terminator(func.edge_source(edge)));
            if func.op(end) == Op::Branch {
                guards.insert(0, (func.arg(end, 0), func.successor(source, 0) == edge));
            }
            if source == blocks[0] {
                break;
            }
            edge = func.single_predecessor(source)?;
        }

        // Of the inner loop, only the accumulator's last value may be used after it.
        let inside = || {
            func.insts(body)
                .flat_map(|inst| func.args(inst))
                .chain(func.edge_args(inner.back).iter().copied())
        };
        let defined =
            func.params(body).iter().copied().chain(func.insts(body).flat_map(|inst| func.results(inst)));
        let stays_inside =
            |value| func.use_count(value) as usize == inside().filter(|&arg| arg == value).count();
        let is_contained = defined.filter(|&value| value != scalar[2]).all(stays_inside)
            && func.def_inst(scalar[2]).is_some_and(|inst| func.block_of(inst) == body);

        let from = |known: Values, loads| derived(func, &blocks, &insts, known, loads);
        let everything = outer.params().into_iter().chain(inner.params()).chain([param]).collect();
        let is_separable = guards.iter().all(|guard| is_outside(func, &blocks, guard.0))
            && from(outer.params(), false)(outer.condition)
            && from(inner.params(), false)(inner.condition)
            && from(outer.params(), true)(scalar[1])
            && from(everything, true)(scalar[2]);

        let (across, along) =
            (strides(func, &blocks, &insts, &outer, &inner), strides(func, &blocks, &insts, &inner, &outer));
        let is_near = |strides: &HashMap<Value, i64>, load: Inst| {
            let stride =
                strides
                    .get(&func.arg(load, 0))
                    .copied()
                    .or(is_outside(func, &blocks, func.arg(load, 0)).then_some(0));
            stride.is_some_and(|stride| stride.unsigned_abs() <= func.ty(func.result(load)).bytes().into())
        };
        let inner_loads = || loads.iter().copied().filter(|&load| func.block_of(load) == body);
        let pays = inner_loads().all(|load| is_near(&across, load))
            && inner_loads().any(|load| !is_near(&along, load));

        let overlap = |a: Inst, b: Inst| {
            let places = Place::of(func, a).zip(Place::of(func, b));
            places.is_none_or(|(a, b)| aliases.may_alias(&a.anywhere_in_object(), &b.anywhere_in_object()))
        };
        if !(is_contained && is_separable && pays)
            || stores.iter().any(|&store| loads.iter().any(|&load| overlap(store, load)))
        {
            return None;
        }
        let (element, mem) = stores.iter().find_map(|&store| {
            let (mem, element, home) = (*func.mem_info(store)?, func.arg(store, 0), func.block_of(store));
            let is_fit = mem.ty == func.ty(param)
                && (u64::from(mem.ty.bytes())..MAX_STRIDE).contains(&across.get(&element)?.unsigned_abs())
                && from(outer.params(), false)(element)
                && cfg.position(home) > cfg.position(body)
                && dominators.dominates(home, func.edge_source(outer.back))
                && stores.iter().all(|&other| other == store || !overlap(store, other));
            is_fit.then_some((element, mem))
        })?;
        Some(Nest { blocks, outer, inner, guards, scalar, element, mem })
    }

    /// Computes `value` again at the end of `block`, from the values that `known` renames.
    fn compute(
        &self,
        func: &mut Function,
        block: Block,
        known: &mut HashMap<Value, Value>,
        value: Value,
    ) -> Value {
        if let Some(&renamed) = known.get(&value) {
            return renamed;
        }
        let ValueDef::Result(inst) = func.def(value) else { return value };
        if is_outside(func, &self.blocks, value) {
            return value;
        }
        let args: Values = func.args(inst).collect();
        let args: Values = args.into_iter().map(|arg| self.compute(func, block, known, arg)).collect();
        let (head, ty, origin) = (func.head(inst), func.ty(value), func.origin(inst));
        let mut build = func.at_end(block);
        build.origin = origin;
        let copy = build.compute(head, ty, &args);
        known.insert(value, copy);
        copy
    }

    /// Ends `block` by entering a loop that counts as `model` does, and returns its header.
    fn open(func: &mut Function, block: Block, model: &Counted, known: &mut HashMap<Value, Value>) -> Block {
        let header = func.add_block_after(block);
        for counter in &model.counters {
            known.insert(counter.param, func.add_param(header, func.ty(counter.param)));
        }
        func.at_end(block)
            .jump(header, &model.counters.iter().map(|counter| counter.first).collect::<Values>());
        header
    }

    /// Makes `latch` the bottom of the loop at `header`, and returns the block after it.
    fn close(
        &self,
        func: &mut Function,
        [header, latch]: [Block; 2],
        model: &Counted,
        known: &mut HashMap<Value, Value>,
    ) -> Block {
        let next: Values =
            model.counters.iter().map(|counter| self.compute(func, latch, known, counter.next)).collect();
        let (condition, after) =
            (self.compute(func, latch, known, model.condition), func.add_block_after(latch));
        let [again, out] = [(header, &next[..]), (after, &[][..])];
        let (if_true, if_false) = if model.repeats_if { (again, out) } else { (out, again) };
        func.at_end(latch).branch(condition, if_true, if_false);
        after
    }

    fn interchange(&self, func: &mut Function) {
        let [param, initial, updated] = self.scalar;
        let mut block = func.edge_source(self.outer.entry);
        let original = func.split_block_before(func.terminator(block));
        for &(condition, answer) in &self.guards {
            let next = func.add_block_after(block);
            let (if_true, if_false) = if answer { (next, original) } else { (original, next) };
            func.at_end(block).branch(condition, (if_true, &[]), (if_false, &[]));
            block = next;
        }

        let known = &mut HashMap::default();
        let filling = Nest::open(func, block, &self.outer, known);
        let [element, value] = [self.element, initial].map(|value| self.compute(func, filling, known, value));
        func.at_end(filling).store(element, value, self.mem);
        block = self.close(func, [filling; 2], &self.outer, known);

        let slow = &mut HashMap::default();
        let header = Nest::open(func, block, &self.inner, slow);
        let known = &mut slow.clone();
        let body = Nest::open(func, header, &self.outer, known);
        let element = self.compute(func, body, known, self.element);
        known.insert(param, func.at_end(body).load(element, self.mem));
        let value = self.compute(func, body, known, updated);
        func.at_end(body).store(element, value, self.mem);
        let latch = self.close(func, [body; 2], &self.outer, known);
        block = self.close(func, [header, latch], &self.inner, slow);
        func.at_end(block).jump(original, &[]);

        // The old nest finishes the work: in place of its inner loop, it loads the result.
        let old = func.edge_source(self.inner.back);
        func.keep_only_edge(self.inner.exit);
        let end = func.terminator(old);
        let known = &mut self.outer.params().into_iter().map(|param| (param, param)).collect();
        let element = self.compute(func, old, known, self.element);
        let result = func.at_end(old).load(element, self.mem);
        func.move_inst(end, defuse_mir::Position::End(old));
        // Whatever else the block computes is dead, and goes before anything checks its order.
        func.replace_value(updated, result);
    }
}
