//! Float operations on constants.

use defuse_mir::{FloatCond, Head, Inst, Op, Type};
use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::{Combiner, Rewrite};

/// The bits of the result, unless it is a NaN: which one that is depends on the machine.
fn evaluate<F>(head: Head, from: Type, a: u64, b: u64) -> Option<u64>
where
    F: Float + FloatConvert<Single> + FloatConvert<Double>,
{
    let (x, y) = (F::from_bits(a.into()), F::from_bits(b.into()));
    fn bits(result: impl Float) -> Option<u64> {
        (!result.is_nan()).then(|| result.to_bits() as u64)
    }
    match head.op {
        Op::FAdd => bits((x + y).value),
        Op::FSub => bits((x - y).value),
        Op::FMul => bits((x * y).value),
        Op::FDiv => bits((x / y).value),
        Op::FNeg => bits(-x),
        Op::FAbs => bits(x.abs()),
        Op::SToF => bits(F::from_i128(from.sign_extend(a).into()).value),
        Op::UToF => bits(F::from_u128(a.into()).value),
        Op::FExt => bits(FloatConvert::<Double>::convert(x, &mut false).value),
        Op::FTrunc => bits(FloatConvert::<Single>::convert(x, &mut false).value),
        _ => Some(FloatCond::from_code(head.code).holds(x.partial_cmp(&y)).into()),
    }
}

impl Combiner<'_, '_> {
    pub(super) fn fold_float(&mut self, inst: Inst) -> Option<Rewrite> {
        let func = &*self.func;
        let (head, first, last) = (func.head(inst), func.arg(inst, 0), func.args(inst).next_back()?);
        let (a, b) = (func.as_bits(first)?, func.as_bits(last)?);
        let (from, ty) = (func.ty(first), func.ty(func.result(inst)));
        let bits = match if from.is_int() { ty } else { from } {
            _ if !matches!(ty, Type::F32 | Type::F64 | Type::I1) => None,
            Type::F32 => evaluate::<Single>(head, from, a, b),
            Type::F64 => evaluate::<Double>(head, from, a, b),
            _ => None,
        }?;
        Some(self.constant_result(ty, bits))
    }
}
