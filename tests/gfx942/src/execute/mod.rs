//! What instructions do. Each takes effect at once; `rules` checks that no program could tell.

mod lanes;
pub mod matrix;
mod memory;
mod scalar;
mod vector;

use std::cmp::Ordering;

use anyhow::{Result, ensure};

use crate::inst::{AGPR0, Action, Control, Inst, M0, Operand, Place, REGISTERS, VGPR0};
use crate::memory::{Block, Memory};
use crate::wave::Wave;

pub fn execute(inst: &Inst, wave: &mut Wave, global: &mut Memory, lds: &mut Block) -> Result<()> {
    match inst.action {
        Action::Control(control) => scalar::control(control, inst, wave)?,
        Action::Scalar(op) => scalar::arithmetic(&op, inst, wave),
        Action::Vector(op, modifiers) => vector::execute(&op, &modifiers, inst, wave)?,
        Action::Matrix { shape, broadcast, block, pattern } => {
            shape.multiply(broadcast, block, pattern, inst, wave)
        }
        Action::ScalarLoad { offset } => memory::scalar_load(offset, inst, wave, global)?,
        Action::Memory { segment, transfer, addends, offsets } => {
            memory::Access { segment, transfer, addends, offsets, inst }.run(wave, global, lds)?;
        }
        Action::Swizzle { pattern } => lanes::swizzle(pattern, inst, wave)?,
        Action::Permute { offset, backward } => lanes::permute(offset, backward, inst, wave),
        Action::CacheControl => {}
    }
    Ok(())
}

/// The instruction with the registers that it really names, if M0 offsets any.
pub fn indexed(inst: &Inst, wave: &Wave) -> Result<Option<Inst>> {
    let m0 = wave.scalars[M0] as usize;
    // Bits 0 to 2 stand for the sources, and bit 3 for the destination.
    let (which, by, file) = match inst.action {
        Action::Control(Control::MoveRelative { source }) => (if source { 1 } else { 8 }, m0, 0..VGPR0),
        Action::Vector(..) if wave.is_indexing => (m0 >> 12, m0 & 0xff, VGPR0..REGISTERS),
        _ => return Ok(None),
    };
    let mut inst = inst.clone();
    let shift = |bit: usize, operand: &mut Operand| {
        if let Place::Register(first) = &mut operand.place
            && which >> bit & 1 != 0
            && file.contains(first)
        {
            let end = if *first < AGPR0 { file.end.min(AGPR0) } else { file.end };
            *first += by;
            ensure!(*first + operand.dwords <= end, "the index {by} is past the last register");
        }
        Ok(())
    };
    inst.uses.iter_mut().take(3).enumerate().try_for_each(|(bit, operand)| shift(bit, operand))?;
    shift(3, &mut inst.defs[0])?;
    Ok(Some(inst))
}

/// Whether a relation is among those of an `Eval::Compare`.
fn holds(relations: u32, order: Option<Ordering>) -> bool {
    relations >> order.map_or(3, |order| order as i32 + 1) & 1 != 0
}
