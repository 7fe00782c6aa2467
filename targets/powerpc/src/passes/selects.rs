//! Turns each choice between two floats or vectors into a triangle of blocks.
//!
//! Needs and keeps: machine SSA.

use defuse_mir::{Function, Inst, Result};
use defuse_target::{Context, Pass};

use crate::insts::Opcode;

pub(crate) const EXPAND_SELECTS: Pass =
    Pass::required("ppc-expand-selects", "turns float and vector selects into branches", run);

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let is_select =
        |&inst: &Inst| matches!(Opcode::of(func, inst), Some(Opcode::SelectFloat | Opcode::SelectVector));
    let selects: Vec<Inst> = func.all_insts().filter(is_select).collect();
    context.count_many("ppc-expand-selects.triangles", selects.len() as u64);
    // Last first, so that no instruction moves to a new block twice.
    for select in selects.into_iter().rev() {
        let (head, result, [if_true, if_false]) =
            (func.block_of(select), func.result(select), func.first_args(select));
        let (test, origin) = ([func.input(select, 2), func.input(select, 3)], func.origin(select));
        let join = func.split_block_before(select);
        func.remove(select);
        func.attach_param(join, result);
        let side = func.add_block_after(head);
        func.add_successor(head, join, &[if_true]);
        func.add_successor(head, side, &[]);
        func.insert(defuse_mir::Position::End(head), Opcode::BranchIf, &[], &test, origin);
        func.at_end(side).jump(join, &[if_false]);
    }
    Ok(())
}
