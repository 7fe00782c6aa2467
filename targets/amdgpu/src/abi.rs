//! What a kernel gets at launch, where its arguments are, and how functions call each other.
//!
//! Calls pass words in `v0` to `v30` and then on the stack, which grows upwards from `s32`. The launch
//! values stay in reserved registers all through a kernel that calls.

use defuse_mir::{AbiParam, CallConv, Function, ParamRole, Reg, Signature, Type, UnitSet};

use crate::regs::{self, SP, VCC_UNITS, pair, s, v, vector_units};

pub(crate) const FLAT: u8 = 0;
pub(crate) const GLOBAL: u8 = 1;
pub(crate) const LOCAL: u8 = 3;
pub(crate) const CONSTANT: u8 = 4;
pub(crate) const PRIVATE: u8 = 5;

pub(crate) const ARGUMENT_REGISTERS: u32 = 31;
/// The bytes that the loader puts after a kernel's own arguments.
pub(crate) const HIDDEN_BYTES: u32 = 256;
const LARGEST_GROUP: u32 = 1024;

/// Something that the hardware puts in registers at launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Dispatch,
    Arguments,
    /// The arguments that the loader adds, which follow the kernel's own.
    Hidden,
    /// Those of the hidden arguments that cost the loader work.
    Services,
    Group(u8),
    /// All three work-item ids are in one register, ten bits each.
    Item(u8),
}

/// A set of [`Input`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Inputs(pub(crate) u32);

impl Input {
    fn bit(self) -> u32 {
        1 << match self {
            Input::Dispatch => 0,
            Input::Arguments => 1,
            Input::Hidden => 2,
            Input::Group(axis) => 3 + axis,
            Input::Item(axis) => 6 + axis,
            Input::Services => 9,
        }
    }

    /// Where it stays while functions run.
    pub(crate) fn reserved_register(self) -> Reg {
        match self {
            Input::Hidden => pair(8),
            Input::Item(_) => v(31),
            _ => Inputs::ALL.register(self),
        }
    }
}

impl Inputs {
    pub(crate) const ALL: Inputs = Inputs(0x3ff);

    pub(crate) fn with(self, input: Input) -> Inputs {
        Inputs(self.0 | input.bit() | if input == Input::Hidden { Input::Arguments.bit() } else { 0 })
    }

    pub(crate) fn has(self, input: Input) -> bool {
        self.0 & input.bit() != 0
    }

    /// The number of scalar registers that hold pointers, and of all that the launch fills.
    pub(crate) fn scalar_counts(self) -> (u32, u32) {
        let pointers = 2 * (self.0 & 3).count_ones();
        (pointers, pointers + (self.0 >> 3 & 7).count_ones())
    }

    /// The last axis of work-item ids that is asked for.
    pub(crate) fn last_item_axis(self) -> u32 {
        (self.0 >> 6 | 1).ilog2()
    }

    /// Where the launch puts `input`.
    pub(crate) fn register(self, input: Input) -> Reg {
        match input {
            Input::Dispatch => pair(0),
            Input::Arguments | Input::Hidden | Input::Services => {
                pair(2 * u16::from(self.has(Input::Dispatch)))
            }
            Input::Group(axis) => {
                s((self.scalar_counts().0 + (self.0 >> 3 & ((1 << axis) - 1)).count_ones()) as u16)
            }
            Input::Item(_) => v(0),
        }
    }
}

pub(crate) fn is_kernel(func: &Function) -> bool {
    func.signature.conv == CallConv::KERNEL
}

/// The most work-items in a group that runs `func`.
pub(crate) fn group_size(func: &Function) -> u32 {
    func.attributes
        .max_group_size
        .filter(|_| is_kernel(func))
        .unwrap_or(LARGEST_GROUP)
        .clamp(1, LARGEST_GROUP)
}

/// The registers that keep the launch values and the stack pointer across calls.
pub(crate) const RESERVED_FOR_CALLS: UnitSet =
    UnitSet::EMPTY.with(0..2).with(4..7).with(8..10).with(SP.0 as usize..34).with(vector_units(31..32));

pub(crate) fn call_clobbers() -> UnitSet {
    UnitSet::EMPTY.with(0..32).with(VCC_UNITS).with(vector_units(0..40))
        - RESERVED_FOR_CALLS
        - regs::CALLEE_SAVED
}

/// The 32-bit registers that a value of the legal type `ty` takes.
pub(crate) fn words(ty: Type) -> u32 {
    ty.bits().div_ceil(32)
}

/// Where a kernel's arguments are in their segment.
#[derive(Debug, Default)]
pub(crate) struct Segment {
    /// The offset and size of each.
    pub(crate) places: Vec<(u32, u32)>,
    pub(crate) bytes: u32,
    pub(crate) align: u32,
}

impl Segment {
    pub(crate) fn new(signature: &Signature) -> Segment {
        let mut segment = Segment { align: 4, ..Segment::default() };
        for &AbiParam { ty, role, align_log2, .. } in &signature.params {
            let (size, align) = match role {
                ParamRole::ByReference(size) => (size, 1 << align_log2.min(16)),
                _ => (
                    ty.bytes().next_power_of_two(),
                    ty.bytes().next_power_of_two().min(if ty.is_vector() { 256 } else { 8 }),
                ),
            };
            let offset = segment.bytes.next_multiple_of(align);
            segment.places.push((offset, size));
            (segment.bytes, segment.align) =
                (offset.saturating_add(size).min(1 << 30), segment.align.max(align));
        }
        segment
    }

    pub(crate) fn hidden_offset(&self) -> u32 {
        self.bytes.next_multiple_of(8)
    }
}
