//! The first look at the text: where each top-level entity is. Line ends mean nothing in LLVM IR, so
//! an entity runs to the start of the next, and whatever is in brackets is skipped unread.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use defuse_mir::{Error, HashMap, Module, Origin, Result};

use super::cursor::{Cursor, Name};
use super::metadata::{Node, Nodes};
use super::{Reader, at};
use crate::TargetInfo;
use crate::ir::layout::Layout;
use crate::ir::metadata::check_list_name;
use crate::ir::types::{Ty, Types};

/// A variable, an alias or a function.
#[derive(Clone, Debug)]
pub(super) struct GlobalEntry {
    pub(super) range: Range<usize>,
    /// Where a function's body starts.
    pub(super) body: Option<usize>,
}

/// What a text of LLVM IR holds, and where.
#[derive(Debug, Default)]
pub(crate) struct Outline<'a> {
    text: &'a [u8],
    triple: Option<String>,
    layout: Option<(String, Origin)>,
    source_name: Option<Cow<'a, [u8]>>,
    assembly: Vec<(Cow<'a, [u8]>, Origin)>,
    named_types: HashMap<Name<'a>, (usize, OnceLock<Ty>)>,
    /// These three hold the places of the entities' names.
    type_places: Vec<usize>,
    comdats: Vec<usize>,
    groups: Vec<usize>,
    globals: Vec<GlobalEntry>,
    nodes: Nodes,
    /// The nodes that are tuples and start with a node, as those of `!tbaa` do.
    possible_tags: Vec<u32>,
    module_flags: Option<usize>,
    debug_units: Option<usize>,
    /// From the first numbered node to the end of the last.
    node_range: Option<Range<usize>>,
}

fn is_entity_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"define"
            | b"declare"
            | b"attributes"
            | b"target"
            | b"source_filename"
            | b"module"
            | b"uselistorder"
            | b"uselistorder_bb"
    )
}

/// Whether the last entity has ended: another starts here, or the text ends.
pub(super) fn is_at_entity(cursor: &Cursor<'_>) -> bool {
    let mut ahead = *cursor;
    match cursor.peek() {
        sigil @ (b'@' | b'%' | b'$' | b'!' | b'^') => {
            let is_named = cursor.peek_second() != b'{' && !(sigil == b'!' && cursor.peek_second() == b'"');
            is_named && ahead.name(sigil).is_ok() && ahead.peek() == b'='
        }
        // The type `target("name")` is no entity.
        _ => cursor.is_at_end() || (is_entity_keyword(ahead.word()) && ahead.peek() != b'('),
    }
}

fn skip_to_entity(cursor: &mut Cursor<'_>) -> Result<()> {
    while !is_at_entity(cursor) {
        cursor.skip_item()?;
    }
    Ok(())
}

