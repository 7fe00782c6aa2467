//! The table of types.

use defuse_mir::{Error, Result, Type};

use super::codes::ty;
use super::stream::{Operands, Span, Stream, corrupt, item};
use crate::ir::types::{FunctionType, Shape, Ty, Types};
use crate::ir::unsupported;

#[derive(Debug)]
enum Entry {
    Plain(Ty),
    Function(FunctionType),
    /// A type that defuse lacks is refused where it is used.
    Refused(Error),
}

#[derive(Debug, Default)]
pub(super) struct TypeTable(Vec<Entry>);

pub(super) fn address_space(number: u64) -> Result<u8> {
    u8::try_from(number).map_err(|_| Error::new("this address space is past the limit of 255"))
}

impl TypeTable {
    #[inline]
    pub(super) fn get(&self, number: u64) -> Result<Ty> {
        match item(&self.0, number, "a type")? {
            Entry::Plain(ty) => Ok(*ty),
            Entry::Function(_) => Ok(Ty::Function),
            Entry::Refused(error) => Err(error.clone()),
        }
    }

    /// The function type `number`, and its result.
    #[inline]
    pub(super) fn function(&self, number: u64) -> Result<(&FunctionType, Ty)> {
        match item(&self.0, number, "a type")? {
            Entry::Function(function) => Ok((function, function.result.unwrap_or(Ty::Void))),
            Entry::Plain(_) => Err(corrupt("a function has another kind of type")),
            Entry::Refused(error) => Err(error.clone()),
        }
    }

    pub(super) fn read(&mut self, stream: &Stream<'_>, span: Span, types: &Types) -> Result<()> {
        stream.for_each_record(span, |code, operands| {
            if !matches!(code, ty::COUNT | ty::NAME) {
                self.0.push(self.entry(code, Operands(operands), types).unwrap_or_else(Entry::Refused));
            }
            Ok(())
        })
    }

    fn entry(&self, code: u64, mut operands: Operands<'_>, types: &Types) -> Result<Entry> {
        let list =
            |numbers: Operands<'_>| numbers.0.iter().map(|&number| self.get(number)).collect::<Result<_>>();
        Ok(Entry::Plain(match code {
            ty::VOID => Ty::Void,
            ty::LABEL => Ty::Label,
            ty::OPAQUE | ty::METADATA | ty::TOKEN => Ty::Opaque,
            ty::HALF => Ty::Number(Type::F16),
            ty::BFLOAT => Ty::Number(Type::BF16),
            ty::FLOAT => Ty::Number(Type::F32),
            ty::DOUBLE => Ty::Number(Type::F64),
            ty::FP128 => Ty::Number(Type::F128),
            ty::PPC_FP128 => Ty::Number(Type::F64X2),
            ty::INTEGER => Ty::int(operands.next()?)?,
            ty::POINTER => types.pointer_in(address_space(operands.next()?)?),
            ty::ARRAY => {
                let [length, element] = operands.array()?;
                types.aggregate(Shape::Array(self.get(element)?, length))?
            }
            ty::VECTOR => {
                let [length, lane] = operands.array()?;
                if operands.optional() != 0 {
                    return Err(unsupported("`vscale`"));
                }
                self.get(lane)?.vector_of(length)?
            }
            ty::STRUCT | ty::NAMED_STRUCT => {
                let is_packed = operands.next()? != 0;
                types.aggregate(Shape::Struct { fields: list(operands)?, is_packed })?
            }
            ty::FUNCTION => {
                let [is_variadic, result] = operands.array()?;
                let (result, params) = (Some(self.get(result)?), list(operands)?);
                return Ok(Entry::Function(FunctionType { result, params, is_variadic: is_variadic != 0 }));
            }
            ty::X86_FP80 => return Err(unsupported("`x86_fp80`")),
            ty::X86_MMX => return Err(unsupported("`x86_mmx`")),
            ty::X86_AMX => return Err(unsupported("`x86_amx`")),
            ty::TARGET => return Err(unsupported("`target`")),
            _ => return Err(corrupt("a type is of an unknown kind")),
        }))
    }
}
