//! The labels and branches of a function's blocks, which every encoder treats alike.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Function, Module, Result};

use crate::debug::{Description, Storage};
use crate::{Addresses, Assembler, FunctionCode, Label, Relaxable, symbol_name};

impl From<Block> for Label {
    #[inline]
    fn from(block: Block) -> Label {
        Label(block.index() as u32)
    }
}

/// How a two-way branch is best written, given the block that follows it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TwoWay {
    /// Whether the conditional branch takes the second edge, and so tests the opposite.
    pub is_inverted: bool,
    /// Where the conditional branch goes.
    pub taken: Block,
    /// Where control goes otherwise, by falling through or by a jump.
    pub other: Block,
}

impl TwoWay {
    /// For the branch that ends `block`.
    pub fn new(func: &Function, block: Block) -> TwoWay {
        let [first, second] = [0, 1].map(|index| func.edge_target(func.successor(block, index)));
        let (next, is_unlikely) = (func.next_block(block), func.probability(func.successor(block, 0)) < 0.5);
        let is_inverted = Some(first) == next || Some(second) != next && is_unlikely;
        let (taken, other) = if is_inverted { (second, first) } else { (first, second) };
        TwoWay { is_inverted, taken, other }
    }
}

impl<R: Relaxable> Assembler<R> {
    /// Starts `block` here: binds its label if a branch may name it, and defines its symbol.
    pub fn start_block(&mut self, func: &Function, module: &Module, block: Block) {
        if block == func.entry() {
            self.is_described = module.symbol(func.symbol).debug.is_some();
        }
        let is_named = |edge| {
            let source = func.edge_source(edge);
            Some(source) != func.prev_block(block)
                || func.successors(source).len() > 1
                || func.jump_table(func.terminator(source)).is_some()
        };
        if func.predecessors(block).any(is_named) || func.block_label(block).is_some() {
            self.bind(block.into());
        }
        let orphans = (block == func.entry()).then(|| func.orphaned_labels()).into_iter().flatten();
        for symbol in orphans.chain(func.block_label(block)) {
            self.fixed.label_line(symbol_name(module, symbol));
        }
    }

    /// Like [`Assembler::finish`], for a function whose blocks were begun with [`Assembler::start_block`].
    ///
    /// # Errors
    /// If a branch cannot reach its label.
    pub fn finish_function(
        self,
        func: &Function,
        module: &Module,
        align_log2: u8,
    ) -> Result<(FunctionCode, Addresses)> {
        self.finish_with_variables(func, module, align_log2, None)
    }

    /// Like [`Assembler::finish_function`]. If there is debug information, `storage` helps to find the variables.
    ///
    /// # Errors
    /// If a branch cannot reach its label, or debug metadata is malformed.
    pub fn finish_with_variables(
        self,
        func: &Function,
        module: &Module,
        align_log2: u8,
        storage: Option<&dyn Storage>,
    ) -> Result<(FunctionCode, Addresses)> {
        let (origin, align_log2) = (module.symbol(func.symbol).origin, align_log2.max(self.align_log2));
        let (chunk, addresses) = self.finish(module).map_err(|error| error.or_at(origin))?;
        let mut code = FunctionCode::new(func.symbol, chunk, align_log2);
        let placed =
            func.blocks().filter_map(|block| Some((func.block_label(block)?, addresses.of(block.into()))));
        code.labels = func.orphaned_labels().map(|symbol| (symbol, 0)).chain(placed).collect();
        code.description =
            Description::new(func, module, addresses.starts(), code.chunk.offset() as u32, storage)?;
        Ok((code, addresses))
    }
}
