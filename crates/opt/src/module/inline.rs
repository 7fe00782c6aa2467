//! The inliner.
//!
//! Needs: generic MIR. Method: callees are already optimised, so their size is what a copy costs. One is
//! copied if it is small, or if the call is the only reference to it. A call that stays learns whether
//! its callee reads, writes, unwinds and returns.

use defuse_mir::analysis::Cfg;
use defuse_mir::{
    CallFlags, CallInfo, Constant, Effects, Function, Head, Inst, Linkage, MemInfo, Module, Op, ParamRole,
    SlotData, SlotKind, Type,
};
use defuse_target::Context;

use super::Stage;
use super::exceptions::{Landing, share_personality};
use super::symbols::is_discardable;
use crate::alias::{Object, Region};
use crate::copy::{Purpose, Values, import};

/// The most instructions, beyond those of the call, of a callee that is copied anywhere.
const SMALL: usize = 45;
/// The same if the source asks for inlining.
const HINTED: usize = 70;
/// The same where the call is cold, or size matters most.
const TINY: usize = 2;
/// What each constant argument is expected to save.
const SAVED_BY_CONSTANT: usize = 6;
/// The most instructions of a callee that moves into its only caller.
const ONLY_CALL: usize = 2000;
/// The size past which a caller takes only tiny callees.
const MAX_CALLER: usize = 20_000;
/// The size past which a caller takes not even callees that demand it, which could double at each level.
const MAX_FORCED_CALLER: usize = 200_000;
/// The most stack that a callee brings with it: a recursive caller would pay for it at every depth.
const MAX_FRAME_BYTES: u64 = 1024;

/// What callers need to know of a finished function.
#[derive(Debug)]
pub(super) struct Summary {
    /// Its number of instructions, if it can be copied.
    size: Option<usize>,
    frame_bytes: u64,
    /// What holds of every call of it.
    promises: CallFlags,
}

fn size_of(func: &Function, inst: Inst) -> usize {
    match func.op(inst) {
        Op::Call => 3 + func.uses(inst).len(),
        Op::Switch => 2 + func.switch_cases(inst).len(),
        Op::Jump | Op::Return | Op::Unreachable | Op::LifetimeStart | Op::LifetimeEnd => 0,
        Op::Trunc | Op::ZExt | Op::Freeze | Op::Bitcast => 0,
        Op::Add if func.flags(inst).contains(defuse_mir::Flags::BASED) => {
            usize::from(func.as_bits(func.arg(inst, 1)).is_none())
        }
        _ => 1,
    }
}

impl Summary {
    pub(super) fn new(func: &Function, module: &Module) -> Summary {
        let linkage = module.symbol(func.symbol).linkage;
        let is_bound_to_frame = |inst| match func.op(inst) {
            Op::Alloca | Op::StackSave | Op::StackRestore | Op::VaStart | Op::JumpIndirect | Op::LongJump => {
                true
            }
            Op::FrameAddress | Op::ReturnAddress => true,
            Op::Call => {
                func.as_symbol(func.arg(inst, 0)) == Some((func.symbol, 0))
                    || func.call_info(inst).is_some_and(|call| call.flags.contains(CallFlags::MUST_TAIL))
            }
            _ => false,
        };
        let is_forbidden =
            linkage.is_replaceable() || func.attributes.no_inline || func.attributes.optimize_none;
        let is_copyable = !is_forbidden
            && !func.frame.calls_returns_twice
            && func.frame.slots.values().all(|slot| slot.kind == SlotKind::Local)
            && func.blocks().all(|block| func.block_label(block).is_none())
            && func.orphaned_labels().next().is_none()
            && !func.all_insts().any(is_bound_to_frame);
        // Another copy of a function that the linker merges may have been optimised less.
        let is_exact = (linkage.is_local() || linkage == Linkage::External) && !func.attributes.optimize_none;
        Summary {
            size: is_copyable.then(|| func.all_insts().map(|inst| size_of(func, inst)).sum()),
            frame_bytes: func.frame.slots.values().fold(0, |sum, slot| slot.size.saturating_add(sum)),
            promises: if is_exact { promises(func) } else { CallFlags::empty() },
        }
    }
}

fn promises(func: &Function) -> CallFlags {
    let mut promises =
        CallFlags::NO_READ | CallFlags::NO_WRITE | CallFlags::NO_UNWIND | CallFlags::WILL_RETURN;
    let is_shared = |region: Region| {
        region.is_open || region.places.iter().any(|place| !matches!(place.object, Object::Slot(_)))
    };
    for inst in func.all_insts() {
        let effects = func.effects(inst);
        if let Some(call) = func.call_info(inst) {
            promises &= call.flags;
        } else if effects.contains(Effects::ORDERED) {
            return CallFlags::empty();
        } else if effects.intersects(Effects::READS | Effects::WRITES) {
            promises.set(
                CallFlags::NO_READ,
                promises.contains(CallFlags::NO_READ) && !is_shared(Region::read_by(func, inst)),
            );
            promises.set(
                CallFlags::NO_WRITE,
                promises.contains(CallFlags::NO_WRITE) && !is_shared(Region::written_by(func, inst)),
            );
        }
        if promises.is_empty() {
            return promises;
        }
    }
    let cfg = Cfg::new(func);
    if cfg.order().iter().flat_map(|&block| func.successors(block)).any(|edge| cfg.is_retreating(func, edge))
    {
        promises -= CallFlags::WILL_RETURN;
    }
    // The call itself reads what it passes by value.
    if func.signature.params.iter().any(|param| matches!(param.role, ParamRole::ByValue(_))) {
        promises -= CallFlags::NO_READ;
    }
    promises
}

