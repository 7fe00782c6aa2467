//! The fast allocator: one block at a time, with no liveness analysis.
//!
//! A value *may be live out* of its block unless the block holds all its uses, where an edge's arguments
//! count as uses in the edge's source. Such a value is stored when it is defined. A value *may be live
//! in* wherever it is used before it is defined, and is loaded there. Parameters live in slots, which an
//! edge fills by a parallel move; so in a block that loops to itself, a parameter keeps the value of the
//! previous round until the edge has read all its arguments.
//!
//! A backward scan of the block finds each operand's next use, and the register that it will be wanted
//! in. A forward walk then assigns registers, and evicts the value that is needed last.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Function, Inst, Op, Result, UnitSet, Value};
use defuse_target::Context;

use crate::edits::{Place, Tenancy};
use crate::values::{Kind, Note};
use crate::walker::Walker;

/// What the scan of a block has seen of one value.
#[derive(Clone, Copy)]
struct Sighting {
    /// The block, by its first position.
    block: u32,
    uses: u32,
    note: Note,
}

#[derive(Default)]
struct Fast {
    walker: Walker,
    sightings: Vec<Sighting>,
    /// The block's instructions, last first, each with the start of its notes.
    insts: Vec<(Inst, u32)>,
    notes: Vec<Note>,
    tenants: Vec<Tenancy>,
    /// The number of instructions in the blocks so far.
    position: u32,
}

pub(crate) fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    cx.with_scratch(|fast: &mut Fast, cx| {
        let params = crate::records::name_values(func, cx);
        let registers = cx.subtarget.registers(func);
        fast.walker.reset(func, registers, false);
        fast.sightings.clear();
        fast.sightings.resize(func.value_count(), Sighting { block: u32::MAX, uses: 0, note: Note::DEAD });
        fast.tenants.clear();
        fast.position = 0;
        let mut next = Some(func.entry());
        while let Some(block) = next {
            next = func.next_block(block);
            fast.allocate_block(func, block)?;
        }
        let Walker { edits, values, .. } = &mut fast.walker;
        edits.share_slots(func, values, &mut fast.tenants);
        edits.apply(func, values, cx);
        params.place(func, edits, |_, _| None);
        Ok(())
    })
}

impl Fast {
    fn allocate_block(&mut self, func: &mut Function, block: Block) -> Result<()> {
        self.scan(func, block);
        let mut end = self.notes.len();
        for (index, &(inst, start)) in self.insts.iter().enumerate().rev() {
            self.walker.visit(func, inst, position_from_end(index), &self.notes[start as usize..end])?;
            end = start as usize;
        }
        self.pass_arguments(func, block);
        self.walker.release_all();
        // Only values of this block alone are evicted, so their slots are free again after it.
        let (start, end) = (self.position, self.position + self.insts.len() as u32 - 1);
        self.tenants.extend(self.walker.evictions.drain(..).map(|(value, _)| Tenancy { value, start, end }));
        self.position = end + 1;
        Ok(())
    }

    fn sighting(&mut self, value: Value) -> &mut Sighting {
        let sighting = &mut self.sightings[value.index()];
        if sighting.block != self.position {
            *sighting = Sighting { block: self.position, uses: 0, note: Note::DEAD };
        }
        sighting
    }

    fn scan(&mut self, func: &Function, block: Block) {
        self.insts.clear();
        self.notes.clear();
        for &arg in func.successors(block).flat_map(|edge| func.edge_args(edge)) {
            if self.walker.values[arg].kind == Kind::Plain {
                let sighting = self.sighting(arg);
                sighting.uses += 1;
                sighting.note = Note { next: position_from_end(0) + 1, hint: None, keep: true };
            }
        }
        for (index, inst) in func.insts_rev(block).enumerate() {
            let start = self.notes.len();
            self.insts.push((inst, start as u32));
            for def in func.defs(inst) {
                let note = def.as_value().map_or(Note::DEAD, |value| {
                    let Sighting { uses, note, .. } = *self.sighting(value);
                    let info = &mut self.walker.values[value];
                    info.is_stored_at_def = info.kind == Kind::Plain && uses < info.uses;
                    note
                });
                self.notes.push(note);
            }
            for &input in func.uses(inst) {
                let value = input.as_value().filter(|&value| !self.walker.values[value].is_incidental(input));
                let note = value.map_or(Note::INCIDENTAL, |value| self.sighting(value).note);
                self.notes.push(note);
            }
            let first_input = start + func.defs(inst).len();
            for (at, &input) in func.uses(inst).iter().enumerate() {
                let Some(value) = input.as_value().filter(|_| !self.notes[first_input + at].is_incidental())
                else {
                    continue;
                };
                let follows = input.tied_to().or((func.op(inst) == Op::Copy).then_some(0));
                let wanted = input.as_reg().or_else(|| self.notes[start + follows?].hint);
                let sighting = self.sighting(value);
                sighting.uses += 1;
                sighting.note =
                    Note { next: position_from_end(index), hint: wanted.or(sighting.note.hint), keep: true };
            }
        }
    }

    fn pass_arguments(&mut self, func: &mut Function, block: Block) {
        let walker = &mut self.walker;
        for edge in func.successors(block) {
            for index in 0..func.edge_args(edge).len() {
                let (arg, param) = (func.edge_args(edge)[index], func.params(func.edge_target(edge))[index]);
                let info = walker.values[arg];
                let from = match (info.kind, info.reg) {
                    _ if walker.values[param].uses == 0 => continue,
                    (_, Some(reg)) => Place::Reg(reg),
                    (Kind::Plain, None) => Place::Slot(walker.edits.home(func, &walker.values, arg)),
                    (Kind::Remade, None) => Place::Remake(arg),
                    _ => continue,
                };
                let to = Place::Slot(walker.edits.home(func, &walker.values, param));
                walker.mover.push(to, from, info.class);
            }
            if !walker.mover.moves.is_empty() {
                let before = walker.edits.edge_anchor(func, edge);
                walker.flush_moves(func, before, UnitSet::EMPTY);
            }
        }
    }
}

/// The position of the instruction that has `index` others after it in its block.
fn position_from_end(index: usize) -> u32 {
    u32::MAX / 2 - index as u32
}
