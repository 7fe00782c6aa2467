//! `defuse-cc`: clang, with defuse as its code generator. `docs/command.md` describes it.
//!
//! clang is asked for the steps that it would run, so inputs, output names, dependency files and linking
//! are all its own. A step that would generate code writes bitcode instead, and defuse compiles that.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

/// The names under which clang is looked for, the best first.
const CLANGS: [&str; 5] = ["clang-22", "clang-21", "clang-20", "clang-19", "clang"];
/// Flags of clang's front end that change what the code does, and that neither the IR nor defuse has.
const REFUSED: [&str; 4] =
    ["-femulated-tls", "-exception-model=sjlj", "-fno-use-init-array", "-split-dwarf-output"];

enum Failure {
    /// A step has failed, and has said why.
    Step(ExitStatus),
    Own(String),
}

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Step(status)) if let Some(code) = status.code() => ExitCode::from((code as u8).max(1)),
        Err(Failure::Step(status)) => complain(&format!("a step ended with {status}")),
        Err(Failure::Own(message)) => complain(&message),
    }
}

fn complain(message: &str) -> ExitCode {
    eprintln!("defuse-cc: error: {message}");
    ExitCode::FAILURE
}

fn build() -> Result<(), Failure> {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let clang = clang_command()?;
    let clang = || command(&clang, &arguments);
    let scratch =
        tempfile::tempdir().map_err(|error| Failure::Own(format!("no temporary folder: {error}")))?;

    let colour = io::stderr().is_terminal().then(|| "-fcolor-diagnostics".into());
    let mut ask = command(&clang_command()?, colour.as_slice());
    // Link-time optimisation would leave the code to LLVM.
    ask.args(["-###", "--start-no-unused-arguments", "-fno-lto", "--end-no-unused-arguments"]);
    ask.args(arguments.iter().filter(|argument| !argument.as_encoded_bytes().starts_with(b"-flto")));
    let answer = ask.env("TMPDIR", scratch.path()).stdin(Stdio::null()).output();
    let answer = answer.map_err(|error| cannot_start(&ask, &error))?;
    let Plan { steps, diagnostics } = Plan::read(&answer.stderr)?;

    let generates_code = steps.iter().any(|step| output_kind(step).is_some());
    if !generates_code || arguments.iter().any(|argument| argument == "-###") {
        return run(&mut clang());
    }
    let _ = io::stderr().write_all(&diagnostics);
    check(answer.status)?;
    steps.into_iter().try_for_each(|step| match output_kind(&step) {
        Some(kind) => compile(step, kind, &scratch.path().join("defuse-cc.bc")),
        None => run(&mut command(&step, &[])),
    })
}

/// What `clang -###` says.
struct Plan {
    steps: Vec<Vec<OsString>>,
    diagnostics: Vec<u8>,
}

impl Plan {
    fn read(mut rest: &[u8]) -> Result<Plan, Failure> {
        let mut plan = Plan { steps: Vec::new(), diagnostics: Vec::new() };
        while !rest.is_empty() {
            let line_end = |from: usize| {
                rest[from..].iter().position(|&byte| byte == b'\n').map_or(rest.len(), |at| from + at + 1)
            };
            let mut end = line_end(0);
            if rest.starts_with(b" \"") {
                // A word may hold a line end.
                let words = loop {
                    match shlex::bytes::split(&rest[..end]) {
                        Some(words) => break words,
                        None if end < rest.len() => end = line_end(end),
                        None => return Err(Failure::Own("cannot read what `clang -###` prints".into())),
                    }
                };
                plan.steps.push(words.into_iter().map(word_of).collect());
            } else if ["warning: ", "error: "]
                .iter()
                .any(|it| String::from_utf8_lossy(&rest[..end]).contains(it))
            {
                plan.diagnostics.extend(&rest[..end]);
            }
            rest = &rest[end..];
        }
        Ok(plan)
    }
}

#[cfg(unix)]
fn word_of(bytes: Vec<u8>) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

