//! Exception tables: the language-specific data from which the personality routines of C, C++ and Rust
//! learn, for each call, where its exceptions land and which of them are wanted there.
//!
//! A call that may unwind must have an entry even if nothing catches it, or the program is terminated.

use std::fmt::Display;

use defuse_mir::entity::EntityRef;
use defuse_mir::{
    Block, CallFlags, Clause, Effects, Function, Handlers, HashMap, Inst, Module, Personality, Symbol,
};
use gimli::leb128::write::Leb128;

use crate::names::{cell_name, symbol_name};
use crate::{Addresses, Assembler, Chunk, Label, Relaxable, RelocTarget};

/// The encoding of a 32-bit distance to a word that holds the address.
pub(crate) const THROUGH_CELL: gimli::DwEhPe =
    gimli::DwEhPe(gimli::DW_EH_PE_indirect.0 | gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);

/// How a table refers to the description of a type, in 32 bits.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum TypeReference {
    /// By its distance to a word that holds the address, with this relocation.
    ThroughCell(u32),
    /// By a relocation whose meaning the platform fixes, with what follows the name for it in assembly.
    /// Filters then list such references, and not the numbers of types.
    Platform(u32, &'static str),
}

/// Neighbouring calls whose exceptions go the same way.
struct Site<'f> {
    calls: [Inst; 2],
    range: [Label; 2],
    landing: Option<(Block, &'f Handlers)>,
}

/// The exception table of a function that is being encoded.
pub struct ExceptionTable<'f> {
    function: Symbol,
    personality: &'f Personality,
    sites: Vec<Site<'f>>,
    /// The first site whose end is yet to come.
    next: usize,
}

impl<'f> ExceptionTable<'f> {
    /// The table of the allocated `func`, if it catches anything. All its code is yet to go to `code`,
    /// in layout order.
    pub fn new<R: Relaxable>(func: &'f Function, code: &mut Assembler<R>) -> Option<ExceptionTable<'f>> {
        let personality = func.personality.as_ref()?;
        let mut sites: Vec<Site<'f>> = Vec::new();
        for inst in func.all_insts() {
            let may_unwind =
                func.call_info(inst).is_some_and(|call| !call.flags.contains(CallFlags::NO_UNWIND));
            if !may_unwind || func.effects(inst).contains(Effects::RETURN) {
                continue;
            }
            let block = func.block_of(inst);
            let handlers = func.handlers(func.terminator(block)).filter(|_| func.is_caught(inst));
            let landing = handlers.map(|handlers| (func.edge_target(func.successor(block, 1)), handlers));
            match sites.last_mut() {
                Some(last) if last.landing == landing => last.calls[1] = inst,
                _ => sites.push(Site { calls: [inst; 2], range: [Label(0); 2], landing }),
            }
        }
        sites.iter().find(|site| site.landing.is_some())?;
        sites.iter_mut().for_each(|site| site.range = [code.new_label(), code.new_label()]);
        let table = ExceptionTable { function: func.symbol, personality, sites, next: 0 };
        // The function's own symbol may be weak, or have a tag in its low bits.
        code.fixed.label_line(format_args!("{}_code", table.name()));
        Some(table)
    }

    /// The personality routine.
    pub fn routine(&self) -> Symbol {
        self.personality.routine
    }

    /// The label of the table in assembly.
    pub(crate) fn name(&self) -> impl Display + use<> {
        let function = self.function.index();
        std::fmt::from_fn(move |out| write!(out, ".Lexception{function}"))
    }

    /// Says that the code of `inst` comes next.
    #[inline]
    pub fn before<R: Relaxable>(&self, inst: Inst, code: &mut Assembler<R>) {
        if let Some(site) = self.sites.get(self.next).filter(|site| site.calls[0] == inst) {
            code.bind(site.range[0]);
        }
    }

    /// Says that the code of `inst` is complete.
    #[inline]
    pub fn after<R: Relaxable>(&mut self, inst: Inst, code: &mut Assembler<R>) {
        if let Some(site) = self.sites.get(self.next).filter(|site| site.calls[1] == inst) {
            code.bind(site.range[1]);
            self.next += 1;
        }
    }

    /// Appends the table to `out`, whose length is a multiple of 4.
    pub fn write(&self, module: &Module, labels: &Addresses, reference: TypeReference, out: &mut Chunk) {
        let mut actions = Actions::new(reference);
        let mut sites = Chunk::new(out.text.is_some());
        let name = self.name();
        for site in &self.sites {
            let [start, end] = site.range;
            let action = site.landing.map_or(0, |(_, handlers)| actions.number(handlers));
            let pad = site.landing.map(|(pad, _)| Label::from(pad));
            for number in [
                labels.of(start),
                labels.of(end) - labels.of(start),
                pad.map_or(0, |pad| labels.of(pad)),
                action,
            ] {
                put_unsigned(&mut sites.bytes, number.into());
            }
            let [start, end] = site.range.map(|label| labels.name(label));
            let pad = std::fmt::from_fn(|out| match pad {
                Some(pad) => write!(out, "{}-{name}_code", labels.name(pad)),
                None => out.write_str("0"),
            });
            sites.line(format_args!(".uleb128\t{start}-{name}_code, {end}-{start}, {pad}, {action}"));
        }
        let mut middle = vec![gimli::DW_EH_PE_uleb128.0];
        put_unsigned(&mut middle, sites.offset());
        middle.extend(sites.bytes.iter().chain(&actions.records));

        let has_types = !actions.records.is_empty();
        let encoding = match reference {
            _ if !has_types => gimli::DW_EH_PE_omit,
            TypeReference::ThroughCell(_) => THROUGH_CELL,
            TypeReference::Platform(..) => gimli::DW_EH_PE_absptr,
        };
        // Landing pads count from the start of the function.
        let header = [gimli::DW_EH_PE_omit.0, encoding.0];
        out.label_line(&name);
        out.put(&header);
        out.line(format_args!(".byte\t{}, {}", header[0], header[1]));
        if has_types {
            put_distance_to_types(out, middle.len(), 4 * self.personality.types.len());
            out.line(format_args!(".uleb128\t{name}_types-{name}_header"));
            out.label_line(format_args!("{name}_header"));
        }
        out.put(&middle);
        out.line(format_args!(
            ".byte\t{}\n\t.uleb128\t{name}_actions-{name}_sites\n{name}_sites:",
            middle[0]
        ));
        if let (Some(text), Some(sites)) = (&mut out.text, &sites.text) {
            text.push_str(sites);
        }
        out.label_line(format_args!("{name}_actions"));
        spell(out, &actions.records);
        align(out);
        if has_types {
            self.personality.types.iter().rev().for_each(|&ty| put_type(out, module, reference, ty));
            out.label_line(format_args!("{name}_types"));
            self.write_filters(module, &actions.filters, reference, out);
        }
    }

    fn write_filters(&self, module: &Module, filters: &[u32], reference: TypeReference, out: &mut Chunk) {
        if let TypeReference::Platform(..) = reference {
            let described = |&number: &u32| self.personality.types[number.checked_sub(1)? as usize];
            return filters.iter().for_each(|number| put_type(out, module, reference, described(number)));
        }
        let mut bytes = Vec::new();
        filters.iter().for_each(|&number| put_unsigned(&mut bytes, number.into()));
        out.put(&bytes);
        spell(out, &bytes);
    }
}

/// The lists of clauses that sites refer to.
struct Actions<'f> {
    reference: TypeReference,
    records: Vec<u8>,
    known: HashMap<&'f Handlers, u32>,
    /// The types of each filter, and a zero after them.
    filters: Vec<u32>,
    /// The length of those, in what their offsets count.
    filter_units: i64,
}

