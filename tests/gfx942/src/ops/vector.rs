//! The vector ALU.

use super::Eval::{
    Class, Compare, CountBelow, DivFmas, DivScale, DotOfHalves, Float, Int, Pack, ReadLane, Swap, WriteLane,
};
use super::{Op, Trait, leading, lowest_one, ones, opcodes, signed};
use crate::float::{
    self, cosine, div_fixup, estimate, fma32, fract, frexp, half_toward_zero, ldexp, mad16, max, max3, min,
    min3, sine, two_over_pi,
};
use crate::inst::Ty;

fn median(a: i128, b: i128, c: i128) -> i128 {
    c.clamp(a.min(b), a.max(b))
}

fn product24(a: i128, b: i128) -> i128 {
    (a & ones(24)) * (b & ones(24))
}

/// The sum of `term` over the pairs of `width`-bit elements of two registers, and their positions.
fn sum(a: i128, b: i128, width: i128, term: impl Fn(i128, i128, i128) -> i128) -> i128 {
    (0..32).step_by(width as usize).map(|at| term(a >> at & ones(width), b >> at & ones(width), at)).sum()
}

fn dot(a: i128, b: i128, width: i128) -> i128 {
    sum(a, b, width, |x, y, _| x * y)
}

fn signed_dot(a: i128, b: i128, width: i128) -> i128 {
    sum(a, b, width, |x, y, _| signed(x, width) * signed(y, width))
}

fn differences(a: i128, b: i128, width: i128) -> i128 {
    sum(a, b, width, |x, y, _| (x - y).abs())
}

fn permute_bytes(high: i128, low: i128, selectors: i128) -> i128 {
    let bytes = high << 32 | low;
    sum(selectors, 0, 8, |selector, _, at| {
        let byte = match selector {
            0..8 => bytes >> (selector * 8) & 0xff,
            8..12 => (bytes >> ((selector - 8) * 16 + 15) & 1) * 0xff,
            12 => 0,
            _ => 0xff,
        };
        byte << at
    })
}

fn signed_norm(x: f64) -> f64 {
    (x.clamp(-1.0, 1.0) * 32767.0).round_ties_even()
}

fn unsigned_norm(x: f64) -> f64 {
    (x.clamp(0.0, 1.0) * 65535.0).round_ties_even()
}

/// A comparison, and the whole of its name.
pub fn vopc(opcode: u32) -> Option<(Op, String)> {
    const FLOAT: [&str; 16] =
        ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
    const INTEGER: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];
    let (suffix, sources): (_, &[Ty]) = match (opcode, opcode & 8 != 0) {
        (0x10..0x12, _) => ("f32", &[Ty::F32, Ty::U32]),
        (0x12..0x14, _) => ("f64", &[Ty::F64, Ty::U32]),
        (0x14..0x16, _) => ("f16", &[Ty::F16, Ty::U32]),
        (0x20..0x40, _) => ("f16", &[Ty::F16; 2]),
        (0x40..0x60, _) => ("f32", &[Ty::F32; 2]),
        (0x60..0x80, _) => ("f64", &[Ty::F64; 2]),
        (0xa0..0xc0, false) => ("i16", &[Ty::I16; 2]),
        (0xa0..0xc0, true) => ("u16", &[Ty::U16; 2]),
        (0xc0..0xe0, false) => ("i32", &[Ty::I32; 2]),
        (0xc0..0xe0, true) => ("u32", &[Ty::U32; 2]),
        (0xe0.., false) => ("i64", &[Ty::I64; 2]),
        (0xe0.., true) => ("u64", &[Ty::U64; 2]),
        _ => return None,
    };
    let (relation, eval, exec_bit) = match opcode {
        ..0x20 => ("class", Class, 1),
        0x20..0x80 => (FLOAT[opcode as usize & 15], Compare(opcode & 15), 16),
        _ => (INTEGER[opcode as usize & 7], Compare(opcode & 7), 16),
    };
    let op = match opcode & exec_bit {
        0 => Op::new("v_cmp", Ty::Mask, sources, eval),
        _ => Op::new("v_cmpx", Ty::Mask, sources, eval).with(Trait::WritesExec),
    };
    Some((op, format!("{}_{relation}_{suffix}", op.name)))
}

