//! The assembler for inline assembly, as far as targets share it.
//!
//! Needs: an allocated function.
//! Gives: for each piece of assembly, its labels, data and instructions, with operands put in and
//! names resolved. The target encodes them as it does its own instructions.
//! Method: a target's table has the syntax of each instruction, from which it prints. A [`Grammar`]
//! turns the same strings into a parser. Labels are seen throughout their function, and no further.

mod expression;
mod grammar;
mod labels;
mod template;
mod tokens;

use defuse_mir::entity::EntityRef;
use defuse_mir::{AsmOperand, AsmRole, Constant, Error, Function, HashMap, Inst, Module, Reg, Result};

pub use expression::{Expression, Resolved};
pub use grammar::{Dialect, Fields, Grammar, Piece, pieces};
use labels::Labels;
use tokens::Token;

/// The most statements that `.rept` may add to one function.
const MAX_REPEATED: usize = 1 << 20;

/// One statement of assembly, whose instructions are rows of type `T`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Statement<T> {
    /// The label with this number is here.
    Label(u32),
    /// A number of so many bytes.
    Data(u8, Expression),
    /// An instruction, and what stands in each field of its syntax.
    Inst(T, Fields),
}

/// The inline assembly of one function.
#[derive(Debug)]
#[non_exhaustive]
pub struct Assembly<T> {
    /// The statements of each instruction that is assembly.
    pub statements: HashMap<Inst, Vec<Statement<T>>>,
    /// The number of labels. The first ones are the function's blocks, by their indices.
    pub labels: usize,
}

/// Spells the operand that is in a register, given the letter after its colon in the template.
pub type RegisterName<'a> = &'a dyn Fn(Reg, &AsmOperand, Option<char>) -> Option<String>;

/// Parses all the inline assembly of `func`.
///
/// # Errors
/// At the first statement that `grammar` does not have, or that names an operand or a label wrongly.
pub fn parse<T: Copy>(
    func: &Function,
    module: &Module,
    grammar: &Grammar<T>,
    register_name: RegisterName<'_>,
) -> Result<Assembly<T>> {
    let mut parser = Parser { grammar, labels: Labels::new(func.block_count()), repeated: 0 };
    let mut parsed = Vec::new();
    for inst in func.all_insts() {
        let Some(asm) = func.inline_asm(inst) else { continue };
        let operand = |index, modifier| spell_operand(func, inst, index, modifier, register_name);
        let statements =
            template::expand(&asm.template, inst.index(), operand).and_then(|text| parser.parse(&text));
        parsed.push((inst, statements.map_err(|error| error.or_at(func.origin(inst)))?));
    }
    for (inst, statements) in &mut parsed {
        let resolve = |expression: &mut Expression| {
            expression
                .resolve(|name| parser.labels.meaning(name, func, module))
                .map_err(|error| error.or_at(func.origin(*inst)))
        };
        for statement in statements {
            match statement {
                Statement::Label(_) => {}
                Statement::Data(_, value) => resolve(value)?,
                Statement::Inst(_, fields) => {
                    fields.iter_mut().try_for_each(|field| resolve(&mut field.1))?
                }
            }
        }
    }
    Ok(Assembly { statements: parsed.into_iter().collect(), labels: parser.labels.count() })
}

/// The text for operand number `index` of `inst`, if it has one that takes `modifier`.
fn spell_operand(
    func: &Function,
    inst: Inst,
    index: usize,
    modifier: Option<char>,
    register_name: RegisterName<'_>,
) -> Option<String> {
    let asm = func.inline_asm(inst)?;
    let Some(described) = asm.operands.get(index) else {
        let label = Some(index - asm.operands.len()).filter(|&label| label < usize::from(asm.labels))?;
        return Some(labels::block_name(func.edge_target(func.successor(func.block_of(inst), label + 1))));
    };
    let is_output = |operand: &AsmOperand| matches!(operand.role, AsmRole::Output | AsmRole::EarlyOutput);
    let rank = asm.operands[..index].iter().filter(|other| is_output(other) == is_output(described)).count();
    let operand = if is_output(described) { func.defs(inst)[rank] } else { func.uses(inst)[rank] };
    let Some(constant) = operand.as_constant() else {
        return register_name(operand.as_reg()?, described, modifier);
    };
    match (func.as_constant(constant)?, modifier) {
        (Constant::Symbol(..), None | Some('c')) => Some(labels::constant_name(constant)),
        (_, None | Some('c')) => Some(func.as_signed(constant)?.to_string()),
        (_, Some('n')) => Some(func.as_signed(constant)?.wrapping_neg().to_string()),
        _ => None,
    }
}

