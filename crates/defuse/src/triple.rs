//! Choosing the target that a triple names.

use defuse_target::{Target, Triple};

use crate::Error;

/// Architectures that LLVM spells in a way that `target-lexicon` does not know.
const ALIASES: &[(&str, &str)] = &[
    ("thumbv7", "thumbv7a"),
    ("thumbv7l", "thumbv7a"),
    ("armv7l", "armv7"),
    ("ppc64le", "powerpc64le"),
    ("bpf", "bpfel"),
];

/// The first of `targets` that accepts the triple `text`.
pub(crate) fn select<'t>(
    targets: &[&'t dyn Target],
    text: Option<&str>,
) -> Result<(&'t dyn Target, Triple), Error> {
    let refuse = |problem: String| {
        let names: Vec<_> = targets.iter().map(|target| target.name()).collect();
        Error::Settings(format!("{problem}; the targets are: {}", names.join(", ")))
    };
    let text = text.ok_or_else(|| refuse("the input has no target triple, and none was given".into()))?;
    let (architecture, rest) = text.split_at(text.find('-').unwrap_or(text.len()));
    let architecture =
        ALIASES.iter().find(|alias| alias.0 == architecture).map_or(architecture, |alias| alias.1);
    let shown = text.escape_debug();
    let triple: Triple = format!("{architecture}{rest}")
        .parse()
        .map_err(|_| refuse(format!("the triple `{shown}` is unknown")))?;
    match targets.iter().find(|target| target.accepts(&triple)) {
        Some(&target) => Ok((target, triple)),
        None => Err(refuse(format!("no target accepts the triple `{shown}`"))),
    }
}
