//! The ways in which users get defuse: as packages, by `cargo install`, and inside WebAssembly.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::succeed;
use crate::backend::cargo;
use crate::cache::{file_name, files_in, target_dir, workspace};
use crate::packages;
use crate::process::Cmd;

/// The most megabytes of the stripped command, with all targets and with BPF alone in the `small` profile.
const LIMITS: [f64; 2] = [15.0, 4.0];

/// Packages the workspace, and then tests a copy of `examples/tiny` that sees nothing but the packages.
pub(super) fn package() -> Result<()> {
    let (built, folder) = (target_dir().join("packaged"), tempfile::tempdir()?);
    let unpublished = ["xtask", "tiny", "gfx942-emulator"].map(|name| format!("--exclude={name}"));
    let flags = ["package", "--workspace", "--allow-dirty", "--no-verify", "--target-dir"];
    succeed(cargo().args(flags).arg(&built).args(unpublished))?;
    let mut manifest = "[package]\nname = 'tiny'\nedition = '2024'\n[workspace]\n[lib]\ndoctest = false\n\
                        [dependencies]\ndefuse = '*'\n[patch.crates-io]\n"
        .to_owned();
    for archive in files_in(&built.join("package"), &["crate"])? {
        Cmd::new("tar").arg("-xmf").arg(&archive).dir(folder.path()).run()?;
        let unpacked = file_name(&archive.with_extension(""));
        ensure!(folder.path().join(&unpacked).join("README.md").exists(), "{unpacked} has no README");
        let name = unpacked.rsplit_once('-').context("a package has a version")?.0;
        manifest += &format!("{name}.path = '../{unpacked}'\n");
    }
    let outside = folder.path().join("tiny");
    Cmd::new("cp").arg("-r").arg(workspace("examples/tiny")).arg(&outside).run()?;
    fs::write(outside.join("Cargo.toml"), manifest)?;
    succeed(cargo().current_dir(outside).args(["test", "--quiet", "--target-dir"]).arg(built))
}

/// Installs the command with `flags`, checks that it compiles, and gives its stripped size in megabytes.
fn installed(flags: &[&str]) -> Result<f64> {
    let root = tempfile::tempdir()?;
    let mut install = cargo();
    install.args(["install", "--locked", "--bin", "defuse", "--root"]).arg(root.path());
    succeed(install.arg("--target-dir").arg(target_dir().join("installed")).args(flags))?;
    let (command, input) = (root.path().join("bin/defuse"), root.path().join("answer.ll"));
    fs::write(&input, "define i64 @answer() { ret i64 42 }")?;
    let assembly = Cmd::new(&command).args(["-mtriple=bpfel", "-o", "-"]).arg(input).run()?;
    ensure!(assembly.contains("r0 = 42"), "the installed command wrote:\n{assembly}");
    Cmd::new("strip").arg(&command).run()?;
    megabytes(&command)
}

fn megabytes(path: &Path) -> Result<f64> {
    Ok(fs::metadata(path)?.len() as f64 / 1e6)
}

pub(super) fn install() -> Result<()> {
    packages::install(&[packages::LLVM])?;
    installed(&["--debug", "--git", &format!("file://{}", workspace("").display()), "defuse"])?;
    let all = installed(&["--path", "crates/defuse"])?;
    let bpf = ["--path", "crates/defuse", "--no-default-features", "--features", "bpf,cli"];
    let (one, small) = (installed(&bpf)?, installed(&[&bpf[..], &["--profile", "small"]].concat())?);
    let library = Path::new(Cmd::new("llvm-config-22").arg("--libdir").run()?.trim()).join("libLLVM.so.22.1");
    let llc = megabytes(&packages::find("llc-22").context("no llc-22")?)? + megabytes(&library)?;
    println!("all targets: {all:.1} MB; BPF alone: {one:.1} MB, or {small:.2} MB in the `small` profile");
    println!("llc with its library: {llc:.1} MB");
    ensure!(all < LIMITS[0] && small < LIMITS[1], "the limits are {LIMITS:?} MB");
    Ok(())
}

/// Builds the library, with every target, for a machine with no threads, files or clock.
pub(super) fn wasm() -> Result<()> {
    const TRIPLE: &str = "wasm32-unknown-unknown";
    // A standard library suits only the compiler that built it, so both come from one release.
    let host = format!("rust-std-{}-unknown-linux-gnu", std::env::consts::ARCH);
    let parts = ["rust".into(), host, format!("rust-std-{TRIPLE}")].map(|name| name + "=1.96.0");
    let rustc = packages::conda(&parts.join(" "))?.join("bin/rustc");
    let mut build = cargo();
    build.args(["build", "--package", "tiny", "--lib", "--target", TRIPLE, "--target-dir"]);
    succeed(build.arg(target_dir().join("wasm")).env("RUSTC", rustc))
}
