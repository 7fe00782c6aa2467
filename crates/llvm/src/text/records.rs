//! Debug records: `#dbg_value`, `#dbg_declare` and `#dbg_assign`.

use defuse_mir::{DebugRecord, DebugValue, Origin, Result};

use super::cursor::Cursor;
use super::function::BodyParser;
use crate::ir::body::RecordOperand;

/// How far into an instruction its `!DIAssignID` is looked for.
const MAX_INSTRUCTION_BYTES: usize = 1024;

/// The operations that expressions of variables use, and the encodings of a conversion, by DWARF's numbers.
#[rustfmt::skip]
const WORDS: &[(&str, u64)] = &[
    ("DW_OP_deref", 0x06), ("DW_OP_constu", 0x10), ("DW_OP_consts", 0x11), ("DW_OP_dup", 0x12),
    ("DW_OP_over", 0x14), ("DW_OP_swap", 0x16), ("DW_OP_xderef", 0x18), ("DW_OP_and", 0x1a),
    ("DW_OP_div", 0x1b), ("DW_OP_minus", 0x1c), ("DW_OP_mod", 0x1d), ("DW_OP_mul", 0x1e), ("DW_OP_neg", 0x1f),
    ("DW_OP_not", 0x20), ("DW_OP_or", 0x21), ("DW_OP_plus", 0x22), ("DW_OP_plus_uconst", 0x23),
    ("DW_OP_shl", 0x24), ("DW_OP_shr", 0x25), ("DW_OP_shra", 0x26), ("DW_OP_xor", 0x27), ("DW_OP_eq", 0x29),
    ("DW_OP_ge", 0x2a), ("DW_OP_gt", 0x2b), ("DW_OP_le", 0x2c), ("DW_OP_lt", 0x2d), ("DW_OP_ne", 0x2e),
    ("DW_OP_lit0", 0x30), ("DW_OP_deref_size", 0x94), ("DW_OP_stack_value", 0x9f),
    ("DW_OP_LLVM_convert", DebugRecord::CONVERT), ("DW_ATE_signed", 0x05), ("DW_ATE_unsigned", 0x07),
];

#[derive(Default)]
struct Expression {
    operations: Vec<u64>,
    fragment: Option<(u32, u32)>,
    /// Whether it has an operation that a record cannot hold.
    is_unknown: bool,
}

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
            let named = || WORDS.iter().find(|entry| entry.0 == word).map(|entry| entry.1);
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
        let mut operand = self.record_operand()?;
        let (variable, mut expression) = (self.next_node_number()?, self.next_expression()?);
        let mut is_address = kind == b"dbg_declare";
        if kind == b"dbg_assign" {
            let id = self.next_node_number()?;
            self.expect(b',')?;
            let (address, of_address) = (self.record_operand()?, self.next_expression()?);
            // A variable that has memory can change without a record, so its value cannot be trusted.
            // The memory can, if the store of this assignment is still in its place.
            if !matches!(address, RecordOperand::Ready(DebugValue::Unknown)) {
                let is_stored = id.is_some_and(|id| self.has_assignment(previous, start, id));
                operand = if is_stored { address } else { RecordOperand::Ready(DebugValue::Unknown) };
                (expression, is_address) = (Expression { fragment: expression.fragment, ..of_address }, true);
            }
        }
        let location = self.next_node_number()?;
        self.expect(b')')?;
        if let Some((variable, location)) = variable.zip(location) {
            let mut record = DebugRecord::new(variable, location, DebugValue::Unknown);
            (record.fragment, record.is_address) = (expression.fragment, is_address);
            if expression.is_unknown {
                operand = RecordOperand::Ready(DebugValue::Unknown);
            } else {
                record.expression = expression.operations.into();
            }
            self.body.debug_record(record, operand);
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
