//! Where the 64-bit ELF V2 ABI puts arguments and results.
//!
//! Every parameter has a place in the parameter save area. The area's first eight doublewords travel
//! in `r3` to `r10`, except where a float or a vector has a register of its own.

use defuse_mir::{AbiParam, Definition, Error, Linkage, ParamRole, Reg, Result, Signature, SymbolData, Type};
use smallvec::SmallVec;

use crate::regs::{f, r, v};

/// The bytes at the bottom of every frame: the back chain, and the saved conditions, link and TOC pointer.
pub(crate) const HEADER_BYTES: u32 = 32;
pub(crate) const CONDITION_SAVE: i32 = 8;
pub(crate) const LINK_SAVE: i32 = 16;
pub(crate) const TOC_SAVE: i32 = 24;
/// The bytes of the parameter save area that general registers stand for.
pub(crate) const REGISTER_BYTES: u32 = 64;

/// Where one parameter is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// Its own register, if it is a float, a vector or a static chain and has one.
    pub(crate) reg: Option<Reg>,
    /// Its bytes in the parameter save area.
    pub(crate) offset: u32,
    pub(crate) size: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Assignment {
    pub(crate) places: SmallVec<[Place; 8]>,
    /// The end of the last parameter.
    pub(crate) bytes: u32,
    /// Whether the caller provides the area.
    pub(crate) has_area: bool,
}

/// The general register for the doubleword of the area that holds `offset`.
pub(crate) fn general_register(offset: u32) -> Option<Reg> {
    (offset < REGISTER_BYTES).then(|| r(3 + offset as u16 / 8))
}

/// Whether values of `ty` go in vector registers.
pub(crate) fn is_vector(ty: Type) -> bool {
    ty.bits() == 128
}

impl Assignment {
    pub(crate) fn new(signature: &Signature) -> Result<Assignment> {
        if !signature.conv.is_plain() {
            return Err(Error::new(format!(
                "calling convention {} is not supported on PowerPC",
                signature.conv.0
            )));
        }
        let mut assignment =
            Assignment { has_area: signature.fixed_params.is_some(), ..Assignment::default() };
        let (mut floats, mut vectors) = ((1..14).map(f), (2..14).map(v));
        for unit in signature.params.chunk_by(|_, next| next.unit_len == 0) {
            let first = &unit[0];
            // A pair of doubles that is one number has the alignment of its halves here.
            let is_overaligned = first.align_log2 >= 4
                && (matches!(first.role, ParamRole::ByValue(_)) || first.is_aggregate && first.ty.is_int());
            let mut offset = assignment.bytes.next_multiple_of(if is_overaligned { 16 } else { 8 });
            for param in unit {
                let (reg, size, align) = match param.role {
                    ParamRole::Nest => (Some(r(11)), 0, 1),
                    ParamRole::ByValue(bytes) => (None, bytes, 8),
                    _ if param.ty.is_int() => (None, 8, 8),
                    _ if is_vector(param.ty) => (vectors.next(), 16, 16),
                    _ => (floats.next(), param.ty.bytes(), param.ty.bytes()),
                };
                offset = offset.next_multiple_of(align);
                assignment.places.push(Place { reg, offset, size });
                offset = offset.saturating_add(size).min(1 << 31);
                assignment.has_area |= reg.is_none() && offset > REGISTER_BYTES;
            }
            assignment.bytes = offset.next_multiple_of(8);
        }
        Ok(assignment)
    }
}

/// The registers of `results`.
pub(crate) fn result_registers(results: &[AbiParam]) -> Result<SmallVec<[Reg; 4]>> {
    let (mut general, mut floats, mut vectors) = ((3..11).map(r), (1..9).map(f), (2..10).map(v));
    let regs = results.iter().map(|result| match result.ty {
        ty if ty.is_int() => general.next(),
        ty if is_vector(ty) => vectors.next(),
        _ => floats.next(),
    });
    regs.collect::<Option<_>>()
        .ok_or_else(|| Error::new("these results do not fit the registers that PowerPC returns values in"))
}

/// Whether the function `declared` is known to have this module's TOC pointer, and to keep it.
pub(crate) fn shares_toc(declared: &SymbolData) -> bool {
    declared.definition == Definition::Code
        && declared.binds_locally()
        && (declared.linkage.is_local() || declared.linkage == Linkage::External)
        && declared.comdat.is_none()
}
