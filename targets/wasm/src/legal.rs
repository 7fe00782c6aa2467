//! What selection handles, which mostly follows from the instruction table.

use defuse_mir::{Op, Type};
use defuse_target::Legality;

use crate::features::Features;
use crate::insts::types::{F32, F32X4, F64, I8X16, I32, I32X4, I64, VECTOR, VECTORS};
use crate::insts::{Opcode, Pattern};

/// The most results of a function under the multi-value ABI.
const MAX_RESULTS: u32 = 255;

pub(crate) fn legality(features: Features, is_multivalue: bool) -> Legality {
    use Op::*;
    let scalars = [I32, I64, F32, F64];
    let vectors: &[Type] = if features.contains(Features::SIMD128) { &VECTORS } else { &[] };
    let mut legality = Legality::new(&[&scalars, vectors].concat());
    (legality.atomic_bits, legality.atomic_rmw_bits, legality.has_atomic_nand) = (64, 64, false);
    (legality.unaligned_integers, legality.float_align) = (true, 1);
    legality.copy_type = vectors.first().map(|_| I8X16);
    (legality.min_jump_table_cases, legality.prefers_bit_tests) = (2, false);
    legality.max_results = if is_multivalue { MAX_RESULTS } else { 1 };
    (legality.max_int_results, legality.max_float_results) = (MAX_RESULTS, MAX_RESULTS);
    legality.packs_narrow_lanes = false;
    legality.va_list_bytes = 4;
    for &opcode in Opcode::ALL.iter().filter(|opcode| features.contains(opcode.row().feature)) {
        let Pattern::Op(op, _, ty) = opcode.row().pattern else { continue };
        match op {
            FToS | FToU | FToSSat | FToUSat | SToF | UToF | FExt | FTrunc => {
                let other = if ty == F32X4 { I32X4 } else { F32X4 };
                let to = scalars.get(usize::from(opcode.class().0)).copied().unwrap_or(other);
                legality.allow_conversion(op, ty, to);
            }
            BuildVector | ExtractLane | InsertLane => {}
            _ if op.has_mem_info() => {}
            _ if ty == VECTOR => vectors.iter().for_each(|&ty| legality.allow(ty, &[op])),
            _ => legality.allow(ty, &[op]),
        }
    }
    for &ty in vectors {
        legality.allow(ty, &[Shuffle, if ty.lane().is_int() { ICmpMask } else { FCmpMask }]);
    }
    if !vectors.is_empty() {
        legality.allow_conversion(FToS, F32X4, I32X4);
        legality.allow_conversion(FToU, F32X4, I32X4);
    }
    legality
}
