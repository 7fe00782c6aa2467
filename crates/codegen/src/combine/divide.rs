//! Division without dividing: by a constant, by narrower numbers, or from a known quotient.
//!
//! The reciprocals are Granlund and Montgomery's, "Division by invariant integers using multiplication".

use defuse_mir::{Flags, Head, Inst, IntCond, Op, Type, Value};

use super::{Combiner, Rewrite};

/// How many earlier divisions of a block are remembered.
const RECENT_DIVISIONS: usize = 8;

/// The least `shift`, with its multiplier, for which `n * multiplier >> (bits + shift)` is
/// `n / divisor` for every `n` up to `2^precision`, exclusive. The multiplier may have `bits + 1` bits.
fn reciprocal(divisor: u64, bits: u32, precision: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let (mut quotient, mut remainder, mut shift) = ((1u128 << bits) / divisor, (1u128 << bits) % divisor, 0);
    while divisor - remainder > 1 << (bits + shift - precision).min(127) {
        quotient = 2 * quotient + 2 * remainder / divisor;
        remainder = 2 * remainder % divisor;
        shift += 1;
    }
    (quotient + 1, shift)
}

/// The number whose product with `odd` is 1, modulo `2^64`.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(guess.wrapping_mul(odd))))
}

impl Combiner<'_, '_> {
    pub(super) fn divide(&mut self, inst: Inst, a: Value, b: Value) -> Option<Rewrite> {
        let (head, ty) = (self.func.head(inst), self.func.ty(a));
        let (is_signed, is_remainder) =
            (matches!(head.op, Op::SDiv | Op::SRem), matches!(head.op, Op::URem | Op::SRem));
        let division = if is_signed { Op::SDiv } else { Op::UDiv };
        if self.is_legal {
            return None;
        }
        let (a_known, b_known) = (self.known(a), self.known(b));
        if is_signed && a_known.is_non_negative(ty) && b_known.is_non_negative(ty) {
            let op = if is_remainder { Op::URem } else { Op::UDiv };
            return self.rewrite(inst, Head::new(op).with_flags(head.flags), &[a, b]);
        }
        let constant = self.func.as_bits(b).filter(|&divisor| divisor != 0);
        if let Some(divisor) = constant.filter(|divisor| head.op == Op::URem && divisor.is_power_of_two()) {
            return self.rewrite_imm(inst, Op::And, a, divisor - 1);
        }
        let word = self.legal.word();
        if !is_signed
            && ty.bits() > word.bits()
            && (a_known.possible(ty) | b_known.possible(ty)) <= word.mask()
        {
            let [a, b] = [a, b].map(|value| self.build(Op::Trunc, word, &[value]));
            let result = self.binary(head, a, b);
            return self.rewrite(inst, Op::ZExt, &[result]);
        }
        let is_exact = head.flags.contains(Flags::EXACT) && !is_remainder;
        let quotient = match constant.and_then(|divisor| self.quotient(a, divisor, is_signed, is_exact)) {
            Some(quotient) => {
                self.cx.count("combine.constant-divisions");
                quotient
            }
            None if is_remainder => self.earlier_quotient(division, a, b)?,
            None => {
                if self.scratch.divisions.len() == RECENT_DIVISIONS {
                    self.scratch.divisions.remove(0);
                }
                self.scratch.divisions.push(inst);
                return None;
            }
        };
        if !is_remainder {
            return Some(Rewrite::To(quotient));
        }
        let multiple = self.binary(Op::Mul, quotient, b);
        self.rewrite(inst, Op::Sub, &[a, multiple])
    }

    fn earlier_quotient(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let func = &*self.func;
        let is_same = |&&inst: &&Inst| {
            !func.is_removed(inst) && func.head(inst) == op.into() && func.first_args(inst) == [a, b]
        };
        let quotient = func.result(*self.scratch.divisions.iter().find(is_same)?);
        self.cx.count("combine.shared-divisions");
        Some(quotient)
    }

