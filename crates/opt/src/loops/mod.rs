//! Passes on loops.

mod delicm;
mod licm;
mod rotate;
mod unroll;

use defuse_mir::analysis::{Loop, Loops};
use defuse_mir::{Edge, Function};
use smallvec::SmallVec;

pub use delicm::DELICM;
pub use licm::LICM;
pub use rotate::LOOP_ROTATE;
pub use unroll::LOOP_UNROLL;

type Edges = SmallVec<[Edge; 4]>;

/// The edges into the header of `current`: those that enter the loop, and those that repeat it.
fn entries_and_back_edges(func: &Function, loops: &Loops, current: Loop) -> (Edges, Edges) {
    func.predecessors(loops.header(current))
        .partition(|&edge| !loops.contains(current, func.edge_source(edge)))
}

/// The edges that leave `current`.
fn exits(func: &Function, loops: &Loops, current: Loop) -> Edges {
    let edges = loops.blocks(current).iter().flat_map(|&block| func.successors(block));
    edges.filter(|&edge| !loops.contains(current, func.edge_target(edge))).collect()
}

fn is_innermost(loops: &Loops, current: Loop) -> bool {
    loops.blocks(current).len() == loops.own_blocks(current).len()
}
