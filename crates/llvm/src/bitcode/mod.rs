//! LLVM's bitcode.
//!
//! It hands [`crate::ir`] the same things in the same order as the text that `llvm-dis` makes of it
//! would, so the two give the same object. Records name types, values and metadata by their positions
//! in tables. The values are the module's symbols and constants, and then a function's parameters,
//! constants and results.

mod attributes;
mod calls;
mod codes;
mod constants;
mod debug;
mod function;
mod globals;
mod instructions;
mod metadata;
mod outline;
mod records;
mod stream;
mod types;

use std::sync::Arc;

use defuse_mir::debug::NodeId;
use defuse_mir::{Attributes, HashMap, MemFlags, Module, Symbol};

pub(crate) use function::Scratch;
pub(crate) use outline::{Outline, is_bitcode, with_symbol_place};

use crate::ir::symbols::Global;
use crate::ir::types::Types;

/// A module of which everything but the instructions has been read.
#[derive(Debug)]
pub(crate) struct Reader<'a> {
    pub(crate) module: Module,
    stream: stream::Stream<'a>,
    types: Types,
    type_table: types::TypeTable,
    attributes: attributes::AttributeTable,
    /// The first values, each with its name.
    globals: Vec<(Global, &'a [u8])>,
    /// The values that follow those.
    constants: Vec<constants::Constant>,
    metadata: Arc<metadata::Metadata>,
    /// What each synchronisation scope says of an access.
    sync_scopes: Vec<MemFlags>,
    /// The address space of an `alloca` that names none.
    stack_space: u64,
    /// The symbol of each `blockaddress`, by its function and the number of its block.
    labels: HashMap<(Symbol, u64), Symbol>,
    bodies: Vec<BodyEntry>,
}

/// A function whose body can be read.
#[derive(Debug)]
struct BodyEntry {
    symbol: Symbol,
    span: stream::Span,
    /// The number of its type.
    ty: u64,
    attributes: Attributes,
    /// The number of the value that is its personality.
    personality: Option<u64>,
    constants: Vec<constants::Constant>,
    nodes: metadata::Scope,
    /// The node for each record of a location, in order.
    locations: Vec<NodeId>,
    /// The blocks whose address is taken.
    labels: Vec<(u64, Symbol)>,
}

impl Reader<'_> {
    pub(crate) fn body_count(&self) -> usize {
        self.bodies.len()
    }

    /// The symbol of the function at `index`, and about how long its text would be.
    pub(crate) fn body(&self, index: usize) -> (Symbol, usize) {
        // An instruction takes about as many bits here as bytes there.
        let BodyEntry { symbol, span, .. } = self.bodies[index];
        (symbol, span.end - span.start)
    }
}
