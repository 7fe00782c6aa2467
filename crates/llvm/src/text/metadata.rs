//! Metadata. Nodes are only indexed; the few that bear on code are read when they are needed.

use defuse_mir::debug::NodeId;
use defuse_mir::{HashMap, Result, SymbolData, TypeTag};

use super::cursor::Cursor;
use super::{Parser, Reader};
use crate::ir::metadata::{Field, module_flag};
use crate::ir::tbaa::TypeTree;

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub(super) position: u32,
    /// What the node says as the `!tbaa` of an access.
    pub(super) tag: TypeTag,
}

impl Node {
    pub(super) fn at(position: usize) -> Node {
        Node { position: position as u32, tag: TypeTag::ANY }
    }
}

/// The nodes by number. Numbers are nearly always dense, but need not be.
#[derive(Clone, Debug, Default)]
pub(super) struct Nodes {
    dense: Vec<Option<Node>>,
    sparse: HashMap<u32, Node>,
}

impl Nodes {
    /// Adds a node, and says whether its number was free.
    pub(super) fn add(&mut self, number: u32, node: Node) -> bool {
        let is_free = self.get(number).is_none();
        self.set(number, node);
        is_free
    }

    fn set(&mut self, number: u32, node: Node) {
        // The table stays smaller than the text that has been read.
        if number > node.position / 16 {
            self.sparse.insert(number, node);
        } else {
            self.dense.resize(self.dense.len().max(number as usize + 1), None);
            self.dense[number as usize] = Some(node);
        }
    }

    /// The numbers that have a node, in no order.
    pub(super) fn numbers(&self) -> impl Iterator<Item = u32> + '_ {
        (0..)
            .zip(&self.dense)
            .filter_map(|(number, node)| node.map(|_| number))
            .chain(self.sparse.keys().copied())
    }

    #[inline]
    pub(super) fn get(&self, number: u32) -> Option<Node> {
        self.dense.get(number as usize).copied().flatten().or_else(|| self.sparse.get(&number).copied())
    }
}

impl<'a> Cursor<'a> {
    /// Skips a reference to a node, or one that is written out.
    pub(super) fn skip_node(&mut self) -> Result<()> {
        if self.numbered(b'!').is_some() {
            return Ok(());
        }
        if self.peek() != b'!' {
            return Err(self.expected("metadata"));
        }
        let open = if self.word_after_sigil().is_empty() { b'{' } else { b'(' };
        if self.peek() == open { self.skip_item() } else { self.expect(open) }
    }

    pub(super) fn is_tuple_of_nodes(self) -> bool {
        matches!(self.fields().next(), Some(Field::Node(_)))
    }

    /// The operands of the tuple that comes next, up to the first that is no [`Field`].
    fn fields(mut self) -> impl Iterator<Item = Field<'a>> {
        let mut has_more = self.eat(b'!') && self.eat(b'{');
        std::iter::from_fn(move || {
            let field = std::mem::take(&mut has_more).then(|| self.field())??;
            has_more = self.eat(b',');
            Some(field)
        })
    }

    fn field(&mut self) -> Option<Field<'a>> {
        if let Some(number) = self.numbered(b'!') {
            Some(Field::Node(number))
        } else if self.eat(b'!') {
            (self.peek() == b'"').then(|| self.raw_string().ok().map(Field::String))?
        } else if self.eat_word("float") {
            let numeral = str::from_utf8(self.numeral()).ok()?;
            let number = match numeral.strip_prefix("0x") {
                Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
                None => numeral.parse().ok()?,
            };
            Some(Field::Single(number as f32))
        } else {
            (self.peek() == b'i').then(|| self.small_number(1))??;
            self.keyword(|word| str::from_utf8(word).ok()?.parse().ok()).map(Field::Int)
        }
    }
}

impl<'a> Reader<'a> {
    /// The operands of the node `number`; none if it is undefined or no tuple.
    fn fields(&self, number: u32) -> impl Iterator<Item = Field<'a>> + use<'a> {
        let position = self.nodes.get(number).map_or(self.text.len(), |node| node.position as usize);
        Cursor::new(self.text, position).fields()
    }

    /// Gives a tag to each of the nodes `candidates` that has the form `!{!base, !access, i64 offset}`.
    pub(super) fn read_type_tags(&mut self, candidates: &[u32]) {
        let mut tree = TypeTree::default();
        for &number in candidates {
            let tag = tree.tag_of_access(number, |number| self.fields(number));
            self.nodes.get(number).inspect(|&node| self.nodes.set(number, Node { tag, ..node }));
        }
        self.module.type_parents = tree.parents;
    }

    /// Reads the flags that are numbers from the list at `position`.
    pub(super) fn read_module_flags(&mut self, position: usize) -> Result<()> {
        let mut parser = self.parser(position);
        let mut flags = Vec::new();
        parser.expect(b'!')?;
        parser.expect(b'{')?;
        let mut is_first = true;
        while parser.has_item(std::mem::take(&mut is_first), b'}')? {
            let node = parser.node()?;
            flags.extend(module_flag(Cursor::new(self.text, node.position as usize).fields()));
        }
        self.module.flags = flags;
        Ok(())
    }

    /// The operands of the tuple `node`.
    pub(super) fn fields_of(&self, node: Node) -> impl Iterator<Item = Field<'a>> + use<'a> {
        Cursor::new(self.text, node.position as usize).fields()
    }
}

impl Parser<'_, '_> {
    /// A reference to a node, or one that is written out.
    #[inline]
    pub(super) fn node(&mut self) -> Result<Node> {
        let start = self.cursor;
        match self.numbered(b'!') {
            Some(number) => self
                .reader
                .nodes
                .get(number)
                .ok_or_else(|| start.error(format!("use of undefined metadata `!{number}`"))),
            None => self.skip_node().map(|()| Node::at(start.position())),
        }
    }

    /// Like [`Parser::node`], and gives its number if the module has debug metadata that it can be of.
    #[inline]
    pub(super) fn debug_node_id(&mut self) -> Result<Option<NodeId>> {
        let number = { self.cursor }.numbered(b'!').filter(|_| self.reader.module.debug.source.is_some());
        self.node().map(|_| number.map(NodeId))
    }

    /// Reads the attachments of a symbol, each a `!name` and a node.
    pub(super) fn symbol_attachments(&mut self, data: &mut SymbolData) -> Result<()> {
        while self.peek() == b'!' && !super::outline::is_at_entity(self) {
            match (self.word_after_sigil(), self.debug_node_id()?) {
                (b"dbg", node) => data.debug = data.debug.or(node),
                (b"llvm.preserve.access.index", node) => data.subject_type = node,
                _ => {}
            }
        }
        Ok(())
    }
}
