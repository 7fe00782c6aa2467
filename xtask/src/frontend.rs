//! From C and C++ to LLVM IR, with clang.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cache::{cached, file_name, llvm_version};
use crate::process::Cmd;
use crate::targets::Target;

/// Unoptimised IR that leaves the back end free to optimise.
pub(crate) const UNOPTIMISED: &[&str] = &["-O0", "-Xclang", "-disable-O0-optnone"];

/// The command that compiles `source` to IR, but for its output. `flags` override static `-O2`.
pub(crate) fn command(target: &Target, source: &Path, flags: &[&str]) -> Result<Cmd> {
    // A bare file name keeps the checkout's path out of the IR and of the cache's key.
    let source = std::path::absolute(source)?;
    let clang = target.clang().args(target.platform.header_flags()?);
    let clang = clang.args(["-fno-pic", "-O2", "-S", "-emit-llvm"]).args(flags);
    let clang = if target.optimizes { clang.args(["-Xclang", "-disable-llvm-passes"]) } else { clang };
    Ok(clang.arg(file_name(&source)).dir(source.parent().context("not a file")?))
}

/// The cached IR of a C or C++ file, or an IR file itself.
///
/// Headers are no part of the key: the file may include only those of pinned packages.
pub(crate) fn ir(target: &Target, source: &Path, flags: &[&str]) -> Result<PathBuf> {
    if source.extension().is_none_or(|extension| extension != "c" && extension != "cpp") {
        return Ok(source.into());
    }
    let command = command(target, source, flags)?;
    let text = fs::read(source).with_context(|| source.display().to_string())?;
    let key = (llvm_version(), command.to_string(), text);
    cached("ir", &file_name(&source.with_extension("ll")), key, |out| {
        command.arg("-o").arg(out).run().map(drop)
    })
}

/// The cached bitcode of the IR text `ir`. Like clang's, it does not record the order of uses.
pub(crate) fn bitcode(ir: &Path) -> Result<PathBuf> {
    cached("ir", &file_name(&ir.with_extension("bc")), (llvm_version(), fs::read(ir)?), |out| {
        Cmd::new("llvm-as-22")
            .arg("--preserve-bc-uselistorder=false")
            .arg(ir)
            .arg("-o")
            .arg(out)
            .run()
            .map(drop)
    })
}
