//! Dead code elimination: removes what no observable instruction depends on, cycles included.
//!
//! Needs: generic MIR. Guarantees: no unreachable blocks and no unused slots; entities are renumbered.

use defuse_codegen::remove_unreachable;
use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, CallFlags, Effects, Function, Inst, Result, Value, ValueDef};
use defuse_target::{Analyses, Context, Pass};

use crate::copy::compacted;

/// Removes unused instructions, parameters and slots.
pub const DCE: Pass = Pass::optional("dce", "removes unused instructions, parameters and slots", run);

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    if cx.optimizes(func) {
        sweep(func, cx);
        *func = compacted(func);
        cx.analyses = Analyses::default();
    }
    Ok(())
}

fn must_stay(func: &Function, inst: Inst) -> bool {
    let returns_twice =
        func.call_info(inst).is_some_and(|call| call.flags.contains(CallFlags::RETURNS_TWICE));
    returns_twice || (func.effects(inst) - Effects::CALL).is_observable()
}

/// Removes dead instructions and parameters in place.
pub(crate) fn sweep(func: &mut Function, cx: &mut Context<'_>) {
    remove_unreachable(func, cx);
    let mut positions = vec![0; func.value_count()];
    let mut pending: Vec<Value> = Vec::new();
    for block in func.blocks() {
        (0u32..).zip(func.params(block)).for_each(|(position, param)| positions[param.index()] = position);
        pending
            .extend(func.insts(block).filter(|&inst| must_stay(func, inst)).flat_map(|inst| func.args(inst)));
    }
    let mut is_live = vec![false; func.value_count()];
    while let Some(value) = pending.pop() {
        match func.def(value) {
            _ if std::mem::replace(&mut is_live[value.index()], true) => {}
            ValueDef::Result(inst) => pending.extend(func.args(inst)),
            ValueDef::Param(block) => {
                let position = positions[value.index()] as usize;
                pending.extend(func.predecessors(block).map(|edge| func.edge_arg(edge, position)));
            }
            _ => {}
        }
    }
    let is_dead =
        |&inst: &Inst| !func.results(inst).any(|value| is_live[value.index()]) && !must_stay(func, inst);
    let dead: Vec<Inst> = func.all_insts().filter(is_dead).collect();
    cx.count_many("dce.instructions", dead.len() as u64);
    dead.into_iter().for_each(|inst| func.remove(inst));
    for block in func.blocks().skip(1).collect::<Vec<Block>>() {
        if func.params(block).iter().any(|param| !is_live[param.index()]) {
            let keep: Vec<bool> = func.params(block).iter().map(|param| is_live[param.index()]).collect();
            func.retain_params(block, &keep);
            cx.count("dce.parameters");
        }
    }
}
