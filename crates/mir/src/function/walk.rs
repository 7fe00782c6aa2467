//! Going through a function's instructions while editing it.

use super::Function;
use crate::{Block, Inst};

/// A place in a walk over all instructions in layout order. It borrows nothing, so the function may be
/// edited between steps: what is added next to the current instruction, or removed, is not visited.
#[derive(Clone, Debug)]
pub struct Walk {
    block: Option<Block>,
    inst: Option<Inst>,
}

impl Walk {
    /// Starts at the top of `func`.
    #[inline]
    pub fn new(func: &Function) -> Walk {
        Walk { block: Some(func.entry()), inst: None }
    }

    /// The next instruction.
    #[inline]
    pub fn next(&mut self, func: &Function) -> Option<Inst> {
        loop {
            let Some(inst) = self.inst else {
                let block = self.block?;
                (self.block, self.inst) = (func.next_block(block), func.first_inst(block));
                continue;
            };
            self.inst = func.next_inst(inst);
            if !func.is_removed(inst) {
                return Some(inst);
            }
        }
    }
}
