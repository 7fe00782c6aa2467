//! Isolation of indirect jumps, whose edges cannot be split.
//!
//! Guarantees: every block is reachable. The function has at most one `jumpindirect`. Each of its
//! edges leads to a block of its own that has no other predecessor, no parameters, and the label.
//! Method: the jumps go to one dispatch block, whose parameters carry what any of them passed on.

use defuse_mir::{Block, Constant, Edge, EdgeKind, Function, IndexMap, Op, Result, Value};
use defuse_target::{Context, Pass};

/// Removes unreachable blocks and gives each target of an indirect jump a private entry block.
pub const ISOLATE_INDIRECT: Pass =
    Pass::required("isolate-indirect", "gives each target of an indirect jump a private entry", run);

/// Removes the blocks that the entry does not reach.
pub fn remove_unreachable(func: &mut Function, cx: &mut Context<'_>) {
    let cfg = cx.analyses.cfg(func);
    let mut next = Some(func.entry());
    while let Some(block) = next {
        next = func.next_block(block);
        if !cfg.is_reachable(block) {
            func.remove_block(block);
        }
    }
}

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    remove_unreachable(func, cx);
    let sources: Vec<Block> =
        func.blocks().filter(|&block| func.op(func.terminator(block)) == Op::JumpIndirect).collect();
    let dispatch = match sources[..] {
        [] => return Ok(()),
        [only] => only,
        _ => merge(func, cx, &sources),
    };
    let mut targets: IndexMap<Block, (Vec<Value>, f32)> = IndexMap::default();
    for edge in func.successors(dispatch) {
        let entry = targets.entry(func.edge_target(edge));
        entry.or_insert_with(|| (func.edge_args(edge).to_vec(), 0.0)).1 += func.probability(edge);
    }
    func.clear_successors(dispatch);
    if targets.is_empty() {
        func.rewrite(func.terminator(dispatch), Op::Unreachable, &[], &[]);
    }
    let mut entries = Vec::with_capacity(targets.len());
    for (target, (args, probability)) in targets {
        let mut entry = target;
        if func.predecessor_count(target) > 0 || !args.is_empty() {
            entry = func.add_block_after(func.prev_block(target).expect("no edge leads to the first block"));
            func.at_end(entry).jump(target, &args);
            func.set_block_label(entry, func.block_label(target));
            func.set_block_label(target, None);
        }
        entries.push((entry, probability));
    }
    for (entry, probability) in entries {
        let edge = func.add_successor(dispatch, entry, &[]);
        func.set_edge_kind(edge, EdgeKind::Indirect);
        func.set_probability(edge, probability);
    }
    Ok(())
}

/// Makes the `sources` jump to one new block that jumps indirectly, and returns it.
fn merge(func: &mut Function, cx: &mut Context<'_>, sources: &[Block]) -> Block {
    demote_cut_off_values(func, cx, sources);
    let dispatch = func.add_block();
    let address = func.add_param(dispatch, cx.module.layout.pointer);
    // For each target, where its arguments start among the parameters of `dispatch`.
    let mut targets: IndexMap<Block, usize> = IndexMap::default();
    for edge in sources.iter().flat_map(|&source| func.successors(source)).collect::<Vec<Edge>>() {
        let target = func.edge_target(edge);
        targets.entry(target).or_insert_with(|| {
            let first = func.params(dispatch).len();
            for index in 0..func.params(target).len() {
                func.add_param(dispatch, func.ty(func.params(target)[index]));
            }
            first
        });
    }
    let params = func.params(dispatch).to_vec();
    let undefined: Vec<Value> =
        params.iter().map(|&param| func.constant(func.ty(param), Constant::Undef)).collect();
    for &source in sources {
        let jump = func.terminator(source);
        let mut args = undefined.clone();
        args[0] = func.arg(jump, 0);
        for edge in func.successors(source) {
            let passed = func.edge_args(edge);
            args[targets[&func.edge_target(edge)]..][..passed.len()].copy_from_slice(passed);
        }
        func.clear_successors(source);
        func.add_successor(source, dispatch, &args);
        func.rewrite(jump, Op::Jump, &[], &[]);
    }
    func.at_end(dispatch).define(Op::JumpIndirect, &[], &[address]);
    for (target, first) in targets {
        func.add_successor(dispatch, target, &params[first..][..func.params(target).len()]);
    }
    dispatch
}

/// Merging adds paths, from each source to the targets of the others. A value whose definition does
/// not dominate a use once they are there goes through a stack slot instead.
fn demote_cut_off_values(func: &mut Function, cx: &mut Context<'_>, sources: &[Block]) {
    use defuse_mir::analysis::{Cfg, DomTree};
    use defuse_mir::{Builder, MemInfo, Origin, SlotData, SlotKind, Type};

    let mut merged = func.clone();
    let hub = merged.add_block();
    for target in sources.iter().flat_map(|&source| func.successor_blocks(source)) {
        merged.add_successor(hub, target, &[]);
    }
    for &source in sources {
        merged.add_successor(source, hub, &[]);
    }
    let dominators = DomTree::new(&merged, &Cfg::new(&merged));
    let (pointer, word) = (cx.module.layout.pointer, cx.subtarget.legality().word());
    let mut homes: IndexMap<Value, Value> = IndexMap::default();
    let stored = |ty: Type| if ty == Type::I1 { word } else { ty };
    let access = |ty: Type| MemInfo::new(stored(ty), stored(ty).bytes().next_power_of_two().into());
    let mut reload = |func: &mut Function, value: Value, user| {
        if func.def_block(value).is_none_or(|block| dominators.dominates(block, func.block_of(user))) {
            return value;
        }
        let (ty, mem) = (func.ty(value), access(func.ty(value)));
        let home = *homes.entry(value).or_insert_with(|| {
            let slot = func.frame.slots.push(SlotData::new(SlotKind::Local, mem.align(), mem.align()));
            func.constant(pointer, Constant::Slot(slot, 0))
        });
        let loaded = func.before(user).load(home, mem);
        func.before(user).resize(loaded, ty, Op::ZExt)
    };
    for inst in func.all_insts().collect::<Vec<_>>() {
        for index in 0..func.uses(inst).len() {
            let value = reload(func, func.arg(inst, index), inst);
            func.set_arg(inst, index, value);
        }
        if func.next_inst(inst).is_none() {
            for edge in func.successors(func.block_of(inst)) {
                for index in 0..func.edge_args(edge).len() {
                    let value = reload(func, func.edge_arg(edge, index), inst);
                    func.set_edge_arg(edge, index, value);
                }
            }
        }
    }
    for (value, home) in homes {
        let position = match func.def_inst(value) {
            Some(inst) => func.position_after(inst),
            None => func.position_at_start(func.def_block(value).expect("the value is a parameter")),
        };
        let mem = access(func.ty(value));
        let mut builder = Builder::new(func, position, Origin::UNKNOWN);
        let whole = builder.resize(value, mem.ty, Op::ZExt);
        builder.store(home, whole, mem);
    }
}
