//! What the variables, aliases and functions of a module become among its symbols.

use std::fmt::Display;

use defuse_mir::{
    Attributes, Definition, Error, Initializer, Linkage, Module, Origin, Result, Symbol, SymbolData,
    SymbolKind,
};

use super::attributes::{FunctionAttributes, Prototype};
use super::constant::Const;
use super::data::Linear;
use super::intrinsic::Intrinsic;
use super::types::{Ty, Types};
use super::{Excerpt, unsupported};
use crate::limits::MAX_NESTING;

/// What a linkage keyword says of the definition that may follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Defined,
    /// There is none.
    Declared,
    /// It is a copy of one in another object.
    Copied,
    /// It is a list for the compiler.
    Appending,
}

/// What an `@` name stands for.
#[derive(Debug)]
pub(crate) struct Global {
    /// None for `llvm.used` and its like, and for intrinsics that the reader translates.
    pub(crate) symbol: Option<Symbol>,
    pub(crate) space: u8,
    pub(crate) intrinsic: Option<Intrinsic>,
    pub(crate) prototype: Option<Box<Prototype>>,
}

impl Global {
    /// Its address as a constant of type `ty`.
    pub(crate) fn address(&self, types: &Types, ty: Ty, name: &dyn Display) -> Result<Const> {
        types.expect(ty, types.pointer_in(self.space))?;
        match (self.symbol, self.intrinsic) {
            (Some(symbol), None) => Ok(Const::Address(symbol, 0)),
            _ => Err(Error::new(format!("`@{name}` has no address"))),
        }
    }
}

/// The name in the object file of what the module calls `name`.
pub(crate) fn object_name(name: &[u8]) -> Box<[u8]> {
    // This prefix says "do not mangle", and no name is.
    name.strip_prefix(b"\x01").unwrap_or(name).into()
}

/// The name in the object file of what has only a number.
pub(crate) fn numbered_name(number: u32) -> Box<[u8]> {
    format!("__unnamed_{number}").into_bytes().into()
}

/// Refuses a name that would end early in the object file.
pub(crate) fn check_object_name(name: &[u8]) -> Result<()> {
    if name.contains(&0) {
        Err(Error::new(format!("the name `{}` has a zero byte", Excerpt(name))))
    } else {
        Ok(())
    }
}

/// All of a function but its body.
pub(crate) struct FunctionHeader {
    pub(crate) data: SymbolData,
    pub(crate) presence: Presence,
    pub(crate) prototype: Prototype,
    pub(crate) attributes: FunctionAttributes,
    pub(crate) has_body: bool,
}

impl FunctionHeader {
    /// Declares the function. If it is to be compiled, also gives its symbol and what is asked of its code.
    pub(crate) fn declare(
        self,
        module: &mut Module,
        types: &Types,
        intrinsic_prefix: &str,
    ) -> Result<(Global, Option<(Symbol, Attributes)>)> {
        let FunctionHeader { mut data, presence, mut prototype, attributes, has_body } = self;
        prototype.flags = attributes.flags;
        data.lacks_prototype = attributes.lacks_prototype;
        [data.import_module, data.import_name, data.export_name] = attributes.host_names.clone();
        let intrinsic = Intrinsic::named(&data.name, intrinsic_prefix);
        let has_code = has_body && presence != Presence::Copied;
        if has_code && intrinsic.is_some() {
            return Err(Error::new("an intrinsic cannot have a body"));
        }
        if !has_body && presence != Presence::Declared && data.linkage != Linkage::External {
            return Err(Error::new("a function of this linkage needs a body"));
        }
        if intrinsic.is_none() {
            data.signature = Some(Box::new(prototype.signature(types)?));
        }
        data.definition = if has_code { Definition::Code } else { Definition::Elsewhere };
        data.comdat = data.comdat.filter(|_| has_code);
        let (space, origin) = (data.space, data.origin);
        let symbol =
            matches!(intrinsic, None | Some(Intrinsic::Target)).then(|| module.declare(data)).transpose()?;
        let code =
            has_code.then(|| attributes.for_definition()).transpose().map_err(|error| error.or_at(origin))?;
        Ok((Global { symbol, space, intrinsic, prototype: Some(Box::new(prototype)) }, symbol.zip(code)))
    }
}

/// Declares a variable or an alias, which [`define_variable`] completes.
pub(crate) fn declare_variable(module: &mut Module, data: &SymbolData, presence: Presence) -> Result<Global> {
    let is_for_compiler = data.name.starts_with(b"llvm.") && presence == Presence::Appending;
    let symbol = (!is_for_compiler).then(|| module.declare(data.clone())).transpose()?;
    Ok(Global { symbol, space: data.space, intrinsic: None, prototype: None })
}

