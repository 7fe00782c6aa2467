//! The values of `arg_in` and `arg_out`: `INDEX [buffer] TYPE[LENGTH] VALUES [tolerance X [ulp]]`.

use anyhow::{Context, Result, bail, ensure};

use crate::float;
use crate::inst::{Field, Ty};
use crate::memory::{junk, number};

#[derive(Clone, Copy)]
enum Scalar {
    Integer(Field),
    Float(Ty),
}

enum Contents {
    Null,
    Random,
    /// The bits of each component, repeated as needed.
    Listed(Vec<u64>),
}

pub struct Values {
    pub index: usize,
    pub is_buffer: bool,
    scalar: Scalar,
    components: usize,
    length: usize,
    contents: Contents,
    tolerance: f64,
    tolerance_is_ulp: bool,
}

fn parse_integer(text: &str) -> Result<i128> {
    let digits = text.trim_start_matches(['-', '+']).to_lowercase();
    let size = match digits.strip_prefix("0x") {
        Some(hex) => i128::from_str_radix(hex, 16),
        None => digits.parse(),
    }?;
    Ok(if text.starts_with('-') { -size } else { size })
}

fn parse_real(text: &str) -> Result<f64> {
    let lower = text.to_lowercase();
    let Some((sign, hex)) = lower.split_once("0x") else { return Ok(text.parse()?) };
    let (digits, exponent) = hex.split_once('p').unwrap_or((hex, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let significand = u128::from_str_radix(&format!("{whole}{fraction}"), 16)? as f64;
    let size = float::ldexp(significand, exponent.parse::<f64>()? - 4.0 * fraction.len() as f64);
    Ok(if sign == "-" { -size } else { size })
}

impl Scalar {
    fn named(name: &str) -> Result<Self> {
        let width = match name.trim_start_matches('u') {
            "half" => return Ok(Self::Float(Ty::F16)),
            "float" => return Ok(Self::Float(Ty::F32)),
            "double" => return Ok(Self::Float(Ty::F64)),
            "char" => 8,
            "short" => 16,
            "int" => 32,
            "long" => 64,
            _ => bail!("no type {name}"),
        };
        Ok(Self::Integer(Field { shift: 0, width, signed: !name.starts_with('u') }))
    }

    fn bytes(self) -> usize {
        match self {
            Self::Integer(field) => field.width as usize / 8,
            Self::Float(ty) => ty.bits() as usize / 8,
        }
    }

    fn parse(self, text: &str) -> Result<u64> {
        match self {
            Self::Integer(_) => parse_integer(text).map(|value| value as u64),
            Self::Float(ty) => parse_real(text).map(|value| float::bits(ty, value)),
        }
        .with_context(|| format!("bad value {text}"))
    }

    /// The place of a value among all the type's values, in order.
    fn rank(self, bits: u64) -> i128 {
        match self {
            Self::Integer(field) if field.signed => (field.extract(bits) as i64).into(),
            Self::Integer(field) => field.extract(bits).into(),
            Self::Float(ty) => {
                i128::from(ty.truncate(bits << 1) >> 1) * if bits >> (ty.bits() - 1) == 0 { 1 } else { -1 }
            }
        }
    }

    fn show(self, bits: u64) -> String {
        match self {
            Self::Integer(field) => {
                format!("{} ({:#x})", self.rank(bits), Field::new(0, field.width).extract(bits))
            }
            Self::Float(ty) => format!("{:e} ({bits:#x})", float::value(ty, bits)),
        }
    }
}

impl Values {
    pub fn parse(text: &str) -> Result<Self> {
        let words: Vec<_> = text.split_whitespace().collect();
        let (index, is_buffer, ty, rest) = match &words[..] {
            [index, "buffer", ty, rest @ ..] => (index, true, ty, rest),
            [index, ty, rest @ ..] => (index, false, ty, rest),
            _ => bail!("an argument needs an index and a type"),
        };
        let (ty, length) = ty.trim_end_matches(']').split_once('[').unwrap_or((ty, "1"));
        let (name, components) = ty.split_at(ty.find(|c: char| c.is_ascii_digit()).unwrap_or(ty.len()));
        let (scalar, components, length) =
            (Scalar::named(name)?, components.parse().unwrap_or(1), length.parse()?);
        let (rest, tolerance, tolerance_is_ulp) = match rest {
            [rest @ .., "tolerance", tolerance, "ulp"] => (rest, parse_real(tolerance)?, true),
            [rest @ .., "tolerance", tolerance] => (rest, parse_real(tolerance)?, false),
            _ => (rest, 0.0, true),
        };
        let listed = |words: &[&str]| {
            words.iter().map(|word| scalar.parse(word)).collect::<Result<_>>().map(Contents::Listed)
        };
        let contents = match rest {
            ["NULL" | "null"] => Contents::Null,
            ["random" | "RANDOM"] => Contents::Random,
            ["repeat" | "REPEAT", values @ ..] if !values.is_empty() => listed(values)?,
            values => {
                ensure!(values.len() == components * length, "{} values for {ty}[{length}]", values.len());
                listed(values)?
            }
        };
        Ok(Self {
            index: index.parse()?,
            is_buffer,
            scalar,
            components,
            length,
            contents,
            tolerance,
            tolerance_is_ulp,
        })
    }

    pub fn size(&self) -> usize {
        self.length * self.components.next_power_of_two() * self.scalar.bytes()
    }

    /// The bytes that each listed component takes, and its bits. A vector of three has a gap.
    fn components(&self) -> impl Iterator<Item = (std::ops::Range<usize>, u64)> {
        let listed: &[u64] = if let Contents::Listed(listed) = &self.contents { listed } else { &[] };
        listed.iter().cycle().take(self.length * self.components).enumerate().map(|(at, &bits)| {
            let slot = at / self.components * self.components.next_power_of_two() + at % self.components;
            (slot * self.scalar.bytes()..(slot + 1) * self.scalar.bytes(), bits)
        })
    }

    /// The values as they lie in memory, unless they are `NULL`.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        let mut bytes = junk(self.size());
        for (range, bits) in self.components() {
            bytes[range].copy_from_slice(&bits.to_le_bytes()[..self.scalar.bytes()]);
        }
        (!matches!(self.contents, Contents::Null)).then_some(bytes)
    }

    fn accepts(&self, found: u64, expected: u64) -> bool {
        if let Scalar::Float(ty) = self.scalar {
            let (found, expected) = (float::value(ty, found), float::value(ty, expected));
            if !found.is_finite() || !expected.is_finite() {
                return found == expected || found.is_nan() && expected.is_nan();
            }
            if !self.tolerance_is_ulp {
                return (found - expected).abs() <= self.tolerance;
            }
        }
        (self.scalar.rank(found) - self.scalar.rank(expected)).abs() <= self.tolerance as i128
    }

    /// Compares what a kernel left in a buffer with these values.
    pub fn check(&self, bytes: &[u8]) -> Result<()> {
        for (at, (range, expected)) in self.components().enumerate() {
            let found = number(&bytes[range]);
            ensure!(
                self.accepts(found, expected),
                "wrong value; component {at} of argument {} is {}, not {}",
                self.index,
                self.scalar.show(found),
                self.scalar.show(expected)
            );
        }
        Ok(())
    }
}
