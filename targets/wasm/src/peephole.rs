//! The hooks for the shared peephole optimiser.

use defuse_mir::{Function, Inst, Op, Value};
use defuse_target::PeepholeHooks;

use crate::Engine;
use crate::insts::{Form, Opcode, Pattern};

/// The instruction that defines `value`, if it is one of `opcodes`.
fn defined_by(func: &Function, value: Value, opcodes: &[Opcode]) -> Option<Inst> {
    func.def_inst(value).filter(|&def| Opcode::of(func, def).is_some_and(|opcode| opcodes.contains(&opcode)))
}

fn number(func: &Function, value: Value) -> Option<i32> {
    func.uses(defined_by(func, value, &[Opcode::I32Const, Opcode::I64Const])?)[0].as_imm()
}

/// The value that `condition` is the `eqz` of.
fn negated(func: &Function, condition: Value) -> Option<Value> {
    defined_by(func, condition, &[Opcode::I32Eqz]).map(|eqz| func.arg(eqz, 0))
}

/// Shifts and rotations take their amount modulo the width, so a mask that does the same can go.
fn drop_amount_mask(func: &mut Function, inst: Inst, width: i32) -> Option<&'static str> {
    let and = defined_by(func, func.arg(inst, 1), &[Opcode::I32And, Opcode::I64And])?;
    number(func, func.arg(and, 1)).filter(|mask| mask & (width - 1) == width - 1)?;
    func.set_arg(inst, 1, func.arg(and, 0));
    Some("peephole.shift-masks-dropped")
}

/// A rotation by a negated amount is one in the other direction.
fn reverse_rotation(func: &mut Function, inst: Inst, reversed: Opcode, width: i32) -> Option<&'static str> {
    let sub = defined_by(func, func.arg(inst, 1), &[Opcode::I32Sub, Opcode::I64Sub])?;
    number(func, func.arg(sub, 0)).filter(|from| from % width == 0)?;
    func.set_head(inst, reversed);
    func.set_arg(inst, 1, func.arg(sub, 1));
    Some("peephole.rotations-reversed")
}

impl PeepholeHooks for Engine {
    fn rewrite(&self, func: &mut Function, inst: Inst) -> Option<&'static str> {
        use Opcode::*;
        match Opcode::of(func, inst)? {
            BrIf => {
                func.set_arg(inst, 0, negated(func, func.arg(inst, 0))?);
                func.swap_successors(func.block_of(inst));
                Some("peephole.eqz-folded-into-branches")
            }
            I32Select | I64Select | F32Select | F64Select | V128Select => {
                func.set_arg(inst, 2, negated(func, func.arg(inst, 2))?);
                func.commute(inst);
                Some("peephole.eqz-folded-into-selects")
            }
            I32Eqz => {
                let compare =
                    func.def_inst(func.arg(inst, 0)).filter(|_| func.use_count(func.arg(inst, 0)) == 1)?;
                let inverted = Opcode::of(func, compare)?.inverted()?;
                func.set_head(compare, inverted);
                func.forget_debug_value(func.result(compare));
                func.replace_inst(inst, func.arg(inst, 0));
                Some("peephole.comparisons-inverted")
            }
            // The first slot of the frame is at its base.
            I32Add if number(func, func.arg(inst, 1)) == Some(0) => {
                func.replace_inst(inst, func.arg(inst, 0));
                Some("peephole.zero-offsets-dropped")
            }
            I32Shl | I32ShrS | I32ShrU => drop_amount_mask(func, inst, 32),
            I64Shl | I64ShrS | I64ShrU => drop_amount_mask(func, inst, 64),
            I32Rotr => reverse_rotation(func, inst, I32Rotl, 32).or_else(|| drop_amount_mask(func, inst, 32)),
            I64Rotr => reverse_rotation(func, inst, I64Rotl, 64).or_else(|| drop_amount_mask(func, inst, 64)),
            extend @ (I32Extend8S | I32Extend16S) => {
                let (unsigned, signed) = match extend {
                    I32Extend8S => (I8x16ExtractLaneU, I8x16ExtractLaneS),
                    _ => (I16x8ExtractLaneU, I16x8ExtractLaneS),
                };
                let lane = Some(func.arg(inst, 0)).filter(|&lane| func.use_count(lane) == 1)?;
                func.set_head(defined_by(func, lane, &[unsigned])?, signed);
                func.forget_debug_value(lane);
                func.replace_inst(inst, lane);
                Some("peephole.lanes-extended")
            }
            _ => None,
        }
    }

    fn fold_load(&self, func: &mut Function, user: Inst, _: usize, load: Inst) -> bool {
        let pattern = |inst| Opcode::of(func, inst).map(|opcode| opcode.row().pattern);
        let Some(Pattern::Op(Op::BuildVector, _, vector)) = pattern(user) else { return false };
        let Some(Pattern::Op(Op::Load | Op::LoadZExt | Op::LoadSExt, 0, loaded)) = pattern(load) else {
            return false;
        };
        let splat = Opcode::find(Op::Load, 0, loaded.as_int(), crate::regs::V128);
        let Some(splat) = splat.filter(|_| loaded.bits() == vector.lane_bits()) else { return false };
        let (head, inputs) = (
            defuse_mir::Head::from(splat).with_aux(func.head(load).aux),
            [0, 1].map(|index| func.input(load, index)),
        );
        func.rewrite(user, head, &[func.defs(user)[0]], &inputs);
        true
    }

    fn base_and_offset(&self, func: &Function, inst: Inst) -> Option<(usize, i64)> {
        Opcode::of(func, inst).filter(|opcode| opcode.row().form == Form::Memory)?;
        Some((0, (func.uses(inst).last()?.as_imm()? as u32).into()))
    }
}
