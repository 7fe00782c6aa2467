//! The tokens of assembly: words, strings, and single marks.

use std::ops::Range;

/// One token, as a part of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Token<'t>(pub(super) &'t str);

impl<'t> Token<'t> {
    /// Whether it ends a statement.
    pub(super) fn is_end(self) -> bool {
        matches!(self.0, "\n" | ";")
    }

    /// What is between its quotes, if it is a string.
    pub(super) fn inside(self) -> Option<&'t str> {
        self.0.strip_prefix('"')?.strip_suffix('"')
    }

    /// The word that it is, or the name in its quotes.
    pub(super) fn name(self) -> Option<&'t str> {
        let quoted = self.inside().filter(|name| !name.is_empty() && !name.contains(['\\', '\0']));
        self.0.starts_with(is_in_word).then_some(self.0).or(quoted)
    }

    /// The bytes of a string with C's escapes.
    pub(super) fn bytes(self) -> Option<Vec<u8>> {
        let (mut rest, mut bytes) = (self.inside()?, Vec::new());
        while let Some((plain, escape)) = rest.split_once('\\') {
            bytes.extend(plain.bytes());
            let (digits, radix, most) = escape.strip_prefix('x').map_or((escape, 8, 3), |hex| (hex, 16, 2));
            let count = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            if count == 0 {
                bytes.push(b"\x08\x0c\n\r\t\"\\"["bfnrt\"\\".find(escape.chars().next()?)?]);
                rest = &escape[1..];
            } else {
                bytes.push(u8::from_str_radix(&digits[..count], radix).ok()?);
                rest = &digits[count..];
            }
        }
        bytes.extend(rest.bytes());
        Some(bytes)
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.' | '$')
}

/// The length of the string that `text` starts with. One without an end takes its line.
fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let is_last = |letter| {
        let was_escaped = is_escaped;
        is_escaped = letter == '\\' && !was_escaped;
        letter == '\n' || letter == '"' && !was_escaped
    };
    text.chars()
        .map(is_last)
        .zip(text.char_indices())
        .find(|found| found.0)
        .map_or(text.len(), |found| found.1.0 + 1)
}

/// The tokens of `text`, without C's comments and those that start with `comment`.
pub(super) fn split(mut text: &str, comment: Option<char>) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start_matches([' ', '\t', '\r']);
        let Some(first) = text.chars().next() else { return tokens };
        let length = if let Some(inside) = text.strip_prefix("/*") {
            inside.find("*/").map_or(text.len(), |end| end + 4)
        } else if Some(first) == comment || text.starts_with("//") {
            text.find('\n').unwrap_or(text.len())
        } else {
            let length = match first {
                '"' => string_length(text),
                _ => text.find(|letter| !is_in_word(letter)).unwrap_or(text.len()).max(first.len_utf8()),
            };
            tokens.push(Token(&text[..length]));
            length
        };
        text = &text[length..];
    }
}

/// The stretch of `text` that `tokens` cover.
pub(super) fn span(text: &str, tokens: &[Token<'_>]) -> Range<usize> {
    let offset = |token: &Token<'_>| token.0.as_ptr().addr() - text.as_ptr().addr();
    tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| offset(first)..offset(last) + last.0.len())
}
