//! Vector arithmetic, with its modifiers.

use anyhow::{Result, ensure};

use super::holds;
use super::lanes::dpp_source;
use crate::float;
use crate::inst::{Inst, LANES, Modifiers, Operand, Ty};
use crate::ops::{Eval, Op, Trait};
use crate::wave::{Mode, Wave, lanes};

pub fn execute(op: &Op, modifiers: &Modifiers, inst: &Inst, wave: &mut Wave) -> Result<()> {
    let (exec, destination) = (wave.exec(), &inst.defs[0]);
    // These two ignore EXEC.
    if let Eval::ReadLane | Eval::WriteLane = op.eval {
        let lane = inst.uses.get(1).map_or(exec.trailing_zeros().into(), |select| wave.read(select, 0));
        let lane = lane as usize % LANES;
        wave.write(destination, lane, wave.read(&inst.uses[0], lane));
        return Ok(());
    }
    ensure!(!op.result.is_float() || wave.mode.rounds_to_nearest(), "only rounding to nearest is emulated");

    // A lane may read another's register, so all read before any writes.
    let (mut results, mut written, mut flags) = ([0; LANES], 0, 0);
    for lane in lanes(exec) {
        let mut raw = [0; 4];
        for ((bits, operand), &ty) in raw.iter_mut().zip(&inst.uses).zip(op.sources) {
            *bits = if ty == Ty::Mask { wave.read(operand, 0) >> lane & 1 } else { wave.read(operand, lane) };
        }
        if let Some(dpp) = modifiers.dpp {
            let source = dpp_source(dpp.control, lane)?.filter(|&source| exec >> source & 1 != 0);
            let is_enabled = dpp.rows >> (lane / 16) & dpp.banks >> (lane / 4 % 4) & 1 != 0;
            if !is_enabled || source.is_none() && !dpp.zero_out_of_range {
                continue;
            }
            raw[0] = source.map_or(0, |source| wave.read(&inst.uses[0], source));
        }
        let mut operation =
            Operation { op, modifiers, uses: &inst.uses, mode: wave.mode, raw, lane, upper: false };
        let (mut bits, flag) = operation.evaluate();
        if op.is(Trait::Packed) {
            operation.upper = true;
            bits |= operation.evaluate().0 << op.result.bits();
        }
        results[lane] = bits;
        written |= 1 << lane;
        flags |= u64::from(flag) << lane;
    }
    for lane in lanes(written).filter(|_| destination.is_vector()) {
        let old = wave.read(destination, lane);
        wave.write(
            destination,
            lane,
            destination.field.insert(if modifiers.preserve { old } else { 0 }, results[lane]),
        );
        if let Eval::Swap = op.eval {
            wave.write(&inst.defs[1], lane, old);
        }
    }
    for mask in inst.defs.iter().filter(|operand| !operand.is_vector()) {
        wave.write(mask, 0, flags);
    }
    Ok(())
}

/// What one lane does, or one half of it in a packed instruction.
struct Operation<'a> {
    op: &'a Op,
    modifiers: &'a Modifiers,
    uses: &'a [Operand],
    mode: Mode,
    raw: [u64; 4],
    lane: usize,
    upper: bool,
}

impl Operation<'_> {
    /// A source's type, and its bits after the modifiers.
    fn source(&self, at: usize) -> (Ty, u64) {
        let Some(&ty) = self.op.sources.get(at) else { return (Ty::U32, 0) };
        let operand = &self.uses[at];
        let (field, negate) = if self.upper { operand.upper } else { (operand.field, operand.negate) };
        let ty = if self.op.is(Trait::Mixed) && field.width == 16 { Ty::F16 } else { ty };
        let sign = |wanted: bool| u64::from(wanted) << (ty.bits() - 1);
        (ty, field.extract(self.raw[at]) & !sign(operand.absolute) ^ sign(negate))
    }

    fn integer(&self, at: usize) -> i128 {
        let (ty, bits) = self.source(at);
        ty.integer(bits)
    }

    fn keeps_denormals(&self, ty: Ty) -> (bool, bool) {
        let never = ty == Ty::F32 && self.op.is(Trait::Transcendental);
        if never { (false, false) } else { self.mode.keeps_denormals(ty) }
    }

    fn unflushed(&self, at: usize) -> f64 {
        let (ty, bits) = self.source(at);
        if ty.is_float() { float::value(ty, bits) } else { ty.integer(bits) as i64 as f64 }
    }

    fn real(&self, at: usize) -> f64 {
        let (ty, value) = (self.source(at).0, self.unflushed(at));
        if ty.is_float() && !self.keeps_denormals(ty).0 { float::flush(ty, value) } else { value }
    }

    fn real_result(&self, mut value: f64) -> u64 {
        let ty = self.op.result;
        if !ty.is_float() {
            return ty.truncate(ty.saturate((value as i64).into()) as u64);
        }
        if !self.keeps_denormals(ty).1 {
            // The hardware ignores the output scale in IEEE mode, and where denormals are kept.
            if !self.mode.is_ieee() {
                value *= [1.0, 2.0, 4.0, 0.5][self.modifiers.output_scale as usize];
            }
            value = float::flush(ty, float::round(ty, value));
        }
        if self.modifiers.clamp && (!value.is_nan() || self.mode.clamps_nan_to_zero()) {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        float::bits(ty, value)
    }

    /// The result, and the lane's bit of a mask.
    fn evaluate(&self) -> (u64, bool) {
        let ty = self.op.result;
        let bits = match self.op.eval {
            Eval::Int(eval) => {
                let exact = eval(self.integer(0), self.integer(1), self.integer(2));
                let result = if self.modifiers.clamp { ty.saturate(exact) } else { exact };
                return (ty.truncate(result as u64), !ty.range().contains(&exact));
            }
            Eval::Compare(relations) if self.op.sources[0].is_float() => {
                return (0, holds(relations, self.real(0).partial_cmp(&self.real(1))));
            }
            Eval::Compare(relations) => {
                return (0, holds(relations, Some(self.integer(0).cmp(&self.integer(1)))));
            }
            Eval::Class => {
                return (0, self.integer(1) >> float::class(self.op.sources[0], self.unflushed(0)) & 1 != 0);
            }
            Eval::DivScale => {
                let (value, scaled) = float::div_scale(ty, self.real(0), self.real(1), self.real(2));
                return (float::bits(ty, value), scaled);
            }
            Eval::DivFmas => self.real_result(float::div_fmas(
                ty,
                [0, 1, 2].map(|at| self.unflushed(at)),
                self.raw[3] != 0,
            )),
            Eval::Float(eval) => self.real_result(eval(self.real(0), self.real(1), self.real(2))),
            Eval::Pack(convert) => convert(self.real(0)) & 0xffff | (convert(self.real(1)) & 0xffff) << 16,
            Eval::DotOfHalves => {
                let product = |shift: u32| {
                    float::value(Ty::F16, self.raw[0] >> shift) * float::value(Ty::F16, self.raw[1] >> shift)
                };
                self.real_result(product(0) + product(16) + self.real(2))
            }
            Eval::CountBelow(first) => {
                let below = self.integer(0) << first & ((1 << self.lane) - 1);
                ty.truncate(u64::from(below.count_ones()) + self.integer(1) as u64)
            }
            Eval::Swap | Eval::ReadLane | Eval::WriteLane => self.raw[0],
        };
        (bits, false)
    }
}
