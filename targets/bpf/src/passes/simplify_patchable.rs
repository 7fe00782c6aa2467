//! Folds CO-RE relocations into the instructions that use them.
//!
//! Needs and keeps: machine SSA, in which selection has made each load of a marker a patchable move.
//! An access at offset 0 from the sum of a base and a field's offset takes that offset for its own, if
//! the local value fits in 16 bits. A shift takes a bit-field's amount. Other users keep the move.

use defuse_mir::{Function, Inst, Module, Operand, Result, Value};
use defuse_target::Context;

use crate::insts::Opcode::{self, *};
use crate::patchable::{Patchable, kind};
use crate::peephole::made_by;

pub(super) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    if context.module.debug.source.is_none() {
        return Ok(());
    }
    for inst in func.all_insts().collect::<Vec<_>>() {
        let counter = match Opcode::of(func, inst).filter(|_| !func.is_removed(inst)) {
            Some(shift @ (Shl64 | Shr64 | Sar64 | Shl32 | Shr32 | Sar32)) => {
                fold_amount(func, context.module, inst, shift)
            }
            Some(access) => fold_offset(func, context.module, inst, access),
            None => None,
        };
        counter.inspect(|counter| context.count(counter));
    }
    Ok(())
}

/// The marker that `value` is the number of, and what that asks for.
fn patchable<'m>(func: &Function, module: &'m Module, value: Value) -> Option<(Operand, Patchable<'m>)> {
    let marker = func.input(made_by(func, value, Mov64Imm)?, 0);
    Some((marker, Patchable::of(module, func.as_symbol(marker.as_constant()?)?.0).ok()??))
}

fn remove_if_unused(func: &mut Function, value: Value) {
    if let Some(def) = func.def_inst(value).filter(|&def| func.is_dead(def)) {
        func.remove(def);
    }
}

fn fold_offset(func: &mut Function, module: &Module, inst: Inst, access: Opcode) -> Option<&'static str> {
    // The loader patches no atomic instruction, and each of those is ordered.
    let input =
        access.base_input().filter(|_| !access.desc().effects.contains(defuse_mir::Effects::ORDERED))?;
    let address = func.input(inst, input).as_value().filter(|_| func.input(inst, input + 1) == 0.into())?;
    let [a, b] = func.first_args(made_by(func, address, Add64)?);
    let (base, offset, marker) = [(a, b), (b, a)].into_iter().find_map(|(base, offset)| {
        let (marker, asked) = patchable(func, module, offset)?;
        (asked.kind == kind::FIELD_OFFSET && asked.lies_in(0..=i16::MAX.into()))
            .then_some((base, offset, marker))
    })?;
    func.set_input(inst, input, base.into());
    func.set_input(inst, input + 1, marker);
    remove_if_unused(func, address);
    remove_if_unused(func, offset);
    Some("bpf-simplify-patchable.offsets")
}

fn fold_amount(func: &mut Function, module: &Module, inst: Inst, shift: Opcode) -> Option<&'static str> {
    let amount = func.arg(inst, 1);
    let (marker, asked) = patchable(func, module, amount)?;
    // The amounts are those for 64 bits, and the verifier refuses a constant one past the width.
    let fits = matches!(asked.kind, kind::LEFT_SHIFT | kind::RIGHT_SHIFT) && asked.lies_in(0..=63);
    (fits && !shift.is_narrow_arithmetic()).then(|| {
        func.set_head(inst, shift.with_immediate());
        func.set_input(inst, 1, marker);
        remove_if_unused(func, amount);
        "bpf-simplify-patchable.shifts"
    })
}
