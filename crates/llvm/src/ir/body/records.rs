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

/// What finds a variable from a value.
#[derive(Default)]
pub(crate) struct Expression {
    pub(crate) operations: Vec<u64>,
    pub(crate) fragment: Option<(u32, u32)>,
    /// Whether it has an operation that a record cannot hold.
    pub(crate) is_unknown: bool,
}

/// What a record says of its variable.
pub(crate) struct Binding {
    pub(crate) operand: RecordOperand,
    pub(crate) expression: Expression,
    pub(crate) is_address: bool,
}

impl Binding {
    /// Makes this an assignment to the memory at `address`.
    pub(crate) fn assign(
        &mut self,
        address: RecordOperand,
        of_address: Expression,
        is_stored: impl FnOnce() -> bool,
    ) {
        // A variable that has memory can change without a record, so its value cannot be trusted.
        // The memory can, if the store of this assignment is still in its place.
        if !matches!(address, RecordOperand::Ready(DebugValue::Unknown)) {
            self.operand = if is_stored() { address } else { RecordOperand::Ready(DebugValue::Unknown) };
            self.expression = Expression { fragment: self.expression.fragment, ..of_address };
            self.is_address = true;
        }
    }
}

impl Body<'_> {
    /// The point after the instructions so far.
    pub(crate) fn debug_point(&self) -> DebugPoint {
        self.func.debug_point(self.position)
    }

    /// Puts a record at `point`, about the nodes `variable` and `location`.
    pub(crate) fn debug_record(&mut self, point: DebugPoint, variable: u32, location: u32, binding: Binding) {
        let Binding { mut operand, expression, is_address } = binding;
        let mut record = DebugRecord::new(variable, location, DebugValue::Unknown);
        (record.fragment, record.is_address) = (expression.fragment, is_address);
        if expression.is_unknown {
            operand = RecordOperand::Ready(DebugValue::Unknown);
        } else {
            record.expression = expression.operations.into();
        }
        self.buffers.records.push((point, record, operand));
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
