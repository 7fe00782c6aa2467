//! The relocations of the Hexagon ELF ABI.

use super::Asm;
use crate::insts::Opcode::*;

const B22_PCREL: u32 = 1;
pub(crate) const WORD: u32 = 6;
pub(crate) const HALF: u32 = 7;
pub(crate) const BYTE: u32 = 8;
const B32_PCREL_X: u32 = 16;
const WORD_6_X: u32 = 17;
const LOW_16_X: u32 = 23;
const LOW_12_X: u32 = 24;
const LOW_11_X: u32 = 25;
const LOW_8_X: u32 = 28;
const LOW_6_X: u32 = 30;
pub(crate) const WORD_PCREL: u32 = 31;
const GD_PLT_B22_PCREL: u32 = 49;
const LOW_6_PCREL_X: u32 = 65;
const GOT_32_6_X: u32 = 69;
const GOT_11_X: u32 = 71;
const GD_GOT_32_6_X: u32 = 75;
const GD_GOT_16_X: u32 = 76;
const IE_32_6_X: u32 = 78;
const IE_16_X: u32 = 79;
const IE_GOT_32_6_X: u32 = 80;
const IE_GOT_11_X: u32 = 82;
const TPREL_32_6_X: u32 = 83;
const TPREL_16_X: u32 = 84;

/// The relocations for the extender of `asm`, which names a symbol, and for its own word.
pub(super) fn of(asm: &Asm) -> [u32; 2] {
    match asm.opcode {
        Call | TailCall => [0, B22_PCREL],
        CallThreadAddress => [0, GD_PLT_B22_PCREL],
        PcAddress | TableAddress => [B32_PCREL_X, LOW_6_PCREL_X],
        GotEntry => [GOT_32_6_X, GOT_11_X],
        GotThreadIndex => [GD_GOT_32_6_X, GD_GOT_16_X],
        ThreadOffset => [IE_32_6_X, IE_16_X],
        GotThreadOffset => [IE_GOT_32_6_X, IE_GOT_11_X],
        AddThreadOffset => [TPREL_32_6_X, TPREL_16_X],
        opcode => {
            // The table has only the six bits of an absolute address that an extender leaves to its field.
            let is_absolute = opcode.mode() == Some(crate::insts::Mode::Absolute) && asm.predicate.is_none();
            let low = match asm.encoding().fields[asm.wide_operand()].mask.count_ones() {
                _ if is_absolute => LOW_16_X,
                16 => LOW_16_X,
                12 => LOW_12_X,
                11 => LOW_11_X,
                8 => LOW_8_X,
                _ => LOW_6_X,
            };
            [WORD_6_X, low]
        }
    }
}

/// Whether `kind` counts from the start of the packet.
pub(super) fn is_relative(kind: u32) -> bool {
    matches!(kind, B22_PCREL | GD_PLT_B22_PCREL | B32_PCREL_X | LOW_6_PCREL_X)
}
