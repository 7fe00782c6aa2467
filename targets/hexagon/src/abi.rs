//! Where the Hexagon ABI puts arguments and results, in its variant for Linux: variadic arguments go where
//! named ones would.

use defuse_mir::{AbiParam, Error, ParamRole, Reg, Result, Signature};
use smallvec::SmallVec;

use crate::regs;

/// The number of registers that hold arguments.
pub(crate) const ARGUMENT_REGS: u16 = 6;

const MAX_ALIGN_LOG2: u8 = 20;

/// Where one parameter or result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Reg(Reg),
    /// On the stack, at this offset.
    Stack(u32),
}

/// The places of a list of parameters or results.
#[derive(Debug, Default)]
pub(crate) struct Assignment {
    pub(crate) places: SmallVec<[Place; 8]>,
    /// The number of the first register that is still free.
    pub(crate) next_reg: u16,
    pub(crate) stack_bytes: u32,
    /// The most that an argument on the stack is aligned to.
    pub(crate) stack_align: u32,
}

/// Refuses what the ABI has no place for.
pub(crate) fn check(signature: &Signature) -> Result<()> {
    if !signature.conv.is_plain() {
        return Err(Error::new(format!(
            "calling convention {} is not supported on Hexagon",
            signature.conv.0
        )));
    }
    Ok(())
}

impl Assignment {
    pub(crate) fn new(params: &[AbiParam]) -> Assignment {
        let mut this = Assignment::default();
        for param in params {
            let place = match param.role {
                ParamRole::ByValue(bytes) => {
                    this.on_stack(bytes.max(8), 1 << param.align_log2.min(MAX_ALIGN_LOG2))
                }
                _ => {
                    // The words of a vector go in pairs, as one long number would.
                    let starts_vector = param.unit_len > 1 && !param.is_aggregate && param.align_log2 >= 3;
                    this.scalar(param.ty.bytes() == 8, starts_vector)
                }
            };
            this.places.push(place);
        }
        this
    }

    fn scalar(&mut self, is_pair: bool, starts_pair: bool) -> Place {
        let (words, align) = (1 + u16::from(is_pair), 1 + u16::from(is_pair || starts_pair));
        let first = self.next_reg.next_multiple_of(align);
        self.next_reg = (first + words).min(ARGUMENT_REGS);
        match first {
            ARGUMENT_REGS.. => self.on_stack(4 * u32::from(words), 4 * u32::from(align)),
            _ => Place::Reg(if is_pair { regs::pair(first) } else { regs::r(first) }),
        }
    }

    fn on_stack(&mut self, bytes: u32, align: u32) -> Place {
        self.stack_align = self.stack_align.max(align);
        let offset = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = offset.saturating_add(bytes).min(1 << 30);
        Place::Stack(offset)
    }
}
