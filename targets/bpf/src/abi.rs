//! The calling convention: up to five arguments in `r1` to `r5`, one result in `r0`, nothing on the stack.
//! A struct that is passed by value is the address of a copy in the caller's frame.

use defuse_mir::{Error, Result, Signature};

use crate::regs::ARGUMENTS;

/// Refuses a legal `signature` that the convention cannot carry. `what` names its owner.
pub(crate) fn check(signature: &Signature, what: &str) -> Result<()> {
    let problem = if signature.params.len() > ARGUMENTS.len() {
        format!("has {} arguments, and BPF has registers for five", signature.params.len())
    } else if !signature.conv.is_plain() {
        format!("has the calling convention {}, which BPF does not support", signature.conv.0)
    } else {
        return Ok(());
    };
    Err(Error::new(format!("this {what} {problem}")))
}
