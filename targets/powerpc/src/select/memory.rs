//! Loads, stores and their addressing modes.

use defuse_codegen::select::{Results, Selector};
use defuse_mir::{Constant, Flags, Head, Inst, MemInfo, Op, Operand, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Isel;
use super::constant::SYMBOL_OFFSET_BITS;
use crate::features::Isa;
use crate::fields::{fits_signed, halves};
use crate::insts::{Indexing, Opcode};
use crate::regs::R0;

type Address = SmallVec<[Operand; 3]>;

fn form(opcode: Opcode, indexing: Indexing) -> Opcode {
    opcode.with_indexing(indexing).expect("every access has this form")
}

impl Isel<'_> {
    /// The form of the load or store `opcode` for `address`, and the operands of that.
    fn address(&mut self, opcode: Opcode, address: Value, mem: &MemInfo) -> (Opcode, Address) {
        let constant_sum =
            self.at.summands(address).and_then(|(_, [base, offset])| Some((base, self.number(offset)?)));
        let (base, offset) = constant_sum.unwrap_or((address, 0));
        match self.at.func.as_constant(base) {
            Some(Constant::Slot(..)) if fits_signed(offset, 30) => {
                return (opcode, smallvec![Operand::constant(base), Operand::imm(offset as i32)]);
            }
            Some(&Constant::Symbol(symbol, start))
                if fits_signed(start.wrapping_add(offset), SYMBOL_OFFSET_BITS) =>
            {
                let (declared, offset) = (self.at.module.symbol(symbol), start.wrapping_add(offset));
                let is_near = self.is_near(declared) && declared.thread_local.is_none();
                if is_near && self.features.pc_relative {
                    return (
                        form(opcode, Indexing::Relative),
                        smallvec![self.symbol_operand(symbol, offset)],
                    );
                }
                // The TOC pointer is a multiple of 8 only. The parts of a larger variable share its address.
                let is_aligned = opcode.reaches_unprefixed(1 << declared.align_log2.min(3));
                if is_near && is_aligned && offset == 0 && declared.size <= mem.ty.bytes().into() {
                    let low = self.symbol_operand(symbol, 0);
                    return (opcode, smallvec![self.at.machine_value(Opcode::TocHigh, &[low]).into(), low]);
                }
                if opcode.reaches(&self.features, offset) {
                    return (
                        opcode,
                        smallvec![self.symbol_address(symbol, 0).into(), Operand::imm(offset as i32)],
                    );
                }
            }
            _ => {}
        }
        if constant_sum.is_some() && opcode.reaches(&self.features, offset) {
            return (opcode, smallvec![self.reg(base).into(), Operand::imm(offset as i32)]);
        }
        let (high, low) = halves(offset);
        if high != 0 && fits_signed(high, 16) && opcode.reaches_unprefixed(low) {
            return (opcode, smallvec![self.add_number(base, high << 16).into(), Operand::imm(low as i32)]);
        }
        match self.two_registers(address) {
            Some(operands) => (form(opcode, Indexing::Register), operands),
            None => (opcode, smallvec![self.reg(address).into(), 0.into()]),
        }
    }

    /// `address` as the sum of two registers, if that saves computing it.
    fn two_registers(&mut self, address: Value) -> Option<Address> {
        let (sum, parts) = self.at.summands(address)?;
        (self.at.is_only_an_address(address) && self.at.is_in_same_loop(sum))
            .then(|| parts.iter().map(|&part| self.reg(part).into()).collect())
    }

    /// The operands of an access that has no form with an offset.
    fn indexed_only(&mut self, address: Value) -> Address {
        self.two_registers(address).unwrap_or_else(|| smallvec![R0.into(), self.reg(address).into()])
    }

    /// Whether an access of `ty` lacks offsets, and has its halves exchanged unless it is aligned.
    fn is_plain_vector(&self, ty: Type) -> bool {
        ty.bits() == 128 && !self.features.has(Isa::Power9)
    }

    pub(super) fn swap_halves(&mut self, vector: Value) -> Value {
        self.at.machine_value(Opcode::Xxpermdi, &[vector.into(), vector.into(), 2.into()])
    }

    pub(super) fn load(&mut self, inst: Inst) -> Results {
        let func = &*self.at.func;
        let (mem, head, address) =
            (*func.mem_info(inst).expect("a load has one"), func.head(inst), func.arg(inst, 0));
        let (is_signed, is_word) = (head.op == Op::LoadSExt, func.ty(func.result(inst)) == Type::I32);
        let is_pair = func.defs(inst).len() == 2;
        let access = |opcode| Head::from(opcode).with_aux(head.aux);
        self.fence_before(&mem, false);
        let results = if is_pair {
            self.load_pair(address, head.aux)
        } else if self.is_plain_vector(mem.ty) {
            let operands = self.indexed_only(address);
            let is_aligned = mem.align() >= 16;
            let loaded = self
                .at
                .machine_value(access(if is_aligned { Opcode::Lvx } else { Opcode::Lxvd2x }), &operands);
            smallvec![if is_aligned { loaded } else { self.swap_halves(loaded) }]
        } else {
            let (opcode, operands) = self.address(Opcode::load(mem.ty, is_signed), address, &mem);
            // The mark says that nothing relies on the upper word yet.
            let flags = if is_word && mem.ty == Type::I32 { Flags::TARGET } else { Flags::empty() };
            let loaded = self.at.machine_value(access(opcode).with_flags(flags), &operands);
            smallvec![if is_signed && mem.ty == Type::I8 {
                self.compute(Opcode::Extsb, &[loaded])
            } else {
                loaded
            }]
        };
        self.fence_after(&mem);
        results
    }

    pub(super) fn store(&mut self, inst: Inst) {
        let func = &*self.at.func;
        let (mem, aux, [address, value]) =
            (*func.mem_info(inst).expect("a store has one"), func.head(inst).aux, func.first_args(inst));
        self.fence_before(&mem, true);
        self.store_value(value, address, &mem, aux);
    }

    /// Stores `value` as `mem`, whose side table entry is `aux`, says.
    pub(super) fn store_value(&mut self, value: Value, address: Value, mem: &MemInfo, aux: u32) {
        // A float constant is cheaper to make in a general register.
        let (ty, mut stored) = match self.at.func.as_signed(value) {
            Some(number) => (mem.ty.as_int(), self.integer(mem.ty.sign_extend(number as u64))),
            None => (mem.ty, self.reg(value)),
        };
        let (opcode, mut operands) = if !self.is_plain_vector(ty) {
            self.address(Opcode::store(ty), address, mem)
        } else if mem.align() >= 16 {
            (Opcode::Stvx, self.indexed_only(address))
        } else {
            stored = self.swap_halves(stored);
            (Opcode::Stxvd2x, self.indexed_only(address))
        };
        operands.insert(0, stored.into());
        self.at.machine_inst(Head::from(opcode).with_aux(aux), &operands);
    }
}
