//! Variables, aliases, comdats and the headers of functions.
//!
//! Initial values may name any symbol, so all are declared before the first such value is read.

use defuse_mir::{
    Comdat, ComdatData, Definition, Error, HashMap, Linkage, Result, Symbol, SymbolData, SymbolKind,
    TlsModel, Visibility,
};

use super::cursor::{Cursor, Name};
use super::outline::GlobalEntry;
use super::{BodyEntry, Parser, Reader, at};
use crate::ir::attributes::{FunctionAttributes, Param, Prototype};
use crate::ir::data::DataWriter;
use crate::ir::symbols::{self, CompilerList, FunctionHeader, Global, Presence};
use crate::ir::types::Ty;

type Comdats<'a> = HashMap<Name<'a>, Comdat>;

/// A variable or an alias of which the part before the initial value has been read.
struct Pending<'a> {
    name: Name<'a>,
    data: SymbolData,
    presence: Presence,
    is_alias: bool,
    ty: Ty,
    rest: usize,
}

/// The name in the object file of what the text calls `name`.
fn object_name(name: &Name<'_>) -> Box<[u8]> {
    match name {
        Name::Number(number) => symbols::numbered_name(*number),
        Name::Text(text) => symbols::object_name(text),
    }
}

impl<'a> Reader<'a> {
    pub(super) fn read_globals(&mut self, comdat_places: &[usize], entries: &[GlobalEntry]) -> Result<()> {
        let mut comdats = Comdats::default();
        for &place in comdat_places {
            let mut parser = self.parser(place);
            let origin = parser.origin();
            let (name, data) = parser.comdat()?;
            if comdats.insert(name.clone(), self.module.comdats.push(data)).is_some() {
                return Err(Error::at(origin, format!("`${name}` is defined twice")));
            }
        }
        self.globals.reserve(entries.len());
        let mut pending = Vec::new();
        for entry in entries {
            let origin = defuse_mir::Origin::at(entry.range.start);
            if self.text[entry.range.start] == b'@' {
                let variable = self.parser(entry.range.start).variable_head().map_err(at(origin))?;
                let global = symbols::declare_variable(&mut self.module, &variable.data, variable.presence)?;
                let symbol = global.symbol;
                self.add_global(variable.name.clone(), global).map_err(at(origin))?;
                pending.push((symbol, variable));
            } else {
                self.declare_function(entry, &comdats).map_err(at(origin))?;
            }
        }
        self.declare_labels(entries)?;
        let (mut aliases, mut room) = (Vec::new(), crate::limits::MAX_INITIALIZED_BYTES);
        for (symbol, variable) in pending {
            let origin = variable.data.origin;
            aliases.extend(symbol.filter(|_| variable.is_alias));
            match symbol {
                Some(symbol) => self.define(symbol, variable, &comdats, &mut room),
                None => self.read_compiler_list(&variable),
            }
            .map_err(at(origin))?;
        }
        aliases.into_iter().try_for_each(|alias| symbols::resolve_alias(&mut self.module, alias))
    }

    fn add_global(&mut self, name: Name<'a>, global: Global) -> Result<()> {
        match self.globals.entry(name) {
            std::collections::hash_map::Entry::Occupied(entry) => {
                Err(Error::new(format!("`@{}` is defined twice", entry.key())))
            }
            vacant => {
                vacant.or_insert(global);
                Ok(())
            }
        }
    }

    fn declare_function(&mut self, entry: &GlobalEntry, comdats: &Comdats<'a>) -> Result<()> {
        let mut parser = self.parser(entry.range.start);
        parser.word();
        let mut data = SymbolData::new("", SymbolKind::Function);
        parser.symbol_attachments(&mut data)?;
        let presence = parser.symbol_prefix(&mut data)?;
        let mut prototype = Prototype { conv: parser.calling_convention()?, ..Prototype::default() };
        prototype.result = Param { attributes: parser.param_attributes()?, ty: parser.ty()? };
        let name = parser.symbol_name(&mut data)?;
        let params = parser.parameters(&mut prototype)?;
        let (attributes, personality) = parser.function_suffix(&name, &mut data, comdats)?;
        match entry.body {
            Some(body) if parser.position() != body => return Err(parser.expected("`{`")),
            Some(_) => {}
            None => parser.expect_entity_end()?,
        }
        let result = prototype.result.ty;
        let header = FunctionHeader { data, presence, prototype, attributes, has_body: entry.body.is_some() };
        let (global, code) = header.declare(&mut self.module, &self.types, &self.intrinsic_prefix)?;
        if let Some(((symbol, attributes), body)) = code.zip(entry.body) {
            let range = body..entry.range.end;
            self.bodies.push(BodyEntry {
                symbol,
                range,
                params,
                result,
                attributes,
                personality,
                labels: Vec::new(),
            });
        }
        self.add_global(name, global)
    }

