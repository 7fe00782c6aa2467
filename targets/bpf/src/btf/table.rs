//! The records and strings of `.BTF`, and how they become bytes.

use defuse_emit::{Chunk, RelocTarget, escaped};
use defuse_mir::{Error, HashMap, Module, Result};

use crate::file::put_number;

const MAGIC: u16 = 0xeb9f;
const VERSION: u8 = 1;
/// The kernel's limits.
const MAX_TYPES: u32 = 0xf_ffff;
const MAX_STRING_BYTES: usize = 0xff_ffff;

/// The number of a type, from 1.
pub(super) type TypeId = u32;
pub(super) const VOID: TypeId = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Int = 1,
    Pointer,
    Array,
    Struct,
    Union,
    Enum,
    Forward,
    Typedef,
    Volatile,
    Const,
    Restrict,
    Function,
    Prototype,
    Variable,
    Section,
    Float,
    DeclarationTag,
    TypeTag,
    Enum64,
}

/// The first three words of a record.
#[derive(Clone, Copy)]
pub(super) struct Header<'n> {
    pub(super) kind: Kind,
    pub(super) name: &'n [u8],
    /// How many members follow, or a function's linkage.
    pub(super) count: usize,
    /// Says that members are bit-fields, that constants are signed, or that a union is meant.
    pub(super) flag: bool,
    /// A size in bytes or a type, as the kind says.
    pub(super) word: u32,
}

impl<'n> Header<'n> {
    pub(super) fn new(kind: Kind, name: &'n [u8], word: u32) -> Header<'n> {
        Header { kind, name, count: 0, flag: false, word }
    }
}

#[derive(Default)]
pub(super) struct Table {
    pub(super) words: Vec<u32>,
    types: u32,
    /// Without the empty one, which comes first.
    strings: Vec<u8>,
    offsets: HashMap<Box<[u8]>, u32>,
}

impl Table {
    /// The offset of `text`, which ends at any zero in it.
    pub(super) fn string(&mut self, text: &[u8]) -> u32 {
        let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
        if text.is_empty() {
            return 0;
        }
        self.offsets.get(text).copied().unwrap_or_else(|| {
            let offset = 1 + self.strings.len() as u32;
            self.strings.extend_from_slice(text);
            self.strings.push(0);
            self.offsets.insert(text.into(), offset);
            offset
        })
    }

    /// Starts a record. The caller appends the words that its kind has besides.
    pub(super) fn add(&mut self, header: Header<'_>) -> Result<TypeId> {
        if header.count > 0xffff || self.types == MAX_TYPES {
            let name = header.name.escape_ascii();
            return Err(Error::new(format!(
                "`{name}` is past BTF's limits of 65535 members and {MAX_TYPES} types"
            )));
        }
        let name = self.string(header.name);
        self.words.extend([
            name,
            u32::from(header.flag) << 31 | (header.kind as u32) << 24 | header.count as u32,
            header.word,
        ]);
        self.types += 1;
        Ok(self.types)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.types == 0
    }

    /// Writes the section. `relocated` writes the word at an index itself if it says so.
    pub(super) fn write(
        &self,
        out: &mut Writer<'_>,
        mut relocated: impl FnMut(usize, &mut Writer<'_>) -> bool,
    ) -> Result<()> {
        if self.strings.len() >= MAX_STRING_BYTES {
            return Err(Error::new("the names and source lines are past BTF's limit of 16 MiB"));
        }
        let type_bytes = 4 * self.words.len() as u32;
        out.header(&[0, type_bytes, type_bytes, 1 + self.strings.len() as u32]);
        out.chunk.bytes.reserve(type_bytes as usize + 1 + self.strings.len());
        for (index, &word) in self.words.iter().enumerate() {
            if !relocated(index, out) {
                out.word(word);
            }
        }
        for text in [&[0][..]].into_iter().chain(self.strings.split_inclusive(|&byte| byte == 0)) {
            out.chunk.put(text);
            out.chunk.line(format_args!(".asciz\t\"{}\"", escaped(&text[..text.len() - 1])));
        }
        Ok(())
    }
}

/// A section of words, as bytes and perhaps as assembly.
pub(super) struct Writer<'m> {
    pub(super) module: &'m Module,
    pub(super) chunk: Chunk,
}

impl Writer<'_> {
    /// What both sections start with, and then `words`.
    pub(super) fn header(&mut self, words: &[u32]) {
        put_number(&mut self.chunk, self.module, MAGIC.into(), 2);
        self.chunk.put(&[VERSION, 0]);
        self.chunk.line(format_args!(".short\t{MAGIC:#x}\n\t.byte\t{VERSION}, 0"));
        self.word(8 + 4 * words.len() as u32);
        words.iter().for_each(|&word| self.word(word));
    }

    #[inline]
    pub(super) fn word(&mut self, word: u32) {
        put_number(&mut self.chunk, self.module, word.into(), 4);
        self.chunk.line(format_args!(".long\t{word}"));
    }

    /// A word that is `offset` bytes after `target`, which assembly spells as `text`.
    pub(super) fn address(
        &mut self,
        kind: u32,
        target: RelocTarget,
        offset: u64,
        text: std::fmt::Arguments<'_>,
    ) {
        self.chunk.reloc(kind, target, offset as i64);
        put_number(&mut self.chunk, self.module, offset, 4);
        self.chunk.line(format_args!(".long\t{text}"));
    }
}
