//! Describes the frame to unwinders at every instruction, wherever prologue and epilogues have gone.

use defuse_emit::{
    Addresses, Assembler, CallFrames, ExceptionTable, FrameConvention, FrameRule, FunctionCode, abi,
};
use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Function, Module};

use super::branches::Branch;
use crate::frame::{Layout, Stage};
use crate::regs::{self, R0, SP, VR, dwarf_number};

const LINK: u16 = 65;
/// The number of `v0` in `.debug_frame`, where gdb takes that of `v31` in `.eh_frame` for the link register.
const DEBUG_FIRST_VECTOR: u16 = 1124;
const CONVENTION: FrameConvention = FrameConvention::new(1, LINK, 4, abi::R_PPC64_REL32);

pub(super) struct Unwinding {
    frames: CallFrames,
    layout: Layout,
    /// The stage at the start of each block, and the one that the rules so far describe.
    starts: SecondaryMap<Block, Option<Stage>>,
    stage: Stage,
    first_vector: u16,
}

impl Unwinding {
    pub(super) fn new(func: &Function, code: &mut Assembler<Branch>) -> Unwinding {
        let layout = Layout::of(&func.frame);
        let mut starts = SecondaryMap::<Block, Option<Stage>>::new();
        let mut work = Vec::from_iter(
            (layout.size != 0 || !layout.saves.is_empty()).then_some((func.entry(), Stage::Bare)),
        );
        while let Some((block, stage)) = work.pop() {
            // A path with a frame and one without meet only once the first has restored everything.
            if starts[block].is_none_or(|known| stage == Stage::Bare && known != stage) {
                starts[block] = Some(stage);
                let end = func.insts_rev(block).find_map(|inst| Stage::of(func, inst)).unwrap_or(stage);
                work.extend(func.successor_blocks(block).map(|next| (next, end)));
            }
        }
        let frames =
            if crate::frame::is_unwound(func) { CallFrames::new(code) } else { CallFrames::for_debugger() };
        let first_vector =
            if crate::frame::is_unwound(func) { dwarf_number(regs::v(0)) } else { DEBUG_FIRST_VECTOR };
        Unwinding { frames, layout, starts, stage: Stage::Bare, first_vector }
    }

    pub(super) fn start_block(&mut self, code: &mut Assembler<Branch>, block: Block) {
        self.reach(code, self.starts[block].unwrap_or(self.stage));
    }

    pub(super) fn reach(&mut self, code: &mut Assembler<Branch>, stage: Stage) {
        let (layout, before) = (&self.layout, std::mem::replace(&mut self.stage, stage));
        if before == stage {
            return;
        }
        let address = |stage| match stage {
            Stage::Bare | Stage::Popped => FrameRule::Address(dwarf_number(SP), 0),
            _ => FrameRule::Address(
                dwarf_number(if stage == Stage::Pushed { SP } else { layout.base }),
                layout.size as i32,
            ),
        };
        let saves = layout.saves.iter().filter_map(|&(reg, offset)| {
            let is_saved =
                |stage| stage == Stage::Complete || stage != Stage::Bare && regs::class_of(reg) != VR;
            let number = match regs::class_of(reg) {
                _ if reg == R0 => LINK,
                VR => self.first_vector + regs::MACHINE.reg(reg).number,
                _ => dwarf_number(reg),
            };
            let rule = if is_saved(stage) {
                FrameRule::Saved(number, offset as i32)
            } else {
                FrameRule::Intact(number)
            };
            (is_saved(stage) != is_saved(before)).then_some(rule)
        });
        self.frames
            .add(code, Some(address(stage)).filter(|&rule| rule != address(before)).into_iter().chain(saves));
    }

    /// Ends a function that only a debugger unwinds.
    pub(super) fn describe(self, code: &mut FunctionCode, labels: &Addresses) {
        self.frames.describe(CONVENTION, code, labels);
    }

    pub(super) fn finish(
        mut self,
        module: &Module,
        exceptions: Option<&ExceptionTable<'_>>,
        code: &mut FunctionCode,
        labels: &Addresses,
    ) {
        if let Some(table) = exceptions {
            self.frames.attach(table, &CONVENTION, module, code, labels);
        }
        let entry = self.frames.finish(&CONVENTION, module.layout, &mut code.chunk, labels);
        code.companions.push(entry);
    }
}
