//! Lays out the code of one function, where some instructions' sizes depend on distances.
//!
//! Fixed instructions are encoded at once. Those that refer to a label start in their shortest form
//! and only grow, so the loop that sizes them ends.

use std::fmt;

use defuse_mir::entity::EntityRef;
use defuse_mir::{Inst, Module, Result, Symbol};

use crate::asm::Written;
use crate::debug::Start;
use crate::islands::{self, Literal};
use crate::{Chunk, Reloc, RelocTarget};

/// After this many rounds, whatever might ever need a longer form gets it, so that a chain of
/// branches that push each other out of range costs linear time.
const EXACT_ROUNDS: usize = 12;
/// A place where an island could interrupt the code is noted about this often, in bytes.
const BREAK_SPACING: usize = 48;

/// A place in a function's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// Code whose size or bytes depend on where labels are: a branch, a jump table, a literal's load.
pub trait Relaxable: Sized {
    /// What [`Relaxable::write`] and [`Relaxable::jump`] need to know, such as the instruction set.
    type Mode: Copy;

    /// Its size in its present form.
    fn size(&self) -> u32;

    /// Its size in its longest form.
    fn max_size(&self) -> u32;

    /// Changes to a form that works at the offset `at`, if the present one does not. No form may be
    /// followed by a shorter one. Returns whether it changed.
    ///
    /// # Errors
    /// If no form reaches.
    fn grow(&mut self, at: u32, labels: &Addresses) -> Result<bool>;

    /// Appends it in its present form.
    fn write(&self, mode: Self::Mode, labels: &Addresses, out: &mut Chunk);

    /// A jump to `label`, to lead over an island.
    fn jump(mode: Self::Mode, label: Label) -> Self;

    /// Appends `bytes` bytes that do nothing when run.
    fn write_padding(mode: Self::Mode, bytes: u32, out: &mut Chunk);

    /// The [`Chunk::mark`]s for the start of code and of data, if the target has them.
    fn marks(_mode: Self::Mode) -> Option<[&'static str; 2]> {
        None
    }
}

/// Where the labels of a function are.
#[derive(Debug)]
pub struct Addresses {
    function: usize,
    offsets: Vec<u32>,
    starts: Vec<Start>,
}

impl Addresses {
    /// The offset of `label` from the start of the function.
    #[inline]
    pub fn of(&self, label: Label) -> u32 {
        self.offsets[label.0 as usize]
    }

    /// Where the instructions that were given to [`Assembler::locate`] start, in order.
    pub fn starts(&self) -> &[Start] {
        &self.starts
    }

    /// The name of `label` in assembly.
    pub fn name(&self, label: Label) -> impl fmt::Display + use<> {
        let function = self.function;
        fmt::from_fn(move |out| write!(out, ".LBB{function}_{}", label.0))
    }
}

pub(crate) enum Kind<R> {
    Bind(Label),
    /// A label that only the object's own tables need, so that assembly does not define it.
    Note(Label),
    Align(u32),
    /// The next `bytes` bytes must not cross a multiple of `boundary`.
    Together {
        bytes: u32,
        boundary: u32,
    },
    Variable(R),
    Written(Box<Written>),
    /// The next piece loads this literal, whose label must be at most `reach` bytes after its start.
    Wants {
        literal: Literal,
        label: Label,
        reach: u32,
    },
    /// An island may go here, behind a jump unless control never falls through.
    Break {
        is_barrier: bool,
    },
    Data(Literal),
    /// The end of an island.
    Resume,
}

fn padding_before(start: u32, bytes: u32, boundary: u32) -> u32 {
    Some(start.next_multiple_of(boundary) - start).filter(|&room| room < bytes).unwrap_or(0)
}

/// Something that comes after the first `bytes` fixed bytes and `text` bytes of their assembly.
pub(crate) struct Piece<R> {
    pub(crate) bytes: u32,
    pub(crate) text: u32,
    /// How many instructions have been located before it.
    pub(crate) starts: u32,
    pub(crate) kind: Kind<R>,
}

/// The code of one function, while its layout is open.
pub struct Assembler<R: Relaxable> {
    /// Where the target appends instructions of fixed size and content. It makes no marks.
    pub fixed: Chunk,
    mode: R::Mode,
    pieces: Vec<Piece<R>>,
    labels: Addresses,
    last_break: usize,
    has_literals: bool,
    /// Whether the function has debug information.
    pub(crate) is_described: bool,
    /// The alignment that inline assembly needs.
    pub(crate) align_log2: u8,
}

