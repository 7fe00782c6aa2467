//! What LLVM IR means in MIR, whatever syntax it comes in.

pub(crate) mod attributes;
pub(crate) mod body;
pub(crate) mod constant;
pub(crate) mod data;
pub(crate) mod debug;
pub(crate) mod intrinsic;
pub(crate) mod layout;
pub(crate) mod metadata;
pub(crate) mod symbols;
pub(crate) mod tbaa;
pub(crate) mod types;

use std::fmt;

use defuse_mir::Error;

/// The error for valid IR that defuse cannot compile.
#[cold]
pub(crate) fn unsupported(what: impl fmt::Display) -> Error {
    Error::new(format!("{what} is not supported"))
}

/// Input for a message: short, and with anything unprintable escaped.
pub(crate) struct Excerpt<'t>(pub(crate) &'t [u8]);

impl fmt::Display for Excerpt<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 80;
        let (shown, rest) = self.0.split_at(self.0.len().min(SHOWN));
        for &byte in shown {
            if byte == b'"' { out.write_str("\"") } else { byte.escape_ascii().fmt(out) }?;
        }
        out.write_str(if rest.is_empty() { "" } else { "..." })
    }
}

/// The text of inline or module assembly.
pub(crate) fn assembly_text(bytes: &[u8]) -> defuse_mir::Result<&str> {
    str::from_utf8(bytes).map_err(|_| unsupported("inline assembly that is not UTF-8"))
}
