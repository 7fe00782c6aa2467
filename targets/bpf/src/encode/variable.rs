//! What depends on where labels are: the compiler's jumps, and statements of inline assembly.

use std::marker::PhantomData;

use defuse_emit::asm::{Expression, Fields, Resolved};
use defuse_emit::{Addresses, Chunk, Label, Relaxable};
use defuse_mir::{Error, Module, Origin, Result};

use super::slot::{SLOT_BYTES, Slot};
use crate::file;
use crate::insts::Opcode;

pub(super) enum Variable<'m> {
    /// A `goto` or a conditional jump, which `may_be_far` lets turn into a `gotol`.
    Jump {
        slot: Slot,
        target: Label,
        may_be_far: bool,
        is_far: bool,
    },
    Inst(Opcode, Fields, Origin, PhantomData<&'m Module>),
    Data(u8, Expression, Origin),
}

/// The number that `expression` is, if it fits in `bytes` bytes with or without a sign.
fn datum(bytes: u8, expression: &Expression, labels: &Addresses) -> Result<u64> {
    let spare = 64 - 8 * u32::from(bytes);
    match expression.evaluate(|label| labels.of(Label(label))) {
        Some(Resolved::Number(number))
            if number.leading_zeros() >= spare || number.leading_ones() > spare =>
        {
            Ok(number as u64)
        }
        _ => Err(Error::new(format!("inline assembly: this data is no number of {} bits", 64 - spare))),
    }
}

/// The distance of `target` from the end of an instruction at `at`.
fn distance(at: u32, target: Label, labels: &Addresses) -> i64 {
    (i64::from(labels.of(target)) - i64::from(at)) / i64::from(SLOT_BYTES) - 1
}

impl<'m> Relaxable for Variable<'m> {
    type Mode = &'m Module;

    fn size(&self) -> u32 {
        match *self {
            Variable::Jump { is_far: false, .. } => SLOT_BYTES,
            _ => self.max_size(),
        }
    }

    fn max_size(&self) -> u32 {
        match *self {
            Variable::Jump { slot, may_be_far, .. } => {
                SLOT_BYTES << u32::from(may_be_far && slot.opcode != Opcode::Goto)
            }
            Variable::Inst(opcode, ..) => Slot::size(opcode),
            Variable::Data(bytes, ..) => bytes.into(),
        }
    }

    fn grow(&mut self, at: u32, labels: &Addresses) -> Result<bool> {
        let (checked, origin) = match self {
            Variable::Jump { target, may_be_far, is_far, .. } => {
                let grows = !*is_far && i16::try_from(distance(at, *target, labels)).is_err();
                if grows && !*may_be_far {
                    return Err(Error::new("a jump over more than 32767 instructions needs `-mcpu=v4`"));
                }
                *is_far |= grows;
                return Ok(grows);
            }
            Variable::Inst(opcode, fields, origin, _) => {
                (Slot::assemble(*opcode, fields, at, |label| labels.of(Label(label))).map(drop), origin)
            }
            Variable::Data(bytes, expression, origin) => {
                (datum(*bytes, expression, labels).map(drop), origin)
            }
        };
        checked.map(|()| false).map_err(|error| error.or_at(*origin))
    }

    fn write(&self, module: &Module, labels: &Addresses, out: &mut Chunk) {
        const CHECKED: &str = "the last round of relaxation has checked it";
        match self {
            &Variable::Jump { slot, target, is_far, .. } => {
                if let Some(cond) = slot.opcode.condition().filter(|_| is_far) {
                    Slot { opcode: slot.opcode.with_condition(cond.inverted()), offset: 1, ..slot }
                        .write(module, None, out);
                }
                let distance = distance(out.offset() as u32, target, labels);
                let jump = if is_far {
                    Slot::new(Opcode::GotoFar, 0, 0).with_imm(distance)
                } else {
                    slot.with_offset(distance)
                };
                jump.expect(CHECKED).write(module, Some(&labels.name(target)), out);
            }
            Variable::Inst(opcode, fields, ..) => {
                let slot =
                    Slot::assemble(*opcode, fields, out.offset() as u32, |label| labels.of(Label(label)));
                let name =
                    fields.iter().find_map(|field| field.1.as_label()).map(|label| labels.name(Label(label)));
                slot.expect(CHECKED).write(module, name.as_ref().map(|name| name as _), out);
            }
            Variable::Data(bytes, expression, _) => {
                let number = datum(*bytes, expression, labels).expect(CHECKED) & u64::MAX >> (64 - 8 * bytes);
                let directive = [".byte", ".short", ".long", ".quad"][bytes.ilog2() as usize];
                out.line(format_args!("{directive}\t{number:#x}"));
                file::put_number(out, module, number, usize::from(*bytes));
            }
        }
    }

    fn jump(_: &Module, target: Label) -> Self {
        Variable::Jump { slot: Slot::new(Opcode::Goto, 0, 0), target, may_be_far: false, is_far: false }
    }

    fn write_padding(_: &Module, bytes: u32, _: &mut Chunk) {
        assert_eq!(bytes, 0, "nothing within a function is aligned");
    }
}
