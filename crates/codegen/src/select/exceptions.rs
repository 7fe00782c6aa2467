//! Caught calls and landing pads. An exception goes from the one to the other with nothing between.

use defuse_mir::{Block, Error, Function, Op, Result};

use super::{Results, Selector};

/// Takes the exception from its registers, before anything else in the block can overwrite them.
pub(super) fn select_landing_pad<'f>(selector: &mut impl Selector<'f>) -> Result<Results> {
    let registers = selector.exception_registers();
    let registers = registers.ok_or_else(|| Error::new("exceptions are not supported on this target"))?;
    let state = selector.selection();
    let defs = registers.map(|reg| state.fixed_result(reg));
    state.emit(Op::LandingPad, &defs, &[]);
    Ok(defs.iter().filter_map(|def| def.as_value()).collect())
}

/// Once `block` and its successors are selected, moves what follows its caught call to where that returns,
/// and its landing pad to the start.
pub(super) fn close_gap(func: &mut Function, block: Block) {
    let Some(call) = func.personality.as_ref().and_then(|_| func.caught_call(block)) else { return };
    let [returned, unwound] = [0, 1].map(|index| func.edge_target(func.successor(block, index)));
    let (terminator, start) = (func.terminator(block), func.position_at_start(returned));
    while let Some(inst) = func.next_inst(call).filter(|&inst| inst != terminator) {
        func.move_inst(inst, start);
    }
    let pad = func.insts(unwound).skip(1).find(|&inst| func.op(inst) == Op::LandingPad);
    if let Some(pad) = pad {
        func.move_inst(pad, func.position_at_start(unwound));
    }
}
