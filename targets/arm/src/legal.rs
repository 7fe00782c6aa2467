//! What selection handles, and the helpers of the Run-time ABI for the rest.

use defuse_mir::Op::*;
use defuse_mir::Type;
use defuse_target::{Legality, RuntimeCall};

use crate::abi::BASE_STANDARD;
use crate::features::Features;

const I32: Type = Type::I32;
const I64: Type = Type::I64;
const F32: Type = Type::F32;
const F64: Type = Type::F64;

pub(crate) fn legality(features: &Features) -> Legality {
    let floats: &[Type] = match (features.vfp, features.double_precision) {
        (0, _) => &[],
        (_, false) => &[F32],
        (_, true) => &[F32, F64],
    };
    // A single-precision unit still holds doubles, and the hard-float convention passes them there.
    let storage_only = (floats == [F32] && features.hard_float).then_some(F64);
    let lanes = [Type::I8, Type::I16, I32, I64, F32, F64].into_iter().filter(|_| features.neon);
    let vectors: Vec<Type> =
        lanes.flat_map(|lane| [64, 128].map(|bits| lane.vector(bits / lane.bits()))).collect();
    let mut legality = Legality::new(&[&[I32], floats, storage_only.as_slice(), &vectors].concat());
    legality.storage_only = storage_only;
    legality.unaligned_vectors = true;
    legality.asm_wants_float = Some(crate::constraints::wants_float);
    // The EHABI's C++ run time keeps the exceptions that are being cleaned up after on a list of its own.
    legality.resume = Some(|personality| match personality {
        b"__gxx_personality_v0" => ("__cxa_end_cleanup", false),
        _ => ("_Unwind_Resume", true),
    });
    legality.copy_type = features.neon.then_some(Type::I8.vector(16));
    vectors.iter().for_each(|&ty| allow_neon(&mut legality, ty));
    legality.atomic_bits = if features.microcontroller { 32 } else { 64 };
    legality.atomic_rmw_bits = 32;
    legality.unaligned_integers = !features.strict_align;
    legality.float_align = 4;
    legality.max_int_results = 4;
    legality.max_float_results = if features.hard_float { 8 } else { 2 };

    legality.allow(I32, &[SMin, SMax, Clz, Ctz, ByteSwap, BitReverse, Rotr, SExtInReg, UMulHigh, SMulHigh]);
    legality.allow(I32, &[AddPair, SubPair, ICmpPair, UMulPair, SMulPair]);
    legality.allow(I32, &[UAddOverflow, SAddOverflow, USubOverflow, SSubOverflow]);
    if features.dsp {
        legality.allow(I32, &[SAddSat, SSubSat]);
    }
    if features.divides() {
        legality.allow(I32, &[UDiv, SDiv]);
    }
    for &float in floats {
        legality.allow(float, if features.vfp >= 4 { &[Sqrt, Fma] } else { &[Sqrt] });
        for op in [FToU, FToS, FToUSat, FToSSat] {
            legality.allow_conversion(op, float, I32);
        }
        legality.allow_conversion(UToF, I32, float);
        legality.allow_conversion(SToF, I32, float);
    }
    if features.double_precision {
        legality.allow_conversion(FExt, F32, F64);
        legality.allow_conversion(FTrunc, F64, F32);
    }
    name_helpers(&mut legality);
    legality
}

fn allow_neon(legality: &mut Legality, ty: Type) {
    legality.allow(ty, &[Shuffle]);
    match ty.lane() {
        F64 => {}
        F32 => {
            legality.allow(ty, &[FAdd, FSub, FMul, FNeg, FAbs, FCmpMask]);
            [FToS, FToU, FToSSat, FToUSat]
                .into_iter()
                .for_each(|op| legality.allow_conversion(op, ty, ty.as_int()));
            [SToF, UToF].into_iter().for_each(|op| legality.allow_conversion(op, ty.as_int(), ty));
        }
        lane => {
            legality
                .allow(ty, &[Add, Sub, And, Or, Xor, Shl, LShr, AShr, UAddSat, SAddSat, USubSat, SSubSat]);
            if lane != I64 {
                legality.allow(ty, &[Mul, UMin, UMax, SMin, SMax, Abs, Clz, ICmpMask]);
            }
            if lane == Type::I8 {
                legality.allow(ty, &[PopCount]);
            }
            if lane != I64 && ty.bits() == 64 {
                let wide = ty.with_lane(Type::int(2 * lane.bits()));
                [ZExt, SExt].into_iter().for_each(|op| legality.allow_conversion(op, ty, wide));
                legality.allow_conversion(Trunc, wide, ty);
            }
        }
    }
}

fn name_helpers(legality: &mut Legality) {
    let plain = [
        (UDiv, I32, I32, "__aeabi_uidiv"),
        (SDiv, I32, I32, "__aeabi_idiv"),
        (UDiv, I64, I64, "__aeabi_uldivmod"),
        (SDiv, I64, I64, "__aeabi_ldivmod"),
        (FAdd, F32, F32, "__aeabi_fadd"),
        (FSub, F32, F32, "__aeabi_fsub"),
        (FMul, F32, F32, "__aeabi_fmul"),
        (FDiv, F32, F32, "__aeabi_fdiv"),
        (FAdd, F64, F64, "__aeabi_dadd"),
        (FSub, F64, F64, "__aeabi_dsub"),
        (FMul, F64, F64, "__aeabi_dmul"),
        (FDiv, F64, F64, "__aeabi_ddiv"),
        (FExt, F32, F64, "__aeabi_f2d"),
        (FTrunc, F64, F32, "__aeabi_d2f"),
        (FExt, Type::F16, F32, "__gnu_h2f_ieee"),
        (FTrunc, F32, Type::F16, "__gnu_f2h_ieee"),
        (FTrunc, F64, Type::F16, "__gnu_d2h_ieee"),
        (FToS, F32, I32, "__aeabi_f2iz"),
        (FToU, F32, I32, "__aeabi_f2uiz"),
        (FToS, F64, I32, "__aeabi_d2iz"),
        (FToU, F64, I32, "__aeabi_d2uiz"),
        (FToS, F32, I64, "__aeabi_f2lz"),
        (FToU, F32, I64, "__aeabi_f2ulz"),
        (FToS, F64, I64, "__aeabi_d2lz"),
        (FToU, F64, I64, "__aeabi_d2ulz"),
        (SToF, I32, F32, "__aeabi_i2f"),
        (UToF, I32, F32, "__aeabi_ui2f"),
        (SToF, I32, F64, "__aeabi_i2d"),
        (UToF, I32, F64, "__aeabi_ui2d"),
        (SToF, I64, F32, "__aeabi_l2f"),
        (UToF, I64, F32, "__aeabi_ul2f"),
        (SToF, I64, F64, "__aeabi_l2d"),
        (UToF, I64, F64, "__aeabi_ul2d"),
    ];
    for (op, from, to, name) in plain {
        legality.set_runtime_call(op, from, to, RuntimeCall::new(name, BASE_STANDARD));
    }
    let remainders = [
        (URem, I32, "__aeabi_uidivmod"),
        (SRem, I32, "__aeabi_idivmod"),
        (URem, I64, "__aeabi_uldivmod"),
        (SRem, I64, "__aeabi_ldivmod"),
    ];
    for (op, ty, name) in remainders {
        legality.set_runtime_call(op, ty, ty, RuntimeCall::div_rem(name, BASE_STANDARD));
    }
}
