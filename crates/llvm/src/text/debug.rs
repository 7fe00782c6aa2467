//! Debug metadata. The module keeps the text of its nodes, and one is parsed when it is asked for.

use std::ops::Range;

use defuse_mir::debug::{self, Datum, Field, Kind, NodeId, Source, Traits};
use defuse_mir::{Error, Origin, Result};

use super::Reader;
use super::cursor::Cursor;
use super::metadata::Nodes;
use crate::ir::debug::{constant_named, field_named, kind_named, trait_named};

/// A node that is written out inside another has this plus its offset for a number.
const FIRST_INLINE: u32 = 1 << 31;

#[derive(Debug)]
struct DebugText {
    /// The stretch of the input that has all numbered nodes.
    text: Box<[u8]>,
    /// Where that starts in the input.
    start: usize,
    nodes: Nodes,
}

impl Reader<'_> {
    /// Gives the module the nodes in `range`, and the units that the list at `units` names.
    pub(super) fn keep_debug_metadata(&mut self, range: Range<usize>, units: usize) -> Result<()> {
        if range.len() >= FIRST_INLINE as usize || self.nodes.numbers().any(|number| number >= FIRST_INLINE) {
            return Err(Error::new("the metadata is past the limit of 2 GiB, or has a number past 2^31"));
        }
        let listed = Cursor::new(self.text, units).debug_node()?.fields;
        let debug = &mut self.module.debug;
        debug.units = listed.iter().filter_map(|field| field.1.as_node()).collect();
        let (start, nodes) = (range.start, self.nodes.clone());
        debug.source = Some(Box::new(DebugText { text: self.text[range].into(), start, nodes }));
        Ok(())
    }
}

impl DebugText {
    fn cursor(&self, id: NodeId) -> Option<Cursor<'_>> {
        let offset = match id.0.checked_sub(FIRST_INLINE) {
            Some(offset) => offset as usize,
            None => self.nodes.get(id.0)?.position as usize - self.start,
        };
        (offset < self.text.len()).then(|| Cursor::new(&self.text, offset))
    }
}

impl Source for DebugText {
    fn node(&self, id: NodeId) -> Result<debug::Node<'_>> {
        self.cursor(id).ok_or_else(|| debug::undefined(id))?.debug_node().map_err(|error| {
            let origin = error.origin().offset().map_or(Origin::UNKNOWN, |at| Origin::at(self.start + at));
            Error::at(origin, error.message())
        })
    }

    fn roots(&self) -> Vec<NodeId> {
        let is_root = |&id: &NodeId| {
            self.cursor(id).is_some_and(|mut cursor| {
                !matches!(kind_named(cursor.word_after_sigil()), Kind::List | Kind::Other)
            })
        };
        self.nodes.numbers().map(NodeId).filter(is_root).collect()
    }
}

impl<'a> Cursor<'a> {
    /// The node that is written out here.
    fn debug_node(mut self) -> Result<debug::Node<'a>> {
        let kind = kind_named(self.word_after_sigil());
        let (mut fields, mut traits) = (Vec::with_capacity(8), Traits::empty());
        let [open, close] = if kind == Kind::List { *b"{}" } else { *b"()" };
        self.expect(open)?;
        let mut is_first = true;
        while kind != Kind::Other && self.has_item(std::mem::take(&mut is_first), close)? {
            if matches!(kind, Kind::List | Kind::Expression) {
                fields.push((Field::Item, self.datum(close)?));
                continue;
            }
            let name = self.word();
            self.expect(b':')?;
            match (field_named(name), name) {
                (Some(field), _) => fields.push((field, self.datum(close)?)),
                (None, b"flags" | b"spFlags") if kind != Kind::Unit => {
                    traits |= trait_named(self.word());
                    while self.eat(b'|') {
                        traits |= trait_named(self.word());
                    }
                }
                _ if self.eat_word("true") => traits |= trait_named(name),
                _ => self.skip_datum(close)?,
            }
        }
        fields.extend((!traits.is_empty()).then(|| (Field::Traits, Datum::Number(traits.bits().into()))));
        Ok(debug::Node::new(kind, fields))
    }

    /// What a field holds. A value of the program, other than a number, reads as null.
    #[inline]
    fn datum(&mut self, close: u8) -> Result<Datum<'a>> {
        if let Some(number) = self.numbered(b'!') {
            return Ok(Datum::Node(NodeId(number)));
        }
        if let Some(number) = self.small_number(0) {
            return Ok(Datum::Number(number as i64));
        }
        if self.peek() == b'!' && self.peek_second() != b'"' {
            let id = NodeId(FIRST_INLINE | self.position() as u32);
            return self.skip_node().map(|()| Datum::Node(id));
        }
        if self.eat(b'!') || self.peek() == b'"' {
            return self.string().map(Datum::Text);
        }
        // An operand of a list has its type first.
        if self.peek() == b'i' {
            self.small_number(1);
        }
        let word = self.peek_word();
        let number = constant_named(word)
            .or_else(|| str::from_utf8(word).ok()?.parse::<i128>().ok().map(|number| number as i64));
        self.skip_datum(close)?;
        Ok(match number {
            Some(number) => Datum::Number(number),
            None if word.starts_with(b"DW_") => Datum::Text(word.into()),
            None => Datum::Null,
        })
    }

    fn skip_datum(&mut self, close: u8) -> Result<()> {
        while self.peek() != b',' && self.peek() != close {
            self.skip_item()?;
        }
        Ok(())
    }
}
