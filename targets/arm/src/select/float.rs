//! Floating-point arithmetic and conversions.

use defuse_codegen::select::{Results, Selector};
use defuse_mir::{Inst, Op, Type, Value};

use super::Isel;
use crate::insts::Opcode::{self, *};

/// The one of two opcodes that works on `ty`.
fn sized(ty: Type, single: Opcode, double: Opcode) -> Opcode {
    if ty == Type::F32 { single } else { double }
}

impl Isel<'_> {
    pub(super) fn float_arithmetic(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (args, ty): (smallvec::SmallVec<[Value; 3]>, _) =
            (func.args(inst).collect(), func.ty(func.result(inst)));
        // `vmla` and its kin round the product too, so they compute exactly what the two instructions do.
        let product = |index: usize| {
            self.at.sole_use_of(*args.get(index)?, Op::FMul).map(|product| func.first_args::<2>(product))
        };
        let (single, double, args): (_, _, &[Value]) = match (func.op(inst), product(0), product(1)) {
            (Op::FAdd, _, Some([a, b])) => (VmlaS, VmlaD, &[args[0], a, b]),
            (Op::FAdd, Some([a, b]), _) => (VmlaS, VmlaD, &[args[1], a, b]),
            (Op::FSub, _, Some([a, b])) => (VmlsS, VmlsD, &[args[0], a, b]),
            (Op::FSub, Some([a, b]), _) => (VnmlsS, VnmlsD, &[args[1], a, b]),
            (Op::FNeg, Some([a, b]), _) => (VnmulS, VnmulD, &[a, b]),
            (Op::FAdd, ..) => (VaddS, VaddD, &args),
            (Op::FSub, ..) => (VsubS, VsubD, &args),
            (Op::FMul, ..) => (VmulS, VmulD, &args),
            (Op::FDiv, ..) => (VdivS, VdivD, &args),
            (Op::FNeg, ..) => (VnegS, VnegD, &args),
            (Op::FAbs, ..) => (VabsS, VabsD, &args),
            (Op::Sqrt, ..) => (VsqrtS, VsqrtD, &args),
            _ => (VfmaS, VfmaD, &[args[2], args[0], args[1]]),
        };
        self.compute(sized(ty, single, double), args)
    }

    pub(super) fn convert(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let value = func.arg(inst, 0);
        let (from, to) = (func.ty(value), func.ty(func.result(inst)));
        // The conversions to integers saturate by themselves.
        let steps: &[Opcode] = match func.op(inst) {
            Op::Join => return self.join_words(&func.args(inst).collect::<Results>()),
            Op::FExt => &[VcvtDFromS],
            Op::FTrunc => &[VcvtSFromD],
            Op::FToU | Op::FToUSat => &[sized(from, VcvtUFromS, VcvtUFromD), VmovCoreFromS],
            Op::FToS | Op::FToSSat => &[sized(from, VcvtIFromS, VcvtIFromD), VmovCoreFromS],
            Op::UToF => &[VmovSFromCore, sized(to, VcvtSFromU, VcvtDFromU)],
            Op::SToF => &[VmovSFromCore, sized(to, VcvtSFromI, VcvtDFromI)],
            _ if from.is_int() == to.is_int() => &[],
            _ if from.is_int() => &[VmovSFromCore],
            _ => &[VmovCoreFromS],
        };
        let value = self.reg(value);
        steps.iter().fold(value, |value, &opcode| self.compute(opcode, &[value]))
    }

    /// The floating-point register with the bits of one, two or four `words`.
    pub(super) fn join_words(&mut self, words: &[Value]) -> Value {
        match words.len() {
            1 => self.compute(VmovSFromCore, words),
            2 => self.compute(VmovDFromCore, words),
            _ => {
                let halves = [&words[..2], &words[2..]].map(|half| self.compute(VmovDFromCore, half));
                self.join_halves(halves)
            }
        }
    }

    /// The words of `value`, which is of the float or vector type `ty`.
    pub(super) fn split_words(&mut self, value: Value, ty: Type) -> Results {
        let (opcode, parts) = match ty.bits() {
            32 => (VmovCoreFromS, Results::from_slice(&[value])),
            64 => (VmovCoreFromD, Results::from_slice(&[value])),
            _ => (VmovCoreFromD, self.split_halves(value).into()),
        };
        let mut words = Results::new();
        for part in parts {
            let moved = self.apply(opcode, &[part]);
            words.extend(self.at.func.results(moved));
        }
        words
    }
}
