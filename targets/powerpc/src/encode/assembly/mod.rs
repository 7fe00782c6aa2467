//! The assembler for inline and module assembly.

mod extra;
mod grammar;

use defuse_emit::asm::{Grammar, InstructionSet, Site};
use defuse_emit::{Chunk, abi};
use defuse_mir::{AsmRole, Block, Inst, Result};

use super::Encoder;
use super::branches::Branch;
use super::word::field;
use crate::constraints::is_in_scratch;
use crate::fields::fits_signed;
use crate::insts::Opcode;
use grammar::{MODIFIERS, NAMES, Row};

/// PowerPC's assembler, which has no state.
#[derive(Clone, Copy)]
pub(crate) struct Words;

impl Encoder<'_> {
    pub(super) fn inline_assembly(&mut self, block: Block, inst: Inst) -> Result<()> {
        let func = self.func;
        let operands = &func.inline_asm(inst).expect("it is inline assembly").operands;
        let in_scratch = |is_output: bool| {
            let side = operands.iter().filter(move |operand| {
                matches!(operand.role, AsmRole::Output | AsmRole::EarlyOutput) == is_output
            });
            let places = side.zip(if is_output { func.defs(inst) } else { func.uses(inst) });
            places
                .filter(|found| is_in_scratch(found.0))
                .filter_map(|found| Some(i64::from(found.1.as_reg()?.0)))
        };
        self.code.locate(inst);
        in_scratch(false).for_each(|reg| self.put(Opcode::Mr, &[0, reg]));
        self.code.put_assembly(func, inst, &self.assembly, Words)?;
        in_scratch(true).for_each(|reg| self.put(Opcode::Mr, &[reg, 0]));
        if func.next_inst(inst).is_none() {
            self.jump(block, func.edge_target(func.successor(block, 0)));
        }
        Ok(())
    }
}

/// `number` in the place that `letter` names, if it fits.
fn checked_field(letter: u8, number: i64) -> Option<u32> {
    let (range, base) = match letter {
        b'-' => return Some(0),
        b'i' => (-1 << 15..1 << 15, 0),
        b'u' => (0..1 << 16, 0),
        b'q' => (-16..16, 0),
        b'f' | b'g' => (0..8, 0),
        b'x' => (0..4, 0),
        b'j' | b'o' => (0..16, 0),
        b's' | b'm' => (0..64, 0),
        b'w' | b'y' => (0..256, 0),
        b'p' => (0..1024, 0),
        b'T' | b'A' | b'B' | b'C' | b'+' | b'Z' => (0..64, 32),
        _ => (0..32, 0),
    };
    range.contains(&number).then(|| field(letter, number + base))
}

/// The 16 bits of the field `name`, which is a multiple of `step`, after any `@`. Notes its relocation.
fn immediate(
    site: &Site<'_>,
    name: &str,
    is_either_sign: bool,
    letter: u8,
    step: i64,
    out: &mut Chunk,
) -> Option<u32> {
    let Some(modifier) = site.number("@").map(|index| &MODIFIERS[index as usize]) else {
        let number = site.number(name).filter(|number| number % step == 0)?;
        return checked_field(letter, number)
            .or_else(|| checked_field(b'u', number).filter(|_| is_either_sign));
    };
    if let Some(number) = site.number(name) {
        let (shift, rounding) = modifier.part?;
        return Some(number.wrapping_add(rounding) >> shift & 0xffff)
            .filter(|half| half % step == 0)
            .map(|half| half as u32);
    }
    let found = site.reference(name)?;
    let kind = modifier.kinds[if found.is_relative { 2 } else { usize::from(step != 1) }];
    (kind != 0).then(|| out.reloc(kind, found.target, found.addend))?;
    Some(0)
}

