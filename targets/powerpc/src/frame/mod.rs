//! Lays out the stack frame, and adds the prologue and the epilogues.
//!
//! Needs: an allocated function. Guarantees: no stack slot, copy, spill or reload remains.
//!
//! From the top down, a frame holds the saved floating-point, general and vector registers, the locals
//! and spills, the parameter save area and the header. A function that calls nothing and needs little
//! works in the red zone below the stack pointer. In [`Frame::saved`], `r0` stands for the link register.

mod lower;

use defuse_codegen::frame;
use defuse_mir::{Builder, Frame, Function, Inst, Operand, Reg, Result};
use defuse_target::Context;
use smallvec::SmallVec;

use crate::Processor;
use crate::abi::{CONDITION_SAVE, HEADER_BYTES, LINK_SAVE, TOC_SAVE};
use crate::features::Features;
use crate::fields::fits_signed;
use crate::insts::Opcode::{self, *};
use crate::regs::{self, CALLEE_SAVED, CR, FP, MACHINE, R0, SP, TOC, VR};
use lower::{access, add_constant, load_constant};

/// The bytes below the stack pointer that nothing else overwrites.
const RED_ZONE: i64 = 288;

/// How far a frame is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Bare,
    /// The stack pointer has moved, and all but the vector registers are saved.
    Pushed,
    Complete,
    /// The stack pointer is back, and the saved scalars lie in the red zone.
    Popped,
}

impl Stage {
    pub(crate) fn of(func: &Function, inst: Inst) -> Option<Stage> {
        let stages = [Stage::Bare, Stage::Pushed, Stage::Complete, Stage::Popped];
        (Opcode::of(func, inst) == Some(Unwind))
            .then(|| stages[crate::insts::immediate(func, inst, 0) as usize])
    }

    fn mark(self, at: &mut Builder<'_>) {
        at.emit(Unwind, &[], &[Operand::imm(self as i32)]);
    }
}

/// Whether unwinders are told about `func`.
pub(crate) fn is_unwound(func: &Function) -> bool {
    !func.attributes.no_unwind || func.attributes.unwind_table || func.personality.is_some()
}

/// Where things are in a laid-out frame. Offsets count from the stack pointer on entry.
pub(crate) struct Layout {
    /// The saved registers and their offsets, vector registers last.
    pub(crate) saves: SmallVec<[(Reg, i64); 8]>,
    /// How far the stack pointer moves down.
    pub(crate) size: i64,
    /// What the offsets of slots count from.
    pub(crate) slots: i64,
    /// The register that the body addresses the frame from.
    pub(crate) base: Reg,
}

impl Layout {
    pub(crate) fn of(frame: &Frame) -> Layout {
        let mut end = 0i64;
        let place = |&reg: &Reg| match regs::class_of(reg) {
            _ if reg == R0 => (reg, LINK_SAVE.into()),
            CR => (reg, CONDITION_SAVE.into()),
            class => {
                let bytes = i64::from(MACHINE.class_bytes(class));
                end = (end - bytes) & -bytes;
                (reg, end)
            }
        };
        let saves = frame.saved.iter().map(place).collect();
        let slots = (end & -16) - frame.local_bytes as i64;
        let is_pushed = frame.saved.contains(&R0) || slots + i64::from(HEADER_BYTES) < -RED_ZONE;
        Layout {
            saves,
            size: if is_pushed { -slots } else { 0 },
            slots,
            base: if frame.has_frame_pointer { FP } else { SP },
        }
    }

