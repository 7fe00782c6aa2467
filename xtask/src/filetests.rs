//! The inputs under `tests/filetests`, for the tasks that put them to other uses than their snapshots.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::cache::{files_in, workspace};

/// One of the inputs in a file.
#[derive(Clone)]
pub(crate) struct FileTest {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) is_mir: bool,
    /// The flags of its first run that choose the target.
    pub(crate) target_flags: Vec<String>,
}

impl FileTest {
    /// The text without its lines of comment.
    pub(crate) fn compact(&self) -> String {
        self.text.split_inclusive('\n').filter(|line| !line.starts_with(';')).collect()
    }
}

pub(crate) fn all() -> Result<Vec<FileTest>> {
    let mut folders = Vec::new();
    for entry in fs::read_dir(workspace("tests/filetests"))? {
        folders.push(entry?.path());
    }
    folders.sort();
    let mut tests = Vec::new();
    for folder in folders {
        for path in files_in(&folder, &["ll", "mir"])? {
            let file = fs::read_to_string(&path)?;
            let run = file.lines().find_map(|line| line.strip_prefix("; RUN:")).unwrap_or_default();
            let is_of_target = |flag: &&str| flag.starts_with("-m") && flag.contains('=');
            let target_flags: Vec<_> =
                run.split_whitespace().filter(is_of_target).map(String::from).collect();
            tests.extend(file.split("; ---\n").map(|text| FileTest {
                path: path.clone(),
                text: text.into(),
                is_mir: text.lines().any(|line| line.starts_with("defuse mir")),
                target_flags: target_flags.clone(),
            }));
        }
    }
    Ok(tests)
}
