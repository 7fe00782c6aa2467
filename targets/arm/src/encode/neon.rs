//! Encodes NEON instructions.

use std::fmt;

use super::asm::{Asm, Sink, name};
use super::plain::{float_field, spell};
use crate::insts::Opcode::*;
use crate::regs::{self, MACHINE, QPR};

/// The `d` register that holds lane `index` of `reg`, and the lane's index there.
fn lane_home(reg: u32, index: u32, size: u32) -> (u32, u32) {
    let (desc, per_half) = (&MACHINE.regs[reg as usize], 8 >> size);
    let double =
        if desc.class == QPR { regs::d(desc.number * 2 + (index / per_half) as u16).0.into() } else { reg };
    (double, index % per_half)
}

/// The bits by which a move between a core register and a lane names that lane.
fn lane_selector(index: u32, size: u32) -> u32 {
    let selector = index << size | [8, 1, 0][size as usize];
    (selector >> 2) << 21 | (selector & 3) << 5
}

impl Sink<'_> {
    /// Appends an instruction of the NEON space, whose first byte differs in Thumb-2.
    fn put_neon(&mut self, asm: &Asm, a32: u32, text: fmt::Arguments<'_>) {
        let first = match a32 >> 24 {
            0xf2 if self.is_thumb => 0xef,
            0xf3 if self.is_thumb => 0xff,
            0xf4 if self.is_thumb => 0xf9,
            same => same,
        };
        self.wide(asm, first << 24 | a32 & 0x00ff_ffff, text);
    }

    pub(super) fn neon(&mut self, asm: &Asm, syntax: &'static str, bits: u32, fields: &str) {
        let bits = fields.bytes().enumerate().fold(bits, |bits, (index, field)| {
            let shift = |amount: u32| (amount & 63) << 16 | (amount >> 6) << 7;
            bits | match field {
                b'-' | b'e' => 0,
                b's' => asm.field(index) << 20,
                b'z' => asm.field(index) << 18,
                b'x' => asm.field(index) << 8,
                b'l' => shift((8 << asm.field(index - 1)) + asm.field(index)),
                b'r' => shift((16 << asm.field(index - 1)) - asm.field(index)),
                _ => float_field(asm.field(index), field),
            }
        });
        self.put_neon(asm, bits, format_args!("{}", spell(syntax, "", asm)));
    }

    pub(super) fn special_neon(&mut self, asm: &Asm) {
        let [first, second, third, fourth, fifth, ..] = asm.operands.map(|operand| operand as u32);
        let is_quad = u32::from(MACHINE.regs[first as usize].class == QPR);
        match asm.opcode {
            VdupD | VdupQ => {
                let bits = 0xee80_0b10
                    | [1 << 22, 1 << 5, 0][third as usize]
                    | is_quad << 21
                    | float_field(first, b'n')
                    | second << 12;
                self.wide(asm, bits, format_args!("vdup.{}\t{}, {}", 8 << third, name(first), name(second)));
            }
            VdupLaneD | VdupLaneQ => {
                let bits = 0xf3b0_0c00
                    | (2 * third + 1) << fourth << 16
                    | is_quad << 6
                    | float_field(first, b'd')
                    | float_field(second, b'm');
                self.put_neon(
                    asm,
                    bits,
                    format_args!("vdup.{}\t{}, {}[{third}]", 8 << fourth, name(first), name(second)),
                );
            }
            VgetLaneD | VgetLaneQ => {
                let (double, index) = lane_home(second, third, fourth);
                let bits = 0xee10_0b10
                    | u32::from(fourth < 2) << 23
                    | lane_selector(index, fourth)
                    | float_field(double, b'n')
                    | first << 12;
                let suffix = ["u8", "u16", "32"][fourth as usize];
                self.wide(
                    asm,
                    bits,
                    format_args!("vmov.{suffix}\t{}, {}[{index}]", name(first), name(double)),
                );
            }
            VsetLaneD | VsetLaneQ => {
                let (double, index) = lane_home(first, fourth, fifth);
                let bits =
                    0xee00_0b10 | lane_selector(index, fifth) | float_field(double, b'n') | third << 12;
                self.wide(
                    asm,
                    bits,
                    format_args!("vmov.{}\t{}[{index}], {}", 8 << fifth, name(double), name(third)),
                );
            }
            VsplatD | VsplatQ => {
                let (inverts, mode, byte) = (second >> 12, second >> 8 & 15, second & 0xff);
                let immediate = (byte >> 7) << 24 | (byte >> 4 & 7) << 16 | byte & 15;
                let bits = 0xf280_0010
                    | immediate
                    | mode << 8
                    | is_quad << 6
                    | inverts << 5
                    | float_field(first, b'd');
                let (lane_bits, number) =
                    if mode == 14 { (8, byte) } else { (32 >> (mode >> 3), byte << (4 * (mode & 7))) };
                let mnemonic = if inverts == 1 { "vmvn" } else { "vmov" };
                self.put_neon(
                    asm,
                    bits,
                    format_args!("{mnemonic}.i{lane_bits}\t{}, #{number:#x}", name(first)),
                );
            }
            Vld1D | Vld1Q | Vst1D | Vst1Q => self.access_structure(asm, [first, second, third], false),
            Vld1PostD | Vld1PostQ => self.access_structure(asm, [first, second, fourth], true),
            Vst1PostD | Vst1PostQ => self.access_structure(asm, [second, first, fourth], true),
            other => unreachable!("{other:?} has a form of its own"),
        }
    }

    fn access_structure(&mut self, asm: &Asm, [data, base, align]: [u32; 3], advances: bool) {
        let is_load = asm.opcode.desc().effects.contains(defuse_mir::Effects::READS);
        let is_quad = crate::regs::class_of(defuse_mir::Reg(data as u16)) == crate::regs::QPR;
        let bits = if advances { 0xf400_000d } else { 0xf400_000f }
            | u32::from(is_load) << 21
            | if is_quad { 0xa00 } else { 0x700 }
            | (align / 8) << 4
            | base << 16;
        let promise = fmt::from_fn(|out| if align < 8 { Ok(()) } else { write!(out, ":{}", 8 * align) });
        let text = format_args!(
            "{}.8\t{{{}}}, [{}{promise}]{}",
            if is_load { "vld1" } else { "vst1" },
            name(data),
            name(base),
            if advances { "!" } else { "" }
        );
        self.put_neon(asm, bits | float_field(data, b'd'), text);
    }
}
