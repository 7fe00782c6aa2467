//! The directives that all targets have.

use object::elf;

use super::Expression;
use super::parser::{Parser, Statement};
use super::tokens::{self, Token};

const MAX_ALIGN_LOG2: i64 = 16;
const MAX_SPACE: i64 = 1 << 26;

/// A directive of module assembly about sections or symbols.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Directive {
    /// What follows goes in the section with this name. The type and flags are those that are stated.
    Section {
        /// Its name.
        name: String,
        /// Its type.
        kind: Option<u32>,
        /// Its flags.
        flags: u32,
        /// Whether [`Directive::Pop`] undoes this.
        is_pushed: bool,
    },
    /// Back to the section before the last that was pushed.
    Pop,
    /// Back to the section before this one.
    Previous,
    /// Says something of the named symbols, with the value that it takes.
    Symbol(Vec<String>, Property, Option<Expression>),
}

/// What a directive says of a symbol.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Property {
    /// Its `STB_` number.
    Binding(u8),
    /// Its `STV_` number.
    Visibility(u8),
    /// Its `STT_` number.
    Kind(u8),
    /// Its size.
    Size,
    /// What it stands for.
    Value,
    /// The distance of its second entry point.
    Entry,
}

impl<T: Copy> Parser<'_, T> {
    pub(super) fn directive(
        &mut self,
        text: &str,
        name: &str,
        rest: &[Token<'_>],
    ) -> Result<Statement<T>, &'static str> {
        let operands: Vec<&[Token<'_>]> =
            rest.split(|token| token.0 == ",").filter(|_| !rest.is_empty()).collect();
        let (name, dialect) = (&name.to_ascii_lowercase()[1..], &self.grammar.dialect);
        let data_bytes = match name {
            "byte" => Some(1),
            "short" | "hword" | "2byte" => Some(2),
            "long" | "int" | "4byte" => Some(4),
            "quad" | "8byte" => Some(8),
            "word" => dialect.word_bytes,
            _ => None,
        };
        if let Some(bytes) = data_bytes {
            let datum = |(index, operand): (i64, &&[Token<'_>])| {
                self.labels.dot_offset = index * i64::from(bytes);
                self.expression(operand)
            };
            let values = (0..).zip(&operands).map(datum).collect::<Option<_>>();
            self.labels.dot_offset = 0;
            return Ok(Statement::Data(bytes, values.ok_or("needs numbers")?));
        }
        let statement = match name {
            _ if dialect.idle_directives.split(' ').any(|idle| idle == name && !name.is_empty()) => {
                Some(Statement::Nothing)
            }
            "ascii" | "asciz" | "string" => strings(&operands, name != "ascii"),
            "zero" | "space" | "skip" => self.space(&operands),
            "align" | "p2align" | "balign" => self.align(&operands, name == "balign"),
            "set" | "equ" => match operands[..] {
                [&[name], value] => self.assign(name, value),
                _ => None,
            },
            _ => {
                let directive = match name {
                    "text" | "data" | "bss" => {
                        rest.is_empty().then(|| section(&format!(".{name}"), &[], false)).flatten()
                    }
                    "section" | "pushsection" => operands.split_first().and_then(|(first, more)| {
                        section(
                            text[tokens::span(text, first)].trim_matches('"'),
                            more,
                            name == "pushsection",
                        )
                    }),
                    "popsection" => Some(Directive::Pop),
                    "previous" => Some(Directive::Previous),
                    "globl" | "global" => listed(&operands, Property::Binding(elf::STB_GLOBAL)),
                    "weak" => listed(&operands, Property::Binding(elf::STB_WEAK)),
                    "local" => listed(&operands, Property::Binding(elf::STB_LOCAL)),
                    "hidden" => listed(&operands, Property::Visibility(elf::STV_HIDDEN)),
                    "protected" => listed(&operands, Property::Visibility(elf::STV_PROTECTED)),
                    "type" => symbol_type(rest),
                    "size" => self.valued(&operands, Property::Size),
                    _ if dialect.entry_directive == Some(name) => self.valued(&operands, Property::Entry),
                    _ => return Err("is not a supported directive"),
                };
                if !self.is_module {
                    return Err("is supported only outside functions");
                }
                directive.map(Statement::Directive)
            }
        };
        statement.ok_or("has operands that are wrong or not supported")
    }

    /// Lets `name` stand for `value` from here on. In a function, that must be a number.
    pub(super) fn assign(&mut self, name: Token<'_>, value: &[Token<'_>]) -> Option<Statement<T>> {
        let (name, value) = (name.name()?, self.expression(value)?);
        let value = value.as_number().map(Expression::number).or(self.is_module.then_some(value))?;
        self.labels.assign(name, value.as_number());
        let directive = Directive::Symbol(vec![name.into()], Property::Value, Some(value));
        Some(if self.is_module { Statement::Directive(directive) } else { Statement::Nothing })
    }

    fn valued(&mut self, operands: &[&[Token<'_>]], property: Property) -> Option<Directive> {
        let [&[name], value] = *operands else { return None };
        Some(Directive::Symbol(vec![name.name()?.into()], property, Some(self.expression(value)?)))
    }

    /// A count, and the byte to fill with if one follows.
    fn filling(&mut self, operands: &[&[Token<'_>]]) -> Option<(i64, Option<u8>)> {
        match *operands {
            [count] => Some((self.number(count)?, None)),
            [count, byte] => Some((self.number(count)?, Some(self.number(byte)? as u8))),
            _ => None,
        }
    }

    fn space(&mut self, operands: &[&[Token<'_>]]) -> Option<Statement<T>> {
        let (count, byte) = self.filling(operands).filter(|found| (0..=MAX_SPACE).contains(&found.0))?;
        Some(Statement::Bytes(vec![byte.unwrap_or(0); count as usize]))
    }

    fn align(&mut self, operands: &[&[Token<'_>]], is_in_bytes: bool) -> Option<Statement<T>> {
        let (count, byte) = if operands.is_empty() { (2, None) } else { self.filling(operands)? };
        let log2 = if is_in_bytes {
            (count.count_ones() == 1).then(|| count.trailing_zeros().into())?
        } else {
            count
        };
        (0..=MAX_ALIGN_LOG2).contains(&log2).then(|| Statement::Align(1 << log2, byte))
    }
}

fn strings<T>(operands: &[&[Token<'_>]], are_ended: bool) -> Option<Statement<T>> {
    let mut bytes = Vec::new();
    for &operand in operands {
        let [string] = operand else { return None };
        bytes.extend(string.bytes()?.into_iter().chain(are_ended.then_some(0)));
    }
    Some(Statement::Bytes(bytes))
}

fn listed(operands: &[&[Token<'_>]], property: Property) -> Option<Directive> {
    let name =
        |operand: &&[Token<'_>]| if let [name] = operand { name.name().map(str::to_owned) } else { None };
    Some(Directive::Symbol(operands.iter().map(name).collect::<Option<_>>()?, property, None))
}

fn symbol_type(tokens: &[Token<'_>]) -> Option<Directive> {
    let [name, .., kind] = tokens else { return None };
    let kind = match kind.name()? {
        "function" | "STT_FUNC" => elf::STT_FUNC,
        "object" | "STT_OBJECT" => elf::STT_OBJECT,
        "notype" | "STT_NOTYPE" => elf::STT_NOTYPE,
        _ => return None,
    };
    Some(Directive::Symbol(vec![name.name()?.into()], Property::Kind(kind), None))
}

fn section(name: &str, operands: &[&[Token<'_>]], is_pushed: bool) -> Option<Directive> {
    let (letters, kind) = match *operands {
        [] => ("", None),
        [&[letters]] => (letters.inside()?, None),
        [&[letters], &[.., kind]] => (letters.inside()?, Some(kind.name()?)),
        // Strings are as right when the linker does not merge them.
        [&[letters], &[.., kind], _] if letters.0.contains('M') => (letters.inside()?, Some(kind.name()?)),
        _ => return None,
    };
    let flag = |letter| match letter {
        'a' => Some(elf::SHF_ALLOC),
        'w' => Some(elf::SHF_WRITE),
        'x' => Some(elf::SHF_EXECINSTR),
        'R' => Some(elf::SHF_GNU_RETAIN),
        'M' | 'S' => Some(0),
        _ => None,
    };
    let flags = letters.chars().try_fold(0, |flags, letter| Some(flags | flag(letter)?))?;
    let kind = match kind {
        None => None,
        Some("progbits") => Some(elf::SHT_PROGBITS),
        Some("nobits") => Some(elf::SHT_NOBITS),
        Some("note") => Some(elf::SHT_NOTE),
        Some("init_array") => Some(elf::SHT_INIT_ARRAY),
        Some("fini_array") => Some(elf::SHT_FINI_ARRAY),
        Some(_) => return None,
    };
    (!name.is_empty() && !name.contains('\0')).then(|| Directive::Section {
        name: name.into(),
        kind,
        flags,
        is_pushed,
    })
}