opcodes! { vop2:
    0 v_cndmask_b32 U32(U32, U32, Mask) SignModifiers = Int(|a, b, c| if c != 0 { b } else { a });
    1 v_add_f32 F32(F32, F32) = Float(|a, b, _| a + b);
    2 v_sub_f32 F32(F32, F32) = Float(|a, b, _| a - b);
    3 v_subrev_f32 F32(F32, F32) = Float(|a, b, _| b - a);
    4 v_fmac_f64 F64(F64, F64, F64) Accumulates = Float(f64::mul_add);
    5 v_mul_f32 F32(F32, F32) = Float(|a, b, _| a * b);
    6 v_mul_i32_i24 I32(I32, I32) = Int(|a, b, _| signed(a, 24) * signed(b, 24));
    7 v_mul_hi_i32_i24 I32(I32, I32) = Int(|a, b, _| (signed(a, 24) * signed(b, 24)) >> 32);
    8 v_mul_u32_u24 U32(U32, U32) = Int(|a, b, _| product24(a, b));
    9 v_mul_hi_u32_u24 U32(U32, U32) = Int(|a, b, _| product24(a, b) >> 32);
    10 v_min_f32 F32(F32, F32) = Float(|a, b, _| min(a, b));
    11 v_max_f32 F32(F32, F32) = Float(|a, b, _| max(a, b));
    12 v_min_i32 I32(I32, I32) = Int(|a, b, _| a.min(b));
    13 v_max_i32 I32(I32, I32) = Int(|a, b, _| a.max(b));
    14 v_min_u32 U32(U32, U32) = Int(|a, b, _| a.min(b));
    15 v_max_u32 U32(U32, U32) = Int(|a, b, _| a.max(b));
    16 v_lshrrev_b32 U32(U32, U32) = Int(|a, b, _| b >> (a & 31));
    17 v_ashrrev_i32 I32(U32, I32) = Int(|a, b, _| b >> (a & 31));
    18 v_lshlrev_b32 U32(U32, U32) = Int(|a, b, _| b << (a & 31));
    19 v_and_b32 U32(U32, U32) = Int(|a, b, _| a & b);
    20 v_or_b32 U32(U32, U32) = Int(|a, b, _| a | b);
    21 v_xor_b32 U32(U32, U32) = Int(|a, b, _| a ^ b);
    23 v_fmamk_f32 F32(F32, F32, F32) LiteralFactor = Float(fma32);
    24 v_fmaak_f32 F32(F32, F32, F32) LiteralAddend = Float(fma32);
    25 v_add_co_u32 U32(U32, U32) Carry = Int(|a, b, _| a + b);
    26 v_sub_co_u32 U32(U32, U32) Carry = Int(|a, b, _| a - b);
    27 v_subrev_co_u32 U32(U32, U32) Carry = Int(|a, b, _| b - a);
    28 v_addc_co_u32 U32(U32, U32, Mask) Carry = Int(|a, b, c| a + b + c);
    29 v_subb_co_u32 U32(U32, U32, Mask) Carry = Int(|a, b, c| a - b - c);
    30 v_subbrev_co_u32 U32(U32, U32, Mask) Carry = Int(|a, b, c| b - a - c);
    31 v_add_f16 F16(F16, F16) = Float(|a, b, _| a + b);
    32 v_sub_f16 F16(F16, F16) = Float(|a, b, _| a - b);
    33 v_subrev_f16 F16(F16, F16) = Float(|a, b, _| b - a);
    34 v_mul_f16 F16(F16, F16) = Float(|a, b, _| a * b);
    35 v_mac_f16 F16(F16, F16, F16) Accumulates Halves = Float(mad16);
    36 v_madmk_f16 F16(F16, F16, F16) LiteralFactor Halves = Float(mad16);
    37 v_madak_f16 F16(F16, F16, F16) LiteralAddend Halves = Float(mad16);
    38 v_add_u16 U16(U16, U16) = Int(|a, b, _| a + b);
    39 v_sub_u16 U16(U16, U16) = Int(|a, b, _| a - b);
    40 v_subrev_u16 U16(U16, U16) = Int(|a, b, _| b - a);
    41 v_mul_lo_u16 U16(U16, U16) = Int(|a, b, _| a * b);
    42 v_lshlrev_b16 U16(U16, U16) = Int(|a, b, _| b << (a & 15));
    43 v_lshrrev_b16 U16(U16, U16) = Int(|a, b, _| b >> (a & 15));
    44 v_ashrrev_i16 I16(U16, I16) = Int(|a, b, _| b >> (a & 15));
    45 v_max_f16 F16(F16, F16) = Float(|a, b, _| max(a, b));
    46 v_min_f16 F16(F16, F16) = Float(|a, b, _| min(a, b));
    47 v_max_u16 U16(U16, U16) = Int(|a, b, _| a.max(b));
    48 v_max_i16 I16(I16, I16) = Int(|a, b, _| a.max(b));
    49 v_min_u16 U16(U16, U16) = Int(|a, b, _| a.min(b));
    50 v_min_i16 I16(I16, I16) = Int(|a, b, _| a.min(b));
    51 v_ldexp_f16 F16(F16, I16) = Float(|a, b, _| ldexp(a, b));
    52 v_add_u32 U32(U32, U32) = Int(|a, b, _| a + b);
    53 v_sub_u32 U32(U32, U32) = Int(|a, b, _| a - b);
    54 v_subrev_u32 U32(U32, U32) = Int(|a, b, _| b - a);
    55 v_dot2c_f32_f16 F32(U32, U32, F32) Accumulates Dot = DotOfHalves;
    56 v_dot2c_i32_i16 I32(U32, U32, I32) Accumulates Dot = Int(|a, b, c| signed_dot(a, b, 16) + c);
    57 v_dot4c_i32_i8 I32(U32, U32, I32) Accumulates Dot = Int(|a, b, c| signed_dot(a, b, 8) + c);
    58 v_dot8c_i32_i4 I32(U32, U32, I32) Accumulates Dot = Int(|a, b, c| signed_dot(a, b, 4) + c);
    59 v_fmac_f32 F32(F32, F32, F32) Accumulates = Float(fma32);
    60 v_pk_fmac_f16 F16(F16, F16, F16) Accumulates Packed = Float(f64::mul_add);
    61 v_xnor_b32 U32(U32, U32) = Int(|a, b, _| !(a ^ b));
}

