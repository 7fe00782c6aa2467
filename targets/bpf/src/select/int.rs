//! Arithmetic, conversions and branches.

use defuse_codegen::select::Selector;
use defuse_mir::{Error, Inst, IntCond, Op, Result, Type, Value};

use super::Isel;
use crate::insts::Opcode::{self, *};

impl Isel<'_> {
    pub(super) fn binary(&mut self, inst: Inst) -> Result<Value> {
        let func = &*self.at.func;
        let (op, [mut a, mut b], ty) = (func.op(inst), func.first_args(inst), func.ty(func.result(inst)));
        if op.is_commutative() && func.as_bits(a).is_some() {
            (a, b) = (b, a);
        }
        let is_narrow = ty == Type::I32;
        let opcode = match op {
            Op::SDiv | Op::SRem if !self.features.is_v4() => {
                return Err(Error::new("signed division needs `-mcpu=v4`: make the operands unsigned"));
            }
            Op::Add => Add64,
            Op::Sub => Sub64,
            Op::Mul => Mul64,
            Op::UDiv => Div64,
            Op::URem => Mod64,
            Op::SDiv => SDiv64,
            Op::SRem => SMod64,
            Op::And => And64,
            // The verifier allows no `or` of an address.
            Op::Or if self.sets_only_alignment_bits(a, b) => Add64,
            Op::Or => Or64,
            Op::Xor => Xor64,
            Op::Shl => Shl64,
            Op::LShr => Shr64,
            _ => Sar64,
        }
        .sized(is_narrow);
        Ok(match (op, self.at.func.as_bits(b)) {
            (Op::Sub, None) if self.number(a) == Some(0) => self.compute(Neg64.sized(is_narrow), &[b]),
            // Nor a subtraction from an address on the stack.
            (Op::Sub, Some(bits)) => {
                let negative = self.at.func.int(ty, bits.wrapping_neg() as i64);
                self.arithmetic(Add64.sized(is_narrow), a, negative)
            }
            (Op::And, Some(0xffff_ffff)) => self.zero_extend(a),
            (Op::And, Some(mask @ 0x8000_0000..0xffff_ffff)) if self.features.alu32 => {
                self.with_imm(And32Imm, a, mask as i32)
            }
            (Op::LShr, Some(by))
                if let Some(swap) = self.at.sole_use_of(a, Op::ByteSwap)
                    && let Some(kept @ (16 | 32)) = u64::from(ty.bits()).checked_sub(by) =>
            {
                self.swap_bytes(self.at.func.arg(swap, 0), kept as u32)
            }
            // These two have any result, but the verifier refuses them as they are.
            (Op::Shl | Op::LShr | Op::AShr, Some(by)) => {
                self.with_imm(opcode.with_immediate(), a, (by % u64::from(ty.bits())) as i32)
            }
            (Op::UDiv | Op::URem | Op::SDiv | Op::SRem, Some(0)) => self.reg(b),
            _ => self.arithmetic(opcode, a, b),
        })
    }

    fn sets_only_alignment_bits(&self, address: Value, bits: Value) -> bool {
        let func = &self.at.func;
        func.as_slot(address).zip(func.as_bits(bits)).is_some_and(|((slot, offset), bits)| {
            bits < 1 << func.frame.slots[slot].align_log2.min(3) && bits & offset as u64 == 0
        })
    }

    /// The low `bits` bits of `value` with their bytes reversed, and zeros above.
    pub(super) fn swap_bytes(&mut self, value: Value, bits: u32) -> Value {
        let opcodes = match (self.features.is_v4(), self.at.module.layout.big_endian) {
            (true, _) => [Bswap16, Bswap32, Bswap64],
            (_, true) => [Le16, Le32, Le64],
            (_, false) => [Be16, Be32, Be64],
        };
        self.compute(opcodes[bits.ilog2() as usize - 4], &[value])
    }

    /// The low 32 bits of `value`, with zeros above.
    pub(super) fn zero_extend(&mut self, value: Value) -> Value {
        let func = &*self.at.func;
        // A 32-bit load from a context may give a pointer, which no extension may touch.
        let is_loaded = func.def_inst(value).is_some_and(|load| {
            matches!(func.op(load), Op::Load | Op::LoadZExt)
                && func.mem_info(load).is_some_and(|mem| mem.ty.bits() <= 32)
        });
        if is_loaded || func.as_bits(value).is_some_and(|bits| bits >> 32 == 0) {
            self.reg(value)
        } else {
            self.compute(if self.features.alu32 { Mov32 } else { ZeroExtend }, &[value])
        }
    }

    /// The low `bits` bits of `value` as a signed `ty`.
    pub(super) fn sign_extend(&mut self, value: Value, bits: u32, ty: Type) -> Value {
        let is_narrow = ty == Type::I32;
        let opcode = match (bits, is_narrow) {
            (8, true) => Some(Mov32S8),
            (16, true) => Some(Mov32S16),
            (8, false) => Some(Mov64S8),
            (16, false) => Some(Mov64S16),
            (32, false) => Some(Mov64S32),
            _ => None,
        };
        if let Some(opcode) = opcode.filter(|_| self.features.is_v4()) {
            return self.compute(opcode, &[value]);
        }
        let by = (ty.bits() - bits) as i32;
        let raised = self.with_imm(Shl64Imm.sized(is_narrow), value, by);
        self.with_imm(Sar64Imm.sized(is_narrow), raised, by)
    }

    pub(super) fn convert(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (value, to) = (func.arg(inst, 0), func.ty(func.result(inst)));
        match (func.op(inst), func.ty(value)) {
            (Op::SExtInReg, _) => self.sign_extend(value, func.code(inst).into(), to),
            (Op::Trunc, _) if to == Type::I1 => self.with_imm(And64Imm, value, 1),
            (Op::Trunc, _) | (Op::ZExt, Type::I1) => self.reg(value),
            (Op::SExt, Type::I1) => self.compute(Neg64.sized(to == Type::I32), &[value]),
            (Op::SExt, _) => self.sign_extend(value, 32, to),
            _ => self.zero_extend(value),
        }
    }

    pub(super) fn branch(&mut self, inst: Inst) {
        let func = &mut *self.at.func;
        let condition = func.arg(inst, 0);
        let (mut cond, [mut a, mut b]) = match func.defined_by(condition, Op::ICmp) {
            Some(compare) => (func.int_cond(compare), func.first_args(compare)),
            None => (IntCond::Ne, [condition, func.int(Type::I1, 0)]),
        };
        if func.as_bits(a).is_some() {
            (cond, a, b) = (cond.swapped(), b, a);
        }
        let mut is_narrow = func.ty(a) == Type::I32;
        // The front end widens a test of a helper's `int` result into a mask.
        if let Some(mask) =
            func.defined_by(a, Op::And).filter(|_| self.features.is_v3() && func.use_count(a) == 1)
            && func.as_bits(func.arg(mask, 1)) == Some(u32::MAX.into())
            && let Some(bits) = func.as_bits(b).filter(|bits| bits >> 32 == 0 && !cond.is_signed())
        {
            (a, b, is_narrow) = (func.arg(mask, 0), func.int(Type::I32, bits as i64), true);
        }
        if is_narrow && !self.features.is_v3() {
            [a, b] = [a, b].map(|value| self.widen_for(cond, value));
        }
        let a = self.reg(a);
        let (opcode, b) = self.second_operand(Opcode::jump_if(cond, is_narrow && self.features.is_v3()), b);
        self.at.machine_inst(opcode, &[a.into(), b]);
    }

    /// The `i32` `value` as an `i64` that `cond` orders alike.
    fn widen_for(&mut self, cond: IntCond, value: Value) -> Value {
        match (self.at.func.as_bits(value), cond.is_signed()) {
            (Some(bits), true) => self.at.func.int(Type::I64, Type::I32.sign_extend(bits)),
            (Some(bits), false) => self.at.func.int(Type::I64, bits as i64),
            (None, true) => self.sign_extend(value, 32, Type::I64),
            (None, false) => self.zero_extend(value),
        }
    }
}
