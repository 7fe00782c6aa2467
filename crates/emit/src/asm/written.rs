//! Statements of assembly among the pieces of a function.

use std::fmt::Write;

use defuse_mir::{Error, Function, Inst, Module, Origin, Result};

use super::parser::{Line, Statement};
use super::{Assembly, Expression, Fields, Grammar, Resolved, Site, refusal};
use crate::assembler::Kind;
use crate::{Addresses, Assembler, Chunk, Label, Relaxable, RelocTarget};

/// The most bytes that one instruction may become.
const MAX_INSTRUCTION_BYTES: u32 = 16;

/// A target's assembler, in the state that the statements so far have left it in.
pub trait InstructionSet: Copy + 'static {
    /// A row of its grammar.
    type Row: Copy + 'static;
    /// Its branches, which also know how code is padded and marked.
    type Branch: Relaxable;

    /// Whether relocated data holds its addend, which the relocation otherwise does.
    const HOLDS_ADDENDS: bool = false;

    /// Its instructions and its own directives.
    fn grammar() -> &'static Grammar<Self::Row>;

    /// The mode of code in this state.
    fn mode(self) -> <Self::Branch as Relaxable>::Mode;

    /// The size of the shortest instruction.
    fn unit(self) -> u32;

    /// The relocation for an address in data of so many bytes; relative to its own place if the flag is set.
    fn data_reloc(bytes: u8, is_relative: bool) -> Option<u32>;

    /// Appends the bytes of an instruction, unless its fields do not fit. If it also writes text, that
    /// takes the place of what the user wrote.
    fn encode(self, row: Self::Row, site: &Site<'_>, out: &mut Chunk) -> Option<()>;

    /// The state after a statement.
    fn after(self, _row: Self::Row, _fields: &Fields) -> Self {
        self
    }

    /// Whether compiled code in the state `start` may follow.
    fn is_back_to(self, _start: Self) -> bool {
        true
    }

    /// Whether a row says that the next label is that of a function.
    fn starts_function(_row: Self::Row) -> bool {
        false
    }

    /// The bits that the symbol of a function has set, to tell callers the instruction set.
    fn address_tag(self) -> u8 {
        0
    }

    /// The bits of `st_other` for a function whose second entry point is so many bytes in.
    fn entry_bits(_distance: i64) -> Option<u8> {
        None
    }
}

