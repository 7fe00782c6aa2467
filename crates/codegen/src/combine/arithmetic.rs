//! Sums and products, above all those that make addresses.

use defuse_mir::{Constant, Flags, Head, Inst, Op, Value};

use super::{Combiner, Rewrite};

/// Offsets below this fold into the accesses of most machines, so they are worth adding up even if
/// the smaller one stays in use.
const SMALL_OFFSET: u64 = 256;

impl Combiner<'_, '_> {
    /// The two terms, if `value` adds a constant to something.
    pub(super) fn constant_term(&self, value: Value) -> Option<(Value, u64)> {
        self.with_constant(value, Op::Add).or_else(|| {
            let or = self.func.defined_by(value, Op::Or).filter(|_| !self.is_legal)?;
            self.with_constant(value, Op::Or).filter(|_| self.func.flags(or).contains(Flags::DISJOINT))
        })
    }

    pub(super) fn add_constant(&mut self, inst: Inst, a: Value, c: u64) -> Option<Rewrite> {
        let ty = self.func.ty(a);
        if matches!(self.func.as_constant(a), Some(Constant::Symbol(..) | Constant::Slot(..))) {
            return Some(Rewrite::To(self.func.before(inst).offset_address(a, ty.sign_extend(c))));
        }
        let (base, inner) = self.constant_term(a)?;
        let sum = inner.wrapping_add(c);
        let shared = self.func.flags(inst) & self.func.flags(self.func.def_inst(a)?);
        let is_address = self.func.flags(inst).contains(Flags::BASED);
        let is_near = |offset: u64| ty.sign_extend(offset).unsigned_abs() < SMALL_OFFSET;
        if !(self.has_one_use(a) || is_address && (is_near(sum) || is_near(inner)) || sum & ty.mask() == 0) {
            return None;
        }
        self.rewrite_imm(
            inst,
            Head::new(Op::Add).with_flags(shared & (Flags::BASED | Flags::IN_BOUNDS)),
            base,
            sum,
        )
    }

    /// `x`, if `value` is `0 - x`.
    fn negated(&self, value: Value) -> Option<Value> {
        let [zero, x] = self.func.first_args(self.func.defined_by(value, Op::Sub)?);
        (self.func.as_bits(zero) == Some(0)).then_some(x)
    }

    /// Whether `value` is computed for the current instruction alone, and as often.
    fn is_private(&self, value: Value) -> bool {
        self.has_one_use(value) && self.func.def_block(value) == Some(self.func.block_of(self.current))
    }

    /// The operation, input and constant, if `value` scales something.
    fn scaled(&self, value: Value) -> Option<(Op, Value, u64)> {
        let shift = self.shifted(value, Op::Shl).map(|(x, by)| (Op::Shl, x, by.into()));
        shift.or_else(|| self.with_constant(value, Op::Mul).map(|(x, by)| (Op::Mul, x, by)))
    }

    pub(super) fn add(&mut self, inst: Inst, a: Value, b: Value) -> Option<Rewrite> {
        if self.legal.is_checked_on_load && self.func.ty(a) == self.cx.module.layout.pointer {
            return None;
        }
        for (kept, other) in [(a, b), (b, a)] {
            if let Some(x) = self.negated(other).filter(|_| self.is_private(other)) {
                return self.rewrite(inst, Op::Sub, &[kept, x]);
            }
        }
        let scaled = self.scaled(b).filter(|_| self.is_private(b));
        if let Some((op, index, by)) = scaled
            && let Some(x) = self.negated(index).filter(|_| self.is_private(index))
        {
            let distance = self.binary_imm(op, x, by);
            return self.rewrite(inst, Op::Sub, &[a, distance]);
        }
        if !self.func.flags(inst).contains(Flags::BASED) {
            return None;
        }
        // A constant moves to the outside of an address, where an access can fold it.
        let private_term = |value| self.constant_term(value).filter(|_| self.is_private(value));
        let (base, index, offset) = if let Some((base, offset)) = private_term(a) {
            self.func.flags(self.func.def_inst(a)?).contains(Flags::BASED).then_some((base, b, offset))?
        } else if let Some((index, offset)) = private_term(b) {
            (a, index, offset)
        } else {
            let (op, index, by) = scaled?;
            let (index, offset) = private_term(index)?;
            let offset = crate::fold::binary(op, self.func.ty(a), offset, by)?;
            (a, self.binary_imm(op, index, by), offset)
        };
        let based = Head::new(Op::Add).with_flags(Flags::BASED);
        let sum = self.binary(based, base, index);
        self.cx.count("combine.offsets-moved");
        self.rewrite_imm(inst, based, sum, offset)
    }

    pub(super) fn subtract(&mut self, inst: Inst, a: Value, b: Value) -> Option<Rewrite> {
        if let Some(c) = self.func.as_bits(b) {
            return self.rewrite_imm(inst, Op::Add, a, c.wrapping_neg());
        }
        if let Some(x) = self.negated(b) {
            return self.rewrite(inst, Op::Add, &[a, x]);
        }
        match self.func.first_args(self.func.defined_by(a, Op::Add)?) {
            [same, other] | [other, same] if same == b => Some(Rewrite::To(other)),
            _ => None,
        }
    }

    pub(super) fn multiply(&mut self, inst: Inst, a: Value, c: u64) -> Option<Rewrite> {
        let ty = self.func.ty(a);
        let negative = c.wrapping_neg() & ty.mask();
        if c.is_power_of_two() {
            let flags = self.func.flags(inst) & Flags::NUW;
            return self.rewrite_imm(inst, Head::new(Op::Shl).with_flags(flags), a, c.ilog2());
        }
        if let Some((op, x, by)) = self.scaled(a).filter(|_| self.is_private(a)) {
            return self.rewrite_imm(inst, Op::Mul, x, crate::fold::binary(op, ty, c, by)?);
        }
        if negative.is_power_of_two() {
            let (zero, size) = (self.constant(ty, 0), self.binary_imm(Op::Shl, a, negative.ilog2()));
            return self.rewrite(inst, Op::Sub, &[zero, size]);
        }
        None
    }

    /// Takes apart the operations on two words in which nothing passes from the low word to the high.
    pub(super) fn pair(&mut self, inst: Inst) -> Option<Rewrite> {
        let (op, a) = (self.func.op(inst), self.func.arg(inst, 0));
        let (ty, b) = (self.func.ty(a), self.func.arg(inst, self.func.uses(inst).len() / 2));
        if !super::is_small_int(ty) {
            return None;
        }
        let [a_most, b_most] = [a, b].map(|word| u128::from(self.known(word).possible(ty)));
        let (plain, stays_low) = match op {
            Op::AddPair => (Op::Add, a_most + b_most <= ty.mask().into()),
            Op::SubPair => (Op::Sub, b_most == 0),
            _ => (Op::Mul, a_most * b_most <= (ty.mask() >> u32::from(op == Op::SMulPair)).into()),
        };
        if !stays_low {
            return None;
        }
        let low = self.binary(plain, a, b);
        let high = match plain {
            Op::Mul => self.constant(ty, 0),
            _ => self.binary(plain, self.func.arg(inst, 1), self.func.arg(inst, 3)),
        };
        self.replace_all(inst, &[low, high])
    }
}
