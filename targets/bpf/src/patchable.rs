//! The numbers that the loader fills in (CO-RE).
//!
//! The front end asks for one with a load of a *marker*: an external variable that has a subject type,
//! and a name such as `llvm.task_struct:0:8$0:1` (type, kind, local value, access path) or
//! `llvm.btf_type_id.0$6` (kind). After selection the marker's address, as an immediate operand, stands
//! for the number. So nothing can compute with it, and each copy of its instruction gets a record.

use defuse_mir::debug::NodeId;
use defuse_mir::{Error, Function, Module, Result, Symbol, Value};

/// The kinds of relocation, by their numbers in `.BTF.ext`.
pub(crate) mod kind {
    pub(crate) const FIELD_OFFSET: u32 = 0;
    pub(crate) const LEFT_SHIFT: u32 = 4;
    pub(crate) const RIGHT_SHIFT: u32 = 5;
    pub(crate) const LOCAL_TYPE_ID: u32 = 6;
    pub(crate) const TARGET_TYPE_ID: u32 = 7;
    pub(crate) const ENUM_VALUE_EXISTS: u32 = 10;
    pub(crate) const ENUM_VALUE: u32 = 11;
    pub(crate) const TYPE_MATCHES: u32 = 12;
}

/// What a marker asks for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patchable<'m> {
    pub(crate) kind: u32,
    pub(crate) subject: NodeId,
    /// The indices that lead from the subject to the member.
    pub(crate) path: &'m str,
    /// The answer for the program's own types. A type's id has none until BTF is written.
    pub(crate) local_value: Option<i64>,
}

impl<'m> Patchable<'m> {
    /// What `symbol` asks for, if it is a marker.
    pub(crate) fn of(module: &'m Module, symbol: Symbol) -> Result<Option<Patchable<'m>>> {
        let data = module.symbol(symbol);
        if !is_marker(module, symbol) {
            return Ok(None);
        }
        let name = str::from_utf8(&data.name).ok();
        let parsed = name.zip(data.subject_type).and_then(|(name, subject)| Patchable::parse(name, subject));
        parsed.map(Some).ok_or_else(|| {
            let name = data.display_name();
            Error::new(format!(
                "`@{name}` is no CO-RE relocation: its name is malformed, or debug metadata is missing"
            ))
        })
    }

    fn parse(name: &'m str, subject: NodeId) -> Option<Patchable<'m>> {
        let (head, tail) = name.rsplit_once('$')?;
        let Some((head, value)) = head.rsplit_once(':') else {
            let kind = tail
                .parse()
                .ok()
                .filter(|kind| matches!(*kind, kind::LOCAL_TYPE_ID | kind::TARGET_TYPE_ID))?;
            return Some(Patchable { kind, subject, path: "0", local_value: None });
        };
        let kind = head.rsplit_once(':')?.1.parse().ok().filter(|&kind| kind <= kind::TYPE_MATCHES)?;
        let found =
            Patchable { kind, subject, path: tail, local_value: Some(value.parse::<i128>().ok()? as i64) };
        (found.is_wide() || found.lies_in(0..=i32::MAX.into())).then_some(found)
    }

    /// Whether the loader expects it in a 64-bit immediate.
    pub(crate) fn is_wide(&self) -> bool {
        matches!(
            self.kind,
            kind::LOCAL_TYPE_ID | kind::TARGET_TYPE_ID | kind::ENUM_VALUE_EXISTS | kind::ENUM_VALUE
        )
    }

    pub(crate) fn lies_in(&self, range: std::ops::RangeInclusive<i64>) -> bool {
        self.local_value.is_some_and(|value| range.contains(&value))
    }
}

pub(crate) fn is_marker(module: &Module, symbol: Symbol) -> bool {
    let data = module.symbol(symbol);
    !data.is_defined() && data.name.starts_with(b"llvm.") && data.name.contains(&b'$')
}

/// The marker that `address` lies in.
pub(crate) fn marker_at(module: &Module, func: &Function, address: Value) -> Option<Symbol> {
    func.as_symbol(address).map(|found| found.0).filter(|&symbol| is_marker(module, symbol))
}
