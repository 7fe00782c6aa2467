//! Duplexes: one word for two instructions in slots 1 and 0, of 13 bits each.

use super::{Asm, Reference};
use crate::insts::Opcode::*;
use crate::regs::{self, LR, SP, p, short_number};

/// The groups of short instructions. In a duplex, that in slot 0 is not the earlier of the two in this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Alu,
    Load1,
    Load2,
    Store1,
    Store2,
}

/// The short form of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Half {
    group: Group,
    opcode: u32,
    operands: u32,
    needs_slot_0: bool,
}

impl Half {
    pub(super) fn of(asm: &Asm) -> Option<Half> {
        use Group::*;
        if asm.is_extended || asm.reference != Reference::None || asm.new_value.is_some() {
            return None;
        }
        let word = |index: usize| short_number(asm.reg(index));
        let pair = |index: usize| Some(short_number(regs::halves(asm.reg(index))[0])? / 2);
        let is_stack = |index: usize| asm.reg(index) == SP;
        let number = |index: usize| asm.operands[index];
        let scaled = |index: usize, width: u32, shift: u32| {
            let value = number(index) as u32;
            (value >> shift << shift == value && value >> shift >> width == 0).then_some(value >> shift)
        };
        let two = || Some(word(1)? << 4 | word(0)?);
        let load = |width, shift| Some(scaled(2, width, shift)? << 8 | two()?);
        let store = |width, shift| Some(scaled(1, width, shift)? << 8 | word(0)? << 4 | word(2)?);
        let (group, opcode, operands) = match (asm.opcode, asm.predicate) {
            (MoveImm, Some(predicate)) if predicate == p(0) && number(1) == 0 => {
                (Alu, 0x1a40 | u32::from(!asm.is_new) << 5 | u32::from(asm.is_negated) << 4, word(0)?)
            }
            (_, Some(_)) => return None,
            (LoadW, _) if is_stack(1) => (Load2, 0x1c00, scaled(2, 5, 2)? << 4 | word(0)?),
            (LoadD, _) if is_stack(1) => (Load2, 0x1e00, scaled(2, 5, 3)? << 3 | pair(0)?),
            (LoadW, _) => (Load1, 0, load(4, 2)?),
            (LoadUb, _) => (Load1, 0x1000, load(4, 0)?),
            (LoadH, _) => (Load2, 0, load(3, 1)?),
            (LoadUh, _) => (Load2, 0x800, load(3, 1)?),
            (LoadB, _) => (Load2, 0x1000, load(3, 0)?),
            (DeallocFrame, _) => (Load2, 0x1f00, 0),
            (DeallocReturn, _) => (Load2, 0x1f40, 0),
            (Return, _) if asm.reg(0) == LR => (Load2, 0x1fc0, 0),
            (StoreW, _) if is_stack(0) => (Store2, 0x800, scaled(1, 5, 2)? << 4 | word(2)?),
            (StoreD, _) if is_stack(0) && (-256..256).contains(&number(1)) && number(1) & 7 == 0 => {
                (Store2, 0xa00, number(1) as u32 & 0x1f8 | pair(2)?)
            }
            (StoreW, _) => (Store1, 0, store(4, 2)?),
            (StoreB, _) => (Store1, 0x1000, store(4, 0)?),
            (StoreH, _) => (Store2, 0, store(3, 1)?),
            (StoreWImm, _) => (Store2, 0x1000 | scaled(2, 1, 0)? << 8, word(0)? << 4 | scaled(1, 4, 2)?),
            (StoreBImm, _) => (Store2, 0x1200 | scaled(2, 1, 0)? << 8, word(0)? << 4 | scaled(1, 4, 0)?),
            (AllocFrame, _) => (Store2, 0x1c00, scaled(0, 5, 3)? << 4),
            (AddImm, _) if is_stack(1) => (Alu, 0xc00, scaled(2, 6, 2)? << 4 | word(0)?),
            (AddImm, _) if number(2) == 1 => (Alu, 0x1100, two()?),
            (AddImm, _) if number(2) == -1 => (Alu, 0x1300, two()?),
            (AddImm, _) if number(0) == number(1) && (-64..64).contains(&number(2)) => {
                (Alu, 0, (number(2) as u32 & 127) << 4 | word(0)?)
            }
            (MoveImm, _) if number(1) == -1 => (Alu, 0x1a00, word(0)?),
            (MoveImm, _) => (Alu, 0x800, scaled(1, 6, 0)? << 4 | word(0)?),
            (Move, _) => (Alu, 0x1000, two()?),
            (AndImm, _) if number(2) == 1 => (Alu, 0x1200, two()?),
            (Sxth, _) => (Alu, 0x1400, two()?),
            (Sxtb, _) => (Alu, 0x1500, two()?),
            (Zxth, _) => (Alu, 0x1600, two()?),
            (Zxtb, _) => (Alu, 0x1700, two()?),
            (Add, _) if number(0) == number(1) => (Alu, 0x1800, word(2)? << 4 | word(0)?),
            (CmpEqImm, _) if asm.reg(0) == p(0) => (Alu, 0x1900, word(1)? << 4 | scaled(2, 2, 0)?),
            (CombineImms, _) => (Alu, 0x1c00 | scaled(1, 2, 0)? << 3, scaled(2, 2, 0)? << 5 | pair(0)?),
            (CombineImmReg, _) if number(1) == 0 => (Alu, 0x1d00, word(2)? << 4 | pair(0)?),
            (CombineRegImm, _) if number(2) == 0 => (Alu, 0x1d08, word(1)? << 4 | pair(0)?),
            _ => return None,
        };
        Some(Half {
            group,
            opcode,
            operands,
            needs_slot_0: matches!(asm.opcode, AllocFrame | DeallocReturn | Return),
        })
    }

    /// The word with this in slot 1 and `low` in slot 0, if they can go that way round.
    pub(super) fn above(self, low: Half) -> Option<u32> {
        // The instruction class, by the groups in slot 0 and in slot 1.
        const CLASSES: [&[u32]; 5] = [&[3], &[4, 0], &[5, 1, 2], &[6, 8, 9, 10], &[7, 12, 13, 11, 14]];
        let class = *CLASSES[low.group as usize].get(self.group as usize)?;
        let is_ordered = self.group != low.group || self.opcode <= low.opcode;
        (is_ordered && !self.needs_slot_0).then_some(
            class >> 1 << 29
                | (self.opcode | self.operands) << 16
                | (class & 1) << 13
                | low.opcode
                | low.operands,
        )
    }
}
