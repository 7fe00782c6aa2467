//! The body of a function: its blocks, the names of its values, and operands.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

use defuse_mir::{Block, Error, Function, HashMap, Origin, Result};

use super::cursor::{Cursor, Name};
use super::{BodyEntry, Parser, Reader, at};
use crate::ir::attributes::Prototype;
use crate::ir::body::{Body, Buffers, Local, Val, Values};
use crate::ir::types::Ty;

/// The memory that one thread reuses from body to body of one text.
#[derive(Debug, Default)]
pub(crate) struct Scratch<'a> {
    buffers: Buffers,
    names: Names<'a>,
    call: CallBuffers,
}

/// The call that is being read.
#[derive(Debug, Default)]
pub(super) struct CallBuffers {
    pub(super) prototype: Prototype,
    pub(super) args: Vec<Val>,
}

#[derive(Debug, Default)]
struct Names<'a> {
    /// By number. Numbers may skip, so those from `dense_limit` on are in `sparse`.
    numbered: Vec<Option<Local>>,
    dense_limit: usize,
    sparse: HashMap<u32, Local>,
    named: HashMap<Cow<'a, [u8]>, Local>,
    /// The number of the next value or block that has no name.
    next_number: u32,
}

impl Names<'_> {
    fn reset(&mut self, dense_limit: usize) {
        self.numbered.clear();
        self.sparse = HashMap::default();
        // Clearing costs the capacity, which one huge function must not charge to all later ones.
        let recent = self.named.len();
        self.named.clear();
        self.named.shrink_to(recent.max(256));
        (self.dense_limit, self.next_number) = (dense_limit, 0);
    }
}

/// Reads one body.
pub(super) struct BodyParser<'a, 'r> {
    pub(super) parser: Parser<'a, 'r>,
    pub(super) body: Body<'r>,
    pub(super) result: Ty,
    pub(super) call: &'r mut CallBuffers,
    names: &'r mut Names<'a>,
}

impl<'a, 'r> Deref for BodyParser<'a, 'r> {
    type Target = Parser<'a, 'r>;

    #[inline]
    fn deref(&self) -> &Parser<'a, 'r> {
        &self.parser
    }
}

impl<'a, 'r> DerefMut for BodyParser<'a, 'r> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Parser<'a, 'r> {
        &mut self.parser
    }
}

/// Reads the body of `entry` into `func`, which has no blocks.
pub(super) fn read<'a>(
    reader: &Reader<'a>,
    entry: &BodyEntry<'a>,
    func: &mut Function,
    scratch: &mut Scratch<'a>,
) -> Result<()> {
    let Scratch { buffers, names, call } = scratch;
    names.reset(entry.range.len() + entry.params.len());
    let body = Body::new(&reader.module, &reader.types, func, buffers);
    let mut parser =
        BodyParser { parser: reader.parser(entry.range.start), body, result: entry.result, call, names };
    let origin = reader.module.symbol(entry.symbol).origin;
    for (ty, name) in &entry.params {
        parser
            .body
            .parameter(*ty)
            .and_then(|val| parser.define(name.clone(), val, origin))
            .map_err(at(origin))?;
    }
    if let Some(position) = entry.personality {
        let mut header = reader.parser(position);
        let routine = header.ty().and_then(|ty| header.constant(ty));
        routine
            .and_then(|routine| parser.body.set_personality(&routine))
            .map_err(at(Origin::at(position)))?;
    }
    parser.blocks()?;
    if let Some(position) = parser.body.first_undefined().and_then(Origin::offset) {
        let cursor = Cursor::new(reader.text, position);
        return Err(cursor.error(format!("use of undefined value `{}`", cursor.token())));
    }
    for (name, label) in &entry.labels {
        let origin = reader.module.symbol(*label).origin;
        let local = parser.local(name.clone(), origin);
        if !parser.body.label_block(local, *label) {
            return Err(Error::at(origin, format!("`%{name}` is no block whose address can be taken")));
        }
    }
    parser.body.finish()
}

