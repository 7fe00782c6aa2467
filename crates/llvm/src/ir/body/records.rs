//! Debug records, which wait until the function is complete so that they make no values.

use defuse_mir::{Constant, DebugPoint, DebugRecord, DebugValue, Module};

use super::{Body, Local};
use crate::ir::constant::Const;
use crate::ir::types::Ty;

/// The value that a record names.
#[derive(Debug)]
pub(crate) enum RecordOperand {
    Local(Local),
    Ready(DebugValue),
}

pub(super) type Pending = Vec<(DebugPoint, DebugRecord, RecordOperand)>;

impl RecordOperand {
    pub(crate) fn constant(module: &Module, ty: Ty, constant: &Const) -> RecordOperand {
        let scalar = ty.single().filter(|ty| !ty.is_vector());
        let known = scalar.and_then(|ty| {
            let constant = match *constant {
                Const::Zero if ty.bits() <= 64 => Constant::Bits(0),
                Const::Bits(bits) if ty.bits() <= 64 => Constant::Bits(bits),
                Const::Wide(ref words) => Constant::Wide(words[..].into()),
                Const::Address(symbol, offset) if module.symbol(symbol).thread_local.is_none() => {
                    Constant::Symbol(symbol, offset)
                }
                _ => return None,
            };
            Some(DebugValue::Constant(ty, constant))
        });
        RecordOperand::Ready(known.unwrap_or(DebugValue::Unknown))
    }
}

impl Body<'_> {
    /// Puts `record` after the instructions so far, with the value `operand`.
    pub(crate) fn debug_record(&mut self, record: DebugRecord, operand: RecordOperand) {
        self.buffers.records.push((self.func.debug_point(self.position), record, operand));
    }

    pub(super) fn add_debug_records(&mut self) {
        for (point, mut record, operand) in std::mem::take(&mut self.buffers.records) {
            record.value = match operand {
                RecordOperand::Ready(value) => value,
                RecordOperand::Local(local) => {
                    self.single_value(local).map_or(DebugValue::Unknown, DebugValue::Value)
                }
            };
            let is_unreachable = match point {
                DebugPoint::Start(block) => self.func.is_block_removed(block),
                DebugPoint::After(inst) => self.func.is_removed(inst),
            };
            if !is_unreachable {
                self.func.add_debug_record(point, record);
            }
        }
    }
}
