//! The body of a function: its frame, its blocks and their instructions.

use super::lexer::{Lexer, Token};
use super::operands::{Input, Names};
use crate::text::spelling::{self, SHARED_PREFIX};
use crate::{
    AtomicOp, Block, DebugRecord, DebugValue, EdgeKind, Exposure, Flags, FloatCond, Function, HashMap, Head,
    Holder, Inst, IntCond, MathFn, Module, Op, Operand, Personality, Position, RegClass, Result, Slot,
    SlotData, SwitchCase, Symbol, Value,
};

pub(super) struct BodyParser<'a, 'p> {
    pub(super) lexer: Lexer<'a>,
    pub(super) func: &'p mut Function,
    pub(super) names: Names<'p>,
    opcodes: HashMap<&'static str, u16>,
}

/// Reads the lines of a body into `func`, and its closing brace.
pub(super) fn read(lexer: &mut Lexer<'_>, module: &Module, func: &mut Function) -> Result<()> {
    let opcodes = func.machine.insts.iter().map(|desc| desc.name).zip(0..).collect();
    let mut parser = BodyParser { lexer: *lexer, names: Names::new(module, func.machine), func, opcodes };
    let orphans = parser.frame()?;
    let first_block = parser.lexer;
    parser.definitions()?;
    parser.lexer = first_block;
    parser.instructions()?;
    *lexer = parser.lexer;
    for label in orphans {
        let block = func.add_block();
        func.set_block_label(block, Some(label));
        func.remove_block(block);
    }
    lexer.expect_mark(b'}')
}

impl BodyParser<'_, '_> {
    /// Reads the lines before the first block, and returns the labels that have no block.
    fn frame(&mut self) -> Result<Vec<Symbol>> {
        let mut orphans = Vec::new();
        loop {
            let start = self.lexer;
            if self.lexer.eat_word("orphan") {
                orphans.push(self.lexer.symbol(self.names.module)?);
            } else if self.lexer.eat_word("personality") {
                self.func.personality = Some(self.personality()?);
            } else if self.lexer.eat_word("frame") {
                self.frame_facts()?;
            } else if let Some(number) = self.lexer.numbered("slot") {
                let next = self.func.frame.slots.next_key();
                if number != next.as_u32() {
                    return Err(start.expected(&format!("`{next}`")));
                }
                let slot = self.slot()?;
                self.func.frame.slots.push(slot);
            } else {
                return Ok(orphans);
            }
            self.lexer.end_line()?;
        }
    }

    fn personality(&mut self) -> Result<Personality> {
        let (lexer, module) = (&mut self.lexer, self.names.module);
        let mut personality = Personality::new(lexer.symbol(module)?);
        if lexer.eat_word("types") {
            while !lexer.is_at_line_end() {
                personality.types.push(if lexer.eat_word("any") {
                    None
                } else {
                    Some(lexer.symbol(module)?)
                });
            }
        }
        Ok(personality)
    }

    fn frame_facts(&mut self) -> Result<()> {
        let (lexer, frame) = (&mut self.lexer, &mut self.func.frame);
        loop {
            if lexer.eat_word("outgoing") {
                frame.outgoing_bytes = lexer.number()?;
            } else if lexer.eat_word("home") {
                frame.home_bytes = lexer.number()?;
            } else if lexer.eat_word("locals") {
                frame.local_bytes = lexer.number()?;
            } else if lexer.eat_word("saved") {
                while matches!(lexer.token, Token::Name(..)) {
                    frame.saved.push(self.names.register(lexer)?);
                }
            } else if !lexer.switch(spelling::FRAME_SWITCHES, frame) {
                return Ok(());
            }
        }
    }

    fn slot(&mut self) -> Result<SlotData> {
        let lexer = &mut self.lexer;
        lexer.expect_mark(b':')?;
        let kind = lexer.keyword(spelling::SLOT_KINDS).ok_or_else(|| lexer.expected("a kind of slot"))?;
        let mut slot = SlotData::new(kind, lexer.number()?, 1);
        slot.align_log2 = if lexer.eat_word("align") { lexer.alignment()? } else { 0 };
        slot.offset = if lexer.eat_word("at") { lexer.number()? } else { 0 };
        slot.exposure = lexer.word(Exposure::from_name).unwrap_or(Exposure::Plain);
        Ok(slot)
    }

