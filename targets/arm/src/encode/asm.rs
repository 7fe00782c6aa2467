//! One real instruction on its way to bytes, and where those go.

use std::fmt;

use defuse_emit::Chunk;
use defuse_mir::{Module, Reg, Symbol};

use crate::fields::Cond;
use crate::insts::Opcode;
use crate::regs::{MACHINE, core_regs};

/// An instruction of the table that is no pseudo-instruction, with its operands as numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Asm {
    pub(crate) opcode: Opcode,
    pub(crate) cond: Cond,
    /// The operands that the table lists, results first: immediates, and indices of registers.
    pub(crate) operands: [i32; 9],
    pub(crate) sets_flags: bool,
    /// Whether nothing reads the flags after it, so that a shorter form that sets them will do.
    pub(crate) flags_are_dead: bool,
    /// Whether assembly has asked for a 32-bit form.
    pub(crate) is_wide: bool,
    /// What a call, `movw` or `movt` refers to. Its immediate is the addend.
    pub(crate) symbol: Option<SymbolRef>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SymbolRef {
    pub(crate) symbol: Symbol,
    /// Whether `movw` and `movt` take the distance from themselves.
    pub(crate) is_relative: bool,
}

impl Asm {
    pub(crate) fn new(opcode: Opcode, listed: &[i32]) -> Asm {
        let mut operands = [0; 9];
        operands[..listed.len()].copy_from_slice(listed);
        Asm {
            opcode,
            cond: Cond::Always,
            operands,
            sets_flags: false,
            flags_are_dead: false,
            is_wide: false,
            symbol: None,
        }
    }

    pub(crate) fn when(self, cond: Cond) -> Asm {
        Asm { cond, ..self }
    }

    /// Operand `index`, which is a core register or an unsigned immediate.
    pub(crate) fn field(&self, index: usize) -> u32 {
        self.operands[index] as u32
    }

    /// Whether a 16-bit form will do that sets the flags outside an IT block, and only there.
    pub(crate) fn allows_flag_setting_form(&self) -> bool {
        if self.cond == Cond::Always { self.sets_flags || self.flags_are_dead } else { !self.sets_flags }
    }
}

/// Appends instructions of one instruction set to a chunk.
pub(crate) struct Sink<'a> {
    pub(crate) out: &'a mut Chunk,
    pub(crate) module: &'a Module,
    pub(crate) is_thumb: bool,
}

/// Appends a 32-bit instruction. In A32, `cond` replaces a condition field of "always".
pub(crate) fn put_wide(out: &mut Chunk, is_thumb: bool, cond: Cond, bits: u32) {
    let word = match bits >> 28 {
        _ if is_thumb => bits.rotate_left(16),
        0xe => bits & 0x0fff_ffff | (cond as u32) << 28,
        _ => bits,
    };
    out.put(&word.to_le_bytes());
}

/// Appends a 16-bit instruction.
pub(crate) fn put_narrow(out: &mut Chunk, bits: u32) {
    out.put(&(bits as u16).to_le_bytes());
}

impl Sink<'_> {
    pub(crate) fn wide(&mut self, asm: &Asm, bits: u32, text: fmt::Arguments<'_>) {
        put_wide(self.out, self.is_thumb, asm.cond, bits);
        self.out.line(text);
    }

    pub(crate) fn narrow(&mut self, bits: u32, text: fmt::Arguments<'_>) {
        put_narrow(self.out, bits);
        self.out.line(text);
    }

    pub(crate) fn may_narrow(&self, asm: &Asm) -> bool {
        self.is_thumb && !asm.is_wide
    }

    /// What keeps an assembler from choosing a 16-bit form.
    pub(crate) fn wide_suffix(&self) -> &'static str {
        if self.is_thumb { ".w" } else { "" }
    }
}

/// The name of the register with the index `reg`.
pub(crate) fn name(reg: u32) -> &'static str {
    MACHINE.reg(Reg(reg as u16)).name
}

/// The core registers of `mask`, in braces.
pub(crate) fn list(mask: u32) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        let names: Vec<&str> = core_regs(mask as u16).map(|reg| MACHINE.reg(reg).name).collect();
        write!(out, "{{{}}}", names.join(", "))
    })
}

/// Whether all of `regs` fit the 3-bit fields of 16-bit instructions.
pub(crate) fn are_low<const N: usize>(regs: [u32; N]) -> bool {
    regs.iter().all(|&reg| reg < 8)
}
