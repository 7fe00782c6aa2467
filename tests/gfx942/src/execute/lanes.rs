//! Moving data between lanes.

use anyhow::{Result, bail, ensure};

use crate::inst::{Inst, LANES, Operand};
use crate::wave::{Wave, lanes};

fn within_quad(selects: u32, lane: usize) -> usize {
    lane & !3 | selects as usize >> (lane % 4 * 2) & 3
}

/// The lane from which `lane` reads, unless that is out of range.
pub fn dpp_source(control: u32, lane: usize) -> Result<Option<usize>> {
    let (row, column, count) = (lane & !15, lane & 15, control as usize & 15);
    Ok(match control {
        ..=0xff => Some(within_quad(control, lane)),
        0x101..=0x10f => (column + count < 16).then_some(lane + count),
        0x111..=0x11f => column.checked_sub(count).map(|column| row + column),
        0x121..=0x12f => Some(row + (column + 16 - count) % 16),
        0x130 => (lane + 1 < LANES).then_some(lane + 1),
        0x134 => Some((lane + 1) % LANES),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + LANES - 1) % LANES),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..0x160 => Some(row + count),
        _ => bail!("DPP control {control:#x} is reserved"),
    })
}

/// What each lane offers to the others: 0 if it is inactive.
fn offered(operand: &Operand, wave: &Wave) -> [u64; LANES] {
    std::array::from_fn(|lane| wave.read(operand, lane) * (wave.exec() >> lane & 1))
}

pub fn swizzle(pattern: u32, inst: &Inst, wave: &mut Wave) -> Result<()> {
    ensure!(pattern < 0xc000, "the rotating and FFT swizzles are not emulated");
    let values = offered(&inst.uses[0], wave);
    let [and, or, xor] = [0, 5, 10].map(|low| pattern as usize >> low & 31);
    for lane in lanes(wave.exec()) {
        let source =
            if pattern >= 0x8000 { within_quad(pattern, lane) } else { lane & 32 | (lane & and | or) ^ xor };
        wave.write(&inst.defs[0], lane, values[source]);
    }
    Ok(())
}

pub fn permute(offset: u32, backward: bool, inst: &Inst, wave: &mut Wave) {
    let (values, mut results) = (offered(&inst.uses[1], wave), [0; LANES]);
    for lane in lanes(wave.exec()) {
        let other = (wave.read(&inst.uses[0], lane) + u64::from(offset)) as usize / 4 % LANES;
        let (to, from) = if backward { (lane, other) } else { (other, lane) };
        results[to] = values[from];
    }
    for lane in lanes(wave.exec()) {
        wave.write(&inst.defs[0], lane, results[lane]);
    }
}
