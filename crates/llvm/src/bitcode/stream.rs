//! The container: nested blocks of records, each a code and a list of numbers, packed into bits.
//!
//! Every operand takes at least one bit, or is one of the few in an abbreviation, so what is decoded
//! grows linearly with the input.

use defuse_mir::{Error, Origin, Result};

/// Several times what LLVM uses.
const MAX_ABBREVIATION_OPERANDS: u64 = 48;
/// The blocks that LLVM knows have lower numbers.
const BLOCK_KINDS: usize = 32;

/// The error for bitcode that LLVM cannot have written.
#[cold]
pub(super) fn corrupt(what: &str) -> Error {
    Error::new(format!("the bitcode is corrupt: {what}"))
}

/// The error for a file that lacks its end.
#[cold]
pub(super) fn truncated() -> Error {
    Error::new("the bitcode is truncated: the file ends before the module does")
}

#[cold]
fn cut_short() -> Error {
    corrupt("it ends within a block or a record")
}

/// The origin of the record at `bit`. No two instructions start within four bits of each other.
#[inline]
pub(super) fn origin_at(bit: usize) -> Origin {
    Origin::at(bit / 4)
}

/// The number whose sign is in the lowest bit of `encoded`.
#[inline]
pub(super) fn signed(encoded: u64) -> u64 {
    match encoded {
        1 => 1 << 63,
        _ if encoded & 1 == 0 => encoded >> 1,
        _ => (encoded >> 1).wrapping_neg(),
    }
}

/// The string that has a byte in each of `operands`.
pub(super) fn bytes_of(operands: &[u64]) -> Vec<u8> {
    operands.iter().map(|&byte| byte as u8).collect()
}

/// The item that the operand `index` names; `what` says what is missing otherwise.
#[inline]
pub(super) fn item<'t, T>(items: &'t [T], index: u64, what: &str) -> Result<&'t T> {
    usize::try_from(index).ok().and_then(|index| items.get(index)).ok_or_else(|| missing(what))
}

#[cold]
pub(super) fn missing(what: &str) -> Error {
    corrupt(&format!("it names {what} that does not exist"))
}

/// The operands of a record that have yet to be read.
#[derive(Clone, Copy)]
pub(super) struct Operands<'r>(pub(super) &'r [u64]);

impl<'r> Operands<'r> {
    #[inline]
    pub(super) fn next(&mut self) -> Result<u64> {
        self.array().map(|[operand]| operand)
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (first, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(*first)
    }

    /// The next operand, or zero if the record has ended.
    #[inline]
    pub(super) fn optional(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub(super) fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        usize::try_from(count).ok().and_then(|count| self.0.split_off(..count)).ok_or_else(too_short)
    }

    /// A count, and as many operands.
    pub(super) fn counted(&mut self) -> Result<&'r [u64]> {
        self.next().and_then(|count| self.take(count))
    }

    /// Skips the two ends of a range of integers of `bits` bits.
    pub(super) fn skip_range(&mut self, bits: u64) -> Result<()> {
        let words =
            if bits <= 64 { 2 } else { self.next().map(|both| (both >> 32) + (both & 0xffff_ffff))? };
        self.take(words).map(drop)
    }
}

#[cold]
fn too_short() -> Error {
    corrupt("a record has too few operands")
}

/// A place in a stream of bits. Past the end there are zeros, so that a record needs only one check.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
    end: usize,
}

