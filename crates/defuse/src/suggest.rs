//! What the user may have meant to type.

/// The end of a message that offers the one of `known` that is most like `typed`. It is empty if none is
/// near, or if `typed` is known.
pub(crate) fn suggestion(typed: &str, known: &[impl AsRef<str>]) -> String {
    let likeness = |name: &str| strsim::jaro_winkler(&typed.to_ascii_lowercase(), name);
    let near = known.iter().map(AsRef::as_ref).map(|name| (likeness(name), name)).filter(|it| it.0 > 0.75);
    match near.min_by(|a, b| b.0.total_cmp(&a.0)) {
        Some((_, name)) if name != typed => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}
