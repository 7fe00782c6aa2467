//! The words and signs of the source.

use defuse::mir::{Error, Origin, Result};

pub(crate) struct Tokens<'s> {
    source: &'s str,
    rest: &'s str,
}

impl<'s> Tokens<'s> {
    pub(crate) fn new(source: &'s str) -> Tokens<'s> {
        Tokens { source, rest: source.trim_start() }
    }

    /// The place of the next token.
    pub(crate) fn origin(&self) -> Origin {
        Origin::at(self.source.len() - self.rest.len())
    }

    /// The next token, which is empty at the end.
    pub(crate) fn peek(&self) -> &'s str {
        let word = self.rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(self.rest.len());
        let sign =
            if self.rest.starts_with("==") { 2 } else { self.rest.chars().next().map_or(0, char::len_utf8) };
        &self.rest[..word.max(sign)]
    }

    pub(crate) fn take(&mut self) -> &'s str {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        token
    }

    pub(crate) fn accept(&mut self, token: &str) -> bool {
        self.peek() == token && !self.take().is_empty()
    }

    pub(crate) fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(Error::at(self.origin(), format!("expected `{token}`"))) }
    }

    pub(crate) fn name(&mut self) -> Result<&'s str> {
        let is_name = self.peek().starts_with(char::is_alphabetic);
        if is_name { Ok(self.take()) } else { Err(Error::at(self.origin(), "expected a name")) }
    }
}
