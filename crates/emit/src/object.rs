//! The contents of an output file, and the facts about the target that writing it needs.

use defuse_mir::{IndexMap, Module, Result, Symbol};
use defuse_target::{FileType, Options};

use crate::Chunk;
use crate::debug::Description;
use crate::sections::{Place, Sections};

/// Adds an offset to the bytes that start at a relocation of some kind.
pub type AddOffset = fn(&Module, u32, &mut [u8], u64);

/// A target's flavour of ELF and of assembly.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Format {
    /// The header's `e_machine`.
    pub machine: u16,
    /// The header's `e_flags`.
    pub flags: u32,
    /// Whether relocations hold their addends, rather than the relocated bytes.
    pub explicit_addends: bool,
    /// The relocation for an address in data of so many bytes; relative to its own place if the flag is set.
    pub data_reloc: fn(u8, bool) -> Option<u32>,
    /// The relocation for an entry of `.init_array`, and what follows its symbol in assembly, if it
    /// is not that for any address.
    pub initializer_reloc: Option<(u32, &'static str)>,
    /// What comes before the type of a section or symbol in assembly: `@`, unless that starts a comment.
    pub type_prefix: char,
    /// Whether the code must work at any address, so that constants with addresses need relocating.
    pub position_independent: bool,
    /// Whether each function that names no section has one of its own.
    pub function_sections: bool,
    /// Likewise each variable, unless the linker may merge it with others.
    pub data_sections: bool,
    /// If local symbols are to be relocated as places in their sections, how.
    pub section_relative: Option<AddOffset>,
    /// What comes before its number in the section name of an address space other than 0, if each has one.
    pub space_section: Option<&'static str>,
    /// The address space whose variables the target places itself, and the file does not hold.
    pub absent_space: Option<u8>,
    /// The header's ABI and its version, if they are not those of System V.
    pub os_abi: Option<(u8, u8)>,
    /// Whether DWARF describes types and variables too, and not only lines and functions.
    pub describes_variables: bool,
    /// The relocation for a variable's offset in its thread's block, and what follows its symbol in assembly.
    pub thread_offset_reloc: Option<(u32, &'static str)>,
    /// What that relocation subtracts from the offset.
    pub thread_offset_bias: i64,
    /// The directives at the top of assembly text.
    pub preamble: String,
    /// Sections that are not loaded, as name, type and content. Assembly has the preamble for them.
    pub notes: Vec<(&'static str, u32, Vec<u8>)>,
    is_text: bool,
}

impl Format {
    /// The format for `machine`, with explicit addends, as `options` ask for it.
    pub fn new(machine: u16, options: &Options, data_reloc: fn(u8, bool) -> Option<u32>) -> Format {
        Format {
            machine,
            flags: 0,
            explicit_addends: true,
            data_reloc,
            initializer_reloc: None,
            type_prefix: '@',
            position_independent: options.position_independent,
            function_sections: options.function_sections,
            data_sections: options.data_sections,
            is_text: options.file_type == FileType::Assembly,
            section_relative: None,
            space_section: None,
            absent_space: None,
            os_abi: None,
            describes_variables: false,
            thread_offset_reloc: None,
            thread_offset_bias: 0,
            preamble: String::new(),
            notes: Vec::new(),
        }
    }
}

/// Data that describes a function, such as its unwind table. It goes in a section that is kept or
/// dropped with the function's own. Assembly has its text, or if it has none, directives for it instead.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Companion {
    /// The section's name, to which that of the function's section is added unless that is `.text`.
    pub section: &'static str,
    /// The section's type.
    pub kind: u32,
    /// Whether the linker keeps such sections in the order of their code.
    pub is_ordered: bool,
    /// Whether it joins those of all other functions in one section, which the linker itself takes apart.
    pub is_pooled: bool,
    /// Its alignment, as a power of two.
    pub align_log2: u8,
    /// If it is an object with a symbol, what follows the function's name in that symbol's.
    pub symbol_suffix: Option<&'static str>,
    /// The data.
    pub chunk: Chunk,
}

impl Companion {
    /// Describes a companion that is aligned to 4 bytes and not pooled; see the fields.
    pub fn new(section: &'static str, kind: u32, is_ordered: bool, chunk: Chunk) -> Companion {
        Companion { section, kind, is_ordered, is_pooled: false, align_log2: 2, symbol_suffix: None, chunk }
    }
}

/// One compiled function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionCode {
    /// Its symbol.
    pub symbol: Symbol,
    /// Its code.
    pub chunk: Chunk,
    /// The alignment that the code needs, as a power of two.
    pub align_log2: u8,
    /// Bits set in the symbol's value, to tell callers the instruction set.
    pub address_tag: u8,
    /// Bits set in the symbol's `st_other`, above its visibility.
    pub other_bits: u8,
    /// The directives that come before its label in assembly.
    pub preamble: String,
    /// The labels in it that are symbols, with their offsets. Its text defines them itself.
    pub labels: Vec<(Symbol, u32)>,
    /// The data that describes it.
    pub companions: Vec<Companion>,
    /// What a debugger is told of it.
    pub description: Option<Box<Description>>,
}

