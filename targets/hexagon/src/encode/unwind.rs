//! Call frame information, read from the instructions that build the frame and take it down.

use defuse_emit::{FrameConvention, FrameRule};
use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Function, Inst, MemObject};

use super::relocs;
use crate::insts::Opcode;
use crate::regs::{self, FP, LR, SP};

pub(super) const CONVENTION: FrameConvention = FrameConvention::new(SP.0, LR.0, 4, relocs::WORD_PCREL);

/// How much of the frame there is at some place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stage {
    is_linked: bool,
    /// How far the stack pointer has moved, in a frame that is not linked.
    depth: i32,
    /// A bit for each of the frame's saved pairs that is in its place.
    saved: u8,
}

impl Stage {
    /// The stage at the start of each block.
    pub(super) fn of_blocks(func: &Function) -> SecondaryMap<Block, Option<Stage>> {
        let mut stages = SecondaryMap::<Block, Option<Stage>>::new();
        let mut work = vec![(func.entry(), Stage::default())];
        while let Some((block, stage)) = work.pop() {
            if stages[block].is_none() {
                stages[block] = Some(stage);
                let end = func.insts(block).fold(stage, |stage, inst| stage.after(func, inst));
                work.extend(func.successor_blocks(block).map(|next| (next, end)));
            }
        }
        stages
    }

    pub(super) fn after(mut self, func: &Function, inst: Inst) -> Stage {
        match Opcode::of(func, inst) {
            Some(Opcode::AllocFrame) => self.is_linked = true,
            Some(Opcode::DeallocFrame) => self = Stage::default(),
            Some(Opcode::AdjustStack) if !self.is_linked => {
                self.depth -= func.uses(inst)[1].as_imm().unwrap_or_default();
                self.saved = if self.depth == 0 { 0 } else { self.saved };
            }
            // Frame layout adds the slot of the saved pairs last.
            Some(Opcode::StoreD) => {
                let saves = func.frame.slots.keys().next_back().map(MemObject::Slot);
                let offset =
                    func.mem_info(inst).filter(|mem| Some(mem.object) == saves).and_then(|mem| mem.offset);
                self.saved |= offset.map_or(0, |offset| 1 << (offset / 8));
            }
            _ => {}
        }
        self
    }

    /// The rules that lead from `self` to `next`.
    pub(super) fn rules_to(self, next: Stage, func: &Function) -> Vec<FrameRule> {
        let mut rules = Vec::new();
        if (self.is_linked, self.depth) != (next.is_linked, next.depth) {
            rules.push(if next.is_linked {
                FrameRule::Address(FP.0, 8)
            } else {
                FrameRule::Address(SP.0, next.depth)
            });
        }
        let mut change = |was: bool, is: bool, pair: [defuse_mir::Reg; 2], offset: i32| {
            let halves = pair.into_iter().zip([offset, offset + 4]).filter(|_| was != is);
            rules
                .extend(halves.map(
                    |(reg, at)| if is { FrameRule::Saved(reg.0, at) } else { FrameRule::Intact(reg.0) },
                ));
        };
        change(self.is_linked, next.is_linked, [FP, LR], -8);
        let lowest = -8 * (func.frame.saved.len() as i32 + i32::from(next.is_linked));
        for (index, &pair) in (0..).zip(&func.frame.saved) {
            change(
                self.saved >> index & 1 != 0,
                next.saved >> index & 1 != 0,
                regs::halves(pair),
                lowest + 8 * index,
            );
        }
        rules
    }
}
