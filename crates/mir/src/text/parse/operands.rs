//! Operands: values, constants, registers and their constraints.

use super::lexer::{Lexer, Token};
use crate::{
    Block, Constant, Error, Function, HashMap, Machine, Module, Operand, Origin, Reg, Result, Slot, Type,
    Value,
};

/// What the names in one function stand for.
pub(super) struct Names<'m> {
    pub(super) module: &'m Module,
    pub(super) values: HashMap<u32, Value>,
    pub(super) blocks: HashMap<u32, Block>,
    registers: HashMap<&'static [u8], Reg>,
}

/// A constant as it is written, which may not say what type it has.
pub(super) struct Literal {
    origin: Origin,
    ty: Option<Type>,
    form: Form,
}

enum Form {
    Complete(Constant),
    Number(String),
    Splat(Box<Literal>),
    Lanes(Vec<Literal>),
}

pub(super) enum Term {
    Value(Value),
    Literal(Literal),
}

#[derive(Clone, Copy)]
pub(super) struct Constraints {
    fixed: Option<Reg>,
    tied: Option<usize>,
    is_early: bool,
}

enum Content {
    Ready(Operand),
    /// A constant, and the kind of operand that it becomes.
    Literal(Literal, fn(Value) -> Operand),
}

pub(super) struct Input {
    content: Content,
    constraints: Constraints,
}

impl<'m> Names<'m> {
    pub(super) fn new(module: &'m Module, machine: &Machine) -> Names<'m> {
        let registers = machine.regs.iter().map(|reg| reg.name.as_bytes()).zip((0..).map(Reg)).collect();
        Names { module, values: HashMap::default(), blocks: HashMap::default(), registers }
    }

    pub(super) fn value(&self, lexer: &mut Lexer<'_>) -> Result<Value> {
        defined(lexer, "v", "value", &self.values)
    }

    pub(super) fn block(&self, lexer: &mut Lexer<'_>) -> Result<Block> {
        defined(lexer, "block", "block", &self.blocks)
    }

    pub(super) fn register(&self, lexer: &mut Lexer<'_>) -> Result<Reg> {
        let start = *lexer;
        self.registers
            .get(&*lexer.name(b'$')?)
            .copied()
            .ok_or_else(|| start.expected("a register of the machine"))
    }

    pub(super) fn constraints(&self, lexer: &mut Lexer<'_>) -> Result<Constraints> {
        let fixed = lexer.eat_word("in").then(|| self.register(lexer)).transpose()?;
        let result_number = |word: &str| word.parse().ok().filter(|&number: &usize| number < 127);
        let tied = lexer
            .eat_word("tied")
            .then(|| lexer.expect_word("the number of a result", result_number))
            .transpose()?;
        Ok(Constraints { fixed, tied, is_early: tied.is_none() && lexer.eat_word("early") })
    }

    /// An input of an instruction, in a phase with machine operands if `is_machine`.
    pub(super) fn input(&self, lexer: &mut Lexer<'_>, is_machine: bool) -> Result<Input> {
        let is_number = matches!(lexer.token, Token::Word(word) if word.starts_with(|c: char| c == '-' || c.is_ascii_digit()));
        let content = if matches!(lexer.token, Token::Name(b'$', _)) {
            Content::Ready(self.register(lexer)?.into())
        } else if lexer.eat_word("imm") || (is_machine && is_number) {
            Content::Ready(Operand::imm(lexer.number()?))
        } else {
            let is_embedded = lexer.keyword(&[("const", true), ("value", false)]).unwrap_or(is_machine);
            match self.term(lexer)? {
                Term::Value(value) => Content::Ready(value.into()),
                Term::Literal(literal) => {
                    Content::Literal(literal, if is_embedded { Operand::constant } else { Operand::value })
                }
            }
        };
        Ok(Input { content, constraints: self.constraints(lexer)? })
    }

    pub(super) fn term(&self, lexer: &mut Lexer<'_>) -> Result<Term> {
        if { *lexer }.numbered("v").is_some() {
            return self.value(lexer).map(Term::Value);
        }
        let (origin, ty) = (lexer.origin(), lexer.optional_type()?);
        let lane = |lexer: &mut Lexer<'_>| {
            Ok(Literal { origin: lexer.origin(), ty: lexer.optional_type()?, form: self.scalar(lexer)? })
        };
        let form = if lexer.eat_word("splat") {
            Form::Splat(Box::new(lane(lexer)?))
        } else if lexer.token == Token::Punctuation(b'(') {
            Form::Lanes(lexer.list(lane)?)
        } else {
            self.scalar(lexer)?
        };
        Ok(Term::Literal(Literal { origin, ty, form }))
    }

