//! The emitter: takes any computation, picks its lowering, and folds what constants make trivial.

use defuse_mir::{
    Block, Builder, Constant, Extension, Flags, FloatCond, Head, IntCond, Op, Position, SlotData, SlotKind,
    Type, Value,
};

use super::forms::{Passing, Shape};
use super::{Legalizer, Values};
use crate::fold::{self, Identity};

impl Legalizer<'_> {
    #[inline]
    pub(super) fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    #[inline]
    pub(super) fn builder(&mut self) -> Builder<'_> {
        Builder::new(self.func, self.position, self.origin)
    }

    pub(super) fn block(&self) -> Block {
        match self.position {
            Position::Before(inst) => self.func.block_of(inst),
            Position::End(block) => block,
        }
    }

    /// Adds an instruction that is known to be legal.
    pub(super) fn raw(&mut self, head: impl Into<Head>, ty: Type, args: &[Value]) -> Value {
        self.builder().compute(head, ty, args)
    }

    /// Emits any computation with one result.
    pub(super) fn compute(&mut self, head: impl Into<Head>, ty: Type, args: &[Value]) -> Value {
        let head = head.into();
        let from = self.ty(args[0]);
        if let Some(value) = self.simplify(head, ty, args) {
            return value;
        }
        // A condition that came from a register of zeros above it goes back to that register.
        let is_at_hand =
            head.op == Op::ZExt && from == Type::I1 && self.is_extended(args[0], Extension::Zero);
        if !is_at_hand && self.legal.selects(head.op, ty, from) {
            return self.raw(head, ty, args);
        }
        match head.op {
            Op::Copy => args[0],
            Op::SpaceCast => self.refuse(ty, "`addrspacecast` is not supported on this target".into()),
            Op::Freeze => self.freeze(args[0]),
            Op::Bitcast => self.bitcast(args[0], ty),
            Op::Join => self.join(args, ty),
            _ if ty.is_vector() || from.is_vector() => {
                self.in_vector_registers(head, ty, args).unwrap_or_else(|| self.vector_op(head, ty, args))
            }
            Op::Select if ty.is_float() => {
                let (a, b) = (self.float_bits(args[1]), self.float_bits(args[2]));
                let chosen = self.select(args[0], a, b);
                self.bitcast(chosen, ty)
            }
            _ if ty.is_float() || from.is_float() => self.float_op(head, ty, args),
            Op::ZExt | Op::SExt | Op::Trunc => self.convert_int(head, ty, args[0]),
            _ => match self.shape(if head.op == Op::Select { ty } else { from }) {
                Shape::Bool | Shape::Narrow => self.narrow_op(head, ty, args),
                Shape::Wide => self.wide_op(head, ty, args),
                _ => None,
            }
            .unwrap_or_else(|| self.expand(head, ty, args)),
        }
    }

    /// Emits any computation with two results.
    pub(super) fn compute_two(&mut self, op: Op, args: &[Value]) -> [Value; 2] {
        let ty = self.ty(args[0]);
        let is_pair = matches!(op, Op::AddPair | Op::SubPair | Op::UMulPair | Op::SMulPair);
        let types = [ty, if is_pair { ty } else { ty.with_lane(Type::I1) }];
        if ty.is_vector() {
            self.vector_op_two(op, types, args)
        } else if self.legal.allows(op, ty) && (args.len() > 2 || !args.iter().any(|&arg| self.is_zero(arg)))
        {
            self.builder().compute_two(op, types, args)
        } else {
            self.expand_two(op, args)
        }
    }

    fn simplify(&mut self, head: Head, ty: Type, args: &[Value]) -> Option<Value> {
        let (op, from) = (head.op, self.ty(args[0]));
        let first = self.func.as_bits(args[0]);
        if op == Op::Select {
            return first.map(|bit| args[2 - bit as usize]).or((args[1] == args[2]).then_some(args[1]));
        }
        if ty.is_vector() || ty.bits() > 64 {
            return None;
        }
        let bits = match (args, first, args.get(1).and_then(|&second| self.func.as_bits(second))) {
            ([_], Some(a), _) => fold::unary(op, head.code, from, ty, a)?,
            ([_, _], Some(a), Some(b)) if op == Op::ICmp => {
                fold::compare(IntCond::from_code(head.code), from, a, b).into()
            }
            ([_, _], Some(a), Some(b)) => fold::binary(op, ty, a, b)?,
            ([_, _], Some(0), None) if matches!(op, Op::Shl | Op::LShr | Op::AShr) => 0,
            (&[a, b], Some(_), None) if op.is_commutative() && ty.is_int() => {
                return Some(self.compute(
                    head.with_flags(head.flags - Flags::BASED - Flags::IN_BOUNDS),
                    ty,
                    &[b, a],
                ));
            }
            (&[a, _], None, Some(b)) => match fold::identity(op, ty, b)? {
                Identity::Left => return Some(a),
                Identity::Constant(bits) => bits,
            },
            _ => return None,
        };
        Some(self.func.constant(ty, Constant::Bits(bits)))
    }

    pub(super) fn is_zero(&self, value: Value) -> bool {
        self.func.as_bits(value) == Some(0)
    }

    /// The constant of type `ty` whose low `count` bits are set.
    pub(super) fn low_mask(&mut self, ty: Type, count: u32) -> Value {
        let mut words: smallvec::SmallVec<[u64; 2]> = smallvec::smallvec![u64::MAX; count as usize / 64];
        words.push((1 << (count % 64)) - 1);
        self.func.int_from_words(ty, &words)
    }

    /// The constant of type `ty` with only bit number `index` set.
    pub(super) fn single_bit(&mut self, ty: Type, index: u32) -> Value {
        let mut words: smallvec::SmallVec<[u64; 2]> = smallvec::smallvec![0; index as usize / 64];
        words.push(1 << (index % 64));
        self.func.int_from_words(ty, &words)
    }

    pub(super) fn unary(&mut self, head: impl Into<Head>, a: Value) -> Value {
        self.compute(head, self.ty(a), &[a])
    }

    pub(super) fn binary(&mut self, head: impl Into<Head>, a: Value, b: Value) -> Value {
        self.compute(head, self.ty(a), &[a, b])
    }

    pub(super) fn binary_imm(&mut self, op: Op, a: Value, b: impl Into<i64>) -> Value {
        let b = self.func.int(self.ty(a), b.into());
        self.binary(op, a, b)
    }

    /// `a - b` for a constant `a`.
    pub(super) fn subtract_from(&mut self, a: impl Into<i64>, b: Value) -> Value {
        let a = self.func.int(self.ty(b), a.into());
        self.binary(Op::Sub, a, b)
    }

    /// `a | b` for operands that share no set bit.
    pub(super) fn merge(&mut self, a: Value, b: Value) -> Value {
        self.binary(Head::new(Op::Or).with_flags(Flags::DISJOINT), a, b)
    }

    /// All ones if `a` is negative, else zero.
    pub(super) fn sign_of(&mut self, a: Value) -> Value {
        self.binary_imm(Op::AShr, a, self.ty(a).bits() - 1)
    }

    pub(super) fn icmp(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        self.compute(Head::new(Op::ICmp).with_code(cond as u16), Type::I1, &[a, b])
    }

    pub(super) fn icmp_imm(&mut self, cond: IntCond, a: Value, b: i64) -> Value {
        let b = self.func.int(self.ty(a), b);
        self.icmp(cond, a, b)
    }

    pub(super) fn fcmp(&mut self, cond: FloatCond, a: Value, b: Value) -> Value {
        self.compute(Head::new(Op::FCmp).with_code(cond as u16), Type::I1, &[a, b])
    }

    pub(super) fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.compute(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    /// The integer `value` as `ty`: itself, truncated, or widened with its sign or else with zeros.
    pub(super) fn resize(&mut self, value: Value, ty: Type, extension: Extension) -> Value {
        match self.ty(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.compute(Op::Trunc, ty, &[value]),
            std::cmp::Ordering::Less if extension == Extension::Sign => self.compute(Op::SExt, ty, &[value]),
            std::cmp::Ordering::Less => self.compute(Op::ZExt, ty, &[value]),
        }
    }

    /// The address of a new stack slot.
    pub(super) fn temporary(&mut self, size: u64, align: u64) -> Value {
        let slot = self.func.frame.slots.push(SlotData::new(SlotKind::Local, size, align));
        self.func.constant(self.pointer, Constant::Slot(slot, 0))
    }

    /// Emits a loop that carries `initial`. The `body`, which holds no loop, gives the values for the
    /// next turn and whether to take it. Returns the last of those values.
    pub(super) fn repeat<const N: usize>(
        &mut self,
        initial: [Value; N],
        body: impl FnOnce(&mut Self, [Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let Position::Before(current) = self.position else { unreachable!("emitted loops do not nest") };
        let entering = self.flatten_all(&initial);
        let before = self.block();
        let header = self.func.add_block_after(before);
        let after = self.func.add_block_after(header);
        // The instructions after this one follow as the walk reaches them, so that many loops in one
        // block do not move them many times.
        self.func.move_successors(before, after);
        self.func.move_inst_with_records(current, Position::End(after));
        self.continuation = Some(after);
        self.position = Position::End(before);
        self.builder().jump(header, &entering);

        self.position = Position::End(header);
        let params: Values =
            entering.iter().map(|&part| self.func.add_param(header, self.ty(part))).collect();
        let mut params = params.into_iter();
        let carried =
            initial.map(|value| self.assemble(self.ty(value), Extension::None, Passing::Edge, &mut params));
        let (next, again) = body(self, carried);
        let repeating = self.flatten_all(&next);
        self.builder().branch(again, (header, &repeating), (after, &[]));
        self.position = Position::Before(current);
        next
    }

    fn flatten_all(&mut self, values: &[Value]) -> Values {
        let mut parts = Values::new();
        for &value in values {
            self.flatten(value, Extension::None, Passing::Edge, &mut parts);
        }
        parts
    }

    /// A value that is the same at each use. Later passes give every instruction one result, so all
    /// that must go is what lets them assume more: undefined constants and promises.
    fn freeze(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let mut parts = Values::new();
        self.flatten(value, Extension::None, Passing::Edge, &mut parts);
        for part in &mut parts {
            if self.func.is_undefined(*part) {
                *part = self.func.int(self.ty(*part), 0);
            } else if let Some(inst) = self.func.def_inst(*part) {
                self.func.set_flags(inst, Flags::empty());
            }
        }
        self.assemble(ty, Extension::None, Passing::Edge, &mut parts.into_iter())
    }
}
