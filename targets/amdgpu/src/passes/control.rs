//! Makes the lanes of divergent branches wait and go on by the execution mask.
//!
//! Needs and keeps: machine SSA, with the chain that structuring made. Nothing may move instructions
//! afterwards but the allocator.
//! The mask is saved before each guard and loop, and restored where the lanes meet. A parameter there
//! that is a lane mask gets its bits from both ways, since the wave brings only one register.

use defuse_mir::{Block, Function, Op, Operand, Result, Value};
use defuse_target::{Context, Pass};

use super::structure::meeting;
use crate::insts::Opcode::{self, *};
use crate::regs::{EXEC, MASK, is_vector};

pub(crate) const MASK_LANES: Pass =
    Pass::required("amdgpu-mask-lanes", "saves and restores the execution mask", run);

fn run(func: &mut Function, _: &mut Context<'_>) -> Result<()> {
    let blocks: Vec<Block> = func.blocks().collect();
    for block in blocks {
        let (Some(opcode @ (BranchLanes | LoopLanes)), Some(join)) =
            (Opcode::of(func, func.terminator(block)), meeting(func, block))
        else {
            continue;
        };
        let other_source = |func: &Function, target| {
            func.predecessors(target)
                .map(|edge| func.edge_source(edge))
                .find(|&source| source != block)
                .expect("it has two ways in")
        };
        let start = if opcode == LoopLanes {
            other_source(func, func.edge_target(func.successor(block, 0)))
        } else {
            block
        };
        if opcode == BranchLanes {
            merge_arguments(func, block, other_source(func, join));
        }
        let saved = current_mask(func, start);
        func.before(func.first_inst(join).expect("a block has a terminator")).emit(
            RestoreExec,
            &[],
            &[saved.into()],
        );
    }
    Ok(())
}

/// A value that holds the execution mask of `block`.
fn current_mask(func: &mut Function, block: Block) -> Value {
    let first = func.first_inst(block).filter(|&first| Opcode::of(func, first) == Some(RestoreExec));
    // Across much code, saving it again is cheaper than keeping the register.
    first.filter(|_| func.insts(block).nth(8).is_none()).map(|restore| func.arg(restore, 0)).unwrap_or_else(
        || {
            let saved = func.new_reg_value(crate::regs::scalar_class(2));
            func.before(func.terminator(block)).emit(SaveExec, &[saved.into()], &[]);
            saved
        },
    )
}

/// Makes the edge from `last`, the end of a guarded run, bring what the lanes that skipped at `guard` need.
fn merge_arguments(func: &mut Function, guard: Block, last: Block) {
    let (skipping, inner) = (func.successor(guard, 1), func.successor(last, 0));
    let is_undefined =
        |func: &Function, value| func.is_undefined(value) || func.defined_by(value, Op::Undef).is_some();
    for index in 0..func.edge_args(inner).len() {
        let (param, [own, other]) = (
            func.params(func.edge_target(inner))[index],
            [inner, skipping].map(|edge| func.edge_arg(edge, index)),
        );
        let merged = match func.class(param) {
            _ if is_vector(func, param.into()) || is_undefined(func, other) || own == other => continue,
            _ if is_undefined(func, own) => other,
            Some(MASK) => {
                let constant = |value| {
                    func.as_signed(
                        func.uses(
                            func.def_inst(value).filter(|&def| Opcode::of(func, def) == Some(SConstant64))?,
                        )[0]
                        .as_constant()?,
                    )
                };
                let (opcode, sources): (_, [Operand; 2]) = match (constant(own), constant(other)) {
                    (_, Some(0)) => (SAndB64, [own.into(), EXEC.into()]),
                    (_, Some(_)) => (SOrn2B64, [own.into(), EXEC.into()]),
                    (Some(0), _) => (SAndn2B64, [other.into(), EXEC.into()]),
                    (Some(_), _) => (SOrB64, [other.into(), EXEC.into()]),
                    _ => (MergeLanes, [own.into(), other.into()]),
                };
                let merged = func.new_reg_value(MASK);
                func.before(func.terminator(last)).emit(opcode, &[merged.into()], &sources);
                merged
            }
            _ => continue,
        };
        func.set_edge_arg(inner, index, merged);
    }
}
