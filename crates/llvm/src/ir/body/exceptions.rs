//! `invoke`, `landingpad` and `resume`.
//!
//! In LLVM many calls share a landing pad, which has the clauses. In MIR each call has its clauses and a
//! pad of its own, which passes the exception on to the shared block. That is arranged at the end, when
//! all the blocks are known.

use defuse_mir::entity::EntityRef;
use defuse_mir::{
    Block, CallFlags, Clause, EdgeKind, Error, Handlers, HashMap, Head, IndexMap, Op, Origin, Personality,
    Result, Symbol, Type, Value,
};

use super::{Body, Callee, Val};
use crate::ir::attributes::Prototype;
use crate::ir::constant::Const;
use crate::ir::intrinsic::Intrinsic;
use crate::ir::types::{Shape, Ty};
use crate::ir::unsupported;

#[derive(Debug)]
struct Pad {
    /// The exception's address and selector.
    caught: [Value; 2],
    handlers: u32,
    origin: Origin,
    /// How many `invoke`s lead to it.
    invokes: usize,
}

#[derive(Debug, Default)]
pub(super) struct Exceptions {
    /// The blocks that end with an `invoke`.
    invokes: Vec<Block>,
    pads: IndexMap<Block, Pad>,
    type_numbers: HashMap<Option<Symbol>, u32>,
}

impl Exceptions {
    pub(super) fn clear(&mut self) {
        if !self.invokes.is_empty() || !self.pads.is_empty() || !self.type_numbers.is_empty() {
            *self = Exceptions::default();
        }
    }

    /// Whether the entry block ends with an `invoke`, whose result does not reach all other blocks.
    #[inline]
    pub(super) fn starts_with_invoke(&self) -> bool {
        self.invokes.first().is_some_and(|block| block.index() == 0)
    }
}

