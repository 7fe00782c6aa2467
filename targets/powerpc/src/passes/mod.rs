//! The passes that only PowerPC has.

mod coalesce;
mod linker_hints;
mod pre_emit;
mod selects;

pub(crate) use coalesce::COALESCE_BRANCHES;
pub(crate) use pre_emit::PRE_EMIT_PEEPHOLE;
pub(crate) use selects::EXPAND_SELECTS;
