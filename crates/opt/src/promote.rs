//! Turns a variable in memory into values.

use defuse_mir::ssa::Ssa;
use defuse_mir::{Block, Constant, Function, Inst, Op, Type, Value};
use smallvec::SmallVec;

/// Removes the loads and stores among `accesses`, which are all that touch one variable of type
/// `ty`. Those of one block are together and in order. A lifetime marker makes the variable undefined.
pub(crate) fn promote(ssa: &mut Ssa, func: &mut Function, ty: Type, accesses: &[Inst]) {
    ssa.begin(ty);
    let mut exposed = SmallVec::<[Inst; 8]>::new();
    let mut current: Option<(Block, Value)> = None;
    for &inst in accesses {
        let block = func.block_of(inst);
        let value = match (func.op(inst), current.filter(|known| known.0 == block)) {
            (Op::Load, Some((_, value))) => {
                func.replace_inst(inst, value);
                continue;
            }
            (Op::Load, None) => {
                exposed.push(inst);
                continue;
            }
            (Op::Store, _) => {
                let value = func.arg(inst, 1);
                func.remove(inst);
                value
            }
            _ => func.constant(ty, Constant::Undef),
        };
        current = Some((block, value));
        ssa.define(block, value);
    }
    for load in exposed {
        let value = ssa.read(func, func.block_of(load));
        func.replace_inst(load, value);
    }
}
