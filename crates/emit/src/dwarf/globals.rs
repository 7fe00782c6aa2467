//! The entries of variables with static storage.

use defuse_mir::debug::{Datum, Field, Kind, Node, NodeId, Traits};
use defuse_mir::{DebugRecord, DebugValue, HashMap, IndexMap, Module, Result, Symbol};
use gimli::write::{AttributeValue as Value, Expression, UnitEntryId as Id};
use gimli::{DwOp, constants as dw};

use super::Anchor;
use super::unit::Builder;
use crate::debug::expression::{operate, piece};

/// For each variable, the symbols that hold it or parts of it, each with its expression.
pub(super) type Homes = HashMap<NodeId, Vec<(Symbol, Option<NodeId>)>>;

pub(super) fn homes(module: &Module) -> Result<Homes> {
    let mut homes = Homes::default();
    for (symbol, data) in module.symbols() {
        let Some(id) = data.debug.filter(|_| matches!(data.definition, defuse_mir::Definition::Data(_)))
        else {
            continue;
        };
        let node = module.debug.node(id)?;
        if let Some(variable) = node.link(Field::Variable) {
            homes.entry(variable).or_default().push((symbol, node.link(Field::Expression)));
        }
    }
    Ok(homes)
}

/// Appends operations that are encoded already.
pub(super) fn append(expression: &mut Expression, bytes: &[u8]) {
    bytes.iter().for_each(|&byte| expression.op(DwOp(byte)));
}

impl Builder<'_> {
    pub(super) fn add_globals(&mut self, list: Option<NodeId>, homes: &Homes) -> Result<()> {
        let debug = self.debug;
        let mut variables: IndexMap<NodeId, Option<NodeId>> = IndexMap::default();
        for item in debug.items(list)?.filter_map(|item| item.as_node()) {
            let node = debug.node(item)?;
            variables
                .extend(node.link(Field::Variable).map(|variable| (variable, node.link(Field::Expression))));
        }
        for (variable, expression) in variables {
            let node = debug.node(variable)?;
            if node.kind != Kind::GlobalVariable {
                continue;
            }
            let id = self.unit.reserve();
            self.entries.entry(variable).or_insert(id);
            self.declare_global(id, &node)?;
            if let Some(homes) = homes.get(&variable) {
                self.locate_global(id, homes)?;
            } else if let Some(record) = self.read_expression(expression)?
                && let (&[operation, number, last], None) = (&record.expression[..], record.fragment)
                && [operation, last]
                    == [dw::DW_OP_constu, dw::DW_OP_stack_value].map(|known| u64::from(known.0))
            {
                self.set_constant(
                    id,
                    dw::DW_AT_const_value,
                    Some(&Datum::Number(number as i64)),
                    node.link(Field::Type),
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn declare_global(&mut self, id: Id, node: &Node<'_>) -> Result<()> {
        let parent = self.context(node)?;
        self.place(id, parent, dw::DW_TAG_variable);
        self.set_text(id, dw::DW_AT_linkage_name, node.text(Field::LinkageName));
        if let Some(declaration) = node.link(Field::Declaration) {
            self.set_link(id, dw::DW_AT_specification, Some(declaration));
            self.set_link(id, dw::DW_AT_type, node.link(Field::Type));
            return Ok(());
        }
        self.set_flag(id, dw::DW_AT_external, !node.is(Traits::LOCAL));
        self.set_flag(id, dw::DW_AT_declaration, !node.is(Traits::DEFINITION));
        self.set_basics(id, node)
    }

    /// The operations and the fragment of the expression `id`, unless it has an unknown operation.
    fn read_expression(&self, id: Option<NodeId>) -> Result<Option<DebugRecord>> {
        let (mut record, mut words) = (DebugRecord::new(0, 0, DebugValue::Unknown), Vec::new());
        let mut items = self.debug.items(id)?;
        while let Some(item) = items.next() {
            match (item.as_text(), &item) {
                (_, &Datum::Number(number)) => words.push(number as u64),
                (Some(b"DW_OP_LLVM_fragment"), _) => match (items.next(), items.next()) {
                    (Some(Datum::Number(offset)), Some(Datum::Number(bits))) => {
                        record.fragment = Some((offset as u32, bits as u32))
                    }
                    _ => return Ok(None),
                },
                _ => return Ok(None),
            }
        }
        record.expression = words.into();
        Ok(Some(record))
    }

    fn locate_global(&mut self, id: Id, homes: &[(Symbol, Option<NodeId>)]) -> Result<()> {
        let mut parts = Vec::new();
        for &(symbol, expression) in homes {
            parts.extend(self.read_expression(expression)?.map(|record| (symbol, record)));
        }
        parts.sort_by_key(|part| part.1.fragment);
        let (mut location, mut described) = (Expression::new(), 0);
        for (symbol, record) in parts {
            let (mut before, mut after) = (Vec::new(), Vec::new());
            let is_thread_local = self.module.symbol(symbol).thread_local.is_some();
            after.extend(is_thread_local.then_some(dw::DW_OP_form_tls_address.0));
            let (offset, bits) = record.fragment.unwrap_or((0, u32::MAX));
            if offset < described
                || operate(&mut after, record.operations(), self.module.layout.pointer.bits()).is_none()
            {
                continue;
            }
            if offset > described {
                piece(&mut before, offset - described);
            }
            if record.fragment.is_some() {
                piece(&mut after, bits);
            }
            append(&mut location, &before);
            location.op_addr(
                if is_thread_local { Anchor::ThreadOffset(symbol) } else { Anchor::Symbol(symbol) }.plus(0),
            );
            append(&mut location, &after);
            described = offset.saturating_add(bits);
        }
        if described != 0 {
            self.set(id, dw::DW_AT_location, Value::Exprloc(location));
        }
        Ok(())
    }
}
