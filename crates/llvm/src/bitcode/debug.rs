//! What the records of debug metadata mean. One is decoded when it is asked for.

use std::sync::Arc;

use defuse_mir::Result;
use defuse_mir::debug::{self, Datum, Field, Kind, NodeId, Source, Traits};

use super::codes::node;
use super::metadata::{Item, Metadata, Record};
use super::stream::{missing, signed};

/// What an operand of a record is.
#[derive(Clone, Copy)]
enum Slot {
    /// Nothing that MIR keeps.
    Skip,
    Number(Field),
    /// The number of a node, a string or a constant plus one, or zero.
    Link(Field),
    /// A link if the first operand has this bit, as it has from LLVM 21 on, and a number otherwise.
    Extent(Field, u64),
    /// The flags that many kinds of node have.
    Flags,
    SubprogramFlags,
    Truth(Traits),
}

const FLAGS: [(u32, Traits); 15] = [
    (0, Traits::PRIVATE),
    (1, Traits::PROTECTED),
    (5, Traits::VIRTUAL),
    (10, Traits::OBJECT_POINTER),
    (15, Traits::TRANSPARENT),
    (22, Traits::BY_VALUE),
    (23, Traits::BY_REFERENCE),
    (2, Traits::INCOMPLETE),
    (6, Traits::ARTIFICIAL),
    (8, Traits::PROTOTYPED),
    (11, Traits::VECTOR),
    (12, Traits::STATIC),
    (19, Traits::BIT_FIELD),
    (20, Traits::NO_RETURN),
    (24, Traits::ENUM_CLASS),
];
const SUBPROGRAM_FLAGS: [(u32, Traits); 6] = [
    (0, Traits::VIRTUAL),
    (1, Traits::PURE_VIRTUAL),
    (8, Traits::MAIN),
    (2, Traits::LOCAL),
    (3, Traits::DEFINITION),
    (4, Traits::OPTIMIZED),
];

/// The kind of the records with `code`, and their operands after the first.
#[rustfmt::skip]
fn shape(code: u64) -> (Kind, &'static [Slot]) {
    use Field::*;
    use Slot::*;
    match code {
        node::TUPLE | node::DISTINCT_TUPLE => (Kind::List, &[]),
        node::EXPRESSION => (Kind::Expression, &[]),
        node::LOCATION => (Kind::Location, &[Number(Line), Number(Column), Skip, Link(InlinedAt)]),
        node::SUBRANGE => (Kind::Subrange, &[Link(Count), Link(LowerBound), Link(UpperBound)]),
        node::ENUMERATOR => (Kind::Enumerator, &[Skip, Link(Name)]),
        node::BASIC_TYPE => (Kind::BasicType, &[
            Skip, Link(Name), Extent(Size, 2), Number(Align), Number(Encoding), Flags,
        ]),
        node::FILE => (Kind::File, &[Link(Name), Link(Directory), Skip, Link(Checksum), Link(Source)]),
        node::DERIVED_TYPE => (Kind::DerivedType, &[
            Number(Tag), Link(Name), Link(File), Number(Line), Link(Scope), Link(Type), Extent(Size, 2),
            Number(Align), Extent(Offset, 2), Flags, Link(Extra), Skip, Link(Annotations),
        ]),
        node::COMPOSITE_TYPE => (Kind::CompositeType, &[
            Number(Tag), Link(Name), Link(File), Number(Line), Link(Scope), Link(Type), Extent(Size, 4),
            Number(Align), Extent(Offset, 4), Flags, Link(Elements), Skip, Link(Container),
            Link(Parameters), Skip,
            Link(Discriminator), Skip, Skip, Skip, Skip, Link(Annotations),
        ]),
        node::FUNCTION_TYPE => (Kind::FunctionType, &[Flags, Link(Types), Number(Convention)]),
        node::UNIT => (Kind::Unit, &[
            Number(Language), Link(File), Link(Producer), Truth(debug::Traits::OPTIMIZED), Skip, Skip, Skip,
            Number(Detail), Link(Enums), Link(Retained), Skip, Link(Globals), Link(Imports),
        ]),
        node::SUBPROGRAM => (Kind::Subprogram, &[
            Link(Scope), Link(Name), Link(LinkageName), Link(File), Number(Line), Link(Type), Number(ScopeLine),
            Link(Container), SubprogramFlags, Number(VirtualIndex), Flags, Link(Unit), Link(Parameters),
            Link(Declaration), Link(Retained), Skip, Skip, Link(Annotations),
        ]),
        node::LEXICAL_BLOCK => (Kind::LexicalBlock, &[Link(Scope), Link(File), Number(Line), Number(Column)]),
        node::LEXICAL_BLOCK_FILE => (Kind::LexicalBlockFile, &[Link(Scope), Link(File), Number(Discriminator)]),
        node::NAMESPACE => (Kind::Namespace, &[Link(Scope), Link(Name)]),
        node::GLOBAL_VARIABLE => (Kind::GlobalVariable, &[
            Link(Scope), Link(Name), Link(LinkageName), Link(File), Number(Line), Link(Type),
            Truth(debug::Traits::LOCAL), Truth(debug::Traits::DEFINITION), Link(Declaration), Skip, Number(Align),
            Link(Annotations),
        ]),
        node::LOCAL_VARIABLE => (Kind::LocalVariable, &[
            Link(Scope), Link(Name), Link(File), Number(Line), Link(Type), Number(Argument), Flags,
            Number(Align), Link(Annotations),
        ]),
        node::GLOBAL_EXPRESSION => (Kind::GlobalExpression, &[Link(Variable), Link(Expression)]),
        node::LABEL => (Kind::Label, &[Link(Scope), Link(Name), Link(File), Number(Line), Number(Column)]),
        node::TEMPLATE_TYPE => (Kind::TemplateType, &[Link(Name), Link(Type)]),
        node::TEMPLATE_VALUE => (Kind::TemplateValue, &[Number(Tag), Link(Name), Link(Type), Skip, Link(Value)]),
        node::IMPORT => (Kind::Import, &[Number(Tag), Link(Scope), Link(Entity), Number(Line), Link(Name), Link(File)]),
        _ => (Kind::Other, &[]),
    }
}