impl<'f> Actions<'f> {
    fn new(reference: TypeReference) -> Actions<'f> {
        Actions {
            reference,
            records: Vec::new(),
            known: HashMap::default(),
            filters: Vec::new(),
            filter_units: 0,
        }
    }

    /// One more than the offset of the records for `handlers`, or 0 if they only clean up.
    fn number(&mut self, handlers: &'f Handlers) -> u32 {
        if handlers.clauses.is_empty() {
            return 0;
        }
        if let Some(&known) = self.known.get(handlers) {
            return known;
        }
        let number = self.records.len() as u32 + 1;
        let selectors: Vec<i64> = handlers.clauses.iter().map(|clause| self.selector(clause)).collect();
        for selector in selectors.into_iter().chain(handlers.is_cleanup.then_some(0)) {
            self.records.extend(Leb128::signed(selector).bytes());
            // The distance to the next record, which follows at once.
            self.records.push(1);
        }
        *self.records.last_mut().expect("there is a clause") = 0;
        self.known.insert(handlers, number);
        number
    }

    fn selector(&mut self, clause: &Clause) -> i64 {
        let types = match clause {
            Clause::Catch(ty) => return (*ty).into(),
            Clause::Filter(types) => types,
            other => unreachable!("{other:?} is no known clause"),
        };
        let selector = -1 - self.filter_units;
        for &number in types.iter().chain(&[0]) {
            self.filters.push(number);
            self.filter_units += match self.reference {
                TypeReference::Platform(..) => 1,
                TypeReference::ThroughCell(_) => i64::from(number.max(1).ilog2() / 7 + 1),
            };
        }
        selector
    }
}

fn put_unsigned(bytes: &mut Vec<u8>, number: u64) {
    bytes.extend(Leb128::unsigned(number).bytes());
}

/// Appends the distance over `middle` bytes, padding and `types` bytes. The padding depends on the length of
/// this number, so that is chosen first, and filled even if the number turns out shorter.
fn put_distance_to_types(out: &mut Chunk, middle: usize, types: usize) {
    let length = (middle + 3 + types).ilog2() as usize / 7 + 1;
    let start = out.bytes.len() + length;
    let distance = (start + middle).next_multiple_of(4) + types - start;
    out.bytes.extend(
        (0..length).map(|index| (distance >> (7 * index)) as u8 & 0x7f | u8::from(index + 1 < length) << 7),
    );
}

fn put_type(out: &mut Chunk, module: &Module, reference: TypeReference, ty: Option<Symbol>) {
    match (ty, reference) {
        (None, _) => out.line(format_args!(".long\t0")),
        (Some(symbol), TypeReference::ThroughCell(kind)) => {
            out.reloc(kind, RelocTarget::Cell(symbol), 0);
            out.line(format_args!(".long\t{}-.", cell_name(module, symbol)));
        }
        (Some(symbol), TypeReference::Platform(kind, modifier)) => {
            out.reloc(kind, RelocTarget::Symbol(symbol), 0);
            out.line(format_args!(".long\t{}{modifier}", symbol_name(module, symbol)));
        }
    }
    out.put(&[0; 4]);
}

fn spell(out: &mut Chunk, bytes: &[u8]) {
    if !bytes.is_empty() {
        out.line(format_args!(".ascii\t\"{}\"", crate::escaped(bytes)));
    }
}

fn align(out: &mut Chunk) {
    out.bytes.resize(out.bytes.len().next_multiple_of(4), 0);
    out.line(format_args!(".p2align\t2, 0"));
}
