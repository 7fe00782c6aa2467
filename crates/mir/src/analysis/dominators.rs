//! The dominator tree, by Georgiadis's semi-NCA algorithm.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use super::Cfg;
use crate::{Block, Function};

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: PackedOption<Block>,
    /// An ancestor chosen so that any other is reached in logarithmically many steps.
    jump: PackedOption<Block>,
    depth: u32,
    /// The subtree is `first..first + size` in the pre-order. It is empty for an unreachable block.
    first: u32,
    size: u32,
}

/// Which blocks lie on every path from the entry to which others.
#[derive(Clone, Debug)]
pub struct DomTree {
    nodes: Vec<Node>,
    preorder: Vec<Block>,
}

impl DomTree {
    /// The dominators of the graph `cfg` of `func`.
    pub fn new(func: &Function, cfg: &Cfg) -> DomTree {
        let mut nodes = vec![Node::default(); func.block_count()];
        for (index, parent) in immediate_dominators(func, cfg).into_iter().enumerate().skip(1) {
            nodes[cfg.preorder[index].0.index()].parent = cfg.preorder[parent as usize].0.into();
        }
        for block in cfg.order().iter().rev() {
            nodes[block.index()].size += 1;
            if let Some(parent) = nodes[block.index()].parent.expand() {
                nodes[parent.index()].size += nodes[block.index()].size;
            }
        }
        let mut preorder = vec![func.entry(); cfg.order().len()];
        let mut taken = vec![1; func.block_count()];
        nodes[func.entry().index()].jump = func.entry().into();
        for &block in &cfg.order()[1..] {
            let parent = nodes[block.index()].parent.unwrap();
            let above = nodes[parent.index()];
            let hop = nodes[above.jump.unwrap().index()];
            let equal_hops = above.depth - hop.depth == hop.depth - nodes[hop.jump.unwrap().index()].depth;
            let node = &mut nodes[block.index()];
            node.jump = if equal_hops { hop.jump } else { parent.into() };
            node.depth = above.depth + 1;
            node.first = above.first + taken[parent.index()];
            taken[parent.index()] += node.size;
            preorder[node.first as usize] = block;
        }
        DomTree { nodes, preorder }
    }

    /// The nearest block other than `block` that dominates it.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].parent.expand()
    }

    /// An ancestor of the reachable `block`: its parent, or the far ancestor of its parent's far ancestor.
    #[inline]
    pub(crate) fn far_ancestor(&self, block: Block) -> Block {
        self.nodes[block.index()].jump.unwrap()
    }

    /// The number of blocks that strictly dominate `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block.index()].depth
    }

    /// Whether every path to the reachable block `b` passes `a`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (&self.nodes[a.index()], &self.nodes[b.index()]);
        b.first.wrapping_sub(a.first) < a.size
    }

    /// The nearest block that dominates both of two reachable ones, in logarithmic time.
    pub fn common_dominator(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            let node = &self.nodes[a.index()];
            a = if self.dominates(node.jump.unwrap(), b) { node.parent.unwrap() } else { node.jump.unwrap() };
        }
        a
    }

    /// The reachable blocks, each followed by those that it dominates. Siblings are in reverse post-order.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The blocks that `block` dominates, itself first.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let node = &self.nodes[block.index()];
        &self.preorder[node.first as usize..][..node.size as usize]
    }

    /// The blocks whose parent is `block`, in reverse post-order.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        let mut rest = self.subtree(block).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.nodes[child.index()].size as usize..];
            Some(child)
        })
    }
}

/// For each block of the search's pre-order, the place of its immediate dominator there.
fn immediate_dominators(func: &Function, cfg: &Cfg) -> Vec<u32> {
    let count = cfg.preorder.len();
    let mut number = vec![0; func.block_count()];
    for (index, (block, _)) in cfg.preorder.iter().enumerate() {
        number[block.index()] = index as u32;
    }
    let mut idom: Vec<u32> = cfg.preorder.iter().map(|entry| entry.1).collect();
    let mut ancestor = idom.clone();
    let mut semi: Vec<u32> = (0..count as u32).collect();
    // The lowest semidominator on the way from a block up to, but not including, its `ancestor`.
    let mut lowest = semi.clone();
    let mut path = Vec::new();
    for current in (1..count).rev() {
        for source in cfg.predecessors(func, cfg.preorder[current].0) {
            let source = number[source.index()] as usize;
            let mut top = source;
            while top > current && ancestor[top] as usize > current {
                path.push(top);
                top = ancestor[top] as usize;
            }
            while let Some(below) = path.pop() {
                lowest[below] = lowest[below].min(lowest[top]);
                ancestor[below] = ancestor[top];
                top = below;
            }
            semi[current] = semi[current].min(lowest[source]);
        }
        lowest[current] = semi[current];
    }
    for current in 1..count {
        while idom[current] > semi[current] {
            idom[current] = idom[idom[current] as usize];
        }
    }
    idom
}
