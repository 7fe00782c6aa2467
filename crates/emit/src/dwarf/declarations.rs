//! The entries of what is declared: functions, namespaces, imports and the arguments of templates.

use defuse_mir::Result;
use defuse_mir::debug::{Field, Kind, Node, NodeId, Traits};
use gimli::constants as dw;
use gimli::write::{AttributeValue as Value, Expression, UnitEntryId as Id};

use super::types::tag_of;
use super::unit::Builder;

impl Builder<'_> {
    /// Fills in the entry `id` that was reserved for `source`.
    pub(super) fn fill(&mut self, source: NodeId, id: Id, parent: Option<Id>) -> Result<()> {
        if self.originals.get(&source).is_some_and(|original| original.entry == id) {
            return Ok(());
        }
        let node = self.debug.node(source)?;
        let parent = parent.map_or_else(|| self.context(&node), Ok)?;
        match node.kind {
            Kind::BasicType => self.basic_type(id, &node),
            Kind::DerivedType => self.derived_type(id, parent, &node)?,
            Kind::CompositeType => self.composite_type(id, parent, &node)?,
            Kind::FunctionType => self.function_type(id, &node)?,
            Kind::Subprogram if node.is(Traits::DEFINITION) => self.fill_original(source, id)?,
            Kind::Subprogram => {
                self.place(id, parent, dw::DW_TAG_subprogram);
                self.set_flag(id, dw::DW_AT_declaration, true);
                self.declare_function(id, &node, true)?;
            }
            Kind::GlobalVariable => self.declare_global(id, &node)?,
            Kind::Namespace => {
                self.place(id, parent, dw::DW_TAG_namespace);
                self.set_text(id, dw::DW_AT_name, node.text(Field::Name));
                self.set_flag(id, dw::DW_AT_export_symbols, node.is(Traits::TRANSPARENT));
            }
            Kind::Import => {
                self.place(id, parent, tag_of(&node, dw::DW_TAG_imported_declaration));
                self.set_basics(id, &node)?;
                self.set_link(id, dw::DW_AT_import, node.link(Field::Entity));
            }
            _ => self.place(id, self.unit.root(), dw::DW_TAG_unspecified_type),
        }
        Ok(())
    }

    /// Places the entry of the function that `node` defines, and says all of it that needs no code.
    pub(super) fn define_function(&mut self, id: Id, node: &Node<'_>) -> Result<()> {
        let declaration = node.link(Field::Declaration).filter(|_| self.is_full);
        let parent =
            if self.is_full && declaration.is_none() { self.context(node)? } else { self.unit.root() };
        self.place(id, parent, dw::DW_TAG_subprogram);
        if declaration.is_none() {
            return self.declare_function(id, node, false);
        }
        self.set_link(id, dw::DW_AT_specification, declaration);
        self.set_text(id, dw::DW_AT_linkage_name, node.text(Field::LinkageName));
        self.set_source(id, node)
    }

    fn declare_function(&mut self, id: Id, node: &Node<'_>, with_parameters: bool) -> Result<()> {
        self.set_text(id, dw::DW_AT_name, node.text(Field::Name));
        self.set_text(id, dw::DW_AT_linkage_name, node.text(Field::LinkageName));
        self.set_source(id, node)?;
        self.set_flag(id, dw::DW_AT_external, !node.is(Traits::LOCAL));
        if !self.is_full {
            return Ok(());
        }
        self.set_access(id, node);
        self.set_flag(id, dw::DW_AT_prototyped, node.is(Traits::PROTOTYPED));
        self.set_flag(id, dw::DW_AT_noreturn, node.is(Traits::NO_RETURN));
        self.set_flag(id, dw::DW_AT_main_subprogram, node.is(Traits::MAIN));
        if node.is(Traits::VIRTUAL) || node.is(Traits::PURE_VIRTUAL) {
            let kind = if node.is(Traits::PURE_VIRTUAL) {
                dw::DW_VIRTUALITY_pure_virtual
            } else {
                dw::DW_VIRTUALITY_virtual
            };
            // A debugger looks for just this form.
            let number = gimli::leb128::write::Leb128::unsigned(node.number(Field::VirtualIndex) as u64);
            let index = Expression::raw([&[dw::DW_OP_constu.0], number.bytes()].concat());
            self.set(id, dw::DW_AT_virtuality, Value::Virtuality(kind));
            self.set(id, dw::DW_AT_vtable_elem_location, Value::Exprloc(index));
            self.set_link(id, dw::DW_AT_containing_type, node.link(Field::Container));
        }
        if let Some(ty) = node.link(Field::Type) {
            self.signature(id, &self.debug.node(ty)?, with_parameters)?;
        }
        self.template_parameters(id, node.link(Field::Parameters))
    }

    /// Adds the arguments in `list`. Those of a pack stand for themselves.
    pub(super) fn template_parameters(&mut self, owner: Id, list: Option<NodeId>) -> Result<()> {
        let debug = self.debug;
        for item in debug.items(list)?.filter_map(|item| item.as_node()) {
            let node = debug.node(item)?;
            if node.number(Field::Tag) != i64::from(dw::DW_TAG_GNU_template_parameter_pack.0) {
                self.template_parameter(owner, &node)?;
                continue;
            }
            let pack = self.add(owner, dw::DW_TAG_GNU_template_parameter_pack);
            self.set_text(pack, dw::DW_AT_name, node.text(Field::Name));
            for member in debug.items(node.link(Field::Value))?.filter_map(|item| item.as_node()) {
                self.template_parameter(pack, &debug.node(member)?)?;
            }
        }
        Ok(())
    }

    fn template_parameter(&mut self, owner: Id, node: &Node<'_>) -> Result<()> {
        let plain = match node.kind {
            Kind::TemplateType => dw::DW_TAG_template_type_parameter,
            _ => dw::DW_TAG_template_value_parameter,
        };
        let id = self.add(owner, tag_of(node, plain));
        self.set_basics(id, node)?;
        self.set_text(id, dw::DW_AT_GNU_template_name, node.text(Field::Value));
        self.set_constant(id, dw::DW_AT_const_value, node.get(Field::Value), node.link(Field::Type))
    }
}
