//! Float operations on constants, and negations that a sum can absorb. Every rewrite is exact.

use defuse_mir::{FloatCond, Head, Inst, Op, Type, Value};
use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::{Combiner, Rewrite};

/// How many products a negation is followed through.
const MAX_PRODUCTS: usize = 3;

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
    pub(super) fn float_rules(&mut self, inst: Inst) -> Option<Rewrite> {
        self.fold_float(inst).or_else(|| self.simplify_float(inst))
    }

    fn simplify_float(&mut self, inst: Inst) -> Option<Rewrite> {
        let head =
            Some(self.func.head(inst)).filter(|head| matches!(head.op, Op::FAdd | Op::FSub | Op::FMul))?;
        let [a, b] = self.func.first_args(inst);
        let two = match self.func.ty(a) {
            Type::F32 => 2f32.to_bits().into(),
            Type::F64 => 2f64.to_bits(),
            _ => return None,
        };
        let (op, args) = match head.op {
            Op::FMul => (Op::FAdd, [(self.func.as_bits(b) == Some(two)).then_some(a)?; 2]),
            Op::FSub => (Op::FAdd, [a, self.without_negation(b, MAX_PRODUCTS)?]),
            _ => (
                Op::FSub,
                [(a, b), (b, a)]
                    .into_iter()
                    .find_map(|(kept, other)| Some([kept, self.without_negation(other, MAX_PRODUCTS)?]))?,
            ),
        };
        self.cx.count("combine.float-identities");
        self.rewrite(inst, Head::new(op).with_flags(head.flags), &args)
    }

    /// Minus `value`, if that is what remains when a negation is left out of it.
    fn without_negation(&mut self, value: Value, products: usize) -> Option<Value> {
        let inst = self.func.def_inst(value)?;
        match self.func.op(inst) {
            Op::FNeg => Some(self.func.arg(inst, 0)),
            Op::FMul
                if products != 0
                    && self.has_one_use(value)
                    && self.func.block_of(inst) == self.func.block_of(self.current) =>
            {
                let [a, b] = self.func.first_args(inst);
                let (kept, negated) = [(a, b), (b, a)]
                    .into_iter()
                    .find_map(|(kept, other)| Some((kept, self.without_negation(other, products - 1)?)))?;
                Some(self.binary(self.func.head(inst), kept, negated))
            }
            _ => None,
        }
    }

    fn fold_float(&mut self, inst: Inst) -> Option<Rewrite> {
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
