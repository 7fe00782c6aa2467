//! Function types, as the C ABI derives them from signatures.

use std::fmt;

use defuse_mir::{AbiParam, RegClass, Signature, Type};
use defuse_target::Legality;
use smallvec::SmallVec;

use crate::regs::{self, MACHINE};

pub(crate) type Classes = SmallVec<[RegClass; 16]>;

/// The type of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct FuncType {
    pub(crate) params: Classes,
    pub(crate) results: Classes,
}

impl FuncType {
    pub(crate) fn new(params: &[RegClass], results: &[RegClass]) -> FuncType {
        FuncType { params: params.into(), results: results.into() }
    }

    /// The type of a function with `signature`, legal or not. Results that are too many go through a
    /// first parameter, and variadic arguments through a last one.
    pub(crate) fn of(signature: &Signature, legality: &Legality) -> FuncType {
        let flat = |params: &[AbiParam]| {
            params.iter().flat_map(|param| parts(param.ty, legality)).collect::<Classes>()
        };
        let fixed = signature.fixed_params.map_or(signature.params.len(), |count| count as usize);
        let mut ty = FuncType { params: flat(&signature.params[..fixed]), results: flat(&signature.returns) };
        if ty.results.len() > legality.max_results as usize {
            ty.results.clear();
            ty.params.insert(0, regs::I32);
        }
        ty.params.extend(signature.fixed_params.map(|_| regs::I32));
        ty
    }
}

/// The values as which a `ty` is passed.
fn parts(ty: Type, legality: &Legality) -> impl Iterator<Item = RegClass> + use<> {
    let (class, count) = match ty.lane() {
        _ if legality.has_register(ty) => (regs::class_of(ty), 1),
        lane if legality.has_register(lane) || lane.bits() <= 32 => (regs::class_of(lane), ty.lanes()),
        lane => (regs::I64, ty.lanes() * lane.bits().div_ceil(64)),
    };
    std::iter::repeat_n(class, count as usize)
}

/// `classes` as assembly lists them.
pub(crate) fn listed(classes: &[RegClass]) -> String {
    classes.iter().map(|&class| MACHINE.class(class).name).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for FuncType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "({}) -> ({})", listed(&self.params), listed(&self.results))
    }
}
