//! The peephole hooks: extensions and masks that change nothing, the order of operands, and what the
//! verifier needs the shared passes to leave alone.

use defuse_mir::{Effects, Extension, Function, Inst, Operand, Value, ValueDef};
use defuse_target::{Extended, PeepholeHooks};

use crate::Processor;
use crate::insts::Opcode::{self, *};

impl PeepholeHooks for Processor {
    fn rewrite(&self, func: &mut Function, inst: Inst) -> Option<&'static str> {
        if let Some([first, second]) = commutative_inputs(func, inst) {
            let dies =
                |value| func.use_count(value) == 1 && func.def_block(value) == Some(func.block_of(inst));
            // Overwriting the operand that dies here saves a copy of the other.
            return (!dies(first) && dies(second) && !is_carried(func, first)).then(|| {
                self.commute_tie(func, inst, 1);
                "peephole.operands-commuted"
            });
        }
        let bits_read = match (Opcode::of(func, inst)?, func.uses(inst).last()?.as_imm()) {
            (Shl64Imm, Some(by)) => 64 - by as u32,
            (And64Imm | And32Imm, Some(mask @ 0..)) => 32 - mask.leading_zeros(),
            (Store8, _) => 8,
            (Store16 | Be16 | Le16 | Bswap16, _) => 16,
            (Store32 | Be32 | Le32 | Bswap32, _) => 32,
            _ => return None,
        };
        let cut = func.def_inst(func.arg(inst, 0)).filter(|_| func.use_count(func.arg(inst, 0)) == 1)?;
        self.extension_made(func, cut).filter(|&(_, kept)| kept >= bits_read)?;
        func.set_input(inst, 0, func.input(inst, 0).with_value(func.arg(cut, 0)));
        Some("peephole.truncations-removed")
    }

    fn extension_made(&self, func: &Function, inst: Inst) -> Option<(Extension, u32)> {
        let bits = match Opcode::of(func, inst)? {
            Mov32 | Narrow | ZeroExtend => 32,
            And32Imm | And64Imm => func
                .input(inst, 1)
                .as_imm()
                .filter(|&mask| mask > 0 && mask.trailing_ones() == mask.count_ones())?
                .count_ones(),
            _ => return None,
        };
        Some((Extension::Zero, bits))
    }

    fn is_extended(&self, func: &Function, inst: Inst, _: Value, _: Extension, bits: u32) -> Extended {
        match Opcode::of(func, inst) {
            _ if result_bits(func, inst).is_some_and(|own| own <= bits) => Extended::Yes,
            Some(And64 | Or64 | Xor64) => Extended::LikeInputs(0b11),
            _ => Extended::No,
        }
    }

    fn recompute_cost(&self, func: &Function, inst: Inst) -> u32 {
        if matches!(Opcode::of(func, inst), Some(Wide | FrameAddress)) { 2 } else { 1 }
    }

    fn may_reuse_across_branches(&self, func: &Function, inst: Inst) -> bool {
        // What a check proves of a register does not reach what was computed from it before.
        func.args(inst).next().is_none() || Opcode::of(func, inst) == Some(SpaceCast)
    }

    fn sinks_uses_of_carried_values(&self) -> bool {
        // A counter with uses spread over the body is spilled and reloaded piecemeal, and a verifier
        // that loses sight of it walks every iteration.
        false
    }

    fn may_share_between_paths(&self, func: &Function, inst: Inst) -> bool {
        // The kernel rewrites an access for the one kind of pointer that reaches it, and a call for its
        // one map or type.
        let base = Opcode::of(func, inst).and_then(Opcode::base_input);
        base.is_none_or(|base| func.input(inst, base).as_reg().is_none())
            && !func.effects(inst).contains(Effects::CALL)
    }

    fn can_commute_tie(&self, func: &Function, inst: Inst, input: usize) -> bool {
        input == 1 && commutative_inputs(func, inst).is_some()
    }

    fn commute_tie(&self, func: &mut Function, inst: Inst, _: usize) {
        let [first, second] = func.first_args(inst);
        func.set_input(inst, 0, Operand::value(second).tied(0));
        func.set_input(inst, 1, first.into());
    }
}

/// The `opcode` that defines `value`.
pub(crate) fn made_by(func: &Function, value: Value, opcode: Opcode) -> Option<Inst> {
    func.def_inst(value).filter(|&inst| Opcode::of(func, inst) == Some(opcode))
}

fn commutative_inputs(func: &Function, inst: Inst) -> Option<[Value; 2]> {
    let commutes = matches!(
        Opcode::of(func, inst)?,
        Add64 | Add32 | Mul64 | Mul32 | And64 | And32 | Or64 | Or32 | Xor64 | Xor32
    );
    commutes.then(|| func.first_args(inst))
}

/// Whether `value` is a parameter with one use, which the result most likely takes the place of.
fn is_carried(func: &Function, value: Value) -> bool {
    matches!(func.def(value), ValueDef::Param(_)) && func.use_count(value) == 1
}

/// How many low bits of its result `inst` may set, if that is known.
fn result_bits(func: &Function, inst: Inst) -> Option<u32> {
    let opcode = Opcode::of(func, inst)?;
    let imm = func.uses(inst).last().and_then(|input| input.as_imm()).and_then(|imm| u32::try_from(imm).ok());
    Some(match (opcode, imm) {
        (Load8 | Acquire8 | Packet8 | Packet8Imm, _) => 8,
        (Load16 | Acquire16 | Packet16 | Packet16Imm | Be16 | Le16 | Bswap16, _) => 16,
        (Mov64Imm | And64Imm | And32Imm, Some(imm)) => 32 - imm.leading_zeros(),
        (Shr64Imm, Some(by)) => 64u32.saturating_sub(by),
        (Shr32Imm, Some(by)) => 32u32.saturating_sub(by),
        (ZeroExtend | Load32 | Acquire32 | Packet32 | Packet32Imm | Be32 | Le32 | Bswap32, _) => 32,
        (FetchAdd32 | FetchAnd32 | FetchOr32 | FetchXor32 | Exchange32 | CompareExchange32, _) => 32,
        _ => opcode.is_narrow_arithmetic().then_some(32)?,
    })
}
