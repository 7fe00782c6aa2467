//! Arithmetic on words. Many instructions do two operations, which shortens a chain by a packet.

use defuse_codegen::select::Selector;
use defuse_mir::{Flags, Inst, Op, Operand, Value};

use super::Isel;
use crate::insts::Opcode::{self, *};

/// The instruction for `accumulator outer= inner(a, b)`; a shift is by a number.
fn accumulating(outer: Op, inner: Op) -> Option<Opcode> {
    Some(match (outer, inner) {
        (Op::Add, Op::Shl) => AddOfAsl,
        (Op::Add, Op::LShr) => AddOfLsr,
        (Op::Add, Op::AShr) => AddOfAsr,
        (Op::Add, Op::Add) => AddOfAdd,
        (Op::Add, Op::Sub) => AddOfSub,
        (Op::Add, Op::Mul) => AddOfMul,
        (Op::Sub, Op::Shl) => SubOfAsl,
        (Op::Sub, Op::LShr) => SubOfLsr,
        (Op::Sub, Op::AShr) => SubOfAsr,
        (Op::Sub, Op::Add) => SubOfAdd,
        (Op::Sub, Op::Mul) => SubOfMul,
        (Op::And, Op::Shl) => AndOfAsl,
        (Op::And, Op::LShr) => AndOfLsr,
        (Op::And, Op::AShr) => AndOfAsr,
        (Op::And, Op::And) => AndOfAnd,
        (Op::And, Op::Or) => AndOfOr,
        (Op::And, Op::Xor) => AndOfXor,
        (Op::Or, Op::Shl) => OrOfAsl,
        (Op::Or, Op::LShr) => OrOfLsr,
        (Op::Or, Op::AShr) => OrOfAsr,
        (Op::Or, Op::And) => OrOfAnd,
        (Op::Or, Op::Or) => OrOfOr,
        (Op::Or, Op::Xor) => OrOfXor,
        (Op::Xor, Op::Shl) => XorOfAsl,
        (Op::Xor, Op::LShr) => XorOfLsr,
        (Op::Xor, Op::And) => XorOfAnd,
        (Op::Xor, Op::Or) => XorOfOr,
        (Op::Xor, Op::Xor) => XorOfXor,
        _ => return None,
    })
}

/// The width of `mask`, if it is a run of ones from bit 0.
pub(super) fn low_ones(mask: u64) -> Option<i32> {
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.count_ones() as i32)
}

