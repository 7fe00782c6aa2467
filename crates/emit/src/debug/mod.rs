//! What a debugger is told of one function: the source line of each instruction, the blocks and
//! inlined calls that it is part of, and where each variable is.
//!
//! This is worked out from the finished code, in the thread that compiled it, and nothing that comes
//! before reads it. [`crate::dwarf`] writes it out.

pub(crate) mod expression;
mod flow;
mod lines;
mod scopes;
mod variables;

use std::ops::Range;

use defuse_mir::debug::{Field, NodeId};
use defuse_mir::{Function, Inst, Module, Reg, Result, SlotData, Symbol};

use crate::{FrameConvention, FrameRule};

/// Where the code of an instruction starts.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Start {
    /// The instruction.
    pub inst: Inst,
    /// Its offset in the function's bytes.
    pub offset: u32,
    /// Its offset in the function's assembly text, at the start of a line.
    pub text: u32,
}

impl Start {
    /// Describes a start; see the fields.
    #[inline]
    pub fn new(inst: Inst, offset: usize, text: usize) -> Start {
        Start { inst, offset: offset as u32, text: text as u32 }
    }
}

/// A place that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cell {
    /// A register.
    Reg(Reg),
    /// The stack, at this offset from the stack pointer on entry.
    Stack(i64),
}

/// What a target tells of where a finished function keeps its values.
pub trait Storage {
    /// DWARF's numbers for the registers that make up `reg`, lowest first; none if it has none.
    fn numbers(&self, reg: Reg) -> Range<u16>;

    /// Whether a number of `bits` bits has in `reg` the form that it has in memory.
    fn is_plain(&self, _reg: Reg, _bits: u32) -> bool {
        true
    }

    /// The offset of `slot` from the stack pointer on entry.
    fn offset(&self, slot: &SlotData) -> i64;

    /// Whether [`Storage::copies`] reports every store to the spill slot `slot`.
    fn is_followed(&self, slot: &SlotData) -> bool;

    /// Calls `report` with the destination and the source of each whole register that `inst` copies,
    /// stores in the frame or loads from it, even if it does so only under a condition.
    fn copies(&self, inst: Inst, report: &mut dyn FnMut(Cell, Cell));
}

/// A place in the source. Line 0 is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) file: Option<NodeId>,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

/// One row of the line table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) offset: u32,
    pub(crate) text: u32,
    pub(crate) position: Position,
    /// Whether a breakpoint on the line belongs here.
    pub(crate) is_statement: bool,
    pub(crate) ends_prologue: bool,
}

/// The function, a block, or an inlined call.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    /// The subprogram or the block.
    pub(crate) node: NodeId,
    /// The index of the scope around it, which is lower than its own.
    pub(crate) parent: u32,
    /// If it is an inlined call, where that was.
    pub(crate) call: Option<Position>,
    pub(crate) ranges: Vec<Range<u32>>,
    /// Its variables, as a range of [`Description::variables`].
    pub(crate) variables: Range<u32>,
}

/// One variable of one scope.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) node: NodeId,
    pub(crate) scope: u32,
    /// Its position among the parameters; `u32::MAX` if it is none.
    pub(crate) argument: u32,
    /// Where it is, as a range of [`Description::stays`].
    pub(crate) stays: Range<u32>,
}

/// Where a variable is during a stretch of code.
#[derive(Clone, Debug)]
pub(crate) struct Stay {
    pub(crate) code: Range<u32>,
    /// An address that the expression starts from.
    pub(crate) symbol: Option<(Symbol, i64)>,
    /// The DWARF expression, as a range of [`Description::expressions`].
    pub(crate) expression: Range<u32>,
}

/// The debug information of one compiled function.
#[derive(Clone, Debug)]
pub struct Description {
    pub(crate) symbol: Symbol,
    pub(crate) unit: NodeId,
    pub(crate) size: u32,
    pub(crate) rows: Vec<Row>,
    /// The function's own scope comes first.
    pub(crate) scopes: Vec<Scope>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) stays: Vec<Stay>,
    pub(crate) expressions: Vec<u8>,
    /// What the function's body imports.
    pub(crate) imports: Vec<NodeId>,
    pub(crate) frame: Option<(FrameConvention, Vec<(u32, FrameRule)>)>,
}

/// The values of [`Field::Detail`].
pub(crate) const NO_DETAIL: i64 = 0;
pub(crate) const FULL_DETAIL: i64 = 1;

impl Description {
    /// Describes `func`, if it has debug metadata. Its code has `size` bytes, and `starts` rise. With
    /// `storage`, which needs them in the order of the function's blocks, variables are described too.
    ///
    /// # Errors
    /// If the metadata is malformed.
    pub fn new(
        func: &Function,
        module: &Module,
        starts: &[Start],
        size: u32,
        storage: Option<&dyn Storage>,
    ) -> Result<Option<Box<Description>>> {
        let Some(subprogram) = module.symbol(func.symbol).debug else { return Ok(None) };
        let node = module.debug.node(subprogram)?;
        let Some(unit) = node.link(Field::Unit).filter(|_| size != 0) else { return Ok(None) };
        let detail = module.debug.node(unit)?.number(Field::Detail);
        if detail == NO_DETAIL {
            return Ok(None);
        }
        let mut tree = scopes::Tree::new(&module.debug, subprogram, &node);
        let rows = lines::rows(func, &mut tree, starts, size)?;
        let (scopes, variables, stays, expressions, imports) = Default::default();
        let mut description = Description {
            symbol: func.symbol,
            unit,
            size,
            rows,
            scopes,
            variables,
            stays,
            expressions,
            imports,
            frame: None,
        };
        if let Some(storage) = storage.filter(|_| detail == FULL_DETAIL) {
            variables::describe(func, module, storage, starts, &mut tree, &mut description)?;
        }
        description.scopes = tree.finish(&mut description.variables);
        Ok(Some(Box::new(description)))
    }

    /// Tells the debugger how to find the caller, if the function's unwind table does not. Each rule
    /// holds from its offset on.
    pub fn set_frame(&mut self, convention: FrameConvention, rules: Vec<(u32, FrameRule)>) {
        self.frame = Some((convention, rules));
    }

    /// Changes every offset in the bytes and in the text to what `moved` gives, which keeps their order.
    pub fn shift(&mut self, moved: impl Fn(u32) -> u32) {
        let ranges = self.scopes.iter_mut().flat_map(|scope| &mut scope.ranges);
        let ranges = ranges.chain(self.stays.iter_mut().map(|stay| &mut stay.code));
        let rules = self.frame.iter_mut().flat_map(|frame| &mut frame.1).map(|rule| &mut rule.0);
        (ranges.flat_map(|range| [&mut range.start, &mut range.end]))
            .chain(self.rows.iter_mut().flat_map(|row| [&mut row.offset, &mut row.text]))
            .chain(rules.chain([&mut self.size]))
            .for_each(|offset| *offset = moved(*offset));
    }
}
