//! AMDGPU, whose kernels run on the emulator of `tests/gfx942`, and so have suites of their own.

mod bench;
mod generate;
pub(crate) mod kernels;
pub(crate) mod piglit;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};

use crate::backend::{self, Backend};
use crate::cache::{cached, llvm_version};
use crate::packages::{self, Package};
use crate::process::{Cmd, excerpt};

pub(crate) use bench::bench;

/// Its name for `--target`, and the flags that select it.
pub(crate) const NAME: &str = "gfx942";
pub(crate) const LLC_FLAGS: [&str; 2] = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942"];

pub(crate) const PACKAGES: &[Package] = &[packages::CLANG, packages::LLVM, packages::LLD, packages::HOST_GCC];

/// A module, and a file of its launches with their expected results.
struct Subject {
    name: String,
    ir: PathBuf,
    launches: Option<PathBuf>,
}

/// A way from IR to a code object that loads.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Object,
    Assembly,
    /// With no linker.
    Module,
}

/// What the emulator says of a code object.
#[derive(Default)]
struct Report {
    /// By kernel: its vector registers, and how many waves of it fit on a SIMD.
    resources: BTreeMap<String, [f64; 2]>,
    /// The kernel of each launch, and the instructions that it executed or what went wrong.
    launches: Vec<(String, Result<f64, String>)>,
}

fn clang() -> Cmd {
    Cmd::new("clang-22").args(["--target=amdgcn-amd-amdhsa", LLC_FLAGS[1], "-w", "-S", "-emit-llvm"])
}

fn emulator() -> Result<Cmd> {
    static EMULATOR: LazyLock<Result<Cmd>> = LazyLock::new(|| backend::build("gfx942-emulator", "checked"));
    EMULATOR.as_ref().cloned().map_err(|error| anyhow!("{error}"))
}

/// Makes the code object `out` of what the back end has written beside it.
fn finish(route: Route, out: &Path) -> Result<()> {
    let (object, assembly) = (out.with_extension("o"), out.with_extension("s"));
    if route == Route::Assembly {
        let assembler = Cmd::new("llvm-mc-22").args(["-triple=amdgcn-amd-amdhsa", LLC_FLAGS[1]]);
        assembler.args(["-filetype=obj", "-o"]).args([&object, &assembly]).run()?;
    }
    if route != Route::Module {
        Cmd::new("ld.lld-22").args(["-shared", "--no-undefined", "-o"]).args([out, &object]).run()?;
    }
    Ok(())
}

impl Subject {
    /// Makes the code object `out`, or returns the message with which the back end refuses.
    fn build(&self, backend: &Backend, level: u8, route: Route, out: &Path) -> Result<Option<String>> {
        let (object, assembly) = (out.with_extension("o"), out.with_extension("s"));
        let (file_type, written) = match route {
            Route::Object => ("-filetype=obj", &*object),
            Route::Assembly => ("-filetype=asm", &*assembly),
            Route::Module => ("-filetype=module", out),
        };
        let command = backend.command.clone().args(LLC_FLAGS).args([file_type, &format!("-O{level}")]);
        let command = command.arg(&self.ir).arg("-o").arg(written);
        let output = command.output()?;
        if output.status.code() == Some(1) {
            return Ok(Some(output.stderr.lines().next().unwrap_or_default().into()));
        }
        ensure!(output.status.success(), "`{command}`: {}\n{}", output.ending(), excerpt(&output.stderr));
        finish(route, out).map(|()| None)
    }

    fn emulate(&self, code_object: &Path) -> Result<Report> {
        let command = emulator()?.arg(code_object).args(&self.launches);
        let (output, mut report) = (command.output()?, Report::default());
        ensure!(output.stderr.is_empty() && output.status.code().is_some(), "`{command}`: {}", output.stderr);
        for line in output.stdout.lines() {
            match line.split('\t').collect::<Vec<_>>()[..] {
                ["kernel", name, vectors, _, waves] => {
                    report.resources.insert(name.into(), [vectors.parse()?, waves.parse()?]);
                }
                ["pass", _, kernel, executed] => report.launches.push((kernel.into(), Ok(executed.parse()?))),
                ["fail", number, kernel, why] => {
                    report.launches.push((kernel.into(), Err(format!("launch {number} of {kernel}: {why}"))));
                }
                _ => anyhow::bail!("the emulator said: {line}"),
            }
        }
        Ok(report)
    }

    /// What becomes of it with a back end, or the message with which that refuses it.
    fn run(&self, backend: &Backend, level: u8, route: Route) -> Result<Result<Report, String>> {
        let dir = tempfile::tempdir()?;
        let out = dir.path().join("out.hsaco");
        match self.build(backend, level, route, &out)? {
            Some(refusal) => Ok(Err(refusal)),
            None => self.emulate(&out).map(Ok),
        }
    }

    /// llc's code object, which is kept.
    fn reference(&self) -> Result<PathBuf> {
        let built = |out: &Path| match self.build(&Backend::llc(), 2, Route::Object, out)? {
            Some(refusal) => Err(anyhow!(refusal)),
            None => Ok(()),
        };
        cached("amdgpu", "llc.hsaco", (llvm_version(), fs::read(&self.ir)?), built)
            .with_context(|| format!("llc on {}", self.name))
    }

    /// How to find it, for the message of a failure.
    fn place(&self) -> String {
        let files = [Some(&self.ir), self.launches.as_ref()].into_iter().flatten();
        files.map(|file| file.display().to_string()).collect::<Vec<_>>().join(" ")
    }
}
