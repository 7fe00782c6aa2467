//! Conversions to and from floats, and the reinterpreting of bits.

use defuse_mir::{Constant, Extension, FloatCond, IntCond, MemInfo, Op, Type, Value};
use smallvec::smallvec;

use super::forms::Shape;
use super::{Legalizer, Values};

/// The number of fraction bits of an IEEE format, and the bias of its exponent.
fn format_of(ty: Type) -> (u32, u32) {
    let exponent_bits = match ty {
        Type::F16 => 5,
        Type::BF16 | Type::F32 => 8,
        Type::F64 => 11,
        _ => 15,
    };
    (ty.bits() - 1 - exponent_bits, (1 << (exponent_bits - 1)) - 1)
}

impl Legalizer<'_> {
    /// Lowers a conversion between floats, or between a float and an integer.
    pub(super) fn convert_float(&mut self, op: Op, ty: Type, value: Value) -> Value {
        use Op::*;
        let from = self.ty(value);
        let [from_mode, mode] = [from, ty].map(|ty| self.libgcc_mode(ty).unwrap_or_default());
        match op {
            FExt if from == Type::BF16 && ty == Type::F32 => {
                let halves = [self.func.int(Type::I16, 0), self.float_bits(value)];
                self.join(&halves, ty)
            }
            _ if from.is_float() && from.bits() == 16 && ty != Type::F32 => {
                let single = self.compute(FExt, Type::F32, &[value]);
                self.compute(op, ty, &[single])
            }
            FExt => {
                self.runtime_op(op, ty, &[value], Extension::Zero, || format!("__extend{from_mode}{mode}2"))
            }
            FTrunc => {
                self.runtime_op(op, ty, &[value], Extension::None, || format!("__trunc{from_mode}{mode}2"))
            }
            FToUSat | FToSSat => self.saturate(op == FToSSat, ty, value),
            FToU | FToS => self.float_to_int(op, ty, value),
            _ if ty.bits() == 16 => {
                let wider = self.compute(op, if ty == Type::F16 { Type::F32 } else { Type::F64 }, &[value]);
                self.compute(FTrunc, ty, &[wider])
            }
            _ => self.int_to_float(op, ty, value),
        }
    }

    /// The integer type and operation that do the conversion `op` of `ty` in one instruction or else
    /// in one call. A wider type can take an unsigned number as a signed one.
    fn conversion_through(
        &self,
        op: Op,
        signed: Op,
        ty: Type,
        is_legal: impl Fn(Op, Type) -> bool,
    ) -> Option<(Op, Type)> {
        let candidates = [Type::I32, Type::I64, Type::I128]
            .into_iter()
            .filter(|wider| (ty.bits()..=2 * self.word.bits()).contains(&wider.bits()))
            .flat_map(|wider| [(if wider == ty { op } else { signed }, wider), (op, wider)]);
        candidates.clone().find(|&(op, wider)| is_legal(op, wider)).or(candidates.clone().next())
    }

    fn float_to_int(&mut self, op: Op, ty: Type, value: Value) -> Value {
        let from = self.ty(value);
        match self
            .conversion_through(op, Op::FToS, ty, |op, wider| self.legal.allows_conversion(op, from, wider))
        {
            Some((_, wider)) if wider == ty => {
                let [from_mode, mode] = [from, ty].map(|ty| self.libgcc_mode(ty).unwrap_or_default());
                let sign = if op == Op::FToU { "uns" } else { "" };
                self.runtime_op(op, ty, &[value], Extension::None, || format!("__fix{sign}{from_mode}{mode}"))
            }
            Some((op, wider)) => {
                let converted = self.compute(op, wider, &[value]);
                self.resize(converted, ty, Extension::None)
            }
            None => self.shift_out_int(ty, value),
        }
    }

    /// A float as an integer too wide for the run-time library: its significand, shifted.
    fn shift_out_int(&mut self, ty: Type, value: Value) -> Value {
        let from = self.ty(value);
        let (fraction_bits, bias) = format_of(from);
        let work = Type::int(ty.bits().max(from.bits()));
        let bits = self.float_bits(value);
        let bits = self.resize(bits, work, Extension::Sign);
        let (mask, one) = (self.low_mask(work, fraction_bits), self.single_bit(work, fraction_bits));
        let fraction = self.binary(Op::And, bits, mask);
        let significand = self.merge(fraction, one);
        let exponent = self.binary_imm(Op::LShr, bits, fraction_bits);
        let exponent = self.binary_imm(Op::And, exponent, 2 * bias + 1);
        let left = self.binary_imm(Op::Sub, exponent, bias + fraction_bits);
        let right = self.subtract_from(0, left);
        let (large, small) =
            (self.binary(Op::Shl, significand, left), self.binary(Op::LShr, significand, right));
        let is_small = self.icmp_imm(IntCond::Slt, left, 0);
        let size = self.select(is_small, small, large);
        let (is_fraction, zero) =
            (self.icmp_imm(IntCond::Ult, exponent, bias.into()), self.func.int(work, 0));
        let (size, sign) = (self.select(is_fraction, zero, size), self.sign_of(bits));
        let flipped = self.binary(Op::Xor, size, sign);
        let result = self.binary(Op::Sub, flipped, sign);
        self.resize(result, ty, Extension::None)
    }

    fn int_to_float(&mut self, op: Op, ty: Type, value: Value) -> Value {
        let from = self.ty(value);
        let extension = if op == Op::SToF { Extension::Sign } else { Extension::Zero };
        match self
            .conversion_through(op, Op::SToF, from, |op, wider| self.legal.allows_conversion(op, wider, ty))
        {
            Some((_, wider)) if wider == from => {
                let [from_mode, mode] = [from, ty].map(|ty| self.libgcc_mode(ty).unwrap_or_default());
                let sign = if op == Op::UToF { "un" } else { "" };
                self.runtime_op(op, ty, &[value], extension, || format!("__float{sign}{from_mode}{mode}"))
            }
            Some((op, wider)) => {
                let extended = self.resize(value, wider, extension);
                self.compute(op, ty, &[extended])
            }
            None if ty == Type::F128 => self.unsupported(op, ty, from),
            None if op == Op::UToF => self.scale_to_float(ty, value),
            None => {
                let size = self.unary(Op::Abs, value);
                let positive = self.scale_to_float(ty, size);
                let (negative, is_negative) =
                    (self.unary(Op::FNeg, positive), self.icmp_imm(IntCond::Slt, value, 0));
                self.select(is_negative, negative, positive)
            }
        }
    }

    /// An unsigned integer of more than 64 bits as a float: its leading 64 bits, of which the last
    /// also says whether any later one is set, round as the whole does.
    fn scale_to_float(&mut self, ty: Type, value: Value) -> Value {
        let (from, (fraction_bits, bias)) = (self.ty(value), format_of(ty));
        let zeros = self.unary(Op::Clz, value);
        let zeros = self.resize(zeros, Type::I32, Extension::Zero);
        let dropped = self.subtract_from(from.bits() - 64, zeros);
        let dropped = self.binary_imm(Op::SMax, dropped, 0);
        let amount = self.resize(dropped, from, Extension::Zero);
        let leading = self.binary(Op::LShr, value, amount);
        let restored = self.binary(Op::Shl, leading, amount);
        let is_inexact = self.icmp(IntCond::Ne, restored, value);
        let [leading, sticky] =
            [leading, is_inexact].map(|part| self.resize(part, Type::I64, Extension::Zero));
        let leading = self.binary(Op::Or, leading, sticky);
        let rounded = self.compute(Op::UToF, ty, &[leading]);
        let exponent = self.binary_imm(Op::UMin, dropped, bias + 1);
        let exponent = self.binary_imm(Op::Add, exponent, bias);
        let exponent = self.resize(exponent, ty.as_int(), Extension::Zero);
        let scale = self.binary_imm(Op::Shl, exponent, fraction_bits);
        let scale = self.bitcast(scale, ty);
        self.binary(Op::FMul, rounded, scale)
    }

    /// The float `2^exponent` or its negative, which may be infinite.
    fn power_of_two(&mut self, ty: Type, exponent: u32, is_negative: bool) -> Value {
        let (fraction_bits, bias) = format_of(ty);
        let bits = u128::from(exponent.min(bias + 1) + bias) << fraction_bits
            | u128::from(is_negative) << (ty.bits() - 1);
        self.func.int_from_words(ty, &[bits as u64, (bits >> 64) as u64])
    }

    fn saturate(&mut self, is_signed: bool, ty: Type, value: Value) -> Value {
        let (from, value_bits) = (self.ty(value), ty.bits() - u32::from(is_signed));
        let mut result = self.compute(if is_signed { Op::FToS } else { Op::FToU }, ty, &[value]);
        let (most, zero) = (self.low_mask(ty, value_bits), self.func.int(ty, 0));
        let mut limits: smallvec::SmallVec<[_; 3]> =
            smallvec![(FloatCond::Oge, self.power_of_two(from, value_bits, false), most)];
        if is_signed {
            limits.push((
                FloatCond::Ole,
                self.power_of_two(from, value_bits, true),
                self.single_bit(ty, value_bits),
            ));
            limits.push((FloatCond::Uno, value, zero));
        } else {
            limits.push((FloatCond::Ule, self.func.int(from, 0), zero));
        }
        for (cond, bound, limit) in limits {
            let is_outside = self.fcmp(cond, value, bound);
            result = self.select(is_outside, limit, result);
        }
        result
    }

    /// The bits of `value` as another type of the same width.
    pub(super) fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        let from = self.ty(value);
        if from == ty {
            return value;
        }
        match self.func.as_constant(value) {
            Some(Constant::Undef | Constant::Poison) => return self.func.constant(ty, Constant::Undef),
            Some(bits @ (Constant::Bits(_) | Constant::Wide(_))) if !ty.is_vector() => {
                return self.func.constant(ty, bits.clone());
            }
            _ => {}
        }
        match (self.shape(from), self.shape(ty)) {
            (Shape::Register, Shape::Register) => self.raw(Op::Bitcast, ty, &[value]),
            // A narrow float with a register is the low lane of a pair, which is as wide as a register.
            (Shape::Register, Shape::Narrow) if self.has_pair_register(from) => {
                let unused = self.func.constant(from, Constant::Undef);
                let pair = self.raw(Op::BuildVector, from.vector(2), &[value, unused]);
                let bits = self.raw(Op::Bitcast, Type::I32, &[pair]);
                self.compute(Op::Trunc, ty, &[bits])
            }
            (Shape::Narrow, Shape::Register) if self.has_pair_register(ty) => {
                let (bits, first) = (self.widened(value, Extension::None), self.func.int(Type::I32, 0));
                let pair = self.raw(Op::Bitcast, ty.vector(2), &[bits]);
                self.raw(Op::ExtractLane, ty, &[pair, first])
            }
            (Shape::Soft, _) => {
                let bits = self.float_bits(value);
                self.bitcast(bits, ty)
            }
            (_, Shape::Soft) => {
                let bits = self.bitcast(value, ty.as_int());
                self.soft(ty, bits)
            }
            (Shape::Lanes, Shape::Lanes) if from.lanes() == ty.lanes() => {
                self.vector_op(Op::Bitcast.into(), ty, &[value])
            }
            (Shape::Lanes, _) => {
                let mut lanes = self.lanes(value);
                if self.big_endian {
                    lanes.reverse();
                }
                self.join(&lanes, ty)
            }
            (_, Shape::Lanes) => {
                let mut lanes = self.split(value, &vec![ty.lane(); ty.lanes() as usize]);
                if self.big_endian {
                    lanes.reverse();
                }
                self.vector(ty, &lanes)
            }
            (Shape::Wide, _) => {
                let words = self.words(value);
                self.raw(Op::Join, ty, &words)
            }
            (_, Shape::Wide) => {
                let words: Values =
                    (0..ty.bits() / self.word.bits()).map(|_| self.func.new_value(self.word)).collect();
                self.builder().define(Op::Split, &words, &[value]);
                self.wide(&words)
            }
            _ => {
                let size = ty.bytes().into();
                let address = self.temporary(size, size);
                self.store(address, value, MemInfo::new(from, size));
                self.load(address, MemInfo::new(ty, size), Extension::Zero)
            }
        }
    }

    /// The value of type `ty` whose bits are those of `parts`, least significant first.
    pub(super) fn join(&mut self, parts: &[Value], ty: Type) -> Value {
        let whole = Type::int(ty.bits());
        let unit = self.container(whole).min(self.word);
        let mut words: Values = smallvec![self.func.int(unit, 0); ty.bits().div_ceil(unit.bits()) as usize];
        let mut start = 0;
        for &part in parts {
            let bits = self.ty(part).bits();
            let (first, shift) = ((start / unit.bits()) as usize, start % unit.bits());
            let part = self.bitcast(part, Type::int(bits));
            let spread =
                self.resize(part, Type::int((shift + bits).next_multiple_of(unit.bits())), Extension::Zero);
            let spread = self.binary_imm(Op::Shl, spread, shift);
            for (index, piece) in self.words(spread).into_iter().enumerate() {
                words[first + index] = self.merge(words[first + index], piece);
            }
            start += bits;
        }
        let container = self.wide(&words);
        let bits = self.narrow(whole, container, Extension::Zero);
        self.bitcast(bits, ty)
    }

    /// The bits of `value` as parts of the given `types`, least significant first.
    pub(super) fn split(&mut self, value: Value, types: &[Type]) -> Values {
        let bits = self.bitcast(value, Type::int(self.ty(value).bits()));
        let container = self.widened(bits, Extension::None);
        let (words, unit) = (self.words(container), self.word.bits());
        let mut start = 0;
        let mut parts = Values::new();
        for &ty in types {
            let covering =
                self.wide(&words[(start / unit) as usize..(start + ty.bits()).div_ceil(unit) as usize]);
            let lowered = self.binary_imm(Op::LShr, covering, start % unit);
            let part = self.resize(lowered, Type::int(ty.bits()), Extension::None);
            parts.push(self.bitcast(part, ty));
            start += ty.bits();
        }
        parts
    }

    fn has_pair_register(&self, ty: Type) -> bool {
        ty == Type::F16 && !self.big_endian && self.legal.has_register(ty.vector(2))
    }
}
