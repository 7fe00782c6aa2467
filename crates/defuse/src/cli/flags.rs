//! The flags of the command, in llc's spellings.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, Parser, ValueEnum};
use defuse_target::{CodeModel, FileType, FloatAbi, OptLevel};

use crate::{FramePointer, Settings};

/// Stands for standard input or standard output.
pub(super) const STREAM: &str = "-";

/// Compiles LLVM IR or MIR to an object file or to assembly. Every flag may have one dash or two.
#[derive(Debug, Parser)]
#[command(name = "defuse", args_override_self = true, after_help = OTHER_COMMANDS)]
pub(super) struct Flags {
    /// The file to compile, or - for standard input
    #[arg(default_value = STREAM)]
    pub(super) input: PathBuf,
    /// The file to write, or - for standard output [default: the input's name with .s, .o or .mir]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How hard to work on the code, from 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// Run the mid-level optimiser first, for input that nothing has optimised
    #[arg(long)]
    optimize: bool,
    /// The target triple [default: the input's]
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// An architecture instead of the triple's, such as thumb or bpf
    #[arg(long, value_name = "NAME")]
    march: Option<String>,
    /// The processor, for functions that name none; `help` lists them
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// Features to switch on or off, as in +a,-b; `help` lists them
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// Where calls pass floats
    #[arg(long, value_name = "ABI", default_value = "default")]
    float_abi: FloatAbiName,
    /// Whether the code must work at any address
    #[arg(long, value_name = "MODEL", default_value = "static")]
    relocation_model: RelocationModel,
    /// How far apart code and data may lie [default: the input's, or medium]
    #[arg(long, value_name = "MODEL")]
    code_model: Option<CodeModelName>,
    /// Which functions keep a frame pointer, of those that ask for none
    #[arg(long, value_name = "WHICH", default_value = "none")]
    frame_pointer: FramePointerName,
    /// Give each function a section of its own
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    function_sections: Option<bool>,
    /// Give each variable a section of its own
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    data_sections: Option<bool>,
    /// A calling convention other than the triple's
    #[arg(long, value_name = "ABI")]
    target_abi: Option<String>,
    /// The kind of output
    #[arg(long, value_name = "TYPE", default_value = "asm")]
    filetype: OutputKind,
    /// The most threads to use; the output is the same for any number [default: one for each processor]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Print the version and the targets
    #[arg(long, short = 'V')]
    pub(super) version: bool,

    /// Check each function after every pass, and the register allocation
    #[arg(long, alias = "verify-machineinstrs", help_heading = PASSES)]
    verify: bool,
    /// List the passes, and compile nothing
    #[arg(long, help_heading = PASSES)]
    pub(super) list_passes: bool,
    /// Leave out an optional pass
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = PASSES)]
    disable_pass: Vec<String>,
    /// Run only these passes, in order, and write MIR
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = PASSES)]
    run_pass: Vec<String>,
    /// Stop after this pass, or after `read`, and write MIR
    #[arg(long, value_name = "NAME", help_heading = PASSES)]
    stop_after: Option<String>,
    /// Print each function to standard error after this pass, after `read`, or after `all`
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = PASSES)]
    print_after: Vec<String>,
    /// Write a web page that shows one function after each pass
    #[arg(long, value_name = "FILE", requires = "function", help_heading = PASSES)]
    pub(super) explore: Option<PathBuf>,
    /// The function for that page
    #[arg(long, value_name = "NAME", requires = "explore", allow_hyphen_values = true, help_heading = PASSES)]
    function: Option<String>,
    /// List each run of an optional pass on a function, and skip those after the first N
    #[arg(long, value_name = "N", help_heading = PASSES)]
    opt_bisect_limit: Option<usize>,
    /// Print what the passes did to standard error
    #[arg(long, help_heading = PASSES)]
    stats: bool,
    /// Print the time of each pass to standard error
    #[arg(long, help_heading = PASSES)]
    time_passes: bool,
}

const OTHER_COMMANDS: &str = "@FILE stands for the arguments in FILE.\n\
     `defuse run` interprets a program, and `defuse check` finds the pass that changes it.";
