//! Moves lanes into, out of and between vectors.
//!
//! Instructions number lanes from the most significant end, so lane 0 of the program is their last.

use defuse_codegen::select::Selector;
use defuse_mir::{Constant, Inst, Op, Operand, Type, Value};
use smallvec::SmallVec;

use super::Isel;
use crate::features::Isa;
use crate::insts::Opcode::*;

/// For each byte of a result, its index in two vectors one after the other, if it matters.
type Picks = [Option<u32>; 16];

impl Isel<'_> {
    pub(super) fn move_lanes(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (args, ty): (SmallVec<[Value; 16]>, _) = (func.args(inst).collect(), func.ty(func.result(inst)));
        let index = || func.as_bits(args[args.len() - 1]).expect("a legal index is a constant") as u32;
        match func.op(inst) {
            Op::Join => self.build_vector(Type::I64.vector(2), &args),
            Op::BuildVector => self.build_vector(ty, &args),
            Op::ExtractLane => self.extract_lane(args[0], index()),
            Op::InsertLane => self.insert_lanes(inst, ty),
            _ => self.shuffle(ty, args[0], args[1], args[2]),
        }
    }

    /// The low or, if `half` is 1, the high 64 bits of the register `vector`.
    pub(super) fn doubleword(&mut self, vector: Value, half: u32) -> Value {
        if half == 0 && self.features.has(Isa::Power9) {
            return self.compute(Mfvsrld, &[vector]);
        }
        let raised = if half == 0 { self.swap_halves(vector) } else { vector };
        self.compute(Mfvsrd, &[raised])
    }

    fn extract_lane(&mut self, vector: Value, index: u32) -> Value {
        let ty = self.at.func.ty(vector);
        let (vector, bits) = (self.reg(vector), ty.lane_bits());
        match ty.lane() {
            Type::F64 => self.with_immediates(TakeDouble, vector, &[2 - 2 * i64::from(index)]),
            Type::F32 => {
                let first = if index == 3 {
                    vector
                } else {
                    self.with_immediates(Vspltw, vector, &[3 - i64::from(index)])
                };
                self.compute(Xscvspdpn, &[first])
            }
            Type::I64 => self.doubleword(vector, index),
            _ => {
                let half = self.doubleword(vector, index * bits / 64);
                self.with_immediates(Rldicl, half, &[-i64::from(index * bits) & 63, 64 - i64::from(bits)])
            }
        }
    }

    fn splat(&mut self, lane: Type, value: Value) -> Value {
        let is_power9 = self.features.has(Isa::Power9);
        match lane {
            Type::F64 => self.compute(JoinDoubles, &[value, value]),
            Type::F32 => {
                let first = self.compute(Xscvdpspn, &[value]);
                self.with_immediates(Vspltw, first, &[0])
            }
            Type::I64 => self.join_doublewords(value, value),
            Type::I32 if is_power9 => self.compute(Mtvsrws, &[value]),
            _ => {
                let (moved, size) = (self.compute(Mtvsrd, &[value]), lane.bytes().ilog2());
                self.with_immediates(Vspltb.twin(size), moved, &[(8 >> size) - 1])
            }
        }
    }

    fn join_doublewords(&mut self, low: Value, high: Value) -> Value {
        if self.features.has(Isa::Power9) {
            return self.compute(Mtvsrdd, &[high, low]);
        }
        let first = self.compute(Mtvsrd, &[high]);
        let second = if low == high { first } else { self.compute(Mtvsrd, &[low]) };
        self.at.machine_value(Xxpermdi, &[first.into(), second.into(), 0.into()])
    }

    pub(super) fn build_vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let (func, bits) = (&*self.at.func, ty.lane_bits());
        let mut defined = lanes.iter().copied().filter(|&lane| !func.is_undefined(lane));
        let Some(first) = defined.next() else { return self.quadword(0) };
        let number = |lane| func.as_bits(if func.is_undefined(lane) { first } else { lane });
        let known = lanes
            .iter()
            .rev()
            .try_fold(0u128, |all, &lane| Some(all << bits | u128::from(number(lane)? & ty.mask())));
        if let Some(known) = known {
            return self.quadword(known);
        }
        if defined.all(|lane| lane == first) {
            return self.splat(ty.lane(), first);
        }
        if ty.lane() == Type::F64 {
            return self.compute(JoinDoubles, &[lanes[1], lanes[0]]);
        }
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let [low, high] = [low, high].map(|half| {
            let first = self.scalar_bits(half[0], ty.lane());
            (1..).zip(&half[1..]).fold(first, |packed, (index, &lane)| {
                let lane = self.scalar_bits(lane, ty.lane());
                self.insert(Rldimi, packed, lane, &[index * i64::from(bits), 0])
            })
        });
        self.join_doublewords(low, high)
    }

    /// The insertion `inst`, together with those before it that nothing else reads.
    fn insert_lanes(&mut self, inst: Inst, ty: Type) -> Value {
        let mut lanes: SmallVec<[Option<Value>; 16]> = smallvec::smallvec![None; ty.lanes() as usize];
        let (mut next, mut base) = (Some(inst), self.at.func.arg(inst, 0));
        while let Some([vector, lane, index]) = next.map(|inst| self.at.func.first_args(inst)) {
            lanes[self.at.func.as_bits(index).expect("a legal index is a constant") as usize]
                .get_or_insert(lane);
            (next, base) = (self.at.sole_use_of(vector, Op::InsertLane), vector);
        }
        let undefined = self.at.func.constant(ty.lane(), Constant::Undef);
        let inserted: SmallVec<[Value; 16]> = lanes.iter().map(|lane| lane.unwrap_or(undefined)).collect();
        let inserted = self.build_vector(ty, &inserted);
        if self.at.func.is_undefined(base) || !lanes.contains(&None) {
            return inserted;
        }
        let size = ty.lane().bytes();
        let picks = std::array::from_fn(|byte| {
            Some(byte as u32 + 16 * u32::from(lanes[byte / size as usize].is_some()))
        });
        let base = self.reg(base);
        self.permute([base, inserted], picks)
    }

    fn shuffle(&mut self, ty: Type, a: Value, b: Value, mask: Value) -> Value {
        let func = &*self.at.func;
        let (size, count) = (ty.lane().bytes(), u64::from(ty.lanes()));
        let pick = |lane: usize| match func.as_constant(mask)? {
            Constant::Vector(picks) => func.as_bits(picks[lane]).filter(|&pick| pick < 2 * count),
            _ => None,
        };
        let is_alone = a == b || func.is_undefined(b);
        let picks: Picks = std::array::from_fn(|byte| {
            let index = pick(byte / size as usize)? as u32 * size + byte as u32 % size;
            Some(if is_alone { index % 16 } else { index })
        });
        // A splat of what was just inserted needs no vector to start from.
        if let Some([_, lane, index]) =
            func.defined_by(a, Op::InsertLane).map(|insert| func.first_args(insert))
            && picks.iter().flatten().all(|&byte| Some(u64::from(byte / size)) == func.as_bits(index))
        {
            return self.build_vector(ty, &vec![lane; count as usize]);
        }
        let first = self.reg(a);
        let second = if is_alone { first } else { self.reg(b) };
        self.permute([first, second], picks)
    }

    fn permute(&mut self, sources: [Value; 2], picks: Picks) -> Value {
        let [a, b] = sources;
        let period = if a == b { 16 } else { 32 };
        let follows = |pattern: &dyn Fn(u32) -> u32| {
            (0..).zip(picks).all(|(byte, pick)| pick.is_none_or(|pick| pick == pattern(byte) % period))
        };
        let first_in = |bytes: std::ops::Range<u32>| {
            bytes.into_iter().find_map(|byte| Some((byte, picks[byte as usize]?)))
        };
        let Some((place, first)) = first_in(0..16) else { return a };
        let halves = [0..8, 8..16].map(|bytes| first_in(bytes).map_or(0, |found| found.1 / 8));
        if follows(&|byte| halves[byte as usize / 8] * 8 + byte % 8) {
            let [low, high] = halves.map(|half| Operand::value(sources[half as usize / 2]));
            return self.at.machine_value(
                Xxpermdi,
                &[high, low, Operand::imm((!halves[1] as i32 & 1) << 1 | !halves[0] as i32 & 1)],
            );
        }
        for size in 0..3 {
            let bytes = 1 << size;
            if follows(&|byte| first / bytes * bytes + byte % bytes) {
                let lane = (15 - first % 16) / bytes;
                return self.with_immediates(Vspltb.twin(size), sources[first as usize / 16], &[lane.into()]);
            }
            if follows(&|byte| byte / bytes * 2 * bytes + byte % bytes) {
                return self.compute(Vpkuhum.twin(size), &[b, a]);
            }
            for (opcode, start) in [(Vmrglb, 0), (Vmrghb, 8)] {
                if follows(&|byte| start + byte / bytes / 2 * bytes + byte % bytes + byte / bytes % 2 * 16) {
                    return self.compute(opcode.twin(size), &[b, a]);
                }
            }
        }
        let shift = (first + period - place) % period;
        if (1..16).contains(&shift) && follows(&|byte| byte + shift) {
            return self.at.machine_value(Vsldoi, &[b.into(), a.into(), Operand::imm(16 - shift as i32)]);
        }
        let control = self.quadword(u128::from_le_bytes(picks.map(|pick| 31 - pick.unwrap_or(0) as u8)));
        self.compute(Vperm, &[b, a, control])
    }
}
