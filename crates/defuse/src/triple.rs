//! Choosing the target that a triple names.

use defuse_target::{Target, Triple};

use crate::Error;
use crate::suggest::suggestion;

/// Architectures that LLVM spells in a way that `target-lexicon` does not know.
const ALIASES: &[(&str, &str)] = &[
    ("thumbv7", "thumbv7a"),
    ("thumbv7l", "thumbv7a"),
    ("armv7l", "armv7"),
    // A function's features name the later version.
    ("thumbv8", "thumbv7a"),
    ("thumbv8a", "thumbv7a"),
    ("ppc64le", "powerpc64le"),
    ("bpf", "bpfel"),
];

/// llc's names for architectures, and how a triple starts that has no version of its own for each.
pub(crate) const ARCHITECTURES: &[(&str, &str)] = &[
    ("amdgcn", "amdgcn"),
    ("arm", "armv7a"),
    ("bpf", "bpfel"),
    ("bpfeb", "bpfeb"),
    ("bpfel", "bpfel"),
    ("hexagon", "hexagon"),
    ("ppc64le", "powerpc64le"),
    ("thumb", "thumbv7a"),
    ("wasm32", "wasm32"),
];

/// `triple` with the architecture that llc calls `name`.
pub(crate) fn with_architecture(triple: Option<&str>, name: &str) -> Result<String, Error> {
    let Some((_, usual)) = ARCHITECTURES.iter().find(|row| row.0 == name) else {
        let names: Vec<_> = ARCHITECTURES.iter().map(|row| row.0).collect();
        return Err(Error::Settings(format!(
            "the architecture `{}` is none of {}{}",
            name.escape_debug(),
            names.join(", "),
            suggestion(name, &names)
        )));
    };
    let triple = triple.unwrap_or_default();
    // The two instruction sets of one processor share their versions.
    let versioned = ["arm", "thumb"].into_iter().find_map(|family| triple.strip_prefix(family));
    Ok(match versioned.filter(|rest| rest.starts_with('v') && matches!(name, "arm" | "thumb")) {
        Some(rest) => format!("{name}{rest}"),
        None => format!("{usual}{}", &triple[triple.find('-').unwrap_or(triple.len())..]),
    })
}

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
