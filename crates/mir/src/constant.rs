//! Constants: values that no instruction defines, and that are available everywhere.

use crate::{Slot, Symbol, Value};

/// What a constant value is. A function has one [`Value`] for each constant and type, so two
/// constants are equal exactly if their values are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constant {
    /// The bits of a scalar of at most 64 bits, integer or float, with zeros above them.
    Bits(u64),
    /// The bits of a wider scalar, least significant word first, with zeros above them.
    Wide(Box<[u64]>),
    /// A vector, lane by lane. Each lane is a constant.
    Vector(Box<[Value]>),
    /// The address of a symbol, plus an offset.
    Symbol(Symbol, i64),
    /// The address of a stack slot, plus an offset.
    Slot(Slot, i64),
    /// Any bits, which may differ at each use.
    Undef,
    /// Poison.
    Poison,
}
