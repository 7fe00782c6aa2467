//! Finds a register, and takes it from the values that hold it.

use defuse_mir::{Reg, RegClass, UnitSet, Value};

use super::Walker;
use crate::values::{Kind, ValueInfo};

/// Which values may lose their register if none is free.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Victims {
    /// Those that were not meant to keep it.
    Idle,
    Any,
}

impl Walker {
    #[inline]
    pub fn is_free(&self, reg: Reg) -> bool {
        !self.pool.meets(reg, &self.occupied)
    }

    /// The values in `reg`, once for each unit.
    fn tenants(&self, reg: Reg) -> impl Iterator<Item = &ValueInfo> {
        self.pool.units(reg).filter_map(|unit| Some(&self.values[self.holders[unit].expand()?]))
    }

    /// Takes `value` out of its register, if any, and remembers where the instruction found it.
    #[inline]
    pub(super) fn lift(&mut self, value: Value) {
        let info = &mut self.values[value];
        if !info.has_moved {
            (info.has_moved, info.origin) = (true, info.reg);
            self.moved.push(value);
        }
        self.release(value);
    }

    pub(super) fn displace(&mut self, value: Value) {
        self.lift(value);
        self.displaced.push(value);
    }

    /// Displaces every value that has one of `units`.
    pub(super) fn displace_all(&mut self, units: UnitSet) {
        for unit in (units & self.occupied).iter() {
            self.holders[unit].expand().inspect(|&value| self.displace(value));
        }
    }

    /// Frees a register of `class` outside `avoid`: `hint` if it can, or else `second` if that is free.
    pub(super) fn pick(
        &mut self,
        class: RegClass,
        hint: Option<Reg>,
        second: Option<Reg>,
        avoid: &UnitSet,
        victims: Victims,
    ) -> Option<Reg> {
        let is_usable = |reg: &Reg| self.pool.allows(class, *reg) && !self.pool.meets(*reg, avoid);
        let gives_way =
            |info: &ValueInfo| self.follows_plan && (!info.note.keep || info.note.hint != info.reg);
        let reg = hint
            .filter(|reg| is_usable(reg) && self.tenants(*reg).all(gives_way))
            .or_else(|| second.filter(|reg| is_usable(reg) && self.is_free(*reg)))
            .or_else(|| {
                let taken = *avoid | self.occupied;
                self.pool.first_free(class, &self.unsaved, |reg| !self.pool.meets(reg, &taken))
            })
            .or_else(|| self.cheapest_to_free(class, avoid, victims))?;
        for unit in self.pool.units(reg) {
            self.holders[unit].expand().inspect(|&value| self.displace(value));
        }
        Some(reg)
    }

    /// Prefers values that were not meant to stay, then those that need no store or are used last.
    fn cheapest_to_free(&self, class: RegClass, avoid: &UnitSet, victims: Victims) -> Option<Reg> {
        const IDLE_DISCOUNT: f32 = 1e-6;
        let cost = |info: &ValueInfo| {
            let instructions = if info.kind == Kind::Plain && !info.is_stored { 2.0 } else { 1.0 };
            let distance = info.note.next.saturating_sub(self.position) as f32 + 1.0;
            instructions / distance * if info.note.keep { 1.0 } else { IDLE_DISCOUNT }
        };
        let candidates = self.pool.order(class).iter().copied().filter(|&reg| {
            !self.pool.meets(reg, avoid)
                && (victims == Victims::Any || self.tenants(reg).all(|info| !info.note.keep))
        });
        let costs = candidates.map(|reg| (reg, self.tenants(reg).map(cost).sum::<f32>()));
        costs.min_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0)
    }
}
