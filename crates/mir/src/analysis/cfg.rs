//! The reachable part of the control-flow graph, in depth-first orders.

use cranelift_entity::EntityRef;

use crate::{Block, Edge, Function};

const UNREACHABLE: u32 = u32::MAX;

/// The blocks that the entry reaches, in reverse post-order: a block comes after all its
/// predecessors but those that it reaches itself.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<Block>,
    position: Vec<u32>,
    /// The blocks as the search first met them, each with its parent's place in this list.
    pub(super) preorder: Vec<(Block, u32)>,
}

impl Cfg {
    /// Searches `func` from its entry. Of two successors, the first tends to come first.
    pub fn new(func: &Function) -> Cfg {
        let mut position = vec![UNREACHABLE; func.block_count()];
        let mut order = Vec::with_capacity(func.block_count());
        let mut preorder = Vec::with_capacity(func.block_count());
        let mut stack = Vec::with_capacity(func.block_count().min(256));
        stack.push((0, func.successors(func.entry())));
        position[func.entry().index()] = 0;
        preorder.push((func.entry(), 0));
        while let Some((place, edges)) = stack.last_mut() {
            let place = *place;
            match edges.next_back().map(|edge| func.edge_target(edge)) {
                Some(next) if position[next.index()] == UNREACHABLE => {
                    position[next.index()] = 0;
                    stack.push((preorder.len() as u32, func.successors(next)));
                    preorder.push((next, place));
                }
                Some(_) => {}
                None => {
                    order.push(preorder[place as usize].0);
                    stack.pop();
                }
            }
        }
        order.reverse();
        for (index, block) in order.iter().enumerate() {
            position[block.index()] = index as u32;
        }
        Cfg { order, position, preorder }
    }

    /// The reachable blocks in reverse post-order.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The index of the reachable `block` in [`Cfg::order`].
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.position[block.index()] as usize
    }

    /// Whether the entry reaches `block`. One added since does not count.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position.get(block.index()).is_some_and(|&position| position != UNREACHABLE)
    }

    /// Whether `edge` goes backwards in [`Cfg::order`], and so closes a cycle.
    #[inline]
    pub fn is_retreating(&self, func: &Function, edge: Edge) -> bool {
        self.position(func.edge_target(edge)) <= self.position(func.edge_source(edge))
    }

    /// The reachable sources of the edges into `block`.
    #[inline]
    pub fn predecessors<'a>(&'a self, func: &'a Function, block: Block) -> impl Iterator<Item = Block> + 'a {
        func.predecessors(block)
            .map(|edge| func.edge_source(edge))
            .filter(|&source| self.is_reachable(source))
    }
}
