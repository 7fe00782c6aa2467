//! What the functions of one object file share: symbols, data and the data layout.

use std::sync::Mutex;

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::debug::{DebugInfo, NodeId};
use crate::op::coded_enum;
use crate::{Comdat, Error, Function, HashMap, Origin, Result, Signature, Symbol, Type};

coded_enum! {
    /// How the linker treats a symbol.
    #[non_exhaustive]
    Linkage {
        /// Seen by other objects.
        External "external",
        /// Local to the object.
        Internal "internal",
        /// Local to the object, and left out of its symbol table.
        Private "private",
        /// Another definition may replace it; if undefined, its address may be null.
        Weak "weak",
        /// Weak, and every definition means the same.
        WeakOdr "weak_odr",
        /// Weak, and may be dropped if unused.
        LinkOnce "linkonce",
        /// Like `LinkOnce`, and every definition means the same.
        LinkOnceOdr "linkonce_odr",
        /// A zero-filled variable that the linker merges with others of its name.
        Common "common",
    }
}

impl Linkage {
    /// Whether other objects cannot name the symbol.
    pub const fn is_local(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::Private)
    }

    /// Whether the linker may choose a definition with another meaning.
    pub const fn is_replaceable(self) -> bool {
        matches!(self, Linkage::Weak | Linkage::LinkOnce | Linkage::Common)
    }
}

coded_enum! {
    /// Whether a symbol is seen outside its shared library.
    Visibility {
        /// It is, and may be overridden.
        Default "default",
        /// It is not.
        Hidden "hidden",
        /// It is, but is not overridden.
        Protected "protected",
    }
}

coded_enum! {
    /// The most general way in which a thread-local variable may have to be reached.
    TlsModel {
        /// Defined anywhere.
        GeneralDynamic "generaldynamic",
        /// Defined in the same shared library.
        LocalDynamic "localdynamic",
        /// Defined in something loaded at start-up.
        InitialExec "initialexec",
        /// Defined in the executable, and used only there.
        LocalExec "localexec",
    }
}

coded_enum! {
    /// What a symbol names.
    #[non_exhaustive]
    SymbolKind {
        /// Code that can be called.
        Function "function",
        /// Data.
        Variable "variable",
        /// A block whose address is taken; see [`Function::block_label`].
        Label "label",
    }
}

/// An address in initialised data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DataReloc {
    /// Where it goes, in bytes from the start of the data.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u8,
    /// The symbol whose address it holds.
    pub symbol: Symbol,
    /// A number to add.
    pub addend: i64,
    /// A symbol whose address is subtracted.
    pub minus: Option<Symbol>,
}

impl DataReloc {
    /// The address of `symbol` plus `addend`, in `size` bytes at `offset`.
    pub const fn new(offset: u64, size: u8, symbol: Symbol, addend: i64) -> DataReloc {
        DataReloc { offset, size, symbol, addend, minus: None }
    }
}

/// The initial content of a variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Data {
    /// Its first bytes, with zeros where addresses go. The rest, up to the symbol's size, is zero.
    pub bytes: Vec<u8>,
    /// The addresses in it, by rising offset. Each lies within `bytes`.
    pub relocs: Vec<DataReloc>,
    /// If it is an array that ends with its only zero element, as a C string does, the element's size.
    pub string_unit: Option<u8>,
}

/// What a module has for a symbol.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Definition {
    /// Nothing: another object defines it.
    #[default]
    Elsewhere,
    /// A [`Function`], or a label in one.
    Code,
    /// A variable's content.
    Data(Data),
    /// Another name for the address of a symbol plus an offset.
    Alias(Symbol, i64),
}

/// One symbol.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SymbolData {
    /// Its name: any bytes but zero.
    pub name: Box<[u8]>,
    /// What it names.
    pub kind: SymbolKind,
    /// What the module has for it.
    pub definition: Definition,
    /// How the linker treats it.
    pub linkage: Linkage,
    /// Whether it is seen outside its shared library.
    pub visibility: Visibility,
    /// Whether it is known to end up in the same executable or shared library as this module.
    pub dso_local: bool,
    /// Whether its address means nothing, so that it may share space with an equal constant.
    pub unnamed_addr: bool,
    /// Whether the variable is never written.
    pub is_constant: bool,
    /// Whether the linker must keep it even if nothing refers to it.
    pub is_retained: bool,
    /// Whether the compiler must keep it even if nothing refers to it.
    pub is_used: bool,
    /// The model, if it is thread-local.
    pub thread_local: Option<TlsModel>,
    /// A variable's size in bytes; 0 if unknown.
    pub size: u64,
    /// Its address is a multiple of `1 << align_log2`.
    pub align_log2: u8,
    /// Its address space.
    pub space: u8,
    /// The section that it must go in.
    pub section: Option<Box<[u8]>>,
    /// The module that a host provides it in, where the file format has such imports.
    pub import_module: Option<Box<[u8]>>,
    /// Its name in that module, if not its own.
    pub import_name: Option<Box<[u8]>>,
    /// The name under which a host sees it.
    pub export_name: Option<Box<[u8]>>,
    /// Whether it is declared without its parameters, as old C allows, so that only calls tell them.
    pub lacks_prototype: bool,
    /// Its group.
    pub comdat: Option<Comdat>,
    /// A function's declared signature.
    pub signature: Option<Box<Signature>>,
    /// The subprogram or the global variable that describes it.
    pub debug: Option<NodeId>,
    /// The type about which it stands for a fact that the loader knows, such as a member's offset.
    pub subject_type: Option<NodeId>,
    /// Where it is declared.
    pub origin: Origin,
}

