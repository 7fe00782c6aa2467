//! The mid-level optimiser: passes on generic MIR, for front ends that hand over naive code.
//!
//! A [`Stage`] takes a whole program through [`PIPELINE`], callees first. Most passes need only one
//! function, and a target may list those in its own pipeline. [`alias`] and [`memory_ssa`] serve
//! such passes too. `docs/optimize.md` describes each pass.

pub mod alias;
pub mod memory_ssa;

mod control;
mod copy;
mod dce;
mod dse;
mod early_cse;
mod expression;
mod gvn;
mod loops;
mod module;
mod promote;
mod sroa;
mod tail_calls;
mod threading;

use defuse_codegen::COMBINE;
use defuse_target::Pass;

pub use control::SIMPLIFY_CFG;
pub use dce::DCE;
pub use dse::DSE;
pub use early_cse::EARLY_CSE;
pub use gvn::{CONSTANT_PROPAGATION, NEWGVN};
pub use loops::{DELICM, LICM, LOOP_ROTATE, LOOP_UNROLL};
pub use memory_ssa::MEMORY_SSA;
pub use module::{DEAD_SYMBOLS, INLINE, Stage};
pub use sroa::SROA;
pub use tail_calls::MARK_TAIL_CALLS;
pub use threading::JUMP_THREADING;

/// What `--optimize` runs on each function.
pub const PIPELINE: &[Pass] = &[
    // Calls are judged by their arguments, so those are worked out first.
    SROA,
    COMBINE,
    INLINE,
    SIMPLIFY_CFG,
    COMBINE,
    SROA,
    DCE,
    EARLY_CSE,
    COMBINE,
    JUMP_THREADING,
    SIMPLIFY_CFG,
    LOOP_ROTATE,
    CONSTANT_PROPAGATION,
    SIMPLIFY_CFG,
    LICM,
    LOOP_UNROLL,
    SROA,
    MEMORY_SSA,
    NEWGVN,
    COMBINE,
    JUMP_THREADING,
    EARLY_CSE,
    DSE,
    COMBINE,
    SIMPLIFY_CFG,
    DELICM,
    DCE,
    MARK_TAIL_CALLS,
    DEAD_SYMBOLS,
];
