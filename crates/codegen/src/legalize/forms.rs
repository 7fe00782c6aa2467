//! Forms: the legal values that stand for a value whose type has no register.
//!
//! A form may itself be made of such values: a lane of a vector may be an `i72`, which lives in an
//! `i96`, which is three words. Constants have no stored form; theirs is worked out when asked for.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Constant, Extension, Flags, Head, Op, Type, Value};
use smallvec::SmallVec;

use super::{Legalizer, Values};

/// How the values of a type are held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// In a register.
    Register,
    /// As a condition, which is legal in a few operations and `Narrow` in the rest.
    Bool,
    /// In the low bits of a wider integer, its container.
    Narrow,
    /// In several words, least significant first.
    Wide,
    /// As an integer with the float's bits.
    Soft,
    /// Lane by lane.
    Lanes,
}

/// Where a value is passed, which decides how it is taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Passing {
    /// To a block parameter.
    Edge,
    /// To or from a function: in memory order, and with no conditions.
    Call,
}

/// What is known of a container's bits above the narrow value. Both hold of a value with a clear sign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Upper {
    pub(super) zero: bool,
    pub(super) sign: bool,
}

impl Upper {
    pub(super) const UNKNOWN: Upper = Upper { zero: false, sign: false };
    pub(super) const BOTH: Upper = Upper { zero: true, sign: true };

    pub(super) fn satisfies(self, extension: Extension) -> bool {
        match extension {
            Extension::None => true,
            Extension::Zero => self.zero,
            Extension::Sign => self.sign,
        }
    }
}

impl From<Extension> for Upper {
    fn from(extension: Extension) -> Upper {
        Upper { zero: extension == Extension::Zero, sign: extension == Extension::Sign }
    }
}

#[derive(Clone, Copy, Default)]
struct Form {
    /// Where its values are in the pool. A narrow value has three: the container, and the latest
    /// zero and sign extensions made of it, or else the container again.
    start: u32,
    len: u16,
    upper: Upper,
}

#[derive(Default)]
pub(super) struct Forms {
    forms: Vec<Form>,
    pool: Vec<Value>,
}

impl Forms {
    pub(super) fn clear(&mut self) {
        self.forms.clear();
        self.pool.clear();
    }

    fn set(&mut self, value: Value, parts: &[Value], upper: Upper) {
        if self.forms.len() <= value.index() {
            self.forms.resize(value.index() + 32, Form::default());
        }
        self.forms[value.index()] = Form { start: self.pool.len() as u32, len: parts.len() as u16, upper };
        self.pool.extend_from_slice(parts);
    }

    fn get(&self, value: Value) -> Form {
        self.forms.get(value.index()).copied().unwrap_or_default()
    }

    pub(super) fn parts(&self, value: Value) -> &[Value] {
        let form = self.get(value);
        &self.pool[form.start as usize..][..form.len as usize]
    }
}

