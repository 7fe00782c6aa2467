//! The records of instructions, other than calls. Operands become values in the order of the text.

use defuse_mir::{AtomicOp, Flags, FloatCond, Head, IntCond, MathFn, MemFlags, Op, Ordering, Result, Type};
use smallvec::SmallVec;

use super::codes::inst;
use super::constants::{Constant, cast_numbered, integer_operation};
use super::function::{BodyReader, Typed};
use super::globals::alignment;
use super::stream::{Operands, corrupt, item, signed};
use super::types::address_space;
use crate::ir::body::{Access, FAST_MATH, GepFlags, Index, PhiOperand, Val, Weights};
use crate::ir::constant::Cast;
use crate::ir::metadata::branch_weights;
use crate::ir::types::Ty;
use crate::ir::unsupported;

/// The flags that `bits` sets, given what each of them means from the lowest on.
#[inline]
fn flags<const N: usize>(bits: u64, meanings: [Flags; N]) -> Flags {
    (0..N).filter(|bit| bits >> bit & 1 != 0).map(|bit| meanings[bit]).collect()
}

pub(super) fn fast_math(bits: u64) -> Flags {
    let unused = Flags::empty();
    flags(
        bits,
        [
            FAST_MATH,
            Flags::NO_NANS,
            Flags::NO_INFS,
            Flags::NO_SIGNED_ZEROS,
            unused,
            Flags::CONTRACT,
            unused,
            Flags::REASSOC,
        ],
    )
}

fn ordering(number: u64) -> Result<Ordering> {
    use Ordering::*;
    item(&[Unordered, Relaxed, Acquire, Release, AcqRel, SeqCst], number.wrapping_sub(1), "an ordering")
        .copied()
}

fn member_path<'o>(operands: &Operands<'o>) -> Result<&'o [u64]> {
    { *operands }.next().map(|_| operands.0)
}

