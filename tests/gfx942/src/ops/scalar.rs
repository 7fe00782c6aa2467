//! The scalar ALU. A source of type `Mask` is SCC.

use super::Eval::{Compare, Int};
use super::{Op, Trait, leading, lowest_one, ones, opcodes, signed};
use crate::inst::Ty;

/// The field whose offset and width `spec` holds, of a value of `size` bits, and the field's width.
fn field(value: i128, spec: i128, size: i128) -> (i128, i128) {
    let width = (spec >> 16 & 127).min(size);
    (value >> (spec % size) & ones(width), width)
}

fn signed_field(value: i128, spec: i128, size: i128) -> i128 {
    let (bits, width) = field(value, spec, size);
    signed(bits, width)
}

/// For each group of `from` bits that is nonzero, a group of `to` ones.
fn regroup(value: i128, from: i128, to: i128) -> i128 {
    (0..64 / from.max(to))
        .filter(|at| value >> (at * from) & ones(from) != 0)
        .map(|at| ones(to) << (at * to))
        .sum()
}

opcodes! { sop2:
    0 s_add_u32 U32(U32, U32) Carry = Int(|a, b, _| a + b);
    1 s_sub_u32 U32(U32, U32) Carry = Int(|a, b, _| a - b);
    2 s_add_i32 I32(I32, I32) Carry = Int(|a, b, _| a + b);
    3 s_sub_i32 I32(I32, I32) Carry = Int(|a, b, _| a - b);
    4 s_addc_u32 U32(U32, U32, Mask) Carry = Int(|a, b, c| a + b + c);
    5 s_subb_u32 U32(U32, U32, Mask) Carry = Int(|a, b, c| a - b - c);
    6 s_min_i32 I32(I32, I32) ChoseFirst = Int(|a, b, _| a.min(b));
    7 s_min_u32 U32(U32, U32) ChoseFirst = Int(|a, b, _| a.min(b));
    8 s_max_i32 I32(I32, I32) ChoseFirst = Int(|a, b, _| a.max(b));
    9 s_max_u32 U32(U32, U32) ChoseFirst = Int(|a, b, _| a.max(b));
    10 s_cselect_b32 U32(U32, U32, Mask) = Int(|a, b, c| if c != 0 { a } else { b });
    11 s_cselect_b64 U64(U64, U64, Mask) = Int(|a, b, c| if c != 0 { a } else { b });
    12 s_and_b32 U32(U32, U32) NonZero = Int(|a, b, _| a & b);
    13 s_and_b64 U64(U64, U64) NonZero = Int(|a, b, _| a & b);
    14 s_or_b32 U32(U32, U32) NonZero = Int(|a, b, _| a | b);
    15 s_or_b64 U64(U64, U64) NonZero = Int(|a, b, _| a | b);
    16 s_xor_b32 U32(U32, U32) NonZero = Int(|a, b, _| a ^ b);
    17 s_xor_b64 U64(U64, U64) NonZero = Int(|a, b, _| a ^ b);
    18 s_andn2_b32 U32(U32, U32) NonZero = Int(|a, b, _| a & !b);
    19 s_andn2_b64 U64(U64, U64) NonZero = Int(|a, b, _| a & !b);
    20 s_orn2_b32 U32(U32, U32) NonZero = Int(|a, b, _| a | !b);
    21 s_orn2_b64 U64(U64, U64) NonZero = Int(|a, b, _| a | !b);
    22 s_nand_b32 U32(U32, U32) NonZero = Int(|a, b, _| !(a & b));
    23 s_nand_b64 U64(U64, U64) NonZero = Int(|a, b, _| !(a & b));
    24 s_nor_b32 U32(U32, U32) NonZero = Int(|a, b, _| !(a | b));
    25 s_nor_b64 U64(U64, U64) NonZero = Int(|a, b, _| !(a | b));
    26 s_xnor_b32 U32(U32, U32) NonZero = Int(|a, b, _| !(a ^ b));
    27 s_xnor_b64 U64(U64, U64) NonZero = Int(|a, b, _| !(a ^ b));
    28 s_lshl_b32 U32(U32, U32) NonZero = Int(|a, b, _| a << (b & 31));
    29 s_lshl_b64 U64(U64, U32) NonZero = Int(|a, b, _| a << (b & 63));
    30 s_lshr_b32 U32(U32, U32) NonZero = Int(|a, b, _| a >> (b & 31));
    31 s_lshr_b64 U64(U64, U32) NonZero = Int(|a, b, _| a >> (b & 63));
    32 s_ashr_i32 I32(I32, U32) NonZero = Int(|a, b, _| a >> (b & 31));
    33 s_ashr_i64 I64(I64, U32) NonZero = Int(|a, b, _| a >> (b & 63));
    34 s_bfm_b32 U32(U32, U32) = Int(|a, b, _| ones(a & 31) << (b & 31));
    35 s_bfm_b64 U64(U32, U32) = Int(|a, b, _| ones(a & 63) << (b & 63));
    36 s_mul_i32 I32(I32, I32) = Int(|a, b, _| a * b);
    37 s_bfe_u32 U32(U32, U32) NonZero = Int(|a, b, _| field(a, b, 32).0);
    38 s_bfe_i32 I32(I32, U32) NonZero = Int(|a, b, _| signed_field(a, b, 32));
    39 s_bfe_u64 U64(U64, U32) NonZero = Int(|a, b, _| field(a, b, 64).0);
    40 s_bfe_i64 I64(I64, U32) NonZero = Int(|a, b, _| signed_field(a, b, 64));
    42 s_absdiff_i32 I32(I32, I32) NonZero = Int(|a, b, _| signed(a - b, 32).abs());
    44 s_mul_hi_u32 U32(U32, U32) = Int(|a, b, _| (a * b) >> 32);
    45 s_mul_hi_i32 I32(I32, I32) = Int(|a, b, _| (a * b) >> 32);
    46 s_lshl1_add_u32 U32(U32, U32) Carry = Int(|a, b, _| a * 2 + b);
    47 s_lshl2_add_u32 U32(U32, U32) Carry = Int(|a, b, _| a * 4 + b);
    48 s_lshl3_add_u32 U32(U32, U32) Carry = Int(|a, b, _| a * 8 + b);
    49 s_lshl4_add_u32 U32(U32, U32) Carry = Int(|a, b, _| a * 16 + b);
    50 s_pack_ll_b32_b16 U32(U32, U32) = Int(|a, b, _| a & 0xffff | b << 16);
    51 s_pack_lh_b32_b16 U32(U32, U32) = Int(|a, b, _| a & 0xffff | b & !0xffff);
    52 s_pack_hh_b32_b16 U32(U32, U32) = Int(|a, b, _| a >> 16 | b & !0xffff);
}