impl<'a> Bits<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Bits<'a> {
        Bits { bytes, position: 0, end: bytes.len() * 8 }
    }

    /// At least the next 57 bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => last_word(self.bytes, start),
        };
        word >> (self.position % 8)
    }

    /// A field of at most 32 bits.
    #[inline(always)]
    fn fixed(&mut self, width: u8) -> u64 {
        let number = self.peek() & ((1 << width) - 1);
        self.position += usize::from(width);
        number
    }

    /// A number in fields of `width` bits, of which the top one says that another follows.
    #[inline(always)]
    pub(super) fn variable(&mut self, width: u8) -> u64 {
        let more = 1 << (width - 1);
        let mut field = self.fixed(width);
        let (mut number, mut shift) = (field & (more - 1), width - 1);
        while field & more != 0 && shift < 64 {
            field = self.fixed(width);
            number |= (field & (more - 1)) << shift;
            shift += width - 1;
        }
        number
    }

    /// A number of things that take at least `bits_each` bits.
    #[inline]
    fn count(&mut self, bits_each: u8) -> Result<usize> {
        let count = self.variable(6);
        if count.saturating_mul(bits_each.into()) > self.remaining() as u64 {
            Err(cut_short())
        } else {
            Ok(count as usize)
        }
    }

    #[inline]
    pub(super) fn remaining(&self) -> usize {
        self.end.saturating_sub(self.position)
    }

    /// Skips `bytes` bytes from the next word boundary on, and gives where they start.
    fn skip_aligned(&mut self, bytes: u64) -> Result<usize> {
        let start = self.position.next_multiple_of(32);
        if start as u64 + bytes * 8 > self.end as u64 {
            return Err(cut_short());
        }
        self.position = (start + bytes as usize * 8).next_multiple_of(32);
        Ok(start)
    }

    #[inline(always)]
    fn scalar(&mut self, encoding: Scalar) -> u64 {
        const CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Scalar::Literal(number) => number,
            Scalar::Fixed(width) => self.fixed(width),
            Scalar::Variable(width) => self.variable(width),
            Scalar::Character => CHARACTERS[self.fixed(6) as usize].into(),
        }
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let invalid = || corrupt("an abbreviation is invalid");
        let count =
            Some(self.variable(5)).filter(|&count| count <= MAX_ABBREVIATION_OPERANDS).ok_or_else(invalid)?;
        let (mut scalars, mut has_array, mut has_blob) = (Vec::new(), false, false);
        for left in (0..count).rev() {
            if self.fixed(1) == 1 {
                scalars.push(Scalar::Literal(self.variable(8)));
                continue;
            }
            match self.fixed(3) {
                kind @ (1 | 2) => scalars.push(match (kind, self.variable(5)) {
                    (_, 0) => Scalar::Literal(0),
                    (1, width @ 1..=32) => Scalar::Fixed(width as u8),
                    (2, width @ 2..=32) => Scalar::Variable(width as u8),
                    _ => return Err(invalid()),
                }),
                3 if left == 1 => has_array = true,
                4 => scalars.push(Scalar::Character),
                5 if left == 0 && !has_array => has_blob = true,
                _ => return Err(invalid()),
            }
        }
        let element = if has_array { scalars.pop() } else { None };
        if scalars.is_empty() || matches!(element, Some(Scalar::Literal(_))) {
            return Err(invalid());
        }
        Ok(Abbreviation { code: scalars.remove(0), scalars, element, has_blob })
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.get(start..).unwrap_or_default().iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[derive(Clone, Copy, Debug)]
enum Scalar {
    Literal(u64),
    Fixed(u8),
    Variable(u8),
    Character,
}

/// The encodings of a record's code and operands. An array or a blob may come last.
#[derive(Debug)]
struct Abbreviation {
    code: Scalar,
    scalars: Vec<Scalar>,
    element: Option<Scalar>,
    has_blob: bool,
}

/// Where the content of a block is, in bits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) kind: u64,
    /// The width of the number that starts each entry.
    width: u8,
    pub(super) start: usize,
    pub(super) end: usize,
}

/// The bytes of a file, and the abbreviations that all its blocks of one kind have.
#[derive(Debug)]
pub(super) struct Stream<'a> {
    pub(super) bytes: &'a [u8],
    shared: [Vec<Abbreviation>; BLOCK_KINDS],
}