    /// Declares a symbol for each block that a `blockaddress` names, since reading a body cannot.
    fn declare_labels(&mut self, entries: &[GlobalEntry]) -> Result<()> {
        let finder = memchr::memmem::Finder::new("blockaddress");
        for entry in entries.iter().filter(|entry| finder.find(&self.text[entry.range.clone()]).is_some()) {
            let mut cursor = Cursor::new(self.text, entry.range.start);
            while cursor.position() < entry.range.end {
                let origin = cursor.origin();
                if !cursor.eat_word("blockaddress") {
                    cursor.skip_token()?;
                } else if let Ok((function, block)) = cursor.block_address_operands() {
                    self.declare_label(&function, block, origin)?;
                }
            }
        }
        Ok(())
    }

    fn declare_label(
        &mut self,
        function: &Name<'a>,
        block: Name<'a>,
        origin: defuse_mir::Origin,
    ) -> Result<()> {
        let Some(owner) = self.globals.get(function).and_then(|global| global.symbol) else { return Ok(()) };
        let Ok(body) = self.bodies.binary_search_by_key(&owner, |body| body.symbol) else { return Ok(()) };
        if self.labels.contains_key(&(owner, block.clone())) {
            return Ok(());
        }
        let label = symbols::declare_label(&mut self.module, self.labels.len(), origin)?;
        self.bodies[body].labels.push((block.clone(), label));
        self.labels.insert((owner, block), label);
        Ok(())
    }

    fn define(
        &mut self,
        symbol: Symbol,
        variable: Pending<'a>,
        comdats: &Comdats<'a>,
        room: &mut u64,
    ) -> Result<()> {
        let Pending { name, mut data, presence, is_alias, ty, rest } = variable;
        let types = &self.types;
        let mut parser = self.parser(rest);
        symbols::lay_out_variable(types, &name, &mut data, ty, presence, is_alias)?;
        if is_alias {
            data.definition = parser.aliasee()?;
        } else if presence != Presence::Declared {
            let mut writer = DataWriter::new(types, room);
            parser.constant_parts(ty, 0, &mut |ty, offset, constant| writer.write(ty, offset, &constant))?;
            data.definition = Definition::Data(writer.finish(ty));
        }
        while parser.eat(b',') {
            if !parser.symbol_property(&name, &mut data, comdats)? {
                return Err(parser.expected("a property of a variable"));
            }
        }
        parser.function_attributes(&mut FunctionAttributes::default())?;
        parser.expect_entity_end()?;
        symbols::define_variable(&mut self.module, symbol, data, presence)
    }

    /// Reads `llvm.used`, `llvm.global_ctors` or one of their like.
    fn read_compiler_list(&mut self, list: &Pending<'a>) -> Result<()> {
        let Some(mut entries) = CompilerList::named(&list.data.name) else { return Ok(()) };
        self.parser(list.rest).constant_parts(list.ty, 0, &mut |ty, _, constant| {
            entries.push(ty, &constant);
            Ok(())
        })?;
        entries.apply(&mut self.module)
    }
}

