//! One instruction with its operands as numbers: its word, its relocations and its text.

use std::fmt::{self, Write};

use defuse_emit::{Label, RelocTarget};
use defuse_mir::{Reg, Symbol};

use super::relocs;
use crate::insts::{Encoding, Extender, FieldKind, MAX_FIELDS, Opcode, Unit, deposit};
use crate::regs::{self, MACHINE, PAIR};

/// What the extendable operand, or the target of a call, is an offset from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reference {
    None,
    Symbol(Symbol),
    Label(Label),
    /// The function's jump tables.
    Tables,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Asm {
    pub(crate) opcode: Opcode,
    /// Results and then inputs; a register is its [`Reg`].
    pub(crate) operands: [i32; MAX_FIELDS],
    pub(crate) reference: Reference,
    pub(crate) predicate: Option<Reg>,
    pub(crate) is_negated: bool,
    /// Whether the predicate is written in this packet.
    pub(crate) is_new: bool,
    pub(crate) is_likely: bool,
    /// The register that it reads as a new value.
    pub(crate) new_value: Option<Reg>,
    pub(crate) is_extended: bool,
}

impl Asm {
    pub(crate) fn new(opcode: Opcode, operands: &[i32]) -> Asm {
        let mut asm = Asm {
            opcode,
            operands: [0; MAX_FIELDS],
            reference: Reference::None,
            predicate: None,
            is_negated: false,
            is_new: false,
            is_likely: false,
            new_value: None,
            is_extended: false,
        };
        asm.operands[..operands.len()].copy_from_slice(operands);
        asm
    }

    /// This jump or loop, with `label` for its target.
    pub(crate) fn to(self, label: Label) -> Asm {
        Asm { reference: Reference::Label(label), ..self }
    }

    /// This instruction under a predicate from an earlier packet.
    pub(crate) fn when(self, predicate: Reg, is_negated: bool) -> Asm {
        Asm { predicate: Some(predicate), is_negated, ..self }
    }

