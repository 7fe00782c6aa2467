//! A decoded instruction: its operands, and what it does with them.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use crate::execute::matrix::Shape;
use crate::ops::Op;
use crate::ops::memory::Transfer;

// All registers share one numbering: the scalar ones as encoded, then vector, then accumulation.
pub const ORDINARY_SGPRS: usize = 102;
pub const VCC: usize = 106;
pub const M0: usize = 124;
pub const EXEC: usize = 126;
pub const VGPR0: usize = 256;
pub const AGPR0: usize = 512;
pub const REGISTERS: usize = 768;

pub const LANES: usize = 64;

/// How an instruction interprets the bits of an operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Ty {
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
    /// One bit for each lane, in a pair of scalar registers.
    Mask,
}

impl Ty {
    pub fn bits(self) -> u32 {
        match self {
            Self::U16 | Self::I16 | Self::F16 => 16,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 | Self::Mask => 64,
        }
    }

    pub fn dwords(self) -> usize {
        self.bits().div_ceil(32) as usize
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }

    pub fn truncate(self, bits: u64) -> u64 {
        bits & u64::MAX >> (64 - self.bits())
    }

    /// The number that the low bits stand for.
    pub fn integer(self, bits: u64) -> i128 {
        if self.is_signed() { sign_extend(bits, self.bits()).into() } else { self.truncate(bits).into() }
    }

    pub fn range(self) -> RangeInclusive<i128> {
        let least = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
        least..=least + (1 << self.bits()) - 1
    }

    pub fn saturate(self, value: i128) -> i128 {
        value.clamp(*self.range().start(), *self.range().end())
    }
}

pub fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// Where an operand's bits are.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Register(usize),
    Inline(u64),
    Literal(u64),
    Scc,
    VccIsZero,
    ExecIsZero,
}

/// A use of a register that has wait states of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    LaneSelect,
    DivisionScale,
    Accumulator,
    StoreData,
}

/// A byte, half or all of a register.
#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub shift: u32,
    pub width: u32,
    pub signed: bool,
}

impl Field {
    pub const WHOLE: Self = Self { shift: 0, width: 64, signed: false };

    pub fn new(shift: u32, width: u32) -> Self {
        Self { shift, width, signed: false }
    }

    fn ones(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    pub fn extract(self, bits: u64) -> u64 {
        let bits = bits >> self.shift & self.ones();
        if self.signed { sign_extend(bits, self.width) as u64 } else { bits }
    }

    /// Puts `bits` in the field of `old`. A signed field fills all that is above it.
    pub fn insert(self, old: u64, bits: u64) -> u64 {
        old & !(self.ones() << self.shift) | Self { shift: 0, ..self }.extract(bits) << self.shift
    }
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub place: Place,
    pub dwords: usize,
    pub role: Role,
    pub field: Field,
    pub negate: bool,
    pub absolute: bool,
    /// What the upper result of a packed instruction reads, and whether it negates that.
    pub upper: (Field, bool),
}

impl Operand {
    pub fn new(place: Place, dwords: usize) -> Self {
        let field = Field::WHOLE;
        Self {
            place,
            dwords,
            role: Role::Plain,
            field,
            negate: false,
            absolute: false,
            upper: (field, false),
        }
    }

    pub fn register(first: usize, dwords: usize) -> Self {
        Self::new(Place::Register(first), dwords)
    }

    pub fn constant(value: i64) -> Self {
        Self::new(Place::Inline(value as u64), 1)
    }

    pub fn in_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub fn registers(&self) -> Range<usize> {
        if let Place::Register(first) = self.place { first..first + self.dwords } else { 0..0 }
    }

    pub fn is_vector(&self) -> bool {
        self.registers().start >= VGPR0
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, first) = match (self.place, self.dwords) {
            (Place::Inline(bits) | Place::Literal(bits), _) => return write!(f, "{bits:#x}"),
            (Place::Scc, _) => return f.write_str("scc"),
            (Place::VccIsZero, _) => return f.write_str("vccz"),
            (Place::ExecIsZero, _) => return f.write_str("execz"),
            (Place::Register(M0), _) => return f.write_str("m0"),
            (Place::Register(VCC), 2) => return f.write_str("vcc"),
            (Place::Register(EXEC), 2) => return f.write_str("exec"),
            (Place::Register(half), _) if [VCC, EXEC].contains(&(half & !1)) => {
                return write!(f, "{}_{}", Self::register(half & !1, 2), ["lo", "hi"][half & 1]);
            }
            (Place::Register(first @ AGPR0..), _) => ('a', first - AGPR0),
            (Place::Register(first @ VGPR0..), _) => ('v', first - VGPR0),
            (Place::Register(first), _) => ('s', first),
        };
        match self.dwords {
            1 => write!(f, "{file}{first}"),
            dwords => write!(f, "{file}[{first}:{}]", first + dwords - 1),
        }
    }
}

/// Which lane each lane takes its first source from.
#[derive(Clone, Copy)]
pub struct Dpp {
    pub control: u32,
    pub zero_out_of_range: bool,
    pub banks: u32,
    pub rows: u32,
}

/// The fields of a vector instruction that belong to no operand.
#[derive(Clone, Copy, Default)]
pub struct Modifiers {
    pub clamp: bool,
    pub output_scale: u32,
    /// The result leaves the rest of its register as it was.
    pub preserve: bool,
    /// The encoding selects a part of the destination, which cannot be forwarded.
    pub selects_destination: bool,
    pub dpp: Option<Dpp>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Segment {
    Flat,
    Scratch,
    Global,
    Lds,
}

/// Scalar instructions that do more than compute.
#[derive(Clone, Copy, PartialEq)]
pub enum Control {
    /// Passes this many wait states.
    Idle(u64),
    End,
    Trap,
    Barrier,
    Wait {
        vector: u64,
        lgkm: u64,
    },
    Message,
    /// Taken if the source has the truth value `when`.
    Branch {
        words: i64,
        when: bool,
    },
    /// Saves the next address in the destination, if any, and jumps to the source, if any.
    Jump,
    Call {
        words: i64,
    },
    GetMode(Field),
    SetMode(Field),
    MoveRelative {
        source: bool,
    },
    /// Sets the index from the source, if any, and the operands to which it applies.
    Index {
        operands: Option<u32>,
        enable: Option<bool>,
    },
    Clock,
}

#[derive(Clone, Copy)]
pub enum Action {
    Control(Control),
    Scalar(Op),
    Vector(Op, Modifiers),
    Matrix {
        shape: Shape,
        broadcast: u32,
        block: u32,
        pattern: u32,
    },
    /// The address is the sum of the sources and the offset.
    ScalarLoad {
        offset: i64,
    },
    /// The address is the sum of the first `addends` sources and an offset; data follows them.
    Memory {
        segment: Segment,
        transfer: Transfer,
        addends: usize,
        offsets: [Option<i64>; 2],
    },
    Swizzle {
        pattern: u32,
    },
    Permute {
        offset: u32,
        backward: bool,
    },
    /// Writes back or invalidates caches, of which the emulator has none.
    CacheControl,
}

#[derive(Clone)]
pub struct Inst {
    pub name: String,
    pub words: Vec<u32>,
    pub action: Action,
    pub defs: Vec<Operand>,
    pub uses: Vec<Operand>,
}

impl fmt::Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operands: Vec<_> = self.defs.iter().chain(&self.uses).map(Operand::to_string).collect();
        write!(f, "{} {} ({:08X?})", self.name, operands.join(", "), self.words)
    }
}
