//! Integer arithmetic and logic.

use defuse_codegen::select::Selector;
use defuse_mir::{Flags, Inst, Op, Type, Value};

use super::Isel;
use crate::features::Isa;
use crate::fields::{fits_signed, halves};
use crate::insts::Opcode::{self, *};

impl Isel<'_> {
    pub(super) fn add_number(&mut self, value: Value, number: i64) -> Value {
        match halves(number) {
            (0, 0) => self.reg(value),
            (high, 0) if fits_signed(high, 16) => self.with_immediates(Addis, value, &[high]),
            _ if self.features.is_addend(number) => self.with_immediates(Addi, value, &[number]),
            (high, low) if fits_signed(high, 16) => {
                let partial = self.with_immediates(Addis, value, &[high]);
                self.with_immediates(Addi, partial, &[low])
            }
            _ => {
                let number = self.integer(number);
                self.compute(Add, &[value, number])
            }
        }
    }

    pub(super) fn add(&mut self, inst: Inst) -> Value {
        let [a, b] = self.at.func.first_args(inst);
        if let Some(number) = self.number(b) {
            return self.add_number(a, number);
        }
        for (product, other) in [(a, b), (b, a)] {
            if self.features.has(Isa::Power9)
                && let Some([x, y]) =
                    self.at.sole_use_of(product, Op::Mul).map(|mul| self.at.func.first_args(mul))
                && self.number(y).is_none_or(|factor| !fits_signed(factor, 16))
            {
                return self.compute(Maddld, &[x, y, other]);
            }
        }
        self.compute(Add, &[a, b])
    }

    pub(super) fn subtract(&mut self, inst: Inst) -> Value {
        let [a, b] = self.at.func.first_args(inst);
        match (self.number(a), self.number(b)) {
            (_, Some(number)) => self.add_number(a, number.wrapping_neg()),
            (Some(0), _) => self.compute(Neg, &[b]),
            (Some(number), _) if fits_signed(number, 16) => self.with_immediates(Subfic, b, &[number]),
            _ => self.compute(Subf, &[b, a]),
        }
    }

    /// An operation that has one instruction for words and one for doublewords.
    pub(super) fn direct(&mut self, inst: Inst, ty: Type) -> Value {
        let args: smallvec::SmallVec<[Value; 2]> = self.at.func.args(inst).collect();
        let opcodes = match self.at.func.op(inst) {
            Op::Mul => match self.number(args[1]).filter(|&factor| fits_signed(factor, 16)) {
                Some(factor) => return self.with_immediates(Mulli, args[0], &[factor]),
                None => [Mullw, Mulld],
            },
            Op::UDiv => [Divwu, Divdu],
            Op::SDiv => [Divw, Divd],
            Op::URem => [Moduw, Modud],
            Op::SRem => [Modsw, Modsd],
            Op::UMulHigh => [Mulhwu, Mulhdu],
            Op::SMulHigh => [Mulhw, Mulhd],
            Op::Clz => [Cntlzw, Cntlzd],
            Op::Ctz => [Cnttzw, Cnttzd],
            Op::PopCount => [Popcntw, Popcntd],
            _ if self.features.has(Isa::Power10) => [Brw, Brd],
            _ => [SwapWord, SwapDouble],
        };
        self.compute(opcodes[usize::from(ty == Type::I64)], &args)
    }

    /// The value that `value` is the complement of.
    fn complement(&self, value: Value) -> Option<Value> {
        let [inner, ones] = self.at.func.first_args(self.at.func.defined_by(value, Op::Xor)?);
        (self.number(ones) == Some(-1)).then_some(inner)
    }

    pub(super) fn logic(&mut self, inst: Inst) -> Value {
        let (op, [a, b]) = (self.at.func.op(inst), self.at.func.first_args(inst));
        let special = match op {
            Op::And => self.rotate_and_mask(inst),
            Op::Or => self.insert_field(inst),
            _ => None,
        };
        if let Some(result) = special.or_else(|| self.logic_with_number(op, a, self.at.func.as_bits(b)?)) {
            return result;
        }
        let (plain, with_complement) = match op {
            Op::And => (And, Andc),
            Op::Or => (Or, Orc),
            _ => (Xor, Eqv),
        };
        match (self.complement(a), self.complement(b)) {
            (_, Some(b)) => self.compute(with_complement, &[a, b]),
            (Some(a), _) => self.compute(with_complement, &[b, a]),
            _ => self.compute(plain, &[a, b]),
        }
    }

    pub(super) fn logic_with_number(&mut self, op: Op, value: Value, bits: u64) -> Option<Value> {
        let ty = self.at.func.ty(value);
        if op == Op::Xor && bits == ty.mask() && ty != Type::I1 {
            let inner =
                [(Op::And, Nand), (Op::Or, Nor), (Op::Xor, Eqv)].into_iter().find_map(|(op, opcode)| {
                    let args = self.at.func.first_args::<2>(self.at.sole_use_of(value, op)?);
                    self.number(args[1]).is_none().then_some((opcode, args))
                });
            let (opcode, args) = inner.unwrap_or((Nor, [value; 2]));
            return Some(self.compute(opcode, &args));
        }
        let [low, high] = match op {
            Op::And => [Andi, Andis],
            Op::Or => [Ori, Oris],
            _ => [Xori, Xoris],
        };
        Some(match (u16::try_from(bits >> 16).ok()?.into(), i64::from(bits as u16)) {
            (0, half) => self.with_immediates(low, value, &[half]),
            (half, 0) => self.with_immediates(high, value, &[half]),
            _ if op == Op::And => return None,
            (upper, lower) => {
                let partial = self.with_immediates(high, value, &[upper]);
                self.with_immediates(low, partial, &[lower])
            }
        })
    }

    pub(super) fn shift(&mut self, inst: Inst) -> Value {
        let (op, [value, mut amount]) = (self.at.func.op(inst), self.at.func.first_args(inst));
        let bits = i64::from(self.at.func.ty(value).bits());
        let pick = |opcodes: [Opcode; 2]| opcodes[usize::from(bits == 64)];
        if let Some(by) = self.number(amount).map(|by| by & (bits - 1)) {
            return match op {
                Op::AShr => self.with_immediates(pick([Srawi, Sradi]), value, &[by]),
                Op::Rotr if bits == 32 => self.with_immediates(Rlwinm, value, &[-by & 31, 0, 31]),
                Op::Rotr => self.with_immediates(Rldicl, value, &[-by & 63, 0]),
                // Only a shift by the width or more, whose result may be anything, has no such form.
                _ => self.rotate_and_mask(inst).unwrap_or_else(|| self.integer(0)),
            };
        }
        let func = &*self.at.func;
        if let Some(widening) =
            func.defined_by(amount, Op::ZExt).or_else(|| func.defined_by(amount, Op::SExt))
            && func.ty(func.arg(widening, 0)) == Type::I32
        {
            amount = func.arg(widening, 0);
        }
        let opcodes = match op {
            Op::Shl => [Slw, Sld],
            Op::LShr => [Srw, Srd],
            Op::AShr => [Sraw, Srad],
            _ => {
                let negation = func.defined_by(amount, Op::Sub).map(|sub| func.first_args(sub));
                amount = match negation
                    .filter(|&[from, _]| self.number(from).is_some_and(|from| from % bits == 0))
                {
                    Some([_, left]) => left,
                    None => self.compute(Neg, &[amount]),
                };
                [Rotlw, Rotld]
            }
        };
        self.compute(pick(opcodes), &[value, amount])
    }

    pub(super) fn resize(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (op, value, ty) = (func.op(inst), func.arg(inst, 0), func.ty(func.result(inst)));
        let from = if op == Op::SExtInReg { func.code(inst).into() } else { func.ty(value).bits() };
        match (op, from) {
            (Op::Trunc, _) if ty != Type::I1 || func.flags(inst).contains(Flags::NUW) => self.reg(value),
            (Op::Trunc, _) => self.with_immediates(Rldicl, value, &[0, 63]),
            (Op::ZExt | Op::SExt, 1) if self.is_comparison(value) && func.use_count(value) == 1 => {
                self.boolean(value, op == Op::SExt)
            }
            (Op::ZExt | Op::SExt, 1) => {
                let is_clean = ty == Type::I32 && !func.is_undefined(value);
                let bit =
                    if is_clean { self.reg(value) } else { self.with_immediates(Rldicl, value, &[0, 63]) };
                if op == Op::SExt { self.compute(Neg, &[bit]) } else { bit }
            }
            (Op::ZExt, _) => {
                self.rotate_and_mask(inst).unwrap_or_else(|| self.with_immediates(Rldicl, value, &[0, 32]))
            }
            (_, 8) => self.compute(Extsb, &[value]),
            (_, 16) => self.compute(Extsh, &[value]),
            (_, 32) => self.compute(Extsw, &[value]),
            _ => {
                let spare = 64 - i64::from(from);
                let raised = self.with_immediates(Rldicr, value, &[spare, 63 - spare]);
                self.with_immediates(Sradi, raised, &[spare])
            }
        }
    }
}