impl SymbolData {
    /// An external symbol that another object defines.
    pub fn new(name: impl AsRef<[u8]>, kind: SymbolKind) -> SymbolData {
        SymbolData {
            name: name.as_ref().into(),
            kind,
            definition: Definition::Elsewhere,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            unnamed_addr: false,
            is_constant: false,
            is_retained: false,
            is_used: false,
            thread_local: None,
            size: 0,
            align_log2: 0,
            space: 0,
            section: None,
            import_module: None,
            import_name: None,
            export_name: None,
            lacks_prototype: false,
            comdat: None,
            signature: None,
            debug: None,
            subject_type: None,
            origin: Origin::UNKNOWN,
        }
    }

    /// Whether this module defines it.
    pub fn is_defined(&self) -> bool {
        !matches!(self.definition, Definition::Elsewhere)
    }

    /// Whether its address is at a distance from this module's code that the static linker knows.
    pub fn binds_locally(&self) -> bool {
        let may_be_null = self.linkage == Linkage::Weak && !self.is_defined();
        !may_be_null && (self.dso_local || self.linkage.is_local() || self.visibility != Visibility::Default)
    }

    /// Its name for messages, with anything unprintable escaped.
    pub fn display_name(&self) -> impl std::fmt::Display + '_ {
        self.name.escape_ascii()
    }
}

/// A group of symbols that the linker keeps or drops as one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComdatData {
    /// The name by which the linker matches groups.
    pub name: Box<[u8]>,
    /// Whether the linker keeps only one group of this name.
    pub deduplicate: bool,
}

impl ComdatData {
    /// A group of which the linker keeps one copy.
    pub fn new(name: impl AsRef<[u8]>) -> ComdatData {
        ComdatData { name: name.as_ref().into(), deduplicate: true }
    }
}

/// A function that runs before or after `main`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Initializer {
    /// The function.
    pub function: Symbol,
    /// Lower numbers start first and finish last; 65535 is the default.
    pub priority: u32,
    /// A symbol with whose group the entry is kept or dropped.
    pub key: Option<Symbol>,
}

impl Initializer {
    /// Runs `function` at `priority`.
    pub const fn new(function: Symbol, priority: u32) -> Initializer {
        Initializer { function, priority, key: None }
    }
}

/// A type of the source language, as a node of [`Module::type_parents`]. Two accesses can overlap
/// only if one's tag is the other's or an ancestor of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeTag(pub u32);

impl TypeTag {
    /// The root, which overlaps everything.
    pub const ANY: TypeTag = TypeTag(0);
}

/// What generic MIR needs to know of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DataLayout {
    /// The integer type of addresses in address space 0.
    pub pointer: Type,
    /// Whether the most significant byte comes first.
    pub big_endian: bool,
}

impl DataLayout {
    /// A layout with addresses of `pointer_bits` bits.
    pub const fn new(pointer_bits: u32, big_endian: bool) -> DataLayout {
        DataLayout { pointer: Type::int(pointer_bits), big_endian }
    }

    /// The largest variable or stack frame: one in which every offset is a positive address.
    pub fn max_object_bytes(&self) -> u64 {
        (1 << (self.pointer.bits().min(62) - 1)) - 1
    }
}

/// Everything of an object file but its function bodies, which threads compile while sharing this.
#[derive(Debug)]
#[non_exhaustive]
pub struct Module {
    /// The target triple that it was made for, if any.
    pub triple: Option<String>,
    /// The name of its source file.
    pub source_name: Option<Box<[u8]>>,
    /// Its layout of memory.
    pub layout: DataLayout,
    /// Its groups.
    pub comdats: PrimaryMap<Comdat, ComdatData>,
    /// What runs before `main`.
    pub constructors: Vec<Initializer>,
    /// What runs after `main`.
    pub destructors: Vec<Initializer>,
    /// For each [`TypeTag`] but the root, at its number less one, its parent: a tag with a lower number.
    pub type_parents: Vec<TypeTag>,
    /// Numeric facts for the object file, by the names of LLVM's module flags (`wchar_size`).
    pub flags: Vec<(String, i64)>,
    /// Assembly that is no part of a function.
    pub assembly: String,
    /// Where that starts in the input.
    pub assembly_origin: Origin,
    /// What it says of the source program.
    pub debug: DebugInfo,
    symbols: PrimaryMap<Symbol, SymbolData>,
    by_name: HashMap<Box<[u8]>, Symbol>,
    imports: boxcar::Vec<SymbolData>,
    imports_by_name: Mutex<HashMap<Box<[u8]>, Symbol>>,
}

