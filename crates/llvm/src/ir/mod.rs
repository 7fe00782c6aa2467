//! What LLVM IR means in MIR, whatever syntax it comes in.

pub(crate) mod attributes;
pub(crate) mod body;
pub(crate) mod constant;
pub(crate) mod data;
pub(crate) mod debug;
pub(crate) mod intrinsic;
pub(crate) mod layout;
pub(crate) mod tbaa;
pub(crate) mod types;

use defuse_mir::Error;

/// The error for valid IR that defuse cannot compile.
#[cold]
pub(crate) fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(format!("{what} is not supported"))
}
