//! What selection handles.

use defuse_mir::Op::*;
use defuse_mir::Type;
use defuse_target::Legality;

use crate::features::{Features, Isa};

const I32: Type = Type::I32;
const I64: Type = Type::I64;
const F32: Type = Type::F32;
const F64: Type = Type::F64;
const F128: Type = Type::F128;

pub(crate) fn legality(features: &Features) -> Legality {
    let vectors = [Type::I8, Type::I16, I32, I64, F32, F64].map(|lane| lane.vector(128 / lane.bits()));
    let mut legality = Legality::new(&[&[I64, I32, F64, F32, F128], &vectors[..]].concat());
    legality.atomic_bits = 128;
    legality.asm_wants_float = Some(crate::constraints::wants_float);
    legality.resume = Some(|_| ("_Unwind_Resume", true));
    // The last word but one of the thread control block, which ends 0x7000 bytes below `r13`.
    legality.stack_guard_offset = Some(-0x7010);
    legality.atomic_rmw_bits = 64;
    (legality.unaligned_integers, legality.unaligned_vectors, legality.float_align) = (true, true, 1);
    legality.quad_names = ("kf", "f128");
    legality.copy_type = Some(I64.vector(2));
    legality.max_inline_stores = 16;
    legality.min_jump_table_cases = 5;
    (legality.max_int_results, legality.max_float_results) = (4, 8);
    for int in [I32, I64] {
        legality.allow(int, &[UDiv, SDiv, UMulHigh, SMulHigh, Clz, PopCount, ByteSwap, Rotr, SExtInReg]);
        if features.has(Isa::Power9) {
            legality.allow(int, &[URem, SRem, Ctz]);
        }
        for float in [F32, F64] {
            [FToS, FToU].into_iter().for_each(|op| legality.allow_conversion(op, float, int));
            [SToF, UToF].into_iter().for_each(|op| legality.allow_conversion(op, int, float));
        }
    }
    legality.allow(I64, &[AddPair, SubPair]);
    for float in [F32, F64] {
        legality.allow(float, &[Sqrt, Fma, CopySign, Floor, Ceil, RoundToZero, RoundAway]);
    }
    legality.allow_conversion(FExt, F32, F64);
    legality.allow_conversion(FTrunc, F64, F32);
    if features.has(Isa::Power9) {
        legality.allow(F128, &[Sqrt]);
    } else {
        legality.storage_only = Some(F128);
    }
    vectors.into_iter().for_each(|ty| allow_vector(&mut legality, features, ty));
    legality
}

fn allow_vector(legality: &mut Legality, features: &Features, ty: Type) {
    legality.allow(ty, &[Shuffle]);
    if ty.lane().is_float() {
        legality.allow(ty, &[FAdd, FSub, FMul, FDiv, FNeg, FAbs, Sqrt, Fma, FCmpMask]);
        [FToS, FToU].into_iter().for_each(|op| legality.allow_conversion(op, ty, ty.as_int()));
        [SToF, UToF].into_iter().for_each(|op| legality.allow_conversion(op, ty.as_int(), ty));
        return;
    }
    legality.allow(
        ty,
        &[Add, Sub, And, Or, Xor, Shl, LShr, AShr, Rotr, UMin, UMax, SMin, SMax, Clz, PopCount, ICmpMask],
    );
    if ty.lane() != I64 {
        legality.allow(ty, &[UAddSat, SAddSat, USubSat, SSubSat]);
    }
    if matches!(ty.lane(), Type::I16 | I32) || ty.lane() == I64 && features.has(Isa::Power10) {
        legality.allow(ty, &[Mul]);
    }
}
