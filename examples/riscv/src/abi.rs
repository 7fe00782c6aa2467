//! Where the LP64 ABI puts arguments. The legaliser has made words of them all.

use defuse_mir::{Error, ParamRole, Reg, Result, Signature};

use crate::regs::argument;

pub(crate) const ARGUMENT_REGS: u16 = 8;
pub(crate) const STACK_ALIGN: u64 = 16;

#[derive(Clone, Copy)]
pub(crate) enum Place {
    Reg(Reg),
    Stack(u32),
}

#[derive(Default)]
pub(crate) struct Assignment {
    pub(crate) places: Vec<Place>,
    pub(crate) used_regs: u16,
    pub(crate) stack_bytes: u32,
}

impl Assignment {
    pub(crate) fn new(signature: &Signature) -> Result<Assignment> {
        if !signature.conv.is_plain() {
            return Err(Error::new(format!(
                "calling convention {} is not supported on RISC-V",
                signature.conv.0
            )));
        }
        let mut this = Assignment::default();
        for (index, param) in (0..).zip(&signature.params) {
            if !matches!(param.role, ParamRole::Normal | ParamRole::StructReturn) || param.unit_len > 2 {
                return Err(Error::new(
                    "`byval`, `nest` and arguments of over two words are not supported on RISC-V",
                ));
            }
            let is_aligned_pair = param.unit_len == 2 && param.align_log2 >= 4;
            if is_aligned_pair && signature.fixed_params.is_some_and(|count| index >= count) {
                this.used_regs = this.used_regs.next_multiple_of(2);
            }
            if this.used_regs < ARGUMENT_REGS {
                this.places.push(Place::Reg(argument(this.used_regs)));
                this.used_regs += 1;
            } else {
                let offset = this.stack_bytes.next_multiple_of(if is_aligned_pair { 16 } else { 8 });
                this.places.push(Place::Stack(offset));
                this.stack_bytes = offset + 8;
            }
        }
        Ok(this)
    }
}
