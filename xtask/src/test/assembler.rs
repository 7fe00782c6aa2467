//! The files of `tests/assembly`, as module assembly, must give the bytes and relocations that llvm-mc gives.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::suites::{Check, check, is_for};
use crate::cache::{file_name, files_in, workspace};
use crate::job::{Failure, Job};
use crate::process::Cmd;
use crate::targets::Target;

pub(super) fn checks(target: &Target) -> Result<Vec<(String, Check)>> {
    let mut checks = Vec::new();
    for source in files_in(&workspace("tests/assembly"), &["s"])? {
        if is_for(target, &source)? {
            checks.push((file_name(&source), check(move |job| compare(job, &source))));
        }
    }
    Ok(checks)
}

fn compare(job: &mut Job, source: &Path) -> Result<()> {
    let escaped: String = fs::read(source)?.iter().map(|byte| format!("\\{byte:02X}")).collect();
    fs::write(job.path("module.ll"), format!("module asm \"{escaped}\"\n"))?;
    job.compile_to(&job.path("module.ll"), &["-filetype=obj"], "ours.o")?;
    let cpu = if job.target.crate_name == "arm" { "cortex-a15" } else { job.target.cpu };
    let assembler =
        Cmd::new("llvm-mc-22").arg(format!("-triple={}", job.target.triple)).arg(format!("-mcpu={cpu}"));
    assembler.args(["-filetype=obj", "-o"]).arg(job.path("theirs.o")).arg(source).run()?;
    let listing = |object| {
        let all = Cmd::new("llvm-objdump-22")
            .args(["-drz", &format!("--mcpu={cpu}")])
            .arg(job.path(object))
            .run()?;
        anyhow::Ok(all.split_once("Disassembly").context("no listing")?.1.to_owned())
    };
    let (ours, theirs) = (listing("ours.o")?, listing("theirs.o")?);
    if ours != theirs {
        let pairs = ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs);
        let shown: Vec<_> =
            pairs.take(12).map(|(ours, theirs)| format!("{ours}\nand not\n{theirs}")).collect();
        bail!(Failure::wrong(format!("the objects differ\n{}", shown.join("\n"))));
    }
    Ok(())
}
