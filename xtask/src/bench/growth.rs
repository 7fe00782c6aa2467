//! `bench --growth`: how time and memory grow with the size of the input.

use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::shapes::SHAPES;
use super::{heading, ratio};
use crate::backend::Backend;
use crate::job::Job;
use crate::targets::Target;

const SCALE: u32 = 10;
/// Growth beyond this is pointed out.
const TOLERATED: f64 = 20.0;

pub(super) fn report(
    backend: &Backend,
    targets: &[&'static Target],
    levels: &[u8],
    filter: &str,
    runs: u32,
) -> Result<ExitCode> {
    let shapes: Vec<_> = SHAPES.iter().filter(|shape| shape.name.contains(filter)).collect();
    ensure!(!shapes.is_empty(), "no shape matches `{filter}`");
    // The inputs stay, for profiling.
    let dir = crate::cache::target_dir().join("xtask/shapes");
    std::fs::create_dir_all(&dir)?;
    println!(
        "{:<32}{}{}",
        format!("{SCALE} times the size / usual"),
        heading("compile CPU s"),
        heading("peak MB")
    );
    let mut status = ExitCode::SUCCESS;
    for shape in shapes {
        let write = |size| {
            let path = dir.join(format!("{}-{size}.ll", shape.name));
            std::fs::write(&path, shape.module(size)).map(|()| [path])
        };
        let (small, large) = (write(shape.usual)?, write(shape.usual * SCALE)?);
        for &target in targets {
            for &level in levels {
                let name = format!("{} {} -O{level}", shape.name, target.name);
                let mut job = Job::new(target, backend, level)?;
                let mut cost = |modules| job.compile_measured(modules, runs).map(|(_, usage)| usage);
                match cost(&small).and_then(|small| Ok((small, cost(&large)?))) {
                    Ok((small, large)) => {
                        let steep = large.seconds > TOLERATED * small.seconds
                            || large.peak_megabytes > TOLERATED * small.peak_megabytes;
                        let (time, memory) = (
                            ratio(large.seconds, small.seconds, 3),
                            ratio(large.peak_megabytes, small.peak_megabytes, 0),
                        );
                        println!("{name:<32}{time}{memory}{}", if steep { "  superlinear" } else { "" });
                    }
                    Err(error) => {
                        println!("{name:<32}{error:#}");
                        status = ExitCode::FAILURE;
                    }
                }
            }
        }
    }
    println!("the inputs are in {}", dir.display());
    Ok(status)
}
