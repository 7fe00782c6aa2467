//! Debug information: sessions of gdb, the DWARF verifier, and that `-g` leaves the code alone.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::suites::{Check, assemble, check};
use super::variables;
use crate::cache::{cached, file_name, files_in, workspace};
use crate::frontend;
use crate::job::{Failure, Job};
use crate::packages::Package;
use crate::platform::PROGRAM;
use crate::process::{Cmd, excerpt};
use crate::programs::Program;
use crate::targets::Target;

pub(super) const GDB: Package = Package::new("gdb-multiarch", "gdb-multiarch");
/// The file in a job's folder through which gdb talks to the emulator.
const SOCKET: &str = "gdb.socket";

/// Whether variables are described on `target`, and gdb knows it.
fn has_variables(target: &Target) -> bool {
    target.platform.gcc(target).is_some()
}

/// The sessions in `tests/debug`, `random` programs with many variables, and checks on `programs`.
pub(super) fn checks(
    target: &'static Target,
    level: u8,
    programs: &[&'static Program],
    random: u64,
) -> Result<Vec<(String, Check)>> {
    let mut checks = Vec::new();
    for source in files_in(&workspace("tests/debug"), &["c", "cpp"])? {
        let name = file_name(&source);
        if has_variables(target) {
            checks.push((name, check(move |job| session(job, &source))));
        } else if name.ends_with(".c") {
            checks.push((name, check(move |job| lines(job, &source))));
        }
    }
    for &program in programs.iter().filter(|_| level != 0) {
        let body = move |job: &mut Job| program.ir(job.target)?.iter().try_for_each(|ir| same_code(job, ir));
        checks.push((program.name.to_owned(), check(body)));
    }
    checks.extend(variables::checks(if level != 0 && has_variables(target) { random } else { 0 }));
    Ok(checks)
}

fn verify(job: &Job, file: &str) -> Result<()> {
    let output = Cmd::new("llvm-dwarfdump-22").arg("--verify").arg(job.path(file)).output()?;
    let problems: Vec<_> = output.stdout.lines().filter(|line| !line.starts_with("Verifying")).collect();
    let is_clean = output.status.success() && output.stderr.is_empty() && problems == ["No errors."];
    ensure!(
        is_clean,
        Failure::wrong(format!("bad DWARF in {file}\n{}", excerpt(&(output.stderr + &problems.join("\n")))))
    );
    Ok(())
}

/// Runs gdb's commands `script` on the linked program, and returns what it prints.
pub(super) fn debug(job: &mut Job, script: &str) -> Result<String> {
    verify(job, PROGRAM)?;
    fs::write(job.path("commands.gdb"), format!("set width 0\ntarget remote {SOCKET}\n{script}"))?;
    let socket = job.path(SOCKET);
    _ = fs::remove_file(&socket);
    let emulator = job.target.platform.run_for_debugger(SOCKET).context("gdb cannot run this target")??;
    let _emulator = emulator.dir(&job.path("")).start()?;
    (0..6000).take_while(|_| !socket.exists()).for_each(|_| std::thread::sleep(Duration::from_millis(10)));
    // Nothing is to be fetched or loaded for the program, and its source is not shown.
    let gdb = Cmd::new("gdb-multiarch").args([
        "-batch",
        "-nx",
        "-iex",
        "set debuginfod enabled off",
        "-iex",
        "set auto-load off",
    ]);
    let output = gdb.args(["-x", "commands.gdb", PROGRAM]).dir(&job.path("")).cpu_seconds(60).output()?;
    ensure!(output.status.success(), Failure::wrong(format!("gdb failed\n{}", excerpt(&output.stderr))));
    Ok(output.stdout)
}

/// The IR of `source` with debug information, optimised if the job is.
fn described(job: &Job, source: &Path, more: &[&str]) -> Result<PathBuf> {
    let flags = [&[if job.level == 0 { "-O0" } else { "-O2" }, "-fno-exceptions"], more].concat();
    frontend::ir(job.target, source, &flags)
}

/// Runs the lines of `source` that start with `// gdb:`. What follows `// shows:` must be printed, in order.
pub(super) fn converse(job: &mut Job, source: &Path) -> Result<()> {
    let (text, level) = (fs::read_to_string(source)?, job.level);
    let only_unoptimised = |line, verb: &str| {
        str::strip_prefix(line, &format!("// {verb} unoptimised: ")).filter(|_| level == 0)
    };
    let script: String = text
        .lines()
        .filter_map(|line| {
            Some(format!("{}\n", line.strip_prefix("// gdb: ").or(only_unoptimised(line, "gdb"))?))
        })
        .collect();
    let printed = debug(job, &script)?;
    let mut rest = &printed[..];
    for line in text.lines() {
        let only_here = only_unoptimised(line, "shows");
        if let Some(expected) = line.strip_prefix("// shows: ").or(only_here) {
            let missing = || Failure::wrong(format!("gdb does not show `{expected}` in\n{printed}"));
            rest = rest.split_once(expected).ok_or_else(missing)?.1;
        }
    }
    Ok(())
}

/// Debugs an object with DWARF 5, and assembly with DWARF 4.
fn session(job: &mut Job, source: &Path) -> Result<()> {
    let ir = described(job, source, &["-fno-rtti"])?;
    same_from_bitcode(job, &ir)?;
    job.build(&[ir])?;
    converse(job, source)?;
    let ir = described(job, source, &["-fno-rtti", "-gdwarf-4", "-fno-asynchronous-unwind-tables"])?;
    let objects = assemble(job, &[ir], &[])?;
    job.link(&objects)?;
    converse(job, source)
}

fn same_from_bitcode(job: &mut Job, ir: &Path) -> Result<()> {
    let bitcode = job.path("described.bc");
    Cmd::new("llvm-as-22").arg(ir).arg("-o").arg(&bitcode).run()?;
    job.compile_to(ir, &["-filetype=obj"], "text.o")?;
    job.compile_to(&bitcode, &["-filetype=obj"], "bitcode.o")?;
    ensure!(
        fs::read(job.path("text.o"))? == fs::read(job.path("bitcode.o"))?,
        Failure::wrong("text.o and bitcode.o differ")
    );
    Ok(())
}

/// Where there is only a line table: the linked program's must lead from an address to its line.
fn lines(job: &mut Job, source: &Path) -> Result<()> {
    let ir = [described(job, source, &["-D_Thread_local="])?];
    for objects in [Job::compile as fn(&mut Job, &[PathBuf], &[&str]) -> _, assemble] {
        let objects = objects(job, &ir, &[])?;
        verify(job, &objects[0])?;
        job.link(&objects)?;
        let dump = |flags: &[&str]| Cmd::new("llvm-dwarfdump-22").args(flags).arg(job.path(PROGRAM)).run();
        for (function, mut lines) in [("leaf", 17..20), ("many", 22..30)] {
            let entry = dump(&["--name", function])?;
            let start = entry.split("DW_AT_low_pc\t(").nth(1).and_then(|rest| rest.split(')').next());
            let found = dump(&[
                "--lookup",
                start.ok_or_else(|| Failure::wrong(format!("`{function}` has no address")))?,
            ])?;
            let is_near = lines.any(|line| found.contains(&format!("file 'calls.c', line {line},")));
            ensure!(
                is_near,
                Failure::wrong(format!("`{function}` does not start at one of its lines\n{found}"))
            );
        }
    }
    Ok(())
}

/// The code from `ir` must be that from the same IR without its debug information.
fn same_code(job: &mut Job, ir: &Path) -> Result<()> {
    let stripped = cached("ir", "stripped.ll", ir, |out| {
        Cmd::new("opt-22").args(["-S", "--strip-debug"]).arg(ir).arg("-o").arg(out).run().map(drop)
    })?;
    let mut listings = Vec::new();
    for (input, object) in [(ir, "with.o"), (&stripped, "without.o")] {
        job.compile_to(input, &["-filetype=obj"], object)?;
        let listing = Cmd::new("llvm-objdump-22").arg("-dr").arg(job.path(object)).run()?;
        listings.push(listing.split_once("file format").context("no listing")?.1.to_owned());
    }
    ensure!(listings[0] == listings[1], Failure::wrong(format!("-g changes the code of {}", file_name(ir))));
    verify(job, "with.o")
}
