//! Encodes data-processing instructions, in the shortest form that will do.

use std::fmt;

use defuse_emit::{RelocTarget, abi, symbol_name};

use super::asm::{Asm, Sink, are_low, name};
use crate::fields::{Cond, Shift, ShiftKind, a32_immediate, t32_immediate};
use crate::insts::{Alu, Opcode, Source};

const SP: u32 = 13;
/// In Thumb-2, this in the place of a register means that there is none.
const ABSENT: u32 = 15;

/// The mnemonic, then the operation's number in A32, in Thumb-2 and in the 16-bit two-register form.
pub(super) fn describe(alu: Alu) -> (&'static str, u32, u32, Option<u32>) {
    match alu {
        Alu::And => ("and", 0, 0, Some(0)),
        Alu::Eor => ("eor", 1, 4, Some(1)),
        Alu::Sub => ("sub", 2, 13, None),
        Alu::Rsb => ("rsb", 3, 14, None),
        Alu::Add => ("add", 4, 8, None),
        Alu::Adc => ("adc", 5, 10, Some(5)),
        Alu::Sbc => ("sbc", 6, 11, Some(6)),
        Alu::Tst => ("tst", 8, 0, Some(8)),
        Alu::Teq => ("teq", 9, 4, None),
        Alu::Cmp => ("cmp", 10, 13, Some(10)),
        Alu::Cmn => ("cmn", 11, 8, Some(11)),
        Alu::Orr => ("orr", 12, 2, Some(12)),
        Alu::Orn => ("orn", 0, 3, None),
        Alu::Mov => ("mov", 13, 2, None),
        Alu::Bic => ("bic", 14, 1, Some(14)),
        Alu::Mvn => ("mvn", 15, 3, Some(15)),
    }
}

/// A Thumb-2 12-bit immediate field, spread over the instruction.
pub(super) fn spread12(field: u32) -> u32 {
    (field >> 11 & 1) << 26 | (field >> 8 & 7) << 12 | field & 0xff
}

/// A Thumb-2 5-bit shift amount or bit position, spread over the instruction.
pub(super) fn spread5(field: u32) -> u32 {
    (field >> 2) << 12 | (field & 3) << 6
}

/// A data-processing instruction with its registers picked out.
#[derive(Clone, Copy)]
struct Data<'a> {
    asm: &'a Asm,
    alu: Alu,
    rd: u32,
    rn: u32,
}

impl Data<'_> {
    /// The mnemonic with its suffixes, and the registers before the last operand.
    fn start(self, mnemonic: &'static str, sets_flags: bool, width: &'static str) -> impl fmt::Display {
        let Data { asm: &Asm { cond, .. }, alu, rd, rn } = self;
        fmt::from_fn(move |out| {
            let flag = if sets_flags && !alu.is_test() { "s" } else { "" };
            write!(out, "{mnemonic}{flag}{}{width}\t", cond.suffix())?;
            [(rd, alu.is_test()), (rn, alu.is_move())]
                .into_iter()
                .filter(|reg| !reg.1)
                .try_for_each(|reg| write!(out, "{}, ", name(reg.0)))
        })
    }

    /// [`Data::start`] for a 16-bit form that sets the flags outside an IT block.
    fn narrow_start(self, mnemonic: &'static str) -> impl fmt::Display {
        self.start(mnemonic, self.asm.cond == Cond::Always, "")
    }

    /// The same with the first operand left out, since it is the result.
    fn in_place(self) -> Self {
        Data { alu: Alu::Mov, ..self }
    }

    /// The bits that all 32-bit forms share.
    fn bits(self, is_thumb: bool) -> u32 {
        let (_, a32, t32, _) = describe(self.alu);
        let absent = if is_thumb { ABSENT } else { 0 };
        let rd = if self.alu.is_test() { absent } else { self.rd };
        let rn = if self.alu.is_move() { absent } else { self.rn };
        let common = u32::from(self.asm.sets_flags || self.alu.is_test()) << 20 | rn << 16;
        if is_thumb { common | t32 << 21 | rd << 8 } else { 0xe000_0000 | common | a32 << 21 | rd << 12 }
    }
}

