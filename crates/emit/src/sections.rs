//! Decides the section and offset of everything that a module defines.

use defuse_mir::{
    Comdat, Data, Definition, Error, HashMap, IndexMap, Initializer, Linkage, Module, Result, Symbol,
    SymbolData, SymbolKind,
};
use object::elf::{
    SHF_ALLOC, SHF_EXECINSTR, SHF_GNU_RETAIN, SHF_LINK_ORDER, SHF_MERGE, SHF_STRINGS, SHF_TLS, SHF_WRITE,
    SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_NOBITS, SHT_NOTE, SHT_PREINIT_ARRAY, SHT_PROGBITS,
};

use crate::{Format, FunctionCode, RelocTarget};

/// The most bytes that a section may have in the file.
const MAX_SECTION_BYTES: u64 = 1 << 31;
const DEFAULT_PRIORITY: u32 = 65535;

/// What tells one section from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) name: Vec<u8>,
    pub(crate) group: Option<Comdat>,
    /// The index of the code section that this one describes.
    pub(crate) owner: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) enum Item {
    /// The function with this index.
    Function(usize),
    /// A function's companion, by the indices of both.
    Companion(usize, usize),
    /// The description with this index.
    Description(usize),
    /// The section of module assembly with this index.
    Assembled(usize),
    Variable(Symbol),
    /// The address of a constructor or destructor.
    Initializer(Symbol),
    /// The address of a symbol, for tables that must not hold it themselves.
    Cell(Symbol),
}

#[derive(Default)]
pub(crate) struct Section {
    pub(crate) kind: u32,
    pub(crate) flags: u32,
    pub(crate) entry_size: u64,
    pub(crate) align_log2: u8,
    pub(crate) size: u64,
    pub(crate) items: Vec<(u64, Item)>,
}

/// A place in a section.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) section: usize,
    pub(crate) offset: u64,
}

#[derive(Default)]
pub(crate) struct Sections {
    pub(crate) all: IndexMap<Key, Section>,
    /// The places of functions, labels and variables.
    pub(crate) symbols: HashMap<Symbol, Place>,
    /// The places of each function's companions.
    pub(crate) companions: Vec<Vec<Place>>,
    pub(crate) cells: HashMap<Symbol, Place>,
    /// The section of each description.
    pub(crate) descriptions: Vec<usize>,
}

impl Sections {
    pub(crate) fn new(module: &Module, format: &Format, functions: &[FunctionCode]) -> Result<Sections> {
        let mut sections = Sections::default();
        for (index, code) in functions.iter().enumerate() {
            sections.add_function(module.symbol(code.symbol), format, index, code);
        }
        for companion in functions.iter().flat_map(|code| &code.companions) {
            for reloc in &companion.chunk.relocs {
                if let RelocTarget::Cell(symbol) = reloc.target
                    && !sections.cells.contains_key(&symbol)
                {
                    sections.add_cell(module, symbol);
                }
            }
        }
        for (symbol, declared) in module.symbols() {
            if let Definition::Data(data) = &declared.definition
                && declared.linkage != Linkage::Common
                && format.absent_space != Some(declared.space)
            {
                sections.add_variable(module, format, symbol, data)?;
            }
        }
        for (entries, name, kind) in [
            (&module.constructors, ".init_array", SHT_INIT_ARRAY),
            (&module.destructors, ".fini_array", SHT_FINI_ARRAY),
        ] {
            for entry in entries {
                sections.add_initializer(module, entry, name, kind);
            }
        }
        Ok(sections)
    }

    fn append(&mut self, key: Key, model: Section, item: Item) -> Place {
        let entry = self.all.entry(key);
        let index = entry.index();
        let section = entry.or_insert_with(|| Section {
            kind: model.kind,
            entry_size: model.entry_size,
            ..Section::default()
        });
        section.flags |= model.flags;
        section.align_log2 = section.align_log2.max(model.align_log2);
        let offset = section.size.next_multiple_of(1 << model.align_log2);
        section.size = offset.saturating_add(model.size);
        section.items.push((offset, item));
        Place { section: index, offset }
    }

    pub(crate) fn add_description(&mut self, name: &str, align_log2: u8, size: u64, index: usize) {
        let model = Section { kind: SHT_PROGBITS, align_log2, size, ..Section::default() };
        let place =
            self.append(Key { name: name.into(), group: None, owner: None }, model, Item::Description(index));
        self.descriptions.push(place.section);
    }

    /// Gives no place if there is a section of this name that is of another kind.
    pub(crate) fn add_assembled(
        &mut self,
        name: &str,
        (kind, flags): (u32, u32),
        align_log2: u8,
        size: u64,
        index: usize,
    ) -> Option<Place> {
        let model = Section { kind, flags, align_log2, size, ..Section::default() };
        let place =
            self.append(Key { name: name.into(), group: None, owner: None }, model, Item::Assembled(index));
        let section = &self.all[place.section];
        (section.kind == kind && section.flags & (SHF_MERGE | SHF_TLS) == 0).then_some(place)
    }

