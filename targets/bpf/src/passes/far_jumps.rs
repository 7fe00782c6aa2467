//! Before v4 a jump reaches 32767 instructions. This leads a longer one through others on its way.
//!
//! Needs and keeps: an allocated function with its blocks in their final order.
//! Method: the code is cut into stretches between blocks. A jump that would cross too many goes to a
//! relay at the end of one, which all jumps to its target share.

use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Edge, Function, HashMap, Inst, Result};
use defuse_target::Context;

use crate::Processor;
use crate::insts::Opcode;

/// The instructions of a stretch, and how many stretches a jump may span. What is left of the reach is
/// for relays, for what assembly repeats and for the last block of each stretch.
const STRETCH: usize = 5000;
const MAX_SPAN: usize = 4;

/// About how many slots `inst` takes.
fn length(func: &Function, inst: Inst) -> usize {
    if let Some(asm) = func.inline_asm(inst) {
        return asm.template.split([';', '\n']).count();
    }
    1 + usize::from(matches!(
        Opcode::of(func, inst),
        Some(Opcode::Wide | Opcode::FrameAddress | Opcode::ZeroExtend)
    ))
}

pub(super) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    if context.subtarget_as::<Processor>().features.is_v4() {
        return Ok(());
    }
    let (mut stretch_of, mut ends, mut filled) = (SecondaryMap::<Block, usize>::new(), Vec::new(), 0);
    for block in func.blocks() {
        stretch_of[block] = ends.len();
        filled += func.insts(block).map(|inst| length(func, inst)).sum::<usize>();
        if filled >= STRETCH {
            ends.push(block);
            filled = 0;
        }
    }
    if ends.len() <= MAX_SPAN {
        return Ok(());
    }
    let mut edges: Vec<Edge> = func.blocks().flat_map(|block| func.successors(block)).collect();
    let mut relays = HashMap::<(usize, Block), Block>::default();
    while let Some(edge) = edges.pop() {
        let target = func.edge_target(edge);
        let [from, to] = [func.edge_source(edge), target].map(|block| stretch_of[block]);
        if from.abs_diff(to) > MAX_SPAN {
            let stop = if to > from { from + MAX_SPAN } else { from - MAX_SPAN };
            let relay = *relays.entry((stop, target)).or_insert_with(|| {
                let relay = func.add_block_after(ends[stop]);
                func.at_end(relay).jump(target, &[]);
                stretch_of[relay] = stop;
                edges.push(func.successor(relay, 0));
                context.count("bpf-far-jumps.relays");
                relay
            });
            func.redirect_edge(edge, relay);
        }
    }
    Ok(())
}
