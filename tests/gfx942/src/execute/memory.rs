//! Loads, stores and atomic operations.

use anyhow::{Context, Result, ensure};

use crate::inst::{Inst, Segment, sign_extend};
use crate::memory::{Block, LDS_APERTURE, Memory, SCRATCH_APERTURE, number};
use crate::ops::memory::Transfer;
use crate::wave::{Wave, lanes};

pub fn scalar_load(offset: i64, inst: &Inst, wave: &mut Wave, global: &mut Memory) -> Result<()> {
    let mut address = 0u64;
    for part in inst.uses.iter().map(|operand| wave.read(operand, 0)).chain([offset as u64]) {
        // The hardware drops the low bits of each part.
        ensure!(part.is_multiple_of(4), "{part:#x} in the address of a scalar load is not a multiple of 4");
        address = address.wrapping_add(part);
    }
    let bytes = global.access(address, inst.defs[0].dwords * 4, false)?;
    for (register, dword) in inst.defs[0].registers().zip(bytes.chunks(4)) {
        wave.set(register, 0, number(dword) as u32);
    }
    Ok(())
}

/// An `Action::Memory` and its instruction.
pub struct Access<'a> {
    pub segment: Segment,
    pub transfer: Transfer,
    pub addends: usize,
    pub offsets: [Option<i64>; 2],
    pub inst: &'a Inst,
}

impl Access<'_> {
    pub fn run(&self, wave: &mut Wave, global: &mut Memory, lds: &mut Block) -> Result<()> {
        lanes(wave.exec()).try_for_each(|lane| {
            self.in_lane(lane, wave, global, lds).with_context(|| format!("lane {lane}"))
        })
    }

    fn in_lane(&self, lane: usize, wave: &mut Wave, global: &mut Memory, lds: &mut Block) -> Result<()> {
        let (addends, operands) = self.inst.uses.split_at(self.addends);
        let base = addends.iter().fold(0u64, |sum, operand| sum.wrapping_add(wave.read(operand, lane)));
        // The aperture is chosen before the offset is added.
        let (segment, base) = match (self.segment, base & !0xffff_ffff) {
            (Segment::Flat, LDS_APERTURE) => (Segment::Lds, base - LDS_APERTURE),
            (Segment::Flat, SCRATCH_APERTURE) => (Segment::Scratch, base - SCRATCH_APERTURE),
            (segment, _) => (segment, base),
        };
        let (mut data, mut result) = ([0; 16], [0; 16]);
        for (dword, register) in
            data.chunks_mut(4).zip(operands.iter().flat_map(|operand| operand.registers()))
        {
            dword.copy_from_slice(&wave.get(register, lane).to_le_bytes());
        }
        let (count, writes) = (self.transfer.bytes(), !matches!(self.transfer, Transfer::Load { .. }));
        for (element, &offset) in self.offsets.iter().flatten().enumerate() {
            let address = base.wrapping_add_signed(offset);
            let bytes = match segment {
                Segment::Lds => lds.access((address as u32).into(), count, writes),
                Segment::Scratch => wave.scratch[lane].access(address as i64, count, writes),
                Segment::Flat | Segment::Global => global.access(address, count, writes),
            }?;
            let start = element * count;
            match self.transfer {
                Transfer::Load { signed, field, .. } if count < 4 => {
                    let bits = if signed {
                        sign_extend(number(bytes), count as u32 * 8) as u64
                    } else {
                        number(bytes)
                    };
                    result[..8].copy_from_slice(&field.insert(0, bits).to_le_bytes());
                }
                Transfer::Load { .. } => result[start..][..count].copy_from_slice(bytes),
                Transfer::Store { shift, .. } => {
                    bytes.copy_from_slice(&data[start + shift as usize / 8..][..count])
                }
                Transfer::Atomic { ty, update, .. } => {
                    ensure!(
                        address.is_multiple_of(count as u64),
                        "the atomic access at {address:#x} is not aligned"
                    );
                    ensure!(segment != Segment::Scratch, "an atomic access to scratch has no effect");
                    let [old, a, b] = [&*bytes, &data[..count], &data[count..][..count]]
                        .map(|bytes| ty.integer(number(bytes)));
                    result[..count].copy_from_slice(bytes);
                    bytes.copy_from_slice(&update(ty, old, a, b).to_le_bytes()[..count]);
                }
            }
        }
        for (register, dword) in
            self.inst.defs.iter().flat_map(|operand| operand.registers()).zip(result.chunks(4))
        {
            wave.set(register, lane, number(dword) as u32);
        }
        Ok(())
    }
}
