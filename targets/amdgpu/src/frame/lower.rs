//! Turns stack slots into offsets, and copies, spills and pseudo-instructions into real instructions.

use defuse_codegen::frame::slot_of;
use defuse_mir::{Builder, Function, Inst, Op, Operand, Reg, SlotKind, Walk};
use smallvec::SmallVec;

use crate::insts::Opcode::{self, *};
use crate::insts::{Encoding, Segment, immediate};
use crate::operands::{Mods, inline_constant};
use crate::regs::{EXEC, FAR_OFFSET, SP, TEMPORARY, is_vector, part};

pub(super) struct Lowering {
    pub(super) is_kernel: bool,
    pub(super) frame_bytes: i64,
}

fn move_to(at: &mut Builder<'_>, to: Reg, from: Operand) {
    let is_pair = u32::from(at.func.machine.units(to).len() == 2);
    assert!(is_vector(at.func, to.into()) || !is_vector(at.func, from), "a vector is copied to a scalar");
    match is_vector(at.func, to.into()) {
        true => at.emit(VMovB32.twin(is_pair), &[to.into()], &[from, Mods::NONE.into()]),
        false => at.emit(SMovB32.twin(is_pair), &[to.into()], &[from]),
    };
}

/// The pieces of at most `most` units that `whole` is moved in, as their offset and size.
fn pieces(func: &Function, whole: Reg, most: u16) -> impl Iterator<Item = (u16, u32)> + use<> {
    let units = func.machine.units(whole).len() as u16;
    (0..units).step_by(most.into()).map(move |offset| (offset, most.min(units - offset).into()))
}

/// Emits the comparison that starts the inputs of a choice or a branch.
fn set_condition_code(at: &mut Builder<'_>, inputs: &[Operand]) {
    let opcode = Opcode::ALL[inputs[0].as_imm().unwrap_or_default() as usize];
    at.emit(opcode, &[TEMPORARY.into()][..opcode.desc().defs.len()], &inputs[1..3]);
}

impl Lowering {
    pub(super) fn run(&self, func: &mut Function) {
        let mut walk = Walk::new(func);
        while let Some(inst) = walk.next(func) {
            match (func.op(inst), Opcode::of(func, inst)) {
                (_, Some(opcode)) if opcode.encoding() == Encoding::Flat => self.resolve_slot(func, inst),
                (_, Some(opcode)) if opcode.encoding() != Encoding::Pseudo => {}
                (op, opcode) => self.expand(func, inst, op, opcode),
            }
        }
    }

    /// The offset from the frame's base of the slot address `operand`.
    fn locate(&self, func: &Function, operand: Operand) -> Option<i64> {
        let (slot, extra) = slot_of(func, operand)?;
        let data = &func.frame.slots[slot];
        Some(
            (data.offset + if data.kind == SlotKind::Outgoing { self.frame_bytes } else { 0 })
                .wrapping_add(extra),
        )
    }

    /// The scalar base and the offset with which a scratch access reaches `offset` in the frame.
    fn reach(&self, at: &mut Builder<'_>, offset: i64) -> [Operand; 2] {
        if Segment::Scratch.reaches(offset) {
            return [if self.is_kernel { 0.into() } else { SP.into() }, Operand::imm(offset as i32)];
        }
        self.take_address(at, FAR_OFFSET, offset);
        [FAR_OFFSET.into(), 0.into()]
    }

    fn take_address(&self, at: &mut Builder<'_>, to: Reg, offset: i64) {
        let offset = Operand::imm(offset as i32);
        if self.is_kernel {
            return move_to(at, to, offset);
        }
        let scalar = if is_vector(at.func, to.into()) { FAR_OFFSET } else { to };
        at.emit(SAddI32, &[scalar.into()], &[SP.into(), offset]);
        if scalar != to {
            move_to(at, to, scalar.into());
        }
    }

    fn resolve_slot(&self, func: &mut Function, inst: Inst) {
        if let Some(start) = self.locate(func, func.uses(inst)[1]) {
            let offset = start.wrapping_add(immediate(func, inst, 2).into());
            let [base, offset] = self.reach(&mut func.before(inst), offset);
            func.set_input(inst, 1, base);
            func.set_input(inst, 2, offset);
        }
    }

