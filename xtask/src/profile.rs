//! How often each instruction of a program ran.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use crate::process::Cmd;

/// Execution counts by address.
pub(crate) struct Profile(BTreeMap<u64, u64>);

impl Profile {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::parse(&std::fs::read_to_string(path).context("the run left no profile")?)
    }

    fn parse(text: &str) -> Result<Self> {
        let mut counts = BTreeMap::new();
        for line in text.lines() {
            let mut numbers = line.split(' ').map(|word| u64::from_str_radix(word, 16));
            let count = numbers.next().context("empty line in a profile")??;
            for address in numbers {
                *counts.entry(address?).or_default() += count;
            }
        }
        Ok(Self(counts))
    }

    pub(crate) fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub(crate) fn at(&self, address: u64) -> u64 {
        self.0.get(&address).copied().unwrap_or(0)
    }

    /// Executed instructions by function. Static functions of one name count together.
    pub(crate) fn by_function(&self, executable: &Path) -> Result<BTreeMap<String, u64>> {
        let symbols = functions(&[executable])?;
        let starts: BTreeMap<u64, &str> = symbols.iter().map(|(address, name)| (*address, &**name)).collect();
        let mut counts = BTreeMap::<&str, u64>::new();
        for (address, count) in &self.0 {
            let name = starts.range(..=address).next_back().map_or("?", |(_, name)| name);
            *counts.entry(name).or_default() += count;
        }
        Ok(counts.into_iter().map(|(name, count)| (name.to_owned(), count)).collect())
    }
}

/// The address and name of each function that the files define.
pub(crate) fn functions(files: &[impl AsRef<std::ffi::OsStr>]) -> Result<Vec<(u64, String)>> {
    let mut functions = Vec::new();
    for line in Cmd::new("llvm-nm-22").arg("--defined-only").args(files).run()?.lines() {
        if let [address, "t" | "T" | "W", name] = line.split(' ').collect::<Vec<_>>()[..]
            && !name.starts_with(['$', '.'])
        {
            functions.push((u64::from_str_radix(address, 16)?, name.to_owned()));
        }
    }
    Ok(functions)
}

#[cfg(test)]
mod tests {
    use super::Profile;

    #[test]
    fn overlapping_blocks_add_up() {
        let profile = Profile::parse("1 100 104 108\na 104 108\n").unwrap();
        assert_eq!((profile.at(0x100), profile.at(0x104), profile.total()), (1, 11, 23));
    }
}
