//! A function's stack frame.

use cranelift_entity::PrimaryMap;

use crate::{Reg, Slot};

/// What a stack slot is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SlotKind {
    /// A variable of the program.
    Local,
    /// A home for values that the register allocator put in memory. Its address is never taken.
    Spill,
    /// An argument, at the slot's offset from the stack pointer on entry.
    Incoming,
    /// The arguments of calls, at the slot's offset from the stack pointer during a call.
    Outgoing,
}

/// One stack slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SlotData {
    /// What it is for.
    pub kind: SlotKind,
    /// Its size in bytes.
    pub size: u64,
    /// Its address is a multiple of `1 << align_log2`.
    pub align_log2: u8,
    /// Its place. For locals and spills, frame layout sets this, counting up from the stack pointer
    /// after the prologue.
    pub offset: i64,
}

impl SlotData {
    /// A slot of `size` bytes at a multiple of `align`, which is a power of two.
    pub const fn new(kind: SlotKind, size: u64, align: u64) -> SlotData {
        SlotData { kind, size, align_log2: align.trailing_zeros() as u8, offset: 0 }
    }
}

/// A function's stack objects, and what selection and frame layout have decided about them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Frame {
    /// The stack objects.
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The bytes at the stack pointer that calls take their arguments from.
    pub outgoing_bytes: u32,
    /// The bytes of argument registers that the prologue stores next to the arguments on the stack.
    pub home_bytes: u32,
    /// Whether the stack pointer changes after the prologue.
    pub is_dynamic: bool,
    /// Whether the function keeps a frame pointer.
    pub has_frame_pointer: bool,
    /// Whether a call may return twice, so that no two objects may share stack space.
    pub calls_returns_twice: bool,
    /// Whether variables share slots, so that type tags no longer tell accesses to the stack apart.
    pub shares_slots: bool,
    /// Whether the prologue may go elsewhere than at the entry.
    pub may_shrink_wrap: bool,
    /// After frame layout, the registers that the prologue saves.
    pub saved: Vec<Reg>,
    /// After frame layout, the bytes that the prologue takes below the saved registers.
    pub local_bytes: u64,
}
