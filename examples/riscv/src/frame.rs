//! Lays out the stack frame, and adds the prologue and the epilogues.
//!
//! From the top down, a frame holds the unnamed argument registers, the saved registers, the locals and
//! spills, and the outgoing arguments. The frame pointer, if there is one, points just above the saved registers.

use defuse_codegen::frame::{self, slot_of};
use defuse_mir::{Builder, Function, Head, Inst, Op, Operand, Reg, Result, SlotKind, Type, Walk};
use defuse_target::Context;

use crate::abi::STACK_ALIGN;
use crate::insts::Opcode::{self, *};
use crate::insts::{Form, is_short};
use crate::regs::{CALLEE_SAVED, FP, MACHINE, RA, SCRATCH, SP};

/// Distances above the stack pointer after the prologue.
#[derive(Clone, Copy)]
struct Layout {
    saves_end: i64,
    size: i64,
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let needs = frame::lay_out(func, context)?;
    let mut written = needs.written & CALLEE_SAVED;
    if func.frame.has_frame_pointer {
        written.insert(MACHINE.units(FP));
    }
    let link = (needs.has_calls || func.frame.has_frame_pointer).then_some(RA);
    func.frame.saved = link.into_iter().chain(written.iter().map(|unit| Reg(unit as u16))).collect();
    let saves_end = (needs.bytes + 8 * func.frame.saved.len() as u64).next_multiple_of(STACK_ALIGN) as i64;
    let layout = Layout { saves_end, size: saves_end + i64::from(func.frame.home_bytes) };

    let needs_frame = |func: &Function, inst| {
        frame::is_needed_by(func, inst, &CALLEE_SAVED, SP) || Opcode::of(func, inst) == Some(ReadStack)
    };
    if layout.size != 0 {
        let placement = frame::place(func, context, needs_frame);
        layout.prologue(&mut func.before(placement.start(func)));
        placement.exits.into_iter().for_each(|exit| layout.epilogue(&mut func.before(exit)));
    }
    let mut walk = Walk::new(func);
    while let Some(inst) = walk.next(func) {
        layout.lower(func, inst);
    }
    Ok(())
}

/// Emits `to = from + amount`.
fn add(at: &mut Builder<'_>, to: Reg, from: Reg, amount: i64) {
    if is_short(amount) {
        at.emit(Addi, &[to.into()], &[from.into(), (amount as i32).into()]);
    } else {
        let amount = at.func.int(Type::I64, amount);
        at.emit(Li, &[SCRATCH.into()], &[Operand::constant(amount)]);
        at.emit(Add, &[to.into()], &[from.into(), SCRATCH.into()]);
    }
}

/// Emits the load or store `head` of `data`, at any offset from `base`.
fn access(at: &mut Builder<'_>, head: Head, data: Reg, (mut base, mut offset): (Reg, i64)) {
    if !is_short(offset) {
        add(at, SCRATCH, base, offset);
        (base, offset) = (SCRATCH, 0);
    }
    let operands = [data.into(), base.into(), (offset as i32).into()];
    let (defs, uses) = operands.split_at(Opcode::DESCS[usize::from(head.code)].defs.len());
    at.emit(head, defs, uses);
}

impl Layout {
    fn each_save(self, at: &mut Builder<'_>, opcode: Opcode) {
        for (index, reg) in (1..).zip(at.func.frame.saved.clone()) {
            access(at, opcode.into(), reg, (SP, self.saves_end - 8 * index));
        }
    }

    fn prologue(self, at: &mut Builder<'_>) {
        add(at, SP, SP, -self.size);
        self.each_save(at, Sd);
        if at.func.frame.has_frame_pointer {
            add(at, FP, SP, self.saves_end);
        }
    }

    fn epilogue(self, at: &mut Builder<'_>) {
        if at.func.frame.is_dynamic {
            add(at, SP, FP, -self.saves_end);
        }
        self.each_save(at, Ld);
        add(at, SP, SP, self.size);
    }

    /// The register and the offset of `base`, which is a register or a slot's address.
    fn locate(self, func: &Function, base: Operand) -> (Reg, i64) {
        let Some((slot, extra)) = slot_of(func, base) else { return (base.assigned(), 0) };
        let data = &func.frame.slots[slot];
        let offset =
            (data.offset + if data.kind == SlotKind::Incoming { self.size } else { 0 }).wrapping_add(extra);
        if func.frame.is_dynamic { (FP, offset.wrapping_sub(self.saves_end)) } else { (SP, offset) }
    }

    /// Replaces `inst` if it is the allocator's, or depends on the layout.
    fn lower(self, func: &mut Function, inst: Inst) {
        let operands = func.operands(inst).to_vec();
        let first = || operands[0].assigned();
        match (func.op(inst), Opcode::of(func, inst)) {
            (Op::Copy, _) | (_, Some(SlotAddress)) => {
                let (base, offset) = self.locate(func, operands[1]);
                add(&mut func.before(inst), first(), base, offset);
            }
            (op @ (Op::Spill | Op::Reload), _) => {
                let place = self.locate(func, operands[1]);
                access(&mut func.before(inst), if op == Op::Spill { Sd } else { Ld }.into(), first(), place);
            }
            (_, Some(ReadStack)) => {
                let room = if operands[1] == 1.into() { func.frame.outgoing_bytes } else { 0 };
                add(&mut func.before(inst), first(), SP, room.into());
            }
            (_, Some(SetStack)) => add(&mut func.before(inst), SP, first(), 0),
            (_, Some(opcode)) if matches!(opcode.row().form, Form::Load | Form::Store) => {
                let (head, (base, start)) = (func.head(inst), self.locate(func, operands[1]));
                let offset = start.wrapping_add(operands[2].as_imm().unwrap_or_default().into());
                access(&mut func.before(inst), head, first(), (base, offset));
            }
            _ => return,
        }
        func.remove(inst);
    }
}