impl Legalizer<'_> {
    #[inline]
    pub(super) fn shape(&self, ty: Type) -> Shape {
        match ty {
            Type::I1 => Shape::Bool,
            _ if self.legal.has_register(ty) => Shape::Register,
            _ if ty.is_vector() => Shape::Lanes,
            _ if ty.is_float() => Shape::Soft,
            _ if ty.bits() & (self.word.bits() - 1) == 0 => Shape::Wide,
            _ => Shape::Narrow,
        }
    }

    /// The register or whole number of words that holds the integer type `ty`.
    pub(super) fn container(&self, ty: Type) -> Type {
        self.legal
            .int_holding(ty.bits())
            .unwrap_or_else(|| Type::int(ty.bits().next_multiple_of(self.word.bits())))
    }

    fn with_form(&mut self, ty: Type, parts: &[Value], upper: Upper) -> Value {
        let value = self.func.new_value(ty);
        self.forms.set(value, parts, upper);
        value
    }

    /// The integer of type `ty` in the low bits of `container`.
    pub(super) fn narrow(&mut self, ty: Type, container: Value, upper: impl Into<Upper>) -> Value {
        if ty == self.ty(container) {
            return container;
        }
        if let Some(bits) = self.func.as_bits(container) {
            return self.func.int(ty, bits as i64);
        }
        let upper = upper.into();
        let trunc = Head::new(Op::Trunc).with_flags(if upper.zero { Flags::NUW } else { Flags::empty() });
        let value = if ty == Type::I1 { self.raw(trunc, ty, &[container]) } else { self.func.new_value(ty) };
        self.forms.set(value, &[container; 3], upper);
        value
    }

    /// Whether [`Legalizer::widened`] needs no instruction.
    pub(super) fn is_extended(&self, value: Value, extension: Extension) -> bool {
        self.forms.get(value).upper.satisfies(extension)
            || self.func.as_constant(value).is_some()
            || self.container(self.ty(value)) == self.ty(value)
    }

    /// The container of `value` as it is, and what is known of it. A constant gets `preferred`.
    pub(super) fn container_of(&mut self, value: Value, preferred: Extension) -> (Value, Upper) {
        if self.func.as_constant(value).is_none() {
            return (self.widened(value, Extension::None), self.forms.get(value).upper);
        }
        let has_clear_sign = self.func.as_signed(value).is_some_and(|number| number >= 0);
        (self.widened(value, preferred), if has_clear_sign { Upper::BOTH } else { preferred.into() })
    }

    /// The container of the integer `value`, with its upper bits as `extension` says.
    pub(super) fn widened(&mut self, value: Value, extension: Extension) -> Value {
        let ty = self.ty(value);
        let container = self.container(ty);
        if container == ty {
            return value;
        }
        if let Some(constant) = self.func.as_constant(value).cloned() {
            return self.widened_constant(constant, ty, extension);
        }
        let form = self.forms.get(value);
        if form.len != 0 && form.upper.satisfies(extension) {
            return self.forms.pool[form.start as usize];
        }
        if ty == Type::I1 {
            return self.raw(
                if extension == Extension::Sign { Op::SExt } else { Op::ZExt },
                container,
                &[value],
            );
        }
        let plain = self.forms.parts(value)[0];
        let latest_at = form.start as usize + if extension == Extension::Zero { 1 } else { 2 };
        let latest = self.forms.pool[latest_at];
        let dominates = |block| block == self.block() || Some(block) == self.func.def_block(plain);
        if latest != plain && self.func.def_block(latest).is_some_and(dominates) {
            return latest;
        }
        let extended = self.extend_in_place(plain, ty.bits(), extension);
        self.forms.pool[latest_at] = extended;
        extended
    }

    fn extend_in_place(&mut self, value: Value, bits: u32, extension: Extension) -> Value {
        if extension == Extension::Sign {
            return self.unary(Head::new(Op::SExtInReg).with_code(bits as u16), value);
        }
        let mask = self.low_mask(self.ty(value), bits);
        self.binary(Op::And, value, mask)
    }

    fn widened_constant(&mut self, constant: Constant, ty: Type, extension: Extension) -> Value {
        let container = self.container(ty);
        match constant {
            Constant::Bits(bits) if extension == Extension::Sign => {
                self.func.int(container, ty.sign_extend(bits))
            }
            Constant::Bits(bits) => self.func.int_from_words(container, &[bits]),
            Constant::Wide(words) => {
                let plain = self.func.int_from_words(container, &words);
                if extension == Extension::Sign {
                    self.extend_in_place(plain, ty.bits(), extension)
                } else {
                    plain
                }
            }
            Constant::Undef | Constant::Poison if extension == Extension::None => {
                self.func.constant(container, Constant::Undef)
            }
            Constant::Undef | Constant::Poison => self.func.int(container, 0),
            address => {
                let address = self.func.constant(self.pointer, address);
                let plain = self.resize(address, container, Extension::Zero);
                self.extend_in_place(plain, ty.bits(), extension)
            }
        }
    }

    /// The integer made of `words`, least significant first.
    pub(super) fn wide(&mut self, words: &[Value]) -> Value {
        match words {
            [word] => *word,
            _ => self.with_form(Type::int(self.word.bits() * words.len() as u32), words, Upper::UNKNOWN),
        }
    }

    /// The words of an integer that is a whole number of them, or else the one register.
    pub(super) fn words(&mut self, value: Value) -> Values {
        let (word, count) = (self.word, self.ty(value).bits() / self.word.bits());
        if count < 2 {
            return smallvec::smallvec![value];
        }
        let bits: SmallVec<[u64; 2]> = match self.func.as_constant(value) {
            None => return self.forms.parts(value).into(),
            Some(&Constant::Bits(bits)) => smallvec::smallvec![bits],
            Some(Constant::Wide(bits)) => bits[..].into(),
            Some(Constant::Undef | Constant::Poison) => {
                return smallvec::smallvec![self.func.constant(word, Constant::Undef); count as usize];
            }
            Some(address) => {
                let address = self.func.constant(self.pointer, address.clone());
                let whole = self.resize(address, self.ty(value), Extension::Zero);
                return self.words(whole);
            }
        };
        let starts = (0..count).map(|index| index * word.bits());
        starts.map(|start| self.func.int(word, (bits[start as usize / 64] >> (start % 64)) as i64)).collect()
    }

    /// The float of type `ty`, which has no register, with these `bits`.
    pub(super) fn soft(&mut self, ty: Type, bits: Value) -> Value {
        self.with_form(ty, &[bits], Upper::UNKNOWN)
    }

    /// The integer with the bits of the float `value`.
    pub(super) fn float_bits(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        match self.func.as_constant(value) {
            Some(constant) => self.func.constant(ty.as_int(), constant.clone()),
            None if self.legal.has_register(ty) => self.compute(Op::Bitcast, ty.as_int(), &[value]),
            None => self.forms.parts(value)[0],
        }
    }

    /// The vector of type `ty` with these `lanes`.
    pub(super) fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        if self.legal.has_register(ty) {
            self.build_register(ty, lanes)
        } else {
            self.with_form(ty, lanes, Upper::UNKNOWN)
        }
    }

    /// Lane number `index` of `vector`.
    pub(super) fn lane(&mut self, vector: Value, index: u32) -> Value {
        let ty = self.ty(vector);
        match self.func.as_constant(vector) {
            Some(Constant::Vector(lanes)) => lanes[index as usize],
            Some(_) => self.func.constant(ty.lane(), Constant::Undef),
            None if self.legal.has_register(ty) => self.extract_from_register(vector, index),
            None => self.forms.parts(vector)[index as usize],
        }
    }

    pub(super) fn lanes(&mut self, vector: Value) -> Values {
        (0..self.ty(vector).lanes()).map(|index| self.lane(vector, index)).collect()
    }

    /// Whether a vector of type `ty` is passed as one integer, so that it lies on the stack as in memory.
    fn is_packed(&self, ty: Type, passing: Passing) -> bool {
        passing == Passing::Call && self.legal.packs_narrow_lanes && !self.legal.has_register(ty.lane())
    }

    /// Whether a `ty` is passed as the two doubles that it is the sum of.
    fn is_two_doubles(&self, ty: Type, passing: Passing) -> bool {
        ty == Type::F64X2 && passing == Passing::Call && self.legal.has_register(Type::F64)
    }

    /// Appends the types of what [`Legalizer::flatten`] makes of a `ty`.
    pub(super) fn flat_types(&self, ty: Type, passing: Passing, out: &mut SmallVec<[Type; 4]>) {
        match self.shape(ty) {
            Shape::Register => out.push(ty),
            Shape::Bool if passing == Passing::Edge => out.push(ty),
            Shape::Bool | Shape::Narrow => self.flat_types(self.container(ty), passing, out),
            Shape::Wide => out.extend((0..ty.bits() / self.word.bits()).map(|_| self.word)),
            Shape::Lanes if !self.is_packed(ty, passing) => {
                (0..ty.lanes()).for_each(|_| self.flat_types(ty.lane(), passing, out));
            }
            Shape::Soft if self.is_two_doubles(ty, passing) => out.extend([Type::F64; 2]),
            Shape::Soft | Shape::Lanes => self.flat_types(Type::int(ty.bits()), passing, out),
        }
    }

    /// Appends the legal values that stand for `value`.
    pub(super) fn flatten(&mut self, value: Value, extension: Extension, passing: Passing, out: &mut Values) {
        let ty = self.ty(value);
        match self.shape(ty) {
            Shape::Register => out.push(value),
            Shape::Bool if passing == Passing::Edge => out.push(value),
            Shape::Bool | Shape::Narrow => {
                let container = self.widened(value, extension);
                self.flatten(container, extension, passing, out);
            }
            Shape::Wide if passing == Passing::Call && self.big_endian => {
                out.extend(self.words(value).into_iter().rev());
            }
            Shape::Wide => out.extend(self.words(value)),
            Shape::Lanes if !self.is_packed(ty, passing) => {
                for lane in self.lanes(value) {
                    self.flatten(lane, extension, passing, out);
                }
            }
            Shape::Soft if self.is_two_doubles(ty, passing) => out.extend(self.doubles(value)),
            Shape::Soft | Shape::Lanes => {
                let bits = self.bitcast(value, Type::int(ty.bits()));
                self.flatten(bits, extension, passing, out);
            }
        }
    }

    /// The inverse of [`Legalizer::flatten`]. For an edge it emits nothing.
    pub(super) fn assemble(
        &mut self,
        ty: Type,
        extension: Extension,
        passing: Passing,
        parts: &mut dyn Iterator<Item = Value>,
    ) -> Value {
        match self.shape(ty) {
            Shape::Register => parts.next().expect("one part a register"),
            Shape::Bool if passing == Passing::Edge => parts.next().expect("one part a condition"),
            Shape::Bool | Shape::Narrow => {
                let container = self.assemble(self.container(ty), extension, passing, parts);
                self.narrow(ty, container, extension)
            }
            Shape::Wide => {
                let mut words: Values = parts.take((ty.bits() / self.word.bits()) as usize).collect();
                if passing == Passing::Call && self.big_endian {
                    words.reverse();
                }
                self.wide(&words)
            }
            Shape::Lanes if !self.is_packed(ty, passing) => {
                let lanes: Values =
                    (0..ty.lanes()).map(|_| self.assemble(ty.lane(), extension, passing, parts)).collect();
                self.vector(ty, &lanes)
            }
            Shape::Soft if self.is_two_doubles(ty, passing) => {
                let doubles: Values = parts.take(2).collect();
                self.join(&doubles, ty)
            }
            Shape::Soft | Shape::Lanes => {
                let bits = self.assemble(Type::int(ty.bits()), extension, passing, parts);
                self.bitcast(bits, ty)
            }
        }
    }
}
