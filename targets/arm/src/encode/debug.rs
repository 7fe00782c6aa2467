//! What debuggers are told of registers and of the frame.
//!
//! The unwind tables hold only at calls, and may be missing, so `.debug_frame` describes every instruction.

use std::ops::Range;

use defuse_emit::debug::{Cell, Start, Storage};
use defuse_emit::{FrameConvention, FrameRule, abi};
use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Function, Inst, MemObject, Operand, Reg, SlotData, SlotKind};

use crate::fields::Shift;
use crate::frame::Saved;
use crate::insts::Opcode::{self, *};
use crate::regs::{self, BASE, DPR, GPR, LR, MACHINE, QPR, SP, SPR, core_regs};

pub(super) const CONVENTION: FrameConvention = FrameConvention::new(SP.0, LR.0, 2, abi::R_ARM_REL32);
/// DWARF's numbers for `s0` and `d0`.
const FIRST_SINGLE: u16 = 64;
const FIRST_DOUBLE: u16 = 256;

pub(super) struct Frame<'a> {
    func: &'a Function,
    saved: Saved,
    pointer: Reg,
}

/// How far the frame is built.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Stage {
    /// How far the stack pointer has moved down, unless `has_pointer`.
    depth: i32,
    has_pointer: bool,
    has_core: bool,
    has_doubles: bool,
}

impl<'a> Frame<'a> {
    pub(super) fn new(func: &'a Function, pointer: Reg) -> Frame<'a> {
        Frame { func, saved: Saved::of(&func.frame), pointer }
    }

    /// How far below the stack pointer on entry the saved core registers start.
    fn core_depth(&self) -> i32 {
        (self.func.frame.home_bytes + 4 * self.saved.core.count_ones()) as i32
    }

    /// How far the whole prologue moves the stack pointer.
    fn size(&self) -> i64 {
        i64::from(self.core_depth()) + 8 * i64::from(self.saved.doubles) + self.func.frame.local_bytes as i64
    }

    fn after(&self, stage: Stage, inst: Inst) -> Stage {
        let (func, core) = (self.func, self.core_depth());
        let writes = |reg: Reg| func.defs(inst).iter().any(|def| def.as_reg() == Some(reg));
        let amount = || func.uses(inst).iter().find_map(|input| input.as_imm()).unwrap_or_default();
        let doubles = 8 * self.saved.doubles as i32;
        match Opcode::of(func, inst) {
            Some(Push) => Stage { depth: core, has_core: true, ..stage },
            Some(Pop) => Stage { depth: func.frame.home_bytes as i32, ..Stage::default() },
            Some(Vpush) if stage.has_pointer => Stage { has_doubles: true, ..stage },
            Some(Vpush) => Stage { depth: stage.depth + doubles, has_doubles: true, ..stage },
            Some(Vpop) if stage.has_pointer => Stage { has_doubles: false, ..stage },
            Some(Vpop) => Stage { depth: stage.depth - doubles, has_doubles: false, ..stage },
            _ if stage.has_pointer => stage,
            _ if func.frame.has_frame_pointer && stage.has_core && writes(self.pointer) => {
                Stage { has_pointer: true, ..stage }
            }
            Some(SubImm) if writes(SP) => Stage { depth: stage.depth.wrapping_add(amount()), ..stage },
            Some(AddImm | StrPre | LdrPost) if writes(SP) => {
                Stage { depth: stage.depth.wrapping_sub(amount()), ..stage }
            }
            _ => stage,
        }
    }

    /// Appends the rules that lead from the stage `old` to `new`.
    fn change(&self, old: Stage, new: Stage, mut add: impl FnMut(FrameRule)) {
        let (saved, core) = (self.saved, self.core_depth());
        let address = |stage: Stage| match stage.has_pointer {
            true => FrameRule::Address(self.pointer.0, core - saved.offset_of(self.pointer) as i32),
            false => FrameRule::Address(SP.0, stage.depth),
        };
        if address(old) != address(new) {
            add(address(new));
        }
        let rule = |is_saved, number, offset| {
            if is_saved { FrameRule::Saved(number, offset) } else { FrameRule::Intact(number) }
        };
        for reg in core_regs(saved.core).filter(|_| old.has_core != new.has_core) {
            add(rule(new.has_core, reg.0, saved.offset_of(reg) as i32 - core));
        }
        for index in (0..saved.doubles as u16).filter(|_| old.has_doubles != new.has_doubles) {
            let offset = 8 * (i32::from(index) - saved.doubles as i32) - core;
            add(rule(new.has_doubles, FIRST_DOUBLE + 8 + index, offset));
        }
    }

    /// The rules for the function whose instructions start at `starts`.
    pub(super) fn rules(&self, starts: &[Start]) -> Vec<(u32, FrameRule)> {
        let func = self.func;
        let (mut stages, mut rules) =
            (SecondaryMap::<Inst, Stage>::with_capacity(func.inst_count()), Vec::new());
        let mut is_seen = SecondaryMap::<Block, bool>::new();
        let mut work = Vec::from_iter((self.size() != 0).then_some((func.entry(), Stage::default())));
        while let Some((block, mut stage)) = work.pop() {
            if !std::mem::replace(&mut is_seen[block], true) {
                for inst in func.insts(block) {
                    stages[inst] = stage;
                    stage = self.after(stage, inst);
                }
                work.extend(func.successor_blocks(block).map(|next| (next, stage)));
            }
        }
        let mut told = Stage::default();
        for start in starts.iter().filter(|start| is_seen[func.block_of(start.inst)]) {
            if stages[start.inst] != told {
                let old = std::mem::replace(&mut told, stages[start.inst]);
                self.change(old, told, |rule| rules.push((start.offset, rule)));
            }
        }
        rules
    }

    /// Where in the frame the access `inst` starts, if it does.
    fn accessed(&self, inst: Inst, base: Operand, offset: Operand) -> Option<i64> {
        let frame = &self.func.frame;
        match self.func.mem_info(inst).map(|mem| (mem.object, mem.offset)) {
            Some((MemObject::Slot(slot), Some(offset))) => {
                Some(self.offset(&frame.slots[slot]) + i64::from(offset))
            }
            _ if base.as_reg() == Some(if frame.is_dynamic { BASE } else { SP }) => {
                Some(i64::from(offset.as_imm()?) - self.size())
            }
            _ => None,
        }
    }
}

impl Storage for Frame<'_> {
    fn numbers(&self, reg: Reg) -> Range<u16> {
        let number = MACHINE.reg(reg).number;
        let (first, count) = match regs::class_of(reg) {
            GPR => (number, 1),
            SPR => (FIRST_SINGLE + number, 1),
            DPR => (FIRST_DOUBLE + number, 1),
            QPR => (FIRST_DOUBLE + 2 * number, 2),
            _ => (0, 0),
        };
        first..first + count
    }

