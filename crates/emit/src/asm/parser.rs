//! Splits assembly into statements, and follows its repetitions and conditions.

use std::ops::Range;

use defuse_mir::{Error, Result};

use super::directives::Directive;
use super::labels::Labels;
use super::tokens::{self, Token};
use super::{Expression, Fields, Grammar, refusal};

/// The most statements that `.rept` may add to one function.
const MAX_REPEATED: usize = 1 << 18;
/// The most bytes that directives may add to it.
const MAX_FILLED: u64 = 1 << 26;

/// One statement of assembly, whose instructions are rows of type `T`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Statement<T> {
    /// The label with this number is here.
    Label(u32),
    /// Numbers of so many bytes each.
    Data(u8, Vec<Expression>),
    /// These bytes.
    Bytes(Vec<u8>),
    /// Padding up to a multiple of so many bytes, with this byte or else with what does nothing.
    Align(u32, Option<u8>),
    /// An instruction, and what stands in each field of its syntax.
    Inst(T, Fields),
    /// A directive that adds nothing.
    Nothing,
    /// A directive about sections or symbols, which only module assembly has.
    Directive(Directive),
}

/// A statement, and how it was written.
#[derive(Clone, Debug)]
pub struct Line<T> {
    /// The statement.
    pub statement: Statement<T>,
    pub(super) text: String,
    /// The names in the text, which the output spells in its own way.
    pub(super) names: Vec<(Range<usize>, Expression)>,
}

impl<T> Statement<T> {
    fn expressions(&mut self) -> Vec<&mut Expression> {
        match self {
            Statement::Data(_, values) => values.iter_mut().collect(),
            Statement::Inst(_, fields) => fields.iter_mut().map(|field| &mut field.1).collect(),
            Statement::Directive(Directive::Symbol(_, _, Some(value))) => vec![value],
            _ => Vec::new(),
        }
    }
}

impl<T> Line<T> {
    fn label(label: u32) -> Line<T> {
        Line { statement: Statement::Label(label), text: String::new(), names: Vec::new() }
    }

    pub(super) fn expressions(&mut self) -> impl Iterator<Item = &mut Expression> {
        self.statement.expressions().into_iter().chain(self.names.iter_mut().map(|name| &mut name.1))
    }
}

pub(super) struct Parser<'g, T> {
    pub(super) grammar: &'g Grammar<T>,
    pub(super) labels: Labels,
    pub(super) is_module: bool,
    repeated: usize,
    filled: u64,
}

impl<'g, T: Copy> Parser<'g, T> {
    pub(super) fn new(grammar: &'g Grammar<T>, labels: Labels, is_module: bool) -> Self {
        Parser { grammar, labels, is_module, repeated: 0, filled: 0 }
    }

