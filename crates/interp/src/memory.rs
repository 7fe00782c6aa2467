//! Memory: separate objects, whose addresses are never used again.

use std::collections::BTreeMap;

use defuse_mir::{DataLayout, Error, MemInfo, Result};
use num_bigint::BigUint;

use crate::datum::{Datum, JUNK, Packed};

/// The unused bytes between two objects, so that running off one does not reach the next.
const GAP: u64 = 64;
/// The largest object, in bytes.
const MAX_OBJECT: u64 = 1 << 30;

/// A byte, or nothing for poison.
pub(crate) type Byte = Option<u8>;

pub(crate) struct Object {
    pub(crate) bytes: Vec<Byte>,
    pub(crate) is_live: bool,
    pub(crate) is_constant: bool,
}

pub(crate) struct Memory {
    pub(crate) layout: DataLayout,
    pub(crate) objects: BTreeMap<u64, Object>,
    end: u64,
}

impl Memory {
    pub(crate) fn new(layout: DataLayout) -> Memory {
        Memory { layout, objects: BTreeMap::new(), end: 0x1000 }
    }

    /// The address of a new object with undefined content. It is aligned no better than asked.
    pub(crate) fn allocate(&mut self, size: u64, align_log2: u8) -> Result<u64> {
        let address = (self.end + GAP).next_multiple_of(2 << align_log2) + (1 << align_log2);
        if size > MAX_OBJECT || address + size > self.layout.pointer.mask() / 2 {
            return Err(Error::new("the interpreter is out of memory"));
        }
        self.end = address + size;
        self.objects.insert(
            address,
            Object { bytes: vec![Some(JUNK); size as usize], is_live: true, is_constant: false },
        );
        Ok(address)
    }

    /// The `len` bytes at `address`, which are to be written if `writes`.
    pub(crate) fn bytes(&mut self, address: u64, len: u64, align: u64, writes: bool) -> Result<&mut [Byte]> {
        let fault = |what| Error::new(format!("the access of {len} bytes at {address:#x} is {what}"));
        if len == 0 {
            return Ok(&mut []);
        }
        let found = self.objects.range_mut(..=address).next_back().filter(|(_, object)| object.is_live);
        let (start, object) = found.ok_or_else(|| fault("outside every live object"))?;
        if !address.is_multiple_of(align) {
            return Err(fault("misaligned"));
        }
        if writes && object.is_constant {
            return Err(fault("a write to a constant"));
        }
        let rest = object.bytes.get_mut((address - start) as usize..);
        rest.and_then(|rest| rest.get_mut(..len as usize)).ok_or_else(|| fault("outside every live object"))
    }

    pub(crate) fn load(&mut self, address: u64, mem: &MemInfo) -> Result<Datum> {
        let big_endian = self.layout.big_endian;
        let bytes = self.bytes(address, mem.ty.bytes().into(), mem.align(), false)?;
        let number = |part: fn(&Byte) -> u8| {
            let bytes: Vec<u8> = bytes.iter().map(part).collect();
            if big_endian { BigUint::from_bytes_be(&bytes) } else { BigUint::from_bytes_le(&bytes) }
        };
        let (bits, poison) = (number(|byte| byte.unwrap_or(0)), number(|byte| byte.map_or(0xff, |_| 0)));
        Ok(Packed { bits, poison, width: mem.ty.bits() }.take(mem.ty, big_endian))
    }

    pub(crate) fn store(&mut self, address: u64, value: &Datum, align: u64) -> Result<()> {
        let big_endian = self.layout.big_endian;
        let packed = value.packed(big_endian);
        let (bits, poison) = (packed.bits.to_bytes_le(), packed.poison.to_bytes_le());
        let bytes = self.bytes(address, value.ty.bytes().into(), align, true)?;
        for (index, byte) in bytes.iter_mut().enumerate() {
            *byte = poison
                .get(index)
                .is_none_or(|&poison| poison == 0)
                .then(|| bits.get(index).copied().unwrap_or(0));
        }
        if big_endian {
            bytes.reverse();
        }
        Ok(())
    }
}
