//! Addresses, stack space and memory accesses.

use defuse_mir::{
    AtomicOp, Constant, Error, Exposure, Flags, HashSet, Head, MemFlags, MemInfo, Op, Ordering, Result,
    SlotData, SlotKind, StackProtector, Type, TypeTag, Value,
};
use smallvec::SmallVec;

use super::{Body, Val};
use crate::ir::constant::{Path, Step};
use crate::ir::types::{Shape, Ty};

/// What an instruction says about its access, besides the address and the type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub(crate) align_log2: Option<u8>,
    pub(crate) flags: MemFlags,
    pub(crate) ordering: Ordering,
    pub(crate) tag: TypeTag,
}

impl Access {
    pub(crate) const PLAIN: Access = Access {
        align_log2: None,
        flags: MemFlags::empty(),
        ordering: Ordering::NotAtomic,
        tag: TypeTag::ANY,
    };

    /// This access, of a `ty` in the address space `space`, which is aligned unless it says otherwise.
    #[inline]
    pub(super) fn of(self, ty: Type, space: u8) -> MemInfo {
        let mut mem = MemInfo::new(ty, ty.bytes().next_power_of_two().into());
        mem.align_log2 = self.align_log2.unwrap_or(mem.align_log2);
        (mem.flags, mem.ordering, mem.tag, mem.space) = (self.flags, self.ordering, self.tag, space);
        mem
    }
}

/// The promises of a `getelementptr`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GepFlags {
    pub(crate) in_bounds: bool,
    pub(crate) no_signed_wrap: bool,
    pub(crate) no_unsigned_wrap: bool,
}

/// An index of a `getelementptr`. A scalar constant need not become a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Index {
    Known(i64),
    Value(Val),
}

