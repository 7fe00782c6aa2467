//! The opcodes: for each, its name, the types of its operands and its meaning.

pub mod memory;
pub mod scalar;
pub mod vector;

use crate::inst::Ty;

/// What an arithmetic instruction computes.
#[derive(Clone, Copy)]
pub enum Eval {
    /// Exact arithmetic on the sources' values. The result is truncated, or saturated under `clamp`.
    Int(fn(i128, i128, i128) -> i128),
    /// The result is rounded to the destination's format, or truncated and saturated to an integer.
    Float(fn(f64, f64, f64) -> f64),
    /// Converts two sources to the halves of the result.
    Pack(fn(f64) -> u64),
    /// Holds for the relations in a mask: less 1, equal 2, greater 4, unordered 8.
    Compare(u32),
    Class,
    DivScale,
    DivFmas,
    DotOfHalves,
    /// Counts the bits of a mask's half, which starts at this lane, that are below the running lane.
    CountBelow(usize),
    ReadLane,
    WriteLane,
    Swap,
}

/// What sets an opcode apart from plain arithmetic.
#[derive(Clone, Copy)]
pub enum Trait {
    /// SCC tells whether the result is nonzero.
    NonZero,
    /// SCC, or a mask, tells whether the result is out of the destination's range.
    Carry,
    /// SCC tells whether the result differs from the second source.
    ChoseFirst,
    /// The result goes to EXEC, which is the second source, and the destination gets the old EXEC.
    SavesExec,
    /// The result goes to EXEC too.
    WritesExec,
    /// The last source is the destination.
    Accumulates,
    /// The second source is a literal.
    LiteralFactor,
    /// The third source is a literal.
    LiteralAddend,
    Transcendental,
    /// `op_sel` chooses the halves of the 16-bit operands, and the destination's other half is kept.
    Halves,
    /// Two operations, on the halves of each operand.
    Packed,
    /// Each source is `f32` or either `f16` half, as `op_sel_hi` and `op_sel` say.
    Mixed,
    Dot,
    /// Takes `neg` and `abs`, although it moves bits.
    SignModifiers,
}

#[derive(Clone, Copy)]
pub struct Op {
    pub name: &'static str,
    pub result: Ty,
    pub sources: &'static [Ty],
    pub eval: Eval,
    traits: u32,
}

impl Op {
    fn new(name: &'static str, result: Ty, sources: &'static [Ty], eval: Eval) -> Self {
        Self { name, result, sources, eval, traits: 0 }
    }

    fn with(self, more: Trait) -> Self {
        Self { traits: self.traits | 1 << more as u32, ..self }
    }

    pub fn is(&self, wanted: Trait) -> bool {
        self.traits & 1 << wanted as u32 != 0
    }
}

/// Defines a function from opcodes to [`Op`]s.
macro_rules! opcodes {
    ($(#[$doc:meta])* $function:ident:
        $($code:literal $name:ident $result:ident($($source:ident),*) $($with:ident)* = $eval:expr;)*
    ) => {
        $(#[$doc])*
        pub fn $function(opcode: u32) -> Option<Op> {
            Some(match opcode {
                $($code => Op::new(stringify!($name), Ty::$result, &[$(Ty::$source),*], $eval)
                    $(.with(Trait::$with))*,)*
                _ => return None,
            })
        }
    };
}
use opcodes;

fn ones(count: i128) -> i128 {
    (1 << count) - 1
}

fn signed(value: i128, width: i128) -> i128 {
    if width == 0 { 0 } else { value << (128 - width) >> (128 - width) }
}

fn lowest_one(value: i128) -> i128 {
    if value == 0 { -1 } else { value.trailing_zeros().into() }
}

/// How many bits from the top equal the sign, which for an unsigned value is 0; or -1 if all do.
fn leading(value: i128, width: u32) -> i128 {
    let rest = if value < 0 { !value } else { value };
    if rest == 0 { -1 } else { (width - 1 - rest.ilog2()).into() }
}
