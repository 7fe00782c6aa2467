//! Metadata: one table of the module's nodes and of those that only one function uses.
//!
//! Each function numbers its own nodes from where the module's end. Symbols and type tags depend on
//! them, so the start of every body is read before the module is frozen. A node is kept as its
//! record, and gets a meaning when it is asked for.

use std::collections::hash_map;
use std::ops::Range;
use std::sync::Arc;

use defuse_mir::debug::NodeId;
use defuse_mir::{HashMap, Result, SymbolData, TypeTag};

use super::Reader;
use super::codes::{block, inst, node};
use super::constants::Constant;
use super::debug::DebugNodes;
use super::stream::{Bits, Entry, Operands, Span, Stream, bytes_of, corrupt, item, missing, origin_at};
use crate::ir::metadata::{Field, check_list_name, module_flag};
use crate::ir::tbaa::TypeTree;

/// Where in the table the nodes of one function are.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scope {
    first: u32,
    count: u32,
}

#[derive(Clone, Debug)]
pub(super) enum Item {
    /// Its place in [`Metadata::text`].
    String(Range<u32>),
    /// A value of the program, by its number, and what that is if it is an integer or a single.
    Value(u32, Option<Field<'static>>),
    Node {
        code: u8,
        operands: Range<u32>,
        scope: u32,
        tag: TypeTag,
    },
}

/// What an attachment says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Attachment {
    Debug,
    TypeTag,
    Profile,
    Invariant,
    SubjectType,
    Assignment,
    Accuracy,
}

#[derive(Debug, Default)]
pub(super) struct Metadata {
    pub(super) items: Vec<Item>,
    operands: Vec<u64>,
    text: Vec<u8>,
    /// How many items are the module's.
    shared: u32,
    /// The module's, and then that of each function that has been read.
    scopes: Vec<Scope>,
    /// What the numbers of the attachments that matter stand for.
    kinds: [Option<u64>; ATTACHMENTS.len()],
}

const ATTACHMENTS: [(&[u8], Attachment); 7] = [
    (b"fpmath", Attachment::Accuracy),
    (b"tbaa", Attachment::TypeTag),
    (b"dbg", Attachment::Debug),
    (b"prof", Attachment::Profile),
    (b"invariant.load", Attachment::Invariant),
    (b"llvm.preserve.access.index", Attachment::SubjectType),
    (b"DIAssignID", Attachment::Assignment),
];

/// A node's record.
#[derive(Clone, Copy)]
pub(super) struct Record<'m> {
    pub(super) code: u64,
    pub(super) operands: &'m [u64],
    pub(super) scope: Scope,
}

/// What the module's block says besides its nodes.
#[derive(Default)]
struct Lists {
    units: Option<Vec<u64>>,
    flags: Vec<u64>,
    /// For each symbol that has any, its value and its attachments.
    of_globals: Vec<Vec<u64>>,
}

fn range_of(start: usize, end: usize) -> Result<Range<u32>> {
    Ok(start as u32..u32::try_from(end).map_err(|_| corrupt("it has too much metadata"))?)
}

impl Metadata {
    pub(super) fn read_kinds(&mut self, stream: &Stream<'_>, span: Span) -> Result<()> {
        stream.for_each_record(span, |_, operands| {
            let mut operands = Operands(operands);
            let (number, name) = (operands.next()?, bytes_of(operands.0));
            if let Some(index) = ATTACHMENTS.iter().position(|entry| entry.0 == name) {
                self.kinds[index] = Some(number);
            }
            Ok(())
        })
    }

    /// The attachments that matter among `pairs`, each a kind and a node of `scope`.
    #[inline]
    pub(super) fn attachments(
        &self,
        scope: Scope,
        pairs: &[u64],
    ) -> impl Iterator<Item = Result<(Attachment, u32)>> {
        pairs.chunks_exact(2).filter_map(move |pair| {
            let kind = ATTACHMENTS[self.kinds.iter().position(|&kind| kind == Some(pair[0]))?].1;
            Some(self.required(scope, pair[1]).map(|index| (kind, index)))
        })
    }

    /// Where in the table the item is that `scope` calls `number`.
    #[inline]
    pub(super) fn index(&self, scope: Scope, number: u64) -> Option<u32> {
        match number.checked_sub(self.shared.into()) {
            None => Some(number as u32),
            Some(own) => (own < scope.count.into()).then(|| scope.first + own as u32),
        }
    }

    #[inline]
    pub(super) fn required(&self, scope: Scope, number: u64) -> Result<u32> {
        self.index(scope, number).ok_or_else(|| missing("metadata"))
    }

