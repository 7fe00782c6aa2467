//! BPF, whose programs run in the kernel rather than as executables, and so have suites of their own.
//! They are only loaded and test-run.

mod generate;
mod programs;
mod selftests;
mod types;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::backend::Backend;
use crate::cache::cached;
use crate::packages::{self, Package};
use crate::process::Cmd;
use crate::test::Case;

pub(crate) use selftests::bench;

/// Its name for `--target`, and the flags that select it.
pub(crate) const NAME: &str = "bpf";
pub(crate) const LLC_FLAGS: [&str; 2] = ["-mtriple=bpfel", "-mcpu=v3"];

const LOADER: &str = include_str!("loader.c");
const KERNEL_TYPES: &str = "/sys/kernel/btf/vmlinux";
const BPFTOOL: Package = Package::new("bpftool", "/usr/sbin/bpftool");
const LINUX_SOURCE: Package = Package::new("linux-source-6.12", "/usr/src/linux-source-6.12.tar.xz");

pub(crate) const PACKAGES: &[Package] = &[
    packages::CLANG,
    packages::LLVM,
    packages::HOST_GCC,
    BPFTOOL,
    Package::new("libbpf-dev", "/usr/include/bpf/libbpf.h"),
    Package::new("libelf-dev", "/usr/include/libelf.h"),
    Package::new("python3", "python3"),
    Package::new("xz-utils", "xz"),
    LINUX_SOURCE,
];

fn case<'a>(name: String, check: impl Fn() -> Result<()> + Sync + 'a) -> Case<'a> {
    (format!("{NAME} {name}"), Box::new(move || check().map(|()| true)))
}

/// Builds the loader in `dir`, with `more` arguments for the C compiler.
fn build_loader(out: &Path, dir: &Path, more: &[String]) -> Result<()> {
    let source = out.with_extension("c");
    fs::write(&source, LOADER)?;
    Cmd::new("gcc").args(["-O1", "-w", "-o"]).arg(out).arg(source).args(more).dir(dir).run().map(drop)
}

/// The loader, on the system's libbpf.
fn loader() -> Result<PathBuf> {
    cached("bpf", "loader", LOADER, |out| build_loader(out, Path::new("/"), &["-lbpf".into()]))
}

/// Why the kernel cannot take part, if it cannot.
fn kernel_obstacle() -> Result<Option<&'static str>> {
    Ok(if !Cmd::new(loader()?).arg("--probe").output()?.status.success() {
        Some("the kernel does not let this user load programs")
    } else {
        (!Path::new(KERNEL_TYPES).exists()).then_some("the kernel has no BTF")
    })
}

/// The cases at `levels`, with all the kernel's selftests if `is_full` and else a few. What the kernel
/// keeps from running is named, and is no failure.
pub(crate) fn cases<'a>(backend: &'a Backend, levels: &[u8], is_full: bool) -> Result<Vec<Case<'a>>> {
    let obstacle = kernel_obstacle()?;
    obstacle.inspect(|why| println!("not run: `bpf run` and `bpf selftests`, since {why}"));
    let mut cases = programs::cases(backend, levels, obstacle.is_none(), if is_full { 200 } else { 4 })?;
    if obstacle.is_none() && levels.iter().any(|&level| level > 0) {
        // First, since it takes longest.
        cases.insert(0, case("selftests".into(), move || selftests::check(backend, is_full)));
    }
    Ok(cases)
}
