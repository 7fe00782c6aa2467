//! One instruction with its fields as numbers: to bytes, to text, and from parsed assembly.

use std::fmt;
use std::sync::LazyLock;

use defuse_emit::asm::{Dialect, Fields, Grammar, Piece, Resolved, pieces};
use defuse_emit::{Chunk, RelocTarget, symbol_name};
use defuse_mir::{Error, Module, Result, Symbol};

use crate::file::{self, R_BPF_64_32, R_BPF_64_64};
use crate::insts::Opcode;
use crate::regs;

/// The bytes of an instruction, and the unit of distances.
pub(crate) const SLOT_BYTES: u32 = 8;
/// What the source field of a call holds if the callee is a function rather than a helper's number.
const CALLS_FUNCTION: u8 = 1;

pub(super) static GRAMMAR: LazyLock<Grammar<Opcode>> = LazyLock::new(|| {
    let register =
        |field: &str, word: &str| regs::named(word, &field[..field.len() - 1]).map(|reg| reg.0.into());
    let dialect = Dialect::new(Some('#'), register, |word| regs::named(word, "rw").is_some());
    let rows = Opcode::ALL.iter().map(|&opcode| (opcode, opcode.row().syntax));
    Grammar::new(dialect, rows.filter(|row| !row.1.is_empty()))
});

/// An instruction of the table that is no pseudo-instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) opcode: Opcode,
    pub(super) dst: u8,
    pub(super) src: u8,
    pub(super) offset: i16,
    pub(super) imm: i64,
    /// What a call or a wide constant refers to.
    pub(super) symbol: Option<Symbol>,
}

fn fitted<T: TryFrom<i64>>(number: i64, what: &str) -> Result<T> {
    T::try_from(number)
        .map_err(|_| Error::new(format!("the {what} {number} does not fit in its instruction")))
}

impl Slot {
    pub(super) fn new(opcode: Opcode, dst: u8, src: u8) -> Slot {
        Slot { opcode, dst, src, offset: opcode.row().offset, imm: opcode.row().imm.into(), symbol: None }
    }

    pub(super) fn with_offset(self, offset: i64) -> Result<Slot> {
        Ok(Slot { offset: fitted(offset, "offset")?, ..self })
    }

    /// Takes a 32-bit immediate with or without a sign.
    pub(super) fn with_imm(self, imm: i64) -> Result<Slot> {
        let imm = match u32::try_from(imm) {
            _ if self.opcode.is_wide() => imm,
            Ok(unsigned) => (unsigned as i32).into(),
            Err(_) => fitted::<i32>(imm, "number")?.into(),
        };
        Ok(Slot { imm, ..self })
    }

    pub(super) fn calling(self, function: Symbol) -> Slot {
        Slot { src: CALLS_FUNCTION, imm: -1, symbol: Some(function), ..self }
    }

