//! Encodes one real instruction by its row of the table.

use std::fmt::{self, Write};

use defuse_emit::{RelocTarget, abi, symbol_name};
use defuse_mir::Reg;

use super::asm::{Asm, Sink, are_low, name};
use super::data::spread5;
use crate::fields::{Cond, float_of_immediate};
use crate::insts::{Form, Opcode};
use crate::regs::{MACHINE, QPR, SPR};

/// The bits that put the register with the index `reg` in the field `d`, `n` or `m`.
pub(super) fn float_field(reg: u32, field: u8) -> u32 {
    let desc = MACHINE.reg(Reg(reg as u16));
    let number = u32::from(desc.number) << u32::from(desc.class == QPR);
    let (four, one) = if desc.class == SPR { (number >> 1, number & 1) } else { (number & 15, number >> 4) };
    match field {
        b'd' => four << 12 | one << 22,
        b'n' => four << 16 | one << 7,
        _ => four | one << 5,
    }
}

/// The word of a hex `pattern`, with the registers of `asm` filled in.
fn fill(pattern: &str, asm: &Asm) -> u32 {
    pattern.bytes().fold(0, |bits, digit| {
        bits << 4 | char::from(digit).to_digit(16).unwrap_or_else(|| asm.field(usize::from(digit - b'u')))
    })
}

/// The text of `syntax`, with `width` after the condition and the registers of `asm` filled in.
pub(super) fn spell(syntax: &'static str, width: &'static str, asm: &Asm) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        let (mut rest, mut is_in_mnemonic) = (syntax.chars(), true);
        while let Some(letter) = rest.next() {
            let mut operand = || asm.field(rest.next().map_or(0, |digit| digit as usize - '0' as usize));
            match letter {
                '%' => out.write_str(name(operand()))?,
                '$' => write!(out, "#{}", operand())?,
                '*' => write!(out, "{}", 8 << operand())?,
                '^' => write!(out, "{}", 16 << operand())?,
                '?' => out.write_str(asm.cond.suffix())?,
                ' ' if std::mem::take(&mut is_in_mnemonic) => write!(out, "{width}\t")?,
                _ => out.write_char(letter)?,
            }
        }
        Ok(())
    })
}

