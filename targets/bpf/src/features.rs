//! The versions of the instruction set.

use defuse_mir::{Attributes, Error, Result};
use defuse_target::{FeatureSwitch, Options};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    /// From 1 to 4.
    version: u8,
    /// Whether there is arithmetic on 32 bits.
    pub(crate) alu32: bool,
    pub(crate) allows_misaligned: bool,
}

impl Features {
    /// `-mcpu` wins over a function's `target-cpu`, since it tells what the kernel at hand can run.
    pub(crate) fn new(options: &Options, attributes: &Attributes) -> Result<Features> {
        let version = match options.cpu.as_deref().or(attributes.cpu.as_deref()).unwrap_or("v3") {
            "v1" | "generic" => 1,
            "v2" => 2,
            "v3" => 3,
            "v4" => 4,
            other => {
                let other = other.escape_debug();
                return Err(Error::new(format!(
                    "BPF has no processor `{other}`; there are v1, v2, v3 and v4"
                )));
            }
        };
        let mut features = Features { version, alu32: version >= 3, allows_misaligned: false };
        for FeatureSwitch { name, is_on, is_typed, .. } in options.feature_switches("", attributes) {
            match name {
                "alu32" => features.alu32 = is_on,
                "allows-misaligned-mem-access" => features.allows_misaligned = is_on,
                "dwarfris" | "dummy" => {}
                other if is_typed => {
                    return Err(Error::new(format!("BPF has no feature `{}`", other.escape_debug())));
                }
                _ => {}
            }
        }
        Ok(features)
    }

    /// Whether there are jumps on `<` and `<=`.
    pub(crate) fn has_less_than(self) -> bool {
        self.version >= 2
    }

    /// Whether there are jumps that compare 32 bits, and atomics that order memory.
    pub(crate) fn is_v3(self) -> bool {
        self.version >= 3
    }

    /// Whether there are sign extension, signed division, `bswap`, long jumps, stores of immediates, and
    /// loads and stores that order memory.
    pub(crate) fn is_v4(self) -> bool {
        self.version >= 4
    }
}
