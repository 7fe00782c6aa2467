//! What an instruction has in square brackets: its code, and its entry in a side table.

use super::body::BodyParser;
use super::lexer::{Lexer, Token};
use crate::text::spelling;
use crate::{
    AsmOperand, AsmRole, CallInfo, Clause, Effects, Handlers, InlineAsm, Inst, MemInfo, MemObject, Op,
    Ordering, Result, Type, TypeTag, UnitSet,
};

impl BodyParser<'_, '_> {
    pub(super) fn details(&mut self, inst: Inst) -> Result<()> {
        let (start, is_bracketed) = (self.lexer, self.lexer.eat_mark(b'['));
        let mut head = self.func.head(inst);
        let op = head.op;
        if !is_bracketed && !start.is_at_line_end() && start.token != Token::Punctuation(b'!') {
            return Err(start.expected("`,`, `[` or the end of the line"));
        }
        if op != Op::Target && head.code == 0 && self.lexer.eat_word(spelling::code_keyword(op)) {
            head.code = self.lexer.number()?;
        }
        // A target's instruction has an entry only if its text says something.
        let effects =
            self.func.desc(inst).filter(|_| is_bracketed).map_or(Effects::empty(), |desc| desc.effects);
        if matches!(op, Op::Call | Op::Intrinsic) || effects.contains(Effects::CALL) {
            let signature =
                self.lexer.signature()?.unwrap_or_else(|| spelling::implied_signature(self.func, inst));
            let flags = std::iter::from_fn(|| self.lexer.keyword(spelling::CALL_FLAGS)).collect();
            head.aux =
                self.func.add_call_info(CallInfo { signature, flags, clobbers: self.lexer.clobbers()? });
        } else if op.has_mem_info() || effects.intersects(Effects::READS | Effects::WRITES) {
            let implied = spelling::implied_memory_type(self.func, inst);
            let access = self.access(implied)?;
            head.aux = self.func.add_mem_info(access);
            if matches!(op, Op::MemCopy | Op::MemMove) {
                self.lexer.eat_word("from");
                let source = self.access(implied)?;
                self.func.add_mem_info(source);
            }
        } else if op == Op::CheckUnwind {
            head.aux = self.func.add_handlers(self.lexer.handlers()?);
        } else if op == Op::InlineAsm {
            head.aux = self.func.add_inline_asm(self.lexer.inline_asm()?);
        } else if (op == Op::JumpTable || effects == Effects::TERMINATOR) && self.lexer.eat_word("table") {
            head.aux =
                self.func.add_jump_table(std::iter::from_fn(|| self.lexer.optional_number()).collect());
        }
        self.func.set_head(inst, head);
        if is_bracketed { self.lexer.expect_mark(b']') } else { Ok(()) }
    }

    fn access(&mut self, implied: Option<Type>) -> Result<MemInfo> {
        let lexer = &mut self.lexer;
        let ty = lexer.optional_type()?.or(implied).ok_or_else(|| lexer.expected("the type in memory"))?;
        let mut mem = spelling::plain_access(ty);
        loop {
            if let Some(flag) = lexer.keyword(spelling::MEM_FLAGS) {
                mem.flags |= flag;
            } else if let Some(ordering) = lexer.word(Ordering::from_name) {
                mem.ordering = ordering;
            } else if lexer.eat_word("align") {
                mem.align_log2 = lexer.alignment()?;
            } else if lexer.eat_word("space") {
                mem.space = lexer.number()?;
            } else if lexer.eat_word("tag") {
                mem.tag = TypeTag(lexer.number()?);
            } else if lexer.eat_word("at") {
                mem.offset = Some(lexer.number()?);
            } else if lexer.eat_word("through") {
                mem.object = MemObject::Argument { number: lexer.number()?, is_exclusive: false };
            } else if lexer.eat_word("only_through") {
                mem.object = MemObject::Argument { number: lexer.number()?, is_exclusive: true };
            } else if lexer.eat_word("in") {
                mem.object = match lexer.slot() {
                    Some(slot) => MemObject::Slot(slot),
                    None => MemObject::Symbol(lexer.symbol(self.names.module)?),
                };
            } else {
                return Ok(mem);
            }
        }
    }
}

impl Lexer<'_> {
    fn clobbers(&mut self) -> Result<UnitSet> {
        let unit = |word: &str| word.parse().ok().filter(|&unit: &usize| unit < UnitSet::CAPACITY);
        let mut units = UnitSet::EMPTY;
        if self.eat_word("clobbers") {
            while let Some(first) = self.word(unit) {
                let last =
                    if self.eat_mark(b':') { self.expect_word("a register unit", unit)? } else { first };
                units.insert(first..last + 1);
            }
        }
        Ok(units)
    }

    fn handlers(&mut self) -> Result<Handlers> {
        let mut clauses = Vec::new();
        loop {
            if self.eat_word("catch") {
                clauses.push(Clause::Catch(self.number()?));
            } else if self.eat_word("filter") {
                clauses.push(Clause::Filter(std::iter::from_fn(|| self.optional_number()).collect()));
            } else {
                return Ok(Handlers { clauses, is_cleanup: self.eat_word("cleanup") });
            }
        }
    }

    fn inline_asm(&mut self) -> Result<InlineAsm> {
        let mut asm = InlineAsm { template: self.utf8_string()?, ..InlineAsm::default() };
        while matches!(self.token, Token::Word(word) if word != "clobbers") {
            if self.eat_word("labels") {
                asm.labels = self.number()?;
                continue;
            }
            if self.eat_word("overwrites") {
                asm.clobber_names.push(self.utf8_string()?);
                continue;
            }
            let role = match self.keyword(spelling::ASM_ROLES) {
                Some(role) => role,
                None if self.eat_word("tied") => AsmRole::Tied(self.number()?),
                None => return Err(self.expected("the role of an operand")),
            };
            let mut operand = AsmOperand::new(role, self.utf8_string()?);
            operand.is_continuation = self.eat_word("continued");
            asm.operands.push(operand);
        }
        asm.clobbers = self.clobbers()?;
        Ok(asm)
    }
}
