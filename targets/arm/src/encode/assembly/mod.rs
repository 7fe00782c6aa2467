//! The assembler for inline and module assembly, in unified syntax.
//!
//! An instruction that the table has goes through the encoder once its operands are checked. The
//! others are bit patterns.

mod flow;
mod grammar;
mod listed;
mod patterns;
mod vectors;

use defuse_emit::asm::{Fields, Grammar, InstructionSet, Site};
use defuse_emit::{Chunk, abi};

use super::asm::{Asm, Sink};
use super::branches::Variable;
use crate::fields::Cond;
use crate::insts::Opcode;
use grammar::{Row, Suffixes};

/// What the statements so far have chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct State {
    is_thumb: bool,
    /// The rest of an IT block, as the processor keeps it: the next condition above a mask.
    it: u8,
}

impl State {
    pub(crate) fn new(is_thumb: bool) -> State {
        State { is_thumb, it: 0 }
    }
}

/// One instruction that is being encoded.
struct Statement<'a> {
    site: &'a Site<'a>,
    out: &'a mut Chunk,
    is_thumb: bool,
    is_in_it: bool,
    cond: Cond,
    sets_flags: bool,
    /// Whether a 16-bit form is out of the question.
    is_wide: bool,
}

impl Statement<'_> {
    /// The field `name` as a word, with or without a sign.
    fn word(&self, name: &str) -> Option<i32> {
        self.site
            .number(name)
            .filter(|number| (-1 << 31..1 << 32).contains(number))
            .map(|number| number as i32)
    }

    fn word_or(&self, name: &str, default: i32) -> Option<i32> {
        if self.site.has(name) { self.word(name) } else { Some(default) }
    }

    fn asm(&self, opcode: Opcode, operands: &[i32]) -> Asm {
        Asm {
            cond: self.cond,
            sets_flags: self.sets_flags,
            is_wide: self.is_wide,
            ..Asm::new(opcode, operands)
        }
    }

    fn put_asm(&mut self, asm: &Asm) -> Option<()> {
        Sink { out: self.out, module: self.site.module, is_thumb: self.is_thumb }.put(asm);
        Some(())
    }

    fn put(&mut self, opcode: Opcode, operands: &[i32]) -> Option<()> {
        self.put_asm(&self.asm(opcode, operands))
    }

    fn wide(&mut self, bits: u32) -> Option<()> {
        // In A32, what has no condition field takes no condition.
        (self.is_thumb || bits >> 28 == 0xe || self.cond == Cond::Always)
            .then(|| super::asm::put_wide(self.out, self.is_thumb, self.cond, bits))
    }

    fn narrow(&mut self, bits: u32) -> Option<()> {
        (self.is_thumb && !self.is_wide).then(|| super::asm::put_narrow(self.out, bits))
    }
}

/// The byte of an `it` for its first condition and the letters after it.
fn it_byte(first: i64, letters: i64) -> u8 {
    // The letters are bits for "else" above a closing one, which the mask has relative to the condition.
    let flipped = if first & 1 == 1 { 15 & !((2 << letters.trailing_zeros()) - 1) } else { 0 };
    (first << 4 | letters ^ flipped) as u8
}

impl InstructionSet for State {
    type Row = Row;
    type Branch = Variable;

    const HOLDS_ADDENDS: bool = true;

    fn grammar() -> &'static Grammar<Row> {
        &grammar::GRAMMAR
    }

    fn mode(self) -> bool {
        self.is_thumb
    }

    fn unit(self) -> u32 {
        if self.is_thumb { 2 } else { 4 }
    }

    fn data_reloc(bytes: u8, is_relative: bool) -> Option<u32> {
        match (bytes, is_relative) {
            (4, true) => Some(abi::R_ARM_REL32),
            (4, false) => Some(abi::R_ARM_ABS32),
            (2, false) => Some(abi::R_ARM_ABS16),
            (1, false) => Some(abi::R_ARM_ABS8),
            _ => None,
        }
    }

    fn after(self, row: Row, fields: &Fields) -> State {
        let number = |index: usize| fields[index].1.as_number().unwrap_or_default();
        match row {
            Row::Mode { is_thumb, .. } => State::new(is_thumb),
            Row::It if self.is_thumb => State { it: it_byte(number(1), number(0)), ..self },
            Row::It => self,
            _ if self.it & 7 == 0 => State { it: 0, ..self },
            _ => State { it: self.it & 0xe0 | self.it << 1 & 0x1f, ..self },
        }
    }

    fn is_back_to(self, start: State) -> bool {
        self == start
    }

    fn starts_function(row: Row) -> bool {
        matches!(row, Row::Mode { starts_function: true, .. })
    }

    fn address_tag(self) -> u8 {
        self.is_thumb.into()
    }

    fn encode(self, row: Row, site: &Site<'_>, out: &mut Chunk) -> Option<()> {
        let Suffixes { cond, sets_flags, width } = Suffixes::of(site)?;
        let (is_thumb, is_in_it) = (self.is_thumb, self.it != 0);
        let expected = if is_in_it { Cond::from_number((self.it >> 4).min(14).into()) } else { Cond::Always };
        let has_own_condition = !is_in_it && matches!(row, Row::Branch);
        if is_thumb && cond != expected && !has_own_condition && !matches!(row, Row::Inst(_)) {
            return None;
        }
        let is_wide = !is_thumb || width == Some(4) || site.size > 2;
        // The user's own text says the same, but where one statement becomes several.
        let text = if matches!(row, Row::LoadConstant) { None } else { out.text.take() };
        Statement { site, out, is_thumb, is_in_it, cond, sets_flags, is_wide }.encode(row)?;
        out.text = out.text.take().or(text);
        width.is_none_or(|bytes| out.offset() == bytes).then_some(())
    }
}

impl Statement<'_> {
    fn encode(&mut self, row: Row) -> Option<()> {
        match row {
            Row::Mode { .. } => (!self.is_in_it).then_some(()),
            Row::It if !self.is_thumb => Some(()),
            Row::It => {
                let byte = it_byte(self.site.number("cond")?, self.site.number("letters")?);
                (byte >> 4 != 14 && !self.is_in_it).then(|| self.narrow(0xbf00 | u32::from(byte)))?
            }
            Row::Inst(bytes) => {
                let bits = self.word("bits")? as u32;
                match bytes.unwrap_or(if self.is_thumb && bits < 0xe800 { 2 } else { 4 }) {
                    2 => (bits < 1 << 16).then(|| self.narrow(bits))?,
                    _ => self.wide(bits),
                }
            }
            Row::Table(opcode, size) => self.listed(opcode, size),
            Row::Data(alu) => self.data(alu),
            Row::Shift(kind) => self.shift(kind),
            Row::Access(opcode) => self.access(opcode),
            Row::Special(opcode) => self.special(opcode),
            Row::MoveHalf(opcode) => self.move_half(opcode),
            Row::LoadConstant => self.load_constant(),
            Row::Literal(opcode) => self.literal(opcode),
            Row::Address => self.address(),
            Row::Branch => self.branch(),
            Row::Call { exchanges } => self.call(exchanges),
            Row::IfZero { is_inverted } => self.if_zero(is_inverted),
            Row::Patterns(a32, thumb) => self.patterns(if self.is_thumb { thumb } else { a32 }),
            Row::FloatList(bits) => self.float_list(bits),
            Row::Structure { is_load, size } => self.structure(is_load, size),
            Row::Lane(opcode, size) => self.lane(opcode, size),
            Row::Splat(bits) => self.splat(bits),
        }
    }
}
