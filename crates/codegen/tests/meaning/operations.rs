//! The random instructions of a random program. None has undefined behaviour, or a result that a pass
//! may choose: such results are made poison or given one form.

use defuse_mir::{
    AtomicOp, Constant, Flags, FloatCond, Head, IntCond, MathFn, MemInfo, Op, Ordering, Type, Value,
};

use crate::generate::{FLOATS, Generator};

impl Generator {
    pub fn computation(&mut self) {
        let ty = self.usual_type();
        let result = match self.rng.u32(..12) {
            0 => self.reinterpretation(ty),
            1 => {
                let shape = self.pick(&[Type::I1, ty.with_lane(Type::I1)]);
                let (condition, a, b) =
                    (self.value(shape), self.value_or_constant(ty), self.value_or_constant(ty));
                self.at().select(condition, a, b)
            }
            2..5 if ty.is_vector() => self.lane_operation(ty),
            _ if ty.lane().is_float() => self.float_operation(ty),
            5 | 6 => self.conversion(ty),
            7 => self.comparison(ty),
            _ => self.int_operation(ty),
        };
        self.pool.push(result);
    }

    fn promising(&mut self, op: Op, flags: &[Flags]) -> Head {
        Head::new(op).with_flags(if self.one_in(4) { self.pick(flags) } else { Flags::empty() })
    }

    fn reinterpretation(&mut self, ty: Type) -> Value {
        let bits = ty.bits();
        let mut types = vec![Type::int(bits)];
        let lanes = FLOATS.iter().copied().chain([Type::I1, Type::I8, Type::I16, Type::I32, Type::I64]);
        for lane in lanes.filter(|lane| bits.is_multiple_of(lane.bits()) && bits / lane.bits() <= 16) {
            types.push(if lane.bits() == bits { lane } else { lane.vector(bits / lane.bits()) });
        }
        let other = self.pick(&types);
        let (from, to) = self.pick(&[(ty, other), (other, ty)]);
        if from == to {
            let value = self.sound_value(ty);
            return self.at().unary(Op::Freeze, value);
        }
        let value = self.value(from);
        self.at().compute(Op::Bitcast, to, &[value])
    }

    fn conversion(&mut self, ty: Type) -> Value {
        let other = self.usual_type().lane();
        let other = ty.with_lane(if other.bits() * ty.lanes() > 512 { Type::I8 } else { other });
        let (from, to) = self.pick(&[(ty, other), (other, ty)]);
        let value = self.value(from);
        let is_too_wide =
            [from, to].contains(&ty.with_lane(Type::F128)) && from.lane_bits().min(to.lane_bits()) > 64;
        let head = match (from.lane().is_float(), to.lane().is_float(), to.lane_bits().cmp(&from.lane_bits()))
        {
            _ if is_too_wide => return value,
            (false, false, std::cmp::Ordering::Less) => self.promising(Op::Trunc, &[Flags::NSW, Flags::NUW]),
            (false, false, std::cmp::Ordering::Greater) if self.rng.bool() => Op::SExt.into(),
            (false, false, std::cmp::Ordering::Greater) => self.promising(Op::ZExt, &[Flags::NON_NEGATIVE]),
            (true, true, std::cmp::Ordering::Less) => Op::FTrunc.into(),
            (true, true, std::cmp::Ordering::Greater) => {
                let wider = self.at().compute(Op::FExt, to, &[value]);
                return self.one_form(wider);
            }
            (true, false, _) => self.pick(&[Op::FToS, Op::FToU, Op::FToSSat, Op::FToUSat]).into(),
            (false, true, _) => self.pick(&[Op::SToF, Op::UToF]).into(),
            _ => return value,
        };
        self.at().compute(head, to, &[value])
    }

    fn comparison(&mut self, ty: Type) -> Value {
        let mut a = self.value(ty);
        if self.one_in(3) {
            let low = self.constant(ty);
            a = self.at().binary(Op::Add, a, low);
        }
        let (cond, b) = (self.pick(IntCond::ALL), self.value_or_constant(ty));
        self.at().icmp(cond, a, b)
    }

