//! C++ programs that check themselves, by each way from IR to an executable that bears on exception tables.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::suites::{Check, PIC, assemble, check, driver};
use crate::cache::{file_name, files_in, workspace};
use crate::frontend;
use crate::job::{Job, Workload};
use crate::platform::PROGRAM;
use crate::process::Cmd;
use crate::targets::Target;

/// The last standard with exception specifications, which become filters.
const FLAGS: &[&str] = &["-std=c++14", "-fPIE", "-fstack-protector", "-w"];

/// Makes objects of the IR of a program.
type Route = fn(&mut Job, PathBuf) -> Result<Vec<String>>;

const OBJECT: Route = |job, ir| job.compile(&[ir], PIC);
const STATIC: Route = |job, ir| job.compile(&[ir], &[]);
const ASSEMBLY: Route = |job, ir| assemble(job, &[ir], PIC);
const OPTIMIZE: Route = |job, ir| job.compile(&[ir], &[PIC[0], "--optimize"]);
const BITCODE: Route = |job, ir| {
    Cmd::new("llvm-as-22").arg(ir).arg("-o").arg(job.path("input.bc")).run()?;
    job.compile(&[job.path("input.bc")], PIC)
};

pub(super) fn checks(target: &Target, level: u8, is_defuse: bool) -> Result<Vec<(String, Check)>> {
    let mut ways = vec![
        ("static", STATIC, &[][..], ["lld", "-static"]),
        ("asm", ASSEMBLY, &[], ["lld", "-pie"]),
        ("bitcode", BITCODE, &[], ["bfd", "-pie"]),
        ("ir0", OBJECT, frontend::UNOPTIMISED, ["lld", "-pie"]),
    ];
    if is_defuse && level != 0 && !target.optimizes {
        ways.push(("optimize", OPTIMIZE, frontend::UNOPTIMISED, ["lld", "-pie"]));
    }
    let sources = files_in(&workspace("tests/cpp"), &["cpp"])?;
    let mut checks = Vec::new();
    for source in sources.iter().filter(|_| target.platform.cpp_library().is_some()) {
        for &(way, route, flags, link) in &ways {
            let (name, source) = (format!("{} {way}", file_name(source)), source.clone());
            checks.push((name, check(move |job| run(job, &source, route, flags, link))));
        }
    }
    Ok(checks)
}

fn run(job: &mut Job, source: &Path, route: Route, flags: &[&str], [linker, kind]: [&str; 2]) -> Result<()> {
    let ir = frontend::ir(job.target, source, &[FLAGS, flags].concat())?;
    let objects = route(job, ir)?;
    link(job, &objects, linker, kind)?;
    job.check(&Workload::SELF_CHECKING, false)
}

/// Links `objects` with the C++ library, as an executable of the `kind` that a flag names.
pub(super) fn link(job: &mut Job, objects: &[String], linker: &str, kind: &str) -> Result<()> {
    let command = driver(job.target, linker).args([kind, "-Wl,--gc-sections"]).args(objects);
    job.consume(command.args(["-lstdc++", "-lm", "-o", PROGRAM]))
}
