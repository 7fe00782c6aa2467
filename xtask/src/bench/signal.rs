//! `bench --signal`: ten loops of signal processing, at 1,000 iterations each.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;

use crate::backend::Backend;
use crate::cache::workspace;
use crate::frontend;
use crate::job::{Job, Workload};
use crate::platform::{PROFILE, PROGRAM};
use crate::profile::Profile;
use crate::targets::Target;

pub(super) fn report(backend: &Backend, target: &'static Target, level: u8) -> Result<()> {
    let expected = fs::read_to_string(workspace("tests/programs/signal.expected"))?;
    let workload = Workload { stdout: Some(expected), ..Workload::SELF_CHECKING };
    let measure = |backend: &Backend, flags: &[&str]| -> Result<BTreeMap<String, u64>> {
        let mut job = Job::new(target, backend, level)?;
        job.build(&[frontend::ir(target, &workspace("tests/programs/signal.c"), flags)?])?;
        job.check(&workload, true)?;
        Profile::read(&job.path(PROFILE))?.by_function(&job.path(PROGRAM))
    };
    let both = |flags| anyhow::Ok([measure(backend, flags)?, measure(&Backend::llc(), flags)?]);
    let columns = [both(&[])?, both(&["-fno-unroll-loops"])?];
    println!(
        "{:<24}{}{}",
        target.name,
        super::heading("executed, ours / llc"),
        super::heading("with -fno-unroll-loops")
    );
    for (function, name) in columns[0][0].keys().filter_map(|it| Some((it, it.strip_prefix("kernel_")?))) {
        let cells = columns
            .each_ref()
            .map(|[ours, llc]| super::ratio(ours[function] as f64, llc[function] as f64, 0));
        println!("  {name:<22}{}", cells.concat());
    }
    Ok(())
}