/// Imports are numbered from here, so that they and declared symbols can be added in any order.
const FIRST_IMPORT: usize = 1 << 31;

impl Module {
    /// An empty module.
    pub fn new(layout: DataLayout) -> Module {
        Module {
            triple: None,
            source_name: None,
            layout,
            comdats: PrimaryMap::new(),
            constructors: Vec::new(),
            destructors: Vec::new(),
            type_parents: Vec::new(),
            flags: Vec::new(),
            assembly: String::new(),
            assembly_origin: Origin::UNKNOWN,
            debug: DebugInfo::default(),
            symbols: PrimaryMap::new(),
            by_name: HashMap::default(),
            imports: boxcar::Vec::new(),
            imports_by_name: Mutex::default(),
        }
    }

    /// Adds `lines`, which are at `origin`, to the module's assembly.
    pub fn add_assembly(&mut self, lines: &str, origin: Origin) {
        if self.assembly.is_empty() {
            self.assembly_origin = origin;
        }
        self.assembly.extend([lines, if lines.ends_with('\n') { "" } else { "\n" }]);
    }

    /// Adds a symbol.
    ///
    /// # Errors
    /// If the module has one of that name.
    pub fn declare(&mut self, data: SymbolData) -> Result<Symbol> {
        if self.by_name.contains_key(&data.name) {
            return Err(Error::at(data.origin, format!("`@{}` is defined twice", data.display_name())));
        }
        self.by_name.insert(data.name.clone(), self.symbols.next_key());
        Ok(self.symbols.push(data))
    }

    /// Declares the external function `name`, whose body the program will have.
    ///
    /// # Errors
    /// If the module has a symbol of that name.
    pub fn define_function(&mut self, name: impl AsRef<[u8]>, signature: &Signature) -> Result<Symbol> {
        let symbol = self.declare_function(name, signature)?;
        self.symbol_mut(symbol).definition = Definition::Code;
        Ok(symbol)
    }

    /// Declares the function `name`, which another object defines.
    ///
    /// # Errors
    /// If the module has a symbol of that name.
    pub fn declare_function(&mut self, name: impl AsRef<[u8]>, signature: &Signature) -> Result<Symbol> {
        let signature = Some(Box::new(signature.clone()));
        self.declare(SymbolData { signature, ..SymbolData::new(name, SymbolKind::Function) })
    }

    /// The symbol called `name` for a pass to refer to, such as a run-time helper: the declared one,
    /// or else an external function. Such imports are not among [`Module::symbols`], and their
    /// numbers depend on the timing of threads, so output must not.
    pub fn import(&self, name: &str) -> Symbol {
        self.import_as(name, Linkage::External)
    }

    /// Like [`Module::import`], for a function that may be missing. A name takes one of the two.
    pub fn import_weak(&self, name: &str) -> Symbol {
        self.import_as(name, Linkage::Weak)
    }

    fn import_as(&self, name: &str, linkage: Linkage) -> Symbol {
        self.lookup(name.as_bytes()).unwrap_or_else(|| {
            let mut imports = self.imports_by_name.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            *imports.entry(name.as_bytes().into()).or_insert_with(|| {
                Symbol::new(
                    FIRST_IMPORT
                        + self
                            .imports
                            .push(SymbolData { linkage, ..SymbolData::new(name, SymbolKind::Function) }),
                )
            })
        })
    }

    /// The declared symbol called `name`.
    #[inline]
    pub fn lookup(&self, name: &[u8]) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    /// The description of `symbol`.
    #[inline]
    pub fn symbol(&self, symbol: Symbol) -> &SymbolData {
        self.symbols.get(symbol).unwrap_or_else(|| &self.imports[symbol.index() - FIRST_IMPORT])
    }

    /// The description of the declared `symbol`, to change anything but its name.
    pub fn symbol_mut(&mut self, symbol: Symbol) -> &mut SymbolData {
        &mut self.symbols[symbol]
    }

    /// The declared symbols, in order.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = (Symbol, &SymbolData)> {
        self.symbols.iter()
    }

    /// `error` with the place in the source program that its origin comes from, if that is known.
    #[must_use]
    pub fn with_source_place(&self, error: Error) -> Error {
        let origin = error.origin();
        let declared = || self.symbols.values().find(|data| data.origin == origin)?.debug;
        let node = origin.offset().and_then(|_| self.debug.location(origin).or_else(declared));
        match node.and_then(|node| self.debug.describe(node)) {
            Some(place) => Error::at(origin, format!("{} (from {place})", error.message())),
            None => error,
        }
    }

    /// The number in [`Module::flags`] called `name`.
    pub fn flag(&self, name: &str) -> Option<i64> {
        self.flags.iter().find(|flag| flag.0 == name).map(|flag| flag.1)
    }
}

/// A module with all its function bodies in memory.
#[derive(Debug)]
#[non_exhaustive]
pub struct Program {
    /// The symbols and data.
    pub module: Module,
    /// The bodies, in output order.
    pub functions: Vec<Function>,
}

impl Program {
    /// `module` with no bodies yet.
    pub fn new(module: Module) -> Program {
        Program { module, functions: Vec::new() }
    }
}
