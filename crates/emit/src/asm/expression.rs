//! Expressions of numbers, labels and symbols, with the GNU assembler's operators.

use std::fmt;

use defuse_mir::{Module, Result, Symbol};
use smallvec::{SmallVec, smallvec};

use super::Dialect;
use super::labels::Labels;
use super::tokens::Token;
use crate::{Addresses, Label, symbol_name};

/// How deeply brackets and signs may nest.
const MAX_DEPTH: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Number(i64),
    Label(u32),
    /// A label of module assembly in the same section, its symbol, and whether branches to it are the linker's.
    Defined(u32, Symbol, bool),
    Symbol(Symbol, i64),
    /// A name whose meaning is not known yet.
    Mention(u32),
    /// The operator that starts with this mark, applied to the two values before it.
    Operator(u8),
}

/// An expression, in postfix order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression(SmallVec<[Term; 1]>);

/// The value of an [`Expression`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resolved {
    /// A number.
    Number(i64),
    /// A place in the function, by its offset.
    Place(i64),
    /// The address of a symbol, plus a number.
    Address(Symbol, i64),
    /// The same, less the address of the function.
    Distance(Symbol, i64),
}

impl Expression {
    /// The number `number`.
    pub fn number(number: i64) -> Expression {
        Expression(smallvec![Term::Number(number)])
    }

    /// The place of the label with this number.
    pub fn label(label: u32) -> Expression {
        Expression(smallvec![Term::Label(label)])
    }

    /// The labels that it depends on.
    pub fn labels(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().filter_map(|term| match *term {
            Term::Label(label) | Term::Defined(label, ..) => Some(label),
            _ => None,
        })
    }

    pub(super) fn mention(mention: u32) -> Expression {
        Expression(smallvec![Term::Mention(mention)])
    }

    pub(super) fn mentions(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().filter_map(|term| if let Term::Mention(name) = *term { Some(name) } else { None })
    }

    pub(super) fn is_linked(&self) -> bool {
        self.0.iter().any(|term| matches!(term, Term::Defined(.., true)))
    }

    /// Like [`Expression::evaluate`], with the labels of module assembly as symbols.
    pub(super) fn by_symbols(&self, offset_of: impl Fn(u32) -> u32) -> Option<Resolved> {
        let far = |term: &Term| {
            if let Term::Defined(_, symbol, _) = *term { Term::Symbol(symbol, 0) } else { *term }
        };
        Expression(self.0.iter().map(far).collect()).evaluate(offset_of)
    }

    /// The text of one resolved name.
    pub(super) fn spelt(&self, module: &Module, labels: &Addresses) -> impl fmt::Display {
        fmt::from_fn(move |out| match self.0[..] {
            [Term::Label(label)] => write!(out, "{}", labels.name(Label(label))),
            [Term::Symbol(symbol, 0)] => write!(out, "{}", symbol_name(module, symbol)),
            [Term::Symbol(symbol, offset)] => write!(out, "({}{offset:+})", symbol_name(module, symbol)),
            _ => unreachable!("a name in a function is a label or a symbol"),
        })
    }

    /// The label, if it is just one.
    pub fn as_label(&self) -> Option<u32> {
        self.labels().next().filter(|_| self.0.len() == 1)
    }

    /// The value, if it is a number that depends on no label.
    pub fn as_number(&self) -> Option<i64> {
        match self.evaluate(|_| 0)? {
            Resolved::Number(number) if self.labels().next().is_none() => Some(number),
            _ => None,
        }
    }

    /// The value, given the offsets of labels. There is none if it divides by zero, or does more
    /// with an address than add a number to it or take the distance of two places.
    pub fn evaluate(&self, offset_of: impl Fn(u32) -> u32) -> Option<Resolved> {
        let mut stack = SmallVec::<[Resolved; 4]>::new();
        for &term in &self.0 {
            let value = match term {
                Term::Number(number) => Resolved::Number(number),
                Term::Label(label) | Term::Defined(label, ..) => Resolved::Place(offset_of(label).into()),
                Term::Symbol(symbol, offset) => Resolved::Address(symbol, offset),
                Term::Mention(_) => return None,
                Term::Operator(mark) => stack.pop().and_then(|right| apply(mark, stack.pop()?, right))?,
            };
            stack.push(value);
        }
        stack.pop()
    }

