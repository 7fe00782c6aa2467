//! Vector operations, lane by lane.

use defuse_mir::{Constant, Extension, Head, IntCond, Op, Type, Value};

use super::{Legalizer, Values};

impl Legalizer<'_> {
    /// Lowers an operation that takes or gives a vector.
    pub(super) fn vector_op(&mut self, head: Head, ty: Type, args: &[Value]) -> Value {
        let lanes: Values = match (head.op, args) {
            (Op::BuildVector, _) => args.into(),
            (Op::ICmpMask | Op::FCmpMask, _) => {
                let compare =
                    Head::new(if head.op == Op::ICmpMask { Op::ICmp } else { Op::FCmp }).with_code(head.code);
                let truths = self.vector_op(compare, ty.with_lane(Type::I1), args);
                return self.vector_op(Op::SExt.into(), ty, &[truths]);
            }
            (Op::ExtractLane, &[vector, index]) => return self.extract_lane(vector, index),
            (Op::InsertLane, &[vector, lane, index]) => return self.insert_lane(vector, lane, index),
            (Op::Reduce, [start @ .., vector]) => {
                let step = Head::new(Op::from_code(head.code)).with_flags(head.flags);
                let terms = start.iter().copied().chain(self.lanes(*vector));
                return terms
                    .reduce(|so_far, lane| self.binary(step, so_far, lane))
                    .expect("a vector has a lane");
            }
            (Op::Shuffle, &[a, b, mask]) => {
                let count = self.ty(a).lanes();
                let picks = self.lanes(mask).into_iter();
                picks
                    .map(|pick| match self.func.as_bits(pick).map(|pick| pick as u32) {
                        Some(pick) if pick < count => self.lane(a, pick),
                        Some(pick) if pick < 2 * count => self.lane(b, pick - count),
                        _ => self.func.constant(ty.lane(), Constant::Undef),
                    })
                    .collect()
            }
            _ => (0..ty.lanes())
                .map(|index| {
                    let args = self.lane_of_each(args, index);
                    self.compute(head, ty.lane(), &args)
                })
                .collect(),
        };
        self.vector(ty, &lanes)
    }

    /// Lowers a vector operation with two results.
    pub(super) fn vector_op_two(&mut self, op: Op, types: [Type; 2], args: &[Value]) -> [Value; 2] {
        let mut lanes = [Values::new(), Values::new()];
        for index in 0..types[0].lanes() {
            let args = self.lane_of_each(args, index);
            let [first, second] = self.compute_two(op, &args);
            lanes[0].push(first);
            lanes[1].push(second);
        }
        [0, 1].map(|result| self.vector(types[result], &lanes[result]))
    }

    /// One lane of each vector in `args`; a scalar stands for every lane.
    fn lane_of_each(&mut self, args: &[Value], index: u32) -> Values {
        args.iter().map(|&arg| if self.ty(arg).is_vector() { self.lane(arg, index) } else { arg }).collect()
    }

    /// The constant `index`, or for one out of range any lane that `vector` has.
    fn constant_index(&self, vector: Value, index: Value) -> Option<u32> {
        self.small_constant(index).map(|index| (index % u64::from(self.ty(vector).lanes())) as u32)
    }

    fn extract_lane(&mut self, vector: Value, index: Value) -> Value {
        if let Some(index) = self.constant_index(vector, index) {
            return self.lane(vector, index);
        }
        let index = self.resize(index, self.pointer, Extension::Zero);
        let lanes = self.lanes(vector);
        (1..).zip(&lanes[1..]).fold(lanes[0], |chosen, (place, &lane)| {
            let is_here = self.icmp_imm(IntCond::Eq, index, place);
            self.select(is_here, lane, chosen)
        })
    }

    fn insert_lane(&mut self, vector: Value, lane: Value, index: Value) -> Value {
        let (ty, constant) = (self.ty(vector), self.constant_index(vector, index));
        let is_direct = self.legal.has_register(ty) && self.lane_register_type(ty.lane()).is_some();
        if let Some(index) = constant.filter(|_| is_direct) {
            let (lane, index) = (self.lane_register(lane), self.func.int(self.pointer, index.into()));
            return self.raw(Op::InsertLane, ty, &[vector, lane, index]);
        }
        let mut lanes = self.lanes(vector);
        if let Some(index) = constant {
            lanes[index as usize] = lane;
        } else {
            let index = self.resize(index, self.pointer, Extension::Zero);
            for (place, old) in (0..).zip(&mut lanes) {
                let is_here = self.icmp_imm(IntCond::Eq, index, place);
                *old = self.select(is_here, lane, *old);
            }
        }
        self.vector(ty, &lanes)
    }

    /// The register type in which a lane of type `ty` enters and leaves a vector register.
    fn lane_register_type(&self, ty: Type) -> Option<Type> {
        if self.legal.has_register(ty) { Some(ty) } else { self.legal.int_holding(ty.bits()) }
    }

    /// The vector register with these `lanes`.
    pub(super) fn build_register(&mut self, ty: Type, lanes: &[Value]) -> Value {
        if self.lane_register_type(ty.lane()).is_none() {
            let ordered: Values =
                if self.big_endian { lanes.iter().rev().copied().collect() } else { lanes.into() };
            return self.join(&ordered, ty);
        }
        let lanes: Values = lanes.iter().map(|&lane| self.lane_register(lane)).collect();
        self.raw(Op::BuildVector, ty, &lanes)
    }

    fn lane_register(&mut self, lane: Value) -> Value {
        let ty = self.ty(lane);
        if self.legal.has_register(ty) {
            return lane;
        }
        let bits = self.bitcast(lane, ty.as_int());
        self.widened(bits, Extension::None)
    }

    /// Lane number `index` of a vector register.
    pub(super) fn extract_from_register(&mut self, vector: Value, index: u32) -> Value {
        let (ty, lane) = (self.ty(vector), self.ty(vector).lane());
        let Some(register) = self.lane_register_type(lane) else {
            let place = if self.big_endian { ty.lanes() - 1 - index } else { index };
            return self.split(vector, &vec![lane; ty.lanes() as usize])[place as usize];
        };
        let index = self.func.int(self.pointer, index.into());
        let extracted = self.raw(Op::ExtractLane, register, &[vector, index]);
        if register == lane {
            return extracted;
        }
        let bits = self.narrow(lane.as_int(), extracted, Extension::Zero);
        self.bitcast(bits, lane)
    }
}
