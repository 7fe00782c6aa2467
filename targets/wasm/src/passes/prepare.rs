//! Rewrites what the machine has no notion of into generic MIR that the shared passes lower.
//!
//! Needs and keeps: generic MIR.
//! Guarantees: no indirect jumps, for a label's address is its [`label_number`]; and each `byval`
//! argument is the address of a copy that the caller has made.

use defuse_mir::entity::EntityRef;
use defuse_mir::{
    CallFlags, Constant, EdgeKind, Function, HashSet, Head, Inst, MathFn, MemInfo, Module, Op, ParamRole,
    Result, SlotData, SlotKind, SwitchCase, Symbol, Type,
};
use defuse_target::{Context, Pass};

use crate::Engine;
use crate::features::Features;

pub(crate) const PREPARE: Pass =
    Pass::required("wasm-prepare", "turns indirect jumps into switches and copies byval arguments", run);

/// The number that stands for the address of `label`. It is never null.
pub(crate) fn label_number(label: Symbol) -> i64 {
    label.index() as i64 + 1
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    for inst in (0..func.inst_count()).map(Inst::new) {
        match func.op(inst) {
            _ if func.is_removed(inst) => {}
            Op::JumpIndirect => switch_on_label(func, inst),
            Op::Call => prepare_call(func, context.module, inst),
            // There is no rounding mode to ask, and no exception to raise.
            Op::Math
                if matches!(MathFn::from_code(func.code(inst)), MathFn::Rint | MathFn::NearbyInt)
                    && func.ty(func.result(inst)).lane_bits() <= 64 =>
            {
                func.set_head(inst, Op::RoundEven);
            }
            _ => {}
        }
    }
    // Without tail calls, a return of its own after each call would only repeat the epilogue.
    let has_tail_calls = context.subtarget_as::<Engine>().features.contains(Features::TAIL_CALL);
    func.attributes.no_tail_calls |= !has_tail_calls;
    Ok(())
}

fn switch_on_label(func: &mut Function, jump: Inst) {
    let block = func.block_of(jump);
    let edges: Vec<_> = func.successors(block).collect();
    let (mut cases, mut seen) = (Vec::new(), HashSet::default());
    let mut arms = Vec::new();
    for edge in edges {
        func.set_edge_kind(edge, EdgeKind::Direct);
        if let Some(label) = func.block_label(func.edge_target(edge)).filter(|&label| seen.insert(label)) {
            arms.push((func.edge_target(edge), func.edge_args(edge).to_vec()));
            cases.push(SwitchCase { value: label_number(label) as u64, successor: arms.len() as u32 });
        }
    }
    let never = func.add_block_after(block);
    func.at_end(never).define(Op::Unreachable, &[], &[]);
    func.clear_successors(block);
    func.add_successor(block, never, &[]);
    for (target, args) in arms {
        func.add_successor(block, target, &args);
    }
    let cases = func.add_switch_cases(cases);
    func.set_head(jump, Head::new(Op::Switch).with_aux(cases));
}

fn prepare_call(func: &mut Function, module: &Module, call: Inst) {
    let info = func.call_info(call).expect("a call has a description");
    let callee = func.as_symbol(func.arg(call, 0)).map(|callee| module.symbol(callee.0));
    let declared =
        callee.filter(|callee| !callee.lacks_prototype).and_then(|callee| callee.signature.as_deref());
    // Whatever the call's own type says, the callee looks for its variadic arguments in memory.
    let fixed_params = match declared {
        Some(declared) => declared.fixed_params.map(|count| count.min(info.signature.params.len() as u32)),
        None => info.signature.fixed_params,
    };
    let has_copies = info.signature.params.iter().any(|param| matches!(param.role, ParamRole::ByValue(_)));
    // The copies of a `musttail` call are those that this function was given.
    if fixed_params == info.signature.fixed_params
        && (!has_copies || info.flags.contains(CallFlags::MUST_TAIL))
    {
        return;
    }
    let mut info = info.clone();
    info.signature.fixed_params = fixed_params;
    for (index, param) in (1..).zip(&mut info.signature.params) {
        let ParamRole::ByValue(size) = param.role else { continue };
        let align = 1 << param.align_log2;
        let slot = func.frame.slots.push(SlotData::new(SlotKind::Local, size.into(), align));
        let copy = func.constant(Type::I32, Constant::Slot(slot, 0));
        let args = [copy, func.arg(call, index), func.int(Type::I32, size.into())];
        let [access, _] = [(); 2].map(|()| func.add_mem_info(MemInfo::new(Type::I8, align)));
        func.before(call).define(Op::LifetimeStart, &[], &[copy]);
        func.before(call).define(Head::new(Op::MemCopy).with_aux(access), &[], &args);
        func.after(call).define(Op::LifetimeEnd, &[], &[copy]);
        func.set_arg(call, index, copy);
        (param.role, param.align_log2) = (ParamRole::Normal, 2);
        info.flags -= CallFlags::TAIL | CallFlags::NO_READ;
    }
    let info = func.add_call_info(info);
    func.set_head(call, func.head(call).with_aux(info));
}
