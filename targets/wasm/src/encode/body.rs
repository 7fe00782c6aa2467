//! A function's code, as bytes or as text, with gaps where it names what only the file can number.

use std::fmt::Display;
use std::io::Write;

use defuse_mir::{RegClass, Symbol};
use wasm_encoder::Encode;

use crate::abi::{FuncType, listed};
use crate::frame::Global;
use crate::insts::Opcode;
use crate::regs;

/// The type of a block that takes and leaves nothing.
const EMPTY_BLOCK: u8 = 0x40;

/// A function or a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Symbol(Symbol),
    /// One that the file has numbered already.
    Entry(usize),
}

/// What belongs in a gap.
#[derive(Clone, Debug)]
pub(crate) enum Gap {
    /// A function, which is called as if it had this type.
    Callee(Name, FuncType),
    /// An address plus a number, as a constant.
    Address(Name, i32),
    /// The same as the offset of an access.
    Offset(Name, i32),
    Global(Global),
    Type(FuncType),
    /// The table of function addresses; unless the flag is set, as a byte that no linker changes.
    Table(bool),
}

#[derive(Debug, Default)]
pub(crate) struct Body {
    pub(crate) is_text: bool,
    pub(crate) bytes: Vec<u8>,
    /// The gaps in order, each with its place in `bytes`.
    pub(crate) gaps: Vec<(usize, Gap)>,
    pub(crate) description: Option<Box<defuse_emit::debug::Description>>,
    has_operand: bool,
}

/// The byte for `class` as a value type.
fn value_type(class: RegClass) -> u8 {
    0x7f - class.0
}

impl Body {
    /// Starts the code of a function with so many locals of each class after its parameters.
    pub(crate) fn new(is_text: bool, locals: &[u32]) -> Body {
        let mut body = Body { is_text, ..Body::default() };
        let runs = || regs::CLASSES.into_iter().zip(locals.iter().copied()).filter(|run| run.1 != 0);
        if !is_text {
            runs().count().encode(&mut body.bytes);
            for (class, count) in runs() {
                count.encode(&mut body.bytes);
                body.bytes.push(value_type(class));
            }
        } else if runs().next().is_some() {
            let all: Vec<_> =
                runs().flat_map(|(class, count)| std::iter::repeat_n(class, count as usize)).collect();
            body.line(".local");
            body.word(listed(&all));
        }
        body
    }

    fn line(&mut self, mnemonic: impl Display) {
        self.has_operand = false;
        self.append(format_args!("\n\t{mnemonic}"));
    }

    pub(super) fn append(&mut self, text: impl Display) {
        write!(self.bytes, "{text}").expect("a vector takes any text");
    }

    /// Appends an operand to the text.
    pub(super) fn word(&mut self, text: impl Display) {
        let separator = if std::mem::replace(&mut self.has_operand, true) { ", " } else { "\t" };
        self.append(format_args!("{separator}{text}"));
    }

    #[inline]
    pub(crate) fn op(&mut self, opcode: Opcode) -> &mut Body {
        match opcode.row().code.to_be_bytes() {
            _ if self.is_text => self.line(opcode),
            [0, code] => self.bytes.push(code),
            [prefix, code] => {
                self.bytes.push(prefix);
                u32::from(code).encode(&mut self.bytes);
            }
        }
        self
    }

    /// Appends an integer operand.
    #[inline]
    pub(crate) fn number(&mut self, number: impl Encode + Display) {
        if self.is_text { self.word(number) } else { number.encode(&mut self.bytes) }
    }

    pub(crate) fn gap(&mut self, gap: Gap) {
        match (&gap, self.is_text) {
            (Gap::Table(false), false) => self.bytes.push(0),
            (Gap::Table(false), true) | (_, false) => {}
            (_, true) => self.word(""),
        }
        self.gaps.push((self.bytes.len(), gap));
    }

    /// Opens a `block`, a `loop` or an `if`.
    pub(crate) fn open(&mut self, opcode: Opcode) {
        self.op(opcode);
        if !self.is_text {
            self.bytes.push(EMPTY_BLOCK);
        }
    }

    /// Closes what `opener` opened.
    pub(crate) fn close(&mut self, opener: impl Display) {
        if self.is_text { self.line(format_args!("end_{opener}")) } else { _ = self.op(Opcode::End) }
    }

    /// Closes the function.
    pub(crate) fn finish(mut self) -> Body {
        self.close("function");
        self
    }

    pub(super) fn branch_table(&mut self, depths: &[u32]) {
        self.op(Opcode::BrTable);
        if self.is_text {
            self.word(format_args!(
                "{{{}}}",
                depths.iter().map(u32::to_string).collect::<Vec<_>>().join(", ")
            ));
        } else {
            let (default, rest) = depths.split_last().expect("a table has an entry");
            rest.encode(&mut self.bytes);
            default.encode(&mut self.bytes);
        }
    }

    /// Appends the operand of `f32.const` or `f64.const`, which is no NaN with a payload.
    pub(super) fn float(&mut self, class: RegClass, bits: u64) {
        let size = if class == regs::F32 { 4 } else { 8 };
        if !self.is_text {
            return self.bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
        }
        let value =
            if class == regs::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        let (sign, value) = (if bits >> (size * 8 - 1) == 1 { "-" } else { "" }, value.abs());
        // The assembler takes a decimal number only if it is exact.
        if value.is_nan() {
            self.word(format_args!("{sign}nan"));
        } else if value.is_infinite() {
            self.word(format_args!("{sign}infinity"));
        } else if value < 1e9 && (value * 64.0).fract() == 0.0 {
            self.word(format_args!("{sign}{value:?}"));
        } else {
            let (field, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() << 12 >> 12);
            self.word(format_args!("{sign}0x{}.{fraction:013x}p{}", field.min(1), field.max(1) - 1023));
        }
    }

    /// Pushes a zero of `class`.
    pub(crate) fn zero(&mut self, class: RegClass) {
        match class {
            regs::I32 => self.op(Opcode::I32Const).number(0),
            regs::I64 => self.op(Opcode::I64Const).number(0),
            regs::F32 => self.op(Opcode::F32Const).float(class, 0),
            regs::F64 => self.op(Opcode::F64Const).float(class, 0),
            _ => {
                self.zero(regs::I32);
                self.op(Opcode::I32x4Splat);
            }
        }
    }
}
