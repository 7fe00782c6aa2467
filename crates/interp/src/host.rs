//! The run-time functions that legalising calls. Each is the operation that it stands in for.

use defuse_mir::{AtomicOp, Error, FloatCond, Head, MathFn, MemInfo, Op, ParamRole, Result, Signature, Type};

use crate::datum::{Datum, Packed};
use crate::memory::Memory;
use crate::pure;

/// The types by their letters in libgcc's names.
const MODES: [(&str, Type); 8] = [
    ("si", Type::I32),
    ("di", Type::I64),
    ("ti", Type::I128),
    ("hf", Type::F16),
    ("bf", Type::BF16),
    ("sf", Type::F32),
    ("df", Type::F64),
    ("tf", Type::F128),
];

/// The name without its last two letters, and the type that they stand for.
fn split_mode(name: &str) -> Option<(&str, Type)> {
    MODES.iter().find_map(|&(letters, ty)| Some((name.strip_suffix(letters)?, ty)))
}

/// The arguments of a call, each put together from its parts.
struct Arguments {
    wholes: std::vec::IntoIter<Packed>,
}

impl Arguments {
    fn next(&mut self, ty: Type) -> Result<Datum> {
        Ok(self.wholes.next().ok_or_else(|| Error::new("the call lacks an argument"))?.take(ty, false))
    }

    fn all(&mut self, types: &[Type]) -> Result<Vec<Datum>> {
        types.iter().map(|&ty| self.next(ty)).collect()
    }

    fn compute(&mut self, head: impl Into<Head>, params: &[Type], result: Type) -> Result<Vec<Datum>> {
        pure::evaluate(head.into(), &self.all(params)?, &[result], false)
    }
}

/// Calls the built-in function `name` through `signature`, which may be one that was legalised.
pub(crate) fn call(
    memory: &mut Memory,
    name: &str,
    signature: &Signature,
    args: &[Datum],
) -> Result<Vec<Datum>> {
    let big_endian = memory.layout.big_endian;
    let mut wholes = Vec::new();
    let mut rest = args;
    for unit in signature.params.chunk_by(|_, next| next.unit_len == 0) {
        let (mut parts, mut whole) = (rest[..unit.len()].to_vec(), Packed::default());
        if big_endian {
            parts.reverse();
        }
        parts.iter().for_each(|part| whole.append(part.packed(false)));
        wholes.push(whole);
        rest = &rest[unit.len()..];
    }
    let mut arguments = Arguments { wholes: wholes.into_iter() };
    let in_memory = signature.params.first().is_some_and(|first| first.role == ParamRole::StructReturn);
    let address = in_memory.then(|| arguments.next(memory.layout.pointer)?.number()).transpose()?;
    let results = if let Some(name) = name.strip_prefix("__atomic_") {
        atomic(memory, name, &mut arguments)
    } else if let Some(name) = name.strip_prefix("__") {
        libgcc(name, &mut arguments)
    } else {
        c_library(memory, name, signature, &mut arguments)
    };
    let results = results.unwrap_or_else(|| Err(Error::new(format!("`@{name}` has no body"))))?;
    if let Some(address) = address {
        return memory.store(address, &results[0], 1).map(|()| Vec::new());
    }
    let units = signature.returns.chunk_by(|_, next| next.unit_len == 0);
    let split = units.zip(results).flat_map(|(unit, result)| {
        let mut whole = result.packed(false);
        let mut parts: Vec<Datum> = unit.iter().map(|part| whole.take(part.ty, false)).collect();
        if big_endian {
            parts.reverse();
        }
        parts
    });
    Ok(split.collect())
}

fn libgcc(name: &str, arguments: &mut Arguments) -> Option<Result<Vec<Datum>>> {
    let (stem, ty) = split_mode(name.trim_end_matches(['2', '3']))?;
    if let Some((stem, from)) = split_mode(stem) {
        let op = match stem {
            "extend" => Op::FExt,
            "trunc" => Op::FTrunc,
            "fix" => Op::FToS,
            "fixuns" => Op::FToU,
            "float" => Op::SToF,
            "floatun" => Op::UToF,
            _ => return None,
        };
        return Some(arguments.compute(op, &[from], ty));
    }
    let op = match (stem, ty.is_int()) {
        ("div", true) => Op::SDiv,
        ("udiv", true) => Op::UDiv,
        ("mod", true) => Op::SRem,
        ("umod", true) => Op::URem,
        ("add" | "sub" | "mul" | "div", false) => Op::from_name(&format!("f{stem}"))?,
        ("powi", false) => {
            return Some(arguments.compute(
                Head::new(Op::Math).with_code(MathFn::Powi as u16),
                &[ty, Type::I32],
                ty,
            ));
        }
        ("eq" | "lt" | "le" | "gt" | "ge" | "unord", false) => return Some(compare(stem, ty, arguments)),
        _ => return None,
    };
    Some(arguments.compute(op, &[ty, ty], ty))
}

