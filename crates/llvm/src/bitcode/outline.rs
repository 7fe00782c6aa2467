//! The first look at bitcode: the module's own records, and where its blocks are.

use std::sync::Arc;

use defuse_mir::{Error, HashMap, Module, Origin, Result};

use super::codes::{block, module};
use super::metadata::Metadata;
use super::stream::{Entry, Operands, Span, Stream, bytes_of, corrupt, missing, origin_at, truncated};
use super::{Reader, attributes::AttributeTable, types::TypeTable};
use crate::TargetInfo;
use crate::ir::attributes::scope_flags;
use crate::ir::layout::Layout;
use crate::ir::types::Types;
use crate::ir::{Excerpt, unsupported};
use crate::limits::MAX_BITCODE_BYTES;

const MAGIC: &[u8] = b"BC\xC0\xDE";
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";
/// The releases of LLVM whose records are known.
const RELEASES: std::ops::RangeInclusive<u32> = 19..=22;

pub(crate) fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(MAGIC) || input.starts_with(WRAPPER_MAGIC)
}

/// `error`, naming the symbol whose record or body its origin is in.
pub(crate) fn with_symbol_place(input: &[u8], error: &Error) -> Error {
    let holder = |outline: Outline<'_>| {
        let holds = |span: Span| (origin_at(span.start)..origin_at(span.end)).contains(&error.origin());
        let mut symbols = outline.symbols.iter();
        let found = symbols.find(|it| it.origin == error.origin() || it.body.is_some_and(holds))?;
        (!found.name.is_empty()).then(|| format!(" (in `@{}`)", Excerpt(found.name)))
    };
    let place = Outline::scan(input).ok().and_then(holder).unwrap_or_default();
    Error::new(format!("{}{place}", error.message()))
}

/// The record of a symbol or a comdat.
#[derive(Debug)]
pub(super) struct Named<'a> {
    pub(super) code: u64,
    pub(super) name: &'a [u8],
    /// Those after the name.
    operands: Vec<u64>,
    pub(super) origin: Origin,
    pub(super) body: Option<Span>,
}

impl Named<'_> {
    /// The operand at `index`. A record may leave out zeros at its end.
    pub(super) fn get(&self, index: usize) -> u64 {
        self.operands.get(index).copied().unwrap_or(0)
    }
}

/// What the module's records say, other than of its symbols.
#[derive(Debug, Default)]
pub(super) struct Header<'a> {
    triple: Option<String>,
    layout: Option<(String, Origin)>,
    source_name: Option<Vec<u8>>,
    assembly: Vec<u8>,
    pub(super) sections: Vec<Vec<u8>>,
    pub(super) comdats: Vec<Named<'a>>,
    /// The first thing here that defuse cannot compile.
    refusal: Option<Error>,
}

#[derive(Debug)]
pub(crate) struct Outline<'a> {
    stream: Stream<'a>,
    header: Header<'a>,
    /// In the order of their values.
    symbols: Vec<Named<'a>>,
    /// The blocks in the module, other than function bodies.
    blocks: Vec<Span>,
}

/// The bitcode within `input`, which may have a wrapper that gives its offset and its size.
fn without_wrapper(input: &[u8]) -> Result<&[u8]> {
    if !input.starts_with(WRAPPER_MAGIC) {
        return Ok(input);
    }
    let word = |at: usize| Some(u32::from_le_bytes(*input.get(at..)?.first_chunk()?) as usize);
    let content = (|| input.get(word(8)?..)?.get(..word(12)?))().ok_or_else(truncated)?;
    if content.starts_with(MAGIC) { Ok(content) } else { Err(corrupt("its wrapper is invalid")) }
}

/// Refuses what a release of LLVM has written whose records may mean something else.
fn check_producer(stream: &Stream<'_>, span: Span) -> Result<()> {
    const PRODUCER: u64 = 1;
    const EPOCH: u64 = 2;
    stream.for_each_record(span, |code, operands| {
        let text = bytes_of(operands);
        let release = || str::from_utf8(text.strip_prefix(b"LLVM")?).ok()?.split('.').next()?.parse().ok();
        match (code, release()) {
            (PRODUCER, Some(release)) if !RELEASES.contains(&release) => Err(Error::new(format!(
                "bitcode of LLVM {release} is not supported, only of {} to {}: make text of it with `llvm-dis`",
                RELEASES.start(),
                RELEASES.end()
            ))),
            (EPOCH, _) if operands != [0] => Err(unsupported("this epoch of bitcode")),
            _ => Ok(()),
        }
    })
}

