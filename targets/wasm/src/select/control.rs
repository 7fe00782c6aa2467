//! `br_table` checks its own range: an index past the last entry takes that entry.

use defuse_mir::{Block, Function, Head, IntCond, Op};

/// Makes the destination of each range check before a jump table the table's last entry. Returns
/// how many checks went.
pub(super) fn fold_range_checks(func: &mut Function) -> u64 {
    let tables: Vec<Block> =
        func.blocks().filter(|&block| func.op(func.terminator(block)) == Op::JumpTable).collect();
    tables.into_iter().filter_map(|block| fold(func, block)).count() as u64
}

fn fold(func: &mut Function, block: Block) -> Option<()> {
    let jump = func.first_inst(block).filter(|&first| first == func.terminator(block))?;
    let inside = func.single_predecessor(block).filter(|_| func.params(block).is_empty())?;
    let source = func.edge_source(inside);
    let branch = Some(func.terminator(source)).filter(|&branch| func.op(branch) == Op::Branch)?;
    let check = func.defined_by(func.arg(branch, 0), Op::ICmp)?;
    let is_first = func.successor(source, 0) == inside;
    let passes = if is_first { func.int_cond(check) } else { func.int_cond(check).inverted() };
    let count = match (passes, func.as_bits(func.arg(check, 1))?) {
        (IntCond::Ult, count) => count,
        (IntCond::Ule, last) => last.checked_add(1)?,
        _ => return None,
    };
    let mut entries = func.jump_table(jump)?.to_vec();
    if func.arg(check, 0) != func.arg(jump, 0) || count != entries.len() as u64 {
        return None;
    }
    let outside = func.successor(source, usize::from(is_first));
    let share = func.probability(inside);
    for edge in func.successors(block) {
        func.set_probability(edge, func.probability(edge) * share);
    }
    let is_alike = |edge| {
        func.edge_target(edge) == func.edge_target(outside) && func.edge_args(edge) == func.edge_args(outside)
    };
    let position = func.successors(block).position(is_alike).unwrap_or_else(|| {
        func.add_successor_like(block, outside);
        func.successors(block).len() - 1
    });
    entries.push(position as u32);
    let table = func.add_jump_table(entries);
    func.set_head(jump, Head::new(Op::JumpTable).with_aux(table));
    func.keep_only_edge(inside);
    func.merge_successor(source);
    Some(())
}