    pub(super) fn string(&self, range: &Range<u32>) -> &[u8] {
        &self.text[range.start as usize..range.end as usize]
    }

    pub(super) fn record(&self, index: u32) -> Option<Record<'_>> {
        let Item::Node { code, operands, scope, .. } = self.items.get(index as usize)? else { return None };
        let operands = &self.operands[operands.start as usize..operands.end as usize];
        Some(Record { code: (*code).into(), operands, scope: self.scopes[*scope as usize] })
    }

    /// The operands of the tuple at `index`, up to the first that is no [`Field`].
    pub(super) fn fields(&self, index: u32) -> impl Iterator<Item = Field<'_>> {
        let tuple =
            self.record(index).filter(|record| matches!(record.code, node::TUPLE | node::DISTINCT_TUPLE));
        let (operands, scope) = tuple.map(|tuple| (tuple.operands, tuple.scope)).unwrap_or_default();
        operands.iter().map_while(move |operand| {
            let index = self.index(scope, operand.checked_sub(1)?)?;
            match &self.items[index as usize] {
                Item::String(range) => Some(Field::String(self.string(range))),
                Item::Value(_, number) => *number,
                Item::Node { .. } => Some(Field::Node(index)),
            }
        })
    }

    /// Adds a node of the scope that is being read.
    fn push_node(&mut self, code: u64, operands: &[u64]) -> Result<()> {
        let (start, scope) = (self.operands.len(), self.scopes.len() as u32);
        self.operands.extend_from_slice(operands);
        let (code, operands) = (code.try_into().unwrap_or(0), range_of(start, self.operands.len())?);
        self.items.push(Item::Node { code, operands, scope, tag: TypeTag::ANY });
        Ok(())
    }

    /// Adds `count` strings. `blob` has their lengths, and from `offset` on their bytes.
    fn push_strings(&mut self, [count, offset]: [u64; 2], blob: &[u8]) -> Result<()> {
        let invalid = || corrupt("the strings of its metadata are invalid");
        let (lengths, text) =
            usize::try_from(offset).ok().and_then(|at| blob.split_at_checked(at)).ok_or_else(invalid)?;
        let (mut lengths, mut start) = (Bits::new(lengths), self.text.len());
        self.text.extend_from_slice(text);
        for _ in 0..count {
            let length = (lengths.remaining() > 0).then(|| lengths.variable(6));
            let length = length.filter(|&length| length <= (self.text.len() - start) as u64);
            let end = start + length.ok_or_else(invalid)? as usize;
            self.items.push(Item::String(range_of(start, end)?));
            start = end;
        }
        Ok(())
    }

    fn read_block<'c>(
        &mut self,
        stream: &Stream<'_>,
        span: Span,
        constant: impl Fn(u64) -> Option<&'c Constant>,
        lists: &mut Lists,
    ) -> Result<()> {
        let (mut block, mut operands, mut name) = (stream.open(span), Vec::new(), Vec::new());
        while let Some(code) = block.next_record(&mut operands)? {
            match code {
                node::STRINGS => {
                    self.push_strings(Operands(&operands).array()?, std::mem::take(&mut block.blob))?
                }
                node::VALUE => {
                    let [_, id] = Operands(&operands).array()?;
                    self.items.push(Item::Value(id as u32, constant(id).and_then(Constant::field)));
                }
                node::NAME => name = bytes_of(&operands),
                node::NAMED_LIST => match &std::mem::take(&mut name)[..] {
                    b"llvm.dbg.cu" => lists.units = Some(operands.clone()),
                    b"llvm.module.flags" => lists.flags.clone_from(&operands),
                    name => check_list_name(name)?,
                },
                node::OF_GLOBAL => lists.of_globals.push(operands.clone()),
                node::KIND | node::INDEX_OFFSET | node::INDEX => {}
                _ => self.push_node(code, &operands)?,
            }
        }
        Ok(())
    }

    /// The scope that has the items from `first` on.
    fn scope_from(&self, first: usize) -> Result<Scope> {
        range_of(first, self.items.len())
            .map(|range| Scope { first: range.start, count: range.end - range.start })
    }

    fn attach(&self, data: &mut SymbolData, scope: Scope, pairs: &[u64]) -> Result<()> {
        for attachment in self.attachments(scope, pairs) {
            match attachment? {
                (Attachment::Debug, index) => data.debug = data.debug.or(Some(NodeId(index))),
                (Attachment::SubjectType, index) => data.subject_type = Some(NodeId(index)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Gives each node that can be the `!tbaa` of an access its tag, and returns the parent of each tag.
    fn find_type_tags(&mut self) -> Vec<TypeTag> {
        let mut tree = TypeTree::default();
        for index in 0..self.items.len() as u32 {
            let found = tree.tag_of_access(index, |index| self.fields(index));
            if let Item::Node { tag, .. } = &mut self.items[index as usize] {
                *tag = found;
            }
        }
        tree.parents
    }
}

impl Reader<'_> {
    /// Reads the module's `blocks` into `metadata`, and then the constants and the nodes of each body.
    pub(super) fn read_metadata(
        &mut self,
        mut metadata: Metadata,
        blocks: impl Iterator<Item = Span>,
    ) -> Result<()> {
        let (mut lists, scope) = (Lists::default(), Scope::default());
        for span in blocks {
            metadata.read_block(&self.stream, span, |id| self.constant_at(id, 0, &[]), &mut lists)?;
        }
        metadata.shared = metadata.scope_from(0)?.count;
        metadata.scopes.push(scope);
        for &number in &lists.flags {
            self.module.flags.extend(module_flag(metadata.fields(metadata.required(scope, number)?)));
        }
        let has_debug = lists.units.is_some();
        for &number in lists.units.iter().flatten() {
            self.module.debug.units.push(NodeId(metadata.required(scope, number)?));
        }
        for operands in lists.of_globals.iter().filter(|_| has_debug) {
            let mut operands = Operands(operands);
            if let Some(symbol) = item(&self.globals, operands.next()?, "a symbol")?.0.symbol {
                metadata.attach(self.module.symbol_mut(symbol), scope, operands.0)?;
            }
        }
        for index in 0..self.bodies.len() {
            let origin = origin_at(self.bodies[index].span.start);
            self.survey_body(index, &mut metadata, has_debug).map_err(|error| error.or_at(origin))?;
            self.declare_labels(Some(index), origin)?;
        }
        self.module.type_parents = metadata.find_type_tags();
        self.metadata = Arc::new(metadata);
        if has_debug {
            self.module.debug.source = Some(Box::new(DebugNodes(self.metadata.clone())));
        }
        Ok(())
    }

    /// Reads the blocks before the instructions of the body at `index`. With debug metadata it goes on,
    /// for the locations and for the subprogram, which comes last.
    fn survey_body(&mut self, index: usize, metadata: &mut Metadata, has_debug: bool) -> Result<()> {
        let first_own = self.first_own_constant(&self.bodies[index])?;
        let (first, entry) = (metadata.items.len(), &self.bodies[index]);
        let (mut entries, mut operands) = (self.stream.open(entry.span), Vec::new());
        let (mut constants, mut locations, mut scope) = (Vec::new(), Vec::new(), Scope::default());
        // Text has one node for equal locations, and their users may tell them apart by number.
        let mut known = HashMap::default();
        let data = &mut SymbolData::new("", defuse_mir::SymbolKind::Function);
        while let Some(next) = entries.next(&mut operands)? {
            match next {
                Entry::Block(span) if span.kind == block::CONSTANTS => {
                    constants.extend(self.read_constants(span)?)
                }
                Entry::Block(span) if span.kind == block::METADATA => {
                    let constant = |id| self.constant_at(id, first_own, &constants);
                    metadata.read_block(&self.stream, span, constant, &mut Lists::default())?;
                    scope = metadata.scope_from(first)?;
                }
                Entry::Block(span) if span.kind == block::ATTACHMENTS => {
                    // Those of an instruction start with its number, and the function's come before them.
                    if self.stream.open(span).next_record(&mut operands)?.is_some() && operands.len() % 2 == 0
                    {
                        metadata.attach(data, scope, &operands)?;
                    }
                }
                Entry::Block(_) | Entry::Record(inst::BLOCK_COUNT) => {}
                Entry::Record(_) if !has_debug => break,
                Entry::Record(inst::LOCATION) => {
                    let mut rest = Operands(&operands);
                    let key: [u32; 7] = std::array::from_fn(|_| rest.optional() as u32);
                    locations.push(match known.entry(key) {
                        hash_map::Entry::Occupied(entry) => *entry.get(),
                        hash_map::Entry::Vacant(entry) => {
                            let [line, column, parent, inlined_at] = Operands(&operands).array()?;
                            metadata.push_node(
                                node::LOCATION,
                                &[0, line, column, parent.wrapping_sub(1), inlined_at],
                            )?;
                            *entry.insert(NodeId(metadata.items.len() as u32 - 1))
                        }
                    });
                }
                Entry::Record(_) => {}
            }
            operands.clear();
        }
        metadata.scopes.push(scope);
        let entry = &mut self.bodies[index];
        (entry.constants, entry.nodes, entry.locations) = (constants, scope, locations);
        self.module.symbol_mut(entry.symbol).debug = data.debug;
        Ok(())
    }
}