opcodes! { sop1:
    0 s_mov_b32 U32(U32) = Int(|a, _, _| a);
    1 s_mov_b64 U64(U64) = Int(|a, _, _| a);
    2 s_cmov_b32 U32(U32, Mask, U32) Accumulates = Int(|a, b, c| if b != 0 { a } else { c });
    3 s_cmov_b64 U64(U64, Mask, U64) Accumulates = Int(|a, b, c| if b != 0 { a } else { c });
    4 s_not_b32 U32(U32) NonZero = Int(|a, _, _| !a);
    5 s_not_b64 U64(U64) NonZero = Int(|a, _, _| !a);
    6 s_wqm_b32 U32(U32) NonZero = Int(|a, _, _| regroup(a, 4, 4));
    7 s_wqm_b64 U64(U64) NonZero = Int(|a, _, _| regroup(a, 4, 4));
    8 s_brev_b32 U32(U32) = Int(|a, _, _| a.reverse_bits() >> 96);
    9 s_brev_b64 U64(U64) = Int(|a, _, _| a.reverse_bits() >> 64);
    10 s_bcnt0_i32_b32 U32(U32) NonZero = Int(|a, _, _| (32 - a.count_ones()).into());
    11 s_bcnt0_i32_b64 U32(U64) NonZero = Int(|a, _, _| (64 - a.count_ones()).into());
    12 s_bcnt1_i32_b32 U32(U32) NonZero = Int(|a, _, _| a.count_ones().into());
    13 s_bcnt1_i32_b64 U32(U64) NonZero = Int(|a, _, _| a.count_ones().into());
    14 s_ff0_i32_b32 I32(U32) = Int(|a, _, _| lowest_one(a ^ ones(32)));
    15 s_ff0_i32_b64 I32(U64) = Int(|a, _, _| lowest_one(a ^ ones(64)));
    16 s_ff1_i32_b32 I32(U32) = Int(|a, _, _| lowest_one(a));
    17 s_ff1_i32_b64 I32(U64) = Int(|a, _, _| lowest_one(a));
    18 s_flbit_i32_b32 I32(U32) = Int(|a, _, _| leading(a, 32));
    19 s_flbit_i32_b64 I32(U64) = Int(|a, _, _| leading(a, 64));
    20 s_flbit_i32 I32(I32) = Int(|a, _, _| leading(a, 32));
    21 s_flbit_i32_i64 I32(I64) = Int(|a, _, _| leading(a, 64));
    22 s_sext_i32_i8 I32(U32) = Int(|a, _, _| signed(a, 8));
    23 s_sext_i32_i16 I32(U32) = Int(|a, _, _| signed(a, 16));
    24 s_bitset0_b32 U32(U32, U32) Accumulates = Int(|a, b, _| b & !(1 << (a & 31)));
    25 s_bitset0_b64 U64(U32, U64) Accumulates = Int(|a, b, _| b & !(1 << (a & 63)));
    26 s_bitset1_b32 U32(U32, U32) Accumulates = Int(|a, b, _| b | 1 << (a & 31));
    27 s_bitset1_b64 U64(U32, U64) Accumulates = Int(|a, b, _| b | 1 << (a & 63));
    32 s_and_saveexec_b64 U64(U64, U64) SavesExec NonZero = Int(|a, b, _| a & b);
    33 s_or_saveexec_b64 U64(U64, U64) SavesExec NonZero = Int(|a, b, _| a | b);
    34 s_xor_saveexec_b64 U64(U64, U64) SavesExec NonZero = Int(|a, b, _| a ^ b);
    35 s_andn2_saveexec_b64 U64(U64, U64) SavesExec NonZero = Int(|a, b, _| a & !b);
    36 s_orn2_saveexec_b64 U64(U64, U64) SavesExec NonZero = Int(|a, b, _| a | !b);
    37 s_nand_saveexec_b64 U64(U64, U64) SavesExec NonZero = Int(|a, b, _| !(a & b));
    38 s_nor_saveexec_b64 U64(U64, U64) SavesExec NonZero = Int(|a, b, _| !(a | b));
    39 s_xnor_saveexec_b64 U64(U64, U64) SavesExec NonZero = Int(|a, b, _| !(a ^ b));
    40 s_quadmask_b32 U32(U32) NonZero = Int(|a, _, _| regroup(a, 4, 1));
    41 s_quadmask_b64 U64(U64) NonZero = Int(|a, _, _| regroup(a, 4, 1));
    48 s_abs_i32 I32(I32) NonZero = Int(|a, _, _| a.abs());
    51 s_andn1_saveexec_b64 U64(U64, U64) SavesExec NonZero = Int(|a, b, _| !a & b);
    52 s_orn1_saveexec_b64 U64(U64, U64) SavesExec NonZero = Int(|a, b, _| !a | b);
    53 s_andn1_wrexec_b64 U64(U64, U64) WritesExec NonZero = Int(|a, b, _| !a & b);
    54 s_andn2_wrexec_b64 U64(U64, U64) WritesExec NonZero = Int(|a, b, _| a & !b);
    55 s_bitreplicate_b64_b32 U64(U32) = Int(|a, _, _| regroup(a, 1, 2));
}

