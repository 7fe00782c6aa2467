//! The processors, and the features that change the code.

use defuse_mir::{Attributes, Error, Result};
use defuse_target::{FeatureSwitch, FloatAbi, OptLevel, Options};

/// A version of the instruction set, by the processor that brought it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Isa {
    Power8,
    Power9,
    Power10,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    pub(crate) isa: Isa,
    /// The processor that the code is scheduled for.
    pub(crate) tuning: Isa,
    /// Whether instructions may have a prefix word.
    pub(crate) prefixed: bool,
    /// Whether data is reached from the program counter rather than from the TOC pointer.
    pub(crate) pc_relative: bool,
    /// Whether loops are software-pipelined. These processors overlap iterations by themselves, so only `-O3` asks.
    pub(crate) pipelines: bool,
}

/// Without these the calling convention is another.
const REQUIRED: [&str; 6] = ["altivec", "vsx", "power8-vector", "direct-move", "hard-float", "64bit"];
const UNSUPPORTED: [&str; 5] = ["spe", "efpu2", "longcall", "rop-protect", "soft-float"];
/// Features that only offer what defuse does not use, or that every processor here has.
const IGNORED: &str = "bpermd cmpb crbits crypto extdiv fcpsgn float128 fpcvt fprnd fpu fre fres frsqrte frsqrtes \
    fsqrt fusion htm icbt isa-v206-instructions isa-v207-instructions isel ldbrx lfiwax mfocrf mma \
    paired-vector-memops partword-atomics popcntd power8-altivec privileged quadword-atomics secure-plt stfiwx";

impl Features {
    pub(crate) fn new(options: &Options, attributes: &Attributes) -> Result<Features> {
        let isa = match options.cpu_for(attributes).unwrap_or("generic") {
            "generic" | "ppc64le" | "powerpc64le" | "pwr8" | "power8" => Isa::Power8,
            "pwr9" | "power9" => Isa::Power9,
            "pwr10" | "power10" | "pwr11" | "power11" | "future" => Isa::Power10,
            other => {
                let name = other.escape_debug();
                return Err(Error::new(format!(
                    "`{name}` is no POWER8 or later processor that defuse knows"
                )));
            }
        };
        if options.float_abi == FloatAbi::Soft {
            return Err(Error::new("the soft-float ABI is not supported on PowerPC"));
        }
        let pipelines = options.level == OptLevel::Aggressive;
        let mut features = Features { isa, tuning: isa, prefixed: true, pc_relative: true, pipelines };
        for FeatureSwitch { name, is_on, is_typed, .. } in options.feature_switches("", attributes) {
            match (name, is_on) {
                ("isa-v30-instructions", true) => features.isa = features.isa.max(Isa::Power9),
                ("isa-v31-instructions", true) => features.isa = Isa::Power10,
                ("isa-v30-instructions" | "power9-vector" | "power9-altivec", false) => {
                    features.isa = Isa::Power8
                }
                ("isa-v31-instructions" | "power10-vector", false) => {
                    features.isa = features.isa.min(Isa::Power9)
                }
                ("power9-vector" | "power9-altivec" | "power10-vector", true) => {}
                ("prefix-instrs", _) => features.prefixed = is_on,
                ("pcrelative-memops" | "pcrel", _) => features.pc_relative = is_on,
                _ if if is_on { UNSUPPORTED.contains(&name) } else { REQUIRED.contains(&name) } => {
                    let how = if is_on { "with" } else { "without" };
                    return Err(Error::new(format!("PowerPC {how} the feature `{name}` is not supported")));
                }
                _ if is_typed
                    && !IGNORED
                        .split_whitespace()
                        .chain(REQUIRED)
                        .chain(UNSUPPORTED)
                        .any(|known| known == name) =>
                {
                    return Err(Error::new(format!("`{}` is no feature of PowerPC", name.escape_debug())));
                }
                _ => {}
            }
        }
        features.prefixed &= features.isa == Isa::Power10;
        // A linker turns a PC-relative load from the offset table into an address, whether that reaches or not.
        features.pc_relative &= features.prefixed && options.code_model != defuse_target::CodeModel::Large;
        Ok(features)
    }

    #[inline]
    pub(crate) fn has(&self, isa: Isa) -> bool {
        self.isa >= isa
    }

    /// Whether one instruction adds `number` to a register.
    #[inline]
    pub(crate) fn is_addend(&self, number: i64) -> bool {
        crate::fields::fits_signed(number, if self.prefixed { 32 } else { 16 })
    }
}