    /// The first round: makes every block and value, so that the second can use them in any order.
    fn definitions(&mut self) -> Result<()> {
        if !self.is_at_block() {
            return Err(self.lexer.expected("a block"));
        }
        while self.lexer.token != Token::Punctuation(b'}') {
            let start = self.lexer;
            if let Some(number) = self.lexer.numbered("block") {
                self.block_header(number, start)?;
                continue;
            }
            if self.lexer.token == Token::End {
                return Err(self.lexer.expected("`}`"));
            }
            while !self.lexer.is_at_line_end() {
                let mut ahead = self.lexer;
                if ahead.numbered("v").is_some() && ahead.eat_mark(b':') {
                    define_value(&mut self.lexer, self.func, &mut self.names)?;
                } else {
                    self.lexer.advance();
                }
            }
            self.lexer.end_line()?;
        }
        Ok(())
    }

    fn is_at_block(&self) -> bool {
        { self.lexer }.numbered("block").is_some()
    }

    fn block_header(&mut self, number: u32, start: Lexer<'_>) -> Result<()> {
        let block = self.func.add_block();
        if self.names.blocks.insert(number, block).is_some() {
            return Err(start.error(format!("`block{number}` is defined twice")));
        }
        for param in self.lexer.list(|lexer| define_value(lexer, self.func, &mut self.names))? {
            self.func.attach_param(block, param);
        }
        if matches!(self.lexer.token, Token::Name(..)) {
            self.func.set_block_label(block, Some(self.lexer.symbol(self.names.module)?));
        }
        self.lexer.expect_mark(b':')?;
        self.lexer.end_line()
    }

    fn instructions(&mut self) -> Result<()> {
        while self.is_at_block() {
            let block = self.names.block(&mut self.lexer)?;
            self.lexer.skip_line();
            while !self.is_at_block() && self.lexer.token != Token::Punctuation(b'}') {
                match self.lexer.keyword(&[("dbg_value", false), ("dbg_address", true)]) {
                    Some(is_address) => self.record(block, is_address)?,
                    None if self.lexer.eat_word("dbg_name") => self.name_record(block)?,
                    None => self.instruction(block)?,
                }
                self.lexer.end_line()?;
            }
        }
        Ok(())
    }

    fn name_record(&mut self, block: Block) -> Result<()> {
        let (name, start) = (self.lexer.number()?, self.lexer);
        let holder = if self.lexer.eat_word("result") {
            Holder::Result(self.lexer.number()?)
        } else if let Some(slot) = self.lexer.numbered("slot").map(Slot::from_u32) {
            let is_declared = self.func.frame.slots.is_valid(slot);
            Holder::Slot(is_declared.then_some(slot).ok_or_else(|| start.error("this slot is not declared"))?)
        } else {
            Holder::Reg(self.names.register(&mut self.lexer)?)
        };
        self.func
            .add_debug_record(self.func.debug_point(Position::End(block)), DebugRecord::naming(name, holder));
        Ok(())
    }

