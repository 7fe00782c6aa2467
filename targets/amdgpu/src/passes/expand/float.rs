//! Division and square roots, and the maths functions of singles.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};

use defuse_mir::{FloatCond, MathFn, Op, Type, Value};

use super::Expander;
use crate::intrinsics;

/// The classes of `v_cmp_class` that are their own square root: the zeros and positive infinity.
const OWN_ROOTS: i64 = 0x260;

/// The error that OpenCL allows a division of singles.
pub(super) const ROUGH_HALF_ULPS: u16 = 5;

/// `number` as a single that is not above it, and the rest.
fn split(number: f64) -> (f64, f64) {
    let nearest = number as f32;
    let high = f64::from(if f64::from(nearest) > number { nearest.next_down() } else { nearest });
    (high, number - high)
}

impl Expander<'_> {
    /// The hardware's estimate of `1 / a`, after `steps` of Newton's method.
    pub(super) fn reciprocal(&mut self, a: Value, steps: u32) -> Value {
        let (estimate, one) = (self.intrinsic("rcp", self.ty(a), &[a]), self.float(a, 1.0));
        (0..steps).fold(estimate, |inverse, _| {
            let error = self.residual(a, inverse, one);
            self.fma(error, inverse, inverse)
        })
    }

    /// `a / b` for singles, within [`ROUGH_HALF_ULPS`]. The hardware's reciprocal has no subnormals, so it
    /// gets only a fraction.
    pub(super) fn rough_quotient(&mut self, a: Value, b: Value) -> Value {
        let inverse = self.at.func.as_bits(b).map(|bits| f32::from_bits(bits as u32).recip());
        if let Some(inverse) = inverse.filter(|inverse| inverse.is_normal()) {
            return self.with_float(Op::FMul, a, inverse.into());
        }
        let fractions = [a, b].map(|value| self.intrinsic("frexp.mant", Type::F32, &[value]));
        let exponents = [a, b].map(|value| self.intrinsic("frexp.exp.i32.f32", Type::I32, &[value]));
        let inverse = self.reciprocal(fractions[1], 0);
        let fraction = self.at.binary(Op::FMul, fractions[0], inverse);
        let exponent = self.at.binary(Op::Sub, exponents[0], exponents[1]);
        self.ldexp(fraction, exponent)
    }

    /// `a / b`, correctly rounded.
    pub(super) fn divide_floats(&mut self, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        // Twice the precision and two bits more make the second rounding harmless. The steps need subnormals.
        if ty == Type::F16 || ty == Type::F32 && self.at.func.attributes.flushes_subnormals {
            let [a, b] = [a, b].map(|value| {
                self.convert(Op::FExt, value, if ty == Type::F16 { Type::F32 } else { Type::F64 })
            });
            let quotient = self.scaled_quotient(a, b);
            return self.convert(Op::FTrunc, quotient, ty);
        }
        self.scaled_quotient(a, b)
    }

    /// The hardware scales the operands into a safe range, and afterwards mends the special cases.
    fn scaled_quotient(&mut self, a: Value, b: Value) -> Value {
        let (ty, is_single) = (self.ty(a), self.ty(a) == Type::F32);
        let [divisor, dividend] = [0, 1].map(|picks_dividend| {
            let picks = self.at.func.int(Type::I32, picks_dividend);
            intrinsics::emit(&mut self.at, self.module, "div.scale", &[ty, Type::I1], &[a, b, picks])
        });
        let is_scaled = self.at.func.nth_result(dividend, 1);
        let [divisor, dividend] = [divisor, dividend].map(|inst| self.at.func.result(inst));
        let inverse = self.reciprocal(divisor, if is_single { 1 } else { 2 });
        let mut quotient = self.at.binary(Op::FMul, dividend, inverse);
        let mut error = self.residual(divisor, quotient, dividend);
        if is_single {
            quotient = self.fma(error, inverse, quotient);
            error = self.residual(divisor, quotient, dividend);
        }
        let name = if is_single { "div.fmas.f32" } else { "div.fmas.f64" };
        let quotient = self.intrinsic(name, ty, &[error, inverse, quotient, is_scaled]);
        self.intrinsic("div.fixup", ty, &[quotient, b, a])
    }

    fn unless_own_root(&mut self, a: Value, root: Value) -> Value {
        let classes = self.at.func.int(Type::I32, OWN_ROOTS);
        let is_own = self.intrinsic("class", Type::I1, &[a, classes]);
        self.at.select(is_own, a, root)
    }

    /// The hardware's root is within one unit. The sign of each residual says whether a neighbour is nearer.
    pub(super) fn single_root(&mut self, a: Value) -> Value {
        let is_tiny = self.compare_with(FloatCond::Olt, a, 2f64.powi(-96));
        let a = self.scale_if(is_tiny, a, 32);
        let estimate = self.intrinsic("sqrt", Type::F32, &[a]);
        let bits = self.convert(Op::Bitcast, estimate, Type::I32);
        let root =
            [(-1, FloatCond::Ole), (1, FloatCond::Ogt)].into_iter().fold(estimate, |root, (step, cond)| {
                let neighbour = self.at.binary_imm(Op::Add, bits, step);
                let neighbour = self.convert(Op::Bitcast, neighbour, Type::F32);
                let error = self.residual(neighbour, estimate, a);
                let is_nearer = self.compare_with(cond, error, 0.0);
                self.at.select(is_nearer, neighbour, root)
            });
        let root = self.scale_if(is_tiny, root, -16);
        self.unless_own_root(a, root)
    }

    /// Goldschmidt's iteration on the root and half its reciprocal, then two of Newton's steps.
    pub(super) fn double_root(&mut self, a: Value) -> Value {
        let is_tiny = self.compare_with(FloatCond::Olt, a, 2f64.powi(-767));
        let a = self.scale_if(is_tiny, a, 256);
        let (estimate, half) = (self.intrinsic("rsq", Type::F64, &[a]), self.float(a, 0.5));
        let (root, inverse) =
            (self.at.binary(Op::FMul, a, estimate), self.at.binary(Op::FMul, estimate, half));
        let error = self.residual(inverse, root, half);
        let [root, inverse] = [root, inverse].map(|value| self.fma(value, error, value));
        let root = (0..2).fold(root, |root, _| {
            let error = self.residual(root, root, a);
            self.fma(error, inverse, root)
        });
        let root = self.scale_if(is_tiny, root, -128);
        self.unless_own_root(a, root)
    }

    pub(super) fn round_away(&mut self, a: Value) -> Value {
        let whole = self.at.unary(Op::RoundToZero, a);
        let fraction = self.at.binary(Op::FSub, a, whole);
        let fraction = self.at.unary(Op::FAbs, fraction);
        let (is_half, [one, zero]) = (
            self.compare_with(FloatCond::Oge, fraction, 0.5),
            [1.0, 0.0].map(|number| self.float(a, number)),
        );
        let step = self.at.select(is_half, one, zero);
        let step = self.at.binary(Op::CopySign, step, a);
        self.at.binary(Op::FAdd, whole, step)
    }

    /// Through a single that is rounded to odd, so that only the second rounding counts.
    pub(super) fn double_to_half(&mut self, a: Value) -> Value {
        let single = self.convert(Op::FTrunc, a, Type::F32);
        let (back, bits) =
            (self.convert(Op::FExt, single, Type::F64), self.convert(Op::Bitcast, single, Type::I32));
        let [back, a] = [back, a].map(|value| self.at.unary(Op::FAbs, value));
        let [is_above, is_inexact] = [FloatCond::Ogt, FloatCond::One].map(|cond| {
            let holds = self.at.fcmp(cond, back, a);
            self.convert(Op::ZExt, holds, Type::I32)
        });
        let truncated = self.at.binary(Op::Sub, bits, is_above);
        let odd = self.at.binary(Op::Or, truncated, is_inexact);
        let odd = self.convert(Op::Bitcast, odd, Type::F32);
        self.convert(Op::FTrunc, odd, Type::F16)
    }

    /// The function on `a`, whose result is a `ty`, if the hardware has what it takes.
    pub(super) fn maths(&mut self, function: MathFn, a: Value, ty: Type) -> Option<Value> {
        use MathFn::*;
        let a = if self.ty(a) == Type::F16 { self.convert(Op::FExt, a, Type::F32) } else { a };
        let is_single = self.ty(a) == Type::F32;
        Some(match function {
            Rint | NearbyInt => self.at.unary(Op::RoundEven, a),
            Fraction => self.intrinsic("frexp.mant", ty, &[a]),
            Exponent => {
                self.intrinsic(if is_single { "frexp.exp.i32.f32" } else { "frexp.exp.i32.f64" }, ty, &[a])
            }
            _ if !is_single => return None,
            Exp2 => {
                let is_tiny = self.compare_with(FloatCond::Olt, a, -126.0);
                let raised = self.with_float(Op::FAdd, a, 64.0);
                let a = self.at.select(is_tiny, raised, a);
                let power = self.intrinsic("exp2.f32", ty, &[a]);
                self.scale_if(is_tiny, power, -64)
            }
            Exp => self.exponential(a, LOG2_E),
            Exp10 => self.exponential(a, LOG2_10),
            Log2 => self.binary_logarithm(a),
            Log | Log10 => {
                let (binary, (high, low)) =
                    (self.binary_logarithm(a), split(if function == Log { LN_2 } else { LOG10_2 }));
                let (rest, high) = (self.with_float(Op::FMul, binary, low), self.float(a, high));
                self.fma(binary, high, rest)
            }
            Sin | Cos => {
                let turns = self.with_float(Op::FMul, a, 1.0 / TAU);
                self.intrinsic(if function == Sin { "sin.f32" } else { "cos.f32" }, ty, &[turns])
            }
            _ => return None,
        })
    }

    /// The hardware takes subnormals for zero.
    fn binary_logarithm(&mut self, a: Value) -> Value {
        let is_tiny = self.compare_with(FloatCond::Olt, a, f32::MIN_POSITIVE.into());
        let a = self.scale_if(is_tiny, a, 32);
        let logarithm = self.intrinsic("log.f32", Type::F32, &[a]);
        let lowered = self.with_float(Op::FAdd, logarithm, -32.0);
        self.at.select(is_tiny, lowered, logarithm)
    }

    /// 2 to the power of `a * factor`, with the product split into a whole number and an exact rest.
    fn exponential(&mut self, a: Value, factor: f64) -> Value {
        let (high, low) = split(factor);
        let [high, low] = [high, low].map(|number| self.float(a, number));
        let product = self.at.binary(Op::FMul, a, high);
        let whole = self.at.unary(Op::RoundEven, product);
        let negated = self.at.unary(Op::FNeg, whole);
        let rest = self.fma(a, high, negated);
        let rest = self.fma(a, low, rest);
        let (power, exponent) =
            (self.intrinsic("exp2.f32", Type::F32, &[rest]), self.convert(Op::FToS, whole, Type::I32));
        let power = self.ldexp(power, exponent);
        [(FloatCond::Olt, -160.0, 0.0), (FloatCond::Ogt, 130.0, f64::INFINITY)].into_iter().fold(
            power,
            |power, (cond, bound, limit)| {
                let (is_past, limit) = (self.compare_with(cond, product, bound), self.float(a, limit));
                self.at.select(is_past, limit, power)
            },
        )
    }
}
