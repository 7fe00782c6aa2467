//! The syntax of every instruction that assembly may have. A register is a number, or a name for one.

use std::sync::LazyLock;

use defuse_emit::abi;
use defuse_emit::asm::{Dialect, Grammar};

use super::extra;
use crate::insts::{Form, Indexing, Opcode, op};

/// The fields that hold an instruction's operands, in the order of their letters.
pub(super) const NAMES: [&str; 6] = ["0", "1", "2", "3", "4", "5"];

/// How a statement is encoded. The letters are those of the table.
#[derive(Clone, Copy)]
pub(crate) enum Row {
    /// Its immediate is a multiple of `step`.
    Word {
        bits: u32,
        letters: &'static str,
        step: u8,
    },
    /// Its operands give those of another instruction.
    Alias {
        bits: u32,
        letters: &'static str,
        operands: fn([i64; 4]) -> [i64; 5],
    },
    Jump(u32),
    Conditional {
        bits: u32,
        hint: u32,
    },
}

/// What may follow an expression after `@`.
pub(super) struct Modifier {
    pub(super) name: &'static str,
    /// For a number, how far it is shifted and what is added first.
    pub(super) part: Option<(u32, i64)>,
    /// The relocations for any offset, for one that is a multiple of 4, and for a distance; or 0.
    pub(super) kinds: [u32; 3],
}

const fn modifier(name: &'static str, part: Option<(u32, i64)>, kinds: [u32; 3]) -> Modifier {
    Modifier { name, part, kinds }
}

pub(super) const MODIFIERS: &[Modifier] = &[
    modifier("l", Some((0, 0)), [abi::R_PPC64_ADDR16_LO, abi::R_PPC64_ADDR16_LO_DS, abi::R_PPC64_REL16_LO]),
    modifier("h", Some((16, 0)), [abi::R_PPC64_ADDR16_HI, 0, abi::R_PPC64_REL16_HI]),
    modifier("ha", Some((16, 0x8000)), [abi::R_PPC64_ADDR16_HA, 0, abi::R_PPC64_REL16_HA]),
    modifier("high", Some((16, 0)), [abi::R_PPC64_ADDR16_HIGH, 0, 0]),
    modifier("higher", Some((32, 0)), [abi::R_PPC64_ADDR16_HIGHER, 0, 0]),
    modifier("highest", Some((48, 0)), [abi::R_PPC64_ADDR16_HIGHEST, 0, 0]),
    modifier("toc", None, [abi::R_PPC64_TOC16, abi::R_PPC64_TOC16_DS, 0]),
    modifier("toc@l", None, [abi::R_PPC64_TOC16_LO, abi::R_PPC64_TOC16_LO_DS, 0]),
    modifier("toc@ha", None, [abi::R_PPC64_TOC16_HA, 0, 0]),
    modifier("got", None, [abi::R_PPC64_GOT16, abi::R_PPC64_GOT16_DS, 0]),
    modifier("got@l", None, [abi::R_PPC64_GOT16_LO, abi::R_PPC64_GOT16_LO_DS, 0]),
    modifier("got@ha", None, [abi::R_PPC64_GOT16_HA, 0, 0]),
    modifier("notoc", None, [0; 3]),
];

/// Each test as the options of its branch above the bit of its condition field.
const TESTS: [(&str, i64); 14] = [
    ("lt", 48),
    ("gt", 49),
    ("eq", 50),
    ("so", 51),
    ("un", 51),
    ("ge", 16),
    ("nl", 16),
    ("le", 17),
    ("ng", 17),
    ("ne", 18),
    ("ns", 19),
    ("nu", 19),
    ("dnz", 64),
    ("dz", 72),
];

fn word(field: &str, word: &str) -> Option<i64> {
    match field {
        "dot" => ["", "."].iter().position(|&known| known == word).map(|bit| bit as i64),
        "test" => TESTS.iter().find(|test| test.0 == word).map(|test| test.1),
        _ => MODIFIERS.iter().position(|known| known.name == word).map(|index| index as i64),
    }
}

fn constant(word: &str) -> Option<i64> {
    let numbered =
        [("r", 32), ("f", 32), ("v", 32), ("vs", 64), ("cr", 8)].into_iter().find_map(|(prefix, count)| {
            word.strip_prefix(prefix)?.parse::<u8>().ok().filter(|&number| number < count).map(i64::from)
        });
    numbered.or_else(|| TESTS[..5].iter().find(|test| test.0 == word).map(|test| test.1 & 3))
}

/// The table's `syntax` as a grammar has it.
fn from_table(syntax: &str) -> &'static str {
    let dotted = syntax.replace('?', "{#dot}");
    NAMES
        .iter()
        .fold(dotted, |text, name| text.replace(&format!("%{name}"), &format!("{{{name}}}")))
        .replace('#', "%")
        .leak()
}

fn table_row(opcode: Opcode) -> Option<(Row, &'static str)> {
    let (bits, letters, step, syntax) = match *opcode.row() {
        // Assembly names the bits of the condition register by any expression, so those rows are extra.
        Form::Word { syntax, bits, fields, .. } if !syntax.contains('*') => {
            (bits, fields, 1, syntax.to_owned())
        }
        Form::Memory(access, _) if access.step == 16 => return None,
        Form::Memory(access, Indexing::Offset) => {
            (access.words[0], "dia", access.step, format!("{} %0, %1(%2)", access.name))
        }
        Form::Memory(access, Indexing::Register) => {
            (access.words[1], "dab", 1, format!("{}x %0, %1, %2", access.name))
        }
        Form::Memory(access, Indexing::Update) => {
            (access.words[2], "dia", access.step, format!("{}u %0, %1(%2)", access.name))
        }
        _ => return None,
    };
    Some((Row::Word { bits, letters, step: step as u8 }, from_table(&syntax)))
}

fn branches() -> Vec<(Row, &'static str)> {
    let mut rows = vec![(Row::Jump(op(18, 0)), "b {label}"), (Row::Jump(op(18, 0) | 1), "bl {label}")];
    for (register, word, last) in
        [("", op(16, 0), "{label}"), ("lr", op(19, 16), ""), ("ctr", op(19, 528), "")]
    {
        let comma = if last.is_empty() { "" } else { "," };
        for (link, bits) in [("", word), ("l", word | 1)] {
            for (sign, hint) in [("-", 2), ("+", 3), ("", 0)] {
                let syntaxes = [
                    format!("b{{%test}}{register}{link} {sign} {{field}}{comma} {last}"),
                    format!("b{{%test}}{register}{link} {sign} {last}"),
                    format!("bc{register}{link} {sign} {{options}}, {{bit}}{comma} {last}"),
                ];
                rows.extend(syntaxes.map(|syntax| (Row::Conditional { bits, hint }, &*syntax.leak())));
            }
        }
    }
    rows
}

pub(super) static GRAMMAR: LazyLock<Grammar<Row>> = LazyLock::new(|| {
    let listed = Opcode::ALL.iter().filter_map(|&opcode| table_row(opcode));
    let more = extra::rows().into_iter().map(|(row, syntax)| (row, from_table(&syntax)));
    let mut dialect = Dialect::new(Some('#'), word, |_| false);
    (dialect.constant, dialect.word_bytes, dialect.entry_directive) = (constant, Some(2), Some("localentry"));
    dialect.idle_directives = "machine abiversion cfi_startproc cfi_endproc";
    Grammar::new(dialect, more.chain(listed).chain(branches()))
});
