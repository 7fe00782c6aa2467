//! Building vectors and taking them apart.

use defuse_codegen::select::{Results, Selector};
use defuse_mir::{Constant, Inst, IntCond, Op, Operand, Type, Value};

use super::{Isel, row};
use crate::insts::Opcode;
use crate::insts::types::{I8X16, I64X2};
use crate::regs::{V128, class_of};

impl Isel<'_> {
    /// The immediate that is a vector of type `ty` with these `lanes`.
    pub(super) fn bytes(&mut self, ty: Type, lanes: impl IntoIterator<Item = u64>) -> Operand {
        let size = ty.lane().bytes() as usize;
        let bytes = lanes.into_iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(size));
        let bytes = bytes.map(|byte| self.at.func.int(Type::I8, byte.into())).collect();
        Operand::constant(self.at.func.constant(I8X16, Constant::Vector(bytes)))
    }

    fn on_lane(&mut self, opcode: Opcode, args: &[Value], lane: u64) -> Value {
        let inst = self.emit(opcode, args, Some(Operand::imm(lane as i32)));
        self.at.func.result(inst)
    }

    /// Starts from a constant or from the first lane everywhere, whichever leaves less to replace.
    pub(super) fn build_vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let func = &*self.at.func;
        let is_free = |lane: Value, spread: Option<Value>| {
            func.is_undefined(lane) || spread.map_or(func.as_bits(lane).is_some(), |spread| spread == lane)
        };
        let free_lanes = |spread| lanes.iter().filter(|&&lane| is_free(lane, spread)).count();
        let spread = lanes.iter().copied().find(|&lane| !is_free(lane, None));
        let spread = spread.filter(|_| free_lanes(spread) >= free_lanes(None));
        let replaced: Vec<(u64, Value)> =
            (0..).zip(lanes.iter().copied()).filter(|lane| !is_free(lane.1, spread)).collect();
        let mut vector = match spread {
            Some(lane) => self.apply(row(Op::BuildVector, 0, ty, V128), &[lane]),
            None => {
                let numbers: Vec<u64> = lanes.iter().map(|&lane| func.as_bits(lane).unwrap_or(0)).collect();
                let bytes = self.bytes(ty, numbers);
                self.at.machine_value(Opcode::V128Const, &[bytes])
            }
        };
        for (index, lane) in replaced {
            vector = self.on_lane(row(Op::InsertLane, 0, ty, V128), &[vector, lane], index);
        }
        vector
    }

    /// Selects an operation that moves lanes.
    pub(super) fn lanes(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (op, ty, args) = (func.op(inst), self.result_type(inst), func.args(inst).collect::<Vec<_>>());
        match (op, &args[..]) {
            (Op::BuildVector, _) => self.build_vector(ty, &args),
            (Op::Join, _) => self.build_vector(I64X2, &args),
            (Op::Shuffle, &[a, b, mask]) => {
                let (count, size) = (u64::from(ty.lanes()), u64::from(ty.lane().bytes()));
                let pick = |index: u64| match func.as_constant(mask) {
                    Some(Constant::Vector(picks)) => {
                        func.as_bits(picks[index as usize]).unwrap_or(0) % (2 * count)
                    }
                    _ => 0,
                };
                if let Some(insert) = func.defined_by(a, Op::InsertLane)
                    && (0..count).all(|index| Some(pick(index)) == func.as_bits(func.arg(insert, 2)))
                {
                    return self.apply(row(Op::BuildVector, 0, ty, V128), &[func.arg(insert, 1)]);
                }
                let picks: Vec<u64> = (0..16).map(|byte| pick(byte / size) * size + byte % size).collect();
                let b = if func.is_undefined(b) { a } else { b };
                let picks = self.bytes(I8X16, picks);
                let shuffle = self.emit(Opcode::I8x16Shuffle, &[a, b], Some(picks));
                self.at.func.result(shuffle)
            }
            (_, [inputs @ .., index]) => {
                let vector = func.ty(inputs[0]);
                let index = func.as_bits(*index).unwrap_or(0) % u64::from(vector.lanes());
                self.on_lane(row(op, 0, vector, class_of(ty)), inputs, index)
            }
            _ => unreachable!("the operation has inputs"),
        }
    }

    /// Lanes of 64 bits compare only as signed, which flipping their signs makes up for.
    pub(super) fn compare_lanes(&mut self, inst: Inst) -> Value {
        let (args, ty, cond) =
            (self.at.func.first_args::<2>(inst), self.arg_type(inst), self.at.func.int_cond(inst));
        if let Some(opcode) = Opcode::find(Op::ICmp, cond as u16, ty, V128) {
            return self.apply(opcode, &args);
        }
        let signed = IntCond::ALL.iter().find(|other| other.is_signed() && other.unsigned() == cond);
        let signs = self.at.func.int(ty, i64::MIN);
        let signs = self.reg(signs);
        let flipped = args.map(|arg| self.apply(Opcode::V128Xor, &[arg, signs]));
        self.apply(row(Op::ICmp, *signed.expect("it is an unsigned order") as u16, ty, V128), &flipped)
    }

    pub(super) fn split(&mut self, inst: Inst) -> Results {
        let whole = self.input(inst, 0);
        (0..2).map(|half| self.on_lane(Opcode::I64x2ExtractLane, &[whole], half)).collect()
    }

    fn is_all(&self, vector: Value, number: i64) -> bool {
        let func = &*self.at.func;
        matches!(func.as_constant(vector), Some(Constant::Vector(lanes))
            if lanes.iter().all(|&lane| func.as_signed(lane) == Some(number)))
    }

    /// An instruction for `inst` that saves another, or the 18 bytes of a constant vector.
    pub(super) fn vector_shortcut(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let func = &*self.at.func;
        let [a, b] = (func.uses(inst).len() == 2).then(|| func.first_args(inst))?;
        match func.op(inst) {
            Op::Xor if self.is_all(b, -1) => Some(self.apply(V128Not, &[a])),
            // A choice by a mask comes as `((x ^ b) & mask) ^ b`.
            Op::Xor => [(a, b), (b, a)]
                .into_iter()
                .find_map(|(change, b)| {
                    let [difference, mask] = func.first_args(self.at.sole_use_of(change, Op::And)?);
                    let [x, y] = func.first_args(self.at.sole_use_of(difference, Op::Xor)?);
                    (x == b || y == b).then_some([if x == b { y } else { x }, b, mask])
                })
                .map(|args| self.apply(V128Bitselect, &args)),
            Op::Sub if self.is_all(a, 0) => {
                let size = func.ty(a).lane().bytes().trailing_zeros() as usize;
                Some(self.apply([I8x16Neg, I16x8Neg, I32x4Neg, I64x2Neg][size], &[b]))
            }
            Op::And => {
                let (kept, not) = [(a, b), (b, a)].into_iter().find_map(|(kept, other)| {
                    Some((
                        kept,
                        self.at
                            .sole_use_of(other, Op::Xor)
                            .filter(|&xor| self.is_all(func.arg(xor, 1), -1))?,
                    ))
                })?;
                Some(self.apply(V128Andnot, &[kept, func.arg(not, 0)]))
            }
            _ => None,
        }
    }
}
