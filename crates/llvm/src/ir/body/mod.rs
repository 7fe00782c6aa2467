//! Builds one MIR function from the instructions of an LLVM function, in the order that they come.
//!
//! Every method checks the types of its operands. An error without a place is about the current
//! instruction. One LLVM block is always one MIR block.

mod arithmetic;
mod asm;
mod calls;
mod control;
mod exceptions;
mod expansions;
mod locals;
mod memory;
mod records;

use defuse_mir::debug::NodeId;
use defuse_mir::{
    Block, Builder, Constant, Error, Flags, Function, Head, Module, Op, Operand, Origin, Position, Result,
    Type, Value,
};
use smallvec::SmallVec;

pub(crate) use calls::Callee;
pub(crate) use control::Weights;
pub(crate) use locals::{Local, PhiOperand};
pub(crate) use memory::{Access, GepFlags, Index};
pub(crate) use records::{Binding, Expression, RecordOperand};

use super::constant::Const;
use super::types::{Ty, Types};

pub(crate) const WRAPS: Flags = Flags::NSW.union(Flags::NUW);
pub(crate) const FAST_MATH: Flags = Flags::NO_NANS
    .union(Flags::NO_INFS)
    .union(Flags::NO_SIGNED_ZEROS)
    .union(Flags::CONTRACT)
    .union(Flags::REASSOC);

/// An LLVM value: one MIR value, a run of them for an aggregate, or a block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Val {
    pub(crate) ty: Ty,
    /// A value, the start of a run in [`Buffers::members`], or a block, as `ty` says.
    index: u32,
}

impl Val {
    /// The result of an instruction that has none.
    pub(crate) const VOID: Val = Val { ty: Ty::Void, index: 0 };

    #[inline]
    fn new(ty: Ty, value: Value) -> Val {
        Val { ty, index: value.as_u32() }
    }

    /// The MIR value, for a type that has a single one.
    #[inline]
    fn value(self) -> Value {
        debug_assert!(self.ty.single().is_some());
        Value::from_u32(self.index)
    }
}

/// The MIR values of one or a few LLVM values.
pub(crate) type Values = SmallVec<[Value; 8]>;

/// The memory that a [`Body`] reuses from function to function.
#[derive(Debug, Default)]
pub(crate) struct Buffers {
    members: Vec<Value>,
    locals: locals::Locals,
    records: records::Pending,
    locations: Vec<(Origin, NodeId)>,
    edge_numbers: control::EdgeNumbers,
    exceptions: exceptions::Exceptions,
}

pub(crate) struct Body<'b> {
    module: &'b Module,
    types: &'b Types,
    pub(crate) func: &'b mut Function,
    buffers: &'b mut Buffers,
    /// The block being read, or the last one if that is finished.
    block: Block,
    /// Where instructions go.
    position: Position,
    /// Whether `block` has no terminator yet.
    is_open: bool,
    /// The bytes in stack slots so far.
    frame_bytes: u64,
    /// The place of the current instruction.
    pub(crate) origin: Origin,
}

