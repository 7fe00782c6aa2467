//! `.BTF` and `.BTF.ext`: the types that define maps and externs for the loader, and the function, line
//! and CO-RE records of each code section.
//!
//! Maps come first, then each function with what its code refers to, then the other variables.

mod lines;
mod table;
mod types;

use std::collections::BTreeMap;
use std::fmt;

use defuse_emit::{Chunk, FunctionCode, Object, RelocTarget, symbol_name};
use defuse_mir::debug::{self, Field, Node, Traits};
use defuse_mir::entity::EntityRef;
use defuse_mir::{Definition, HashSet, IndexMap, Linkage, Module, Result, Symbol, SymbolData, SymbolKind};

use crate::encode::Notes;
use crate::file::{self, R_BPF_64_ABS32, R_BPF_64_NODYLD32};
use crate::patchable::Patchable;
use table::{Header, Kind, TypeId, VOID, Writer};
use types::{Types, WHOLE};

/// The kernel function that `trap` calls.
pub(crate) const TRAP: &str = "__bpf_trap";

/// The linkages of functions and variables.
const STATIC: u32 = 0;
const GLOBAL: u32 = 1;
const EXTERN: u32 = 2;

/// The local label that assembly has for the start of `function`.
pub(crate) fn start_label(function: Symbol) -> impl fmt::Display {
    fmt::from_fn(move |out| write!(out, ".Lprogram{}", function.index()))
}

/// The name that assembly has for the type id that `marker` asks for.
pub(crate) fn type_id_label(marker: Symbol) -> impl fmt::Display {
    fmt::from_fn(move |out| write!(out, ".Ltype_id{}", marker.index()))
}

/// A record of `.BTF.ext`: an offset in a function, and the words that follow it.
type Record<const N: usize> = (Symbol, u32, [u32; N]);

pub(crate) struct Btf<'m> {
    module: &'m Module,
    types: Types<'m>,
    /// The entries of each data section: a record, its symbol and its size.
    sections: BTreeMap<Vec<u8>, Vec<(TypeId, Symbol, u32)>>,
    declared: HashSet<Symbol>,
    functions: Vec<Record<1>>,
    lines: Vec<Record<3>>,
    relocations: Vec<Record<3>>,
}

fn is_map(data: &SymbolData) -> bool {
    data.section.as_deref().is_some_and(|name| name.starts_with(b".maps"))
}