fn matches_signature(call: &CallInfo, callee: &Function) -> bool {
    let shape = |param: &defuse_mir::AbiParam| (param.ty, param.role);
    let (ours, theirs) = (&call.signature, &callee.signature);
    ours.conv == theirs.conv
        && ours.params.iter().map(shape).eq(theirs.params.iter().map(shape))
        && ours.returns.iter().map(shape).eq(theirs.returns.iter().map(shape))
}

pub(super) fn run(stage: &Stage, func: &mut Function, cx: &mut Context<'_>) {
    if func.attributes.optimize_none {
        return;
    }
    let calls: Vec<Inst> = func.all_insts().filter(|&inst| func.op(inst) == Op::Call).collect();
    let mut caller_size: usize = func.all_insts().map(|inst| size_of(func, inst)).sum();
    let mut chosen = Vec::new();
    for inst in calls {
        let Some((symbol, 0)) = func.as_symbol(func.arg(inst, 0)) else { continue };
        let Some(&position) = stage.positions.get(&symbol) else { continue };
        let (Some(callee), Some(summary)) = (&stage.functions[position], &stage.summaries[position]) else {
            continue;
        };
        let Some(call) = func.call_info(inst).filter(|call| matches_signature(call, callee)) else {
            continue;
        };
        let (ours, theirs) = (&func.attributes, &callee.attributes);
        let is_cold = call.flags.intersects(CallFlags::COLD | CallFlags::NO_RETURN)
            || func.op(func.terminator(func.block_of(inst))) == Op::Unreachable;
        let constants = func.args(inst).skip(1).filter(|&arg| func.as_constant(arg).is_some()).count();
        let limit = match () {
            _ if theirs.always_inline => MAX_FORCED_CALLER.saturating_sub(caller_size),
            _ if !cx.optimizes(func) || summary.frame_bytes > MAX_FRAME_BYTES => 0,
            _ if caller_size > MAX_CALLER => TINY,
            _ if stage.references[position] == 1 && is_discardable(cx.module.symbol(symbol)) => ONLY_CALL,
            _ if is_cold || ours.optimize_size => TINY,
            _ => constants * SAVED_BY_CONSTANT + if theirs.inline_hint { HINTED } else { SMALL },
        };
        let is_compatible = (&ours.cpu, &ours.features) == (&theirs.cpu, &theirs.features)
            && !call.flags.intersects(CallFlags::MUST_TAIL | CallFlags::RETURNS_TWICE | CallFlags::NO_INLINE)
            && (theirs.always_inline
                || !func.frame.calls_returns_twice && ours.stack_protector == theirs.stack_protector);
        let (signature, flags) = (call.signature.clone(), call.flags);
        if let Some(size) =
            summary.size.filter(|&size| is_compatible && limit > 0 && size <= limit + size_of(func, inst))
            && share_personality(func, callee)
        {
            func.attributes.stack_protector = func.attributes.stack_protector.max(theirs.stack_protector);
            caller_size += size;
            chosen.push((inst, callee));
        } else if !flags.contains(summary.promises) && !flags.contains(CallFlags::RETURNS_TWICE) {
            let aux = func.add_call_info(CallInfo::new(signature, flags | summary.promises));
            func.set_head(inst, func.head(inst).with_aux(aux));
            if func.is_caught(inst) && summary.promises.contains(CallFlags::NO_UNWIND) {
                func.stop_catching(inst);
            }
            cx.count("inline.described-calls");
        }
    }
    cx.count_many("inline.calls", chosen.len() as u64);
    // Splitting a block costs what follows the split, so the last call comes first.
    chosen.into_iter().rev().for_each(|(inst, callee)| expand(func, inst, callee));
    if func.personality.is_some() {
        defuse_codegen::remove_unreachable(func, cx);
    }
}

fn expand(func: &mut Function, call: Inst, callee: &Function) {
    let (block, origin) = (func.block_of(call), func.origin(call));
    let mut args: Values = func.args(call).skip(1).collect();
    for (arg, param) in args.iter_mut().zip(&callee.signature.params) {
        let ParamRole::ByValue(bytes) = param.role else { continue };
        let data = SlotData::new(SlotKind::Local, u64::from(bytes).max(1), 1 << param.align_log2);
        let slot = func.frame.slots.push(data);
        let (copy, length) =
            (func.constant(param.ty, Constant::Slot(slot, 0)), func.int(param.ty, bytes.into()));
        let aux = func.add_mem_info(MemInfo::new(Type::I8, 1 << param.align_log2));
        func.add_mem_info(MemInfo::new(Type::I8, 1));
        func.before(call).define(Head::new(Op::MemCopy).with_aux(aux), &[], &[copy, *arg, length]);
        *arg = copy;
    }
    let landing = func.is_caught(call).then(|| Landing::detach(func, call));
    let results: Values = func.results(call).collect();
    let rest = func.split_block_before(call);
    func.remove(call);
    results.into_iter().for_each(|result| func.attach_param(rest, result));
    let body = import(func, callee, Some(block), Purpose::Inlining);
    let mut build = func.at_end(block);
    build.origin = origin;
    build.jump(body[0], &args);
    for &block in &body {
        let end = func.terminator(block);
        if func.op(end) == Op::Return {
            let returned: Values = func.args(end).collect();
            func.rewrite_args(end, Op::Jump, &[]);
            func.add_successor(block, rest, &returned);
        }
    }
    if let Some(landing) = landing.filter(|_| !callee.attributes.no_unwind) {
        landing.enclose(func, &body);
    }
}