    fn int_operation(&mut self, ty: Type) -> Value {
        use Op::*;
        let (a, mut b, bits) = (self.value(ty), self.value_or_constant(ty), i64::from(ty.lane_bits()));
        let head = match self.rng.u32(..16) {
            0..3 => {
                let op = self.pick(&[Add, Add, Sub, Mul]);
                self.promising(
                    op,
                    &[Flags::NSW, Flags::NUW, if op == Add { Flags::BASED } else { Flags::NSW }],
                )
            }
            3..6 => self.pick(&[And, And, Xor]).into(),
            6 => self.promising(Or, &[Flags::DISJOINT]),
            7..10 => {
                let amount = self.rng.i64(..).rem_euclid(bits) & self.pick(&[-1, -8]);
                b = if self.one_in(3) {
                    self.at().binary_imm(And, b, bits - 1)
                } else {
                    self.func.int(ty, amount)
                };
                let op = self.pick(&[Shl, LShr, AShr]);
                self.promising(op, if op == Shl { &[Flags::NSW, Flags::NUW] } else { &[Flags::EXACT] })
            }
            10 | 11 if bits > 2 => {
                b = self.divisor(ty);
                let op = self.pick(&[UDiv, SDiv, URem, SRem]);
                if matches!(op, URem | SRem) && self.rng.bool() {
                    let quotient = self.at().binary(if op == URem { UDiv } else { SDiv }, a, b);
                    self.pool.push(quotient);
                }
                self.promising(op, &[if matches!(op, UDiv | SDiv) { Flags::EXACT } else { Flags::empty() }])
            }
            12 => {
                let op = self.pick(&[
                    Abs,
                    Clz,
                    Ctz,
                    PopCount,
                    BitReverse,
                    SExtInReg,
                    if bits % 16 == 0 { ByteSwap } else { Clz },
                ]);
                let code = if op == SExtInReg { self.rng.u16(1..=bits as u16) } else { 0 };
                return self.at().unary(Head::new(op).with_code(code), a);
            }
            13 => {
                let op = self.pick(&[
                    UAddOverflow,
                    SAddOverflow,
                    USubOverflow,
                    SSubOverflow,
                    UMulOverflow,
                    SMulOverflow,
                ]);
                let [result, overflowed] = self.at().compute_two(op, [ty, ty.with_lane(Type::I1)], &[a, b]);
                self.pool.push(overflowed);
                return result;
            }
            14 => {
                let (op, low) = (self.pick(&[FunnelShl, FunnelShr]), self.value(ty));
                return self.at().compute(op, ty, &[a, low, b]);
            }
            _ => self
                .pick(&[Rotr, UMin, UMax, SMin, SMax, UMulHigh, SMulHigh, UAddSat, SAddSat, USubSat, SSubSat])
                .into(),
        };
        self.at().binary(head, a, b)
    }

    /// Neither 0 nor -1.
    fn divisor(&mut self, ty: Type) -> Value {
        let constant = self.constant(ty);
        if self.func.as_signed(constant).is_some_and(|number| number != 0 && number != -1) && !self.one_in(3)
        {
            return constant;
        }
        let (any, amount) = (self.sound_value(ty), self.rng.i64(0..ty.lane_bits().into()));
        let smaller = self.at().binary_imm(Op::AShr, any, amount);
        let even = self.at().binary_imm(Op::And, smaller, -2);
        self.at().binary_imm(Op::Or, even, 2)
    }

    /// `value`, with zero for either zero and for every NaN.
    fn one_form(&mut self, value: Value) -> Value {
        let zero = self.func.int(self.func.ty(value), 0);
        let is_ordinary = self.at().fcmp(FloatCond::One, value, zero);
        self.at().select(is_ordinary, value, zero)
    }

