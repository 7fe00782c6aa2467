//! The state of one wave.

use crate::inst::{EXEC, LANES, Operand, Place, REGISTERS, Ty, VCC, VGPR0};
use crate::memory::Block;

/// The MODE register.
#[derive(Clone, Copy)]
pub struct Mode(pub u64);

impl Mode {
    /// Whether denormal sources, and denormal results, are kept.
    pub fn keeps_denormals(self, ty: Ty) -> (bool, bool) {
        let bits = self.0 >> if ty == Ty::F32 { 4 } else { 6 };
        (bits & 1 != 0, bits & 2 != 0)
    }

    pub fn rounds_to_nearest(self) -> bool {
        self.0 & 15 == 0
    }

    pub fn clamps_nan_to_zero(self) -> bool {
        self.0 & 1 << 8 != 0
    }

    pub fn is_ieee(self) -> bool {
        self.0 & 1 << 9 != 0
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Running,
    AtBarrier,
    Ended,
}

pub struct Wave {
    /// While an instruction executes, the address of the next.
    pub pc: u64,
    pub status: Status,
    pub scc: bool,
    pub mode: Mode,
    /// Whether M0 offsets the numbers of vector registers.
    pub is_indexing: bool,
    pub scalars: [u32; VGPR0],
    vectors: Vec<[u32; LANES]>,
    /// One block for each lane.
    pub scratch: Vec<Block>,
}

/// The numbers of the lanes in a mask.
pub fn lanes(mask: u64) -> impl Iterator<Item = usize> {
    (0..LANES - mask.leading_zeros() as usize).filter(move |lane| mask >> lane & 1 != 0)
}

impl Wave {
    /// A wave whose registers hold junk.
    pub fn new(pc: u64, mode: Mode, scratch: Vec<Block>, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self {
            pc,
            status: Status::Running,
            scc: random.bool(),
            mode,
            is_indexing: false,
            scalars: std::array::from_fn(|_| random.u32(..)),
            vectors: (VGPR0..REGISTERS).map(|_| std::array::from_fn(|_| random.u32(..))).collect(),
            scratch,
        }
    }

    pub fn get(&self, register: usize, lane: usize) -> u32 {
        if register < VGPR0 { self.scalars[register] } else { self.vectors[register - VGPR0][lane] }
    }

    pub fn set(&mut self, register: usize, lane: usize, bits: u32) {
        *if register < VGPR0 {
            &mut self.scalars[register]
        } else {
            &mut self.vectors[register - VGPR0][lane]
        } = bits;
    }

    pub fn exec(&self) -> u64 {
        self.pair(EXEC, 0)
    }

    fn pair(&self, first: usize, lane: usize) -> u64 {
        u64::from(self.get(first + 1, lane)) << 32 | u64::from(self.get(first, lane))
    }

    /// The bits of an operand of one or two dwords, before any modifier.
    pub fn read(&self, operand: &Operand, lane: usize) -> u64 {
        match operand.place {
            Place::Register(register) if operand.dwords == 1 => self.get(register, lane).into(),
            Place::Register(first) => self.pair(first, lane),
            Place::Inline(bits) | Place::Literal(bits) => bits,
            Place::Scc => self.scc.into(),
            Place::VccIsZero => (self.pair(VCC, 0) == 0).into(),
            Place::ExecIsZero => (self.exec() == 0).into(),
        }
    }

    pub fn write(&mut self, operand: &Operand, lane: usize, bits: u64) {
        for (register, shift) in operand.registers().zip([0, 32]) {
            self.set(register, lane, (bits >> shift) as u32);
        }
    }
}
