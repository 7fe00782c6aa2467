//! A front end for a tiny language, which goes from tokens straight to MIR.
//!
//! ```text
//! program    = { "fn" name "(" names ")" block }
//! block      = "{" { statement } "}"
//! statement  = name "=" expression ";" | "return" expression ";"
//!            | "while" expression block | "if" expression block [ "else" block ]
//! expression = numbers, names, calls and parentheses, with  * / %,  + -  and  < ==
//! ```
//!
//! Every value is an unsigned 32-bit integer. A function may call itself and those above it.

mod lower;
mod tokens;

use defuse::{Compiler, Error};
pub use lower::program;

/// The object file of `source` for `triple`.
///
/// # Errors
/// If the source has a mistake, or the target cannot compile it. Either has its offset in the source.
pub fn compile(source: &str, triple: &str) -> Result<Vec<u8>, Error> {
    let mut compiler = Compiler::new(defuse::TARGETS);
    compiler.settings.triple = Some(triple.into());
    let program = program(source, compiler.new_module()?)?;
    compiler.compile_program(program)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/getting-started.md")]
#[doc = include_str!("../../../docs/front-end.md")]
struct Manual;