opcodes! { sopc:
    0 s_cmp_eq_i32 Mask(I32, I32) NonZero = Compare(2);
    1 s_cmp_lg_i32 Mask(I32, I32) NonZero = Compare(5);
    2 s_cmp_gt_i32 Mask(I32, I32) NonZero = Compare(4);
    3 s_cmp_ge_i32 Mask(I32, I32) NonZero = Compare(6);
    4 s_cmp_lt_i32 Mask(I32, I32) NonZero = Compare(1);
    5 s_cmp_le_i32 Mask(I32, I32) NonZero = Compare(3);
    6 s_cmp_eq_u32 Mask(U32, U32) NonZero = Compare(2);
    7 s_cmp_lg_u32 Mask(U32, U32) NonZero = Compare(5);
    8 s_cmp_gt_u32 Mask(U32, U32) NonZero = Compare(4);
    9 s_cmp_ge_u32 Mask(U32, U32) NonZero = Compare(6);
    10 s_cmp_lt_u32 Mask(U32, U32) NonZero = Compare(1);
    11 s_cmp_le_u32 Mask(U32, U32) NonZero = Compare(3);
    12 s_bitcmp0_b32 Mask(U32, U32) NonZero = Int(|a, b, _| !a >> (b & 31) & 1);
    13 s_bitcmp1_b32 Mask(U32, U32) NonZero = Int(|a, b, _| a >> (b & 31) & 1);
    14 s_bitcmp0_b64 Mask(U64, U32) NonZero = Int(|a, b, _| !a >> (b & 63) & 1);
    15 s_bitcmp1_b64 Mask(U64, U32) NonZero = Int(|a, b, _| a >> (b & 63) & 1);
    18 s_cmp_eq_u64 Mask(U64, U64) NonZero = Compare(2);
    19 s_cmp_lg_u64 Mask(U64, U64) NonZero = Compare(5);
}

opcodes! {
    /// The first source is the constant. Opcodes 2 to 13 are the comparisons of [`sopc`].
    sopk:
    0 s_movk_i32 I32(I32) = Int(|a, _, _| a);
    1 s_cmovk_i32 I32(I32, Mask, I32) Accumulates = Int(|a, b, c| if b != 0 { a } else { c });
    14 s_addk_i32 I32(I32, I32) Accumulates Carry = Int(|a, b, _| a + b);
    15 s_mulk_i32 I32(I32, I32) Accumulates = Int(|a, b, _| a * b);
}
