//! Debug records: what text spells `#dbg_value`, `#dbg_declare` and `#dbg_assign`.

use defuse_mir::{DebugPoint, DebugRecord, DebugValue, Result};

use super::codes::{inst, node};
use super::debug::{CONVERT, FRAGMENT, operations};
use super::function::BodyReader;
use super::metadata::Item;
use super::stream::Operands;
use crate::ir::body::{Binding, Expression, RecordOperand};
use crate::ir::debug::EXPRESSION_WORDS;

/// Each record gets a copy of its expression, so a longer one than this counts as unknown.
const MAX_EXPRESSION_OPERANDS: usize = 1024;

/// Whether a record can hold the word that has the number `number` and a name that starts with `prefix`.
fn is_known(prefix: &str, number: u64) -> bool {
    EXPRESSION_WORDS.iter().any(|word| word.1 == number && word.0.starts_with(prefix))
}

impl BodyReader<'_> {
    /// Reads a record that belongs at `point`.
    #[inline(never)]
    pub(super) fn debug_record(
        &mut self,
        point: DebugPoint,
        code: u64,
        mut operands: Operands<'_>,
    ) -> Result<()> {
        let [location, variable, expression, value] = operands.array()?;
        let operand = match code {
            inst::DEBUG_SIMPLE_VALUE => self.record_operand(self.relative(value))?,
            _ => self.wrapped_operand(value)?,
        };
        let is_address = code == inst::DEBUG_DECLARE;
        let mut binding = Binding { operand, expression: self.expression(expression)?, is_address };
        if code == inst::DEBUG_ASSIGN {
            let [id, of_address, address] = operands.array()?;
            let is_stored = self.previous.assignment == Some(self.node(id)?);
            binding.assign(self.wrapped_operand(address)?, self.expression(of_address)?, || is_stored);
        }
        self.body.debug_record(point, self.node(variable)?, self.node(location)?, binding);
        Ok(())
    }

    fn node(&self, number: u64) -> Result<u32> {
        self.reader.metadata.required(self.entry.nodes, number)
    }

    /// The value that the metadata `number` stands for. A list of several and an empty node are unknown.
    fn wrapped_operand(&mut self, number: u64) -> Result<RecordOperand> {
        match self.reader.metadata.items[self.node(number)? as usize] {
            Item::Value(id, _) => self.record_operand(id.into()),
            _ => Ok(RecordOperand::Ready(DebugValue::Unknown)),
        }
    }

    /// The value `id`. A constant that needs code is unknown.
    fn record_operand(&mut self, id: u64) -> Result<RecordOperand> {
        if self.is_local(id) {
            return self.local(id).map(RecordOperand::Local);
        }
        let ty = self.type_of(id)?;
        let constant = ty.single().and_then(|_| self.constant(id, ty).ok());
        Ok(constant.map_or(RecordOperand::Ready(DebugValue::Unknown), |constant| {
            RecordOperand::constant(&self.reader.module, ty, &constant)
        }))
    }

    fn expression(&self, number: u64) -> Result<Expression> {
        let record = self.reader.metadata.record(self.node(number)?);
        let record =
            record.filter(|it| it.code == node::EXPRESSION && it.operands.len() <= MAX_EXPRESSION_OPERANDS);
        let mut expression = Expression { is_unknown: record.is_none(), ..Expression::default() };
        for (operation, operands) in record.into_iter().flat_map(operations) {
            match (operation, operands) {
                (FRAGMENT, &[offset, size]) => {
                    expression.fragment = u32::try_from(offset).ok().zip(u32::try_from(size).ok());
                    expression.is_unknown |= expression.fragment.is_none();
                }
                (CONVERT, &[bits, encoding]) if is_known("DW_ATE", encoding) => {
                    expression.operations.extend([DebugRecord::CONVERT, bits, encoding]);
                }
                _ if operation < FRAGMENT && is_known("DW_OP", operation) => {
                    expression.operations.push(operation);
                    expression.operations.extend_from_slice(operands);
                }
                _ => expression.is_unknown = true,
            }
        }
        Ok(expression)
    }
}
