//! Chooses the registers of one instruction's operands, and of the values that are in their way.

use std::cmp::Reverse;

use defuse_mir::{Function, Inst, Op, Reg, RegClass, UnitSet, Value};

use super::Walker;
use super::pick::Victims;
use crate::prepare::operand_bytes;
use crate::values::{Kind, Note};

/// Fails with the class that has run out of registers.
type Choice<T = ()> = Result<T, RegClass>;

impl Walker {
    /// Fills `chosen` and `fills`, and leaves in the registers the values that outlive `inst`. If it
    /// `is_packing`, it ignores hints.
    pub(super) fn choose(&mut self, func: &Function, inst: Inst, notes: &[Note], is_packing: bool) -> Choice {
        let clobbers = func.clobbers(inst);
        (self.read, self.defined) = (UnitSet::EMPTY, UnitSet::EMPTY);
        self.early = clobbers.filter(|_| func.op(inst) == Op::InlineAsm).copied().unwrap_or_default();
        self.fills.clear();
        self.pending.clear();
        self.chosen.clear();
        self.chosen.resize(self.operands.len(), None);

        let is_constrained = self.take_fixed(notes) || clobbers.is_some();
        if is_constrained {
            self.clear_fixed();
        }
        self.take_inputs_in_place();
        if is_packing {
            self.sort_pending();
        }
        for at in 0..self.pending.len() {
            let index = self.pending[at] as usize;
            match self.operands[index].tied_to() {
                Some(def) => self.choose_tied(index, def, notes, is_packing)?,
                None if index >= self.def_count => self.choose_input(index, notes, is_packing)?,
                None if self.operands[index].is_early_clobber() => self.choose_early(index, is_packing)?,
                None => {}
            }
        }

        for index in self.def_count..self.operands.len() {
            if let Some(value) = self.allocated_value(index)
                && self.values[value].note.is_dead()
                && self.values[value].reg.is_some()
            {
                self.lift(value);
            }
        }
        let lost = clobbers.map_or(self.defined, |&clobbers| clobbers | self.defined);
        if lost.intersects(&self.occupied) {
            self.displace_all(lost);
        }
        for at in 0..self.pending.len() {
            let index = self.pending[at] as usize;
            if self.chosen[index].is_none() {
                self.choose_result(func, inst, index, is_packing)?;
            }
        }
        if !self.displaced.is_empty() {
            self.rehouse_displaced(lost | self.defined | self.early);
        }
        Ok(())
    }

    /// Gives the operands with fixed registers those, and lists the other results. Says if there were any.
    fn take_fixed(&mut self, notes: &[Note]) -> bool {
        let mut any = false;
        for (index, note) in notes.iter().enumerate() {
            let operand = self.operands[index];
            let Some(value) = operand.as_value() else { continue };
            let info = &self.values[value];
            if !info.is_allocated() {
                self.chosen[index] =
                    (info.kind == Kind::Single).then(|| self.pool.machine.class(info.class).regs[0]);
                continue;
            }
            let tie = operand.tied_to();
            match operand.as_reg().or_else(|| self.operands[tie?].as_reg()) {
                Some(reg) if index < self.def_count => self.define(index, reg),
                Some(reg) => {
                    if info.reg.is_none() && note.keep {
                        self.displaced.push(value);
                    }
                    self.fill(reg, value);
                    self.chosen[index] = Some(reg);
                    tie.inspect(|&def| self.define(def, reg));
                }
                None if index < self.def_count => {
                    self.pending.push(index as u16);
                    continue;
                }
                None => continue,
            }
            any = true;
        }
        any
    }

    /// Moves values out of the registers of other values' fixed inputs, and of early clobbers.
    fn clear_fixed(&mut self) {
        for unit in ((self.read | self.early) & self.occupied).iter() {
            let Some(value) = self.holders[unit].expand() else { continue };
            let is_in_place = self.values[value].reg.is_some_and(|reg| self.fills.contains(&(reg, value)));
            if !is_in_place || self.early.contains(unit) {
                self.displace(value);
            }
        }
    }

    /// Settles the untied inputs that are in a register that will do, and lists the others first.
    fn take_inputs_in_place(&mut self) {
        let results = self.pending.len();
        for index in self.def_count..self.operands.len() {
            let Some(value) = self.allocated_value(index).filter(|_| self.chosen[index].is_none()) else {
                continue;
            };
            let info = &self.values[value];
            match info.reg {
                Some(reg)
                    if self.operands[index].tied_to().is_none() && self.pool.allows(info.class, reg) =>
                {
                    self.chosen[index] = Some(reg);
                    self.read.insert(self.pool.units(reg));
                }
                _ => self.pending.push(index as u16),
            }
        }
        if self.pending.len() > results {
            self.pending.rotate_left(results);
        }
    }

    /// Puts the operands of small classes first, and among equals the wide ones.
    fn sort_pending(&mut self) {
        self.pending.sort_by_key(|&index| {
            let operand = self.operands[index as usize];
            let operand = operand.tied_to().map_or(operand, |def| self.operands[def]);
            let class = self.values[operand.as_value().expect("a pending operand is a value")].class;
            let width = self.pool.machine.class(class).units as usize;
            (self.pool.order(class).len() * width, Reverse(width))
        });
    }

    fn value_at(&self, index: usize) -> Value {
        self.operands[index].as_value().expect("the operand is a value")
    }

    /// Has `reg` hold `value` when the instruction starts.
    fn fill(&mut self, reg: Reg, value: Value) {
        if !self.pool.meets(reg, &self.read) {
            self.fills.push((reg, value));
            self.read.insert(self.pool.units(reg));
        }
    }