impl<'a> Stream<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Stream<'a> {
        Stream { bytes, shared: Default::default() }
    }

    /// The blocks that follow the magic number.
    pub(super) fn outermost(&self) -> Result<Vec<Span>> {
        let mut file = self.open(Span { kind: u64::MAX, width: 2, start: 32, end: self.bytes.len() * 8 });
        let mut spans = Vec::new();
        // Some writers pad the file with zeros.
        while file.bits.remaining() > 0 {
            let entry = file.next(&mut Vec::new());
            let is_cut = |error: &Error| error.message() == cut_short().message();
            match entry.map_err(|error| if is_cut(&error) { truncated() } else { error })? {
                Some(Entry::Block(span)) => spans.push(span),
                Some(Entry::Record(_)) => return Err(corrupt("a record is outside every block")),
                None => break,
            }
        }
        Ok(spans)
    }

    pub(super) fn open(&self, span: Span) -> Block<'a, '_> {
        let shared = item(&self.shared, span.kind, "").map_or(&[][..], Vec::as_slice);
        let bits = Bits { bytes: self.bytes, position: span.start, end: span.end };
        Block { bits, width: span.width, shared, own: Vec::new(), blob: &[], start: span.start }
    }

    /// Calls `read` with the code and the operands of each record of a block.
    pub(super) fn for_each_record(
        &self,
        span: Span,
        mut read: impl FnMut(u64, &[u64]) -> Result<()>,
    ) -> Result<()> {
        let (mut block, mut operands) = (self.open(span), Vec::new());
        while let Some(code) = block.next_record(&mut operands)? {
            read(code, &operands)?;
        }
        Ok(())
    }

    /// Reads the block that defines abbreviations for others.
    pub(super) fn read_block_info(&mut self, span: Span) -> Result<()> {
        const SET_KIND: u64 = 1;
        let mut block = Block { shared: &[], ..self.open(span) };
        let (mut operands, mut kind, mut defined) = (Vec::new(), u64::MAX, Vec::new());
        loop {
            let code = block.next_record(&mut operands)?;
            defined.push((kind, std::mem::take(&mut block.own)));
            match code {
                Some(SET_KIND) => kind = Operands(&operands).next()?,
                Some(_) => {}
                None => break,
            }
        }
        for (kind, abbreviations) in defined.into_iter().filter(|entry| entry.0 < BLOCK_KINDS as u64) {
            self.shared[kind as usize].extend(abbreviations);
        }
        Ok(())
    }
}

pub(super) enum Entry {
    /// A block within this one, which has been skipped.
    Block(Span),
    /// A record, by its code.
    Record(u64),
}

/// Reads the entries of one block.
pub(super) struct Block<'a, 's> {
    bits: Bits<'a>,
    width: u8,
    shared: &'s [Abbreviation],
    own: Vec<Abbreviation>,
    /// The last blob that a record had.
    pub(super) blob: &'a [u8],
    /// Where the last entry starts.
    pub(super) start: usize,
}

impl Block<'_, '_> {
    /// The next entry, unless the block ends. The operands of a record are added to `operands`.
    #[inline]
    pub(super) fn next(&mut self, operands: &mut Vec<u64>) -> Result<Option<Entry>> {
        // A copy can stay in registers.
        let mut bits = self.bits;
        let entry = loop {
            self.start = bits.position;
            match bits.fixed(self.width) as usize {
                0 => break None,
                1 => {
                    let (kind, width) = (bits.variable(8), bits.variable(4));
                    bits.skip_aligned(0)?;
                    let words = bits.fixed(32);
                    let start = bits.skip_aligned(words * 4)?;
                    if !(2..=32).contains(&width) {
                        return Err(corrupt("the header of a block is invalid"));
                    }
                    break Some(Entry::Block(Span { kind, width: width as u8, start, end: bits.position }));
                }
                2 => {
                    self.bits = bits;
                    self.own.push(self.bits.abbreviation()?);
                    bits = self.bits;
                    if bits.remaining() == 0 {
                        return Err(cut_short());
                    }
                }
                3 => {
                    let (code, count) = (bits.variable(6), bits.count(6)?);
                    operands.extend((0..count).map(|_| bits.variable(6)));
                    break Some(Entry::Record(code));
                }
                number => {
                    let shared = self.shared.get(number - 4);
                    let abbreviation = shared.or_else(|| self.own.get(number - 4 - self.shared.len()));
                    let abbreviation = abbreviation.ok_or_else(|| missing("an abbreviation"))?;
                    let code = bits.scalar(abbreviation.code);
                    operands.extend(abbreviation.scalars.iter().map(|&scalar| bits.scalar(scalar)));
                    if let Some(element) = abbreviation.element {
                        let count = bits.count(1)?;
                        operands.extend((0..count).map(|_| bits.scalar(element)));
                    } else if abbreviation.has_blob {
                        let length = bits.count(8)?;
                        self.blob = &bits.bytes[bits.skip_aligned(length as u64)? / 8..][..length];
                    }
                    break Some(Entry::Record(code));
                }
            }
        };
        self.bits = bits;
        if bits.position > bits.end { Err(cut_short()) } else { Ok(entry) }
    }

    /// The code of the next record, whose operands replace `operands`.
    #[inline]
    pub(super) fn next_record(&mut self, operands: &mut Vec<u64>) -> Result<Option<u64>> {
        operands.clear();
        loop {
            match self.next(operands)? {
                Some(Entry::Block(_)) => {}
                Some(Entry::Record(code)) => return Ok(Some(code)),
                None => return Ok(None),
            }
        }
    }
}
