//! Runs generic and legal MIR: the reference for what a program means.
//!
//! Undefined behaviour stops the run with an error at its place: an access outside a live object or
//! misaligned, a division by zero, a branch on poison. Generic MIR has poison, lane by lane and byte by
//! byte in memory. Legal MIR has none, and gets arbitrary bits in its place, as `undef` does in both.
//! Every NaN that an operation makes is the default quiet one. The functions of libgcc, libatomic and
//! the C library that legalising calls are built in, and so are a few for output, strings and the
//! heap. There is one thread.

mod access;
mod datum;
mod float;
mod host;
mod integer;
mod libc;
mod memory;
mod pure;
mod run;

pub use datum::Datum;
pub use run::Interpreter;

use defuse_mir::{Error, Op, Result};

fn unsupported<T>(op: Op) -> Result<T> {
    Err(Error::new(format!("the interpreter cannot run this `{}`", op.name())))
}
