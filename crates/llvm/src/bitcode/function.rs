//! The body of a function: its records, its blocks and operands.
//!
//! What is attached to instructions comes after them all, so the records are decoded first.

use defuse_mir::{Block, DebugPoint, Error, Function, Result, TypeTag};

use super::codes::{block, inst};
use super::constants::{Constant, Form, Resolver};
use super::metadata::{Attachment, Item};
use super::stream::{Entry, Operands, corrupt, item, missing, origin_at};
use super::{BodyEntry, Reader};
use crate::ir::attributes::Prototype;
use crate::ir::body::{Body, Buffers, Local, Val, Values};
use crate::ir::constant::Const;
use crate::ir::types::Ty;
use crate::limits::MAX_CONSTANT_PARTS;

/// The memory that one thread reuses from body to body.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    buffers: Buffers,
    records: Vec<Record>,
    operands: Vec<u64>,
    /// By the number of the instruction.
    attached: Vec<Attached>,
    tables: Tables,
}

#[derive(Clone, Copy, Debug)]
struct Record {
    code: u64,
    bit: usize,
    /// Its operands end here, and start where those of the record before it end.
    end: usize,
}

/// What the metadata of an instruction says.
#[derive(Clone, Copy, Debug)]
pub(super) struct Attached {
    pub(super) tag: TypeTag,
    pub(super) is_invariant: bool,
    pub(super) profile: Option<u32>,
    pub(super) assignment: Option<u32>,
    pub(super) accuracy: Option<u32>,
}

impl Attached {
    const NOTHING: Attached =
        Attached { tag: TypeTag::ANY, is_invariant: false, profile: None, assignment: None, accuracy: None };
}

#[derive(Debug, Default)]
pub(super) struct Tables {
    /// For each value from the first parameter on that has been named, with room for all that can be.
    locals: Vec<Option<Local>>,
    /// The types of those that have been defined.
    types: Vec<Ty>,
    blocks: Vec<Option<Local>>,
    /// These two are of the call that is being read.
    pub(super) prototype: Prototype,
    pub(super) args: Vec<Val>,
}

/// A value by its number, and the type that it is used as.
#[derive(Clone, Copy)]
pub(super) struct Typed {
    pub(super) id: u64,
    pub(super) ty: Ty,
}

/// Reads one body.
pub(super) struct BodyReader<'r> {
    pub(super) reader: &'r Reader<'r>,
    pub(super) entry: &'r BodyEntry,
    pub(super) body: Body<'r>,
    pub(super) tables: &'r mut Tables,
    /// The numbers of the first parameter and of the first constant.
    first_local: u64,
    first_own: u64,
    pub(super) result: Ty,
    pub(super) is_variadic: bool,
    /// Of the current instruction, and of the one before it.
    pub(super) attached: Attached,
    pub(super) previous: Attached,
    /// Whether the next call has an operand bundle.
    pub(super) has_bundle: bool,
}

