//! Picks the loads from the global offset table that the linker may merge with their one use.
//!
//! If the symbol turns out to be local, the linker makes the access at the place of the load, relative
//! to the program counter, and leaves a no-op at its own. So the access must be safe to hoist, and the
//! address must be needed for nothing else. A load is marked with [`Flags::TARGET`].

use defuse_mir::liveness::LiveUnits;
use defuse_mir::{Effects, Flags, Function, Inst, Operand};

use crate::insts::{Indexing, Opcode};

/// How many instructions may lie between the two.
const WINDOW: usize = 16;

/// Marks the loads, and returns their number.
pub(super) fn mark(func: &mut Function, liveness: &LiveUnits) -> u64 {
    let mut loads = Vec::new();
    for block in func.blocks() {
        let mut live = liveness.live_out(block);
        for inst in func.insts_rev(block) {
            loads.extend(address_load(func, inst, &live));
            liveness.step_back(func, inst, &mut live);
        }
    }
    loads.iter().for_each(|&load| func.set_flags(load, Flags::TARGET));
    loads.len() as u64
}

/// The load of the base of `access`, if the two may be merged. `live` is what is read after the access.
fn address_load(func: &Function, access: Inst, live: &defuse_mir::UnitSet) -> Option<Inst> {
    let opcode =
        Opcode::of(func, access).filter(|opcode| matches!(opcode.access(), Some((_, Indexing::Offset))))?;
    let &[data, base, offset] = func.operands(access) else { return None };
    let (data, base, is_store) = (data.as_reg()?, base.as_reg()?, opcode.address_input() == 1);
    let is_last_use = if data == base { !is_store } else { !live.overlaps(func.machine.units(base)) };
    if !is_last_use || !opcode.reaches_unprefixed(offset.as_imm()?.into()) {
        return None;
    }
    let mut conflicts = Effects::WRITES | Effects::ORDERED | Effects::CALL;
    conflicts.set(Effects::READS, is_store || func.effects(access).contains(Effects::ORDERED));
    let is_named = |operand: &Operand| operand.as_reg().is_some_and(|reg| reg == data || reg == base);
    let obstacle =
        std::iter::successors(func.prev_inst(access), |&inst| func.prev_inst(inst)).take(WINDOW).find(
            |&inst| func.effects(inst).intersects(conflicts) || func.operands(inst).iter().any(is_named),
        )?;
    (Opcode::of(func, obstacle) == Some(Opcode::GotEntry) && func.defs(obstacle)[0].as_reg() == Some(base))
        .then_some(obstacle)
}
