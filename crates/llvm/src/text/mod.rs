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

use defuse_mir::{
    Attributes, DataLayout, Error, Function, HashMap, Module, Origin, Program, Result, Signature, Symbol,
};
use smallvec::SmallVec;

use cursor::{Cursor, Name};
pub use function::Scratch;
pub use outline::Outline;

use crate::ir::attributes::{FunctionAttributes, Prototype};
use crate::ir::intrinsic::Intrinsic;
use crate::ir::layout::Layout;
use crate::ir::types::{Ty, Types, too_deep};
use crate::limits::MAX_NESTING;

/// About how long the text of an instruction is, and the most that room is made for beforehand.
const BYTES_PER_INST: usize = 48;
const MAX_RESERVED_INSTS: usize = 1 << 16;

/// What the reader needs to know of the target.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TargetInfo<'t> {
    /// Its layout of memory, as `target datalayout` spells it.
    pub data_layout: &'t str,
    /// The word after `llvm.` in the names of its own intrinsics.
    pub intrinsic_prefix: &'t str,
}

impl<'t> TargetInfo<'t> {
    /// Describes a target; see the fields.
    pub const fn new(data_layout: &'t str, intrinsic_prefix: &'t str) -> TargetInfo<'t> {
        TargetInfo { data_layout, intrinsic_prefix }
    }
}

/// What MIR keeps of the `target datalayout` string `text`.
///
/// # Errors
/// If `text` is no data layout.
pub fn data_layout(text: &str) -> Result<DataLayout> {
    Layout::parse(text).map(|layout| DataLayout::new(layout.pointer(0).0.bits(), layout.big_endian))
}

/// A module of which everything but the function bodies has been read.
#[derive(Debug)]
pub struct Reader<'a> {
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

/// What an `@` name stands for.
#[derive(Debug)]
struct Global {
    /// None for `llvm.used` and its like, and for intrinsics that the reader translates.
    symbol: Option<Symbol>,
    space: u8,
    intrinsic: Option<Intrinsic>,
    prototype: Option<Box<Prototype>>,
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
    /// The blocks whose address is taken.
    labels: Vec<(Name<'a>, Symbol)>,
}

impl<'a> Reader<'a> {
    /// The symbols and data.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The symbol of each function that has a body, and the length of its text, in the order of the text.
    pub fn bodies(&self) -> impl ExactSizeIterator<Item = (Symbol, usize)> + '_ {
        self.bodies.iter().map(|body| (body.symbol, body.range.len()))
    }

    /// Makes `func` the function at `index` among [`Reader::bodies`].
    ///
    /// # Errors
    /// If the body is invalid, or has something that defuse cannot compile.
    pub fn read_body(&self, index: usize, func: &mut Function, scratch: &mut Scratch<'a>) -> Result<()> {
        let entry = &self.bodies[index];
        let signature = self.module.symbol(entry.symbol).signature.as_deref();
        func.reset(entry.symbol, signature.cloned().unwrap_or_default());
        func.reserve((entry.range.len() / BYTES_PER_INST).min(MAX_RESERVED_INSTS));
        func.attributes = entry.attributes.clone();
        function::read(self, entry, func, scratch)
    }

    /// Reads every body.
    ///
    /// # Errors
    /// The first that [`Reader::read_body`] gives.
    pub fn into_program(self) -> Result<Program> {
        let mut scratch = Scratch::default();
        let read = |(index, (symbol, _))| {
            let mut func = Function::new(symbol, Signature::default());
            self.read_body(index, &mut func, &mut scratch).map(|()| func)
        };
        let functions = self.bodies().enumerate().map(read).collect::<Result<_>>()?;
        let mut program = Program::new(self.module);
        program.functions = functions;
        Ok(program)
    }

    /// Gives up the text, and keeps the symbols and data.
    pub fn into_module(self) -> Module {
        self.module
    }

    fn parser(&self, position: usize) -> Parser<'a, '_> {
        let cursor = Cursor::new(self.text, position);
        Parser { cursor, reader: self, depth: 0, function_type: FunctionType::default() }
    }
}

#[derive(Clone, Debug, Default)]
struct FunctionType {
    result: Option<Ty>,
    params: SmallVec<[Ty; 4]>,
    is_variadic: bool,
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
