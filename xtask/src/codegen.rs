//! `cargo xtask codegen`: shows the assembly for the samples, or for one file.

use std::process::ExitCode;

use anyhow::Result;

use crate::backend::{BackendChoice, Purpose};
use crate::cache::{file_name, files_in, workspace};
use crate::process::Cmd;
use crate::targets::TargetChoice;
use crate::{amdgpu, bpf};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    targets: TargetChoice,
    #[command(flatten)]
    backend: BackendChoice,
    /// An IR file and flags for the back end; flags alone apply to the samples
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    let backend = options.backend.get(Purpose::Checking)?;
    let arguments = &options.arguments;
    let given = |flag: &str| {
        let mut flags = arguments.iter().filter(|word| word.starts_with('-'));
        flags.any(|word| word.trim_start_matches('-').split('=').next() == Some(flag))
    };
    let mut command = backend.command.args(arguments);
    if !given("filetype") {
        command = command.arg("-filetype=asm");
    }
    if !given("o") {
        command = command.args(["-o", "-"]);
    }
    let files: Vec<_> =
        arguments.iter().filter(|word| word.ends_with(".ll") || word.ends_with(".mir")).collect();
    let rows =
        options.targets.get().into_iter().map(|target| (target.name, target.crate_name, target.llc_flags()));
    let apart = [(bpf::NAME, "bpf", bpf::LLC_FLAGS), (amdgpu::NAME, "amdgpu", amdgpu::LLC_FLAGS)];
    let apart = apart.into_iter().filter(|(name, ..)| options.targets.has(name));
    let machines = rows.chain(apart.map(|(name, folder, flags)| (name, folder, flags.map(String::from))));
    let mut succeeded = true;
    if let Some(file) = files.first() {
        let names_triple = std::fs::read_to_string(file).is_ok_and(|text| text.contains("target triple"));
        if given("mtriple") || names_triple {
            succeeded = show(&command)?;
        } else {
            for (name, _, flags) in machines {
                println!("==> {file} for {name}");
                succeeded &= show(&command.clone().args(&flags))?;
            }
        }
    } else {
        let samples = workspace("tests/samples");
        for (name, folder, flags) in machines {
            for file in [files_in(&samples, &["ll"])?, files_in(&samples.join(folder), &["ll"])?].concat() {
                println!("==> {} for {name}", file_name(&file));
                succeeded &= show(&command.clone().args(&flags).arg(file))?;
            }
        }
    }
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show(command: &Cmd) -> Result<bool> {
    let output = command.output()?;
    println!("{}", output.stdout);
    eprint!("{}", output.stderr);
    Ok(output.status.success())
}