impl Reader<'_> {
    /// The number of the first value that is no symbol and no constant of the module.
    fn first_local(&self) -> u64 {
        (self.globals.len() + self.constants.len()) as u64
    }

    pub(super) fn first_own_constant(&self, entry: &BodyEntry) -> Result<u64> {
        Ok(self.first_local() + self.type_table.function(entry.ty)?.0.params.len() as u64)
    }

    /// Reads the function at `index` into `func`, which has no blocks.
    pub(crate) fn read_body(&self, index: usize, func: &mut Function, scratch: &mut Scratch) -> Result<()> {
        let entry = &self.bodies[index];
        let at_start = |error: Error| error.or_at(origin_at(entry.span.start));
        func.attributes = entry.attributes.clone();
        self.decode(entry, scratch).map_err(at_start)?;
        let Scratch { buffers, records, operands, attached, tables } = scratch;
        let (function_type, result) = self.type_table.function(entry.ty)?;
        tables.types.clear();
        tables.blocks.clear();
        tables.locals.clear();
        tables.locals.resize(function_type.params.len() + entry.constants.len() + records.len(), None);
        let mut reader = BodyReader {
            reader: self,
            entry,
            body: Body::new(&self.module, &self.types, func, buffers),
            tables,
            first_local: self.first_local(),
            first_own: self.first_own_constant(entry)?,
            result,
            is_variadic: function_type.is_variadic,
            attached: Attached::NOTHING,
            previous: Attached::NOTHING,
            has_bundle: false,
        };
        for &ty in &function_type.params {
            reader.body.parameter(ty).and_then(|val| reader.define(val)).map_err(at_start)?;
        }
        if let Some(id) = entry.personality {
            let routine = reader.constant(id, self.types.pointer);
            routine.and_then(|routine| reader.body.set_personality(&routine)).map_err(at_start)?;
        }
        reader.tables.types.extend(entry.constants.iter().map(|constant| constant.ty));
        reader
            .records(records, operands, attached)
            .map_err(|error| at_start(error.or_at(reader.body.origin)))?;
        reader.finish().map_err(at_start)
    }

    fn decode(&self, entry: &BodyEntry, scratch: &mut Scratch) -> Result<()> {
        let Scratch { records, operands, attached, .. } = scratch;
        records.clear();
        operands.clear();
        attached.clear();
        let (mut entries, mut attachments) = (self.stream.open(entry.span), None);
        while let Some(next) = entries.next(operands)? {
            match next {
                Entry::Record(code) => records.push(Record { code, bit: entries.start, end: operands.len() }),
                Entry::Block(span) if span.kind == block::ATTACHMENTS => attachments = Some(span),
                Entry::Block(_) => {}
            }
        }
        let Some(span) = attachments else { return Ok(()) };
        attached.resize(records.len(), Attached::NOTHING);
        self.stream.for_each_record(span, |_, operands| {
            // Without the number of an instruction, they are the function's.
            let Some((&number, pairs)) = operands.split_first().filter(|_| operands.len() % 2 == 1) else {
                return Ok(());
            };
            item(attached, number, "an instruction")?;
            let attached = &mut attached[number as usize];
            for attachment in self.metadata.attachments(entry.nodes, pairs) {
                let (kind, index) = attachment?;
                match (kind, &self.metadata.items[index as usize]) {
                    (Attachment::TypeTag, &Item::Node { tag, .. }) => attached.tag = tag,
                    (Attachment::Profile, _) => attached.profile = Some(index),
                    (Attachment::Accuracy, _) => attached.accuracy = Some(index),
                    (Attachment::Invariant, _) => attached.is_invariant = true,
                    (Attachment::Assignment, _) => attached.assignment = Some(index),
                    _ => {}
                }
            }
            Ok(())
        })
    }
}

impl<'r> BodyReader<'r> {
    fn records(&mut self, records: &[Record], operands: &[u64], attached: &[Attached]) -> Result<()> {
        let (mut start, mut blocks_started, mut attached) = (0, 0, attached.iter());
        let has_debug = self.reader.module.debug.source.is_some();
        let (mut locations, mut location) = (self.entry.locations.iter().copied(), None);
        // Debug records follow the instruction that they come before.
        let mut point: Option<DebugPoint> = None;
        for &Record { code, bit, end } in records {
            let mut operands = Operands(&operands[std::mem::replace(&mut start, end)..end]);
            match code {
                inst::BLOCK_COUNT => match operands.next()? {
                    count if count <= records.len() as u64 && self.tables.blocks.is_empty() => {
                        self.tables.blocks.resize(count as usize, None);
                    }
                    _ => return Err(corrupt("the number of blocks is invalid")),
                },
                inst::LOCATION => {
                    location = locations.next();
                    self.body.locate(location);
                }
                inst::SAME_LOCATION => self.body.locate(location),
                inst::BUNDLE => self.has_bundle = true,
                inst::ADDRESS_USERS | inst::DEBUG_LABEL | inst::DEBUG_DECLARE_VALUE => {}
                inst::DEBUG_VALUE | inst::DEBUG_DECLARE | inst::DEBUG_ASSIGN | inst::DEBUG_SIMPLE_VALUE => {
                    point.map_or(Ok(()), |point| self.debug_record(point, code, operands))?;
                }
                _ => {
                    self.body.origin = origin_at(bit);
                    if !self.body.is_block_open() {
                        let local = self.block_local(blocks_started)?;
                        self.body.start_block(local)?;
                        blocks_started += 1;
                    }
                    if has_debug {
                        (point, self.previous) = (Some(self.body.debug_point()), self.attached);
                    }
                    self.attached = attached.next().copied().unwrap_or(Attached::NOTHING);
                    let val = self.instruction(code, &mut operands)?;
                    if val.ty != Ty::Void {
                        self.define(val)?;
                    }
                }
            }
        }
        if blocks_started == 0
            || blocks_started != self.tables.blocks.len() as u64
            || self.body.is_block_open()
        {
            return Err(corrupt("a block has no terminator"));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        if self.body.first_undefined().is_some() {
            return Err(missing("a value"));
        }
        for &(number, label) in &self.entry.labels {
            let local = self.block_local(number)?;
            if !self.body.label_block(local, label) {
                return Err(corrupt("it takes the address of an entry block"));
            }
        }
        self.body.finish()
    }

    /// The number that the next result gets.
    #[inline]
    pub(super) fn next_id(&self) -> u64 {
        self.first_local + self.tables.types.len() as u64
    }

    #[inline]
    fn define(&mut self, val: Val) -> Result<()> {
        let local = self.local(self.next_id())?;
        self.tables.types.push(val.ty);
        self.body.define_local(local, val)
    }

    /// Whether the value `id` is a parameter or a result.
    #[inline]
    pub(super) fn is_local(&self, id: u64) -> bool {
        id >= self.first_local && id.wrapping_sub(self.first_own) >= self.entry.constants.len() as u64
    }

    /// The parameter or result `id`.
    #[inline]
    pub(super) fn local(&mut self, id: u64) -> Result<Local> {
        let entry =
            self.tables.locals.get_mut((id - self.first_local) as usize).ok_or_else(|| missing("a value"))?;
        Ok(*entry.get_or_insert_with(|| self.body.new_local(self.body.origin)))
    }

    #[inline]
    fn block_local(&mut self, number: u64) -> Result<Local> {
        item(&self.tables.blocks, number, "a block")?;
        Ok(*self.tables.blocks[number as usize].get_or_insert_with(|| self.body.new_local(self.body.origin)))
    }

    #[inline]
    pub(super) fn block(&mut self, number: u64) -> Result<Block> {
        self.block_local(number).and_then(|local| self.body.use_block(local))
    }

    #[inline]
    pub(super) fn ty(&self, operands: &mut Operands<'_>) -> Result<Ty> {
        self.reader.type_table.get(operands.next()?)
    }

    #[inline]
    pub(super) fn constant_at(&self, id: u64) -> Option<&'r Constant> {
        self.reader.constant_at(id, self.first_own, &self.entry.constants)
    }

