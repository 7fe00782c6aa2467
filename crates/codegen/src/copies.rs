//! Removes the copies, reloads and constants that register allocation left but nothing needs.
//!
//! Needs and keeps: an allocated function whose frame is not laid out yet.
//! Forwards, it drops what puts into a register the content that it has. Backwards, in the blocks that
//! have a copy, it drops what is dead, lets a definition write a copy's destination itself, and lets
//! the readers of a copy take its source.

use std::iter::successors;

use defuse_mir::liveness::LiveUnits;
use defuse_mir::{Block, Effects, Function, Inst, Op, Operand, OperandDesc, Reg, Result, UnitSet};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

/// Copy propagation after register allocation.
pub const COPY_PROPAGATION: Pass =
    Pass::optional("copy-propagation", "removes needless copies, reloads and constants", run);

/// How many instructions are searched from a copy, and how many facts are remembered.
const WINDOW: usize = 12;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let cfg = context.analyses.cfg(func);
    let mut facts = Facts::new();
    let mut previous = None;
    for &block in cfg.order() {
        if func.single_predecessor(block).map(|edge| func.edge_source(edge)) != previous {
            facts.clear();
        }
        context.count_many("copy-propagation.repeats-removed", remove_repeats(func, block, &mut facts));
        previous = Some(block);
    }
    // Liveness costs more than the rest of the pass, and only a copy can make use of it.
    if !func.all_insts().any(|inst| func.op(inst) == Op::Copy) {
        return Ok(());
    }
    let every_unit = func.machine.banks.iter().fold(UnitSet::EMPTY, |all, bank| all.with(bank.units.clone()));
    let reserved = every_unit - context.subtarget.registers(func).allocatable;
    let liveness = LiveUnits::new(func, &cfg, reserved, UnitSet::EMPTY);
    for &block in cfg.order() {
        let mut live = liveness.live_out(block);
        let mut next =
            func.last_inst(block).filter(|_| func.insts(block).any(|inst| func.op(inst) == Op::Copy));
        while let Some(inst) = next {
            next = func.prev_inst(inst);
            let is_dead =
                |def: &Operand| def.as_reg().is_some_and(|reg| !live.overlaps(func.machine.units(reg)));
            if !func.defs(inst).is_empty()
                && func.defs(inst).iter().all(is_dead)
                && func.op(inst) != Op::Undef
                && !func.effects(inst).is_observable()
            {
                func.remove(inst);
                context.count("copy-propagation.dead-removed");
                continue;
            }
            if let (Op::Copy, &[to, from]) = (func.op(inst), func.operands(inst))
                && let (Some(to), Some(from)) = (to.as_reg(), from.as_reg())
            {
                let source_dies = !live.overlaps(func.machine.units(from));
                if source_dies && retarget_definition(func, inst, to, from).is_some() {
                    func.remove(inst);
                    context.count("copy-propagation.definitions-retargeted");
                    continue;
                }
                if forward_source(func, inst, to, from, &liveness.live_out(block)).is_some() {
                    func.remove(inst);
                    live.remove(func.machine.units(to));
                    live.insert(func.machine.units(from));
                    context.count("copy-propagation.sources-forwarded");
                    continue;
                }
            }
            liveness.step_back(func, inst, &mut live);
        }
    }
    Ok(())
}

fn overlap(func: &Function, a: Reg, b: Reg) -> bool {
    let (a, b) = (func.machine.units(a), func.machine.units(b));
    a.start < b.end && b.start < a.end
}

fn names(func: &Function, operands: &[Operand], reg: Reg) -> bool {
    operands.iter().filter_map(|operand| operand.as_reg()).any(|own| overlap(func, own, reg))
}

fn writes(func: &Function, inst: Inst, reg: Reg) -> bool {
    names(func, func.defs(inst), reg)
        || func.clobbers(inst).is_some_and(|clobbers| clobbers.overlaps(func.machine.units(reg)))
}

/// Instructions whose effect still holds (copies, spills, reloads and constants), with their [`footprint`]s.
type Facts = SmallVec<[(Inst, u64); WINDOW]>;

/// The units of the registers in `operands`, modulo 64: registers that overlap have a bit in common.
#[inline]
fn footprint(func: &Function, operands: &[Operand]) -> u64 {
    let units =
        operands.iter().filter_map(|operand| operand.as_reg()).flat_map(|reg| func.machine.units(reg));
    units.fold(0, |bits, unit| bits | 1 << (unit % 64))
}

