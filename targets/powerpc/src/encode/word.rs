//! The bytes and the text of one real instruction.

use std::fmt;

use defuse_emit::{Chunk, RelocTarget, symbol_name};
use defuse_mir::{Module, Symbol};

use crate::fields::fits_signed;
use crate::insts::{Form, Indexing, Opcode};

const RELATIVE: u32 = 1 << 20;
const PADDI_PREFIX: u32 = 0x0600_0000;

/// An address for the linker to put in an instruction's immediate.
#[derive(Clone, Copy)]
pub(super) struct Relocated {
    /// A symbol, or the function's pool.
    pub(super) target: RelocTarget,
    pub(super) addend: i64,
    pub(super) kind: u32,
    /// What follows the name in assembly.
    pub(super) modifier: &'static str,
}

/// An instruction with its operands as numbers, results first. A register is the index of its `Reg`.
#[derive(Clone, Copy)]
pub(super) struct Asm {
    pub(super) opcode: Opcode,
    pub(super) operands: [i64; 10],
    pub(super) is_record: bool,
    pub(super) relocated: Option<Relocated>,
    /// Whether it adds to the address of the instruction in place of a base register.
    pub(super) is_relative: bool,
}

/// What names in assembly depend on.
#[derive(Clone, Copy)]
pub(super) struct Names<'a> {
    pub(super) module: &'a Module,
    pub(super) function: Symbol,
}

impl Names<'_> {
    pub(super) fn of(self, target: RelocTarget) -> impl fmt::Display {
        fmt::from_fn(move |out| match target {
            RelocTarget::Symbol(symbol) => write!(out, "{}", symbol_name(self.module, symbol)),
            _ => write!(out, ".Lpool{}", self.function.as_u32()),
        })
    }
}

/// `operand` in the place that `letter` names.
pub(super) fn field(letter: u8, operand: i64) -> u32 {
    let (bits, low) = (operand as u32, operand as u32 & 31);
    // The upper half of the vector-scalar file is the vector registers.
    let upper = u32::from(operand >= 64);
    match letter {
        b'd' => low << 21,
        b'a' | b'j' | b'q' => low << 16,
        b'b' | b'k' => low << 11,
        b'c' | b'o' => low << 6,
        b'e' => low << 1,
        b'=' => low << 21 | low << 11,
        b'f' => low << 23,
        b'g' => low << 18,
        b'h' => low << 13,
        b'n' => low << 8,
        b'i' | b'u' => bits & 0xffff,
        b's' => low << 11 | bits >> 5 << 1,
        b'm' => low << 6 | bits & 32,
        b'w' => bits << 12,
        b'p' => low << 16 | bits >> 5 << 11,
        b'x' => bits << 8,
        b'y' => bits << 11,
        b'T' => low << 21 | upper,
        b'A' => low << 16 | upper << 2,
        b'B' => low << 11 | upper << 1,
        b'C' => low << 6 | upper << 3,
        b'+' => field(b'A', operand) | field(b'B', operand),
        b'Z' => field(b'T', operand) | field(b'+', operand),
        _ => 0,
    }
}

/// How assembly spells `operand` in the place that `letter` names.
fn spelt(letter: u8, operand: i64) -> i64 {
    match letter {
        b'T' | b'A' | b'B' | b'+' | b'Z' => operand - 32,
        b'i' | b'q' | b'u' | b's' | b'm' | b'w' | b'y' => operand,
        _ => operand & 31,
    }
}

impl Asm {
    pub(super) fn new(opcode: Opcode, listed: &[i64]) -> Asm {
        let mut operands = [0; 10];
        operands[..listed.len()].copy_from_slice(listed);
        Asm { opcode, operands, is_record: false, relocated: None, is_relative: false }
    }

    /// The data register, the base, and the offset or index of a load or store.
    fn access_operands(&self, indexing: Indexing) -> [i64; 3] {
        let [a, b, c, d, ..] = self.operands;
        match indexing {
            Indexing::Update if self.opcode.address_input() == 0 => [a, c, d],
            Indexing::Update => [b, c, d],
            Indexing::Relative => [a, 0, 0],
            _ => [a, b, c],
        }
    }

