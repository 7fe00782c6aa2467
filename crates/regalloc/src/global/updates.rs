//! Orders a block so that a variable's new value is made after the last use of its old one. The two then
//! never overlap, and the edge that passes the new one needs no copy.

use defuse_mir::{Block, Edge, Flags, Function, Inst, Op, Value, ValueDef};

/// The furthest that an instruction moves.
const MAX_DISTANCE: usize = 48;
/// Edges with more arguments than this get no early copies.
const MAX_ARGS: usize = 32;

/// Returns the number of instructions moved.
pub(crate) fn delay_updates(func: &mut Function) -> u64 {
    let (mut next, mut moved) = (Some(func.entry()), 0);
    while let Some(block) = next {
        next = func.next_block(block);
        for edge in func.successors(block) {
            for index in 0..func.edge_args(edge).len() {
                let (new, param) = (func.edge_arg(edge, index), func.params(func.edge_target(edge))[index]);
                let Some((update, old)) = update_in(func, block, new, param) else { continue };
                let Some(last) = last_reader(func, update, old, new) else { continue };
                if last != update {
                    func.move_inst(update, func.position_after(last));
                    moved += 1;
                }
                if old == param && func.op(func.terminator(block)) == Op::Jump {
                    pass_a_copy(func, edge, update, old);
                }
            }
        }
    }
    moved
}

/// The definition of `new`, if it is in `block` and free to move, and the input that it most likely replaces.
fn update_in(func: &Function, block: Block, new: Value, param: Value) -> Option<(Inst, Value)> {
    let inst = func.def_inst(new).filter(|&inst| func.block_of(inst) == block)?;
    let is_pure = func.desc(inst)?.effects.is_empty()
        && !func.flags(inst).intersects(Flags::PREDICATED | Flags::BUNDLED);
    let is_simple = func.defs(inst).len() == 1
        && func.args(inst).count() <= 2
        && func.args(inst).all(|arg| func.class(arg) == func.class(new))
        && func.operands(inst).iter().all(|operand| operand.as_reg().is_none());
    let old =
        func.args(inst).min_by_key(|&arg| (arg != param, !matches!(func.def(arg), ValueDef::Param(_))))?;
    (is_pure && is_simple).then_some((inst, old))
}

/// The last instruction from `update` on that reads `old`, unless `new` is needed by then.
fn last_reader(func: &Function, update: Inst, old: Value, new: Value) -> Option<Inst> {
    let (mut last, mut is_needed) = (update, false);
    for inst in std::iter::successors(func.next_inst(update), |&inst| func.next_inst(inst)).take(MAX_DISTANCE)
    {
        is_needed |= func.args(inst).any(|arg| arg == new)
            || func.next_inst(inst).is_none()
            || func.flags(inst).contains(Flags::BUNDLED);
        if func.args(inst).any(|arg| arg == old) {
            last = Some(inst).filter(|_| !is_needed)?;
        }
    }
    Some(last)
}

/// If `edge` passes `old` too, copies it before `update`: that is one move where there would be two.
fn pass_a_copy(func: &mut Function, edge: Edge, update: Inst, old: Value) {
    if let Some(index) = func.edge_args(edge).iter().take(MAX_ARGS).position(|&arg| arg == old) {
        let copy = func.new_value_like(old);
        func.before(update).emit(Op::Copy, &[copy.into()], &[old.into()]);
        func.set_edge_arg(edge, index, copy);
    }
}