    /// The instruction of inline assembly that is `at` bytes into its function.
    pub(super) fn assemble(
        opcode: Opcode,
        fields: &Fields,
        at: u32,
        offset_of: impl Fn(u32) -> u32,
    ) -> Result<Slot> {
        use Resolved::{Address, Number, Place};
        let mut slot = Slot::new(opcode, 0, 0);
        let distance = |place: i64| (place - i64::from(at)) / i64::from(SLOT_BYTES) - 1;
        for (name, expression) in fields {
            slot = match (*name, expression.evaluate(&offset_of)) {
                ("offset" | "near", Some(Number(offset))) => slot.with_offset(offset)?,
                ("imm" | "wide" | "far" | "callee", Some(Number(imm))) => slot.with_imm(imm)?,
                ("near", Some(Place(place))) => slot.with_offset(distance(place))?,
                ("far", Some(Place(place))) => slot.with_imm(distance(place))?,
                ("callee", Some(Place(place))) => {
                    Slot { src: CALLS_FUNCTION, ..slot.with_imm(distance(place))? }
                }
                ("callee", Some(Address(function, 0))) => slot.calling(function),
                ("wide", Some(Address(symbol, offset))) => {
                    Slot { imm: fitted::<u32>(offset, "addend")?.into(), symbol: Some(symbol), ..slot }
                }
                ("to", Some(Number(space))) => {
                    Slot { imm: slot.imm | i64::from(fitted::<u16>(space, "space")?) << 16, ..slot }
                }
                ("from", Some(Number(space))) => {
                    Slot { imm: slot.imm | i64::from(fitted::<u16>(space, "space")?), ..slot }
                }
                ("source", Some(Number(source @ 0..16))) => Slot { src: source as u8, ..slot },
                (register, Some(Number(number))) if register.ends_with('d') => {
                    Slot { dst: number as u8, ..slot }
                }
                (register, Some(Number(number))) if register.ends_with('s') => {
                    Slot { src: number as u8, ..slot }
                }
                _ => {
                    let mnemonic = Slot::new(opcode, 0, 0).text(Some(&"..."));
                    return Err(Error::new(format!(
                        "inline assembly: `{mnemonic}` cannot take this label, symbol or expression"
                    )));
                }
            };
        }
        Ok(slot)
    }

    pub(super) fn size(opcode: Opcode) -> u32 {
        SLOT_BYTES << u32::from(opcode.is_wide())
    }

    /// Appends the instruction. Its text has `name`, if there is one, for where it leads or what it loads.
    pub(super) fn write(&self, module: &Module, name: Option<&dyn fmt::Display>, out: &mut Chunk) {
        let big_endian = module.layout.big_endian;
        match self.symbol {
            Some(symbol) => {
                let addend = if self.opcode.is_wide() { self.imm } else { 0 };
                out.reloc(
                    if self.opcode.is_wide() { R_BPF_64_64 } else { R_BPF_64_32 },
                    RelocTarget::Symbol(symbol),
                    addend,
                );
                let address = fmt::from_fn(|out| match addend {
                    0 => write!(out, "{}", symbol_name(module, symbol)),
                    _ => write!(out, "{}+{addend}", symbol_name(module, symbol)),
                });
                out.line(format_args!("{}", self.text(Some(&address))));
            }
            None => out.line(format_args!("{}", self.text(name))),
        }
        let registers = if big_endian { self.dst << 4 | self.src } else { self.src << 4 | self.dst };
        out.put(&[self.opcode.row().code, registers]);
        file::put_number(out, module, self.offset as u64, 2);
        file::put_number(out, module, self.imm as u64, 4);
        if self.opcode.is_wide() {
            out.put(&[0; 4]);
            file::put_number(out, module, (self.imm >> 32) as u64, 4);
        }
    }

    pub(super) fn text(self, name: Option<&dyn fmt::Display>) -> impl fmt::Display {
        fmt::from_fn(move |out| {
            pieces(self.opcode.row().syntax).try_for_each(|piece| match (piece, name) {
                (Piece::Text(text), _) => out.write_str(text),
                (Piece::Word(field), _) => {
                    write!(out, "{}{}", &field[..1], if field.ends_with('d') { self.dst } else { self.src })
                }
                (Piece::Expression("near" | "far" | "callee" | "wide"), Some(name)) => name.fmt(out),
                (Piece::Expression(field), _) => match field {
                    "offset" => write!(
                        out,
                        "{} {}",
                        if self.offset < 0 { '-' } else { '+' },
                        self.offset.unsigned_abs()
                    ),
                    "near" => write!(out, "{:+}", self.offset),
                    "far" => write!(out, "{:+}", self.imm),
                    "to" => write!(out, "{}", self.imm >> 16),
                    "from" => write!(out, "{}", self.imm & 0xffff),
                    "source" => write!(out, "{}", self.src),
                    _ => write!(out, "{}", self.imm),
                },
                _ => unreachable!("no row has a list"),
            })
        })
    }
}
