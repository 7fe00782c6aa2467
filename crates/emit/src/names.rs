//! The names of symbols and sections in the output.

use std::borrow::Cow;
use std::fmt;

use defuse_mir::{Linkage, Module, Symbol, SymbolData};

/// The name of a symbol in an object file. That of a private one is one that assemblers keep local.
pub(crate) fn linker_name(data: &SymbolData) -> Cow<'_, [u8]> {
    // A leading 1 is LLVM's way to ask for a name exactly as it is written.
    match data.name.strip_prefix(b"\x01") {
        Some(verbatim) => verbatim.into(),
        None if data.linkage == Linkage::Private => [b".L", &*data.name].concat().into(),
        None => Cow::Borrowed(&data.name),
    }
}

/// Whether assembly text can spell `name`: a quoted name has no escape for other bytes.
pub(crate) fn is_spellable(name: &[u8]) -> bool {
    str::from_utf8(name).is_ok_and(|name| !name.contains(char::is_control))
}

/// `name` as one token of assembly text.
pub(crate) fn quoted(name: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
        let text = String::from_utf8_lossy(name);
        if name.iter().all(is_plain)
            && name != b"."
            && name.first().is_some_and(|first| !first.is_ascii_digit() && *first != b'$')
        {
            out.write_str(&text)
        } else {
            write!(out, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
        }
    })
}

/// The name of `symbol` as one token of assembly text.
pub fn symbol_name(module: &Module, symbol: Symbol) -> impl fmt::Display {
    fmt::from_fn(move |out| write!(out, "{}", quoted(&linker_name(module.symbol(symbol)))))
}

/// The label of the word that holds the address of `symbol`; see [`RelocTarget::Cell`](crate::RelocTarget::Cell).
pub(crate) fn cell_name(module: &Module, symbol: Symbol) -> impl fmt::Display {
    fmt::from_fn(move |out| write!(out, "{}", quoted(&[b".Lcell.", &*module.symbol(symbol).name].concat())))
}
