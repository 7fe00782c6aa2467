//! Restores SSA form along the chain: a value leaves a guarded run or a loop as a parameter.

use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Constant, Function, Op, Value};

use super::meeting;

/// Removes the conditions of destinations that turned out to be the only one left.
pub(super) fn drop_unused_params(func: &mut Function, joins: &[Block]) {
    for &join in joins.iter().rev() {
        let keep: Vec<bool> = func.params(join).iter().map(|&param| func.use_count(param) != 0).collect();
        func.retain_params(join, &keep);
        let sources: Vec<Block> = func.predecessors(join).map(|edge| func.edge_source(edge)).collect();
        for source in sources {
            let mut next = func.prev_inst(func.terminator(source));
            while let Some(inst) = next.filter(|&inst| matches!(func.op(inst), Op::Or | Op::Xor)) {
                next = func.prev_inst(inst);
                if func.is_dead(inst) {
                    func.remove(inst);
                }
            }
        }
    }
}

/// A guarded run or a loop.
#[derive(Clone, Copy)]
struct Region {
    outer: Option<usize>,
    /// The block after it, and whether the walk has reached that.
    end: Block,
    has_ended: bool,
}

struct Walk {
    regions: Vec<Region>,
    region_of: SecondaryMap<Block, Option<usize>>,
    /// For each value, the parameter that stands for it outside the regions that it has left so far.
    latest: SecondaryMap<Value, Option<Value>>,
}

/// Also lays the blocks out in the order of the chain.
pub(super) fn run(func: &mut Function) {
    let mut walk = Walk { regions: Vec::new(), region_of: SecondaryMap::new(), latest: SecondaryMap::new() };
    let (mut next, mut previous, mut current) = (Some(func.entry()), None, None::<usize>);
    let mut is_placed = SecondaryMap::<Block, bool>::new();
    while let Some(block) = next {
        if previous.is_some() {
            func.move_block_after(block, previous);
        }
        if let Some(region) = current.map(|at| &mut walk.regions[at]).filter(|region| region.end == block) {
            (region.has_ended, current) = (true, region.outer);
        }
        let mut open = |current: &mut Option<usize>, end| {
            walk.regions.push(Region { outer: current.replace(walk.regions.len()), end, has_ended: false });
        };
        if let Some(latch) =
            func.predecessors(block).map(|edge| func.edge_source(edge)).find(|&source| !is_placed[source])
        {
            open(&mut current, meeting(func, latch).expect("a loop ends with a branch"));
        }
        (is_placed[block], previous) = (true, Some(block));
        let own = current;
        next = func.successor_blocks(block).find(|&target| !is_placed[target]);
        if let Some(join) = meeting(func, block).filter(|&join| Some(join) != next) {
            open(&mut current, join);
        }
        walk.region_of[block] = own;
        walk.repair_uses(func, block);
    }
}

impl Walk {
    fn repair_uses(&mut self, func: &mut Function, block: Block) {
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            for index in 0..func.uses(inst).len() {
                if let Some(exported) = self.export(func, func.arg(inst, index)) {
                    func.set_arg(inst, index, exported);
                }
            }
        }
        for edge in func.successors(block) {
            for index in 0..func.edge_args(edge).len() {
                if let Some(exported) = self.export(func, func.edge_arg(edge, index)) {
                    func.set_edge_arg(edge, index, exported);
                }
            }
        }
    }

    /// What stands for `original` here, if not itself. Lanes that skipped its definition never read it.
    fn export(&mut self, func: &mut Function, original: Value) -> Option<Value> {
        let mut value = self.latest[original].unwrap_or(original);
        while let Some(region) = self.region_of[func.def_block(value)?]
            .map(|at| self.regions[at])
            .filter(|region| region.has_ended)
        {
            let ty = func.ty(value);
            let edges: smallvec::SmallVec<[_; 2]> = func.predecessors(region.end).collect();
            for &edge in &edges {
                let skips = edges.len() == 2 && func.successors(func.edge_source(edge)).len() == 2;
                let arg = if skips { func.constant(ty, Constant::Undef) } else { value };
                func.push_edge_arg(edge, arg);
            }
            value = func.add_param(region.end, ty);
        }
        (value != original).then(|| *self.latest[original].insert(value))
    }
}
