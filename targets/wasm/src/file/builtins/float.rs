//! The helpers for the float formats that WebAssembly lacks, by libgcc's names.
//!
//! Each takes its operands apart, finds the result in an integer so wide that nothing is lost which
//! could affect rounding, and rounds that once, to nearest even. A NaN loses its payload.

use defuse_mir::{Builder, Function, IntCond, Op, Signature, Symbol, Type, Value};

/// A format, with its number of fraction bits.
#[derive(Clone, Copy)]
struct Format(Type, i64);

const QUAD: Format = Format(Type::F128, 112);
const FORMATS: [(&str, Format); 5] = [
    ("hf", Format(Type::F16, 10)),
    ("bf", Format(Type::BF16, 7)),
    ("sf", Format(Type::F32, 23)),
    ("df", Format(Type::F64, 52)),
    ("tf", QUAD),
];
const INTEGERS: [(&str, Type); 3] = [("si", Type::I32), ("di", Type::I64), ("ti", Type::I128)];
/// The bits below a significand while another is added to it.
const GUARD_BITS: i64 = 130;

impl Format {
    /// The exponent field of infinities and NaNs.
    fn top_exponent(self) -> i64 {
        (1 << (i64::from(self.0.bits()) - 1 - self.1)) - 1
    }

    /// What turns an exponent field into the exponent of the last place.
    fn offset(self) -> i64 {
        self.top_exponent() / 2 + self.1
    }
}

/// `significand * 2^exponent`, unless it is infinite or a NaN, which goes first.
#[derive(Clone, Copy)]
struct Number {
    is_negative: Value,
    is_infinite: Value,
    is_nan: Value,
    exponent: Value,
    significand: Value,
}

#[derive(Clone, Copy)]
enum Helper {
    Arithmetic(Op),
    /// Gives -1, 0 or 1 by the order, and this for a NaN.
    Compare(i64),
    Unordered,
    Convert(Format, Format),
    FromInt(Type, Op),
    ToInt(Type),
}

fn find(name: &str) -> Option<Helper> {
    fn mode<T: Copy>(modes: &[(&str, T)], name: &str) -> Option<T> {
        modes.iter().find(|mode| mode.0 == name).map(|mode| mode.1)
    }
    let between = |start: &str, end: &str| name.strip_prefix(start)?.strip_suffix(end);
    if let Some((from, to)) =
        between("__extend", "2").or(between("__trunc", "2")).and_then(|modes| modes.split_at_checked(2))
    {
        return Some(Helper::Convert(mode(&FORMATS, from)?, mode(&FORMATS, to)?));
    }
    let integer = |start, end| mode(&INTEGERS, between(start, end)?);
    Some(match name {
        "__addtf3" => Helper::Arithmetic(Op::FAdd),
        "__subtf3" => Helper::Arithmetic(Op::FSub),
        "__multf3" => Helper::Arithmetic(Op::FMul),
        "__divtf3" => Helper::Arithmetic(Op::FDiv),
        "__eqtf2" | "__netf2" | "__lttf2" | "__letf2" => Helper::Compare(1),
        "__gttf2" | "__getf2" => Helper::Compare(-1),
        "__unordtf2" => Helper::Unordered,
        _ if let Some(ty) = integer("__float", "tf") => Helper::FromInt(ty, Op::SExt),
        _ if let Some(ty) = integer("__floatun", "tf") => Helper::FromInt(ty, Op::ZExt),
        _ => Helper::ToInt(integer("__fixtf", "").or(integer("__fixunstf", ""))?),
    })
}

