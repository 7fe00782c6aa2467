//! What the user asks of one compilation.

use defuse_mir::{Attributes, Module};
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

/// How far apart the code and the data of a program may lie. Where addresses have 32 bits or are always
/// made whole, there is no difference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CodeModel {
    /// As the module's flag `Code Model` says, and otherwise medium.
    #[default]
    Default,
    /// Very near. The code for medium will do.
    Small,
    /// Within 2 GiB.
    Medium,
    /// Variables may be anywhere.
    Large,
}

/// The settings that a target sees.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// How far apart code and data may lie.
    pub code_model: CodeModel,
    /// Whether each function has a section of its own, so that the linker can drop it.
    pub function_sections: bool,
    /// Likewise for variables.
    pub data_sections: bool,
    /// Where calls pass floats.
    pub float_abi: FloatAbi,
    /// The name of a calling convention other than the triple's.
    pub abi: Option<String>,
    /// Whether to check the function after every pass, and the register allocation.
    pub verify: bool,
}

/// One entry of a list of features.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FeatureSwitch<'a> {
    /// The feature.
    pub name: &'a str,
    /// Whether it is switched on, or else off.
    pub is_on: bool,
    /// Whether the user typed it, so that an unknown name is a mistake. Front ends list many that mean
    /// nothing to a code generator.
    pub is_typed: bool,
}

impl Options {
    /// The processor that a function with `attributes` is compiled for, if one is named.
    pub fn cpu_for<'a>(&'a self, attributes: &'a Attributes) -> Option<&'a str> {
        attributes.cpu.as_deref().or(self.cpu.as_deref()).filter(|cpu| !cpu.is_empty())
    }

    /// Whether the variables of `module` may lie at any distance from its code.
    pub fn has_far_data(&self, module: &Module) -> bool {
        const LARGE: i64 = 4;
        match self.code_model {
            CodeModel::Default => module.flag("Code Model") == Some(LARGE),
            chosen => chosen == CodeModel::Large,
        }
    }

    /// The switches for a function with `attributes`, in the order in which they apply, after those
    /// that its processor `implies`.
    pub fn feature_switches<'a>(
        &'a self,
        implies: &'a str,
        attributes: &'a Attributes,
    ) -> impl Iterator<Item = FeatureSwitch<'a>> {
        let lists = [
            (implies, false),
            (attributes.features.as_deref().unwrap_or_default(), false),
            (&self.features, true),
        ];
        lists.into_iter().flat_map(|(list, is_typed)| {
            list.split(',').filter(|entry| !entry.is_empty()).map(move |entry| FeatureSwitch {
                name: entry.trim_start_matches(['+', '-']),
                is_on: !entry.starts_with('-'),
                is_typed,
            })
        })
    }

    /// Optimised, position-dependent object code for `triple`.
    pub fn new(triple: Triple) -> Options {
        Options {
            triple,
            cpu: None,
            features: String::new(),
            level: OptLevel::default(),
            file_type: FileType::default(),
            position_independent: false,
            code_model: CodeModel::default(),
            function_sections: false,
            data_sections: false,
            float_abi: FloatAbi::default(),
            abi: None,
            verify: false,
        }
    }
}
