//! Constants, and the expressions that LLVM allows among them.

use defuse_mir::{Error, Head, Op, Result, Symbol, Type};

use super::types::{Shape, Ty, Types};
use super::unsupported;

/// A constant, whose type its holder knows. A reader hands over the members of an aggregate one by
/// one, unless the first four variants describe them all.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Const {
    Zero,
    Undef,
    Poison,
    /// An array of `i8`.
    Bytes(Vec<u8>),
    /// A scalar of at most 64 bits, with zeros above them.
    Bits(u64),
    /// A wider scalar, least significant word first.
    Wide(Vec<u64>),
    Lanes(Vec<Const>),
    Address(Symbol, i64),
    /// An operation on constants of the given types, which only the linker or the program can work out.
    Expression(Op, Vec<(Type, Const)>),
    /// An address in another address space, with the code of [`Op::SpaceCast`].
    SpaceCast(u16, Box<(Type, Const)>),
}

/// Takes the parts of a constant in order, each with its type and its offset in memory.
pub(crate) type Sink<'s> = &'s mut dyn FnMut(Ty, u64, Const) -> Result<()>;

/// One of LLVM's conversions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cast {
    /// One between numbers, which MIR has too.
    Numeric(Op),
    Bitcast,
    PointerToInt,
    IntToPointer,
    AddressSpace,
}

impl Cast {
    /// The operation that does this from `from` to `to`, if the MIR value changes at all.
    pub(crate) fn lower(self, types: &Types, from: Ty, to: Ty) -> Result<Option<Head>> {
        let invalid =
            || Error::new(format!("this cannot convert `{}` to `{}`", types.name(from), types.name(to)));
        let (source, result) = from.single().zip(to.single()).ok_or_else(invalid)?;
        let growth = result.lane_bits().cmp(&source.lane_bits());
        let same_shape = source.with_lane(result) == result;
        let (op, is_valid) = match (self, from, to) {
            (Cast::Numeric(op), Ty::Number(_), Ty::Number(_)) => {
                let fits = match (op, source.lane().is_float(), result.lane().is_float()) {
                    (Op::Trunc, false, false) | (Op::FTrunc, true, true) => growth.is_lt(),
                    (Op::ZExt | Op::SExt, false, false) | (Op::FExt, true, true) => growth.is_gt(),
                    (Op::FToU | Op::FToS, true, false) | (Op::UToF | Op::SToF, false, true) => true,
                    _ => false,
                };
                (op, fits && same_shape)
            }
            (Cast::Bitcast, Ty::Number(_), Ty::Number(_)) => (Op::Bitcast, source.bits() == result.bits()),
            (Cast::Bitcast, Ty::Pointer(_, a), Ty::Pointer(_, b)) => {
                (Op::Bitcast, a == b && source.bits() == result.bits())
            }
            (Cast::PointerToInt, Ty::Pointer(..), Ty::Number(int))
            | (Cast::IntToPointer, Ty::Number(int), Ty::Pointer(..)) => {
                (if growth.is_lt() { Op::Trunc } else { Op::ZExt }, same_shape && int.lane().is_int())
            }
            (Cast::AddressSpace, Ty::Pointer(_, old), Ty::Pointer(_, new)) if old != new && same_shape => {
                if source.is_vector() {
                    return Err(unsupported("`addrspacecast` of a vector"));
                }
                return Ok(Some(Head::new(Op::SpaceCast).with_code(u16::from_be_bytes([old, new]))));
            }
            _ => return Err(invalid()),
        };
        if is_valid { Ok((source != result).then_some(op.into())) } else { Err(invalid()) }
    }
}

/// Where one index of a `getelementptr` leads.
pub(crate) enum Step {
    /// To a field at this offset.
    Field(u64),
    /// The index times this many bytes further.
    Scale(u64),
}

/// Follows the indices of a `getelementptr` through the type that it points to.
pub(crate) struct Path {
    ty: Ty,
    is_first: bool,
}

impl Path {
    pub(crate) fn new(pointee: Ty) -> Path {
        Path { ty: pointee, is_first: true }
    }

    /// Takes the next index, whose value is `known` if it is a constant.
    #[inline]
    pub(crate) fn step(&mut self, types: &Types, known: Option<i64>) -> Result<Step> {
        if !std::mem::take(&mut self.is_first) {
            self.ty = match types.shape(self.ty) {
                Some(Shape::Array(element, _)) => *element,
                None if self.ty.vector().is_some() => self.ty.lane(),
                _ => {
                    let field = known.and_then(|index| types.member(self.ty, index as u64));
                    let field = field.ok_or_else(|| no_such_member(types, self.ty))?;
                    self.ty = field.ty;
                    return Ok(Step::Field(field.offset));
                }
            };
        }
        types.size(self.ty).map(Step::Scale)
    }
}

#[cold]
pub(crate) fn no_such_member(types: &Types, ty: Ty) -> Error {
    Error::new(format!("the index names no member of `{}`", types.name(ty)))
}