    fn quotient(&mut self, a: Value, divisor: u64, is_signed: bool, is_exact: bool) -> Option<Value> {
        let ty = self.func.ty(a);
        let is_negative = is_signed && ty.sign_extend(divisor) < 0;
        let size = if is_signed { ty.sign_extend(divisor).unsigned_abs() } else { divisor };
        let twos = size.trailing_zeros();
        let quotient = if is_exact || !is_signed && size.is_power_of_two() {
            let shifted = self.binary_imm(if is_signed { Op::AShr } else { Op::LShr }, a, twos);
            self.binary_imm(Op::Mul, shifted, inverse(size >> twos))
        } else if size == 1 {
            a
        } else if size.is_power_of_two() {
            // A negative dividend is raised first, so that it rounds towards zero.
            let sign = if twos == 1 { a } else { self.binary_imm(Op::AShr, a, ty.bits() - 1) };
            let bias = self.binary_imm(Op::LShr, sign, ty.bits() - twos);
            let raised = self.binary(Op::Add, a, bias);
            self.binary_imm(Op::AShr, raised, twos)
        } else if !is_signed && size > ty.mask() / 2 {
            let fits = self.icmp_imm(IntCond::Uge, a, size);
            self.build(Op::ZExt, ty, &[fits])
        } else {
            let work = self.legal.int_holding(ty.bits()).unwrap_or(Type::I64);
            let divides = self.legal.allows(if is_signed { Op::SDiv } else { Op::UDiv }, work);
            let is_long = self.func.attributes.optimize_size && !self.legal.has_register(work);
            if self.func.attributes.minimize_size || is_long || divides && !self.has_high_product(work) {
                return None;
            }
            let extend = if is_signed { Op::SExt } else { Op::ZExt };
            let a = if work == ty { a } else { self.build(extend, work, &[a]) };
            let quotient = if is_signed {
                self.signed_by_reciprocal(a, size)
            } else {
                self.unsigned_by_reciprocal(a, size)
            };
            let fits = Head::new(Op::Trunc).with_flags(if is_signed { Flags::NSW } else { Flags::NUW });
            if work == ty { quotient } else { self.build(fits, ty, &[quotient]) }
        };
        Some(if is_negative { self.binary_imm(Op::Mul, quotient, u64::MAX) } else { quotient })
    }

    fn has_high_product(&self, ty: Type) -> bool {
        self.legal.allows(Op::UMulHigh, ty) || self.legal.allows(Op::UMulPair, ty)
    }

    fn unsigned_by_reciprocal(&mut self, a: Value, divisor: u64) -> Value {
        let ty = self.func.ty(a);
        let precision = 64 - self.known(a).possible(ty).leading_zeros();
        let (multiplier, shift) = reciprocal(divisor, ty.bits(), precision);
        if multiplier <= ty.mask().into() {
            let high = self.binary_imm(Op::UMulHigh, a, multiplier as u64);
            return self.binary_imm(Op::LShr, high, shift);
        }
        let twos = divisor.trailing_zeros();
        if twos > 0 {
            let (multiplier, shift) = reciprocal(divisor >> twos, ty.bits(), precision - twos);
            let halved = self.binary_imm(Op::LShr, a, twos);
            let high = self.binary_imm(Op::UMulHigh, halved, multiplier as u64);
            return self.binary_imm(Op::LShr, high, shift);
        }
        // The multiplier's top bit adds the dividend, by an average that cannot overflow.
        let high = self.binary_imm(Op::UMulHigh, a, multiplier as u64);
        let gap = self.binary(Op::Sub, a, high);
        let half_gap = self.binary_imm(Op::LShr, gap, 1u32);
        let average = self.binary(Op::Add, high, half_gap);
        self.binary_imm(Op::LShr, average, shift - 1)
    }

    fn signed_by_reciprocal(&mut self, a: Value, divisor: u64) -> Value {
        let ty = self.func.ty(a);
        let (multiplier, shift) = reciprocal(divisor, ty.bits(), ty.bits() - 1);
        let mut high = self.binary_imm(Op::SMulHigh, a, multiplier as u64);
        if ty.sign_extend(multiplier as u64) < 0 {
            high = self.binary(Op::Add, high, a);
        }
        let (floor, is_negative) =
            (self.binary_imm(Op::AShr, high, shift), self.binary_imm(Op::LShr, high, ty.bits() - 1));
        self.binary(Op::Add, floor, is_negative)
    }
}