impl<'a> Parser<'a, '_> {
    fn comdat(&mut self) -> Result<(Name<'a>, ComdatData)> {
        let start = self.cursor;
        let name = self.name(b'$')?;
        let mut data = ComdatData::new(object_name(&name));
        start.check_object_name(&data.name)?;
        self.expect(b'=')?;
        self.expect_word("comdat")?;
        data.deduplicate = !self.eat_word("nodeduplicate");
        if data.deduplicate {
            self.expect_word("any")?;
        }
        self.expect_entity_end().map(|()| (name, data))
    }

    fn symbol_name(&mut self, data: &mut SymbolData) -> Result<Name<'a>> {
        let start = self.cursor;
        let name = self.name(b'@')?;
        (data.name, data.origin) = (object_name(&name), start.origin());
        if data.name.is_empty() {
            return Err(start.error("a name cannot be empty"));
        }
        start.check_object_name(&data.name).map(|()| name)
    }

    /// The linkage, visibility and their like, which may come before a symbol's type.
    fn symbol_prefix(&mut self, data: &mut SymbolData) -> Result<Presence> {
        let mut presence = Presence::Defined;
        loop {
            let start = self.cursor;
            match self.word() {
                b"external" => presence = Presence::Declared,
                b"extern_weak" => (presence, data.linkage) = (Presence::Declared, Linkage::Weak),
                b"available_externally" => presence = Presence::Copied,
                b"appending" => presence = Presence::Appending,
                b"dso_local" => data.dso_local = true,
                b"unnamed_addr" => data.unnamed_addr = true,
                b"dso_preemptable" | b"local_unnamed_addr" | b"dllimport" | b"dllexport" => {}
                b"thread_local" => data.thread_local = Some(self.tls_model()?),
                word => {
                    let word = str::from_utf8(word).unwrap_or_default();
                    match (Linkage::from_name(word), Visibility::from_name(word)) {
                        (Some(linkage), _) => data.linkage = linkage,
                        (_, Some(visibility)) => data.visibility = visibility,
                        _ => {
                            self.cursor = start;
                            return Ok(presence);
                        }
                    }
                }
            }
        }
    }

    fn tls_model(&mut self) -> Result<TlsModel> {
        if !self.eat(b'(') {
            return Ok(TlsModel::GeneralDynamic);
        }
        let model = self.keyword(|word| TlsModel::from_name(str::from_utf8(word).ok()?));
        let model = model.ok_or_else(|| self.expected("a model of thread-local storage"))?;
        self.expect(b')').map(|()| model)
    }

    fn variable_head(&mut self) -> Result<Pending<'a>> {
        let mut data = SymbolData::new("", SymbolKind::Variable);
        let name = self.symbol_name(&mut data)?;
        self.expect(b'=')?;
        let presence = self.symbol_prefix(&mut data)?;
        data.space = self.address_space()?.unwrap_or(0);
        let is_set_outside = self.eat_word("externally_initialized");
        let start = self.cursor;
        let keyword = self.word();
        match keyword {
            b"global" | b"alias" => {}
            b"constant" => data.is_constant = !is_set_outside,
            b"ifunc" => return Err(start.unsupported_token()),
            _ => return Err(start.expected("`global`, `constant` or `alias`")),
        }
        let (ty, is_alias) = (self.ty()?, keyword == b"alias");
        if is_alias {
            self.expect(b',')?;
            if self.peek_word() == b"ptr"
                && let Ok(Ty::Pointer(_, space)) = self.reader.parser(self.position()).ty()
            {
                data.space = space;
            }
        }
        Ok(Pending { name, data, presence, is_alias, ty, rest: self.position() })
    }

    fn aliasee(&mut self) -> Result<Definition> {
        let origin = self.origin();
        let is_untyped =
            matches!(self.peek_word(), b"getelementptr" | b"bitcast" | b"inttoptr" | b"addrspacecast");
        let ty = if is_untyped { self.reader.types.pointer } else { self.ty()? };
        symbols::alias_of(&self.constant(ty)?).map_err(at(origin))
    }

    /// Reads a property that both variables and functions may have, and says whether there was one.
    fn symbol_property(
        &mut self,
        name: &Name<'a>,
        data: &mut SymbolData,
        comdats: &Comdats<'a>,
    ) -> Result<bool> {
        let start = self.cursor;
        match self.word() {
            b"align" => data.align_log2 = self.alignment()?,
            b"section" => {
                let section = self.string()?;
                start.check_object_name(&section)?;
                data.section = (!section.is_empty()).then(|| section.into());
            }
            b"comdat" => {
                let mut name = name.clone();
                if self.eat(b'(') {
                    name = self.name(b'$')?;
                    self.expect(b')')?;
                }
                let comdat = comdats
                    .get(&name)
                    .ok_or_else(|| start.error(format!("use of undefined comdat `${name}`")))?;
                data.comdat = Some(*comdat);
            }
            b"partition" | b"code_model" => drop(self.raw_string()?),
            b"no_sanitize_address"
            | b"no_sanitize_hwaddress"
            | b"sanitize_address_dyninit"
            | b"sanitize_memtag" => {}
            b"" if self.peek() == b'!' => self.symbol_attachments(data)?,
            _ => self.cursor = start,
        }
        Ok(self.position() != start.position())
    }

    /// Reads the parameters into `prototype`, and returns their types and names.
    fn parameters(&mut self, prototype: &mut Prototype) -> Result<Vec<(Ty, Option<Name<'a>>)>> {
        let mut names = Vec::new();
        self.expect(b'(')?;
        while self.has_item(names.is_empty(), b')')? {
            if self.eat_word("...") {
                prototype.fixed_params = Some(names.len());
                self.expect(b')')?;
                break;
            }
            let ty = self.ty()?;
            prototype.params.push(Param { ty, attributes: self.param_attributes()? });
            names.push((ty, (self.peek() == b'%').then(|| self.name(b'%')).transpose()?));
        }
        Ok(names)
    }

    /// What comes between a function's parameters and its body. The personality may name a later symbol, so
    /// only its place is noted.
    fn function_suffix(
        &mut self,
        name: &Name<'a>,
        data: &mut SymbolData,
        comdats: &Comdats<'a>,
    ) -> Result<(FunctionAttributes, Option<usize>)> {
        let mut personality = None;
        data.unnamed_addr = self.eat_word("unnamed_addr");
        self.eat_word("local_unnamed_addr");
        data.space = self.address_space()?.unwrap_or(0);
        let mut attributes = FunctionAttributes::default();
        loop {
            self.function_attributes(&mut attributes)?;
            if matches!(self.peek_word(), b"gc" | b"prefix" | b"prologue") {
                return Err(self.unsupported_token());
            }
            if self.eat_word("personality") {
                personality = Some(self.position());
                self.ty()?;
                let is_name = self.peek() == b'@';
                self.skip_item()?;
                if (is_name && self.peek() == b'"') || self.peek() == b'(' {
                    self.skip_item()?;
                }
            } else if !self.symbol_property(name, data, comdats)? {
                data.align_log2 = data.align_log2.max(attributes.align_log2);
                return Ok((attributes, personality));
            }
        }
    }
}