impl<'a> BodyParser<'a, '_> {
    fn blocks(&mut self) -> Result<()> {
        self.expect(b'{')?;
        loop {
            let origin = self.origin();
            let label = self.label()?;
            let local = self.new_definition(label, origin).map_err(at(origin))?;
            self.body.start_block(local).map_err(at(origin))?;
            while self.body.is_block_open() {
                let origin = self.origin();
                if self.peek() == b'#' && self.peek_second() == b'd' {
                    self.debug_record(self.body.origin).map_err(at(origin))?;
                    continue;
                }
                self.body.origin = origin;
                self.statement(origin).map_err(at(origin))?;
            }
            if self.peek() == b'}' || (self.peek() == b'u' && self.peek_word() == b"uselistorder") {
                return Ok(());
            }
        }
    }

    #[inline]
    fn statement(&mut self, origin: Origin) -> Result<()> {
        let start = self.cursor;
        let named = match self.peek() {
            b'%' => {
                let local = match self.numbered(b'%') {
                    Some(number) => self.numbered_definition(number, origin)?,
                    None => self.local_operand()?,
                };
                self.expect(b'=')?;
                Some(local)
            }
            _ => None,
        };
        let val = self.instruction()?;
        match (val.ty, named) {
            (Ty::Void, None) => Ok(()),
            (Ty::Void, Some(_)) => {
                Err(Error::new(format!("this instruction has no result to call `{}`", start.token())))
            }
            (_, Some(local)) => self.body.define_local(local, val),
            (_, None) => self.define(None, val, origin),
        }
    }

    fn define(&mut self, name: Option<Name<'a>>, val: Val, origin: Origin) -> Result<()> {
        let local = self.new_definition(name, origin)?;
        self.body.define_local(local, val)
    }

    /// The local that is being defined as `name`, or as the next number.
    #[inline]
    fn new_definition(&mut self, name: Option<Name<'a>>, origin: Origin) -> Result<Local> {
        match name.unwrap_or(Name::Number(self.names.next_number)) {
            Name::Number(number) => self.numbered_definition(number, origin),
            name => Ok(self.local(name, origin)),
        }
    }

    #[inline]
    fn numbered_definition(&mut self, number: u32, origin: Origin) -> Result<Local> {
        let next = std::mem::replace(&mut self.names.next_number, number.saturating_add(1));
        if number < next {
            return Err(Error::new(format!(
                "`%{number}` is defined twice or out of order: the next number is {next}"
            )));
        }
        Ok(self.numbered_local(number, origin))
    }

    #[inline(always)]
    fn numbered_local(&mut self, number: u32, origin: Origin) -> Local {
        match self.names.numbered.get_mut(number as usize) {
            Some(entry) => *entry.get_or_insert_with(|| self.body.new_local(origin)),
            None => self.local(Name::Number(number), origin),
        }
    }

    fn local(&mut self, name: Name<'a>, origin: Origin) -> Local {
        let (names, body) = (&mut *self.names, &mut self.body);
        match name {
            Name::Number(number) if (number as usize) < names.dense_limit => {
                let length = (number as usize + 64).clamp(names.numbered.len(), names.dense_limit);
                names.numbered.resize(length, None);
                *names.numbered[number as usize].get_or_insert_with(|| body.new_local(origin))
            }
            Name::Number(number) => *names.sparse.entry(number).or_insert_with(|| body.new_local(origin)),
            Name::Text(text) => *names.named.entry(text).or_insert_with(|| body.new_local(origin)),
        }
    }

    /// The `%name` that comes next.
    #[inline(always)]
    pub(super) fn local_operand(&mut self) -> Result<Local> {
        let origin = self.origin();
        match self.numbered(b'%') {
            Some(number) => Ok(self.numbered_local(number, origin)),
            None => self.name(b'%').map(|name| self.local(name, origin)),
        }
    }

    pub(super) fn block_name(&mut self) -> Result<Block> {
        let origin = self.origin();
        let local = self.local_operand()?;
        self.body.use_block(local).map_err(at(origin))
    }

    /// `label %name`.
    #[inline]
    pub(super) fn block_operand(&mut self) -> Result<Block> {
        self.expect_word("label")?;
        self.block_name()
    }

    /// An operand of type `ty`.
    pub(super) fn value(&mut self, ty: Ty) -> Result<Val> {
        let origin = self.origin();
        if self.peek() == b'%' && ty != Ty::Label {
            let local = self.local_operand()?;
            return self.body.use_local(local, ty, origin);
        }
        if let Some(int) = ty.ints().filter(|int| int.is_int() && int.bits() <= 64)
            && let Some(number) = self.small_integer()
        {
            return Ok(self.body.small_int(int, number as u64));
        }
        self.rarer_constant(ty).map_err(at(origin))
    }

    fn rarer_constant(&mut self, ty: Ty) -> Result<Val> {
        if ty.single().is_some() {
            let constant = self.constant(ty)?;
            return self.body.constant(ty, &constant);
        }
        self.reader.types.flatten(ty)?;
        let (mut values, body) = (Values::new(), &mut self.body);
        self.parser.constant_parts(ty, 0, &mut |ty, _, part| body.append_constant(ty, &part, &mut values))?;
        Ok(self.body.gather(ty, &values))
    }

    pub(super) fn typed_value(&mut self) -> Result<Val> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// `N` typed operands with commas between them.
    #[inline]
    pub(super) fn typed_values<const N: usize>(&mut self) -> Result<[Val; N]> {
        let mut vals = [self.typed_value()?; N];
        for val in &mut vals[1..] {
            self.expect(b',')?;
            *val = self.typed_value()?;
        }
        Ok(vals)
    }
}
