//! Numbers a module's symbols, and resolves what its code and data refer to.

use defuse_mir::{
    Data, Definition, Error, Linkage, Module, Result, Symbol, SymbolData, SymbolKind, Visibility,
};
use defuse_target::Options;

use super::{Code, Entry, Flags, Kind, Link, Reloc, Segment, TABLE_NAME, Unit};
use crate::Engine;
use crate::abi::FuncType;
use crate::encode::{Compiled, Gap, Name};
use crate::features::Features;
use crate::passes::label_number;

/// The most bytes of data in one file, all of which an object spells out.
const MAX_DATA_BYTES: u64 = 1 << 30;

/// `name` as text, which every name in a WebAssembly file is.
fn utf8<'n>(name: &'n [u8], owner: &SymbolData) -> Result<&'n str> {
    str::from_utf8(name)
        .map_err(|_| Error::at(owner.origin, format!("the name `{}` is not UTF-8", name.escape_ascii())))
}

impl<'m> Unit<'m> {
    pub(super) fn gather(
        module: &'m Module,
        options: &'m Options,
        engine: Engine,
        functions: Vec<Compiled>,
    ) -> Result<Unit<'m>> {
        let (entries, by_symbol, by_name, adapters, types, segments, constructors) = Default::default();
        let mut unit = Unit {
            module,
            options,
            engine,
            entries,
            by_symbol,
            by_name,
            adapters,
            types,
            segments,
            constructors,
            functions: Vec::with_capacity(functions.len()),
            table: None,
            assumes_one_thread: false,
        };
        let mut features = Vec::new();
        for function in functions {
            let (entry, ty) = (unit.entry(function.symbol)?, unit.type_index(&function.ty));
            unit.entries[entry].kind = Kind::Function { ty: Some(ty), code: Some(unit.functions.len()) };
            let comdat = module.symbol(function.symbol).comdat;
            unit.functions.push(Code { entry, body: function.body, links: Vec::new(), comdat });
            features.push(function.features);
        }
        let mut total = 0;
        for (symbol, data) in module.symbols() {
            if let Definition::Data(content) = &data.definition {
                let entry = unit.entry(symbol)?;
                total += data.size.min(MAX_DATA_BYTES + 1);
                if total > MAX_DATA_BYTES {
                    return Err(unit.entries[entry].error("takes the data past the limit of 1 GiB"));
                }
                unit.add_segment(entry, data, content)?;
            }
        }
        for (symbol, _) in
            module.symbols().filter(|symbol| matches!(symbol.1.definition, Definition::Alias(..)))
        {
            unit.add_alias(symbol)?;
        }
        unit.adapt_main();
        unit.add_initializers()?;
        for (index, features) in features.into_iter().enumerate() {
            unit.link_code(index, features)?;
        }
        for index in 0..unit.segments.len() {
            unit.link_data(index)?;
        }
        unit.link_glue()?;
        Ok(unit)
    }

    /// Links the functions that were made up here, and gives a type to those that no call has.
    pub(super) fn link_glue(&mut self) -> Result<()> {
        let mut index = 0;
        while index < self.functions.len() {
            self.link_code(index, self.engine.features)?;
            index += 1;
        }
        for entry in 0..self.entries.len() {
            if let Entry { kind: Kind::Function { ty: None, code }, data, .. } = self.entries[entry] {
                let mut signature =
                    data.and_then(|data| data.signature.as_deref().cloned()).unwrap_or_default();
                signature.fixed_params = None;
                let ty = self.type_index(&FuncType::of(&signature, &self.engine.legality));
                self.entries[entry].kind = Kind::Function { ty: Some(ty), code };
            }
        }
        Ok(())
    }

    /// The entry of `symbol`, which is added on first use.
    pub(super) fn entry(&mut self, symbol: Symbol) -> Result<usize> {
        if let Some(&entry) = self.by_symbol.get(&symbol) {
            return Ok(entry);
        }
        let data = self.module.symbol(symbol);
        for name in [&data.import_module, &data.import_name, &data.export_name].into_iter().flatten() {
            utf8(name, data)?;
        }
        let name = match utf8(&data.name, data)? {
            name if name.starts_with('\x01') => name[1..].to_owned(),
            name if data.linkage == Linkage::Private => format!(".L{name}"),
            name => name.to_owned(),
        };
        let has_threads = self.engine.features.contains(Features::THREADS);
        self.assumes_one_thread |= data.thread_local.is_some() && !has_threads;
        let mut flags = match data.linkage {
            Linkage::External => Flags::empty(),
            linkage if linkage.is_local() => Flags::LOCAL,
            _ => Flags::WEAK,
        };
        flags.set(Flags::HIDDEN, data.visibility == Visibility::Hidden);
        flags.set(Flags::UNDEFINED, !data.is_defined());
        flags.set(Flags::EXPLICIT_NAME, !data.is_defined() && data.import_name.is_some());
        flags.set(Flags::EXPORTED, data.is_defined() && data.export_name.is_some());
        flags.set(Flags::NO_STRIP, data.is_retained);
        flags.set(Flags::TLS, data.thread_local.is_some() && has_threads);
        let kind = if data.kind == SymbolKind::Function {
            let declared = data.signature.as_deref().filter(|_| !data.is_defined() && !data.lacks_prototype);
            let ty =
                declared.map(|signature| self.type_index(&FuncType::of(signature, &self.engine.legality)));
            Kind::Function { ty, code: None }
        } else {
            Kind::Data(None)
        };
        let entry = self.add_entry(name, kind, flags, Some(data));
        self.by_symbol.insert(symbol, entry);
        Ok(entry)
    }

    /// The entry for something of the environment's that is called `name`.
    pub(super) fn external(&mut self, name: &str, kind: Kind, flags: Flags) -> Result<usize> {
        let known = self.module.lookup(name.as_bytes()).map(|symbol| self.entry(symbol)).transpose()?;
        match known.or(self.by_name.get(name).copied()) {
            Some(entry)
                if std::mem::discriminant(&self.entries[entry].kind) == std::mem::discriminant(&kind) =>
            {
                Ok(entry)
            }
            Some(entry) => Err(self.entries[entry].error("has a name that the tool conventions reserve")),
            None => Ok(self.add_entry(name.to_owned(), kind, flags | Flags::UNDEFINED, None)),
        }
    }

    fn add_segment(&mut self, entry: usize, data: &'m SymbolData, content: &Data) -> Result<()> {
        let is_zero = content.relocs.is_empty() && content.bytes.iter().all(|&byte| byte == 0);
        let is_thread_local = self.entries[entry].flags.contains(Flags::TLS);
        let prefix = match (is_thread_local, is_zero) {
            (true, true) => "tbss",
            (true, false) => "tdata",
            _ if data.is_constant => "rodata",
            (false, true) => "bss",
            (false, false) => "data",
        };
        let name = match &data.section {
            Some(section)
                if section.starts_with(b".custom_section.") || section.starts_with(b".init_array") =>
            {
                return Err(self.entries[entry].error(&format!(
                    "is in the section `{}`, which is not supported",
                    section.escape_ascii()
                )));
            }
            Some(section) => utf8(section, data)?.to_owned(),
            None => format!(".{prefix}.{}", self.entries[entry].name),
        };
        let is_mergeable =
            data.is_constant && data.unnamed_addr && data.linkage.is_local() && data.section.is_none();
        let is_string =
            is_mergeable && content.string_unit == Some(1) && data.align_log2 == 0 && !is_thread_local;
        self.entries[entry].kind = Kind::Data(Some((self.segments.len(), 0)));
        self.segments.push(Segment {
            entry,
            data,
            name,
            bytes: content.bytes.clone(),
            links: Vec::new(),
            is_string,
        });
        Ok(())
    }

    fn add_alias(&mut self, alias: Symbol) -> Result<()> {
        let (entry, mut symbol, mut offset) = (self.entry(alias)?, alias, 0i64);
        for _ in 0..self.module.symbols().len() {
            let Definition::Alias(next, more) = self.module.symbol(symbol).definition else { break };
            (symbol, offset) = (next, offset.wrapping_add(more));
        }
        let target = self.entry(symbol)?;
        let is_inside = (0..=self.module.symbol(symbol).size as i64).contains(&offset);
        self.entries[entry].kind = match self.entries[target].kind {
            kind @ Kind::Function { code: Some(_), .. } if offset == 0 => kind,
            Kind::Data(Some((segment, 0))) if is_inside => Kind::Data(Some((segment, offset as u32))),
            _ => {
                return Err(
                    self.entries[entry].error("is an alias of neither a function nor a part of a variable")
                );
            }
        };
        Ok(())
    }

    fn named(&mut self, name: Name) -> Result<usize> {
        match name {
            Name::Symbol(symbol) => self.entry(symbol),
            Name::Entry(entry) => Ok(entry),
        }
    }

    /// The relocation for the address of `entry`, given those for a function and for a variable.
    fn address_of(&mut self, entry: usize, addend: i64, [function, variable]: [Reloc; 2]) -> Result<Reloc> {
        match self.entries[entry].kind {
            Kind::Data(_) => Ok(variable),
            _ if addend != 0 || variable == Reloc::Offset => {
                Err(self.entries[entry].error("is a function, whose address takes no offset"))
            }
            _ => {
                self.table.get_or_insert_default().insert(entry, ());
                Ok(function)
            }
        }
    }

    /// Turns the gaps of a function that has `features` into links.
    fn link_code(&mut self, index: usize, features: Features) -> Result<()> {
        let gaps = std::mem::take(&mut self.functions[index].body.gaps);
        self.functions[index].links.reserve(gaps.len());
        for (at, gap) in gaps {
            let (reloc, target, addend) = match gap {
                Gap::Callee(name, ty) => {
                    let callee = self.named(name)?;
                    (Reloc::FunctionIndex, self.callee(callee, &ty, features)?, 0)
                }
                Gap::Address(name, addend) | Gap::Offset(name, addend) => {
                    let entry = self.named(name)?;
                    let variable = match gap {
                        Gap::Offset(..) => Reloc::Offset,
                        _ if self.entries[entry].flags.contains(Flags::TLS) => {
                            let what =
                                format!("the thread-local `@{}`", self.entries[entry].name.escape_debug());
                            features.require(Features::THREADS, what)?;
                            Reloc::TlsAddress
                        }
                        _ => Reloc::Address,
                    };
                    (self.address_of(entry, addend.into(), [Reloc::TableIndex, variable])?, entry, addend)
                }
                Gap::Global(global) => (
                    Reloc::GlobalIndex,
                    self.external(global.name(), Kind::Global(global), Flags::empty())?,
                    0,
                ),
                Gap::Type(ty) => (Reloc::TypeIndex, self.type_index(&ty) as usize, 0),
                Gap::Table(is_relocated) => {
                    self.table.get_or_insert_default();
                    if !is_relocated {
                        continue;
                    }
                    (Reloc::TableNumber, self.external(TABLE_NAME, Kind::Table, Flags::NO_STRIP)?, 0)
                }
            };
            self.functions[index].links.push(Link { at, reloc, target, addend });
        }
        Ok(())
    }

    fn link_data(&mut self, index: usize) -> Result<()> {
        let Segment { entry: owner, data, .. } = self.segments[index];
        let Definition::Data(content) = &data.definition else { return Ok(()) };
        let module = self.module;
        let number_of =
            |symbol: Symbol| (module.symbol(symbol).kind == SymbolKind::Label).then(|| label_number(symbol));
        for reloc in &content.relocs {
            let (at, size) = (reloc.offset as usize, usize::from(reloc.size));
            if let (Some(label), Some(minus)) =
                (number_of(reloc.symbol), reloc.minus.map_or(Some(0), number_of))
            {
                let number = (label - minus).wrapping_add(reloc.addend).to_le_bytes();
                self.segments[index].bytes[at..at + size].copy_from_slice(&number[..size]);
                continue;
            }
            let target = self.entry(reloc.symbol)?;
            let is_own = |minus| {
                self.by_symbol.get(&minus) == Some(&owner)
                    && matches!(self.entries[target].kind, Kind::Data(_))
            };
            let (kind, addend) = match reloc.minus {
                // The upper half of a wider place is zero.
                None if size >= 4 => (
                    self.address_of(target, reloc.addend, [Reloc::TableIndexWord, Reloc::AddressWord])?,
                    reloc.addend,
                ),
                Some(minus) if size == 4 && is_own(minus) => (Reloc::RelativeWord, reloc.addend + at as i64),
                _ => {
                    return Err(
                        self.entries[owner].error("holds an address that WebAssembly has no relocation for")
                    );
                }
            };
            self.segments[index].links.push(Link { at, reloc: kind, target, addend: addend as i32 });
        }
        Ok(())
    }
}
