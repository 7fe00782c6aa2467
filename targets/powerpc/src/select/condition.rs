//! Comparisons, logic on their bits, and what reads them: numbers and choices.

use defuse_codegen::select::Selector;
use defuse_mir::{Flags, Inst, IntCond, Op, Operand, Type, Value};

use super::{Isel, Test};
use crate::features::Isa;
use crate::fields::{Cond, fits_signed};
use crate::insts::Opcode::{self, *};

/// How deep a tree of `and`, `or` and `xor` is computed in condition bits.
const MAX_LOGIC_DEPTH: u32 = 3;

impl Isel<'_> {
    pub(super) fn is_comparison(&self, value: Value) -> bool {
        self.at.func.def_inst(value).is_some_and(|inst| matches!(self.at.func.op(inst), Op::ICmp | Op::FCmp))
    }

    /// A test that holds if the `i1` `value` is true.
    pub(super) fn test(&mut self, value: Value) -> Test {
        self.test_within(value, MAX_LOGIC_DEPTH)
    }

    fn test_within(&mut self, value: Value, depth: u32) -> Test {
        let func = &*self.at.func;
        let def = func.def_inst(value).map(|inst| (inst, func.op(inst)));
        match def {
            Some((inst, Op::ICmp)) => self.compare_integers(inst),
            Some((inst, Op::FCmp)) => self.compare_floats(inst),
            Some((inst, Op::Xor)) if depth > 0 && self.number(func.arg(inst, 1)) == Some(1) => {
                self.test_within(func.arg(inst, 0), depth - 1).inverted_if(true)
            }
            Some((inst, op @ (Op::And | Op::Or | Op::Xor)))
                if depth > 0 && func.use_count(value) == 1 && self.at.is_in_same_loop(inst) =>
            {
                let [a, b] = func.first_args(inst).map(|arg| self.test_within(arg, depth - 1));
                self.combine(op, a, b)
            }
            Some((inst, Op::Trunc)) if !func.flags(inst).contains(Flags::NUW) => {
                let bit = self.with_immediates(Andi, func.arg(inst, 0), &[1]);
                let and = self.at.func.def_inst(bit).expect("it was just made");
                Test { cond: Cond::GREATER, field: self.at.func.nth_result(and, 1) }
            }
            _ => Test { cond: Cond::EQUAL.inverted(), field: self.with_immediates(Cmpwi, value, &[0]) },
        }
    }

    fn combine(&mut self, op: Op, a: Test, b: Test) -> Test {
        let [a, b] = [a, b].map(|test| test.inverted_if(op == Op::Or));
        let (opcode, a, b, inverts) = match (a.cond.is_set(), b.cond.is_set()) {
            (first, second) if op == Op::Xor => (Crxor, a, b, first != second),
            (true, true) => (Crand, a, b, op == Op::Or),
            (true, false) => (Crandc, a, b, op == Op::Or),
            (false, true) => (Crandc, b, a, op == Op::Or),
            (false, false) => (Crnor, a, b, op == Op::Or),
        };
        let inputs = [a.field.into(), a.cond.bit().into(), b.field.into(), b.cond.bit().into()];
        Test { cond: Cond::EQUAL.inverted_if(inverts), field: self.at.machine_value(opcode, &inputs) }
    }

    /// The condition and the operands of the integer comparison `inst`, with any number second.
    fn comparands(&self, inst: Inst) -> (IntCond, Value, Value) {
        let (cond, [a, b]) = (self.at.func.int_cond(inst), self.at.func.first_args(inst));
        if self.number(a).is_some() { (cond.swapped(), b, a) } else { (cond, a, b) }
    }

    fn compare_integers(&mut self, inst: Inst) -> Test {
        use IntCond::*;
        let (cond, a, b) = self.comparands(inst);
        let is_double = self.at.func.ty(a) == Type::I64;
        let pick = |opcodes: [Opcode; 2]| opcodes[usize::from(is_double)];
        // A comparison with zero can become a record form.
        let (cond, signed) = match (cond, self.number(b)) {
            (Sgt, Some(-1)) => (Sge, Some(0)),
            (Slt, Some(1)) => (Sle, Some(0)),
            other => other,
        };
        let field = match (signed, self.at.func.as_bits(b)) {
            (Some(number), _) if fits_signed(number, 16) && (cond.is_signed() || cond.is_equality()) => {
                self.with_immediates(pick([Cmpwi, Cmpdi]), a, &[number])
            }
            (_, Some(bits @ ..0x1_0000)) if !cond.is_signed() => {
                self.with_immediates(pick([Cmplwi, Cmpldi]), a, &[bits as i64])
            }
            (_, Some(bits @ ..0x1_0000_0000)) if cond.is_equality() => {
                let low = self.with_immediates(Xoris, a, &[bits as i64 >> 16]);
                self.with_immediates(pick([Cmplwi, Cmpldi]), low, &[bits as i64 & 0xffff])
            }
            _ => self.compute(pick(if cond.is_signed() { [Cmpw, Cmpd] } else { [Cmplw, Cmpld] }), &[a, b]),
        };
        let cond = match cond.unsigned() {
            Eq | Ne => Cond::EQUAL.inverted_if(cond == Ne),
            order @ (Ult | Uge) => Cond::LESS.inverted_if(order == Uge),
            order => Cond::GREATER.inverted_if(order == Ule),
        };
        Test { cond, field }
    }

    fn compare_floats(&mut self, inst: Inst) -> Test {
        let func = &*self.at.func;
        let (args, mut outcomes) = (func.first_args::<2>(inst), func.code(inst));
        if func.flags(inst).contains(Flags::NO_NANS) && outcomes.count_ones() == 2 {
            outcomes ^= 8;
        }
        let field = self.compute(if func.ty(args[0]) == Type::F128 { Xscmpuqp } else { Fcmpu }, &args);
        let inverts = outcomes.count_ones() > 2;
        let bits = [Cond::EQUAL, Cond::GREATER, Cond::LESS, Cond::UNORDERED].into_iter().enumerate();
        let mut tests =
            bits.filter(|bit| (outcomes >> bit.0 & 1 != 0) != inverts).map(|(_, cond)| Test { cond, field });
        let any = Test { cond: Cond::EQUAL, field };
        match (tests.next(), tests.next()) {
            (Some(only), None) => only,
            (Some(first), Some(second)) => self.combine(Op::Or, first, second),
            _ => self.combine(Op::Xor, any, any),
        }
        .inverted_if(inverts)
    }

    /// The comparison `value` as a doubleword: 0, or if it holds 1, or -1 if `is_mask`.
    pub(super) fn boolean(&mut self, value: Value, is_mask: bool) -> Value {
        let comparison = self.at.func.defined_by(value, Op::ICmp).filter(|_| !is_mask);
        comparison.and_then(|inst| self.boolean_by_arithmetic(inst)).unwrap_or_else(|| {
            let test = self.test(value);
            self.number_if(test, is_mask)
        })
    }

    fn boolean_by_arithmetic(&mut self, inst: Inst) -> Option<Value> {
        let (cond, a, b) = self.comparands(inst);
        let is_double = self.at.func.ty(a) == Type::I64;
        if (cond, self.number(b)) == (IntCond::Slt, Some(0)) {
            return Some(self.with_immediates(Rldicl, a, &[if is_double { 1 } else { 33 }, 63]));
        }
        if !cond.is_equality() || self.features.has(Isa::Power10) {
            return None;
        }
        let difference = match self.number(b) {
            Some(number) => self.add_number(a, number.wrapping_neg()),
            None => self.compute(Xor, &[a, b]),
        };
        if cond == IntCond::Ne && is_double {
            return Some(self.compute(IsNonZero, &[difference]));
        }
        let zeros = self.compute(if is_double { Cntlzd } else { Cntlzw }, &[difference]);
        let is_zero = self.with_immediates(Rldicl, zeros, &[if is_double { 58 } else { 59 }, 63]);
        Some(if cond == IntCond::Ne { self.with_immediates(Xori, is_zero, &[1]) } else { is_zero })
    }

    pub(super) fn number_if(&mut self, test: Test, is_mask: bool) -> Value {
        if self.features.has(Isa::Power10) {
            let opcode =
                [[Setbcr, Setbc], [Setnbcr, Setnbc]][usize::from(is_mask)][usize::from(test.cond.is_set())];
            return self.at.machine_value(opcode, &[test.field.into(), test.cond.bit().into()]);
        }
        let [if_true, if_false] =
            [if is_mask { -1 } else { 1 }, 0].map(|number| self.at.func.int(Type::I64, number));
        self.choose_integer(test, if_true, if_false)
    }

    fn choose_integer(&mut self, test: Test, if_true: Value, if_false: Value) -> Value {
        let (if_set, if_clear) = if test.cond.is_set() { (if_true, if_false) } else { (if_false, if_true) };
        let bit: [Operand; 2] = [test.field.into(), test.cond.bit().into()];
        if self.number(if_set) == Some(0) {
            let if_clear = self.reg(if_clear);
            return self.at.machine_value(IselZero, &[if_clear.into(), bit[0], bit[1]]);
        }
        let [if_set, if_clear] = [if_set, if_clear].map(|arm| self.reg(arm).into());
        self.at.machine_value(Opcode::Isel, &[if_set, if_clear, bit[0], bit[1]])
    }

    pub(super) fn choose(&mut self, inst: Inst) -> Value {
        let [condition, if_true, if_false] = self.at.func.first_args(inst);
        let (ty, test) = (self.at.func.ty(if_true), self.test(condition));
        if ty.is_int() {
            return self.choose_integer(test, if_true, if_false);
        }
        let [if_true, if_false] = [if_true, if_false].map(|arm| self.reg(arm).into());
        let opcode = if ty.bits() == 128 { SelectVector } else { SelectFloat };
        self.at.machine_value(opcode, &[if_true, if_false, test.field.into(), test.cond.into()])
    }
}
