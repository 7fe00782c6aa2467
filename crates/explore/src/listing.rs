//! A function's text, with the words in it that can be clicked.

use std::ops::Range;

use defuse_mir::{Block, Function, Inst, Module, Phase, Value, text};

use crate::identity::{Identities, registers};

/// What a word stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    Value(Value),
    Block(Block),
}

/// What a line shows.
#[derive(Clone, Copy)]
pub(crate) enum Content {
    Preamble,
    Header(Block),
    Inst(Inst),
}

pub(crate) struct Line {
    pub(crate) content: Content,
    pub(crate) text: String,
    pub(crate) words: Vec<(Range<usize>, Subject)>,
    /// The values in its results.
    pub(crate) results: Vec<Option<Value>>,
}

pub(crate) fn texts(lines: &[Line]) -> Vec<&str> {
    lines.iter().map(|line| line.text.as_str()).collect()
}

pub(crate) fn lines(module: &Module, func: &Function, identities: &Identities) -> Vec<Line> {
    let dump = text::dump_function(module, func);
    let is_header = |line: &&str| line.starts_with("block");
    let preamble = dump.lines().take_while(|line| !is_header(line));
    let mut lines: Vec<Line> = preamble.map(|text| Line::new(Content::Preamble, text.into(), &[])).collect();
    for (block, header) in func.blocks().zip(dump.lines().filter(is_header)) {
        lines.push(Line::new(Content::Header(block), header.into(), &[]));
        for (inst, held) in func.insts(block).zip(identities.in_registers(func, block)) {
            let named = registers(func, inst).map(|(index, _)| held[index]);
            let in_registers: Vec<_> = named.filter(|_| func.phase == Phase::Allocated).collect();
            let text = format!("  {}", text::dump_inst(module, func, inst));
            let results = held[..func.defs(inst).len()].to_vec();
            lines.push(Line { results, ..Line::new(Content::Inst(inst), text, &in_registers) });
        }
    }
    lines
}

impl Line {
    /// `in_registers` has the values in the registers that `text` names, in order.
    fn new(content: Content, text: String, in_registers: &[Option<Value>]) -> Line {
        let mut in_registers = in_registers.iter().copied();
        let subject = |range: Range<usize>| {
            let word = &text[range.clone()];
            let number = |prefix| word.strip_prefix(prefix)?.parse::<u32>().ok().filter(|&it| it != u32::MAX);
            let subject = match (number("v"), number("block")) {
                (Some(number), _) => Subject::Value(Value::from_u32(number)),
                (_, Some(number)) => Subject::Block(Block::from_u32(number)),
                _ if word.starts_with('$') => Subject::Value(in_registers.next()??),
                _ => return None,
            };
            Some((range, subject))
        };
        Line {
            content,
            words: words(&text).into_iter().filter_map(subject).collect(),
            text,
            results: Vec::new(),
        }
    }
}

/// Where the words of `text` are. A name keeps its sigil, and what is quoted is no word of its own.
fn words(text: &str) -> Vec<Range<usize>> {
    let (mut words, mut start) = (Vec::new(), 0);
    let (mut is_quoted, mut is_escaped) = (false, false);
    for (at, byte) in text.bytes().chain([b' ']).enumerate() {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        if !is_quoted && b" ,:()[]".contains(&byte) {
            words.push(start..at);
            start = at + 1;
        }
    }
    words
}
