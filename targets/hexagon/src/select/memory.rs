//! Loads, stores and their addressing modes; operations on memory; the stack pointer.

use defuse_mir::{Constant, Effects, Head, Inst, Op, Operand, Type, TypeTag, Value};
use smallvec::{SmallVec, smallvec};

use super::Isel;
use crate::insts::Mode;
use crate::insts::Opcode::{self, *};
use crate::regs::FP;

/// How many instructions may lie between the load and the store of an operation on memory.
const UPDATE_RANGE: usize = 8;

type Address = (Mode, SmallVec<[Operand; 4]>);

impl Isel<'_> {
    /// `address` as a value or a stack slot, and a number.
    fn base_and_offset(&self, address: Value) -> (Operand, i32) {
        let sum =
            self.at.summands(address).and_then(|(_, [base, offset])| Some((base, self.number(offset)?)));
        let (base, offset) = sum.unwrap_or((address, 0));
        (if self.at.func.as_slot(base).is_some() { Operand::constant(base) } else { base.into() }, offset)
    }

    /// The operand for the address of `value` plus `offset`, if the linker knows it.
    fn absolute_plus(&mut self, value: Value, offset: i32) -> Option<Operand> {
        let (symbol, start) = self.absolute(value).and(self.at.func.as_symbol(value))?;
        Some(self.symbol_operand(symbol, start.wrapping_add(offset.into())))
    }

    fn address(&mut self, address: Value) -> Address {
        let (operand, offset) = self.base_and_offset(address);
        let plain = (Mode::Offset, smallvec![operand, offset.into()]);
        let Some(base) = operand.as_value() else { return plain };
        if let Some(absolute) = self.absolute_plus(base, offset) {
            return (Mode::Absolute, smallvec![absolute]);
        }
        // Accesses to one variable then share its address.
        if let Some((symbol, start @ 1..1024)) = self.at.func.as_symbol(base) {
            let whole = self.at.func.constant(Type::I32, Constant::Symbol(symbol, 0));
            return (Mode::Offset, smallvec![whole.into(), offset.wrapping_add(start as i32).into()]);
        }
        let Some((sum, [a, b])) = self.at.summands(base).filter(|sum| self.at.is_in_same_loop(sum.0)) else {
            return plain;
        };
        let scaled = |this: &Self, value| this.scaled(value).filter(|found| found.1 <= 3);
        for (a, b) in [(a, b), (b, a)] {
            if let Some(absolute) = self.absolute_plus(a, offset) {
                return match scaled(self, b) {
                    Some((index, shift)) => (Mode::Scaled, smallvec![index.into(), shift.into(), absolute]),
                    None => (Mode::Offset, smallvec![b.into(), absolute]),
                };
            }
        }
        // Not waiting for the sum saves a packet, even if something else needs it.
        let pays = self.at.is_only_an_address(base) || self.at.func.block_of(sum) == self.at.block();
        if offset != 0 || !pays || self.number(b).is_some() {
            return plain;
        }
        let (base, (index, shift)) = match (scaled(self, a), scaled(self, b)) {
            (_, Some(index)) => (a, index),
            (Some(index), _) => (b, index),
            // The sum is one instruction with its shift or product, and the shift alone would be too.
            _ if [a, b]
                .into_iter()
                .any(|it| self.scaled(it).is_some() || self.at.sole_use_of(it, Op::Mul).is_some()) =>
            {
                return plain;
            }
            _ => (a, (b, 0)),
        };
        (Mode::Indexed, smallvec![base.into(), index.into(), shift.into()])
    }

    pub(super) fn load(&mut self, inst: Inst) -> Value {
        let func = &*self.at.func;
        let (ty, head) = (func.mem_info(inst).expect("a load has one").ty, func.head(inst));
        let (is_signed, widens) =
            (head.op == Op::LoadSExt, func.ty(func.result(inst)).bits() == 64 && ty.bits() < 64);
        let (mode, operands) = self.address(func.arg(inst, 0));
        let value =
            self.emit(Head::from(Opcode::load(ty, is_signed).in_mode(mode)).with_aux(head.aux), &operands);
        match (widens, is_signed) {
            (false, _) => value,
            (true, true) => self.unary(Sxtw, value),
            (true, false) => self.zero_extend(value),
        }
    }

    pub(super) fn store(&mut self, inst: Inst) {
        let func = &*self.at.func;
        let (ty, aux) = (func.mem_info(inst).expect("a store has one").ty, func.head(inst).aux);
        let [address, value] = func.first_args(inst);
        if self.at.optimizes && self.update_memory(inst).is_some() {
            return;
        }
        let address = self.address(address);
        let value = if ty.bits() < 64 { self.as_word(value) } else { value };
        self.store_to(address, value, ty, aux);
    }

    pub(super) fn store_to(&mut self, (mut mode, mut operands): Address, value: Value, ty: Type, aux: u32) {
        let opcode = Opcode::store(ty);
        let takes_number = mode == Mode::Offset
            && opcode != StoreD
            && operands[1]
                .as_imm()
                .is_some_and(|offset| opcode.in_mode(Mode::Immediate).field(1).holds(offset));
        match self.number(value).filter(|_| takes_number) {
            Some(number) => {
                mode = Mode::Immediate;
                operands.push((ty.as_int().sign_extend(number as u64) as i32).into());
            }
            None => operands.push(value.into()),
        }
        self.emit_inst(Head::from(opcode.in_mode(mode)).with_aux(aux), &operands);
    }

    /// Makes one instruction of `store`, the operation that gives its value, and the load of the same place.
    fn update_memory(&mut self, store: Inst) -> Option<()> {
        let func = &*self.at.func;
        let ([address, value], mut mem) = (func.first_args(store), *func.mem_info(store)?);
        let operation = self.sole_def(value).filter(|_| func.ty(value) == Type::I32 && mem.is_simple())?;
        let op = func.op(operation);
        let row = [Op::Add, Op::Sub, Op::And, Op::Or].iter().position(|&known| known == op)?;
        let load_of = |value| {
            self.sole_def(value).filter(|&load| {
                matches!(func.op(load), Op::Load | Op::LoadZExt | Op::LoadSExt)
                    && func.arg(load, 0) == address
                    && func.mem_info(load).is_some_and(|own| own.ty == mem.ty && own.is_simple())
            })
        };
        let [a, b] = func.first_args(operation);
        let (load, other) =
            load_of(a).map(|it| (it, b)).or(load_of(b).filter(|_| op != Op::Sub).map(|it| (it, a)))?;
        let earlier = std::iter::successors(func.prev_inst(store), |&inst| func.prev_inst(inst));
        earlier
            .take(UPDATE_RANGE)
            .take_while(|&inst| {
                !func.effects(inst).intersects(Effects::WRITES | Effects::ORDERED | Effects::CALL)
            })
            .find(|&inst| inst == load)?;
        let (base, offset) = self.base_and_offset(address);
        let (first, bits) =
            ([MemBAdd, MemHAdd, MemWAdd][mem.ty.bytes().ilog2() as usize], mem.ty.mask() as u32);
        let bit =
            |set: i32| (set as u32 & bits).checked_ilog2().filter(|_| (set as u32 & bits).is_power_of_two());
        let (row, operand): (usize, Operand) =
            match (op, self.number(other).map(|it| mem.ty.sign_extend(it as u64) as i32)) {
                (Op::Add, Some(number @ 0..32)) => (4, number.into()),
                (Op::Add, Some(number @ -31..0)) => (5, (-number).into()),
                (Op::Or, Some(number)) if let Some(bit) = bit(number) => (6, (bit as i32).into()),
                (Op::And, Some(number)) if let Some(bit) = bit(!number) => (7, (bit as i32).into()),
                _ => (row, other.into()),
            };
        if func.mem_info(load)?.tag != mem.tag {
            mem.tag = TypeTag::ANY;
        }
        let aux = self.at.func.add_mem_info(mem);
        self.emit_inst(Head::from(first.after(row)).with_aux(aux), &[base, offset.into(), operand]);
        Some(())
    }

    pub(super) fn stack_value(&mut self, inst: Inst) -> Value {
        let (op, code) = (self.at.func.op(inst), self.at.func.code(inst));
        match op {
            Op::StackSave => self.emit(StackAddress, &[0.into()]),
            Op::Alloca => self.allocate(self.at.func.arg(inst, 0), code.into()),
            // Each frame starts with the caller's frame pointer and the return address.
            _ => {
                self.at.func.frame.has_frame_pointer = true;
                let own = self.emit(Move, &[FP.into()]);
                let frame = (0..code).fold(own, |frame, _| self.binary(LoadW, frame, 0));
                if op == Op::FrameAddress { frame } else { self.binary(LoadW, frame, 4) }
            }
        }
    }

    fn allocate(&mut self, bytes: Value, align_log2: u32) -> Value {
        let align = 1i32 << align_log2.clamp(3, 30);
        let padded = self.add_number(bytes, align - 1);
        let (rounded, top) = (self.binary(AndImm, padded, -8), self.emit(StackAddress, &[0.into()]));
        let lowered = self.binary(Sub, top, rounded);
        self.emit_inst(SetStack, &[lowered.into()]);
        let bottom = self.emit(DynamicBottom, &[]);
        if align == 8 {
            return bottom;
        }
        let last = self.add_number(bottom, align - 8);
        self.binary(AndImm, last, -align)
    }
}
