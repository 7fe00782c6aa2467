//! Float operations that the target lacks: by their bits, in a wider format, or by a call.

use defuse_mir::{Extension, Flags, FloatCond, FloatKind, Head, IntCond, MathFn, Op, Type, Value};

use super::Legalizer;

impl Legalizer<'_> {
    /// Lowers a scalar operation that takes or gives a float.
    pub(super) fn float_op(&mut self, head: Head, ty: Type, args: &[Value]) -> Value {
        use Op::*;
        let (op, from) = (head.op, self.ty(args[0]));
        if ty == Type::F64X2 || from == Type::F64X2 {
            let has_doubles = self.legal.has_register(Type::F64);
            return if has_doubles {
                self.double_double_op(head, ty, args)
            } else {
                self.unsupported(op, ty, Type::F64X2)
            };
        }
        match (op, args) {
            (FTrunc | FExt | FToU | FToS | FToUSat | FToSSat | UToF | SToF, &[a]) => {
                self.convert_float(op, ty, a)
            }
            (FNeg | FAbs | CopySign, _) => self.change_sign(op, args),
            (Math, &[a])
                if matches!(MathFn::from_code(head.code), MathFn::Fraction | MathFn::Exponent)
                    && from != Type::F64X2 =>
            {
                self.fraction_or_exponent(a, ty)
            }
            _ if from.bits() == 16 => {
                // Twice the precision and two bits more make the second rounding harmless.
                let wider = if op == Fma { Type::F64 } else { Type::F32 };
                let args: super::Values = args
                    .iter()
                    .map(|&arg| if self.ty(arg) == from { self.compute(FExt, wider, &[arg]) } else { arg })
                    .collect();
                let result = self.compute(head, if ty == from { wider } else { ty }, &args);
                if ty == from { self.compute(FTrunc, ty, &[result]) } else { result }
            }
            (FCmp, &[a, b]) => self.soft_compare(FloatCond::from_code(head.code), a, b),
            (FAdd | FSub | FMul | FDiv, _) => {
                let mode = self.libgcc_mode(ty).unwrap_or_default();
                let name = || format!("__{}{mode}3", &op.name()[1..]);
                self.runtime_op(op, ty, args, Extension::None, name)
            }
            (FMulAdd, _) if self.legal.allows(Fma, ty) => {
                self.raw(Head::new(Fma).with_flags(head.flags), ty, args)
            }
            (FMulAdd, &[a, b, c]) => {
                let flags = head.flags | Flags::CONTRACT;
                let product = self.binary(Head::new(FMul).with_flags(flags), a, b);
                self.binary(Head::new(FAdd).with_flags(flags), product, c)
            }
            (MinNum | MaxNum | Minimum | Maximum, &[a, b]) => self.float_extreme(head, a, b),
            _ => self.maths_call(head, ty, args),
        }
    }

    /// The result of C's `frexp` that is a `ty`. Zeros, infinities and NaNs stay as they are, with exponent 0.
    fn fraction_or_exponent(&mut self, x: Value, ty: Type) -> Value {
        let (int, shift) = (self.ty(x).as_int(), self.ty(x).fraction_bits());
        let exponent_bits = int.bits() - 1 - shift;
        let [of_infinity, of_half] = [(1 << exponent_bits) - 1, (1 << (exponent_bits - 1)) - 2i64];
        let (bits, unsigned) = (self.float_bits(x), self.low_mask(int, int.bits() - 1));
        let magnitude = self.binary(Op::And, bits, unsigned);
        // A subnormal number moves up until its first one is where the exponent starts.
        let leading = self.unary(Op::Clz, magnitude);
        let lift = self.binary_imm(Op::USubSat, leading, exponent_bits);
        let lifted = self.binary(Op::Shl, magnitude, lift);
        let biased = self.binary_imm(Op::LShr, lifted, shift);
        let rank = self.binary_imm(Op::Sub, biased, 1);
        let is_ordinary = self.icmp_imm(IntCond::Ult, rank, of_infinity - 1);
        if ty.is_int() {
            let exponent = self.binary(Op::Sub, biased, lift);
            let exponent = self.resize(exponent, ty, Extension::Sign);
            let (exponent, zero) = (self.binary_imm(Op::Sub, exponent, of_half), self.func.int(ty, 0));
            return self.select(is_ordinary, exponent, zero);
        }
        let change = self.binary_imm(Op::Xor, biased, of_half);
        let change = self.binary_imm(Op::Shl, change, shift);
        let sign = self.binary(Op::Xor, bits, magnitude);
        let fraction = [change, sign].into_iter().fold(lifted, |all, part| self.binary(Op::Xor, all, part));
        let fraction = self.select(is_ordinary, fraction, bits);
        self.bitcast(fraction, ty)
    }

    fn change_sign(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = self.ty(args[0]);
        let bits = self.float_bits(args[0]);
        let sign = self.single_bit(ty.as_int(), ty.bits() - 1);
        let mut result = if op == Op::FNeg {
            self.binary(Op::Xor, bits, sign)
        } else {
            let magnitude = self.low_mask(ty.as_int(), ty.bits() - 1);
            self.binary(Op::And, bits, magnitude)
        };
        if op == Op::CopySign {
            let model = self.float_bits(args[1]);
            let model = self.binary(Op::And, model, sign);
            result = self.merge(result, model);
        }
        self.bitcast(result, ty)
    }

    fn float_extreme(&mut self, head: Head, a: Value, b: Value) -> Value {
        let is_least = matches!(head.op, Op::MinNum | Op::Minimum);
        let takes_a = self.fcmp(if is_least { FloatCond::Olt } else { FloatCond::Ogt }, a, b);
        let mut result = self.select(takes_a, a, b);
        let ignores_nans = matches!(head.op, Op::MinNum | Op::MaxNum);
        if !ignores_nans && !head.flags.contains(Flags::NO_SIGNED_ZEROS) {
            // Equal operands differ at most in the sign of a zero.
            let (a_bits, b_bits) = (self.float_bits(a), self.float_bits(b));
            let tied = self.binary(if is_least { Op::Or } else { Op::And }, a_bits, b_bits);
            let (tied, is_tie) = (self.bitcast(tied, self.ty(a)), self.fcmp(FloatCond::Oeq, a, b));
            result = self.select(is_tie, tied, result);
        }
        if head.flags.contains(Flags::NO_NANS) {
            return result;
        }
        // So far a NaN in either operand gives `b`.
        let tested = if ignores_nans { b } else { a };
        let is_nan = self.fcmp(FloatCond::Uno, tested, tested);
        self.select(is_nan, a, result)
    }

    /// Compares through libgcc's functions, each of which answers an ordered comparison with a
    /// number that compares with zero in the same way.
    fn soft_compare(&mut self, cond: FloatCond, a: Value, b: Value) -> Value {
        use FloatCond::*;
        let (name, test) = match cond {
            False | True => return self.func.int(Type::I1, i64::from(cond == True)),
            One | Ueq => {
                let (parts, op) = if cond == One { ([Ord, Une], Op::And) } else { ([Uno, Oeq], Op::Or) };
                let [first, second] = parts.map(|part| self.soft_compare(part, a, b));
                return self.binary(op, first, second);
            }
            Oeq | Une => ("eq", IntCond::Eq),
            Ogt | Ule => ("gt", IntCond::Sgt),
            Oge | Ult => ("ge", IntCond::Sge),
            Olt | Uge => ("lt", IntCond::Slt),
            Ole | Ugt => ("le", IntCond::Sle),
            Ord | Uno => ("unord", IntCond::Eq),
        };
        let name = format!("__{name}{}2", self.libgcc_mode(self.ty(a)).unwrap_or_default());
        // Where the hardware cannot compute with doubles, libgcc takes them in integer registers.
        let args = [a, b].map(|arg| {
            if self.legal.storage_only == Some(self.ty(arg)) && self.ty(arg) != Type::F128 {
                self.float_bits(arg)
            } else {
                arg
            }
        });
        let answer = self.pure_call(&name, Type::I32, &args, Extension::None);
        self.icmp_imm(if cond.holds(None) { test.inverted() } else { test }, answer, 0)
    }

    pub(super) fn maths_call(&mut self, head: Head, ty: Type, args: &[Value]) -> Value {
        let from = self.ty(args[0]);
        let stem = match head.op {
            Op::Sqrt | Op::Fma | Op::Floor | Op::Ceil | Op::RoundEven => head.op.name(),
            Op::RoundToZero => "trunc",
            Op::RoundAway => "round",
            Op::Math if !matches!(MathFn::from_code(head.code), MathFn::Fraction | MathFn::Exponent) => {
                MathFn::from_code(head.code).name()
            }
            op => return self.unsupported(op, ty, from),
        };
        let name = match from.float_kind() {
            _ if stem == MathFn::Powi.name() => {
                format!("__powi{}2", self.libgcc_mode(from).unwrap_or_default())
            }
            Some(FloatKind::Single) => format!("{stem}f"),
            Some(FloatKind::Double) => stem.to_owned(),
            Some(FloatKind::Quad) => format!("{stem}{}", self.legal.quad_names.1),
            _ => format!("{stem}l"),
        };
        if head.op == Op::Math {
            self.pure_call(&name, ty, args, Extension::Sign)
        } else {
            self.runtime_op(head.op, ty, args, Extension::Sign, || name)
        }
    }
}
