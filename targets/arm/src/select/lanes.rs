//! Builds vectors, takes them apart and rearranges their lanes.

use defuse_codegen::select::Selector;
use defuse_mir::{Constant, Inst, Op, Operand, Type, Value};
use smallvec::SmallVec;

use super::Isel;
use super::vector::lane_size;
use crate::fields::splat_immediate;
use crate::insts::Opcode::*;
use crate::regs::{DPR, QPR};

/// For each lane or byte of a result, where it comes from, if that matters.
type Picks = SmallVec<[Option<u32>; 16]>;

/// Whether every pick that matters is what `expected` gives for its place.
fn follows(picks: &Picks, expected: impl Fn(u32) -> u32) -> bool {
    (0..).zip(picks).all(|(place, pick)| pick.is_none_or(|pick| pick == expected(place)))
}

impl Isel<'_> {
    /// The `q` register of two `d` registers.
    pub(super) fn join_halves(&mut self, halves: [Value; 2]) -> Value {
        let (halves, whole) = (halves.map(|half| self.reg(half)), self.at.func.new_reg_value(QPR));
        self.at.define(Op::Join, &[whole], &halves);
        whole
    }

    pub(super) fn split_halves(&mut self, whole: Value) -> [Value; 2] {
        let (whole, halves) = (self.reg(whole), [(); 2].map(|()| self.at.func.new_reg_value(DPR)));
        self.at.define(Op::Split, &halves, &[whole]);
        halves
    }

    /// The `d` register with `bits`.
    fn double_word(&mut self, bits: u64) -> Value {
        match splat_immediate(bits as u32).filter(|_| bits >> 32 == bits & 0xffff_ffff) {
            Some(field) => self.at.machine_value(VsplatD, &[Operand::imm(field as i32)]),
            None => {
                let constant = self.at.func.constant(Type::F64, Constant::Bits(bits));
                self.reg(constant)
            }
        }
    }

    pub(super) fn vector_constant(&mut self, vector: Value) -> Value {
        let func = &*self.at.func;
        let (Some(Constant::Vector(lanes)), ty) = (func.as_constant(vector), func.ty(vector)) else {
            unreachable!("it is a vector")
        };
        let lanes: SmallVec<[Value; 16]> = lanes[..].into();
        if lanes.iter().any(|&lane| func.as_bits(lane).is_none() && !func.is_undefined(lane)) {
            return self.build_vector(ty, &lanes);
        }
        let bits = lanes
            .iter()
            .rev()
            .fold(0u128, |bits, &lane| bits << ty.lane_bits() | u128::from(func.as_bits(lane).unwrap_or(0)));
        let is_splat = (0..ty.bits()).step_by(32).all(|start| (bits >> start) as u32 == bits as u32);
        match splat_immediate(bits as u32) {
            Some(field) if is_splat => self.neon(VsplatD, ty, &[], &[Operand::imm(field as i32)]),
            _ if ty.bits() == 64 => self.double_word(bits as u64),
            _ if is_splat => {
                let word = self.integer(bits as i32);
                self.neon(VdupD, ty, &[word], &[lane_size(Type::I32)])
            }
            _ => {
                let halves = [0, 64].map(|start| self.double_word((bits >> start) as u64));
                self.join_halves(halves)
            }
        }
    }

    /// `lane`, which has at most 32 bits, in a core register.
    fn in_core(&mut self, lane: Value) -> Value {
        match self.number(lane) {
            Some(bits) => self.integer(bits),
            None if self.at.func.ty(lane) == Type::F32 => self.compute(VmovCoreFromS, &[lane]),
            None => self.reg(lane),
        }
    }

    fn build_vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        match *lanes {
            [only] => self.reg(only),
            [low, high] if ty.lane_bits() == 64 => self.join_halves([low, high]),
            _ if lanes.iter().all(|&lane| lane == lanes[0]) => {
                let lane = self.in_core(lanes[0]);
                self.neon(VdupD, ty, &[lane], &[lane_size(ty)])
            }
            _ if ty.lane_bits() == 32 => {
                let words: SmallVec<[Value; 4]> = lanes.iter().map(|&lane| self.in_core(lane)).collect();
                self.join_words(&words)
            }
            _ => {
                let start = self.at.func.constant(ty, Constant::Undef);
                let start = self.reg(start);
                (0..)
                    .zip(lanes)
                    .fold(start, |vector, (index, &lane)| self.insert_lane(ty, vector, lane, index))
            }
        }
    }

    fn insert_lane(&mut self, ty: Type, vector: Value, lane: Value, index: i32) -> Value {
        match (ty.lane_bits(), ty.lanes()) {
            _ if self.at.func.is_undefined(lane) => self.reg(vector),
            (64, 1) => self.reg(lane),
            (64, _) => {
                let mut halves = self.split_halves(vector);
                halves[index as usize] = lane;
                self.join_halves(halves)
            }
            _ => {
                let lane = self.in_core(lane);
                self.neon(VsetLaneD, ty, &[vector, lane], &[index.into(), lane_size(ty)])
            }
        }
    }

    fn extract_lane(&mut self, vector: Value, index: i32) -> Value {
        let ty = self.at.func.ty(vector);
        match (ty.lane_bits(), ty.lanes()) {
            (64, 1) => self.reg(vector),
            (64, _) => self.split_halves(vector)[index as usize],
            _ => {
                let word = self.neon(VgetLaneD, ty, &[vector], &[index.into(), lane_size(ty)]);
                if ty.lane() == Type::F32 { self.compute(VmovSFromCore, &[word]) } else { word }
            }
        }
    }

    pub(super) fn move_lanes(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (args, ty): (SmallVec<[Value; 16]>, _) = (func.args(inst).collect(), func.ty(func.result(inst)));
        let index = self.number(args[args.len() - 1]).unwrap_or_default();
        match func.op(inst) {
            Op::BuildVector => self.build_vector(ty, &args),
            Op::InsertLane => self.insert_lane(ty, args[0], args[1], index),
            Op::ExtractLane => self.extract_lane(args[0], index),
            _ => self.shuffle(ty, [args[0], args[1]], args[2]),
        }
    }

    fn shuffle(&mut self, ty: Type, sources: [Value; 2], mask: Value) -> Value {
        let (count, func) = (ty.lanes(), &*self.at.func);
        let picks: Picks = match func.as_constant(mask) {
            Some(Constant::Vector(lanes)) => {
                lanes.iter().map(|&lane| func.as_bits(lane).map(|pick| pick as u32 % (2 * count))).collect()
            }
            _ => Picks::new(),
        };
        let Some((place, first)) = (0..).zip(&picks).find_map(|(place, pick)| Some((place, (*pick)?))) else {
            return self.reg(sources[0]);
        };
        let source = sources[(first / count) as usize];
        if ty.lane_bits() < 64 && follows(&picks, |_| first) {
            if let Some(insert) = func
                .defined_by(source, Op::InsertLane)
                .filter(|&insert| self.number(func.arg(insert, 2)) == Some((first % count) as i32))
            {
                let lane = self.in_core(func.arg(insert, 1));
                return self.neon(VdupD, ty, &[lane], &[lane_size(ty)]);
            }
            let (index, per_half) = (first % count, 64 / ty.lane_bits());
            let half = if ty.bits() == 128 {
                self.split_halves(source)[(index / per_half) as usize]
            } else {
                source
            };
            return self.neon(
                VdupLaneD,
                ty,
                &[half],
                &[Operand::imm((index % per_half) as i32), lane_size(ty)],
            );
        }
        let start = (first + 2 * count - place) % (2 * count);
        let (base, skipped) =
            (first / count * count, Operand::imm((start % count * ty.lane().bytes()) as i32));
        if follows(&picks, |place| (start + place) % (2 * count)) {
            let half = (start / count) as usize;
            return self.neon(VextD, ty, &[sources[half], sources[1 - half]], &[skipped]);
        }
        if follows(&picks, |place| base + (start + place) % count) {
            return self.neon(VextD, ty, &[source, source], &[skipped]);
        }
        if ty.lane_bits() < 64 && follows(&picks, |place| base + count - 1 - place) {
            let reversed = self.neon(Vrev64D, ty, &[source], &[lane_size(ty)]);
            return if ty.bits() == 128 {
                self.neon(VextD, ty, &[reversed, reversed], &[8.into()])
            } else {
                reversed
            };
        }
        let size = ty.lane().bytes();
        let bytes: Picks = picks
            .iter()
            .flat_map(|pick| (0..size).map(move |byte| pick.map(|pick| pick * size + byte)))
            .collect();
        self.look_up(ty, sources, &bytes)
    }

    /// Any rearrangement of bytes, by table look-ups in 16 bytes at a time.
    fn look_up(&mut self, ty: Type, sources: [Value; 2], bytes: &Picks) -> Value {
        let tables = if ty.bits() == 128 { sources } else { [self.join_halves(sources); 2] };
        let halves: SmallVec<[Value; 2]> = (bytes.chunks(8))
            .map(|bytes| {
                let mut found = None;
                for (table, start) in tables
                    .into_iter()
                    .zip([0, 16])
                    .filter(|table| table.1 == 0 || bytes.iter().any(|&byte| byte >= Some(16)))
                {
                    // An index past the table gives zero, or with `vtbx` leaves the byte as it is.
                    let index = |byte: &Option<u32>| byte.unwrap_or(0).wrapping_sub(start) as u8;
                    let indices = self.double_word(
                        bytes.iter().rev().fold(0, |all, byte| all << 8 | u64::from(index(byte))),
                    );
                    found = Some(match found {
                        None => self.compute(Vtbl, &[table, indices]),
                        Some(so_far) => self.compute(Vtbx, &[so_far, table, indices]),
                    });
                }
                found.expect("the first table is always read")
            })
            .collect();
        if let [low, high] = halves[..] { self.join_halves([low, high]) } else { halves[0] }
    }
}
