//! The examples compile programs that run.

use std::fs;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::succeed;
use crate::backend::{self, Backend, cargo};
use crate::cache::{target_dir, workspace};
use crate::job::{Job, Workload};
use crate::process::Cmd;
use crate::programs::{LUA, ZLIB};
use crate::targets::{RISCV, TARGETS};
use crate::{frontend, packages};

pub(super) fn riscv() -> Result<()> {
    packages::install_for(&[&RISCV], &[packages::LLVM])?;
    let built = target_dir().join("riscv");
    for arguments in ["fmt --check", "clippy --all-targets -- -D warnings", "test --quiet"] {
        let mut command = cargo();
        command.current_dir(workspace("examples/riscv")).env("CARGO_TARGET_DIR", &built);
        succeed(command.args(arguments.split(' ')).env("DEFUSE_LLVM_MC", "llvm-mc-22"))?;
    }
    let backend =
        Backend { command: Cmd::new(built.join("debug/defuse-riscv")).arg("--verify"), is_defuse: true };
    [(&ZLIB, 0), (&ZLIB, 2), (&LUA, 0), (&LUA, 2)].into_par_iter().try_for_each(|(program, level)| {
        let mut job = Job::new(&RISCV, &backend, level)?;
        let ran = job.build(&program.ir(&RISCV)?).and_then(|()| job.check(&program.workload()?, false));
        ran.with_context(|| format!("{} at -O{level}", program.name))
    })
}

pub(super) fn tiny() -> Result<()> {
    let targets: Vec<_> = TARGETS.iter().filter(|target| !target.is_variant).collect();
    packages::install_for(&targets, &[])?;
    let (tiny, backend) = (backend::build("tiny", "dev")?, Backend::build("checked")?);
    for target in targets {
        let mut job = Job::new(target, &backend, 2)?;
        let caller =
            "unsigned answer(unsigned);\nint main(void) { return answer(27) != 111042 || answer(0); }\n";
        fs::write(job.path("main.c"), caller)?;
        let mut objects = job.compile(&[frontend::ir(target, &job.path("main.c"), &[])?], &[])?;
        objects.push("sample.o".into());
        job.consume(
            tiny.clone().arg(workspace("examples/tiny/sample.tiny")).args([target.triple, "sample.o"]),
        )?;
        job.link(&objects).and_then(|()| job.check(&Workload::SELF_CHECKING, false)).context(target.name)?;
    }
    Ok(())
}
