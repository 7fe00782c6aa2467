//! Bitwise operations, shifts and bit fields.

use defuse_codegen::select::Selector;
use defuse_mir::{Inst, Op, Operand, Type, Value};

use super::int::shift_kind;
use super::{Isel, Second};
use crate::fields::{Shift, ShiftKind};
use crate::insts::{Alu, Opcode};

/// Some neighbouring bits of a value, moved to the bottom and extended.
#[derive(Clone, Copy)]
pub(super) struct Field {
    source: Value,
    low: u32,
    width: u32,
    is_signed: bool,
}

/// The lowest bit and the width of `mask`, if its set bits are neighbours.
pub(super) fn run_of_ones(mask: i32) -> Option<(u32, u32)> {
    let (low, width) = (mask.trailing_zeros(), mask.count_ones());
    (width != 0 && low + width + mask.leading_zeros() == 32).then_some((low, width))
}

impl Isel<'_> {
    /// The input and amount of `value`, if it is the shift `op` by a constant.
    fn shift_of(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let inst = self.at.func.defined_by(value, op).filter(|&inst| self.at.is_in_same_loop(inst))?;
        self.with_number(inst).map(|(source, amount)| (source, amount as u32 & 31))
    }

    /// The low `width` bits of `value`, looking through a right shift.
    fn low_bits(&self, value: Value, width: u32, is_signed: bool) -> Field {
        let shifted = self.shift_of(value, Op::LShr).or_else(|| self.shift_of(value, Op::AShr));
        let (source, low) = shifted.filter(|shift| shift.1 + width <= 32).unwrap_or((value, 0));
        Field { source, low, width, is_signed }
    }

    /// The field that the right shift `inst` and the instruction before it extract.
    pub(super) fn field_of_shift(&self, inst: Inst) -> Option<Field> {
        let op = Some(self.at.func.op(inst)).filter(|op| matches!(op, Op::LShr | Op::AShr))?;
        let (value, amount) = self.with_number(inst).filter(|shift| (1..32).contains(&shift.1))?;
        let (inner, amount) = (self.at.func.def_inst(value)?, amount as u32);
        let (source, top, low) =
            match self.at.sole_use_of(value, self.at.func.op(inner)).map(|inner| self.at.func.op(inner))? {
                Op::Shl => self.with_number(inner).and_then(|(source, left)| {
                    Some((source, 32u32.checked_sub(left as u32)?, amount.checked_sub(left as u32)?))
                })?,
                Op::And if op == Op::LShr => {
                    let (source, mask) = self.with_number(inner)?;
                    let (start, width) = run_of_ones(mask).filter(|run| run.0 <= amount)?;
                    (source, start + width, amount)
                }
                Op::SExtInReg if op == Op::AShr => {
                    (self.at.func.arg(inner, 0), self.at.func.code(inner).into(), amount)
                }
                _ => return None,
            };
        (low < top).then(|| Field { source, low, width: top - low, is_signed: op == Op::AShr })
    }

    fn extract(&mut self, field: Field) -> Value {
        let Field { source, low, width, is_signed } = field;
        if low + width == 32 {
            return self.shifted_by(source, if is_signed { ShiftKind::Asr } else { ShiftKind::Lsr }.by(low));
        }
        let source = self.reg(source).into();
        let opcode = match (low, width, is_signed) {
            (0, 8, true) => Opcode::Sxtb,
            (0, 8, false) => Opcode::Uxtb,
            (0, 16, true) => Opcode::Sxth,
            (0, 16, false) => Opcode::Uxth,
            _ => {
                let opcode = if is_signed { Opcode::Sbfx } else { Opcode::Ubfx };
                return self
                    .at
                    .machine_value(opcode, &[source, Operand::imm(low as i32), Operand::imm(width as i32)]);
            }
        };
        self.at.machine_value(opcode, &[source, 0.into()])
    }

    pub(super) fn sign_extend(&mut self, inst: Inst) -> Value {
        self.extract(self.low_bits(self.at.func.arg(inst, 0), self.at.func.code(inst).into(), true))
    }

    /// The register that the shift `inst` is by. The processor reads its low byte only.
    pub(super) fn shift_amount(&mut self, inst: Inst) -> Value {
        let amount = self.at.func.arg(inst, 1);
        let needed = if self.at.func.op(inst) == Op::Rotr { 31 } else { 255 };
        let masked = self.at.func.defined_by(amount, Op::And).and_then(|and| self.with_number(and));
        self.reg(masked.filter(|masked| masked.1 & needed == needed).map_or(amount, |masked| masked.0))
    }

    pub(super) fn shift(&mut self, inst: Inst) -> Value {
        let kind = shift_kind(self.at.func.op(inst)).expect("it is a shift");
        if let Some(field) = self.field_of_shift(inst) {
            return self.extract(field);
        }
        let Some((value, amount)) = self.with_number(inst) else {
            let (value, amount) = (self.input(inst, 0), self.shift_amount(inst));
            return self.data(Alu::Mov, value, Second::ByReg(value, amount, kind));
        };
        match (self.at.sole_use_of(value, Op::ByteSwap), kind, amount) {
            (Some(swap), ShiftKind::Asr, 16) => self.compute(Opcode::Revsh, &[self.at.func.arg(swap, 0)]),
            (Some(swap), ShiftKind::Ror, 16) => self.compute(Opcode::Rev16, &[self.at.func.arg(swap, 0)]),
            _ => self.shifted_by(value, kind.by(amount as u32 & 31)),
        }
    }

    /// What `value` is the complement of.
    fn complement_of(&self, value: Value) -> Option<Value> {
        let inst = self.at.func.defined_by(value, Op::Xor).filter(|&inst| self.at.is_in_same_loop(inst))?;
        let all_ones = if self.at.func.ty(value) == Type::I1 { None } else { Some(-1) };
        self.with_number(inst).filter(|inputs| Some(inputs.1) == all_ones).map(|inputs| inputs.0)
    }

    pub(super) fn logic(&mut self, inst: Inst) -> Value {
        let ([a, b], op) = (self.at.func.first_args(inst), self.at.func.op(inst));
        let (a, b) = if self.number(a).is_some() { (b, a) } else { (a, b) };
        if self.at.func.ty(a) == Type::I1
            && let Some(combined) = self.combined_boolean(inst)
        {
            return combined;
        }
        let (alu, inverse) = match op {
            Op::And => (Alu::And, Some(Alu::Bic)),
            Op::Or => (Alu::Orr, self.features.thumb.then_some(Alu::Orn)),
            _ => (Alu::Eor, None),
        };
        if let Some(number) = self.number(b) {
            return self.logic_with_number(alu, inverse, a, number);
        }
        for (first, second) in [(a, b), (b, a)] {
            if let Some(inserted) = (op == Op::Or).then(|| self.insert_field(first, second)).flatten() {
                return inserted;
            }
            if let (Some(inverse), Some(source)) = (inverse, self.complement_of(second)) {
                let second = self.shifted(source);
                return self.data(inverse, first, second);
            }
        }
        self.either_shifted(alu, alu, a, b)
    }

    fn logic_with_number(&mut self, alu: Alu, inverse: Option<Alu>, value: Value, number: i32) -> Value {
        if alu == Alu::Eor && number == -1 {
            let second = self.shifted_by_constant(value);
            return self.data(Alu::Mvn, value, second);
        }
        if let (Alu::And, Some((0, width))) = (alu, run_of_ones(number)) {
            let field = self.low_bits(value, width, false);
            if field.low != 0
                || width == 8
                || !self.features.is_immediate(number) && !self.features.is_immediate(!number)
            {
                return self.extract(field);
            }
        }
        match (inverse, run_of_ones(!number)) {
            _ if self.features.is_immediate(number) => self.data(alu, value, Second::Imm(number)),
            (Some(inverse), _) if self.features.is_immediate(!number) => {
                self.data(inverse, value, Second::Imm(!number))
            }
            (Some(Alu::Bic), Some((low, width))) => {
                let inputs = [self.reg(value).into(), Operand::imm(low as i32), Operand::imm(width as i32)];
                self.at.machine_value(Opcode::Bfc, &inputs)
            }
            (Some(inverse), _) if !self.features.is_movable(number) && self.features.is_movable(!number) => {
                let second = Second::Reg(self.integer(!number), Shift::NONE);
                self.data(inverse, value, second)
            }
            _ => {
                let (constant, second) = (self.integer(number), self.shifted(value));
                self.data(alu, constant, second)
            }
        }
    }

    /// `kept | inserted` as `bfi`, if the first has a run of bits cleared and the second has only those.
    fn insert_field(&mut self, kept: Value, inserted: Value) -> Option<Value> {
        let (base, mask) = self.with_number(self.at.sole_use_of(kept, Op::And)?)?;
        let (low, width) = run_of_ones(!mask)?;
        let masked = |value, mask| {
            self.with_number(self.at.func.defined_by(value, Op::And)?)
                .filter(|and| and.1 == mask)
                .map(|and| and.0)
        };
        let raised = |value| {
            if low == 0 {
                Some(value)
            } else {
                self.shift_of(value, Op::Shl).filter(|shift| shift.1 == low).map(|shift| shift.0)
            }
        };
        let source = masked(inserted, !mask)
            .and_then(raised)
            .or_else(|| masked(raised(inserted)?, (!mask as u32 >> low) as i32))?;
        let inputs = [
            self.reg(base).into(),
            self.reg(source).into(),
            Operand::imm(low as i32),
            Operand::imm(width as i32),
        ];
        Some(self.at.machine_value(Opcode::Bfi, &inputs))
    }
}
