//! Tests that are an input, a command line and a snapshot.

use std::fmt::Write as _;
use std::io::{Read, Write};
use std::path::Path;

use libtest_mimic::{Arguments, Trial};

/// A command that runs in this process, as `defuse::cli::run` does for a list of targets: it takes
/// arguments and the three standard streams, and gives an exit code.
pub type Command = fn(Vec<&str>, &mut dyn Read, &mut dyn Write, &mut dyn Write) -> u8;

/// What one run of a command did.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// Its exit code.
    pub code: u8,
    /// What it wrote to standard output.
    pub stdout: Vec<u8>,
    /// What it wrote to standard error.
    pub stderr: String,
}

/// Runs `command` with `flags` on `stdin`.
pub fn run_command<'f>(command: Command, flags: impl IntoIterator<Item = &'f str>, mut stdin: &[u8]) -> Run {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let code = command(["defuse"].into_iter().chain(flags).collect(), &mut stdin, &mut stdout, &mut stderr);
    Run { code, stdout, stderr: String::from_utf8(stderr).expect("messages are UTF-8") }
}

/// The `main` of a test without cargo's harness. It runs each `.ll` and `.mir` file under the folder `root`
/// through `command`, and compares what that prints with the insta snapshot beside the file.
///
/// - Each line `; RUN: FLAGS` is one run, with `--verify` added and the file on standard input.
/// - Lines `; ---` divide a file into inputs that are run one by one, as suits a list of errors.
/// - A line `; FIRES: COUNTER` in an input asserts that `--stats` has that counter, and `; HOLDS: COUNTER`
///   that it does not. The snapshot of such an input, or of one with a line `; BRIEF`, leaves out the
///   assembler's directives.
/// - Output that is MIR must read back to the same text.
///
/// `INSTA_UPDATE=always` writes the snapshots.
pub fn run_file_tests(root: impl AsRef<Path>, command: Command) -> ! {
    let root = std::path::absolute(root).unwrap();
    let paths =
        walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let trials =
        paths.filter(|path| path.extension().is_some_and(|it| it == "ll" || it == "mir")).map(|path| {
            Trial::test(path.strip_prefix(&root).unwrap().display().to_string(), move || {
                check(command, &path);
                Ok(())
            })
        });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}

/// Checks the counters that `input` names, and returns whether it names any.
fn check_counters(command: Command, flags: &str, input: &str) -> bool {
    let claims: Vec<(bool, &str)> = (input.lines())
        .filter_map(|line| {
            line.strip_prefix("; FIRES: ")
                .map(|name| (true, name))
                .or_else(|| Some((false, line.strip_prefix("; HOLDS: ")?)))
        })
        .collect();
    if !claims.is_empty() {
        let run =
            run_command(command, flags.split_whitespace().chain(["--verify", "--stats"]), input.as_bytes());
        assert_eq!(run.code, 0, "{}", run.stderr);
        for &(fires, name) in &claims {
            assert_eq!(
                run.stderr.split_whitespace().any(|word| word == name),
                fires,
                "`{name}` under `{flags}` in\n{input}"
            );
        }
    }
    !claims.is_empty()
}

fn check(command: Command, path: &Path) {
    let text = std::fs::read_to_string(path).unwrap();
    let runs: Vec<&str> =
        text.lines().filter_map(|line| line.strip_prefix("; RUN:")).map(str::trim).collect();
    assert!(!runs.is_empty(), "the file has no `; RUN:` line");
    let mut transcript = String::new();
    for flags in runs {
        writeln!(transcript, "$ defuse {flags}").unwrap();
        for input in text.split("; ---\n") {
            let run = run_command(command, flags.split_whitespace().chain(["--verify"]), input.as_bytes());
            if check_counters(command, flags, input) || input.contains("; BRIEF\n") {
                assert_eq!(run.stderr, "");
                let code = str::from_utf8(&run.stdout)
                    .unwrap()
                    .lines()
                    .filter(|line| !line.is_empty() && !line.starts_with("\t."));
                code.chain([""]).for_each(|line| writeln!(transcript, "{line}").unwrap());
                continue;
            }
            if defuse_mir::text::is_mir(&run.stdout) {
                let again = run_command(command, ["--stop-after=read"], &run.stdout);
                assert_eq!(again.stderr, "", "the output does not read back");
                assert_eq!(str::from_utf8(&again.stdout), str::from_utf8(&run.stdout));
            }
            write!(transcript, "{}{}", run.stderr, String::from_utf8_lossy(&run.stdout)).unwrap();
            if run.code > 1 {
                writeln!(transcript, "exit code {}", run.code).unwrap();
            }
            assert_eq!(
                run.code != 0,
                run.stderr.contains("error: "),
                "the exit code says whether there was an error"
            );
        }
    }
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(path.parent().unwrap());
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(path.file_name().unwrap().to_str().unwrap(), transcript));
}