/// The first of LLVM's own operations in an expression, and their names.
pub(super) const FRAGMENT: u64 = 0x1000;
pub(super) const CONVERT: u64 = 0x1001;
const OWN_OPERATIONS: [&str; 8] = [
    "DW_OP_LLVM_fragment",
    "DW_OP_LLVM_convert",
    "DW_OP_LLVM_tag_offset",
    "DW_OP_LLVM_entry_value",
    "DW_OP_LLVM_implicit_pointer",
    "DW_OP_LLVM_arg",
    "DW_OP_LLVM_extract_bits_sext",
    "DW_OP_LLVM_extract_bits_zext",
];

/// The operations of the expression `record`, each with its operands.
pub(super) fn operations<'m>(record: Record<'m>) -> impl Iterator<Item = (u64, &'m [u64])> {
    let mut rest = record.operands.get(1..).unwrap_or_default();
    std::iter::from_fn(move || {
        let operation = *rest.split_off_first()?;
        let count = match operation {
            FRAGMENT | CONVERT | 0x1006 | 0x1007 | 0x92 => 2,
            0x10 | 0x11 | 0x23 | 0x70..=0x90 | 0x94 | 0x1002 | 0x1003 | 0x1005 => 1,
            _ => 0,
        };
        Some((operation, rest.split_off(..count.min(rest.len()))?))
    })
}

#[derive(Debug)]
pub(super) struct DebugNodes(pub(super) Arc<Metadata>);

