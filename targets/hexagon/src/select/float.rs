//! Floating point.

use defuse_mir::{Flags, Inst, Op, Signature, Type, Value};

use super::Isel;
use crate::insts::Opcode::*;

impl Isel<'_> {
    pub(super) fn float_arithmetic(&mut self, inst: Inst) -> Value {
        let (op, a) = (self.at.func.op(inst), self.at.func.arg(inst, 0));
        let ty = self.at.func.ty(a);
        if matches!(op, Op::FNeg | Op::FAbs) {
            let opcode = if op == Op::FNeg { Togglebit } else { Clrbit };
            if ty == Type::F32 {
                return self.binary(opcode, a, 31);
            }
            let [low, high] = self.halves(a);
            let high = self.binary(opcode, high, 31);
            return self.join(low, high);
        }
        let b = self.at.func.arg(inst, 1);
        let helper =
            |this: &mut Self, name| this.call_helper(name, Signature::new(&[ty; 2], &[ty]), &[a, b])[0];
        let opcode = match (op, ty == Type::F32) {
            (Op::Fma, _) => return self.fused(false, self.at.func.arg(inst, 2), a, b),
            (Op::FAdd | Op::FSub, true) if let Some(fused) = self.contract(inst) => return fused,
            (Op::FAdd, true) => Sfadd,
            (Op::FSub, true) => Sfsub,
            (Op::FMul, true) => Sfmpy,
            (Op::FDiv, true) => return helper(self, "__hexagon_divsf3"),
            (Op::MinNum, _) => Sfmin,
            (Op::MaxNum, _) => Sfmax,
            (Op::FAdd, false) => Dfadd,
            (Op::FSub, false) => Dfsub,
            (Op::FMul, false) if self.processor.multiplies_doubles() => return self.multiply_doubles(a, b),
            (Op::FMul, false) => return helper(self, "__hexagon_muldf3"),
            _ => return helper(self, "__hexagon_divdf3"),
        };
        self.binary(opcode, a, b)
    }

    /// `sum + a * b`, or if `subtracts` the difference, rounded once.
    fn fused(&mut self, mut subtracts: bool, sum: Value, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|factor| match self.at.func.defined_by(factor, Op::FNeg) {
            Some(negation) => {
                subtracts = !subtracts;
                self.at.func.arg(negation, 0)
            }
            None => factor,
        });
        self.emit(if subtracts { SfFms } else { SfFma }, &[sum.into(), a.into(), b.into()])
    }

    /// Fuses a sum with a product, if both allow it.
    fn contract(&mut self, inst: Inst) -> Option<Value> {
        let func = &*self.at.func;
        let ([a, b], subtracts) = (func.first_args(inst), func.op(inst) == Op::FSub);
        let product = |value| {
            self.at
                .sole_use_of(value, Op::FMul)
                .filter(|&it| (func.flags(it) & func.flags(inst)).contains(Flags::CONTRACT))
        };
        let (sum, product) =
            product(b).map(|it| (a, it)).or(product(a).filter(|_| !subtracts).map(|it| (b, it)))?;
        let [x, y] = func.first_args(product);
        Some(self.fused(subtracts, sum, x, y))
    }

    /// Scales subnormal factors, and then sums the partial products from the lowest up.
    fn multiply_doubles(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = (self.binary(Dfmpyfix, a, b), self.binary(Dfmpyfix, b, a));
        let lowest = self.binary(Dfmpyll, a, b);
        [(Dfmpylh, a, b), (Dfmpylh, b, a), (Dfmpyhh, a, b)]
            .into_iter()
            .fold(lowest, |sum, (opcode, x, y)| self.emit(opcode, &[sum.into(), x.into(), y.into()]))
    }

    pub(super) fn convert(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (op, a) = (func.op(inst), func.arg(inst, 0));
        let [from, to] = [a, func.result(inst)].map(|value| usize::from(func.ty(value).bits() == 64));
        let opcode = match op {
            Op::FExt => SfToDf,
            Op::FTrunc => DfToSf,
            Op::FToS => [[SfToW, SfToD], [DfToW, DfToD]][from][to],
            Op::FToU => [[SfToUw, SfToUd], [DfToUw, DfToUd]][from][to],
            Op::SToF => [[WToSf, WToDf], [DToSf, DToDf]][from][to],
            _ => [[UwToSf, UwToDf], [UdToSf, UdToDf]][from][to],
        };
        self.unary(opcode, a)
    }
}
