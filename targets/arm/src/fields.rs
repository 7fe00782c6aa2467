//! The small fields of instructions: conditions, shifts and the constants that fit in one.

use defuse_mir::{IntCond, Operand};

/// A test of the flags, numbered as in the encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cond {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
    Always,
}

impl Cond {
    pub(crate) fn from_number(number: i32) -> Cond {
        use Cond::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le, Always][number as usize]
    }

    /// The test that `operand`, an immediate, names.
    pub(crate) fn of(operand: Operand) -> Cond {
        Cond::from_number(operand.as_imm().expect("a condition is an immediate"))
    }

    /// The test for `cond` after `cmp`.
    pub(crate) fn after_compare(cond: IntCond) -> Cond {
        use Cond::*;
        [Eq, Ne, Lo, Hs, Hi, Ls, Lt, Ge, Gt, Le][cond as usize]
    }

    pub(crate) fn inverted(self) -> Cond {
        Cond::from_number(self as i32 ^ 1)
    }

    pub(crate) fn suffix(self) -> &'static str {
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", ""]
            [self as usize]
    }
}

impl From<Cond> for Operand {
    fn from(cond: Cond) -> Operand {
        Operand::imm(cond as i32)
    }
}

/// A kind of shift, numbered as in the encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShiftKind {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

impl ShiftKind {
    pub(crate) fn from_number(number: i32) -> ShiftKind {
        [ShiftKind::Lsl, ShiftKind::Lsr, ShiftKind::Asr, ShiftKind::Ror][number as usize & 3]
    }

    pub(crate) fn name(self) -> &'static str {
        ["lsl", "lsr", "asr", "ror"][self as usize]
    }

    /// The shift by `amount`, which is below 32.
    pub(crate) fn by(self, amount: u32) -> Shift {
        if amount == 0 { Shift::NONE } else { Shift { kind: self, amount } }
    }
}

/// A shift of a register operand by a constant. As an immediate it is `amount * 4 + kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shift {
    pub(crate) kind: ShiftKind,
    pub(crate) amount: u32,
}

impl Shift {
    pub(crate) const NONE: Shift = Shift { kind: ShiftKind::Lsl, amount: 0 };

    pub(crate) fn from_number(number: i32) -> Shift {
        Shift { kind: ShiftKind::from_number(number), amount: number as u32 >> 2 }
    }

    pub(crate) fn number(self) -> i32 {
        (self.amount << 2) as i32 | self.kind as i32
    }
}

impl From<Shift> for Operand {
    fn from(shift: Shift) -> Operand {
        Operand::imm(shift.number())
    }
}

/// The 12-bit field for `value` in an A32 data-processing instruction: a byte rotated by an even amount.
pub(crate) fn a32_immediate(value: u32) -> Option<u32> {
    if value < 256 {
        return Some(value);
    }
    (1..16).find_map(|half| {
        Some(value.rotate_left(2 * half)).filter(|&byte| byte < 256).map(|byte| half << 8 | byte)
    })
}

/// The same for Thumb-2: a byte at any position, or repeated in every byte or every other one.
pub(crate) fn t32_immediate(value: u32) -> Option<u32> {
    let [low, second, ..] = value.to_le_bytes().map(u32::from);
    let rotation = value.leading_zeros() + 8;
    match value {
        0..256 => Some(value),
        _ if value == low * 0x0001_0001 => Some(0x100 | low),
        _ if value == second * 0x0100_0100 => Some(0x200 | second),
        _ if value == low * 0x0101_0101 => Some(0x300 | low),
        _ => Some(value.rotate_left(rotation))
            .filter(|&byte| byte < 256)
            .map(|byte| rotation << 7 | byte & 0x7f),
    }
}

/// The 8-bit field of `vmov` for the float `number`: ±(16 to 31)/16 times 2 to the power of -3 to 4.
pub(crate) fn float_immediate(number: f64) -> Option<u32> {
    let bits = number.to_bits();
    let exponent = (bits >> 52 & 0x7ff) as i32 - 1023;
    (bits << 16 == 0 && (-3..=4).contains(&exponent))
        .then_some((bits >> 56 & 0x80 | bits >> 48 & 0x7f) as u32)
}

/// The number that [`float_immediate`] gives `field` for.
pub(crate) fn float_of_immediate(field: u32) -> f64 {
    let exponent = if field & 0x40 != 0 { 0x3fc0 } else { 0x4000 };
    f64::from_bits(u64::from((field & 0x80) << 8 | exponent | field & 0x3f) << 48)
}

/// The immediate of a NEON `vmov` or `vmvn` that gives every word of a register the bits of `word`:
/// whether it inverts at bit 12, its mode at bit 8, and a byte.
pub(crate) fn splat_immediate(word: u32) -> Option<u32> {
    if word == (word & 0xff) * 0x0101_0101 {
        return Some(0xe00 | word & 0xff);
    }
    [(word, 0), (!word, 0x1000)].into_iter().find_map(|(word, inverts)| {
        let in_words = (0..4).map(|byte| (byte, 1, byte << 1));
        let in_halves = (0..2).map(|byte| (byte, 0x0001_0001, 8 | byte << 1));
        let mut modes = in_words
            .chain(in_halves)
            .map(|(byte, repeat, mode)| (word >> (8 * byte) & 0xff, repeat << (8 * byte), mode));
        modes
            .find(|&(byte, spread, _)| byte * spread == word)
            .map(|(byte, _, mode)| inverts | mode << 8 | byte)
    })
}