impl Body<'_> {
    pub(crate) fn set_personality(&mut self, routine: &Const) -> Result<()> {
        self.func.personality = match *routine {
            Const::Address(symbol, 0) => Some(Personality::new(symbol)),
            Const::Zero | Const::Undef | Const::Poison => None,
            _ => return Err(unsupported("a personality that is no function")),
        };
        Ok(())
    }

    fn personality(&mut self) -> Result<&mut Personality> {
        self.func.personality.as_mut().ok_or_else(|| Error::new("this needs a function with a personality"))
    }

    /// A call that goes on to the first of `targets` if it returns, and to the second if it throws.
    pub(crate) fn invoke(
        &mut self,
        callee: Callee<'_>,
        args: &[Val],
        prototype: &mut Prototype,
        targets: [Block; 2],
    ) -> Result<Val> {
        self.personality()?;
        if !matches!(callee, Callee::Address(_) | Callee::Intrinsic(Intrinsic::Ignored)) {
            return Err(unsupported("`invoke` of an intrinsic or of inline assembly"));
        }
        prototype.flags.set(CallFlags::CAUGHT, !prototype.flags.contains(CallFlags::NO_UNWIND));
        let val = self.call(callee, defuse_mir::Flags::empty(), args, prototype, &[])?;
        for (target, kind) in targets.into_iter().zip([EdgeKind::Returned, EdgeKind::Unwound]) {
            let edge = self.func.add_successor(self.block, target, &[]);
            self.func.set_edge_kind(edge, kind);
        }
        self.terminate(Op::CheckUnwind, &[]);
        self.buffers.exceptions.invokes.push(self.block);
        Ok(val)
    }

    /// The number of the type that is described at `address`, which is null for any type.
    pub(super) fn type_number(&mut self, address: Value) -> Result<u32> {
        let symbol = match self.func.as_symbol(address) {
            Some((symbol, 0)) => Some(symbol),
            _ if self.func.as_bits(address) == Some(0) => None,
            _ => return Err(Error::new("the type of an exception is the address of a symbol, or null")),
        };
        if let Some(&known) = self.buffers.exceptions.type_numbers.get(&symbol) {
            return Ok(known);
        }
        let types = &mut self.personality()?.types;
        types.push(symbol);
        let number = types.len() as u32;
        self.buffers.exceptions.type_numbers.insert(symbol, number);
        Ok(number)
    }

    fn check_exception_type(&self, ty: Ty) -> Result<()> {
        match self.types.flatten(ty)?[..] {
            [(address, _), (Type::I32, _)] if address == self.module.layout.pointer => Ok(()),
            _ => Err(unsupported(format_args!("an exception of type `{}`", self.types.name(ty)))),
        }
    }

    /// A `landingpad` of type `ty`. Each clause comes with whether it is a filter.
    pub(crate) fn landing_pad(&mut self, ty: Ty, is_cleanup: bool, clauses: &[(bool, Val)]) -> Result<Val> {
        self.personality()?;
        self.check_exception_type(ty)?;
        let mut handlers = Handlers::default();
        handlers.is_cleanup = is_cleanup;
        for &(is_filter, val) in clauses {
            let clause = match self.types.shape(val.ty) {
                _ if !is_filter => {
                    Clause::Catch(self.address(val).and_then(|address| self.type_number(address.0))?)
                }
                Some(Shape::Array(Ty::Pointer(..), _)) => Clause::Filter(
                    self.values(val).into_iter().map(|ty| self.type_number(ty)).collect::<Result<_>>()?,
                ),
                _ => return Err(self.types.wrong_kind("an array of pointers", val.ty)),
            };
            handlers.clauses.push(clause);
        }
        if clauses.is_empty() && !is_cleanup {
            return Err(Error::new("a `landingpad` needs a clause, or `cleanup`"));
        }
        let caught = [self.module.layout.pointer, Type::I32].map(|ty| self.func.new_value(ty));
        let pad = Pad { caught, handlers: self.func.add_handlers(handlers), origin: self.origin, invokes: 0 };
        let is_first = self.block != self.func.entry() && self.func.first_inst(self.block).is_none();
        if !is_first || self.buffers.exceptions.pads.insert(self.block, pad).is_some() {
            return Err(Error::new(
                "only phis may come before a `landingpad` in its block, which cannot be the entry block",
            ));
        }
        Ok(self.gather(ty, &caught))
    }

    pub(crate) fn resume(&mut self, exception: Val) -> Result<()> {
        self.personality()?;
        self.check_exception_type(exception.ty)?;
        let values = self.values(exception);
        self.build().define(Op::Resume, &[], &values);
        self.unreachable();
        Ok(())
    }

    /// Gives each `invoke` its handlers and its own two blocks, once the edges have the arguments for phis.
    pub(super) fn connect_invokes(&mut self) -> Result<()> {
        let (func, Exceptions { invokes, pads, .. }) = (&mut *self.func, &mut self.buffers.exceptions);
        for &block in invokes.iter() {
            let (terminator, unwound) = (func.terminator(block), func.successor(block, 1));
            let Some(pad) = pads.get_mut(&func.edge_target(unwound)) else {
                return Err(func.error_at(terminator, "this unwinds to a block without a `landingpad`"));
            };
            let call = func.caught_call(block);
            let is_result = |&arg: &Value| call.is_some_and(|call| func.def_inst(arg) == Some(call));
            if func.edge_args(unwound).iter().any(is_result) {
                return Err(func.error_at(terminator, "a phi takes the result of this where it has thrown"));
            }
            pad.invokes += 1;
            func.set_head(terminator, Head::new(Op::CheckUnwind).with_aux(pad.handlers));
            let own = func.split_edge(unwound);
            for value in func.add_landing_pad(own, self.module.layout.pointer, pad.origin) {
                func.push_edge_arg(func.successor(own, 0), value);
            }
            func.split_edge(func.successor(block, 0));
        }
        for (&block, pad) in pads.iter() {
            if func.predecessor_count(block) != pad.invokes {
                return Err(Error::at(pad.origin, "only an exception may lead to a `landingpad`"));
            }
            pad.caught.iter().for_each(|&value| func.attach_param(block, value));
        }
        Ok(())
    }

    /// Turns each `invoke` of what cannot throw into a jump, and says whether there was one.
    pub(super) fn drop_idle_invokes(&mut self) -> bool {
        let (func, mut has_dropped) = (&mut *self.func, false);
        for &block in &self.buffers.exceptions.invokes {
            if func.caught_call(block).is_none() {
                func.keep_only_edge(func.successor(block, 0));
                has_dropped = true;
            }
        }
        has_dropped
    }
}
