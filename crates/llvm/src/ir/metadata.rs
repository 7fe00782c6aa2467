//! The tuples of metadata that bear on code.

use defuse_mir::Result;

use super::body::Weights;
use super::unsupported;

/// One operand of a tuple.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Field<'a> {
    Node(u32),
    /// In text, as it is written, escapes and all.
    String(&'a [u8]),
    Int(i64),
    Single(f32),
}

/// The branch weights in the `!prof` node that has `fields`.
pub(crate) fn branch_weights<'a>(mut fields: impl Iterator<Item = Field<'a>>) -> Weights {
    if !matches!(fields.next(), Some(Field::String(b"branch_weights"))) {
        return Weights::new();
    }
    // Weights are unsigned, but are printed as signed 32-bit numbers.
    let unsigned = |weight: i64| u64::try_from(weight).unwrap_or(u64::from(weight as u32));
    fields
        .filter_map(|field| if let Field::Int(weight) = field { Some(unsigned(weight)) } else { None })
        .collect()
}

/// The name and the value of the module flag that has `fields`, if it is a number.
pub(crate) fn module_flag<'a>(mut fields: impl Iterator<Item = Field<'a>>) -> Option<(String, i64)> {
    match (fields.nth(1)?, fields.next()?) {
        (Field::String(name), Field::Int(number)) => {
            Some((String::from_utf8_lossy(name).into_owned(), number))
        }
        _ => None,
    }
}

/// Refuses the module's list of nodes called `name`, if its content would be missing from the output.
pub(crate) fn check_list_name(name: &[u8]) -> Result<()> {
    if name.ends_with(b".custom_sections") {
        return Err(unsupported(format_args!("the metadata `!{}`", name.escape_ascii())));
    }
    Ok(())
}