impl<'m> Btf<'m> {
    /// Describes the maps and the functions, if the module has debug metadata, and puts the type ids
    /// that `code` asks for into it.
    pub(crate) fn of_functions(
        module: &'m Module,
        code: &mut [FunctionCode],
        notes: &[Notes],
    ) -> Result<Option<Btf<'m>>> {
        if module.debug.source.is_none() {
            return Ok(None);
        }
        let (sections, declared, functions, lines, relocations) = Default::default();
        let mut btf = Btf {
            module,
            types: Types::new(&module.debug),
            sections,
            declared,
            functions,
            lines,
            relocations,
        };
        for (symbol, data) in
            module.symbols().filter(|(_, data)| data.kind == SymbolKind::Variable && is_map(data))
        {
            btf.variable(symbol, data.section.as_deref()).map_err(|error| error.or_at(data.origin))?;
        }
        let mut sources = lines::Sources::default();
        for (code, notes) in code.iter_mut().zip(notes) {
            let origin = module.symbol(code.symbol).origin;
            btf.function(code, notes).map_err(|error| error.or_at(origin))?;
            for &(offset, place) in &notes.lines {
                btf.lines.push((
                    code.symbol,
                    offset,
                    sources.record(&module.debug, &mut btf.types.table, place)?,
                ));
            }
        }
        Ok(Some(btf))
    }

    fn function(&mut self, code: &mut FunctionCode, notes: &Notes) -> Result<()> {
        let module = self.module;
        if let Some(subprogram) = module.symbol(code.symbol).debug {
            let node = module.debug.node(subprogram)?;
            let id = self.subprogram(&node, if node.is(Traits::LOCAL) { STATIC } else { GLOBAL })?;
            self.functions.push((code.symbol, 0, [id]));
        }
        for &(offset, symbol) in &notes.references {
            let Some(asked) = Patchable::of(module, symbol)? else {
                self.external_function(symbol)?;
                continue;
            };
            let subject = self.types.describe(Some(asked.subject))?;
            self.relocations.push((
                code.symbol,
                offset,
                [subject, self.types.table.string(asked.path.as_bytes()), asked.kind],
            ));
            if asked.local_value.is_none() {
                file::add_in_place(
                    module,
                    &mut code.chunk.bytes[offset as usize..][file::IMM_BYTES],
                    subject.into(),
                );
                if self.declared.insert(symbol) {
                    code.preamble += &format!("\t.set\t{}, {subject}\n", type_id_label(symbol));
                }
            }
        }
        Ok(())
    }

    fn subprogram(&mut self, node: &Node<'_>, linkage: u32) -> Result<TypeId> {
        let debug = &self.module.debug;
        let mut params = Vec::new();
        for retained in debug.items(node.link(Field::Retained))?.filter_map(|item| item.as_node()) {
            params
                .extend(Some(debug.node(retained)?).filter(|variable| variable.number(Field::Argument) > 0));
        }
        for param in params.iter().filter(|_| linkage != EXTERN) {
            self.types.describe(param.link(Field::Type))?;
        }
        let name = |position: usize| match params
            .iter()
            .find(|param| param.number(Field::Argument) == position as i64)
        {
            Some(param) if linkage != EXTERN => param.text(Field::Name).to_vec(),
            // Unoptimised metadata lists no parameters, and the kernel refuses one without a name.
            None if linkage != EXTERN && !node.is(Traits::OPTIMIZED) => format!("arg{position}").into(),
            _ => Vec::new(),
        };
        let prototype = self.types.describe_prototype(node.link(Field::Type), &name)?;
        if let Some(ty) = node.link(Field::Type).filter(|_| linkage == EXTERN) {
            self.types.remember(ty, prototype);
        }
        let id = self.add_function(node.text(Field::Name), prototype, linkage)?;
        for param in &params {
            self.types.add_tags(
                param.link(Field::Annotations),
                id,
                (param.number(Field::Argument) - 1) as i32,
            )?;
        }
        self.types.add_tags(node.link(Field::Annotations), id, WHOLE).map(|()| id)
    }

    fn add_function(&mut self, name: &[u8], prototype: TypeId, linkage: u32) -> Result<TypeId> {
        self.types
            .table
            .add(Header { count: linkage as usize, ..Header::new(Kind::Function, name, prototype) })
    }

    /// Describes `symbol`, if it is a function of the kernel or of another object that has no record yet.
    fn external_function(&mut self, symbol: Symbol) -> Result<()> {
        let data = self.module.symbol(symbol);
        if data.kind != SymbolKind::Function || data.is_defined() || !self.declared.insert(symbol) {
            return Ok(());
        }
        let (id, section) = match data.debug {
            Some(subprogram) => {
                (self.subprogram(&self.module.debug.node(subprogram)?, EXTERN)?, data.section.as_deref())
            }
            None if *data.name == *TRAP.as_bytes() => {
                let prototype = self.types.table.add(Header::new(Kind::Prototype, b"", VOID))?;
                (self.add_function(&data.name, prototype, EXTERN)?, Some(&b".ksyms"[..]))
            }
            None => return Ok(()),
        };
        if let Some(section) = section {
            self.sections.entry(section.into()).or_default().push((id, symbol, 0));
        }
        Ok(())
    }

    fn variable(&mut self, symbol: Symbol, section: Option<&[u8]>) -> Result<()> {
        let (debug, data) = (&self.module.debug, self.module.symbol(symbol));
        // The loader makes a map for a section of literals only if BTF names it.
        if let (Some(name @ b".rodata"), Linkage::Private) = (section, data.linkage) {
            self.sections.entry(name.into()).or_default();
        }
        let Some(mut node) = data.debug.map(|id| debug.node(id)).transpose()? else { return Ok(()) };
        if let Some(variable) =
            node.link(Field::Variable).filter(|_| node.kind == debug::Kind::GlobalExpression)
        {
            node = debug.node(variable)?;
        }
        let ty = if is_map(data) {
            self.types.describe_map(node.link(Field::Type))
        } else {
            self.types.describe(node.link(Field::Type))
        }?;
        let linkage = match data.linkage {
            Linkage::Internal => STATIC,
            Linkage::External | Linkage::Weak | Linkage::WeakOdr if data.is_defined() => GLOBAL,
            Linkage::External | Linkage::Weak => EXTERN,
            _ => return Ok(()),
        };
        let id = self.types.table.add(Header::new(Kind::Variable, &data.name, ty))?;
        self.types.table.words.push(linkage);
        self.types.add_tags(node.link(Field::Annotations), id, WHOLE)?;
        if let Some(section) = section {
            self.sections.entry(section.into()).or_default().push((id, symbol, data.size as u32));
        }
        if let Definition::Data(content) = &data.definition {
            content.relocs.iter().try_for_each(|reloc| self.external_function(reloc.symbol))?;
        }
        Ok(())
    }

    /// Describes the other variables, whose sections `object` has chosen, and adds both sections to it.
    pub(crate) fn add_sections(mut self, object: &mut Object<'_>, with_text: bool) -> Result<()> {
        let module = self.module;
        for (symbol, data) in
            module.symbols().filter(|(_, data)| data.kind == SymbolKind::Variable && !is_map(data))
        {
            let section = object.place_of(symbol).map(|place| place.0).or(data.section.as_deref());
            self.variable(symbol, section).map_err(|error| error.or_at(data.origin))?;
        }
        // The words that hold the offset of a symbol. The loader fills in each section's size.
        let mut offsets = Vec::new();
        for (name, entries) in &self.sections {
            let table = &mut self.types.table;
            table.add(Header { count: entries.len(), ..Header::new(Kind::Section, name, 0) })?;
            for &(id, symbol, size) in entries {
                offsets.push((table.words.len() + 1, symbol));
                table.words.extend([id, 0, size]);
            }
        }
        let mut table = self.types.finish()?;
        if table.is_empty() {
            return Ok(());
        }

        let mut section_of = |function| {
            let (name, start) = object.place_of(function).expect("a function has a section");
            (table.string(name), start)
        };
        let functions = Records::by_section(&self.functions, &mut section_of);
        let lines = Records::by_section(&self.lines, &mut section_of);
        let relocations = Records::by_section(&self.relocations, &mut section_of);
        let mut extension = Writer { module, chunk: Chunk::new(with_text) };
        let sizes = [functions.size(), lines.size(), relocations.size()];
        extension.header(&[0, sizes[0], sizes[0], sizes[1], sizes[0] + sizes[1], sizes[2]]);
        functions.write(&mut extension);
        lines.write(&mut extension);
        relocations.write(&mut extension);

        let (mut types, mut offsets) =
            (Writer { module, chunk: Chunk::new(with_text) }, offsets.into_iter().peekable());
        table.write(&mut types, |index, out| {
            let Some((_, symbol)) = offsets.next_if(|next| next.0 == index) else { return false };
            let data = module.symbol(symbol);
            let kind =
                if data.is_defined() && !data.is_constant { R_BPF_64_NODYLD32 } else { R_BPF_64_ABS32 };
            out.address(
                kind,
                RelocTarget::Symbol(symbol),
                0,
                format_args!("{}", symbol_name(module, symbol)),
            );
            true
        })?;
        object.describe(".BTF", 2, types.chunk);
        if sizes != [0; 3] {
            object.describe(".BTF.ext", 2, extension.chunk);
        }
        Ok(())
    }
}