impl FunctionCode {
    /// The function `symbol` with the code `chunk`.
    pub fn new(symbol: Symbol, chunk: Chunk, align_log2: u8) -> FunctionCode {
        let (preamble, labels, companions) = Default::default();
        FunctionCode {
            symbol,
            chunk,
            align_log2,
            address_tag: 0,
            other_bits: 0,
            preamble,
            labels,
            companions,
            description: None,
        }
    }
}

/// A module's code and data, sorted into sections.
pub struct Object<'a> {
    pub(crate) module: &'a Module,
    pub(crate) format: &'a Format,
    pub(crate) functions: &'a [FunctionCode],
    pub(crate) sections: Sections,
    pub(crate) descriptions: Vec<Chunk>,
    /// The sections of module assembly, and what it says of symbols.
    pub(crate) assembled: Vec<Chunk>,
    pub(crate) declared: IndexMap<Symbol, crate::asm::Declared>,
    /// For assembly, the source files that the lines of functions name.
    pub(crate) files: crate::dwarf::Files,
}

impl<'a> Object<'a> {
    /// Gives each function and variable of `module` its section and offset.
    ///
    /// # Errors
    /// If the symbols of a named section disagree about its kind, or one outgrows the address space.
    pub fn new(module: &'a Module, format: &'a Format, functions: &'a [FunctionCode]) -> Result<Object<'a>> {
        Ok(Object {
            module,
            format,
            functions,
            sections: Sections::new(module, format, functions)?,
            descriptions: Vec::new(),
            assembled: Vec::new(),
            declared: IndexMap::default(),
            files: Default::default(),
        })
    }

    /// The name of the section that holds `symbol` and its offset there, if it is in one.
    pub fn place_of(&self, symbol: Symbol) -> Option<(&[u8], u64)> {
        let place = self.sections.symbols.get(&symbol)?;
        Some((&self.sections.all.get_index(place.section)?.0.name, place.offset))
    }

    /// Adds `chunk` to the section `name`, which describes the others and is not loaded. For
    /// assembly it must have text.
    pub fn describe(&mut self, name: &str, align_log2: u8, chunk: Chunk) {
        self.sections.add_description(name, align_log2, chunk.offset(), self.descriptions.len());
        self.descriptions.push(chunk);
    }

    pub(crate) fn add_assembled(
        &mut self,
        name: &str,
        kind: (u32, u32),
        align_log2: u8,
        chunk: Chunk,
    ) -> Option<Place> {
        let place = self.sections.add_assembled(name, kind, align_log2, chunk.offset(), self.assembled.len());
        self.assembled.push(chunk);
        place
    }

    /// The assembly text if the options asked for that, and otherwise the relocatable ELF object.
    ///
    /// # Errors
    /// If data holds an address that the target has no relocation for, or a name has bytes that assembly
    /// cannot spell.
    pub fn write(mut self) -> Result<Vec<u8>> {
        if self.format.is_text {
            crate::elf::check_differences(&self)?;
        }
        self.add_dwarf(self.format.is_text)?;
        if self.format.is_text { crate::text::write(&self) } else { crate::elf::write(&self) }
    }
}
