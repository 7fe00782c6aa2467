//! DeLICM: gives the accumulator of an inner loop the array element that it ends up in, so that the
//! nest can be distributed and interchanged.
//!
//! Needs: generic MIR with rotated loops. Guarantees: each element sees the same operations in the
//! same order, so floats keep their bits.
//! Method: `for j { s = a; for k { s = f(s) }; x[j] = g(s) }` becomes `for j { x[j] = a }`,
//! `for k { for j { x[j] = f(x[j]) } }` and `for j { x[j] = g(x[j]) }`. In a nest of three, either `k`
//! is two loops that carry the accumulator, or `j` is two loops over elements, of which the outer one
//! goes innermost. The nest must be rectangular and quiet, the store certain and to another element in
//! each iteration, and nothing else in the nest may touch that array, so its old content is unused
//! meanwhile. Loops around the nest stay as they are.
//! The mapping alone only adds accesses, so it is made only if the interchange turns strided loads into
//! consecutive ones; otherwise the accumulator stays a scalar.

mod affine;
mod find;
mod rewrite;

use defuse_codegen::preheader::make_preheaders;
use defuse_codegen::remove_unreachable;
use defuse_mir::analysis::{Loop, Loops};
use defuse_mir::{Block, Function, MemInfo, Result, Value};
use defuse_target::{Context, Pass};

use self::affine::Counted;
use crate::alias::Aliases;
use crate::{LICM, SIMPLIFY_CFG};

/// Maps accumulators to array elements, and interchanges their loops.
pub const DELICM: Pass =
    Pass::optional("delicm", "maps accumulators to array elements, to interchange loops", run);

/// The most blocks and instructions of a nest, which also bounds the depth of its expressions.
const MAX_BLOCKS: usize = 12;
const MAX_INSTS: usize = 128;
/// The most nests that one function has changed. Each costs an analysis of the whole function.
const MAX_NESTS: usize = 16;
/// The numbers of loops over elements and of loops that carry the accumulator, in the order of trial.
const SHAPES: [(usize, usize); 3] = [(1, 1), (1, 2), (2, 1)];

struct Nest {
    /// The blocks of all loops.
    blocks: Vec<Block>,
    /// The loops over elements, from the outside in. The first becomes the innermost of all.
    spreading: Vec<Counted>,
    /// The loops that carry the accumulator, from the outside in.
    reducing: Vec<Counted>,
    /// The invariant conditions under which the innermost loop runs, with their answers, in order.
    guards: Vec<(Value, bool)>,
    /// The accumulator, and its values before the reducing loops and after an iteration.
    scalar: [Value; 3],
    element: Value,
    mem: MemInfo,
}

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    if !cx.optimizes(func) || func.attributes.optimize_size {
        return Ok(());
    }
    remove_unreachable(func, cx);
    for _ in 0..MAX_NESTS {
        let loops = cx.analyses.loops(func);
        if !loops.iter().any(|inner| chain(&loops, inner, 2).is_some()) {
            break;
        }
        make_preheaders(func, cx);
        let (loops, aliases) = (cx.analyses.loops(func), Aliases::for_target(func, cx));
        let mut candidates = loops.iter().flat_map(|inner| SHAPES.map(|shape| (inner, shape)));
        let found = candidates.find_map(|(inner, (spreading, reducing))| {
            Nest::find(func, cx, &aliases, &chain(&loops, inner, spreading + reducing)?, spreading)
        });
        let Some(nest) = found else { break };
        nest.interchange(func);
        cx.count("delicm.interchanged");
        cx.count_many("delicm.three-deep", u64::from(nest.spreading.len() + nest.reducing.len() == 3));
        for pass in [SIMPLIFY_CFG, LICM, SIMPLIFY_CFG] {
            func.flush_replacements();
            (pass.run)(func, cx)?;
        }
    }
    Ok(())
}

/// The `depth` loops that end with `inner`, from the outside in, if `inner` is one block and each is the
/// only loop in the one before it.
fn chain(loops: &Loops, inner: Loop, depth: usize) -> Option<Vec<Loop>> {
    (loops.blocks(inner).len() == 1 && loops.is_reducible()).then_some(())?;
    let around = |&child: &Loop| {
        loops.parent(child).filter(|&parent| {
            let count = loops.blocks(parent).len();
            count <= MAX_BLOCKS && count == loops.own_blocks(parent).len() + loops.blocks(child).len()
        })
    };
    let mut chain: Vec<Loop> = std::iter::successors(Some(inner), around).take(depth).collect();
    chain.reverse();
    (chain.len() == depth).then_some(chain)
}
