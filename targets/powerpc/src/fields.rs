//! What fits the fields of instructions: numbers, masks and tests of a condition field.

use defuse_mir::Operand;

#[inline]
pub(crate) fn fits_signed(number: i64, bits: u32) -> bool {
    number << (64 - bits) >> (64 - bits) == number
}

/// `number` as a part for `addis` and the signed low half that is then added.
#[inline]
pub(crate) fn halves(number: i64) -> (i64, i64) {
    let low = i64::from(number as i16);
    (number.wrapping_sub(low) >> 16, low)
}

/// The lowest and the highest set bit of `mask`, if all between them are set.
#[inline]
pub(crate) fn run_of_ones(mask: u64) -> Option<(u32, u32)> {
    let low = mask.trailing_zeros();
    (mask != 0 && (mask >> low) & (mask >> low).wrapping_add(1) == 0)
        .then(|| (low, 63 - mask.leading_zeros()))
}

/// The first and last bit of `mask` as `rlwinm` counts them, from the top. The run may wrap round.
pub(crate) fn word_mask_bounds(mask: u32) -> Option<[i32; 2]> {
    let plain = run_of_ones(mask.into()).map(|(low, high)| [31 - high as i32, 31 - low as i32]);
    plain.or_else(|| {
        run_of_ones((!mask).into())
            .filter(|_| mask != 0)
            .map(|(low, high)| [32 - low as i32, 30 - high as i32])
    })
}

/// The inverse of [`word_mask_bounds`].
pub(crate) fn word_mask(first: i32, last: i32) -> u32 {
    let (from, to) = (u32::MAX >> first, u32::MAX << (31 - last));
    if first <= last { from & to } else { from | to }
}

/// One instruction of those that make a constant in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Load(i64),
    LoadShifted(i64),
    Or(i64),
    OrShifted(i64),
    /// Rotates left, and clears so many of the top bits and as many of the low ones as it rotated by.
    Place(u32, u32),
    /// Copies the low word to the high one.
    Repeat,
}

/// The instructions that make `number`; with `prefixed` one loads 34 bits.
pub(crate) fn constant_steps(number: i64, prefixed: bool) -> smallvec::SmallVec<[Step; 5]> {
    let short = |number: i64| -> Option<smallvec::SmallVec<[Step; 5]>> {
        Some(match (number >> 16, number & 0xffff) {
            _ if fits_signed(number, 16) => [Step::Load(number)][..].into(),
            (high, 0) if fits_signed(number, 32) => [Step::LoadShifted(high)][..].into(),
            _ if prefixed && fits_signed(number, 34) => [Step::Load(number)][..].into(),
            (high, low) if fits_signed(number, 32) => [Step::LoadShifted(high), Step::Or(low)][..].into(),
            _ => return None,
        })
    };
    if let Some(steps) = short(number) {
        return steps;
    }
    let then = |mut steps: smallvec::SmallVec<[Step; 5]>, step| {
        steps.push(step);
        steps
    };
    let (leading, trailing) = (number.leading_zeros(), number.trailing_zeros());
    let middle = number << leading >> (leading + trailing);
    let mut general = short(number >> 32).expect("a word is short");
    general.extend((number >> 32 != 0).then_some(Step::Place(32, 0)));
    general.extend([Step::OrShifted(number >> 16 & 0xffff), Step::Or(number & 0xffff)]);
    general.retain(|step| !matches!(step, Step::Or(0) | Step::OrShifted(0)));
    let placed = short(middle).map(|steps| then(steps, Step::Place(trailing, leading)));
    let word = i64::from(number as i32);
    let repeated = short(word).filter(|_| number >> 32 == word).map(|steps| then(steps, Step::Repeat));
    [placed, repeated, Some(general)]
        .into_iter()
        .flatten()
        .min_by_key(|steps| steps.len())
        .expect("one always works")
}

/// A bit of a condition field, and the value that is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cond(u8);

impl Cond {
    pub(crate) const LESS: Cond = Cond(0);
    pub(crate) const GREATER: Cond = Cond(1);
    pub(crate) const EQUAL: Cond = Cond(2);
    pub(crate) const UNORDERED: Cond = Cond(3);

    pub(crate) fn of(operand: Operand) -> Cond {
        Cond(operand.as_imm().expect("a test is an immediate") as u8)
    }

    pub(crate) fn inverted(self) -> Cond {
        Cond(self.0 ^ 4)
    }

    pub(crate) fn inverted_if(self, inverts: bool) -> Cond {
        if inverts { self.inverted() } else { self }
    }

    /// The number of the bit in its field.
    pub(crate) fn bit(self) -> i32 {
        (self.0 & 3).into()
    }

    /// Whether the test holds when the bit is set.
    pub(crate) fn is_set(self) -> bool {
        self.0 < 4
    }

    pub(crate) fn name(self) -> &'static str {
        ["lt", "gt", "eq", "un", "ge", "le", "ne", "nu"][usize::from(self.0)]
    }
}

impl From<Cond> for Operand {
    fn from(cond: Cond) -> Operand {
        Operand::imm(cond.0.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_make_their_constant() {
        let patterns =
            [0, 1, 0x7fff, 0x8000, 0xffff, 0x1234_5678, 0x8000_0001, 0xffff_ffff, 0x1_ffff_ffff_u64];
        for (a, b, turn) in patterns
            .iter()
            .flat_map(|a| patterns.iter().flat_map(move |b| (0..64).map(move |turn| (a, b, turn))))
        {
            let plain = (a << 32 | b).rotate_left(turn) as i64;
            for (number, prefixed) in [(plain, false), (!plain, false), (plain, true)] {
                let made = constant_steps(number, prefixed).into_iter().fold(0i64, |old, step| match step {
                    Step::Load(value) => value,
                    Step::LoadShifted(value) => i64::from(value as i16) << 16,
                    Step::Or(value) => old | value,
                    Step::OrShifted(value) => old | value << 16,
                    Step::Place(left, cleared) => old << left & (u64::MAX >> cleared) as i64,
                    Step::Repeat => old << 32 | old & 0xffff_ffff,
                });
                assert_eq!(made, number);
            }
        }
    }

    #[test]
    fn word_masks_go_both_ways() {
        for (first, last) in (0..32).flat_map(|first| (0..32).map(move |last| (first, last))) {
            let mask = word_mask(first, last);
            assert_eq!(word_mask_bounds(mask).map(|[first, last]| word_mask(first, last)), Some(mask));
        }
        assert_eq!([0, 5].map(word_mask_bounds), [None; 2]);
    }
}
