//! Integer division by reciprocals, and what 64-bit integers do by halves.

use defuse_mir::{Flags, Head, IntCond, Op, Type, Value};

use super::Expander;

const WORD: f64 = (1u64 << 32) as f64;

impl Expander<'_> {
    pub(super) fn divide(&mut self, op: Op, a: Value, b: Value) -> Value {
        let is_quotient = matches!(op, Op::UDiv | Op::SDiv);
        if matches!(op, Op::UDiv | Op::URem) {
            return self.divide_unsigned(a, b)[usize::from(!is_quotient)];
        }
        let signs = [a, b].map(|value| self.sign(value));
        let [a, b] = [(a, signs[0]), (b, signs[1])].map(|(value, sign)| self.negate_by(value, sign));
        let size = self.divide_unsigned(a, b)[usize::from(!is_quotient)];
        let sign = if is_quotient { self.at.binary(Op::Xor, signs[0], signs[1]) } else { signs[0] };
        self.negate_by(size, sign)
    }

    fn sign(&mut self, value: Value) -> Value {
        self.at.binary_imm(Op::AShr, value, i64::from(self.ty(value).bits()) - 1)
    }

    /// `value`, negated if `sign` is all ones.
    fn negate_by(&mut self, value: Value, sign: Value) -> Value {
        let lowered = self.at.binary(Op::Add, value, sign);
        self.at.binary(Op::Xor, lowered, sign)
    }

    /// The quotient and the remainder. Each estimate errs low, so the corrections only add.
    fn divide_unsigned(&mut self, a: Value, b: Value) -> [Value; 2] {
        let is_wide = self.ty(a) == Type::I64;
        let [mut quotient, mut rest] = if is_wide { self.estimate_wide(a, b) } else { self.estimate(a, b) };
        for _ in 0..if is_wide { 1 } else { 2 } {
            let is_short = self.at.icmp(IntCond::Uge, rest, b);
            let (more, less) = (self.at.binary_imm(Op::Add, quotient, 1), self.at.binary(Op::Sub, rest, b));
            [quotient, rest] =
                [self.at.select(is_short, more, quotient), self.at.select(is_short, less, rest)];
        }
        [quotient, rest]
    }

    fn with_rest(&mut self, a: Value, b: Value, quotient: Value) -> [Value; 2] {
        let multiple = self.at.binary(Op::Mul, quotient, b);
        [quotient, self.at.binary(Op::Sub, a, multiple)]
    }

    /// Rodeheffer's method: a float reciprocal and one integer Newton step leave the quotient at most 2 short.
    fn estimate(&mut self, a: Value, b: Value) -> [Value; 2] {
        let divisor = self.convert(Op::UToF, b, Type::F32);
        let inverse = self.intrinsic("rcp.f32", Type::F32, &[divisor]);
        let scaled = self.with_float(Op::FMul, inverse, WORD - 512.0);
        let (guess, zero) = (self.convert(Op::FToU, scaled, Type::I32), self.at.func.int(Type::I32, 0));
        let negated = self.at.binary(Op::Sub, zero, b);
        let error = self.at.binary(Op::Mul, negated, guess);
        let step = self.at.binary(Op::UMulHigh, guess, error);
        let inverse = self.at.binary(Op::Add, guess, step);
        let quotient = self.at.binary(Op::UMulHigh, a, inverse);
        self.with_rest(a, b, quotient)
    }

    /// A reciprocal good to 48 bits gives all but 17 bits of the quotient, and then those but for 1.
    fn estimate_wide(&mut self, a: Value, b: Value) -> [Value; 2] {
        let divisor = self.long_to_float(Op::UToF, b, Type::F64);
        let inverse = self.reciprocal(divisor, 2);
        let inverse = self.with_float(Op::FMul, inverse, 1.0 - 1.0 / (1u64 << 49) as f64);
        let part_of = |this: &mut Self, dividend| {
            let dividend = this.long_to_float(Op::UToF, dividend, Type::F64);
            this.at.binary(Op::FMul, dividend, inverse)
        };
        let most = part_of(self, a);
        let most = self.float_to_long(Op::FToU, most);
        let [_, rest] = self.with_rest(a, b, most);
        let more = part_of(self, rest);
        let more = self.convert(Op::FToU, more, Type::I32);
        let more = self.convert(Op::ZExt, more, Type::I64);
        [self.at.binary(Op::Add, most, more), self.with_rest(rest, b, more)[1]]
    }

    pub(super) fn count_bits(&mut self, op: Op, value: Value) -> Value {
        let halves = self.halves(value);
        let counts = halves.map(|half| self.at.unary(op, half));
        let total = if op == Op::PopCount {
            self.at.binary(Op::Add, counts[0], counts[1])
        } else {
            let first = usize::from(op == Op::Clz);
            let (is_past, later) =
                (self.is_zero(halves[first]), self.at.binary_imm(Op::Add, counts[1 - first], 32));
            self.at.select(is_past, later, counts[first])
        };
        self.convert(Op::ZExt, total, Type::I64)
    }

    pub(super) fn float_to_long(&mut self, op: Op, value: Value) -> Value {
        let double =
            if self.ty(value) == Type::F64 { value } else { self.convert(Op::FExt, value, Type::F64) };
        let whole = self.at.unary(Op::RoundToZero, double);
        let high = self.with_float(Op::FMul, whole, 1.0 / WORD);
        let (high, word) = (self.at.unary(Op::Floor, high), self.float(whole, WORD));
        let low = self.residual(high, word, whole);
        let [low, high] = [(Op::FToU, low), (op, high)].map(|(op, half)| {
            let half = self.convert(op, half, Type::I32);
            self.convert(Op::ZExt, half, Type::I64)
        });
        let high = self.at.binary_imm(Op::Shl, high, 32);
        self.at.binary(Head::new(Op::Or).with_flags(Flags::DISJOINT), low, high)
    }

    pub(super) fn long_to_float(&mut self, op: Op, value: Value, ty: Type) -> Value {
        if ty == Type::F64 {
            let [low, high] = self.halves(value);
            let [low, high] = [(Op::UToF, low), (op, high)].map(|(op, half)| self.convert(op, half, ty));
            let word = self.float(low, WORD);
            return self.fma(high, word, low);
        }
        let sign = (op == Op::SToF).then(|| self.sign(value));
        let size = sign.map_or(value, |sign| self.negate_by(value, sign));
        // The leading word rounds as the whole does, if its last bit also says whether any later one is set.
        let high = self.halves(size)[1];
        let zeros = self.at.unary(Op::Clz, high);
        let amount = self.convert(Op::ZExt, zeros, Type::I64);
        let raised = self.at.binary(Op::Shl, size, amount);
        let [rest, leading] = self.halves(raised);
        let sticky = self.at.binary_imm(Op::UMin, rest, 1);
        let (leading, word) = (self.at.binary(Op::Or, leading, sticky), self.at.func.int(Type::I32, 32));
        let (rounded, exponent) = (self.convert(Op::UToF, leading, ty), self.at.binary(Op::Sub, word, zeros));
        let size = self.ldexp(rounded, exponent);
        sign.map_or(size, |sign| {
            let sign = self.convert(Op::Trunc, sign, Type::I32);
            let sign = self.convert(Op::Bitcast, sign, ty);
            self.at.binary(Op::CopySign, size, sign)
        })
    }
}