    fn scalars(&self) -> impl Iterator<Item = (Reg, i64)> + '_ {
        self.saves.iter().copied().filter(|&(reg, _)| reg != R0 && !matches!(regs::class_of(reg), VR | CR))
    }

    fn vectors(&self) -> impl Iterator<Item = (Reg, i64)> + '_ {
        self.saves.iter().copied().filter(|&(reg, _)| regs::class_of(reg) == VR)
    }

    fn saves_link(&self) -> bool {
        self.saves.iter().any(|save| save.0 == R0)
    }

    /// The saved condition fields, as `mtcrf` names them.
    fn condition_mask(&self) -> i32 {
        let fields = self.saves.iter().filter(|save| regs::class_of(save.0) == CR);
        fields.fold(0, |mask, save| mask | 0x80 >> MACHINE.reg(save.0).number)
    }
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let features = &context.subtarget_as::<Processor>().features;
    func.frame.outgoing_bytes = func.frame.outgoing_bytes.max(HEADER_BYTES);
    let needs = frame::lay_out(func, context)?;
    let mut written = needs.written & CALLEE_SAVED;
    if func.frame.has_frame_pointer {
        written.insert(MACHINE.units(FP));
    }
    let loses_link = needs.has_calls
        || func.has_assembly_text() && func.all_insts().any(|inst| overwrites_link(func, inst));
    let link = (loses_link || func.frame.has_frame_pointer).then_some(R0);
    let saved = link.into_iter().chain(written.iter().map(|unit| Reg(unit as u16)));
    func.frame.saved = saved.filter(|_| !func.attributes.naked).collect();
    func.frame.saved.sort_by_key(|&reg| (regs::class_of(reg) == VR, std::cmp::Reverse(reg)));
    func.frame.local_bytes = needs.bytes.next_multiple_of(16);

    let layout = Layout::of(&func.frame);
    let placement =
        (layout.size != 0 || !layout.saves.is_empty()).then(|| frame::place(func, context, needs_frame));
    let indirect_calls = lower::run(func, features, &layout);
    let Some(placement) = placement else { return Ok(()) };

    // A callee by pointer may have another TOC. Ours is saved once, unless one call outside loops needs it.
    let indirect_calls = if features.pc_relative { &[][..] } else { &indirect_calls };
    let saves_toc_once = !func.frame.is_dynamic
        && match *indirect_calls {
            [] => false,
            [only] => context.optimizes(func) && context.analyses.loops(func).depth(func.block_of(only)) != 0,
            _ => true,
        };
    let first = placement.start(func);
    let before = func.prev_inst(first);
    for &place in if saves_toc_once { std::slice::from_ref(&first) } else { indirect_calls } {
        access(&mut func.before(place), features, Std, TOC, SP, TOC_SAVE.into());
    }
    let first =
        before.map_or(func.first_inst(placement.prologue), |inst| func.next_inst(inst)).expect("it is there");
    prologue(&mut func.before(first), features, &layout);
    placement.exits.into_iter().for_each(|exit| epilogue(&mut func.before(exit), features, &layout));
    Ok(())
}

fn overwrites_link(func: &Function, inst: Inst) -> bool {
    func.inline_asm(inst)
        .is_some_and(|asm| asm.clobber_names.iter().any(|name| name == "lr" || name == "lr8"))
}

fn needs_frame(func: &Function, inst: Inst) -> bool {
    frame::is_needed_by(func, inst, &CALLEE_SAVED, SP)
        || overwrites_link(func, inst)
        || matches!(Opcode::of(func, inst), Some(StackAddress | DynamicBottom))
}

fn prologue(at: &mut Builder<'_>, features: &Features, layout: &Layout) {
    at.origin = defuse_mir::Origin::UNKNOWN;
    if layout.saves_link() {
        at.emit(Mflr, &[R0.into()], &[]);
        access(at, features, Std, R0, SP, LINK_SAVE.into());
    }
    if layout.condition_mask() != 0 {
        at.emit(Mfcr, &[R0.into()], &[]);
        access(at, features, Stw, R0, SP, CONDITION_SAVE.into());
    }
    layout
        .scalars()
        .for_each(|(reg, offset)| access(at, features, lower::spill_opcode(reg, false), reg, SP, offset));
    match -layout.size {
        0 => {}
        distance if fits_signed(distance, 16) => {
            at.emit(Stdu, &[SP.into()], &[SP.into(), SP.into(), Operand::imm(distance as i32)]);
        }
        distance => {
            load_constant(at, R0, distance);
            at.emit(Stdux, &[SP.into()], &[SP.into(), SP.into(), R0.into()]);
        }
    }
    if layout.base == FP || layout.vectors().next().is_some() {
        Stage::Pushed.mark(at);
    }
    layout.vectors().for_each(|(reg, offset)| access(at, features, Stxv, reg, SP, offset + layout.size));
    add_constant(at, features, layout.base, SP, 0);
    Stage::Complete.mark(at);
}

fn epilogue(at: &mut Builder<'_>, features: &Features, layout: &Layout) {
    layout
        .vectors()
        .for_each(|(reg, offset)| access(at, features, Lxv, reg, layout.base, offset + layout.size));
    if layout.size != 0 {
        if fits_signed(layout.size, 16) {
            add_constant(at, features, SP, layout.base, layout.size);
        } else {
            access(at, features, Ld, SP, SP, 0);
        }
        Stage::Popped.mark(at);
    }
    if layout.condition_mask() != 0 {
        access(at, features, Lwz, R0, SP, CONDITION_SAVE.into());
        at.emit(Mtcrf, &[], &[layout.condition_mask().into(), R0.into()]);
    }
    if layout.saves_link() {
        access(at, features, Ld, R0, SP, LINK_SAVE.into());
    }
    layout
        .scalars()
        .for_each(|(reg, offset)| access(at, features, lower::spill_opcode(reg, true), reg, SP, offset));
    if layout.saves_link() {
        at.emit(Mtlr, &[], &[R0.into()]);
    }
}