impl<'a> Outline<'a> {
    pub(crate) fn scan(input: &'a [u8]) -> Result<Outline<'a>> {
        if input.len() > MAX_BITCODE_BYTES.min(usize::MAX / 16) {
            return Err(Error::new("the input is past the limit of 1 GiB for bitcode"));
        }
        let stream = Stream::new(without_wrapper(input)?);
        let (mut module, mut strings) = (None, None);
        for span in stream.outermost()? {
            match span.kind {
                block::IDENTIFICATION => check_producer(&stream, span)?,
                block::MODULE if module.is_some() => return Err(unsupported("bitcode with several modules")),
                block::MODULE => module = Some(span),
                block::STRINGS => {
                    let mut table = stream.open(span);
                    strings = table.next_record(&mut Vec::new())?.map(|_| table.blob);
                }
                _ => {}
            }
        }
        let (module, strings) = module.zip(strings).ok_or_else(truncated)?;
        let mut outline =
            Outline { stream, header: Header::default(), symbols: Vec::new(), blocks: Vec::new() };
        outline.scan_module(module, strings).map(|()| outline)
    }

    pub(crate) fn triple(&self) -> Option<&str> {
        self.header.triple.as_deref()
    }

    fn scan_module(&mut self, span: Span, strings: &'a [u8]) -> Result<()> {
        let (mut entries, mut operands, mut bodies) = (self.stream.open(span), Vec::new(), Vec::new());
        let header = &mut self.header;
        while let Some(entry) = entries.next(&mut operands)? {
            let origin = origin_at(entries.start);
            let text =
                || (!operands.is_empty()).then(|| String::from_utf8_lossy(&bytes_of(&operands)).into());
            match entry {
                Entry::Block(span) if span.kind == block::FUNCTION => bodies.push(span),
                Entry::Block(span) => self.blocks.push(span),
                Entry::Record(module::VERSION) if operands != [2] => {
                    return Err(unsupported("this version of bitcode"));
                }
                Entry::Record(module::TRIPLE) => header.triple = text(),
                Entry::Record(module::DATA_LAYOUT) => header.layout = text().map(|text| (text, origin)),
                Entry::Record(module::SOURCE_NAME) => header.source_name = Some(bytes_of(&operands)),
                Entry::Record(module::SECTION) => header.sections.push(bytes_of(&operands)),
                Entry::Record(module::ASM) => header.assembly = bytes_of(&operands),
                Entry::Record(
                    code @ (module::VARIABLE
                    | module::FUNCTION
                    | module::ALIAS
                    | module::IFUNC
                    | module::NEWER_IFUNC
                    | module::COMDAT),
                ) => {
                    let mut rest = Operands(&operands);
                    let [offset, length] = rest.array()?.map(|it| usize::try_from(it).unwrap_or(usize::MAX));
                    let name = strings.get(offset..).and_then(|from| from.get(..length));
                    let name = name.ok_or_else(|| missing("a string"))?;
                    let list = if code == module::COMDAT { &mut header.comdats } else { &mut self.symbols };
                    list.push(Named { code, name, operands: rest.0.to_vec(), origin, body: None });
                    if matches!(code, module::IFUNC | module::NEWER_IFUNC) {
                        header.refusal.get_or_insert(unsupported("`ifunc`").or_at(origin));
                    }
                }
                Entry::Record(_) => {}
            }
            operands.clear();
        }
        let mut bodies = bodies.into_iter();
        for function in self.symbols.iter_mut().filter(|symbol| symbol.is_function_with_body()) {
            function.body = Some(bodies.next().ok_or_else(|| corrupt("a function lacks its body"))?);
        }
        if bodies.next().is_some() {
            return Err(corrupt("a body lacks its function"));
        }
        let mut infos = self.blocks.iter().filter(|span| span.kind == block::INFO);
        infos.try_for_each(|&span| self.stream.read_block_info(span))
    }

    pub(crate) fn read(self, target: &TargetInfo<'_>) -> Result<Reader<'a>> {
        let Outline { stream, mut header, symbols, blocks } = self;
        let layout = Layout::of_module(header.layout.as_ref(), target)?;
        header.refusal.take().map_or(Ok(()), Err)?;
        let mut module = Module::new(layout.for_mir());
        module.triple = header.triple.take();
        module.source_name = header.source_name.take().map(Into::into);
        if !header.assembly.is_empty() {
            module.add_assembly(crate::ir::assembly_text(&header.assembly)?, Origin::UNKNOWN);
        }
        let of_kind = |kind| blocks.iter().copied().filter(move |span| span.kind == kind);

        let (types, mut type_table) = (Types::new(layout), TypeTable::default());
        of_kind(block::TYPES).try_for_each(|span| type_table.read(&stream, span, &types))?;
        let mut attributes = AttributeTable::default();
        of_kind(block::ATTRIBUTE_GROUPS)
            .try_for_each(|span| attributes.read_groups(&stream, span, &type_table))?;
        of_kind(block::ATTRIBUTE_LISTS).try_for_each(|span| attributes.read_lists(&stream, span))?;
        let mut sync_scopes = Vec::new();
        for span in of_kind(block::SYNC_SCOPES) {
            stream.for_each_record(span, |_, name| {
                sync_scopes.push(scope_flags(&bytes_of(name)));
                Ok(())
            })?;
        }
        let mut specifications = header.layout.iter().flat_map(|layout| layout.0.split('-'));
        let stack_space = specifications.find_map(|it| it.strip_prefix('A')?.parse().ok()).unwrap_or(0);
        let mut reader = Reader {
            module,
            stream,
            types,
            type_table,
            attributes,
            globals: Vec::new(),
            constants: Vec::new(),
            metadata: Arc::default(),
            sync_scopes,
            stack_space,
            labels: HashMap::default(),
            bodies: Vec::new(),
        };
        let variables = reader.declare_symbols(&header, &symbols, target.intrinsic_prefix)?;
        for span in of_kind(block::CONSTANTS) {
            let constants = reader.read_constants(span)?;
            reader.constants.extend(constants);
        }
        reader.declare_labels(None, Origin::UNKNOWN)?;
        reader.define_variables(variables)?;

        let mut metadata = Metadata::default();
        of_kind(block::METADATA_KINDS).try_for_each(|span| metadata.read_kinds(&reader.stream, span))?;
        reader.read_metadata(metadata, of_kind(block::METADATA))?;
        Ok(reader)
    }
}
