//! Constants. They name each other in any order, so all but numbers are worked out where they are used.

use defuse_mir::{Error, Op, Result, Type};

use super::Reader;
use super::codes::constant as code;
use super::stream::{Operands, Span, bytes_of, corrupt, item, missing, signed};
use crate::ir::constant::{Cast, Const, Sink};
use crate::ir::metadata::Field;
use crate::ir::types::{Shape, Ty, too_deep};
use crate::ir::{Excerpt, unsupported};
use crate::limits::{MAX_CONSTANT_PARTS, MAX_NESTING};

#[derive(Debug)]
pub(super) struct Constant {
    pub(super) ty: Ty,
    pub(super) form: Form,
}

#[derive(Debug)]
pub(super) enum Form {
    /// One that names no other.
    Ready(Const),
    /// The code and the operands of any other.
    Record(u64, Box<[u64]>),
    /// One of a type that defuse lacks.
    Refused(Error),
}

impl Constant {
    /// Its value, if it is an integer that is no truth value and has at most 64 bits.
    #[inline]
    pub(super) fn small_int(&self) -> Option<i64> {
        match (self.ty, &self.form) {
            (Ty::Number(ty), &Form::Ready(Const::Bits(bits))) if ty.is_int() && ty != Type::I1 => {
                Some(ty.sign_extend(bits))
            }
            _ => None,
        }
    }

    /// What it is as an operand of metadata.
    pub(super) fn field(&self) -> Option<Field<'static>> {
        match (self.ty, &self.form) {
            (Ty::Number(Type::F32), &Form::Ready(Const::Bits(bits))) => {
                Some(Field::Single(f32::from_bits(bits as u32)))
            }
            _ => self.small_int().map(Field::Int),
        }
    }
}

pub(super) fn cast_numbered(number: u64) -> Result<Cast> {
    use Cast::*;
    #[rustfmt::skip]
    const CASTS: [Cast; 14] = [
        Numeric(Op::Trunc), Numeric(Op::ZExt), Numeric(Op::SExt), Numeric(Op::FToU), Numeric(Op::FToS),
        Numeric(Op::UToF), Numeric(Op::SToF), Numeric(Op::FTrunc), Numeric(Op::FExt), PointerToInt,
        IntToPointer, Bitcast, AddressSpace, PointerToInt,
    ];
    item(&CASTS, number, "a conversion").copied()
}

/// The operation on two integers that has the number `number`.
pub(super) fn integer_operation(number: u64) -> Result<Op> {
    use Op::*;
    item(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], number, "an operation")
        .copied()
}

#[cold]
fn misfit() -> Error {
    corrupt("a constant does not fit its type")
}

/// The number that has `words`, and then zeros, in each lane of `ty`.
#[inline]
fn number(ty: Ty, mut words: impl Iterator<Item = u64>) -> Result<Const> {
    let Ty::Number(ty) = ty else { return Err(misfit()) };
    let bits = ty.lane_bits();
    let lane = if bits <= 64 {
        Const::Bits(words.next().unwrap_or(0) & u64::MAX >> (64 - bits))
    } else {
        let mut words: Vec<u64> =
            words.chain(std::iter::repeat(0)).take(bits.div_ceil(64) as usize).collect();
        words[(bits as usize - 1) / 64] &= u64::MAX >> (bits.wrapping_neg() % 64);
        Const::Wide(words)
    };
    Ok(if ty.is_vector() { Const::Lanes(vec![lane; ty.lanes() as usize]) } else { lane })
}

/// The integer or the float of type `ty` that a record with one of their codes describes.
#[inline]
fn literal(ty: Ty, code: u64, operands: &[u64]) -> Result<Const> {
    match code {
        code::NULL | code::FLOAT => number(ty, operands.iter().copied()),
        _ => number(ty, operands.iter().copied().map(signed)),
    }
}

