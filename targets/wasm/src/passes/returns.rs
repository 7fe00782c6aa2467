//! Returns at once instead of jumping to a block that only returns, which saves a local and a branch.
//!
//! Needs and keeps: generic or legal MIR. A function with a frame is left alone, since each return
//! would need an epilogue.

use defuse_mir::{Block, Edge, Function, HashMap, Op, Result, Value};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

pub(crate) const COPY_RETURNS: Pass =
    Pass::optional("wasm-copy-returns", "returns instead of jumping to a return", run);

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    if !func.frame.slots.is_empty() {
        return Ok(());
    }
    let only_returns =
        |func: &Function, block| func.first_inst(block).is_some_and(|first| func.op(first) == Op::Return);
    let mut work: Vec<Block> = func.blocks().skip(1).filter(|&block| only_returns(func, block)).collect();
    // Branches that return the same constants share a block that does.
    let mut by_constants = HashMap::default();
    while let Some(block) = work.pop() {
        let ret = func.terminator(block);
        for edge in func.predecessors(block).collect::<SmallVec<[Edge; 8]>>() {
            let passed = |value: Value| {
                let index = func.params(block).iter().position(|&param| param == value);
                index.map_or(value, |index| func.edge_arg(edge, index))
            };
            let values: SmallVec<[Value; 2]> = func.args(ret).map(passed).collect();
            let mut source = func.edge_source(edge);
            if func.op(func.terminator(source)) == Op::Jump {
                if source != func.entry() && func.first_inst(source) == func.last_inst(source) {
                    work.push(source);
                }
            } else if func.params(block).is_empty() {
                continue;
            } else if let Some(&shared) = by_constants.get(&values) {
                func.set_edge_args(edge, &[]);
                func.redirect_edge(edge, shared);
                continue;
            } else {
                source = func.split_edge(edge);
                if values.iter().all(|&value| func.as_constant(value).is_some()) {
                    by_constants.insert(values.clone(), source);
                }
            }
            func.clear_successors(source);
            func.rewrite_args(func.terminator(source), Op::Return, &values);
            context.count("wasm-copy-returns.copied");
        }
        if func.predecessor_count(block) == 0 {
            func.remove_block(block);
        }
    }
    Ok(())
}
