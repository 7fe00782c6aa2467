//! What the scheduler and code motion need to know of the timing of ARM's instructions.

mod cores;
#[cfg(test)]
mod tests;

use defuse_mir::{Effects, Flags, Function, Inst, Op};
use defuse_target::{IssueModel, PeepholeHooks, ScheduleHooks, Timing};

use crate::Processor;
use crate::fields::Shift;
use crate::insts::Opcode::{self, *};
use crate::insts::{Form, Indexing, Source};
use cores::Class;
pub(crate) use cores::Core;

/// From this latency on, a floating-point or vector result is worth a register outside the loop.
const HIGH_LATENCY: u8 = 4;
/// Up to this latency, a core result is not.
const LOW_LATENCY: u8 = 2;

/// The last listed input of `inst`, which is its shift if it has one.
fn shift_field(func: &Function, inst: Inst, opcode: Opcode) -> i32 {
    func.uses(inst)[opcode.desc().uses.len() - 1].as_imm().unwrap_or(0)
}

fn class_of(func: &Function, inst: Inst, opcode: Opcode) -> Class {
    let desc = opcode.desc();
    match opcode {
        Mul | Mla | Mls | Smulbb | Smlabb => Class::Multiply,
        Umull | Smull | Umlal | Smlal | Smmul | Smmla => Class::MultiplyLong,
        Sdiv | Udiv => Class::Divide,
        Sxtab | Sxtah | Uxtab | Uxtah | Bfi | Ssat | Usat | Qadd | Qsub => Class::Shifted,
        Const32 | PcAddress => Class::Shifted,
        MovReg | MovByReg => Class::Alu,
        Literal | GotEntry => Class::Load,
        VmovS | VmovD | VmovImmS | VmovImmD | VabsS | VabsD | VnegS | VnegD | Vmrs => Class::FloatMove,
        VmulS | VmulD | VnmulS | VnmulD => Class::FloatMultiply,
        VmlaS | VmlaD | VmlsS | VmlsD | VnmlsS | VnmlsD | VfmaS | VfmaD => Class::FloatMultiplyAdd,
        VdivS | VsqrtS => Class::FloatDivideSingle,
        VdivD | VsqrtD => Class::FloatDivideDouble,
        VldrS | VldrD | VldrPostS | VldrPostD | LiteralS | LiteralD => Class::FloatLoad,
        VmovCoreFromS | VmovCoreFromD | VgetLaneD | VgetLaneQ => Class::ToCore,
        VmovSFromCore | VmovDFromCore | VdupD | VdupQ | VsetLaneD | VsetLaneQ => Class::FromCore,
        VmovQ | VdupLaneD | VdupLaneQ | VsplatD | VsplatQ => Class::Vector,
        Vld1D | Vld1Q | Vld1PostD | Vld1PostQ => Class::VectorLoad,
        _ => match *opcode.row() {
            Form::Data(_, Source::RegByReg) => Class::ShiftedByRegister,
            Form::Data(_, Source::Reg) if shift_field(func, inst, opcode) != Shift::NONE.number() => {
                Class::Shifted
            }
            Form::Data(..) => Class::Alu,
            Form::Load(_, Indexing::Register) => Class::LoadIndexed,
            _ if desc.effects.intersects(Effects::TERMINATOR | Effects::CALL) => Class::Branch,
            _ if desc.effects.contains(Effects::WRITES) => Class::Store,
            _ if desc.effects.contains(Effects::READS) => Class::Load,
            Form::Float { .. } => Class::FloatAdd,
            Form::Neon { syntax, .. } if syntax.starts_with("vmul") || syntax.starts_with("vml") => {
                Class::VectorMultiply
            }
            Form::Neon { .. } => Class::Vector,
            _ => Class::Alu,
        },
    }
}

fn alignment(func: &Function, inst: Inst) -> u64 {
    func.mem_info(inst).map_or(4, |mem| mem.align())
}

/// The number of the first operand that is in the register list of `opcode`, among its results if it
/// loads and its inputs if it stores.
fn list_start(opcode: Opcode) -> Option<usize> {
    match opcode {
        Ldm | Ldrd | Strd => Some(0),
        Stm => Some(opcode.desc().uses.len()),
        _ => None,
    }
}