impl<'a> Outline<'a> {
    /// Finds the entities of `text`.
    ///
    /// # Errors
    /// If it is not LLVM IR text, or ends within an entity.
    pub(crate) fn scan(text: &'a [u8]) -> Result<Outline<'a>> {
        if Origin::at(text.len()) == Origin::UNKNOWN {
            return Err(Error::new("the input is past the limit of 4 GiB"));
        }
        let mut outline = Outline { text, ..Outline::default() };
        let mut cursor = Cursor::new(text, 0);
        while !cursor.is_at_end() {
            let origin = cursor.origin();
            outline.entity(&mut cursor).map_err(at(origin))?;
        }
        Ok(outline)
    }

    /// The target triple, if the text names one.
    pub(crate) fn triple(&self) -> Option<&str> {
        self.triple.as_deref()
    }

    fn entity(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let start = cursor.position();
        let sigil = cursor.peek();
        if !matches!(sigil, b'@' | b'%' | b'$' | b'!' | b'^') {
            return self.keyword_entity(cursor);
        }
        let name = cursor.name(sigil)?;
        cursor.expect(b'=')?;
        let twice = |name: &Name<'_>| Error::new(format!("`{}{name}` is defined twice", char::from(sigil)));
        match (sigil, &name) {
            (b'%', _) => {
                cursor.expect_word("type")?;
                self.type_places.push(start);
                if self.named_types.insert(name.clone(), (cursor.position(), OnceLock::new())).is_some() {
                    return Err(twice(&name));
                }
            }
            (b'$', _) => self.comdats.push(start),
            (b'!', _) => {
                cursor.eat_word("distinct");
                let content = *cursor;
                cursor.skip_node()?;
                match name {
                    Name::Number(number) => {
                        if !self.nodes.add(number, Node::at(content.position())) {
                            return Err(twice(&name));
                        }
                        self.node_range.get_or_insert(start..start).end = cursor.position();
                        self.possible_tags.extend(content.is_tuple_of_nodes().then_some(number));
                    }
                    Name::Text(text) if *text == *b"llvm.module.flags" => {
                        self.module_flags = Some(content.position())
                    }
                    Name::Text(text) if *text == *b"llvm.dbg.cu" => {
                        self.debug_units = Some(content.position())
                    }
                    Name::Text(text) => check_list_name(&text).map_err(at(Origin::at(content.position())))?,
                }
                return Ok(());
            }
            _ => {}
        }
        skip_to_entity(cursor)?;
        if sigil == b'@' {
            self.globals.push(GlobalEntry { range: start..cursor.position(), body: None });
        }
        Ok(())
    }

    fn keyword_entity(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let (start, before) = (cursor.position(), *cursor);
        match cursor.word() {
            b"define" => {
                let body = skip_definition(cursor)?;
                self.globals.push(GlobalEntry { range: start..cursor.position(), body: Some(body) });
            }
            b"declare" => {
                skip_to_entity(cursor)?;
                self.globals.push(GlobalEntry { range: start..cursor.position(), body: None });
            }
            b"attributes" => {
                self.groups.push(cursor.position());
                skip_to_entity(cursor)?;
            }
            b"source_filename" => {
                cursor.expect(b'=')?;
                self.source_name = Some(cursor.string()?);
            }
            b"target" => {
                let is_triple = cursor.eat_word("triple");
                if !is_triple {
                    cursor.expect_word("datalayout")?;
                }
                cursor.expect(b'=')?;
                let origin = cursor.origin();
                let text = Some(String::from_utf8_lossy(&cursor.string()?).into_owned())
                    .filter(|text| !text.is_empty());
                if is_triple {
                    self.triple = text;
                } else {
                    self.layout = text.map(|text| (text, origin));
                }
            }
            b"module" => {
                cursor.expect_word("asm")?;
                self.assembly.push((cursor.string()?, before.origin()));
            }
            b"uselistorder" | b"uselistorder_bb" => skip_to_entity(cursor)?,
            _ => return Err(before.expected("a function, a variable, a type or metadata")),
        }
        Ok(())
    }

    /// Reads everything but the function bodies.
    ///
    /// # Errors
    /// If that is invalid, does not fit `target`, or has something that defuse cannot compile.
    pub(crate) fn read(self, target: &TargetInfo<'_>) -> Result<Reader<'a>> {
        let layout = Layout::of_module(self.layout.as_ref(), target)?;
        let mut module = Module::new(layout.for_mir());
        module.triple = self.triple;
        module.source_name = self.source_name.map(Into::into);
        for (lines, origin) in &self.assembly {
            module.add_assembly(
                crate::ir::assembly_text(lines).map_err(|error| error.or_at(*origin))?,
                *origin,
            );
        }
        let mut reader = Reader {
            text: self.text,
            module,
            types: Types::new(layout),
            intrinsic_prefix: target.intrinsic_prefix.into(),
            named_types: self.named_types,
            groups: HashMap::default(),
            nodes: self.nodes,
            globals: HashMap::default(),
            labels: HashMap::default(),
            bodies: Vec::new(),
        };
        for place in self.type_places {
            reader.parser(place).named_type()?;
        }
        for place in self.groups {
            let (number, group) = reader.parser(place).attribute_group()?;
            reader.groups.entry(number).or_default().merge(&group);
        }
        if let Some((range, units)) = self.node_range.zip(self.debug_units) {
            reader.keep_debug_metadata(range, units)?;
        }
        reader.read_globals(&self.comdats, &self.globals)?;
        reader.read_type_tags(&self.possible_tags);
        self.module_flags.map_or(Ok(()), |place| reader.read_module_flags(place))?;
        Ok(reader)
    }
}

/// Skips what follows `define`, and returns where the body starts.
fn skip_definition(cursor: &mut Cursor<'_>) -> Result<usize> {
    for stop in [b'@', b'{'] {
        while cursor.peek() != stop {
            match cursor.peek_word() {
                b"prefix" | b"prologue" => return Err(cursor.unsupported_token()),
                _ if cursor.is_at_end() => return Err(cursor.expected("the rest of the function")),
                _ if cursor.peek() == b'!' => {
                    cursor.word_after_sigil();
                    cursor.skip_node()?;
                }
                _ => cursor.skip_item()?,
            }
        }
    }
    let body = cursor.position();
    cursor.skip_item()?;
    Ok(body)
}