    pub(super) fn parse(&mut self, text: &str) -> Result<Vec<Line<T>>> {
        let mut tokens = tokens::split(text, self.grammar.dialect.comment);
        tokens.retain(|token| Some(token.0) != self.grammar.dialect.idle_mark);
        let lines: Vec<&[Token<'_>]> =
            tokens.split(|token| token.is_end()).filter(|line| !line.is_empty()).collect();
        let (mut parsed, mut next) = (Vec::with_capacity(lines.len()), 0);
        // For each open `.rept` or `.if`, its first line, how often that is yet to be read, and the
        // repeated statements before this round.
        let mut repeats: Vec<(usize, i64, usize)> = Vec::new();
        while let Some(&whole) = lines.get(next) {
            next += 1;
            let refuse = |problem: &str| refusal(&text[tokens::span(text, whole)], problem);
            let (mut line, is_skipped) = (whole, repeats.last().is_some_and(|repeat| repeat.1 <= 0));
            while let [name, Token(":"), rest @ ..] = line
                && let Some(name) = name.name()
            {
                if !is_skipped {
                    let label = self.labels.define(name).ok_or_else(|| refuse("defines a label twice"))?;
                    parsed.push(Line::label(label));
                }
                line = rest;
            }
            match line {
                [] => {}
                [Token(directive @ (".ifc" | ".ifnc")), operands @ ..] => {
                    let mut sides = operands.splitn(2, |token| token.0 == ",");
                    let holds = (sides.next() == sides.next()) == (*directive == ".ifc");
                    repeats.push((next, (!is_skipped && holds).into(), self.repeated));
                }
                [Token(".else")] => {
                    let (_, count, _) = repeats.pop().ok_or_else(|| refuse("has no `.if`"))?;
                    repeats.push((
                        next,
                        (count <= 0 && repeats.last().is_none_or(|outer| outer.1 > 0)).into(),
                        self.repeated,
                    ));
                }
                [Token(directive @ (".rept" | ".if")), count @ ..] => {
                    let count = self
                        .number(count)
                        .map(|count| if *directive == ".if" { (count != 0).into() } else { count });
                    repeats.push((
                        next,
                        if is_skipped { 0 } else { count.ok_or_else(|| refuse("needs a number"))? },
                        self.repeated,
                    ));
                }
                [Token(".endr" | ".endif")] => {
                    let (first, count, before) = repeats.pop().ok_or_else(|| refuse("has nothing to end"))?;
                    if count > 1 {
                        let weight = |line: &&[Token<'_>]| tokens::span(text, line).len().div_ceil(32);
                        self.repeated += lines[first..next].iter().map(weight).sum::<usize>();
                        // Every round costs what this one did, so a refusal need not wait for them.
                        let to_come =
                            (self.repeated - before).saturating_mul(count.min(1 << 30) as usize - 2);
                        if to_come > MAX_REPEATED || self.repeated + to_come > MAX_REPEATED {
                            return Err(refuse(&format!(
                                "is past the limit of {MAX_REPEATED} repeated statements"
                            )));
                        }
                        repeats.push((first, count - 1, self.repeated));
                        next = first;
                    }
                }
                _ if is_skipped => {}
                _ => {
                    if line.contains(&Token(".")) {
                        parsed.extend(self.labels.define(".").map(Line::label));
                    }
                    parsed.push(self.line(text, line).map_err(refuse)?);
                    if self.filled > MAX_FILLED {
                        return Err(refuse(&format!("is past the limit of {MAX_FILLED} bytes of filling")));
                    }
                }
            }
        }
        if repeats.is_empty() {
            Ok(parsed)
        } else {
            Err(Error::new("inline assembly: a `.rept` or `.if` has no end"))
        }
    }

    fn line(&mut self, text: &str, line: &[Token<'_>]) -> Result<Line<T>, &'static str> {
        let mut statement = match (self.grammar.instruction(line, &mut self.labels), line) {
            (Some((row, fields)), _) => Statement::Inst(row, fields),
            (_, [name, Token("="), value @ ..])
                if !(self.grammar.dialect.is_reserved)(name.0) && self.is_module =>
            {
                self.assign(*name, value).ok_or("needs a name and a value")?
            }
            (_, [Token(name), operands @ ..]) if name.starts_with('.') => {
                self.directive(text, name, operands)?
            }
            _ => return Err("is not an instruction of this target"),
        };
        self.filled += match &statement {
            Statement::Bytes(bytes) => bytes.len() as u64,
            &Statement::Align(bytes, _) => bytes.into(),
            _ => 0,
        };
        let (whole, mut names) = (tokens::span(text, line), Vec::new());
        let mentions: defuse_mir::HashSet<u32> =
            statement.expressions().into_iter().flat_map(|value| value.mentions()).collect();
        for token in line[1..].iter().filter(|token| !mentions.is_empty() && token.0 != ".") {
            if let Some(mention) = token.name().and_then(|name| self.labels.mention(name))
                && mentions.contains(&mention)
            {
                let start = tokens::span(text, &[*token]).start - whole.start;
                names.push((start..start + token.0.len(), Expression::mention(mention)));
            }
        }
        Ok(Line { statement, text: text[whole].to_owned(), names })
    }

    /// The expression that is all of `tokens`.
    pub(super) fn expression(&mut self, mut tokens: &[Token<'_>]) -> Option<Expression> {
        Expression::parse(&mut tokens, &self.grammar.dialect, &mut self.labels).filter(|_| tokens.is_empty())
    }

    pub(super) fn number(&mut self, tokens: &[Token<'_>]) -> Option<i64> {
        self.expression(tokens)?.as_number()
    }
}
