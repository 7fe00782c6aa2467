//! Lays out the stack frame, and adds the prologue and the epilogues.
//!
//! Needs: an allocated function. Guarantees: no stack slot, copy, spill or reload remains.
//!
//! From the top down, a frame holds the argument registers that must lie next to the arguments on the
//! stack, the saved core registers, the saved `d` registers, the locals and spills, and the outgoing
//! arguments. Everything is addressed upwards from the stack pointer, or, if that moves, from a copy.

mod lower;

use defuse_codegen::frame::{self, Needs};
use defuse_mir::{Builder, Effects, Frame, Function, Inst, Operand, Reg, Result};
use defuse_target::Context;
use smallvec::SmallVec;

use crate::Processor;
use crate::features::Features;
use crate::fields::Shift;
use crate::insts::Opcode;
use crate::regs::{self, BASE, CALLEE_SAVED, GPR, LR, PC, SP, core_regs};

/// The registers that a prologue saves.
#[derive(Clone, Copy)]
pub(crate) struct Saved {
    /// Bit `n` for `r{n}`.
    pub(crate) core: u16,
    /// How many `d` registers, from `d8` on.
    pub(crate) doubles: u32,
}

impl Saved {
    pub(crate) fn of(frame: &Frame) -> Saved {
        let core = frame
            .saved
            .iter()
            .filter(|&&reg| regs::class_of(reg) == GPR)
            .fold(0u16, |mask, reg| mask | 1 << reg.0);
        Saved { core, doubles: frame.saved.len() as u32 - core.count_ones() }
    }

    /// Where the core register `reg` is saved, from the lowest one.
    pub(crate) fn offset_of(self, reg: Reg) -> u32 {
        4 * (self.core & ((1 << reg.0) - 1)).count_ones()
    }

    fn bytes(self) -> u32 {
        4 * self.core.count_ones() + 8 * self.doubles
    }

    fn double_regs(self) -> impl Iterator<Item = Reg> {
        (8..8 + self.doubles as u16).map(regs::d)
    }
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let features = &context.subtarget_as::<Processor>().features;
    let needs = frame::lay_out(func, context)?;
    let saved = if func.attributes.naked {
        Saved { core: 0, doubles: 0 }
    } else {
        size_frame(func, features, &needs)
    };
    let has_frame = saved.bytes() + func.frame.home_bytes != 0 || func.frame.local_bytes != 0;
    let placement = has_frame.then(|| frame::place(func, context, needs_frame));
    lower::run(func, features, saved);
    if let Some(placement) = placement {
        let first = placement.start(func);
        prologue(&mut func.before(first), features, saved);
        placement.exits.into_iter().for_each(|exit| epilogue(func, features, saved, exit));
    }
    Ok(())
}

fn needs_frame(func: &Function, inst: Inst) -> bool {
    frame::is_needed_by(func, inst, &CALLEE_SAVED, SP)
        || matches!(Opcode::of(func, inst), Some(Opcode::StackAddress | Opcode::DynamicBottom))
}

/// Decides what is saved and how large the rest of the frame is.
fn size_frame(func: &mut Function, features: &Features, needs: &Needs) -> Saved {
    let written = needs.written & CALLEE_SAVED;
    let mut core = written.iter().take_while(|&unit| unit < 16).fold(0u16, |mask, unit| mask | 1 << unit);
    if func.frame.has_frame_pointer {
        core |= 1 << features.frame_pointer().0 | 1 << LR.0;
    }
    if func.frame.is_dynamic {
        core |= 1 << BASE.0;
    }
    // Popping `lr` into `pc` saves the return instruction.
    if core != 0 {
        core |= 1 << LR.0;
    }
    let doubles = (8..16)
        .rev()
        .find(|&number| written.overlaps(regs::d_units(number..number + 1)))
        .map_or(0, |last| last as u32 - 7);
    let mut local_bytes = needs.bytes.next_multiple_of(4);
    let pushed = func.frame.home_bytes + Saved { core, doubles }.bytes();
    if (needs.has_calls || needs.align > 4 || func.frame.is_dynamic)
        && !(local_bytes + u64::from(pushed)).is_multiple_of(8)
    {
        // One more register in the list is free, and an adjustment of the stack pointer is not.
        let is_read_on_exit = |number: u16| {
            let mut exits = func
                .blocks()
                .map(|block| func.terminator(block))
                .filter(|&inst| func.effects(inst).contains(Effects::RETURN));
            exits.any(|exit| func.uses(exit).iter().any(|input| input.as_reg() == Some(regs::r(number))))
        };
        let spare = [4, 5, 6, 7, 3]
            .into_iter()
            .find(|&number| core >> number & 1 == 0 && (number != 3 || !is_read_on_exit(3)));
        match spare.filter(|_| local_bytes == 0 && core != 0) {
            Some(number) => core |= 1 << number,
            None => local_bytes += 4,
        }
    }
    let saved = Saved { core, doubles };
    func.frame.saved = core_regs(core).chain(saved.double_regs()).collect();
    func.frame.local_bytes = local_bytes;
    saved
}

