//! The loads, stores and atomic operations of LDS, and of the flat, global and scratch segments.

use crate::float;
use crate::inst::{Field, Ty};

/// The new value in memory, from its type, the old value and up to two operands.
pub type Update = fn(Ty, i128, i128, i128) -> i128;

#[derive(Clone, Copy)]
pub enum Transfer {
    /// A load of less than a dword fills `field` of its register, and with ECC on clears the rest.
    Load {
        bytes: usize,
        signed: bool,
        field: Field,
    },
    Store {
        bytes: usize,
        shift: u32,
    },
    Atomic {
        ty: Ty,
        operands: usize,
        update: Update,
    },
}

impl Transfer {
    pub fn bytes(self) -> usize {
        match self {
            Self::Load { bytes, .. } | Self::Store { bytes, .. } => bytes,
            Self::Atomic { ty, .. } => ty.dwords() * 4,
        }
    }
}

const LOW: Field = Field { shift: 0, width: 16, signed: false };
const HIGH: Field = Field { shift: 16, ..LOW };

fn load(bytes: usize) -> Transfer {
    Transfer::Load { bytes, signed: false, field: Field::WHOLE }
}

fn load_into(field: Field, bytes: usize, signed: bool) -> Transfer {
    Transfer::Load { bytes, signed, field }
}

fn store(bytes: usize) -> Transfer {
    Transfer::Store { bytes, shift: 0 }
}

fn atomic(ty: Ty, update: Update) -> Transfer {
    Transfer::Atomic { ty, operands: 1, update }
}

fn on_floats(ty: Ty, a: i128, b: i128, op: fn(f64, f64) -> f64) -> i128 {
    float::bits(ty, op(float::value(ty, a as u64), float::value(ty, b as u64))).into()
}

const ADD_FLOAT: Update = |ty, old, a, _| on_floats(ty, old, a, |x, y| x + y);
const MIN_FLOAT: Update = |ty, old, a, _| on_floats(ty, old, a, float::min);
const MAX_FLOAT: Update = |ty, old, a, _| on_floats(ty, old, a, float::max);
const ADD_HALVES: Update =
    |_, old, a, _| ADD_FLOAT(Ty::F16, old, a, 0) | ADD_FLOAT(Ty::F16, old >> 16, a >> 16, 0) << 16;
const INCREMENT: Update = |_, old, a, _| if old >= a { 0 } else { old + 1 };
const DECREMENT: Update = |_, old, a, _| if old == 0 || old > a { a } else { old - 1 };

/// The name after the segment's prefix, and the operation.
pub fn flat(opcode: u32) -> Option<(String, Transfer)> {
    let wide = opcode >= 96;
    let (unsigned, signed) = if wide { (Ty::U64, Ty::I64) } else { (Ty::U32, Ty::I32) };
    let (name, transfer) = match if (96..=108).contains(&opcode) { opcode - 32 } else { opcode } {
        16 => ("load_ubyte", load(1)),
        17 => ("load_sbyte", load_into(Field::WHOLE, 1, true)),
        18 => ("load_ushort", load(2)),
        19 => ("load_sshort", load_into(Field::WHOLE, 2, true)),
        20 => ("load_dword", load(4)),
        21 => ("load_dwordx2", load(8)),
        22 => ("load_dwordx3", load(12)),
        23 => ("load_dwordx4", load(16)),
        24 => ("store_byte", store(1)),
        25 => ("store_byte_d16_hi", Transfer::Store { bytes: 1, shift: 16 }),
        26 => ("store_short", store(2)),
        27 => ("store_short_d16_hi", Transfer::Store { bytes: 2, shift: 16 }),
        28 => ("store_dword", store(4)),
        29 => ("store_dwordx2", store(8)),
        30 => ("store_dwordx3", store(12)),
        31 => ("store_dwordx4", store(16)),
        32 => ("load_ubyte_d16", load_into(LOW, 1, false)),
        33 => ("load_ubyte_d16_hi", load_into(HIGH, 1, false)),
        34 => ("load_sbyte_d16", load_into(LOW, 1, true)),
        35 => ("load_sbyte_d16_hi", load_into(HIGH, 1, true)),
        36 => ("load_short_d16", load_into(LOW, 2, false)),
        37 => ("load_short_d16_hi", load_into(HIGH, 2, false)),
        64 => ("atomic_swap", atomic(unsigned, |_, _, a, _| a)),
        65 => {
            let update: Update = |_, old, new, expected| if old == expected { new } else { old };
            ("atomic_cmpswap", Transfer::Atomic { ty: unsigned, operands: 2, update })
        }
        66 => ("atomic_add", atomic(unsigned, |_, old, a, _| old + a)),
        67 => ("atomic_sub", atomic(unsigned, |_, old, a, _| old - a)),
        68 => ("atomic_smin", atomic(signed, |_, old, a, _| old.min(a))),
        69 => ("atomic_umin", atomic(unsigned, |_, old, a, _| old.min(a))),
        70 => ("atomic_smax", atomic(signed, |_, old, a, _| old.max(a))),
        71 => ("atomic_umax", atomic(unsigned, |_, old, a, _| old.max(a))),
        72 => ("atomic_and", atomic(unsigned, |_, old, a, _| old & a)),
        73 => ("atomic_or", atomic(unsigned, |_, old, a, _| old | a)),
        74 => ("atomic_xor", atomic(unsigned, |_, old, a, _| old ^ a)),
        75 => ("atomic_inc", atomic(unsigned, INCREMENT)),
        76 => ("atomic_dec", atomic(unsigned, DECREMENT)),
        77 => ("atomic_add_f32", atomic(Ty::F32, ADD_FLOAT)),
        78 => ("atomic_pk_add_f16", atomic(Ty::U32, ADD_HALVES)),
        79 => ("atomic_add_f64", atomic(Ty::F64, ADD_FLOAT)),
        80 => ("atomic_min_f64", atomic(Ty::F64, MIN_FLOAT)),
        81 => ("atomic_max_f64", atomic(Ty::F64, MAX_FLOAT)),
        _ => return None,
    };
    Some((format!("{name}{}", if wide { "_x2" } else { "" }), transfer))
}

