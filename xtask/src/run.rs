//! `cargo xtask run`: one program, for debugging.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::backend::{BackendChoice, Purpose};
use crate::cache::file_name;
use crate::job::{Job, Workload};
use crate::platform::PROFILE;
use crate::profile::Profile;
use crate::targets::Target;
use crate::{frontend, packages};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(value_parser = Target::parse)]
    target: &'static Target,
    /// The C or IR files of one program
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The back end's level
    #[arg(short = 'O', default_value_t = 2)]
    level: u8,
    /// More flags for clang, which runs at -O2 unless they say otherwise
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    cflags: String,
    /// A file to give the program as its input
    #[arg(long)]
    stdin: Option<PathBuf>,
    /// Report the number of executed instructions
    #[arg(long)]
    count: bool,
    /// Keep the IR, the objects, the executable and a script that rebuilds it
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    backend: BackendChoice,
}

pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    packages::install_for(&[options.target], &[])?;
    let mut job = Job::new(options.target, &options.backend.get(Purpose::Checking)?, options.level)?;
    let result = build_and_run(&mut job, options);
    if options.keep {
        let name = format!("run {} {}", options.target.name, file_name(&options.files[0]));
        eprintln!("kept: {}", job.keep(&name)?);
    }
    result
}

fn build_and_run(job: &mut Job, options: &Options) -> Result<ExitCode> {
    let cflags = shlex::split(&options.cflags).context("unbalanced quotes in --cflags")?;
    let cflags: Vec<&str> = cflags.iter().map(String::as_str).collect();
    let mut modules = Vec::new();
    for (index, file) in options.files.iter().enumerate() {
        let file = file.canonicalize().with_context(|| file.display().to_string())?;
        // Numbered, because files from different folders may share a name.
        let name = format!("{index}-{}", file_name(&file.with_extension("ll")));
        if file.extension() == Some("c".as_ref()) {
            frontend::command(options.target, &file, &cflags)?.arg("-o").arg(job.path(&name)).run()?;
        } else {
            std::fs::copy(&file, job.path(&name))?;
        }
        modules.push(name.into());
    }
    job.build(&modules)?;
    let stdin = options.stdin.as_ref().map(std::path::absolute).transpose()?;
    let output = job.execute(&Workload { stdin, stdout: None, cpu_seconds: 120 }, options.count)?;
    print!("{}", output.stdout);
    eprint!("{}", output.stderr);
    if !output.status.success() {
        eprintln!("{}", output.ending());
    }
    if options.count && output.status.code().is_some() {
        eprintln!("executed: {}", Profile::read(&job.path(PROFILE))?.total());
    }
    Ok(output.exit_code())
}
