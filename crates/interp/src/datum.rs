//! The values that a running program holds.

use std::fmt;

use defuse_mir::{Error, Result, Type};
use num_bigint::{BigInt, BigUint};

/// The bits of one lane, or nothing for poison.
pub(crate) type Lane = Option<BigUint>;

/// The byte of which everything undefined is made: not zero, so that relying on it shows.
pub(crate) const JUNK: u8 = 0xa5;

/// The number whose low `bits` bits are set.
pub(crate) fn ones(bits: u32) -> BigUint {
    (BigUint::from(1u8) << bits) - 1u8
}

/// The low `bits` bits of `number`, in two's complement.
pub(crate) fn wrap(number: &BigInt, bits: u32) -> BigUint {
    (number & BigInt::from(ones(bits))).into_parts().1
}

/// A number of `bits` bits, read as signed.
pub(crate) fn signed(number: &BigUint, bits: u32) -> BigInt {
    BigInt::from(number.clone()) - (BigInt::from(number.bit(u64::from(bits) - 1)) << bits)
}

/// A value of some type.
#[derive(Clone, PartialEq, Eq)]
pub struct Datum {
    pub(crate) ty: Type,
    pub(crate) lanes: Vec<Lane>,
}

impl Datum {
    /// The value of type `ty` whose every lane has the low bits of `bits`.
    pub fn new(ty: Type, bits: u128) -> Datum {
        Datum::splat(ty, Some(bits.into()))
    }

    pub(crate) fn splat(ty: Type, lane: Lane) -> Datum {
        Datum { ty, lanes: vec![lane.map(|bits| bits & ones(ty.lane_bits())); ty.lanes() as usize] }
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Its bits, if it is a scalar that is not poison and they fit.
    pub fn bits(&self) -> Option<u128> {
        self.lanes[0].as_ref().filter(|_| !self.ty.is_vector())?.try_into().ok()
    }

    /// Its value as an address, a length or a condition, which must not be poison.
    pub(crate) fn number(&self) -> Result<u64> {
        let bits = self.lanes[0].as_ref().ok_or_else(|| Error::new("what happens here depends on poison"))?;
        Ok(bits.try_into().unwrap_or(u64::MAX))
    }

    /// This with fixed bits in place of poison.
    pub(crate) fn frozen(mut self) -> Datum {
        let junk = || {
            BigUint::from_bytes_le(&vec![JUNK; self.ty.lane().bytes() as usize]) & ones(self.ty.lane_bits())
        };
        self.lanes.iter_mut().for_each(|lane| *lane = lane.take().or_else(|| Some(junk())));
        self
    }

    /// Each lane cut or zero-extended to those of `ty`.
    pub(crate) fn resized(&self, ty: Type) -> Datum {
        let lanes = self.lanes.iter().map(|lane| lane.as_ref().map(|bits| bits & ones(ty.lane_bits())));
        Datum { ty, lanes: lanes.collect() }
    }

    /// Its bits as one integer, as if through memory.
    pub(crate) fn packed(&self, big_endian: bool) -> Packed {
        let mut packed = Packed::default();
        let mut push = |lane: &Lane| {
            let width = self.ty.lane_bits();
            let poison = if lane.is_some() { BigUint::ZERO } else { ones(width) };
            packed.append(Packed { bits: lane.clone().unwrap_or_default(), poison, width });
        };
        if big_endian {
            self.lanes.iter().rev().for_each(&mut push)
        } else {
            self.lanes.iter().for_each(push)
        }
        packed
    }
}

impl fmt::Debug for Datum {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.ty)?;
        self.lanes.iter().try_for_each(|lane| match lane {
            Some(bits) => write!(out, " {bits:#x}"),
            None => write!(out, " poison"),
        })
    }
}

/// A run of bits, each of which may be poison.
#[derive(Default)]
pub(crate) struct Packed {
    pub(crate) bits: BigUint,
    pub(crate) poison: BigUint,
    pub(crate) width: u32,
}

impl Packed {
    /// Puts `higher` above these bits.
    pub(crate) fn append(&mut self, higher: Packed) {
        self.bits |= higher.bits << self.width;
        self.poison |= higher.poison << self.width;
        self.width += higher.width;
    }

    /// Takes the lowest bits as a `ty`.
    pub(crate) fn take(&mut self, ty: Type, big_endian: bool) -> Datum {
        let (width, mask) = (ty.lane_bits(), ones(ty.lane_bits()));
        let mut lanes = Vec::new();
        for _ in 0..ty.lanes() {
            lanes.push((&self.poison & &mask == BigUint::ZERO).then(|| &self.bits & &mask));
            self.bits >>= width;
            self.poison >>= width;
        }
        if big_endian {
            lanes.reverse();
        }
        Datum { ty, lanes }
    }
}
