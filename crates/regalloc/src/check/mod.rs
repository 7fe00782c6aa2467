//! The checker: proves that an allocated function computes what it did before allocation.
//!
//! It compares the two functions, and trusts nothing else that the allocator knows. First, the
//! instructions must be the same, in registers that meet their constraints, apart from moves and
//! repeated definitions. Second, each input is followed backwards through moves, slots and block
//! parameters, and on every path must come from the definition of the value that it read before.

mod flow;
mod shape;

use defuse_mir::{Error, Function, Inst, Module, Result, text};
use defuse_target::Registers;

/// An instruction of the allocated function, and what is wrong with it.
type Fault = (Inst, String);

/// Checks that `after` is a correct allocation of `before`, in which only joins have parameters.
pub(crate) fn check(
    module: &Module,
    before: &Function,
    after: &Function,
    registers: &Registers,
) -> Result<()> {
    shape::check(before, after, registers).and_then(|()| flow::check(before, after)).map_err(
        |(inst, fault)| {
            let symbol = module.symbol(after.symbol);
            let func = if after.is_removed(inst) { before } else { after };
            let (name, text, block) =
                (symbol.display_name(), text::dump_inst(module, func, inst), func.block_of(inst));
            Error::at(
                func.origin(inst),
                format!("wrong register allocation in `@{name}`: {fault} (`{text}` in {block})"),
            )
            .or_at(symbol.origin)
        },
    )
}
