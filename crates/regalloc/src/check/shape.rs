//! Checks that the allocated function has the original's blocks and instructions, under their constraints.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, EdgeKind, Function, Inst, Op, Operand, Reg, SlotKind};
use defuse_target::Registers;

use super::Fault;
use crate::values::is_repeatable;

pub(super) fn check(before: &Function, after: &Function, registers: &Registers) -> Result<(), Fault> {
    let is_original = |inst: &Inst| inst.index() < before.inst_count();
    for block in before.blocks() {
        let mut kept = after.insts(block).filter(is_original).peekable();
        for inst in before.insts(block) {
            let may_go = matches!(before.op(inst), Op::Copy | Op::Join | Op::Split | Op::Undef);
            if kept.next_if_eq(&inst).is_some() {
                check_operands(before, after, inst, registers).map_err(|fault| (inst, fault))?;
            } else if !after.is_removed(inst) || !(may_go || is_repeatable(before, inst)) {
                return Err((inst, "it was moved or removed".into()));
            }
        }
        if !has_same_edges(before, after, block) {
            return Err((after.terminator(block), "an edge leads elsewhere".into()));
        }
    }
    for inst in after.all_insts().filter(|inst| !is_original(inst)) {
        let is_spill_slot = |operand: &Operand| {
            let slot = operand.as_constant().and_then(|address| after.as_slot(address));
            slot.is_some_and(|(slot, _)| after.frame.slots[slot].kind == SlotKind::Spill)
        };
        let is_harmless = match after.op(inst) {
            Op::Copy | Op::Undef | Op::Jump => true,
            Op::Spill | Op::Reload => after.uses(inst).last().is_some_and(is_spill_slot),
            _ => {
                after.desc(inst).is_some()
                    && after.defs(inst).len() == 1
                    && !after.effects(inst).is_observable()
            }
        };
        if !is_harmless {
            return Err((inst, "the allocator may not add this".into()));
        }
    }
    Ok(())
}

fn has_same_edges(before: &Function, after: &Function, block: Block) -> bool {
    before.successors(block).eq(after.successors(block))
        && before.successors(block).all(|edge| {
            let (target, next) = (before.edge_target(edge), after.edge_target(edge));
            next == target
                || (next.index() >= before.block_count()
                    && before.edge_kind(edge) == EdgeKind::Direct
                    && after.predecessor_count(next) == 1
                    && after.successor_blocks(next).eq([target]))
        })
}

fn check_operands(
    before: &Function,
    after: &Function,
    inst: Inst,
    registers: &Registers,
) -> Result<(), String> {
    let machine = before.machine;
    let (old, new) = (before.operands(inst), after.operands(inst));
    let def_count = before.defs(inst).len();
    if before.head(inst) != after.head(inst) || old.len() != new.len() || def_count != after.defs(inst).len()
    {
        return Err("it has changed".into());
    }
    let overlap = |a: Reg, b: Reg| machine.units(a).any(|unit| machine.units(b).contains(&unit));
    for (index, (&old_operand, &new_operand)) in old.iter().zip(new).enumerate() {
        let fault = |what: &str| Err(format!("operand {index} {what}"));
        let Some(class) = old_operand.as_value().and_then(|value| before.class(value)) else {
            if old_operand != new_operand {
                return fault("has changed");
            }
            continue;
        };
        let Some(reg) = new_operand.as_reg().filter(|_| new_operand.as_value().is_none()) else {
            return fault("has no register");
        };
        let is_single = machine.bank_of(class).is_single;
        let is_free_choice = old_operand.as_reg().is_none() && old_operand.tied_to().is_none();
        let tied_input = old.iter().find(|input| input.tied_to() == Some(index));
        if old_operand.as_reg().is_some_and(|fixed| fixed != reg) {
            return fault("is not in its fixed register");
        }
        if old_operand.tied_to().is_some_and(|def| new[def].as_reg() != Some(reg)) {
            return fault("is not in the register that it is tied to");
        }
        if is_free_choice && tied_input.is_none_or(|input| input.as_reg().is_none()) {
            let is_allocatable =
                is_single || machine.units(reg).all(|unit| registers.allocatable.contains(unit));
            if !is_allocatable || !machine.class(class).regs.contains(&reg) {
                return fault("is in no allocatable register of its class");
            }
            let clobbers = before.clobbers(inst).filter(|_| before.op(inst) == Op::InlineAsm && !is_single);
            if clobbers.is_some_and(|clobbers| clobbers.overlaps(machine.units(reg))) {
                return fault("is in a register that the assembly overwrites");
            }
        }
        if index < def_count {
            let rivals = if old_operand.is_early_clobber() { new } else { &new[..def_count] };
            let collides = rivals.iter().enumerate().any(|(other, rival)| {
                other != index
                    && old[other].tied_to() != Some(index)
                    && rival.as_reg().is_some_and(|rival| overlap(reg, rival))
            });
            if collides {
                return fault("shares a register with another");
            }
        }
    }
    Ok(())
}
