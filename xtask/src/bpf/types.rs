//! Compares the types of two objects, as `bpftool btf dump` shows them, whatever their numbers.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Result, bail};

use super::BPFTOOL;
use crate::process::Cmd;

/// How many references deep two types must agree. Each type is compared from its own record too.
const DEPTH: usize = 8;

/// A record without the numbers of types, and those that it refers to.
#[derive(Default)]
struct Record {
    text: String,
    references: Vec<usize>,
}

fn parse(dump: &str) -> Vec<Record> {
    let mut records = vec![Record::default()];
    for line in dump.lines() {
        let start = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
        records.extend(start.map(|_| Record::default()));
        let record = records.last_mut().expect("there is one for `void`");
        // The entries of a section come in the order of the code, at offsets that the loader settles.
        if start.is_none() && record.text.starts_with("DATASEC") {
            record.text.push('\n');
            record.text.extend(line.split_whitespace().skip(2));
            continue;
        }
        for word in start.map_or(line, |start| start.1).split_whitespace() {
            match word.split_once("type_id=").and_then(|parts| parts.1.trim_end_matches(',').parse().ok()) {
                Some(id) => record.references.push(id),
                None => record.text.extend([word, " "]),
            }
        }
    }
    records
}

/// Each type of `object`, as its text and a hash of what it leads to.
fn types(object: &Path) -> Result<BTreeSet<(String, u64)>> {
    let mut records =
        parse(&Cmd::new(BPFTOOL.probe).args(["btf", "dump", "file"]).arg(object).output()?.stdout);
    for record in &mut records {
        let mut lines: Vec<&str> = record.text.lines().collect();
        lines.sort_unstable();
        record.text = lines.join(" ");
    }
    let mut hashes = vec![0; records.len()];
    for _ in 0..DEPTH {
        let hash = |record: &Record| {
            let mut hasher = DefaultHasher::new();
            record.text.hash(&mut hasher);
            record.references.iter().for_each(|&id| hashes.get(id).hash(&mut hasher));
            hasher.finish()
        };
        hashes = records.iter().map(hash).collect();
    }
    Ok(records.into_iter().map(|record| record.text).zip(hashes).collect())
}

pub(super) fn compare(ours: &Path, reference: &Path) -> Result<()> {
    let (ours, reference) = (types(ours)?, types(reference)?);
    let first_of = |own: &BTreeSet<(String, u64)>, other: &BTreeSet<(String, u64)>| {
        let texts: BTreeSet<&String> = other.iter().map(|entry| &entry.0).collect();
        // A record that is missing altogether is the likelier cause.
        own.difference(other)
            .min_by_key(|entry| texts.contains(&entry.0))
            .map_or("nothing".into(), |entry| format!("{:.100}", entry.0))
    };
    if ours != reference {
        bail!(
            "the types differ: only ours has {}; only llc's has {}",
            first_of(&ours, &reference),
            first_of(&reference, &ours)
        );
    }
    Ok(())
}
