//! Subtargets that are nothing but a legality table.

use defuse_mir::{DataLayout, Op, Type};
use defuse_target::{AddressingHooks, Legality};

use crate::support::Stub;

pub struct NoModes;

impl AddressingHooks for NoModes {}

pub struct Table {
    pub subtarget: Stub<NoModes>,
    pub layout: DataLayout,
}

fn allow_conversions(legality: &mut Legality, integers: &[Type]) {
    legality.allow_conversion(Op::FExt, Type::F32, Type::F64);
    legality.allow_conversion(Op::FTrunc, Type::F64, Type::F32);
    for (&integer, float) in integers.iter().flat_map(|integer| [(integer, Type::F32), (integer, Type::F64)])
    {
        for (to_integer, to_float) in [(Op::FToS, Op::SToF), (Op::FToU, Op::UToF)] {
            legality.allow_conversion(to_integer, float, integer);
            legality.allow_conversion(to_float, integer, float);
        }
    }
}

/// Words of 32 bits with operations on pairs, floats, and the given vectors.
pub fn with_pairs(vectors: &[Type]) -> Table {
    use Op::*;
    let mut legality = Legality::new(&[&[Type::I32, Type::F32, Type::F64], vectors].concat());
    legality.allow(Type::I32, &[Clz, Ctz, ByteSwap, BitReverse, Rotr, SExtInReg, UMulHigh, SMulHigh]);
    legality.allow(Type::I32, &[AddPair, SubPair, ICmpPair, UMulPair, SMulPair]);
    legality.allow(Type::I32, &[UAddOverflow, SAddOverflow, USubOverflow, SSubOverflow]);
    for &vector in vectors.iter().filter(|vector| vector.lane().is_int()) {
        legality.allow(vector, &[Add, And, Xor]);
    }
    allow_conversions(&mut legality, &[Type::I32]);
    (legality.atomic_bits, legality.atomic_rmw_bits, legality.max_int_results) = (64, 32, 4);
    (legality.unaligned_integers, legality.float_align, legality.copy_type) = (true, 4, Some(Type::F64));
    Table { subtarget: Stub { legality, modes: NoModes }, layout: DataLayout::new(32, false) }
}

/// Integers of 32 and 64 bits with division, and one result.
pub fn two_widths() -> Table {
    use Op::*;
    let mut legality = Legality::new(&[Type::I32, Type::I64, Type::F32, Type::F64]);
    for ty in [Type::I32, Type::I64] {
        legality.allow(ty, &[UDiv, SDiv, Clz, PopCount, Rotr, SExtInReg]);
    }
    allow_conversions(&mut legality, &[Type::I32, Type::I64]);
    (legality.atomic_bits, legality.max_int_results, legality.va_list_bytes) = (32, 1, 4);
    (legality.unaligned_integers, legality.branches_are_cheap) = (true, false);
    Table { subtarget: Stub { legality, modes: NoModes }, layout: DataLayout::new(32, false) }
}

/// Big-endian, with 64-bit integers only.
pub fn only_64_bits() -> Table {
    let mut legality = Legality::new(&[Type::I64, Type::F32, Type::F64, Type::I16.vector(8)]);
    legality.allow(Type::I64, &[Op::UMulHigh, Op::ByteSwap, Op::Clz]);
    allow_conversions(&mut legality, &[Type::I64]);
    (legality.atomic_bits, legality.atomic_rmw_bits, legality.unaligned_integers) = (128, 64, true);
    Table { subtarget: Stub { legality, modes: NoModes }, layout: DataLayout::new(64, true) }
}

/// Words of 32 bits and nothing that a target may lack: no floats, atomics or unaligned accesses.
pub fn minimal(big_endian: bool) -> Table {
    Table {
        subtarget: Stub { legality: Legality::new(&[Type::I32]), modes: NoModes },
        layout: DataLayout::new(32, big_endian),
    }
}
