//! Where the Procedure Call Standard for the Arm Architecture puts arguments and results.

use defuse_mir::{AbiParam, CallConv, Error, ParamRole, Reg, Result, Signature};
use smallvec::SmallVec;

use crate::features::Features;
use crate::regs;

/// The convention that passes floats in core registers, whatever the platform's is.
pub(crate) const BASE_STANDARD: CallConv = CallConv(67);
const VFP_VARIANT: CallConv = CallConv(68);

/// Where one parameter or result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// In this register.
    Reg(Reg),
    /// In words, of which the first `regs` are in the core registers from number `first` on, and the
    /// rest on the stack from `offset` on.
    Words { first: u16, regs: u16, offset: u32 },
}

/// The places of a list of parameters or results.
#[derive(Debug, Default)]
pub(crate) struct Assignment {
    pub(crate) places: SmallVec<[Place; 8]>,
    /// The number of the first core register that is still free.
    pub(crate) next_core: u16,
    pub(crate) stack_bytes: u32,
    /// One bit for each `s` register that is taken.
    used_singles: u32,
}

/// Whether `signature` passes floats in floating-point registers.
pub(crate) fn uses_vfp(features: &Features, signature: &Signature) -> Result<bool> {
    let is_hard = match signature.conv {
        CallConv::C | CallConv::FAST | CallConv::COLD => features.hard_float,
        BASE_STANDARD => false,
        VFP_VARIANT => true,
        CallConv(other) => {
            return Err(Error::new(format!("calling convention {other} is not supported on ARM")));
        }
    };
    Ok(is_hard && signature.fixed_params.is_none())
}

/// The size of a parameter in its place, in words.
pub(crate) fn words(param: &AbiParam) -> u32 {
    match param.role {
        ParamRole::ByValue(bytes) => bytes.div_ceil(4),
        _ => param.ty.bytes().div_ceil(4),
    }
}

impl Assignment {
    pub(crate) fn new(params: &[AbiParam], uses_vfp: bool) -> Assignment {
        let mut assignment = Assignment::default();
        let mut rest = params;
        while let Some(first) = rest.first() {
            let (unit, later) = rest.split_at(usize::from(first.unit_len).clamp(1, rest.len()));
            rest = later;
            if first.role == ParamRole::Nest {
                assignment.places.push(Place::Reg(regs::IP));
            } else if !uses_vfp || first.ty.is_int() {
                assignment.in_core(unit);
            } else if first.is_aggregate && unit.len() <= 4 {
                assignment.in_vfp(unit);
            } else {
                unit.chunks(1).for_each(|alone| assignment.in_vfp(alone));
            }
        }
        assignment
    }

    /// Takes the first run of free registers, which may lie in a gap that alignment left.
    fn in_vfp(&mut self, unit: &[AbiParam]) {
        let size = words(&unit[0]);
        let total = size * unit.len() as u32;
        let run = (1u32 << total) - 1;
        let Some(start) =
            (0..=16 - total).step_by(size as usize).find(|start| self.used_singles >> start & run == 0)
        else {
            self.used_singles = u32::MAX;
            self.stack_bytes = self.stack_bytes.next_multiple_of((4 * size).min(8));
            return unit.iter().for_each(|member| self.take_words(member, 0));
        };
        self.used_singles |= run << start;
        let view = [regs::s, regs::d, regs::q][size.ilog2() as usize];
        self.places
            .extend((0..unit.len() as u32).map(|member| Place::Reg(view((start / size + member) as u16))));
    }

    fn in_core(&mut self, unit: &[AbiParam]) {
        let is_double_aligned = unit[0].align_log2 >= 3;
        if is_double_aligned {
            self.next_core = self.next_core.next_multiple_of(2);
        }
        // A unit is split between registers and stack only if it is the first thing on the stack.
        let total = unit.iter().fold(0u32, |total, member| total.saturating_add(words(member)));
        if total > u32::from(4 - self.next_core) && self.stack_bytes != 0 {
            self.next_core = 4;
        }
        if is_double_aligned && self.next_core == 4 {
            self.stack_bytes = self.stack_bytes.next_multiple_of(8);
        }
        for member in unit {
            self.take_words(member, words(member).min(u32::from(4 - self.next_core)) as u16);
        }
    }

    fn take_words(&mut self, param: &AbiParam, regs: u16) {
        self.places.push(Place::Words { first: self.next_core, regs, offset: self.stack_bytes });
        self.next_core += regs;
        self.stack_bytes =
            self.stack_bytes.saturating_add((words(param) - u32::from(regs)).saturating_mul(4)).min(1 << 31);
    }
}