fn word(site: &Site<'_>, bits: u32, letters: &str, step: i64, out: &mut Chunk) -> Option<u32> {
    let is_shifted = bits >> 26 == 15;
    let has_immediate = letters.contains(['i', 'u']);
    let mut fields = letters.bytes().zip(NAMES).filter(|(_, name)| site.has(name));
    fields.try_fold(
        bits | site.number_or("dot", 0).filter(|_| has_immediate || !site.has("@"))? as u32,
        |word, (letter, name)| {
            Some(
                word | match letter {
                    b'i' | b'u' => immediate(site, name, is_shifted, letter, step, out)?,
                    _ => checked_field(letter, site.number(name)?)?,
                },
            )
        },
    )
}

/// The bits for the target of a branch, which has so many of them.
fn target(site: &Site<'_>, bits: u32, out: &mut Chunk) -> Option<u32> {
    if let Some(distance) = site.branch_distance("label") {
        return (fits_signed(distance, bits) && distance % 4 == 0)
            .then_some(distance as u32 & ((1 << bits) - 1));
    }
    let found = site.reference("label").filter(|found| !found.is_relative)?;
    let kind = match (bits, site.number("@").map(|index| MODIFIERS[index as usize].name)) {
        (26, Some("notoc")) => super::addresses::R_PPC64_REL24_NOTOC,
        (26, None) => abi::R_PPC64_REL24,
        (_, None) => abi::R_PPC64_REL14,
        _ => return None,
    };
    out.reloc(kind, found.target, found.addend);
    Some(0)
}

/// The two fields of a conditional branch that say when it is taken.
fn condition(site: &Site<'_>, hint: u32) -> Option<u32> {
    let (options, bit) = match site.number("test") {
        Some(test) => {
            (test >> 2, site.number_or("field", 0).filter(|field| (0..8).contains(field))? * 4 + (test & 3))
        }
        None => (site.number("options")?, site.number("bit")?),
    };
    // A branch that counts has the first bit of its hint elsewhere.
    let hint = if options & 16 == 0 { hint } else { (hint & 2) << 2 | hint & 1 };
    Some(checked_field(b'd', options | i64::from(hint))? | checked_field(b'a', bit)?)
}

impl InstructionSet for Words {
    type Row = Row;
    type Branch = Branch;

    fn grammar() -> &'static Grammar<Row> {
        &grammar::GRAMMAR
    }

    fn mode(self) {}

    fn unit(self) -> u32 {
        4
    }

    fn data_reloc(bytes: u8, is_relative: bool) -> Option<u32> {
        match (bytes, is_relative) {
            (8, false) => Some(abi::R_PPC64_ADDR64),
            (8, true) => Some(abi::R_PPC64_REL64),
            (4, false) => Some(abi::R_PPC64_ADDR32),
            (4, true) => Some(abi::R_PPC64_REL32),
            (2, false) => Some(abi::R_PPC64_ADDR16),
            _ => None,
        }
    }

    fn entry_bits(distance: i64) -> Option<u8> {
        [0, 1, 4, 8, 16, 32, 64].iter().position(|&known| known == distance).map(|code| (code as u8) << 5)
    }

    fn encode(self, row: Row, site: &Site<'_>, out: &mut Chunk) -> Option<()> {
        let bits = match row {
            Row::Word { bits, letters, step } => word(site, bits, letters, step.into(), out)?,
            Row::Alias { bits, letters, operands } => {
                let given = NAMES
                    .iter()
                    .map(|name| site.number_or(name, 0).filter(|&number| fits_signed(number, 32)));
                let given: Vec<i64> = given.collect::<Option<_>>().filter(|_| !site.has("@"))?;
                let mut fields = letters.bytes().zip(operands([given[0], given[1], given[2], given[3]]));
                let start = bits | site.number_or("dot", 0)? as u32;
                fields
                    .try_fold(start, |word, (letter, number)| Some(word | checked_field(letter, number)?))?
            }
            Row::Jump(bits) => bits | target(site, 26, out)?,
            Row::Conditional { bits, hint } if site.has("label") => {
                bits | condition(site, hint)? | target(site, 16, out)?
            }
            Row::Conditional { bits, hint } => bits | condition(site, hint)?,
        };
        out.put(&bits.to_le_bytes());
        Some(())
    }
}
