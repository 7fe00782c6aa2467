//! Signatures, calls and inline assembly.

use smallvec::SmallVec;

use crate::{Type, UnitSet};

/// A calling convention, by LLVM's number for it. The target decides what each means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallConv(pub u16);

impl CallConv {
    /// The platform's C convention.
    pub const C: CallConv = CallConv(0);
    /// For functions whose every call is in the same module.
    pub const FAST: CallConv = CallConv(8);
    /// For functions that are seldom called.
    pub const COLD: CallConv = CallConv(9);
    /// For the entry points of a device, which its host launches.
    pub const KERNEL: CallConv = CallConv(91);

    /// Whether the platform's C convention will do for it.
    pub const fn is_plain(self) -> bool {
        matches!(self, CallConv::C | CallConv::FAST | CallConv::COLD)
    }
}

/// What fills a register above a narrow integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extension {
    /// Anything.
    #[default]
    None,
    /// Zeros.
    Zero,
    /// Its sign.
    Sign,
}

/// A parameter's special meaning to the calling convention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParamRole {
    /// None.
    #[default]
    Normal,
    /// The address at which the callee stores its result.
    StructReturn,
    /// The address of this many bytes, of which the callee gets a copy.
    ByValue(u32),
    /// The address of this many bytes, which the callee only reads. A kernel gets the bytes among its
    /// arguments; to any other function it is a plain address.
    ByReference(u32),
    /// The static chain of a nested function.
    Nest,
}

/// One parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AbiParam {
    /// Its type.
    pub ty: Type,
    /// How a narrow integer is widened.
    pub extension: Extension,
    /// Its special meaning.
    pub role: ParamRole,
    /// How many parameters, from this one on, are passed as one unit: the members of an array or of
    /// a struct of one type, or the parts of a value that was split. It is 1 for a parameter that
    /// stands alone, and 0 for the later members of a unit.
    pub unit_len: u16,
    /// The unit's alignment in memory, or that of a [`ParamRole::ByValue`] copy, as a power of two.
    pub align_log2: u8,
    /// Whether the unit is an aggregate rather than a scalar or a vector.
    pub is_aggregate: bool,
    /// Whether this address is the only way by which the call reaches what it writes there.
    pub no_alias: bool,
    /// For an address that a kernel takes, its address space.
    pub space: Option<u8>,
}

impl AbiParam {
    /// A parameter of type `ty` that stands alone and is aligned to its size.
    pub const fn new(ty: Type) -> AbiParam {
        AbiParam {
            ty,
            extension: Extension::None,
            role: ParamRole::Normal,
            unit_len: 1,
            align_log2: ty.bytes().next_power_of_two().trailing_zeros() as u8,
            is_aggregate: false,
            no_alias: false,
            space: None,
        }
    }
}

/// The parameters and results of a function, or of one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Signature {
    /// The parameters; for a call, its variadic arguments too.
    pub params: SmallVec<[AbiParam; 4]>,
    /// The results.
    pub returns: SmallVec<[AbiParam; 1]>,
    /// The calling convention.
    pub conv: CallConv,
    /// If the function is variadic, the number of `params` that it declares.
    pub fixed_params: Option<u32>,
}

impl Signature {
    /// A C signature of plain parameters and results.
    pub fn new(params: &[Type], returns: &[Type]) -> Signature {
        Signature {
            params: params.iter().copied().map(AbiParam::new).collect(),
            returns: returns.iter().copied().map(AbiParam::new).collect(),
            ..Signature::default()
        }
    }
}

bitflags::bitflags! {
    /// What is known of a call, from the call itself and from its callee's declaration.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct CallFlags: u16 {
        /// The callee uses nothing in the caller's frame, so the call may be a tail call.
        const TAIL = 1;
        /// The call must be a tail call.
        const MUST_TAIL = 1 << 1;
        /// It never returns.
        const NO_RETURN = 1 << 2;
        /// It may return more than once, as `setjmp` does.
        const RETURNS_TWICE = 1 << 3;
        /// It is seldom reached.
        const COLD = 1 << 4;
        /// It does not unwind.
        const NO_UNWIND = 1 << 5;
        /// It returns or unwinds in the end.
        const WILL_RETURN = 1 << 6;
        /// It reads no memory.
        const NO_READ = 1 << 7;
        /// It writes no memory.
        const NO_WRITE = 1 << 8;
        /// It accesses only what its arguments point to.
        const ARG_MEMORY_ONLY = 1 << 9;
        /// It depends on which threads run it together.
        const CONVERGENT = 1 << 10;
        /// It must not be replaced by what the C library's function of that name does.
        const NO_BUILTIN = 1 << 11;
        /// Its callee must not be copied into this place.
        const NO_INLINE = 1 << 12;
        /// Its block ends with an [`Op::CheckUnwind`](crate::Op::CheckUnwind), which tells whether it has thrown.
        const CAUGHT = 1 << 13;
    }
}

/// One call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallInfo {
    /// Its arguments and results.
    pub signature: Signature,
    /// What is known of it.
    pub flags: CallFlags,
    /// After selection, the register units that it does not preserve.
    pub clobbers: UnitSet,
}

impl CallInfo {
    /// A call of `signature` with `flags`.
    pub fn new(signature: Signature, flags: CallFlags) -> CallInfo {
        CallInfo { signature, flags, clobbers: UnitSet::EMPTY }
    }
}

/// How inline assembly takes one of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AsmRole {
    /// It writes the instruction's next result.
    Output,
    /// Like `Output`, but before it has read all inputs.
    EarlyOutput,
    /// It reads the instruction's next input.
    Input,
    /// It reads the next input from the register of the result with this number.
    Tied(u8),
    /// The next input is the address of memory that it reads or writes.
    Memory,
}

/// One operand of inline assembly.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AsmOperand {
    /// How it is passed.
    pub role: AsmRole,
    /// GCC's constraint letters without modifiers (`r`, `imr`), or a register in braces.
    pub constraint: String,
    /// Whether it is the next register of the operand before, and has no number in the template.
    pub is_continuation: bool,
}

impl AsmOperand {
    /// Describes an operand; see the fields.
    pub fn new(role: AsmRole, constraint: impl Into<String>) -> AsmOperand {
        AsmOperand { role, constraint: constraint.into(), is_continuation: false }
    }
}

/// One piece of inline assembly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InlineAsm {
    /// Its text, with `$0` for the first operand.
    pub template: String,
    /// Its operands, as the template numbers them.
    pub operands: Vec<AsmOperand>,
    /// How many blocks it may jump to, which the template numbers after the operands. With any, it
    /// has no results and is a terminator: its first successor is where it falls through to.
    pub labels: u16,
    /// The names of the registers that it overwrites, and `memory` or `cc`.
    pub clobber_names: Vec<String>,
    /// After selection, the register units that it overwrites.
    pub clobbers: UnitSet,
}
