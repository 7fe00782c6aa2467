//! What assembly text says of source lines, and how it spells the sections that it has as data.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

use defuse_mir::debug::NodeId;
use defuse_mir::entity::EntityRef;
use defuse_mir::{HashMap, Module};

use super::{Anchor, Section};
use crate::debug::Description;
use crate::{escaped, symbol_name};

const BYTES_PER_LINE: usize = 48;

/// The source files that lines are in. Shown, it is their `.file` directives.
#[derive(Debug, Default)]
pub struct Files {
    pub(super) paths: Vec<Vec<u8>>,
    /// The number of each, from 1. The first is also for lines that name no file.
    pub(super) numbers: HashMap<NodeId, usize>,
}

impl Display for Files {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (1..)
            .zip(&self.paths)
            .try_for_each(|(number, path)| writeln!(out, "\t.file\t{number} \"{}\"", escaped(path)))
    }
}

impl Files {
    /// The assembly `body` of a function, with its `.loc` directives and the labels of its two ends.
    pub fn annotate<'a>(&self, function: Option<&Description>, body: &'a str) -> Cow<'a, str> {
        let Some(function) = function else { return body.into() };
        let (mut out, mut done, mut is_statement) = (String::with_capacity(2 * body.len()), 0, None);
        let number = function.symbol.index();
        let mut write = || {
            writeln!(out, ".Lfunc_begin{number}:")?;
            for row in &function.rows {
                out.push_str(&body[std::mem::replace(&mut done, row.text as usize)..row.text as usize]);
                let file = row.position.file.map_or(1, |file| self.numbers[&file]);
                write!(out, "\t.loc\t{file} {} {}", row.position.line, row.position.column)?;
                out.push_str(if row.ends_prologue { " prologue_end" } else { "" });
                if is_statement.replace(row.is_statement) != Some(row.is_statement) {
                    write!(out, " is_stmt {}", u8::from(row.is_statement))?;
                }
                out.push('\n');
            }
            writeln!(out, "{}.Lfunc_end{number}:", &body[done..])
        };
        write().expect("a string takes any text");
        out.into()
    }
}

/// The address of `link` in assembly, with `suffix` after its name and `bias` added.
pub fn address<'a>(
    module: &'a Module,
    sections: &'a [Section],
    link: &'a super::Link,
    suffix: &'a str,
    bias: i64,
) -> impl Display + 'a {
    fmt::from_fn(move |out| {
        match link.anchor {
            Anchor::Start(function) => write!(out, ".Lfunc_begin{}", function.index())?,
            Anchor::End(function) => write!(out, ".Lfunc_end{}", function.index())?,
            Anchor::Symbol(symbol) | Anchor::ThreadOffset(symbol) => {
                write!(out, "{}{suffix}", symbol_name(module, symbol))?
            }
            Anchor::Section(index) if sections[index].is_strings() => {
                return write!(out, ".L{}{}", &sections[index].name[1..], link.addend);
            }
            Anchor::Section(index) => write!(out, ".L{}", &sections[index].name[1..])?,
        }
        Some(link.addend + bias)
            .filter(|&addend| addend != 0)
            .map_or(Ok(()), |addend| write!(out, "{addend:+}"))
    })
}

impl Section {
    /// Its label and its content as assembly. `link` writes the line for a link.
    pub fn to_text(&self, mut link: impl FnMut(&mut String, &super::Link) -> fmt::Result) -> String {
        let (mut out, mut done) = (format!(".L{}:\n", &self.name[1..]), 0);
        let plain = |out: &mut String, bytes: &[u8]| {
            bytes.chunks(BYTES_PER_LINE).try_for_each(|line| writeln!(out, "\t.ascii\t\"{}\"", escaped(line)))
        };
        let mut write = || {
            // A linker moves each string by itself, so each has a label.
            for string in self.bytes.split_inclusive(|&byte| byte == 0).filter(|_| self.is_strings()) {
                writeln!(out, ".L{}{done}:", &self.name[1..])?;
                plain(&mut out, string)?;
                done += string.len();
            }
            for own in &self.links {
                plain(&mut out, &self.bytes[done..own.offset])?;
                link(&mut out, own)?;
                done = own.offset + usize::from(own.size);
            }
            plain(&mut out, &self.bytes[done..])
        };
        write().expect("a string takes any text");
        out
    }
}
