//! Reading the input, and writing the output whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

/// The text that `source`, of about `length` bytes, holds. A byte-order mark gives its encoding and is
/// dropped; without one, the bytes are left as they are.
pub(super) fn read_text(source: impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    text.try_reserve_exact(usize::try_from(length).unwrap_or(usize::MAX))?;
    let mut decoder =
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    decoder.read_to_end(&mut text).map(|_| text)
}

pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_text(&file, file.metadata()?.len())
}

/// Whether two paths lead to one regular file.
pub(super) fn are_same(a: &Path, b: &Path) -> bool {
    a.is_file() && matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Replaces the file at `path` in one step. A device or a pipe cannot be replaced, and is written to.
pub(super) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // Made as any new file is, since a temporary one would be private to its owner.
    let mut file = tempfile::Builder::new().make_in(folder, |temporary| File::create_new(temporary))?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
