//! The types of values: integers of any width, floats, and fixed vectors of either.
//!
//! There is no pointer type and there are no aggregates. An address is an integer of its address
//! space's width, and a front end passes the members of an aggregate as separate values.

use std::fmt;

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatKind {
    /// IEEE 754 binary16.
    Half,
    /// The upper half of a binary32.
    BFloat,
    /// IEEE 754 binary32.
    Single,
    /// IEEE 754 binary64.
    Double,
    /// IEEE 754 binary128.
    Quad,
    /// The sum of two binary64 numbers.
    DoubleDouble,
}

/// The type of a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u32);

const WIDTH_MASK: u32 = 0xffff;
const KIND_SHIFT: u32 = 16;
const LANES_SHIFT: u32 = 19;
const SCALAR_MASK: u32 = (1 << LANES_SHIFT) - 1;

impl Type {
    /// The widest integer, and the largest vector, in bits.
    pub const MAX_BITS: u32 = 16384;
    /// The most lanes of a vector.
    pub const MAX_LANES: u32 = 4096;

    /// A truth value.
    pub const I1: Type = Type::int(1);
    /// An 8-bit integer.
    pub const I8: Type = Type::int(8);
    /// A 16-bit integer.
    pub const I16: Type = Type::int(16);
    /// A 32-bit integer.
    pub const I32: Type = Type::int(32);
    /// A 64-bit integer.
    pub const I64: Type = Type::int(64);
    /// A 128-bit integer.
    pub const I128: Type = Type::int(128);
    /// IEEE 754 binary16.
    pub const F16: Type = Type(1 << KIND_SHIFT | 16);
    /// The upper half of a binary32.
    pub const BF16: Type = Type(2 << KIND_SHIFT | 16);
    /// IEEE 754 binary32.
    pub const F32: Type = Type(3 << KIND_SHIFT | 32);
    /// IEEE 754 binary64.
    pub const F64: Type = Type(4 << KIND_SHIFT | 64);
    /// IEEE 754 binary128.
    pub const F128: Type = Type(5 << KIND_SHIFT | 128);
    /// The sum of two binary64 numbers.
    pub const F64X2: Type = Type(6 << KIND_SHIFT | 128);

    /// The integer type of `bits` bits, which is from 1 to 65,535.
    #[inline]
    pub const fn int(bits: u32) -> Type {
        assert!(bits >= 1 && bits <= WIDTH_MASK);
        Type(bits)
    }

    /// The vector of `lanes` lanes of this type's lane type; `lanes` is from 1 to [`Type::MAX_LANES`].
    #[inline]
    pub const fn vector(self, lanes: u32) -> Type {
        assert!(lanes >= 1 && lanes <= Type::MAX_LANES);
        Type(self.0 & SCALAR_MASK | lanes << LANES_SHIFT)
    }

    /// The type of one lane; a scalar is its own lane.
    #[inline]
    pub const fn lane(self) -> Type {
        Type(self.0 & SCALAR_MASK)
    }

    /// The type of the same shape, scalar or vector, whose lanes are `lane`.
    #[inline]
    pub const fn with_lane(self, lane: Type) -> Type {
        Type(self.0 & !SCALAR_MASK | lane.0 & SCALAR_MASK)
    }

    /// The number of lanes: 1 for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.0 >> LANES_SHIFT } else { 1 }
    }

    /// The width of one lane in bits.
    #[inline]
    pub const fn lane_bits(self) -> u32 {
        self.0 & WIDTH_MASK
    }

    /// The width of the whole value in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.lane_bits() * self.lanes()
    }

    /// The number of bytes that a store of this type writes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether this is a vector, even of one lane.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 > SCALAR_MASK
    }

    /// Whether this is a scalar integer.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.0 <= WIDTH_MASK
    }

    /// Whether this is a scalar float.
    #[inline]
    pub const fn is_float(self) -> bool {
        !self.is_int() && !self.is_vector()
    }

    /// The bits below the exponent in a lane, which has one of IEEE's binary formats.
    pub fn fraction_bits(self) -> u32 {
        match self.lane() {
            Type::F16 => 10,
            Type::BF16 => 7,
            Type::F32 => 23,
            Type::F64 => 52,
            _ => 112,
        }
    }

    /// The format of the lanes, if they are floats.
    pub const fn float_kind(self) -> Option<FloatKind> {
        Some(match self.lane().0 >> KIND_SHIFT {
            0 => return None,
            1 => FloatKind::Half,
            2 => FloatKind::BFloat,
            3 => FloatKind::Single,
            4 => FloatKind::Double,
            5 => FloatKind::Quad,
            _ => FloatKind::DoubleDouble,
        })
    }

    /// The type of the same shape whose lanes are integers of the same width.
    #[inline]
    pub const fn as_int(self) -> Type {
        self.with_lane(Type(self.lane_bits()))
    }

    /// The bits of a `u64` that one lane uses: all of them for lanes of 64 bits or more.
    #[inline]
    pub const fn mask(self) -> u64 {
        if self.lane_bits() >= 64 { u64::MAX } else { (1 << self.lane_bits()) - 1 }
    }

    /// Reads the low bits of `bits`, as many as one lane has, as a signed number.
    #[inline]
    pub const fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64u32.saturating_sub(self.lane_bits());
        (bits << unused) as i64 >> unused
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            return write!(out, "<{} x {}>", self.lanes(), self.lane());
        }
        match self.float_kind() {
            None => write!(out, "i{}", self.bits()),
            Some(FloatKind::BFloat) => out.write_str("bf16"),
            Some(FloatKind::DoubleDouble) => out.write_str("f64x2"),
            Some(_) => write!(out, "f{}", self.bits()),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