    #[inline]
    pub(crate) fn encoding(&self) -> &'static Encoding {
        self.opcode.row().encoding(self.predicate.is_some()).expect("only what has the form is predicated")
    }

    pub(crate) fn unit(&self) -> Unit {
        self.opcode.row().unit
    }

    pub(crate) fn reg(&self, index: usize) -> Reg {
        Reg(self.operands[index] as u16)
    }

    /// The operand that [`Asm::reference`] and an extender apply to.
    pub(crate) fn wide_operand(&self) -> usize {
        self.encoding().extendable.unwrap_or(0)
    }

    /// Gives it an extender if its operand needs one. A label is left to relaxation.
    pub(crate) fn extend_if_needed(&mut self) {
        let Some(index) = self.encoding().extendable else { return };
        self.is_extended = match self.reference {
            Reference::None => !self.encoding().fields[index].holds(self.operands[index]),
            Reference::Label(_) => self.is_extended,
            _ => true,
        };
    }

    /// The relocations of its extender and of its own word, and their target.
    pub(super) fn relocs(&self) -> Option<([u32; 2], RelocTarget)> {
        let target = match self.reference {
            Reference::Symbol(symbol) => RelocTarget::Symbol(symbol),
            Reference::Tables => RelocTarget::Companion(0),
            _ => return None,
        };
        Some((relocs::of(self), target))
    }

    /// The word before it that holds the upper 26 bits of its operand.
    pub(super) fn extender(&self) -> u32 {
        if self.relocs().is_some() {
            0
        } else {
            deposit(self.operands[self.wide_operand()] as u32 >> 6, 0x0fff_3fff)
        }
    }

    /// Its word, without parse bits. The producer of its new value is `distance` instructions before it.
    pub(super) fn word(&self, distance: u32) -> u32 {
        let encoding = self.encoding();
        let is_relocated = matches!(self.reference, Reference::Symbol(_) | Reference::Tables);
        let mut word = encoding.bits;
        for (field, &operand) in encoding.fields.iter().zip(&self.operands).filter(|pair| pair.0.mask != 0) {
            let value = match field.kind {
                FieldKind::Register => MACHINE.reg(Reg(operand as u16)).number.into(),
                FieldKind::ShortRegister => regs::short_number(Reg(operand as u16)).expect("it was checked"),
                FieldKind::NewValue => distance << 1,
                _ if is_relocated && (field.extender != Extender::Never || !self.is_extended) => 0,
                _ if self.is_extended && field.extender != Extender::Never => operand as u32 & 63,
                _ => (operand >> field.shift) as u32,
            };
            word |= deposit(value, field.mask);
        }
        if self.new_value.is_some() && self.unit() == Unit::Store {
            // Every store has its size in the same three bits, which move next to the distance.
            let (size, value) = (word >> 22 & 3, encoding.fields[self.stored_operand()].mask);
            word = word & !(7 << 21 | value) | 0b101 << 21 | deposit(size << 3 | distance << 1, value);
        }
        let flags = [
            (self.is_negated, encoding.negated),
            (self.is_new, encoding.is_new),
            (self.has_hint(), encoding.is_likely),
        ];
        let predicate =
            self.predicate.map_or(0, |reg| deposit(MACHINE.reg(reg).number.into(), encoding.predicate));
        flags.into_iter().filter(|flag| flag.0).fold(word | predicate, |word, flag| word | flag.1)
    }

    /// `dealloc_return` has no hint unless its predicate is new, and then has that bit set.
    fn takes_hint(&self) -> bool {
        self.encoding().is_likely != 0 && (self.is_new || self.opcode != Opcode::DeallocReturn)
    }

    fn has_hint(&self) -> bool {
        if self.takes_hint() { self.is_likely } else { self.opcode == Opcode::DeallocReturn }
    }

    fn stored_operand(&self) -> usize {
        self.opcode.desc().defs.len() + self.opcode.desc().uses.len() - 1
    }

    /// Writes its assembly, with `name` for what it refers to.
    pub(super) fn print(&self, out: &mut String, name: &dyn fmt::Display) -> fmt::Result {
        let negation = if self.is_negated { "!" } else { "" };
        if let Some(predicate) = self.predicate {
            write!(
                out,
                "if ({negation}{}{}) ",
                MACHINE.reg(predicate).name,
                if self.is_new { ".new" } else { "" }
            )?;
        }
        let mut parts = self.opcode.row().syntax.split('$');
        out.push_str(parts.next().unwrap_or_default());
        for part in parts {
            let mut rest = &part[1..];
            match part.as_bytes()[0] {
                b'n' => out.push_str(negation),
                b't' if self.takes_hint() => out.push_str(if self.is_likely { ":t" } else { ":nt" }),
                b't' => {}
                letter => self.print_operand(out, usize::from(letter - b'a'), name, &mut rest)?,
            }
            out.push_str(rest);
        }
        Ok(())
    }

    /// `rest` is the syntax after the operand, from which this takes a relocation's name.
    fn print_operand(
        &self,
        out: &mut String,
        index: usize,
        name: &dyn fmt::Display,
        rest: &mut &str,
    ) -> fmt::Result {
        let operand = self.operands[index];
        if !self.encoding().fields[index].is_number() {
            let (reg, desc) = (self.reg(index), MACHINE.reg(self.reg(index)));
            return match desc.class {
                PAIR => write!(out, "r{}:{}", 2 * desc.number + 1, 2 * desc.number),
                _ if self.unit() == Unit::Store && self.new_value == Some(reg) => {
                    write!(out, "{}.new", desc.name)
                }
                _ => out.write_str(desc.name),
            };
        }
        let is_wide = index == self.wide_operand();
        if is_wide && self.is_extended {
            out.push_str(if out.ends_with('#') { "#" } else { "##" });
        }
        let modifier;
        (modifier, *rest) =
            rest.split_at(rest.find(|it: char| it != '@' && !it.is_ascii_uppercase()).unwrap_or(rest.len()));
        match self.reference {
            _ if !is_wide => write!(out, "{operand}"),
            Reference::None => write!(out, "{operand}"),
            Reference::Symbol(_) | Reference::Tables if operand != 0 => {
                write!(out, "{name}{modifier}{operand:+}")
            }
            _ => write!(out, "{name}{modifier}"),
        }
    }
}
