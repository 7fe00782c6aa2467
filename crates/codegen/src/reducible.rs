//! Gives every cycle one entry, for targets whose control flow must nest.
//!
//! Needs: generic or legal MIR without indirect jumps.
//! Guarantees: every block is reachable, and every cycle lies in a natural loop. No code is copied.
//! Method: where a strongly connected component has several entries, every edge to one of them goes
//! to a new header instead, with the entry's number, and the header jumps on through a table. The
//! same is then done inside each component, without its header. Each entry could be reached without
//! passing any other block of the component, so definitions still dominate their uses.

use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Constant, Edge, Function, Head, IndexMap, Op, Result, Type, Value};
use defuse_target::{Context, Pass};

use crate::indirect::remove_unreachable;

/// Leads the entries of each cycle that has several through one header.
pub const MAKE_REDUCIBLE: Pass = Pass::required("make-reducible", "gives every cycle one entry", run);

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    remove_unreachable(func, cx);
    if cx.analyses.loops(func).is_reducible() {
        return Ok(());
    }
    let mut search = Search::default();
    let mut component_of = SecondaryMap::<Block, u32>::new();
    let mut components = 0;
    let mut regions = vec![func.blocks().collect::<Vec<_>>()];
    while let Some(region) = regions.pop() {
        for component in search.cycles(func, &region) {
            components += 1;
            component.iter().for_each(|&block| component_of[block] = components);
            let (entries, rest): (Vec<Block>, Vec<Block>) = component.iter().partition(|&&block| {
                func.predecessors(block).any(|edge| component_of[func.edge_source(edge)] != components)
            });
            if entries.len() > 1 {
                add_header(func, &entries, cx.module.layout.pointer);
                cx.count("make-reducible.headers");
            }
            regions.push(rest);
        }
    }
    Ok(())
}

/// Makes every edge to one of `entries` go through a new block.
fn add_header(func: &mut Function, entries: &[Block], pointer: Type) {
    let header = func.add_block_after(func.prev_block(entries[0]).expect("no edge leads to the first block"));
    let choice = func.add_param(header, pointer);
    // The entries share the header's parameters: each takes the first few of each type.
    let mut shared: IndexMap<(Type, usize), ()> = IndexMap::default();
    let mut places: Vec<Vec<usize>> = Vec::new();
    for &entry in entries {
        let mut taken: IndexMap<Type, usize> = IndexMap::default();
        let place = |param: Value| {
            let ty = func.ty(param);
            let count = taken.entry(ty).or_default();
            *count += 1;
            shared.insert_full((ty, *count), ()).0 + 1
        };
        places.push(func.params(entry).iter().copied().map(place).collect());
    }
    let mut undefined = vec![choice];
    for &(ty, _) in shared.keys() {
        func.add_param(header, ty);
        undefined.push(func.constant(ty, Constant::Undef));
    }
    for (number, (&entry, places)) in (0..).zip(entries.iter().zip(&places)) {
        for edge in func.predecessors(entry).collect::<Vec<Edge>>() {
            let mut args = undefined.clone();
            args[0] = func.int(pointer, number);
            places.iter().enumerate().for_each(|(index, &place)| args[place] = func.edge_arg(edge, index));
            func.set_edge_args(edge, &args);
            func.redirect_edge(edge, header);
        }
        let args: Vec<Value> = places.iter().map(|&place| func.params(header)[place]).collect();
        func.add_successor(header, entry, &args);
    }
    let table = func.add_jump_table((0..entries.len() as u32).collect());
    func.at_end(header).define(Head::new(Op::JumpTable).with_aux(table), &[], &[choice]);
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    /// Outside the region, or in a finished component.
    #[default]
    Ignored,
    Unseen,
    /// On the stack, at this height.
    Open(usize),
}

/// Gabow's path-based search for strongly connected components.
#[derive(Default)]
struct Search {
    visits: SecondaryMap<Block, Visit>,
}

impl Search {
    /// The components of more than one block among the blocks of `region`.
    fn cycles(&mut self, func: &Function, region: &[Block]) -> Vec<Vec<Block>> {
        region.iter().for_each(|&block| self.visits[block] = Visit::Unseen);
        let (mut found, mut open, mut starts, mut path) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &root in region {
            let mut next = Some(root);
            loop {
                match next.map(|block| (block, self.visits[block])) {
                    Some((block, Visit::Unseen)) => {
                        self.visits[block] = Visit::Open(open.len());
                        starts.push(open.len());
                        path.push((open.len(), func.successors(block)));
                        open.push(block);
                    }
                    Some((_, Visit::Open(height))) => {
                        while starts.pop_if(|start| *start > height).is_some() {}
                    }
                    Some((_, Visit::Ignored)) => {}
                    None => {
                        let (height, _) = path.pop().expect("the block that is done is on the path");
                        if starts.pop_if(|start| *start == height).is_some() {
                            open[height..].iter().for_each(|&block| self.visits[block] = Visit::Ignored);
                            if open.len() - height > 1 {
                                found.push(open[height..].to_vec());
                            }
                            open.truncate(height);
                        }
                    }
                }
                let Some((_, edges)) = path.last_mut() else { break };
                next = edges.next().map(|edge| func.edge_target(edge));
            }
        }
        found
    }
}
