//! Puts numbers and addresses in registers.

use defuse_mir::{Constant, Error, Inst, Operand, Result, Symbol, TlsModel, Type, Value};

use super::Isel;
use crate::insts::Opcode::*;

impl Isel<'_> {
    pub(super) fn constant(&mut self, value: Value) -> Value {
        match (self.at.func.as_constant(value), self.at.func.ty(value).bits()) {
            (Some(&Constant::Bits(bits)), 1) => self.emit(if bits == 0 { False } else { True }, &[]),
            (Some(&Constant::Bits(bits)), 64) => match (bits as i32, (bits >> 32) as i32) {
                (low @ -128..128, high) => self.emit(CombineImms, &[high.into(), low.into()]),
                (low, high @ -128..128) => self.emit(CombineWideLow, &[high.into(), low.into()]),
                (low, high) => {
                    let [low, high] = [low, high].map(|word| self.integer(word));
                    self.join(low, high)
                }
            },
            (Some(&Constant::Bits(bits)), _) => self.integer(bits as i32),
            (Some(&Constant::Symbol(symbol, offset)), _) => self.symbol_address(symbol, offset),
            (Some(Constant::Slot(..)), _) => self.emit(SlotAddress, &[Operand::constant(value)]),
            (other, _) => unreachable!("{other:?} is no legal constant"),
        }
    }

    pub(super) fn integer(&mut self, number: i32) -> Value {
        self.at.machine_value(MoveImm, &[number.into()])
    }

    pub(super) fn symbol_operand(&mut self, symbol: Symbol, offset: i64) -> Operand {
        Operand::constant(self.at.func.constant(Type::I32, Constant::Symbol(symbol, offset)))
    }

    /// `value` as part of an instruction, if it is an address that the linker knows.
    pub(super) fn absolute(&self, value: Value) -> Option<Operand> {
        let (symbol, _) = self.at.func.as_symbol(value).filter(|_| !self.position_independent)?;
        self.at.module.symbol(symbol).thread_local.is_none().then(|| Operand::constant(value))
    }

    fn offset_table(&mut self) -> Value {
        let table = self.symbol_operand(self.at.module.import("_GLOBAL_OFFSET_TABLE_"), 0);
        self.emit(PcAddress, &[table])
    }

    fn symbol_address(&mut self, symbol: Symbol, offset: i64) -> Value {
        let declared = self.at.module.symbol(symbol);
        let start = if declared.thread_local.is_some() {
            self.thread_address(symbol)
        } else if !self.position_independent || declared.binds_locally() {
            let address = self.symbol_operand(symbol, offset);
            return self.emit(if self.position_independent { PcAddress } else { MoveImm }, &[address]);
        } else {
            let (table, entry) = (self.offset_table(), self.symbol_operand(symbol, 0));
            self.binary(GotEntry, table, entry)
        };
        self.add_number(start, offset as i32)
    }

    pub(super) fn thread_local(&mut self, inst: Inst) -> Result<Value> {
        let address = self.at.func.as_symbol(self.at.func.arg(inst, 0));
        let (symbol, offset) =
            address.ok_or_else(|| Error::new("a thread-local address must name a variable"))?;
        Ok(self.symbol_address(symbol, offset))
    }

    fn thread_address(&mut self, symbol: Symbol) -> Value {
        let (declared, operand) = (self.at.module.symbol(symbol), self.symbol_operand(symbol, 0));
        if declared.thread_local == Some(TlsModel::LocalExec)
            || !self.position_independent && declared.binds_locally()
        {
            let pointer = self.emit(ThreadPointer, &[]);
            return self.binary(AddThreadOffset, pointer, operand);
        }
        let offset = if self.position_independent {
            let table = self.offset_table();
            if declared.thread_local != Some(TlsModel::InitialExec) {
                let index = self.binary(GotThreadIndex, table, operand);
                return self.call_thread_address(operand, index);
            }
            self.binary(GotThreadOffset, table, operand)
        } else {
            self.emit(ThreadOffset, &[operand])
        };
        let pointer = self.emit(ThreadPointer, &[]);
        self.binary(Add, pointer, offset)
    }
}