    pub(super) fn resolve(&mut self, meaning: impl Fn(u32) -> Result<Term>) -> Result<()> {
        for term in &mut self.0 {
            if let Term::Mention(name) = *term {
                *term = meaning(name)?;
            }
        }
        Ok(())
    }

    /// Takes the longest expression from the start of `tokens`.
    pub(super) fn parse(
        tokens: &mut &[Token<'_>],
        dialect: &Dialect,
        labels: &mut Labels,
    ) -> Option<Expression> {
        let mut parser = Parser { tokens, dialect, labels, terms: SmallVec::new() };
        parser.binary(0, 0).map(|()| Expression(parser.terms))
    }
}

fn apply(mark: u8, left: Resolved, right: Resolved) -> Option<Resolved> {
    use Resolved::*;
    Some(match (mark, left, right) {
        (b'-', _, Number(b)) => return apply(b'+', left, Number(b.wrapping_neg())),
        (b'+', Place(a), Number(b)) | (b'+', Number(b), Place(a)) => Place(a.wrapping_add(b)),
        (b'+', Address(symbol, a), Number(b)) | (b'+', Number(b), Address(symbol, a)) => {
            Address(symbol, a.wrapping_add(b))
        }
        (b'+', Distance(symbol, a), Number(b)) => Distance(symbol, a.wrapping_add(b)),
        (b'-', Address(symbol, a), Place(b)) => Distance(symbol, a.wrapping_sub(b)),
        (b'-', Place(a), Place(b)) => Number(a.wrapping_sub(b)),
        (_, Number(a), Number(b)) => Number(match mark {
            b'+' => a.wrapping_add(b),
            b'*' => a.wrapping_mul(b),
            b'/' => a.checked_div(b)?,
            b'%' => a.checked_rem(b)?,
            b'<' => a.checked_shl(b.try_into().ok()?)?,
            b'>' => (a as u64).checked_shr(b.try_into().ok()?)? as i64,
            b'&' => a & b,
            b'|' => a | b,
            _ => a ^ b,
        }),
        _ => return None,
    })
}

struct Parser<'p, 's, 't> {
    tokens: &'p mut &'s [Token<'t>],
    dialect: &'p Dialect,
    labels: &'p mut Labels,
    terms: SmallVec<[Term; 1]>,
}

impl Parser<'_, '_, '_> {
    /// Operands, and the operators between them that bind tighter than `floor`.
    fn binary(&mut self, floor: u8, depth: u32) -> Option<()> {
        self.operand(depth)?;
        loop {
            let (strength, length) = match **self.tokens {
                [Token("<"), Token("<"), ..] | [Token(">"), Token(">"), ..] => (3, 2),
                [Token("*" | "/" | "%"), ..] => (3, 1),
                [Token("&" | "|" | "^"), ..] => (2, 1),
                [Token("+" | "-"), ..] => (1, 1),
                _ => (0, 0),
            };
            if strength <= floor {
                return Some(());
            }
            let mark = self.tokens.split_off(..length)?[0].0.as_bytes()[0];
            self.binary(strength, depth)?;
            self.terms.push(Term::Operator(mark));
        }
    }

    fn operand(&mut self, depth: u32) -> Option<()> {
        let token = *self.tokens.split_off_first().filter(|_| depth < MAX_DEPTH)?;
        match token.0 {
            "+" => self.operand(depth + 1)?,
            sign @ ("-" | "~") => {
                self.terms.push(Term::Number(-i64::from(sign == "~")));
                self.operand(depth + 1)?;
                self.terms.push(Term::Operator(b'-'));
            }
            "(" => {
                self.binary(0, depth + 1)?;
                self.tokens.split_off_first().filter(|token| token.0 == ")")?;
            }
            "%" => self.terms.push(Term::Number((self.dialect.constant)(self.tokens.split_off_first()?.0)?)),
            word if (self.dialect.is_reserved)(word) => return None,
            "." if self.labels.dot_offset != 0 => {
                let offset = Term::Number(self.labels.dot_offset);
                self.terms.extend([Term::Mention(self.labels.mention(".")?), offset, Term::Operator(b'+')]);
            }
            word => {
                let number =
                    literal(word).or_else(|| (self.dialect.constant)(word)).or(self.labels.assigned(word));
                self.terms.push(
                    number
                        .map(Term::Number)
                        .or_else(|| self.labels.mention(token.name()?).map(Term::Mention))?,
                );
            }
        }
        Some(())
    }
}

/// The number that `word` spells, as in C.
fn literal(word: &str) -> Option<i64> {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|number| number as i64)
}
