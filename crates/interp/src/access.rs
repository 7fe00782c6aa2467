//! The operations on memory.

use defuse_mir::{AtomicOp, Error, Head, IntCond, MemInfo, Op, Result, Type};

use crate::datum::{Datum, Packed};
use crate::memory::Memory;
use crate::{pure, unsupported};

/// What the read-modify-write `op` stores.
fn updated(op: AtomicOp, old: &Datum, operand: &Datum) -> Result<Datum> {
    let ty = old.ty;
    let apply = |head: Head, ty, a: &Datum, b: &Datum| {
        Ok(pure::evaluate(head, &[a.clone(), b.clone()], &[ty], false)?.remove(0))
    };
    let binary = |op: Op, a: &Datum, b: &Datum| apply(op.into(), ty, a, b);
    let holds = |cond: IntCond, a: &Datum, b: &Datum| -> Result<bool> {
        Ok(apply(Head::new(Op::ICmp).with_code(cond as u16), Type::I1, a, b)?.number()? == 1)
    };
    let plain = match op {
        AtomicOp::Exchange => return Ok(operand.clone()),
        AtomicOp::Nand => {
            return binary(Op::Xor, &binary(Op::And, old, operand)?, &Datum::new(ty, u128::MAX));
        }
        AtomicOp::IncWrap if holds(IntCond::Uge, old, operand)? => return Ok(Datum::new(ty, 0)),
        AtomicOp::IncWrap => return binary(Op::Add, old, &Datum::new(ty, 1)),
        AtomicOp::DecWrap if old.number()? == 0 || holds(IntCond::Ugt, old, operand)? => {
            return Ok(operand.clone());
        }
        AtomicOp::DecWrap => return binary(Op::Sub, old, &Datum::new(ty, 1)),
        AtomicOp::SMax => Op::SMax,
        AtomicOp::SMin => Op::SMin,
        AtomicOp::FMax => Op::MaxNum,
        AtomicOp::FMin => Op::MinNum,
        _ => Op::from_name(op.name()).map_or_else(|| unsupported(Op::AtomicRmw), Ok)?,
    };
    binary(plain, old, operand)
}

/// The value in memory that `parts` stand for: itself, widened, or in halves.
fn stored(parts: &[Datum], ty: Type) -> Datum {
    if let [whole] = parts {
        return whole.resized(ty);
    }
    let mut whole = Packed::default();
    parts.iter().for_each(|part| whole.append(part.packed(false)));
    whole.take(ty, false)
}

/// The inverse of [`stored`].
fn loaded(value: &Datum, types: &[Type]) -> Vec<Datum> {
    if let [ty] = types {
        return vec![value.resized(*ty)];
    }
    let mut whole = value.packed(false);
    types.iter().map(|&ty| whole.take(ty, false)).collect()
}

impl Memory {
    /// Runs `head`, which accesses `mem`; a copy reads at a multiple of `source_align`.
    pub(crate) fn access(
        &mut self,
        head: Head,
        mem: &MemInfo,
        source_align: u64,
        args: &[Datum],
        types: &[Type],
    ) -> Result<Vec<Datum>> {
        let [address, values @ ..] = args else { return Ok(Vec::new()) };
        let address = address.number()?;
        match head.op {
            Op::Load | Op::LoadZExt => return Ok(loaded(&self.load(address, mem)?, types)),
            Op::LoadSExt => {
                return pure::evaluate(Op::SExt.into(), &[self.load(address, mem)?], types, false);
            }
            Op::Store => self.store(address, &stored(values, mem.ty), mem.align())?,
            Op::AtomicRmw => {
                let old = self.load(address, mem)?;
                let new = updated(AtomicOp::from_code(head.code), &old, &stored(values, mem.ty))?;
                self.store(address, &new, mem.align())?;
                return Ok(loaded(&old, types));
            }
            Op::CmpXchg => {
                let (expected, new) = values.split_at(values.len() / 2);
                let old = self.load(address, mem)?;
                old.number().and(expected[0].number())?;
                let mut results = loaded(&old, &types[..expected.len()]);
                let succeeds = results == expected;
                if succeeds {
                    self.store(address, &stored(new, mem.ty), mem.align())?;
                }
                results.push(Datum::new(Type::I1, succeeds.into()));
                return Ok(results);
            }
            Op::MemSet => {
                let byte = values[0].bits().map(|bits| bits as u8);
                self.bytes(address, values[1].number()?, mem.align(), true)?.fill(byte);
            }
            _ => {
                let (from, len) = (values[0].number()?, values[1].number()?);
                if head.op == Op::MemCopy && (1..len).contains(&from.abs_diff(address)) {
                    return Err(Error::new("the two sides of the copy overlap"));
                }
                let bytes = self.bytes(from, len, source_align, false)?.to_vec();
                self.bytes(address, len, mem.align(), true)?.copy_from_slice(&bytes);
            }
        }
        Ok(Vec::new())
    }
}