    fn float_operation(&mut self, ty: Type) -> Value {
        use Op::*;
        let args = [self.value(ty), self.value_or_constant(ty), self.value(ty)];
        let (head, count): (Head, usize) = match self.rng.u32(..10) {
            0..3 => return self.conversion(ty),
            3 => {
                let cond = self.pick(FloatCond::ALL);
                return self.at().fcmp(cond, args[0], args[1]);
            }
            4 => {
                let op = self.pick(&[MinNum, MaxNum, Minimum, Maximum]);
                let extreme = self.at().binary(op, args[0], args[1]);
                return self.one_form(extreme);
            }
            5 => (self.pick(&[FNeg, FAbs, Floor, Ceil, RoundToZero, RoundEven, RoundAway]).into(), 1),
            6 if ty.lane_bits() > 16 => (self.pick(&[Fma, FMulAdd]).into(), 3),
            7 if ty.lane_bits() < 128 => {
                self.pick(&[(Sqrt.into(), 1), (Head::new(Math).with_code(MathFn::Fmod as u16), 2)])
            }
            _ => (self.pick(&[FAdd, FSub, FMul, FDiv, CopySign]).into(), 2),
        };
        self.at().compute(head, ty, &args[..count])
    }

    fn lane_operation(&mut self, ty: Type) -> Value {
        let (vector, lane, lanes) = (self.value(ty), self.value(ty.lane()), i64::from(ty.lanes()));
        let index_type = self.pick(&[Type::I8, Type::I32, Type::I64]);
        let index = if self.rng.bool() {
            self.func.int(index_type, self.rng.i64(0..lanes))
        } else {
            let any = self.value(index_type);
            self.at().binary_imm(Op::And, any, lanes - 1)
        };
        match self.rng.u32(..5) {
            0 => self.at().compute(Op::ExtractLane, ty.lane(), &[vector, index]),
            1 => self.at().compute(Op::InsertLane, ty, &[vector, lane, index]),
            2 => {
                let lanes: Vec<Value> = (0..lanes).map(|_| self.value(ty.lane())).collect();
                self.at().compute(Op::BuildVector, ty, &lanes)
            }
            3 if ty.lane().is_int() => {
                let step = self.pick(&[Op::Add, Op::Or, Op::UMax, Op::SMin]);
                self.at().compute(Head::new(Op::Reduce).with_code(step as u16), ty.lane(), &[vector])
            }
            _ => {
                let picks =
                    (0..lanes).map(|_| self.func.int(Type::I32, self.rng.i64(0..2 * lanes))).collect();
                let (mask, other) =
                    (self.func.constant(ty.with_lane(Type::I32), Constant::Vector(picks)), self.value(ty));
                self.at().compute(Op::Shuffle, ty, &[vector, other, mask])
            }
        }
    }

    pub fn memory_operation(&mut self) {
        match self.rng.u32(..7) {
            0 => self.atomic(),
            1 => self.bulk(),
            2 => self.piecewise(true),
            3 => self.piecewise(false),
            4 => self.indexed_load(),
            _ => {
                let ty = self.usual_type();
                let (value, (address, mem)) = (self.value(ty), self.place(ty, false));
                self.at().store(address, value, mem);
            }
        }
    }

    fn indexed_load(&mut self) {
        let (pointer, based) =
            (self.program.module.layout.pointer, Head::new(Op::Add).with_flags(Flags::BASED));
        let mut address = self.address(self.data, 64);
        for _ in 0..2 {
            let (index, offset, scale) =
                (self.sound_value(pointer), self.rng.i64(-3..4), self.rng.i64(-2..4));
            let index = self.at().binary_imm(Op::And, index, 3);
            let index = self.at().binary_imm(Op::Add, index, offset);
            let distance = self.at().binary_imm(Op::Mul, index, scale);
            address = self.at().binary(based, address, distance);
            address = self.at().binary_imm(based, address, offset);
        }
        let ty = self.usual_type();
        let loaded = self.at().load(address, MemInfo::new(ty, 1));
        self.pool.push(loaded);
    }

