//! The instructions: the forms that their table is written in, and questions about its rows.

mod table;

use defuse_mir::OperandDesc;

use crate::features::Features;
use Form::{Load, Store};
use Indexing::{Post, Pre};
use Source::Reg;
use Width::{Byte, Word};
pub(crate) use table::Opcode;

/// What a data-processing instruction computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alu {
    And,
    Eor,
    Sub,
    Rsb,
    Add,
    Adc,
    Sbc,
    Orr,
    /// Thumb-2 only.
    Orn,
    Bic,
    Mov,
    Mvn,
    Tst,
    Teq,
    Cmp,
    Cmn,
}

/// The second operand of a data-processing instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// A constant that fits.
    Imm,
    /// A register and a [`Shift`](crate::fields::Shift).
    Reg,
    /// A register, the register that it is shifted by, and a kind of shift. Thumb-2 has only `mov`.
    RegByReg,
}

/// What a core load or store moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Word,
    Byte,
    Half,
    SignedByte,
    SignedHalf,
}

/// How a core load or store forms its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Indexing {
    /// Base plus constant.
    Offset,
    /// Base plus a register shifted left by a constant.
    Register,
    /// Base plus constant, which is also a result.
    Pre,
    /// The base, with base plus constant as a result.
    Post,
}

/// How an instruction is encoded and printed. Operands are counted results first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Data(Alu, Source),
    Load(Width, Indexing),
    Store(Width, Indexing),
    /// Fixed bits and core registers. The syntax has `?` for the condition and `%n` for operand `n`.
    /// The A32 and Thumb-2 words are in hex, with `u` to `z` for the registers in operands 0 to 5.
    Core {
        syntax: &'static str,
        a32: &'static str,
        t32: &'static str,
    },
    /// The same for an instruction with a 16-bit form, whose bits are given, on two low registers.
    Short {
        syntax: &'static str,
        a32: &'static str,
        t32: &'static str,
        narrow: u16,
    },
    /// A floating-point instruction. For each operand, the fields name its place: `d`, `n` or `m`, or
    /// `t` and `u` for core registers at bits 12 and 16, or `-` for none.
    Float {
        syntax: &'static str,
        bits: u32,
        fields: &'static str,
    },
    /// A NEON instruction, with its A32 word. The fields are those of `Float`, and for immediates: `s`
    /// and `z` for the base-2 logarithm of the lane's bytes at bits 20 and 18, `e` for one that only
    /// the syntax shows, `l` and `r` for a shift left and right of the lanes that the operand before
    /// sizes, and `x` for a number at bit 8. In the syntax `*n` and `^n` are the bits of a lane of the
    /// size in operand `n` and twice that, and `$n` is an immediate.
    Neon {
        syntax: &'static str,
        bits: u32,
        fields: &'static str,
    },
    /// An extension of a rotated register, added to another if it has one: the A32, Thumb-2 and
    /// 16-bit words.
    Extend(&'static str, u32, u32, u16),
    /// The encoder knows it by its opcode.
    Special,
    /// It stands for other instructions, which frame layout or the encoder puts in its place.
    Pseudo,
}

impl Opcode {
    /// The data-processing instruction for `alu` on `source`, if there is one.
    pub(crate) fn data(alu: Alu, source: Source) -> Option<Opcode> {
        use Opcode::*;
        let forms: &[Opcode] = match alu {
            Alu::And => &[AndImm, AndReg, AndByReg],
            Alu::Eor => &[EorImm, EorReg, EorByReg],
            Alu::Sub => &[SubImm, SubReg, SubByReg],
            Alu::Rsb => &[RsbImm, RsbReg, RsbByReg],
            Alu::Add => &[AddImm, AddReg, AddByReg],
            Alu::Adc => &[AdcImm, AdcReg],
            Alu::Sbc => &[SbcImm, SbcReg],
            Alu::Orr => &[OrrImm, OrrReg, OrrByReg],
            Alu::Orn => &[OrnImm, OrnReg],
            Alu::Bic => &[BicImm, BicReg, BicByReg],
            Alu::Mov => &[MovImm, MovReg, MovByReg],
            Alu::Mvn => return (source == Reg).then_some(MvnReg),
            Alu::Tst => &[TstImm, TstReg, TstByReg],
            Alu::Teq => &[TeqImm, TeqReg],
            Alu::Cmp => &[CmpImm, CmpReg],
            Alu::Cmn => &[CmnImm, CmnReg],
        };
        forms.get(source as usize).copied()
    }

    /// This NEON instruction on `d` registers, or its twin on `q` registers, which the table has next.
    pub(crate) fn widened(self, is_quad: bool) -> Opcode {
        Opcode::ALL[self as usize + usize::from(is_quad)]
    }

    /// The core load or store like this one, with `indexing`. The table has the four side by side.
    pub(crate) fn with_indexing(self, indexing: Indexing) -> Opcode {
        let (Load(_, own) | Store(_, own)) = *self.row() else {
            unreachable!("{self:?} is no core load or store")
        };
        Opcode::ALL[self as usize - own as usize + indexing as usize]
    }
}

impl Alu {
    /// Whether the flags are its only result.
    pub(crate) fn is_test(self) -> bool {
        matches!(self, Alu::Tst | Alu::Teq | Alu::Cmp | Alu::Cmn)
    }

    /// Whether it has no first operand.
    pub(crate) fn is_move(self) -> bool {
        matches!(self, Alu::Mov | Alu::Mvn)
    }
}

impl Opcode {
    /// The lowest and the highest constant offset of this load or store, and what it is a multiple of.
    fn offsets(self, features: &Features) -> (i32, i32, i32) {
        match (*self.row(), features.thumb) {
            (Load(_, Pre | Post) | Store(_, Pre | Post), true) => (-255, 255, 1),
            (Load(..) | Store(..), true) => (-255, 4095, 1),
            (Load(Word | Byte, _) | Store(Word | Byte, _), false) => (-4095, 4095, 1),
            (Load(..) | Store(..), false) => (-255, 255, 1),
            (_, false) if matches!(self, Opcode::Ldrd | Opcode::Strd) => (-255, 255, 1),
            _ => (-1020, 1020, 4),
        }
    }

    /// The number of the input that is the base of this load or store. A constant offset follows it.
    pub(crate) fn base_input(self) -> Option<usize> {
        self.desc().uses.iter().position(|rule| matches!(rule, OperandDesc::Base(_)))
    }

    /// Whether this load or store can have the constant `offset`.
    pub(crate) fn reaches(self, features: &Features, offset: i64) -> bool {
        let (lowest, highest, step) = self.offsets(features);
        i32::try_from(offset).is_ok_and(|offset| (lowest..=highest).contains(&offset) && offset % step == 0)
    }

    /// `offset` as a part to add to the base, and low bits that this load or store can have.
    pub(crate) fn split_offset(self, features: &Features, offset: i32) -> (i32, i32) {
        let low = offset & self.offsets(features).1;
        (offset - low, low)
    }
}
