//! Takes the accumulator of an unrolled loop to the end of its chain: `((s + a) + b) + c` becomes
//! `s + ((a + b) + c)`. The next iteration then waits for one operation rather than for all, and a software
//! pipeliner can overlap the rest.
//!
//! Needs and keeps: legal MIR. It takes integer operations in counted loops of one block.

use defuse_mir::{Block, Flags, Function, Inst, Op, Result, Value};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

/// Shortens the recurrences of reductions.
pub const REORDER_REDUCTIONS: Pass =
    Pass::optional("reorder-reductions", "adds a loop's accumulator last", run);

/// The lengths of the chains that are reordered.
const LINKS: std::ops::RangeInclusive<usize> = 3..=16;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let is_body = |&block: &Block| {
        func.op(func.terminator(block)) == Op::LoopEnd && func.successor_blocks(block).next() == Some(block)
    };
    for body in func.blocks().filter(is_body).collect::<Vec<_>>() {
        for index in 0..func.params(body).len() {
            let (accumulator, next) =
                (func.params(body)[index], func.edge_arg(func.successor(body, 0), index));
            if let Some(chain) = chain(func, body, accumulator, next) {
                // Each link but the first takes the terms so far, and the first moves to the end.
                let (last, (first, term)) = (chain[0].0, chain[chain.len() - 1]);
                let (op, partial) = (func.op(first), func.result(first));
                let mut so_far = term;
                for &(link, term) in chain.iter().rev().skip(1) {
                    let result = if link == last { partial } else { func.result(link) };
                    func.rewrite(link, op, &[result.into()], &[so_far.into(), term.into()]);
                    so_far = result;
                }
                func.move_inst(first, func.position_after(last));
                func.rewrite(first, op, &[next.into()], &[accumulator.into(), so_far.into()]);
                context.count("reorder-reductions.chains");
            }
        }
    }
    Ok(())
}

/// The links from `next` back to `accumulator`, each with its term.
fn chain(
    func: &Function,
    body: Block,
    accumulator: Value,
    next: Value,
) -> Option<SmallVec<[(Inst, Value); 8]>> {
    use Op::*;
    let op = Some(func.op(func.def_inst(next)?))
        .filter(|op| matches!(op, Add | And | Or | Xor | SMin | SMax | UMin | UMax))?;
    let link_of = |value| {
        func.defined_by(value, op)
            .filter(|&it| func.block_of(it) == body && !func.flags(it).contains(Flags::BASED))
    };
    // A depth-first search, since a term may be the same operation.
    let mut path = SmallVec::<[(Inst, usize); 8]>::from_slice(&[(link_of(next)?, 0)]);
    for _ in 0..8 * LINKS.end() {
        let &(link, side) = path.last()?;
        let input = (side < 2).then(|| func.arg(link, side));
        if input == Some(accumulator) {
            let links: SmallVec<[_; 8]> =
                path.iter().map(|&(link, side)| (link, func.arg(link, 1 - side))).collect();
            let varies =
                links.iter().all(|link| func.def_inst(link.1).is_some_and(|def| func.block_of(def) == body));
            return (varies && LINKS.contains(&links.len())).then_some(links);
        }
        match input.filter(|&input| func.use_count(input) == 1).and_then(link_of) {
            Some(earlier) => path.push((earlier, 0)),
            None => {
                path.truncate(path.len() - usize::from(input.is_none()));
                path.last_mut()?.1 += 1;
            }
        }
    }
    None
}
