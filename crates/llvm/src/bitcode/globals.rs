//! Variables, aliases, comdats and the headers of functions.

use defuse_mir::{
    CallConv, Comdat, ComdatData, Definition, Linkage, Origin, Result, Symbol, SymbolData, SymbolKind,
    TlsModel, Visibility,
};

use super::codes::{constant, module};
use super::constants::{Constant, Form, Resolver};
use super::outline::{Header, Named};
use super::stream::{corrupt, item};
use super::types::address_space;
use super::{BodyEntry, Reader};
use crate::ir::attributes::{Param, ParamAttributes, Prototype};
use crate::ir::data::DataWriter;
use crate::ir::symbols::{self, CompilerList, FunctionHeader, Global, Presence};
use crate::ir::{Excerpt, unsupported};
use crate::limits::{MAX_INITIAL_PARTS, MAX_INITIALIZED_BYTES};

/// Where a kind of record has the properties that symbols share. All start with their type, and have
/// their linkage fourth.
struct Places {
    align: usize,
    section: usize,
    visibility: usize,
    thread_local: usize,
    unnamed_addr: usize,
    comdat: usize,
    dso_local: usize,
}

/// The place of a property that a kind of record lacks.
const NONE: usize = usize::MAX;
#[rustfmt::skip]
const OF_VARIABLE: Places = Places { align: 4, section: 5, visibility: 6, thread_local: 7, unnamed_addr: 8, comdat: 11, dso_local: 13 };
#[rustfmt::skip]
const OF_FUNCTION: Places = Places { align: 5, section: 6, visibility: 7, thread_local: NONE, unnamed_addr: 9, comdat: 12, dso_local: 15 };
#[rustfmt::skip]
const OF_ALIAS: Places = Places { align: NONE, section: NONE, visibility: 4, thread_local: 6, unnamed_addr: 7, comdat: NONE, dso_local: 8 };

/// A variable or an alias that has yet to get its value.
pub(super) struct Pending<'n> {
    record: &'n Named<'n>,
    symbol: Option<Symbol>,
    data: SymbolData,
    presence: Presence,
}

/// The alignment that is encoded as its logarithm plus one, or as zero if there is none.
#[inline]
pub(super) fn alignment(encoded: u64) -> Result<Option<u8>> {
    if encoded > 33 { Err(corrupt("an alignment is invalid")) } else { Ok((encoded as u8).checked_sub(1)) }
}

/// The item with the number `number`, where they count from 1.
fn optional<'t, T>(items: &'t [T], number: u64, what: &str) -> Result<Option<&'t T>> {
    number.checked_sub(1).map(|index| item(items, index, what)).transpose()
}

impl Named<'_> {
    pub(super) fn is_function_with_body(&self) -> bool {
        self.code == module::FUNCTION && self.get(2) == 0
    }

    fn places(&self) -> &'static Places {
        match self.code {
            module::VARIABLE => &OF_VARIABLE,
            module::FUNCTION => &OF_FUNCTION,
            _ => &OF_ALIAS,
        }
    }

    /// What any kind of symbol has. `unnamed` counts those that have no name.
    fn symbol_data(
        &self,
        header: &Header<'_>,
        comdats: &[Option<Comdat>],
        unnamed: &mut u32,
    ) -> Result<(SymbolData, Presence)> {
        let name = match self.name {
            [] => symbols::numbered_name(std::mem::replace(unnamed, *unnamed + 1)),
            name => symbols::object_name(name),
        };
        symbols::check_object_name(&name)?;
        let (places, is_function) = (self.places(), self.code == module::FUNCTION);
        let mut data =
            SymbolData::new(name, if is_function { SymbolKind::Function } else { SymbolKind::Variable });
        let presence;
        (data.linkage, presence) = match self.get(3) {
            0 if self.code == module::VARIABLE && self.get(2) == 0 => (Linkage::External, Presence::Declared),
            0 => (Linkage::External, Presence::Defined),
            2 => (Linkage::External, Presence::Appending),
            3 => (Linkage::Internal, Presence::Defined),
            7 => (Linkage::Weak, Presence::Declared),
            8 => (Linkage::Common, Presence::Defined),
            9 => (Linkage::Private, Presence::Defined),
            12 => (Linkage::External, Presence::Copied),
            16 => (Linkage::Weak, Presence::Defined),
            17 => (Linkage::WeakOdr, Presence::Defined),
            18 => (Linkage::LinkOnce, Presence::Defined),
            19 => (Linkage::LinkOnceOdr, Presence::Defined),
            _ => return Err(corrupt("a linkage is unknown")),
        };
        let visibilities = [Visibility::Default, Visibility::Hidden, Visibility::Protected];
        let models =
            [TlsModel::GeneralDynamic, TlsModel::LocalDynamic, TlsModel::InitialExec, TlsModel::LocalExec];
        data.visibility = *item(&visibilities, self.get(places.visibility), "a visibility")?;
        data.thread_local = optional(&models, self.get(places.thread_local), "a model of storage")?.copied();
        data.unnamed_addr = self.get(places.unnamed_addr) == 1;
        // Text leaves this out where the linkage or the visibility implies it.
        let is_weak_reference = data.linkage == Linkage::Weak && presence == Presence::Declared;
        let is_implied =
            data.linkage.is_local() || (data.visibility != Visibility::Default && !is_weak_reference);
        data.dso_local = self.get(places.dso_local) != 0 && !is_implied;
        data.comdat = optional(comdats, self.get(places.comdat), "a comdat")?.copied().flatten();
        if let Some(section) = optional(&header.sections, self.get(places.section), "a section")? {
            symbols::check_object_name(section)?;
            data.section = (!section.is_empty()).then(|| section[..].into());
        }
        data.origin = self.origin;
        Ok((data, presence))
    }
}

