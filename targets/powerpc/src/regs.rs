//! The registers: 32 general ones, 32 for scalar floats, 32 for vectors, and eight condition fields.
//!
//! Each is one unit, whose number is that of its [`Reg`]. The carry never outlives an instruction of
//! the table, and only the prologue and the epilogue touch the link register, so neither is modelled.

use defuse_mir::{Bank, BankDesc, ClassDesc, Machine, Reg, RegClass, RegDesc, UnitSet};

use crate::insts::Opcode;

pub(crate) const GPR: RegClass = RegClass(0);
pub(crate) const FPR: RegClass = RegClass(1);
pub(crate) const VR: RegClass = RegClass(2);
pub(crate) const CR: RegClass = RegClass(3);

pub(crate) const fn r(number: u16) -> Reg {
    Reg(number)
}

pub(crate) const fn f(number: u16) -> Reg {
    Reg(32 + number)
}

pub(crate) const fn v(number: u16) -> Reg {
    Reg(64 + number)
}

pub(crate) const fn cr(number: u16) -> Reg {
    Reg(96 + number)
}

/// As a base it reads as zero, so no value gets it. It serves as scratch within one sequence.
pub(crate) const R0: Reg = r(0);
pub(crate) const SP: Reg = r(1);
pub(crate) const TOC: Reg = r(2);
pub(crate) const THREAD: Reg = r(13);
/// Holds the stack pointer as the prologue left it, in a function that keeps a frame pointer.
pub(crate) const FP: Reg = r(31);
pub(crate) const CR0: Reg = cr(0);

/// What the prologue saves if the function writes it.
pub(crate) const CALLEE_SAVED: UnitSet = UnitSet::EMPTY.with(14..32).with(46..64).with(84..96).with(98..101);
/// What a call does not preserve.
pub(crate) const CALL_CLOBBERS: UnitSet =
    UnitSet::EMPTY.with(0..1).with(3..13).with(32..46).with(64..84).with(96..98).with(101..104);
/// A comparison is cheaper to repeat than a preserved condition field is to save, so those are left out.
pub(crate) const ALLOCATABLE: UnitSet = UnitSet::EMPTY.with(3..13).with(14..98).with(101..104);

macro_rules! registers {
    ([$($number:literal)*] [$($field:literal)*]) => {
        &[
            $(RegDesc::new(concat!("r", $number), $number, $number, GPR),)*
            $(RegDesc::new(concat!("f", $number), $number, 32 + $number, FPR),)*
            $(RegDesc::new(concat!("v", $number), $number, 64 + $number, VR),)*
            $(RegDesc::new(concat!("cr", $field), $field, 96 + $field, CR),)*
        ]
    };
}

/// A file's registers from `first` on: the `volatile` ones from number `start` round, then the rest
/// from the top down.
const fn order(first: Reg, start: u16, volatile: u16) -> [Reg; 32] {
    let mut regs = [first; 32];
    let mut index = 0;
    while index < 32 {
        regs[index as usize].0 +=
            if index < volatile { (start + index) % volatile } else { 31 + volatile - index };
        index += 1;
    }
    regs
}

pub(crate) static MACHINE: Machine = Machine::new(
    registers!(
        [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31]
        [0 1 2 3 4 5 6 7]
    ),
    &[
        ClassDesc::new("gpr", Bank(0), 1, &order(r(0), 3, 14)),
        ClassDesc::new("fpr", Bank(1), 1, &order(f(0), 0, 14)),
        ClassDesc::new("vr", Bank(2), 1, &order(v(0), 2, 20)),
        ClassDesc::new("cr", Bank(3), 1, &[cr(0), cr(1), cr(5), cr(6), cr(7), cr(2), cr(3), cr(4)]),
    ],
    &[
        BankDesc::allocatable("general", 0..32, 8),
        BankDesc::allocatable("floating-point", 32..64, 8),
        BankDesc::allocatable("vector", 64..96, 16),
        BankDesc::allocatable("condition", 96..104, 4),
    ],
    Opcode::DESCS,
)
.with_max_spill_align(16);

#[inline]
pub(crate) fn class_of(reg: Reg) -> RegClass {
    MACHINE.reg(reg).class
}

/// The number of `reg` in call frame information.
pub(crate) fn dwarf_number(reg: Reg) -> u16 {
    MACHINE.reg(reg).number + [0, 32, 77, 68][usize::from(class_of(reg).0)]
}