    fn define(&mut self, index: usize, reg: Reg) {
        self.chosen[index] = Some(reg);
        self.defined.insert(self.pool.units(reg));
        if self.operands[index].is_early_clobber() {
            self.early.insert(self.pool.units(reg));
        }
    }

    fn choose_input(&mut self, index: usize, notes: &[Note], is_packing: bool) -> Choice {
        let value = self.value_at(index);
        let class = self.values[value].class;
        let is_usable = |reg: Reg| self.pool.allows(class, reg) && !self.pool.meets(reg, &self.early);
        if let Some(&(reg, _)) = self.fills.iter().find(|&&(reg, held)| held == value && is_usable(reg)) {
            self.chosen[index] = Some(reg);
            return Ok(());
        }
        let hint = notes[index].hint.filter(|_| !is_packing);
        let reg = self.pick(class, hint, None, &(self.read | self.early), Victims::Any).ok_or(class)?;
        self.fill(reg, value);
        self.chosen[index] = Some(reg);
        if !notes[index].is_incidental() {
            self.lift(value);
            self.bind(value, reg);
        }
        Ok(())
    }

    fn choose_tied(&mut self, index: usize, def: usize, notes: &[Note], is_packing: bool) -> Choice {
        let (value, result) = (self.value_at(index), self.values[self.value_at(def)]);
        let info = self.values[value];
        let is_early = self.operands[def].is_early_clobber();
        let written = self.defined | self.early;
        let in_place = info.reg.filter(|&reg| {
            self.pool.allows(result.class, reg)
                && !self.pool.meets(reg, &written)
                && !(is_early && self.pool.meets(reg, &self.read))
        });
        let hint = result.note.hint.filter(|_| !is_packing);
        let shared = || {
            let is_usable = |reg: Reg| self.pool.allows(result.class, reg) && !self.pool.meets(reg, &written);
            self.fills
                .iter()
                .find(|&&(reg, held)| held == value && !is_early && is_usable(reg))
                .map(|fill| fill.0)
        };
        let shared = shared();
        let reg = match in_place {
            Some(reg) if !info.note.keep || hint == Some(reg) => reg,
            _ => {
                let victims = if in_place.or(shared).is_some() { Victims::Idle } else { Victims::Any };
                let elsewhere = self.pick(result.class, hint, None, &(self.read | written), victims);
                elsewhere.or(in_place).or(shared).ok_or(result.class)?
            }
        };
        if info.reg.is_none() && notes[index].keep {
            self.displaced.push(value);
        }
        if is_early {
            self.displace_all(UnitSet::EMPTY.with(self.pool.units(reg)));
        }
        self.fill(reg, value);
        self.chosen[index] = Some(reg);
        self.define(def, reg);
        Ok(())
    }

    fn choose_early(&mut self, index: usize, is_packing: bool) -> Choice {
        if self.operands[self.def_count..].iter().any(|input| input.tied_to() == Some(index)) {
            return Ok(());
        }
        let info = self.values[self.value_at(index)];
        let (hint, taken) = (info.note.hint.filter(|_| !is_packing), self.read | self.early | self.defined);
        let reg = self.pick(info.class, hint, None, &taken, Victims::Any).ok_or(info.class)?;
        self.define(index, reg);
        Ok(())
    }

    fn choose_result(&mut self, func: &Function, inst: Inst, index: usize, is_packing: bool) -> Choice {
        let info = self.values[self.value_at(index)];
        let (mut hint, mut second) = (info.note.hint, self.coalescing_reg(func, inst, index));
        if is_packing {
            (hint, second) = (None, None);
        }
        let reg = self
            .pick(info.class, hint, second, &(self.defined | self.early), Victims::Any)
            .ok_or(info.class)?;
        self.define(index, reg);
        Ok(())
    }

    /// The register in which result `index` of a `copy`, `join` or `split` needs no move, or fewest.
    fn coalescing_reg(&self, func: &Function, inst: Inst, index: usize) -> Option<Reg> {
        if !matches!(func.op(inst), Op::Copy | Op::Join | Op::Split) {
            return None;
        }
        let machine = self.pool.machine;
        let class = self.values[self.value_at(index)].class;
        let offset: u32 = self.operands[..index].iter().map(|&part| operand_bytes(func, part)).sum();
        let source = self.pool.units(self.chosen[self.def_count]?).start;
        machine.reg_at(class, source + (offset / machine.bank_of(class).unit_bytes) as usize)
    }

    /// Finds a register outside `lost` for each displaced value that should keep one, if there is any.
    pub(super) fn rehouse_displaced(&mut self, lost: UnitSet) {
        let mut at = 0;
        while let Some(&value) = self.displaced.get(at) {
            at += 1;
            let info = self.values[value];
            if info.reg.is_some() || !info.note.keep {
                continue;
            }
            let survives = |reg: Reg| {
                self.pool.allows(info.class, reg) && !self.pool.meets(reg, &lost) && self.is_free(reg)
            };
            let filled =
                self.fills.iter().find(|&&(reg, held)| held == value && survives(reg)).map(|fill| fill.0);
            let origin = info.origin.filter(|_| info.has_moved);
            let found = filled.or_else(|| {
                self.pick(info.class, info.note.hint, origin, &(self.read | lost), Victims::Idle)
            });
            if let Some(reg) = found {
                self.lift(value);
                self.fill(reg, value);
                self.bind(value, reg);
            }
        }
        self.displaced.clear();
    }
}
