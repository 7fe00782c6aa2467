//! The Debian packages that tests need, and installing those that are missing.

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cache::{cached, files_in};
use crate::process::Cmd;
use crate::targets::Target;

/// A package, and a command or absolute path by which to tell that it is there.
#[derive(Clone, Copy)]
pub(crate) struct Package {
    name: &'static str,
    pub(crate) probe: &'static str,
}

pub(crate) const CLANG: Package = Package::new("clang-22", "clang-22");
pub(crate) const LLD: Package = Package::new("lld-22", "ld.lld-22");
pub(crate) const LLVM: Package = Package::new("llvm-22", "llvm-mc-22");
pub(crate) const HOST_GCC: Package = Package::new("gcc", "gcc");
pub(crate) const PIP: Package = Package::new("python3-pip", "pip3");
pub(crate) const CSMITH: Package = Package::new("csmith", "csmith");
pub(crate) const CSMITH_HEADERS: Package = Package::new("libcsmith-dev", "/usr/include/csmith/csmith.h");
pub(crate) const GCC_SOURCE: Package = Package::new("gcc-12-source", "/usr/src/gcc-12");

impl Package {
    pub(crate) const fn new(name: &'static str, probe: &'static str) -> Self {
        Self { name, probe }
    }
}

/// Looks for a command in `PATH`. An absolute path stands for itself.
pub(crate) fn find(command: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|dir| dir.join(command)).find(|path| path.exists())
}

/// The names of the packages that are not installed.
pub(crate) fn missing(packages: &[Package]) -> Vec<&'static str> {
    let mut names: Vec<_> =
        packages.iter().filter(|package| find(package.probe).is_none()).map(|package| package.name).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Installs what is missing, asking first on a terminal.
pub(crate) fn install(packages: &[Package]) -> Result<()> {
    let names = missing(packages);
    if names.is_empty() {
        return Ok(());
    }
    let list = names.join(" ");
    ensure!(find("apt-get").is_some(), "no apt-get with which to install {list}");
    let interactive = stdin().is_terminal();
    if interactive {
        eprint!("Install {list} with apt-get? [y/N] ");
        let mut answer = String::new();
        stdin().read_line(&mut answer)?;
        ensure!(answer.starts_with(['y', 'Y']), "not installed: {list}");
    }
    let privilege: &[&str] = match (Cmd::new("id").arg("-u").run()?.trim(), interactive) {
        ("0", _) => &[],
        (_, true) => &["sudo"],
        (_, false) => &["sudo", "-n"],
    };
    let apt = |arguments: &[&str]| {
        let words =
            [privilege, &["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"], arguments].concat();
        Command::new(words[0]).args(&words[1..]).status().is_ok_and(|status| status.success())
    };
    // One unreachable source fails the update, yet the others may have all that is needed.
    apt(&["update"]);
    let install = |names: &[&str]| apt(&[&["install", "-y", "--no-install-recommends"], names].concat());
    if !install(&names) {
        // One unknown name stops apt from installing any.
        for name in names {
            install(&[name]);
        }
    }
    let left = missing(packages);
    ensure!(left.is_empty(), "could not install {}", left.join(" "));
    Ok(())
}

/// Installs what `targets` need, and `more`.
pub(crate) fn install_for(targets: &[&Target], more: &[Package]) -> Result<()> {
    install(
        &targets.iter().flat_map(|target| target.packages()).chain(more.iter().copied()).collect::<Vec<_>>(),
    )
}

/// A folder in the cache that holds the Python package that `requirement` pins.
pub(crate) fn python(requirement: &str) -> Result<PathBuf> {
    cached("engine", "python", requirement, |out| {
        let install = Cmd::new("pip3").args(["install", "--no-deps", "--only-binary=:all:", requirement]);
        install.arg("--target").arg(out).run().map(drop)
    })
}

/// A folder in the cache with the files of a Debian package, whose dependencies are not needed.
pub(crate) fn unpacked(name: &str) -> Result<PathBuf> {
    cached("debian", name, name, |out| {
        let dir = out.parent().expect("it is in a folder");
        Cmd::new("apt-get").args(["download", name]).dir(dir).run()?;
        Cmd::new("dpkg-deb").arg("-x").args(files_in(dir, &["deb"])?).arg(out).run().map(drop)
    })
}

/// A folder in the cache that holds the packages of conda-forge that `requirement` lists, without their dependencies.
pub(crate) fn conda(requirement: &str) -> Result<PathBuf> {
    cached("conda", "prefix", requirement, |out| {
        let create =
            Cmd::new("micromamba").args(["create", "--yes", "--no-deps", "--channel", "conda-forge"]);
        create.arg("--prefix").arg(out).args(requirement.split(' ')).run().map(drop)
    })
}
