//! Masks, shifts, extensions and other ways of moving bits.

use defuse_mir::{Flags, Head, Inst, Op, Type, Value};

use super::known::low_bits;
use super::{Combiner, Rewrite, is_small_int};

impl Combiner<'_, '_> {
    /// `a & c`.
    pub(super) fn mask(&mut self, inst: Inst, a: Value, c: u64) -> Option<Rewrite> {
        let (ty, known) = (self.func.ty(a), self.known(a));
        if known.possible(ty) & !c == 0 {
            self.cx.count("combine.known-masks");
            return Some(Rewrite::To(a));
        }
        if c & !(known.zeros | known.ones) == 0 {
            return Some(self.constant_result(ty, c & known.ones));
        }
        if let Some((x, inner)) =
            self.with_constant(a, Op::And).filter(|&(_, inner)| c & !inner == 0 || self.has_one_use(a))
        {
            return self.rewrite_imm(inst, Op::And, x, c & inner);
        }
        if let Some(extension) = self.func.defined_by(a, Op::SExtInReg)
            && c.unbounded_shr(self.func.code(extension).into()) == 0
            && self.has_one_use(a)
        {
            return self.rewrite_imm(inst, Op::And, self.func.arg(extension, 0), c);
        }
        let width = c.trailing_ones();
        (c == low_bits(width)).then(|| self.narrowed_load(a, 0, width, Op::LoadZExt))?
    }

    pub(super) fn or(&mut self, inst: Inst, a: Value, b: Value) -> Option<Rewrite> {
        let ty = self.func.ty(a);
        if ty == Type::I1 {
            return None;
        }
        if let (Some((x, inner)), Some(c)) = (self.with_constant(a, Op::Or), self.func.as_bits(b))
            && self.has_one_use(a)
        {
            return self.rewrite_imm(inst, Op::Or, x, inner | c);
        }
        for (left, right) in [(a, b), (b, a)] {
            if let (Some((x, up)), Some((y, down))) =
                (self.shifted(left, Op::Shl), self.shifted(right, Op::LShr))
                && x == y
                && up + down == ty.bits()
                && self.legal.allows(Op::Rotr, ty)
            {
                self.cx.count("combine.rotates");
                return self.rewrite_imm(inst, Op::Rotr, x, down);
            }
        }
        if let Some(loaded) = self.is_legal.then(|| self.merged_load(inst, true)).flatten() {
            return Some(Rewrite::To(loaded));
        }
        let (a_known, b_known) = (self.known(a), self.known(b));
        if b_known.possible(ty) & !a_known.ones == 0 {
            return Some(Rewrite::To(a));
        }
        if a_known.possible(ty) & !b_known.ones == 0 {
            return Some(Rewrite::To(b));
        }
        if a_known.possible(ty) & b_known.possible(ty) == 0 {
            self.func.set_flags(inst, Flags::DISJOINT);
        }
        None
    }

    /// `a ^ c`.
    pub(super) fn flip(&mut self, inst: Inst, a: Value, c: u64) -> Option<Rewrite> {
        if let Some((x, inner)) = self.with_constant(a, Op::Xor) {
            return self.rewrite_imm(inst, Op::Xor, x, inner ^ c);
        }
        let source = self.func.def_inst(a)?;
        let head = self.func.head(source);
        let inverse = match head.op {
            Op::ICmp | Op::ICmpPair => self.func.int_cond(source).inverted() as u16,
            Op::FCmp => self.func.float_cond(source).inverted() as u16,
            Op::ZExt if c == 1 && self.has_one_use(a) => {
                let condition = self.func.arg(source, 0);
                self.func.defined_by(condition, Op::ICmp)?;
                let inverse = self.binary_imm(Op::Xor, condition, 1u64);
                return self.rewrite(inst, Op::ZExt, &[inverse]);
            }
            _ => return None,
        };
        let args: smallvec::SmallVec<[Value; 4]> = self.func.args(source).collect();
        self.rewrite(inst, head.with_code(inverse), &args)
    }

    /// A shift of `a` by a constant within its width.
    pub(super) fn shift(&mut self, inst: Inst, a: Value, by: u32) -> Option<Rewrite> {
        let (op, ty) = (self.func.op(inst), self.func.ty(a));
        let bits = ty.bits();
        if let Some((x, inner)) =
            self.shifted(a, op).filter(|&(_, inner)| self.has_one_use(a) || by + inner >= bits - 1)
        {
            if by + inner >= bits && op != Op::AShr {
                return Some(self.constant_result(ty, 0));
            }
            return self.rewrite_imm(inst, op, x, (by + inner).min(bits - 1));
        }
        if op == Op::Shl {
            return self.shift_left(inst, a, by);
        }
        if let Some((x, _)) =
            self.shifted(a, Op::Shl).filter(|&(_, inner)| inner == by && self.has_one_use(a))
        {
            if op == Op::LShr {
                return self.rewrite_imm(inst, Op::And, x, ty.mask() >> by);
            } else if self.legal.allows(Op::SExtInReg, ty) && matches!(bits - by, 8 | 16 | 32) {
                return self.rewrite(inst, Head::new(Op::SExtInReg).with_code((bits - by) as u16), &[x]);
            }
        }
        let known = self.known(a);
        match op {
            Op::LShr if known.possible(ty) >> by == 0 => Some(self.constant_result(ty, 0)),
            Op::AShr if known.is_non_negative(ty) => {
                self.rewrite_imm(inst, self.with_op(inst, Op::LShr), a, by)
            }
            Op::AShr if known.sign_bits == bits => Some(Rewrite::To(a)),
            Op::AShr => self.narrowed_load(a, by, bits - by, Op::LoadSExt),
            _ => {
                let loaded = self.func.defined_by(a, Op::LoadZExt).and_then(|load| self.func.mem_info(load));
                self.narrowed_load(
                    a,
                    by,
                    loaded.map_or(bits, |mem| mem.ty.bits()).checked_sub(by)?,
                    Op::LoadZExt,
                )
            }
        }
    }

