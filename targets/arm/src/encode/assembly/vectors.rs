//! The floating-point and NEON instructions with lists, lanes or constants.

use super::super::plain::float_field;
use super::Statement;
use super::listed::index_of;
use crate::fields::splat_immediate;
use crate::insts::Opcode::{self, *};

impl Statement<'_> {
    /// The first register of the list and their count, if they are in a row. A `q` counts as two `d`.
    fn run(&self) -> Option<(i32, u32)> {
        let name = self.site.names().find(|name| name.ends_with("list"))?;
        let mask = self.site.number(name)?;
        let (first, count) = (mask.trailing_zeros() as i32, mask.count_ones());
        (mask >> first == (1 << count) - 1).then_some(())?;
        Some(if name == "qlist" {
            (index_of("d", 2 * first), 2 * count)
        } else {
            (index_of(name, first), count)
        })
    }

    pub(super) fn float_list(&mut self, bits: u32) -> Option<()> {
        let ((first, count), is_double) = (self.run()?, u32::from(self.site.has("dlist")));
        let base = self.word_or("rn", 0).filter(|&reg| reg != 15 && count << is_double <= 32)? as u32;
        self.wide(bits | base << 16 | is_double << 8 | float_field(first as u32, b'd') | count << is_double)
    }

    /// `vld1` or `vst1` of whole registers.
    pub(super) fn structure(&mut self, is_load: bool, size: u32) -> Option<()> {
        let (first, count) = self.run()?;
        let (kind, most_align) = *[(7, 1), (10, 2), (6, 1), (2, 3)].get(count as usize - 1)?;
        let align = [0, 64, 128, 256].iter().position(|&bits| Some(bits) == self.word_or("align", 0))? as u32;
        let (base, step) = match self.word("rw") {
            Some(base) => (base, 13),
            None if self.site.has("rm") => {
                (self.word("rn")?, self.word("rm").filter(|&reg| reg != 13 && reg != 15)?)
            }
            None => (self.word("rn")?, 15),
        };
        let start = if self.is_thumb { 0xf900_0000 } else { 0xf400_0000 } | u32::from(is_load) << 21;
        let bits = start
            | (base as u32) << 16
            | float_field(first as u32, b'd')
            | kind << 8
            | size << 6
            | align << 4
            | step as u32;
        (align <= most_align && base != 15).then(|| self.wide(bits))?
    }

    pub(super) fn lane(&mut self, opcode: Opcode, size: i32) -> Option<()> {
        let (to, from, is_quad) = (self.any(&["dd", "qd"]), self.any(&["dm", "qm"]), self.site.has("qd"));
        let (core, lane) = (
            self.word("rt").filter(|&reg| reg != 15),
            self.word("lane").filter(|lane| (0..8 >> size).contains(lane)),
        );
        match opcode {
            VdupD => self.put(opcode.widened(is_quad), &[to?, core?, size]),
            VdupLaneD => self.put(opcode.widened(is_quad), &[to?, from?, lane?, size]),
            VsetLaneD => self.put(opcode, &[to?, to?, core?, lane?, size]),
            VgetLaneD => self.put(opcode, &[core?, from?, lane?, size]),
            _ => self.put(opcode, &[to?, from?, from?]),
        }
    }

    pub(super) fn splat(&mut self, bits: u32) -> Option<()> {
        let (mask, value) = (u32::MAX >> (32 - bits), self.word("value")? as u32);
        let word = (value <= mask || !value <= mask >> 1).then(|| (value & mask) * (u32::MAX / mask))?;
        self.put(
            VsplatD.widened(self.site.has("qd")),
            &[self.any(&["dd", "qd"])?, splat_immediate(word)? as i32],
        )
    }
}
