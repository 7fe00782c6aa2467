//! Calls of functions, and of the intrinsics that are one MIR operation.

use std::borrow::Cow;
use std::fmt::Display;

use defuse_mir::{
    Block, CallFlags, CallInfo, Constant, Error, Flags, Head, Inst, MemFlags, Op, ParamRole, Result, Symbol,
    Type, Value,
};

use super::{Access, Body, GepFlags, Index, Val, Values};
use crate::ir::attributes::{Param, Prototype, Role};
use crate::ir::constant::Const;
use crate::ir::intrinsic::Intrinsic;
use crate::ir::types::Ty;

#[cold]
pub(super) fn wrong_arguments() -> Error {
    Error::new("the arguments or the result of this call do not fit the intrinsic")
}

/// What a call calls.
pub(crate) enum Callee<'a> {
    Address(Val),
    Intrinsic(Intrinsic),
    TargetIntrinsic(Symbol),
    Asm { template: Cow<'a, [u8]>, constraints: Cow<'a, [u8]> },
}

impl Body<'_> {
    /// The callee `@name`, whose address has the type `pointer` unless it is an intrinsic.
    pub(crate) fn named_callee(
        &mut self,
        name: &dyn Display,
        symbol: Option<Symbol>,
        intrinsic: Option<Intrinsic>,
        pointer: Ty,
    ) -> Result<Callee<'static>> {
        match (intrinsic, symbol) {
            (None, Some(symbol)) => self.constant(pointer, &Const::Address(symbol, 0)).map(Callee::Address),
            (None, None) => Err(Error::new(format!("use of undefined value `@{name}`"))),
            (Some(Intrinsic::Unknown), _) => Err(Error::new(format!(
                "the intrinsic `{name}` is unknown, or not supported for this target"
            ))),
            (Some(Intrinsic::Target), symbol) => {
                Ok(Callee::TargetIntrinsic(symbol.unwrap_or_else(|| self.module.import(&name.to_string()))))
            }
            (Some(intrinsic), _) => Ok(Callee::Intrinsic(intrinsic)),
        }
    }

    /// A call of `callee`, whose arguments `args` are as `prototype` describes them. Inline assembly
    /// may have `successors`.
    #[inline]
    pub(crate) fn call(
        &mut self,
        callee: Callee<'_>,
        fast_math: Flags,
        args: &[Val],
        prototype: &Prototype,
        successors: &[Block],
    ) -> Result<Val> {
        match callee {
            Callee::Address(address) => self.call_as(Op::Call, self.address(address)?.0, args, prototype),
            Callee::Intrinsic(intrinsic) => self.intrinsic(intrinsic, fast_math, args, prototype),
            Callee::TargetIntrinsic(symbol) => self.target_intrinsic(symbol, args, prototype),
            Callee::Asm { template, constraints } => {
                self.inline_asm(&template, &constraints, args, prototype, successors)
            }
        }
    }

    /// A call of the target's own intrinsic `symbol`.
    pub(crate) fn target_intrinsic(
        &mut self,
        symbol: Symbol,
        args: &[Val],
        prototype: &Prototype,
    ) -> Result<Val> {
        let callee = self.func.constant(self.module.layout.pointer, Constant::Symbol(symbol, 0));
        self.call_as(Op::Intrinsic, callee, args, prototype)
    }

    fn call_as(&mut self, op: Op, callee: Value, args: &[Val], prototype: &Prototype) -> Result<Val> {
        let (signature, mut flags) = (prototype.signature(self.types)?, prototype.flags);
        Self::check_operand_counts(signature.returns.len(), signature.params.len())?;
        // The attributes speak of the callee, but the call itself reads what it copies, perhaps from this frame.
        if signature.params.iter().any(|param| matches!(param.role, ParamRole::ByValue(_))) {
            flags -= CallFlags::NO_READ;
            flags.set(CallFlags::TAIL, flags.contains(CallFlags::MUST_TAIL));
        }
        self.func.frame.calls_returns_twice |= flags.contains(CallFlags::RETURNS_TWICE);
        let mut inputs = Values::new();
        inputs.push(callee);
        for &arg in args {
            self.append_values(arg, &mut inputs);
        }
        let aux = self.func.add_call_info(CallInfo::new(signature, flags));
        self.instruction(Head::new(op).with_aux(aux), prototype.result.ty, &inputs).map(|made| made.1)
    }

    /// Adds an instruction whose results stand for a value of type `result`, which may be `void`.
    #[inline]
    fn instruction(&mut self, head: Head, result: Ty, inputs: &[Value]) -> Result<(Inst, Val)> {
        let val = if result == Ty::Void {
            Val::VOID
        } else {
            self.make(result, |body, ty, _| body.func.new_value(ty))?
        };
        let results = self.values(val);
        Self::check_operand_counts(results.len(), inputs.len())?;
        Ok((self.build().define(head, &results, inputs), val))
    }

    /// Like [`Body::instruction`] on `args`, which the rules of MIR then check.
    pub(super) fn checked(&mut self, head: impl Into<Head>, result: Ty, args: &[Val]) -> Result<Val> {
        let inputs: Option<Values> = args.iter().map(|arg| arg.ty.single().map(|_| arg.value())).collect();
        let (inst, val) = self.instruction(head.into(), result, &inputs.ok_or_else(wrong_arguments)?)?;
        if defuse_mir::is_well_typed(self.module, self.func, inst) { Ok(val) } else { Err(wrong_arguments()) }
    }

    /// The number that `val` must be.
    pub(super) fn immediate(&self, val: Val) -> Result<u64> {
        val.ty.ints().and_then(|_| self.func.as_bits(val.value())).ok_or_else(wrong_arguments)
    }

    /// A call of `intrinsic` with the fast-math flags `flags`.
    pub(crate) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        flags: Flags,
        args: &[Val],
        prototype: &Prototype,
    ) -> Result<Val> {
        let result = prototype.result.ty;
        match (intrinsic, args) {
            (Intrinsic::Ignored, _) if result == Ty::Void => Ok(Val::VOID),
            (Intrinsic::Ignored, _) => self.constant(result, &Const::Undef),
            (Intrinsic::Identity, &[val, ..]) if val.ty == result => Ok(val),
            (Intrinsic::Plain(op, code), _) => {
                self.func.frame.calls_returns_twice |= op == Op::SetJump;
                self.checked(Head::new(op).with_code(code).with_flags(flags), result, args)
            }
            (Intrinsic::Promising(op, promise), &[val, is_promised]) => {
                let flags = if self.immediate(is_promised)? != 0 { promise } else { Flags::empty() };
                self.checked(Head::new(op).with_flags(flags), result, &[val])
            }
            (Intrinsic::OfFrame(op), &[depth]) => {
                let depth = u16::try_from(self.immediate(depth)?).map_err(|_| wrong_arguments())?;
                self.checked(Head::new(op).with_code(depth), result, &[])
            }
            (Intrinsic::Memory(op, is_inline), &[to, source, length, is_volatile]) => {
                let mut access = Access::PLAIN;
                access.flags.set(MemFlags::VOLATILE, self.immediate(is_volatile)? != 0);
                access.flags.set(MemFlags::INLINE, is_inline);
                let aux = self.describe_block(access, to, prototype.params[0].attributes.align_log2)?;
                match op {
                    Op::MemSet => self.types.expect(Ty::I8, source.ty)?,
                    _ => drop(self.describe_block(
                        access,
                        source,
                        prototype.params[1].attributes.align_log2,
                    )?),
                }
                self.checked(Head::new(op).with_aux(aux), result, &[to, source, length])
            }
            (Intrinsic::Lifetime(op), &[object] | &[_, object]) if result == Ty::Void => {
                let (object, _) = self.address(object)?;
                if self.func.as_slot(object).is_some_and(|(_, offset)| offset == 0) {
                    self.build().define(op, &[], &[object]);
                }
                Ok(Val::VOID)
            }
            (Intrinsic::Prefetch, &[address, writes, _, is_data]) if result == Ty::Void => {
                let head = Head::new(Op::Prefetch).with_code((self.immediate(writes)? != 0).into());
                if self.immediate(is_data)? != 0 {
                    self.checked(head, result, &[address])
                } else {
                    Ok(Val::VOID)
                }
            }
            (Intrinsic::MemberAccess(false), _) => {
                let (address, access) = self.member_access(args, prototype.params.first())?;
                self.load(result, address, access)
            }
            (Intrinsic::MemberAccess(true), [val, rest @ ..]) if result == Ty::Void => {
                let (address, access) = self.member_access(rest, prototype.params.get(1))?;
                self.store(*val, address, access).map(|()| Val::VOID)
            }
            (Intrinsic::Trap, _) => self.checked(Op::Trap, result, &[]),
            _ => self.expand_intrinsic(intrinsic, args, result)?.ok_or_else(wrong_arguments),
        }
    }

    /// The address and the access that the arguments of an [`Intrinsic::MemberAccess`] describe.
    fn member_access(&mut self, args: &[Val], base: Option<&Param>) -> Result<(Val, Access)> {
        use defuse_mir::Ordering::*;
        let (&[address, is_volatile, ordering, _, align, _, ref indices @ ..], Some(Role::PointsTo(pointee))) =
            (args, base.map(|param| param.attributes.role))
        else {
            return Err(wrong_arguments());
        };
        let orderings = [NotAtomic, Unordered, Relaxed, Acquire, Acquire, Release, AcqRel, SeqCst];
        let ordering = *orderings.get(self.immediate(ordering)? as usize).ok_or_else(wrong_arguments)?;
        let mut access =
            Access { align_log2: Some(self.immediate(align)?.min(32) as u8), ordering, ..Access::PLAIN };
        access.flags.set(MemFlags::VOLATILE, self.immediate(is_volatile)? != 0);
        let indices: Vec<Index> = indices.iter().copied().map(Index::Value).collect();
        Ok((self.element_address(GepFlags::default(), pointee, address, &indices)?, access))
    }

    /// Records the access of a copy or a fill to the memory at `address`.
    fn describe_block(&mut self, access: Access, address: Val, align_log2: Option<u8>) -> Result<u32> {
        let (_, space) = self.address(address)?;
        Ok(self.func.add_mem_info(Access { align_log2, ..access }.of(Type::I8, space)))
    }
}
