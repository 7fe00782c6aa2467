//! The optimising allocator: plans the whole function, then walks it and repairs what the plan missed.
//!
//! 1. [`ranges`] cuts the life of each value into stretches, from one mention or block entry to the next.
//! 2. [`webs`] merges the values that parameters, ties and copies connect, if they never overlap.
//! 3. [`spill`] decides which stretches are held in a register, so that no point has too many.
//! 4. [`colour`] gives each connected piece of held stretches a register.
//! 5. [`walk`] follows that plan with the walker, which meets every constraint.
//! 6. [`stores`] puts the stores of evicted values where they run least, and shares out the slots.
//! 7. [`edges`] reconciles the registers at the two ends of each edge into a join.
//!
//! Only the first two and the last three bear on correctness. Every cost is weighed by block frequency.

mod colour;
mod cut;
mod edges;
mod layout;
mod pieces;
mod ranges;
mod spill;
mod stores;
mod timeline;
mod updates;
mod walk;
mod webs;

use defuse_mir::analysis::{DomTree, Loops};
use defuse_mir::{Function, Result};
use defuse_target::Context;

use self::layout::Layout;
use self::ranges::Ranges;
pub(crate) use self::updates::delay_updates;
use self::webs::Webs;
use crate::walker::Walker;

#[derive(Default)]
struct Scratch {
    walker: Walker,
    layout: Layout,
    ranges: Ranges,
    webs: Webs,
    spiller: spill::Spiller,
    colourer: colour::Colourer,
    states: walk::States,
    stores: stores::Stores,
}

/// What the stages after coalescing read.
#[derive(Clone, Copy)]
struct Facts<'a> {
    layout: &'a Layout,
    webs: &'a Webs,
    dominators: &'a DomTree,
    loops: &'a Loops,
}

pub(crate) fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    cx.with_scratch(|scratch: &mut Scratch, cx| {
        let Scratch { walker, layout, ranges, webs, spiller, colourer, states, stores } = scratch;
        let (dominators, loops) = (cx.analyses.dominators(func), cx.analyses.loops(func));
        let params = crate::records::name_values(func, cx);
        let registers = cx.subtarget.registers(func);
        walker.reset(func, registers, true);
        layout.reset(func, &cx.analyses.cfg(func), &loops, &cx.analyses.frequencies(func));
        ranges.build(func, layout, &mut walker.values);
        webs.build(func, layout, ranges, &walker.values);
        let facts = Facts { layout, webs, dominators: &dominators, loops: &loops };
        spiller.plan(func, facts, ranges, walker);
        colourer.plan(func, facts, ranges, &spiller.crowding, walker);
        states.walk(func, facts, ranges, &colourer.pieces.join_entries, walker)?;
        stores.place(func, facts, ranges, states, walker);
        let hoisted = edges::resolve(func, facts, ranges, states, stores, walker);

        cx.count_many("regalloc.left-in-slots", ranges.left_in_slots);
        cx.count_many("regalloc.coalesced", webs.merges);
        cx.count_many("regalloc.split-pieces", colourer.split_pieces);
        cx.count_many("regalloc.hoisted-edges", hoisted);
        walker.edits.apply(func, &walker.values, cx);
        params.place(func, &walker.edits, |block, value| {
            let mut residents = states.top(layout.number(block)).iter();
            residents.find(|resident| resident.value == value).map(|resident| resident.reg)
        });
        Ok(())
    })
}
