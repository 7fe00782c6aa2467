//! Debug records of values whose types have no register.

use defuse_mir::{DebugValue, Function, Type, Value};
use defuse_target::Legality;

use super::Legalizer;
use super::forms::Forms;

/// Makes unknown the records that would see what a register holds above a narrow value.
pub(super) fn prepare(func: &mut Function, legal: &Legality) {
    func.retain_debug_records(|func, record| {
        if let DebugValue::Value(value) = record.value {
            let ty = func.ty(value);
            let is_narrow = !ty.bits().is_multiple_of(legal.word().bits()) && !record.is_address;
            if ty == Type::I1 || is_narrow && !record.ignores_bits_above(ty.bits()) {
                record.value = DebugValue::Unknown;
            }
        }
        true
    });
}

impl Legalizer<'_> {
    /// Makes the records of values that have a form name the legal values of that.
    pub(super) fn lower_debug_records(&mut self) {
        let (forms, is_reversed) = (&*self.forms, self.big_endian);
        self.func.split_debug_records(|func, value, parts| {
            if !forms.parts(value).is_empty() {
                gather(func, forms, value, (0, func.ty(value).bits()), parts);
            }
            if is_reversed && parts.len() > 1 {
                parts.clear();
            }
        });
    }
}

/// Lists the legal values that hold `value`, which stands for `bits` bits from `offset` on.
fn gather(
    func: &Function,
    forms: &Forms,
    value: Value,
    (offset, bits): (u32, u32),
    out: &mut Vec<(Value, u32, u32)>,
) {
    let (ty, parts) = (func.ty(value), forms.parts(value));
    let Some(&first) = parts.first() else { return out.push((value, offset, bits)) };
    let step = func.ty(first).bits();
    if step >= ty.bits() {
        return gather(func, forms, first, (offset, bits), out);
    }
    for (&part, start) in parts.iter().zip((0..bits).step_by(step as usize)) {
        gather(func, forms, part, (offset + start, step.min(bits - start)), out);
    }
}