impl Sink<'_> {
    /// Appends `asm`. In Thumb-2, the caller has put it in an IT block if it has a condition.
    pub(crate) fn put(&mut self, asm: &Asm) {
        match *asm.opcode.row() {
            Form::Data(alu, source) => self.data(asm, alu, source),
            Form::Load(width, indexing) => self.access(asm, true, width, indexing),
            Form::Store(width, indexing) => self.access(asm, false, width, indexing),
            Form::Core { .. } if asm.opcode == Opcode::Mul && self.narrow_multiply(asm) => {}
            Form::Core { syntax, a32, t32 } => {
                self.wide(
                    asm,
                    fill(if self.is_thumb { t32 } else { a32 }, asm),
                    format_args!("{}", spell(syntax, "", asm)),
                );
            }
            Form::Short { syntax, narrow, .. }
                if self.may_narrow(asm) && are_low([asm.field(0), asm.field(1)]) =>
            {
                self.narrow(
                    u32::from(narrow) | asm.field(1) << 3 | asm.field(0),
                    format_args!("{}", spell(syntax, "", asm)),
                );
            }
            Form::Short { syntax, a32, t32, .. } => {
                let text = spell(syntax, self.wide_suffix(), asm);
                self.wide(asm, fill(if self.is_thumb { t32 } else { a32 }, asm), format_args!("{text}"));
            }
            Form::Float { syntax, bits, fields } => {
                let bits = fields.bytes().enumerate().fold(bits, |bits, (index, field)| match field {
                    b'-' => bits,
                    b't' => bits | asm.field(index) << 12,
                    b'u' => bits | asm.field(index) << 16,
                    _ => bits | float_field(asm.field(index), field),
                });
                self.wide(asm, bits, format_args!("{}", spell(syntax, "", asm)));
            }
            Form::Neon { syntax, bits, fields } => self.neon(asm, syntax, bits, fields),
            Form::Extend(mnemonic, a32, t32, narrow) => self.extend(asm, mnemonic, a32, t32, narrow.into()),
            Form::Special => self.special(asm),
            Form::Pseudo => unreachable!("{:?} was not expanded", asm.opcode),
        }
    }

    fn special(&mut self, asm: &Asm) {
        use Opcode::*;
        match asm.opcode {
            Movw | Movt => self.move_half(asm),
            Ubfx | Sbfx | Bfi | Bfc | Ssat | Usat => self.bit_field(asm),
            Ldrd | Strd => self.access_pair(asm),
            Ldm | Stm => self.access_multiple(asm),
            Push | Pop | PopRet => self.push_or_pop(asm),
            Vpush | Vpop => self.push_or_pop_floats(asm),
            VldrS | VldrD | VstrS | VstrD => self.access_float(asm),
            VmovImmS | VmovImmD => {
                let (reg, field, is_double) = (asm.field(0), asm.field(1), u32::from(asm.opcode == VmovImmD));
                let bits =
                    0xeeb0_0a00 | is_double << 8 | float_field(reg, b'd') | (field >> 4) << 16 | field & 15;
                let (cond, number) = (asm.cond.suffix(), float_of_immediate(field));
                self.wide(
                    asm,
                    bits,
                    format_args!("vmov{cond}.f{}\t{}, #{number:?}", 32 << is_double, name(reg)),
                );
            }
            Udf if self.is_thumb => self.narrow(0xdefe, format_args!("udf\t#254")),
            Udf => self.wide(asm, 0xe7ff_defe, format_args!("udf\t#65006")),
            Bkpt if self.is_thumb => self.narrow(0xbe00, format_args!("bkpt\t#0")),
            Bkpt => self.wide(asm, 0xe120_0070, format_args!("bkpt\t#0")),
            // A label's address has no Thumb bit, which `bx` would need.
            JumpReg if self.is_thumb => {
                self.narrow(0x4687 | asm.field(0) << 3, format_args!("mov\tpc, {}", name(asm.field(0))))
            }
            JumpReg | TailCallReg => self.exchange(asm, false, asm.field(0)),
            CallReg => self.exchange(asm, true, asm.field(0)),
            Ret => self.exchange(asm, false, 14),
            Call | TailCall => self.call(asm),
            _ => self.special_neon(asm),
        }
    }

    fn narrow_multiply(&mut self, asm: &Asm) -> bool {
        let (rd, a, b) = (asm.field(0), asm.field(1), asm.field(2));
        let fits = self.may_narrow(asm)
            && are_low([rd, a, b])
            && (rd == a || rd == b)
            && asm.allows_flag_setting_form();
        if fits {
            let other = if rd == a { b } else { a };
            let suffix = if asm.cond == Cond::Always { "s" } else { asm.cond.suffix() };
            self.narrow(
                0x4340 | other << 3 | rd,
                format_args!("mul{suffix}\t{0}, {1}, {0}", name(rd), name(other)),
            );
        }
        fits
    }

    fn extend(&mut self, asm: &Asm, mnemonic: &str, a32: u32, t32: u32, narrow: u32) {
        let adds = narrow == 0;
        let (rd, cond) = (asm.field(0), asm.cond.suffix());
        let (rn, rm, rotation) =
            if adds { (asm.field(1), asm.field(2), asm.field(3)) } else { (15, asm.field(1), asm.field(2)) };
        let operands = fmt::from_fn(|out| {
            write!(out, "{}, ", name(rd))?;
            if adds {
                write!(out, "{}, ", name(rn))?;
            }
            out.write_str(name(rm))?;
            if rotation == 0 { Ok(()) } else { write!(out, ", ror #{rotation}") }
        });
        if self.may_narrow(asm) && !adds && rotation == 0 && are_low([rd, rm]) {
            return self.narrow(narrow | rm << 3 | rd, format_args!("{mnemonic}{cond}\t{operands}"));
        }
        let bits = if self.is_thumb {
            t32 | rd << 8 | (rotation / 8) << 4
        } else {
            a32 | rd << 12 | (rotation / 8) << 10
        };
        let width = if adds { "" } else { self.wide_suffix() };
        self.wide(asm, bits | rn << 16 | rm, format_args!("{mnemonic}{cond}{width}\t{operands}"));
    }

    fn bit_field(&mut self, asm: &Asm) {
        let [rd, a, b, c, d, ..] = asm.operands.map(|operand| operand as u32);
        // The source, the lowest bit, the count that assembly shows, and the field that encodes it.
        let (mnemonic, a32, t32, rn, low, count, field) = match asm.opcode {
            Opcode::Ubfx => ("ubfx", 0xe7e0_0050, 0xf3c0_0000, a, b, c, c - 1),
            Opcode::Sbfx => ("sbfx", 0xe7a0_0050, 0xf340_0000, a, b, c, c - 1),
            Opcode::Bfi => ("bfi", 0xe7c0_0010, 0xf360_0000, b, c, d, c + d - 1),
            Opcode::Bfc => ("bfc", 0xe7c0_0010, 0xf360_0000, 15, b, c, b + c - 1),
            Opcode::Ssat => ("ssat", 0xe6a0_0010, 0xf300_0000, a, 0, b, b - 1),
            _ => ("usat", 0xe6e0_0010, 0xf380_0000, a, 0, b, b),
        };
        let bits = if self.is_thumb {
            t32 | rn << 16 | spread5(low) | rd << 8 | field
        } else {
            a32 | field << 16 | rd << 12 | low << 7 | rn
        };
        let operands = fmt::from_fn(|out| match asm.opcode {
            Opcode::Ssat | Opcode::Usat => write!(out, "#{count}, {}", name(rn)),
            Opcode::Bfc => write!(out, "#{low}, #{count}"),
            _ => write!(out, "{}, #{low}, #{count}", name(rn)),
        });
        self.wide(asm, bits, format_args!("{mnemonic}{}\t{}, {operands}", asm.cond.suffix(), name(rd)));
    }

    fn exchange(&mut self, asm: &Asm, links: bool, rm: u32) {
        let text = format_args!("{}{}\t{}", if links { "blx" } else { "bx" }, asm.cond.suffix(), name(rm));
        if self.is_thumb {
            self.narrow(0x4700 | u32::from(links) << 7 | rm << 3, text);
        } else {
            self.wide(asm, 0xe12f_ff10 | u32::from(links) << 5 | rm, text);
        }
    }

    /// The offset in each of these words makes up for how far `pc` is ahead.
    fn call(&mut self, asm: &Asm) {
        let (mnemonic, width, bits, kind) = match (self.is_thumb, asm.opcode == Opcode::Call) {
            (true, true) => ("bl", "", 0xf7ff_fffe, abi::R_ARM_THM_PC22),
            (true, false) => ("b", ".w", 0xf7ff_bffe, abi::R_ARM_THM_JUMP24),
            // A linker may turn `bl` into `blx`, which cannot have a condition.
            (false, true) if asm.cond == Cond::Always => ("bl", "", 0xebff_fffe, abi::R_ARM_CALL),
            (false, true) => ("bl", "", 0xebff_fffe, abi::R_ARM_JUMP24),
            (false, false) => ("b", "", 0xeaff_fffe, abi::R_ARM_JUMP24),
        };
        let callee = asm.symbol.expect("a direct call has a symbol").symbol;
        self.out.reloc(kind, RelocTarget::Symbol(callee), 0);
        // The parentheses keep a function that is named like a register from being read as one.
        let symbol = symbol_name(self.module, callee);
        let is_ambiguous = self.out.text.is_some() && self.module.symbol(callee).name.len() <= 3;
        let (open, close) = if is_ambiguous { ("(", ")") } else { ("", "") };
        self.wide(asm, bits, format_args!("{mnemonic}{}{width}\t{open}{symbol}{close}", asm.cond.suffix()));
    }
}
