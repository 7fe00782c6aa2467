//! Scalar float arithmetic, and conversions between the register files.

use defuse_codegen::select::Selector;
use defuse_mir::{Flags, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::Isel;
use crate::insts::Opcode::{self, *};

impl Isel<'_> {
    /// The value that `value` is the negative of.
    fn negation(&self, value: Value) -> Option<Value> {
        Some(self.at.func.arg(self.at.func.defined_by(value, Op::FNeg)?, 0))
    }

    /// The factors of `value`, if it is a product that `user` may take unrounded.
    fn fusible_product(&self, user: Inst, value: Value) -> Option<[Value; 2]> {
        let product = self.at.sole_use_of(value, Op::FMul)?;
        let func = &*self.at.func;
        (func.flags(user) & func.flags(product)).contains(Flags::CONTRACT).then(|| func.first_args(product))
    }

    /// The multiply-add that computes `inst`, and its inputs.
    fn fused(&self, inst: Inst) -> Option<(Opcode, [Value; 3])> {
        let func = &*self.at.func;
        let with_product = |product: usize, opcode| {
            let [a, b] = self.fusible_product(inst, func.arg(inst, product))?;
            Some((opcode, [a, b, func.arg(inst, 1 - product)]))
        };
        // Negating the rounded result gives the other zero.
        let ignores_zeros = func.flags(inst).contains(Flags::NO_SIGNED_ZEROS);
        match func.op(inst) {
            Op::Fma => {
                let [a, b, c] = func.first_args(inst);
                Some(match (self.negation(a).filter(|_| ignores_zeros), self.negation(c)) {
                    (_, Some(c)) => (Fmsub, [a, b, c]),
                    (Some(a), _) => (Fnmsub, [a, b, c]),
                    _ => (Fmadd, [a, b, c]),
                })
            }
            Op::FNeg => Some((Fnmadd, func.first_args(self.at.sole_use_of(func.arg(inst, 0), Op::Fma)?))),
            Op::FAdd => with_product(0, Fmadd).or_else(|| with_product(1, Fmadd)),
            Op::FSub => with_product(0, Fmsub).or_else(|| with_product(1, Fnmsub).filter(|_| ignores_zeros)),
            _ => None,
        }
    }

    pub(super) fn float_arithmetic(&mut self, inst: Inst, ty: Type) -> Value {
        let rounded = |double: Opcode| double.twin(u32::from(ty == Type::F32));
        if let Some((opcode, args)) = self.fused(inst).filter(|_| ty != Type::F128) {
            return self.compute(rounded(opcode), &args);
        }
        let mut args: SmallVec<[Value; 2]> = self.at.func.args(inst).collect();
        let pick = |own, quad| if ty == Type::F128 { quad } else { own };
        let opcode = match self.at.func.op(inst) {
            Op::FAdd => pick(rounded(Fadd), Xsaddqp),
            Op::FSub => pick(rounded(Fsub), Xssubqp),
            Op::FMul => pick(rounded(Fmul), Xsmulqp),
            Op::FDiv => pick(rounded(Fdiv), Xsdivqp),
            Op::Sqrt => pick(rounded(Fsqrt), Xssqrtqp),
            Op::FNeg => pick(Fneg, Xsnegqp),
            Op::FAbs => pick(Fabs, Xsabsqp),
            Op::Floor => Frim,
            Op::Ceil => Frip,
            Op::RoundToZero => Friz,
            Op::RoundAway => Frin,
            _ => {
                args.reverse();
                Fcpsgn
            }
        };
        self.compute(opcode, &args)
    }

    /// Applies each of `opcodes` to the result of the one before.
    fn chain(&mut self, value: Value, opcodes: &[Opcode]) -> Value {
        opcodes.iter().fold(value, |value, &opcode| self.compute(opcode, &[value]))
    }

    pub(super) fn convert(&mut self, inst: Inst, ty: Type) -> Value {
        let (op, value) = (self.at.func.op(inst), self.at.func.arg(inst, 0));
        let (from, single) = (self.at.func.ty(value), u32::from(ty == Type::F32));
        let steps: &[Opcode] = match (op, ty, from) {
            (Op::FExt, ..) => return self.reg(value),
            (Op::FTrunc, ..) => &[Frsp],
            (Op::FToS, Type::I32, _) => &[Fctiwz, Mffprwz],
            (Op::FToU, Type::I32, _) => &[Fctiwuz, Mffprwz],
            (Op::FToS, ..) => &[Fctidz, Mffprd],
            (Op::FToU, ..) => &[Fctiduz, Mffprd],
            (Op::SToF, _, Type::I32) => &[Mtfprwa, Fcfid.twin(single)],
            (Op::SToF, ..) => &[Mtfprd, Fcfid.twin(single)],
            (_, _, Type::I32) => &[Mtfprwz, Fcfid.twin(single)],
            _ => &[Mtfprd, Fcfidu.twin(single)],
        };
        self.chain(value, steps)
    }

    /// The bits of the scalar `value`, of type `ty`, in a general register; zeros are above an `f32`.
    pub(super) fn scalar_bits(&mut self, value: Value, ty: Type) -> Value {
        match (self.at.func.as_bits(value), ty) {
            _ if ty.is_int() => self.reg(value),
            (Some(bits), _) => self.integer(bits as i64),
            (_, Type::F32) => {
                let raised = self.chain(value, &[Xscvdpspn, Mfvsrd]);
                self.with_immediates(Rldicl, raised, &[32, 32])
            }
            _ => self.compute(Mffprd, &[value]),
        }
    }

    /// The bits of `value` as a `ty`.
    pub(super) fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        let from = self.at.func.ty(value);
        match ty {
            _ if self.class_of(ty) == self.class_of(from) => self.reg(value),
            Type::F32 => {
                let raised = self.with_immediates(Rldicr, value, &[32, 31]);
                self.chain(raised, &[Mtvsrd, Xscvspdpn])
            }
            Type::F64 => self.compute(Mtfprd, &[value]),
            _ => self.scalar_bits(value, from),
        }
    }
}