fn remove_repeats(func: &mut Function, block: Block, facts: &mut Facts) -> u64 {
    let mut removed = 0;
    let mut next = func.first_inst(block);
    while let Some(inst) = next {
        next = func.next_inst(inst);
        let op = func.op(inst);
        let is_fact = matches!(op, Op::Copy | Op::Spill | Op::Reload) || crate::machine::is_cheap(func, inst);
        let own = if is_fact { footprint(func, func.operands(inst)) } else { 0 };
        let repeats = |fact: Inst| match (func.op(fact), func.operands(fact), func.operands(inst)) {
            (Op::Copy, &[a, b], &[c, d]) if op == Op::Copy => (a, b) == (c, d) || (a, b) == (d, c),
            (Op::Spill | Op::Reload, own, other) => matches!(op, Op::Spill | Op::Reload) && own == other,
            (_, own, other) => func.head(fact) == func.head(inst) && own == other,
        };
        if is_fact && facts.iter().any(|fact| fact.1 == own && repeats(fact.0)) {
            func.remove(inst);
            removed += 1;
            continue;
        }
        if func.clobbers(inst).is_some() {
            facts.clear();
        } else if !facts.is_empty() {
            let written = footprint(func, func.defs(inst));
            let slot = |inst| {
                func.uses(inst)
                    .last()
                    .and_then(|&address| crate::frame::slot_of(func, address))
                    .map(|found| found.0)
            };
            facts.retain(|fact| fact.1 & written == 0 && !(op == Op::Spill && slot(fact.0) == slot(inst)));
        }
        if is_fact && facts.len() < WINDOW {
            facts.push((inst, own));
        }
    }
    removed
}

/// Whether operand number `index` of `inst` could be `reg` instead, with no other change.
fn accepts(func: &Function, inst: Inst, index: usize, reg: Reg) -> bool {
    let (machine, operands, defs) = (func.machine, func.operands(inst), func.defs(inst).len());
    let Some(desc) = func.desc(inst) else {
        let class = |reg| machine.reg(reg).class;
        return matches!(func.op(inst), Op::Copy | Op::Spill | Op::Reload)
            && operands[index].as_reg().map(class) == Some(class(reg));
    };
    // Ordered instructions may need fixed registers, of which the operands keep no record.
    let is_constrained = func.effects(inst).intersects(Effects::ORDERED | Effects::CALL)
        || operands.iter().any(|operand| operand.is_early_clobber() || operand.tied_to().is_some());
    let rule = if index < defs { desc.defs.get(index) } else { desc.uses.get(index - defs) };
    !is_constrained
        && matches!(rule, Some(&(OperandDesc::Reg(class) | OperandDesc::Base(class))) if machine.class(class).regs.contains(&reg))
}

/// Makes what defines `from` write `to`, if nothing between it and `copy` minds.
fn retarget_definition(func: &mut Function, copy: Inst, to: Reg, from: Reg) -> Option<()> {
    let is_involved = |&inst: &Inst| {
        [to, from].into_iter().any(|reg| writes(func, inst, reg) || names(func, func.uses(inst), reg))
    };
    let def =
        successors(func.prev_inst(copy), |&inst| func.prev_inst(inst)).take(WINDOW).find(is_involved)?;
    let fits = func.defs(def) == [from.into()]
        && accepts(func, def, 0, to)
        && !(func.op(def) == Op::Copy && names(func, func.uses(def), to));
    fits.then(|| func.set_operand(def, 0, to.into()))
}

/// Makes every reader of `to` after `copy` read `from`, if all can.
fn forward_source(func: &mut Function, copy: Inst, to: Reg, from: Reg, live_out: &UnitSet) -> Option<()> {
    let mut readers = SmallVec::<[(Inst, usize); 4]>::new();
    let mut is_source_intact = true;
    for inst in successors(func.next_inst(copy), |&inst| func.next_inst(inst)).take(WINDOW) {
        for index in func.defs(inst).len()..func.operands(inst).len() {
            let operand = func.operands(inst)[index];
            if names(func, &[operand], to) {
                let becomes_identity = func.op(inst) == Op::Copy && names(func, func.defs(inst), from);
                (is_source_intact
                    && operand == to.into()
                    && accepts(func, inst, index, from)
                    && !becomes_identity)
                    .then_some(())?;
                readers.push((inst, index));
            }
        }
        is_source_intact &= !writes(func, inst, from);
        let is_replaced = func.defs(inst).contains(&to.into())
            || func
                .clobbers(inst)
                .is_some_and(|clobbers| func.machine.units(to).all(|unit| clobbers.contains(unit)));
        if is_replaced || func.next_inst(inst).is_none() && !live_out.overlaps(func.machine.units(to)) {
            readers.into_iter().for_each(|(reader, index)| func.set_operand(reader, index, from.into()));
            return Some(());
        }
        if writes(func, inst, to) {
            return None;
        }
    }
    None
}
