//! The ELF symbol table: locals first, as the format demands.

use std::borrow::Cow;

use defuse_mir::{
    Comdat, Definition, Error, HashMap, IndexMap, Linkage, Result, Symbol, SymbolKind, Visibility,
};
use object::elf;
use object::write::elf::SymbolIndex;

use super::contents::{Contents, Target};
use crate::names::linker_name;
use crate::sections::resolve_alias;
use crate::{FunctionCode, Object, RelocTarget, asm};

/// The longest chain of aliases in module assembly.
const MAX_ALIASES: u32 = 128;

/// The section of a symbol.
#[derive(Clone, Copy)]
pub(super) enum Home {
    /// One of the object's, by its index there.
    Section(usize),
    /// One of the format's `SHN_` numbers.
    Special(u16),
}

pub(super) struct Entry<'a> {
    pub(super) name: Cow<'a, [u8]>,
    pub(super) home: Home,
    pub(super) value: u64,
    pub(super) size: u64,
    pub(super) binding: u8,
    pub(super) kind: u8,
    pub(super) visibility: u8,
}

impl<'a> Entry<'a> {
    fn local(name: &'a [u8], kind: u8, home: Home, value: u64) -> Entry<'a> {
        Entry {
            name: name.into(),
            home,
            value,
            size: 0,
            binding: elf::STB_LOCAL,
            kind,
            visibility: elf::STV_DEFAULT,
        }
    }
}

#[derive(Default)]
pub(super) struct SymbolTable<'a> {
    /// The entries after the null one.
    pub(super) entries: Vec<Entry<'a>>,
    indices: HashMap<Target, u32>,
    signatures: HashMap<Comdat, u32>,
}

/// The symbols that code and data refer to, in a fixed order and with repeats.
pub(crate) fn referenced_symbols<'a>(object: &'a Object<'_>) -> impl Iterator<Item = Symbol> + 'a {
    let chunks = object
        .functions
        .iter()
        .flat_map(|code| code.companions.iter().map(|other| &other.chunk).chain([&code.chunk]))
        .chain(&object.descriptions)
        .chain(&object.assembled);
    let in_code = chunks.flat_map(|chunk| &chunk.relocs).filter_map(|reloc| match reloc.target {
        RelocTarget::Symbol(symbol) | RelocTarget::Cell(symbol) => Some(symbol),
        _ => None,
    });
    let in_data = object.module.symbols().flat_map(|(_, declared)| match &declared.definition {
        Definition::Data(data) => &data.relocs[..],
        _ => &[],
    });
    let initializers = object.module.constructors.iter().chain(&object.module.destructors);
    in_code.chain(in_data.map(|reloc| reloc.symbol)).chain(initializers.map(|entry| entry.function))
}

impl<'a> SymbolTable<'a> {
    pub(super) fn new(
        object: &Object<'a>,
        contents: &[Contents],
        groups: impl Iterator<Item = Comdat>,
    ) -> Result<Self> {
        let module = object.module;
        let mut table = SymbolTable::default();
        table.indices.insert(Target::Nothing, 0);
        if let Some(name) = module.source_name.as_deref().filter(|name| !name.contains(&0)) {
            table.push(Entry::local(name, elf::STT_FILE, Home::Special(elf::SHN_ABS), 0));
        }
        for (index, section) in contents.iter().enumerate() {
            let entry = table.push(Entry::local(b"", elf::STT_SECTION, Home::Section(index), 0));
            table.indices.insert(Target::Section(index), entry);
            for &(offset, name) in &section.marks {
                table.push(Entry::local(name.as_bytes(), elf::STT_NOTYPE, Home::Section(index), offset));
            }
        }

        let named = module
            .symbols()
            .filter(|(_, declared)| declared.is_defined() && declared.linkage != Linkage::Private)
            .filter(|(_, declared)| object.format.absent_space != Some(declared.space));
        let assembled =
            object.declared.keys().copied().filter(|&symbol| !module.symbol(symbol).name.starts_with(b".L"));
        let wanted = named.map(|entry| entry.0).chain(assembled).chain(referenced_symbols(object));
        let wanted: IndexMap<Symbol, ()> = wanted.map(|symbol| (symbol, ())).collect();
        let mut named_groups = Vec::new();
        for group in groups {
            let name = &module.comdats[group].name;
            match module.lookup(name).filter(|symbol| wanted.contains_key(symbol)) {
                Some(symbol) => named_groups.push((group, symbol)),
                None => {
                    let entry =
                        table.push(Entry::local(name, elf::STT_NOTYPE, Home::Special(elf::SHN_ABS), 0));
                    table.signatures.insert(group, entry);
                }
            }
        }
        let code: HashMap<Symbol, &FunctionCode> =
            object.functions.iter().map(|code| (code.symbol, code)).collect();
        for locals in [true, false] {
            for &symbol in
                wanted.keys().filter(|&&symbol| (binding(object, symbol) == elf::STB_LOCAL) == locals)
            {
                let entry = table.push(describe_assembled(object, &code, symbol, 0)?);
                table.indices.insert(Target::Symbol(symbol), entry);
            }
            for (function, places) in object.functions.iter().zip(&object.sections.companions) {
                for (companion, place) in function.companions.iter().zip(places) {
                    let is_local = module.symbol(function.symbol).linkage.is_local();
                    let Some(suffix) = companion.symbol_suffix.filter(|_| is_local == locals) else {
                        continue;
                    };
                    let owner = describe(object, &code, function.symbol)?;
                    table.push(Entry {
                        name: [&owner.name, suffix.as_bytes()].concat().into(),
                        home: Home::Section(place.section),
                        value: place.offset,
                        size: companion.chunk.offset(),
                        kind: elf::STT_OBJECT,
                        ..owner
                    });
                }
            }
        }
        for (group, symbol) in named_groups {
            table.signatures.insert(group, table.index(Target::Symbol(symbol)));
        }
        Ok(table)
    }