impl<R: Relaxable> Assembler<R> {
    /// An assembler for `function`, in which the labels below `labels` exist already.
    pub fn new(function: Symbol, mode: R::Mode, labels: usize, with_text: bool) -> Assembler<R> {
        Assembler {
            fixed: Chunk::new(with_text),
            mode,
            pieces: Vec::with_capacity(labels * 3),
            labels: Addresses { function: function.index(), offsets: vec![0; labels], starts: Vec::new() },
            last_break: 0,
            has_literals: false,
            is_described: false,
            align_log2: 0,
        }
    }

    /// A label that is yet to be bound.
    pub fn new_label(&mut self) -> Label {
        self.labels.offsets.push(0);
        Label(self.labels.offsets.len() as u32 - 1)
    }

    /// The name of `label` in assembly.
    pub fn label_name(&self, label: Label) -> impl fmt::Display + use<R> {
        self.labels.name(label)
    }

    pub(crate) fn push(&mut self, kind: Kind<R>) {
        let text = self.fixed.text.as_ref().map_or(0, String::len) as u32;
        let starts = self.labels.starts.len() as u32;
        self.pieces.push(Piece { bytes: self.fixed.bytes.len() as u32, text, starts, kind });
    }

    /// Says that the code of `inst` comes next, for debug information. The layout does not depend on this.
    #[inline]
    pub fn locate(&mut self, inst: Inst) {
        if self.is_described {
            let text = self.fixed.text.as_ref().map_or(0, String::len);
            self.labels.starts.push(Start::new(inst, self.fixed.bytes.len(), text));
        }
    }

    /// Puts `label` here.
    pub fn bind(&mut self, label: Label) {
        self.push(Kind::Bind(label));
    }

    /// A label for this place, which assembly text does not define.
    pub fn here(&mut self) -> Label {
        let label = self.new_label();
        self.push(Kind::Note(label));
        label
    }

    /// Pads, if the next `bytes` bytes would cross a multiple of `boundary`, up to that. The function
    /// must be aligned at least as much.
    pub fn keep_together(&mut self, bytes: u32, boundary: u32) {
        self.push(Kind::Together { bytes, boundary });
    }

    /// Pads to a multiple of `bytes`. The function must be aligned at least as much.
    pub fn align(&mut self, bytes: u32) {
        self.push(Kind::Align(bytes));
    }

    /// Appends code that depends on labels.
    pub fn variable(&mut self, code: R) {
        self.push(Kind::Variable(code));
    }

    /// The label of a copy of `literal`, for the [`Assembler::variable`] that comes next. It will be
    /// aligned to 4 bytes and lie after the start of that code, by at most `reach` bytes.
    pub fn literal(&mut self, literal: Literal, reach: u32) -> Label {
        let label = self.new_label();
        self.has_literals = true;
        self.push(Kind::Wants { literal, label, reach });
        label
    }

    /// Says that an island may interrupt the code here. A target calls this between its instructions,
    /// but not inside a bundle, and before each variable one that may be long.
    #[inline]
    pub fn allow_island(&mut self) {
        let is_due = self.fixed.bytes.len() >= self.last_break + BREAK_SPACING;
        if self.has_literals
            && (is_due || !matches!(self.pieces.last(), Some(Piece { kind: Kind::Break { .. }, .. })))
        {
            self.last_break = self.fixed.bytes.len();
            self.push(Kind::Break { is_barrier: false });
        }
    }

    /// Says that control never falls through to here, so that an island costs no jump.
    pub fn barrier(&mut self) {
        if self.has_literals {
            self.push(Kind::Break { is_barrier: true });
        }
    }

    /// Settles the layout. Returns the code and where its labels are.
    ///
    /// # Errors
    /// If a branch cannot reach its label, or a statement of assembly cannot be encoded.
    pub fn finish(mut self, module: &Module) -> Result<(Chunk, Addresses)> {
        if self.has_literals {
            self.barrier();
            let offsets = &mut self.labels.offsets;
            let new_label = || {
                offsets.push(0);
                Label(offsets.len() as u32 - 1)
            };
            self.pieces = islands::place(std::mem::take(&mut self.pieces), self.mode, new_label);
        }
        let mut starts = vec![0; self.pieces.len()];
        for round in 0.. {
            self.measure(round == EXACT_ROUNDS, &mut starts);
            let mut has_grown = round == EXACT_ROUNDS;
            for (piece, &at) in self.pieces.iter_mut().zip(&starts) {
                has_grown |= match &mut piece.kind {
                    Kind::Variable(code) => code.grow(at, &self.labels)?,
                    Kind::Written(statement) => statement.grow(at, module, &self.labels),
                    _ => false,
                };
            }
            if !has_grown {
                break;
            }
        }
        // A last piece, so that the fixed bytes after all others are copied too.
        self.align(1);
        let mut starts = std::mem::take(&mut self.labels.starts);
        let chunk = self.write(module, &mut starts)?;
        Ok((chunk, Addresses { starts, ..self.labels }))
    }

