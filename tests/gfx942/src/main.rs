//! An emulator of gfx942 (AMD MI300) for compute kernels; see docs/testing.md.
//!
//! It shares no code or table with the compiler that it tests. Beyond computing results, it fails
//! where the hardware would silently misbehave: a missing wait, a hazard, a register or an address
//! out of bounds. It has no model of time or of caches.

mod decode;
mod device;
mod dispatch;
mod execute;
mod float;
mod inst;
mod kernel;
mod loader;
mod memory;
mod ops;
mod piglit;
mod rules;
mod wave;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use crate::device::Device;

/// Runs the kernels of a gfx942 code object.
///
/// Prints tab-separated lines: `kernel NAME VGPRS SGPRS OCCUPANCY` for each kernel, then for each launch
/// `pass NUMBER KERNEL INSTRUCTIONS` or `fail NUMBER KERNEL MESSAGE`.
#[derive(Parser)]
struct Options {
    /// A linked code object
    code_object: PathBuf,
    /// Launches and their expected results, in piglit's format
    launches: Option<PathBuf>,
    /// Only these launches, numbered from 0
    #[arg(long, value_name = "NUMBER", value_delimiter = ',')]
    only: Vec<usize>,
    /// Print each executed instruction and its results to standard error
    #[arg(long)]
    trace: bool,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let bytes = fs::read(&options.code_object).with_context(|| options.code_object.display().to_string())?;
    let mut device = Device::new(&bytes).context("cannot load the code object")?;
    device.traces = options.trace;
    for kernel in &device.code.kernels {
        println!(
            "kernel\t{}\t{}\t{}\t{}",
            kernel.name,
            kernel.vgpr_count,
            kernel.sgpr_count,
            kernel.occupancy()
        );
    }
    let Some(path) = &options.launches else { return Ok(ExitCode::SUCCESS) };
    let text = fs::read_to_string(path).with_context(|| path.display().to_string())?;
    let mut code = ExitCode::SUCCESS;
    for (number, launch) in piglit::parse(&text).iter().enumerate() {
        if options.only.is_empty() || options.only.contains(&number) {
            let kernel = launch.get("kernel_name").unwrap_or_default();
            match launch.run(&mut device) {
                Ok(executed) => println!("pass\t{number}\t{kernel}\t{executed}"),
                Err(error) => {
                    println!("fail\t{number}\t{kernel}\t{error:#}");
                    code = ExitCode::FAILURE;
                }
            }
        }
    }
    Ok(code)
}
