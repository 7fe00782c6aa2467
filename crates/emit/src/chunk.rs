//! A run of finished bytes, with their relocations and, on request, their assembly text.

use std::fmt::{self, Write};

use defuse_mir::Symbol;

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocTarget {
    /// A symbol.
    Symbol(Symbol),
    /// The first byte of the function. Where the format keeps addends in place, the place must be a
    /// 32-bit word.
    Function,
    /// The first byte of the function's [`Companion`](crate::Companion) with this index, likewise.
    Companion(u8),
    /// Nothing: the relocation is a hint about the code itself.
    Nothing,
    /// The start of the section of this defined symbol. The addend counts from there.
    SectionOf(Symbol),
    /// A word of the object's own that holds the address of this symbol.
    Cell(Symbol),
    /// The start of the section of the description that was added with this index.
    Description(u32),
}

/// A place for the linker to fill in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reloc {
    /// Its offset in the chunk.
    pub offset: u64,
    /// The format's number for its kind.
    pub kind: u32,
    /// What it refers to.
    pub target: RelocTarget,
    /// What is added. Where the format keeps addends in place, the bytes must hold it too.
    pub addend: i64,
}

/// Bytes of code or data.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Chunk {
    /// The bytes.
    pub bytes: Vec<u8>,
    /// Their relocations, by rising offset.
    pub relocs: Vec<Reloc>,
    /// Local symbols that tell disassemblers what kind of bytes follow, by rising offset.
    pub marks: Vec<(u64, &'static str)>,
    /// Assembly that gives the same bytes, if it is wanted.
    pub text: Option<String>,
}

impl Chunk {
    /// An empty chunk that keeps assembly text or not.
    pub fn new(with_text: bool) -> Chunk {
        Chunk { text: with_text.then(String::new), ..Chunk::default() }
    }

    /// The number of bytes so far.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// Appends `bytes`.
    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Appends an indented line of assembly, if text is kept.
    #[inline]
    pub fn line(&mut self, line: fmt::Arguments<'_>) {
        if let Some(text) = &mut self.text {
            writeln!(text, "\t{line}").expect("a string takes any text");
        }
    }

    /// Appends directives for all the bytes, if text is kept.
    pub fn spell_bytes(&mut self) {
        if let Some(text) = &mut self.text {
            for line in self.bytes.chunks(32) {
                writeln!(text, "\t.ascii\t\"{}\"", crate::escaped(line)).expect("a string takes any text");
            }
        }
    }

    /// Appends the definition of the assembly label `name`, if text is kept.
    #[inline]
    pub fn label_line(&mut self, name: impl fmt::Display) {
        if let Some(text) = &mut self.text {
            writeln!(text, "{name}:").expect("a string takes any text");
        }
    }

    /// Relocates the bytes that are appended next.
    #[inline]
    pub fn reloc(&mut self, kind: u32, target: RelocTarget, addend: i64) {
        self.relocs.push(Reloc { offset: self.offset(), kind, target, addend });
    }

    /// Adds `relocs`, as offset, kind, target and addend, each after those that its place has.
    pub fn insert_relocs(&mut self, relocs: impl Iterator<Item = (u64, u32, RelocTarget, i64)>) {
        let known = self.relocs.len();
        self.relocs.extend(relocs.map(|(offset, kind, target, addend)| Reloc {
            offset,
            kind,
            target,
            addend,
        }));
        if self.relocs.len() != known {
            self.relocs.sort_by_key(|reloc| reloc.offset);
        }
    }

    /// Marks the bytes that are appended next with the local symbol `name`.
    pub fn mark(&mut self, name: &'static str) {
        let offset = self.offset();
        self.marks.pop_if(|last| last.0 == offset);
        if self.marks.last().is_none_or(|last| last.1 != name) {
            self.marks.push((offset, name));
        }
    }
}