impl<'b> Body<'b> {
    /// Starts the body of `func`, which has no blocks.
    pub(crate) fn new(
        module: &'b Module,
        types: &'b Types,
        func: &'b mut Function,
        buffers: &'b mut Buffers,
    ) -> Body<'b> {
        buffers.members.clear();
        buffers.locations.clear();
        buffers.locals.clear();
        buffers.records.clear();
        buffers.exceptions.clear();
        let block = func.add_block();
        let (position, origin) = (Position::End(block), Origin::UNKNOWN);
        Body { module, types, func, buffers, block, position, is_open: false, frame_bytes: 0, origin }
    }

    /// Gives the current instruction its place in the source program.
    #[inline]
    pub(crate) fn locate(&mut self, location: Option<NodeId>) {
        self.buffers.locations.extend(location.map(|location| (self.origin, location)));
    }

    #[inline]
    fn build(&mut self) -> Builder<'_> {
        Builder::new(self.func, self.position, self.origin)
    }

    /// What [`Builder::compute`] does, without its list of operands on the way: for the common instructions.
    #[inline(always)]
    fn compute<const N: usize>(&mut self, head: Head, ty: Type, args: [Value; N]) -> Value {
        let result = self.func.new_value(ty);
        self.func.insert(self.position, head, &[result.into()], &args.map(Operand::value), self.origin);
        result
    }

    /// The MIR values of `val`.
    fn values(&self, val: Val) -> Values {
        let mut values = Values::new();
        self.append_values(val, &mut values);
        values
    }

    #[inline]
    fn append_values(&self, val: Val, values: &mut Values) {
        match val.ty {
            Ty::Number(_) | Ty::Pointer(..) => values.push(val.value()),
            Ty::Aggregate(_) => {
                let count = self.types.value_count(val.ty) as usize;
                values.extend_from_slice(&self.buffers.members[val.index as usize..][..count]);
            }
            _ => {}
        }
    }

    /// The value of type `ty` that `values` stand for.
    #[inline]
    pub(crate) fn gather(&mut self, ty: Ty, values: &[Value]) -> Val {
        if ty.single().is_some() {
            return Val::new(ty, values[0]);
        }
        let index = self.buffers.members.len() as u32;
        self.buffers.members.extend_from_slice(values);
        Val { ty, index }
    }

    /// A value of type `ty` whose MIR values `make` gives, from their types and offsets in memory.
    #[inline]
    fn make(&mut self, ty: Ty, mut make: impl FnMut(&mut Self, Type, u64) -> Value) -> Result<Val> {
        if let Some(single) = ty.single() {
            return Ok(Val::new(ty, make(self, single, 0)));
        }
        let values: Values = self.types.flatten(ty)?.iter().map(|part| make(self, part.0, part.1)).collect();
        Ok(self.gather(ty, &values))
    }

    /// The integer of type `ty`, a scalar of at most 64 bits, that has the low bits of `bits`.
    #[inline]
    pub(crate) fn small_int(&mut self, ty: Type, bits: u64) -> Val {
        Val::new(Ty::Number(ty), self.func.constant(ty, Constant::Bits(bits & ty.mask())))
    }

    /// The value of `constant`, of type `ty`.
    pub(crate) fn constant(&mut self, ty: Ty, constant: &Const) -> Result<Val> {
        self.make(ty, |body, ty, offset| match constant {
            Const::Bytes(bytes) => body.func.int(ty, bytes[offset as usize].into()),
            _ => body.single_constant(ty, constant),
        })
    }

    /// Adds the MIR values of `constant`, a member of an aggregate, to those of the earlier members.
    pub(crate) fn append_constant(&mut self, ty: Ty, constant: &Const, values: &mut Values) -> Result<()> {
        self.constant(ty, constant).map(|val| self.append_values(val, values))
    }

    fn single_constant(&mut self, ty: Type, constant: &Const) -> Value {
        match *constant {
            Const::Zero => self.func.int(ty, 0),
            Const::Undef => self.func.constant(ty, Constant::Undef),
            Const::Poison => self.func.constant(ty, Constant::Poison),
            Const::Bits(bits) => self.func.int_from_words(ty, &[bits]),
            Const::Wide(ref words) => self.func.int_from_words(ty, words),
            Const::Address(symbol, offset) if self.module.symbol(symbol).thread_local.is_some() => {
                let variable = self.func.constant(ty, Constant::Symbol(symbol, 0));
                let address = self.build().unary(Op::ThreadLocal, variable);
                self.build().offset_address(address, offset)
            }
            Const::Address(symbol, offset) => self.func.constant(ty, Constant::Symbol(symbol, offset)),
            Const::Lanes(ref lanes) => {
                let lanes: Vec<Value> =
                    lanes.iter().map(|lane| self.single_constant(ty.lane(), lane)).collect();
                self.vector(ty, lanes)
            }
            Const::Expression(op, ref operands) => {
                let args: Values =
                    operands.iter().map(|(ty, operand)| self.single_constant(*ty, operand)).collect();
                self.build().compute(op, ty, &args)
            }
            Const::SpaceCast(spaces, ref operand) => {
                let address = self.single_constant(operand.0, &operand.1);
                self.build().compute(Head::new(Op::SpaceCast).with_code(spaces), ty, &[address])
            }
            Const::Bytes(_) => unreachable!("a string is an array"),
        }
    }

    fn vector(&mut self, ty: Type, lanes: Vec<Value>) -> Value {
        if lanes.iter().all(|&lane| self.func.as_constant(lane).is_some()) {
            self.func.constant(ty, Constant::Vector(lanes.into()))
        } else {
            self.build().compute(Op::BuildVector, ty, &lanes)
        }
    }

    /// Refuses an instruction with more results or inputs than MIR allows.
    fn check_operand_counts(results: usize, inputs: usize) -> Result<()> {
        // Selection adds operands of its own to a call, and legalising splits those that it has.
        const MAX_INPUTS: usize = Function::MAX_OPERANDS / 4;
        if results <= Function::MAX_RESULTS && inputs <= MAX_INPUTS {
            return Ok(());
        }
        Err(Error::new(format!(
            "this is past the limit of {} results and {MAX_INPUTS} arguments, counting each member of an aggregate",
            Function::MAX_RESULTS
        )))
    }
}