/// Whether input number `input` of `opcode` is what a product is added to, and so is read late.
fn is_accumulator(opcode: Opcode, input: usize) -> bool {
    match opcode {
        Mla | Mls | Smlabb | Smmla => input == 2,
        Umlal | Smlal => matches!(input, 2 | 3),
        VmlaS | VmlaD | VmlsS | VmlsD | VnmlsS | VnmlsD => input == 0,
        _ => false,
    }
}

impl ScheduleHooks for Processor {
    fn issue_model(&self) -> Option<IssueModel> {
        Some(self.features.core.issue_model())
    }

    fn timing(&self, func: &Function, inst: Inst) -> Timing {
        let core = self.features.core;
        let Some(opcode) = Opcode::of(func, inst) else {
            return match func.op(inst) {
                Op::Copy | Op::Join | Op::Split => core.timing(Class::Alu),
                Op::Reload => core.timing(Class::Load),
                Op::Spill => core.timing(Class::Store),
                _ => Timing::FREE,
            };
        };
        let class = class_of(func, inst, opcode);
        let mut timing = core.timing(class);
        match class {
            Class::LoadIndexed => timing.latency -= core.index_saving(shift_field(func, inst, opcode)),
            Class::VectorLoad => timing.latency += core.misalignment_penalty(alignment(func, inst)),
            _ if opcode == Vmrs => timing.latency = core.status_move_latency(),
            _ => {}
        }
        if let Some(start) = list_start(opcode) {
            let words = match opcode {
                Ldm => func.defs(inst).len(),
                Stm => func.uses(inst).len() - start,
                _ => 2,
            };
            let last = core.transfer_cycle(words.saturating_sub(1), alignment(func, inst));
            (timing.latency, timing.busy) = (timing.latency + last, timing.busy + last);
        }
        timing
    }

    fn operand_latency(
        &self,
        func: &Function,
        (def, result): (Inst, usize),
        (user, input): (Inst, usize),
        latency: u8,
    ) -> u8 {
        let core = self.features.core;
        let (Some(producer), Some(consumer)) = (Opcode::of(func, def), Opcode::of(func, user)) else {
            return latency;
        };
        let ready = match (producer, *producer.row()) {
            (Vmrs, _) => return latency,
            _ if consumer == Bcc => return 0,
            (Ldm | Ldrd, _) => {
                core.timing(Class::Load).latency + core.transfer_cycle(result, alignment(func, def))
            }
            // The updated base does not wait for memory.
            (VldrPostS | VldrPostD | Vld1PostD | Vld1PostQ, _) | (_, Form::Load(..)) if result == 1 => 1,
            _ => latency,
        };
        let slack = match list_start(consumer).filter(|_| matches!(consumer, Stm | Strd)) {
            Some(start) if input >= start && (consumer == Stm || input < 2) => {
                core.transfer_cycle(input - start, alignment(func, user))
            }
            _ if is_accumulator(consumer, input) => self.timing(func, user).latency / 2,
            _ => 0,
        };
        ready.saturating_sub(slack).max(1)
    }

    fn stays_with_next(&self, func: &Function, inst: Inst, next: Inst) -> bool {
        // In Thumb-2 the two share an `it`.
        if (func.flags(inst) & func.flags(next)).contains(Flags::PREDICATED) {
            return self.features.thumb;
        }
        // Neighbouring words may become one access.
        let word = |inst| {
            let (base, offset) = self.base_and_offset(func, inst)?;
            let base = func.input(inst, base);
            Some((base, offset))
        };
        matches!(Opcode::of(func, inst), Some(Ldr | Str))
            && Opcode::of(func, inst) == Opcode::of(func, next)
            && word(inst).zip(word(next)).is_some_and(|(a, b)| a.0 == b.0 && a.1.abs_diff(b.1) == 4)
    }

    fn has_high_latency(&self, func: &Function, inst: Inst) -> bool {
        Opcode::of(func, inst).map(|opcode| class_of(func, inst, opcode)).is_some_and(|class| {
            class.is_vfp() && self.features.core.has_unpipelined_vfp()
                || (class.is_vfp() || class.is_neon()) && self.timing(func, inst).latency >= HIGH_LATENCY
        })
    }

    fn has_low_latency(&self, func: &Function, inst: Inst) -> bool {
        let class = Opcode::of(func, inst).map(|opcode| class_of(func, inst, opcode));
        class.is_some_and(|class| !class.is_vfp() && !class.is_neon())
            && self.timing(func, inst).latency <= LOW_LATENCY
    }
}
