//! Debug records: `#dbg_value`, `#dbg_declare` and `#dbg_assign`.

use defuse_mir::{DebugValue, Origin, Result};

use super::cursor::Cursor;
use super::function::BodyParser;
use crate::ir::body::{Binding, Expression, RecordOperand};
use crate::ir::debug::EXPRESSION_WORDS;

/// How far into an instruction its `!DIAssignID` is looked for.
const MAX_INSTRUCTION_BYTES: usize = 1024;

impl Cursor<'_> {
    /// The `!DIExpression` that comes next, if one does.
    fn expression(mut self) -> Option<Expression> {
        (self.peek() == b'!' && self.word_after_sigil() == b"DIExpression" && self.eat(b'(')).then_some(())?;
        let (mut expression, mut is_first) = (Expression::default(), true);
        while self.has_item(std::mem::take(&mut is_first), b')').ok()? {
            let word = str::from_utf8(self.word()).ok()?;
            if word == "DW_OP_LLVM_fragment" {
                let mut bits = || self.eat(b',').then(|| u32::try_from(self.number().ok()?).ok())?;
                expression.fragment = Some((bits()?, bits()?));
                continue;
            }
            let named = || EXPRESSION_WORDS.iter().find(|entry| entry.0 == word).map(|entry| entry.1);
            match word.parse().ok().or_else(named) {
                Some(number) => expression.operations.push(number),
                None => expression.is_unknown = true,
            }
        }
        Some(expression)
    }
}

impl BodyParser<'_, '_> {
    /// Reads a record, which follows the instruction at `previous`.
    #[inline(never)]
    pub(super) fn debug_record(&mut self, previous: Origin) -> Result<()> {
        let start = self.position();
        let kind = self.word_after_sigil();
        if !matches!(kind, b"dbg_value" | b"dbg_declare" | b"dbg_assign") {
            return self.skip_item();
        }
        self.expect(b'(')?;
        let operand = self.record_operand()?;
        let (variable, expression) = (self.next_node_number()?, self.next_expression()?);
        let mut binding = Binding { operand, expression, is_address: kind == b"dbg_declare" };
        if kind == b"dbg_assign" {
            let id = self.next_node_number()?;
            self.expect(b',')?;
            let (address, of_address) = (self.record_operand()?, self.next_expression()?);
            binding.assign(address, of_address, || {
                id.is_some_and(|id| self.has_assignment(previous, start, id))
            });
        }
        let location = self.next_node_number()?;
        self.expect(b')')?;
        if let Some((variable, location)) = variable.zip(location) {
            self.body.debug_record(self.body.debug_point(), variable, location, binding);
        }
        Ok(())
    }

    /// Whether the instruction at `origin`, which ends before `end`, is the assignment `id`.
    fn has_assignment(&self, origin: Origin, end: usize, id: u32) -> bool {
        const KEY: &[u8] = b"!DIAssignID";
        let (text, start) = (self.reader.text, origin.offset().unwrap_or(end));
        let found = memchr::memmem::find(&text[start..end.min(start + MAX_INSTRUCTION_BYTES)], KEY);
        found.is_some_and(|at| Cursor::new(text, start + at + KEY.len()).numbered(b'!') == Some(id))
    }

    /// A typed value. A list of several, an empty node and a constant that needs code are unknown.
    fn record_operand(&mut self) -> Result<RecordOperand> {
        if self.peek() != b'!' {
            let ty = self.ty()?;
            if self.peek() == b'%' {
                return self.local_operand().map(RecordOperand::Local);
            }
            let start = self.cursor;
            if let Ok(constant) = self.constant(ty) {
                return Ok(RecordOperand::constant(&self.reader.module, ty, &constant));
            }
            self.cursor = start;
        }
        while self.peek() != b',' && !self.is_at_end() {
            self.skip_item()?;
        }
        Ok(RecordOperand::Ready(DebugValue::Unknown))
    }

    /// A comma and a node, and its number if it has one.
    fn next_node_number(&mut self) -> Result<Option<u32>> {
        self.expect(b',')?;
        let number = { self.cursor }.numbered(b'!');
        self.node().map(|_| number)
    }

    fn next_expression(&mut self) -> Result<Expression> {
        self.expect(b',')?;
        let written = Cursor::new(self.reader.text, self.node()?.position as usize);
        Ok(written.expression().unwrap_or(Expression { is_unknown: true, ..Expression::default() }))
    }
}
