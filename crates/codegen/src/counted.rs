//! Hands loops whose number of iterations is known on entry to the processor's loop counter.
//!
//! Needs and keeps: legal MIR. Gives every loop a preheader.
//! A loop qualifies if it is innermost, has one way round, and there tests a variable with a constant
//! step against an invariant: for equality, or for order if it cannot wrap round. The preheader gets
//! a `loopstart` and the test becomes a `loopend`.

use defuse_mir::analysis::{Loop, Loops};
use defuse_mir::{Block, Edge, Flags, Function, Inst, IntCond, Module, Op, Result, Type, Value};
use defuse_target::{AddressingHooks, Context, Pass};

use crate::preheader::{make_preheaders, ways_in};

/// Gives counted loops to the loop counter, on targets whose [`AddressingHooks`] have one.
pub const COUNT_LOOPS: Pass = Pass::optional("count-loops", "gives counted loops to the loop counter", run);

/// A loop that goes round again unless `tested`, which is `variable` or `next`, equals `limit`.
struct Counted {
    entry: Edge,
    back: Edge,
    /// The number of the header's parameter.
    variable: usize,
    step: i64,
    tests_next: bool,
    limit: Value,
    /// For a loop that goes round while `next` is short of `limit` instead: that comparison.
    while_short: Option<IntCond>,
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    if context.analyses.loops(func).iter().len() == 0 || func.attributes.minimize_size {
        return Ok(());
    }
    make_preheaders(func, context);
    let (loops, hooks) = (context.analyses.loops(func), context.subtarget.addressing());
    for current in loops.iter() {
        if let Some(counted) = recognise(func, &loops, current, hooks, context.module.layout.pointer)
            && !names_thread_local(func, context.module, loops.own_blocks(current), counted.entry)
        {
            convert(func, &counted, context.module.layout.pointer);
            context.count("count-loops.converted");
        }
    }
    Ok(())
}

fn recognise(
    func: &Function,
    loops: &Loops,
    current: Loop,
    hooks: &dyn AddressingHooks,
    counter: Type,
) -> Option<Counted> {
    let blocks = loops.own_blocks(current);
    let (entry, back) =
        ways_in(func, loops, current).filter(|_| blocks.len() == loops.blocks(current).len())?;
    let latch = func.edge_source(back);
    let branch = Some(func.terminator(latch)).filter(|&inst| func.op(inst) == Op::Branch)?;
    let test = func.defined_by(func.arg(branch, 0), Op::ICmp)?;
    let cond =
        if func.successor(latch, 0) == back { func.int_cond(test) } else { func.int_cond(test).inverted() };
    let is_outside = |value| func.def_block(value).is_none_or(|block| !loops.contains(current, block));
    let [a, b] = func.first_args(test);
    let (tested, limit, goes_round) = if is_outside(a) { (b, a, cond.swapped()) } else { (a, b, cond) };
    if !is_outside(limit) || func.ty(limit).bits() > counter.bits() {
        return None;
    }
    let params = func.params(loops.header(current));
    let variable = (0..params.len()).find(|&at| params[at] == tested || func.edge_arg(back, at) == tested)?;
    let (param, start) = (params[variable], func.edge_arg(entry, variable));
    let sum =
        func.defined_by(func.edge_arg(back, variable), Op::Add).filter(|&sum| func.arg(sum, 0) == param)?;
    let step = func.as_signed(func.arg(sum, 1)).filter(|step| step.unsigned_abs().is_power_of_two())?;

    // A variable that steps over its limit never stops there. That is impossible if both ends are
    // multiples of the step, or if it may not wrap round and nothing else ends the loop.
    let exits = blocks.iter().flat_map(|&block| func.successor_blocks(block));
    let must_arrive = func.flags(sum).intersects(Flags::NSW | Flags::NUW | Flags::IN_BOUNDS)
        && exits.filter(|&next| !loops.contains(current, next)).count() == 1
        && blocks.iter().flat_map(|&block| func.insts(block)).all(|inst| func.op(inst) != Op::Call);
    let divides = [start, limit].iter().all(|&end| trailing_zeros(func, end) >= step.trailing_zeros());
    let is_undefined = func.is_undefined(start) || func.is_undefined(limit);
    let keeps_counter =
        || blocks.iter().flat_map(|&block| func.insts(block)).all(|inst| hooks.keeps_counter(func, inst));
    // Only a step of 1 can take as many iterations as the counter has values.
    let is_countable = hooks.counts_whole_range()
        || step.unsigned_abs() > 1
        || tested != param && (must_arrive || differ(func, entry, start, limit));
    let qualifies = match goes_round {
        IntCond::Ne => (must_arrive || divides) && is_countable,
        _ if tested == param => false,
        IntCond::Ult => step > 0 && func.flags(sum).contains(Flags::NUW),
        IntCond::Slt => step > 0 && func.flags(sum).contains(Flags::NSW),
        IntCond::Sgt => step < 0 && func.flags(sum).contains(Flags::NSW),
        _ => false,
    };
    (qualifies && !is_undefined && keeps_counter()).then_some(Counted {
        while_short: (goes_round != IntCond::Ne).then_some(goes_round),
        entry,
        back,
        variable,
        step,
        tests_next: tested != param,
        limit,
    })
}