#[cfg(not(unix))]
fn word_of(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// If `step` generates code: the place of the flag that says so, and defuse's flag for the same.
fn output_kind(step: &[OsString]) -> Option<(usize, &'static str)> {
    // Up to LLVM 19, `-S` comes with the flags that ask for IR as text too.
    if step.get(1)? != "-cc1" || step.iter().any(|word| word == "-emit-llvm") {
        return None;
    }
    step.iter().enumerate().find_map(|(place, word)| match word.to_str()? {
        "-emit-obj" => Some((place, "-filetype=obj")),
        "-S" => Some((place, "-filetype=asm")),
        _ => None,
    })
}

/// Runs the front end's `step` as far as `bitcode`, and defuse from there.
fn compile(
    mut step: Vec<OsString>,
    (place, file_type): (usize, &str),
    bitcode: &Path,
) -> Result<(), Failure> {
    if let Some(flag) = REFUSED.into_iter().find(|flag| step.iter().any(|word| word == flag)) {
        return Err(Failure::Own(format!("defuse has nothing for clang's `{flag}`")));
    }
    let output = step.iter().rposition(|word| word == "-o").filter(|at| at + 1 < step.len());
    let output = output.ok_or_else(|| Failure::Own("a step of clang has no output".into()))? + 1;
    let mut defuse = Command::new(defuse_path());
    defuse.arg(file_type).args(code_flags(&step)).args(words_in("DEFUSE_FLAGS")?);
    defuse.arg(bitcode).arg("-o").arg(std::mem::replace(&mut step[output], bitcode.into()));
    step[place] = "-emit-llvm-bc".into();
    run(&mut command(&step, &[]))?;
    // defuse would name only the temporary file.
    run(&mut defuse).inspect_err(|_| {
        eprintln!("defuse-cc: while compiling `{}`", step.last().map_or(OsStr::new(""), |it| it).display());
    })
}

/// defuse's flags for what the front end's `step` would have told LLVM beside the IR.
fn code_flags(step: &[OsString]) -> Vec<String> {
    let words: Vec<_> = step.iter().map(|word| word.to_string_lossy()).collect();
    let translate = |pair: &[std::borrow::Cow<'_, str>]| {
        Some(match (&*pair[0], &*pair[1]) {
            ("-target-cpu", cpu) => format!("-mcpu={cpu}"),
            ("-target-abi", abi) => format!("-target-abi={abi}"),
            ("-mfloat-abi", abi) => format!("-float-abi={abi}"),
            ("-mrelocation-model", model) => format!("-relocation-model={model}"),
            ("-ffunction-sections" | "-fdata-sections", _) => format!("-{}", &pair[0][2..]),
            ("-O0" | "-O1" | "-O2" | "-O3", _) => pair[0].to_string(),
            ("-O" | "-Og", _) => "-O1".into(),
            ("-Os" | "-Oz", _) => "-O2".into(),
            ("-Ofast" | "-O4", _) => "-O3".into(),
            (flag, _) => format!("-code-model={}", flag.strip_prefix("-mcmodel=")?),
        })
    };
    ["-O0".into()].into_iter().chain(words.windows(2).filter_map(translate)).collect()
}

/// The words of an environment variable, split as a shell would.
fn words_in(variable: &str) -> Result<Vec<OsString>, Failure> {
    let words = shlex::bytes::split(env::var_os(variable).unwrap_or_default().as_encoded_bytes());
    let words = words.ok_or_else(|| Failure::Own(format!("a quote in `{variable}` has no end")))?;
    Ok(words.into_iter().map(word_of).collect())
}

fn executable_in(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(name).with_extension(env::consts::EXE_EXTENSION)).filter(|path| path.is_file())
}

fn clang_command() -> Result<Vec<OsString>, Failure> {
    let named = words_in("DEFUSE_CLANG")?;
    if !named.is_empty() {
        return Ok(named);
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let find = |name| env::split_paths(&path).find_map(|folder| executable_in(&folder, name));
    let found = CLANGS.into_iter().find_map(find).map(|clang| vec![clang.into()]);
    found.ok_or_else(|| {
        Failure::Own("no clang is in `PATH`; install one, or name it in `DEFUSE_CLANG`".into())
    })
}

/// The `defuse` beside this program, or else the one in `PATH`.
fn defuse_path() -> PathBuf {
    let beside = env::current_exe().ok().and_then(|own| executable_in(own.parent()?, "defuse"));
    beside.unwrap_or_else(|| "defuse".into())
}

/// `words`, of which the first is a program, and `more`.
fn command(words: &[OsString], more: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).args(more);
    command
}

fn run(command: &mut Command) -> Result<(), Failure> {
    command.status().map_err(|error| cannot_start(command, &error)).and_then(check)
}

fn check(status: ExitStatus) -> Result<(), Failure> {
    if status.success() { Ok(()) } else { Err(Failure::Step(status)) }
}

fn cannot_start(command: &Command, error: &io::Error) -> Failure {
    Failure::Own(format!("cannot start `{}`: {error}", command.get_program().display()))
}