    /// Lets the linker merge the strings of the description that was added last.
    pub(crate) fn merge_description(&mut self) {
        let section = &mut self.all[*self.descriptions.last().expect("there is one")];
        (section.flags, section.entry_size) = (SHF_MERGE | SHF_STRINGS, 1);
    }

    fn add_function(&mut self, declared: &SymbolData, format: &Format, index: usize, code: &FunctionCode) {
        let key = key_for(declared, ".text", format.function_sections);
        let model = Section {
            kind: SHT_PROGBITS,
            flags: SHF_ALLOC | SHF_EXECINSTR | retention(declared),
            align_log2: code.align_log2.max(declared.align_log2),
            size: code.chunk.offset(),
            ..Section::default()
        };
        let suffix = if key.name == b".text" { Vec::new() } else { key.name.clone() };
        let place = self.append(key, model, Item::Function(index));
        self.symbols.insert(code.symbol, place);
        for &(label, offset) in &code.labels {
            self.symbols.insert(label, Place { offset: place.offset + u64::from(offset), ..place });
        }
        let places = code.companions.iter().enumerate().map(|(which, companion)| {
            let model = Section {
                kind: companion.kind,
                flags: SHF_ALLOC | if companion.is_ordered { SHF_LINK_ORDER } else { 0 },
                align_log2: companion.align_log2,
                size: companion.chunk.offset(),
                ..Section::default()
            };
            let key = if companion.is_pooled {
                Key { name: companion.section.into(), group: None, owner: None }
            } else {
                let name = [companion.section.as_bytes(), &suffix].concat();
                Key { name, group: declared.comdat, owner: Some(place.section) }
            };
            self.append(key, model, Item::Companion(index, which))
        });
        let places = places.collect();
        self.companions.push(places);
    }

    fn add_variable(&mut self, module: &Module, format: &Format, symbol: Symbol, data: &Data) -> Result<()> {
        let declared = module.symbol(symbol);
        let is_zero = data.relocs.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
        let (name, mut model) = default_section(declared, data, is_zero, format);
        if let Some(named) = &declared.section {
            (model.kind, model.flags) = named_section(named, model.flags & !(SHF_MERGE | SHF_STRINGS));
            model.entry_size = 0;
        }
        let name_of = || declared.display_name();
        if model.kind == SHT_NOBITS && !is_zero {
            return Err(Error::at(
                declared.origin,
                format!("`@{}` is not zero, but its section is", name_of()),
            ));
        }
        model.flags |= retention(declared);
        model.align_log2 = declared.align_log2;
        // Two objects never share an address, unless the program asked for an exact layout.
        model.size = declared.size.max(u64::from(declared.section.is_none()));
        let kind = model.flags & (SHF_TLS | SHF_MERGE);
        let is_of_space = format.space_section.is_some() && declared.space != 0;
        let is_apart = format.data_sections && kind & SHF_MERGE == 0 && !is_of_space;
        let entry_size = model.entry_size;
        let place = self.append(key_for(declared, &name, is_apart), model, Item::Variable(symbol));
        self.symbols.insert(symbol, place);
        let section = &self.all[place.section];
        let limit = if section.kind == SHT_NOBITS { module.layout.pointer.mask() } else { MAX_SECTION_BYTES };
        if section.size > limit {
            let message = format!("`@{}` takes its section past the limit of {limit} bytes", name_of());
            return Err(Error::at(declared.origin, message));
        }
        if section.flags & (SHF_TLS | SHF_MERGE) != kind || section.entry_size != entry_size {
            let message = format!("`@{}` is of another kind than the rest of its section", name_of());
            return Err(Error::at(declared.origin, message));
        }
        Ok(())
    }

    /// Each cell has a section to itself: linkers tell personality routines apart by their symbols alone.
    fn add_cell(&mut self, module: &Module, symbol: Symbol) {
        let size = u64::from(module.layout.pointer.bytes());
        let model = Section {
            kind: SHT_PROGBITS,
            flags: SHF_ALLOC | SHF_WRITE,
            align_log2: size.trailing_zeros() as u8,
            size,
            ..Section::default()
        };
        let name = [b".data.rel.ro..Lcell.", &*module.symbol(symbol).name].concat();
        let place = self.append(Key { name, group: None, owner: None }, model, Item::Cell(symbol));
        self.cells.insert(symbol, place);
    }

    fn add_initializer(&mut self, module: &Module, entry: &Initializer, base: &str, kind: u32) {
        let name = match entry.priority {
            DEFAULT_PRIORITY => base.to_owned(),
            priority => format!("{base}.{priority}"),
        };
        let size = u64::from(module.layout.pointer.bytes());
        let align_log2 = size.trailing_zeros() as u8;
        let model = Section { kind, flags: SHF_ALLOC | SHF_WRITE, align_log2, size, ..Section::default() };
        let group = entry.key.and_then(|key| module.symbol(key).comdat);
        self.append(Key { name: name.into(), group, owner: None }, model, Item::Initializer(entry.function));
    }
}

