//! Groups the stretches into pieces: the parts of a web that stay in a register without a break.

use std::ops::Range;

use defuse_mir::{Function, Op, Reg, RegClass, Value};

use super::Facts;
use super::layout::{DEFINE, STEP};
use super::ranges::{Head, Ranges, Tail, Wish};
use crate::prepare::{operand_bytes, whole_and_parts};
use crate::values::Values;

pub(super) const NONE: u32 = u32::MAX;

/// What a stretch would like its register to be.
#[derive(Clone, Copy)]
pub(super) enum Like {
    Reg(Reg),
    /// The one that starts this many units above that of another stretch.
    Stretch(u32, i16),
}

/// A move that is saved if the stretch `from` has its way. Those of a piece form a list.
#[derive(Clone, Copy)]
pub(super) struct Preference {
    pub from: u32,
    pub like: Like,
    pub weight: f32,
    next: u32,
}

#[derive(Clone)]
pub(super) struct Piece {
    pub class: RegClass,
    /// Its stretches in `Pieces::members`, and its points in `Pieces::segments`.
    pub members: Range<u32>,
    pub segments: Range<u32>,
    pub length: u32,
    pub mentions: u32,

    pub is_global: bool,
    first_preference: u32,
}

#[derive(Default)]
pub(super) struct Pieces {
    pub pieces: Vec<Piece>,
    /// For each stretch that is ever in a register, its piece.
    pub piece_of: Vec<u32>,
    /// The stretches that start a join in a register, with their blocks and values.
    pub join_entries: Vec<(u32, Value, u32)>,
    members: Vec<(Value, u32)>,
    segments: Vec<Range<u32>>,
    preferences: Vec<Preference>,
    /// A union-find forest over the stretches.
    parents: Vec<u32>,
    /// For each block, the stretch of the current value that leaves it.
    exits: Vec<u32>,
    /// Pairs of stretches of one web that a parameter, a tie or a copy connects, with its frequency.
    pub bridges: Vec<(u32, u32, f32)>,
}

impl Pieces {
    pub fn build(&mut self, func: &Function, facts: Facts<'_>, ranges: &Ranges, values: &Values) {
        self.parents.clear();
        self.parents.extend(0..ranges.stretches.len() as u32);
        self.exits.resize(facts.layout.blocks.len(), 0);
        self.preferences.clear();
        self.bridges.clear();
        self.join_entries.clear();
        for &value in &ranges.values {
            self.link_value(func, facts, ranges, value);
        }
        self.join_entries
            .sort_unstable_by_key(|entry| u64::from(entry.0) << 32 | u64::from(entry.1.as_u32()));
        for wish in &ranges.wishes {
            self.link_operands(func, facts, ranges, values, wish);
        }
        self.collect(ranges, values);
        for (index, preference) in (0..).zip(&mut self.preferences) {
            if let Some(piece) = self.pieces.get_mut(self.piece_of[preference.from as usize] as usize) {
                preference.next = std::mem::replace(&mut piece.first_preference, index);
            }
        }
    }

    #[inline]
    fn find(&mut self, mut stretch: u32) -> u32 {
        while self.parents[stretch as usize] != stretch {
            self.parents[stretch as usize] = self.parents[self.parents[stretch as usize] as usize];
            stretch = self.parents[stretch as usize];
        }
        stretch
    }

