//! What the shared optimisers need to know of the instructions.

use defuse_mir::{Extension, Function, Inst, Operand, Value};
use defuse_target::{AddressMode, AddressingHooks, Extended, LoopCosts, PeepholeHooks};

use crate::Core;
use crate::insts::Opcode::{self, *};
use crate::insts::{is_short, steps_to};
use crate::regs::ZERO;

/// The number that `inst` makes, if it is an `li`.
fn number(func: &Function, inst: Inst) -> Option<i64> {
    let constant = func.uses(inst).first()?.as_constant().filter(|_| Opcode::of(func, inst) == Some(Li))?;
    func.as_bits(constant).map(|bits| bits as i64)
}

/// The twin of `opcode` that has `number` as its second input, and the immediate for that.
fn with_immediate(opcode: Opcode, number: i64) -> Option<(Opcode, i32)> {
    let (twin, immediate) = match opcode {
        Add => (Addi, number),
        Sub => (Addi, number.checked_neg()?),
        And => (Andi, number),
        Or => (Ori, number),
        Xor => (Xori, number),
        Slt => (Slti, number),
        Sltu => (Sltiu, number),
        Sll => (Slli, number & 63),
        Srl => (Srli, number & 63),
        Sra => (Srai, number & 63),
        _ => return None,
    };
    is_short(immediate).then_some((twin, immediate as i32))
}

impl PeepholeHooks for Core {
    fn fold_immediate(&self, func: &mut Function, user: Inst, input: usize, constant: Inst) -> bool {
        let (Some(opcode), Some(number)) = (Opcode::of(func, user), number(func, constant)) else {
            return false;
        };
        let operand = func.input(user, input);
        if let Some((twin, immediate)) = with_immediate(opcode, number).filter(|_| input == 1) {
            func.set_head(user, twin);
            func.set_input(user, 1, immediate.into());
        } else if number == 0 && operand == operand.unconstrained() {
            func.set_input(user, input, ZERO.into());
        } else {
            return false;
        }
        true
    }

    /// Makes one instruction of an operation and the extension of its low word.
    fn rewrite(&self, func: &mut Function, inst: Inst) -> Option<&'static str> {
        self.extension_made(func, inst)?;
        let source =
            func.def_inst(func.arg(inst, 0)).filter(|&it| func.block_of(it) == func.block_of(inst))?;
        let twin = match Opcode::of(func, source)? {
            Add => Addw,
            Sub => Subw,
            Mul => Mulw,
            Addi => Addiw,
            _ => return None,
        };
        let inputs: [Operand; 2] = [0, 1].map(|index| func.input(source, index));
        func.rewrite(inst, twin, &[func.defs(inst)[0]], &inputs);
        Some("riscv.word-forms")
    }

    fn extension_made(&self, func: &Function, inst: Inst) -> Option<(Extension, u32)> {
        let is_extension = Opcode::of(func, inst) == Some(Addiw) && func.uses(inst)[1] == 0.into();
        (is_extension && func.uses(inst)[0].as_value().is_some()).then_some((Extension::Sign, 32))
    }

    /// The question is always about the one extension above.
    fn is_extended(&self, func: &Function, inst: Inst, _: Value, _: Extension, _: u32) -> Extended {
        match Opcode::of(func, inst) {
            Some(Addw | Subw | Mulw | Addiw | Lb | Lh | Lw | Lbu | Lhu | Slt | Sltu | Slti | Sltiu) => {
                Extended::Yes
            }
            Some(Li) if number(func, inst).is_some_and(|it| i32::try_from(it).is_ok()) => Extended::Yes,
            Some(And | Or | Xor) if func.args(inst).count() == 2 => Extended::LikeInputs(0b11),
            Some(Andi | Ori | Xori) if func.args(inst).count() == 1 => Extended::LikeInputs(0b01),
            _ => Extended::No,
        }
    }

    fn recompute_cost(&self, func: &Function, inst: Inst) -> u32 {
        number(func, inst)
            .map_or(1 + u32::from(Opcode::of(func, inst) == Some(La)), |it| steps_to(it).len() as u32)
    }
}

impl AddressingHooks for Core {
    fn loop_costs(&self) -> Option<LoopCosts> {
        Some(LoopCosts::new(26, 12))
    }

    fn has_mode(&self, _: &Function, _: Inst, mode: AddressMode) -> bool {
        matches!(mode, AddressMode::Offset(offset) if is_short(offset))
    }
}