    fn offset(&self, slot: &SlotData) -> i64 {
        if slot.kind == SlotKind::Incoming { slot.offset } else { slot.offset - self.size() }
    }

    fn is_followed(&self, slot: &SlotData) -> bool {
        slot.size <= 8
    }

    fn copies(&self, inst: Inst, report: &mut dyn FnMut(Cell, Cell)) {
        let Some(opcode) = Opcode::of(self.func, inst) else { return };
        let (defs, uses) = (self.func.defs(inst), self.func.uses(inst));
        let (data, base, offset) = match opcode {
            MovReg if uses[1] != Shift::NONE.into() => return,
            MovReg | VmovS | VmovD | VmovQ | VmovCoreFromS | VmovSFromCore => {
                return defs[0]
                    .as_reg()
                    .zip(uses[0].as_reg())
                    .into_iter()
                    .for_each(|(to, from)| report(Cell::Reg(to), Cell::Reg(from)));
            }
            Ldr | VldrS | VldrD => (&defs[..1], uses[0], uses[1]),
            Ldrd => (&defs[..2], uses[0], uses[1]),
            Ldm => (defs, uses[0], uses[2]),
            Str | VstrS | VstrD => (&uses[..1], uses[1], uses[2]),
            Strd => (&uses[..2], uses[2], uses[3]),
            Stm => {
                (&uses[3..][..uses[1].as_imm().unwrap_or_default().count_ones() as usize], uses[0], uses[2])
            }
            _ => return,
        };
        let Some(start) = self.accessed(inst, base, offset) else { return };
        for (reg, offset) in data.iter().filter_map(|operand| operand.as_reg()).zip((start..).step_by(4)) {
            let [reg, stack] = [Cell::Reg(reg), Cell::Stack(offset)];
            if defs.is_empty() { report(stack, reg) } else { report(reg, stack) }
        }
    }
}
