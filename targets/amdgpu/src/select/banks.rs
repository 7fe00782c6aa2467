//! Gives each value its register file, and makes every edge pass what its parameters' files hold.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Function, IntCond, Module, Op, RegClass, Type, Value};

use crate::abi::words;
use crate::passes::structure::meeting;
use crate::regs::{MASK, scalar_class, vector_class};
use crate::uniformity::{Spread, Uniformity};

pub(super) fn class_for(ty: Type, is_vector: bool) -> RegClass {
    match ty {
        Type::I1 => MASK,
        _ if is_vector => vector_class(words(ty)),
        _ => scalar_class(words(ty)),
    }
}

pub(super) fn assign(func: &mut Function, module: &Module) -> Uniformity {
    // A function that is not structured has no divergent branch, so a wrong meeting place changes nothing.
    let mut uniformity = Uniformity::new(func, module, |block| meeting(func, block));
    for block in func.blocks().collect::<Vec<_>>() {
        if uniformity.diverges(func, block) {
            keep_conditions(func, &mut uniformity, block);
        }
        for edge in func.successors(block) {
            for index in 0..func.edge_args(edge).len() {
                let (param, arg) = (func.params(func.edge_target(edge))[index], func.edge_arg(edge, index));
                let is_scalar = |value| uniformity.of(value) == Spread::Scalar;
                if !is_scalar(param)
                    && is_scalar(arg)
                    && func.ty(param) != Type::I1
                    && !func.is_undefined(arg)
                {
                    let copy = func.before(func.terminator(block)).unary(Op::Copy, arg);
                    uniformity.set(copy, Spread::Vector);
                    func.set_edge_arg(edge, index, copy);
                }
            }
        }
    }
    func.flush_replacements();
    for value in (0..func.value_count()).map(Value::new) {
        if func.def_block(value).is_some() && func.ty(value).bits() <= 64 {
            func.set_class(value, class_for(func.ty(value), uniformity.of(value) != Spread::Scalar));
        }
    }
    uniformity
}

/// Lets the conditions that leave the loop that `latch` ends do so as numbers. A mask would hold only
/// the lanes of the last iteration.
fn keep_conditions(func: &mut Function, uniformity: &mut Uniformity, latch: Block) {
    let Some(edge) = meeting(func, latch).and_then(|exit| func.single_predecessor(exit)) else { return };
    let exit = func.edge_target(edge);
    for (index, param) in func.take_params(exit).into_iter().enumerate() {
        if func.ty(param) != Type::I1 {
            func.attach_param(exit, param);
            continue;
        }
        let (arg, number) = (func.edge_arg(edge, index), func.add_param(exit, Type::I32));
        let passed = func.before(func.terminator(latch)).compute(Op::ZExt, Type::I32, &[arg]);
        func.set_edge_arg(edge, index, passed);
        let again = func.before(func.first_inst(exit).expect("a block has a terminator")).icmp_imm(
            IntCond::Ne,
            number,
            0,
        );
        func.replace_value(param, again);
        [number, passed, again].into_iter().for_each(|value| uniformity.set(value, Spread::Divergent));
    }
}
