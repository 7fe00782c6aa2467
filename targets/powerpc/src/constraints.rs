//! What the constraints and the operand modifiers of inline assembly mean.

use defuse_codegen::select::AsmRules;
use defuse_emit::asm::Given;
use defuse_mir::{AsmOperand, AsmRole, Reg, Type};

use crate::fields::fits_signed;
use crate::regs::{self, CR0, FPR, GPR, MACHINE, R0, SP, VR};

fn named(name: &str) -> Option<Reg> {
    let number = |prefix| name.strip_prefix(prefix)?.parse::<u16>().ok();
    match name {
        "cc" | "cr" => Some(CR0),
        // The vector-scalar registers are the floating-point ones and then the vector ones.
        _ if let Some(number @ 0..64) = number("vs") => Some(regs::f(number)),
        _ if let Some(number @ 0..32) = number("x") => Some(regs::r(number)),
        _ => MACHINE.reg_named(name),
    }
}

pub(crate) fn wants_float(constraint: &str) -> bool {
    match constraint.strip_prefix('{') {
        Some(name) => {
            named(name.trim_end_matches('}')).is_some_and(|reg| matches!(regs::class_of(reg), FPR | VR))
        }
        None => !constraint.contains(['r', 'b', 'g', 'X']) && constraint.contains(['f', 'd', 'v', 'w']),
    }
}

/// Whether `operand` is in `r0` while the assembly runs, wherever the allocator has put it.
pub(crate) fn is_in_scratch(operand: &AsmOperand) -> bool {
    matches!(operand.constraint.as_str(), "{r0}" | "{x0}") && !operand.is_continuation
}

pub(crate) fn rules() -> AsmRules {
    let mut rules = AsmRules::EMPTY_ONLY;
    (rules.assembles, rules.scratch) = (true, Some(R0));
    rules.register = |name| named(name).filter(|&reg| reg != SP);
    rules.class = |letter, ty| match letter {
        'r' | 'b' => Some(GPR),
        'f' | 'd' => Some(FPR),
        'w' if ty == Type::F32 || ty == Type::F64 => Some(FPR),
        'v' | 'w' => Some(VR),
        _ => None,
    };
    rules.takes = |letter, number| match letter {
        'I' => fits_signed(number, 16),
        'J' => number & !0xffff_0000 == 0,
        'K' => number & !0xffff == 0,
        'L' => number & 0xffff == 0 && fits_signed(number, 32),
        'M' => number > 31,
        'N' => number > 0 && number.count_ones() == 1,
        'O' => number == 0,
        'P' => fits_signed(number.wrapping_neg(), 16),
        _ => false,
    };
    rules
}

pub(crate) fn spell_operand(
    given: Given<'_>,
    operand: &AsmOperand,
    modifier: Option<char>,
) -> Option<String> {
    let number = |reg: Reg| if is_in_scratch(operand) { 0 } else { MACHINE.reg(reg).number };
    let is_memory = operand.role == AsmRole::Memory;
    Some(match (given, modifier) {
        // An address is always a register alone, which is neither updated nor indexed.
        (Given::Registers(_), Some('I' | 'U' | 'X')) => String::new(),
        (_, Some('I')) => "i".into(),
        (Given::Number(number), None) => number.to_string(),
        (Given::Address(address), None) => address.into(),
        (Given::Registers(&[base]), Some('y')) if is_memory => format!("0, {}", number(base)),
        (Given::Registers(&[base]), Some('L')) if is_memory => format!("8({})", number(base)),
        (Given::Registers(&[base]), None | Some('a')) if is_memory || modifier.is_some() => {
            format!("0({})", number(base))
        }
        (Given::Registers(&[reg, ..]), None) => number(reg).to_string(),
        (Given::Registers(&[_, second]), Some('L')) => MACHINE.reg(second).number.to_string(),
        (Given::Registers(&[reg]), Some('x')) if matches!(regs::class_of(reg), FPR | VR) => {
            (reg.0 - 32).to_string()
        }
        _ => return None,
    })
}
