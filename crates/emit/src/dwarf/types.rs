//! The entries of types and of their members.

use defuse_mir::Result;
use defuse_mir::debug::{Datum, Field, Kind, Node, NodeId, Traits};
use gimli::write::{AttributeValue as Value, Expression, UnitEntryId as Id};
use gimli::{DwTag, constants as dw};

use super::unit::Builder;

/// How many typedefs and qualifiers in a row are looked through.
const MAX_ALIASES: usize = 32;

/// The tag of `node`, or `default` if it has none.
pub(super) fn tag_of(node: &Node<'_>, default: DwTag) -> DwTag {
    u16::try_from(node.number(Field::Tag)).ok().filter(|&tag| tag != 0).map_or(default, DwTag)
}

impl Builder<'_> {
    pub(super) fn basic_type(&mut self, id: Id, node: &Node<'_>) {
        let tag = tag_of(node, dw::DW_TAG_base_type);
        self.place(id, self.unit.root(), tag);
        self.set_text(id, dw::DW_AT_name, node.text(Field::Name));
        if tag == dw::DW_TAG_base_type {
            self.set_number(id, dw::DW_AT_encoding, node.number(Field::Encoding));
            self.set_size(id, node);
        }
    }

    fn set_size(&mut self, id: Id, node: &Node<'_>) {
        self.set(id, dw::DW_AT_byte_size, Value::Udata((node.number(Field::Size) as u64).div_ceil(8)));
    }

    pub(super) fn set_access(&mut self, id: Id, node: &Node<'_>) {
        let levels = [
            (Traits::PUBLIC, dw::DW_ACCESS_public),
            (Traits::PROTECTED, dw::DW_ACCESS_protected),
            (Traits::PRIVATE, dw::DW_ACCESS_private),
        ];
        if let Some(&(_, level)) = levels.iter().find(|level| node.is(level.0)) {
            self.set(id, dw::DW_AT_accessibility, Value::Accessibility(level));
        }
        self.set_flag(id, dw::DW_AT_artificial, node.is(Traits::ARTIFICIAL));
    }

    /// A pointer, a qualified type, a typedef, a member or a base.
    pub(super) fn derived_type(&mut self, id: Id, parent: Id, node: &Node<'_>) -> Result<()> {
        let tag = tag_of(node, dw::DW_TAG_typedef);
        self.place(id, parent, tag);
        if tag == dw::DW_TAG_friend {
            self.set_link(id, dw::DW_AT_friend, node.link(Field::Type));
            return Ok(());
        }
        self.set_basics(id, node)?;
        let offset = node.number(Field::Offset) as u64;
        match tag {
            _ if node.is(Traits::STATIC) => {
                self.set_flag(id, dw::DW_AT_external, true);
                self.set_flag(id, dw::DW_AT_declaration, true);
                self.set_constant(id, dw::DW_AT_const_value, node.get(Field::Extra), node.link(Field::Type))?;
            }
            // The offset is where the table of virtual functions has the distance to the base.
            dw::DW_TAG_inheritance if node.is(Traits::VIRTUAL) => {
                let mut distance = Expression::new();
                distance.op(dw::DW_OP_dup);
                distance.op_deref();
                distance.op_constu(offset);
                distance.op(dw::DW_OP_minus);
                distance.op_deref();
                distance.op(dw::DW_OP_plus);
                self.set(id, dw::DW_AT_data_member_location, Value::Exprloc(distance));
                self.set(id, dw::DW_AT_virtuality, Value::Virtuality(dw::DW_VIRTUALITY_virtual));
            }
            dw::DW_TAG_member if node.is(Traits::BIT_FIELD) => {
                self.set_number(id, dw::DW_AT_bit_size, node.number(Field::Size));
                self.set(id, dw::DW_AT_data_bit_offset, Value::Udata(offset));
            }
            dw::DW_TAG_member | dw::DW_TAG_inheritance => {
                self.set(id, dw::DW_AT_data_member_location, Value::Udata(offset / 8));
            }
            dw::DW_TAG_ptr_to_member_type => {
                self.set_link(id, dw::DW_AT_containing_type, node.link(Field::Extra));
                return Ok(());
            }
            _ => return Ok(()),
        }
        self.set_access(id, node);
        Ok(())
    }

    /// Sets `name` to `constant`, if that is a number, as the type `ty` reads its bits.
    pub(super) fn set_constant(
        &mut self,
        id: Id,
        name: gimli::DwAt,
        constant: Option<&Datum<'_>>,
        mut ty: Option<NodeId>,
    ) -> Result<()> {
        let Some(&Datum::Number(number)) = constant else { return Ok(()) };
        for _ in 0..MAX_ALIASES {
            let Some(node) = ty.map(|ty| self.debug.node(ty)).transpose()? else { break };
            ty = node.link(Field::Type);
            if node.kind == Kind::BasicType {
                let spare = 64 - node.number(Field::Size).clamp(1, 64);
                let value = match gimli::DwAte(node.number(Field::Encoding) as u8) {
                    dw::DW_ATE_signed | dw::DW_ATE_signed_char => Value::Sdata(number << spare >> spare),
                    dw::DW_ATE_boolean => Value::Udata(number as u64 & 1),
                    dw::DW_ATE_float => break,
                    _ => Value::Udata((number as u64) << spare >> spare),
                };
                self.set(id, name, value);
                break;
            }
        }
        Ok(())
    }

    /// A struct, a class, a union, an array, an enumeration, or the variants of one of Rust's.
    pub(super) fn composite_type(&mut self, id: Id, parent: Id, node: &Node<'_>) -> Result<()> {
        let (debug, tag) = (self.debug, tag_of(node, dw::DW_TAG_structure_type));
        self.place(id, parent, tag);
        let mut selector = None;
        if tag == dw::DW_TAG_variant_part {
            if let Some(member) = node.link(Field::Discriminator) {
                let (own, member) = (self.unit.reserve(), debug.node(member)?);
                self.derived_type(own, id, &member)?;
                self.set(id, dw::DW_AT_discr, Value::UnitRef(own));
                selector = member.link(Field::Type);
            }
        } else {
            self.set_basics(id, node)?;
            self.set_access(id, node);
            if !node.is(Traits::INCOMPLETE) && (tag != dw::DW_TAG_array_type || node.is(Traits::VECTOR)) {
                self.set_size(id, node);
            }
            self.set_flag(id, dw::DW_AT_declaration, node.is(Traits::INCOMPLETE));
            self.set_flag(id, dw::DW_AT_GNU_vector, node.is(Traits::VECTOR));
            self.set_flag(id, dw::DW_AT_enum_class, node.is(Traits::ENUM_CLASS));
            self.set_flag(id, dw::DW_AT_export_symbols, node.is(Traits::TRANSPARENT));
            self.set_link(id, dw::DW_AT_containing_type, node.link(Field::Container));
            let conventions = [
                (Traits::BY_VALUE, dw::DW_CC_pass_by_value),
                (Traits::BY_REFERENCE, dw::DW_CC_pass_by_reference),
            ];
            if let Some(&(_, convention)) = conventions.iter().find(|entry| node.is(entry.0)) {
                self.set(id, dw::DW_AT_calling_convention, Value::CallingConvention(convention));
            }
            self.template_parameters(id, node.link(Field::Parameters))?;
        }
        for element in debug.items(node.link(Field::Elements))?.filter_map(|item| item.as_node()) {
            let member = debug.node(element)?;
            match member.kind {
                Kind::Subrange => self.dimension(id, &member),
                Kind::Enumerator => {
                    let (own, number) = (self.add(id, dw::DW_TAG_enumerator), member.number(Field::Value));
                    self.set_text(own, dw::DW_AT_name, member.text(Field::Name));
                    let value = if member.is(Traits::UNSIGNED) {
                        Value::Udata(number as u64)
                    } else {
                        Value::Sdata(number)
                    };
                    self.set(own, dw::DW_AT_const_value, value);
                }
                // Nothing refers to these, and their order matters.
                Kind::DerivedType if !member.is(Traits::STATIC) => {
                    let (own, mut holder) = (self.unit.reserve(), id);
                    if tag == dw::DW_TAG_variant_part {
                        holder = self.add(id, dw::DW_TAG_variant);
                        self.set_constant(holder, dw::DW_AT_discr_value, member.get(Field::Extra), selector)?;
                    }
                    self.derived_type(own, holder, &member)?;
                }
                _ => _ = self.entry_in(element, Some(id)),
            }
        }
        Ok(())
    }

    fn dimension(&mut self, array: Id, node: &Node<'_>) {
        let id = self.add(array, dw::DW_TAG_subrange_type);
        let bounds = [
            (Field::LowerBound, dw::DW_AT_lower_bound),
            (Field::UpperBound, dw::DW_AT_upper_bound),
            (Field::Count, dw::DW_AT_count),
        ];
        for (field, name) in bounds {
            let value = match node.get(field) {
                Some(&Datum::Number(number)) if field == Field::Count => {
                    number.try_into().ok().map(Value::Udata)
                }
                Some(&Datum::Number(number)) => Some(Value::Sdata(number)),
                Some(Datum::Node(variable)) => self.locals.get(variable).copied().map(Value::UnitRef),
                _ => None,
            };
            value.into_iter().for_each(|value| self.set(id, name, value));
        }
    }

    pub(super) fn function_type(&mut self, id: Id, node: &Node<'_>) -> Result<()> {
        self.place(id, self.unit.root(), dw::DW_TAG_subroutine_type);
        self.set_flag(id, dw::DW_AT_prototyped, true);
        self.signature(id, node, true)
    }

    /// Gives the entry the result of the function type `node`, and if asked to, its parameters.
    pub(super) fn signature(&mut self, id: Id, node: &Node<'_>, with_parameters: bool) -> Result<()> {
        let debug = self.debug;
        let mut types = debug.items(node.link(Field::Types))?.map(|item| item.as_node());
        self.set_link(id, dw::DW_AT_type, types.next().flatten());
        self.set_number(id, dw::DW_AT_calling_convention, node.number(Field::Convention));
        for (index, ty) in types.enumerate().filter(|_| with_parameters) {
            let own =
                self.add(id, ty.map_or(dw::DW_TAG_unspecified_parameters, |_| dw::DW_TAG_formal_parameter));
            self.set_link(own, dw::DW_AT_type, ty);
            if let Some(first) = ty.filter(|_| index == 0).map(|ty| debug.node(ty)).transpose()? {
                self.set_flag(own, dw::DW_AT_artificial, first.is(Traits::ARTIFICIAL));
                if first.is(Traits::OBJECT_POINTER) {
                    self.set(id, dw::DW_AT_object_pointer, Value::UnitRef(own));
                }
            }
        }
        Ok(())
    }
}