impl Isel<'_> {
    pub(super) fn word_arithmetic(&mut self, inst: Inst) -> Value {
        let (op, a) = (self.at.func.op(inst), self.at.func.arg(inst, 0));
        let opcode = match op {
            Op::Abs => return self.unary(Abs, a),
            Op::Clz => return self.unary(Cl0, a),
            Op::Ctz => return self.unary(Ct0, a),
            Op::ByteSwap => return self.unary(Swiz, a),
            Op::BitReverse => return self.unary(Brev, a),
            Op::PopCount => {
                let wide = self.binary_reversed(CombineImmReg, 0, a);
                return self.unary(PopcountPair, wide);
            }
            Op::SExtInReg => return self.sign_extend(a, self.at.func.code(inst).into()),
            Op::Rotr | Op::FunnelShl | Op::FunnelShr => return self.funnel(inst),
            Op::Shl | Op::LShr | Op::AShr => return self.shift(inst),
            Op::Add => return self.add(inst),
            Op::Sub => return self.subtract(inst),
            Op::Mul => return self.multiply(inst),
            Op::And | Op::Or | Op::Xor => return self.logic(inst),
            Op::SMin | Op::SMax | Op::UMin if let Some(clamped) = self.saturate(inst) => return clamped,
            Op::USubSat => {
                let b = self.input(inst, 1);
                let larger = self.binary(Maxu, a, b);
                return self.binary(Sub, larger, b);
            }
            Op::SMin => Min,
            Op::SMax => Max,
            Op::UMin => Minu,
            Op::UMax => Maxu,
            Op::UMulHigh => MulHighUnsigned,
            Op::SMulHigh => MulHigh,
            Op::SAddSat => AddSat,
            _ => SubSat,
        };
        self.binary(opcode, a, self.at.func.arg(inst, 1))
    }

    fn binary_reversed(&mut self, opcode: Opcode, number: i32, b: Value) -> Value {
        self.emit(opcode, &[number.into(), b.into()])
    }

    pub(super) fn add_number(&mut self, value: Value, number: i32) -> Value {
        if number == 0 { self.reg(value) } else { self.binary(AddImm, value, number) }
    }

    /// The operation and inputs of the binary instruction that only this use needs.
    fn sole_binary(&self, value: Value) -> Option<(Op, Value, Value)> {
        let func = &*self.at.func;
        let inst =
            self.sole_def(value).filter(|&inst| func.op(inst) != Op::Target && func.uses(inst).len() == 2)?;
        Some((func.op(inst), func.arg(inst, 0), func.arg(inst, 1)))
    }

    /// `a outer b` in one instruction with the definition of `b`, which overwrites `a`.
    fn accumulate(&mut self, outer: Op, a: Value, b: Value) -> Option<Value> {
        let (inner, x, y) = self.sole_binary(b).filter(|_| self.at.optimizes)?;
        let (opcode, y): (_, Operand) = match (outer, inner, self.number(y)) {
            (_, Op::Shl | Op::LShr | Op::AShr, amount) => {
                (accumulating(outer, inner)?, (amount? & 31).into())
            }
            (Op::Or, Op::And, Some(mask)) => (OrOfAndImm, mask.into()),
            (Op::Sub, Op::Mul, Some(factor @ 0..256)) => (SubOfMulImm, factor.into()),
            (_, _, None) if self.number(x).is_none() => (accumulating(outer, inner)?, y.into()),
            _ => return None,
        };
        // An accumulator that lives on would need a copy, which takes the packet that folding saves.
        let func = &*self.at.func;
        let dies = |value: Value| {
            let uses = [a.into(), x.into(), y].iter().filter(|&&input| input == Operand::from(value)).count();
            func.use_count(value) as usize == uses
                && func.as_constant(value).is_none()
                && func.def_inst(value).is_none_or(|def| self.at.is_in_same_loop(def))
        };
        let inputs = match y.as_value().filter(|_| inner == outer && outer != Op::Sub) {
            _ if dies(a) => [a.into(), x.into(), y],
            Some(_) if dies(x) => [x.into(), a.into(), y],
            Some(last) if dies(last) => [y, a.into(), x.into()],
            _ => return None,
        };
        Some(self.emit(opcode, &inputs))
    }

    /// Like [`Isel::accumulate`] for either order. The later of two definitions is the one that is folded.
    fn accumulate_either(&mut self, outer: Op, a: Value, b: Value) -> Option<Value> {
        let func = &*self.at.func;
        let (a, b) = if func.def_inst(a) > func.def_inst(b) { (b, a) } else { (a, b) };
        self.accumulate(outer, a, b).or_else(|| self.accumulate(outer, b, a))
    }

    fn add(&mut self, inst: Inst) -> Value {
        let [a, b] = self.at.func.first_args(inst);
        if let Some(number) = self.number(b) {
            return self.add_constant(a, number).unwrap_or_else(|| match AddImm.field(1).holds(number) {
                true => self.binary(AddImm, a, number),
                false => self.binary(Add, a, b),
            });
        }
        for (a, b) in [(a, b), (b, a)] {
            if let Some(address) = self.absolute(a) {
                return match self.sole_binary(b).map(|(op, x, y)| (op, x, self.number(y))) {
                    Some((Op::Shl, x, Some(amount))) if self.at.func.use_count(x) == 1 => {
                        self.emit(ImmPlusAsl, &[address, x.into(), (amount & 31).into()])
                    }
                    _ => self.binary(AddImm, b, address),
                };
            }
            if let Some((index, amount @ ..8)) = self.scaled(b) {
                return self.emit(AddShifted, &[a.into(), index.into(), amount.into()]);
            }
        }
        for (a, b) in [(a, b), (b, a)] {
            let Some((op, x, y)) = self.sole_binary(b) else { continue };
            match (op, self.number(x), self.number(y)) {
                (Op::Add, _, Some(number @ -32..32)) => {
                    return self.emit(AddAddImm, &[a.into(), x.into(), number.into()]);
                }
                (Op::Sub, Some(number @ -32..32), _) => {
                    return self.emit(AddSubFromImm, &[a.into(), number.into(), y.into()]);
                }
                (Op::Mul, _, Some(factor)) => {
                    return self.emit(AddMulImm, &[a.into(), x.into(), factor.into()]);
                }
                _ => {}
            }
        }
        self.accumulate_either(Op::Add, a, b).unwrap_or_else(|| self.binary(Add, a, b))
    }

    /// `a + number` in one instruction with the definition of `a`.
    fn add_constant(&mut self, a: Value, number: i32) -> Option<Value> {
        let (op, x, y) = self.sole_binary(a)?;
        let is_plain = |value| self.at.func.as_constant(value).is_none();
        match op {
            Op::Shl | Op::LShr
                if (0..256).contains(&number) && self.at.func.use_count(x) == 1 && is_plain(x) =>
            {
                let (opcode, amount) =
                    (if op == Op::Shl { ImmPlusAsl } else { ImmPlusLsr }, self.number(y)? & 31);
                Some(self.emit(opcode, &[number.into(), x.into(), amount.into()]))
            }
            _ if !is_plain(x) || !is_plain(y) => None,
            Op::Add if AddAddImm.field(2).holds(number) && self.scaled(x).or(self.scaled(y)).is_none() => {
                Some(self.emit(AddAddImm, &[x.into(), y.into(), number.into()]))
            }
            Op::Sub if AddSubFromImm.field(1).holds(number) => {
                Some(self.emit(AddSubFromImm, &[x.into(), number.into(), y.into()]))
            }
            Op::Mul => Some(self.emit(ImmPlusMul, &[number.into(), x.into(), y.into()])),
            _ => None,
        }
    }

    /// The value and the amount, if `value` is a left shift by a number that may be repeated here.
    pub(super) fn scaled(&self, value: Value) -> Option<(Value, i32)> {
        let shift =
            self.at.func.defined_by(value, Op::Shl).filter(|&shift| self.at.is_in_same_loop(shift))?;
        self.with_number(shift).filter(|found| (0..32).contains(&found.1))
    }

    fn subtract(&mut self, inst: Inst) -> Value {
        let [a, b] = self.at.func.first_args(inst);
        if let Some(number) = self.short(a, SubFromImm, 0) {
            return self.binary_reversed(SubFromImm, number, b);
        }
        if let Some(number) = self.number(b) {
            return self.add_number(a, number.wrapping_neg());
        }
        if let Some((Op::Add, x, y)) = self.sole_binary(a)
            && let Some(number) = self.short(y, AddSubFromImm, 1)
        {
            return self.emit(AddSubFromImm, &[x.into(), number.into(), b.into()]);
        }
        self.accumulate(Op::Sub, a, b).unwrap_or_else(|| self.binary(Sub, a, b))
    }

    fn multiply(&mut self, inst: Inst) -> Value {
        let [a, b] = self.at.func.first_args(inst);
        match self.short(b, MulImm, 1) {
            Some(factor) => self.binary(MulImm, a, factor),
            None => self.binary(Mul, a, b),
        }
    }

    fn logic(&mut self, inst: Inst) -> Value {
        let (op, [a, b]) = (self.at.func.op(inst), self.at.func.first_args(inst));
        let plain = match op {
            Op::And => And,
            Op::Or => Or,
            _ => Xor,
        };
        if let Some(number) = self.number(b) {
            return self.logic_with_number(op, a, number).unwrap_or_else(|| self.binary(plain, a, b));
        }
        for (a, b) in [(a, b), (b, a)] {
            if let Some((Op::Xor, x, y)) = self.sole_binary(b)
                && self.number(y) == Some(-1)
                && op != Op::Xor
            {
                return self.binary(if op == Op::And { AndNot } else { OrNot }, a, x);
            }
            // Unlike `|= asl`, this leaves its inputs as they are.
            if self.at.func.flags(inst).contains(Flags::DISJOINT)
                && let Some((index, amount @ ..8)) = self.scaled(b)
            {
                return self.emit(AddShifted, &[a.into(), index.into(), amount.into()]);
            }
        }
        self.accumulate_either(op, a, b).unwrap_or_else(|| self.binary(plain, a, b))
    }

    fn logic_with_number(&mut self, op: Op, a: Value, number: i32) -> Option<Value> {
        let only_bit = |bits: i32| (bits.count_ones() == 1).then(|| bits.trailing_zeros() as i32);
        let width = low_ones(u64::from(number as u32)).filter(|&width| width < 32 && op == Op::And);
        if let Some(width) = width
            && let Some((source, offset)) = self.shifted_right(a)
            && offset + width <= 32
        {
            return Some(self.emit(Extractu, &[source.into(), width.into(), offset.into()]));
        }
        if let Some(masked) = width.and_then(|width| self.mask_one_side(a, width)) {
            return Some(masked);
        }
        let (opcode, operand) = match (op, number) {
            (Op::And, 0xff) => return Some(self.unary(Zxtb, a)),
            (Op::And, 0xffff) => return Some(self.unary(Zxth, a)),
            (Op::Xor, -1) => return Some(self.binary_reversed(SubFromImm, -1, a)),
            (Op::And, -512..512) => (AndImm, number),
            (Op::Or, -512..512) => (OrImm, number),
            (Op::And, _) if let Some(width) = width => {
                return Some(self.emit(Extractu, &[a.into(), width.into(), 0.into()]));
            }
            (Op::And, _) => (Clrbit, only_bit(!number)?),
            (Op::Or, _) => (Setbit, only_bit(number)?),
            _ => (Togglebit, only_bit(number)?),
        };
        Some(self.binary(opcode, a, operand))
    }

    /// The low `width` bits of `value`, if that is `x ^ y` or `x | y` and `y` is a load of no more: `y ^= x & mask`.
    fn mask_one_side(&mut self, value: Value, width: i32) -> Option<Value> {
        let (op @ (Op::Xor | Op::Or), a, b) = self.sole_binary(value)? else { return None };
        let is_narrow = |value| {
            let load = self.at.sole_use_of(value, Op::LoadZExt);
            load.and_then(|load| self.at.func.mem_info(load)).is_some_and(|mem| mem.ty.bits() as i32 <= width)
        };
        let (x, y) =
            [(a, b), (b, a)].into_iter().find(|pair| is_narrow(pair.1) && self.number(pair.0).is_none())?;
        let mask = self.integer(!(-1 << width));
        Some(self.emit(accumulating(op, Op::And)?, &[y.into(), x.into(), mask.into()]))
    }

    /// The value and the amount, if `value` is a right shift by a number in this block.
    pub(super) fn shifted_right(&self, value: Value) -> Option<(Value, i32)> {
        let func = &*self.at.func;
        let shift = func.def_inst(value).filter(|&shift| {
            matches!(func.op(shift), Op::LShr | Op::AShr) && func.block_of(shift) == self.at.block()
        })?;
        self.with_number(shift).filter(|found| (0..func.ty(value).bits() as i32).contains(&found.1))
    }

    fn sign_extend(&mut self, a: Value, bits: i32) -> Value {
        match self.shifted_right(a).filter(|found| found.1 + bits <= 32) {
            None if bits == 8 => self.unary(Sxtb, a),
            None if bits == 16 => self.unary(Sxth, a),
            field => {
                let (source, offset) = field.unwrap_or((a, 0));
                self.emit(Extract, &[source.into(), bits.into(), offset.into()])
            }
        }
    }

    fn shift(&mut self, inst: Inst) -> Value {
        let (op, [a, b]) = (self.at.func.op(inst), self.at.func.first_args(inst));
        let (by_register, by_number) = match op {
            Op::Shl => (Asl, AslImm),
            Op::LShr => (Lsr, LsrImm),
            _ => (Asr, AsrImm),
        };
        let Some(amount) = self.number(b).map(|amount| amount & 31) else {
            return match self.short(a, ShiftImm, 0).filter(|_| op == Op::Shl) {
                Some(number) => self.binary_reversed(ShiftImm, number, b),
                None => self.binary(by_register, a, b),
            };
        };
        match (op, amount, self.sole_binary(a).map(|(inner, x, y)| (inner, x, self.number(y)))) {
            (Op::LShr | Op::AShr, 1.., Some((Op::Shl, x, Some(left)))) if (0..=amount).contains(&left) => {
                let opcode = if op == Op::LShr { Extractu } else { Extract };
                self.emit(opcode, &[x.into(), (32 - amount).into(), (amount - left).into()])
            }
            (Op::Shl, 16, _) => self.unary(Aslh, a),
            (Op::AShr, 16, _) => self.unary(Asrh, a),
            _ => self.binary(by_number, a, amount),
        }
    }

    /// Rotations and funnel shifts, as shifts of a pair.
    fn funnel(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (op, count) = (func.op(inst), func.uses(inst).len());
        let (high, low, amount) = (func.arg(inst, 0), func.arg(inst, count - 2), func.arg(inst, count - 1));
        let is_left = op == Op::FunnelShl;
        if let Some(amount) = self.number(amount).filter(|_| high == low) {
            return self.binary(RolImm, high, if is_left { amount } else { amount.wrapping_neg() } & 31);
        }
        let both = self.binary(Combine, high, low);
        let shifted = match self.number(amount) {
            Some(amount) => self.binary(if is_left { AslPairImm } else { LsrPairImm }, both, amount & 31),
            None => {
                let amount = self.binary(AndImm, amount, 31);
                self.binary(if is_left { AslPair } else { LsrPair }, both, amount)
            }
        };
        self.halves(shifted)[usize::from(is_left)]
    }

    /// A minimum of a maximum, or the reverse, that clamps to a byte or a halfword.
    fn saturate(&mut self, inst: Inst) -> Option<Value> {
        let (inner, outer_limit) = self.with_number(inst)?;
        let (inner_op, source, inner_limit) = self.sole_binary(inner)?;
        let limits = match (self.at.func.op(inst), inner_op, self.number(inner_limit)?) {
            (Op::SMin, Op::SMax, least) | (Op::UMin, Op::SMax, least @ 0) => (least, outer_limit),
            (Op::SMax, Op::SMin, most) => (outer_limit, most),
            _ => return None,
        };
        let opcode = match limits {
            (-0x80, 0x7f) => Satb,
            (0, 0xff) => Satub,
            (-0x8000, 0x7fff) => Sath,
            (0, 0xffff) => Satuh,
            _ => return None,
        };
        Some(self.unary(opcode, source))
    }
}
