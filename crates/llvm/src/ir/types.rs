//! LLVM's types, their layout in memory, and the MIR values that stand for one.

use std::sync::{Mutex, PoisonError};

use defuse_mir::{DataLayout, Error, HashMap, Result, Type};
use smallvec::SmallVec;

use super::layout::{Alignment, Layout};
use crate::limits::{MAX_AGGREGATE_MEMBERS, MAX_NESTING};

/// An LLVM type. Structs with the same fields are one type, whatever their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    /// An integer, a float, or a vector of either.
    Number(Type),
    /// A pointer or a vector of pointers: its type in MIR, and its address space.
    Pointer(Type, u8),
    /// An array or a struct, by its number in [`Types`].
    Aggregate(u32),
    Void,
    Label,
    Function,
    /// One that no value of ours has: an opaque struct, `metadata` or `token`.
    Opaque,
}

impl Ty {
    pub(crate) const I1: Ty = Ty::Number(Type::I1);
    pub(crate) const I8: Ty = Ty::Number(Type::I8);

    /// The type in MIR, if one value holds this.
    #[inline]
    pub(crate) fn single(self) -> Option<Type> {
        match self {
            Ty::Number(ty) | Ty::Pointer(ty, _) => Some(ty),
            _ => None,
        }
    }

    /// The type in MIR, if this is an integer or a vector of integers.
    #[inline]
    pub(crate) fn ints(self) -> Option<Type> {
        match self {
            Ty::Number(ty) if ty.lane().is_int() => Some(ty),
            _ => None,
        }
    }

    /// The type in MIR, if this is a float or a vector of floats.
    #[inline]
    pub(crate) fn floats(self) -> Option<Type> {
        self.single().filter(|ty| ty.lane().is_float())
    }

    /// The type in MIR, if this is a vector.
    pub(crate) fn vector(self) -> Option<Type> {
        self.single().filter(|ty| ty.is_vector())
    }

    /// The type of the same kind whose type in MIR is `change` of this one's.
    pub(crate) fn map(self, change: impl FnOnce(Type) -> Type) -> Ty {
        match self {
            Ty::Number(ty) => Ty::Number(change(ty)),
            Ty::Pointer(ty, space) => Ty::Pointer(change(ty), space),
            other => other,
        }
    }

    pub(crate) fn lane(self) -> Ty {
        self.map(Type::lane)
    }

    pub(crate) fn int(bits: u64) -> Result<Ty> {
        if (1..=u64::from(Type::MAX_BITS)).contains(&bits) {
            return Ok(Ty::Number(Type::int(bits as u32)));
        }
        Err(Error::new(format!("`i{bits}` is past the limit: integers have 1 to {} bits", Type::MAX_BITS)))
    }

