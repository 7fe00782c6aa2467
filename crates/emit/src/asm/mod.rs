//! The assembler for inline and module assembly, as far as targets share it.
//!
//! A target's table has the syntax of each instruction, from which it prints. A [`Grammar`] turns the
//! same strings into a parser. [`parse`] gives the statements of an allocated function, with operands
//! put in and names resolved; labels are seen throughout their function, and no further. A target that
//! is an [`InstructionSet`] leaves the rest to [`Assembler::put_assembly`](crate::Assembler::put_assembly)
//! and [`Object::assemble`](crate::Object::assemble).

mod directives;
mod expression;
mod grammar;
mod inline;
mod labels;
mod parser;
mod site;
mod template;
mod tokens;
mod unit;
mod written;

pub use expression::{Expression, Resolved};
pub use grammar::{Dialect, Fields, Grammar, Piece, pieces};
pub use inline::{Assembly, Given, OperandText, parse};
pub use parser::{Line, Statement};
pub use site::{Reference, Site};
pub(crate) use unit::{Declared, Home};
pub use written::InstructionSet;
pub(crate) use written::Written;

/// The error for the statement `text`.
fn refusal(text: &str, problem: &str) -> defuse_mir::Error {
    let shown: String = text.chars().take(80).flat_map(char::escape_debug).collect();
    defuse_mir::Error::new(format!("inline assembly: `{shown}` {problem}"))
}