    /// Stores or loads an integer in pieces, with other accesses now and then between them.
    fn piecewise(&mut self, stores: bool) {
        let (ty, piece) = (self.pick(&[Type::I32, Type::I64]), self.pick(&[Type::I8, Type::I8, Type::I16]));
        let (count, is_reversed) = (self.rng.u32(2..=ty.bits() / piece.bits()), self.rng.bool());
        let (start, mem) = self.place(ty, false);
        let mut whole = if stores { self.value_or_constant(ty) } else { self.func.int(ty, 0) };
        let mut order: Vec<u32> = (0..count).collect();
        if self.rng.bool() {
            self.rng.shuffle(&mut order);
        }
        for index in order {
            let (offset, shift) =
                (index * piece.bytes(), if is_reversed { count - 1 - index } else { index } * piece.bits());
            let (address, mem) =
                (self.at().offset_address(start, offset.into()), mem.part(piece, offset.into()));
            if stores {
                let lowered = self.at().binary_imm(Op::LShr, whole, shift.into());
                let part = self.at().resize(lowered, piece, Op::ZExt);
                self.at().store(address, part, mem);
            } else {
                let part = self.at().load(address, mem);
                let part = self.at().resize(part, ty, Op::ZExt);
                let raised = self.at().binary_imm(Op::Shl, part, shift.into());
                whole = self.at().binary(Op::Or, whole, raised);
            }
            if self.one_in(8) {
                let seen = self.at().load(start, MemInfo::new(Type::I32, 1));
                let changed = self.at().binary_imm(Op::Add, seen, 0x0101_0101);
                self.at().store(start, changed, MemInfo::new(Type::I32, 1));
            }
        }
        self.pool.push(whole);
    }

    fn bulk(&mut self) {
        let (op, length_type) =
            (self.pick(&[Op::MemCopy, Op::MemMove, Op::MemSet]), self.pick(&[Type::I32, Type::I64]));
        let length = self.func.int(length_type, self.rng.i64(0..48));
        let ((to, mem), (mut from, source_mem)) = (self.place(Type::I8, false), self.place(Type::I8, false));
        if op == Op::MemSet {
            from = self.value_or_constant(Type::I8);
        } else if op == Op::MemCopy {
            from = self.at().offset_address(from, 128);
        }
        let aux = self.func.add_mem_info(mem);
        self.func.add_mem_info(source_mem);
        self.at().define(Head::new(op).with_aux(aux), &[], &[to, from, length]);
    }

    fn atomic(&mut self) {
        use AtomicOp::*;
        let ty = self.pick(&[Type::I8, Type::I16, Type::I32, Type::I64, Type::I128, Type::F32, Type::F64]);
        let is_aligned = !self.one_in(8);
        let (address, mut mem) = self.place(ty, is_aligned);
        let initial = self.sound_value(ty);
        self.at().store(address, initial, mem);
        mem.ordering = Ordering::SeqCst;
        let (operand, aux) = (self.sound_value(ty), self.func.add_mem_info(mem));
        let old = match self.rng.u32(..5) {
            0 => {
                self.at().store(address, operand, mem);
                self.at().load(address, mem)
            }
            1 if ty.is_int() => {
                let expected = self.pick(&[initial, operand]);
                let head = Head::new(Op::CmpXchg).with_aux(aux);
                let [old, succeeded] =
                    self.at().compute_two(head, [ty, Type::I1], &[address, expected, operand]);
                self.pool.push(succeeded);
                old
            }
            _ => {
                let on_integers =
                    [Exchange, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin, IncWrap, DecWrap];
                let op = self.pick(if ty.is_int() { &on_integers } else { &[Exchange, FAdd, FSub] });
                self.at().compute(
                    Head::new(Op::AtomicRmw).with_code(op as u16).with_aux(aux),
                    ty,
                    &[address, operand],
                )
            }
        };
        self.pool.push(old);
    }
}
