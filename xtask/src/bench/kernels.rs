//! `bench --kernels`: what loop interchange saves on large arrays.

use anyhow::{Result, ensure};

use crate::backend::Backend;
use crate::cache::workspace;
use crate::frontend;
use crate::job::{Job, Workload};
use crate::targets::Target;

const KERNELS: [&str; 3] = ["product", "sums", "covariance"];

pub(super) fn report(backend: &Backend, target: &'static Target, runs: u32) -> Result<()> {
    let target = target.optimizing();
    println!("{:<18}{}", target.name, super::heading("CPU s, with / without delicm"));
    for kernel in KERNELS {
        let ir =
            frontend::ir(target, &workspace("tests/programs/kernels.c"), &[&format!("-DKERNEL={kernel}")])?;
        let measure = |backend: &Backend| {
            let mut job = Job::new(target, backend, 2)?;
            job.build(std::slice::from_ref(&ir))?;
            let output = job.execute(&Workload { stdin: None, stdout: None, cpu_seconds: 120 }, false)?;
            ensure!(output.status.success(), "{kernel}: {}", output.ending());
            anyhow::Ok((output.stdout, job.fastest(target.platform.run(false)?, runs)?.seconds))
        };
        let (with, without) = (measure(backend)?, measure(&backend.with(&["--disable-pass", "delicm"]))?);
        ensure!(with.0 == without.0, "{kernel} gives other bits when it is interchanged");
        println!("  {kernel:<16}{}", super::ratio(with.1, without.1, 2));
    }
    Ok(())
}
