//! The command line, for any list of targets. `docs/command.md` describes it.
//!
//! A downstream back end gets the whole command from `defuse::cli::main(&[&MyTarget])`.

mod files;
mod flags;
mod interpret;
mod render;
mod response;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use defuse_target::Target;
use flags::{Flags, STREAM};

use crate::{Compiler, Error};

/// The exit code for bad input or bad flags.
const REFUSED: u8 = 1;
/// The exit code for a bug in the compiler, which is also that of a panic.
const INTERNAL_ERROR: u8 = 101;
const HOW_TO_REPORT: &str = "This is a bug in defuse. Please report it in the issues of defuse's repository, \
    with this message,\nthe command line, the input and what `defuse --version` prints.\n";

/// Runs the command with this process's arguments and standard streams.
pub fn main(targets: &[&dyn Target]) -> ExitCode {
    run(targets, std::env::args_os(), &mut io::stdin(), &mut io::stdout(), &mut io::stderr()).into()
}

/// Runs the command with `arguments`, of which the first is its name, and returns its exit code.
pub fn run(
    targets: &[&dyn Target],
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
    stdin: &mut dyn Read,
    stdout: &mut dyn Write,
    stderr: &mut dyn Write,
) -> u8 {
    let mut compiler = Compiler::new(targets);
    let outcome = response::expand(arguments.into_iter().map(Into::into))
        .and_then(|arguments| dispatch(&mut compiler, arguments, stdin, stdout));
    let Failure { code, text } = outcome.err().unwrap_or_default();
    // There is nowhere left to report a failure of this.
    let _ = write!(stderr, "{}{text}", render::report(&compiler.report));
    code
}

fn dispatch(
    compiler: &mut Compiler<'_>,
    arguments: Vec<OsString>,
    stdin: &mut dyn Read,
    stdout: &mut dyn Write,
) -> Result<(), Failure> {
    let parsed = if arguments.get(1).is_some_and(|first| first == "run" || first == "check") {
        interpret::Command::try_parse_from(arguments).map(|command| command.execute(compiler, stdin, stdout))
    } else {
        Flags::read(arguments).map(|flags| execute(compiler, &flags, stdin, stdout))
    };
    match parsed {
        Ok(outcome) => outcome,
        Err(error) if error.use_stderr() => Err(Failure { code: REFUSED, text: error.to_string() }),
        Err(help) => print(stdout, help.to_string().as_bytes()),
    }
}

#[derive(Default)]
struct Failure {
    code: u8,
    text: String,
}

impl Failure {
    fn refusal(message: &str) -> Failure {
        Failure { code: REFUSED, text: render::plain_error(message) }
    }

    fn io(action: &str, path: &Path, error: &io::Error) -> Failure {
        Failure::refusal(&format!("cannot {action} `{}`: {error}", path.display()))
    }

    fn of(error: Error, path: &Path, input: &[u8]) -> Failure {
        match error {
            Error::Input(error) => {
                let name = if path == Path::new(STREAM) { "<stdin>".into() } else { path.to_string_lossy() };
                Failure {
                    code: REFUSED,
                    text: render::input_error(error.message(), &name, input, error.origin().offset()),
                }
            }
            Error::Settings(message) => Failure::refusal(&message),
            Error::Internal { .. } => Failure {
                code: INTERNAL_ERROR,
                text: render::plain_error(&error.to_string()) + HOW_TO_REPORT,
            },
        }
    }
}

fn execute(
    compiler: &mut Compiler<'_>,
    flags: &Flags,
    stdin: &mut dyn Read,
    stdout: &mut dyn Write,
) -> Result<(), Failure> {
    let (path, stream) = (flags.input.as_path(), Path::new(STREAM));
    compiler.settings = flags.settings();
    if flags.version {
        return print(stdout, render::version(compiler.targets).as_bytes());
    }
    if flags.lists_processors() {
        let targets = compiler.named_targets().map_err(|error| Failure::of(error, path, &[]))?;
        return print(stdout, render::processors(&targets).as_bytes());
    }
    if flags.list_passes {
        let passes = compiler.passes().map_err(|error| Failure::of(error, path, &[]))?;
        return print(stdout, render::passes(&passes).as_bytes());
    }
    let output = flags.output(&compiler.settings);
    if path != stream && output.iter().chain(&flags.explore).any(|output| files::are_same(path, output)) {
        return Err(Failure::refusal(&format!("the output would overwrite the input, `{}`", path.display())));
    }
    let input = read_input(path, stdin)?;
    let compiled = compiler.compile(&input);
    // The passes that ran are worth seeing even if a later one failed.
    if let (Some(path), Some(page)) = (&flags.explore, &compiler.report.page) {
        write_output(path, page.as_bytes(), stdout)?;
    }
    let bytes = compiled.map_err(|error| {
        let workaround = workaround(compiler, &error);
        let failure = Failure::of(error, path, &input);
        Failure { text: failure.text + &workaround.unwrap_or_default(), ..failure }
    })?;
    output.map_or(Ok(()), |output| write_output(&output, &bytes, stdout))
}

fn write_output(path: &Path, bytes: &[u8], stdout: &mut dyn Write) -> Result<(), Failure> {
    if path == Path::new(STREAM) {
        return print(stdout, bytes);
    }
    files::write(path, bytes).map_err(|error| Failure::io("write", path, &error))
}

/// How to get by until the bug behind `error` is fixed, if it is in an optional pass.
fn workaround(compiler: &Compiler<'_>, error: &Error) -> Option<String> {
    let Error::Internal { step, .. } = error else { return None };
    let is_optional = compiler.passes().ok()?.iter().any(|pass| pass.name == *step && !pass.is_required);
    is_optional.then(|| format!("Until it is fixed, `--disable-pass {step}` may avoid it.\n"))
}

fn read_input(path: &Path, stdin: &mut dyn Read) -> Result<Vec<u8>, Failure> {
    let input = if path == Path::new(STREAM) { files::read_text(stdin, 0) } else { files::read(path) };
    input.map_err(|error| Failure::io("read", path, &error))
}

fn print(stdout: &mut dyn Write, bytes: &[u8]) -> Result<(), Failure> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // A reader that has seen enough, as `head` does, is no failure.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::refusal(&format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}