impl Sink<'_> {
    pub(super) fn data(&mut self, asm: &Asm, alu: Alu, source: Source) {
        let data = Data { asm, alu, rd: asm.field(0), rn: asm.field(1) };
        let next = if alu.is_move() { 1 } else { 2 };
        match source {
            Source::Imm => self.with_immediate(data, asm.field(next)),
            Source::Reg => {
                self.with_register(data, asm.field(next), Shift::from_number(asm.operands[next + 1]))
            }
            Source::RegByReg => {
                let kind = ShiftKind::from_number(asm.operands[next + 2]);
                self.with_register_shift(data, asm.field(next), asm.field(next + 1), kind);
            }
        }
    }

    fn with_immediate(&mut self, data: Data<'_>, imm: u32) {
        if self.may_narrow(data.asm) && self.narrow_immediate(data, imm) {
            return;
        }
        let Data { asm, alu, rd, rn } = data;
        let field = if self.is_thumb { t32_immediate(imm) } else { a32_immediate(imm) };
        match (field, alu) {
            (Some(field), _) => {
                let operand = if self.is_thumb { 0xf000_0000 | spread12(field) } else { 1 << 25 | field };
                let has_narrow_twin = matches!(alu, Alu::Add | Alu::Sub | Alu::Rsb | Alu::Mov | Alu::Cmp);
                let start = data.start(
                    describe(alu).0,
                    asm.sets_flags,
                    if has_narrow_twin { self.wide_suffix() } else { "" },
                );
                self.wide(asm, data.bits(self.is_thumb) | operand, format_args!("{start}#{imm}"));
            }
            (None, Alu::Mov) if imm < 1 << 16 => self.move_half(&Asm { opcode: Opcode::Movw, ..*asm }),
            (None, Alu::Mov) => self.with_immediate(Data { alu: Alu::Mvn, ..data }, !imm),
            (None, _) => {
                let is_plain =
                    self.is_thumb && matches!(alu, Alu::Add | Alu::Sub) && imm < 4096 && !asm.sets_flags;
                assert!(is_plain, "{imm:#x} does not fit {:?}", asm.opcode);
                let (mnemonic, bits) =
                    if alu == Alu::Add { ("addw", 0xf200_0000) } else { ("subw", 0xf2a0_0000) };
                let start = data.start(mnemonic, false, "");
                self.wide(asm, bits | rn << 16 | rd << 8 | spread12(imm), format_args!("{start}#{imm}"));
            }
        }
    }

    fn narrow_immediate(&mut self, data: Data<'_>, imm: u32) -> bool {
        let Data { asm, alu, rd, rn } = data;
        let mnemonic = describe(alu).0;
        let may_set = asm.allows_flag_setting_form();
        let is_sub = u32::from(alu == Alu::Sub);
        let (bits, start) = match alu {
            Alu::Add | Alu::Sub if rn == SP && imm.is_multiple_of(4) && !asm.sets_flags => match rd {
                SP if imm < 512 => {
                    (0xb000 | is_sub << 7 | imm >> 2, data.in_place().start(mnemonic, false, ""))
                }
                0..8 if imm < 1024 && alu == Alu::Add => {
                    (0xa800 | rd << 8 | imm >> 2, data.start(mnemonic, false, ""))
                }
                _ => return false,
            },
            _ => {
                let (bits, data) = match alu {
                    Alu::Add | Alu::Sub if may_set && rd == rn && rd < 8 && imm < 256 => {
                        (0x3000 | is_sub << 11 | rd << 8 | imm, data.in_place())
                    }
                    Alu::Add | Alu::Sub if may_set && are_low([rd, rn, imm]) => {
                        (0x1c00 | is_sub << 9 | imm << 6 | rn << 3 | rd, data)
                    }
                    Alu::Rsb if may_set && are_low([rd, rn]) && imm == 0 => (0x4240 | rn << 3 | rd, data),
                    Alu::Mov if may_set && rd < 8 && imm < 256 => (0x2000 | rd << 8 | imm, data),
                    Alu::Cmp if rn < 8 && imm < 256 => (0x2800 | rn << 8 | imm, data),
                    _ => return false,
                };
                (bits, data.start(mnemonic, asm.cond == Cond::Always, ""))
            }
        };
        self.narrow(bits, format_args!("{start}#{imm}"));
        true
    }

    fn with_register(&mut self, data: Data<'_>, rm: u32, shift: Shift) {
        if self.may_narrow(data.asm) && self.narrow_register(data, rm, shift) {
            return;
        }
        let (asm, Shift { kind, amount }) = (data.asm, shift);
        let operand = if self.is_thumb {
            0xea00_0000 | spread5(amount) | (kind as u32) << 4
        } else {
            amount << 7 | (kind as u32) << 5
        };
        let bits = data.bits(self.is_thumb) | operand | rm;
        let width = if matches!(data.alu, Alu::Orn | Alu::Rsb) { "" } else { self.wide_suffix() };
        let is_shift = data.alu == Alu::Mov && amount != 0;
        let start =
            data.start(if is_shift { kind.name() } else { describe(data.alu).0 }, asm.sets_flags, width);
        match amount {
            0 => self.wide(asm, bits, format_args!("{start}{}", name(rm))),
            _ if is_shift => self.wide(asm, bits, format_args!("{start}{}, #{amount}", name(rm))),
            _ => self.wide(asm, bits, format_args!("{start}{}, {} #{amount}", name(rm), kind.name())),
        }
    }

    fn narrow_register(&mut self, data: Data<'_>, mut rm: u32, shift: Shift) -> bool {
        let Data { asm, alu, rd, mut rn } = data;
        let (mnemonic, _, _, two_register) = describe(alu);
        let may_set = asm.allows_flag_setting_form();
        if shift != Shift::NONE {
            let fits = alu == Alu::Mov && shift.kind != ShiftKind::Ror && may_set && are_low([rd, rm]);
            if fits {
                let bits = (shift.kind as u32) << 11 | shift.amount << 6 | rm << 3 | rd;
                self.narrow(
                    bits,
                    format_args!("{}{}, #{}", data.narrow_start(shift.kind.name()), name(rm), shift.amount),
                );
            }
            return fits;
        }
        if rd == rm && matches!(alu, Alu::And | Alu::Eor | Alu::Orr | Alu::Adc | Alu::Add) {
            (rn, rm) = (rm, rn);
        }
        let data = Data { rn, ..data };
        let any_registers = |first: u32| (first & 8) << 4 | rm << 3 | first & 7;
        let (bits, data, sets_flags) = match (alu, two_register) {
            (Alu::Mov, _) if !asm.sets_flags => (0x4600 | any_registers(rd), data, false),
            (Alu::Mov, _) if may_set && are_low([rd, rm]) => (rm << 3 | rd, data, true),
            (Alu::Add, _) if !asm.sets_flags && rd == rn => {
                (0x4400 | any_registers(rd), data.in_place(), false)
            }
            (Alu::Add | Alu::Sub, _) if may_set && are_low([rd, rn, rm]) => {
                (0x1800 | u32::from(alu == Alu::Sub) << 9 | rm << 6 | rn << 3 | rd, data, true)
            }
            (_, Some(op)) if alu.is_test() && are_low([rn, rm]) => {
                (0x4000 | op << 6 | rm << 3 | rn, data, true)
            }
            (Alu::Cmp, _) => (0x4500 | any_registers(rn), data, true),
            (_, Some(op))
                if !alu.is_test() && may_set && (rd == rn || alu.is_move()) && are_low([rd, rm]) =>
            {
                (0x4000 | op << 6 | rm << 3 | rd, data.in_place(), true)
            }
            _ => return false,
        };
        let start = data.start(mnemonic, sets_flags && asm.cond == Cond::Always, "");
        self.narrow(bits, format_args!("{start}{}", name(rm)));
        true
    }

    fn with_register_shift(&mut self, data: Data<'_>, rm: u32, rs: u32, kind: ShiftKind) {
        let Data { asm, alu, rd, .. } = data;
        if self.may_narrow(asm) && rd == rm && are_low([rd, rs]) && asm.allows_flag_setting_form() {
            let op = [2, 3, 4, 7][kind as usize];
            return self.narrow(
                0x4000 | op << 6 | rs << 3 | rd,
                format_args!("{}{}", data.narrow_start(kind.name()), name(rs)),
            );
        }
        let bits = if self.is_thumb {
            assert_eq!(alu, Alu::Mov, "Thumb-2 has no operand that is shifted by a register");
            0xfa00_f000 | (kind as u32) << 21 | u32::from(asm.sets_flags) << 20 | rm << 16 | rd << 8 | rs
        } else {
            data.bits(false) | rs << 8 | (kind as u32) << 5 | 0x10 | rm
        };
        if alu == Alu::Mov {
            let start = data.start(kind.name(), asm.sets_flags, self.wide_suffix());
            self.wide(asm, bits, format_args!("{start}{}, {}", name(rm), name(rs)));
        } else {
            let start = data.start(describe(alu).0, asm.sets_flags, "");
            self.wide(asm, bits, format_args!("{start}{}, {} {}", name(rm), kind.name(), name(rs)));
        }
    }

    /// `movw` or `movt`. With a symbol, the immediate is the addend, which has 16 signed bits.
    pub(super) fn move_half(&mut self, asm: &Asm) {
        let is_top = asm.opcode == Opcode::Movt;
        let (rd, imm) = (asm.field(0), asm.operands[1 + usize::from(is_top)]);
        let half = imm as u32 & 0xffff;
        let bits = match (self.is_thumb, u32::from(is_top)) {
            (true, top) => 0xf240_0000 | top << 23 | (half >> 12) << 16 | rd << 8 | spread12(half),
            (false, top) => 0xe300_0000 | top << 22 | (half >> 12) << 16 | rd << 12 | half & 0xfff,
        };
        let (mnemonic, part) = if is_top { ("movt", "upper16") } else { ("movw", "lower16") };
        let (cond, rd) = (asm.cond.suffix(), name(rd));
        let Some(target) = asm.symbol else {
            return self.wide(asm, bits, format_args!("{mnemonic}{cond}\t{rd}, #{half}"));
        };
        // The four kinds of each instruction set are numbered in a row: low, high, relative low and high.
        let first = if self.is_thumb { abi::R_ARM_THM_MOVW_ABS_NC } else { abi::R_ARM_MOVW_ABS_NC };
        let kind = first + u32::from(is_top) + 2 * u32::from(target.is_relative);
        self.out.reloc(kind, RelocTarget::Symbol(target.symbol), imm.into());
        let symbol = symbol_name(self.module, target.symbol);
        let here = if target.is_relative { "-." } else { "" };
        let addend = fmt::from_fn(|out| if imm == 0 { Ok(()) } else { write!(out, "{imm:+}") });
        self.wide(asm, bits, format_args!("{mnemonic}{cond}\t{rd}, :{part}:({symbol}{here}{addend})"));
    }
}
