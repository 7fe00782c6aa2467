//! Integer operations on constants of at most 64 bits, which are held zero-extended.

use defuse_mir::{IntCond, Op, Type};

/// The result of `op` on `a` and `b`, unless it is undefined or `op` is of another kind.
pub fn binary(op: Op, ty: Type, a: u64, b: u64) -> Option<u64> {
    let bits = ty.bits();
    let (signed_a, signed_b) = (ty.sign_extend(a), ty.sign_extend(b));
    let amount = || (b < u64::from(bits)).then_some(b as u32);
    let result = match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::URem => a.checked_rem(b)?,
        Op::SDiv => signed_a.checked_div(signed_b)? as u64,
        Op::SRem => signed_a.checked_rem(signed_b)? as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << amount()?,
        Op::LShr => a >> amount()?,
        Op::AShr => (signed_a >> amount()?) as u64,
        Op::Rotr => {
            let amount = (b % u64::from(bits)) as u32;
            a >> amount | a.unbounded_shl(bits - amount)
        }
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed_a.min(signed_b) as u64,
        Op::SMax => signed_a.max(signed_b) as u64,
        Op::UMulHigh => ((u128::from(a) * u128::from(b)) >> bits) as u64,
        Op::SMulHigh => ((i128::from(signed_a) * i128::from(signed_b)) >> bits) as u64,
        _ => return None,
    };
    Some(result & ty.mask())
}

/// The result, of type `to`, of `op` with `code` on `a`, of type `from`.
pub fn unary(op: Op, code: u16, from: Type, to: Type, a: u64) -> Option<u64> {
    let unused = 64 - from.bits();
    let result = match op {
        Op::Trunc | Op::ZExt | Op::Bitcast => a,
        Op::SExt => from.sign_extend(a) as u64,
        Op::SExtInReg => Type::int(code.into()).sign_extend(a) as u64,
        Op::Abs => from.sign_extend(a).unsigned_abs(),
        Op::Clz => (a.leading_zeros() - unused).into(),
        Op::Ctz => a.trailing_zeros().min(from.bits()).into(),
        Op::PopCount => a.count_ones().into(),
        Op::ByteSwap => a.swap_bytes() >> unused,
        Op::BitReverse => a.reverse_bits() >> unused,
        _ => return None,
    };
    Some(result & to.mask())
}

/// Whether `cond` holds of `a` and `b`.
pub fn compare(cond: IntCond, ty: Type, a: u64, b: u64) -> bool {
    cond.holds(if cond.is_signed() { ty.sign_extend(a).cmp(&ty.sign_extend(b)) } else { a.cmp(&b) })
}

/// What `op` gives when its right operand is a certain constant, whatever the left one is.
pub enum Identity {
    /// The left operand.
    Left,
    /// This constant.
    Constant(u64),
}

/// What `op` gives for the right operand `b`, if that takes no instruction.
#[inline]
pub fn identity(op: Op, ty: Type, b: u64) -> Option<Identity> {
    use Op::*;
    Some(match (op, b) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr | Rotr | UMax, 0) | (Mul | UDiv | SDiv, 1) => {
            Identity::Left
        }
        (And | Mul | UMulHigh | SMulHigh | UMin, 0) | (URem | SRem | UMulHigh, 1) => Identity::Constant(0),
        (And | UMin, _) if b == ty.mask() => Identity::Left,
        (Or | UMax, _) if b == ty.mask() => Identity::Constant(b),
        _ => return None,
    })
}
