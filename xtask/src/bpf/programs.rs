//! The programs of `tests/bpf`, and random ones. Each must do in the kernel what it does on the host.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::{Case, LOADER, build_loader, case, generate, loader, types};
use crate::backend::Backend;
use crate::cache::{cached, file_name, files_in, llvm_version, workspace};
use crate::process::{Cmd, excerpt};

/// One program for one version of the instruction set.
#[derive(Clone)]
struct Subject {
    name: String,
    /// With the harness before it.
    text: String,
    version: u8,
    clang_level: u8,
}

impl Subject {
    /// Writes the source beside `out`, and gives the arguments that compile it there.
    fn source(&self, out: &Path) -> Result<[String; 4]> {
        fs::write(out.with_file_name(&self.name), &self.text)?;
        Ok([
            self.name.clone(),
            "-fwrapv".into(),
            "-fno-strict-aliasing".into(),
            format!("-DVERSION={}", self.version),
        ])
    }

    fn ir(&self, triple: &str) -> Result<PathBuf> {
        cached(
            "bpf",
            "program.ll",
            (llvm_version(), &self.text, self.version, self.clang_level, triple),
            |out| {
                let flags = [
                    format!("--target={triple}"),
                    format!("-mcpu=v{}", self.version),
                    format!("-O{}", self.clang_level),
                ];
                let clang =
                    Cmd::new("clang-22").args(flags).args(["-g", "-w", "-S", "-emit-llvm", "-o"]).arg(out);
                clang.args(self.source(out)?).dir(out.parent().expect("it is in a folder")).run().map(drop)
            },
        )
    }

    fn expected(&self) -> Result<String> {
        // Only v4 has operations of its own.
        let native = cached("bpf", "native", (LOADER, &self.text, self.version == 4), |out| {
            let arguments = [&self.source(out)?[..], &["-DNATIVE".into()]].concat();
            build_loader(out, out.parent().expect("it is in a folder"), &arguments)
        })?;
        Cmd::new(native).run()
    }

    /// Compiles it to `out`, as an object or as assembly by the extension.
    fn compile(&self, backend: &Backend, level: u8, triple: &str, out: &Path) -> Result<()> {
        let file_type = if out.ends_with("out.s") { "-filetype=asm" } else { "-filetype=obj" };
        let command =
            backend.command.clone().args([format!("-O{level}"), format!("-mcpu=v{}", self.version)]);
        command.arg(file_type).arg(self.ir(triple)?).arg("-o").arg(out).run().map(drop)
    }

    fn check_run(&self, object: &Path) -> Result<()> {
        let (found, expected) = (Cmd::new(loader()?).arg(object).arg("--run").run()?, self.expected()?);
        if let Some((found, expected)) = found.lines().zip(expected.lines()).find(|pair| pair.0 != pair.1) {
            bail!("{} left\n{found}\nand not\n{expected}", self.ir("bpfel")?.display());
        }
        ensure!(found == expected, "the output is cut short:\n{}", excerpt(&found));
        Ok(())
    }

    fn run(&self, backend: &Backend, level: u8) -> Result<()> {
        let dir = tempfile::tempdir()?;
        let object = dir.path().join("out.o");
        self.compile(backend, level, "bpfel", &object).and_then(|()| self.check_run(&object))
    }

    /// The assembly, through llvm-mc, must have the object's code and llc's types.
    fn reassemble(&self, backend: &Backend, level: u8, triple: &str, runs: bool) -> Result<()> {
        let dir = tempfile::tempdir()?;
        let [object, text, assembled, reference] =
            ["out.o", "out.s", "again.o", "llc.o"].map(|name| dir.path().join(name));
        self.compile(backend, level, triple, &object)?;
        self.compile(backend, level, triple, &text)?;
        // llc cannot compile every test: before v4 it lacks some atomics.
        let has_reference = self.compile(&Backend::llc(), 2, triple, &reference).is_ok();
        let assembler = Cmd::new("llvm-mc-22").args(["-triple", triple, "-mcpu=v4", "-filetype=obj"]);
        assembler.arg(&text).arg("-o").arg(&assembled).run()?;
        let code = |object: &Path| -> Result<Vec<String>> {
            let listing = Cmd::new("llvm-objdump-22").arg("-d").arg(object).run()?;
            // The assembler resolves a call within a section, which defuse leaves to the loader.
            let mut lines: Vec<String> = listing
                .lines()
                .filter(|line| line.starts_with(' ') && !line.contains("call"))
                .map(String::from)
                .collect();
            // It also puts `.text` first.
            lines.sort();
            Ok(lines)
        };
        let ours = code(&object)?;
        ensure!(!ours.is_empty() && ours == code(&assembled)?, "the assembly has other code than the object");
        types::compare(&assembled, &object)?;
        if has_reference {
            types::compare(&object, &reference)?;
        }
        if runs { self.check_run(&assembled) } else { Ok(()) }
    }
}

pub(super) fn cases<'a>(
    backend: &'a Backend,
    levels: &[u8],
    has_kernel: bool,
    random: u64,
) -> Result<Vec<Case<'a>>> {
    let harness = fs::read_to_string(workspace("tests/bpf/harness.h"))?;
    let mut subjects = Vec::new();
    for path in files_in(&workspace("tests/bpf"), &["c"])? {
        let text = fs::read_to_string(&path)?.replacen("#include \"harness.h\"", &harness, 1);
        for (version, clang_level) in (1..=4).flat_map(|version| [(version, 0), (version, 2)]) {
            subjects.push(Subject { name: file_name(&path), text: text.clone(), version, clang_level });
        }
    }
    let written = subjects.len();
    for (seed, version) in (0..random).flat_map(|seed| (1..=4).map(move |version| (seed, version))) {
        let text = format!("{harness}{}", generate::program(seed, version));
        subjects.push(Subject { name: format!("random-{seed}.c"), text, version, clang_level: 2 });
    }

    let mut cases = Vec::<Case<'a>>::new();
    for ((index, subject), &level) in
        subjects.iter().enumerate().flat_map(|entry| levels.iter().map(move |level| (entry, level)))
    {
        let name = format!("{} ir{} v{} -O{level}", subject.name, subject.clang_level, subject.version);
        if index < written && subject.clang_level == 2 && subject.version >= 3 && level > 0 {
            for triple in ["bpfel", "bpfeb"] {
                let (subject, runs) = (subject.clone(), has_kernel && triple == "bpfel");
                cases.push(case(format!("asm {name} {triple}"), move || {
                    subject.reassemble(backend, level, triple, runs)
                }));
            }
        }
        if has_kernel {
            let subject = subject.clone();
            cases.push(case(format!("run {name}"), move || subject.run(backend, level)));
        }
    }
    Ok(cases)
}