    fn record(&mut self, block: Block, is_address: bool) -> Result<()> {
        let start = self.lexer;
        let mut record = DebugRecord::new(0, 0, DebugValue::Unknown);
        if self.lexer.eat_word("name") {
            record.value = DebugValue::Named(self.lexer.number()?);
        } else if !self.lexer.eat_word("unknown") {
            let value = self.names.term(&mut self.lexer)?.value(self.names.module, self.func, None)?;
            if self.func.as_slot(value).is_some_and(|(slot, _)| !self.func.frame.slots.is_valid(slot)) {
                return Err(start.error("this slot is not declared"));
            }
            record.value = DebugValue::Value(value);
        }
        if self
            .func
            .last_inst(block)
            .is_some_and(|last| self.func.effects(last).contains(crate::Effects::TERMINATOR))
        {
            return Err(start.error("a debug record cannot follow a terminator"));
        }
        let lexer = &mut self.lexer;
        lexer.expect_mark(b'[')?;
        for (word, number) in [("variable", &mut record.variable), ("location", &mut record.location)] {
            *number = if lexer.eat_word(word) {
                lexer.number()
            } else {
                Err(lexer.expected(&format!("`{word}`")))
            }?;
        }
        if lexer.eat_word("fragment") {
            record.fragment = Some((lexer.number()?, lexer.number()?));
        }
        if lexer.eat_word("expression") {
            record.expression = std::iter::from_fn(|| lexer.optional_number::<u64>()).collect();
        }
        record.is_address = is_address;
        self.func.add_debug_record(self.func.debug_point(Position::End(block)), record);
        lexer.expect_mark(b']')
    }

    fn instruction(&mut self, block: Block) -> Result<()> {
        let start = self.lexer;
        let (defs, head) = (self.results()?, self.head()?);
        let inputs = self.inputs(head.op)?;
        if defs.len() > Function::MAX_RESULTS || defs.len() + inputs.len() > Function::MAX_OPERANDS {
            let (results, operands) = (Function::MAX_RESULTS, Function::MAX_OPERANDS);
            return Err(
                start.error(format!("this is past the limit of {results} results and {operands} operands"))
            );
        }
        // A constant's type may follow from the rest of the instruction, so it is made last.
        let uses: Vec<Operand> = inputs.iter().map(Input::without_constant).collect();
        let inst = self.func.insert(Position::End(block), head, &defs, &uses, start.origin());
        for (index, input) in inputs.iter().enumerate() {
            let implied = spelling::implied_type(self.names.module, self.func, inst, index);
            let operand = input.operand(self.names.module, self.func, implied)?;
            self.func.set_input(inst, index, operand);
        }
        self.edges(inst)?;
        self.details(inst)?;
        if let Some(location) = self.lexer.optional_node_id()? {
            self.names.module.debug.add_locations([(start.origin(), location)]);
        }
        Ok(())
    }

    fn results(&mut self) -> Result<Vec<Operand>> {
        let mut defs = Vec::new();
        if { self.lexer }.numbered("v").is_none() && !matches!(self.lexer.token, Token::Name(b'$', _)) {
            return Ok(defs);
        }
        loop {
            let def = if matches!(self.lexer.token, Token::Name(..)) {
                Operand::reg(self.names.register(&mut self.lexer)?)
            } else {
                let mut ahead = self.lexer;
                ahead.advance();
                ahead.expect_mark(b':')?;
                let value = self.names.value(&mut self.lexer)?;
                self.lexer = ahead;
                self.lexer.optional_type()?;
                self.lexer.take(|token| matches!(token, Token::Name(b'%', _)).then_some(()));
                value.into()
            };
            defs.push(self.names.constraints(&mut self.lexer)?.on(def));
            if !self.lexer.eat_mark(b',') {
                return self.lexer.expect_mark(b'=').map(|()| defs);
            }
        }
    }

    fn head(&mut self) -> Result<Head> {
        let lexer = &mut self.lexer;
        let mut head = lexer.expect_word("an instruction", |word| match self.opcodes.get(word) {
            Some(&code) => Some(Head::new(Op::Target).with_code(code)),
            None => Op::from_name(word.strip_prefix(SHARED_PREFIX).unwrap_or(word))
                .filter(|&op| op != Op::Target)
                .map(Head::new),
        })?;
        head.code = match head.op {
            Op::ICmp | Op::ICmpPair | Op::ICmpMask => {
                lexer.expect_word("a comparison of integers", IntCond::from_name)? as u16
            }
            Op::FCmp | Op::FCmpMask => {
                lexer.expect_word("a comparison of floats", FloatCond::from_name)? as u16
            }
            Op::Math => lexer.expect_word("a function of the maths library", MathFn::from_name)? as u16,
            Op::AtomicRmw => lexer.expect_word("an atomic operation", AtomicOp::from_name)? as u16,
            Op::Reduce => lexer.expect_word("an operation", Op::from_name)? as u16,
            _ => head.code,
        };
        head.flags = std::iter::from_fn(|| lexer.keyword(spelling::FLAGS)).collect::<Flags>();
        Ok(head)
    }

