//! Sums of multiples of values, in wrapping arithmetic.

use defuse_mir::{Builder, Constant, Function, Op, Type, Value};
use smallvec::SmallVec;

/// The most terms of a sum that is still worth following.
const MAX_TERMS: usize = 4;

/// A value, or the product of two.
pub(super) type Factors = (Value, Option<Value>);

/// `constant` plus each term's factors times its coefficient, modulo the width of `ty`. Numbers are
/// sign-extended from that width, and the terms are sorted and not zero, so equal sums compare equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Linear {
    pub(super) terms: SmallVec<[(Factors, i64); 2]>,
    pub(super) constant: i64,
    ty: Type,
}

impl Linear {
    pub(super) fn number(ty: Type, constant: i64) -> Linear {
        Linear { terms: SmallVec::new(), constant: ty.sign_extend(constant as u64), ty }
    }

    /// `value` as a sum, unless it is undefined and so may differ at each use.
    pub(super) fn of(func: &mut Function, value: Value) -> Option<Linear> {
        let ty = func.ty(value);
        let (base, constant) = match func.as_constant(value) {
            None => (value, 0),
            Some(&Constant::Bits(bits)) => return Some(Linear::number(ty, bits as i64)),
            Some(&Constant::Symbol(symbol, at)) => (func.constant(ty, Constant::Symbol(symbol, 0)), at),
            Some(&Constant::Slot(slot, at)) => (func.constant(ty, Constant::Slot(slot, 0)), at),
            Some(_) => return None,
        };
        Some(Linear::term(ty, (base, None)).with_constant(constant))
    }

    pub(super) fn term(ty: Type, factors: Factors) -> Linear {
        Linear { terms: smallvec::smallvec![(factors, 1)], constant: 0, ty }
    }

    pub(super) fn with_constant(&self, constant: i64) -> Linear {
        Linear { constant: self.ty.sign_extend(constant as u64), ..self.clone() }
    }

    pub(super) fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(super) fn is_zero(&self) -> bool {
        self.as_number() == Some(0)
    }

    /// This plus `scale` times `other`.
    pub(super) fn plus(&self, scale: i64, other: &Linear) -> Option<Linear> {
        let add = |a: i64, b: i64| self.ty.sign_extend(a.wrapping_add(b.wrapping_mul(scale)) as u64);
        let mut sum = self.with_constant(add(self.constant, other.constant));
        for &(factors, coefficient) in &other.terms {
            match sum.terms.binary_search_by_key(&factors, |term| term.0) {
                Ok(at) => sum.terms[at].1 = add(sum.terms[at].1, coefficient),
                Err(at) => sum.terms.insert(at, (factors, add(0, coefficient))),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        (sum.terms.len() <= MAX_TERMS).then_some(sum)
    }

    pub(super) fn scaled(&self, scale: i64) -> Linear {
        Linear::number(self.ty, 0).plus(scale, self).expect("scaling adds no term")
    }

    /// The product, unless a term would have three factors.
    pub(super) fn times(&self, other: &Linear) -> Option<Linear> {
        let mut product = self.scaled(other.constant).plus(self.constant, &other.with_constant(0))?;
        for &((a, second), scale) in &self.terms {
            for &((b, third), coefficient) in &other.terms {
                if second.or(third).is_some() {
                    return None;
                }
                let term = Linear::term(self.ty, (a.min(b), Some(a.max(b))));
                product = product.plus(scale.wrapping_mul(coefficient), &term)?;
            }
        }
        Some(product)
    }

    /// The number that this is `unit` times.
    pub(super) fn ratio(&self, unit: &Linear) -> Option<i64> {
        let leading = |sum: &Linear| sum.terms.first().map_or(sum.constant, |term| term.1);
        leading(self).checked_div(leading(unit)).filter(|&ratio| unit.scaled(ratio) == *self)
    }

    /// About how many instructions [`Linear::emit`] makes.
    pub(super) fn cost(&self) -> u32 {
        let products = self.terms.iter().filter(|term| term.0.1.is_some()).count();
        let scalings = self.terms.iter().filter(|term| term.1.unsigned_abs() != 1).count();
        let negation = !self.terms.is_empty() && self.terms.iter().all(|term| term.1 < 0);
        let additions = (self.terms.len() + usize::from(self.constant != 0 || negation)).saturating_sub(1);
        (products + scalings + additions) as u32
    }

    /// Computes the sum. The additions promise nothing, since they may wrap where the program's did not.
    pub(super) fn emit(&self, builder: &mut Builder<'_>) -> Value {
        let (mut sum, mut constant) = (None, self.constant);
        let mut terms = self.terms.clone();
        terms.sort_by_key(|term| (term.1 < 0, term.1.unsigned_abs()));
        for ((first, second), coefficient) in terms {
            let mut value = builder.func.resolve(first);
            if let Some(second) = second {
                value = builder.binary(Op::Mul, value, second);
            } else if coefficient == 1 && builder.func.as_constant(value).is_some() {
                value = builder.offset_address(value, std::mem::take(&mut constant));
            }
            if sum.is_none() && coefficient < 0 {
                sum = Some(builder.func.int(self.ty, std::mem::take(&mut constant)));
            }
            sum = Some(add_multiple(builder, sum, coefficient, value));
        }
        match sum {
            None => builder.func.int(self.ty, constant),
            Some(sum) if constant == 0 => sum,
            Some(sum) => builder.binary_imm(Op::Add, sum, constant),
        }
    }
}

/// Computes `scale` times `value`, plus `base` if there is one.
pub(super) fn add_multiple(
    builder: &mut Builder<'_>,
    base: Option<Value>,
    scale: i64,
    value: Value,
) -> Value {
    let (op, scale) =
        if base.is_some() && scale < 0 { (Op::Sub, scale.wrapping_neg()) } else { (Op::Add, scale) };
    let multiple = match scale {
        1 => value,
        2.. if scale.count_ones() == 1 => builder.binary_imm(Op::Shl, value, scale.trailing_zeros().into()),
        _ => builder.binary_imm(Op::Mul, value, scale),
    };
    base.map_or(multiple, |base| builder.binary(op, base, multiple))
}
