//! The eleven registers. The lower half `w1` of `r1` is no register of its own here: a 32-bit value
//! takes a whole one, so that each copy and spill has 8 bytes and the verifier can follow it.

use defuse_mir::{Bank, BankDesc, ClassDesc, Machine, Reg, RegClass, RegDesc, UnitSet};

use crate::insts::Opcode;

pub(crate) const GPR: RegClass = RegClass(0);

pub(crate) const RESULT: Reg = Reg(0);
pub(crate) const ARGUMENTS: [Reg; 5] = [Reg(1), Reg(2), Reg(3), Reg(4), Reg(5)];
/// Where the loads of classic BPF find their packet.
pub(crate) const PACKET: Reg = Reg(6);
/// The top of the stack frame. It cannot be written.
pub(crate) const FRAME_POINTER: Reg = Reg(10);

pub(crate) const ALLOCATABLE: UnitSet = UnitSet::EMPTY.with(0..10);
pub(crate) const CALL_CLOBBERS: UnitSet = UnitSet::EMPTY.with(0..6);

/// `r0` comes late, so that it can keep a result that several exits share.
const ORDER: [Reg; 11] =
    [Reg(1), Reg(2), Reg(3), Reg(4), Reg(5), Reg(0), Reg(6), Reg(7), Reg(8), Reg(9), Reg(10)];

macro_rules! machine {
    ($($number:literal)*) => {
        Machine::new(
            &[$(RegDesc::new(concat!("r", $number), $number, $number, GPR)),*],
            &[ClassDesc::new("gpr", Bank(0), 1, &ORDER)],
            &[BankDesc::allocatable("general", 0..11, 8)],
            Opcode::DESCS,
        )
    };
}

pub(crate) static MACHINE: Machine = machine!(0 1 2 3 4 5 6 7 8 9 10);

/// The register that assembly calls `name`, if its first letter is among `views`.
pub(crate) fn named(name: &str, views: &str) -> Option<Reg> {
    match name.strip_prefix(|view| views.contains(view))?.as_bytes() {
        &[digit @ b'0'..=b'9'] => Some(Reg((digit - b'0').into())),
        b"10" => Some(FRAME_POINTER),
        _ => None,
    }
}
