//! The typed indices by which the parts of a function or module refer to each other.

use cranelift_entity::entity_impl;

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// An SSA value: an instruction's result, a block's parameter or a constant.
    Value "v";
    /// An instruction.
    Inst "inst";
    /// A basic block.
    Block "block";
    /// A control-flow edge, which holds the arguments for its target's parameters.
    Edge "edge";
    /// An object in the stack frame.
    Slot "slot";
    /// A function, variable, alias or label of a module.
    Symbol "symbol";
    /// A group of symbols that the linker keeps or drops as one.
    Comdat "comdat";
}
