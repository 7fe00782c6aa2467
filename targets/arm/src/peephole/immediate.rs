//! Folds a constant that takes two instructions to make into two operations on its parts.

use defuse_codegen::select::build;
use defuse_mir::{Function, Inst};

use super::{imm, plain_opcode};
use crate::features::Features;
use crate::fields::Shift;
use crate::insts::Opcode::*;

/// `number` as two constants with no bit in common, of which the first `fits_low` and the second is an immediate.
fn two_parts(features: &Features, number: i32, fits_low: impl Fn(i32) -> bool) -> Option<[i32; 2]> {
    let bytes = (0..32).map(|rotation| 0xffu32.rotate_left(rotation));
    let masks = bytes.chain([0xfff, 0x00ff_00ff, 0xff00_ff00]).map(|mask| mask as i32);
    masks
        .map(|mask| [number & mask, number & !mask])
        .find(|&[low, high]| fits_low(low) && features.is_immediate(high))
}

pub(super) fn fold(
    features: &Features,
    func: &mut Function,
    user: Inst,
    input: usize,
    constant: Inst,
) -> Option<()> {
    let number = func.uses(constant)[0].as_imm().filter(|_| func.code(constant) == Const32 as u16)?;
    // An instruction that sets the flags is not plain: two steps would set them differently.
    let choices: &[_] = match (plain_opcode(func, user)?, input) {
        (AddReg, _) => &[(AddImm, number), (SubImm, number.wrapping_neg())],
        (SubReg, 1) => &[(SubImm, number), (AddImm, number.wrapping_neg())],
        (OrrReg, _) => &[(OrrImm, number)],
        (EorReg, _) => &[(EorImm, number)],
        (AndReg, _) => &[(BicImm, !number)],
        _ => return None,
    };
    let (opcode, [low, high]) = choices
        .iter()
        .filter(|_| imm(func, user, 2) == Shift::NONE.number())
        .find_map(|&(opcode, number)| {
            let fits_low = |low| {
                if matches!(opcode, AddImm | SubImm) {
                    features.is_addend(low)
                } else {
                    features.is_immediate(low)
                }
            };
            Some((opcode, two_parts(features, number, fits_low)?))
        })?;
    let other = func.input(user, 1 - input);
    let first = build(&mut func.before(user), opcode.into(), &[other, low.into()]);
    func.rewrite(user, opcode, &[func.defs(user)[0]], &[func.defs(first)[0], high.into()]);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_every_accepted_constant_are_disjoint_and_recombine() {
        for thumb in [false, true] {
            let features = Features { thumb, ..Features::default() };
            let mut accepted = 0;
            for (a, b) in (0..32).flat_map(|a| (0..32).map(move |b| (a, b))) {
                let number = (0xa5u32.rotate_left(a) | 0x1c3u32.rotate_left(b) >> (a % 2)) as i32;
                let Some([low, high]) = two_parts(&features, number, |low| features.is_addend(low)) else {
                    continue;
                };
                assert!(features.is_addend(low) && features.is_immediate(high));
                assert_eq!((low & high, low.wrapping_add(high)), (0, number));
                accepted += 1;
            }
            assert!(accepted > 100);
            assert_eq!(two_parts(&features, 0x1234_5678, |low| features.is_addend(low)), None);
        }
    }
}