/// An operation on LDS.
pub struct LdsOp {
    pub name: String,
    pub transfer: Transfer,
    pub returns: bool,
    /// For an access to two addresses, the unit of their offsets in elements.
    pub pair_stride: Option<usize>,
}

pub fn lds(opcode: u32) -> Option<LdsOp> {
    let (name, transfer, pair_stride) = match opcode {
        13 => ("write_b32", store(4), None),
        14 => ("write2_b32", store(4), Some(1)),
        15 => ("write2st64_b32", store(4), Some(64)),
        30 => ("write_b8", store(1), None),
        31 => ("write_b16", store(2), None),
        54 => ("read_b32", load(4), None),
        55 => ("read2_b32", load(4), Some(1)),
        56 => ("read2st64_b32", load(4), Some(64)),
        57 => ("read_i8", load_into(Field::WHOLE, 1, true), None),
        58 => ("read_u8", load(1), None),
        59 => ("read_i16", load_into(Field::WHOLE, 2, true), None),
        60 => ("read_u16", load(2), None),
        77 => ("write_b64", store(8), None),
        78 => ("write2_b64", store(8), Some(1)),
        79 => ("write2st64_b64", store(8), Some(64)),
        84 => ("write_b8_d16_hi", Transfer::Store { bytes: 1, shift: 16 }, None),
        85 => ("write_b16_d16_hi", Transfer::Store { bytes: 2, shift: 16 }, None),
        86 => ("read_u8_d16", load_into(LOW, 1, false), None),
        87 => ("read_u8_d16_hi", load_into(HIGH, 1, false), None),
        88 => ("read_i8_d16", load_into(LOW, 1, true), None),
        89 => ("read_i8_d16_hi", load_into(HIGH, 1, true), None),
        90 => ("read_u16_d16", load_into(LOW, 2, false), None),
        91 => ("read_u16_d16_hi", load_into(HIGH, 2, false), None),
        118 => ("read_b64", load(8), None),
        119 => ("read2_b64", load(8), Some(1)),
        120 => ("read2st64_b64", load(8), Some(64)),
        222 => ("write_b96", store(12), None),
        223 => ("write_b128", store(16), None),
        254 => ("read_b96", load(12), None),
        255 => ("read_b128", load(16), None),
        _ => return lds_atomic(opcode),
    };
    let returns = matches!(transfer, Transfer::Load { .. });
    Some(LdsOp { name: format!("ds_{name}"), transfer, returns, pair_stride })
}

/// Bit 5 of these opcodes asks for the old value, and bit 6 for 64 bits.
fn lds_atomic(opcode: u32) -> Option<LdsOp> {
    let (returns, wide) = (opcode & 32 != 0, opcode & 64 != 0);
    let [unsigned, signed, float] =
        if wide { [Ty::U64, Ty::I64, Ty::F64] } else { [Ty::U32, Ty::I32, Ty::F32] };
    let of_two = |update| Transfer::Atomic { ty: unsigned, operands: 2, update };
    let (name, letter, transfer) = match (opcode & !96, opcode) {
        (0, _) => ("add", 'u', atomic(unsigned, |_, old, a, _| old + a)),
        (1, _) => ("sub", 'u', atomic(unsigned, |_, old, a, _| old - a)),
        (2, _) => ("rsub", 'u', atomic(unsigned, |_, old, a, _| a - old)),
        (3, _) => ("inc", 'u', atomic(unsigned, INCREMENT)),
        (4, _) => ("dec", 'u', atomic(unsigned, DECREMENT)),
        (5, _) => ("min", 'i', atomic(signed, |_, old, a, _| old.min(a))),
        (6, _) => ("max", 'i', atomic(signed, |_, old, a, _| old.max(a))),
        (7, _) => ("min", 'u', atomic(unsigned, |_, old, a, _| old.min(a))),
        (8, _) => ("max", 'u', atomic(unsigned, |_, old, a, _| old.max(a))),
        (9, _) => ("and", 'b', atomic(unsigned, |_, old, a, _| old & a)),
        (10, _) => ("or", 'b', atomic(unsigned, |_, old, a, _| old | a)),
        (11, _) => ("xor", 'b', atomic(unsigned, |_, old, a, _| old ^ a)),
        (12, _) => ("mskor", 'b', of_two(|_, old, a, b| old & !a | b)),
        (13, _) => ("wrxchg", 'b', atomic(unsigned, |_, _, a, _| a)),
        (16, _) => ("cmpst", 'b', of_two(|_, old, expected, new| if old == expected { new } else { old })),
        (18, _) => ("min", 'f', atomic(float, MIN_FLOAT)),
        (19, _) => ("max", 'f', atomic(float, MAX_FLOAT)),
        (_, 21 | 53 | 92 | 124) => ("add", 'f', atomic(float, ADD_FLOAT)),
        (_, 23 | 183) => ("pk_add", 'f', atomic(Ty::U32, ADD_HALVES)),
        _ => return None,
    };
    let bits = if name == "pk_add" { 16 } else { unsigned.bits() };
    let name = format!("ds_{name}{}_{letter}{bits}", if returns { "_rtn" } else { "" });
    Some(LdsOp { name, transfer, returns, pair_stride: None })
}
