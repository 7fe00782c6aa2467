//! From encoded instructions to an output file.
//!
//! A target writes each function into an [`Assembler`], which sizes branches and places constant
//! islands, and wraps the resulting [`Chunk`] as a [`FunctionCode`]. An [`Object`] then puts code and
//! data into sections, and is written as ELF or as assembly text.

pub mod asm;
mod assembler;
mod blocks;
mod chunk;
pub mod debug;
pub mod dwarf;
mod elf;
mod exceptions;
mod frames;
mod islands;
mod names;
mod object;
mod sections;
mod text;

pub use assembler::{Addresses, Assembler, Label, Relaxable};
pub use blocks::TwoWay;
pub use chunk::{Chunk, Reloc, RelocTarget};
pub use elf::add_in_place;
pub use exceptions::{ExceptionTable, TypeReference};
pub use frames::{CallFrames, FrameConvention, FrameRule};
pub use islands::Literal;
pub use names::symbol_name;
pub use object::{AddOffset, Companion, Format, FunctionCode, Object};
pub use text::escaped;

/// The numbers of the ELF format, for targets to name their machine and relocations.
pub use ::object::elf as abi;
