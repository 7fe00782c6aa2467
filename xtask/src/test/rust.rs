//! A Rust program with `core`, `alloc` and `compiler_builtins`, all of which the back end compiles.
//!
//! Debian's rustc has the libraries for the host alone, so their IR is made from its copy of their source.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cpp;
use super::suites::{Check, PIC, check};
use crate::cache::{cached, workspace};
use crate::job::{Job, Workload};
use crate::packages::Package;
use crate::process::Cmd;
use crate::targets::Target;

const RUSTC: Package = Package::new("rustc-web", "/usr/bin/rustc");
const SOURCE: Package = Package::new("rust-web-src", "/usr/lib/rustlib/src/rust/library");

/// Each with its folder and its features, in the order of their dependencies.
const LIBRARIES: [(&str, &str, &[&str]); 3] = [
    ("core", "core", &[]),
    ("compiler_builtins", "compiler-builtins/compiler-builtins", &["compiler-builtins", "no-asm"]),
    ("alloc", "alloc", &[]),
];

/// rustc's name for `target`, where the suite runs.
fn triple(target: &Target) -> Option<&'static str> {
    Some(match target.name {
        "arm" => "armv7-unknown-linux-gnueabihf",
        "neon" => "thumbv7neon-unknown-linux-gnueabihf",
        "pwr8" => "powerpc64le-unknown-linux-gnu",
        "wasm32" => "wasm32-wasip1",
        _ => return None,
    })
}

pub(super) fn packages(target: &Target) -> Vec<Package> {
    let own = [RUSTC, SOURCE].into_iter().chain(target.platform.cpp_library());
    own.filter(|_| triple(target).is_some()).collect()
}

pub(super) fn checks(target: &Target) -> Vec<(String, Check)> {
    let Some(triple) = triple(target) else { return Vec::new() };
    let case = |(name, level, form)| (String::from(name), check(move |job| run(job, triple, level, form)));
    [("program.rs", 3, "llvm-ir"), ("program.rs ir0", 0, "llvm-bc")].map(case).into()
}

fn rustc(triple: &str, level: u8, libraries: &Path) -> Cmd {
    let command = Cmd::new("env").args(["RUSTC_BOOTSTRAP=1", RUSTC.probe, "--target", triple]);
    let command = command.args(["--edition=2024", "--crate-type=rlib", "-Ccodegen-units=1"]);
    command.arg(format!("-Copt-level={level}")).arg("-L").arg(libraries)
}

/// The cached folder with the metadata and the bitcode of the libraries.
fn libraries(triple: &str) -> Result<PathBuf> {
    let version = Cmd::new(RUSTC.probe).arg("--version").run()?;
    cached("rust", "libraries", (version, triple, LIBRARIES), |out| {
        fs::create_dir(out)?;
        for (name, folder, features) in LIBRARIES {
            let command = rustc(triple, 3, out).args(["--crate-name", name, "--emit=metadata,llvm-bc"]);
            let command = command.args(["--cap-lints=allow", "-Zforce-unstable-if-unmarked"]);
            let command = command.args(features.iter().map(|feature| format!("--cfg=feature=\"{feature}\"")));
            command.arg(format!("{}/{folder}/src/lib.rs", SOURCE.probe)).dir(out).run()?;
        }
        Ok(())
    })
}

fn run(job: &mut Job, triple: &str, level: u8, form: &str) -> Result<()> {
    let (libraries, source) = (libraries(triple)?, workspace("tests/rust/program.rs"));
    let name = if form == "llvm-ir" { "program.ll" } else { "program.bc" };
    let program = cached("rust", name, (&libraries, level, fs::read(&source)?), |out| {
        rustc(triple, level, &libraries)
            .arg(format!("--emit={form}={}", out.display()))
            .arg(&source)
            .run()
            .map(drop)
    })?;
    let mut modules = vec![program];
    modules.extend(LIBRARIES.map(|library| libraries.join(library.0).with_extension("bc")));
    if job.target.platform.cpp_library().is_some() {
        let objects = job.compile(&modules, &[PIC[0], "-function-sections"])?;
        cpp::link(job, &objects, "lld", "-pie")?;
    } else {
        job.build(&modules)?;
    }
    job.check(&Workload::SELF_CHECKING, false)
}