impl Reader<'_> {
    pub(super) fn read_constants(&self, span: Span) -> Result<Vec<Constant>> {
        let (mut constants, mut current) = (Vec::new(), Ok(Ty::Number(Type::I32)));
        self.stream.for_each_record(span, |code, operands| {
            if code == code::SET_TYPE {
                current = self.type_table.get(Operands(operands).next()?);
            } else {
                constants.push(match current {
                    Ok(ty) => Constant { ty, form: self.form(ty, code, operands)? },
                    Err(ref error) => Constant { ty: Ty::Opaque, form: Form::Refused(error.clone()) },
                });
            }
            Ok(())
        })?;
        Ok(constants)
    }

    fn form(&self, ty: Ty, code: u64, operands: &[u64]) -> Result<Form> {
        let is_scalar = matches!(ty, Ty::Number(ty) if !ty.is_vector());
        Ok(Form::Ready(match code {
            code::NULL | code::INTEGER | code::WIDE_INTEGER | code::FLOAT if is_scalar => {
                literal(ty, code, operands)?
            }
            code::NULL => Const::Zero,
            code::UNDEF => Const::Undef,
            code::POISON => Const::Poison,
            code::STRING | code::C_STRING if ty.vector().is_none() => {
                let mut bytes = bytes_of(operands);
                bytes.extend((code == code::C_STRING).then_some(0));
                if self.types.shape(ty) != Some(&Shape::Array(Ty::I8, bytes.len() as u64)) {
                    return Err(misfit());
                }
                Const::Bytes(bytes)
            }
            _ => return Ok(Form::Record(code, operands.into())),
        }))
    }

    /// The constant that is the value `id`, where a function has `own` from the value `first_own` on.
    #[inline]
    pub(super) fn constant_at<'c>(
        &'c self,
        id: u64,
        first_own: u64,
        own: &'c [Constant],
    ) -> Option<&'c Constant> {
        let within =
            |list: &'c [Constant], first: u64| list.get(usize::try_from(id.checked_sub(first)?).ok()?);
        within(own, first_own).or_else(|| within(&self.constants, self.globals.len() as u64))
    }
}

/// Works out constants, within a budget: one may use another twice, and that one a third, and so on.
pub(super) struct Resolver<'r> {
    reader: &'r Reader<'r>,
    first_own: u64,
    own: &'r [Constant],
    depth: u32,
    /// How many more parts may be visited in all, and how many within the current scalar or vector.
    budget: &'r mut u64,
    expression_budget: u64,
}