    fn with_op(&self, inst: Inst, op: Op) -> Head {
        Head::new(op).with_flags(self.func.flags(inst))
    }

    fn shift_left(&mut self, inst: Inst, a: Value, by: u32) -> Option<Rewrite> {
        let ty = self.func.ty(a);
        if let Some((x, factor)) = self.with_constant(a, Op::Mul).filter(|_| self.has_one_use(a)) {
            return self.rewrite_imm(inst, Op::Mul, x, factor << by);
        }
        let (x, down) = self.shifted(a, Op::LShr).or_else(|| self.shifted(a, Op::AShr))?;
        let source = self.func.def_inst(a)?;
        let is_exact = !self.is_legal && self.func.flags(source).contains(Flags::EXACT);
        match by.checked_sub(down) {
            Some(net) if is_exact => self.rewrite_imm(inst, Op::Shl, x, net),
            None if is_exact => self.rewrite_imm(inst, self.func.head(source), x, down - by),
            // An address folds the left shift, and a mask would not fold.
            Some(0) if self.has_one_use(a) && by > 3 => self.rewrite_imm(inst, Op::And, x, ty.mask() << by),
            _ => None,
        }
    }

    /// `zext`, `sext` or `trunc` of `a` to `ty`.
    pub(super) fn convert(&mut self, inst: Inst, a: Value, ty: Type) -> Option<Rewrite> {
        use Op::*;
        let (op, from) = (self.func.op(inst), self.func.ty(a));
        let source = self.func.def_inst(a)?;
        let inner = self.func.op(source);
        if matches!(inner, Load | LoadZExt | LoadSExt) {
            return self.converted_load(op, source, ty);
        }
        if !matches!(inner, ZExt | SExt | Trunc) {
            return None;
        }
        let x = self.func.arg(source, 0);
        let original = self.func.ty(x);
        match (op, inner) {
            (Trunc, _) if original == ty => Some(Rewrite::To(x)),
            (Trunc, _) => self.rewrite(inst, if original.bits() > ty.bits() { Trunc } else { inner }, &[x]),
            (ZExt | SExt, ZExt) | (SExt, SExt) => self.rewrite(inst, inner, &[x]),
            (_, Trunc) if original != ty || !is_small_int(original) => None,
            (ZExt, Trunc) if self.is_legal => self.rewrite_imm(inst, And, x, from.mask()),
            (SExt, Trunc) => (self.known(x).sign_bits > ty.bits() - from.bits()).then_some(Rewrite::To(x)),
            _ => None,
        }
    }

    /// The sign extension of the low `width` bits of `a`.
    pub(super) fn extend_in_register(&mut self, inst: Inst, a: Value, width: u32) -> Option<Rewrite> {
        if self.known(a).sign_bits > self.func.ty(a).bits() - width {
            self.cx.count("combine.known-extensions");
            return Some(Rewrite::To(a));
        }
        if let Some((x, _)) =
            self.with_constant(a, Op::And).filter(|&(_, c)| c.trailing_ones() >= width && self.has_one_use(a))
        {
            return self.rewrite(inst, self.func.head(inst), &[x]);
        }
        self.narrowed_load(a, 0, width, Op::LoadSExt)
    }

    pub(super) fn bitcast(&mut self, inst: Inst) -> Option<Rewrite> {
        let (a, ty) = (self.func.arg(inst, 0), self.func.ty(self.func.result(inst)));
        if self.func.ty(a) == ty {
            return Some(Rewrite::To(a));
        }
        if let Some(bits) = self.func.as_bits(a).filter(|_| !ty.is_vector()) {
            return Some(self.constant_result(ty, bits));
        }
        let source = self.func.def_inst(a)?;
        match self.func.op(source) {
            Op::Bitcast => self.rewrite(inst, Op::Bitcast, &[self.func.arg(source, 0)]),
            Op::Load => self.converted_load(Op::Bitcast, source, ty),
            _ => None,
        }
    }

    /// Cancels a `join` against a `split`, in either order.
    pub(super) fn rejoin(&mut self, inst: Inst) -> Option<Rewrite> {
        let func = &*self.func;
        if func.op(inst) == Op::Join {
            let split = func.defined_by(func.arg(inst, 0), Op::Split)?;
            let whole = func.arg(split, 0);
            let is_same =
                func.args(inst).eq(func.results(split)) && func.ty(whole) == func.ty(func.result(inst));
            return is_same.then_some(Rewrite::To(whole));
        }
        let parts: smallvec::SmallVec<[Value; 4]> =
            func.args(func.defined_by(func.arg(inst, 0), Op::Join)?).collect();
        let is_same =
            parts.iter().map(|&part| func.ty(part)).eq(func.results(inst).map(|result| func.ty(result)));
        is_same.then(|| self.replace_all(inst, &parts))?
    }
}
