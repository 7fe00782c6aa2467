//! What selection handles, and the helpers of the run-time library for the rest.

use defuse_mir::Op::*;
use defuse_mir::{CallConv, Type};
use defuse_target::{Legality, RuntimeCall};

const I32: Type = Type::I32;
const I64: Type = Type::I64;
const F32: Type = Type::F32;
const F64: Type = Type::F64;

pub(crate) fn legality() -> Legality {
    let mut legality = Legality::new(&[I32, I64, F32, F64]);
    legality.atomic_bits = 64;
    legality.max_result_bytes = 8;
    legality.aligned_copy = Some("__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes");
    legality.va_list_bytes = 12;
    for int in [I32, I64] {
        legality.allow(int, &[SMin, SMax, UMin, UMax, Abs, Clz, Ctz, PopCount, BitReverse, ByteSwap]);
        legality.allow(int, &[Rotr, SExtInReg]);
        for float in [F32, F64] {
            [FToS, FToU].into_iter().for_each(|op| legality.allow_conversion(op, float, int));
            [SToF, UToF].into_iter().for_each(|op| legality.allow_conversion(op, int, float));
        }
    }
    legality.allow(I32, &[UMulHigh, SMulHigh, SAddSat, SSubSat, USubSat, FunnelShl, FunnelShr]);
    legality.allow(F32, &[Fma, MinNum, MaxNum]);
    legality.allow_conversion(FExt, F32, F64);
    legality.allow_conversion(FTrunc, F64, F32);
    let helpers = [
        (SDiv, I32, "__hexagon_divsi3"),
        (UDiv, I32, "__hexagon_udivsi3"),
        (SRem, I32, "__hexagon_modsi3"),
        (URem, I32, "__hexagon_umodsi3"),
        (SDiv, I64, "__hexagon_divdi3"),
        (UDiv, I64, "__hexagon_udivdi3"),
        (SRem, I64, "__hexagon_moddi3"),
        (URem, I64, "__hexagon_umoddi3"),
        (Sqrt, F32, "__hexagon_sqrtf"),
        (Sqrt, F64, "__hexagon_sqrtdf2"),
    ];
    for (op, ty, name) in helpers {
        legality.set_runtime_call(op, ty, ty, RuntimeCall::new(name, CallConv::C));
    }
    legality
}