struct Parser<'g, T> {
    grammar: &'g Grammar<T>,
    labels: Labels,
    repeated: usize,
}

impl<T: Copy> Parser<'_, T> {
    fn parse(&mut self, text: &str) -> Result<Vec<Statement<T>>> {
        let tokens = tokens::split(text, self.grammar.dialect.comment);
        let lines: Vec<&[Token<'_>]> =
            tokens.split(|token| token.is_end()).filter(|line| !line.is_empty()).collect();
        let (mut statements, mut next) = (Vec::with_capacity(lines.len()), 0);
        // For each open `.rept` or `.if`, its first line and how often that is yet to be read.
        let mut repeats: Vec<(usize, i64)> = Vec::new();
        while let Some(&whole) = lines.get(next) {
            next += 1;
            let refuse = |problem: &str| {
                Error::new(format!("inline assembly: `{}` {problem}", tokens::quote(text, whole)))
            };
            let (mut line, is_skipped) = (whole, repeats.last().is_some_and(|repeat| repeat.1 <= 0));
            while let [name, Token(":"), rest @ ..] = line {
                if !is_skipped {
                    let label = self.labels.define(name.0).ok_or_else(|| refuse("defines a label twice"))?;
                    statements.push(Statement::Label(label));
                }
                line = rest;
            }
            match line {
                [] => {}
                [Token(".ifc"), operands @ ..] => {
                    let mut sides = operands.splitn(2, |token| token.0 == ",");
                    repeats.push((next, (!is_skipped && sides.next() == sides.next()).into()));
                }
                [Token(".else")] => {
                    let (_, count) = repeats.pop().ok_or_else(|| refuse("has no `.if`"))?;
                    repeats
                        .push((next, (count <= 0 && repeats.last().is_none_or(|outer| outer.1 > 0)).into()));
                }
                [Token(directive @ (".rept" | ".if")), count @ ..] => {
                    let count = self.expression(count).and_then(|count| count.as_number());
                    let count =
                        count.map(|count| if *directive == ".if" { (count != 0).into() } else { count });
                    repeats.push((
                        next,
                        if is_skipped { 0 } else { count.ok_or_else(|| refuse("needs a number"))? },
                    ));
                }
                [Token(".endr" | ".endif")] => {
                    let (first, count) = repeats.pop().ok_or_else(|| refuse("has nothing to end"))?;
                    if count > 1 {
                        self.repeated +=
                            lines[first..next].iter().map(|line| line.len().div_ceil(16)).sum::<usize>();
                        if self.repeated > MAX_REPEATED {
                            return Err(refuse(&format!(
                                "is past the limit of {MAX_REPEATED} repeated statements"
                            )));
                        }
                        repeats.push((first, count - 1));
                        next = first;
                    }
                }
                _ if is_skipped => {}
                [Token(directive), operands @ ..] if directive.starts_with('.') => {
                    let bytes =
                        data_bytes(directive).ok_or_else(|| refuse("is not a supported directive"))?;
                    for operand in operands.split(|token| token.0 == ",") {
                        let value = self.expression(operand).ok_or_else(|| refuse("needs numbers"))?;
                        statements.push(Statement::Data(bytes, value));
                    }
                }
                _ => {
                    let found = self.grammar.instruction(line, &mut self.labels);
                    let (row, fields) =
                        found.ok_or_else(|| refuse("is not an instruction of this target"))?;
                    statements.push(Statement::Inst(row, fields));
                }
            }
        }
        if repeats.is_empty() {
            Ok(statements)
        } else {
            Err(Error::new("inline assembly: a `.rept` or `.if` has no end"))
        }
    }

    /// The expression that is all of `tokens`.
    fn expression(&mut self, mut tokens: &[Token<'_>]) -> Option<Expression> {
        Expression::parse(&mut tokens, &self.grammar.dialect, &mut self.labels).filter(|_| tokens.is_empty())
    }
}

fn data_bytes(directive: &str) -> Option<u8> {
    Some(match directive {
        ".byte" => 1,
        ".short" | ".2byte" => 2,
        ".long" | ".int" | ".4byte" => 4,
        ".quad" | ".8byte" => 8,
        _ => return None,
    })
}