    /// The value that is `distance` before the next result. The distance wraps, in 32 bits.
    #[inline]
    pub(super) fn relative(&self, distance: u64) -> u64 {
        (self.next_id().wrapping_sub(distance) as u32).into()
    }

    /// The type of the value `id`, which has been defined.
    #[inline]
    pub(super) fn type_of(&self, id: u64) -> Result<Ty> {
        if self.is_local(id) {
            return item(&self.tables.types, id - self.first_local, "a value").copied();
        }
        match self.constant_at(id) {
            Some(Constant { form: Form::Refused(error), .. }) => Err(error.clone()),
            Some(constant) => Ok(constant.ty),
            None => Ok(self.reader.types.pointer_in(item(&self.reader.globals, id, "a value")?.0.space)),
        }
    }

    /// An operand, which states its type if it comes before its definition.
    #[inline]
    pub(super) fn typed(&self, operands: &mut Operands<'_>) -> Result<Typed> {
        let id = self.relative(operands.next()?);
        Ok(Typed { id, ty: if id < self.next_id() { self.type_of(id) } else { self.ty(operands) }? })
    }

    /// An operand whose type must be `ty`.
    #[inline]
    pub(super) fn of_type(&self, ty: Ty, operands: &mut Operands<'_>) -> Result<Typed> {
        Ok(Typed { id: self.relative(operands.next()?), ty })
    }

    #[inline]
    pub(super) fn value(&mut self, Typed { id, ty }: Typed) -> Result<Val> {
        if self.is_local(id) {
            let local = self.local(id)?;
            return self.body.use_local(local, ty, self.body.origin);
        }
        match (self.constant_at(id), ty) {
            (Some(&Constant { ty: own, form: Form::Ready(Const::Bits(bits)) }), Ty::Number(int))
                if own == ty && int.is_int() =>
            {
                Ok(self.body.small_int(int, bits))
            }
            _ => self.rarer_constant(id, ty),
        }
    }

    fn rarer_constant(&mut self, id: u64, ty: Ty) -> Result<Val> {
        if ty.single().is_some() {
            return self.constant(id, ty).and_then(|constant| self.body.constant(ty, &constant));
        }
        self.reader.types.flatten(ty)?;
        let (mut values, mut budget) = (Values::new(), MAX_CONSTANT_PARTS);
        let mut resolver = Resolver::new(self.reader, self.first_own, &self.entry.constants, &mut budget);
        resolver.parts(id, ty, 0, &mut |ty, _, part| self.body.append_constant(ty, &part, &mut values))?;
        Ok(self.body.gather(ty, &values))
    }

    /// The value `id`, which must be a constant of type `ty`.
    pub(super) fn constant(&self, id: u64, ty: Ty) -> Result<Const> {
        Resolver::new(self.reader, self.first_own, &self.entry.constants, &mut { MAX_CONSTANT_PARTS })
            .constant(id, ty)
    }

    #[inline]
    pub(super) fn typed_value(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        self.typed(operands).and_then(|typed| self.value(typed))
    }

    #[inline]
    pub(super) fn value_of_type(&mut self, ty: Ty, operands: &mut Operands<'_>) -> Result<Val> {
        self.of_type(ty, operands).and_then(|typed| self.value(typed))
    }
}
