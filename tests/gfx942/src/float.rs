//! Floating point. Values of every format are held as `f64`, and rounded once, when they are stored.

use crate::inst::Ty;

const QUIET: u64 = 1 << 51;

/// The bits of the fraction, and the least exponent of a normal number.
fn format(ty: Ty) -> (u32, i32) {
    match ty {
        Ty::F16 => (10, -14),
        Ty::F32 => (23, -126),
        _ => (52, -1022),
    }
}

fn infinity(ty: Ty) -> u64 {
    ty.truncate(u64::MAX) >> 1 >> format(ty).0 << format(ty).0
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The value of `bits`. A signalling NaN stays one.
pub fn value(ty: Ty, bits: u64) -> f64 {
    let (sign, magnitude) = (bits >> (ty.bits() - 1) & 1, ty.truncate(bits << 1) >> 1);
    let size = match ty {
        Ty::F64 => return f64::from_bits(bits),
        _ if magnitude >= infinity(ty) => {
            f64::from_bits(infinity(Ty::F64) | (magnitude - infinity(ty)) << (52 - format(ty).0))
        }
        Ty::F32 => f32::from_bits(magnitude as u32).into(),
        _ if magnitude < 0x400 => magnitude as f64 * power_of_two(-24),
        _ => (magnitude & 0x3ff | 0x400) as f64 * power_of_two((magnitude >> 10) as i32 - 25),
    };
    f64::from_bits(size.to_bits() | sign << 63)
}

/// The bits of the nearest value of the format. A NaN becomes quiet.
pub fn bits(ty: Ty, x: f64) -> u64 {
    let sign = x.to_bits() >> 63 << (ty.bits() - 1);
    match ty {
        _ if x.is_nan() => sign | infinity(ty) | ((x.to_bits() | QUIET) % (1 << 52)) >> (52 - format(ty).0),
        Ty::F16 => sign | half_magnitude(x, f64::round_ties_even).min(infinity(ty)),
        Ty::F32 => (x as f32).to_bits().into(),
        _ => x.to_bits(),
    }
}

fn half_magnitude(x: f64, round: fn(f64) -> f64) -> u64 {
    let size = x.abs().min(65536.0);
    let exponent = exponent(size).max(-14);
    (((exponent + 14) as u64) << 10) + round(size * power_of_two(10 - exponent)) as u64
}

pub fn half_toward_zero(x: f64) -> u64 {
    if x.is_finite() {
        x.to_bits() >> 63 << 15 | half_magnitude(x, f64::trunc).min(0x7bff)
    } else {
        bits(Ty::F16, x)
    }
}

pub fn round(ty: Ty, x: f64) -> f64 {
    value(ty, bits(ty, x))
}

fn is_denormal(ty: Ty, x: f64) -> bool {
    x != 0.0 && x.abs() < power_of_two(format(ty).1)
}

pub fn flush(ty: Ty, x: f64) -> f64 {
    if is_denormal(ty, x) { 0f64.copysign(x) } else { x }
}

fn exponent(x: f64) -> i32 {
    (x.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

fn is_signalling(x: f64) -> bool {
    x.is_nan() && x.to_bits() & QUIET == 0
}

/// The number of the bit that stands for `x` in the mask of `v_cmp_class`.
pub fn class(ty: Ty, x: f64) -> u32 {
    let rank = match x {
        _ if x.is_nan() => return u32::from(!is_signalling(x)),
        0.0 => 0,
        _ if is_denormal(ty, x) => 1,
        _ if x.is_finite() => 2,
        _ => 3,
    };
    if x.is_sign_negative() { 5 - rank } else { 6 + rank }
}

/// As in IEEE mode: a quiet NaN is ignored, and a signalling one is the result.
pub fn min(a: f64, b: f64) -> f64 {
    match () {
        _ if is_signalling(a) => a,
        _ if is_signalling(b) || a.is_nan() => b,
        _ if b.is_nan() || a.total_cmp(&b).is_le() => a,
        _ => b,
    }
}

pub fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

pub fn min3(a: f64, b: f64, c: f64) -> f64 {
    min(round(Ty::F64, min(a, b)), c)
}

pub fn max3(a: f64, b: f64, c: f64) -> f64 {
    -min3(-a, -b, -c)
}

pub fn median(a: f64, b: f64, c: f64) -> f64 {
    if a.is_nan() || b.is_nan() || c.is_nan() { min3(a, b, c) } else { max(min(a, b), min(max(a, b), c)) }
}

/// Computing in `f64` would round twice.
pub fn fma32(a: f64, b: f64, c: f64) -> f64 {
    (a as f32).mul_add(b as f32, c as f32).into()
}

/// The unfused multiply-add, which has no denormals.
pub fn mad16(a: f64, b: f64, c: f64) -> f64 {
    let [a, b, c] = [a, b, c].map(|x| flush(Ty::F16, x));
    flush(Ty::F16, round(Ty::F16, flush(Ty::F16, round(Ty::F16, a * b)) + c))
}

pub fn fract(ty: Ty, x: f64) -> f64 {
    if x.is_finite() { (x - x.floor()).min(value(ty, bits(ty, 1.0) - 1)) } else { f64::NAN }
}

/// A fraction in [0.5, 1) and its exponent.
pub fn frexp(x: f64) -> (f64, i32) {
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    let (normal, shift) = if x.is_normal() { (x, 0) } else { (x * power_of_two(64), 64) };
    (f64::from_bits(normal.to_bits() & !infinity(Ty::F64) | 1022 << 52), exponent(normal) + 1 - shift)
}

pub fn ldexp(x: f64, by: f64) -> f64 {
    let (fraction, exponent) = frexp(x);
    let total = (f64::from(exponent) + by).clamp(-1100.0, 1100.0) as i32;
    // The first product is exact.
    fraction * power_of_two(total / 2) * power_of_two(total - total / 2)
}

/// The `f64` reciprocal and roots are only estimates, which code must refine.
pub fn estimate(x: f64) -> f64 {
    if x.is_normal() { f64::from_bits(x.to_bits() & !0xfff_ffff) } else { x }
}

/// The sine of `x` whole turns.
pub fn sine(x: f64) -> f64 {
    let turn = x - x.round();
    let folded = if turn.abs() > 0.25 { 0.5f64.copysign(turn) - turn } else { turn };
    if x == 0.0 { x } else { (folded * std::f64::consts::TAU).sin() }
}

pub fn cosine(x: f64) -> f64 {
    sine(0.25 - (x - x.round()).abs())
}

fn division_scale(ty: Ty) -> f64 {
    power_of_two(if ty == Ty::F32 { 64 } else { 128 })
}

/// Scales `x`, one of the other two, so that the steps of a division meet no denormal. Also tells whether
/// the quotient will have to be scaled back.
pub fn div_scale(ty: Ty, x: f64, denominator: f64, numerator: f64) -> (f64, bool) {
    let (fraction_bits, least) = format(ty);
    let scale = division_scale(ty);
    let only = |which: f64, factor: f64| (if x == which { x * factor } else { x }, true);
    let gap = exponent(numerator).max(least - 1) - exponent(denominator).max(least - 1);
    let tiny_reciprocal = is_denormal(ty, 1.0 / denominator);
    let tiny_quotient = (numerator / denominator).abs() < power_of_two(least);
    match () {
        _ if numerator == 0.0 || denominator == 0.0 => (f64::NAN, false),
        _ if gap >= if ty == Ty::F32 { 96 } else { 768 } => only(denominator, scale),
        _ if is_denormal(ty, denominator) => (x * scale, false),
        _ if tiny_reciprocal && tiny_quotient => only(denominator, 1.0 / scale),
        _ if tiny_reciprocal => (x / scale, false),
        _ if tiny_quotient => only(numerator, scale),
        _ if exponent(numerator) - least <= fraction_bits as i32 => (x * scale, false),
        _ => (x, false),
    }
}

/// The last step of a division, which undoes the scaling before it rounds.
pub fn div_fmas(ty: Ty, [a, b, c]: [f64; 3], scaled: bool) -> f64 {
    let sum = if ty == Ty::F32 { fma32(a, b, c) } else { a.mul_add(b, c) };
    let scale = division_scale(ty);
    if !scaled {
        return sum;
    }
    if c.abs() >= 1.0 {
        return sum * scale;
    }
    let rounded = round(ty, sum / scale);
    let (dropped, lost_before) = (sum - rounded * scale, a.mul_add(b, c - sum));
    let is_tie = dropped.abs() * 2.0 == value(ty, 1) * scale;
    if is_tie && lost_before != 0.0 && (lost_before > 0.0) == (dropped > 0.0) {
        (sum + dropped) / scale
    } else {
        rounded
    }
}

/// Replaces a computed quotient in the cases that the steps of a division get wrong.
pub fn div_fixup(ty: Ty, quotient: f64, denominator: f64, numerator: f64) -> f64 {
    let exact = numerator / denominator;
    let is_special = |x: f64| x == 0.0 || !x.is_finite();
    let (fraction_bits, least) = format(ty);
    let underflows = exponent(numerator) - exponent(denominator) < least - fraction_bits as i32 - 1;
    let overflows = !quotient.is_finite() && round(ty, exact).is_infinite();
    if is_special(numerator) || is_special(denominator) || underflows || overflows {
        exact
    } else {
        quotient.copysign(exact)
    }
}

/// The 53 bits of 2/π, counted in `segment`s, that matter in reducing the argument `x`.
pub fn two_over_pi(x: f64, segment: f64) -> f64 {
    #[rustfmt::skip]
    const FRACTION: [u64; 19] = [
        0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
        0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
        0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
    ];
    let skipped = (segment as i32 & 31) * 53 + (exponent(x) - 54).max(0);
    let word = |index: i32| u128::from(FRACTION.get(index as usize).copied().unwrap_or(0));
    let window = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> 75;
    ldexp(window as f64, f64::from(if exponent(x) >= 945 { 128 } else { 0 } - 53 - skipped))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_a_round_trip() {
        for half in (0..=0xffff).filter(|half| half & 0x7fff <= 0x7c00) {
            assert_eq!(bits(Ty::F16, value(Ty::F16, half)), half);
        }
    }

    #[test]
    fn halves_round_to_even() {
        assert_eq!(
            [2049.0, 2051.0, 65519.0, 65520.0].map(|x| bits(Ty::F16, x)),
            [0x6800, 0x6802, 0x7bff, 0x7c00]
        );
        assert_eq!(half_toward_zero(-1e9), 0xfbff);
    }
}