/// Whether `blocks` or `entry` name a thread-local variable. Its address may take a call, which no
/// instruction shows.
fn names_thread_local(func: &Function, module: &Module, blocks: &[Block], entry: Edge) -> bool {
    let edges = blocks.iter().flat_map(|&block| func.successors(block)).chain([entry]);
    let inputs = blocks.iter().flat_map(|&block| func.insts(block)).flat_map(|inst| func.args(inst));
    let mut symbols = inputs
        .chain(edges.flat_map(|edge| func.edge_args(edge)).copied())
        .filter_map(|value| func.as_symbol(value));
    symbols.any(|(symbol, _)| module.symbol(symbol).thread_local.is_some())
}

/// Whether `a` and `b` are two numbers, or a branch shortly before `entry` has found them unequal.
fn differ(func: &Function, entry: Edge, a: Value, b: Value) -> bool {
    let path = std::iter::successors(Some(entry), |&edge| func.single_predecessor(func.edge_source(edge)));
    let tells_apart = |edge: Edge| {
        let (source, branch) = (func.edge_source(edge), func.terminator(func.edge_source(edge)));
        let test =
            func.defined_by((func.op(branch) == Op::Branch).then(|| func.arg(branch, 0))?, Op::ICmp)?;
        let cond = if func.successor(source, 0) == edge {
            func.int_cond(test)
        } else {
            func.int_cond(test).inverted()
        };
        Some([[a, b], [b, a]].contains(&func.first_args(test)) && !cond.holds(std::cmp::Ordering::Equal))
    };
    func.as_bits(a).zip(func.as_bits(b)).is_some_and(|(a, b)| a != b)
        || path.take(4).any(|edge| tells_apart(edge) == Some(true))
}

/// How many low bits of `value` its definition alone shows to be zero.
fn trailing_zeros(func: &Function, value: Value) -> u32 {
    let constant = |op| func.as_bits(func.arg(func.defined_by(value, op)?, 1));
    let masked = func.as_bits(value).or_else(|| constant(Op::And)).map(u64::trailing_zeros);
    masked.or_else(|| Some(constant(Op::Shl)?.min(64) as u32)).unwrap_or(0)
}

fn convert(func: &mut Function, counted: &Counted, counter: Type) {
    let &Counted { entry, back, variable, step, tests_next, mut limit, while_short } = counted;
    let (start, jump) = (func.edge_arg(entry, variable), func.terminator(func.edge_source(entry)));
    if let Some(cond) = while_short {
        // The first iteration runs anyway, and a last step may pass the limit.
        let mut builder = func.before(jump);
        let least = match builder.func.as_signed(start) {
            Some(start) => builder.func.int(builder.func.ty(limit), start.wrapping_add(step.signum())),
            None => builder.binary_imm(Op::Add, start, step.signum()),
        };
        let has_room = builder.icmp(cond, start, limit);
        limit = builder.select(has_room, limit, least);
    }
    let (from, to) = if step > 0 { (start, limit) } else { (limit, start) };
    let (ty, shift) = (func.ty(start), step.trailing_zeros());
    // A distance of zero to the first test of `next` means the whole range. Only a counter as wide as
    // the variable, with a step of 1, says that by itself; otherwise the last step is counted apart.
    let is_apart = tests_next && (ty != counter || shift != 0);
    let spared = match while_short {
        _ if !is_apart => 0,
        Some(_) => 1,
        None => step.unsigned_abs(),
    };
    let extra = u64::from(is_apart || !tests_next);
    let builder = &mut func.before(jump);
    let count = match (builder.func.as_bits(from), builder.func.as_bits(to)) {
        (Some(from), Some(to)) => {
            let distance = to.wrapping_sub(from).wrapping_sub(spared) & ty.mask();
            builder.func.int(counter, (distance >> shift).wrapping_add(extra) as i64)
        }
        (known, _) => {
            let mut count = match known.map(|from| from.wrapping_add(spared).wrapping_neg() & ty.mask()) {
                Some(0) => to,
                Some(addend) => builder.binary_imm(Op::Add, to, addend as i64),
                None => builder.binary(Op::Sub, to, from),
            };
            if known.is_none() && is_apart {
                count = builder.binary_imm(Op::Add, count, spared.wrapping_neg() as i64);
            }
            if shift != 0 {
                count = builder.binary_imm(Op::LShr, count, shift.into());
            }
            count = builder.resize(count, counter, Op::ZExt);
            if extra == 0 { count } else { builder.binary_imm(Op::Add, count, 1) }
        }
    };
    builder.define(Op::LoopStart, &[], &[count]);

    let (latch, header) = (func.edge_source(back), func.edge_target(back));
    let (branch, next) = (func.terminator(latch), func.edge_arg(back, variable));
    let test: Option<Inst> = func.def_inst(func.arg(branch, 0));
    func.rewrite(branch, Op::LoopEnd, &[], &[]);
    if func.successor(latch, 0) != back {
        func.swap_successors(latch);
    }
    if let Some(test) = test.filter(|&test| func.is_dead(test)) {
        func.remove(test);
    }
    if func.use_count(next) == 1 && func.use_count(func.params(header)[variable]) == 1 {
        func.remove(func.def_inst(next).expect("it is a sum"));
        let keep: Vec<bool> = (0..func.params(header).len()).map(|index| index != variable).collect();
        func.retain_params(header, &keep);
    }
}
