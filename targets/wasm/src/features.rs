//! The proposals that code may use, by LLVM's names and with its defaults.

use defuse_mir::{Attributes, Error, Result};
use defuse_target::Options;

bitflags::bitflags! {
    /// A set of proposals. Each is named as in LLVM, in upper case.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Features: u32 {
        const ATOMICS = 1;
        const BULK_MEMORY = 1 << 1;
        const BULK_MEMORY_OPT = 1 << 2;
        const CALL_INDIRECT_OVERLONG = 1 << 3;
        const EXCEPTION_HANDLING = 1 << 4;
        const EXTENDED_CONST = 1 << 5;
        const FP16 = 1 << 6;
        const GC = 1 << 7;
        const MULTIMEMORY = 1 << 8;
        const MULTIVALUE = 1 << 9;
        const MUTABLE_GLOBALS = 1 << 10;
        const NONTRAPPING_FPTOINT = 1 << 11;
        const REFERENCE_TYPES = 1 << 12;
        const RELAXED_SIMD = 1 << 13;
        const SIGN_EXT = 1 << 14;
        const SIMD128 = 1 << 15;
        const TAIL_CALL = 1 << 16;
        const WIDE_ARITHMETIC = 1 << 17;
    }
}

/// Each feature that brings another with it.
const IMPLIED: [(Features, Features); 4] = [
    (Features::BULK_MEMORY, Features::BULK_MEMORY_OPT),
    (Features::GC, Features::REFERENCE_TYPES),
    (Features::REFERENCE_TYPES, Features::CALL_INDIRECT_OVERLONG),
    (Features::RELAXED_SIMD, Features::SIMD128),
];

impl Features {
    /// What the first release of WebAssembly has.
    pub(crate) const MVP: Features = Features::empty();
    /// What thread-local variables take. Without it there is one thread.
    pub(crate) const THREADS: Features = Features::ATOMICS.union(Features::BULK_MEMORY);

    /// Those of a function with `attributes`.
    pub(crate) fn new(options: &Options, attributes: &Attributes) -> Result<Features> {
        let common = Features::MULTIVALUE
            | Features::MUTABLE_GLOBALS
            | Features::NONTRAPPING_FPTOINT
            | Features::SIGN_EXT;
        let mut features = match attributes.cpu.as_deref().or(options.cpu.as_deref()).unwrap_or("generic") {
            "mvp" => Features::MVP,
            "generic" | "" => common | Features::BULK_MEMORY | Features::REFERENCE_TYPES,
            "lime1" => {
                common
                    | Features::BULK_MEMORY_OPT
                    | Features::CALL_INDIRECT_OVERLONG
                    | Features::EXTENDED_CONST
            }
            "bleeding-edge" => Features::all() - Features::WIDE_ARITHMETIC,
            other => {
                return Err(Error::new(format!(
                    "the processor `{}` is unknown; the processors are: mvp, generic, lime1, bleeding-edge",
                    other.escape_debug()
                )));
            }
        };
        // A front end may know features that this release does not; a user's typing error is one.
        for (list, is_strict) in
            [(attributes.features.as_deref().unwrap_or_default(), false), (&options.features, true)]
        {
            for item in list.split(',').filter(|item| !item.is_empty()) {
                let name = item.strip_prefix(['+', '-']).unwrap_or(item);
                match Features::from_name(&name.to_ascii_uppercase().replace('-', "_")) {
                    Some(feature) => features.set(feature, !item.starts_with('-')),
                    None if is_strict => {
                        return Err(Error::new(format!("the feature `{}` is unknown", name.escape_debug())));
                    }
                    None => {}
                }
            }
        }
        for (feature, implied) in IMPLIED {
            if features.contains(feature) {
                features |= implied;
            }
        }
        Ok(features)
    }

    /// LLVM's names for these features.
    pub(crate) fn names(self) -> impl Iterator<Item = String> {
        self.iter_names().map(|(name, _)| name.to_ascii_lowercase().replace('_', "-"))
    }

    /// Refuses `what` unless `needed` is among these.
    pub(crate) fn require(self, needed: Features, what: impl std::fmt::Display) -> Result<()> {
        match (needed - self).names().next() {
            Some(name) => {
                Err(Error::new(format!("{what} needs the feature `{name}`, which is switched off")))
            }
            None => Ok(()),
        }
    }
}