    /// Gives each label and piece its offset, with every piece in its present or its longest form.
    fn measure(&mut self, longest: bool, starts: &mut [u32]) {
        let mut added = 0;
        for (piece, start) in self.pieces.iter().zip(starts) {
            *start = piece.bytes + added;
            added += match &piece.kind {
                Kind::Bind(label) | Kind::Note(label) => {
                    self.labels.offsets[label.0 as usize] = *start;
                    0
                }
                Kind::Align(bytes) => start.next_multiple_of(*bytes) - *start,
                Kind::Together { bytes, boundary } => padding_before(*start, *bytes, *boundary),
                Kind::Variable(code) if longest => code.max_size(),
                Kind::Variable(code) => code.size(),
                Kind::Written(statement) if longest => statement.max_size(),
                Kind::Written(statement) => statement.size(*start),
                Kind::Data(literal) => literal.size(),
                Kind::Wants { .. } | Kind::Break { .. } | Kind::Resume => 0,
            };
        }
    }

    fn write(&self, module: &Module, starts: &mut [Start]) -> Result<Chunk> {
        let mut out = Chunk::new(self.fixed.text.is_some());
        out.bytes.reserve(self.fixed.bytes.len() + self.pieces.len() * 2);
        let mark = |out: &mut Chunk, is_data: bool| {
            if let Some(marks) = R::marks(self.mode) {
                out.mark(marks[usize::from(is_data)]);
            }
        };
        mark(&mut out, false);
        let mut relocs = self.fixed.relocs.iter().peekable();
        let (mut bytes, mut text, mut located) = (0, 0, 0);
        for piece in &self.pieces {
            let shift = out.offset() - bytes as u64;
            while let Some(reloc) = relocs.next_if(|reloc| reloc.offset < u64::from(piece.bytes)) {
                out.relocs.push(Reloc { offset: reloc.offset + shift, ..*reloc });
            }
            for start in
                &mut starts[std::mem::replace(&mut located, piece.starts as usize)..piece.starts as usize]
            {
                start.offset += shift as u32;
                start.text += (out.text.as_ref().map_or(0, String::len) - text) as u32;
            }
            out.put(&self.fixed.bytes[bytes..piece.bytes as usize]);
            if let (Some(to), Some(from)) = (&mut out.text, &self.fixed.text) {
                to.push_str(&from[text..piece.text as usize]);
            }
            (bytes, text) = (piece.bytes as usize, piece.text as usize);
            match &piece.kind {
                Kind::Bind(label) => out.label_line(self.labels.name(*label)),
                Kind::Align(1) | Kind::Note(_) | Kind::Wants { .. } | Kind::Break { .. } => {}
                Kind::Together { bytes, boundary } => {
                    let padding = padding_before(out.offset() as u32, *bytes, *boundary);
                    if padding != 0 {
                        R::write_padding(self.mode, padding, &mut out);
                        out.line(format_args!(".p2align\t{}", boundary.trailing_zeros()));
                    }
                }
                Kind::Align(multiple) => {
                    let at = out.offset() as u32;
                    R::write_padding(self.mode, at.next_multiple_of(*multiple) - at, &mut out);
                    out.line(format_args!(".p2align\t{}", multiple.trailing_zeros()));
                }
                Kind::Variable(code) => code.write(self.mode, &self.labels, &mut out),
                Kind::Written(statement) => statement.write(module, &self.labels, &mut out)?,
                Kind::Data(literal) => {
                    mark(&mut out, true);
                    self.write_literal(literal, module, &mut out);
                }
                Kind::Resume => mark(&mut out, false),
            }
        }
        let end = out.offset();
        out.marks.pop_if(|last| last.0 == end);
        Ok(out)
    }

    fn write_literal(&self, literal: &Literal, module: &Module, out: &mut Chunk) {
        let put_word = |out: &mut Chunk, word: u32| {
            out.put(&if module.layout.big_endian { word.to_be_bytes() } else { word.to_le_bytes() });
        };
        match *literal {
            Literal::Words { words, count } => {
                for word in &words[..count as usize] {
                    put_word(out, *word);
                    out.line(format_args!(".long\t{word:#x}"));
                }
            }
            Literal::Address { symbol, addend, kind, modifier, anchor } => {
                let name = crate::symbol_name(module, symbol);
                let mut total = i64::from(addend);
                match anchor {
                    Some(anchor) => {
                        total += out.offset() as i64 - i64::from(self.labels.of(anchor));
                        out.line(format_args!(
                            ".long\t{name}{modifier}+(.-{}){addend:+}",
                            self.labels.name(anchor)
                        ));
                    }
                    None => out.line(format_args!(".long\t{name}{modifier}{addend:+}")),
                }
                out.reloc(kind, RelocTarget::Symbol(symbol), total);
                put_word(out, total as u32);
            }
        }
    }
}