/// Gives a variable or an alias the size and the alignment of its type `ty`.
pub(crate) fn lay_out_variable(
    types: &Types,
    name: &dyn Display,
    data: &mut SymbolData,
    ty: Ty,
    presence: Presence,
    is_alias: bool,
) -> Result<()> {
    let is_sized = presence != Presence::Declared && !is_alias;
    data.size = if is_sized { types.size(ty)? } else { types.size(ty).unwrap_or(0) };
    types.check_object_size(&format!("`@{name}`"), data.size)?;
    let alignment = types.alignment(ty);
    let align = if is_sized { alignment.preferred } else { alignment.required };
    data.align_log2 = if is_alias { 0 } else { align.trailing_zeros() as u8 };
    Ok(())
}

/// The definition of an alias of `address`.
pub(crate) fn alias_of(address: &Const) -> Result<Definition> {
    match *address {
        Const::Address(symbol, offset) => Ok(Definition::Alias(symbol, offset)),
        _ => Err(Error::new("an alias names the address of a symbol, plus a number")),
    }
}

/// Replaces what was declared of the variable or alias `symbol` by `data`.
pub(crate) fn define_variable(
    module: &mut Module,
    symbol: Symbol,
    mut data: SymbolData,
    presence: Presence,
) -> Result<()> {
    if presence == Presence::Appending {
        return Err(unsupported("`appending` linkage"));
    }
    if presence == Presence::Copied || data.section.as_deref() == Some(b"llvm.metadata") {
        (data.definition, data.linkage, data.comdat) = (Definition::Elsewhere, Linkage::External, None);
    }
    let declared = module.symbol_mut(symbol);
    (data.is_retained, data.is_used) = (declared.is_retained, declared.is_used);
    *declared = data;
    Ok(())
}

/// Makes `alias` name a definition rather than another alias.
pub(crate) fn resolve_alias(module: &mut Module, alias: Symbol) -> Result<()> {
    let (mut target, mut offset) = (alias, 0i64);
    for _ in 0..=MAX_NESTING {
        match module.symbol(target).definition {
            Definition::Alias(next, more) => (target, offset) = (next, offset.wrapping_add(more)),
            Definition::Elsewhere => break,
            _ => {
                let kind = module.symbol(target).kind;
                let data = module.symbol_mut(alias);
                data.definition = Definition::Alias(target, offset);
                data.kind = if kind == SymbolKind::Function { kind } else { data.kind };
                return Ok(());
            }
        }
    }
    let message = format!("an alias must lead to a definition, through at most {MAX_NESTING} others");
    Err(Error::at(module.symbol(alias).origin, message))
}

/// Declares the symbol of a block whose address is taken, after `number` others.
pub(crate) fn declare_label(module: &mut Module, number: usize, origin: Origin) -> Result<Symbol> {
    let mut name = format!("blockaddress.{number}");
    while module.lookup(name.as_bytes()).is_some() {
        name.push('_');
    }
    let mut data = SymbolData::new(name, SymbolKind::Label);
    (data.linkage, data.definition, data.origin) = (Linkage::Private, Definition::Code, origin);
    module.declare(data)
}

/// The content of `llvm.used`, `llvm.global_ctors` or one of their like.
pub(crate) struct CompilerList<'n> {
    name: &'n [u8],
    parts: Vec<(Ty, Linear)>,
}

impl<'n> CompilerList<'n> {
    /// The empty list called `name`, if that is one that bears on the output.
    pub(crate) fn named(name: &'n [u8]) -> Option<CompilerList<'n>> {
        matches!(name, b"llvm.used" | b"llvm.compiler.used" | b"llvm.global_ctors" | b"llvm.global_dtors")
            .then(|| CompilerList { name, parts: Vec::new() })
    }

    /// Adds the next part of the initial value.
    pub(crate) fn push(&mut self, ty: Ty, constant: &Const) {
        self.parts.extend(ty.single().map(|single| (ty, Linear::of(single, constant).unwrap_or_default())));
    }

    pub(crate) fn apply(self, module: &mut Module) -> Result<()> {
        let CompilerList { name, parts } = self;
        if name.ends_with(b".used") {
            for symbol in parts.iter().filter_map(|part| part.1.plus) {
                let data = module.symbol_mut(symbol);
                *if name == b"llvm.used" { &mut data.is_retained } else { &mut data.is_used } = true;
            }
            return Ok(());
        }
        let entries =
            if name == b"llvm.global_ctors" { &mut module.constructors } else { &mut module.destructors };
        for entry in parts.chunk_by(|_, next| matches!(next.0, Ty::Pointer(..))) {
            let [(_, priority), (_, function), key @ ..] = entry else {
                return Err(Error::new("each entry of this list has a priority and a function"));
            };
            entries.extend(function.plus.map(|function| {
                let mut initializer = Initializer::new(function, priority.addend as u32);
                initializer.key = key.first().and_then(|key| key.1.plus);
                initializer
            }));
        }
        Ok(())
    }
}
