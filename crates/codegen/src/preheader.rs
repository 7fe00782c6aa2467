//! Preheaders: the one block from which a loop is entered, and which leads nowhere else.

use defuse_mir::analysis::{Loop, Loops};
use defuse_mir::{Block, Edge, EdgeKind, Function, Op, Value};
use defuse_target::Context;

fn entries<'a>(func: &'a Function, loops: &'a Loops, current: Loop) -> impl Iterator<Item = Edge> + 'a {
    func.predecessors(loops.header(current))
        .filter(move |&edge| !loops.contains(current, func.edge_source(edge)))
}

/// The preheader of `current`, if it has one.
pub fn preheader(func: &Function, loops: &Loops, current: Loop) -> Option<Block> {
    let mut entries = entries(func, loops, current);
    let source = func.edge_source(entries.next()?);
    (entries.next().is_none() && func.op(func.terminator(source)) == Op::Jump).then_some(source)
}

/// The edge from the preheader of `current`, and the edge back if it has one, from no inner loop.
pub(crate) fn ways_in(func: &Function, loops: &Loops, current: Loop) -> Option<(Edge, Edge)> {
    let header = Some(loops.header(current)).filter(|&header| func.predecessor_count(header) == 2)?;
    let entry = func.successor(preheader(func, loops, current)?, 0);
    let back = func.predecessors(header).find(|&edge| edge != entry)?;
    (loops.innermost(func.edge_source(back)) == Some(current)).then_some((entry, back))
}

/// Gives a preheader to each loop that no indirect jump enters. `func` is in SSA form.
pub fn make_preheaders(func: &mut Function, context: &mut Context<'_>) {
    let loops = context.analyses.loops(func);
    // All entries are found first, since `loops` does not know the new blocks.
    let lacking = loops.iter().filter(|&current| preheader(func, &loops, current).is_none());
    let lacking: Vec<(Block, Vec<Edge>)> =
        lacking.map(|current| (loops.header(current), entries(func, &loops, current).collect())).collect();
    for (header, entries) in lacking {
        match entries[..] {
            _ if entries.iter().any(|&edge| func.edge_kind(edge) != EdgeKind::Direct) => {}
            [edge] => _ = func.split_edge(edge),
            _ => {
                let block =
                    func.add_block_after(func.prev_block(header).expect("no edge leads to the entry"));
                let params: Vec<Value> = func
                    .params(header)
                    .to_vec()
                    .into_iter()
                    .map(|param| func.new_value_like(param))
                    .collect();
                params.iter().for_each(|&param| func.attach_param(block, param));
                func.at_end(block).jump(header, &params);
                entries.into_iter().for_each(|edge| func.redirect_edge(edge, block));
            }
        }
    }
}
