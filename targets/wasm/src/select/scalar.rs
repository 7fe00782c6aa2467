//! Comparisons, selects and conversions.

use defuse_codegen::select::Selector;
use defuse_mir::{Flags, FloatCond, Inst, IntCond, Op, Type, Value};

use super::{Isel, is_nan, row};
use crate::features::Features;
use crate::insts::Opcode;
use crate::regs::{self, class_of};

impl Isel<'_> {
    /// An `i32` that is not zero exactly if the `i1` `value` is true.
    pub(super) fn condition(&mut self, value: Value) -> Value {
        let func = &*self.at.func;
        match func.defined_by(value, Op::ICmp).filter(|&compare| self.is_number(compare, 1, 0)) {
            Some(compare) if func.int_cond(compare) == IntCond::Ne && self.arg_type(compare) == Type::I32 => {
                self.input(compare, 0)
            }
            _ => self.reg(value),
        }
    }

    pub(super) fn compare_ints(&mut self, inst: Inst) -> Value {
        let ([a, b], ty, cond) =
            (self.at.func.first_args(inst), self.arg_type(inst), self.at.func.int_cond(inst));
        if !cond.is_equality() || !self.is_number(inst, 1, 0) {
            return self.apply(row(Op::ICmp, cond as u16, ty, regs::I32), &[a, b]);
        }
        // Two of these are shorter than a constant and a comparison, and the second often folds.
        let is_zero = self.apply(if ty == Type::I64 { Opcode::I64Eqz } else { Opcode::I32Eqz }, &[a]);
        if cond == IntCond::Eq { is_zero } else { self.apply(Opcode::I32Eqz, &[is_zero]) }
    }

    fn float_test(&mut self, cond: FloatCond, ty: Type, args: [Value; 2]) -> Value {
        self.apply(row(Op::FCmp, cond as u16, ty, if ty.is_vector() { regs::V128 } else { regs::I32 }), &args)
    }

    pub(super) fn compare_floats(&mut self, inst: Inst) -> Value {
        use FloatCond::*;
        let ([a, b], ty, cond) =
            (self.at.func.first_args(inst), self.arg_type(inst), self.at.func.float_cond(inst));
        let is_direct =
            |cond: FloatCond| matches!(cond, False | Oeq | Une | Olt | Ogt | Ole | Oge | One | Uno);
        let tested = if is_direct(cond) { cond } else { cond.inverted() };
        let is_number = |bits| !is_nan(ty, bits);
        let truth = if ty.is_vector() { ty.as_int() } else { Type::I32 };
        let holds = match tested {
            False => {
                let zero = self.at.func.int(truth, 0);
                self.reg(zero)
            }
            Uno if a == b || self.at.func.as_bits(b).is_some_and(is_number) => {
                self.float_test(Une, ty, [a, a])
            }
            One | Uno => {
                let tests = if tested == One {
                    [(Olt, [a, b]), (Ogt, [a, b])]
                } else {
                    [(Une, [a, a]), (Une, [b, b])]
                };
                let tests = tests.map(|(cond, args)| self.float_test(cond, ty, args));
                self.compute(Op::Or, truth, &tests)
            }
            _ => self.float_test(tested, ty, [a, b]),
        };
        let not = if ty.is_vector() { Opcode::V128Not } else { Opcode::I32Eqz };
        if tested == cond { holds } else { self.apply(not, &[holds]) }
    }

    pub(super) fn choose(&mut self, inst: Inst) -> Value {
        let ([test, a, b], ty) = (self.at.func.first_args(inst), self.result_type(inst));
        match ty {
            Type::I1 if self.is_number(inst, 2, 0) => self.apply(Opcode::I32And, &[test, a]),
            Type::I1 if self.is_number(inst, 1, -1) => self.apply(Opcode::I32Or, &[test, b]),
            _ => {
                let test = self.condition(test);
                self.compute(Op::Select, if ty == Type::I1 { Type::I32 } else { ty }, &[a, b, test])
            }
        }
    }

    /// Selects `zext`, `sext` and `trunc`.
    pub(super) fn resize(&mut self, inst: Inst) -> Value {
        let (op, from, to) = (self.at.func.op(inst), self.arg_type(inst), self.result_type(inst));
        let mut value = self.input(inst, 0);
        if (from, op) == (Type::I1, Op::SExt) {
            let zero = self.int(Type::I32, 0);
            value = self.apply(Opcode::I32Sub, &[zero, value]);
        }
        if class_of(from) != class_of(to) {
            value = self
                .apply(row(op, 0, if from == Type::I64 { from } else { Type::I32 }, class_of(to)), &[value]);
        }
        if to == Type::I1 && !self.at.func.flags(inst).contains(Flags::NUW) {
            let one = self.int(Type::I32, 1);
            value = self.apply(Opcode::I32And, &[value, one]);
        }
        value
    }

    pub(super) fn sign_extend(&mut self, inst: Inst) -> Value {
        let (value, ty, bits) = (self.at.func.arg(inst, 0), self.arg_type(inst), self.at.func.code(inst));
        if let Some(opcode) = Opcode::find(Op::SExtInReg, bits, ty, class_of(ty)) {
            return self.apply(opcode, &[value]);
        }
        let unused = self.at.func.int(ty, i64::from(ty.bits()) - i64::from(bits));
        let raised = self.compute(Op::Shl, ty, &[value, unused]);
        self.compute(Op::AShr, ty, &[raised, unused])
    }

    /// A number out of range gives some value, and so must not reach an instruction that traps on it.
    pub(super) fn float_to_int(&mut self, inst: Inst) -> Value {
        let (op, value) = (self.at.func.op(inst), self.at.func.arg(inst, 0));
        let (from, to, is_signed) = (self.arg_type(inst), self.result_type(inst), op == Op::FToS);
        if from.is_vector() || self.features.contains(Features::NONTRAPPING_FPTOINT) {
            let saturating = if is_signed { Op::FToSSat } else { Op::FToUSat };
            return self.apply(row(saturating, 0, from, class_of(to)), &[value]);
        }
        let limit = 2f64.powi(to.bits() as i32 - i32::from(is_signed));
        let [limit, least] = [limit, if is_signed { -limit } else { 0.0 }].map(|number| {
            let bits = if from == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() };
            self.at.func.int(from, bits as i64)
        });
        let tests = [(FloatCond::Olt, limit), (FloatCond::Ogt, least)];
        let tests = tests.map(|(cond, bound)| self.float_test(cond, from, [value, bound]));
        let is_inside = self.apply(Opcode::I32And, &tests);
        let safe = self.compute(Op::Select, from, &[value, least, is_inside]);
        self.apply(row(op, 0, from, class_of(to)), &[safe])
    }
}