impl BodyReader<'_> {
    /// Reads an instruction, and returns its result.
    #[inline]
    pub(super) fn instruction(&mut self, code: u64, operands: &mut Operands<'_>) -> Result<Val> {
        match code {
            inst::LOAD | inst::ATOMIC_LOAD => {
                let (address, ty) = (self.typed_value(operands)?, self.ty(operands)?);
                let access = self.access(code == inst::ATOMIC_LOAD, operands)?;
                self.body.load(ty, address, access)
            }
            inst::STORE | inst::ATOMIC_STORE => {
                let (address, val) = (self.typed(operands)?, self.typed_value(operands)?);
                let (address, access) =
                    (self.value(address)?, self.access(code == inst::ATOMIC_STORE, operands)?);
                self.body.store(val, address, access).map(|()| Val::VOID)
            }
            inst::GEP => self.element_address(operands),
            inst::BRANCH => self.branch(operands).map(|()| Val::VOID),
            inst::COMPARE => self.comparison(operands),
            inst::PHI => self.phi(operands),
            inst::CALL => self.call(operands),
            inst::BINARY => self.binary(operands),
            inst::CAST => self.cast(operands),
            _ => self.rarer_instruction(code, operands),
        }
    }

    fn rarer_instruction(&mut self, code: u64, operands: &mut Operands<'_>) -> Result<Val> {
        match code {
            inst::SELECT => {
                let a = self.typed(operands)?;
                let (b, condition) = (self.of_type(a.ty, operands)?, self.typed_value(operands)?);
                let (a, b) = (self.value(a)?, self.value(b)?);
                self.body.select(fast_math(operands.optional()), condition, a, b)
            }
            inst::RET => {
                let val = if operands.0.is_empty() { Val::VOID } else { self.typed_value(operands)? };
                self.reader.types.expect(self.result, val.ty)?;
                self.body.ret(val).map(|()| Val::VOID)
            }
            inst::UNREACHABLE => {
                self.body.unreachable();
                Ok(Val::VOID)
            }
            inst::SWITCH => self.switch(operands).map(|()| Val::VOID),
            inst::CALL_BRANCH => self.call_and_branch(operands),
            inst::INDIRECT_BRANCH => {
                let address = self.type_and_value(operands)?;
                let targets: Vec<_> =
                    operands.0.iter().map(|&number| self.block(number)).collect::<Result<_>>()?;
                self.body.jump_indirect(address, &targets, &self.weights()).map(|()| Val::VOID)
            }
            inst::ALLOCA => self.alloca(operands),
            inst::UNARY => {
                let val = self.typed_value(operands)?;
                item(&[Op::FNeg], operands.next()?, "an operation").and_then(|&op| {
                    self.body.arithmetic(
                        Head::new(op).with_flags(fast_math(operands.optional())),
                        true,
                        [val],
                    )
                })
            }
            inst::FREEZE => self.typed_value(operands).map(|val| self.body.freeze(val)),
            inst::EXTRACT_ELEMENT => {
                let (vector, index) = (self.typed_value(operands)?, self.typed_value(operands)?);
                self.body.extract_element(vector, index)
            }
            inst::INSERT_ELEMENT => {
                let vector = self.typed_value(operands)?;
                let (lane, index) =
                    (self.value_of_type(vector.ty.lane(), operands)?, self.typed_value(operands)?);
                self.body.insert_element(vector, lane, index)
            }
            inst::SHUFFLE => {
                let ([a, b], mask) = (self.operand_pair(operands)?, self.typed_value(operands)?);
                self.body.shuffle(a, b, mask)
            }
            inst::EXTRACT_VALUE => {
                let aggregate = self.typed_value(operands)?;
                self.body.extract_value(aggregate, member_path(operands)?)
            }
            inst::INSERT_VALUE => {
                let (aggregate, member) = (self.typed_value(operands)?, self.typed_value(operands)?);
                self.body.insert_value(aggregate, member, member_path(operands)?)
            }
            inst::ATOMIC_UPDATE => self.atomic_update(operands),
            inst::COMPARE_EXCHANGE => {
                let (address, [expected, new]) = (self.typed_value(operands)?, self.operand_pair(operands)?);
                let [is_volatile, on_success, scope, on_failure, _is_weak, align] = operands.array()?;
                let access =
                    self.synchronized(self.plain_access(align, is_volatile)?, [on_success, scope])?;
                self.body.compare_exchange([address, expected, new], access, ordering(on_failure)?)
            }
            inst::FENCE => {
                self.body.fence(self.synchronized(Access::PLAIN, operands.array()?)?);
                Ok(Val::VOID)
            }
            inst::VA_ARG => {
                let (list, ty) = (self.type_and_value(operands)?, self.ty(operands)?);
                self.body.va_arg(list, ty)
            }
            inst::INVOKE => self.invoke(operands),
            inst::LANDING_PAD => {
                let (ty, [is_cleanup, count]) = (self.ty(operands)?, operands.array()?);
                let clauses = (0..count).map(|_| Ok((operands.next()? != 0, self.typed_value(operands)?)));
                let clauses: Vec<_> = clauses.collect::<Result<_>>()?;
                self.body.landing_pad(ty, is_cleanup != 0, &clauses)
            }
            inst::RESUME => {
                self.typed_value(operands).and_then(|val| self.body.resume(val)).map(|()| Val::VOID)
            }
            inst::CATCH_SWITCH => Err(unsupported("`catchswitch`")),
            inst::CATCH_PAD => Err(unsupported("`catchpad`")),
            inst::CATCH_RET => Err(unsupported("`catchret`")),
            inst::CLEANUP_PAD => Err(unsupported("`cleanuppad`")),
            inst::CLEANUP_RET => Err(unsupported("`cleanupret`")),
            _ => Err(corrupt("an instruction is of an unknown kind")),
        }
    }

    /// An operand that always states its type, and before itself.
    fn type_and_value(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        self.ty(operands).and_then(|ty| self.value_of_type(ty, operands))
    }

    #[inline]
    fn operand_pair(&mut self, operands: &mut Operands<'_>) -> Result<[Val; 2]> {
        let a = self.typed_value(operands)?;
        Ok([a, self.value_of_type(a.ty, operands)?])
    }

    #[inline]
    fn weights(&self) -> Weights {
        self.attached
            .profile
            .map_or_else(Weights::new, |node| branch_weights(self.reader.metadata.fields(node)))
    }

    #[inline]
    fn plain_access(&self, align: u64, is_volatile: u64) -> Result<Access> {
        let mut access = Access { align_log2: alignment(align)?, tag: self.attached.tag, ..Access::PLAIN };
        access.flags.set(MemFlags::VOLATILE, is_volatile != 0);
        access.flags.set(MemFlags::INVARIANT, self.attached.is_invariant);
        Ok(access)
    }

    fn synchronized(&self, access: Access, [order, scope]: [u64; 2]) -> Result<Access> {
        let flags = access.flags | *item(&self.reader.sync_scopes, scope, "a scope of synchronisation")?;
        Ok(Access { flags, ordering: ordering(order)?, ..access })
    }

    /// What follows the operands of a load or a store.
    #[inline]
    fn access(&self, is_atomic: bool, operands: &mut Operands<'_>) -> Result<Access> {
        let [align, is_volatile] = operands.array()?;
        let access = self.plain_access(align, is_volatile)?;
        if is_atomic { self.synchronized(access, operands.array()?) } else { Ok(access) }
    }

    fn atomic_update(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        #[rustfmt::skip]
        const NAMES: [&str; 21] = [
            "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub",
            "fmax", "fmin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum",
        ];
        let (address, val) = (self.typed_value(operands)?, self.typed_value(operands)?);
        let [number, is_volatile, order, scope, align] = operands.array()?;
        let name = item(&NAMES, number, "an operation")?;
        let update = AtomicOp::from_name(name).ok_or_else(|| unsupported(format_args!("`{name}`")))?;
        let access = self.synchronized(self.plain_access(align, is_volatile)?, [order, scope])?;
        self.body.atomic_update(update, address, val, access)
    }

    fn binary(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        let args = self.operand_pair(operands)?;
        let (op, bits) = (integer_operation(operands.next()?)?, operands.optional());
        if args[0].ty.floats().is_some() {
            let head = match op {
                Op::Add => Head::new(Op::FAdd),
                Op::Sub => Head::new(Op::FSub),
                Op::Mul => Head::new(Op::FMul),
                Op::SDiv => Head::new(Op::FDiv),
                Op::SRem => Head::new(Op::Math).with_code(MathFn::Fmod as u16),
                _ => return Err(self.reader.types.wrong_kind("integers", args[0].ty)),
            };
            let result = self.body.arithmetic(head.with_flags(fast_math(bits)), true, args);
            self.attached.accuracy.inspect(|&node| self.body.allow_error(self.reader.metadata.fields(node)));
            return result;
        }
        let flags = match op {
            Op::Add | Op::Sub | Op::Mul | Op::Shl => flags(bits, [Flags::NUW, Flags::NSW]),
            Op::UDiv | Op::SDiv | Op::LShr | Op::AShr => flags(bits, [Flags::EXACT]),
            Op::Or => flags(bits, [Flags::DISJOINT]),
            _ => Flags::empty(),
        };
        self.body.arithmetic(Head::new(op).with_flags(flags), false, args)
    }

    fn comparison(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        use IntCond::*;
        const FIRST_OF_INTEGERS: u64 = 32;
        let [a, b] = self.operand_pair(operands)?;
        let head = match operands.next()? {
            // MIR numbers these as LLVM does.
            cond if cond <= FloatCond::True as u64 => {
                Head::new(Op::FCmp).with_code(cond as u16).with_flags(fast_math(operands.optional()))
            }
            cond => {
                let conds = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
                Head::new(Op::ICmp).with_code(*item(
                    &conds,
                    cond.wrapping_sub(FIRST_OF_INTEGERS),
                    "a comparison",
                )? as u16)
            }
        };
        self.body.compare(head, a, b)
    }

    fn cast(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        let (val, to) = (self.typed_value(operands)?, self.ty(operands)?);
        let (cast, bits) = (cast_numbered(operands.next()?)?, operands.optional());
        let flags = match cast {
            Cast::Numeric(Op::Trunc) => flags(bits, [Flags::NUW, Flags::NSW]),
            Cast::Numeric(Op::ZExt | Op::UToF) => flags(bits, [Flags::NON_NEGATIVE]),
            Cast::Numeric(Op::FTrunc | Op::FExt) => fast_math(bits),
            _ => Flags::empty(),
        };
        self.body.cast(cast, flags, val, to)
    }

    fn phi(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        let ty = self.ty(operands)?;
        let result = self.body.start_phi(ty)?;
        // An odd operand at the end has flags.
        for entry in operands.0.chunks_exact(2) {
            let id = self.relative(signed(entry[0]));
            let operand = if self.is_local(id) {
                PhiOperand::Local(self.local(id)?)
            } else {
                PhiOperand::Constant(self.value(Typed { id, ty })?)
            };
            let source = self.block(entry[1])?;
            self.body.add_incoming(ty, operand, source, self.body.origin)?;
        }
        self.body.end_phi();
        Ok(result)
    }

    fn element_address(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        let bits = operands.next()?;
        // The first promise implies the second, which text then leaves out.
        let promises = GepFlags {
            in_bounds: bits & 1 != 0,
            no_signed_wrap: bits & 3 == 2,
            no_unsigned_wrap: bits & 4 != 0,
        };
        let (pointee, base) = (self.ty(operands)?, self.typed_value(operands)?);
        let mut indices = SmallVec::<[Index; 4]>::new();
        while !operands.0.is_empty() {
            let index = self.typed(operands)?;
            indices.push(match self.constant_at(index.id).and_then(Constant::small_int) {
                Some(known) => Index::Known(known),
                None => Index::Value(self.value(index)?),
            });
        }
        self.body.element_address(promises, pointee, base, &indices)
    }

    fn alloca(&mut self, operands: &mut Operands<'_>) -> Result<Val> {
        const IN_ALLOCA: u64 = 1 << 5;
        const SWIFT_ERROR: u64 = 1 << 7;
        let (ty, count_ty) = (self.ty(operands)?, self.ty(operands)?);
        let [id, packed] = operands.array()?;
        if packed & (IN_ALLOCA | SWIFT_ERROR) != 0 {
            return Err(unsupported(if packed & IN_ALLOCA != 0 { "`inalloca`" } else { "`swifterror`" }));
        }
        let align_log2 = alignment(packed & 31 | (packed >> 8 & 7) << 5)?;
        let space = address_space(operands.0.first().copied().unwrap_or(self.reader.stack_space))?;
        let is_single = count_ty == Ty::Number(Type::I32)
            && self.constant_at(id).and_then(Constant::small_int) == Some(1);
        let count = (!is_single).then(|| self.value(Typed { id, ty: count_ty })).transpose()?;
        self.body.alloca(ty, count, align_log2, space)
    }

    fn branch(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        if let [target] = *operands.0 {
            return self.block(target).map(|target| self.body.jump(target));
        }
        let ([if_true, if_false], condition) = (operands.array()?, self.value_of_type(Ty::I1, operands)?);
        let targets = [self.block(if_true)?, self.block(if_false)?];
        self.body.branch(condition, targets, &self.weights())
    }

    fn switch(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let (val, default) = (self.type_and_value(operands)?, self.block(operands.next()?)?);
        let arm = |arm: &[u64]| Ok((self.constant(arm[0], val.ty)?, self.block(arm[1])?));
        let arms: Vec<_> = operands.0.chunks_exact(2).map(arm).collect::<Result<_>>()?;
        self.body.switch(val, default, &arms, &self.weights())
    }
}