opcodes! { vop1:
    1 v_mov_b32 U32(U32) = Int(|a, _, _| a);
    2 v_readfirstlane_b32 U32(U32) = ReadLane;
    3 v_cvt_i32_f64 I32(F64) = Float(|a, _, _| a);
    4 v_cvt_f64_i32 F64(I32) = Float(|a, _, _| a);
    5 v_cvt_f32_i32 F32(I32) = Float(|a, _, _| a);
    6 v_cvt_f32_u32 F32(U32) = Float(|a, _, _| a);
    7 v_cvt_u32_f32 U32(F32) = Float(|a, _, _| a);
    8 v_cvt_i32_f32 I32(F32) = Float(|a, _, _| a);
    10 v_cvt_f16_f32 F16(F32) = Float(|a, _, _| a);
    11 v_cvt_f32_f16 F32(F16) = Float(|a, _, _| a);
    12 v_cvt_rpi_i32_f32 I32(F32) = Float(|a, _, _| (a + 0.5).floor());
    13 v_cvt_flr_i32_f32 I32(F32) = Float(|a, _, _| a.floor());
    14 v_cvt_off_f32_i4 F32(U32) = Float(|a, _, _| signed(a as i128, 4) as f64 / 16.0);
    15 v_cvt_f32_f64 F32(F64) = Float(|a, _, _| a);
    16 v_cvt_f64_f32 F64(F32) = Float(|a, _, _| a);
    17 v_cvt_f32_ubyte0 F32(U32) = Float(|a, _, _| (a as u32).to_le_bytes()[0].into());
    18 v_cvt_f32_ubyte1 F32(U32) = Float(|a, _, _| (a as u32).to_le_bytes()[1].into());
    19 v_cvt_f32_ubyte2 F32(U32) = Float(|a, _, _| (a as u32).to_le_bytes()[2].into());
    20 v_cvt_f32_ubyte3 F32(U32) = Float(|a, _, _| (a as u32).to_le_bytes()[3].into());
    21 v_cvt_u32_f64 U32(F64) = Float(|a, _, _| a);
    22 v_cvt_f64_u32 F64(U32) = Float(|a, _, _| a);
    23 v_trunc_f64 F64(F64) = Float(|a, _, _| a.trunc());
    24 v_ceil_f64 F64(F64) = Float(|a, _, _| a.ceil());
    25 v_rndne_f64 F64(F64) = Float(|a, _, _| a.round_ties_even());
    26 v_floor_f64 F64(F64) = Float(|a, _, _| a.floor());
    27 v_fract_f32 F32(F32) = Float(|a, _, _| fract(Ty::F32, a));
    28 v_trunc_f32 F32(F32) = Float(|a, _, _| a.trunc());
    29 v_ceil_f32 F32(F32) = Float(|a, _, _| a.ceil());
    30 v_rndne_f32 F32(F32) = Float(|a, _, _| a.round_ties_even());
    31 v_floor_f32 F32(F32) = Float(|a, _, _| a.floor());
    32 v_exp_f32 F32(F32) Transcendental = Float(|a, _, _| a.exp2());
    33 v_log_f32 F32(F32) Transcendental = Float(|a, _, _| a.log2());
    34 v_rcp_f32 F32(F32) Transcendental = Float(|a, _, _| a.recip());
    35 v_rcp_iflag_f32 F32(F32) Transcendental = Float(|a, _, _| a.recip());
    36 v_rsq_f32 F32(F32) Transcendental = Float(|a, _, _| a.sqrt().recip());
    37 v_rcp_f64 F64(F64) Transcendental = Float(|a, _, _| estimate(a.recip()));
    38 v_rsq_f64 F64(F64) Transcendental = Float(|a, _, _| estimate(a.sqrt().recip()));
    39 v_sqrt_f32 F32(F32) Transcendental = Float(|a, _, _| a.sqrt());
    40 v_sqrt_f64 F64(F64) Transcendental = Float(|a, _, _| estimate(a.sqrt()));
    41 v_sin_f32 F32(F32) Transcendental = Float(|a, _, _| sine(a));
    42 v_cos_f32 F32(F32) Transcendental = Float(|a, _, _| cosine(a));
    43 v_not_b32 U32(U32) = Int(|a, _, _| !a);
    44 v_bfrev_b32 U32(U32) = Int(|a, _, _| a.reverse_bits() >> 96);
    45 v_ffbh_u32 I32(U32) = Int(|a, _, _| leading(a, 32));
    46 v_ffbl_b32 I32(U32) = Int(|a, _, _| lowest_one(a));
    47 v_ffbh_i32 I32(I32) = Int(|a, _, _| leading(a, 32));
    48 v_frexp_exp_i32_f64 I32(F64) = Float(|a, _, _| frexp(a).1.into());
    49 v_frexp_mant_f64 F64(F64) = Float(|a, _, _| frexp(a).0);
    50 v_fract_f64 F64(F64) = Float(|a, _, _| fract(Ty::F64, a));
    51 v_frexp_exp_i32_f32 I32(F32) = Float(|a, _, _| frexp(a).1.into());
    52 v_frexp_mant_f32 F32(F32) = Float(|a, _, _| frexp(a).0);
    56 v_mov_b64 U64(U64) = Int(|a, _, _| a);
    57 v_cvt_f16_u16 F16(U16) = Float(|a, _, _| a);
    58 v_cvt_f16_i16 F16(I16) = Float(|a, _, _| a);
    59 v_cvt_u16_f16 U16(F16) = Float(|a, _, _| a);
    60 v_cvt_i16_f16 I16(F16) = Float(|a, _, _| a);
    61 v_rcp_f16 F16(F16) Transcendental = Float(|a, _, _| a.recip());
    62 v_sqrt_f16 F16(F16) Transcendental = Float(|a, _, _| a.sqrt());
    63 v_rsq_f16 F16(F16) Transcendental = Float(|a, _, _| a.sqrt().recip());
    64 v_log_f16 F16(F16) Transcendental = Float(|a, _, _| a.log2());
    65 v_exp_f16 F16(F16) Transcendental = Float(|a, _, _| a.exp2());
    66 v_frexp_mant_f16 F16(F16) = Float(|a, _, _| frexp(a).0);
    67 v_frexp_exp_i16_f16 I16(F16) = Float(|a, _, _| frexp(a).1.into());
    68 v_floor_f16 F16(F16) = Float(|a, _, _| a.floor());
    69 v_ceil_f16 F16(F16) = Float(|a, _, _| a.ceil());
    70 v_trunc_f16 F16(F16) = Float(|a, _, _| a.trunc());
    71 v_rndne_f16 F16(F16) = Float(|a, _, _| a.round_ties_even());
    72 v_fract_f16 F16(F16) = Float(|a, _, _| fract(Ty::F16, a));
    73 v_sin_f16 F16(F16) Transcendental = Float(|a, _, _| sine(a));
    74 v_cos_f16 F16(F16) Transcendental = Float(|a, _, _| cosine(a));
    77 v_cvt_norm_i16_f16 I16(F16) = Float(|a, _, _| signed_norm(a));
    78 v_cvt_norm_u16_f16 U16(F16) = Float(|a, _, _| unsigned_norm(a));
    79 v_sat_pk_u8_i16 U16(U32) = Int(|a, _, _| sum(a, 0, 16, |x, _, at| signed(x, 16).clamp(0, 255) << (at / 2)));
    81 v_swap_b32 U32(U32, U32) Accumulates = Swap;
    82 v_accvgpr_mov_b32 U32(U32) = Int(|a, _, _| a);
}