    #[inline]
    pub(super) fn is_prefixed(&self) -> bool {
        self.is_relative
            || match self.opcode {
                Opcode::Li => !fits_signed(self.operands[1], 16),
                Opcode::Addi => !fits_signed(self.operands[2], 16),
                opcode => {
                    matches!(opcode.access(), Some((_, Indexing::Offset)))
                        && !opcode.reaches_unprefixed(self.operands[2])
                }
            }
    }

    pub(super) fn write(&self, names: Names<'_>, out: &mut Chunk) {
        let is_prefixed = self.is_prefixed();
        let (mut prefix, word, immediate) = match *self.opcode.row() {
            Form::Word { bits, fields, .. } => {
                let fields = fields.bytes().zip(self.operands);
                let word = fields.fold(
                    bits | u32::from(self.is_record && self.opcode.can_record()),
                    |word, (letter, operand)| word | field(letter, operand),
                );
                (PADDI_PREFIX, word, self.operands[1 + usize::from(self.opcode == Opcode::Addi)])
            }
            Form::Memory(access, indexing) => {
                let [data, base, last] = self.access_operands(indexing);
                let bits = match indexing {
                    _ if is_prefixed => access.prefixed[1] | field(b'i', last),
                    Indexing::Register => access.words[1] | field(b'b', last),
                    _ => access.words[2 * usize::from(indexing == Indexing::Update)] | field(b'i', last),
                };
                (access.prefixed[0], bits | field(b'd', data) | field(b'a', base), last)
            }
            Form::Pseudo => unreachable!("{:?} is expanded first", self.opcode),
        };
        if let Some(Relocated { target, addend, kind, .. }) = self.relocated {
            out.reloc(kind, target, addend);
        }
        if is_prefixed {
            prefix |= (immediate >> 16) as u32 & 0x3_ffff | if self.is_relative { RELATIVE } else { 0 };
            out.put(&prefix.to_le_bytes());
        }
        out.put(&word.to_le_bytes());
        if out.text.is_some() {
            out.line(format_args!("{}", fmt::from_fn(|text| self.print(names, is_prefixed, text))));
        }
    }

    fn print(&self, names: Names<'_>, is_prefixed: bool, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let immediate = |number: i64| {
            fmt::from_fn(move |out| match self.relocated {
                Some(Relocated { target, addend: 0, modifier, .. }) => {
                    write!(out, "{}{modifier}", names.of(target))
                }
                Some(Relocated { target, addend, modifier, .. }) => {
                    write!(out, "{}{modifier}{addend:+}", names.of(target))
                }
                None => write!(out, "{number}"),
            })
        };
        out.write_str(if is_prefixed { "p" } else { "" })?;
        match *self.opcode.row() {
            Form::Word { syntax, fields, .. } => {
                let (mnemonic, operands) = syntax.split_once(' ').unwrap_or((syntax, ""));
                let dot = if self.is_record && self.opcode.can_record() { "." } else { "" };
                write!(
                    out,
                    "{}{dot}{}",
                    mnemonic.trim_end_matches('?'),
                    if operands.is_empty() { "" } else { "\t" }
                )?;
                let mut parts = operands.split('%');
                out.write_str(parts.next().unwrap_or_default())?;
                for part in parts {
                    let index = usize::from(part.as_bytes()[0] - b'0');
                    match (fields.as_bytes()[index], self.operands[index]) {
                        (b'i', number) => write!(out, "{}{}", immediate(number), &part[1..])?,
                        (letter, operand) => write!(out, "{}{}", spelt(letter, operand), &part[1..])?,
                    }
                }
            }
            Form::Memory(access, indexing) => {
                let ([data, base, last], name) = (self.access_operands(indexing), access.name);
                let data = if data >= 64 { data - 32 } else { data & 31 };
                match indexing {
                    Indexing::Register => write!(out, "{name}x\t{data}, {base}, {last}")?,
                    Indexing::Update => write!(out, "{name}u\t{data}, {last}({base})")?,
                    _ => write!(out, "{name}\t{data}, {}({base})", immediate(last))?,
                }
            }
            Form::Pseudo => {}
        }
        if is_prefixed && self.opcode != Opcode::Li {
            write!(out, ", {}", u8::from(self.is_relative))
        } else {
            Ok(())
        }
    }
}
