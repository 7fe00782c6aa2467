//! Encodes loads and stores.

use std::fmt;

use super::asm::{Asm, Sink, are_low, list, name};
use super::plain::float_field;
use crate::insts::{Indexing, Opcode, Width};

const SP: u32 = 13;

/// `[base, #offset]` in the syntax of `indexing`.
fn address(base: u32, offset: i32, indexing: Indexing) -> impl fmt::Display {
    fmt::from_fn(move |out| match indexing {
        Indexing::Pre => write!(out, "[{}, #{offset}]!", name(base)),
        Indexing::Post => write!(out, "[{}], #{offset}", name(base)),
        _ if offset == 0 => write!(out, "[{}]", name(base)),
        _ => write!(out, "[{}, #{offset}]", name(base)),
    })
}

/// The size of an offset that must be below `limit`.
fn magnitude(offset: i32, limit: u32) -> u32 {
    assert!(offset.unsigned_abs() < limit, "the offset {offset} is out of range");
    offset.unsigned_abs()
}

/// The bit that says that an offset is added.
fn up(offset: i32) -> u32 {
    u32::from(offset >= 0) << 23
}

/// The two nibbles of an A32 offset of 8 bits.
fn split_offset(offset: i32) -> u32 {
    let size = magnitude(offset, 256);
    (size >> 4) << 8 | size & 15
}