/// The helper `name` as the function `symbol`, if there is one.
pub(super) fn build(name: &str, symbol: Symbol) -> Option<Function> {
    let helper = find(name)?;
    let (params, result) = match helper {
        Helper::Arithmetic(_) => (vec![Type::F128; 2], Type::F128),
        Helper::Compare(_) | Helper::Unordered => (vec![Type::F128; 2], Type::I32),
        Helper::Convert(from, to) => (vec![from.0], to.0),
        Helper::FromInt(ty, _) => (vec![ty], Type::F128),
        Helper::ToInt(ty) => (vec![Type::F128], ty),
    };
    let mut func = Function::new(symbol, Signature::new(&params, &[result]));
    let entry = func.add_block();
    let args: Vec<Value> = params.iter().map(|&ty| func.add_param(entry, ty)).collect();
    let wide = Type::int(2 * params[0].bits().max(result.bits()).max(32));
    let mut soft = Soft { at: func.at_end(entry), wide };
    let value = match helper {
        Helper::Arithmetic(op) => soft.arithmetic(op, args[0], args[1]),
        Helper::Compare(_) | Helper::Unordered => soft.compare(helper, args[0], args[1]),
        Helper::Convert(from, to) => {
            let number = soft.unpack(from, args[0]);
            soft.pack(to, number)
        }
        Helper::FromInt(_, extend) => {
            let value = soft.at.resize(args[0], wide, extend);
            let (never, exponent) = (soft.at.func.int(Type::I1, 0), soft.at.func.int(Type::I32, 0));
            let (is_negative, significand) =
                (soft.at.icmp_imm(IntCond::Slt, value, 0), soft.at.unary(Op::Abs, value));
            soft.pack(QUAD, Number { is_negative, is_infinite: never, is_nan: never, exponent, significand })
        }
        // The legaliser expands a conversion to a type that no helper returns.
        Helper::ToInt(ty) => {
            let value = soft.at.compute(Op::FToS, wide, &args);
            soft.at.resize(value, ty, Op::ZExt)
        }
    };
    soft.at.ret(&[value]);
    Some(func)
}

struct Soft<'f> {
    at: Builder<'f>,
    /// The type of significands.
    wide: Type,
}

