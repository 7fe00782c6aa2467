//! The tokens of assembly: words, and single marks.

/// One token, as a part of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Token<'t>(pub(super) &'t str);

impl Token<'_> {
    /// Whether it ends a statement.
    pub(super) fn is_end(self) -> bool {
        matches!(self.0, "\n" | ";")
    }

    pub(super) fn is_word(self) -> bool {
        self.0.starts_with(is_in_word)
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.' | '$')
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
            let length = text.find(|letter| !is_in_word(letter)).unwrap_or(text.len()).max(first.len_utf8());
            tokens.push(Token(&text[..length]));
            length
        };
        text = &text[length..];
    }
}

/// The start of the stretch of `text` that `tokens` cover, for a message.
pub(super) fn quote(text: &str, tokens: &[Token<'_>]) -> String {
    let offset = |token: &Token<'_>| token.0.as_ptr().addr() - text.as_ptr().addr();
    let ends = tokens.first().zip(tokens.last());
    let stretch = ends.map_or("", |(first, last)| &text[offset(first)..offset(last) + last.0.len()]);
    stretch.chars().take(80).flat_map(char::escape_debug).collect()
}