impl<'a> Reader<'a> {
    /// Declares all symbols in the order of the text: variables, aliases, functions.
    pub(super) fn declare_symbols<'n>(
        &mut self,
        header: &Header<'_>,
        records: &'n [Named<'a>],
        intrinsic_prefix: &str,
    ) -> Result<Vec<Pending<'n>>> {
        let comdats = self.declare_comdats(header, records)?;
        let (mut pending, mut unnamed) = (Vec::new(), 0);
        let undeclared = || Global { symbol: None, space: 0, intrinsic: None, prototype: None };
        self.globals = records.iter().map(|record| (undeclared(), record.name)).collect();
        for code in [module::VARIABLE, module::ALIAS, module::FUNCTION] {
            for (index, record) in records.iter().enumerate().filter(|entry| entry.1.code == code) {
                let mut declare = || {
                    let (mut data, presence) = record.symbol_data(header, &comdats, &mut unnamed)?;
                    if code == module::FUNCTION {
                        return self.declare_function(record, data, presence, intrinsic_prefix);
                    }
                    let (flags, is_variable) = (record.get(1), code == module::VARIABLE);
                    let is_set_outside = record.get(9) != 0;
                    data.space = address_space(if is_variable { flags >> 2 } else { flags })?;
                    data.is_constant = is_variable && flags & 1 != 0 && !is_set_outside;
                    let global = symbols::declare_variable(&mut self.module, &data, presence)?;
                    pending.push(Pending { record, symbol: global.symbol, data, presence });
                    Ok(global)
                };
                let global = declare().map_err(|error| error.or_at(record.origin))?;
                self.globals[index].0 = global;
            }
        }
        Ok(pending)
    }

    /// Declares the comdats in the order of the text, which is that of their use by functions and then
    /// by variables.
    fn declare_comdats(&mut self, header: &Header<'_>, records: &[Named<'_>]) -> Result<Vec<Option<Comdat>>> {
        let mut comdats = vec![None; header.comdats.len()];
        let of_kind = |code| records.iter().filter(move |record| record.code == code);
        for user in of_kind(module::FUNCTION).chain(of_kind(module::VARIABLE)) {
            let number = user.get(user.places().comdat);
            let Some(record) = optional(&header.comdats, number, "a comdat")? else { continue };
            if let entry @ None = &mut comdats[number as usize - 1] {
                let mut data = ComdatData::new(symbols::object_name(record.name));
                symbols::check_object_name(&data.name)?;
                let kinds = ["any", "exactmatch", "largest", "nodeduplicate", "samesize"];
                data.deduplicate = match *item(&kinds, record.get(0).wrapping_sub(1), "a kind of comdat")? {
                    "any" => true,
                    "nodeduplicate" => false,
                    kind => return Err(unsupported(format_args!("`{kind}`")).or_at(user.origin)),
                };
                *entry = Some(self.module.comdats.push(data));
            }
        }
        Ok(comdats)
    }

    fn declare_function(
        &mut self,
        record: &Named<'_>,
        mut data: SymbolData,
        presence: Presence,
        intrinsic_prefix: &str,
    ) -> Result<Global> {
        let refused = [(8, "`gc`"), (13, "`prefix`"), (10, "`prologue`")];
        if let Some((_, name)) = refused.into_iter().find(|&(place, _)| record.get(place) != 0) {
            return Err(unsupported(name));
        }
        let (ty, param) = (record.get(0), |ty| Param { ty, attributes: ParamAttributes::default() });
        let (function_type, result) = self.type_table.function(ty)?;
        let mut prototype = Prototype {
            result: param(result),
            params: function_type.params.iter().copied().map(param).collect(),
            fixed_params: function_type.is_variadic.then_some(function_type.params.len()),
            conv: CallConv(record.get(1) as u16),
            ..Prototype::default()
        };
        let attributes = self.attributes.apply(record.get(4), &mut prototype)?.cloned().unwrap_or_default();
        data.align_log2 = alignment(record.get(OF_FUNCTION.align))?.unwrap_or(0);
        data.space = address_space(record.get(16))?;
        let header =
            FunctionHeader { data, presence, prototype, attributes, has_body: record.body.is_some() };
        let (global, code) = header.declare(&mut self.module, &self.types, intrinsic_prefix)?;
        if let Some(((symbol, attributes), span)) = code.zip(record.body) {
            let (constants, nodes, locations, labels) = Default::default();
            self.bodies.push(BodyEntry {
                symbol,
                span,
                ty,
                attributes,
                personality: record.get(14).checked_sub(1),
                constants,
                nodes,
                locations,
                labels,
            });
        }
        Ok(global)
    }

    /// Declares a symbol for each block that a constant of the body at `index` names, or of the module.
    pub(super) fn declare_labels(&mut self, index: Option<usize>, origin: Origin) -> Result<()> {
        let operands = |constant: &Constant| match constant.form {
            Form::Record(constant::BLOCK_ADDRESS, ref operands) => {
                let &[_, function, block] = operands.first_chunk()?;
                Some((item(&self.globals, function, "").ok()?.0.symbol?, block))
            }
            _ => None,
        };
        let constants = index.map_or(&self.constants, |index| &self.bodies[index].constants);
        for (owner, block) in constants.iter().filter_map(operands).collect::<Vec<_>>() {
            if let Ok(body) = self.bodies.binary_search_by_key(&owner, |body| body.symbol)
                && !self.labels.contains_key(&(owner, block))
            {
                let label = symbols::declare_label(&mut self.module, self.labels.len(), origin)?;
                self.bodies[body].labels.push((block, label));
                self.labels.insert((owner, block), label);
            }
        }
        Ok(())
    }

    pub(super) fn define_variables(&mut self, variables: Vec<Pending<'_>>) -> Result<()> {
        let mut budget = MAX_INITIAL_PARTS + self.stream.bytes.len() as u64 * 8;
        let (mut aliases, mut room) = (Vec::new(), MAX_INITIALIZED_BYTES);
        for variable in variables {
            let origin = variable.data.origin;
            aliases.extend(variable.symbol.filter(|_| variable.record.code == module::ALIAS));
            self.define(variable, &mut budget, &mut room).map_err(|error| error.or_at(origin))?;
        }
        aliases.into_iter().try_for_each(|alias| symbols::resolve_alias(&mut self.module, alias))
    }

    fn define(&mut self, variable: Pending<'_>, budget: &mut u64, room: &mut u64) -> Result<()> {
        let Pending { record, symbol, mut data, presence } = variable;
        let (types, ty) = (&self.types, self.type_table.get(record.get(0))?);
        let (is_alias, initial) = (record.code == module::ALIAS, record.get(2).wrapping_sub(1));
        let mut resolver = Resolver::new(self, 0, &[], budget);
        let Some(symbol) = symbol else {
            let Some(mut list) = CompilerList::named(&data.name) else { return Ok(()) };
            resolver.parts(initial, ty, 0, &mut |ty, _, constant| {
                list.push(ty, &constant);
                Ok(())
            })?;
            return list.apply(&mut self.module);
        };
        symbols::lay_out_variable(types, &Excerpt(record.name), &mut data, ty, presence, is_alias)?;
        if is_alias {
            data.definition =
                symbols::alias_of(&resolver.constant(record.get(2), types.pointer_in(data.space))?)?;
        } else if presence != Presence::Declared {
            let mut writer = DataWriter::new(types, room);
            resolver
                .parts(initial, ty, 0, &mut |ty, offset, constant| writer.write(ty, offset, &constant))?;
            data.definition = Definition::Data(writer.finish(ty));
        }
        data.align_log2 = alignment(record.get(record.places().align))?.unwrap_or(data.align_log2);
        symbols::define_variable(&mut self.module, symbol, data, presence)
    }
}
