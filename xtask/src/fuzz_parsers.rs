//! `cargo xtask fuzz-parsers`: coverage-guided fuzzing of the readers, with the targets in `fuzz/`.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::backend::{Backend, BackendChoice, Purpose};
use crate::cache::{cached, file_name, workspace};
use crate::filetests::{self, FileTest};
use crate::packages::{self, Package};
use crate::process::Cmd;

const CARGO_FUZZ: &str = "cargo-fuzz@0.13.2";
/// The folder of file tests for each target of `fuzz/src/bin/assembly.rs`, in its order.
const ASSEMBLERS: [&str; 4] = ["bpf", "arm", "arm", "powerpc"];
/// Longer inputs are slower, and reach little that shorter ones do not.
const MAX_INPUT_BYTES: usize = 8192;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Only these parsers
    parsers: Vec<Parser>,
    /// How long to fuzz each parser
    #[arg(long, default_value_t = 900, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Only build the targets and add the seeds to fuzz/corpus
    #[arg(long)]
    prepare: bool,
    #[command(flatten)]
    backend: BackendChoice,
}

#[derive(Clone, Copy, ValueEnum)]
enum Parser {
    Text,
    Bitcode,
    Mir,
    Assembly,
}

pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    packages::install(&[packages::LLVM, Package::new("g++", "c++")])?;
    let tool = cached("engine", "cargo-fuzz", CARGO_FUZZ, |out| {
        let install = Cmd::new("cargo").args(["install", "--debug", "--locked", CARGO_FUZZ, "--root"]);
        install.arg(out).run().map(drop)
    })?;
    let (tests, backend) = (filetests::all()?, options.backend.get(Purpose::Checking)?);
    let parsers = if options.parsers.is_empty() { Parser::value_variants() } else { &options.parsers };
    let mut status = ExitCode::SUCCESS;
    for &parser in parsers {
        let value = parser.to_possible_value().expect("no parser is hidden");
        let (name, mut fuzz) = (value.get_name(), Command::new(tool.join("bin/cargo-fuzz")));
        let corpus = workspace("fuzz/corpus").join(name);
        let seeds = parser.seeds(&tests, &backend)?;
        ensure!(!seeds.is_empty(), "there are no seeds for `{name}`");
        add_seeds(&corpus, &seeds)?;
        // Without a sanitiser stable Rust will do, and the readers have no unsafe code for one to check.
        fuzz.args(["fuzz", if options.prepare { "build" } else { "run" }, "--sanitizer=none"]);
        fuzz.args(["--debug-assertions", "--codegen-units=16", name]).current_dir(workspace(""));
        if !options.prepare {
            fuzz.args(["--", "-timeout=10", "-rss_limit_mb=3072", "-verbosity=0", "-print_final_stats=1"]);
            fuzz.args([
                format!("-max_len={MAX_INPUT_BYTES}"),
                format!("-max_total_time={}", options.seconds),
            ]);
        }
        println!("{name}: {} seeds", seeds.len());
        if !fuzz.status()?.success() {
            println!("FAILED {name}");
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

fn add_seeds(corpus: &Path, seeds: &[Vec<u8>]) -> Result<()> {
    fs::create_dir_all(corpus)?;
    for seed in seeds.iter().filter(|seed| seed.len() <= MAX_INPUT_BYTES) {
        let mut hasher = DefaultHasher::new();
        seed.hash(&mut hasher);
        fs::write(corpus.join(format!("seed-{:016x}", hasher.finish())), seed)?;
    }
    Ok(())
}

impl Parser {
    fn seeds(self, tests: &[FileTest], backend: &Backend) -> Result<Vec<Vec<u8>>> {
        let scratch = tempfile::tempdir()?;
        let (input, output) = (scratch.path().join("input"), scratch.path().join("output"));
        // What `command` makes of a test, unless it refuses it.
        let through = |test: &FileTest, command: Cmd| -> Result<Option<Vec<u8>>> {
            fs::write(&input, test.compact())?;
            let is_made = command.arg(&input).arg("-o").arg(&output).output()?.status.success();
            Ok(is_made.then(|| fs::read(&output)).transpose()?)
        };
        let mut seeds = Vec::new();
        for test in tests {
            match self {
                Self::Text if !test.is_mir => seeds.push(test.compact().into_bytes()),
                Self::Bitcode if !test.is_mir => seeds.extend(through(test, Cmd::new("llvm-as-22"))?),
                Self::Mir if test.is_mir => seeds.push(test.compact().into_bytes()),
                Self::Mir => {
                    for pass in ["read", "select", "frame"] {
                        let stop =
                            backend.command.clone().args(&test.target_flags).args(["--stop-after", pass]);
                        seeds.extend(through(test, stop)?);
                    }
                }
                _ => {}
            }
        }
        if let Self::Assembly = self {
            for (target, folder) in (0..).zip(ASSEMBLERS) {
                let own =
                    tests.iter().filter(|test| test.path.parent().is_some_and(|it| file_name(it) == folder));
                for text in assembly_texts(own)? {
                    seeds.extend([0, 2].map(|form| [&[target, form], text.as_bytes()].concat()));
                }
                seeds.push([&[target, 3], &b"=&r,0,*m,i,~{memory}"[..]].concat());
            }
        }
        Ok(seeds)
    }
}

/// The templates in `tests`, and from their snapshots one line for each mnemonic and directive.
fn assembly_texts<'t>(tests: impl Iterator<Item = &'t FileTest>) -> Result<Vec<String>> {
    let (mut texts, mut snapshots) = (Vec::new(), BTreeSet::<PathBuf>::new());
    for test in tests {
        let templates = test.text.lines().filter_map(|line| line.split_once(" asm ")?.1.split('"').nth(1));
        texts.extend(templates.map(|template| template.replace("\\0A", "\n").replace("\\22", "\"")));
        snapshots.insert(format!("{}.snap", test.path.display()).into());
    }
    let mut shapes = BTreeSet::new();
    for snapshot in snapshots {
        for line in fs::read_to_string(snapshot)?.lines().filter_map(|line| line.strip_prefix('\t')) {
            let marks: String = line.chars().filter(char::is_ascii_punctuation).collect();
            let mnemonic =
                line.split_whitespace().next().unwrap_or_default().trim_end_matches(char::is_numeric);
            if shapes.insert((mnemonic.to_owned(), marks)) {
                texts.push(line.into());
            }
        }
    }
    Ok(texts)
}
