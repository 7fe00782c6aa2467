//! Puts numbers and addresses in registers.

use defuse_mir::{Constant, Error, Inst, Operand, Result, Signature, Symbol, TlsModel, Type, Value};

use super::{Isel, Second};
use crate::fields::{Shift, float_immediate};
use crate::insts::{Alu, Opcode};

/// The addends that the relocations of `movw` and `movt` hold, with room for the distance to `pc`.
const SYMBOL_OFFSETS: std::ops::Range<i64> = -0x7f00..0x7f00;

impl Isel<'_> {
    pub(super) fn constant(&mut self, value: Value) -> Value {
        match (self.at.func.as_constant(value), self.at.func.ty(value)) {
            (Some(&Constant::Bits(bits)), Type::F32) => {
                match self.float_field(f32::from_bits(bits as u32).into()) {
                    Some(field) => self.at.machine_value(Opcode::VmovImmS, &[field]),
                    None => self.at.machine_value(Opcode::LiteralS, &[Operand::imm(bits as i32)]),
                }
            }
            (Some(&Constant::Bits(bits)), Type::F64) => {
                match self.float_field(f64::from_bits(bits)).filter(|_| self.features.double_precision) {
                    Some(field) => self.at.machine_value(Opcode::VmovImmD, &[field]),
                    None => self.at.machine_value(Opcode::LiteralD, &[Operand::constant(value)]),
                }
            }
            (Some(Constant::Vector(_)), _) => self.vector_constant(value),
            (Some(&Constant::Bits(bits)), _) => self.integer(bits as i32),
            (Some(&Constant::Symbol(symbol, offset)), _) => self.symbol_address(symbol, offset),
            (Some(Constant::Slot(..)), _) => {
                self.at.machine_value(Opcode::SlotAddress, &[Operand::constant(value)])
            }
            (other, ty) => unreachable!("{other:?} is no legal constant of `{ty}`"),
        }
    }

    fn float_field(&self, number: f64) -> Option<Operand> {
        float_immediate(number).filter(|_| self.features.vfp >= 3).map(|field| Operand::imm(field as i32))
    }

    /// The instruction for a 32-bit constant that no single one holds.
    fn wide_constant(&self) -> Opcode {
        if self.features.no_movt || self.at.func.attributes.minimize_size {
            Opcode::Literal
        } else {
            Opcode::Const32
        }
    }

    pub(super) fn integer(&mut self, number: i32) -> Value {
        let opcode = if self.features.is_movable(number) { Opcode::MovImm } else { self.wide_constant() };
        self.at.machine_value(opcode, &[number.into()])
    }

    fn symbol_operand(&mut self, symbol: Symbol, offset: i64) -> Operand {
        Operand::constant(self.at.func.constant(Type::I32, Constant::Symbol(symbol, offset)))
    }

    pub(super) fn symbol_address(&mut self, symbol: Symbol, offset: i64) -> Value {
        let declared = self.at.module.symbol(symbol);
        if declared.thread_local.is_some() {
            let start = self.thread_address(symbol);
            return self.add_number(start, offset as i32);
        }
        let opcode = match self.position_independent {
            false => self.wide_constant(),
            true if declared.binds_locally() => Opcode::PcAddress,
            true => Opcode::GotEntry,
        };
        let folded = if opcode != Opcode::GotEntry && SYMBOL_OFFSETS.contains(&offset) { offset } else { 0 };
        let operand = self.symbol_operand(symbol, folded);
        let address = self.at.machine_value(opcode, &[operand]);
        self.add_number(address, (offset - folded) as i32)
    }

    pub(super) fn thread_local(&mut self, inst: Inst) -> Result<Value> {
        let address = self.at.func.as_symbol(self.at.func.arg(inst, 0));
        let (symbol, offset) =
            address.ok_or_else(|| Error::new("a thread-local address must name a variable"))?;
        Ok(self.symbol_address(symbol, offset))
    }

    pub(super) fn thread_pointer(&mut self) -> Value {
        if self.features.reads_thread_register {
            self.at.machine_value(Opcode::ReadThreadPointer, &[])
        } else {
            self.call_helper("__aeabi_read_tp", Signature::new(&[], &[Type::I32]), &[])[0]
        }
    }

    fn thread_address(&mut self, symbol: Symbol) -> Value {
        let declared = self.at.module.symbol(symbol);
        let operand = self.symbol_operand(symbol, 0);
        let opcode = match declared.thread_local {
            Some(TlsModel::LocalExec) => Opcode::ThreadOffset,
            _ if !self.position_independent && declared.binds_locally() => Opcode::ThreadOffset,
            Some(TlsModel::InitialExec) => Opcode::GotEntry,
            _ if !self.position_independent => Opcode::GotEntry,
            _ => {
                let index = self.at.machine_value(Opcode::TlsIndex, &[operand]);
                return self.call_helper(
                    "__tls_get_addr",
                    Signature::new(&[Type::I32], &[Type::I32]),
                    &[index],
                )[0];
            }
        };
        let pointer = self.thread_pointer();
        let offset = self.at.machine_value(opcode, &[operand]);
        self.data(Alu::Add, pointer, Second::Reg(offset, Shift::NONE))
    }
}