const PASSES: &str = "Looking at the passes";

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FloatAbiName {
    Default,
    Soft,
    Hard,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum CodeModelName {
    Small,
    Medium,
    Large,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FramePointerName {
    None,
    NonLeaf,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum RelocationModel {
    Static,
    Pic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum OutputKind {
    Obj,
    Asm,
    Module,
    Null,
}

impl Flags {
    /// Reads `arguments`, of which the first is the command's name.
    pub(super) fn read(arguments: impl IntoIterator<Item = OsString>) -> Result<Flags, clap::Error> {
        let command = Flags::command();
        let takes_value = |name: &str| {
            matches!(name, "o" | "O")
                || command.get_arguments().any(|flag| {
                    flag.get_long() == Some(name)
                        && flag.get_action().takes_values()
                        && !flag.is_require_equals_set()
                })
        };
        let (mut is_value, mut are_files) = (true, false);
        let respelled = arguments.into_iter().map(|argument| {
            let flag = argument.to_str().filter(|text| !is_value && !are_files && text.starts_with('-'));
            are_files |= flag == Some("--");
            let name = flag.map(|text| text.trim_start_matches('-')).filter(|name| !name.is_empty());
            is_value = name.is_some_and(takes_value);
            match name {
                Some(name) if name.len() == 1 || name.starts_with('O') || name.starts_with("o=") => {
                    format!("-{name}").into()
                }
                Some(name) => format!("--{name}").into(),
                None => argument,
            }
        });
        Flags::try_parse_from(respelled.collect::<Vec<OsString>>())
    }

    /// Whether the processors and the features are asked for.
    pub(super) fn lists_processors(&self) -> bool {
        self.mcpu.iter().chain(&self.mattr).any(|name| name.trim_start_matches('+') == "help")
    }

    pub(super) fn settings(&self) -> Settings {
        Settings {
            triple: self.mtriple.clone().filter(|triple| !triple.is_empty()),
            architecture: self.march.clone().filter(|name| !name.is_empty()),
            cpu: self.mcpu.clone().filter(|cpu| !cpu.is_empty()),
            features: self.mattr.join(","),
            level: [OptLevel::None, OptLevel::Less, OptLevel::Default, OptLevel::Aggressive]
                [usize::from(self.level)],
            file_type: match self.filetype {
                OutputKind::Asm => FileType::Assembly,
                OutputKind::Module => FileType::Module,
                OutputKind::Obj | OutputKind::Null => FileType::Object,
            },
            abi: self.target_abi.clone(),
            position_independent: self.relocation_model == RelocationModel::Pic,
            code_model: match self.code_model {
                None => CodeModel::Default,
                Some(CodeModelName::Small) => CodeModel::Small,
                Some(CodeModelName::Medium) => CodeModel::Medium,
                Some(CodeModelName::Large) => CodeModel::Large,
            },
            function_sections: self.function_sections == Some(true),
            data_sections: self.data_sections == Some(true),
            frame_pointer: match self.frame_pointer {
                FramePointerName::None => FramePointer::None,
                FramePointerName::NonLeaf => FramePointer::NonLeaf,
                FramePointerName::All => FramePointer::All,
            },
            float_abi: match self.float_abi {
                FloatAbiName::Default => FloatAbi::Default,
                FloatAbiName::Soft => FloatAbi::Soft,
                FloatAbiName::Hard => FloatAbi::Hard,
            },
            threads: self.threads.or_else(|| std::thread::available_parallelism().ok()),
            optimize: self.optimize,
            bisect_limit: self.opt_bisect_limit,
            verify: self.verify,
            disabled_passes: self.disable_pass.clone(),
            run_passes: self.run_pass.clone(),
            stop_after: self.stop_after.clone(),
            print_after: self.print_after.clone(),
            added_passes: Vec::new(),
            explore: self.function.clone(),
            count: self.stats,
            time: self.time_passes,
        }
    }

    /// Where the output goes, if anywhere.
    pub(super) fn output(&self, settings: &Settings) -> Option<PathBuf> {
        let extension = match self.filetype {
            OutputKind::Null => return None,
            _ if settings.writes_mir() => "mir",
            OutputKind::Obj => "o",
            OutputKind::Asm => "s",
            OutputKind::Module => "wasm",
        };
        let beside_input = || match self.input.extension().and_then(|own| own.to_str()) {
            _ if self.input == Path::new(STREAM) => STREAM.into(),
            Some(own @ ("ll" | "bc" | "mir")) if own != extension => self.input.with_extension(extension),
            _ => self.input.with_added_extension(extension),
        };
        Some(self.output.clone().unwrap_or_else(beside_input))
    }
}
