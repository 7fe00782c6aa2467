//! Reads the inline assembly of a function, with its operands put in.

use defuse_mir::entity::EntityRef;
use defuse_mir::{AsmOperand, AsmRole, Constant, Function, HashMap, Inst, Module, Reg, Result};
use smallvec::SmallVec;

use super::labels::{self, Labels};
use super::parser::{Line, Parser};
use super::{Grammar, template};

/// The inline assembly of one function.
#[derive(Debug)]
#[non_exhaustive]
pub struct Assembly<T> {
    /// The statements of each instruction that is assembly.
    pub lines: HashMap<Inst, Vec<Line<T>>>,
    /// The number of labels. The first ones are the function's blocks, by their indices.
    pub labels: usize,
}

/// What an operand of inline assembly has turned out to be.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Given<'a> {
    /// One register, or several for a wide value, the first in memory order first.
    Registers(&'a [Reg]),
    /// A number.
    Number(i64),
    /// The address that this name stands for.
    Address(&'a str),
}

/// Spells an operand, given the letter after its colon in the template. For a constant, `c` and `n`
/// do not come here.
pub type OperandText<'a> = &'a dyn Fn(Given<'_>, &AsmOperand, Option<char>) -> Option<String>;

/// Parses all the inline assembly of `func`. The grammar is asked for only if there is any.
///
/// # Errors
/// At the first statement that the grammar does not have, or that names an operand or a label wrongly.
pub fn parse<'g, T: Copy + 'g>(
    func: &Function,
    module: &Module,
    grammar: impl FnOnce() -> &'g Grammar<T>,
    operand_text: OperandText<'_>,
) -> Result<Assembly<T>> {
    let mut assembly = Assembly { lines: HashMap::default(), labels: func.block_count() };
    if !func.has_assembly_text() {
        return Ok(assembly);
    }
    let (mut parser, mut parsed) =
        (Parser::new(grammar(), Labels::new(func.block_count()), false), Vec::new());
    for inst in func.all_insts() {
        let Some(asm) = func.inline_asm(inst) else { continue };
        let operand = |index, modifier| spell_operand(func, inst, index, modifier, operand_text);
        let lines =
            template::expand(&asm.template, inst.index(), operand).and_then(|text| parser.parse(&text));
        parsed.push((inst, lines.map_err(|error| error.or_at(func.origin(inst)))?));
    }
    for (inst, mut lines) in parsed {
        for expression in lines.iter_mut().flat_map(Line::expressions) {
            expression
                .resolve(|name| parser.labels.meaning(name, Some(func), module))
                .map_err(|error| error.or_at(func.origin(inst)))?;
        }
        assembly.lines.insert(inst, lines);
    }
    assembly.labels = parser.labels.count();
    Ok(assembly)
}

/// The text for operand number `index` of `inst`, if it has one that takes `modifier`.
fn spell_operand(
    func: &Function,
    inst: Inst,
    index: usize,
    modifier: Option<char>,
    operand_text: OperandText<'_>,
) -> Option<String> {
    let asm = func.inline_asm(inst)?;
    let mut starts = (0..asm.operands.len()).filter(|&at| !asm.operands[at].is_continuation);
    let named = starts.clone().count();
    let Some(at) = starts.nth(index) else {
        let label = Some(index - named).filter(|&label| label < usize::from(asm.labels))?;
        return Some(labels::block_name(func.edge_target(func.successor(func.block_of(inst), label + 1))));
    };
    let (described, count) = (&asm.operands[at], starts.next().unwrap_or(asm.operands.len()) - at);
    let is_output = |operand: &AsmOperand| matches!(operand.role, AsmRole::Output | AsmRole::EarlyOutput);
    let rank = asm.operands[..at].iter().filter(|other| is_output(other) == is_output(described)).count();
    let parts = &if is_output(described) { func.defs(inst) } else { func.uses(inst) }[rank..][..count];
    let Some(constant) = parts[0].as_constant() else {
        let regs: SmallVec<[Reg; 2]> = parts.iter().map(|part| part.as_reg()).collect::<Option<_>>()?;
        return operand_text(Given::Registers(&regs), described, modifier);
    };
    if let Constant::Symbol(..) = func.as_constant(constant)? {
        let name = labels::constant_name(constant);
        return if modifier == Some('c') {
            Some(name)
        } else {
            operand_text(Given::Address(&name), described, modifier)
        };
    }
    let number = match *parts {
        [_] => func.as_signed(constant)?,
        [_, high] if func.ty(constant).bits() == 32 => {
            func.as_signed(high.as_constant()?)? << 32 | func.as_signed(constant)? & 0xffff_ffff
        }
        _ => return None,
    };
    match modifier {
        Some('c') => Some(number.to_string()),
        Some('n') => Some(number.wrapping_neg().to_string()),
        _ => operand_text(Given::Number(number), described, modifier),
    }
}
