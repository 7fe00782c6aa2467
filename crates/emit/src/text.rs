//! Writes an [`Object`] as assembly text in the GNU syntax.

use std::fmt::{self, Write};

use defuse_mir::{Data, Definition, Error, Linkage, Result, Symbol, SymbolData, SymbolKind, Visibility};
use object::elf;

use crate::names::{cell_name, is_spellable, linker_name, quoted};
use crate::sections::{Item, Key, Section};
use crate::{FunctionCode, Object, symbol_name};

const BYTES_PER_LINE: usize = 64;

pub(crate) fn write(object: &Object<'_>) -> Result<Vec<u8>> {
    for (_, declared) in object.module.symbols() {
        let group = declared.comdat.map(|group| &*object.module.comdats[group].name);
        let names = [Some(&*linker_name(declared)), declared.section.as_deref(), group]
            .map(|name| name.is_none_or(is_spellable));
        if names.contains(&false) {
            let message =
                format!("assembly cannot spell a name of `@{}`; write an object", declared.display_name());
            return Err(Error::at(declared.origin, message));
        }
    }
    let mut printer = Printer { object, out: object.format.preamble.clone() };
    printer.module().expect("a string takes any text");
    Ok(printer.out.into_bytes())
}

struct Printer<'a> {
    object: &'a Object<'a>,
    out: String,
}

