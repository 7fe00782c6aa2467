//! The registers that one function may use, arranged for quick questions.

use std::ops::Range;

use defuse_mir::{Machine, Reg, RegClass, UnitSet};
use defuse_target::Registers;

/// The allocatable registers by class.
pub(crate) struct Pool {
    pub machine: &'static Machine,
    pub registers: Registers,
    /// The first and the past-the-end unit of each register.
    units: Vec<(u16, u16)>,
    orders: Vec<Vec<Reg>>,
    /// For each class in turn, whether each register is in its order.
    members: Vec<bool>,
}

impl Default for Pool {
    fn default() -> Pool {
        let registers = Registers::default();
        Pool { machine: Machine::NONE, registers, units: Vec::new(), orders: Vec::new(), members: Vec::new() }
    }
}

impl Pool {
    /// Describes `registers` of `machine`. Most functions have those of the one before.
    pub fn reset(&mut self, machine: &'static Machine, registers: Registers) {
        let is_same =
            std::ptr::eq(machine, self.machine) && registers.allocatable == self.registers.allocatable;
        (self.machine, self.registers) = (machine, registers);
        if is_same {
            return;
        }
        let spans = (0..machine.regs.len()).map(|index| machine.units(Reg(index as u16)));
        self.units = spans.map(|units| (units.start as u16, units.end as u16)).collect();
        let is_allocatable = |reg: &Reg| machine.units(*reg).all(|unit| registers.allocatable.contains(unit));
        self.orders = machine
            .classes
            .iter()
            .map(|class| class.regs.iter().copied().filter(is_allocatable).collect())
            .collect();
        self.members = vec![false; machine.classes.len() * machine.regs.len()];
        for (class, order) in self.orders.iter().enumerate() {
            order.iter().for_each(|reg| self.members[class * machine.regs.len() + reg.0 as usize] = true);
        }
    }

    #[inline]
    pub fn units(&self, reg: Reg) -> Range<usize> {
        let (start, end) = self.units[reg.0 as usize];
        start as usize..end as usize
    }

    /// The allocatable registers of `class`, the most desirable first.
    #[inline]
    pub fn order(&self, class: RegClass) -> &[Reg] {
        &self.orders[class.0 as usize]
    }

    /// Whether `reg` is an allocatable register of `class`.
    #[inline]
    pub fn allows(&self, class: RegClass, reg: Reg) -> bool {
        self.members[class.0 as usize * self.units.len() + reg.0 as usize]
    }

    /// Whether `reg` has a unit in `set`.
    #[inline]
    pub fn meets(&self, reg: Reg, set: &UnitSet) -> bool {
        set.overlaps(self.units(reg))
    }

    /// The best register of `class` that `is_free`. One in `unsaved` is the last resort.
    #[inline]
    pub fn first_free(
        &self,
        class: RegClass,
        unsaved: &UnitSet,
        is_free: impl Fn(Reg) -> bool,
    ) -> Option<Reg> {
        let mut last_resort = None;
        for &reg in self.order(class) {
            if is_free(reg) {
                if !self.meets(reg, unsaved) {
                    return Some(reg);
                }
                last_resort = last_resort.or(Some(reg));
            }
        }
        last_resort
    }
}
