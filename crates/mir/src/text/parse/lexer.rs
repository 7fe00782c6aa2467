//! The tokens of MIR text. A line end is one, and a comment runs from `;` to it.

use std::str::FromStr;

use crate::text::spelling::{Switch, is_name_byte};
use crate::{Error, Origin, Result, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A keyword, a number, or the name of a value, a block or a slot.
    Word(&'a str),
    /// `@`, `$` or `%`, and the name after it as it is written.
    Name(u8, &'a [u8]),
    /// What is between the quotes, as it is written.
    String(&'a [u8]),
    Punctuation(u8),
    Arrow,
    LineEnd,
    /// A string that its line does not close.
    OpenString,
    End,
}

/// A place in the text, and the token that starts there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lexer<'a> {
    text: &'a [u8],
    start: usize,
    end: usize,
    pub(super) token: Token<'a>,
}

/// The first token of `rest`, and its length.
fn scan(rest: &[u8]) -> (Token<'_>, usize) {
    let name_length = |from: usize| rest[from..].iter().take_while(|&&byte| is_name_byte(byte)).count();
    let quoted = |from: usize| {
        let length = rest[from..].iter().position(|byte| matches!(byte, b'"' | b'\n'))?;
        (rest[from + length] == b'"').then(|| (&rest[from..from + length], from + length + 1))
    };
    let word = |length: usize| (Token::Word(str::from_utf8(&rest[..length]).unwrap_or_default()), length);
    match *rest {
        [] => (Token::End, 0),
        [b'\n' | b'\r', ..] => (Token::LineEnd, 1),
        [b'-', b'>', ..] => (Token::Arrow, 2),
        [b'"', ..] => {
            quoted(1).map_or((Token::OpenString, 1), |(text, length)| (Token::String(text), length))
        }
        [sigil @ (b'@' | b'$' | b'%'), b'"', ..] => {
            quoted(2).map_or((Token::OpenString, 2), |(text, length)| (Token::Name(sigil, text), length))
        }
        [sigil @ (b'@' | b'$' | b'%'), first, ..] if is_name_byte(first) => {
            (Token::Name(sigil, &rest[1..=name_length(1)]), 1 + name_length(1))
        }
        [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9', ..] => {
            let length = 1 + name_length(1);
            let has_signed_exponent = matches!(rest[length - 1..], [b'e', b'-' | b'+', ..]);
            word(if has_signed_exponent { length + 1 + name_length(length + 1) } else { length })
        }
        [first, ..] if is_name_byte(first) => word(name_length(0)),
        [other, ..] => (Token::Punctuation(other), 1),
    }
}

impl<'a> Lexer<'a> {
    /// The first token of `text` that is no line end.
    pub(super) fn new(text: &'a [u8]) -> Lexer<'a> {
        let mut lexer = Lexer { text, start: 0, end: 0, token: Token::LineEnd };
        lexer.skip_line_ends();
        lexer
    }

    pub(super) fn advance(&mut self) {
        let length_of = |from: usize, takes: fn(&u8) -> bool| {
            self.text[from..].iter().take_while(|byte| takes(byte)).count()
        };
        let mut start = self.end + length_of(self.end, |byte| matches!(byte, b' ' | b'\t'));
        if self.text.get(start) == Some(&b';') {
            start += length_of(start, |byte| !matches!(byte, b'\n' | b'\r'));
        }
        let (token, length) = scan(&self.text[start..]);
        (self.token, self.start, self.end) = (token, start, start + length);
    }

    pub(super) fn origin(&self) -> Origin {
        Origin::at(self.start)
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Error {
        Error::at(self.origin(), message)
    }

    /// The next token as it is written, for a message.
    pub(super) fn shown(&self) -> String {
        self.text[self.start..self.end.min(self.start + 80)].escape_ascii().to_string().replace("\\\"", "\"")
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        self.error(match self.token {
            Token::End => format!("expected {what}, but the input ends here"),
            Token::LineEnd => format!("expected {what}, but the line ends here"),
            Token::OpenString => "this string has no end".into(),
            _ => format!("expected {what}, found `{}`", self.shown()),
        })
    }

    /// Takes the next token if `meaning` has one for it.
    pub(super) fn take<T>(&mut self, meaning: impl FnOnce(Token<'a>) -> Option<T>) -> Option<T> {
        meaning(self.token).inspect(|_| self.advance())
    }

    pub(super) fn eat(&mut self, token: Token<'_>) -> bool {
        self.take(|next| (next == token).then_some(())).is_some()
    }

    pub(super) fn eat_mark(&mut self, mark: u8) -> bool {
        self.eat(Token::Punctuation(mark))
    }

    pub(super) fn expect_mark(&mut self, mark: u8) -> Result<()> {
        if self.eat_mark(mark) { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(mark)))) }
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.eat(Token::Word(word))
    }

    /// Takes the next token if it is a word that `meaning` has one for.
    pub(super) fn word<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        self.take(|token| if let Token::Word(word) = token { meaning(word) } else { None })
    }

    pub(super) fn expect_word<T>(
        &mut self,
        what: &str,
        meaning: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T> {
        self.word(meaning).ok_or_else(|| self.expected(what))
    }

    pub(super) fn keyword<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.word(|word| table.iter().find(|entry| entry.0 == word).map(|entry| entry.1))
    }

    /// Sets the field of `owner` that the next word stands for, and says whether there is one.
    pub(super) fn switch<T>(&mut self, table: &[Switch<T>], owner: &mut T) -> bool {
        self.word(|word| table.iter().find(|switch| switch.word == word))
            .map(|switch| (switch.set)(owner))
            .is_some()
    }

    /// The number in a word such as `v7`, whose `prefix` is `v`.
    pub(super) fn numbered(&mut self, prefix: &str) -> Option<u32> {
        self.word(|word| word.strip_prefix(prefix)?.parse().ok())
    }

    pub(super) fn optional_number<T: FromStr>(&mut self) -> Option<T> {
        self.word(|word| word.parse().ok())
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Result<T> {
        self.optional_number()
            .ok_or_else(|| self.expected(&format!("a number that fits in {}", std::any::type_name::<T>())))
    }

    /// The `+8` or `-8` after an address, or zero.
    pub(super) fn offset(&mut self) -> Result<i64> {
        if matches!(self.token, Token::Word(word) if word.starts_with(['+', '-'])) {
            self.number()
        } else {
            Ok(0)
        }
    }

    /// An alignment in bytes, as a power of two.
    pub(super) fn alignment(&mut self) -> Result<u8> {
        self.expect_word("a power of two, up to 4294967296", |word| {
            let bytes =
                word.parse::<u64>().ok().filter(|&bytes| bytes.is_power_of_two() && bytes <= 1 << 32)?;
            Some(bytes.trailing_zeros() as u8)
        })
    }

    pub(super) fn string(&mut self) -> Result<Vec<u8>> {
        let Token::String(raw) = self.token else { return Err(self.expected("a string")) };
        self.unescape(raw)
    }

    pub(super) fn utf8_string(&mut self) -> Result<String> {
        let start = *self;
        String::from_utf8(self.string()?).map_err(|_| start.error("this string must be UTF-8"))
    }

    /// The name after `sigil`.
    pub(super) fn name(&mut self, sigil: u8) -> Result<Vec<u8>> {
        match self.token {
            Token::Name(found, raw) if found == sigil => self.unescape(raw),
            _ => Err(self.expected(&format!("a name that starts with `{}`", char::from(sigil)))),
        }
    }

    /// Takes the next token, whose text is `raw`.
    fn unescape(&mut self, raw: &[u8]) -> Result<Vec<u8>> {
        let mut pieces = raw.split(|&byte| byte == b'\\');
        let mut bytes = pieces.next().unwrap_or_default().to_vec();
        for piece in pieces {
            let digit = |index: usize| char::from(*piece.get(index)?).to_digit(16);
            let (high, low) = digit(0)
                .zip(digit(1))
                .ok_or_else(|| self.error("two hexadecimal digits must follow each `\\`"))?;
            bytes.push((high << 4 | low) as u8);
            bytes.extend(&piece[2..]);
        }
        self.advance();
        Ok(bytes)
    }

    /// A type, if one comes next.
    pub(super) fn optional_type(&mut self) -> Result<Option<Type>> {
        let start = *self;
        if !self.eat_mark(b'<') {
            return self.scalar_type();
        }
        let lanes: u32 = self.number()?;
        self.expect_word("`x`", |word| (word == "x").then_some(()))?;
        let lane = self.scalar_type()?.ok_or_else(|| self.expected("the type of a lane"))?;
        self.expect_mark(b'>')?;
        if !(1..=Type::MAX_LANES).contains(&lanes) || lanes * lane.bits() > Type::MAX_BITS {
            let (lanes, bits) = (Type::MAX_LANES, Type::MAX_BITS);
            return Err(
                start.error(format!("this vector is past the limit of 1 to {lanes} lanes and {bits} bits"))
            );
        }
        Ok(Some(lane.vector(lanes)))
    }

    fn scalar_type(&mut self) -> Result<Option<Type>> {
        const FLOATS: &[(&str, Type)] = &[
            ("f16", Type::F16),
            ("bf16", Type::BF16),
            ("f32", Type::F32),
            ("f64", Type::F64),
            ("f128", Type::F128),
            ("f64x2", Type::F64X2),
        ];
        let start = *self;
        match self.numbered("i") {
            Some(bits @ 1..=Type::MAX_BITS) => Ok(Some(Type::int(bits))),
            Some(_) => {
                Err(start
                    .error(format!("this is past the limit: integers have 1 to {} bits", Type::MAX_BITS)))
            }
            None => Ok(self.keyword(FLOATS)),
        }
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        self.optional_type()?.ok_or_else(|| self.expected("a type"))
    }

    /// The items of a list in round brackets, if one comes next.
    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        if self.eat_mark(b'(') && !self.eat_mark(b')') {
            items.push(item(self)?);
            while self.eat_mark(b',') {
                items.push(item(self)?);
            }
            self.expect_mark(b')')?;
        }
        Ok(items)
    }

    pub(super) fn is_at_line_end(&self) -> bool {
        matches!(self.token, Token::LineEnd | Token::End)
    }

    fn skip_line_ends(&mut self) {
        while self.eat(Token::LineEnd) {}
    }

    /// Goes from the end of a line to the start of the next that is not empty.
    pub(super) fn end_line(&mut self) -> Result<()> {
        if !self.is_at_line_end() {
            return Err(self.expected("the end of the line"));
        }
        self.skip_line_ends();
        Ok(())
    }

    /// Goes to the start of the next line that is not empty, and returns the last token of this one.
    pub(super) fn skip_line(&mut self) -> Token<'a> {
        let mut last = self.token;
        while !self.is_at_line_end() {
            last = self.token;
            self.advance();
        }
        self.skip_line_ends();
        last
    }
}
