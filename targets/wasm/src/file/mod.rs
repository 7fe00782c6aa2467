//! The output file: its symbols, code and data, and the three forms in which it is written.

mod builtins;
mod debug;
mod gather;
mod glue;
mod module;
mod object;
mod sections;
mod text;

use defuse_mir::{Comdat, HashMap, IndexMap, Module, Result, Symbol, SymbolData};
use defuse_target::{FileType, Options};

use crate::Engine;
use crate::abi::FuncType;
use crate::encode::{Body, Compiled};
use crate::features::Features;
use crate::frame::Global;

const TABLE_NAME: &str = "__indirect_function_table";

bitflags::bitflags! {
    /// A symbol's flags, as the tool conventions number them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct Flags: u32 {
        const WEAK = 1;
        const LOCAL = 2;
        const HIDDEN = 4;
        const UNDEFINED = 0x10;
        const EXPORTED = 0x20;
        const EXPLICIT_NAME = 0x40;
        const NO_STRIP = 0x80;
        const TLS = 0x100;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    /// A function: its type, which the first call may have to tell, and its place in [`Unit::functions`].
    Function {
        ty: Option<u32>,
        code: Option<usize>,
    },
    /// A variable, with its segment and its offset there.
    Data(Option<(usize, u32)>),
    Global(Global),
    Table,
}

/// One symbol of the file.
struct Entry<'m> {
    name: String,
    kind: Kind,
    flags: Flags,
    /// The module's description of it, unless it is made up here.
    data: Option<&'m SymbolData>,
}

/// A kind of relocation, as the tool conventions number them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reloc {
    FunctionIndex = 0,
    TableIndex = 1,
    TableIndexWord = 2,
    Offset = 3,
    Address = 4,
    AddressWord = 5,
    TypeIndex = 6,
    GlobalIndex = 7,
    FunctionOffset = 8,
    SectionOffset = 9,
    TableNumber = 20,
    TlsAddress = 21,
    RelativeWord = 23,
}

/// A number in code or data that depends on where things end up.
#[derive(Clone, Copy, Debug)]
struct Link {
    /// Its place. Code has no room for it there yet; data has.
    at: usize,
    reloc: Reloc,
    /// An entry, or for [`Reloc::TypeIndex`] a type.
    target: usize,
    addend: i32,
}

struct Code {
    entry: usize,
    body: Body,
    links: Vec<Link>,
    comdat: Option<Comdat>,
}

/// The content of one variable.
struct Segment<'m> {
    entry: usize,
    data: &'m SymbolData,
    name: String,
    /// Its first bytes. The rest, up to its size, are zeros.
    bytes: Vec<u8>,
    links: Vec<Link>,
    /// Whether the linker may merge it with equal strings.
    is_string: bool,
}

/// Everything that goes in the file.
struct Unit<'m> {
    module: &'m Module,
    options: &'m Options,
    /// An engine with every feature that some function has.
    engine: Engine,
    entries: Vec<Entry<'m>>,
    by_symbol: HashMap<Symbol, usize>,
    by_name: HashMap<String, usize>,
    /// For a function and a type that it does not have, the function that adapts such calls.
    adapters: HashMap<(usize, u32), usize>,
    types: IndexMap<FuncType, ()>,
    functions: Vec<Code>,
    segments: Vec<Segment<'m>>,
    /// The priority and the entry of each constructor.
    constructors: Vec<(u32, usize)>,
    /// The table of function addresses from index 1 on, as entries, if there is a table.
    table: Option<IndexMap<usize, ()>>,
    /// Whether a thread-local variable has become a plain one.
    assumes_one_thread: bool,
}

pub(crate) fn write(module: &Module, options: &Options, functions: Vec<Compiled>) -> Result<Vec<u8>> {
    let features = functions.iter().map(|function| function.features).reduce(Features::union);
    let features = features.map_or_else(|| Features::new(options, &Default::default()), Ok)?;
    let unit = Unit::gather(module, options, Engine::new(features, options)?, functions)?;
    match options.file_type {
        FileType::Assembly => text::write(&unit),
        FileType::Module => module::write(unit),
        _ => object::write(&unit),
    }
}

impl<'m> Unit<'m> {
    fn is_text(&self) -> bool {
        self.options.file_type == FileType::Assembly
    }

    fn type_index(&mut self, ty: &FuncType) -> u32 {
        self.types.get_index_of(ty).unwrap_or_else(|| self.types.insert_full(ty.clone(), ()).0) as u32
    }

    fn type_at(&self, index: u32) -> &FuncType {
        self.types.get_index(index as usize).expect("the type is numbered").0
    }

    /// The number of the type of the function `entry`.
    fn type_of(&self, entry: usize) -> u32 {
        match self.entries[entry].kind {
            Kind::Function { ty: Some(ty), .. } => ty,
            _ => unreachable!("gathering gives every function a type"),
        }
    }

    fn add_entry(&mut self, name: String, kind: Kind, flags: Flags, data: Option<&'m SymbolData>) -> usize {
        self.by_name.insert(name.clone(), self.entries.len());
        self.entries.push(Entry { name, kind, flags, data });
        self.entries.len() - 1
    }

    /// The prefix and name of each item of the `target_features` section.
    fn feature_list(&self) -> Vec<(u8, String)> {
        let used = self.engine.features.names().map(|name| (b'+', name));
        used.chain(self.assumes_one_thread.then(|| (b'-', "shared-mem".to_owned()))).collect()
    }
}

impl Entry<'_> {
    fn is_defined(&self) -> bool {
        !self.flags.contains(Flags::UNDEFINED)
    }

    fn host_name(&self, pick: fn(&SymbolData) -> &Option<Box<[u8]>>) -> Option<&str> {
        str::from_utf8(pick(self.data?).as_ref()?).ok()
    }

    /// The module and the name that it is imported as.
    fn import(&self) -> (&str, &str) {
        let module = self.host_name(|data| &data.import_module).unwrap_or("env");
        (module, self.host_name(|data| &data.import_name).unwrap_or(&self.name))
    }

    fn export_name(&self) -> Option<&str> {
        self.host_name(|data| &data.export_name).filter(|_| self.flags.contains(Flags::EXPORTED))
    }

    /// An error about it, at its declaration.
    fn error(&self, problem: &str) -> defuse_mir::Error {
        let origin = self.data.map(|data| data.origin).unwrap_or_default();
        defuse_mir::Error::at(origin, format!("`@{}` {problem}", self.name.escape_debug()))
    }
}