opcodes! {
    /// The opcodes that have no 32-bit encoding.
    vop3:
    450 v_mad_i32_i24 I32(I32, I32, I32) = Int(|a, b, c| signed(a, 24) * signed(b, 24) + c);
    451 v_mad_u32_u24 U32(U32, U32, U32) = Int(|a, b, c| product24(a, b) + c);
    456 v_bfe_u32 U32(U32, U32, U32) = Int(|a, b, c| a >> (b & 31) & ones(c & 31));
    457 v_bfe_i32 I32(I32, U32, U32) = Int(|a, b, c| signed(a >> (b & 31), c & 31));
    458 v_bfi_b32 U32(U32, U32, U32) = Int(|a, b, c| a & b | !a & c);
    459 v_fma_f32 F32(F32, F32, F32) = Float(fma32);
    460 v_fma_f64 F64(F64, F64, F64) = Float(f64::mul_add);
    461 v_lerp_u8 U32(U32, U32, U32) = Int(|a, b, c| sum(a, b, 8, |x, y, at| (x + y + (c >> at & 1)) >> 1 << at));
    462 v_alignbit_b32 U32(U32, U32, U32) = Int(|a, b, c| (a << 32 | b) >> (c & 31));
    463 v_alignbyte_b32 U32(U32, U32, U32) = Int(|a, b, c| (a << 32 | b) >> (8 * (c & 3)));
    464 v_min3_f32 F32(F32, F32, F32) = Float(min3);
    465 v_min3_i32 I32(I32, I32, I32) = Int(|a, b, c| a.min(b).min(c));
    466 v_min3_u32 U32(U32, U32, U32) = Int(|a, b, c| a.min(b).min(c));
    467 v_max3_f32 F32(F32, F32, F32) = Float(max3);
    468 v_max3_i32 I32(I32, I32, I32) = Int(|a, b, c| a.max(b).max(c));
    469 v_max3_u32 U32(U32, U32, U32) = Int(|a, b, c| a.max(b).max(c));
    470 v_med3_f32 F32(F32, F32, F32) = Float(float::median);
    471 v_med3_i32 I32(I32, I32, I32) = Int(median);
    472 v_med3_u32 U32(U32, U32, U32) = Int(median);
    473 v_sad_u8 U32(U32, U32, U32) = Int(|a, b, c| differences(a, b, 8) + c);
    474 v_sad_hi_u8 U32(U32, U32, U32) = Int(|a, b, c| (differences(a, b, 8) << 16) + c);
    475 v_sad_u16 U32(U32, U32, U32) = Int(|a, b, c| differences(a, b, 16) + c);
    476 v_sad_u32 U32(U32, U32, U32) = Int(|a, b, c| differences(a, b, 32) + c);
    478 v_div_fixup_f32 F32(F32, F32, F32) = Float(|a, b, c| div_fixup(Ty::F32, a, b, c));
    479 v_div_fixup_f64 F64(F64, F64, F64) = Float(|a, b, c| div_fixup(Ty::F64, a, b, c));
    480 v_div_scale_f32 F32(F32, F32, F32) Carry = DivScale;
    481 v_div_scale_f64 F64(F64, F64, F64) Carry = DivScale;
    482 v_div_fmas_f32 F32(F32, F32, F32, Mask) = DivFmas;
    483 v_div_fmas_f64 F64(F64, F64, F64, Mask) = DivFmas;
    484 v_msad_u8 U32(U32, U32, U32) = Int(|a, b, c| sum(a, b, 8, |x, y, _| (x - y).abs() * y.signum()) + c);
    488 v_mad_u64_u32 U64(U32, U32, U64) Carry = Int(|a, b, c| a * b + c);
    489 v_mad_i64_i32 I64(I32, I32, I64) Carry = Int(|a, b, c| a * b + c);
    490 v_mad_legacy_f16 F16(F16, F16, F16) = Float(mad16);
    491 v_mad_legacy_u16 U16(U16, U16, U16) = Int(|a, b, c| a * b + c);
    492 v_mad_legacy_i16 I16(I16, I16, I16) = Int(|a, b, c| a * b + c);
    493 v_perm_b32 U32(U32, U32, U32) = Int(permute_bytes);
    494 v_fma_legacy_f16 F16(F16, F16, F16) = Float(f64::mul_add);
    495 v_div_fixup_legacy_f16 F16(F16, F16, F16) = Float(|a, b, c| div_fixup(Ty::F16, a, b, c));
    497 v_mad_u32_u16 U32(U16, U16, U32) Halves = Int(|a, b, c| a * b + c);
    498 v_mad_i32_i16 I32(I16, I16, I32) Halves = Int(|a, b, c| a * b + c);
    499 v_xad_u32 U32(U32, U32, U32) = Int(|a, b, c| (a ^ b) + c);
    500 v_min3_f16 F16(F16, F16, F16) Halves = Float(min3);
    501 v_min3_i16 I16(I16, I16, I16) Halves = Int(|a, b, c| a.min(b).min(c));
    502 v_min3_u16 U16(U16, U16, U16) Halves = Int(|a, b, c| a.min(b).min(c));
    503 v_max3_f16 F16(F16, F16, F16) Halves = Float(max3);
    504 v_max3_i16 I16(I16, I16, I16) Halves = Int(|a, b, c| a.max(b).max(c));
    505 v_max3_u16 U16(U16, U16, U16) Halves = Int(|a, b, c| a.max(b).max(c));
    506 v_med3_f16 F16(F16, F16, F16) Halves = Float(float::median);
    507 v_med3_i16 I16(I16, I16, I16) Halves = Int(median);
    508 v_med3_u16 U16(U16, U16, U16) Halves = Int(median);
    509 v_lshl_add_u32 U32(U32, U32, U32) = Int(|a, b, c| (a << (b & 31)) + c);
    510 v_add_lshl_u32 U32(U32, U32, U32) = Int(|a, b, c| (a + b) << (c & 31));
    511 v_add3_u32 U32(U32, U32, U32) = Int(|a, b, c| a + b + c);
    512 v_lshl_or_b32 U32(U32, U32, U32) = Int(|a, b, c| a << (b & 31) | c);
    513 v_and_or_b32 U32(U32, U32, U32) = Int(|a, b, c| a & b | c);
    514 v_or3_b32 U32(U32, U32, U32) = Int(|a, b, c| a | b | c);
    515 v_mad_f16 F16(F16, F16, F16) Halves = Float(mad16);
    516 v_mad_u16 U16(U16, U16, U16) Halves = Int(|a, b, c| a * b + c);
    517 v_mad_i16 I16(I16, I16, I16) Halves = Int(|a, b, c| a * b + c);
    518 v_fma_f16 F16(F16, F16, F16) Halves = Float(f64::mul_add);
    519 v_div_fixup_f16 F16(F16, F16, F16) Halves = Float(|a, b, c| div_fixup(Ty::F16, a, b, c));
    // The hardware shifts by no more than 4.
    520 v_lshl_add_u64 U64(U64, U32, U64) = Int(|a, b, c| (a << if b & 7 <= 4 { b & 7 } else { 0 }) + c);
    640 v_add_f64 F64(F64, F64) = Float(|a, b, _| a + b);
    641 v_mul_f64 F64(F64, F64) = Float(|a, b, _| a * b);
    642 v_min_f64 F64(F64, F64) = Float(|a, b, _| min(a, b));
    643 v_max_f64 F64(F64, F64) = Float(|a, b, _| max(a, b));
    644 v_ldexp_f64 F64(F64, I32) = Float(|a, b, _| ldexp(a, b));
    645 v_mul_lo_u32 U32(U32, U32) = Int(|a, b, _| a * b);
    646 v_mul_hi_u32 U32(U32, U32) = Int(|a, b, _| (a * b) >> 32);
    647 v_mul_hi_i32 I32(I32, I32) = Int(|a, b, _| (a * b) >> 32);
    648 v_ldexp_f32 F32(F32, I32) = Float(|a, b, _| ldexp(a, b));
    649 v_readlane_b32 U32(U32, U32) = ReadLane;
    650 v_writelane_b32 U32(U32, U32) = WriteLane;
    651 v_bcnt_u32_b32 U32(U32, U32) = Int(|a, b, _| i128::from(a.count_ones()) + b);
    652 v_mbcnt_lo_u32_b32 U32(U32, U32) = CountBelow(0);
    653 v_mbcnt_hi_u32_b32 U32(U32, U32) = CountBelow(32);
    655 v_lshlrev_b64 U64(U32, U64) = Int(|a, b, _| b << (a & 63));
    656 v_lshrrev_b64 U64(U32, U64) = Int(|a, b, _| b >> (a & 63));
    657 v_ashrrev_i64 I64(U32, I64) = Int(|a, b, _| b >> (a & 63));
    658 v_trig_preop_f64 F64(F64, U32) = Float(|a, b, _| two_over_pi(a, b));
    659 v_bfm_b32 U32(U32, U32) = Int(|a, b, _| ones(a & 31) << (b & 31));
    660 v_cvt_pknorm_i16_f32 U32(F32, F32) = Pack(|x| signed_norm(x) as i16 as u64);
    661 v_cvt_pknorm_u16_f32 U32(F32, F32) = Pack(|x| unsigned_norm(x) as u64);
    662 v_cvt_pkrtz_f16_f32 U32(F32, F32) = Pack(half_toward_zero);
    663 v_cvt_pk_u16_u32 U32(U32, U32) = Pack(|x| x as u16 as u64);
    664 v_cvt_pk_i16_i32 U32(I32, I32) = Pack(|x| x as i16 as u64);
    665 v_cvt_pknorm_i16_f16 U32(F16, F16) Halves = Pack(|x| signed_norm(x) as i16 as u64);
    666 v_cvt_pknorm_u16_f16 U32(F16, F16) Halves = Pack(|x| unsigned_norm(x) as u64);
    668 v_add_i32 I32(I32, I32) = Int(|a, b, _| a + b);
    669 v_sub_i32 I32(I32, I32) = Int(|a, b, _| a - b);
    670 v_add_i16 I16(I16, I16) Halves = Int(|a, b, _| a + b);
    671 v_sub_i16 I16(I16, I16) Halves = Int(|a, b, _| a - b);
    672 v_pack_b32_f16 U32(F16, F16) Halves = Pack(|x| float::bits(Ty::F16, x));
    673 v_mul_legacy_f32 F32(F32, F32) = Float(|a, b, _| if a == 0.0 || b == 0.0 { 0.0 } else { a * b });
}

