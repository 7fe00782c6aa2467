//! Runs each `.ll` and `.mir` file under `tests/filetests` through the command, and compares what that
//! prints with the insta snapshot beside the file.
//!
//! - Each line `; RUN: FLAGS` is one run, with `--verify` added and the file on standard input.
//! - Lines `; ---` divide a file into inputs that are run one by one, as suits a list of errors.
//! - A line `; FIRES: COUNTER` in an input asserts that `--stats` has that counter, and `; HOLDS: COUNTER`
//!   that it does not. The snapshot of such an input, or of one with a line `; BRIEF`, leaves out the
//!   assembler's directives.
//! - Output that is MIR must read back to the same text.
//!
//! `INSTA_UPDATE=always cargo test -p defuse --test filetests` writes the snapshots.

mod support;

use std::fmt::Write;
use std::path::Path;

use libtest_mimic::{Arguments, Trial};

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/filetests");
    let paths =
        walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let trials =
        paths.filter(|path| path.extension().is_some_and(|it| it == "ll" || it == "mir")).map(|path| {
            Trial::test(path.strip_prefix(&root).unwrap().display().to_string(), move || {
                check(&path);
                Ok(())
            })
        });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

/// Checks the counters that `input` names, and returns whether it names any.
fn check_counters(flags: &str, input: &str) -> bool {
    let claims: Vec<(bool, &str)> = (input.lines())
        .filter_map(|line| {
            line.strip_prefix("; FIRES: ")
                .map(|name| (true, name))
                .or_else(|| Some((false, line.strip_prefix("; HOLDS: ")?)))
        })
        .collect();
    if !claims.is_empty() {
        let run = support::run(flags.split_whitespace().chain(["--verify", "--stats"]), input.as_bytes());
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

fn check(path: &Path) {
    let text = std::fs::read_to_string(path).unwrap();
    let runs: Vec<&str> =
        text.lines().filter_map(|line| line.strip_prefix("; RUN:")).map(str::trim).collect();
    assert!(!runs.is_empty(), "the file has no `; RUN:` line");
    let mut transcript = String::new();
    for flags in runs {
        writeln!(transcript, "$ defuse {flags}").unwrap();
        for input in text.split("; ---\n") {
            let run = support::run(flags.split_whitespace().chain(["--verify"]), input.as_bytes());
            if check_counters(flags, input) || input.contains("; BRIEF\n") {
                assert_eq!(run.stderr, "");
                let code = str::from_utf8(&run.stdout)
                    .unwrap()
                    .lines()
                    .filter(|line| !line.is_empty() && !line.starts_with("\t."));
                code.chain([""]).for_each(|line| writeln!(transcript, "{line}").unwrap());
                continue;
            }
            if defuse::mir::text::is_mir(&run.stdout) {
                let again = support::run(["--stop-after=read"], &run.stdout);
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
