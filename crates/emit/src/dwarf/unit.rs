//! One compilation unit: its root, its files, and the bookkeeping that its entries share.
//!
//! A node gets its entry when something first refers to it, and is filled in later from a queue, so
//! cycles and long chains of types need no recursion.

use std::collections::VecDeque;

use defuse_mir::debug::{DebugInfo, Field, Kind, Node, NodeId};
use defuse_mir::{Error, HashMap, Module, Result};
use gimli::write::{
    AttributeValue as Value, FileId, LineProgram, LineString, StringTable, Unit, UnitEntryId as Id,
};
use gimli::{DwAt, DwTag, Encoding, LineEncoding, constants as dw};

use super::globals::Homes;
use super::{Files, Style};
use crate::debug::FULL_DETAIL;

/// The most entries that may lie within each other. gimli recurses on this.
const MAX_DEPTH: usize = 1000;

pub(super) struct Builder<'a> {
    pub(super) module: &'a Module,
    pub(super) debug: &'a DebugInfo,
    pub(super) style: Style,
    pub(super) unit: Unit,
    /// Whether types and variables are described.
    pub(super) is_full: bool,
    strings: &'a mut StringTable,
    directory: Vec<u8>,
    file_ids: HashMap<NodeId, FileId>,
    /// The files in the order of their numbers, the unit's own first.
    file_order: defuse_mir::IndexMap<FileId, ()>,
    files: Files,
    /// The entry that stands for each node.
    pub(super) entries: HashMap<NodeId, Id>,
    /// Entries to fill in, each with its parent unless the node's scope decides that.
    queue: VecDeque<(NodeId, Id, Option<Id>)>,
    /// The entries that describe functions as such, for their inlined copies to refer to.
    pub(super) originals: HashMap<NodeId, super::functions::Original>,
    /// The functions that have code of their own in the unit.
    pub(super) compiled: defuse_mir::HashSet<NodeId>,
    /// For each local variable one of its entries, for the lengths of arrays to refer to.
    pub(super) locals: HashMap<NodeId, Id>,
}

