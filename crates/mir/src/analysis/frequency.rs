//! How often each block runs, estimated from the edge probabilities.
//!
//! Each loop, innermost first, is solved for one entry and then stands in its parent for a single
//! node with several exits. What flows backwards in a cycle that is no loop is dropped.

use cranelift_entity::EntityRef;

use super::{Cfg, Loop, Loops};
use crate::{Block, Edge, Function};

/// The iterations assumed of a loop that seems never to end.
const MAX_TRIPS: f32 = 4096.0;
/// Frequencies stay in this range, so that sums and products of them are finite and not zero.
const RANGE: (f32, f32) = (1e-12, 1e15);
/// Only this many exits of a loop are followed out of its parent too, which keeps deep nests linear.
const MAX_LONG_EXITS: usize = 256;

/// The expected number of times that each block runs in one call of its function.
#[derive(Clone, Debug)]
pub struct Frequencies(Vec<f32>);

impl Frequencies {
    /// Estimates the frequencies of `func`.
    pub fn new(func: &Function, cfg: &Cfg, loops: &Loops) -> Frequencies {
        let count = loops.iter().len();
        // The nodes of each loop, and last those of the function, in reverse post-order.
        let mut members = vec![Vec::new(); count + 1];
        let region = |current: Option<Loop>| current.map_or(count, Loop::index);
        for &block in cfg.order() {
            members[region(loops.innermost(block))].push(block);
            if let Some(current) = loops.headed_by(block) {
                members[region(loops.parent(current))].push(block);
            }
        }

        // What reaches each block in one pass through its loop; for a header, through the parent loop.
        let mut mass = vec![0.0f32; func.block_count()];
        let mut trips = vec![1.0f32; count];
        let mut exits: Vec<Vec<(Block, f32)>> = vec![Vec::new(); count];
        for current in loops.iter().map(Some).chain([None]) {
            let header = current.map_or(func.entry(), |current| loops.header(current));
            let mut leaving = Vec::new();
            let mut repeating = 0.0;
            for &block in &members[region(current)] {
                let here = if block == header { 1.0 } else { mass[block.index()] };
                let inner = loops.headed_by(block).filter(|_| block != header);
                let mut long_exits = 0;
                let mut flow = |target: Block, share: f32| {
                    if target == header {
                        repeating += here * share;
                    } else if current.is_some_and(|current| !loops.contains(current, target)) {
                        long_exits += usize::from(inner.is_some());
                        if long_exits <= MAX_LONG_EXITS {
                            leaving.push((target, here * share));
                        }
                    } else if cfg.position(target) > cfg.position(block) {
                        mass[target.index()] += here * share;
                    }
                };
                match inner {
                    Some(inner) => {
                        std::mem::take(&mut exits[inner.index()])
                            .into_iter()
                            .for_each(|(to, share)| flow(to, share));
                    }
                    None => func
                        .successors(block)
                        .for_each(|edge| flow(func.edge_target(edge), func.probability(edge))),
                }
            }
            if let Some(current) = current {
                trips[current.index()] = 1.0 / (1.0 - repeating).max(1.0 / MAX_TRIPS);
                let total = leaving.iter().map(|exit| exit.1).sum::<f32>().max(f32::MIN_POSITIVE);
                leaving.iter_mut().for_each(|exit| exit.1 /= total);
                exits[current.index()] = leaving;
            }
        }

        mass[func.entry().index()] = 1.0;
        for &block in cfg.order() {
            let (around, repeats) = match loops.headed_by(block) {
                Some(current) => (loops.parent(current), trips[current.index()]),
                None => (loops.innermost(block), 1.0),
            };
            let entries = around.map_or(1.0, |around| mass[loops.header(around).index()]);
            mass[block.index()] = (mass[block.index()] * entries * repeats).clamp(RANGE.0, RANGE.1);
        }
        Frequencies(mass)
    }

    /// How often `block` runs: 1 for the entry, and 0 only if it is unreachable.
    #[inline]
    pub fn block(&self, block: Block) -> f32 {
        self.0[block.index()]
    }

    /// How often `edge` is taken.
    #[inline]
    pub fn edge(&self, func: &Function, edge: Edge) -> f32 {
        self.block(func.edge_source(edge)) * func.probability(edge)
    }
}