impl Const {
    /// The low 64 bits, sign-extended from `ty`, if this is a known integer or a vector of one integer.
    pub(crate) fn as_signed(&self, ty: Type) -> Option<i64> {
        match self {
            Const::Zero => Some(0),
            Const::Bits(bits) => Some(ty.sign_extend(*bits)),
            Const::Wide(words) => Some(words[0] as i64),
            Const::Lanes(lanes) if lanes.iter().all(|lane| *lane == lanes[0]) => lanes[0].as_signed(ty),
            _ => None,
        }
    }

    /// This integer of type `from`, converted to `to` by `op`.
    pub(crate) fn converted(self, head: impl Into<Head>, from: Type, to: Type) -> Const {
        let is_small = !from.is_vector() && !to.is_vector() && to.bits() <= 64;
        let head = head.into();
        match (head.op, self) {
            (Op::SpaceCast, address) => Const::SpaceCast(head.code, Box::new((from, address))),
            (_, Const::Zero) => Const::Zero,
            (Op::Trunc | Op::ZExt | Op::Bitcast, Const::Bits(bits)) if is_small => {
                Const::Bits(bits & to.mask())
            }
            (Op::SExt, Const::Bits(bits)) if is_small => {
                Const::Bits(from.sign_extend(bits) as u64 & to.mask())
            }
            (op, other) => Const::Expression(op, vec![(from, other)]),
        }
    }

    /// This constant of type `from`, after `cast` to `to`.
    pub(crate) fn cast(self, types: &Types, cast: Cast, from: Ty, to: Ty) -> Result<Const> {
        Ok(match (cast.lower(types, from, to)?, from.single(), to.single()) {
            (Some(head), Some(from), Some(to)) => self.converted(head, from, to),
            _ => self,
        })
    }

    /// This address of type `ty`, moved by `bytes`.
    pub(crate) fn offset_by(self, ty: Type, bytes: i64) -> Const {
        let moved = |start: u64| start.wrapping_add(bytes as u64) & ty.mask();
        match self {
            _ if bytes == 0 => self,
            Const::Undef | Const::Poison => self,
            Const::Zero => Const::Bits(moved(0)),
            Const::Bits(bits) => Const::Bits(moved(bits)),
            Const::Address(symbol, offset) => Const::Address(symbol, ty.sign_extend(moved(offset as u64))),
            other => Const::Expression(Op::Add, vec![(ty, other), (ty, Const::Bits(moved(0)))]),
        }
    }

    /// The constant `getelementptr` from this address of type `ty`.
    pub(crate) fn indexed(
        self,
        types: &Types,
        ty: Type,
        pointee: Ty,
        indices: Vec<(Ty, Const)>,
    ) -> Result<Const> {
        let (mut address, mut path) = (self, Path::new(pointee));
        for (index_ty, index) in indices {
            let from = index_ty.ints().ok_or_else(|| types.wrong_kind("an integer index", index_ty))?;
            if ty.is_vector() || from.is_vector() {
                return Err(unsupported("a constant `getelementptr` of vectors"));
            }
            let known = index.as_signed(from);
            address = match (path.step(types, known)?, known) {
                (Step::Field(offset), _) => address.offset_by(ty, offset as i64),
                (Step::Scale(size), Some(index)) => address.offset_by(ty, index.wrapping_mul(size as i64)),
                (Step::Scale(size), None) => {
                    let resize = if from.bits() > ty.bits() { Op::Trunc } else { Op::SExt };
                    let mut term = if from == ty { index } else { index.converted(resize, from, ty) };
                    if size != 1 {
                        term =
                            Const::Expression(Op::Mul, vec![(ty, term), (ty, Const::Bits(size & ty.mask()))]);
                    }
                    Const::Expression(Op::Add, vec![(ty, address), (ty, term)])
                }
            };
        }
        Ok(address)
    }

    /// The float of type `ty` that equals the `double` with these bits, if there is one.
    pub(crate) fn from_double(ty: Type, bits: u64) -> Option<Const> {
        let (exponent_bits, fraction_bits) = match ty {
            Type::F64 => return Some(Const::Bits(bits)),
            Type::F32 => (8, 23),
            Type::F16 => (5, 10),
            Type::BF16 => (8, 7),
            _ => return None,
        };
        let (exponent, fraction) = ((bits >> 52 & 0x7ff) as i64, bits & ((1 << 52) - 1));
        let (top, dropped) = ((1 << exponent_bits) - 1, 52 - fraction_bits);
        let (exponent, significand, shift) = match exponent - 1023 + top / 2 {
            _ if exponent == 0x7ff => (top, fraction, dropped),
            _ if bits << 1 == 0 => (0, 0, 0),
            rebiased if rebiased >= top => return None,
            rebiased @ 1.. => (rebiased, fraction, dropped),
            subnormal => (0, fraction | 1 << 52, dropped + 1 - subnormal),
        };
        let sign = (bits >> 63) << (ty.bits() - 1);
        (i64::from(significand.trailing_zeros()) >= shift)
            .then(|| Const::Bits(sign | (exponent as u64) << fraction_bits | significand >> shift))
    }
}
