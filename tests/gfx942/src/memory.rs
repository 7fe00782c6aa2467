//! Global memory: allocations that lie far apart, so that a stray address hits none.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

/// Flat addresses with these upper halves are in LDS and in scratch.
pub const LDS_APERTURE: u64 = 0x1_0000 << 32;
pub const SCRATCH_APERTURE: u64 = 0x2_0000 << 32;

const SPACING_BITS: u32 = 34;
/// A compiler may widen a load within its alignment, so reads may run on to a multiple of this.
const READ_GRANULE: usize = 16;

/// What memory holds before it is written. It is the same in every run.
pub fn junk(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

/// Bytes with bounds: an allocation, a work-group's LDS or a lane's scratch.
#[derive(Clone)]
pub struct Block {
    name: &'static str,
    bytes: Vec<u8>,
    length: usize,
    writable: Vec<Range<usize>>,
}

impl Block {
    pub fn new(name: &'static str, mut bytes: Vec<u8>) -> Self {
        let length = bytes.len();
        bytes.extend(junk(length.next_multiple_of(READ_GRANULE) - length));
        Self { name, bytes, length, writable: std::iter::once(0..length).collect() }
    }

    pub fn writable_only_in(self, writable: Vec<Range<usize>>) -> Self {
        Self { writable, ..self }
    }

    pub fn access(&mut self, offset: i64, count: usize, writes: bool) -> Result<&mut [u8]> {
        let (name, length) = (self.name, self.length);
        let limit = if writes { length } else { self.bytes.len() };
        let range =
            usize::try_from(offset).map(|start| start..start + count).ok().filter(|range| range.end <= limit);
        let range = range.with_context(|| {
            format!("out of bounds: {count} bytes at offset {offset} of {name}, which has {length}")
        })?;
        ensure!(
            !writes || self.writable.iter().any(|part| part.start <= range.start && range.end <= part.end),
            "offset {offset} of {name} is read-only"
        );
        Ok(&mut self.bytes[range])
    }
}

#[derive(Default)]
pub struct Memory {
    blocks: Vec<(u64, Block)>,
}

impl Memory {
    /// Where the next block will lie. It straddles a multiple of 4 GiB if it can, which exposes a lost carry.
    pub fn next_address(&self, length: usize, alignment: usize) -> u64 {
        ((self.blocks.len() as u64 + 1) << SPACING_BITS) - (length / 2 / alignment * alignment) as u64
    }

    pub fn allocate(&mut self, block: Block, alignment: usize) -> u64 {
        let address = self.next_address(block.length, alignment);
        self.blocks.push((address, block));
        address
    }

    pub fn access(&mut self, address: u64, count: usize, writes: bool) -> Result<&mut [u8]> {
        let nearest = (address >> (SPACING_BITS - 1)).div_ceil(2).wrapping_sub(1);
        let (base, block) = self
            .blocks
            .get_mut(nearest as usize)
            .with_context(|| format!("out of bounds: nothing is at address {address:#x}"))?;
        block.access(address.wrapping_sub(*base) as i64, count, writes)
    }
}

/// The little-endian number in up to eight bytes.
pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
