//! A parser of instructions, made from the syntax that a target's table prints them with.
//!
//! In such a syntax, `{%name}` is a field that holds one word, such as a register, and `{name}` is
//! one that holds an expression. A field that comes twice holds the same both times.

use super::Expression;
use super::labels::Labels;
use super::tokens::{self, Token};

/// What stands in each field of an instruction. A word is the number that its [`Dialect`] gives.
pub type Fields = Vec<(&'static str, Expression)>;

/// What a target's assembly has besides the syntax of its instructions.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Dialect {
    /// What starts a comment, besides `//` and `/*`.
    pub comment: Option<char>,
    /// Given the name of a field of one word and a word, the number that it means there.
    pub word: fn(&str, &str) -> Option<i64>,
    /// Whether a word cannot be a label or a symbol, as that of a register cannot.
    pub is_reserved: fn(&str) -> bool,
}

impl Dialect {
    /// Describes a dialect; see the fields.
    pub const fn new(
        comment: Option<char>,
        word: fn(&str, &str) -> Option<i64>,
        is_reserved: fn(&str) -> bool,
    ) -> Dialect {
        Dialect { comment, word, is_reserved }
    }
}

/// A part of an instruction's syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// This text.
    Text(&'static str),
    /// The field of one word with this name.
    Word(&'static str),
    /// The field of an expression with this name.
    Expression(&'static str),
}

/// The parts of `syntax`, for a target to print an instruction by.
pub fn pieces(syntax: &'static str) -> impl Iterator<Item = Piece> {
    syntax.split(['{', '}']).enumerate().map(|(index, part)| match (index % 2, part.strip_prefix('%')) {
        (0, _) => Piece::Text(part),
        (_, Some(name)) => Piece::Word(name),
        (_, None) => Piece::Expression(part),
    })
}

/// The instructions that a target's inline assembly may have, each as a `T`.
#[derive(Debug)]
pub struct Grammar<T> {
    pub(super) dialect: Dialect,
    /// Each with its syntax, in which a text is one token.
    rows: Vec<(T, Vec<Piece>)>,
}

impl<T: Copy> Grammar<T> {
    /// The grammar of `rows` and their syntaxes. Of two that fit a statement, the first is taken.
    pub fn new(dialect: Dialect, rows: impl IntoIterator<Item = (T, &'static str)>) -> Grammar<T> {
        let by_token = |piece| match piece {
            Piece::Text(text) => {
                tokens::split(text, None).into_iter().map(|token| Piece::Text(token.0)).collect()
            }
            field => vec![field],
        };
        let rows = rows.into_iter().map(|(row, syntax)| (row, pieces(syntax).flat_map(by_token).collect()));
        Grammar { dialect, rows: rows.collect() }
    }

    pub(super) fn instruction(&self, line: &[Token<'_>], labels: &mut Labels) -> Option<(T, Fields)> {
        let mut candidates = self.rows.iter().filter(|row| may_fit(&row.1, line));
        candidates.find_map(|(row, syntax)| Some((*row, self.fields(syntax, line, labels)?)))
    }

    fn fields(&self, syntax: &[Piece], mut line: &[Token<'_>], labels: &mut Labels) -> Option<Fields> {
        let mut fields = Fields::new();
        for &piece in syntax {
            let (name, value) = match piece {
                Piece::Text(text) => {
                    line.split_off_first().filter(|token| token.0 == text)?;
                    continue;
                }
                Piece::Word(name) => {
                    (name, Expression::number((self.dialect.word)(name, line.split_off_first()?.0)?))
                }
                Piece::Expression(name) => (name, Expression::parse(&mut line, &self.dialect, labels)?),
            };
            match fields.iter().find(|field| field.0 == name) {
                Some(earlier) => (earlier.1 == value).then_some(())?,
                None => fields.push((name, value)),
            }
        }
        line.is_empty().then_some(fields)
    }
}

/// Whether the texts before the first expression are in `line`: a quick test that most rows fail.
fn may_fit(syntax: &[Piece], line: &[Token<'_>]) -> bool {
    let mut fixed = syntax.iter().take_while(|piece| !matches!(piece, Piece::Expression(_))).zip(line);
    fixed.all(|(piece, token)| !matches!(piece, Piece::Text(text) if *text != token.0))
}
