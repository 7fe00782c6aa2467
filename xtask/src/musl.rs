//! Linux with the musl and compiler-rt that Zig's Python package builds, for a machine of which Debian has
//! no C library.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cache::{cached, file_name};
use crate::packages::{self, Package};
use crate::platform::{PROGRAM, Platform, emulate};
use crate::process::Cmd;
use crate::targets::Target;

const ZIG: &str = "ziglang==0.17.1";

pub(crate) struct Musl {
    /// Zig's name for the architecture.
    pub(crate) architecture: &'static str,
    pub(crate) cpu: &'static str,
    pub(crate) qemu: &'static [&'static str],
    pub(crate) packages: &'static [Package],
}

/// The folder of the `zig` command.
fn zig() -> Result<PathBuf> {
    Ok(packages::python(ZIG)?.join("ziglang"))
}

impl Musl {
    /// A folder with the start-up object and the archives: what Zig names when it links an empty program.
    fn runtime(&self) -> Result<PathBuf> {
        cached("link", "musl", (ZIG, self.architecture, self.cpu), |out| {
            fs::create_dir(out)?;
            let source = out.with_file_name("empty.c");
            fs::write(&source, "int main(void) { return 0; }\n")?;
            let build = Cmd::new("env")
                .arg(format!("ZIG_GLOBAL_CACHE_DIR={}", out.with_file_name("zig").display()))
                .arg(zig()?.join("zig"))
                .args(["cc", "-target", &format!("{}-linux-musl", self.architecture)])
                .args([&format!("-mcpu={}", self.cpu), "-O2", "-v", "-o"])
                .args([&source.with_extension(""), &source]);
            let log = build.output()?.stderr;
            let line = log.lines().rfind(|line| line.starts_with("ld.lld"));
            for word in line.with_context(|| format!("`{build}` names no linker:\n{log}"))?.split(' ') {
                if word.ends_with(".a") || word.ends_with("/crt1.o") {
                    fs::copy(word, out.join(file_name(word.as_ref())))?;
                }
            }
            Ok(())
        })
    }
}

impl Platform for Musl {
    fn packages(&self) -> &'static [Package] {
        self.packages
    }

    fn header_flags(&self) -> Result<Vec<String>> {
        let (root, own) = (zig()?.join("lib/libc/include"), self.architecture);
        let folders =
            [&format!("{own}-linux-musl"), "generic-musl", &format!("{own}-linux-any"), "any-linux-any"];
        Ok(folders.map(|folder| format!("-idirafter{}", root.join(folder).display())).into())
    }

    fn link(&self, _target: &Target, objects: &[String]) -> Result<Cmd> {
        let runtime = self.runtime()?;
        let linker = Cmd::new("ld.lld-22").args(["--threads=1", "-static", "--gc-sections"]);
        let inputs = linker.arg(runtime.join("crt1.o")).args(objects).arg("-L").arg(runtime);
        Ok(inputs.args(["-lc", "-lzigc", "-lcompiler_rt", "-o", PROGRAM]))
    }

    /// clang passes a small struct in registers, and its `va_arg` looks on the stack. After a named
    /// argument on the stack, llc's `va_start` goes wrong too.
    fn mixes_any_variadic(&self) -> bool {
        false
    }

    fn run(&self, count: bool) -> Result<Cmd> {
        emulate(self.qemu, &[], count)
    }
}
