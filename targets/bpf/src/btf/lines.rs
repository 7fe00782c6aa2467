//! The text of source lines, which the verifier shows in its log.

use std::path::Path;

use defuse_mir::debug::{DebugInfo, Field, NodeId, Place};
use defuse_mir::{HashMap, Result};

use super::table::Table;

/// The largest source file that is read.
const MAX_FILE_BYTES: u64 = 1 << 26;
/// The line and the column share a word.
const COLUMN_BITS: u32 = 10;

struct File {
    /// The offset of its path among the strings.
    name: u32,
    text: Vec<u8>,
    /// Where each line starts, and its offset among the strings once it has one.
    lines: Vec<(usize, Option<u32>)>,
}

#[derive(Default)]
pub(super) struct Sources(HashMap<NodeId, File>);

impl Sources {
    /// The three words of a line record that follow its instruction's offset.
    pub(super) fn record(&mut self, debug: &DebugInfo, table: &mut Table, place: Place) -> Result<[u32; 3]> {
        let file = match self.0.entry(place.file) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => new.insert(open(debug, table, place.file)?),
        };
        let line = file.lines.get_mut(place.line as usize - 1).map_or(0, |(start, string)| {
            let text = || {
                file.text[*start..].split(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default()
            };
            *string.get_or_insert_with(|| table.string(text()))
        });
        Ok([
            file.name,
            line,
            place.line.min(u32::MAX >> COLUMN_BITS) << COLUMN_BITS | place.column.min((1 << COLUMN_BITS) - 1),
        ])
    }
}

/// The file `id`, with the text that the metadata or else the disk has for it. It may have none.
fn open(debug: &DebugInfo, table: &mut Table, id: NodeId) -> Result<File> {
    let node = debug.node(id)?;
    let [directory, name] =
        [Field::Directory, Field::Name].map(|field| String::from_utf8_lossy(node.text(field)));
    let path = Path::new(&*directory).join(&*name);
    let text = match node.get(Field::Source) {
        Some(_) => node.text(Field::Source).to_vec(),
        None if path
            .metadata()
            .is_ok_and(|file| file.is_file() && (1..=MAX_FILE_BYTES).contains(&file.len())) =>
        {
            std::fs::read(&path).unwrap_or_default()
        }
        None => Vec::new(),
    };
    let ends = text.iter().enumerate().filter(|byte| *byte.1 == b'\n').map(|(at, _)| at + 1);
    let lines = std::iter::once(0).chain(ends).map(|start| (start, None)).collect();
    Ok(File { name: table.string(path.as_os_str().as_encoded_bytes()), text, lines })
}
