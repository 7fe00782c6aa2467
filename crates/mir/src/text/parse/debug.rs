//! Reading debug metadata.

use super::lexer::{Lexer, Token};
use crate::Result;
use crate::debug::{Datum, Field, Kind, Node, NodeId};

impl Lexer<'_> {
    /// `!7`.
    pub(super) fn node_id(&mut self) -> Result<NodeId> {
        self.expect_mark(b'!')?;
        self.number().map(NodeId)
    }

    pub(super) fn optional_node_id(&mut self) -> Result<Option<NodeId>> {
        (self.token == Token::Punctuation(b'!')).then(|| self.node_id()).transpose()
    }

    /// A node's kind and fields, up to the end of the line.
    pub(super) fn node(&mut self) -> Result<Node<'static>> {
        let mut node = Node::new(self.expect_word("a kind of node", Kind::from_name)?, Vec::new());
        while !self.is_at_line_end() {
            let field = self.word(Field::from_name).unwrap_or(Field::Item);
            let datum = match self.token {
                Token::Punctuation(b'!') => Datum::Node(self.node_id()?),
                Token::String(_) => Datum::Text(self.string()?.into()),
                Token::Word("null") => {
                    self.advance();
                    Datum::Null
                }
                _ => Datum::Number(self.number()?),
            };
            node.fields.push((field, datum));
        }
        Ok(node)
    }
}