impl Printer<'_> {
    fn module(&mut self) -> fmt::Result {
        let Object { module, format, functions, sections, descriptions, files, .. } = self.object;
        if let Some(name) = &module.source_name {
            writeln!(self.out, "\t.file\t\"{}\"", escaped(name))?;
        }
        write!(self.out, "{files}")?;
        if !module.assembly.is_empty() {
            writeln!(self.out, "\t.text\n{}", module.assembly)?;
        }
        let is_spelt = |&(_, item): &(u64, Item)| match item {
            Item::Companion(function, which) => functions[function].companions[which].chunk.text.is_some(),
            Item::Assembled(_) => false,
            _ => true,
        };
        for (key, section) in sections.all.iter().filter(|entry| entry.1.items.iter().any(is_spelt)) {
            self.section(key, section)?;
            for &(_, item) in &section.items {
                match item {
                    Item::Assembled(_) => {}
                    Item::Function(index) => self.function(&functions[index])?,
                    Item::Variable(symbol) => self.variable(symbol, section.kind == elf::SHT_NOBITS)?,
                    Item::Cell(symbol) => {
                        writeln!(
                            self.out,
                            "\t.p2align\t{}\n{}:",
                            section.align_log2,
                            cell_name(module, symbol)
                        )?;
                        writeln!(self.out, "\t.{}byte\t{}", section.size, symbol_name(module, symbol))?;
                    }
                    Item::Initializer(symbol) => {
                        let modifier = format.initializer_reloc.map_or("", |reloc| reloc.1);
                        writeln!(self.out, "\t.p2align\t{}", section.align_log2)?;
                        writeln!(
                            self.out,
                            "\t.{}byte\t{}{modifier}",
                            module.layout.pointer.bytes(),
                            symbol_name(module, symbol)
                        )?;
                    }
                    Item::Companion(function, which) => {
                        let companion = &functions[function].companions[which];
                        if let Some(text) = &companion.chunk.text {
                            writeln!(self.out, "\t.p2align\t{}, 0", companion.align_log2)?;
                            if let Some(suffix) = companion.symbol_suffix {
                                let mut named = module.symbol(functions[function].symbol).clone();
                                named.name = [&named.name, suffix.as_bytes()].concat().into();
                                named.kind = SymbolKind::Variable;
                                self.binding(&named)?;
                                let name = linker_name(&named);
                                writeln!(
                                    self.out,
                                    "\t.size\t{0}, {1}\n{0}:",
                                    quoted(&name),
                                    companion.chunk.offset()
                                )?;
                            }
                            self.out.push_str(text);
                        }
                    }
                    Item::Description(index) => {
                        writeln!(self.out, "\t.p2align\t{}, 0", section.align_log2)?;
                        self.out
                            .push_str(descriptions[index].text.as_deref().expect("it was made with text"));
                    }
                }
            }
        }
        for (symbol, declared) in module.symbols() {
            let name = symbol_name(module, symbol);
            match declared.definition {
                Definition::Alias(target, offset) => {
                    self.binding(declared)?;
                    writeln!(self.out, "\t.set\t{name}, {}{offset:+}", symbol_name(module, target))?;
                }
                Definition::Data(_) if declared.linkage == Linkage::Common => {
                    self.visibility(declared)?;
                    writeln!(
                        self.out,
                        "\t.comm\t{name},{},{}",
                        declared.size.max(1),
                        1u64 << declared.align_log2
                    )?;
                }
                Definition::Elsewhere if declared.linkage == Linkage::Weak => {
                    writeln!(self.out, "\t.weak\t{name}")?;
                    self.visibility(declared)?;
                }
                _ => {}
            }
        }
        let mut weak_imports: Vec<&SymbolData> = (crate::elf::referenced_symbols(self.object)
            .map(|symbol| module.symbol(symbol)))
        .filter(|data| data.linkage == Linkage::Weak && module.lookup(&data.name).is_none())
        .collect();
        weak_imports.sort_unstable_by_key(|data| &data.name);
        weak_imports.dedup_by_key(|data| &data.name);
        weak_imports.iter().try_for_each(|data| writeln!(self.out, "\t.weak\t{}", quoted(&data.name)))?;
        for symbol in self.referenced_hidden_imports() {
            self.visibility(module.symbol(symbol))?;
        }
        writeln!(self.out, "\t.section\t\".note.GNU-stack\",\"\",{}progbits", format.type_prefix)
    }

    /// A directive would make an unused hidden import an error at link time, so only these get one.
    fn referenced_hidden_imports(&self) -> Vec<Symbol> {
        let module = self.object.module;
        let mut found: Vec<Symbol> = crate::elf::referenced_symbols(self.object)
            .filter(|&symbol| {
                !module.symbol(symbol).is_defined() && module.symbol(symbol).visibility != Visibility::Default
            })
            .collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    fn section(&mut self, key: &Key, section: &Section) -> fmt::Result {
        let letters = [
            (elf::SHF_ALLOC, 'a'),
            (elf::SHF_EXECINSTR, 'x'),
            (elf::SHF_WRITE, 'w'),
            (elf::SHF_MERGE, 'M'),
            (elf::SHF_STRINGS, 'S'),
            (elf::SHF_TLS, 'T'),
            (elf::SHF_GROUP, 'G'),
            (elf::SHF_GNU_RETAIN, 'R'),
        ];
        let flags = section.flags | key.group.map_or(0, |_| elf::SHF_GROUP);
        let flags: String =
            letters.iter().filter(|letter| flags & letter.0 != 0).map(|letter| letter.1).collect();
        let kind = match section.kind {
            elf::SHT_NOBITS => "nobits",
            elf::SHT_NOTE => "note",
            elf::SHT_INIT_ARRAY => "init_array",
            elf::SHT_FINI_ARRAY => "fini_array",
            elf::SHT_PREINIT_ARRAY => "preinit_array",
            _ => "progbits",
        };
        write!(
            self.out,
            "\n\t.section\t{},\"{flags}\",{}{kind}",
            quoted(&key.name),
            self.object.format.type_prefix
        )?;
        if section.entry_size != 0 {
            write!(self.out, ",{}", section.entry_size)?;
        }
        if let Some(group) = key.group.map(|group| &self.object.module.comdats[group]) {
            write!(self.out, ",{}{}", quoted(&group.name), if group.deduplicate { ",comdat" } else { "" })?;
        }
        writeln!(self.out)
    }

    fn visibility(&mut self, declared: &SymbolData) -> fmt::Result {
        let name = linker_name(declared);
        let name = quoted(&name);
        match declared.visibility {
            Visibility::Default => Ok(()),
            other => writeln!(self.out, "\t.{}\t{name}", other.name()),
        }
    }

    fn binding(&mut self, declared: &SymbolData) -> fmt::Result {
        let name = linker_name(declared);
        let name = quoted(&name);
        self.visibility(declared)?;
        match declared.linkage {
            Linkage::Internal | Linkage::Private => {}
            Linkage::External => writeln!(self.out, "\t.globl\t{name}")?,
            _ => writeln!(self.out, "\t.weak\t{name}")?,
        }
        let kind = if declared.kind == SymbolKind::Function { "function" } else { "object" };
        writeln!(self.out, "\t.type\t{name},{}{kind}", self.object.format.type_prefix)
    }

    fn function(&mut self, code: &FunctionCode) -> fmt::Result {
        let declared = self.object.module.symbol(code.symbol);
        let name = symbol_name(self.object.module, code.symbol);
        writeln!(self.out)?;
        self.binding(declared)?;
        writeln!(self.out, "\t.p2align\t{}", code.align_log2.max(declared.align_log2))?;
        let body = code.chunk.text.as_deref().expect("the function was assembled with text");
        let body = self.object.files.annotate(code.description.as_deref(), body);
        writeln!(self.out, "{}{name}:\n{body}\t.size\t{name}, .-{name}", code.preamble)
    }

    fn variable(&mut self, symbol: Symbol, is_zero: bool) -> fmt::Result {
        let declared = self.object.module.symbol(symbol);
        let name = symbol_name(self.object.module, symbol);
        self.binding(declared)?;
        if declared.align_log2 != 0 {
            writeln!(self.out, "\t.p2align\t{}, 0", declared.align_log2)?;
        }
        writeln!(self.out, "{name}:")?;
        let mut rest = declared.size.max(u64::from(declared.section.is_none()));
        if let (Definition::Data(data), false) = (&declared.definition, is_zero) {
            self.data(data)?;
            rest -= data.bytes.len() as u64;
        }
        if rest != 0 {
            writeln!(self.out, "\t.zero\t{rest}")?;
        }
        writeln!(self.out, "\t.size\t{name}, {}", declared.size)
    }

    fn data(&mut self, data: &Data) -> fmt::Result {
        let mut done = 0;
        for reloc in &data.relocs {
            self.bytes(&data.bytes[done..reloc.offset as usize])?;
            write!(self.out, "\t.{}byte\t{}", reloc.size, symbol_name(self.object.module, reloc.symbol))?;
            if let Some(minus) = reloc.minus {
                write!(self.out, "-{}", symbol_name(self.object.module, minus))?;
            }
            if reloc.addend != 0 {
                write!(self.out, "{:+}", reloc.addend)?;
            }
            writeln!(self.out)?;
            done = reloc.offset as usize + usize::from(reloc.size);
        }
        self.bytes(&data.bytes[done..])
    }

    fn bytes(&mut self, mut bytes: &[u8]) -> fmt::Result {
        while !bytes.is_empty() {
            let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
            let taken = if zeros >= bytes.len().min(8) {
                writeln!(self.out, "\t.zero\t{zeros}")?;
                zeros
            } else {
                let line = &bytes[..bytes.len().min(BYTES_PER_LINE)];
                writeln!(self.out, "\t.ascii\t\"{}\"", escaped(line))?;
                line.len()
            };
            bytes = &bytes[taken..];
        }
        Ok(())
    }
}

/// `bytes` as the inside of a string in assembly.
pub fn escaped(bytes: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        bytes.iter().try_for_each(|&byte| match byte {
            b'"' | b'\\' => write!(out, "\\{}", char::from(byte)),
            b' '..=b'~' => out.write_char(char::from(byte)),
            _ => write!(out, "\\{byte:03o}"),
        })
    })
}