impl Sink<'_> {
    pub(super) fn access(&mut self, asm: &Asm, is_load: bool, width: Width, indexing: Indexing) {
        let writes_back = matches!(indexing, Indexing::Pre | Indexing::Post);
        let rt = asm.field(usize::from(writes_back && !is_load));
        let base = 1 + usize::from(writes_back);
        let (rn, offset) = (asm.field(base), asm.operands[base + 1]);
        let (suffix, size_log2, is_signed) = match width {
            Width::Word => ("", 2, 0),
            Width::Byte => ("b", 0, 0),
            Width::Half => ("h", 1, 0),
            Width::SignedByte => ("sb", 0, 1),
            Width::SignedHalf => ("sh", 1, 1),
        };
        let verb = if is_load { "ldr" } else { "str" };
        let start = |wide: &'static str| {
            fmt::from_fn(move |out| write!(out, "{verb}{suffix}{}{wide}\t{}", asm.cond.suffix(), name(rt)))
        };
        let load = u32::from(is_load);
        let common = load << 20 | rn << 16 | rt << 12;
        let t32 = 0xf800_0000 | is_signed << 24 | size_log2 << 21 | common;
        let a32_plain = matches!(width, Width::Word | Width::Byte)
            .then_some(0xe400_0000 | u32::from(size_log2 == 0) << 22);
        let a32_extra = 0xe000_0090 | is_signed << 6 | u32::from(size_log2 == 1) << 5;

        if indexing == Indexing::Register {
            let (rm, shift) = (offset as u32, asm.field(3));
            let scale = fmt::from_fn(|out| if shift == 0 { Ok(()) } else { write!(out, ", lsl #{shift}") });
            let address = format_args!("[{}, {}{scale}]", name(rn), name(rm));
            if self.may_narrow(asm) && shift == 0 && are_low([rt, rn, rm]) {
                let op = if is_signed == 1 { 3 + 4 * size_log2 } else { 2 - size_log2 + 4 * load };
                return self.narrow(
                    0x5000 | op << 9 | rm << 6 | rn << 3 | rt,
                    format_args!("{}, {address}", start("")),
                );
            }
            let bits = match a32_plain {
                _ if self.is_thumb => t32 | magnitude(shift as i32, 4) << 4,
                Some(plain) => plain | 0x0380_0000 | common | shift << 7,
                None => a32_extra | 0x0180_0000 | common | magnitude(shift as i32, 1),
            };
            return self.wide(asm, bits | rm, format_args!("{}, {address}", start(self.wide_suffix())));
        }

        let address = address(rn, offset, indexing);
        let is_pre = u32::from(indexing != Indexing::Post);
        if !self.is_thumb {
            let mode = is_pre << 24 | up(offset) | u32::from(indexing == Indexing::Pre) << 21 | common;
            let bits = a32_plain.map_or_else(
                || a32_extra | 1 << 22 | split_offset(offset),
                |plain| plain | magnitude(offset, 4096),
            );
            return self.wide(asm, bits | mode, format_args!("{}, {address}", start("")));
        }
        if writes_back || offset < 0 {
            let mode = 0x800 | is_pre << 10 | u32::from(offset >= 0) << 9 | u32::from(writes_back) << 8;
            return self.wide(
                asm,
                t32 | mode | magnitude(offset, 256),
                format_args!("{}, {address}", start("")),
            );
        }
        let scaled = Some(offset as u32 >> size_log2)
            .filter(|scaled| scaled << size_log2 == offset as u32 && is_signed == 0 && !asm.is_wide);
        let bits = match scaled {
            Some(scaled @ 0..32) if are_low([rt, rn]) => {
                [0x7000, 0x8000, 0x6000][size_log2 as usize] | scaled << 6 | rn << 3 | rt
            }
            Some(scaled @ 0..256) if rn == SP && rt < 8 && width == Width::Word => 0x9000 | rt << 8 | scaled,
            _ => {
                return self.wide(
                    asm,
                    t32 | 1 << 23 | magnitude(offset, 4096),
                    format_args!("{}, {address}", start(".w")),
                );
            }
        };
        self.narrow(bits | load << 11, format_args!("{}, {address}", start("")));
    }

    pub(super) fn access_pair(&mut self, asm: &Asm) {
        let is_load = asm.opcode == Opcode::Ldrd;
        let (rt, rt2, rn, offset) = (asm.field(0), asm.field(1), asm.field(2), asm.operands[3]);
        let bits = if self.is_thumb {
            0xe940_0000 | u32::from(is_load) << 20 | rt2 << 8 | magnitude(offset, 1024) >> 2
        } else {
            0xe140_00d0 | u32::from(!is_load) << 5 | split_offset(offset)
        };
        let (verb, address) = (if is_load { "ldrd" } else { "strd" }, address(rn, offset, Indexing::Offset));
        let text = format_args!("{verb}{}\t{}, {}, {address}", asm.cond.suffix(), name(rt), name(rt2));
        self.wide(asm, bits | up(offset) | rn << 16 | rt << 12, text);
    }

    pub(super) fn access_multiple(&mut self, asm: &Asm) {
        let is_load = asm.opcode == Opcode::Ldm;
        let (rn, mask, cond) = (asm.field(0), asm.field(1), asm.cond.suffix());
        // The 16-bit form updates the base unless it loads it.
        if self.is_thumb && is_load && asm.operands[2] == 0 && mask < 256 && mask >> rn & 1 != 0 {
            return self
                .narrow(0xc800 | rn << 8 | mask, format_args!("ldm{cond}\t{}, {}", name(rn), list(mask)));
        }
        let (mode, bits, width) = match asm.operands[2] {
            0 => ("", 0xe880_0000, self.wide_suffix()),
            4 => ("ib", 0xe980_0000, ""),
            _ => ("db", 0xe900_0000, ""),
        };
        let text = format_args!(
            "{}{mode}{cond}{width}\t{}, {}",
            if is_load { "ldm" } else { "stm" },
            name(rn),
            list(mask)
        );
        self.wide(asm, bits | u32::from(is_load) << 20 | rn << 16 | mask, text);
    }

    pub(super) fn push_or_pop(&mut self, asm: &Asm) {
        let is_pop = asm.opcode != Opcode::Push;
        let (verb, link, narrow, wide) =
            if is_pop { ("pop", 15, 0xbc00, 0xe8bd_0000) } else { ("push", 14, 0xb400, 0xe92d_0000) };
        let (mask, cond) = (asm.field(0), asm.cond.suffix());
        if self.may_narrow(asm) && mask & !(1 << link) < 256 {
            self.narrow(
                narrow | (mask >> link) << 8 | mask & 0xff,
                format_args!("{verb}{cond}\t{}", list(mask)),
            );
        } else if mask.is_power_of_two() {
            let (reg, sp) = (mask.trailing_zeros() as i32, SP as i32);
            let (operands, indexing) =
                if is_pop { ([reg, sp, sp, 4], Indexing::Post) } else { ([sp, reg, sp, -4], Indexing::Pre) };
            self.access(&Asm::new(asm.opcode, &operands).when(asm.cond), is_pop, Width::Word, indexing);
        } else {
            self.wide(asm, wide | mask, format_args!("{verb}{cond}{}\t{}", self.wide_suffix(), list(mask)));
        }
    }

    pub(super) fn push_or_pop_floats(&mut self, asm: &Asm) {
        let (verb, bits) =
            if asm.opcode == Opcode::Vpop { ("vpop", 0xecbd_0b00) } else { ("vpush", 0xed2d_0b00) };
        let (first, count) = (asm.field(0), asm.field(1));
        let bits = bits | (first >> 4) << 22 | (first & 15) << 12 | (count * 2);
        self.wide(
            asm,
            bits,
            format_args!("{verb}{}\t{{d{first}-d{}}}", asm.cond.suffix(), first + count - 1),
        );
    }

    pub(super) fn access_float(&mut self, asm: &Asm) {
        let is_load = matches!(asm.opcode, Opcode::VldrS | Opcode::VldrD);
        let (reg, rn, offset) = (asm.field(0), asm.field(1), asm.operands[2]);
        let address = address(rn, offset, Indexing::Offset);
        let text = format_args!(
            "{}{}\t{}, {address}",
            if is_load { "vldr" } else { "vstr" },
            asm.cond.suffix(),
            name(reg)
        );
        self.wide(asm, float_access_bits(is_load, reg, rn, offset), text);
    }
}

/// The bits of `vldr` or `vstr`.
pub(super) fn float_access_bits(is_load: bool, reg: u32, base: u32, offset: i32) -> u32 {
    assert_eq!(offset % 4, 0, "the offset {offset} is not in words");
    let is_double = u32::from(name(reg).starts_with('d'));
    0xed00_0a00
        | up(offset)
        | u32::from(is_load) << 20
        | base << 16
        | float_field(reg, b'd')
        | is_double << 8
        | magnitude(offset, 1024) >> 2
}
