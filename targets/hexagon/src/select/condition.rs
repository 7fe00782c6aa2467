//! Comparisons, predicates and choices.
//!
//! A comparison is repeated for each user: it mostly shares the user's packet, and no predicate survives a call.

use defuse_codegen::select::Selector;
use defuse_mir::{FloatCond, Inst, IntCond, Op, Operand, Type, Value};

use super::Isel;
use crate::insts::Opcode::{self, *};

/// A predicate, or its opposite.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub(super) predicate: Value,
    pub(super) is_negated: bool,
}

impl Test {
    fn negated_if(self, is_negated: bool) -> Test {
        Test { is_negated: self.is_negated != is_negated, ..self }
    }
}

impl From<Value> for Test {
    fn from(predicate: Value) -> Test {
        Test { predicate, is_negated: false }
    }
}

impl Isel<'_> {
    /// A test for the `i1` `value`.
    pub(super) fn test(&mut self, mut value: Value) -> Test {
        let mut is_negated = false;
        if let Some(not) = self.at.func.defined_by(value, Op::Xor)
            && let Some((inner, 1)) = self.with_number(not)
        {
            (value, is_negated) = (inner, true);
        }
        let func = &*self.at.func;
        let test = match func.def_inst(value).filter(|&inst| matches!(func.op(inst), Op::ICmp | Op::FCmp)) {
            Some(compare) => self.compare(compare),
            None => self.reg(value).into(),
        };
        test.negated_if(is_negated)
    }

    fn compare(&mut self, inst: Inst) -> Test {
        let [a, b] = self.at.func.first_args(inst);
        match self.at.func.op(inst) {
            Op::ICmp => self.compare_integers(self.at.func.int_cond(inst), a, b),
            _ => self.compare_floats(self.at.func.float_cond(inst), a, b),
        }
    }

    fn compare_integers(&mut self, mut cond: IntCond, mut a: Value, mut b: Value) -> Test {
        use IntCond::*;
        if self.at.func.as_bits(a).is_some() {
            (cond, a, b) = (cond.swapped(), b, a);
        }
        let is_pair = self.at.func.ty(a) == Type::I64;
        // The machine has only "equal" and "greater", and only the second operand can be a number.
        let least = if cond.is_signed() { i32::MIN } else { 0 };
        if matches!(cond, Ult | Uge | Slt | Sge) {
            match self.number(b).filter(|&number| !is_pair && number != least) {
                Some(number) => {
                    b = self.at.func.int(Type::I32, number.wrapping_sub(1).into());
                    cond = cond.swapped().inverted();
                }
                None => (cond, a, b) = (cond.swapped(), b, a),
            }
        }
        let (plain, with_number, of_pairs) = match cond {
            Eq | Ne => (CmpEq, CmpEqImm, CmpEqPair),
            Sgt | Sle => (CmpGt, CmpGtImm, CmpGtPair),
            _ => (CmpGtu, CmpGtuImm, CmpGtuPair),
        };
        let predicate = match self.short(b, with_number, 1) {
            _ if is_pair => self.binary(of_pairs, a, b),
            Some(number) => self.binary(with_number, a, number),
            None => self.binary(plain, a, b),
        };
        Test { predicate, is_negated: matches!(cond, Ne | Sle | Ule) }
    }

    fn compare_floats(&mut self, cond: FloatCond, a: Value, b: Value) -> Test {
        use FloatCond::*;
        let [equal, greater, at_least, unordered] = match self.at.func.ty(a) {
            Type::F32 => [SfCmpEq, SfCmpGt, SfCmpGe, SfCmpUo],
            _ => [DfCmpEq, DfCmpGt, DfCmpGe, DfCmpUo],
        };
        let predicate = match cond {
            False | True => self.emit(Opcode::False, &[]),
            Oeq | Une => self.binary(equal, a, b),
            Ogt | Ule => self.binary(greater, a, b),
            Oge | Ult => self.binary(at_least, a, b),
            Olt | Uge => self.binary(greater, b, a),
            Ole | Ugt => self.binary(at_least, b, a),
            Ord | Uno => return Test { predicate: self.binary(unordered, a, b), is_negated: cond == Ord },
            One | Ueq => {
                let (above, below) = (self.binary(greater, a, b), self.binary(greater, b, a));
                self.binary(PredOr, above, below)
            }
        };
        Test { predicate, is_negated: cond.holds(None) }
    }

    /// The predicate that is true if `test` holds.
    fn positive(&mut self, test: Test) -> Value {
        if !test.is_negated {
            return test.predicate;
        }
        let func = &mut *self.at.func;
        let fresh = func.def_inst(test.predicate).filter(|_| func.use_count(test.predicate) == 0);
        match fresh.and_then(|inst| Some((inst, Opcode::of(func, inst)?.negated()?))) {
            Some((compare, opposite)) => {
                func.set_head(compare, opposite);
                test.predicate
            }
            None => self.unary(PredNot, test.predicate),
        }
    }

    /// `a` and `b`, or if `is_or` either.
    fn connect(&mut self, is_or: bool, a: Test, b: Test) -> Value {
        let (a, b) = if a.is_negated { (b, a) } else { (a, b) };
        let opcode = match (is_or, b.is_negated) {
            (false, false) => PredAnd,
            (false, true) => PredAndNot,
            (true, false) => PredOr,
            (true, true) => PredOrNot,
        };
        let a = self.positive(a);
        self.binary(opcode, a, b.predicate)
    }

    /// Selects an instruction whose result is an `i1`.
    pub(super) fn boolean(&mut self, inst: Inst) -> Value {
        let (op, a) = (self.at.func.op(inst), self.at.func.arg(inst, 0));
        let test = match op {
            Op::ICmp | Op::FCmp => self.compare(inst),
            Op::Trunc => {
                let word = self.as_word(a);
                return self.binary(BitSet, word, 0);
            }
            Op::Xor if let Some((_, 1)) = self.with_number(inst) => self.test(a).negated_if(true),
            _ => {
                let (a, b) = (self.test(a), self.test(self.at.func.arg(inst, 1)));
                if op != Op::Xor {
                    return self.connect(op == Op::Or, a, b);
                }
                let a = self.positive(a.negated_if(b.is_negated));
                return self.binary(PredXor, a, b.predicate);
            }
        };
        self.positive(test)
    }

    /// The word that is `number` if the `i1` `condition` is true, and else zero.
    pub(super) fn number_if(&mut self, condition: Value, number: i32) -> Value {
        let func = &*self.at.func;
        if let Some(compare) = func.defined_by(condition, Op::ICmp)
            && let (cond, [a, b]) = (func.int_cond(compare), func.first_args(compare))
            && cond.is_equality()
            && number == 1
            && func.ty(a) == Type::I32
        {
            let (plain, with_number) = if cond == IntCond::Eq { (IsEq, IsEqImm) } else { (IsNe, IsNeImm) };
            return match self.number(b) {
                Some(number) => self.binary(with_number, a, number),
                None => self.binary(plain, a, b),
            };
        }
        let test = self.test(condition);
        let arms = if test.is_negated { [0, number] } else { [number, 0] };
        self.emit(MuxImms, &[test.predicate.into(), arms[0].into(), arms[1].into()])
    }

    pub(super) fn choose(&mut self, inst: Inst) -> Value {
        let [condition, mut a, mut b] = self.at.func.first_args(inst);
        let test = self.test(condition);
        if self.at.func.ty(a) == Type::I1 {
            return self.choose_boolean(test, a, b);
        }
        if test.is_negated {
            (a, b) = (b, a);
        }
        let (opcode, a, b): (_, Operand, Operand) = match (self.number(a), self.number(b)) {
            _ if self.at.func.ty(a).bits() == 64 => (MuxPair, a.into(), b.into()),
            (Some(a), Some(b @ -128..128)) => (MuxImms, a.into(), b.into()),
            (Some(a @ -128..128), _) => (MuxImmReg, a.into(), b.into()),
            (_, Some(b @ -128..128)) => (MuxRegImm, a.into(), b.into()),
            _ => (Mux, a.into(), b.into()),
        };
        self.emit(opcode, &[test.predicate.into(), a, b])
    }

    fn choose_boolean(&mut self, test: Test, a: Value, b: Value) -> Value {
        let (is_or, is_negated, other) = match (self.number(a), self.number(b)) {
            (Some(fixed), _) => (fixed == 1, fixed == 0, b),
            (_, Some(fixed)) => (fixed == 1, fixed == 1, a),
            _ => {
                let (condition, a, b) = (Test::from(self.positive(test)), self.test(a), self.test(b));
                let (a, b) = (self.connect(false, condition, a), self.positive(b));
                let b = self.binary(PredAndNot, b, condition.predicate);
                return self.binary(PredOr, a, b);
            }
        };
        let other = self.test(other);
        self.connect(is_or, test.negated_if(is_negated), other)
    }
}
