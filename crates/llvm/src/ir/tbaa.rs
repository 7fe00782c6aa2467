//! The tree of a source language's scalar types, from `!tbaa` metadata.
//!
//! Only the type of the access itself is kept, not its path through structs. That finds fewer pairs of
//! accesses distinct than LLVM does, and none that it does not.

use defuse_mir::{HashMap, TypeTag};

use super::metadata::Field;
use crate::limits::MAX_NESTING;

/// Numbers the types of one module.
#[derive(Default)]
pub(crate) struct TypeTree {
    root: Option<Vec<u8>>,
    tags: HashMap<(TypeTag, Vec<u8>), TypeTag>,
    by_node: HashMap<u32, TypeTag>,
    pub(crate) parents: Vec<TypeTag>,
}

impl TypeTree {
    /// The tag of the node `number`, if it has the form `!{!base, !access, i64 offset}`. `fields` gives
    /// the operands of any node.
    pub(crate) fn tag_of_access<'n, I: Iterator<Item = Field<'n>>>(
        &mut self,
        number: u32,
        fields: impl Fn(u32) -> I,
    ) -> TypeTag {
        let mut own = fields(number);
        let Some(Field::Node(_)) = own.next() else { return TypeTag::ANY };
        let (Some(Field::Node(access)), Some(Field::Int(_))) = (own.next(), own.next()) else {
            return TypeTag::ANY;
        };
        if let Some(&tag) = self.by_node.get(&access) {
            return tag;
        }
        let tag = type_path(access, fields).map_or(TypeTag::ANY, |path| self.tag(path.into_iter().rev()));
        self.by_node.insert(access, tag);
        tag
    }

    /// The tag of the type whose name is the last of `path`, which starts with the name of its root.
    fn tag<'n>(&mut self, mut path: impl Iterator<Item = &'n [u8]>) -> TypeTag {
        // Types under different roots may overlap, so only one root's types can be told apart.
        if path.next().is_none_or(|root| *self.root.get_or_insert_with(|| root.to_vec()) != root) {
            return TypeTag::ANY;
        }
        path.fold(TypeTag::ANY, |parent, name| {
            *self.tags.entry((parent, name.to_vec())).or_insert_with(|| {
                self.parents.push(parent);
                TypeTag(self.parents.len() as u32)
            })
        })
    }
}

/// The names of the scalar type `number` and of its ancestors.
fn type_path<'n, I: Iterator<Item = Field<'n>>>(
    mut number: u32,
    fields: impl Fn(u32) -> I,
) -> Option<Vec<&'n [u8]>> {
    let mut path = Vec::new();
    while path.len() < MAX_NESTING as usize {
        let mut fields = fields(number);
        let Field::String(name) = fields.next()? else { return None };
        path.push(name);
        match [fields.next(), fields.next(), fields.next()] {
            [None, ..] => return Some(path),
            [Some(Field::Node(parent)), None | Some(Field::Int(0)), None] => number = parent,
            _ => return None,
        }
    }
    None
}
