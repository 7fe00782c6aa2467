//! Integers narrower than their container: each operation runs on containers, whose upper bits are
//! made zeros or the sign only where its result depends on them.

use defuse_mir::{Extension, Flags, Head, IntCond, Op, Type, Value};

use super::Legalizer;
use super::forms::Upper;

impl Legalizer<'_> {
    /// Lowers an operation on narrow integers, unless it is best expanded into others.
    pub(super) fn narrow_op(&mut self, head: Head, ty: Type, args: &[Value]) -> Option<Value> {
        use Extension::{Sign, Zero};
        use Op::*;
        let op = head.op;
        let spare = self.container(ty).bits() - ty.bits();
        let (container, upper): (Value, Upper) = match (op, args) {
            (ICmp, &[a, b]) => return Some(self.narrow_compare(IntCond::from_code(head.code), a, b)),
            (Add | Sub | Mul | Shl, &[a, b]) => {
                let keeps = |flag, extension| {
                    head.flags.contains(flag)
                        && self.is_extended(a, extension)
                        && (op == Shl || self.is_extended(b, extension))
                };
                let kept =
                    [(Flags::NUW, Zero), (Flags::NSW, Sign)].into_iter().find(|kept| keeps(kept.0, kept.1));
                let preferred = kept.map_or(Sign, |kept| kept.1);
                let a = self.container_of(a, preferred).0;
                let b = if op == Shl { self.widened(b, Zero) } else { self.container_of(b, preferred).0 };
                (self.binary(op, a, b), kept.map_or(Upper::UNKNOWN, |kept| kept.1.into()))
            }
            (And | Or | Xor, &[a, b]) | (Select, &[_, a, b]) => {
                let preferred = if op == And && !self.are_extended(a, b, Sign) {
                    Zero
                } else {
                    self.cheaper_extension(a, b)
                };
                let ((a, a_upper), (b, b_upper)) =
                    (self.container_of(a, preferred), self.container_of(b, preferred));
                let mut upper =
                    Upper { zero: a_upper.zero && b_upper.zero, sign: a_upper.sign && b_upper.sign };
                if op == And {
                    upper.zero = a_upper.zero || b_upper.zero;
                    upper.sign |= a_upper == Upper::BOTH || b_upper == Upper::BOTH;
                }
                let flags = if upper.zero { head.flags & Flags::DISJOINT } else { Flags::empty() };
                let result = match op {
                    Select => self.select(args[0], a, b),
                    _ => self.binary(head.with_flags(flags), a, b),
                };
                (result, upper)
            }
            (LShr | AShr, &[a, amount]) => {
                let extension = if op == AShr { Sign } else { Zero };
                let clears_sign = op == LShr && self.func.as_bits(amount).is_some_and(|amount| amount > 0);
                let (a, amount) = (self.widened(a, extension), self.widened(amount, Zero));
                (self.binary(head, a, amount), if clears_sign { Upper::BOTH } else { extension.into() })
            }
            (UDiv | URem | UMin | UMax | SDiv | SRem | SMin | SMax, &[a, b]) => {
                let extension = if matches!(op, UDiv | URem | UMin | UMax) { Zero } else { Sign };
                let (a, b) = (self.widened(a, extension), self.widened(b, extension));
                (self.binary(head, a, b), extension.into())
            }
            (UAddSat | USubSat, &[a, b]) => {
                let (a, b) = (self.widened(a, Zero), self.widened(b, Zero));
                if op == USubSat {
                    (self.binary(op, a, b), Zero.into())
                } else {
                    let (sum, most) = (self.binary(Add, a, b), self.low_mask(self.ty(a), ty.bits()));
                    (self.binary(UMin, sum, most), Zero.into())
                }
            }
            (SAddSat | SSubSat, &[a, b]) => {
                let (a, b) = (self.widened(a, Sign), self.widened(b, Sign));
                let exact = self.binary(if op == SAddSat { Add } else { Sub }, a, b);
                let most = self.low_mask(self.ty(a), ty.bits() - 1);
                let least = self.binary_imm(Xor, most, -1);
                let capped = self.binary(SMin, exact, most);
                (self.binary(SMax, capped, least), Sign.into())
            }
            (Abs, &[a]) => {
                let a = self.widened(a, Sign);
                (self.unary(Abs, a), Zero.into())
            }
            (SExtInReg, &[a]) => {
                let a = self.widened(a, Extension::None);
                (self.unary(head, a), Sign.into())
            }
            (PopCount | Clz, &[a]) => {
                let a = self.widened(a, Zero);
                let count = self.unary(head, a);
                (self.binary_imm(Sub, count, if op == Clz { spare } else { 0 }), Zero.into())
            }
            (Ctz, &[a]) => {
                let mut a = self.widened(a, Extension::None);
                if !head.flags.contains(Flags::NON_ZERO) {
                    let stop = self.single_bit(self.ty(a), ty.bits());
                    a = self.binary(Or, a, stop);
                }
                (self.unary(head.with_flags(Flags::NON_ZERO), a), Zero.into())
            }
            (ByteSwap | BitReverse, &[a]) => {
                let a = self.widened(a, Extension::None);
                let reversed = self.unary(op, a);
                (self.binary_imm(LShr, reversed, spare), Zero.into())
            }
            _ => return None,
        };
        Some(self.narrow(ty, container, upper))
    }

    fn are_extended(&self, a: Value, b: Value, extension: Extension) -> bool {
        self.is_extended(a, extension) && self.is_extended(b, extension)
    }

    /// The extension that takes fewer instructions for both values.
    fn cheaper_extension(&self, a: Value, b: Value) -> Extension {
        let free = |extension| [a, b].into_iter().filter(|&value| self.is_extended(value, extension)).count();
        if free(Extension::Sign) > free(Extension::Zero) { Extension::Sign } else { Extension::Zero }
    }

    fn narrow_compare(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        let tests_sign = matches!(
            (cond, self.func.as_signed(b)),
            (IntCond::Slt | IntCond::Sge, Some(0)) | (IntCond::Sgt | IntCond::Sle, Some(-1))
        );
        if tests_sign && !self.is_extended(a, Extension::Sign) {
            let container = self.widened(a, Extension::None);
            let sign = self.single_bit(self.ty(container), self.ty(a).bits() - 1);
            let sign = self.binary(Op::And, container, sign);
            let is_negative = matches!(cond, IntCond::Slt | IntCond::Sle);
            return self.icmp_imm(if is_negative { IntCond::Ne } else { IntCond::Eq }, sign, 0);
        }
        // Extending both with their signs keeps their unsigned order too.
        let extension = if cond.is_signed() { Extension::Sign } else { self.cheaper_extension(a, b) };
        let (a, b) = (self.widened(a, extension), self.widened(b, extension));
        self.icmp(cond, a, b)
    }

    /// Lowers `zext`, `sext` and `trunc`.
    pub(super) fn convert_int(&mut self, head: Head, ty: Type, value: Value) -> Value {
        use Extension::{Sign, Zero};
        let promises = |flag, extension| head.flags.contains(flag) && self.is_extended(value, extension);
        let (extension, upper) = match head.op {
            Op::ZExt if promises(Flags::NON_NEGATIVE, Sign) && !self.is_extended(value, Zero) => {
                (Sign, Upper::BOTH)
            }
            Op::ZExt => (Zero, Upper::BOTH),
            Op::SExt => (Sign, Sign.into()),
            _ if self.func.as_constant(value).is_some() => (Extension::None, Upper::UNKNOWN),
            _ => (
                Extension::None,
                Upper { zero: promises(Flags::NUW, Zero), sign: promises(Flags::NSW, Sign) },
            ),
        };
        let source = self.widened(value, extension);
        let container = self.resize_container(source, self.container(ty), head.op == Op::SExt);
        self.narrow(ty, container, upper)
    }

    /// Converts between registers and whole numbers of words.
    fn resize_container(&mut self, value: Value, ty: Type, is_signed: bool) -> Value {
        let extension = if is_signed { Extension::Sign } else { Extension::Zero };
        let mut words = self.words(value);
        if ty.bits() <= self.word.bits() {
            return self.resize(words[0], ty, extension);
        }
        words[0] = self.resize(words[0], self.word, extension);
        let (top, count) = (words[words.len() - 1], (ty.bits() / self.word.bits()) as usize);
        let filler =
            if is_signed && count > words.len() { self.sign_of(top) } else { self.func.int(self.word, 0) };
        words.resize(count, filler);
        self.wide(&words)
    }
}
