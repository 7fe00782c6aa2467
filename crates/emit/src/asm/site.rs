//! What a target is told when it encodes one statement.

use defuse_mir::Module;

use super::{Expression, Fields, Resolved};
use crate::{Addresses, Label, RelocTarget};

/// An instruction's fields, and where it is.
pub struct Site<'a> {
    /// The module.
    pub module: &'a Module,
    /// The instruction's offset from a place that is aligned to at least 4 bytes.
    pub at: u32,
    /// The size that it has had so far. It may not get shorter.
    pub size: u32,
    pub(super) fields: &'a Fields,
    pub(super) labels: &'a Addresses,
}

/// An address that only the linker knows.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reference {
    /// What it is the address of.
    pub target: RelocTarget,
    /// What is added.
    pub addend: i64,
    /// Whether the address of the statement is subtracted.
    pub is_relative: bool,
}

impl Site<'_> {
    fn field(&self, name: &str) -> Option<&Expression> {
        self.fields.iter().find(|field| field.0 == name).map(|field| &field.1)
    }

    pub(super) fn evaluate(&self, value: &Expression) -> Option<Resolved> {
        value.evaluate(|label| self.labels.of(Label(label)))
    }

    /// Whether the statement has the field `name`.
    pub fn has(&self, name: &str) -> bool {
        self.field(name).is_some()
    }

    /// The names of its fields.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.fields.iter().map(|field| field.0)
    }

    /// The field `name`, if it is a number.
    pub fn number(&self, name: &str) -> Option<i64> {
        if let Resolved::Number(number) = self.evaluate(self.field(name)?)? { Some(number) } else { None }
    }

    /// The same, or `default` if there is no such field.
    pub fn number_or(&self, name: &str, default: i64) -> Option<i64> {
        if self.has(name) { self.number(name) } else { Some(default) }
    }

    /// How far the field `name` is from the statement, if it is a place in the same code.
    pub fn distance(&self, name: &str) -> Option<i64> {
        let Resolved::Place(place) = self.evaluate(self.field(name)?)? else { return None };
        place.checked_sub(self.at.into())
    }

    /// The same for a branch, which is the linker's business if it goes to a function or a global label.
    pub fn branch_distance(&self, name: &str) -> Option<i64> {
        self.distance(name).filter(|_| self.field(name).is_some_and(|field| !field.is_linked()))
    }

    /// The field `name`, if it is an address.
    pub fn reference(&self, name: &str) -> Option<Reference> {
        self.reference_to(self.field(name)?)
    }

    pub(super) fn reference_to(&self, value: &Expression) -> Option<Reference> {
        let (target, addend, is_relative) = match self.evaluate(value)? {
            Resolved::Number(_) => return None,
            Resolved::Address(symbol, addend) => (RelocTarget::Symbol(symbol), addend, false),
            Resolved::Distance(symbol, addend) => {
                (RelocTarget::Symbol(symbol), addend.wrapping_add(self.at.into()), true)
            }
            Resolved::Place(place) => match value.by_symbols(|label| self.labels.of(Label(label)))? {
                Resolved::Address(symbol, addend) => (RelocTarget::Symbol(symbol), addend, false),
                _ => (RelocTarget::Function, place, false),
            },
        };
        Some(Reference { target, addend, is_relative })
    }
}
