//! Numbers that are the sum of two doubles, of which the first is the sum rounded. libgcc does their
//! arithmetic.

use defuse_mir::{Extension, FloatCond, Head, Op, Type, Value};

use super::Legalizer;

impl Legalizer<'_> {
    /// The larger and the smaller double of `value`.
    pub(super) fn doubles(&mut self, value: Value) -> [Value; 2] {
        let parts = self.split(value, &[Type::F64; 2]);
        [parts[0], parts[1]]
    }

    /// Lowers an operation that takes or gives such a number.
    pub(super) fn double_double_op(&mut self, head: Head, ty: Type, args: &[Value]) -> Value {
        use Op::*;
        match (head.op, args) {
            (op @ (FAdd | FSub | FMul | FDiv), _) => {
                self.pure_call(&format!("__gcc_q{}", &op.name()[1..]), ty, args, Extension::None)
            }
            (FNeg, &[a]) => {
                let negated = self.doubles(a).map(|part| self.unary(FNeg, part));
                self.join(&negated, ty)
            }
            (FAbs | CopySign, _) => {
                let larger: super::Values = args.iter().map(|&arg| self.doubles(arg)[0]).collect();
                let signed = self.compute(head, Type::F64, &larger);
                let [before, after] = [larger[0], signed].map(|part| self.float_bits(part));
                let (is_same, negated) =
                    (self.icmp(defuse_mir::IntCond::Eq, before, after), self.unary(FNeg, args[0]));
                self.select(is_same, args[0], negated)
            }
            (FCmp, &[a, b]) => {
                let (a, b) = (self.doubles(a), self.doubles(b));
                let [by_larger, by_smaller] = [0, 1].map(|part| self.compute(head, ty, &[a[part], b[part]]));
                let is_tie = self.fcmp(FloatCond::Oeq, a[0], b[0]);
                self.select(is_tie, by_smaller, by_larger)
            }
            (FExt, &[a]) if self.ty(a).bits() <= 64 => {
                let larger = if self.ty(a) == Type::F64 { a } else { self.compute(FExt, Type::F64, &[a]) };
                let zero = self.func.int(Type::F64, 0);
                self.join(&[larger, zero], ty)
            }
            (FTrunc, &[a]) if ty.bits() <= 64 => {
                let larger = self.doubles(a)[0];
                if ty == Type::F64 { larger } else { self.compute(FTrunc, ty, &[larger]) }
            }
            (FToS | FToU, &[a]) if ty.bits() < 64 => {
                let wide = self.compute(FToS, Type::I64, &[a]);
                self.resize(wide, ty, Extension::None)
            }
            (op @ (SToF | UToF), &[a]) if self.ty(a).bits() <= 53 => {
                let exact = self.compute(op, Type::F64, &[a]);
                self.compute(FExt, ty, &[exact])
            }
            (op @ (FToS | FToU | SToF | UToF), &[a])
                if ty.bits().max(self.ty(a).bits()) <= 2 * self.word.bits() =>
            {
                self.convert_float(op, ty, a)
            }
            (FMulAdd, &[a, b, c]) => {
                let product = self.binary(FMul, a, b);
                self.binary(FAdd, product, c)
            }
            (MinNum | MaxNum, _) => {
                self.pure_call(if head.op == MinNum { "fminl" } else { "fmaxl" }, ty, args, Extension::None)
            }
            _ => self.maths_call(head, ty, args),
        }
    }
}
