//! Integers of several words.

use defuse_mir::{Constant, Extension, Flags, Head, IntCond, Op, Type, Value};
use smallvec::smallvec;

use super::{Legalizer, Values};

/// The widest product, in bits. Its code grows with the square of the width.
const MAX_PRODUCT_BITS: u32 = 4096;

impl Legalizer<'_> {
    /// Lowers an operation on wide integers, unless it is best expanded into others.
    pub(super) fn wide_op(&mut self, head: Head, ty: Type, args: &[Value]) -> Option<Value> {
        use Op::*;
        let op = head.op;
        let operands = if op == Select { &args[1..] } else { args };
        let a = self.words(operands[0]);
        let b = operands.get(1).map_or_else(Values::new, |&b| self.words(b));
        let pairs = a.iter().copied().zip(b.iter().copied());
        let words: Values = match op {
            ICmp => return Some(self.compare_words(IntCond::from_code(head.code), &a, &b)),
            And | Or | Xor => pairs.map(|(a, b)| self.binary(head, a, b)).collect(),
            Select => pairs.map(|(a, b)| self.select(args[0], a, b)).collect(),
            Add | Sub => self.add_words(op, &a, &b),
            Mul if ty.bits() > MAX_PRODUCT_BITS => {
                let message = format!("a product of `{ty}` is past the limit of {MAX_PRODUCT_BITS} bits");
                return Some(self.refuse(ty, message));
            }
            Mul => self.multiply_words(&a, &b),
            Shl | LShr | AShr => self.shift_words(op, a, b[0]),
            UDiv | URem if a[1..].iter().chain(&b[1..]).all(|&word| self.is_zero(word)) => {
                let low = self.binary(op, a[0], b[0]);
                return Some(self.resize(low, ty, Extension::Zero));
            }
            ByteSwap | BitReverse => a.iter().rev().map(|&word| self.unary(op, word)).collect(),
            PopCount | Clz | Ctz => {
                let count = self.count_bits(head, a);
                return Some(self.resize(count, ty, Extension::Zero));
            }
            SExtInReg => {
                let (bits, mut words) = (u32::from(head.code), a);
                let top = ((bits - 1) / self.word.bits()) as usize;
                if bits % self.word.bits() != 0 {
                    words[top] = self.unary(head.with_code((bits % self.word.bits()) as u16), words[top]);
                }
                if top + 1 < words.len() {
                    let sign = self.sign_of(words[top]);
                    words[top + 1..].fill(sign);
                }
                words
            }
            _ => return None,
        };
        Some(self.wide(&words))
    }

    /// The sum or difference, as `op` says, of two lists of words.
    pub(super) fn add_words(&mut self, op: Op, a: &[Value], b: &[Value]) -> Values {
        let ty = self.ty(a[0]);
        let (pair, with_carry) =
            if op == Op::Add { (Op::AddPair, Op::UAddOverflow) } else { (Op::SubPair, Op::USubOverflow) };
        let never_carries = self.is_zero(b[0]) || op == Op::Add && self.is_zero(a[0]);
        if a.len() == 2 && self.legal.allows(pair, ty) && !never_carries {
            return self.compute_two(pair, &[a[0], a[1], b[0], b[1]]).into_iter().collect();
        }
        let mut carry = self.func.int(ty, 0);
        let mut words = Values::new();
        for (index, (&a_word, &b_word)) in a.iter().zip(b).enumerate() {
            if index + 1 == a.len() {
                let partial = self.binary(op, a_word, b_word);
                words.push(self.binary(op, partial, carry));
            } else {
                let [partial, first] = self.compute_two(with_carry, &[a_word, b_word]);
                let [word, second] = self.compute_two(with_carry, &[partial, carry]);
                let either = self.binary(Op::Or, first, second);
                carry = self.resize(either, ty, Extension::Zero);
                words.push(word);
            }
        }
        words
    }

    /// Whether the two `words` are the sign extension of the first.
    fn is_sign_extension(&self, words: &[Value]) -> bool {
        let (func, &[low, high]) = (&*self.func, words) else { return false };
        let last_bit = u64::from(func.ty(low).bits() - 1);
        func.as_signed(low).is_some_and(|low| func.as_signed(high) == Some(low >> 63))
            || func.defined_by(high, Op::AShr).is_some_and(|shift| {
                func.arg(shift, 0) == low && func.as_bits(func.arg(shift, 1)) == Some(last_bit)
            })
    }

    fn multiply_words(&mut self, a: &[Value], b: &[Value]) -> Values {
        if self.is_sign_extension(a) && self.is_sign_extension(b) {
            return self.compute_two(Op::SMulPair, &[a[0], b[0]]).into_iter().collect();
        }
        let (count, zero) = (a.len(), self.func.int(self.word, 0));
        let mut total: Values = smallvec![zero; count];
        for (row, &factor) in b.iter().enumerate() {
            let mut carry = zero;
            for column in row..count - 1 {
                // A product of two words plus two more words still fits in two.
                let mut sum: Values =
                    self.compute_two(Op::UMulPair, &[a[column - row], factor]).into_iter().collect();
                for addend in [total[column], carry] {
                    sum = self.add_words(Op::Add, &sum, &[addend, zero]);
                }
                (total[column], carry) = (sum[0], sum[1]);
            }
            let product = self.binary(Op::Mul, a[count - 1 - row], factor);
            let so_far = self.binary(Op::Add, total[count - 1], carry);
            total[count - 1] = self.binary(Op::Add, so_far, product);
        }
        total
    }

    fn shift_words(&mut self, op: Op, mut words: Values, amount: Value) -> Values {
        let (count, bits) = (words.len(), self.word.bits());
        let filler =
            if op == Op::AShr { self.sign_of(words[count - 1]) } else { self.func.int(self.word, 0) };
        // With the words in this order, every shift moves them towards the front.
        if op == Op::Shl {
            words.reverse();
        }
        let within = self.binary_imm(Op::And, amount, bits - 1);
        let constant = self.func.as_bits(amount);
        let skipped = constant.map_or(0, |amount| (amount / u64::from(bits)).min(count as u64) as usize);
        let mut shifted: Values = (skipped..count)
            .map(|index| match words.get(index + 1) {
                None => self.binary(op, words[index], within),
                Some(&next) if op == Op::Shl => {
                    self.compute(Op::FunnelShl, self.word, &[words[index], next, within])
                }
                Some(&next) => self.compute(Op::FunnelShr, self.word, &[next, words[index], within]),
            })
            .collect();
        shifted.resize(count, filler);
        let steps = std::iter::successors(Some(1), |step| Some(step * 2));
        for step in steps.take_while(|&step| step < count && constant.is_none()) {
            let bit = self.binary_imm(Op::And, amount, step as u32 * bits);
            let moves = self.icmp_imm(IntCond::Ne, bit, 0);
            for index in 0..count {
                shifted[index] =
                    self.select(moves, shifted.get(index + step).copied().unwrap_or(filler), shifted[index]);
            }
        }
        if op == Op::Shl {
            shifted.reverse();
        }
        shifted
    }

    /// Compares two lists of words.
    pub(super) fn compare_words(&mut self, cond: IntCond, mut a: &[Value], mut b: &[Value]) -> Value {
        use IntCond::*;
        if self.is_sign_extension(a) && self.is_sign_extension(b) {
            return self.icmp(cond, a[0], b[0]);
        }
        let mut cond = cond;
        let is_same = |a: Value, b: Value| a == b && self.func.as_constant(a) != Some(&Constant::Undef);
        while a.len() > 1 && is_same(a[a.len() - 1], b[b.len() - 1]) {
            (cond, a, b) = (cond.unsigned(), &a[..a.len() - 1], &b[..b.len() - 1]);
        }
        // No word is below zero or above all ones, so such low words of a bound decide nothing.
        let idle = if matches!(cond.unsigned(), Ult | Uge) { 0 } else { -1 };
        while a.len() > 1 && !cond.is_equality() && self.func.as_signed(b[0]) == Some(idle) {
            (a, b) = (&a[1..], &b[1..]);
        }
        let ty = self.ty(a[0]);
        if a.len() == 1 {
            return self.icmp(cond, a[0], b[0]);
        }
        if cond.is_equality() {
            if b.iter().all(|&word| self.func.as_signed(word) == Some(-1)) {
                let all = a[1..].iter().fold(a[0], |all, &word| self.binary(Op::And, all, word));
                return self.icmp_imm(cond, all, -1);
            }
            let mut differences = self.func.int(ty, 0);
            for (&a, &b) in a.iter().zip(b) {
                let difference = self.binary(Op::Xor, a, b);
                differences = self.binary(Op::Or, differences, difference);
            }
            return self.icmp_imm(cond, differences, 0);
        }
        if a.len() == 2 && self.legal.allows(Op::ICmpPair, ty) {
            return self.raw(
                Head::new(Op::ICmpPair).with_code(cond as u16),
                Type::I1,
                &[a[0], a[1], b[0], b[1]],
            );
        }
        let mut answer = self.icmp(cond.unsigned(), a[0], b[0]);
        for index in 1..a.len() {
            let here =
                self.icmp(if index + 1 == a.len() { cond } else { cond.unsigned() }, a[index], b[index]);
            let is_tie = self.icmp(Eq, a[index], b[index]);
            answer = self.select(is_tie, answer, here);
        }
        answer
    }

    /// `popcount`, `clz` or `ctz` of `words`, as one word.
    fn count_bits(&mut self, head: Head, mut words: Values) -> Value {
        // The word at which counting starts goes last.
        if head.op == Op::Ctz {
            words.reverse();
        }
        let mut count = self.unary(head, words[0]);
        for &word in &words[1..] {
            if head.op == Op::PopCount {
                let here = self.unary(head, word);
                count = self.binary(Op::Add, count, here);
            } else {
                let here = self.unary(head.with_flags(Flags::NON_ZERO), word);
                let beyond = self.binary_imm(Op::Add, count, self.word.bits());
                let is_empty = self.icmp_imm(IntCond::Eq, word, 0);
                count = self.select(is_empty, beyond, here);
            }
        }
        count
    }

    /// A quotient or remainder, one bit at a time.
    pub(super) fn divide_by_loop(&mut self, op: Op, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        if matches!(op, Op::SDiv | Op::SRem) {
            let (a_size, b_size) = (self.unary(Op::Abs, a), self.unary(Op::Abs, b));
            let size = self.divide_by_loop(if op == Op::SDiv { Op::UDiv } else { Op::URem }, a_size, b_size);
            let signed = if op == Op::SDiv { self.binary(Op::Xor, a, b) } else { a };
            let sign = self.sign_of(signed);
            let flipped = self.binary(Op::Xor, size, sign);
            return self.binary(Op::Sub, flipped, sign);
        }
        let initial = [a, self.func.int(ty, 0), self.func.int(self.word, ty.bits().into())];
        // The quotient's bits enter on the right as the dividend's leave on the left. The remainder is
        // never more than the bits that have left, so doubling it cannot overflow.
        let [quotient, remainder, _] = self.repeat(initial, |this, [bits, remainder, turns]| {
            let one = this.func.int(ty, 1);
            let remainder = this.compute(Op::FunnelShl, ty, &[remainder, bits, one]);
            let fits = this.icmp(IntCond::Uge, remainder, b);
            let reduced = this.binary(Op::Sub, remainder, b);
            let remainder = this.select(fits, reduced, remainder);
            let (shifted, digit) = (this.binary(Op::Shl, bits, one), this.resize(fits, ty, Extension::Zero));
            let (bits, turns) = (this.merge(shifted, digit), this.binary_imm(Op::Sub, turns, 1));
            ([bits, remainder, turns], this.icmp_imm(IntCond::Ne, turns, 0))
        });
        if op == Op::UDiv { quotient } else { remainder }
    }
}