/// Records of one kind by the name of their code section, each with the start of its function there.
struct Records<const N: usize>(IndexMap<u32, Vec<(u64, Record<N>)>>);

impl<const N: usize> Records<N> {
    const RECORD_BYTES: u32 = 4 * (1 + N as u32);

    fn by_section(records: &[Record<N>], section_of: &mut impl FnMut(Symbol) -> (u32, u64)) -> Records<N> {
        let mut sections = IndexMap::<u32, Vec<_>>::default();
        for run in records.chunk_by(|a, b| a.0 == b.0) {
            let (name, start) = section_of(run[0].0);
            sections.entry(name).or_default().extend(run.iter().map(|&record| (start, record)));
        }
        Records(sections)
    }

    fn size(&self) -> u32 {
        let sections: u32 =
            self.0.values().map(|records| 8 + Self::RECORD_BYTES * records.len() as u32).sum();
        if sections == 0 { 0 } else { 4 + sections }
    }

    fn write(&self, out: &mut Writer<'_>) {
        if !self.0.is_empty() {
            out.word(Self::RECORD_BYTES);
        }
        for (&name, records) in &self.0 {
            out.word(name);
            out.word(records.len() as u32);
            for &(start, (function, offset, words)) in records {
                let target = RelocTarget::SectionOf(function);
                out.address(
                    R_BPF_64_NODYLD32,
                    target,
                    start + u64::from(offset),
                    format_args!("{}+{offset}", start_label(function)),
                );
                words.into_iter().for_each(|word| out.word(word));
            }
        }
    }
}
