//! BPF can act on a comparison only by jumping, so everything else that depends on one becomes a branch.
//!
//! Needs and keeps: legal MIR.
//! Guarantees: after [`expand_selects`], no `select`. After [`expand_comparisons`], only branches use
//! an `icmp`, nothing uses the second result of a `cmpxchg`, and every block is reachable.

use defuse_mir::entity::EntitySet;
use defuse_mir::{Builder, Function, Inst, IntCond, Op, Position, Result, Type, Value};
use defuse_target::Context;
use smallvec::{SmallVec, smallvec};

/// The most selects that share a branch.
const MAX_GROUP: usize = 16;

pub(super) fn expand_selects(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let selects: Vec<Inst> = func.all_insts().filter(|&inst| func.op(inst) == Op::Select).collect();
    // Going backwards, a split moves only what lies before the last one.
    for &last in selects.iter().rev() {
        if func.is_removed(last) {
            continue;
        }
        let mut group: SmallVec<[Inst; 4]> = smallvec![last];
        while let Some(prev) = func.prev_inst(group[group.len() - 1])
            && func.op(prev) == Op::Select
            && func.arg(prev, 0) == func.arg(last, 0)
            && group.len() < MAX_GROUP
            && !group.iter().any(|&later| func.args(later).any(|arg| arg == func.result(prev)))
        {
            group.push(prev);
        }
        expand(func, &group);
        context.count("bpf-expand-selects.branches");
    }
    Ok(())
}

/// Replaces neighbouring selects on one condition, the last first, by a branch around a block.
fn expand(func: &mut Function, group: &[Inst]) {
    let first = group[group.len() - 1];
    let (head, condition, origin) = (func.block_of(first), func.arg(first, 0), func.origin(first));
    let arms =
        [1, 2].map(|arm| group.iter().map(|&select| func.arg(select, arm)).collect::<SmallVec<[Value; 4]>>());
    let join = func.split_block_before(first);
    for &select in group {
        let result = func.result(select);
        func.remove(select);
        func.attach_param(join, result);
    }
    // A constant is made in the block, and a value that is in a register goes around it.
    let constants =
        arms.each_ref().map(|arm| arm.iter().filter(|&&value| func.as_constant(value).is_some()).count());
    let (side, in_side) = (func.add_block_after(head), usize::from(constants[1] >= constants[0]));
    Builder::new(func, Position::End(side), origin).jump(join, &arms[in_side]);
    let [if_true, if_false] =
        [0, 1].map(|arm| if arm == in_side { (side, &[][..]) } else { (join, &arms[arm][..]) });
    Builder::new(func, Position::End(head), origin).branch(condition, if_true, if_false);
}

pub(super) fn expand_comparisons(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    defuse_codegen::remove_unreachable(func, context);
    let wanted = |&inst: &Inst| matches!(func.op(inst), Op::Branch | Op::ICmp | Op::CmpXchg);
    let mut insts: Vec<Inst> = func.all_insts().filter(wanted).collect();
    for inst in &mut insts {
        if func.op(*inst) == Op::CmpXchg {
            let ([old, succeeded], expected) =
                ([0, 1].map(|index| func.nth_result(*inst, index)), func.arg(*inst, 1));
            let is_same = func.after(*inst).icmp(IntCond::Eq, old, expected);
            func.replace_value(succeeded, is_same);
            *inst = func.def_inst(is_same).expect("it was just added");
        }
    }
    // A branch compares for itself, so that the verifier learns from it.
    let mut fused = EntitySet::<Inst>::new();
    for &branch in &insts {
        if func.op(branch) == Op::Branch
            && let Some(compare) = func.defined_by(func.arg(branch, 0), Op::ICmp)
        {
            if func.use_count(func.result(compare)) == 1 {
                fused.insert(compare);
            } else {
                let own = repeat(func, compare, branch);
                func.set_arg(branch, 0, own);
            }
        }
    }
    for &inst in insts.iter().rev() {
        if func.op(inst) == Op::ICmp && !fused.contains(inst) && !func.is_dead(inst) {
            let args = [repeat(func, inst, inst), func.int(Type::I1, 1), func.int(Type::I1, 0)];
            func.rewrite_args(inst, Op::Select, &args);
            expand(func, &[inst]);
            context.count("bpf-expand-comparisons.branches");
        }
    }
    Ok(())
}

/// The result of a copy of `compare` before `place`.
fn repeat(func: &mut Function, compare: Inst, place: Inst) -> Value {
    let (cond, [a, b]) = (func.int_cond(compare), func.first_args(compare));
    func.before(place).icmp(cond, a, b)
}
