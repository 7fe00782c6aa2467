//! Arithmetic on the lanes of vectors.

use defuse_codegen::select::Selector;
use defuse_mir::{Constant, Inst, IntCond, Op, Type, Value};
use smallvec::SmallVec;

use super::Isel;
use crate::insts::Opcode::*;

impl Isel<'_> {
    pub(super) fn vector_arithmetic(&mut self, inst: Inst, ty: Type) -> Value {
        let op = self.at.func.op(inst);
        let mut args: SmallVec<[Value; 3]> = self.at.func.args(inst).collect();
        let (size, double) = (ty.lane().bytes().ilog2(), u32::from(ty.lane_bits() == 64));
        let opcode = match op {
            Op::ICmpMask => return self.compare_lanes(self.at.func.int_cond(inst), args[0], args[1], size),
            Op::FCmpMask => {
                return self.compare_float_lanes(self.at.func.code(inst), args[0], args[1], double);
            }
            Op::And => Vand,
            Op::Or => Vor,
            Op::Xor => Vxor,
            Op::Mul if ty.lane() == Type::I16 => {
                args.push(self.quadword(0));
                Vmladduhm
            }
            Op::Mul => Vmuluwm.twin(double),
            Op::Add => Vaddubm.twin(size),
            Op::Sub => Vsububm.twin(size),
            Op::Shl => Vslb.twin(size),
            Op::LShr => Vsrb.twin(size),
            Op::AShr => Vsrab.twin(size),
            Op::Rotr => {
                args[1] = self.leftward_amounts(args[1], size);
                Vrlb.twin(size)
            }
            Op::UMin => Vminub.twin(size),
            Op::UMax => Vmaxub.twin(size),
            Op::SMin => Vminsb.twin(size),
            Op::SMax => Vmaxsb.twin(size),
            Op::Clz => Vclzb.twin(size),
            Op::PopCount => Vpopcntb.twin(size),
            Op::UAddSat => Vaddubs.twin(size),
            Op::SAddSat => Vaddsbs.twin(size),
            Op::USubSat => Vsububs.twin(size),
            Op::SSubSat => Vsubsbs.twin(size),
            Op::FAdd => Xvaddsp.twin(double),
            Op::FSub => Xvsubsp.twin(double),
            Op::FMul => Xvmulsp.twin(double),
            Op::FDiv => Xvdivsp.twin(double),
            Op::FNeg => Xvnegsp.twin(double),
            Op::FAbs => Xvabssp.twin(double),
            Op::Sqrt => Xvsqrtsp.twin(double),
            Op::FToS => Xvcvspsxws.twin(double),
            Op::FToU => Xvcvspuxws.twin(double),
            Op::SToF => Xvcvsxwsp.twin(double),
            Op::UToF => Xvcvuxwsp.twin(double),
            Op::Fma => {
                args.rotate_right(1);
                Xvmaddasp.twin(double)
            }
            other => unreachable!("`{}` of `{ty}` is not legal", other.name()),
        };
        self.compute(opcode, &args)
    }

    /// The rotations to the left that equal those by the lanes of `vector` to the right.
    fn leftward_amounts(&mut self, vector: Value, size: u32) -> Value {
        let ty = self.at.func.ty(vector);
        let Some(Constant::Vector(lanes)) = self.at.func.as_constant(vector).cloned() else {
            let zero = self.quadword(0);
            return self.compute(Vsububm.twin(size), &[zero, vector]);
        };
        // Of the amounts that differ by whole turns, the one nearest to 0 most often fits an immediate.
        let half = i64::from(ty.lane_bits() / 2);
        let negate = |&lane: &Value| {
            let number = self.at.func.as_signed(lane).unwrap_or(0);
            self.at.func.int(ty.lane(), (half.wrapping_sub(number) & (2 * half - 1)) - half)
        };
        let lanes: SmallVec<[Value; 16]> = lanes.iter().map(negate).collect();
        self.build_vector(ty, &lanes)
    }

    fn complement_if(&mut self, mask: Value, inverts: bool) -> Value {
        if inverts { self.compute(Vnor, &[mask, mask]) } else { mask }
    }

    fn compare_lanes(&mut self, cond: IntCond, a: Value, b: Value, size: u32) -> Value {
        use IntCond::*;
        let greater = if cond.is_signed() { Vcmpgtsb } else { Vcmpgtub };
        let (opcode, args) = match cond.unsigned() {
            Eq | Ne => (Vcmpequb, [a, b]),
            Ugt | Ule => (greater, [a, b]),
            _ => (greater, [b, a]),
        };
        let mask = self.compute(opcode.twin(size), &args);
        self.complement_if(mask, matches!(cond.unsigned(), Ne | Ule | Uge))
    }

    /// `outcomes` is the code of a float comparison.
    fn compare_float_lanes(&mut self, outcomes: u16, a: Value, b: Value, double: u32) -> Value {
        let inverts = outcomes & 8 != 0;
        let parts: &[_] = match if inverts { !outcomes & 7 } else { outcomes } {
            0 => &[],
            1 => &[(Xvcmpeqsp, [a, b])],
            2 => &[(Xvcmpgtsp, [a, b])],
            3 => &[(Xvcmpgesp, [a, b])],
            4 => &[(Xvcmpgtsp, [b, a])],
            5 => &[(Xvcmpgesp, [b, a])],
            6 => &[(Xvcmpgtsp, [a, b]), (Xvcmpgtsp, [b, a])],
            _ => &[(Xvcmpgesp, [a, b]), (Xvcmpgtsp, [b, a])],
        };
        let masks: SmallVec<[Value; 2]> =
            parts.iter().map(|(opcode, args)| self.compute(opcode.twin(double), args)).collect();
        let mask = match masks[..] {
            [] => self.quadword(0),
            [only] => only,
            _ => self.compute(Vor, &masks),
        };
        self.complement_if(mask, inverts)
    }
}
