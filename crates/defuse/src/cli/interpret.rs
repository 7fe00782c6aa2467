//! `defuse run` and `defuse check`.

use std::io::Write;

use clap::Parser;

use super::{Failure, print};
use crate::{Compiler, Error, Invocation, Settings, Verdict};

/// Finds a miscompile with the interpreter.
#[derive(Debug, Parser)]
#[command(name = "defuse")]
pub(super) enum Command {
    /// Interprets a program, and prints its output and then its results
    Run(Call),
    /// Interprets a program after each generic pass, and names the first that changes what it does
    Check(Call),
}

#[derive(Debug, clap::Args)]
pub(super) struct Call {
    /// The file of LLVM IR or MIR, or - for standard input
    input: std::path::PathBuf,
    /// The arguments of the entry, as decimal numbers
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// The function to call
    #[arg(long, value_name = "NAME", default_value = "main")]
    entry: String,
    /// Stop with an error after this many instructions
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// The target triple [default: the input's]
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// Run the mid-level optimiser first
    #[arg(long)]
    optimize: bool,
    /// Leave out an optional pass
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    disable_pass: Vec<String>,
    /// Run only these passes, in order
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    run_pass: Vec<String>,
}

impl Command {
    pub(super) fn execute(
        &self,
        compiler: &mut Compiler<'_>,
        stdin: &mut dyn std::io::Read,
        stdout: &mut dyn Write,
    ) -> Result<(), Failure> {
        let (Command::Run(call) | Command::Check(call)) = self;
        compiler.settings = Settings {
            triple: call.mtriple.clone(),
            optimize: call.optimize,
            verify: matches!(self, Command::Check(_)),
            disabled_passes: call.disable_pass.clone(),
            run_passes: call.run_pass.clone(),
            ..Settings::default()
        };
        let (entry, arguments) = (call.entry.clone(), call.arguments.clone());
        let invocation = Invocation { entry, arguments, max_steps: call.max_steps.unwrap_or(u64::MAX) };
        let input = super::read_input(&call.input, stdin)?;
        let failure = |error: Error| Failure::of(error, &call.input, &input);
        if let Command::Run(_) = self {
            let behavior = compiler.interpret(&input, &invocation).map_err(failure)?;
            print(stdout, &behavior.output)?;
            let lines: String =
                behavior.results.map_err(failure)?.into_iter().map(|result| result + "\n").collect();
            return print(stdout, lines.as_bytes());
        }
        match compiler.check(&input, &invocation).map_err(failure)? {
            Verdict::Kept(count) => {
                print(stdout, format!("all {count} generic passes keep what the program does\n").as_bytes())
            }
            Verdict::Changed { pass, position, difference } => {
                Err(Failure::refusal(&format!("after `{pass}`, pass number {position}, {difference}")))
            }
        }
    }
}
