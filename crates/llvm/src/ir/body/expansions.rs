//! The intrinsics that MIR has no operation for: each folds, or becomes a few operations or a call.

use defuse_mir::{
    CallFlags, CallInfo, Constant, FloatCond, FloatKind, Head, Inst, IntCond, MathFn, MemInfo, Op, Result,
    Signature, Type, Value,
};

use super::{Body, Val, Values};
use crate::ir::constant::Const;
use crate::ir::intrinsic::Intrinsic;
use crate::ir::types::Ty;
use crate::ir::unsupported;

impl Body<'_> {
    /// The result of `intrinsic`, or `None` if it does not take `args` and give a `result`.
    pub(super) fn expand_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        args: &[Val],
        result: Ty,
    ) -> Result<Option<Val>> {
        let are_all = |ty: Ty| args.iter().all(|arg| arg.ty == ty);
        let value = match (intrinsic, args, result.single()) {
            (Intrinsic::TypeNumber, &[ty], Some(Type::I32)) => {
                let number = self.type_number(self.address(ty)?.0)?;
                self.func.int(Type::I32, number.into())
            }
            (Intrinsic::AlwaysTrue, _, Some(Type::I1)) => self.func.int(Type::I1, 1),
            (Intrinsic::IsConstant, &[val], Some(Type::I1)) => {
                let is_number = |value| {
                    matches!(self.func.as_constant(value), Some(Constant::Bits(_) | Constant::Wide(_)))
                };
                let is_constant = self.values(val).into_iter().all(is_number);
                self.func.int(Type::I1, is_constant.into())
            }
            // The answers that say "unknown".
            (Intrinsic::ObjectSize, &[_, wants_minimum, ..], Some(ty)) if ty.is_int() => {
                let size = if self.immediate(wants_minimum)? != 0 { 0 } else { -1 };
                self.func.int(ty, size)
            }
            (Intrinsic::PointerMask, &[address, mask], Some(ty))
                if address.ty == result && mask.ty.ints() == Some(ty) =>
            {
                self.build().binary(Op::And, address.value(), mask.value())
            }
            (Intrinsic::Canonicalize, &[x], Some(ty)) if are_all(result) => {
                let one = Const::from_double(ty.lane(), 1f64.to_bits());
                let one = one.ok_or_else(|| unsupported(format_args!("`llvm.canonicalize` of `{ty}`")))?;
                let one = if ty.is_vector() { Const::Lanes(vec![one; ty.lanes() as usize]) } else { one };
                let one = self.single_constant(ty, &one);
                self.build().binary(Op::FMul, x.value(), one)
            }
            (Intrinsic::Compare(less), &[a, b], Some(ty))
                if a.ty == b.ty
                    && a.ty.ints().map(|from| Ty::Number(from.with_lane(ty))) == Some(result)
                    && result.ints().is_some() =>
            {
                let [above, below] = [less.swapped(), less].map(|cond| {
                    let holds = self.build().icmp(cond, a.value(), b.value());
                    self.build().resize(holds, ty, Op::ZExt)
                });
                self.build().binary(Op::Sub, above, below)
            }
            (Intrinsic::NumberExtreme(op), &[a, b], _) if are_all(result) && result.floats().is_some() => {
                let a = self.unless_nan(a.value(), b.value());
                let b = self.unless_nan(b.value(), a);
                self.build().binary(op, a, b)
            }
            (Intrinsic::ShiftSaturating(undo), &[a, count], _)
                if are_all(result) && result.ints().is_some() =>
            {
                self.shift_saturating(undo, a.value(), count.value())
            }
            (Intrinsic::IsFloatClass, &[x, classes], Some(ty))
                if x.ty.floats().map(|from| from.with_lane(Type::I1)) == Some(ty) =>
            {
                self.is_float_class(x.value(), self.immediate(classes)?)
            }
            (Intrinsic::LoadRelative, &[table, offset], Some(ty)) if table.ty == result => {
                let ((table, _), offset) = (self.address(table)?, self.integer(offset)?);
                let mut build = self.build();
                let offset = build.resize(offset, ty, Op::SExt);
                let entry = build.binary(Op::Add, table, offset);
                let distance = build.load(entry, MemInfo::new(Type::I32, 4));
                let distance = build.resize(distance, ty, Op::SExt);
                build.binary(Op::Add, table, distance)
            }
            (Intrinsic::ClearCache, &[start, end], _) if result == Ty::Void => {
                self.call_library("__clear_cache", &[self.address(start)?.0, self.address(end)?.0], &[]);
                return Ok(Some(Val::VOID));
            }
            (Intrinsic::WithOutParams(name, returned), &[x], None) if self.types.value_count(result) == 2 => {
                return self.call_with_out_params(name, returned, x, result).map(Some);
            }
            (Intrinsic::FractionAndExponent, &[x], None) if self.types.value_count(result) == 2 => {
                let [(fraction, _), (exponent, _)] = self.types.flatten(result)?[..] else { return Ok(None) };
                if x.ty.floats() != Some(fraction)
                    || !exponent.lane().is_int()
                    || fraction.with_lane(exponent) != exponent
                {
                    return Ok(None);
                }
                if fraction.lane() == Type::F64X2 {
                    return self.call_with_out_params("frexp", 1, x, result).map(Some);
                }
                let mut build = self.build();
                let [first, second] =
                    [(MathFn::Fraction, fraction), (MathFn::Exponent, fraction.with_lane(Type::I32))].map(
                        |(function, ty)| {
                            build.compute(Head::new(Op::Math).with_code(function as u16), ty, &[x.value()])
                        },
                    );
                let second = build.resize(second, exponent, Op::SExt);
                return Ok(Some(self.gather(result, &[first, second])));
            }
            (Intrinsic::FirstSetLane, &[lanes, _], Some(ty))
                if ty.is_int() && lanes.ty.ints().is_some_and(Type::is_vector) =>
            {
                let vector = self.func.ty(lanes.value());
                let mut first = self.func.int(ty, vector.lanes().into());
                for index in (0..vector.lanes()).rev() {
                    let [position, number, zero] = [(Type::I32, index), (ty, index), (vector.lane(), 0)]
                        .map(|(ty, number)| self.func.int(ty, number.into()));
                    let mut build = self.build();
                    let lane = build.compute(Op::ExtractLane, vector.lane(), &[lanes.value(), position]);
                    let is_set = build.icmp(IntCond::Ne, lane, zero);
                    first = build.select(is_set, number, first);
                }
                first
            }
            _ => return Ok(None),
        };
        Ok(Some(Val::new(result, value)))
    }

    fn unless_nan(&mut self, x: Value, other: Value) -> Value {
        let is_nan = self.build().fcmp(FloatCond::Uno, x, x);
        self.build().select(is_nan, other, x)
    }

    fn shift_saturating(&mut self, undo: Op, a: Value, count: Value) -> Value {
        let ty = self.func.ty(a);
        let mut limit = self.func.int(ty, -1);
        let mut build = self.build();
        if undo == Op::AShr {
            let sign = build.binary_imm(Op::AShr, a, i64::from(ty.lane_bits()) - 1);
            let maximum = build.binary_imm(Op::LShr, limit, 1);
            limit = build.binary(Op::Xor, sign, maximum);
        }
        let shifted = build.binary(Op::Shl, a, count);
        let restored = build.binary(undo, shifted, count);
        let fits = build.icmp(IntCond::Eq, restored, a);
        build.select(fits, shifted, limit)
    }

    /// Tests the bits of `x`: as unsigned numbers, the classes of each sign are neighbouring ranges.
    fn is_float_class(&mut self, mut x: Value, classes: u64) -> Value {
        if self.func.ty(x).float_kind() == Some(FloatKind::DoubleDouble) {
            let larger = self.func.ty(x).with_lane(Type::F64);
            x = self.build().compute(Op::FTrunc, larger, &[x]);
        }
        let ty = self.func.ty(x);
        let (sign, normal) = (1u128 << (ty.lane_bits() - 1), 1u128 << ty.fraction_bits());
        let infinity = sign - normal;
        // Zero, subnormal, normal, infinite, signalling, quiet: where each starts, and its bit in `classes`.
        let starts = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
        let wanted = |bits: [u32; 6]| bits.map(|bit| classes >> bit & 1 != 0);
        let (positive, negative) = (wanted([6, 7, 8, 9, 0, 1]), wanted([5, 4, 3, 2, 0, 1]));
        let mut bits = self.build().compute(Op::Bitcast, ty.as_int(), &[x]);
        let mut sides = vec![(0, positive), (sign, negative)];
        if positive == negative {
            let magnitude = self.wide_int(ty.as_int(), sign - 1);
            bits = self.build().binary(Op::And, bits, magnitude);
            sides.pop();
        }
        let mut answer = None;
        for (base, wanted) in sides {
            let mut class = 0;
            for run in wanted.chunk_by(|a, b| a == b) {
                let (start, end) = (starts[class], starts[class + run.len()]);
                class += run.len();
                if run[0] {
                    let [start, length] =
                        [base + start, end - start].map(|number| self.wide_int(ty.as_int(), number));
                    let distance = self.build().binary(Op::Sub, bits, start);
                    let is_inside = self.build().icmp(IntCond::Ult, distance, length);
                    answer = Some(
                        answer.map_or(is_inside, |earlier| self.build().binary(Op::Or, earlier, is_inside)),
                    );
                }
            }
        }
        answer.unwrap_or_else(|| self.func.int(ty.with_lane(Type::I1), 0))
    }

    fn wide_int(&mut self, ty: Type, number: u128) -> Value {
        let lane = self.func.int_from_words(ty.lane(), &[number as u64, (number >> 64) as u64]);
        if ty.is_vector() { self.vector(ty, vec![lane; ty.lanes() as usize]) } else { lane }
    }

    fn call_library(&mut self, name: &str, args: &[Value], returns: &[Type]) -> Inst {
        let callee =
            self.func.constant(self.module.layout.pointer, Constant::Symbol(self.module.import(name), 0));
        let params: Vec<Type> = args.iter().map(|&arg| self.func.ty(arg)).collect();
        self.build().call(callee, args, CallInfo::new(Signature::new(&params, returns), CallFlags::NO_UNWIND))
    }

    /// Calls the C function `name` on `x`. It returns the first `returned` members of `result`.
    fn call_with_out_params(&mut self, name: &str, returned: usize, x: Val, result: Ty) -> Result<Val> {
        let suffix = match x.ty.floats() {
            Some(Type::F32) => "f",
            Some(Type::F64) => "",
            Some(Type::F64X2) => "l",
            _ => return Err(unsupported(format_args!("`llvm.{name}` of `{}`", self.types.name(x.ty)))),
        };
        let types: Vec<Type> = self.types.flatten(result)?.iter().map(|part| part.0).collect();
        let size = |ty: Type| u64::from(ty.bytes().next_power_of_two());
        let mut args = vec![x.value()];
        for &ty in &types[returned..] {
            args.push(self.new_slot(self.module.layout.pointer, size(ty), size(ty).min(8))?);
        }
        let call = self.call_library(&format!("{name}{suffix}"), &args, &types[..returned]);
        let mut values: Values = self.func.results(call).collect();
        for (&address, &ty) in args[1..].iter().zip(&types[returned..]) {
            values.push(self.build().load(address, MemInfo::new(ty, size(ty).min(8))));
        }
        Ok(self.gather(result, &values))
    }
}
