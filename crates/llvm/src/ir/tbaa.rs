//! The tree of a source language's scalar types, from `!tbaa` metadata.
//!
//! Only the type of the access itself is kept, not its path through structs. That finds fewer pairs of
//! accesses distinct than LLVM does, and none that it does not.

use defuse_mir::{HashMap, TypeTag};

/// Numbers the types of one module.
#[derive(Default)]
pub(crate) struct TypeTree {
    root: Option<Vec<u8>>,
    tags: HashMap<(TypeTag, Vec<u8>), TypeTag>,
    pub(crate) parents: Vec<TypeTag>,
}

impl TypeTree {
    /// The tag of the type whose name is the last of `path`, which starts with the name of its root.
    pub(crate) fn tag<'n>(&mut self, mut path: impl Iterator<Item = &'n [u8]>) -> TypeTag {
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
