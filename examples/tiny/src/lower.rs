//! Parses, and builds MIR as it goes. The language's variables are those of the builder.

use std::collections::HashMap;

use defuse::mir::{
    Block, CallFlags, CallInfo, Constant, Error, FunctionBuilder, IntCond, Module, Op, Program, Result,
    Signature, Type, Value, Variable,
};

use crate::tokens::Tokens;

const WORD: Type = Type::I32;
/// The binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 3] = [&["<", "=="], &["+", "-"], &["*", "/", "%"]];

/// `module` with the functions of `source`.
///
/// # Errors
/// If the source has a mistake.
pub fn program(source: &str, module: Module) -> Result<Program> {
    let (mut tokens, mut program) = (Tokens::new(source), Program::new(module));
    while !tokens.peek().is_empty() {
        tokens.expect("fn")?;
        let (origin, name) = (tokens.origin(), tokens.name()?);
        tokens.expect("(")?;
        let mut params = Vec::new();
        while !tokens.accept(")") {
            if !params.is_empty() {
                tokens.expect(",")?;
            }
            params.push(tokens.name()?);
        }
        let signature = Signature::new(&vec![WORD; params.len()], &[WORD]);
        let symbol = program.module.define_function(name, &signature).map_err(|error| error.or_at(origin))?;
        program.module.symbol_mut(symbol).origin = origin;

        let code = FunctionBuilder::new(symbol, signature);
        let mut body = Body { tokens: &mut tokens, module: &program.module, code, variables: HashMap::new() };
        for (index, name) in params.into_iter().enumerate() {
            body.assign(name, body.code.param(index));
        }
        body.block()?;
        let zero = body.code.func.int(WORD, 0);
        body.code.ins().ret(&[zero]);
        program.functions.push(body.code.finish());
    }
    Ok(program)
}

struct Body<'a, 's> {
    tokens: &'a mut Tokens<'s>,
    module: &'a Module,
    code: FunctionBuilder,
    variables: HashMap<&'s str, Variable>,
}

impl<'s> Body<'_, 's> {
    fn assign(&mut self, name: &'s str, value: Value) {
        let variable = *self.variables.entry(name).or_insert_with(|| self.code.variable(WORD));
        self.code.set(variable, value);
    }

    fn block(&mut self) -> Result<()> {
        self.tokens.expect("{")?;
        while !self.tokens.accept("}") {
            self.code.origin = self.tokens.origin();
            self.statement()?;
        }
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        match self.tokens.name()? {
            "while" => {
                let test = self.code.add_block();
                self.leave(test, test);
                let after = self.guarded_block()?;
                self.leave(test, after);
            }
            "if" => {
                let (otherwise, after) = (self.guarded_block()?, self.code.add_block());
                self.leave(after, otherwise);
                if self.tokens.accept("else") {
                    self.block()?;
                }
                self.leave(after, after);
            }
            "return" => {
                let value = self.expression(0)?;
                self.code.ins().ret(&[value]);
                // Whatever follows cannot be reached, and the builder drops it.
                let unreached = self.code.add_block();
                self.code.switch_to(unreached);
                self.tokens.expect(";")?;
            }
            name => {
                self.tokens.expect("=")?;
                let value = self.expression(0)?;
                self.assign(name, value);
                self.tokens.expect(";")?;
            }
        }
        Ok(())
    }

    /// Jumps to `target`, and goes on building in `next`.
    fn leave(&mut self, target: Block, next: Block) {
        self.code.ins().jump(target, &[]);
        self.code.switch_to(next);
    }

    /// A condition and the block that runs if it is not 0. Returns where control goes otherwise.
    fn guarded_block(&mut self) -> Result<Block> {
        let value = self.expression(0)?;
        let (inside, outside) = (self.code.add_block(), self.code.add_block());
        let holds = self.code.ins().icmp_imm(IntCond::Ne, value, 0);
        self.code.ins().branch(holds, (inside, &[]), (outside, &[]));
        self.code.switch_to(inside);
        self.block().map(|()| outside)
    }

    fn expression(&mut self, level: usize) -> Result<Value> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1)?;
        while operators.contains(&self.tokens.peek()) {
            let (operator, right) = (self.tokens.take(), self.expression(level + 1)?);
            let mut ins = self.code.ins();
            left = match operator {
                "+" => ins.binary(Op::Add, left, right),
                "-" => ins.binary(Op::Sub, left, right),
                "*" => ins.binary(Op::Mul, left, right),
                "/" => ins.binary(Op::UDiv, left, right),
                "%" => ins.binary(Op::URem, left, right),
                _ => {
                    let holds =
                        ins.icmp(if operator == "<" { IntCond::Ult } else { IntCond::Eq }, left, right);
                    ins.resize(holds, WORD, Op::ZExt)
                }
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Value> {
        if self.tokens.accept("(") {
            let value = self.expression(0)?;
            return self.tokens.expect(")").map(|()| value);
        }
        if let Ok(number) = self.tokens.peek().parse::<u32>() {
            self.tokens.take();
            return Ok(self.code.func.int(WORD, number.into()));
        }
        let (origin, name) = (self.tokens.origin(), self.tokens.name()?);
        let unknown = || Error::at(origin, format!("`{name}` is not defined"));
        if !self.tokens.accept("(") {
            return Ok(self.code.get(*self.variables.get(name).ok_or_else(unknown)?));
        }
        let symbol = self.module.lookup(name.as_bytes()).ok_or_else(unknown)?;
        let signature = self.module.symbol(symbol).signature.as_deref().expect("every symbol is a function");
        let mut args = Vec::new();
        for index in 0..signature.params.len() {
            if index != 0 {
                self.tokens.expect(",")?;
            }
            args.push(self.expression(0)?);
        }
        self.tokens.expect(")")?;
        let callee = self.code.func.constant(self.module.layout.pointer, Constant::Symbol(symbol, 0));
        let call =
            self.code.ins().call(callee, &args, CallInfo::new(signature.clone(), CallFlags::NO_UNWIND));
        Ok(self.code.func.result(call))
    }
}
