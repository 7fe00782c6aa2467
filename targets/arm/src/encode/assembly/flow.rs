//! The instructions that name a label: branches, `adr`, and loads of literals.

use defuse_emit::{RelocTarget, abi};

use super::super::asm::{Asm, SymbolRef};
use super::super::branches::{branch_bits, branch_reach};
use super::super::data::spread12;
use super::Statement;
use crate::fields::{Cond, a32_immediate};
use crate::insts::Opcode;

impl Statement<'_> {
    /// How far `pc` is ahead.
    fn lead(&self) -> i64 {
        if self.is_thumb { 4 } else { 8 }
    }

    /// The distance of the label from `pc`, once that is rounded down to a word.
    fn distance_from_word(&self) -> Option<i32> {
        i32::try_from(self.site.distance("label")? + i64::from(self.site.at % 4) - self.lead()).ok()
    }

    /// The distance of a branch's label from `pc`, unless the linker is to find it.
    fn branch_distance(&self) -> Option<i64> {
        Some(self.site.branch_distance("label")?.wrapping_sub(self.lead()))
    }

    fn callee(&self) -> Option<SymbolRef> {
        let found = self.site.reference("label").filter(|found| found.addend == 0 && !found.is_relative)?;
        let RelocTarget::Symbol(symbol) = found.target else { return None };
        Some(SymbolRef { symbol, is_relative: false })
    }

    /// Writes a branch of `size` bytes over `distance`, with `more` bits set.
    fn put_branch(&mut self, cond: Cond, size: u32, distance: i64, more: u32) -> Option<()> {
        let reach = 1 << (branch_reach(self.is_thumb, size, cond) - 1);
        ((-reach..reach).contains(&distance) && distance % (self.lead() / 2) == 0).then_some(())?;
        let bits = branch_bits(self.is_thumb, size, cond, distance as i32) | more;
        if size == 2 { self.narrow(bits) } else { self.wide(bits) }
    }

    pub(super) fn branch(&mut self) -> Option<()> {
        let cond = if self.is_in_it { Cond::Always } else { self.cond };
        match self.branch_distance() {
            Some(distance) => {
                self.put_branch(cond, 2, distance, 0).or_else(|| self.put_branch(cond, 4, distance, 0))
            }
            None if self.is_thumb && cond != Cond::Always => {
                self.out.reloc(abi::R_ARM_THM_JUMP19, RelocTarget::Symbol(self.callee()?.symbol), 0);
                self.put_branch(cond, 4, -4, 0)
            }
            None => self.put_asm(&Asm { symbol: Some(self.callee()?), ..self.asm(Opcode::TailCall, &[]) }),
        }
    }

    /// The linker makes a call change the instruction set where the callee needs it.
    pub(super) fn call(&mut self, exchanges: bool) -> Option<()> {
        match self.branch_distance() {
            Some(_) if exchanges => None,
            Some(distance) => {
                self.put_branch(Cond::Always, 4, distance, if self.is_thumb { 1 << 14 } else { 1 << 24 })
            }
            None => self.put_asm(&Asm { symbol: Some(self.callee()?), ..self.asm(Opcode::Call, &[]) }),
        }
    }

    pub(super) fn if_zero(&mut self, is_inverted: bool) -> Option<()> {
        let distance = self.site.distance("label")?.wrapping_sub(4);
        let (halves, reg) = (distance as u32 >> 1, self.word("rn")? as u32);
        ((0..128).contains(&distance) && distance % 2 == 0 && reg < 8).then_some(())?;
        self.narrow(0xb100 | u32::from(is_inverted) << 11 | (halves >> 5) << 9 | (halves & 31) << 3 | reg)
    }

    /// The 16-bit instruction `bits` with a low register and a distance in words.
    fn near(&mut self, bits: u32, reg: u32, distance: i32) -> Option<()> {
        (reg < 8 && (0..1024).contains(&distance) && distance % 4 == 0)
            .then(|| self.narrow(bits | reg << 8 | distance as u32 >> 2))?
    }

    pub(super) fn address(&mut self) -> Option<()> {
        let (rd, distance) = (self.word("rd")? as u32, self.distance_from_word()?);
        let (size, is_back) = (distance.unsigned_abs(), distance < 0);
        if !self.is_thumb {
            return self
                .wide(if is_back { 0xe24f_0000 } else { 0xe28f_0000 } | rd << 12 | a32_immediate(size)?);
        }
        let bits = if is_back { 0xf2af_0000 } else { 0xf20f_0000 } | rd << 8 | spread12(size);
        self.near(0xa000, rd, distance).or_else(|| (size < 4096 && rd != 15).then(|| self.wide(bits))?)
    }

    pub(super) fn literal(&mut self, opcode: Opcode) -> Option<()> {
        let (reg, distance) = (self.any(&["rt", "st", "dt"])?, self.distance_from_word()?);
        if opcode != Opcode::Ldr {
            return (distance % 4 == 0 && distance.unsigned_abs() < 1024)
                .then(|| self.put(opcode, &[reg, 15, distance]))?;
        }
        let (reg, size) = (reg as u32, distance.unsigned_abs());
        let bits = if self.is_thumb { 0xf85f_0000 } else { 0xe51f_0000 }
            | u32::from(distance >= 0) << 23
            | reg << 12
            | size;
        self.near(0x4800, reg, distance).or_else(|| (size < 4096).then(|| self.wide(bits))?)
    }
}