type Encode = Box<dyn Fn(&Site<'_>, &mut Chunk) -> Option<()>>;

enum Extent {
    Exact,
    /// It grows as distances do.
    Growing,
    /// It ends at a multiple of this.
    Aligned(u32),
}

/// One statement.
pub(crate) struct Written {
    size: u32,
    extent: Extent,
    encode: Encode,
    mark: Option<&'static str>,
    fields: Fields,
    text: String,
    names: Vec<(std::ops::Range<usize>, Expression)>,
    origin: Origin,
}

impl Written {
    pub(crate) fn size(&self, at: u32) -> u32 {
        if let Extent::Aligned(bytes) = self.extent { at.next_multiple_of(bytes) - at } else { self.size }
    }

    pub(crate) fn max_size(&self) -> u32 {
        match self.extent {
            Extent::Exact => self.size,
            Extent::Growing => MAX_INSTRUCTION_BYTES,
            Extent::Aligned(bytes) => bytes,
        }
    }

    fn encoded(&self, at: u32, module: &Module, labels: &Addresses, with_text: bool) -> Option<Chunk> {
        let mut out = Chunk::new(with_text);
        (self.encode)(&Site { module, at, size: self.size(at), fields: &self.fields, labels }, &mut out)
            .map(|()| out)
    }

    /// Returns whether it has grown. One that does not fit may yet, so only [`Written::write`] objects.
    pub(crate) fn grow(&mut self, at: u32, module: &Module, labels: &Addresses) -> bool {
        let before = self.size;
        if let Extent::Growing = self.extent {
            self.size =
                before.max(self.encoded(at, module, labels, false).map_or(0, |code| code.offset() as u32));
        }
        self.size != before
    }

    pub(crate) fn write(&self, module: &Module, labels: &Addresses, out: &mut Chunk) -> Result<()> {
        let at = out.offset() as u32;
        let code = self.encoded(at, module, labels, out.text.is_some());
        let Some(code) = code.filter(|code| code.offset() == u64::from(self.size(at))) else {
            return Err(match self.text.as_str() {
                "" => Error::at(
                    self.origin,
                    "inline assembly: its data does not end where an instruction can start",
                ),
                text => refusal(text, "has an operand that it cannot take, or cannot stand here")
                    .or_at(self.origin),
            });
        };
        if let Some(mark) = self.mark.filter(|_| !code.bytes.is_empty()) {
            out.mark(mark);
        }
        out.relocs.extend(
            code.relocs.iter().map(|reloc| crate::Reloc { offset: reloc.offset + u64::from(at), ..*reloc }),
        );
        out.put(&code.bytes);
        match (&mut out.text, code.text) {
            (Some(text), Some(own)) if !own.is_empty() => text.push_str(&own),
            (Some(text), _) if !self.text.is_empty() => {
                let mut done = 0;
                text.push('\t');
                for (span, name) in &self.names {
                    write!(text, "{}{}", &self.text[done..span.start], name.spelt(module, labels))
                        .expect("a string takes any text");
                    done = span.end;
                }
                writeln!(text, "{}", &self.text[done..]).expect("a string takes any text");
            }
            _ => {}
        }
        Ok(())
    }
}

fn put_datum<I: InstructionSet>(
    bytes: u8,
    value: &Expression,
    site: &Site<'_>,
    out: &mut Chunk,
) -> Option<()> {
    let number = match site.evaluate(value)? {
        Resolved::Number(number) => number,
        _ => {
            let found = site
                .reference_to(value)
                .filter(|found| bytes >= 4 || found.target != RelocTarget::Function)?;
            let addend = found.addend.wrapping_add(if found.is_relative { out.offset() as i64 } else { 0 });
            out.reloc(I::data_reloc(bytes, found.is_relative)?, found.target, addend);
            if I::HOLDS_ADDENDS { addend } else { 0 }
        }
    };
    let spare = 64 - 8 * u32::from(bytes);
    let mut field = vec![0; bytes.into()];
    crate::add_in_place(&mut field, site.module.layout.big_endian, number);
    (number.leading_zeros() >= spare || number.leading_ones() > spare).then(|| out.put(&field))
}

impl<R: Relaxable> Assembler<R> {
    /// Appends the inline assembly `inst` of `func`, starting in `state`.
    ///
    /// # Errors
    /// If it leaves the assembler in another state. Operands that do not fit are found when the layout is settled.
    pub fn put_assembly<I: InstructionSet<Branch = R>>(
        &mut self,
        func: &Function,
        inst: Inst,
        assembly: &Assembly<I::Row>,
        state: I,
    ) -> Result<()> {
        let Some(lines) = assembly.lines.get(&inst).filter(|lines| !lines.is_empty()) else { return Ok(()) };
        let origin = func.origin(inst);
        let end = lines.iter().fold(state, |state, line| self.put_line(line.clone(), state, true, origin));
        if !end.is_back_to(state) {
            return Err(Error::at(
                origin,
                "inline assembly: it does not end in the state in which it started",
            ));
        }
        let encode: Encode = Box::new(move |site, _| site.at.is_multiple_of(state.unit()).then_some(()));
        let (fields, text, names) = Default::default();
        let check =
            Written { size: 0, extent: Extent::Exact, encode, mark: None, fields, text, names, origin };
        self.push(Kind::Written(Box::new(check)));
        self.push(Kind::Resume);
        Ok(())
    }

    /// Appends `line`, and returns the state after it.
    pub(super) fn put_line<I: InstructionSet<Branch = R>>(
        &mut self,
        line: Line<I::Row>,
        state: I,
        is_code: bool,
        origin: Origin,
    ) -> I {
        let [code_mark, data_mark] = R::marks(state.mode()).map_or([None; 2], |marks| marks.map(Some));
        let (mut next, mut fields) = (state, Fields::new());
        self.align_log2 = self.align_log2.max(if is_code { 2 } else { 0 });
        let (size, extent, mark, encode): (usize, _, _, Encode) = match line.statement {
            Statement::Label(label) => {
                self.bind(Label(label));
                return state;
            }
            Statement::Inst(row, own) => {
                (next, fields) = (state.after(row, &own), own);
                let encode = move |site: &Site<'_>, out: &mut Chunk| state.encode(row, site, out);
                // What depends on labels starts from its shortest form, so that first distances make sense.
                let is_placed = fields.iter().any(|field| field.1.labels().next().is_some());
                (
                    if is_placed { state.unit() as usize } else { 0 },
                    Extent::Growing,
                    code_mark,
                    Box::new(encode),
                )
            }
            Statement::Data(bytes, values) => {
                let size = usize::from(bytes) * values.len();
                let encode = move |site: &Site<'_>, out: &mut Chunk| {
                    values.iter().try_for_each(|value| put_datum::<I>(bytes, value, site, out))
                };
                (size, Extent::Exact, data_mark, Box::new(encode))
            }
            Statement::Bytes(bytes) => {
                let size = bytes.len();
                let encode = move |_: &Site<'_>, out: &mut Chunk| {
                    out.put(&bytes);
                    Some(())
                };
                (size, Extent::Exact, data_mark, Box::new(encode))
            }
            Statement::Align(bytes, filling) => {
                self.align_log2 = self.align_log2.max(bytes.ilog2() as u8);
                let encode = move |site: &Site<'_>, out: &mut Chunk| {
                    let plain =
                        if is_code && filling.is_none() { site.size % state.unit() } else { site.size };
                    out.put(&vec![filling.unwrap_or(0); plain as usize]);
                    R::write_padding(state.mode(), site.size - plain, out);
                    Some(())
                };
                (0, Extent::Aligned(bytes), None, Box::new(encode))
            }
            Statement::Nothing | Statement::Directive(_) => {
                (0, Extent::Exact, None, Box::new(|_, _| Some(())))
            }
        };
        let (mark, text, names) = (mark.filter(|_| is_code), line.text, line.names);
        self.push(Kind::Written(Box::new(Written {
            size: size as u32,
            extent,
            encode,
            mark,
            fields,
            text,
            names,
            origin,
        })));
        next
    }
}
