//! MIR as text, which `docs/mir.md` describes.
//!
//! Generic MIR text is a stored format: every later release reads it. Text with a function in a
//! later phase is a dump, which its header says, and only the release that wrote it need read it.

mod parse;
mod print;
mod print_debug;
mod print_inst;
mod spelling;

pub use parse::{MachineFor, is_mir, parse_program, triple_of};
pub use print::{dump_function, print_function, print_program};
pub use print_inst::dump_inst;

/// The words that MIR text starts with, before its version.
const HEADER: &str = "defuse mir";
/// The version that the printer writes.
const VERSION: u64 = 1;
