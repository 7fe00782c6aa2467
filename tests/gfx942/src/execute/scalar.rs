//! Scalar arithmetic and control flow.

use anyhow::{Result, bail};

use super::holds;
use crate::inst::{Control, Field, Inst, M0};
use crate::ops::{Eval, Op, Trait};
use crate::wave::{Status, Wave};

pub fn arithmetic(op: &Op, inst: &Inst, wave: &mut Wave) {
    let [a, b, c] =
        std::array::from_fn(|at| op.sources.get(at).map_or(0, |ty| ty.integer(wave.read(&inst.uses[at], 0))));
    let exact = match op.eval {
        Eval::Int(eval) => eval(a, b, c),
        Eval::Compare(relations) => holds(relations, Some(a.cmp(&b))).into(),
        _ => unreachable!("the scalar tables hold only integer operations"),
    };
    let bits = op.result.truncate(exact as u64);
    if op.is(Trait::NonZero) {
        wave.scc = bits != 0;
    } else if op.is(Trait::Carry) {
        wave.scc = !op.result.range().contains(&exact);
    } else if op.is(Trait::ChoseFirst) {
        wave.scc = exact != b;
    }
    for (at, destination) in inst.defs.iter().enumerate() {
        wave.write(destination, 0, if at == 0 && op.is(Trait::SavesExec) { b as u64 } else { bits });
    }
}

pub fn control(control: Control, inst: &Inst, wave: &mut Wave) -> Result<()> {
    let source = inst.uses.first().map(|operand| wave.read(operand, 0));
    let (value, next) = (source.unwrap_or(0), wave.pc);
    let mut result = None;
    match control {
        Control::Idle(_) | Control::Wait { .. } | Control::Message => {}
        Control::End => wave.status = Status::Ended,
        Control::Barrier => wave.status = Status::AtBarrier,
        Control::Trap => bail!("the wave trapped"),
        Control::Branch { words, when } if (value != 0) == when => {
            wave.pc = next.wrapping_add_signed(words * 4)
        }
        Control::Branch { .. } => {}
        Control::Jump => (result, wave.pc) = (Some(next), source.unwrap_or(next)),
        Control::Call { words } => (result, wave.pc) = (Some(next), next.wrapping_add_signed(words * 4)),
        Control::GetMode(field) => result = Some(field.extract(wave.mode.0)),
        Control::SetMode(field) => wave.mode.0 = field.insert(wave.mode.0, value),
        Control::MoveRelative { .. } => result = source,
        // Any value that never falls will do.
        Control::Clock => result = Some(0),
        Control::Index { operands, enable } => {
            let mut m0 = wave.scalars[M0].into();
            m0 = source.map_or(m0, |index| Field::new(0, 8).insert(m0, index));
            m0 = operands.map_or(m0, |operands| Field::new(12, 4).insert(m0, operands.into()));
            wave.scalars[M0] = m0 as u32;
            wave.is_indexing = enable.unwrap_or(wave.is_indexing);
        }
    }
    if let (Some(bits), Some(destination)) = (result, inst.defs.first()) {
        wave.write(destination, 0, bits);
    }
    Ok(())
}