    #[inline]
    fn unite(&mut self, a: u32, b: u32) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b) as usize] = a.min(b);
    }

    fn prefer(&mut self, from: usize, like: Like, weight: f32) {
        self.preferences.push(Preference { from: from as u32, like, weight, next: NONE });
    }

    /// Records that `b` would like to start `offset` units above `a`.
    fn attract(&mut self, a: usize, b: usize, offset: i16, weight: f32) {
        self.prefer(a, Like::Stretch(b as u32, -offset), weight);
        self.prefer(b, Like::Stretch(a as u32, offset), weight);
    }

    /// Connects two stretches that a move would, as firmly as their webs allow.
    fn bridge(&mut self, facts: Facts<'_>, a: (Value, usize), b: (Value, usize), weight: f32) {
        if facts.webs.root(a.0) == facts.webs.root(b.0) {
            self.unite(a.1 as u32, b.1 as u32);
            self.bridges.push((a.1 as u32, b.1 as u32, weight));
        } else {
            self.attract(a.1, b.1, 0, weight);
        }
    }

    fn link_value(&mut self, func: &Function, facts: Facts<'_>, ranges: &Ranges, value: Value) {
        let mut enters = false;
        for index in ranges.of(value) {
            let stretch = &ranges.stretches[index];
            enters |= stretch.is_held && stretch.is_at_top();
            match stretch.tail {
                Tail::Use if stretch.is_held => self.unite(index as u32, index as u32 + 1),
                Tail::Exit => self.exits[stretch.block as usize] = index as u32,
                _ => {}
            }
        }
        for index in ranges.of(value).filter(|_| enters) {
            let stretch = &ranges.stretches[index];
            if !stretch.is_held || !stretch.is_at_top() {
                continue;
            }
            let inflows = facts.layout.inflows(stretch.block);
            if inflows.len() > 1 {
                self.join_entries.push((stretch.block, value, index as u32));
            }
            for inflow in inflows {
                if stretch.head == Head::Entry {
                    let from = self.exits[inflow.source as usize];
                    if ranges.stretches[from as usize].is_held {
                        self.unite(from, index as u32);
                    }
                    continue;
                }
                let arg = func.edge_args(inflow.edge)[ranges.param_index(value)];
                let from = ranges.leaving(arg, facts.layout.blocks[inflow.source as usize].end);
                if let Some(from) = from.filter(|&from| ranges.stretches[from].is_held) {
                    self.bridge(facts, (arg, from), (value, index), inflow.frequency);
                }
            }
        }
    }

    fn link_operands(
        &mut self,
        func: &Function,
        facts: Facts<'_>,
        ranges: &Ranges,
        values: &Values,
        wish: &Wish,
    ) {
        let (inst, weight) = (wish.inst, facts.layout.frequency(wish.block));
        let stretch = |operand: &defuse_mir::Operand| {
            let value = operand.as_value().filter(|&value| values[value].is_allocated())?;
            let index = ranges.at(value, wish.point + DEFINE)?;
            let found = &ranges.stretches[index];
            (found.start / STEP == wish.point / STEP && !found.held().is_empty()).then_some((value, index))
        };
        for operand in func.operands(inst) {
            if let Some(reg) = operand.as_reg()
                && let Some((_, index)) = stretch(operand)
            {
                self.prefer(index, Like::Reg(reg), weight);
            }
        }
        for input in func.uses(inst) {
            if let Some(def) = input.tied_to().or((func.op(inst) == Op::Copy).then_some(0))
                && let Some((from, to)) = stretch(input).zip(stretch(&func.defs(inst)[def]))
            {
                self.bridge(facts, from, to, weight);
            }
        }
        if matches!(func.op(inst), Op::Join | Op::Split) {
            let (whole, parts) = whole_and_parts(func, inst);
            let Some((value, whole)) = stretch(&whole) else { return };
            let (mut offset, unit_bytes) = (0, func.machine.bank_of(values[value].class).unit_bytes);
            for part in parts {
                stretch(part)
                    .inspect(|part| self.attract(whole, part.1, (offset / unit_bytes) as i16, weight));
                offset += operand_bytes(func, *part);
            }
        }
    }

    /// Numbers the pieces, and lists the stretches and points of each.
    fn collect(&mut self, ranges: &Ranges, values: &Values) {
        self.pieces.clear();
        self.piece_of.clear();
        for (value, index) in
            ranges.values.iter().flat_map(|&value| ranges.of(value).map(move |index| (value, index)))
        {
            let stretch = &ranges.stretches[index];
            if stretch.held().is_empty() {
                self.piece_of.push(NONE);
                continue;
            }
            // A parent comes before its children.
            let number = self.piece_of.get(self.parents[index] as usize).copied().unwrap_or_else(|| {
                self.pieces.push(Piece {
                    class: values[value].class,
                    members: 0..0,
                    segments: 0..0,
                    length: 0,
                    mentions: 0,

                    is_global: false,
                    first_preference: NONE,
                });
                self.pieces.len() as u32 - 1
            });
            self.piece_of.push(number);
            let piece = &mut self.pieces[number as usize];
            piece.members.end += 1;
            piece.length += stretch.held().len() as u32;
            piece.mentions += u32::from(stretch.reach != 0);

            piece.is_global |= stretch.is_at_top();
        }
        let mut total = 0;
        for piece in &mut self.pieces {
            total += std::mem::replace(&mut piece.members, total..total).end;
        }
        self.members.resize(total as usize, (Value::from_u32(0), 0));
        for (value, index) in
            ranges.values.iter().flat_map(|&value| ranges.of(value).map(move |index| (value, index)))
        {
            if let Some(piece) = self.pieces.get_mut(self.piece_of[index] as usize) {
                self.members[piece.members.end as usize] = (value, index as u32);
                piece.members.end += 1;
            }
        }
        self.segments.clear();
        for piece in &mut self.pieces {
            let first = self.segments.len();
            for &(_, index) in &self.members[piece.members.start as usize..piece.members.end as usize] {
                let held = ranges.stretches[index as usize].held();
                match self.segments[first..].last_mut() {
                    Some(last) if last.end == held.start => last.end = held.end,
                    _ => self.segments.push(held),
                }
            }
            piece.segments = first as u32..self.segments.len() as u32;
        }
    }

    /// The stretches of `piece` in rising order, with their values.
    #[inline]
    pub fn members(&self, piece: &Piece) -> &[(Value, u32)] {
        &self.members[piece.members.start as usize..piece.members.end as usize]
    }

    #[inline]
    pub fn segments(&self, piece: &Piece) -> &[Range<u32>] {
        &self.segments[piece.segments.start as usize..piece.segments.end as usize]
    }

    #[inline]
    pub fn preferences(&self, piece: &Piece) -> impl Iterator<Item = &Preference> {
        let get = |index: u32| self.preferences.get(index as usize);
        std::iter::successors(get(piece.first_preference), move |preference| get(preference.next))
    }
}
