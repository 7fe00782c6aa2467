//! Integer operations on one lane, by exact arithmetic.

use defuse_mir::{Error, Flags, Head, IntCond, Op, Result};
use num_bigint::{BigInt, BigUint};

use crate::datum::{Lane, ones, signed, wrap};
use crate::unsupported;

/// The results of `head` on `args` of `bits` bits; the first has `result_bits`.
pub(crate) fn evaluate(head: Head, bits: u32, result_bits: u32, args: &[BigUint]) -> Result<Vec<Lane>> {
    use Op::*;
    let op = head.op;
    if matches!(op, AddPair | SubPair | ICmpPair) {
        let wholes = [&args[1] << bits | &args[0], &args[3] << bits | &args[2]];
        let plain = Head::new(if op == AddPair {
            Add
        } else if op == SubPair {
            Sub
        } else {
            ICmp
        })
        .with_code(head.code);
        let whole = evaluate(plain, 2 * bits, 2 * bits, &wholes)?.remove(0).unwrap_or_default();
        return Ok(vec![Some(&whole & ones(bits)), Some(whole >> bits)]);
    }
    let is_signed = op == ICmp && IntCond::from_code(head.code).is_signed()
        || matches!(
            op,
            SDiv | SRem
                | AShr
                | SMin
                | SMax
                | Abs
                | SMulHigh
                | SMulPair
                | SAddOverflow
                | SSubOverflow
                | SMulOverflow
                | SAddSat
                | SSubSat
                | SExt
        );
    let read = |arg: &BigUint, is_signed| if is_signed { signed(arg, bits) } else { arg.clone().into() };
    let fits = |exact: &BigInt, is_signed| {
        let wrapped = wrap(exact, result_bits);
        *exact == if is_signed { signed(&wrapped, result_bits) } else { wrapped.into() }
    };
    let (first, last) = (&args[0], &args[args.len() - 1]);
    let turn = u32::try_from(last % bits).expect("it is below the width");
    if matches!(op, Shl | LShr | AShr) && *last >= bits.into() {
        return Ok(vec![None]);
    }
    if matches!(op, UDiv | SDiv | URem | SRem)
        && (*last == BigUint::ZERO || !fits(&(read(first, is_signed) / read(last, is_signed)), is_signed))
    {
        return Err(Error::new("the division is by zero, or overflows"));
    }
    let exact = |is_signed| -> Result<BigInt> {
        let (a, b) = (read(first, is_signed), read(last, is_signed));
        Ok(match op {
            Add | UAddOverflow | SAddOverflow | UAddSat | SAddSat => a + b,
            Sub | USubOverflow | SSubOverflow | USubSat | SSubSat => a - b,
            Mul | UMulOverflow | SMulOverflow | UMulPair | SMulPair => a * b,
            UMulHigh | SMulHigh => (a * b) >> bits,
            UDiv | SDiv => a / b,
            URem | SRem => a % b,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a << turn,
            LShr | AShr => a >> turn,
            Rotr => BigInt::from(first << bits | first) >> turn,
            FunnelShl => BigInt::from(first << bits | &args[1]) >> (bits - turn),
            FunnelShr => BigInt::from(first << bits | &args[1]) >> turn,
            UMin | SMin => a.min(b),
            UMax | SMax => a.max(b),
            Abs => a.into_parts().1.into(),
            Clz => (u64::from(bits) - first.bits()).into(),
            Ctz => first.trailing_zeros().unwrap_or(bits.into()).into(),
            PopCount => first.count_ones().into(),
            ByteSwap | BitReverse => {
                let step = if op == ByteSwap { 8 } else { 1 };
                let pieces = (0..bits).step_by(step as usize).map(|start| first >> start & ones(step));
                pieces.fold(BigUint::ZERO, |reversed, piece| reversed << step | piece).into()
            }
            ICmp => IntCond::from_code(head.code).holds(a.cmp(&b)).into(),
            Trunc | ZExt | SExt => a,
            SExtInReg => signed(&(first & ones(head.code.into())), head.code.into()),
            _ => return unsupported(op),
        })
    };
    let result = exact(is_signed)?;
    let promises = |flag| head.flags.contains(flag);
    let is_inexact = || match op {
        UDiv | SDiv => read(first, is_signed) % read(last, is_signed) != BigInt::ZERO,
        _ => first & ones(turn) != BigUint::ZERO,
    };
    let is_poison = promises(Flags::NSW) && !fits(&exact(true)?, true)
        || promises(Flags::NUW) && !fits(&exact(false)?, false)
        || promises(Flags::EXACT) && is_inexact()
        || promises(Flags::DISJOINT) && first & last != BigUint::ZERO
        || promises(Flags::NON_NEGATIVE) && first.bit(u64::from(bits) - 1)
        || promises(Flags::NON_ZERO) && *first == BigUint::ZERO;
    let wrapped = |number: &BigInt| (!is_poison).then(|| wrap(number, result_bits));
    Ok(match op {
        UAddOverflow | SAddOverflow | USubOverflow | SSubOverflow | UMulOverflow | SMulOverflow => {
            vec![wrapped(&result), Some((!fits(&result, is_signed)).into())]
        }
        UMulPair | SMulPair => vec![wrapped(&result), wrapped(&(result >> bits))],
        UAddSat | SAddSat | USubSat | SSubSat => vec![wrapped(&saturated(result, bits, is_signed))],
        _ => vec![wrapped(&result)],
    })
}

/// The nearest number to `number` that has `bits` bits.
pub(crate) fn saturated(number: BigInt, bits: u32, is_signed: bool) -> BigInt {
    let most = BigInt::from(ones(bits - u32::from(is_signed)));
    number.clamp(if is_signed { !&most } else { BigInt::ZERO }, most)
}