/// Emits `to = from + amount` in as many steps as it takes, with no other register.
fn add_constant(at: &mut Builder<'_>, features: &Features, to: Reg, mut from: Reg, amount: i64) {
    let (opcode, mut rest) =
        (if amount < 0 { Opcode::SubImm } else { Opcode::AddImm }, amount.unsigned_abs() as u32);
    if rest == 0 && to != from {
        at.emit(Opcode::MovReg, &[to.into()], &[from.into(), Shift::NONE.into()]);
    }
    while rest != 0 {
        let step = if features.is_addend(rest as i32) {
            rest
        } else {
            rest & 0xff00_0000 >> (rest.leading_zeros() & !1)
        };
        at.emit(opcode, &[to.into()], &[from.into(), Operand::imm(step as i32)]);
        (from, rest) = (to, rest - step);
    }
}

/// Emits a push of `regs`, whose own operands are `listed`.
fn push(at: &mut Builder<'_>, opcode: Opcode, listed: &[i32], regs: impl Iterator<Item = Reg>) {
    let uses: SmallVec<[Operand; 16]> =
        listed.iter().map(|&imm| imm.into()).chain(regs.chain([SP]).map(Operand::reg)).collect();
    at.emit(opcode, &[SP.into()], &uses);
}

/// Emits a pop of `regs`, whose own operands are `listed`.
fn pop(at: &mut Builder<'_>, opcode: Opcode, listed: &[i32], regs: impl Iterator<Item = Reg>) {
    let defs: SmallVec<[Operand; 16]> = regs.chain([SP]).map(Operand::reg).collect();
    let uses: SmallVec<[Operand; 3]> = listed.iter().map(|&imm| imm.into()).chain([SP.into()]).collect();
    at.emit(opcode, &defs, &uses);
}

fn prologue(at: &mut Builder<'_>, features: &Features, saved: Saved) {
    let Frame { home_bytes, local_bytes, has_frame_pointer, is_dynamic, .. } = at.func.frame;
    at.origin = defuse_mir::Origin::UNKNOWN;
    add_constant(at, features, SP, SP, -i64::from(home_bytes));
    if saved.core != 0 {
        push(at, Opcode::Push, &[saved.core.into()], core_regs(saved.core));
    }
    if has_frame_pointer {
        add_constant(
            at,
            features,
            features.frame_pointer(),
            SP,
            saved.offset_of(features.frame_pointer()).into(),
        );
    }
    if saved.doubles != 0 {
        push(at, Opcode::Vpush, &[8, saved.doubles as i32], saved.double_regs());
    }
    add_constant(at, features, SP, SP, -(local_bytes as i64));
    if is_dynamic {
        add_constant(at, features, BASE, SP, 0);
    }
}

fn epilogue(func: &mut Function, features: &Features, saved: Saved, exit: Inst) {
    let Frame { home_bytes, local_bytes, is_dynamic, .. } = func.frame;
    let pops_pc = saved.core != 0 && home_bytes == 0 && Opcode::of(func, exit) == Some(Opcode::Ret);
    let at = &mut func.before(exit);
    if is_dynamic {
        add_constant(at, features, SP, BASE, 0);
    }
    add_constant(at, features, SP, SP, local_bytes as i64);
    if saved.doubles != 0 {
        pop(at, Opcode::Vpop, &[8, saved.doubles as i32], saved.double_regs());
    }
    if pops_pc {
        let mask = saved.core & !(1 << LR.0) | 1 << PC.0;
        let uses: SmallVec<[Operand; 8]> =
            [Operand::imm(mask.into()), SP.into()].iter().chain(func.uses(exit)).copied().collect();
        let defs: SmallVec<[Operand; 12]> = core_regs(mask & !(1 << PC.0)).map(Operand::reg).collect();
        return func.rewrite(exit, Opcode::PopRet, &defs, &uses);
    }
    if saved.core != 0 {
        pop(at, Opcode::Pop, &[saved.core.into()], core_regs(saved.core));
    }
    add_constant(at, features, SP, SP, home_bytes.into());
    // The caller reads what was restored, which late passes must see.
    let restored = core_regs(saved.core & !15).chain(saved.double_regs()).map(Operand::reg);
    let uses: SmallVec<[Operand; 16]> = func.uses(exit).iter().copied().chain(restored).collect();
    func.rewrite(exit, func.head(exit), &[], &uses);
}