impl Body<'_> {
    /// The value and address space of `val`, which must be one pointer.
    #[inline]
    pub(super) fn address(&self, val: Val) -> Result<(Value, u8)> {
        match val.ty {
            Ty::Pointer(ty, space) if !ty.is_vector() => Ok((val.value(), space)),
            other => Err(self.types.wrong_kind("a pointer", other)),
        }
    }

    /// The address, of type `pointer`, of a new stack slot.
    pub(super) fn new_slot(&mut self, pointer: Type, size: u64, align: u64) -> Result<Value> {
        self.frame_bytes = self.frame_bytes.saturating_add(size);
        self.types.check_object_size("the stack frame", self.frame_bytes)?;
        let slot = self.func.frame.slots.push(SlotData::new(SlotKind::Local, size, align));
        Ok(self.func.constant(pointer, Constant::Slot(slot, 0)))
    }

    pub(crate) fn alloca(
        &mut self,
        ty: Ty,
        count: Option<Val>,
        align_log2: Option<u8>,
        space: u8,
    ) -> Result<Val> {
        let (result, pointer) = (self.types.pointer_in(space), self.types.layout.pointer(space.into()).0);
        let size = self.types.size(ty)?;
        let align = align_log2.map_or_else(|| self.types.alignment(ty).preferred, |log2| 1 << log2);
        let count = count.map(|count| self.integer(count)).transpose()?;
        let known =
            count.map_or(Some(1), |count| self.func.as_bits(count)).map(|count| size.saturating_mul(count));
        self.types.check_object_size("this `alloca`", known.unwrap_or(size))?;
        let bytes = match (known, count) {
            (Some(bytes), _) if self.block == self.func.entry() => {
                // A byte at least, so that two objects never have one address.
                let address = self.new_slot(pointer, bytes.max(1), align)?;
                if let Some(protector) = self.func.attributes.stack_protector
                    && (bytes != size || self.has_guarded_array(ty, protector))
                {
                    let (slot, _) = self.func.as_slot(address).expect("it is a slot's address");
                    self.func.frame.slots[slot].exposure = Exposure::Array;
                }
                return Ok(Val::new(result, address));
            }
            (None, Some(count)) => {
                let count = self.build().resize(count, pointer, Op::ZExt);
                self.scaled(count, size, Flags::empty())
            }
            _ => self.func.int(pointer, known.unwrap_or(size) as i64),
        };
        let head = Head::new(Op::Alloca).with_code(align.trailing_zeros() as u16);
        Ok(Val::new(result, self.build().compute(head, pointer, &[bytes])))
    }

    /// Whether a variable of type `ty` holds an array of the kind that `protector` watches.
    fn has_guarded_array(&self, ty: Ty, protector: StackProtector) -> bool {
        let (mut pending, mut seen) = (vec![ty], HashSet::default());
        while let Some(ty) = pending.pop() {
            match (self.types.shape(ty), protector) {
                (Some(&Shape::Array(element, length)), StackProtector::Arrays(least)) => {
                    if element == Ty::I8 && length >= least.into() {
                        return true;
                    }
                    pending.push(element);
                }
                (Some(Shape::Array(..)), _) => return true,
                (Some(Shape::Struct { fields, .. }), _) if seen.insert(ty) => pending.extend(fields),
                _ => {}
            }
        }
        false
    }

    fn scaled(&mut self, index: Value, size: u64, flags: Flags) -> Value {
        let is_shift = size.is_power_of_two() && size.trailing_zeros() + 1 < self.func.ty(index).lane_bits();
        let (op, factor) =
            if is_shift { (Op::Shl, size.trailing_zeros().into()) } else { (Op::Mul, size as i64) };
        if size == 1 {
            index
        } else {
            self.build().binary_imm(Head::new(op).with_flags(flags), index, factor)
        }
    }

    /// `value`, or if that is a scalar and `shape` is a vector, a vector of it.
    fn spread(&mut self, value: Value, shape: Type) -> Value {
        let ty = self.func.ty(value);
        if ty.is_vector() || !shape.is_vector() {
            return value;
        }
        self.vector(shape.with_lane(ty), vec![value; shape.lanes() as usize])
    }

    /// The number that `value` is in every lane.
    fn known_index(&self, value: Value) -> Option<i64> {
        match self.func.as_constant(value)? {
            Constant::Vector(lanes) if lanes.iter().all(|&lane| lane == lanes[0]) => {
                self.func.as_signed(lanes[0])
            }
            _ => self.func.as_signed(value),
        }
    }

    /// A `getelementptr`: the variable parts are added first, and then the sum of the constant ones.
    #[inline]
    pub(crate) fn element_address(
        &mut self,
        promises: GepFlags,
        pointee: Ty,
        base: Val,
        indices: &[Index],
    ) -> Result<Val> {
        let Ty::Pointer(mut ty, space) = base.ty else {
            return Err(self.types.wrong_kind("a pointer", base.ty));
        };
        let (mut path, mut offset) = (Path::new(pointee), 0i64);
        let mut terms = SmallVec::<[(Value, u64); 4]>::new();
        for &index in indices {
            let known = match index {
                Index::Known(index) => Some(index),
                Index::Value(val) => {
                    let index_ty =
                        val.ty.ints().ok_or_else(|| self.types.wrong_kind("an integer index", val.ty))?;
                    if index_ty.is_vector() {
                        if ty.is_vector() && ty.lanes() != index_ty.lanes() {
                            return Err(Error::new("the vectors of a `getelementptr` differ in length"));
                        }
                        Ty::Number(ty.lane()).vector_of(index_ty.lanes().into())?;
                        ty = index_ty.with_lane(ty);
                    }
                    self.known_index(val.value())
                }
            };
            match (path.step(self.types, known)?, known, index) {
                (Step::Field(bytes), ..) => offset = offset.wrapping_add(bytes as i64),
                (Step::Scale(size), Some(index), _) => {
                    offset = offset.wrapping_add(index.wrapping_mul(size as i64))
                }
                (Step::Scale(size @ 1..), None, Index::Value(val)) => terms.push((val.value(), size)),
                (Step::Scale(_), None, _) => {}
            }
        }
        let (mut on_add, mut on_scale) = (Flags::BASED, Flags::empty());
        on_add.set(Flags::NUW, promises.no_unsigned_wrap);
        on_scale.set(Flags::NUW, promises.no_unsigned_wrap);
        on_scale.set(Flags::NSW, promises.in_bounds || promises.no_signed_wrap);
        // The parts are reordered, so a sum on the way may leave the object if one of them is negative.
        let is_monotonic = promises.no_unsigned_wrap || terms.len() + usize::from(offset != 0) == 1;
        on_add.set(Flags::IN_BOUNDS, promises.in_bounds && is_monotonic);
        let add = Head::new(Op::Add).with_flags(on_add);

        let mut address = base.value();
        if matches!(self.func.as_constant(address), Some(Constant::Symbol(..) | Constant::Slot(..))) {
            address = self.build().offset_address(address, std::mem::take(&mut offset));
        }
        address = self.spread(address, ty);
        for (index, size) in terms {
            let index = self.spread(index, ty);
            let index = self.build().resize(index, ty, Op::SExt);
            let bytes = self.scaled(index, size, on_scale);
            address = self.build().binary(add, address, bytes);
        }
        if offset != 0 {
            let bytes = self.func.int(ty, offset);
            address = self.compute(add, ty, [address, bytes]);
        }
        Ok(Val::new(Ty::Pointer(ty, space), address))
    }

    /// `access` with its alignment stated, for a load or a store of `ty` that cannot be ordered as `forbidden`.
    #[inline]
    fn complete(&self, mut access: Access, ty: Ty, forbidden: Ordering) -> Result<Access> {
        if access.ordering != Ordering::NotAtomic {
            self.atomic_type(ty)?;
            if access.ordering == forbidden || access.ordering == Ordering::AcqRel {
                return Err(Error::new(format!("this access cannot be `{}`", access.ordering.name())));
            }
        }
        if access.align_log2.is_none() {
            access.align_log2 = Some(self.types.alignment(ty).required.trailing_zeros() as u8);
        }
        Ok(access)
    }

    #[inline]
    pub(crate) fn load(&mut self, ty: Ty, address: Val, access: Access) -> Result<Val> {
        let (address, space) = self.address(address)?;
        let whole = self.complete(access, ty, Ordering::Release)?.of(Type::I8, space);
        self.make(ty, |body, ty, offset| {
            let address =
                if offset == 0 { address } else { body.build().offset_address(address, offset as i64) };
            let aux = body.func.add_mem_info(whole.part(ty, offset));
            body.compute(Head::new(Op::Load).with_aux(aux), ty, [address])
        })
    }

    #[inline]
    pub(crate) fn store(&mut self, val: Val, address: Val, access: Access) -> Result<()> {
        let (address, space) = self.address(address)?;
        let access = self.complete(access, val.ty, Ordering::Acquire)?;
        if let Some(ty) = val.ty.single() {
            self.build().store(address, val.value(), access.of(ty, space));
            return Ok(());
        }
        for (value, (ty, offset)) in self.values(val).into_iter().zip(self.types.flatten(val.ty)?) {
            let address = self.build().offset_address(address, offset as i64);
            self.build().store(address, value, access.of(ty, space).part(ty, offset));
        }
        Ok(())
    }

    fn atomic_type(&self, ty: Ty) -> Result<Type> {
        ty.single()
            .filter(|single| single.bits() >= 8 && single.bits().is_power_of_two())
            .ok_or_else(|| self.types.wrong_kind("an atomic type, whose bytes are a power of two", ty))
    }

    pub(crate) fn atomic_update(
        &mut self,
        update: AtomicOp,
        address: Val,
        val: Val,
        access: Access,
    ) -> Result<Val> {
        let ((address, space), ty) = (self.address(address)?, self.atomic_type(val.ty)?);
        let on_floats = matches!(update, AtomicOp::FAdd | AtomicOp::FSub | AtomicOp::FMax | AtomicOp::FMin);
        if update != AtomicOp::Exchange && if on_floats { val.ty.floats() } else { val.ty.ints() }.is_none() {
            return Err(self.types.wrong_kind(if on_floats { "floats" } else { "an integer" }, val.ty));
        }
        let aux = self.func.add_mem_info(access.of(ty, space));
        let head = Head::new(Op::AtomicRmw).with_code(update as u16).with_aux(aux);
        Ok(Val::new(val.ty, self.build().compute(head, ty, &[address, val.value()])))
    }

    /// A `cmpxchg` whose ordering is that of `access` if it succeeds, and `on_failure` otherwise.
    pub(crate) fn compare_exchange(
        &mut self,
        [address, expected, new]: [Val; 3],
        mut access: Access,
        on_failure: Ordering,
    ) -> Result<Val> {
        let ((address, space), ty) = (self.address(address)?, self.atomic_type(new.ty)?);
        self.types.expect(expected.ty, new.ty)?;
        if !ty.is_int() {
            return Err(self.types.wrong_kind("an integer or a pointer", new.ty));
        }
        access.ordering = match (access.ordering, on_failure) {
            (_, Ordering::SeqCst) => Ordering::SeqCst,
            (Ordering::Relaxed, Ordering::Acquire) => Ordering::Acquire,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (on_success, _) => on_success,
        };
        let head = Head::new(Op::CmpXchg).with_aux(self.func.add_mem_info(access.of(ty, space)));
        let results =
            self.build().compute_two(head, [ty, Type::I1], &[address, expected.value(), new.value()]);
        let pair = self.types.struct_of(&[new.ty, Ty::I1])?;
        Ok(self.gather(pair, &results))
    }

    pub(crate) fn fence(&mut self, access: Access) {
        let aux = self.func.add_mem_info(access.of(Type::I8, 0));
        self.build().define(Head::new(Op::Fence).with_aux(aux), &[], &[]);
    }

    pub(crate) fn va_arg(&mut self, list: Val, ty: Ty) -> Result<Val> {
        let (list, _) = self.address(list)?;
        let single = ty.single().ok_or_else(|| crate::ir::unsupported("`va_arg` of an aggregate"))?;
        Ok(Val::new(ty, self.build().compute(Op::VaArg, single, &[list])))
    }
}
