//! The records of calls.

use defuse_mir::{CallConv, CallFlags, Flags, Result};

use super::codes::constant;
use super::constants::{Constant, Form};
use super::function::BodyReader;
use super::instructions::fast_math;
use super::stream::{Operands, bytes_of, corrupt};
use crate::ir::attributes::{FunctionAttributes, Param, ParamAttributes, Prototype};
use crate::ir::body::{Callee, Val};
use crate::ir::intrinsic::Intrinsic;
use crate::ir::{Excerpt, unsupported};

/// The bits around a call's convention.
const TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;
const HAS_FAST_MATH: u64 = 1 << 17;

/// How a call ends its block, with the numbers of the blocks that it leads to.
#[derive(Clone, Copy)]
enum Ending<'t> {
    None,
    Branch(&'t [u64]),
    Unwind([u64; 2]),
}

impl<'r> BodyReader<'r> {
    pub(super) fn call(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        let head @ [_, marks] = operands.array()?;
        let flags = if marks & HAS_FAST_MATH != 0 { fast_math(operands.next()?) } else { Flags::empty() };
        self.call_from_type(head, flags, Ending::None, operands)
    }

    pub(super) fn call_and_branch(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        let head = operands.array()?;
        let targets = [operands.take(1)?, operands.counted()?].concat();
        self.call_from_type(head, Flags::empty(), Ending::Branch(&targets), operands)
    }

    pub(super) fn invoke(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        let [list, conv, returned, unwound] = operands.array()?;
        self.call_from_type(
            [list, (conv & 0x3ff) << 1],
            Flags::empty(),
            Ending::Unwind([returned, unwound]),
            operands,
        )
    }

    /// Reads a call from its function type on. It has the list of attributes `list`.
    fn call_from_type(
        &mut self,
        [list, marks]: [u64; 2],
        fast_math: Flags,
        ending: Ending<'_>,
        operands: &mut Operands<'_>,
    ) -> Result<Val> {
        let reader = self.reader;
        let (stated, result) = reader.type_table.function(operands.next()?)?;
        let (callee, declared) = self.callee(operands)?;
        let param = |ty| Param { ty, attributes: ParamAttributes::default() };
        self.tables.args.clear();
        self.tables.prototype.params.clear();
        let has_bundle = std::mem::take(&mut self.has_bundle);
        let is_ignored = matches!(callee, Callee::Intrinsic(Intrinsic::Ignored));
        if !is_ignored {
            let mut fixed = stated.params.iter();
            while fixed.len() != 0 || (stated.is_variadic && !operands.0.is_empty()) {
                let val = match fixed.next() {
                    // Metadata is numbered apart from the values.
                    Some(&ty) if ty.single().is_none() => {
                        reader.types.flatten(ty).and_then(|_| self.value_of_type(ty, operands))
                    }
                    Some(&ty) => self.value_of_type(ty, operands),
                    None => self.typed_value(operands),
                }?;
                self.tables.args.push(val);
                self.tables.prototype.params.push(param(val.ty));
            }
            if !operands.0.is_empty() {
                return Err(corrupt("a call has too many arguments"));
            }
            if marks & MUST_TAIL != 0 && self.is_variadic {
                return Err(unsupported("passing on the variadic arguments"));
            }
            if has_bundle {
                return Err(unsupported("an operand bundle"));
            }
        }
        let targets = if let Ending::Branch(targets) = ending { targets } else { &[] };
        if !targets.is_empty() && !matches!(callee, Callee::Asm { .. }) {
            return Err(unsupported("`callbr` of anything but inline assembly"));
        }
        let successors: Vec<_> = targets.iter().map(|&number| self.block(number)).collect::<Result<_>>()?;
        let invoked = match ending {
            Ending::Unwind([returned, unwound]) => Some([self.block(returned)?, self.block(unwound)?]),
            _ => None,
        };
        let prototype = &mut self.tables.prototype;
        prototype.result = param(result);
        prototype.conv = CallConv((marks >> 1 & 0x3ff) as u16);
        prototype.fixed_params = (stated.is_variadic && !is_ignored).then_some(stated.params.len());
        prototype.flags = reader
            .attributes
            .apply(list, prototype)?
            .map_or(CallFlags::empty(), FunctionAttributes::for_call);
        prototype.flags.set(CallFlags::TAIL, marks & (TAIL | MUST_TAIL) != 0);
        prototype.flags.set(CallFlags::MUST_TAIL, marks & MUST_TAIL != 0);
        if let Some(declared) = declared {
            prototype.inherit(declared);
        }
        if let Some(targets) = invoked {
            return self.body.invoke(callee, &self.tables.args, prototype, targets);
        }
        self.body.call(callee, fast_math, &self.tables.args, prototype, &successors)
    }

    /// The callee, and its declaration if it has one.
    fn callee(&mut self, operands: &mut Operands<'_>) -> Result<(Callee<'static>, Option<&'r Prototype>)> {
        let callee = self.typed(operands)?;
        if let Some((global, name)) = self.reader.globals.get(callee.id as usize) {
            let named = self.body.named_callee(&Excerpt(name), global.symbol, global.intrinsic, callee.ty)?;
            return Ok((named, global.prototype.as_deref()));
        }
        if let Some(Constant { form: Form::Record(constant::ASM, operands), .. }) =
            self.constant_at(callee.id)
        {
            let mut operands = Operands(operands);
            let [_type, _flags] = operands.array()?;
            let (template, constraints) = (bytes_of(operands.counted()?), bytes_of(operands.counted()?));
            return Ok((Callee::Asm { template: template.into(), constraints: constraints.into() }, None));
        }
        Ok((Callee::Address(self.value(callee)?), None))
    }
}
