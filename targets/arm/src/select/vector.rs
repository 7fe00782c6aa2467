//! Vector arithmetic with NEON.

use defuse_codegen::select::Selector;
use defuse_mir::{FloatCond, Inst, IntCond, Op, Operand, Type, Value};
use smallvec::SmallVec;

use super::Isel;
use crate::insts::Opcode::{self, *};

/// The base-2 logarithm of the bytes in a lane of `ty`, as an operand.
pub(super) fn lane_size(ty: Type) -> Operand {
    Operand::imm(ty.lane().bytes().ilog2() as i32)
}

impl Isel<'_> {
    /// The NEON instruction `narrow`, or its twin if `ty` fills a `q` register, on `args` and then `numbers`.
    pub(super) fn neon(&mut self, narrow: Opcode, ty: Type, args: &[Value], numbers: &[Operand]) -> Value {
        let mut inputs: SmallVec<[Operand; 4]> = args.iter().map(|&arg| self.reg(arg).into()).collect();
        inputs.extend_from_slice(numbers);
        self.at.machine_value(narrow.widened(ty.bits() == 128), &inputs)
    }

    /// The number in every lane of `vector`, sign-extended.
    fn splat_number(&self, vector: Value) -> Option<i64> {
        self.at.func.as_signed(self.at.func.as_splat(vector)?)
    }

    pub(super) fn vector_arithmetic(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (op, args): (_, SmallVec<[Value; 2]>) = (func.op(inst), func.args(inst).collect());
        let (ty, from) = (func.ty(func.result(inst)), func.ty(args[0]));
        if let Some(folded) = self.folded_vector_op(op, ty, &args) {
            return folded;
        }
        let opcode = match op {
            Op::Shl | Op::LShr | Op::AShr => return self.vector_shift(op, ty, args[0], args[1]),
            Op::ICmpMask => return self.integer_mask(self.at.func.int_cond(inst), ty, args[0], args[1]),
            Op::FCmpMask => return self.float_mask(self.at.func.float_cond(inst), ty, args[0], args[1]),
            Op::ZExt => return self.neon(VmovlU, from, &args, &[lane_size(from), 0.into()]),
            Op::SExt => return self.neon(VmovlS, from, &args, &[lane_size(from), 0.into()]),
            Op::Trunc => Vmovn,
            Op::Add => VaddID,
            Op::Sub => VsubID,
            Op::Mul => VmulID,
            Op::And => VandD,
            Op::Or => VorrD,
            Op::Xor => VeorD,
            Op::SMax => VmaxSD,
            Op::UMax => VmaxUD,
            Op::SMin => VminSD,
            Op::UMin => VminUD,
            Op::SAddSat => VqaddSD,
            Op::UAddSat => VqaddUD,
            Op::SSubSat => VqsubSD,
            Op::USubSat => VqsubUD,
            Op::Abs => VabsID,
            Op::Clz => VclzD,
            Op::PopCount => VcntD,
            Op::FAdd => VaddFD,
            Op::FSub => VsubFD,
            Op::FMul => VmulFD,
            Op::FNeg => VnegFD,
            Op::FAbs => VabsFD,
            Op::SToF => VcvtFFromID,
            Op::UToF => VcvtFFromUD,
            Op::FToS | Op::FToSSat => VcvtIFromFD,
            Op::FToU | Op::FToUSat => VcvtUFromFD,
            other => unreachable!("`{}` of `{ty}` is not legal", other.name()),
        };
        let takes_size = opcode.desc().uses.len() > args.len();
        self.neon(opcode, ty, &args, takes_size.then(|| lane_size(ty)).as_slice())
    }

    /// One instruction for `op` and the operation that gives one of its `args`.
    fn folded_vector_op(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let &[a, b] = args else { return None };
        let inputs_of = |isel: &Self, value, op| {
            isel.at.sole_use_of(value, op).map(|inst| isel.at.func.first_args::<2>(inst))
        };
        for (extension, opcode) in
            [(Op::SExt, VmullS), (Op::ZExt, VmullU)].into_iter().filter(|_| op == Op::Mul)
        {
            if let [Some(x), Some(y)] = [a, b]
                .map(|value| self.at.func.defined_by(value, extension).map(|inst| self.at.func.arg(inst, 0)))
            {
                let narrow = self.at.func.ty(x);
                return Some(self.neon(opcode, narrow, &[x, y], &[lane_size(narrow)]));
            }
        }
        for (kept, folded) in [(a, b), (b, a)].into_iter().take(1 + usize::from(op.is_commutative())) {
            match (
                op,
                inputs_of(self, folded, Op::Mul),
                inputs_of(self, folded, Op::Xor),
                inputs_of(self, folded, Op::And),
            ) {
                (Op::Add, Some([x, y]), ..) => {
                    return Some(self.neon(VmlaID, ty, &[kept, x, y], &[lane_size(ty)]));
                }
                (Op::Sub, Some([x, y]), ..) => {
                    return Some(self.neon(VmlsID, ty, &[kept, x, y], &[lane_size(ty)]));
                }
                (Op::And, _, Some([x, y]), _) if self.splat_number(y) == Some(-1) => {
                    return Some(self.neon(VbicD, ty, &[kept, x], &[]));
                }
                (Op::Xor, ..) if self.splat_number(folded) == Some(-1) => {
                    return Some(self.neon(VmvnD, ty, &[kept], &[]));
                }
                // `((other ^ kept) & mask) ^ kept` takes `other` where the mask is set.
                (Op::Xor, .., Some([x, y])) => {
                    for (difference, mask) in [(x, y), (y, x)] {
                        if let Some(both) =
                            inputs_of(self, difference, Op::Xor).filter(|both| both.contains(&kept))
                        {
                            let other = both[usize::from(both[0] == kept)];
                            return Some(self.neon(VbslD, ty, &[mask, other, kept], &[]));
                        }
                    }
                }
                _ => {}
            }
        }
        None
    }

    fn vector_shift(&mut self, op: Op, ty: Type, value: Value, amount: Value) -> Value {
        if let Some(amount) =
            self.splat_number(amount).filter(|&amount| (1..ty.lane_bits().into()).contains(&amount))
        {
            let opcode = if op == Op::Shl {
                VshlImmD
            } else if op == Op::LShr {
                VshrUD
            } else {
                VshrSD
            };
            return self.neon(opcode, ty, &[value], &[lane_size(ty), Operand::imm(amount as i32)]);
        }
        // A shift by a register goes right if the amount is negative.
        let zero = self.at.func.int(ty, 0);
        let amount =
            if op == Op::Shl { amount } else { self.neon(VsubID, ty, &[zero, amount], &[lane_size(ty)]) };
        self.neon(if op == Op::AShr { VshlSD } else { VshlUD }, ty, &[value, amount], &[lane_size(ty)])
    }

    fn integer_mask(&mut self, cond: IntCond, ty: Type, a: Value, b: Value) -> Value {
        let opcode = match cond {
            IntCond::Eq => VceqID,
            IntCond::Sgt => VcgtSD,
            IntCond::Ugt => VcgtUD,
            IntCond::Sge => VcgeSD,
            IntCond::Uge => VcgeUD,
            IntCond::Ne => {
                let equal = self.integer_mask(IntCond::Eq, ty, a, b);
                return self.neon(VmvnD, ty, &[equal], &[]);
            }
            _ => return self.integer_mask(cond.swapped(), ty, b, a),
        };
        self.neon(opcode, ty, &[a, b], &[lane_size(ty)])
    }

    fn float_mask(&mut self, cond: FloatCond, ty: Type, a: Value, b: Value) -> Value {
        match cond {
            FloatCond::Oeq => self.neon(VceqFD, ty, &[a, b], &[]),
            FloatCond::Ogt => self.neon(VcgtFD, ty, &[a, b], &[]),
            FloatCond::Oge => self.neon(VcgeFD, ty, &[a, b], &[]),
            FloatCond::Olt | FloatCond::Ole => self.float_mask(cond.swapped(), ty, b, a),
            FloatCond::False => self.neon(VeorD, ty, &[a, a], &[]),
            FloatCond::One | FloatCond::Ord => {
                let rest = if cond == FloatCond::One { FloatCond::Ogt } else { FloatCond::Oge };
                let parts = [FloatCond::Olt, rest].map(|part| self.float_mask(part, ty, a, b));
                self.neon(VorrD, ty, &parts, &[])
            }
            _ => {
                let ordered = self.float_mask(cond.inverted(), ty, a, b);
                self.neon(VmvnD, ty, &[ordered], &[])
            }
        }
    }
}