impl DebugNodes {
    /// What the link `operand` of `record` leads to. A value other than a number reads as null.
    fn datum(&self, record: Record<'_>, operand: u64) -> Result<Datum<'_>> {
        let Some(number) = operand.checked_sub(1) else { return Ok(Datum::Null) };
        let index = self.0.required(record.scope, number)?;
        Ok(match &self.0.items[index as usize] {
            Item::String(range) => Datum::Text(self.0.string(range).into()),
            Item::Value(_, Some(crate::ir::metadata::Field::Int(number))) => Datum::Number(*number),
            Item::Value(..) => Datum::Null,
            Item::Node { .. } => Datum::Node(NodeId(index)),
        })
    }

    /// The field of `record` that fits no [`Slot`], if it has one.
    fn odd_field(&self, record: Record<'_>) -> Result<Option<(Field, Datum<'_>)>> {
        const BASE_TYPE: u64 = 0x24;
        let get = |index: usize| record.operands.get(index).copied().unwrap_or(0);
        Ok(match record.code {
            node::LOCATION => {
                let scope = self.0.index(record.scope, get(3)).ok_or_else(|| missing("a scope"))?;
                Some((Field::Scope, Datum::Node(NodeId(scope))))
            }
            node::BASIC_TYPE if get(1) != BASE_TYPE => Some((Field::Tag, Datum::Number(get(1) as i64))),
            node::DERIVED_TYPE => {
                get(12).checked_sub(1).map(|space| (Field::AddressSpace, Datum::Number(space as i64)))
            }
            node::ENUMERATOR => {
                let unused = if is_unsigned(record) { 0 } else { 64 - get(1).clamp(1, 64) };
                Some((Field::Value, Datum::Number((signed(get(3)) as i64) << unused >> unused)))
            }
            _ => None,
        })
    }
}

fn is_unsigned(record: Record<'_>) -> bool {
    record.code == node::ENUMERATOR && record.operands.first().is_some_and(|flags| flags & 2 != 0)
}

impl Source for DebugNodes {
    fn node(&self, id: NodeId) -> Result<debug::Node<'_>> {
        let record = self.0.record(id.0).ok_or_else(|| debug::undefined(id))?;
        let ((kind, slots), mut fields) = (shape(record.code), Vec::with_capacity(8));
        if kind == Kind::List {
            for &operand in record.operands {
                fields.push((Field::Item, self.datum(record, operand)?));
            }
        } else if kind == Kind::Expression {
            let number = |number: u64| Datum::Number(number as i64);
            for (operation, operands) in operations(record) {
                let name = (FRAGMENT..).zip(OWN_OPERATIONS).find(|own| own.0 == operation);
                fields.push((
                    Field::Item,
                    name.map_or(number(operation), |name| Datum::Text(name.1.as_bytes().into())),
                ));
                fields.extend(operands.iter().map(|&operand| (Field::Item, number(operand))));
            }
        }
        let mut traits = if is_unsigned(record) { Traits::UNSIGNED } else { Traits::empty() };
        if kind == Kind::Namespace && record.operands.first().is_some_and(|flags| flags & 2 != 0) {
            traits |= Traits::TRANSPARENT;
        }
        for (&slot, &operand) in slots.iter().zip(record.operands.iter().skip(1)).filter(|pair| *pair.1 != 0)
        {
            let set = |flags: &[(u32, Traits)]| {
                flags.iter().filter(|flag| operand >> flag.0 & 1 != 0).map(|flag| flag.1).collect()
            };
            match slot {
                Slot::Skip => {}
                Slot::Extent(field, bit) if record.operands[0] & bit != 0 => {
                    let datum = self.datum(record, operand)?;
                    fields.extend((datum != Datum::Number(0)).then_some((field, datum)));
                }
                Slot::Number(field) | Slot::Extent(field, _) => {
                    fields.push((field, Datum::Number(operand as i64)))
                }
                Slot::Link(field) => fields.push((field, self.datum(record, operand)?)),
                Slot::Flags => traits |= set(&FLAGS),
                Slot::SubprogramFlags => traits |= set(&SUBPROGRAM_FLAGS),
                Slot::Truth(truth) => traits |= truth,
            }
        }
        fields.extend(self.odd_field(record)?);
        fields.extend((!traits.is_empty()).then(|| (Field::Traits, Datum::Number(traits.bits().into()))));
        Ok(debug::Node::new(kind, fields))
    }

    fn roots(&self) -> Vec<NodeId> {
        let is_root =
            |record: Record<'_>| !matches!(shape(record.code).0, Kind::List | Kind::Expression | Kind::Other);
        (0..self.0.items.len() as u32)
            .filter(|&index| self.0.record(index).is_some_and(is_root))
            .map(NodeId)
            .collect()
    }
}
