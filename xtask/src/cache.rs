//! Where files live: the workspace, and a cache that checkouts and processes share.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};

use crate::process::Cmd;

/// A path within the workspace.
pub(crate) fn workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace").join(path)
}

/// Cargo's output folder.
pub(crate) fn target_dir() -> PathBuf {
    workspace(&std::env::var("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The files in `dir` that have one of the extensions, sorted. A missing folder has none.
pub(crate) fn files_in(dir: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if dir.exists() {
        for entry in fs::read_dir(dir)? {
            let path = entry?.path();
            if extensions.iter().any(|&wanted| path.extension() == Some(wanted.as_ref())) {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

/// The last component of a path.
pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The release of clang and llc: part of the key of whatever they make.
pub(crate) fn llvm_version() -> &'static str {
    static VERSION: LazyLock<String> =
        LazyLock::new(|| Cmd::new("clang-22").arg("-dumpversion").run().unwrap_or_default());
    &VERSION
}

/// A file or folder in the cache, which `build` makes at the path it is given if it is absent.
///
/// `key` must hold all that the result depends on. An entry appears whole or not at all.
pub(crate) fn cached(
    kind: &str,
    name: &str,
    key: impl Hash,
    build: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let home = match std::env::var_os("XDG_CACHE_HOME") {
        Some(dir) => PathBuf::from(dir),
        None => std::env::home_dir().context("no home folder for the cache")?.join(".cache"),
    };
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let dir = home.join("defuse").join(kind).join(format!("{:016x}", hasher.finish()));
    let path = dir.join(name);
    if !path.exists() {
        fs::create_dir_all(&dir)?;
        let lock = File::open(&dir)?;
        lock.lock()?;
        if !path.exists() {
            let staging = tempfile::tempdir_in(&dir)?;
            let staged = staging.path().join(name);
            build(&staged)?;
            fs::rename(staged, &path)?;
        }
    }
    Ok(path)
}

/// A cached answer, where `None` records that there is none.
pub(crate) fn cached_answer(
    kind: &str,
    key: impl Hash,
    ask: impl FnOnce() -> Result<Option<String>>,
) -> Result<Option<String>> {
    let path = cached(kind, "answer.json", key, |out| Ok(fs::write(out, serde_json::to_string(&ask()?)?)?))?;
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}