/// A comparison of libgcc's: less, equal or greater as a number, and for a NaN one that fails the test.
fn compare(stem: &str, ty: Type, arguments: &mut Arguments) -> Result<Vec<Datum>> {
    let args = arguments.all(&[ty, ty])?;
    let holds = |cond: FloatCond| -> Result<i128> {
        Ok(pure::evaluate(Head::new(Op::FCmp).with_code(cond as u16), &args, &[Type::I1], false)?[0]
            .number()?
            .into())
    };
    let answer = match stem {
        "unord" => holds(FloatCond::Uno)?,
        "gt" | "ge" => holds(FloatCond::Ogt)? - holds(FloatCond::Ult)?,
        _ => holds(FloatCond::Ugt)? - holds(FloatCond::Olt)?,
    };
    Ok(vec![Datum::new(Type::I32, answer as u128)])
}

fn c_library(
    memory: &mut Memory,
    name: &str,
    signature: &Signature,
    arguments: &mut Arguments,
) -> Option<Result<Vec<Datum>>> {
    let pointer = memory.layout.pointer;
    if let Some(op) = [("memcpy", Op::MemCopy), ("memmove", Op::MemMove), ("memset", Op::MemSet)]
        .iter()
        .find(|row| row.0 == name)
    {
        return Some(arguments.all(&[pointer; 3]).and_then(|args| {
            memory.access(op.1.into(), &MemInfo::new(Type::I8, 1), 1, &args, &[])?;
            Ok(args)
        }));
    }
    [("", Type::F64), ("f", Type::F32), ("l", Type::F128)].into_iter().find_map(|(suffix, ty)| {
        let head = match name.strip_suffix(suffix)? {
            "trunc" => Op::RoundToZero.into(),
            "round" => Op::RoundAway.into(),
            stem @ ("sqrt" | "fma" | "floor" | "ceil" | "roundeven") => Op::from_name(stem)?.into(),
            stem => Head::new(Op::Math).with_code(MathFn::from_name(stem)? as u16),
        };
        let mut params = vec![ty; arguments.wholes.len()];
        if name.starts_with("ldexp") {
            params = vec![ty, Type::I32];
        }
        let bits: u32 = signature.returns.iter().map(|part| part.ty.bits()).sum();
        let gives_integer = name.starts_with("lr") || name.starts_with("llr");
        Some(arguments.compute(head, &params, if gives_integer { Type::int(bits.max(1)) } else { ty }))
    })
}

fn atomic(memory: &mut Memory, name: &str, arguments: &mut Arguments) -> Option<Result<Vec<Datum>>> {
    let sized = name
        .rsplit_once('_')
        .and_then(|(stem, size)| Some((stem, size.parse::<u8>().ok().filter(|&size| size > 0)?)));
    let head = match sized.map_or(name, |sized| sized.0) {
        "load" => Op::Load.into(),
        "compare_exchange" => Op::CmpXchg.into(),
        _ if sized.is_none() => return None,
        "store" => Op::Store.into(),
        "exchange" => Head::new(Op::AtomicRmw).with_code(AtomicOp::Exchange as u16),
        stem => Head::new(Op::AtomicRmw).with_code(AtomicOp::from_name(stem.strip_prefix("fetch_")?)? as u16),
    };
    Some(atomic_access(memory, head, sized.map(|sized| sized.1), arguments))
}

/// The functions with no `size` in their name take it first, and take addresses in place of values.
fn atomic_access(
    memory: &mut Memory,
    head: Head,
    size: Option<u8>,
    arguments: &mut Arguments,
) -> Result<Vec<Datum>> {
    let pointer = memory.layout.pointer;
    let bytes = size.map_or_else(|| arguments.next(pointer)?.number(), |size| Ok(size.into()))?;
    let ty = Type::int(8 * bytes.clamp(1, (Type::MAX_BITS / 8).into()) as u32);
    let (mem, buffer_mem) = (MemInfo::new(ty, size.unwrap_or(1).into()), MemInfo::new(ty, 1));
    let mut args = vec![arguments.next(pointer)?];
    let has_buffer = head.op == Op::CmpXchg || size.is_none();
    let buffer = has_buffer.then(|| arguments.next(pointer)?.number()).transpose()?;
    if let Some(buffer) = buffer.filter(|_| head.op == Op::CmpXchg) {
        args.push(memory.load(buffer, &buffer_mem)?);
    }
    if head.op != Op::Load {
        args.push(if size.is_some() {
            arguments.next(ty)?
        } else {
            memory.load(arguments.next(pointer)?.number()?, &buffer_mem)?
        });
    }
    let mut results = memory.access(head, &mem, 1, &args, &[ty])?;
    if let Some(buffer) = buffer {
        memory.store(buffer, &results.remove(0), 1)?;
    }
    Ok(results)
}
