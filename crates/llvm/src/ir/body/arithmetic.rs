//! Instructions that only compute: arithmetic, comparisons, conversions, vectors and aggregates.

use defuse_mir::{Constant, Error, Flags, Head, Op, Result, Type, Value};

use super::{Body, Val, Values};
use crate::ir::constant::{Cast, no_such_member};
use crate::ir::metadata::Field;
use crate::ir::types::Ty;

impl Body<'_> {
    /// An operation whose operands and result have one type: of floats if `on_floats`, else of integers.
    #[inline]
    pub(crate) fn arithmetic<const N: usize>(
        &mut self,
        head: Head,
        on_floats: bool,
        args: [Val; N],
    ) -> Result<Val> {
        let ty = args[0].ty;
        let (single, kind) = if on_floats { (ty.floats(), "floats") } else { (ty.ints(), "integers") };
        let single = single.ok_or_else(|| self.types.wrong_kind(kind, ty))?;
        Ok(Val::new(ty, self.compute(head, single, args.map(Val::value))))
    }

    /// Notes the `!fpmath` node with `fields`, if the current instruction is a division.
    pub(crate) fn allow_error<'a>(&mut self, mut fields: impl Iterator<Item = Field<'a>>) {
        let block = self.build().block();
        let last = self.func.last_inst(block);
        let division =
            last.filter(|&inst| self.func.op(inst) == Op::FDiv && self.func.origin(inst) == self.origin);
        if let (Some(inst), Some(Field::Single(ulps))) = (division, fields.next()) {
            self.func.set_head(inst, self.func.head(inst).with_code((2.0 * ulps) as u16));
        }
    }

    /// An `icmp` or `fcmp` of two values of one type.
    #[inline]
    pub(crate) fn compare(&mut self, head: Head, a: Val, b: Val) -> Result<Val> {
        let on_floats = head.op == Op::FCmp;
        let Some(ty) = a.ty.single().filter(|ty| ty.lane().is_float() == on_floats) else {
            return Err(self
                .types
                .wrong_kind(if on_floats { "floats" } else { "integers or pointers" }, a.ty));
        };
        let truth = ty.with_lane(Type::I1);
        Ok(Val::new(Ty::Number(truth), self.compute(head, truth, [a.value(), b.value()])))
    }

    pub(crate) fn cast(&mut self, cast: Cast, flags: Flags, val: Val, to: Ty) -> Result<Val> {
        let op = cast.lower(self.types, val.ty, to)?;
        self.make(to, |body, ty, _| match op {
            Some(head) => body.build().compute(head.with_flags(flags), ty, &[val.value()]),
            None => val.value(),
        })
    }

    pub(crate) fn select(&mut self, flags: Flags, condition: Val, a: Val, b: Val) -> Result<Val> {
        self.types.expect(a.ty, b.ty)?;
        if a.ty.vector().is_none_or(|ty| condition.ty != Ty::Number(ty.with_lane(Type::I1))) {
            self.types.expect(Ty::I1, condition.ty)?;
        }
        let head = Head::new(Op::Select).with_flags(flags);
        let chosen: Values = (self.values(a).into_iter().zip(self.values(b)))
            .map(|(a, b)| {
                let ty = self.func.ty(a);
                self.build().compute(head, ty, &[condition.value(), a, b])
            })
            .collect();
        Ok(self.gather(a.ty, &chosen))
    }

    pub(crate) fn freeze(&mut self, val: Val) -> Val {
        let frozen: Values =
            self.values(val).into_iter().map(|value| self.build().unary(Op::Freeze, value)).collect();
        self.gather(val.ty, &frozen)
    }

    fn vector_type(&self, val: Val) -> Result<Type> {
        val.ty.vector().ok_or_else(|| self.types.wrong_kind("a vector", val.ty))
    }

    /// The value of `val`, which must be a scalar integer.
    pub(super) fn integer(&self, val: Val) -> Result<Value> {
        let is_integer = val.ty.ints().is_some_and(Type::is_int);
        if is_integer { Ok(val.value()) } else { Err(self.types.wrong_kind("an integer", val.ty)) }
    }

    pub(crate) fn extract_element(&mut self, vector: Val, index: Val) -> Result<Val> {
        let (ty, index) = (self.vector_type(vector)?, self.integer(index)?);
        Ok(Val::new(
            vector.ty.lane(),
            self.build().compute(Op::ExtractLane, ty.lane(), &[vector.value(), index]),
        ))
    }

    pub(crate) fn insert_element(&mut self, vector: Val, lane: Val, index: Val) -> Result<Val> {
        let (ty, index) = (self.vector_type(vector)?, self.integer(index)?);
        self.types.expect(vector.ty.lane(), lane.ty)?;
        Ok(Val::new(
            vector.ty,
            self.build().compute(Op::InsertLane, ty, &[vector.value(), lane.value(), index]),
        ))
    }

    pub(crate) fn shuffle(&mut self, a: Val, b: Val, mask: Val) -> Result<Val> {
        let (ty, mask_ty) = (self.vector_type(a)?, self.vector_type(mask)?);
        self.types.expect(a.ty, b.ty)?;
        self.types.expect(Ty::Number(mask_ty.with_lane(Type::I32)), mask.ty)?;
        let result = a.ty.lane().vector_of(mask_ty.lanes().into())?;
        let func = &*self.func;
        let is_index = |&lane: &Value| {
            func.is_undefined(lane)
                || func.as_bits(lane).is_some_and(|index| index < 2 * u64::from(ty.lanes()))
        };
        match func.as_constant(mask.value()) {
            Some(Constant::Vector(lanes)) if lanes.iter().all(is_index) => {
                let args = [a, b, mask].map(Val::value);
                self.make(result, |body, ty, _| body.build().compute(Op::Shuffle, ty, &args))
            }
            Some(Constant::Undef | Constant::Poison) => {
                self.make(result, |body, ty, _| body.func.constant(ty, Constant::Poison))
            }
            _ => Err(Error::new("the mask of a shuffle is a constant that names lanes of the two vectors")),
        }
    }

    /// The type of the member of `ty` at `path`, and which of the aggregate's MIR values are its own.
    fn member_at(&self, mut ty: Ty, path: &[u64]) -> Result<(Ty, std::ops::Range<usize>)> {
        let mut start = 0;
        for &index in path {
            let member = self.types.member(ty, index).ok_or_else(|| no_such_member(self.types, ty))?;
            (ty, start) = (member.ty, start + member.first_value as usize);
        }
        Ok((ty, start..start + self.types.value_count(ty) as usize))
    }

    pub(crate) fn extract_value(&mut self, aggregate: Val, path: &[u64]) -> Result<Val> {
        let (ty, range) = self.member_at(aggregate.ty, path)?;
        let values = Values::from_slice(&self.buffers.members[aggregate.index as usize..][range]);
        Ok(self.gather(ty, &values))
    }

    pub(crate) fn insert_value(&mut self, aggregate: Val, member: Val, path: &[u64]) -> Result<Val> {
        let (ty, range) = self.member_at(aggregate.ty, path)?;
        self.types.expect(ty, member.ty)?;
        let mut values = self.values(aggregate);
        values[range].copy_from_slice(&self.values(member));
        Ok(self.gather(aggregate.ty, &values))
    }
}