impl Soft<'_> {
    fn shift(&mut self, op: Op, value: Value, amount: Value) -> Value {
        let amount = self.at.resize(amount, self.wide, Op::ZExt);
        self.at.binary(op, value, amount)
    }

    fn either(&mut self, conditions: &[Value]) -> Value {
        conditions[1..].iter().fold(conditions[0], |any, &next| self.at.binary(Op::Or, any, next))
    }

    /// The bits of the float `value` without its sign, and its sign.
    fn magnitude(&mut self, value: Value) -> (Value, Value) {
        let bits = self.at.compute(Op::Bitcast, self.at.func.ty(value).as_int(), &[value]);
        let doubled = self.at.binary_imm(Op::Shl, bits, 1);
        let magnitude = self.at.binary_imm(Op::LShr, doubled, 1);
        (self.at.resize(magnitude, self.wide, Op::ZExt), self.at.icmp_imm(IntCond::Slt, bits, 0))
    }

    /// The `i32` `field` in the place of the exponent of `format`.
    fn as_exponent(&mut self, format: Format, field: Value) -> Value {
        let field = self.at.resize(field, self.wide, Op::ZExt);
        self.at.binary_imm(Op::Shl, field, format.1)
    }

    fn infinity(&mut self, format: Format) -> Value {
        let field = self.at.func.int(Type::I32, format.top_exponent());
        self.as_exponent(format, field)
    }

    fn unpack(&mut self, format: Format, value: Value) -> Number {
        let ((magnitude, is_negative), infinity) = (self.magnitude(value), self.infinity(format));
        let field = self.at.binary_imm(Op::LShr, magnitude, format.1);
        let field = self.at.resize(field, Type::I32, Op::ZExt);
        // Taking one less than the field away leaves the implicit bit, which a subnormal lacks.
        let steps = self.at.binary_imm(Op::USubSat, field, 1);
        let excess = self.as_exponent(format, steps);
        Number {
            is_negative,
            is_infinite: self.at.icmp(IntCond::Eq, magnitude, infinity),
            is_nan: self.at.icmp(IntCond::Ugt, magnitude, infinity),
            exponent: self.at.binary_imm(Op::Add, steps, 1 - format.offset()),
            significand: self.at.binary(Op::Sub, magnitude, excess),
        }
    }

    /// `number` with two clear bits above its leading one.
    fn normalize(&mut self, number: Number) -> Number {
        let nonzero = self.at.binary_imm(Op::Or, number.significand, 1);
        let zeros = self.at.unary(Op::Clz, nonzero);
        let zeros = self.at.resize(zeros, Type::I32, Op::ZExt);
        let amount = self.at.binary_imm(Op::Add, zeros, -2);
        let significand = self.shift(Op::Shl, number.significand, amount);
        Number { significand, exponent: self.at.binary(Op::Sub, number.exponent, amount), ..number }
    }

    fn pack(&mut self, format: Format, number: Number) -> Value {
        let (Number { exponent, significand, .. }, width) =
            (self.normalize(number), i64::from(self.wide.bits()));
        let field = self.at.binary_imm(Op::Add, exponent, width - 3 + format.top_exponent() / 2);
        let field = self.at.binary_imm(Op::SMax, field, 1);
        let last_place = self.at.binary_imm(Op::Add, field, -format.offset());
        let dropped = self.at.binary(Op::Sub, last_place, exponent);
        let dropped = self.at.binary_imm(Op::UMin, dropped, width - 1);

        let (one, truncated) = (self.at.func.int(self.wide, 1), self.shift(Op::LShr, significand, dropped));
        let (unit, is_odd) = (self.shift(Op::Shl, one, dropped), self.at.binary(Op::And, truncated, one));
        let half = self.at.binary(Op::LShr, unit, one);
        let below_half = self.at.binary(Op::Sub, half, one);
        let raised = [below_half, is_odd]
            .into_iter()
            .fold(significand, |sum, term| self.at.binary(Op::Add, sum, term));
        let rounded = self.shift(Op::LShr, raised, dropped);

        // The implicit bit, and a carry out of rounding, add to the exponent field.
        let steps = self.at.binary_imm(Op::Add, field, -1);
        let (base, infinity) = (self.as_exponent(format, steps), self.infinity(format));
        let magnitude = self.at.binary(Op::Add, base, rounded);
        let magnitude = self.at.binary(Op::UMin, magnitude, infinity);
        let is_zero = self.at.icmp_imm(IntCond::Eq, significand, 0);
        let quiet = self.at.binary_imm(Op::Shl, one, format.1 - 1);
        let nan = self.at.binary(Op::Or, infinity, quiet);
        let exceptions = [(is_zero, significand), (number.is_infinite, infinity), (number.is_nan, nan)];
        let magnitude = exceptions
            .into_iter()
            .fold(magnitude, |usual, (holds, value)| self.at.select(holds, value, usual));
        let sign = self.at.resize(number.is_negative, self.wide, Op::ZExt);
        let sign = self.at.binary_imm(Op::Shl, sign, i64::from(format.0.bits()) - 1);
        let bits = self.at.binary(Op::Or, magnitude, sign);
        let bits = self.at.resize(bits, format.0.as_int(), Op::ZExt);
        self.at.compute(Op::Bitcast, format.0, &[bits])
    }

    fn arithmetic(&mut self, op: Op, a: Value, b: Value) -> Value {
        let b = if op == Op::FSub { self.at.unary(Op::FNeg, b) } else { b };
        let result = if matches!(op, Op::FAdd | Op::FSub) { self.add(a, b) } else { self.scale(op, a, b) };
        self.pack(QUAD, result)
    }

    fn add(&mut self, a: Value, b: Value) -> Number {
        let [first, second] = [a, b].map(|value| self.magnitude(value).0);
        let is_swapped = self.at.icmp(IntCond::Ult, first, second);
        let [large, small] = [(b, a), (a, b)].map(|(swapped, kept)| {
            let value = self.at.select(is_swapped, swapped, kept);
            self.unpack(QUAD, value)
        });
        // An operand that is further down only has to stay above zero and far below the last place.
        let distance = self.at.binary(Op::Sub, large.exponent, small.exponent);
        let distance = self.at.binary_imm(Op::UMin, distance, GUARD_BITS);
        let [high, low] =
            [large, small].map(|number| self.at.binary_imm(Op::Shl, number.significand, GUARD_BITS));
        let low = self.shift(Op::LShr, low, distance);
        let [sum, difference] = [Op::Add, Op::Sub].map(|op| self.at.binary(op, high, low));
        let subtracts = self.at.binary(Op::Xor, large.is_negative, small.is_negative);
        let significand = self.at.select(subtracts, difference, sum);
        let is_zero = self.at.icmp_imm(IntCond::Eq, significand, 0);
        let both_negative = self.at.binary(Op::And, large.is_negative, small.is_negative);
        let is_invalid = self.at.binary(Op::And, subtracts, small.is_infinite);
        Number {
            is_negative: self.at.select(is_zero, both_negative, large.is_negative),
            is_infinite: large.is_infinite,
            is_nan: self.either(&[large.is_nan, is_invalid]),
            exponent: self.at.binary_imm(Op::Add, large.exponent, -GUARD_BITS),
            significand,
        }
    }

    /// Multiplies or divides. Dividing by zero is as multiplying by infinity, and the other way round.
    fn scale(&mut self, op: Op, a: Value, b: Value) -> Number {
        let [a, b] = [a, b].map(|value| self.unpack(QUAD, value));
        let [a_is_zero, b_is_zero] =
            [a, b].map(|number| self.at.icmp_imm(IntCond::Eq, number.significand, 0));
        let (exponent, significand, (shrinks, grows)) = if op == Op::FMul {
            let product = self.at.binary(Op::Mul, a.significand, b.significand);
            (self.at.binary(Op::Add, a.exponent, b.exponent), product, (b_is_zero, b.is_infinite))
        } else {
            let (a, divisor) = (self.normalize(a), self.at.binary_imm(Op::UMax, b.significand, 1));
            let quotient = self.at.binary(Op::UDiv, a.significand, divisor);
            let restored = self.at.binary(Op::Mul, quotient, divisor);
            let is_inexact = self.at.icmp(IntCond::Ne, restored, a.significand);
            let (sticky, zero) =
                (self.at.resize(is_inexact, self.wide, Op::ZExt), self.at.func.int(self.wide, 0));
            let quotient = self.at.binary(Op::Or, quotient, sticky);
            let quotient = self.at.select(b.is_infinite, zero, quotient);
            (self.at.binary(Op::Sub, a.exponent, b.exponent), quotient, (b.is_infinite, b_is_zero))
        };
        let [first, second] =
            [(a_is_zero, grows), (a.is_infinite, shrinks)].map(|(x, y)| self.at.binary(Op::And, x, y));
        Number {
            is_negative: self.at.binary(Op::Xor, a.is_negative, b.is_negative),
            is_infinite: self.either(&[a.is_infinite, grows]),
            is_nan: self.either(&[a.is_nan, b.is_nan, first, second]),
            exponent,
            significand,
        }
    }

    fn compare(&mut self, helper: Helper, a: Value, b: Value) -> Value {
        let nans = [a, b].map(|value| self.unpack(QUAD, value).is_nan);
        let is_unordered = self.either(&nans);
        let Helper::Compare(unordered) = helper else {
            return self.at.resize(is_unordered, Type::I32, Op::ZExt);
        };
        let [a, b] = [a, b].map(|value| {
            let ((magnitude, is_negative), zero) = (self.magnitude(value), self.at.func.int(self.wide, 0));
            let negated = self.at.binary(Op::Sub, zero, magnitude);
            self.at.select(is_negative, negated, magnitude)
        });
        let cases = [
            (self.at.icmp(IntCond::Slt, a, b), -1),
            (self.at.icmp(IntCond::Sgt, a, b), 1),
            (is_unordered, unordered),
        ];
        cases.into_iter().fold(self.at.func.int(Type::I32, 0), |otherwise, (holds, answer)| {
            let answer = self.at.func.int(Type::I32, answer);
            self.at.select(holds, answer, otherwise)
        })
    }
}
