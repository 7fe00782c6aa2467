//! Puts numbers, literals and addresses in registers.

use defuse_mir::{
    CallFlags, CallInfo, Constant, Head, MemFlags, MemInfo, Operand, Signature, Symbol, TlsModel, Type, Value,
};

use super::Isel;
use crate::features::Isa;
use crate::fields::{constant_steps, fits_signed};
use crate::insts::Opcode::{self, *};
use crate::regs::{CALL_CLOBBERS, R0, r};

/// The bits of an offset that is added to a symbol by its relocation.
pub(super) const SYMBOL_OFFSET_BITS: u32 = 24;

impl Isel<'_> {
    pub(super) fn constant(&mut self, value: Value) -> Value {
        let ty = self.at.func.ty(value);
        match self.at.func.as_constant(value) {
            Some(&Constant::Symbol(symbol, offset)) => self.symbol_address(symbol, offset),
            Some(Constant::Slot(..)) => self.at.machine_value(SlotAddress, &[Operand::constant(value)]),
            Some(Constant::Bits(_)) if ty.is_int() => {
                self.integer(self.number(value).expect("it is a number"))
            }
            Some(Constant::Bits(0)) => self.at.machine_value(ZeroFloat, &[]),
            Some(Constant::Bits(_)) if self.features.pc_relative => {
                self.at.machine_value(FloatLiteral, &[Operand::constant(value)])
            }
            Some(Constant::Bits(_)) => {
                let high = self.at.machine_value(TocHigh, &[Operand::constant(value)]);
                self.invariant_load(
                    Opcode::load(ty, false),
                    ty,
                    &[high.into(), Operand::constant(value)],
                    true,
                )
            }
            Some(Constant::Wide(words)) => self.quadword(u128::from(words[1]) << 64 | u128::from(words[0])),
            Some(Constant::Vector(lanes)) => {
                let lanes = lanes.clone();
                self.build_vector(ty, &lanes)
            }
            other => unreachable!("{other:?} is no legal constant of `{ty}`"),
        }
    }

    pub(super) fn integer(&mut self, number: i64) -> Value {
        if fits_signed(number, 16) {
            return self.at.machine_value(Li, &[Operand::imm(number as i32)]);
        }
        let opcode = if constant_steps(number, self.features.prefixed).len() <= 2 {
            ShortConstant
        } else {
            LongConstant
        };
        let number = self.at.func.int(Type::I64, number);
        self.at.machine_value(opcode, &[Operand::constant(number)])
    }

    /// A vector register with `bits`.
    pub(super) fn quadword(&mut self, bits: u128) -> Value {
        for (opcode, lane) in [(Vspltisb, Type::I8), (Vspltish, Type::I16), (Vspltisw, Type::I32)] {
            let number = lane.sign_extend(bits as u64);
            match bits.rotate_left(lane.bits()) == bits {
                true if fits_signed(number, 5) => {
                    return self.at.machine_value(opcode, &[Operand::imm(number as i32)]);
                }
                true if lane == Type::I8 && self.features.has(Isa::Power9) => {
                    return self.at.machine_value(Xxspltib, &[Operand::imm(number as i32 & 0xff)]);
                }
                _ => {}
            }
        }
        let literal =
            Operand::constant(self.at.func.int_from_words(Type::I128, &[bits as u64, (bits >> 64) as u64]));
        if self.features.pc_relative {
            return self.at.machine_value(VectorLiteral, &[literal]);
        }
        let address = self.at.machine_value(Address, &[literal]);
        self.invariant_load(Lvx, Type::F128, &[R0.into(), address.into()], true)
    }

    /// Loads a `ty` that never changes. If it `cannot_fault` the load may run anywhere.
    pub(super) fn invariant_load(
        &mut self,
        opcode: Opcode,
        ty: Type,
        address: &[Operand],
        cannot_fault: bool,
    ) -> Value {
        let mut mem = MemInfo::new(ty, ty.bytes().into());
        mem.flags = MemFlags::INVARIANT;
        mem.flags.set(MemFlags::DEREFERENCEABLE, cannot_fault);
        let aux = self.at.func.add_mem_info(mem);
        self.at.machine_value(Head::from(opcode).with_aux(aux), address)
    }

    pub(super) fn symbol_operand(&mut self, symbol: Symbol, offset: i64) -> Operand {
        Operand::constant(self.at.func.constant(Type::I64, Constant::Symbol(symbol, offset)))
    }

    /// Whether the address of `declared` needs no entry in the global offset table.
    pub(super) fn is_near(&self, declared: &defuse_mir::SymbolData) -> bool {
        declared.binds_locally() && !(self.has_far_data && declared.kind == defuse_mir::SymbolKind::Variable)
    }

    pub(super) fn symbol_address(&mut self, symbol: Symbol, offset: i64) -> Value {
        let declared = self.at.module.symbol(symbol);
        let opcode = match declared.thread_local {
            None if self.is_near(declared) => Address,
            None => GotEntry,
            Some(TlsModel::LocalExec) => LocalExec,
            Some(_) if !self.position_independent && declared.binds_locally() => LocalExec,
            Some(TlsModel::InitialExec) => InitialExec,
            Some(_) if !self.position_independent => InitialExec,
            Some(_) => GeneralDynamic,
        };
        let folded = if opcode == Address && fits_signed(offset, SYMBOL_OFFSET_BITS) { offset } else { 0 };
        let operand = self.symbol_operand(symbol, folded);
        let address = if opcode == GeneralDynamic {
            let mut info = CallInfo::new(Signature::default(), CallFlags::NO_UNWIND);
            info.clobbers = CALL_CLOBBERS;
            let (aux, result) = (self.at.func.add_call_info(info), self.at.fixed_result(r(3)));
            let call = self.at.emit(Head::from(opcode).with_aux(aux), &[result], &[operand]);
            self.at.func.result(call)
        } else {
            self.at.machine_value(opcode, &[operand])
        };
        self.add_number(address, offset - folded)
    }
}
