//! What build systems ask for: llc's flags for sections and frames, and `make CC=defuse-cc`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::suites::{Check, check};
use crate::backend::Backend;
use crate::cache::workspace;
use crate::job::{Job, Workload};
use crate::packages::Package;
use crate::platform::PROGRAM;
use crate::process::Cmd;
use crate::targets::Target;
use crate::{frontend, programs};

pub(super) const PACKAGES: &[Package] = &[crate::packages::LLVM, Package::new("make", "make")];
const BZIP2: (&str, &str) = ("bzip2-sys", "0.1.13");

pub(super) fn checks(target: &'static Target, backend: &Backend) -> Vec<(String, Check)> {
    let mut checks = vec![("sections".into(), check(unused_symbols_are_dropped))];
    if target.crate_name == "powerpc" {
        checks.push(("far-data".into(), check(far_data)));
    }
    if backend.is_defuse && target.name == "thumb" {
        let wrapper = backend.command.program().with_file_name("defuse-cc");
        let copy = wrapper.clone();
        checks.push(("cc".into(), check(move |job| wrapper_follows_clang(job, &copy))));
        checks.push(("make".into(), check(move |job| make_bzip2(job, &wrapper))));
    }
    checks
}

/// The linker drops what nothing uses only if it has a section of its own, and the rest still runs.
fn unused_symbols_are_dropped(job: &mut Job) -> Result<()> {
    let ir = [frontend::ir(job.target, &workspace("tests/abi/unused.c"), &[])?];
    let Some(gcc) = job.target.platform.gcc(job.target) else {
        let objects = job.compile(&ir, &["-function-sections", "-data-sections", "-frame-pointer=all"])?;
        job.link(&objects)?;
        return job.check(&Workload::SELF_CHECKING, false);
    };
    for (flag, kept) in [("-function-sections", "unused_variable"), ("-data-sections", "unused_function")] {
        let objects = job.compile(&ir, &[flag, "-frame-pointer=all", "-relocation-model=pic"])?;
        job.consume(gcc.clone().arg("-Wl,--gc-sections").args(objects).args(["-o", PROGRAM]))?;
        let symbols = Cmd::new("llvm-nm-22").arg("-j").arg(job.path(PROGRAM)).run()?;
        let unused: Vec<_> = symbols.lines().filter(|name| name.starts_with("unused_")).collect();
        ensure!(unused == [kept], "with {flag} the program has {unused:?}");
        job.check(&Workload::SELF_CHECKING, false)?;
    }
    Ok(())
}

/// Variables that lie 8 GiB from the code link with the large code model only.
fn far_data(job: &mut Job) -> Result<()> {
    let ir = [frontend::ir(job.target, &workspace("tests/abi/unused.c"), &["-DFAR"])?];
    let linker = job.target.clang().args([
        "-fuse-ld=lld",
        "-no-pie",
        "-Wl,--section-start=.far=0x10010000,--section-start=.rodata=0x810000000",
    ]);
    for (model, links) in [("-code-model=medium", false), ("-code-model=large", true)] {
        let objects = job.compile(&ir, &[model])?;
        let linked = job.consume(linker.clone().args(objects).args(["-o", PROGRAM]));
        ensure!(linked.is_ok() == links, "with {model} the link gives {linked:?}");
    }
    job.check(&Workload::SELF_CHECKING, false)
}

fn with_clang(job: &Job, program: &Path) -> Cmd {
    let clang = job.target.clang().args(["-fuse-ld=lld", "-Qunused-arguments"]);
    Cmd::new("env").arg(format!("DEFUSE_CLANG={clang}")).arg(program).dir(&job.path(""))
}

/// The modes of a C compiler, and its failures.
fn wrapper_follows_clang(job: &mut Job, wrapper: &Path) -> Result<()> {
    let cc = with_clang(job, wrapper);
    let run = |line: &str| cc.clone().args(line.split(' ')).output();
    fs::write(job.path("a \"b\" $c.c"), "int other(void); int main(void) { return other() - NUMBER; }")?;
    fs::write(job.path("other.c"), "int other(void) { return 7; }")?;
    fs::write(job.path("wrong.c"), "int f(void) { return undeclared; }")?;
    fs::write(job.path("refused.c"), "__attribute__((interrupt(\"IRQ\"))) void f(void) {}")?;
    cc.clone().args(["-O2", "-flto", "-DNUMBER=7", "a \"b\" $c.c", "other.c", "-o", PROGRAM]).run()?;
    job.check(&Workload::SELF_CHECKING, false)?;

    ensure!(
        run("-c -MD -ffunction-sections other.c")?.status.success() && run("-S other.c")?.status.success()
    );
    ensure!(fs::read_to_string(job.path("other.d"))?.starts_with("other.o: other.c"));
    let sections = Cmd::new("llvm-readelf-22").arg("-S").arg(job.path("other.o")).run()?;
    ensure!(sections.contains(".text.other") && !sections.contains(".llvm_addrsig"), "{sections}");
    ensure!(!fs::read_to_string(job.path("other.s"))?.contains(".ident"), "LLVM wrote the assembly");
    ensure!(run("-E other.c")?.stdout.contains("return 7") && run("--version")?.stdout.contains("clang"));
    for (line, phrase) in [
        ("-c wrong.c", "undeclared"),
        ("-c refused.c", "`interrupt`"),
        ("-c missing.c", "missing.c"),
        ("-c -femulated-tls other.c", "-femulated-tls"),
    ] {
        let output = run(line)?;
        ensure!(
            output.status.code() == Some(1) && output.stderr.contains(phrase),
            "`{line}`: {}",
            output.stderr
        );
    }
    ensure!(!job.path("refused.o").exists());
    Ok(())
}

/// bzip2's own Makefile builds it, and it packs and unpacks its samples as they were.
fn make_bzip2(job: &mut Job, wrapper: &Path) -> Result<()> {
    let source = programs::crate_folder("bzip2", BZIP2, "bzip2-1.0.8")?;
    Cmd::new("cp").arg("-r").arg(source.join(".")).arg(job.path("")).run()?;
    let tools = [format!("CC={}", wrapper.display()), "AR=llvm-ar-22".into(), "RANLIB=llvm-ranlib-22".into()];
    with_clang(job, "make".as_ref()).args(tools).arg("bzip2").run()?;
    fs::rename(job.path("bzip2"), job.path(PROGRAM))?;
    for (level, from, to, made) in
        [("-1", "sample1.ref", "sample1.bz2", "x.bz2"), ("-d", "sample2.bz2", "sample2.ref", "y")]
    {
        let input = if level == "-d" { "y.bz2" } else { "x" };
        fs::copy(job.path(from), job.path(input)).context(from)?;
        job.target.platform.run(false)?.args([level, input]).dir(&job.path("")).run()?;
        ensure!(
            fs::read(job.path(made))? == fs::read(job.path(to))?,
            "`bzip2 {level} {from}` does not give {to}"
        );
    }
    Ok(())
}