    fn push(&mut self, entry: Entry<'a>) -> u32 {
        self.entries.push(entry);
        self.entries.len() as u32
    }

    pub(super) fn index(&self, target: Target) -> u32 {
        self.indices[&target]
    }

    pub(super) fn signature(&self, group: Comdat) -> SymbolIndex {
        SymbolIndex(self.signatures[&group])
    }

    pub(super) fn first_global(&self) -> u32 {
        1 + self.entries.iter().take_while(|entry| entry.binding == elf::STB_LOCAL).count() as u32
    }
}

fn binding(object: &Object<'_>, symbol: Symbol) -> u8 {
    // A label of assembly is local unless that says otherwise.
    let stated =
        object.declared.get(&symbol).and_then(|own| own.binding.or(own.home.map(|_| elf::STB_LOCAL)));
    stated.unwrap_or(match object.module.symbol(symbol).linkage {
        Linkage::Internal | Linkage::Private => elf::STB_LOCAL,
        Linkage::External | Linkage::Common => elf::STB_GLOBAL,
        _ => elf::STB_WEAK,
    })
}

/// [`describe`], with what module assembly says of the symbol.
fn describe_assembled<'a>(
    object: &Object<'a>,
    code: &HashMap<Symbol, &FunctionCode>,
    symbol: Symbol,
    depth: u32,
) -> Result<Entry<'a>> {
    let mut entry = describe(object, code, symbol)?;
    let Some(own) = object.declared.get(&symbol) else { return Ok(entry) };
    match own.home {
        Some(asm::Home::Place(place)) => {
            let tag = if own.kind == Some(elf::STT_FUNC) { own.address_tag } else { 0 };
            (entry.home, entry.value) = (Home::Section(place.section), place.offset | u64::from(tag));
        }
        Some(asm::Home::Number(number)) => {
            (entry.home, entry.value) = (Home::Special(elf::SHN_ABS), number as u64)
        }
        Some(asm::Home::Alias(base, offset)) if depth < MAX_ALIASES => {
            let base = describe_assembled(object, code, base, depth + 1)?;
            let visibility = entry.visibility | base.visibility & !3;
            entry = Entry {
                name: entry.name,
                value: base.value.wrapping_add_signed(offset),
                binding: entry.binding,
                visibility,
                ..base
            };
        }
        _ => {}
    }
    if matches!(entry.home, Home::Special(elf::SHN_UNDEF))
        && (own.home.is_some() || entry.binding == elf::STB_LOCAL)
    {
        let name = object.module.symbol(symbol).display_name();
        let message = format!("inline assembly: `{name}` needs a definition in this module, and has none");
        return Err(Error::at(object.module.assembly_origin, message));
    }
    entry.visibility =
        own.visibility.map_or(entry.visibility, |stated| entry.visibility & !3 | stated) | own.other_bits;
    Ok(Entry { kind: own.kind.unwrap_or(entry.kind), size: own.size.unwrap_or(entry.size), ..entry })
}

fn describe<'a>(
    object: &Object<'a>,
    code: &HashMap<Symbol, &FunctionCode>,
    symbol: Symbol,
) -> Result<Entry<'a>> {
    let declared = object.module.symbol(symbol);
    let (base, offset) = resolve_alias(object.module, symbol)?;
    let (home, value, size) = match (object.sections.symbols.get(&base), code.get(&base)) {
        (Some(place), function) => {
            let value = place.offset.wrapping_add_signed(offset)
                | function.map_or(0, |code| u64::from(code.address_tag));
            (Home::Section(place.section), value, function.map_or(declared.size, |code| code.chunk.offset()))
        }
        _ if declared.linkage == Linkage::Common => {
            (Home::Special(elf::SHN_COMMON), 1 << declared.align_log2, declared.size.max(1))
        }
        _ if !declared.is_defined() && !declared.linkage.is_local() => (Home::Special(elf::SHN_UNDEF), 0, 0),
        _ => {
            let message =
                format!("`@{}` needs a definition in this module, and has none", declared.display_name());
            return Err(Error::at(declared.origin, message));
        }
    };
    let binding = binding(object, symbol);
    let kind = match object.module.symbol(base).kind {
        _ if declared.thread_local.is_some() => elf::STT_TLS,
        SymbolKind::Function if declared.is_defined() => elf::STT_FUNC,
        SymbolKind::Variable if declared.is_defined() => elf::STT_OBJECT,
        _ => elf::STT_NOTYPE,
    };
    let visibility = match declared.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    let visibility = visibility | code.get(&base).filter(|_| offset == 0).map_or(0, |code| code.other_bits);
    Ok(Entry { name: linker_name(declared), home, value, size, binding, kind, visibility })
}
