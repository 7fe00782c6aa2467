//! Comparisons, lane masks, choices and branches.

use defuse_mir::{Inst, IntCond, Op, Operand, Type, Value};

use super::Isel;
use super::float::precision;
use crate::insts::Opcode::{self, *};
use crate::operands::Mods;
use crate::passes::structure::meeting;
use crate::regs::EXEC;
use crate::uniformity::Spread;

const NOT_EQUAL: u32 = 5;

/// The outcomes for which `cond` holds, as [`Mods::comparing`] takes them.
fn outcomes(cond: IntCond) -> u32 {
    use std::cmp::Ordering::*;
    [Less, Equal, Greater].into_iter().zip(0..).map(|(order, bit)| u32::from(cond.holds(order)) << bit).sum()
}

impl Isel<'_> {
    /// `value` without its negation, and whether it has one.
    fn unnegated(&self, value: Value) -> (Value, bool) {
        let negation = self.at.func.defined_by(value, Op::Xor).map(|xor| self.at.func.first_args(xor));
        negation
            .filter(|&[_, ones]| self.bits(ones) == Some(u64::MAX))
            .map_or((value, false), |[inner, _]| (inner, true))
    }

    /// A scalar instruction and its sources, after which the condition code is the uniform `condition`.
    fn scalar_test(&mut self, condition: Value) -> [Operand; 3] {
        let (value, is_inverted) = self.unnegated(condition);
        let comparison =
            self.at.func.defined_by(value, Op::ICmp).filter(|_| self.uniformity.of(value) == Spread::Scalar);
        let Some(inst) = comparison else {
            return [
                (if is_inverted { SAndn2B64 } else { SAndB64 } as i32).into(),
                EXEC.into(),
                self.source(value),
            ];
        };
        let cond = self.at.func.int_cond(inst);
        let step = [2, 5, 4, 6, 1, 3]
            .iter()
            .position(|&known| known == outcomes(if is_inverted { cond.inverted() } else { cond }));
        let first = match self.at.func.ty(self.at.func.arg(inst, 0)) {
            Type::I64 => SCmpEqU64,
            _ if cond.is_signed() => SCmpEqI32,
            _ => SCmpEqU32,
        };
        let mut sources: [Operand; 2] = self.sources(inst);
        self.one_literal(&mut sources);
        [(first.twin(step.unwrap_or(0) as u32) as i32).into(), sources[0], sources[1]]
    }

    fn choose_scalar(&mut self, opcode: Opcode, condition: Value, mut arms: [Operand; 2]) -> Value {
        let [test, a, b] = self.scalar_test(condition);
        self.one_literal(&mut arms);
        self.at.machine_value(opcode, &[test, a, b, arms[0], arms[1]])
    }

    pub(super) fn compare(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (result, args) = (func.result(inst), func.first_args::<2>(inst));
        let ty = func.ty(args[0]);
        let compare = if func.op(inst) == Op::FCmp {
            let code = u32::from(func.code(inst));
            let outcomes = code & 8 | (code & 3) << 1 | code >> 2 & 1;
            self.float_inst(VCmpF16.twin(precision(ty)), &args, 0, Mods::comparing(outcomes))
        } else if self.uniformity.of(result) == Spread::Scalar {
            return self.choose_scalar(SChoose64, result, [(-1).into(), 0.into()]);
        } else {
            let (cond, [a, b]) = (func.int_cond(inst), self.sources(inst));
            // With the vector second, the 32-bit encoding may serve.
            let (cond, sources) = if self.is_vector(b) { (cond, [a, b]) } else { (cond.swapped(), [b, a]) };
            let opcode = VCmpI32.twin(2 * u32::from(ty == Type::I64) + u32::from(!cond.is_signed()));
            self.vector_inst(opcode, &sources, Mods::comparing(outcomes(cond)))
        };
        self.at.func.result(compare)
    }

    pub(super) fn differs(&mut self, opcode: Opcode, a: Operand, b: Operand) -> Operand {
        self.valu_with(opcode, &[a, b], Mods::comparing(NOT_EQUAL))
    }

    /// The mask of the lanes in which the low bit of `number` is set.
    pub(super) fn number_to_mask(&mut self, number: Value) -> Operand {
        let func = &*self.at.func;
        let widened = func
            .defined_by(number, Op::ZExt)
            .or_else(|| func.defined_by(number, Op::SExt))
            .map(|inst| func.arg(inst, 0));
        match (widened.filter(|&mask| func.ty(mask) == Type::I1), self.bits(number)) {
            _ if func.ty(number) == Type::I1 => self.source(number),
            (Some(mask), _) => self.source(mask),
            (_, Some(bits)) => Operand::imm(-(bits as i32 & 1)),
            _ => {
                let word = self.words(number)[0];
                let bit = self.word_op(Op::And, word, 1.into());
                match self.is_vector(bit) {
                    true => self.differs(VCmpU32, 0.into(), bit),
                    false => self
                        .at
                        .machine_value(
                            SChoose64,
                            &[(SCmpLgU32 as i32).into(), bit, 0.into(), (-1).into(), 0.into()],
                        )
                        .into(),
                }
            }
        }
    }

    pub(super) fn mask_logic(&mut self, inst: Inst) -> Value {
        let op = self.at.func.op(inst);
        let mask = if op == Op::Trunc {
            self.number_to_mask(self.at.func.arg(inst, 0))
        } else {
            let [mut a, mut b] = self.at.func.first_args(inst);
            if self.unnegated(a).1 {
                (a, b) = (b, a);
            }
            let (b, is_inverted) = self.unnegated(b);
            let step = [Op::And, Op::Or, Op::Xor].iter().position(|&logic| logic == op).unwrap_or(0) as u32;
            let sources = [self.source(a), self.source(b)];
            self.scalar(SAndB64.twin(step + 3 * u32::from(is_inverted)), &sources)
        };
        mask.as_value().unwrap_or_else(|| {
            let constant = self.at.func.int(Type::I1, mask.as_imm().unwrap_or(0).into());
            self.constant(constant, false)
        })
    }

    fn choose_word(&mut self, condition: Value, if_true: Operand, if_false: Operand) -> Operand {
        if if_true == if_false {
            return if_true;
        }
        if !self.vector {
            return self.choose_scalar(SChoose, condition, [if_true, if_false]).into();
        }
        let (mask, is_inverted) = self.unnegated(condition);
        let mask = self.source(mask);
        self.valu(
            VCndmaskB32,
            &if is_inverted { [if_true, if_false, mask] } else { [if_false, if_true, mask] },
        )
    }

    pub(super) fn mask_to_number(&mut self, inst: Inst, ty: Type) -> Operand {
        let is_signed = self.at.func.op(inst) == Op::SExt;
        let low = self.choose_word(
            self.at.func.arg(inst, 0),
            Operand::imm(if is_signed { -1 } else { 1 }),
            0.into(),
        );
        if ty == Type::I32 { low } else { self.of_words(&[low, if is_signed { low } else { 0.into() }]) }
    }

    pub(super) fn choose(&mut self, inst: Inst, ty: Type) -> Operand {
        let [condition, if_true, if_false] = self.at.func.first_args(inst);
        if ty == Type::I1 && self.uniformity.of(condition) == Spread::Divergent {
            let [mask, if_true, if_false] = self.sources(inst);
            let parts = [self.scalar(SAndB64, &[if_true, mask]), self.scalar(SAndn2B64, &[if_false, mask])];
            return self.scalar(SOrB64, &parts);
        }
        if !self.vector && matches!(ty, Type::I1 | Type::I64) {
            let arms = [if_true, if_false].map(|arm| self.source(arm));
            return self.choose_scalar(SChoose64, condition, arms).into();
        }
        let (mut words, others) = (self.words(if_true), self.words(if_false));
        for (word, other) in words.iter_mut().zip(others) {
            *word = self.choose_word(condition, *word, other);
        }
        self.of_words(&words)
    }

    pub(super) fn branch(&mut self, inst: Inst) {
        let (condition, block) = (self.at.func.arg(inst, 0), self.at.func.block_of(inst));
        if self.uniformity.of(condition) != Spread::Divergent {
            let test = self.scalar_test(condition);
            self.at.machine_inst(BranchIf, &test);
            return;
        }
        let (mask, is_inverted) = self.unnegated(condition);
        let ends_loop =
            meeting(self.at.func, block).is_some_and(|exit| self.at.func.predecessor_count(exit) == 1);
        let mask = self.in_file(mask, false);
        self.at.machine_inst(
            if ends_loop { LoopLanes } else { BranchLanes },
            &[mask.into(), i32::from(is_inverted).into()],
        );
    }
}
