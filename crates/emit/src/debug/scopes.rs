//! The tree of a function's blocks and inlined calls, and the code that each covers.

use defuse_mir::debug::{DebugInfo, Field, Kind, Node, NodeId};
use defuse_mir::{HashMap, Result};

use super::{Position, Scope, Variable};

/// A scope that lies deeper than this counts as the one around it.
const MAX_DEPTH: u32 = 200;

/// A scope's node, and the location of the call that it was inlined at.
type Key = (NodeId, Option<NodeId>);

/// What a location says.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Spot {
    pub(super) position: Position,
    pub(super) scope: u32,
}

pub(super) struct Tree<'a> {
    pub(super) debug: &'a DebugInfo,
    /// Where the function's body starts.
    pub(super) start: Position,
    scopes: Vec<Scope>,
    depths: Vec<u32>,
    /// For each key its scope, and the file that its lines are in.
    known: HashMap<Key, (u32, Option<NodeId>)>,
    /// For each location what it says, and the call that it was inlined at.
    locations: HashMap<NodeId, (Spot, Option<NodeId>)>,
    /// The scope that the code is in so far.
    current: u32,
}

fn position(node: &Node<'_>, file: Option<NodeId>) -> Position {
    Position { file, line: node.number(Field::Line) as u32, column: node.number(Field::Column) as u32 }
}

impl<'a> Tree<'a> {
    pub(super) fn new(debug: &'a DebugInfo, id: NodeId, subprogram: &Node<'_>) -> Tree<'a> {
        let file = subprogram.link(Field::File);
        let line = [Field::ScopeLine, Field::Line].map(|field| subprogram.number(field) as u32);
        Tree {
            debug,
            start: Position { file, line: if line[0] == 0 { line[1] } else { line[0] }, column: 0 },
            scopes: vec![Scope { node: id, parent: 0, call: None, ranges: vec![0..0; 1], variables: 0..0 }],
            depths: vec![0],
            known: HashMap::from_iter([((id, None), (0, file))]),
            locations: HashMap::default(),
            current: 0,
        }
    }

    pub(super) fn subprogram(&self) -> NodeId {
        self.scopes[0].node
    }

    /// What the location `id` says, and the call that it was inlined at.
    pub(super) fn locate(&mut self, id: NodeId) -> Result<(Spot, Option<NodeId>)> {
        if let Some(&known) = self.locations.get(&id) {
            return Ok(known);
        }
        let node = self.debug.node(id)?;
        let call = node.link(Field::InlinedAt);
        let (scope, file) = self.scope((node.link(Field::Scope).unwrap_or(self.subprogram()), call))?;
        let found = (Spot { position: position(&node, file), scope }, call);
        self.locations.insert(id, found);
        Ok(found)
    }

    /// The scope of `key`, and the file that its lines are in.
    fn scope(&mut self, mut key: Key) -> Result<(u32, Option<NodeId>)> {
        // The new scopes, innermost first: key, file, whether it counts, and the call if it is one.
        let mut missing = Vec::new();
        let mut outer = loop {
            if let Some(&known) = self.known.get(&key) {
                break known;
            }
            // A cycle ends here.
            self.known.insert(key, (0, self.start.file));
            let (node, own) = (self.debug.node(key.0)?, key);
            let mut call = None;
            let parent = if matches!(node.kind, Kind::LexicalBlock | Kind::LexicalBlockFile) {
                node.link(Field::Scope).map(|scope| (scope, key.1))
            } else {
                let site = key.1.map(|site| self.debug.node(site)).transpose()?;
                call = Some(site.as_ref().map_or_else(Position::default, |site| position(site, None)));
                site.and_then(|site| Some((site.link(Field::Scope)?, site.link(Field::InlinedAt))))
            };
            let counts = matches!(node.kind, Kind::LexicalBlock | Kind::Subprogram);
            missing.push((own, node.link(Field::File), counts, call));
            key = parent.unwrap_or((self.subprogram(), None));
        };
        for (key, file, counts, call) in missing.into_iter().rev() {
            let (parent, depth) = (outer.0, self.depths[outer.0 as usize]);
            if counts && depth < MAX_DEPTH {
                let call = call.map(|call| Position { file: outer.1, ..call });
                outer.0 = self.scopes.len() as u32;
                self.scopes.push(Scope { node: key.0, parent, call, ranges: Vec::new(), variables: 0..0 });
                self.depths.push(depth + 1);
            }
            outer.1 = file.or(outer.1);
            self.known.insert(key, outer);
        }
        Ok(outer)
    }

    /// The scope of `key` and the offsets that its code lies between, if it has code.
    pub(super) fn extent(&self, key: Key) -> Option<(u32, std::ops::Range<u32>)> {
        let scope = self.known.get(&key)?.0;
        let ranges = &self.scopes[scope as usize].ranges;
        Some((scope, ranges.first()?.start..ranges.last()?.end))
    }

    /// Says that the code from `offset` on is in `scope`.
    pub(super) fn enter(&mut self, scope: u32, offset: u32) {
        let (mut left, mut entered) = (std::mem::replace(&mut self.current, scope) as usize, scope as usize);
        while left != entered {
            if self.depths[left] >= self.depths[entered] {
                self.scopes[left].ranges.last_mut().expect("it was entered").end = offset;
                left = self.scopes[left].parent as usize;
            } else {
                self.scopes[entered].ranges.push(offset..offset);
                entered = self.scopes[entered].parent as usize;
            }
        }
    }

    /// Says that the code ends at `size`.
    pub(super) fn close(&mut self, size: u32) {
        self.enter(0, size);
        self.scopes[0].ranges[0].end = size;
    }

    /// The scopes, each with its share of `variables`.
    pub(super) fn finish(mut self, variables: &mut [Variable]) -> Vec<Scope> {
        variables.sort_by_key(|variable| (variable.scope, variable.argument));
        let mut start = 0;
        for group in variables.chunk_by(|a, b| a.scope == b.scope) {
            self.scopes[group[0].scope as usize].variables = start..start + group.len() as u32;
            start += group.len() as u32;
        }
        self.scopes
    }
}
