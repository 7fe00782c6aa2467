//! Parallel moves: orders moves that happen at once so that none overwrites what another still reads.
//!
//! A cycle is broken through a free register, or else through a slot. A move from memory to memory
//! passes through a free register, or else through one that is saved and restored around it.

use std::ops::Range;

use defuse_mir::entity::EntityRef;
use defuse_mir::{Function, Inst, Reg, RegClass, Slot, UnitSet};

use crate::edits::{Place, Step, new_slot};
use crate::pool::Pool;

/// One of several moves with disjoint destinations.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub to: Place,
    pub from: Place,
    /// A class of registers that can hold what `from` gives.
    pub class: RegClass,
}

/// A register unit or a slot, while moves are pending.
#[derive(Clone, Copy, Default)]
struct Cell {
    readers: u32,
    writer: Option<u32>,
}

/// The surroundings of one parallel move.
pub(crate) struct Site<'a> {
    pub func: &'a mut Function,
    pub pool: &'a Pool,
    pub steps: &'a mut Vec<Step>,
    pub before: Inst,
    /// The units whose contents are needed after the moves.
    pub busy: UnitSet,
    /// The callee-saved units that nothing has written yet.
    pub unsaved: &'a UnitSet,
}

impl Site<'_> {
    fn step(&mut self, to: Place, from: Place) {
        self.steps.push(Step { before: self.before, to, from });
    }

    fn cells(&self, place: Place) -> Range<usize> {
        match place {
            Place::Reg(reg) => self.pool.units(reg),
            Place::Slot(slot) => UnitSet::CAPACITY + slot.index()..UnitSet::CAPACITY + slot.index() + 1,
            // Where slots have not been chosen, none is written.
            Place::Home(_) | Place::Remake(_) => 0..0,
        }
    }
}

/// Whether one instruction makes the move. A repeated definition writes only registers of its own class.
fn is_one_step(pool: &Pool, to: Place, from: Place, class: RegClass) -> bool {
    match (to, from) {
        (Place::Reg(reg), Place::Remake(_)) => pool.allows(class, reg),
        (Place::Reg(_), _) | (_, Place::Reg(_)) => true,
        _ => false,
    }
}

#[derive(Default)]
pub(crate) struct Mover {
    pub moves: Vec<Move>,
    is_done: Vec<bool>,
    ready: Vec<u32>,
    cells: Vec<Cell>,
    /// Slots for values in transit, with their sizes. The first `in_use` are taken.
    spares: Vec<(Slot, u32)>,
    in_use: usize,
}

impl Mover {
    pub fn reset(&mut self) {
        self.moves.clear();
        self.spares.clear();
    }

    #[inline]
    pub fn push(&mut self, to: Place, from: Place, class: RegClass) {
        if to != from {
            self.moves.push(Move { to, from, class });
        }
    }

    /// Turns the moves pushed so far into steps.
    pub fn flush(&mut self, site: &mut Site<'_>) {
        match self.moves[..] {
            [] => {}
            [Move { to, from, class }] if is_one_step(site.pool, to, from, class) => site.step(to, from),
            _ => self.sequence(site),
        }
        self.moves.clear();
    }

    fn sequence(&mut self, site: &mut Site<'_>) {
        self.grow(site);
        self.in_use = 0;
        self.is_done.clear();
        self.is_done.resize(self.moves.len(), false);
        // Memory is written first and read last, while most registers are free.
        self.moves
            .sort_by_key(|next| (matches!(next.to, Place::Reg(_)), !matches!(next.from, Place::Reg(_))));
        for (index, next) in self.moves.iter().enumerate() {
            site.cells(next.from).for_each(|cell| self.cells[cell].readers += 1);
            site.cells(next.to).for_each(|cell| self.cells[cell].writer = Some(index as u32));
            if let Place::Reg(reg) = next.to {
                site.busy.insert(site.pool.units(reg));
            }
        }
        self.ready.extend((0..self.moves.len() as u32).rev());
        self.drain(site);
        for index in 0..self.moves.len() {
            let Move { from, class, .. } = self.moves[index];
            let blocks_another = site.cells(from).any(|cell| self.cells[cell].writer.is_some());
            if !self.is_done[index] && blocks_another {
                let spare = match self.free_reg(site, class, false) {
                    Some(reg) => Place::Reg(reg),
                    None => Place::Slot(self.spare_slot(site, class)),
                };
                self.transfer(site, spare, from, class);
                self.moves[index].from = spare;
                site.cells(spare).for_each(|cell| self.cells[cell].readers += 1);
                self.release(site, from);
                self.drain(site);
            }
        }
        debug_assert!(self.is_done.iter().all(|&is_done| is_done));
    }

    fn grow(&mut self, site: &Site<'_>) {
        let count = UnitSet::CAPACITY + site.func.frame.slots.len();
        if self.cells.len() < count {
            self.cells.resize(count, Cell::default());
        }
    }

    /// Makes every move whose destination nothing reads any more.
    fn drain(&mut self, site: &mut Site<'_>) {
        while let Some(index) = self.ready.pop() {
            let Move { to, from, class } = self.moves[index as usize];
            if self.is_done[index as usize] || site.cells(to).any(|cell| self.cells[cell].readers != 0) {
                continue;
            }
            self.transfer(site, to, from, class);
            self.is_done[index as usize] = true;
            site.cells(to).for_each(|cell| self.cells[cell].writer = None);
            self.release(site, from);
        }
    }

    fn release(&mut self, site: &Site<'_>, source: Place) {
        for cell in site.cells(source) {
            let cell = &mut self.cells[cell];
            cell.readers -= 1;
            self.ready.extend(cell.writer.filter(|_| cell.readers == 0));
        }
    }

    fn transfer(&mut self, site: &mut Site<'_>, to: Place, from: Place, class: RegClass) {
        if is_one_step(site.pool, to, from, class) {
            return site.step(to, from);
        }
        let free = self.free_reg(site, class, true);
        let carrier = Place::Reg(free.unwrap_or_else(|| site.pool.order(class)[0]));
        let saved = free.is_none().then(|| Place::Slot(self.spare_slot(site, class)));
        saved.inspect(|&saved| site.step(saved, carrier));
        site.step(carrier, from);
        site.step(to, carrier);
        if let Some(saved) = saved {
            site.step(carrier, saved);
            self.in_use -= 1;
        }
    }

    /// A register that holds nothing of use. If it `is_brief`, a pending move may overwrite it later.
    fn free_reg(&self, site: &Site<'_>, class: RegClass, is_brief: bool) -> Option<Reg> {
        site.pool.first_free(class, site.unsaved, |reg| {
            site.pool.units(reg).all(|unit| {
                let cell = self.cells[unit];
                cell.readers == 0 && (!site.busy.contains(unit) || (is_brief && cell.writer.is_some()))
            })
        })
    }

    fn spare_slot(&mut self, site: &mut Site<'_>, class: RegClass) -> Slot {
        let bytes = site.pool.machine.class_bytes(class);
        let found = (self.in_use..self.spares.len()).find(|&index| self.spares[index].1 == bytes);
        let index = found.unwrap_or_else(|| {
            self.spares.push((new_slot(site.func, bytes), bytes));
            self.grow(site);
            self.spares.len() - 1
        });
        self.spares.swap(self.in_use, index);
        self.in_use += 1;
        self.spares[self.in_use - 1].0
    }
}
