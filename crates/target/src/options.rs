//! What the user asks of one compilation.

use target_lexicon::Triple;

/// How hard to work on the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum OptLevel {
    /// `-O0`: the least work that gives right code.
    None,
    /// `-O1`.
    Less,
    /// `-O2`.
    #[default]
    Default,
    /// `-O3`.
    Aggressive,
}

/// The kind of output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileType {
    /// A relocatable object.
    #[default]
    Object,
    /// Assembly text.
    Assembly,
    /// A finished module that needs no linker, on targets that have such a thing.
    Module,
}

/// Where calls pass floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatAbi {
    /// As the triple says.
    #[default]
    Default,
    /// In integer registers.
    Soft,
    /// In floating-point registers.
    Hard,
}

/// The settings that a target sees.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The machine and system to compile for.
    pub triple: Triple,
    /// The processor, for functions that name none.
    pub cpu: Option<String>,
    /// Features to switch on or off, as in `+a,-b`. They apply after a function's own.
    pub features: String,
    /// How hard to work on the code.
    pub level: OptLevel,
    /// The kind of output.
    pub file_type: FileType,
    /// Whether the code must work at any address.
    pub position_independent: bool,
    /// Where calls pass floats.
    pub float_abi: FloatAbi,
    /// The name of a calling convention other than the triple's.
    pub abi: Option<String>,
    /// Whether to check the function after every pass, and the register allocation.
    pub verify: bool,
}

impl Options {
    /// Optimised, position-dependent object code for `triple`.
    pub fn new(triple: Triple) -> Options {
        Options {
            triple,
            cpu: None,
            features: String::new(),
            level: OptLevel::default(),
            file_type: FileType::default(),
            position_independent: false,
            float_abi: FloatAbi::default(),
            abi: None,
            verify: false,
        }
    }
}
