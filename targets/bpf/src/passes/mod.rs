//! The passes that only BPF has.

mod branches;
mod calls;
mod edge_moves;
mod far_jumps;
mod prepare;
mod simplify_patchable;

use defuse_target::Pass;

pub(crate) const PREPARE: Pass =
    Pass::required("bpf-prepare", "lowers the front end's barriers and learns alignments", prepare::run);
pub(crate) const EXPAND_SELECTS: Pass =
    Pass::required("bpf-expand-selects", "turns selects into branches", branches::expand_selects);
pub(crate) const EXPAND_COMPARISONS: Pass = Pass::required(
    "bpf-expand-comparisons",
    "turns comparisons that are used as numbers into branches",
    branches::expand_comparisons,
);
/// Required, since the verifier takes only a constant offset from a context pointer.
pub(crate) const SIMPLIFY_PATCHABLE: Pass = Pass::required(
    "bpf-simplify-patchable",
    "folds CO-RE offsets into accesses, and amounts into shifts",
    simplify_patchable::run,
);
pub(crate) const EDGE_MOVES: Pass =
    Pass::optional("bpf-edge-moves", "saves the jumps that moves on edges cost", edge_moves::run);
pub(crate) const FAR_JUMPS: Pass =
    Pass::required("bpf-far-jumps", "leads jumps that are too long through others", far_jumps::run);
