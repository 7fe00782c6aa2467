//! The syntax of calls.

use defuse_mir::{Block, CallFlags, Error, Result};

use super::at;
use super::cursor::Name;
use super::function::BodyParser;
use crate::ir::attributes::{Param, Prototype};
use crate::ir::body::{Callee, FAST_MATH, Val};
use crate::ir::intrinsic::Intrinsic;
use crate::ir::types::{FunctionType, Ty};
use crate::ir::unsupported;

/// How a call ends its block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    None,
    Branch,
    Unwind,
}

impl<'a, 'r> BodyParser<'a, 'r> {
    /// Reads a call, from `tail` or `call` on.
    pub(super) fn call(&mut self) -> Result<Val> {
        let mut flags = CallFlags::empty();
        if self.eat_word("tail") {
            flags = CallFlags::TAIL;
        } else if self.eat_word("musttail") {
            flags = CallFlags::TAIL | CallFlags::MUST_TAIL;
        } else {
            self.eat_word("notail");
        }
        self.expect_word("call")?;
        self.call_from_flags(flags, Ending::None)
    }

    /// Reads what follows `callbr`.
    pub(super) fn call_and_branch(&mut self) -> Result<Val> {
        self.call_from_flags(CallFlags::empty(), Ending::Branch)
    }

    /// Reads what follows `invoke`.
    pub(super) fn invoke(&mut self) -> Result<Val> {
        self.call_from_flags(CallFlags::empty(), Ending::Unwind)
    }

    /// Where an `invoke` returns to, and where it unwinds to.
    fn unwind_targets(&mut self) -> Result<Vec<Block>> {
        self.expect_word("to")?;
        let returned = self.block_operand()?;
        self.expect_word("unwind")?;
        Ok(vec![returned, self.block_operand()?])
    }

    /// Where a `callbr` falls through to, and then where it may jump.
    fn branch_targets(&mut self) -> Result<Vec<Block>> {
        self.expect_word("to")?;
        let mut targets = vec![self.block_operand()?];
        self.expect(b'[')?;
        while self.has_item(targets.len() == 1, b']')? {
            targets.push(self.block_operand()?);
        }
        Ok(targets)
    }

    #[inline]
    fn call_from_flags(&mut self, mut flags: CallFlags, ending: Ending) -> Result<Val> {
        let (fast_math, conv) = (self.flags(FAST_MATH), self.calling_convention()?);
        let (attributes, space, mut ty) = (self.param_attributes()?, self.address_space()?, self.ty()?);
        let stated_type = (ty == Ty::Function).then(|| std::mem::take(&mut self.function_type));
        ty = stated_type.as_ref().and_then(|stated| stated.result).unwrap_or(ty);
        let (callee, declared) = self.callee(space.unwrap_or(0))?;

        let is_ignored = matches!(callee, Callee::Intrinsic(Intrinsic::Ignored));
        self.arguments(is_ignored)?;
        let fixed_params = match stated_type.filter(|_| !is_ignored) {
            Some(stated) => self.check_arguments(&stated)?,
            None => None,
        };
        flags |= self.call_attributes()?;
        if self.peek() == b'[' {
            if !is_ignored {
                return Err(unsupported("an operand bundle").or_at(self.origin()));
            }
            self.skip_item()?;
        }

        if ending == Ending::Branch && !matches!(callee, Callee::Asm { .. }) {
            return Err(unsupported("`callbr` of anything but inline assembly"));
        }
        let successors = match ending {
            Ending::None => Vec::new(),
            Ending::Branch => self.branch_targets()?,
            Ending::Unwind => self.unwind_targets()?,
        };
        let (prototype, args) = (&mut self.call.prototype, &self.call.args);
        (prototype.conv, prototype.flags, prototype.fixed_params) = (conv, flags, fixed_params);
        prototype.result = Param { ty, attributes };
        if let Some(declared) = declared {
            prototype.inherit(declared);
        }
        if ending == Ending::Unwind {
            return self.body.invoke(callee, args, prototype, [successors[0], successors[1]]);
        }
        self.body.call(callee, fast_math, args, prototype, &successors)
    }

    /// The callee, and its declaration if it has one.
    fn callee(&mut self, space: u8) -> Result<(Callee<'a>, Option<&'r Prototype>)> {
        let (start, reader) = (self.cursor, self.reader);
        let pointer = reader.types.pointer_in(space);
        if self.eat_word("asm") {
            while ["sideeffect", "alignstack", "inteldialect", "unwind"]
                .iter()
                .any(|word| self.eat_word(word))
            {}
            let template = self.string()?;
            self.expect(b',')?;
            return Ok((Callee::Asm { template, constraints: self.string()? }, None));
        }
        if self.peek() != b'@' {
            return Ok((Callee::Address(self.value(pointer)?), None));
        }
        let name = self.name(b'@')?;
        let global = reader.globals.get(&name);
        // An intrinsic needs no declaration.
        let intrinsic = match (global, &name) {
            (Some(global), _) => global.intrinsic,
            (None, Name::Text(text)) => Intrinsic::named(text, &reader.intrinsic_prefix),
            (None, Name::Number(_)) => None,
        };
        let callee =
            self.body.named_callee(&name, global.and_then(|global| global.symbol), intrinsic, pointer);
        let callee = callee.map_err(at(start.origin()))?;
        Ok((callee, global.and_then(|global| global.prototype.as_deref())))
    }

    /// Reads the arguments into the call's buffers, or skips them if they `are_ignored`.
    fn arguments(&mut self, are_ignored: bool) -> Result<()> {
        self.call.args.clear();
        self.call.prototype.params.clear();
        if are_ignored && self.peek() == b'(' {
            return self.skip_item();
        }
        self.expect(b'(')?;
        while self.parser.has_item(self.call.args.is_empty(), b')')? {
            if self.peek() == b'.' {
                return Err(unsupported("passing on the variadic arguments").or_at(self.origin()));
            }
            let (ty, attributes) = (self.ty()?, self.param_attributes()?);
            let val = self.value(ty)?;
            self.call.args.push(val);
            self.call.prototype.params.push(Param { ty, attributes });
        }
        Ok(())
    }

    /// Checks the arguments against the function type that the call states. If that is variadic,
    /// returns the number of its parameters.
    fn check_arguments(&self, stated: &FunctionType) -> Result<Option<usize>> {
        let (wanted, given) = (stated.params.len(), self.call.args.len());
        if given < wanted || (given > wanted && !stated.is_variadic) {
            return Err(Error::new(format!(
                "the function takes {wanted} arguments, but the call has {given}"
            )));
        }
        for (&ty, arg) in stated.params.iter().zip(&self.call.args) {
            self.reader.types.expect(ty, arg.ty)?;
        }
        Ok(stated.is_variadic.then_some(wanted))
    }
}