    pub(crate) fn vector_of(self, lanes: u64) -> Result<Ty> {
        let lane = self.single().filter(|ty| !ty.is_vector());
        let lane =
            lane.ok_or_else(|| Error::new("the lanes of a vector are integers, floats or pointers"))?;
        if !(1..=u64::from(Type::MAX_LANES)).contains(&lanes) || lanes as u32 * lane.bits() > Type::MAX_BITS {
            return Err(Error::new(format!(
                "this vector is past the limit of 1 to {} lanes and {} bits",
                Type::MAX_LANES,
                Type::MAX_BITS
            )));
        }
        Ok(self.map(|lane| lane.vector(lanes as u32)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Array(Ty, u64),
    Struct { fields: SmallVec<[Ty; 4]>, is_packed: bool },
}

/// What a [`Ty::Function`] takes and gives.
#[derive(Clone, Debug, Default)]
pub(crate) struct FunctionType {
    pub(crate) result: Option<Ty>,
    pub(crate) params: SmallVec<[Ty; 4]>,
    pub(crate) is_variadic: bool,
}

#[derive(Debug)]
struct Aggregate {
    shape: Shape,
    /// For each field of a struct: its offset, and how many values come before it.
    places: Vec<(u64, u64)>,
    /// `None` if a member is opaque. Sizes and counts saturate.
    size: Option<u64>,
    align: u64,
    value_count: u64,
    depth: u32,
}

/// One member of an aggregate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub(crate) ty: Ty,
    pub(crate) offset: u64,
    /// How many of the aggregate's values come before this member's.
    pub(crate) first_value: u64,
}

/// The types of one module. Threads that read function bodies add to it.
#[derive(Debug)]
pub(crate) struct Types {
    pub(crate) layout: Layout,
    /// `ptr`.
    pub(crate) pointer: Ty,
    aggregates: boxcar::Vec<Aggregate>,
    numbers: Mutex<HashMap<Shape, u32>>,
}

impl Types {
    pub(crate) fn new(layout: Layout) -> Types {
        let pointer = Ty::Pointer(layout.pointer(0).0, 0);
        Types { layout, pointer, aggregates: boxcar::Vec::new(), numbers: Mutex::default() }
    }

    pub(crate) fn pointer_in(&self, space: u8) -> Ty {
        if space == 0 { self.pointer } else { Ty::Pointer(self.layout.pointer(space.into()).0, space) }
    }

    fn get(&self, number: u32) -> &Aggregate {
        &self.aggregates[number as usize]
    }

    pub(crate) fn aggregate(&self, shape: Shape) -> Result<Ty> {
        let mut numbers = self.numbers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&number) = numbers.get(&shape) {
            return Ok(Ty::Aggregate(number));
        }
        let number = self.aggregates.push(self.lay_out(shape.clone())?) as u32;
        numbers.insert(shape, number);
        Ok(Ty::Aggregate(number))
    }

    pub(crate) fn struct_of(&self, fields: &[Ty]) -> Result<Ty> {
        self.aggregate(Shape::Struct { fields: fields.into(), is_packed: false })
    }

    fn lay_out(&self, shape: Shape) -> Result<Aggregate> {
        let (members, repeat, is_packed) = match &shape {
            Shape::Array(element, length) => (std::slice::from_ref(element), *length, false),
            Shape::Struct { fields, is_packed } => (&fields[..], 1, *is_packed),
        };
        let round_up = |size: u64, align| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        let (mut size, mut value_count, mut depth, mut is_sized) = (0, 0u64, 0, true);
        let has_floor = !is_packed && matches!(shape, Shape::Struct { .. });
        let mut align = if has_floor { self.layout.aggregate.required } else { 1 };
        let mut places = Vec::with_capacity(members.len());
        for &member in members {
            match member {
                Ty::Void | Ty::Label | Ty::Function => {
                    return Err(Error::new(format!("`{}` cannot be a member of a type", self.name(member))));
                }
                Ty::Aggregate(number) => depth = depth.max(self.get(number).depth),
                _ => {}
            }
            let member_align = if is_packed { 1 } else { self.alignment(member).required };
            size = round_up(size, member_align);
            places.push((size, value_count));
            let member_size = self.size(member).ok();
            is_sized &= member_size.is_some();
            size = size.saturating_add(member_size.unwrap_or(0).saturating_mul(repeat));
            value_count = value_count.saturating_add(self.value_count(member).saturating_mul(repeat));
            align = align.max(member_align);
        }
        if depth >= MAX_NESTING {
            return Err(too_deep());
        }
        let size = is_sized.then(|| round_up(size, align));
        Ok(Aggregate { shape, places, size, align, value_count, depth: depth + 1 })
    }

    pub(crate) fn shape(&self, ty: Ty) -> Option<&Shape> {
        match ty {
            Ty::Aggregate(number) => Some(&self.get(number).shape),
            _ => None,
        }
    }

    /// Member number `index` of the array or struct `ty`, if it has one.
    pub(crate) fn member(&self, ty: Ty, index: u64) -> Option<Member> {
        let Ty::Aggregate(number) = ty else { return None };
        let aggregate = self.get(number);
        match aggregate.shape {
            Shape::Array(ty, length) => (index < length).then(|| Member {
                ty,
                offset: (aggregate.size.unwrap_or(0) / length).saturating_mul(index),
                first_value: self.value_count(ty).saturating_mul(index),
            }),
            Shape::Struct { ref fields, .. } => {
                let &(offset, first_value) = aggregate.places.get(usize::try_from(index).ok()?)?;
                Some(Member { ty: fields[index as usize], offset, first_value })
            }
        }
    }

    pub(crate) fn alignment(&self, ty: Ty) -> Alignment {
        match ty {
            Ty::Pointer(ty, space) if !ty.is_vector() => self.layout.pointer(space.into()).1,
            Ty::Number(ty) | Ty::Pointer(ty, _) => self.layout.alignment(ty),
            Ty::Aggregate(number) => match *self.get(number) {
                Aggregate { shape: Shape::Array(element, _), .. } => self.alignment(element),
                Aggregate { align, .. } => {
                    Alignment { required: align, preferred: align.max(self.layout.aggregate.preferred) }
                }
            },
            _ => Alignment { required: 1, preferred: 1 },
        }
    }

    /// The distance in bytes between neighbours in an array of `ty`.
    #[inline]
    pub(crate) fn size(&self, ty: Ty) -> Result<u64> {
        let size = match ty {
            Ty::I8 => Some(1),
            Ty::Number(single) | Ty::Pointer(single, _) => {
                Some(u64::from(single.bytes()).next_multiple_of(self.alignment(ty).required))
            }
            Ty::Aggregate(number) => self.get(number).size,
            _ => None,
        };
        size.ok_or_else(|| Error::new(format!("`{}` has no size", self.name(ty))))
    }

    /// Refuses `what`, of `bytes` bytes, if it takes half of the address space or more.
    pub(crate) fn check_object_size(&self, what: &str, bytes: u64) -> Result<()> {
        let bits = self.layout.pointer(0).0.bits();
        let limit = DataLayout::new(bits, self.layout.big_endian).max_object_bytes();
        if bytes <= limit {
            return Ok(());
        }
        Err(Error::new(format!(
            "{what} takes {bytes} bytes, past the limit of {limit} for {bits}-bit addresses"
        )))
    }

    /// How many MIR values stand for one of `ty`.
    pub(crate) fn value_count(&self, ty: Ty) -> u64 {
        match ty {
            Ty::Aggregate(number) => self.get(number).value_count,
            _ => u64::from(ty.single().is_some()),
        }
    }

    /// The type and offset in memory of each MIR value that stands for one of `ty`.
    pub(crate) fn flatten(&self, ty: Ty) -> Result<SmallVec<[(Type, u64); 4]>> {
        if self.size(ty).is_err() {
            return Err(Error::new(format!("a value cannot have the type `{}`", self.name(ty))));
        }
        let count = self.value_count(ty);
        if count > MAX_AGGREGATE_MEMBERS {
            return Err(Error::new(format!(
                "this value has {count} members, past the limit of {MAX_AGGREGATE_MEMBERS} for an aggregate"
            )));
        }
        let mut parts = SmallVec::new();
        self.flatten_into(ty, 0, &mut parts);
        Ok(parts)
    }

    fn flatten_into(&self, ty: Ty, offset: u64, parts: &mut SmallVec<[(Type, u64); 4]>) {
        if let Some(single) = ty.single() {
            parts.push((single, offset));
        } else if self.value_count(ty) != 0 {
            for member in (0..).map_while(|index| self.member(ty, index)) {
                self.flatten_into(member.ty, offset + member.offset, parts);
            }
        }
    }

    /// `ty` for a message, with deep or long aggregates cut short.
    pub(crate) fn name(&self, ty: Ty) -> String {
        self.name_to_depth(ty, 2)
    }

    fn name_to_depth(&self, ty: Ty, depth: u32) -> String {
        const FIELDS_SHOWN: usize = 6;
        if let Some(vector) = ty.vector() {
            return format!("<{} x {}>", vector.lanes(), self.name(ty.lane()));
        }
        match ty {
            Ty::Number(ty) => match FLOATS.iter().find(|float| float.1 == ty) {
                Some(float) => float.0.into(),
                None => ty.to_string(),
            },
            Ty::Pointer(_, 0) => "ptr".into(),
            Ty::Pointer(_, space) => format!("ptr addrspace({space})"),
            Ty::Aggregate(_) if depth == 0 => "...".into(),
            Ty::Aggregate(number) => match &self.get(number).shape {
                Shape::Array(element, length) => {
                    format!("[{length} x {}]", self.name_to_depth(*element, depth - 1))
                }
                Shape::Struct { fields, is_packed } => {
                    let shown = fields.iter().take(FIELDS_SHOWN).map(|&ty| self.name_to_depth(ty, depth - 1));
                    let more = (fields.len() > FIELDS_SHOWN).then(|| "...".into());
                    let list = shown.chain(more).collect::<Vec<_>>().join(", ");
                    if *is_packed { format!("<{{ {list} }}>") } else { format!("{{ {list} }}") }
                }
            },
            Ty::Void => "void".into(),
            Ty::Label => "label".into(),
            Ty::Function => "function".into(),
            Ty::Opaque => "opaque".into(),
        }
    }

    /// The error for a value of type `found` where `expected` is needed.
    #[cold]
    pub(crate) fn mismatch(&self, expected: Ty, found: Ty) -> Error {
        Error::new(format!(
            "expected a value of type `{}`, found `{}`",
            self.name(expected),
            self.name(found)
        ))
    }

    #[inline]
    pub(crate) fn expect(&self, expected: Ty, found: Ty) -> Result<()> {
        if expected == found { Ok(()) } else { Err(self.mismatch(expected, found)) }
    }

    /// The error for an operand of type `found` where only `kind` will do.
    #[cold]
    pub(crate) fn wrong_kind(&self, kind: &str, found: Ty) -> Error {
        Error::new(format!("expected {kind}, found a value of type `{}`", self.name(found)))
    }
}

/// The float types, by their names in LLVM IR.
pub(crate) const FLOATS: [(&str, Type); 6] = [
    ("double", Type::F64),
    ("float", Type::F32),
    ("half", Type::F16),
    ("bfloat", Type::BF16),
    ("fp128", Type::F128),
    ("ppc_fp128", Type::F64X2),
];

#[cold]
pub(crate) fn too_deep() -> Error {
    Error::new(format!("types and constants may nest {MAX_NESTING} deep, and this is past that limit"))
}
