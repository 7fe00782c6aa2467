//! Variables, aliases, comdats and the headers of functions.
//!
//! Initial values may name any symbol, so all are declared before the first such value is read.

use defuse_mir::{
    Comdat, ComdatData, Definition, Error, HashMap, Initializer, Linkage, Result, Symbol, SymbolData,
    SymbolKind, TlsModel, Visibility,
};

use super::cursor::{Cursor, Name};
use super::outline::GlobalEntry;
use super::{BodyEntry, Global, Parser, Reader, at};
use crate::ir::attributes::{FunctionAttributes, Param, Prototype};
use crate::ir::constant::Const;
use crate::ir::data::{DataWriter, Linear};
use crate::ir::intrinsic::Intrinsic;
use crate::ir::types::Ty;
use crate::ir::unsupported;
use crate::limits::MAX_NESTING;

type Comdats<'a> = HashMap<Name<'a>, Comdat>;

/// What a linkage keyword says of the definition that may follow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Defined,
    /// There is none.
    Declared,
    /// It is a copy of one in another object.
    Copied,
    /// It is a list for the compiler.
    Appending,
}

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
        Name::Number(number) => format!("__unnamed_{number}").into_bytes().into(),
        // This prefix says "do not mangle", and no name is.
        Name::Text(text) => text.strip_prefix(b"\x01").unwrap_or(text).into(),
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
                let is_for_compiler =
                    variable.data.name.starts_with(b"llvm.") && variable.presence == Presence::Appending;
                let symbol =
                    (!is_for_compiler).then(|| self.module.declare(variable.data.clone())).transpose()?;
                let global = Global { symbol, space: variable.data.space, intrinsic: None, prototype: None };
                self.add_global(variable.name.clone(), global).map_err(at(origin))?;
                pending.push((symbol, variable));
            } else {
                self.declare_function(entry, &comdats).map_err(at(origin))?;
            }
        }
        self.declare_labels(entries)?;
        let mut aliases = Vec::new();
        for (symbol, variable) in pending {
            let origin = variable.data.origin;
            aliases.extend(symbol.filter(|_| variable.is_alias));
            match symbol {
                Some(symbol) => self.define(symbol, variable, &comdats),
                None => self.read_compiler_list(&variable),
            }
            .map_err(at(origin))?;
        }
        aliases.into_iter().try_for_each(|alias| self.resolve_alias(alias))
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
        let attributes = parser.function_suffix(&name, &mut data, comdats)?;
        match entry.body {
            Some(body) if parser.position() != body => return Err(parser.expected("`{`")),
            Some(_) => {}
            None => parser.expect_entity_end()?,
        }
        prototype.flags = attributes.flags;
        data.lacks_prototype = attributes.lacks_prototype;
        [data.import_module, data.import_name, data.export_name] = attributes.host_names.clone();
        let intrinsic = Intrinsic::named(&data.name, &self.intrinsic_prefix);
        let has_code = entry.body.is_some() && presence != Presence::Copied;
        if has_code && intrinsic.is_some() {
            return Err(Error::new("an intrinsic cannot have a body"));
        }
        if entry.body.is_none() && presence != Presence::Declared && data.linkage != Linkage::External {
            return Err(Error::new("a function of this linkage needs a body"));
        }
        if intrinsic.is_none() {
            data.signature = Some(Box::new(prototype.signature(&self.types)?));
        }
        data.definition = if has_code { Definition::Code } else { Definition::Elsewhere };
        data.comdat = data.comdat.filter(|_| has_code);
        let (space, result, origin) = (data.space, prototype.result.ty, data.origin);
        let symbol = matches!(intrinsic, None | Some(Intrinsic::Target))
            .then(|| self.module.declare(data))
            .transpose()?;
        if let Some((symbol, body)) = symbol.zip(entry.body).filter(|_| has_code) {
            let attributes = attributes.for_definition().map_err(at(origin))?;
            let range = body..entry.range.end;
            self.bodies.push(BodyEntry { symbol, range, params, result, attributes, labels: Vec::new() });
        }
        self.add_global(name, Global { symbol, space, intrinsic, prototype: Some(Box::new(prototype)) })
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
        let mut name = format!("blockaddress.{}", self.labels.len());
        while self.module.lookup(name.as_bytes()).is_some() {
            name.push('_');
        }
        let mut data = SymbolData::new(name, SymbolKind::Label);
        (data.linkage, data.definition, data.origin) = (Linkage::Private, Definition::Code, origin);
        let label = self.module.declare(data)?;
        self.bodies[body].labels.push((block.clone(), label));
        self.labels.insert((owner, block), label);
        Ok(())
    }

    fn define(&mut self, symbol: Symbol, variable: Pending<'a>, comdats: &Comdats<'a>) -> Result<()> {
        let Pending { name, mut data, presence, is_alias, ty, rest } = variable;
        let types = &self.types;
        let mut parser = self.parser(rest);
        let is_sized = presence != Presence::Declared && !is_alias;
        data.size = if is_sized { types.size(ty)? } else { types.size(ty).unwrap_or(0) };
        types.check_object_size(&format!("`@{name}`"), data.size)?;
        let alignment = types.alignment(ty);
        let align = if is_sized { alignment.preferred } else { alignment.required };
        data.align_log2 = if is_alias { 0 } else { align.trailing_zeros() as u8 };
        if is_alias {
            data.definition = parser.aliasee()?;
        } else if presence != Presence::Declared {
            let mut writer = DataWriter::new(types);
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
        if presence == Presence::Appending {
            return Err(unsupported("`appending` linkage"));
        }
        if presence == Presence::Copied || data.section.as_deref() == Some(b"llvm.metadata") {
            (data.definition, data.linkage, data.comdat) = (Definition::Elsewhere, Linkage::External, None);
        }
        let declared = self.module.symbol_mut(symbol);
        (data.is_retained, data.is_used) = (declared.is_retained, declared.is_used);
        *declared = data;
        Ok(())
    }

    /// Reads `llvm.used`, `llvm.global_ctors` or one of their like.
    fn read_compiler_list(&mut self, list: &Pending<'a>) -> Result<()> {
        let name = &*list.data.name;
        if !matches!(name, b"llvm.used" | b"llvm.compiler.used" | b"llvm.global_ctors" | b"llvm.global_dtors")
        {
            return Ok(());
        }
        let mut parts = Vec::new();
        self.parser(list.rest).constant_parts(list.ty, 0, &mut |ty, _, constant| {
            parts.extend(ty.single().map(|single| (ty, Linear::of(single, &constant).unwrap_or_default())));
            Ok(())
        })?;
        if name.ends_with(b".used") {
            for symbol in parts.iter().filter_map(|part| part.1.plus) {
                let data = self.module.symbol_mut(symbol);
                *if name == b"llvm.used" { &mut data.is_retained } else { &mut data.is_used } = true;
            }
            return Ok(());
        }
        let module = &mut self.module;
        let entries =
            if name == b"llvm.global_ctors" { &mut module.constructors } else { &mut module.destructors };
        for entry in parts.chunk_by(|_, next| matches!(next.0, Ty::Pointer(..))) {
            let [(_, priority), (_, function), key @ ..] = entry else {
                return Err(Error::new("each entry of this list has a priority and a function"));
            };
            entries.extend(function.plus.map(|function| {
                let mut initializer = Initializer::new(function, priority.addend as u32);
                initializer.key = key.first().and_then(|key| key.1.plus);
                initializer
            }));
        }
        Ok(())
    }

    /// Makes `alias` name a definition rather than another alias.
    fn resolve_alias(&mut self, alias: Symbol) -> Result<()> {
        let (mut target, mut offset) = (alias, 0i64);
        for _ in 0..=MAX_NESTING {
            match self.module.symbol(target).definition {
                Definition::Alias(next, more) => (target, offset) = (next, offset.wrapping_add(more)),
                Definition::Elsewhere => break,
                _ => {
                    let kind = self.module.symbol(target).kind;
                    let data = self.module.symbol_mut(alias);
                    data.definition = Definition::Alias(target, offset);
                    data.kind = if kind == SymbolKind::Function { kind } else { data.kind };
                    return Ok(());
                }
            }
        }
        let message = format!("an alias must lead to a definition, through at most {MAX_NESTING} others");
        Err(Error::at(self.module.symbol(alias).origin, message))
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
        match self.constant(ty)? {
            Const::Address(symbol, offset) => Ok(Definition::Alias(symbol, offset)),
            _ => Err(Error::at(origin, "an alias names the address of a symbol, plus a number")),
        }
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

    /// What comes between a function's parameters and its body.
    fn function_suffix(
        &mut self,
        name: &Name<'a>,
        data: &mut SymbolData,
        comdats: &Comdats<'a>,
    ) -> Result<FunctionAttributes> {
        data.unnamed_addr = self.eat_word("unnamed_addr");
        self.eat_word("local_unnamed_addr");
        data.space = self.address_space()?.unwrap_or(0);
        let mut attributes = FunctionAttributes::default();
        loop {
            self.function_attributes(&mut attributes)?;
            if matches!(self.peek_word(), b"gc" | b"prefix" | b"prologue") {
                return Err(self.unsupported_token());
            }
            // A personality matters only to `invoke`, which is refused.
            if self.eat_word("personality") {
                self.ty()?;
                let is_name = self.peek() == b'@';
                self.skip_item()?;
                if (is_name && self.peek() == b'"') || self.peek() == b'(' {
                    self.skip_item()?;
                }
            } else if !self.symbol_property(name, data, comdats)? {
                data.align_log2 = data.align_log2.max(attributes.align_log2);
                return Ok(attributes);
            }
        }
    }
}
