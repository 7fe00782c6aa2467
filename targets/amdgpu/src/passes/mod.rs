//! The passes that only AMDGPU has, in the order in which they run.

mod annotate;
mod control;
mod copies;
mod expand;
mod hazards;
mod lanes;
mod merge;
mod prepare;
mod sdwa;
pub(crate) mod structure;
mod tuples;
pub(crate) mod waits;

pub(crate) use annotate::ANNOTATE_UNIFORM;
pub(crate) use control::MASK_LANES;
pub(crate) use copies::FORWARD_COPIES;
pub(crate) use expand::EXPAND;
pub(crate) use hazards::PAD_HAZARDS;
pub(crate) use lanes::PACK_LANES;
pub(crate) use merge::MERGE_ACCESSES;
pub(crate) use prepare::PREPARE;
pub(crate) use sdwa::SDWA_PEEPHOLE;
pub(crate) use structure::STRUCTURE;
pub(crate) use tuples::KEEP_TUPLES;
pub(crate) use waits::INSERT_WAITS;
