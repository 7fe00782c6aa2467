//! The 32 registers. Each is one unit, with its own number.

use defuse_mir::{Bank, BankDesc, ClassDesc, Machine, Reg, RegClass, RegDesc, UnitSet};

use crate::insts::Opcode;

pub(crate) const GPR: RegClass = RegClass(0);

pub(crate) const ZERO: Reg = Reg(0);
pub(crate) const RA: Reg = Reg(1);
pub(crate) const SP: Reg = Reg(2);
pub(crate) const FP: Reg = Reg(8);
/// Kept from the allocator, for far offsets, tables and tail calls.
pub(crate) const SCRATCH: Reg = Reg(31);

pub(crate) const ALLOCATABLE: UnitSet = UnitSet::EMPTY.with(5..31);
pub(crate) const CALLEE_SAVED: UnitSet = UnitSet::EMPTY.with(8..10).with(18..28);
pub(crate) const CALL_CLOBBERS: UnitSet = UnitSet::EMPTY.with(1..2).with(5..8).with(10..18).with(28..32);

/// The register of argument or result number `index`.
pub(crate) const fn argument(index: u16) -> Reg {
    Reg(10 + index)
}

macro_rules! machine {
    ($($name:ident $number:literal)*; $($preferred:literal)*) => {
        Machine::new(
            &[$(RegDesc::new(stringify!($name), $number, $number, GPR)),*],
            &[ClassDesc::new("gpr", Bank(0), 1, &[$(Reg($preferred)),*])],
            &[BankDesc::allocatable("general", 0..32, 8)],
            Opcode::DESCS,
        )
    };
}

pub(crate) static MACHINE: Machine = machine!(
    zero 0 ra 1 sp 2 gp 3 tp 4 t0 5 t1 6 t2 7 s0 8 s1 9 a0 10 a1 11 a2 12 a3 13 a4 14 a5 15 a6 16 a7 17
    s2 18 s3 19 s4 20 s5 21 s6 22 s7 23 s8 24 s9 25 s10 26 s11 27 t3 28 t4 29 t5 30 t6 31;
    10 11 12 13 14 15 16 17 5 6 7 28 29 30 8 9 18 19 20 21 22 23 24 25 26 27 31 0 1 2 3 4
);