impl<'r> Resolver<'r> {
    /// For a function that has the constants `own` from the value `first_own` on.
    pub(super) fn new(
        reader: &'r Reader<'r>,
        first_own: u64,
        own: &'r [Constant],
        budget: &'r mut u64,
    ) -> Resolver<'r> {
        Resolver { reader, first_own, own, depth: 0, budget, expression_budget: MAX_CONSTANT_PARTS }
    }

    fn spend(&mut self, parts: usize) -> Result<()> {
        *self.budget = self.budget.checked_sub(parts as u64).ok_or_else(too_many_parts)?;
        Ok(())
    }

    fn spend_in_expression(&mut self, parts: usize) -> Result<()> {
        self.expression_budget =
            self.expression_budget.checked_sub(parts as u64).ok_or_else(too_many_parts)?;
        self.spend(parts)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let outcome = if self.depth > MAX_NESTING { Err(too_deep()) } else { read(self) };
        self.depth -= 1;
        outcome
    }

    /// The form of the constant `id`, which must have the type `ty`.
    fn form(&self, id: u64, ty: Ty) -> Result<&'r Form> {
        let constant =
            self.reader.constant_at(id, self.first_own, self.own).ok_or_else(|| missing("a constant"))?;
        match &constant.form {
            Form::Refused(error) => Err(error.clone()),
            form => self.reader.types.expect(ty, constant.ty).map(|()| form),
        }
    }

    /// Gives `sink` the parts of the constant `id`, of type `ty`, which lies at `offset`.
    pub(super) fn parts(&mut self, id: u64, ty: Ty, offset: u64, sink: Sink<'_>) -> Result<()> {
        let types = &self.reader.types;
        if let Ty::Aggregate(_) = ty
            && let &Form::Record(code @ (code::AGGREGATE | code::DATA), ref members) = self.form(id, ty)?
        {
            self.spend(members.len())?;
            if types.member(ty, members.len() as u64).is_some() {
                return Err(misfit());
            }
            return self.nested(|resolver| {
                (0..).zip(members).try_for_each(|(index, &operand)| {
                    let member = types.member(ty, index).ok_or_else(misfit)?;
                    let offset = offset.saturating_add(member.offset);
                    match code {
                        code::DATA if member.ty.vector().is_some() => Err(misfit()),
                        code::DATA => sink(member.ty, offset, number(member.ty, [operand].into_iter())?),
                        _ => resolver.parts(operand, member.ty, offset, sink),
                    }
                })
            });
        }
        self.expression_budget = MAX_CONSTANT_PARTS;
        sink(ty, offset, self.constant(id, ty)?)
    }

    /// The value `id`: a constant of type `ty`, other than an aggregate with its members listed.
    pub(super) fn constant(&mut self, id: u64, ty: Ty) -> Result<Const> {
        self.spend_in_expression(1)?;
        if id < self.reader.globals.len() as u64 {
            let (global, name) = &self.reader.globals[id as usize];
            return global.address(&self.reader.types, ty, &Excerpt(name));
        }
        match self.form(id, ty)? {
            Form::Ready(constant @ Const::Bytes(bytes)) => {
                self.spend(bytes.len() / 32).map(|()| constant.clone())
            }
            Form::Ready(constant) => Ok(constant.clone()),
            Form::Record(code, operands) => {
                self.nested(|resolver| resolver.record(ty, *code, Operands(operands)))
            }
            Form::Refused(error) => Err(error.clone()),
        }
    }

    /// A type and a constant of it.
    fn typed(&mut self, operands: &mut Operands<'_>) -> Result<(Ty, Const)> {
        let [ty, id] = operands.array()?;
        let ty = self.reader.type_table.get(ty)?;
        Ok((ty, self.constant(id, ty)?))
    }

    fn record(&mut self, ty: Ty, code: u64, mut operands: Operands<'_>) -> Result<Const> {
        let (reader, single) = (self.reader, ty.single().ok_or_else(misfit)?);
        let types = &reader.types;
        let refuse = |name: &str| Err(unsupported(format_args!("a constant `{name}`")));
        match code {
            code::INTEGER | code::WIDE_INTEGER | code::FLOAT => {
                self.spend_in_expression(single.lanes() as usize)?;
                literal(ty, code, operands.0)
            }
            code::AGGREGATE | code::DATA
                if single.is_vector() && operands.0.len() == single.lanes() as usize =>
            {
                self.spend_in_expression(operands.0.len())?;
                let lane = |&operand| match code {
                    code::DATA => number(ty.lane(), [operand].into_iter()),
                    _ => self.constant(operand, ty.lane()),
                };
                operands.0.iter().map(lane).collect::<Result<_>>().map(Const::Lanes)
            }
            code::BINARY if ty.ints().is_some() => {
                let [number, a, b] = operands.array()?;
                let op @ (Op::Add | Op::Sub | Op::Mul | Op::Xor) = integer_operation(number)? else {
                    return Err(misfit());
                };
                Ok(Const::Expression(
                    op,
                    vec![(single, self.constant(a, ty)?), (single, self.constant(b, ty)?)],
                ))
            }
            code::CAST => {
                let (cast, (from, operand)) = (cast_numbered(operands.next()?)?, self.typed(&mut operands)?);
                operand.cast(types, cast, from, ty)
            }
            code::GEP | code::GEP_IN_RANGE => {
                let [pointee, _flags] = operands.array()?;
                if code == code::GEP_IN_RANGE {
                    operands.next().and_then(|bits| operands.skip_range(bits))?;
                }
                let ((base_ty, base), mut indices) = (self.typed(&mut operands)?, Vec::new());
                while !operands.0.is_empty() {
                    indices.push(self.typed(&mut operands)?);
                }
                if !matches!(base_ty, Ty::Pointer(..)) {
                    return Err(types.wrong_kind("a pointer", base_ty));
                }
                let address = base.indexed(types, single, reader.type_table.get(pointee)?, indices)?;
                types.expect(ty, base_ty).map(|()| address)
            }
            code::BLOCK_ADDRESS if matches!(ty, Ty::Pointer(..)) && !single.is_vector() => {
                let [_, function, block] = operands.array()?;
                let (global, name) = item(&reader.globals, function, "a function")?;
                match global.symbol.and_then(|symbol| reader.labels.get(&(symbol, block))) {
                    Some(&label) => Ok(Const::Address(label, 0)),
                    None => Err(Error::new(format!(
                        "`@{}` is no function that this module defines",
                        Excerpt(name)
                    ))),
                }
            }
            code::DSO_LOCAL | code::NO_CFI => operands.array().and_then(|[_, id]| self.constant(id, ty)),
            code::EXTRACT_ELEMENT => refuse("extractelement"),
            code::INSERT_ELEMENT => refuse("insertelement"),
            code::SHUFFLE | code::RESIZING_SHUFFLE => refuse("shufflevector"),
            code::PTRAUTH | code::NEWER_PTRAUTH => refuse("ptrauth"),
            _ => Err(misfit()),
        }
    }
}

#[cold]
fn too_many_parts() -> Error {
    Error::new(format!(
        "with its shared parts written out, this constant is past the limit of {MAX_CONSTANT_PARTS} parts for an \
         operand or an expression, or of {} for all initial values",
        crate::limits::MAX_INITIAL_PARTS
    ))
}