    /// Stores or loads the vector register `whole` at `offset` in the frame.
    pub(super) fn spill(&self, at: &mut Builder<'_>, whole: Reg, offset: i64, is_load: bool) {
        for (start, units) in pieces(at.func, whole, 4) {
            let ([base, offset], data) =
                (self.reach(at, offset + 4 * i64::from(start)), Operand::reg(part(whole, start, units)));
            let inputs = [0.into(), base, offset, (Segment::Scratch as i32).into(), data];
            match is_load {
                true => at.emit(LoadDword.twin(units - 1), &[data], &inputs[..4]),
                false => at.emit(StoreDword.twin(units - 1), &[], &inputs),
            };
        }
    }

    fn expand(&self, func: &mut Function, inst: Inst, op: Op, opcode: Option<Opcode>) {
        let operands =
            SmallVec::<[Operand; 6]>::from_slice(&func.operands(inst)[..func.operands(inst).len().min(6)]);
        let at = &mut func.before(inst);
        match (op, opcode, &operands[..]) {
            (Op::Copy, _, &[to, from]) => {
                for (start, units) in pieces(at.func, to.assigned(), 2) {
                    move_to(
                        at,
                        part(to.assigned(), start, units),
                        part(from.assigned(), start, units).into(),
                    );
                }
            }
            (Op::Spill | Op::Reload, _, &[data, slot]) => {
                let offset = self.locate(at.func, slot).expect("it is a slot's address");
                self.spill(at, data.assigned(), offset, op == Op::Reload);
            }
            (_, Some(SConstant | VConstant), &[to, source]) => match self.locate(at.func, source) {
                Some(offset) => self.take_address(at, to.assigned(), offset),
                None => move_to(at, to.assigned(), source),
            },
            (_, Some(SConstant64 | VConstant64), &[to, source]) => {
                let number =
                    source.as_constant().and_then(|value| at.func.as_signed(value)).expect("it is a number");
                match i32::try_from(number).ok().filter(|&small| inline_constant(b'l', small).is_some()) {
                    Some(small) => move_to(at, to.assigned(), small.into()),
                    None => (0..2).for_each(|word| {
                        move_to(
                            at,
                            part(to.assigned(), word, 1),
                            Operand::imm((number >> (32 * word)) as i32),
                        )
                    }),
                }
            }
            (_, Some(opcode @ (SAdd64 | SSub64)), &[to, a_low, a_high, b_low, b_high]) => {
                let ([low, high], first) = (
                    [0, 1].map(|word| Operand::reg(part(to.assigned(), word, 1))),
                    if opcode == SAdd64 { SAddU32 } else { SSubU32 },
                );
                let is_needed = [a_high, b_high].iter().any(|input| input.as_reg() == low.as_reg());
                at.emit(first, &[if is_needed { FAR_OFFSET.into() } else { low }], &[a_low, b_low]);
                at.emit(first.twin(1), &[high], &[a_high, b_high]);
                if is_needed {
                    move_to(at, low.assigned(), FAR_OFFSET.into());
                }
            }
            (_, Some(opcode @ (SChoose | SChoose64)), &[to, ref inputs @ ..]) => {
                set_condition_code(at, inputs);
                at.emit(if opcode == SChoose { SCselectB32 } else { SCselectB64 }, &[to], &inputs[3..]);
            }
            (_, Some(MergeLanes), &[to, active, others]) => {
                at.emit(SAndn2B64, &[TEMPORARY.into()], &[others, EXEC.into()]);
                at.emit(SAndB64, &[to], &[active, EXEC.into()]);
                at.emit(SOrB64, &[to], &[to, TEMPORARY.into()]);
            }
            (_, Some(SaveExec), &[to]) => move_to(at, to.assigned(), EXEC.into()),
            (_, Some(BranchIf), inputs) => {
                set_condition_code(at, inputs);
                return func.rewrite(inst, BranchScc, &[], &[]);
            }
            (_, Some(Call), _) if !self.is_kernel && self.frame_bytes != 0 => {
                let inputs = [SP.into(), Operand::imm(self.frame_bytes as i32)];
                at.emit(SAddI32, &[SP.into()], &inputs);
                func.after(inst).emit(SSubI32, &[SP.into()], &inputs);
                return;
            }
            _ => return,
        }
        func.remove(inst);
    }
}