opcodes! { vop3p:
    0 v_pk_mad_i16 I16(I16, I16, I16) Packed = Int(|a, b, c| a * b + c);
    1 v_pk_mul_lo_u16 U16(U16, U16) Packed = Int(|a, b, _| a * b);
    2 v_pk_add_i16 I16(I16, I16) Packed = Int(|a, b, _| a + b);
    3 v_pk_sub_i16 I16(I16, I16) Packed = Int(|a, b, _| a - b);
    4 v_pk_lshlrev_b16 U16(U16, U16) Packed = Int(|a, b, _| b << (a & 15));
    5 v_pk_lshrrev_b16 U16(U16, U16) Packed = Int(|a, b, _| b >> (a & 15));
    6 v_pk_ashrrev_i16 I16(U16, I16) Packed = Int(|a, b, _| b >> (a & 15));
    7 v_pk_max_i16 I16(I16, I16) Packed = Int(|a, b, _| a.max(b));
    8 v_pk_min_i16 I16(I16, I16) Packed = Int(|a, b, _| a.min(b));
    9 v_pk_mad_u16 U16(U16, U16, U16) Packed = Int(|a, b, c| a * b + c);
    10 v_pk_add_u16 U16(U16, U16) Packed = Int(|a, b, _| a + b);
    11 v_pk_sub_u16 U16(U16, U16) Packed = Int(|a, b, _| a - b);
    12 v_pk_max_u16 U16(U16, U16) Packed = Int(|a, b, _| a.max(b));
    13 v_pk_min_u16 U16(U16, U16) Packed = Int(|a, b, _| a.min(b));
    14 v_pk_fma_f16 F16(F16, F16, F16) Packed = Float(f64::mul_add);
    15 v_pk_add_f16 F16(F16, F16) Packed = Float(|a, b, _| a + b);
    16 v_pk_mul_f16 F16(F16, F16) Packed = Float(|a, b, _| a * b);
    17 v_pk_min_f16 F16(F16, F16) Packed = Float(|a, b, _| min(a, b));
    18 v_pk_max_f16 F16(F16, F16) Packed = Float(|a, b, _| max(a, b));
    32 v_fma_mix_f32 F32(F32, F32, F32) Mixed = Float(fma32);
    33 v_fma_mixlo_f16 F16(F32, F32, F32) Mixed Halves = Float(fma32);
    34 v_fma_mixhi_f16 F16(F32, F32, F32) Mixed Halves = Float(fma32);
    35 v_dot2_f32_f16 F32(U32, U32, F32) Dot = DotOfHalves;
    38 v_dot2_i32_i16 I32(U32, U32, I32) Dot = Int(|a, b, c| signed_dot(a, b, 16) + c);
    39 v_dot2_u32_u16 U32(U32, U32, U32) Dot = Int(|a, b, c| dot(a, b, 16) + c);
    40 v_dot4_i32_i8 I32(U32, U32, I32) Dot = Int(|a, b, c| signed_dot(a, b, 8) + c);
    41 v_dot4_u32_u8 U32(U32, U32, U32) Dot = Int(|a, b, c| dot(a, b, 8) + c);
    42 v_dot8_i32_i4 I32(U32, U32, I32) Dot = Int(|a, b, c| signed_dot(a, b, 4) + c);
    43 v_dot8_u32_u4 U32(U32, U32, U32) Dot = Int(|a, b, c| dot(a, b, 4) + c);
    48 v_pk_fma_f32 F32(F32, F32, F32) Packed = Float(fma32);
    49 v_pk_mul_f32 F32(F32, F32) Packed = Float(|a, b, _| a * b);
    50 v_pk_add_f32 F32(F32, F32) Packed = Float(|a, b, _| a + b);
    // The decoder selects a half of each 64-bit source.
    51 v_pk_mov_b32 U64(U32, U32) = Int(|a, b, _| b << 32 | a);
    88 v_accvgpr_read_b32 U32(U32) = Int(|a, _, _| a);
    89 v_accvgpr_write_b32 U32(U32) = Int(|a, _, _| a);
}
