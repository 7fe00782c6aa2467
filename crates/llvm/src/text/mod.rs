//! The syntax of LLVM IR text.

mod attributes;
mod calls;
mod constants;
mod cursor;
mod debug;
mod function;
mod globals;
mod instructions;
mod metadata;
mod outline;
mod records;
mod types;

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use defuse_mir::{Attributes, Error, Function, HashMap, Module, Origin, Result, Symbol};

use cursor::{Cursor, Name};
pub(crate) use function::Scratch;
pub(crate) use outline::Outline;

use crate::ir::attributes::FunctionAttributes;
use crate::ir::symbols::Global;
use crate::ir::types::{FunctionType, Ty, Types, too_deep};
use crate::limits::MAX_NESTING;

/// A module of which everything but the function bodies has been read.
#[derive(Debug)]
pub(crate) struct Reader<'a> {
    text: &'a [u8],
    module: Module,
    types: Types,
    intrinsic_prefix: String,
    /// Each with the place of its definition.
    named_types: HashMap<Name<'a>, (usize, OnceLock<Ty>)>,
    groups: HashMap<u32, FunctionAttributes>,
    nodes: metadata::Nodes,
    globals: HashMap<Name<'a>, Global>,
    /// The symbol of each `blockaddress`, by its function and its block.
    labels: HashMap<(Symbol, Name<'a>), Symbol>,
    bodies: Vec<BodyEntry<'a>>,
}

/// A function whose body can be read.
#[derive(Debug)]
struct BodyEntry<'a> {
    symbol: Symbol,
    /// The text of the body, with its braces.
    range: std::ops::Range<usize>,
    /// Each with its name, if it has one.
    params: Vec<(Ty, Option<Name<'a>>)>,
    result: Ty,
    attributes: Attributes,
    /// The place of its personality's type and value.
    personality: Option<usize>,
    /// The blocks whose address is taken.
    labels: Vec<(Name<'a>, Symbol)>,
}

impl<'a> Reader<'a> {
    /// The symbols and data.
    pub(crate) fn module(&self) -> &Module {
        &self.module
    }

    pub(crate) fn body_count(&self) -> usize {
        self.bodies.len()
    }

    /// The symbol of the function at `index`, and the length of its text.
    pub(crate) fn body(&self, index: usize) -> (Symbol, usize) {
        (self.bodies[index].symbol, self.bodies[index].range.len())
    }

    /// Reads the function at `index` into `func`, which has no blocks.
    pub(crate) fn read_body(
        &self,
        index: usize,
        func: &mut Function,
        scratch: &mut Scratch<'a>,
    ) -> Result<()> {
        let entry = &self.bodies[index];
        func.attributes = entry.attributes.clone();
        function::read(self, entry, func, scratch)
    }

    /// Gives up the text, and keeps the symbols and data.
    pub(crate) fn into_module(self) -> Module {
        self.module
    }

    fn parser(&self, position: usize) -> Parser<'a, '_> {
        let cursor = Cursor::new(self.text, position);
        Parser { cursor, reader: self, depth: 0, function_type: FunctionType::default() }
    }
}

/// Reads what may occur both inside and outside functions: types, constants and attributes.
struct Parser<'a, 'r> {
    cursor: Cursor<'a>,
    reader: &'r Reader<'a>,
    depth: u32,
    /// The last [`Ty::Function`] that was read.
    function_type: FunctionType,
}

impl<'a> Deref for Parser<'a, '_> {
    type Target = Cursor<'a>;

    #[inline]
    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl<'a> DerefMut for Parser<'a, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Cursor<'a> {
        &mut self.cursor
    }
}

impl Parser<'_, '_> {
    /// Runs `read` on something that lies within what is being read. Its errors are at its start,
    /// unless they have a place.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let origin = self.origin();
        self.depth += 1;
        let outcome = if self.depth > MAX_NESTING { Err(too_deep()) } else { read(self) };
        self.depth -= 1;
        outcome.map_err(at(origin))
    }
}

/// Gives an error the place `origin`, unless it has one.
#[inline]
fn at(origin: Origin) -> impl Fn(Error) -> Error {
    move |error| error.or_at(origin)
}
