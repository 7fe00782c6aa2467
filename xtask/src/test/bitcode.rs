//! Bitcode gives the same object as its text, from each release of LLVM and on every target.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Case;
use crate::backend::Backend;
use crate::cache::{cached, file_name, files_in, workspace};
use crate::filetests::{self, FileTest};
use crate::packages::{self, Package};
use crate::process::{Cmd, excerpt};
use crate::programs::PROGRAMS;
use crate::targets::Target;
use crate::{amdgpu, frontend};

pub(super) const PACKAGES: &[Package] =
    &[packages::CLANG, packages::LLVM, Package::new("clang-19", "clang-19")];
/// Debian lacks the middle two, which take part if they are in `PATH`.
const CLANGS: [&str; 4] = ["clang-19", "clang-20", "clang-21", "clang-22"];
const ROWS: [&str; 4] = ["thumb", "pwr8", "hexagon", "wasm32"];

/// Each target's name, and clang's flags for it.
fn machines() -> Vec<(&'static str, Vec<String>)> {
    let of_row = |name| {
        let row = row(name);
        let own = [format!("--target={}", row.triple), format!("-mcpu={}", row.cpu)];
        let unwinds = matches!(row.crate_name, "arm" | "powerpc");
        let more = row.cflags.iter().copied().chain((!unwinds).then_some("-fno-exceptions"));
        (name, own.into_iter().chain(more.map(String::from)).collect())
    };
    let apart: [(_, &[&str]); 2] = [
        ("bpf", &["--target=bpfel", "-mcpu=v3", "-fno-exceptions"]),
        (amdgpu::NAME, &["--target=amdgcn-amd-amdhsa", amdgpu::LLC_FLAGS[1], "-nogpulib", "-fno-exceptions"]),
    ];
    let apart = apart.map(|(name, flags)| (name, flags.iter().map(|flag| flag.to_string()).collect()));
    ROWS.map(of_row).into_iter().chain(apart).collect()
}

fn row(name: &str) -> &'static Target {
    Target::parse(name).expect("the row exists")
}

pub(super) fn cases<'a>(backend: &'a Backend, _levels: &[u8], full: bool) -> Result<Vec<Case<'a>>> {
    let mut cases = Vec::<Case<'a>>::new();
    let variants: &[&str] =
        if full { &["-O2 -g", "-O0", "-O2", "-O0 -g", "-Os -g -ffast-math"] } else { &["-O2 -g", "-O0"] };
    for clang in CLANGS.into_iter().filter(|clang| packages::find(clang).is_some()) {
        let version = Cmd::new(clang).arg("--version").run()?;
        for (machine, flags) in machines() {
            for source in files_in(&workspace("tests/bitcode"), &["c", "cpp"])? {
                // BTF has no words for the types of C++.
                let is_plain = machine == "bpf" && file_name(&source).ends_with(".cpp");
                for variant in variants.iter().filter(|variant| !is_plain || !variant.contains("-g")) {
                    let name = format!("bitcode {} {clang} {machine} {variant}", file_name(&source));
                    let standard =
                        if file_name(&source).ends_with(".c") { "-std=gnu23" } else { "-std=c++20" };
                    let command = Cmd::new(clang).args(&flags).args(variant.split(' '));
                    let command = command.args([standard, "-w", "-ffreestanding", "-emit-llvm"]);
                    let (source, version) = (source.clone(), version.clone());
                    let check = move || {
                        let make =
                            |form, name| from_clang(command.clone().arg(form), &version, &source, name);
                        compare(backend, &make("-S", "text.ll")?, &make("-c", "bitcode.bc")?)
                    };
                    cases.push((name, Box::new(check)));
                }
            }
        }
    }
    // These have what no front end writes.
    let is_wanted =
        |test: &FileTest| full || test.path.parent().is_some_and(|folder| folder.ends_with("reader"));
    let tests = filetests::all()?.into_iter().filter(|test| !test.is_mir && is_wanted(test));
    for (number, test) in tests.enumerate() {
        let name = format!("bitcode {} {number}", file_name(&test.path));
        cases.push((name, Box::new(move || same_outcome(backend, &test))));
    }
    for (program, name) in
        PROGRAMS.into_iter().filter(|_| full).flat_map(|program| ROWS.map(|name| (program, name)))
    {
        let check = move || {
            let same = |text: &PathBuf| compare(backend, text, &frontend::bitcode(text)?).map(drop);
            program.ir(row(name))?.iter().try_for_each(same).map(|()| true)
        };
        cases.push((format!("bitcode {} {name}", program.name), Box::new(check)));
    }
    Ok(cases)
}

fn from_clang(command: Cmd, version: &str, source: &Path, name: &str) -> Result<PathBuf> {
    let command =
        command.arg("-fdebug-compilation-dir=.").arg(file_name(source)).dir(&workspace("tests/bitcode"));
    cached("ir", name, (version, command.to_string(), fs::read(source)?), |out| {
        command.arg("-o").arg(out).run().map(drop)
    })
}

/// Both files compile, and to the same bytes.
pub(super) fn compare(backend: &Backend, text: &Path, bitcode: &Path) -> Result<bool> {
    let scratch = tempfile::tempdir()?;
    let object = |input: &Path| {
        let out = scratch.path().join("out.o");
        backend.command.clone().arg("-filetype=obj").arg(input).arg("-o").arg(&out).run()?;
        anyhow::Ok(fs::read(out)?)
    };
    ensure!(fs::read(bitcode)?.starts_with(b"BC"), "{} is no bitcode", bitcode.display());
    ensure!(
        object(text)? == object(bitcode)?,
        "{} and {} give other objects",
        text.display(),
        bitcode.display()
    );
    Ok(true)
}

/// A test that LLVM accepts reads to the same MIR from both forms, or is refused in both.
fn same_outcome(backend: &Backend, test: &FileTest) -> Result<bool> {
    let folder = cached("ir", "forms", (crate::cache::llvm_version(), &test.text), |out| {
        fs::create_dir(out)?;
        fs::write(out.join("test.ll"), &test.text)?;
        // LLVM reorders and upgrades what it reads, so the text to compare with is its own.
        if Cmd::new("llvm-as-22").arg("test.ll").dir(out).output()?.status.success() {
            Cmd::new("llvm-dis-22").arg("test.bc").dir(out).run()?;
        }
        Ok(())
    })?;
    if !folder.join("test.bc").exists() || !backend.is_defuse {
        return Ok(false);
    }
    // The command lacks the tests' toy target, whose layouts these have too.
    let flags =
        test.target_flags.iter().map(|flag| flag.replace("riscv32", "wasm32").replace("=mips", "=bpfeb"));
    let command = backend.command.clone().args(flags).args(["--stop-after=read", "-o", "-"]).dir(&folder);
    let (text, bitcode) = (command.clone().arg("test.ll").output()?, command.arg("test.bc").output()?);
    let has_debug = test.text.contains("!llvm.dbg.cu");
    ensure!(
        text.status == bitcode.status
            && text.status.code() != Some(101)
            && (has_debug || text.stdout == bitcode.stdout),
        "the two forms in {} read differently\n{}",
        folder.display(),
        excerpt(&(text.stderr + &bitcode.stderr))
    );
    Ok(true)
}