/// `text` up to a zero byte, which would end it in the file.
fn terminated(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// The directory and the name of `file`.
fn path_of(file: Option<&Node<'_>>) -> [Vec<u8>; 2] {
    let [directory, name] = [Field::Directory, Field::Name]
        .map(|field| file.map_or(&[][..], |file| terminated(file.text(field))));
    [directory.to_vec(), if name.is_empty() { b"<unknown>".to_vec() } else { name.to_vec() }]
}

impl<'a> Builder<'a> {
    pub(super) fn new(
        module: &'a Module,
        id: NodeId,
        encoding: Encoding,
        style: Style,
        strings: &'a mut StringTable,
    ) -> Result<Builder<'a>> {
        let debug = &module.debug;
        let node = debug.node(id)?;
        let [directory, name] =
            path_of(node.link(Field::File).map(|file| debug.node(file)).transpose()?.as_ref());
        // An assembler numbers files from 1, as DWARF 4 does.
        let of_lines = Encoding { version: if style.is_text { 4 } else { encoding.version }, ..encoding };
        let [start, own] = [&directory, &name].map(|text| LineString::String(text.clone()));
        let mut lines = LineProgram::new(of_lines, LineEncoding::default(), start, None, own.clone(), None);
        let own = lines.add_file(own, lines.default_directory(), None);
        let (file_ids, entries, queue, originals, compiled, locals) = Default::default();
        let mut builder = Builder {
            module,
            debug,
            style,
            unit: Unit::new(encoding, lines),
            is_full: style.has_variables && node.number(Field::Detail) == FULL_DETAIL,
            strings,
            directory: directory.clone(),
            file_ids,
            file_order: [(own, ())].into_iter().collect(),
            files: Files {
                paths: Vec::from_iter(style.is_text.then(|| name.clone())),
                numbers: HashMap::default(),
            },
            entries,
            queue,
            originals,
            compiled,
            locals,
        };
        let root = builder.unit.root();
        builder.set_text(root, dw::DW_AT_producer, node.text(Field::Producer));
        builder.set_number(root, dw::DW_AT_language, node.number(Field::Language));
        builder.set_text(root, dw::DW_AT_name, &name);
        builder.set_text(root, dw::DW_AT_comp_dir, &directory);
        Ok(builder)
    }

    /// Adds what the unit `id` lists: variables, types that nothing need use, and imports.
    pub(super) fn add_contents(&mut self, id: NodeId, homes: &Homes) -> Result<()> {
        if !self.is_full {
            return Ok(());
        }
        let (debug, node) = (self.debug, self.debug.node(id)?);
        self.add_globals(node.link(Field::Globals), homes)?;
        for field in [Field::Enums, Field::Retained, Field::Imports] {
            debug
                .items(node.link(field))?
                .filter_map(|item| item.as_node())
                .for_each(|item| _ = self.entry(item));
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<(Unit, Files)> {
        while let Some((node, id, parent)) = self.queue.pop_front() {
            self.fill(node, id, parent)?;
        }
        let mut level = vec![self.unit.root()];
        for _ in 0..MAX_DEPTH {
            level = level.iter().flat_map(|&id| self.unit.get(id).children()).copied().collect();
            if level.is_empty() {
                return Ok((self.unit, self.files));
            }
        }
        Err(Error::new(format!("the debug metadata nests scopes past the limit of {MAX_DEPTH}")))
    }

    /// The entry for `node`, which may be filled in later.
    pub(super) fn entry(&mut self, node: NodeId) -> Id {
        self.entry_in(node, None)
    }

    /// Like [`Builder::entry`]. If it is new and there is a `parent`, it goes there.
    pub(super) fn entry_in(&mut self, node: NodeId, parent: Option<Id>) -> Id {
        *self.entries.entry(node).or_insert_with(|| {
            let id = self.unit.reserve();
            self.queue.push_back((node, id, parent));
            id
        })
    }

    /// The entry that what is declared in the scope of `node` goes in. A block stands for its function.
    pub(super) fn context(&mut self, node: &Node<'_>) -> Result<Id> {
        let mut scope = node.link(Field::Scope);
        for _ in 0..MAX_DEPTH {
            let Some(id) = scope else { break };
            if let Some(&known) = self.entries.get(&id) {
                return Ok(known);
            }
            let outer = self.debug.node(id)?;
            match outer.kind {
                Kind::LexicalBlock | Kind::LexicalBlockFile => scope = outer.link(Field::Scope),
                Kind::Namespace | Kind::CompositeType | Kind::Subprogram => return Ok(self.entry(id)),
                _ => break,
            }
        }
        Ok(self.unit.root())
    }

    /// Gives the reserved entry `id` its place and its tag.
    pub(super) fn place(&mut self, id: Id, parent: Id, tag: DwTag) {
        self.unit.add_reserved(id, parent, tag);
        self.unit.get_mut(id).reserve(6);
    }

    pub(super) fn add(&mut self, parent: Id, tag: DwTag) -> Id {
        let id = self.unit.reserve();
        self.place(id, parent, tag);
        id
    }

    /// The file `id` in the line table; the unit's own if there is none.
    pub(super) fn file(&mut self, id: Option<NodeId>) -> Result<FileId> {
        let Some(id) = id else { return Ok(*self.file_order.first().expect("the unit has a file").0) };
        if let Some(&known) = self.file_ids.get(&id) {
            return Ok(known);
        }
        let [directory, name] = path_of(Some(&self.debug.node(id)?));
        let is_complete = directory.is_empty() || directory == self.directory || name.starts_with(b"/");
        let lines = &mut self.unit.line_program;
        let path = if is_complete { name.clone() } else { [&directory[..], b"/", &name].concat() };
        let within = if is_complete {
            lines.default_directory()
        } else {
            lines.add_directory(LineString::String(directory))
        };
        let file = lines.add_file(LineString::String(name), within, None);
        let (index, known) = self.file_order.insert_full(file, ());
        if self.style.is_text {
            self.files.paths.extend(known.is_none().then_some(path));
            self.files.numbers.insert(id, index + 1);
        }
        self.file_ids.insert(id, file);
        Ok(file)
    }

    #[inline]
    pub(super) fn set(&mut self, id: Id, name: DwAt, value: Value) {
        self.unit.get_mut(id).set(name, value);
    }

    /// Sets `name` unless `text` is empty.
    pub(super) fn set_text(&mut self, id: Id, name: DwAt, text: &[u8]) {
        if !text.is_empty() {
            let text = self.strings.add(terminated(text));
            self.set(id, name, Value::StringRef(text));
        }
    }

    /// Sets `name` unless `number` is zero.
    pub(super) fn set_number(&mut self, id: Id, name: DwAt, number: i64) {
        if number != 0 {
            self.set(id, name, Value::Udata(number as u64));
        }
    }

    pub(super) fn set_flag(&mut self, id: Id, name: DwAt, is_set: bool) {
        if is_set {
            self.set(id, name, Value::FlagPresent);
        }
    }

    /// Makes `name` refer to the entry of `target`, if there is one.
    pub(super) fn set_link(&mut self, id: Id, name: DwAt, target: Option<NodeId>) {
        if let Some(target) = target {
            let target = self.entry(target);
            self.set(id, name, Value::UnitRef(target));
        }
    }

    /// Says where `node` is declared, if it knows.
    pub(super) fn set_source(&mut self, id: Id, node: &Node<'_>) -> Result<()> {
        if node.number(Field::Line) != 0 {
            let file = self.file(node.link(Field::File))?;
            self.set(id, dw::DW_AT_decl_file, Value::FileIndex(Some(file)));
            self.set_number(id, dw::DW_AT_decl_line, node.number(Field::Line));
        }
        Ok(())
    }

    /// Gives the entry the name, the type and the place in the source that `node` has.
    pub(super) fn set_basics(&mut self, id: Id, node: &Node<'_>) -> Result<()> {
        self.set_text(id, dw::DW_AT_name, node.text(Field::Name));
        self.set_link(id, dw::DW_AT_type, node.link(Field::Type));
        self.set_number(id, dw::DW_AT_alignment, node.number(Field::Align) / 8);
        self.set_source(id, node)
    }
}
