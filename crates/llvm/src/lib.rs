//! Reads LLVM IR into generic MIR.
//!
//! Reading has three steps. [`Outline::scan`] finds what the text holds, and its target triple.
//! [`Outline::read`] reads everything but the function bodies, for the target that the caller has
//! chosen. [`Reader::read_body`] then reads any body, on any thread, straight into a function.
//!
//! The origin of every symbol, instruction and error is a byte offset into the text.

mod ir;
pub mod limits;
mod text;

pub use text::{Outline, Reader, Scratch, TargetInfo, data_layout};