    fn scalar(&self, lexer: &mut Lexer<'_>) -> Result<Form> {
        let constant = if matches!(lexer.token, Token::Name(b'@', _)) {
            Constant::Symbol(lexer.symbol(self.module)?, lexer.offset()?)
        } else if let Some(slot) = lexer.slot() {
            Constant::Slot(slot, lexer.offset()?)
        } else if lexer.eat_word("undef") {
            Constant::Undef
        } else if lexer.eat_word("poison") {
            Constant::Poison
        } else {
            let number =
                |word: &str| word.starts_with(|c: char| c == '-' || c.is_ascii_digit()).then(|| word.into());
            return lexer.expect_word("an operand", number).map(Form::Number);
        };
        Ok(Form::Complete(constant))
    }
}

impl Lexer<'_> {
    pub(super) fn slot(&mut self) -> Option<Slot> {
        self.numbered("slot").map(|number| Slot::from_u32(number.min(u32::MAX - 1)))
    }
}

fn defined<T: Copy>(lexer: &mut Lexer<'_>, prefix: &str, what: &str, known: &HashMap<u32, T>) -> Result<T> {
    let start = *lexer;
    let number = lexer.numbered(prefix).ok_or_else(|| start.expected(&format!("a {what}")))?;
    known
        .get(&number)
        .copied()
        .ok_or_else(|| start.error(format!("use of undefined {what} `{prefix}{number}`")))
}

impl Constraints {
    pub(super) fn on(self, operand: Operand) -> Operand {
        let operand = self.fixed.map_or(operand, |reg| operand.fixed(reg));
        let operand = self.tied.map_or(operand, |def| operand.tied(def));
        if self.is_early { operand.early_clobber() } else { operand }
    }
}

impl Input {
    /// The operand, or a stand-in if it is a constant.
    pub(super) fn without_constant(&self) -> Operand {
        match self.content {
            Content::Ready(operand) => operand,
            Content::Literal(..) => Operand::imm(0),
        }
    }

    pub(super) fn operand(
        &self,
        module: &Module,
        func: &mut Function,
        implied: Option<Type>,
    ) -> Result<Operand> {
        Ok(self.constraints.on(match &self.content {
            Content::Ready(operand) => *operand,
            Content::Literal(literal, kind) => kind(literal.value(module, func, implied)?),
        }))
    }
}

impl Term {
    pub(super) fn value(&self, module: &Module, func: &mut Function, implied: Option<Type>) -> Result<Value> {
        match self {
            Term::Value(value) => Ok(*value),
            Term::Literal(literal) => literal.value(module, func, implied),
        }
    }
}

impl Literal {
    fn value(&self, module: &Module, func: &mut Function, implied: Option<Type>) -> Result<Value> {
        let is_address = matches!(self.form, Form::Complete(Constant::Symbol(..) | Constant::Slot(..)));
        let ty = self.ty.or(if is_address { Some(module.layout.pointer) } else { implied });
        let ty = ty.ok_or_else(|| Error::at(self.origin, "this constant needs a type before it"))?;
        let misfit = || Error::at(self.origin, format!("this constant does not fit the type {ty}"));
        let lanes = match &self.form {
            Form::Complete(constant) => return Ok(func.constant(ty, constant.clone())),
            Form::Number(text) => {
                return number(ty, text).map(|words| func.int_from_words(ty, &words)).ok_or_else(misfit);
            }
            Form::Splat(lane) => vec![lane.value(module, func, Some(ty.lane()))?; ty.lanes() as usize],
            Form::Lanes(lanes) => {
                lanes.iter().map(|lane| lane.value(module, func, Some(ty.lane()))).collect::<Result<_>>()?
            }
        };
        if !ty.is_vector() || lanes.len() != ty.lanes() as usize {
            return Err(misfit());
        }
        Ok(func.constant(ty, Constant::Vector(lanes.into())))
    }
}

/// The bits of the scalar `text`, least significant word first, if a `ty` can hold it.
fn number(ty: Type, text: &str) -> Option<Vec<u64>> {
    if let Some(digits) = text.strip_prefix("0x").filter(|digits| !digits.is_empty() && !ty.is_vector()) {
        let word = |digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        let words: Vec<u64> = digits.as_bytes().rchunks(16).map(word).collect::<Option<_>>()?;
        let top = words.iter().rposition(|&word| word != 0).unwrap_or(0);
        let width = 64 * (top as u64 + 1) - u64::from(words[top].leading_zeros());
        return (width <= ty.bits().into()).then_some(words);
    }
    match ty {
        Type::F32 => Some(vec![text.parse::<f32>().ok()?.to_bits().into()]),
        Type::F64 => Some(vec![text.parse::<f64>().ok()?.to_bits()]),
        _ if ty.is_int() => {
            let number: i128 = text.parse().ok()?;
            let width = 128 - if number < 0 { number.leading_ones() - 1 } else { number.leading_zeros() };
            let word = |index: u32| (number >> (64 * index).min(127)) as u64;
            (width <= ty.bits()).then(|| (0..ty.bits().div_ceil(64)).map(word).collect())
        }
        _ => None,
    }
}