    /// The inputs, and the comma between them and the edges.
    fn inputs(&mut self, op: Op) -> Result<Vec<Input>> {
        let is_machine = spelling::has_machine_operands(self.func);
        let mut inputs = Vec::new();
        if self.lexer.is_at_line_end() || matches!(self.lexer.token, Token::Punctuation(b'[' | b'!')) {
            return Ok(inputs);
        }
        while !self.is_at_block() {
            inputs.push(self.names.input(&mut self.lexer, is_machine)?);
            if matches!(op, Op::Call | Op::Intrinsic) {
                inputs.extend(self.lexer.list(|lexer| self.names.input(lexer, is_machine))?);
                break;
            }
            if !self.lexer.eat_mark(b',') {
                break;
            }
        }
        Ok(inputs)
    }

    fn edges(&mut self, inst: Inst) -> Result<()> {
        let (block, is_switch) = (self.func.block_of(inst), self.func.op(inst) == Op::Switch);
        let mut cases = Vec::new();
        let mut has_edge = self.is_at_block();
        while has_edge {
            let successor = self.func.successors(block).len() as u32;
            self.edge(block)?;
            if is_switch && self.lexer.eat_word("case") {
                while let Some(number) = self.lexer.optional_number::<i128>() {
                    let mask =
                        self.func.args(inst).next().map_or(u64::MAX, |value| self.func.ty(value).mask());
                    cases.push(SwitchCase {
                        value: if number < 0 { number as u64 & mask } else { number as u64 },
                        successor,
                    });
                }
            }
            has_edge = self.lexer.eat_mark(b',');
        }
        if is_switch {
            let aux = self.func.add_switch_cases(cases);
            self.func.set_head(inst, self.func.head(inst).with_aux(aux));
        }
        Ok(())
    }

    fn edge(&mut self, source: Block) -> Result<()> {
        let target = self.names.block(&mut self.lexer)?;
        let edge = self.func.add_successor(source, target, &[]);
        for (index, arg) in self.lexer.list(|lexer| self.names.term(lexer))?.iter().enumerate() {
            let implied = self.func.params(target).get(index).map(|&param| self.func.ty(param));
            let value = arg.value(self.names.module, self.func, implied)?;
            self.func.push_edge_arg(edge, value);
        }
        if let Some(kind) = self.lexer.word(EdgeKind::from_name) {
            self.func.set_edge_kind(edge, kind);
        }
        if self.lexer.eat_word("chance") {
            let is_chance = |chance: &f32| (0.0..=1.001).contains(chance);
            let chance =
                self.lexer.expect_word("a number from 0 to 1", |word| word.parse().ok().filter(is_chance))?;
            self.func.set_probability(edge, chance);
        }
        Ok(())
    }
}

/// Makes the value that `v7: i32 %class` describes.
fn define_value(lexer: &mut Lexer<'_>, func: &mut Function, names: &mut Names<'_>) -> Result<Value> {
    let start = *lexer;
    let number = lexer.numbered("v").ok_or_else(|| lexer.expected("a value"))?;
    lexer.expect_mark(b':')?;
    let ty = lexer.optional_type()?;
    let value = if matches!(lexer.token, Token::Name(b'%', _)) {
        let (at_name, name) = (*lexer, lexer.name(b'%')?);
        let class = func.machine.classes.iter().position(|class| class.name.as_bytes() == name);
        let value =
            func.new_reg_value(RegClass(class.ok_or_else(|| at_name.expected("a register class"))? as u8));
        func.set_ty(value, ty.unwrap_or(func.ty(value)));
        value
    } else {
        func.new_value(ty.ok_or_else(|| lexer.expected("a type"))?)
    };
    match names.values.insert(number, value) {
        Some(_) => Err(start.error(format!("`v{number}` is defined twice"))),
        None => Ok(value),
    }
}