/// The symbol that is no alias behind `symbol`, and the offset from it.
pub(crate) fn resolve_alias(module: &Module, mut symbol: Symbol) -> Result<(Symbol, i64)> {
    let declared = module.symbol(symbol);
    let mut total = 0i64;
    for _ in 0..256 {
        let Definition::Alias(next, offset) = module.symbol(symbol).definition else {
            return Ok((symbol, total));
        };
        (symbol, total) = (next, total.wrapping_add(offset));
    }
    let message =
        format!("the alias `@{}` is part of a cycle, or of a chain of over 256", declared.display_name());
    Err(Error::at(declared.origin, message))
}

fn retention(declared: &SymbolData) -> u32 {
    if declared.is_retained { SHF_GNU_RETAIN } else { 0 }
}

fn key_for(declared: &SymbolData, default: &str, is_apart: bool) -> Key {
    let name = match &declared.section {
        Some(named) => named.to_vec(),
        // What the linker keeps or drops by itself needs a section to itself.
        None if is_apart || declared.comdat.is_some() || declared.is_retained => {
            [default.as_bytes(), b".", &declared.name].concat()
        }
        None => default.into(),
    };
    Key { name, group: declared.comdat, owner: None }
}

fn default_section(declared: &SymbolData, data: &Data, is_zero: bool, format: &Format) -> (String, Section) {
    debug_assert_eq!(declared.kind, SymbolKind::Variable);
    let plain = |name: &str, kind, flags| {
        (name.to_owned(), Section { kind, flags: SHF_ALLOC | flags, ..Section::default() })
    };
    let merged = |name, flags, entry_size| {
        (
            name,
            Section {
                kind: SHT_PROGBITS,
                flags: SHF_ALLOC | SHF_MERGE | flags,
                entry_size,
                ..Section::default()
            },
        )
    };
    let align = 1u64 << declared.align_log2;
    let may_merge =
        declared.unnamed_addr && data.relocs.is_empty() && declared.comdat.is_none() && !declared.is_retained;
    if let Some(prefix) = format.space_section.filter(|_| declared.space != 0) {
        return plain(&format!("{prefix}{}", declared.space), SHT_PROGBITS, SHF_WRITE);
    }
    match (declared.thread_local.is_some(), declared.is_constant) {
        (true, _) if is_zero => plain(".tbss", SHT_NOBITS, SHF_WRITE | SHF_TLS),
        (true, _) => plain(".tdata", SHT_PROGBITS, SHF_WRITE | SHF_TLS),
        (false, false) if is_zero => plain(".bss", SHT_NOBITS, SHF_WRITE),
        (false, false) => plain(".data", SHT_PROGBITS, SHF_WRITE),
        _ if format.position_independent && !data.relocs.is_empty() => {
            plain(".data.rel.ro", SHT_PROGBITS, SHF_WRITE)
        }
        _ => match data.string_unit.map(u64::from) {
            Some(unit @ (1 | 2 | 4)) if may_merge && align >= unit => {
                merged(format!(".rodata.str{unit}.{align}"), SHF_STRINGS, unit)
            }
            _ if may_merge && matches!(declared.size, 4 | 8 | 16 | 32) && align <= declared.size => {
                merged(format!(".rodata.cst{}", declared.size), 0, declared.size)
            }
            _ => plain(".rodata", SHT_PROGBITS, 0),
        },
    }
}

/// The type and flags of a section that the program named, for a variable that needs `flags`.
pub(crate) fn named_section(name: &[u8], flags: u32) -> (u32, u32) {
    let is = |family: &str| {
        name.strip_prefix(family.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
    };
    let families = [
        (".bss", SHT_NOBITS, SHF_WRITE),
        (".sbss", SHT_NOBITS, SHF_WRITE),
        (".tbss", SHT_NOBITS, SHF_WRITE | SHF_TLS),
        (".tdata", SHT_PROGBITS, SHF_WRITE | SHF_TLS),
        (".data", SHT_PROGBITS, SHF_WRITE),
        (".text", SHT_PROGBITS, SHF_EXECINSTR),
        (".init_array", SHT_INIT_ARRAY, SHF_WRITE),
        (".fini_array", SHT_FINI_ARRAY, SHF_WRITE),
        (".preinit_array", SHT_PREINIT_ARRAY, SHF_WRITE),
        (".note", SHT_NOTE, 0),
    ];
    let family = families.into_iter().find(|family| is(family.0));
    family.map_or((SHT_PROGBITS, flags), |(_, kind, implied)| (kind, flags | implied))
}
