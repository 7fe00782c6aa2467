//! Addresses, loads and stores.

use defuse_codegen::select::Selector;
use defuse_mir::{Constant, Error, Head, Inst, MemInfo, Op, Operand, Ordering, Result, Symbol, Type, Value};

use super::Isel;
use crate::frame;
use crate::insts::Opcode::{self, *};
use crate::patchable::{Patchable, marker_at};

/// The most additions of constants that one access folds.
const MAX_FOLDED: usize = 8;

/// The one of `opcodes`, which go from 8 bits up, for the type of `mem`.
pub(super) fn by_size<const N: usize>(opcodes: [Opcode; N], mem: &MemInfo) -> Opcode {
    opcodes[mem.ty.bytes().ilog2() as usize]
}

impl Isel<'_> {
    pub(super) fn access_of(&self, inst: Inst) -> MemInfo {
        *self.at.func.mem_info(inst).expect("an access has one")
    }

    /// The base and the offset of the access `inst`. Constants are folded wherever they were added and
    /// whoever else uses the sum: the verifier knows a context's field only by the offset in the access.
    pub(super) fn address(&mut self, inst: Inst) -> [Operand; 2] {
        let (mut base, mut offset, space) = (self.at.func.arg(inst, 0), 0i16, self.access_of(inst).space);
        let plus = |offset: i16, more: i64| offset.checked_add(more.try_into().ok()?);
        for _ in 0..MAX_FOLDED {
            let func = &self.at.func;
            let Some(add) = func.defined_by(base, Op::Add) else { break };
            let Some(sum) = func.as_signed(func.arg(add, 1)).and_then(|more| plus(offset, more)) else {
                break;
            };
            (base, offset) = (func.arg(add, 0), sum);
        }
        match self.at.func.as_constant(base) {
            Some(&Constant::Slot(slot, more))
                if let Some(sum) =
                    plus(offset, more).filter(|sum| (0..=frame::MAX_BYTES as i16).contains(sum)) =>
            {
                let start = self.at.func.constant(Type::I64, Constant::Slot(slot, 0));
                return [Operand::constant(start), Operand::imm(sum.into())];
            }
            Some(&Constant::Symbol(symbol, more)) if let Some(sum) = plus(offset, more) => {
                (base, offset) = (self.at.func.constant(Type::I64, Constant::Symbol(symbol, 0)), sum);
            }
            _ => {}
        }
        let base = self.reg(base);
        // An address in an arena means something only to user space until it is cast.
        let base = if space == 0 { base } else { self.cast_space(base, space, 0) };
        [base.into(), Operand::imm(offset.into())]
    }

    pub(super) fn cast_space(&mut self, address: Value, from: u8, to: u8) -> Value {
        self.with_imm(SpaceCast, address, i32::from(to) << 16 | i32::from(from))
    }

    /// `opcode` with the description of the access `inst`.
    pub(super) fn head_for(&self, inst: Inst, opcode: Opcode) -> Head {
        Head::from(opcode).with_aux(self.at.func.head(inst).aux)
    }

    pub(super) fn load(&mut self, inst: Inst) -> Result<Value> {
        let (func, mem) = (&*self.at.func, self.access_of(inst));
        let (is_signed, ty) = (func.op(inst) == Op::LoadSExt, func.ty(func.result(inst)));
        let loaded = if let Some(marker) = marker_at(self.at.module, func, func.arg(inst, 0)) {
            self.patchable(marker, func.arg(inst, 0), &mem)?
        } else if mem.ordering.acquires() {
            self.load_acquire(inst)?
        } else if is_signed && self.features.is_v4() && mem.ordering == Ordering::NotAtomic {
            let address = self.address(inst);
            return Ok(self
                .at
                .machine_value(self.head_for(inst, by_size([LoadS8, LoadS16, LoadS32], &mem)), &address));
        } else {
            let address = self.address(inst);
            self.at
                .machine_value(self.head_for(inst, by_size([Load8, Load16, Load32, Load64], &mem)), &address)
        };
        Ok(if is_signed { self.sign_extend(loaded, mem.ty.bits(), ty) } else { loaded })
    }

    /// The number that a load of `marker` at `address` stands for.
    fn patchable(&mut self, marker: Symbol, address: Value, mem: &MemInfo) -> Result<Value> {
        let asked = Patchable::of(self.at.module, marker)?.expect("it is a marker");
        if self.at.func.as_symbol(address) != Some((marker, 0)) || mem.ty.bits() < 32 {
            return Err(Error::new(
                "this loads a part of a CO-RE relocation, which can only be loaded whole",
            ));
        }
        let number = self
            .at
            .machine_value(if asked.is_wide() { Wide } else { Mov64Imm }, &[Operand::constant(address)]);
        Ok(if asked.is_wide() && mem.ty == Type::I32 { self.zero_extend(number) } else { number })
    }

    pub(super) fn store(&mut self, inst: Inst) -> Result<()> {
        let (mem, value) = (self.access_of(inst), self.at.func.arg(inst, 1));
        if mem.ordering.releases() {
            return self.store_release(inst);
        }
        let imm = self
            .at
            .func
            .as_bits(value)
            .and_then(|bits| i32::try_from(mem.ty.sign_extend(bits & mem.ty.mask())).ok());
        let [base, offset] = self.address(inst);
        let from_register = [Store8, Store16, Store32, Store64];
        let (opcodes, value) = match imm {
            Some(imm) if self.features.is_v4() => {
                ([Store8Imm, Store16Imm, Store32Imm, Store64Imm], imm.into())
            }
            // With its sign a 32-bit number takes one instruction, and the upper half is not stored.
            Some(imm) if !self.features.alu32 => {
                (from_register, self.at.machine_value(Mov64Imm, &[imm.into()]).into())
            }
            _ => (from_register, self.reg(value).into()),
        };
        self.at.machine_inst(self.head_for(inst, by_size(opcodes, &mem)), &[value, base, offset]);
        Ok(())
    }
}
