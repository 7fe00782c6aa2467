//! What the constraints and the operand modifiers of inline assembly mean.

use defuse_codegen::select::AsmRules;
use defuse_emit::asm::Given;
use defuse_mir::{AsmOperand, AsmRole, Reg, RegClass, Type};

use crate::fields::{a32_immediate, t32_immediate};
use crate::regs::{self, DPR, DPR_LOW, GPR, MACHINE, PC, QPR, SP, SPR, r};

/// The register that assembly calls `name`.
pub(crate) fn named(name: &str) -> Option<Reg> {
    let aliases = [("sb", 9), ("sl", 10), ("fp", 11), ("ip", 12), ("r13", 13), ("r14", 14), ("r15", 15)];
    aliases
        .into_iter()
        .find(|alias| alias.0 == name)
        .map(|alias| r(alias.1))
        .or_else(|| MACHINE.reg_named(name))
}

pub(crate) fn wants_float(constraint: &str) -> bool {
    match constraint.strip_prefix('{') {
        Some(name) => named(name.trim_end_matches('}')).is_some_and(|reg| regs::class_of(reg) != GPR),
        None => !constraint.contains(['r', 'l', 'h', 'g', 'X']) && constraint.contains(['w', 't', 'x']),
    }
}

fn class(letter: char, ty: Type) -> Option<RegClass> {
    match (letter, ty.bits()) {
        ('r' | 'l' | 'h', _) => Some(GPR),
        ('w' | 't' | 'x', ..=32) => Some(SPR),
        ('t' | 'x', 64) => Some(DPR_LOW),
        ('w', 64) => Some(DPR),
        ('w', _) => Some(QPR),
        _ => None,
    }
}

fn takes(letter: char, number: i64, fits: fn(u32) -> Option<u32>) -> bool {
    let word = number as u32;
    match letter {
        'I' => fits(word).is_some(),
        'J' => number.unsigned_abs() < 4096,
        'K' => fits(!word).is_some(),
        'L' => fits(word.wrapping_neg()).is_some(),
        'M' => word <= 32 || word.is_power_of_two(),
        'j' => word < 1 << 16,
        _ => false,
    }
}

pub(crate) fn rules(is_thumb: bool) -> AsmRules {
    const PAIRS: &[Reg] = &[r(2), r(0), r(4), r(8), r(6), r(10)];
    const LOW: &[Reg] = &[r(3), r(2), r(1), r(0), r(4), r(5), r(6), r(7)];
    const HIGH: &[Reg] = &[r(12), r(8), r(9), r(10), r(11)];
    let mut rules = AsmRules::EMPTY_ONLY;
    (rules.assembles, rules.class) = (true, class);
    rules.register = |name| named(name).filter(|&reg| reg != SP && reg != PC);
    if is_thumb {
        rules.takes = |letter, number| takes(letter, number, t32_immediate);
        rules.starts = |letter, _| match letter {
            'l' => LOW,
            'h' => HIGH,
            _ => &[],
        };
    } else {
        rules.takes = |letter, number| takes(letter, number, a32_immediate);
        // `ldrd` and its kin need an even register and the next.
        rules.starts = |letter, count| if count == 2 && "rl".contains(letter) { PAIRS } else { &[] };
    }
    rules
}

pub(crate) fn spell_operand(
    given: Given<'_>,
    operand: &AsmOperand,
    modifier: Option<char>,
) -> Option<String> {
    let name = |reg: Reg| MACHINE.reg(reg).name.to_owned();
    Some(match (given, modifier) {
        (Given::Number(number), None) => format!("#{number}"),
        (Given::Number(number), Some('B')) => (!number).to_string(),
        (Given::Number(number), Some('L')) => (number & 0xffff).to_string(),
        (Given::Address(address), None) => address.into(),
        (Given::Registers(&[reg]), None | Some('a' | 'A'))
            if operand.role == AsmRole::Memory || modifier.is_some() =>
        {
            format!("[{}]", name(reg))
        }
        (Given::Registers(&[reg, ..]), None | Some('P' | 'q' | 'm' | 'Q')) => name(reg),
        (Given::Registers(&[_, high]), Some('R' | 'H')) => name(high),
        (Given::Registers(all), Some('M')) => {
            format!("{{{}}}", all.iter().map(|&reg| name(reg)).collect::<Vec<_>>().join(", "))
        }
        (Given::Registers(&[reg]), Some(half @ ('e' | 'f'))) if regs::class_of(reg) == QPR => {
            name(regs::d(2 * MACHINE.reg(reg).number + u16::from(half == 'f')))
        }
        (Given::Registers(&[reg]), Some('y')) if regs::class_of(reg) == SPR => {
            format!("d{}[{}]", MACHINE.reg(reg).number / 2, MACHINE.reg(reg).number % 2)
        }
        _ => return None,
    })
}
