//! `cargo xtask test`: the unit tests, then the suites that execute compiled code.

mod abi;
mod assembler;
mod bitcode;
mod cpp;
mod debug;
mod drop_in;
mod loops;
mod rust;
mod suites;
mod variables;

use std::io::{BufRead, BufReader};
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result};
use clap::ValueEnum;
use rayon::prelude::*;

use self::suites::{Check, Suite};
use crate::backend::{Backend, BackendChoice, LevelChoice, Purpose, cargo};
use crate::job::Job;
use crate::packages::{self, Package};
use crate::progress::Progress;
use crate::targets::{Target, TargetChoice};
use crate::{amdgpu, bpf};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Add the long suites: lua, sqlite, libraries, torture and csmith
    #[arg(long)]
    full: bool,
    /// Only these suites
    #[arg(long = "suite", value_name = "SUITE", value_delimiter = ',')]
    suites: Vec<Suite>,
    /// Only the executed cases whose names contain this
    #[arg(long, default_value = "")]
    filter: String,
    #[command(flatten)]
    targets: TargetChoice,
    #[command(flatten)]
    levels: LevelChoice,
    #[command(flatten)]
    backend: BackendChoice,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
}

/// A named check. `Ok(false)` means that it turned out not to count.
pub(crate) type Case<'a> = (String, Box<dyn Fn() -> Result<bool> + Sync + 'a>);

/// A suite that runs no executables.
struct Apart {
    suite: Suite,
    /// Empty for a suite of all targets, which runs unless some are chosen.
    target: &'static str,
    packages: &'static [Package],
    /// Takes the levels, and whether the long cases are wanted.
    cases: for<'a> fn(&'a Backend, &[u8], bool) -> Result<Vec<Case<'a>>>,
}

const APART: &[Apart] = &[
    Apart { suite: Suite::Bitcode, target: "", packages: bitcode::PACKAGES, cases: bitcode::cases },
    Apart { suite: Suite::Bpf, target: bpf::NAME, packages: bpf::PACKAGES, cases: bpf::cases },
    Apart {
        suite: Suite::Kernels,
        target: amdgpu::NAME,
        packages: amdgpu::PACKAGES,
        cases: amdgpu::kernels::cases,
    },
    Apart {
        suite: Suite::Piglit,
        target: amdgpu::NAME,
        packages: amdgpu::PACKAGES,
        cases: amdgpu::piglit::cases,
    },
];

struct Test {
    name: String,
    target: &'static Target,
    level: u8,
    check: Check,
}

pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    let mut suites = options.suites.clone();
    if suites.is_empty() {
        suites.extend(Suite::value_variants().iter().filter(|suite| options.full || !suite.is_long()));
    }
    let apart: Vec<_> = APART
        .iter()
        .filter(|apart| suites.contains(&apart.suite) && options.targets.has(apart.target))
        .collect();
    suites.retain(|&suite| APART.iter().all(|apart| apart.suite != suite));
    let targets = |suite: Suite| {
        if suite.tells_processors_apart() { options.targets.with_variants() } else { options.targets.get() }
    };
    let needed: Vec<_> = suites
        .iter()
        .flat_map(|&suite| targets(suite).into_iter().flat_map(move |target| suite.packages(target)))
        .chain(apart.iter().flat_map(|apart| apart.packages).copied())
        .collect();
    if let Err(error) = packages::install(&needed) {
        eprintln!("warning: {error:#}");
    }

    let mut tally = Tally::default();
    let mut left_out = Vec::new();
    if suites.contains(&Suite::Unit) {
        let has_assembler = packages::missing(&[packages::LLVM]).is_empty();
        if !has_assembler {
            left_out.push("the encoding tests: no llvm-22".to_owned());
        }
        unit_tests(has_assembler, &mut tally)?;
        suites.retain(|&suite| suite != Suite::Unit);
    }
    if !suites.is_empty() || !apart.is_empty() {
        let backend = options.backend.get(Purpose::Checking)?;
        let mut tests = Vec::new();
        for suite in suites {
            for target in targets(suite) {
                let target = match suite {
                    Suite::Optimize => target.optimizing(),
                    Suite::Debug | Suite::ManyVariables => target.debugging(),
                    _ => target,
                };
                let missing = packages::missing(&suite.packages(target));
                if !missing.is_empty() {
                    left_out.push(format!("{suite} on {}: no {}", target.name, missing.join(", ")));
                    continue;
                }
                for level in options.levels.get() {
                    for (case, check) in suite.checks(target, level, &backend)? {
                        let name = format!("{suite} {case} {} -O{level}", target.name);
                        tests.push(Test { name, target, level, check });
                    }
                }
            }
        }
        let mut cases: Vec<Case<'_>> = Vec::new();
        for apart in apart {
            match packages::missing(apart.packages)[..] {
                [] => cases.extend((apart.cases)(&backend, &options.levels.get(), options.full)?),
                ref missing => left_out.push(format!("{}: no {}", apart.suite, missing.join(", "))),
            }
        }
        cases.extend(tests.into_iter().map(|test| test.into_case(&backend)));
        cases.retain(|case| case.0.contains(&options.filter));
        run_cases(&cases, &mut tally);
    }

    for suite in &left_out {
        println!("left out: {suite}");
    }
    if std::env::var_os("CI").is_some() {
        tally.failed += left_out.len();
    }
    println!("{} passed, {} failed", tally.passed, tally.failed);
    Ok(if tally.failed == 0 && tally.passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn unit_tests(has_assembler: bool, tally: &mut Tally) -> Result<()> {
    let mut command = cargo();
    command.args(["test", "--workspace", "--no-fail-fast", "--quiet"]).stdout(Stdio::piped());
    if has_assembler {
        command.env("DEFUSE_LLVM_MC", "llvm-mc-22");
    }
    let mut child = command.spawn()?;
    let mut failed = 0;
    for line in BufReader::new(child.stdout.take().context("no pipe from cargo")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        println!("{line}");
        if let ["test", "result:", _, passes, "passed;", failures, "failed;", ..] =
            line.split(' ').collect::<Vec<_>>()[..]
        {
            tally.passed += passes.parse::<usize>()?;
            failed += failures.parse::<usize>()?;
        }
    }
    // A test that does not compile, or aborts, prints no result.
    tally.failed += if child.wait()?.success() { failed } else { failed.max(1) };
    Ok(())
}

impl Test {
    fn into_case(self, backend: &Backend) -> Case<'_> {
        let name = self.name.clone();
        let run = move || {
            let mut job = Job::new(self.target, backend, self.level)?;
            (self.check)(&mut job)
                .or_else(|error| anyhow::bail!("{error:#}\nto repeat: {}", job.keep(&self.name)?))
        };
        (name, Box::new(run))
    }
}

fn run_cases(cases: &[Case<'_>], tally: &mut Tally) {
    let progress = Progress::new(cases.len());
    let run = |(name, check): &Case<'_>| {
        let result = check();
        if let Err(error) = &result {
            progress.clear();
            println!("FAILED {name}\n    {}", format!("{error:#}").replace('\n', "\n    "));
        }
        progress.step(name);
        result
    };
    for result in cases.par_iter().map(run).collect::<Vec<_>>() {
        match result {
            Ok(applies) => tally.passed += usize::from(applies),
            Err(_) => tally.failed += 1,
        }
    }
    progress.clear();
}
