//! Loads, stores and their addressing modes; the stack pointer.

use defuse_codegen::select::{Results, Selector};
use defuse_mir::{Constant, Head, Inst, Op, Operand, Ordering, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::{Isel, Second};
use crate::fields::{Shift, ShiftKind};
use crate::insts::{Alu, Form, Indexing, Opcode, Width};
use crate::regs::{self, GPR};

/// The load of `ty` in memory, with a constant offset.
pub(crate) fn load_opcode(ty: Type, is_signed: bool) -> Opcode {
    match (ty, is_signed) {
        (Type::I8, false) => Opcode::Ldrb,
        (Type::I8, true) => Opcode::Ldrsb,
        (Type::I16, false) => Opcode::Ldrh,
        (Type::I16, true) => Opcode::Ldrsh,
        (Type::I32, _) => Opcode::Ldr,
        (Type::F32, _) => Opcode::VldrS,
        _ => Opcode::VldrD,
    }
}

/// The store of `ty` in memory, with a constant offset.
pub(super) fn store_opcode(ty: Type) -> Opcode {
    match ty {
        Type::I8 => Opcode::Strb,
        Type::I16 => Opcode::Strh,
        Type::I32 => Opcode::Str,
        Type::F32 => Opcode::VstrS,
        _ => Opcode::VstrD,
    }
}

/// The form of `vld1` or `vst1` for `mem` and its alignment operand, unless `vldr` or `vstr` can do it.
pub(crate) fn structure_access(narrow: Opcode, mem: &defuse_mir::MemInfo) -> Option<(Opcode, Operand)> {
    let is_quad = mem.ty.bits() == 128;
    let align = if mem.align() < 8 { 1 } else { mem.align().min(16) as i32 };
    (mem.ty.is_vector() && (is_quad || mem.align() < 4)).then(|| (narrow.widened(is_quad), align.into()))
}

impl Isel<'_> {
    /// The form of the load or store `opcode` for `address`, and the operands of that.
    fn address(&mut self, opcode: Opcode, address: Value) -> (Opcode, SmallVec<[Operand; 4]>) {
        let constant_sum =
            self.at.summands(address).and_then(|(_, [base, offset])| Some((base, self.number(offset)?)));
        let (base, offset) = constant_sum.unwrap_or((address, 0));
        match self.at.func.as_constant(base) {
            Some(Constant::Slot(..)) => return (opcode, smallvec![Operand::constant(base), offset.into()]),
            // Accesses to one variable then share its address.
            Some(&Constant::Symbol(symbol, start))
                if opcode.reaches(&self.features, start + i64::from(offset)) =>
            {
                return (
                    opcode,
                    smallvec![self.symbol_address(symbol, 0).into(), (start as i32 + offset).into()],
                );
            }
            _ => {}
        }
        if offset != 0 && opcode.reaches(&self.features, offset.into()) {
            return (opcode, smallvec![self.reg(base).into(), offset.into()]);
        }
        let (high, low) = opcode.split_offset(&self.features, offset);
        if low != 0
            && !self.features.is_addend(offset)
            && self.features.is_addend(high)
            && self.at.is_only_an_address(address)
        {
            return (opcode, smallvec![self.add_number(base, high).into(), low.into()]);
        }
        self.indexed(opcode, address)
            .unwrap_or_else(|| (opcode, smallvec![self.reg(address).into(), 0.into()]))
    }

    fn indexed(&mut self, opcode: Opcode, address: Value) -> Option<(Opcode, SmallVec<[Operand; 4]>)> {
        let (Form::Load(width, _) | Form::Store(width, _)) = *opcode.row() else { return None };
        let (sum, [a, b]) = self.at.summands(address)?;
        if !self.at.is_only_an_address(address) || !self.at.is_in_same_loop(sum) {
            return None;
        }
        let most =
            if self.features.thumb { 3 } else { 31 * u32::from(matches!(width, Width::Word | Width::Byte)) };
        let scaled = |value| {
            self.constant_shift(value)
                .filter(|(_, shift)| shift.kind == ShiftKind::Lsl && shift.amount <= most)
        };
        let (base, (index, shift)) = match (scaled(a), scaled(b)) {
            (_, Some(index)) => (a, index),
            (Some(index), _) => (b, index),
            // The sum is one instruction with its shift or product, and the shift alone would be too.
            _ if [a, b].into_iter().any(|value| {
                self.at.func.use_count(value) == 1 && self.constant_shift(value).is_some()
                    || self.at.sole_use_of(value, Op::Mul).is_some()
            }) =>
            {
                return None;
            }
            _ => (a, (b, Shift::NONE)),
        };
        let operands =
            smallvec![self.reg(base).into(), self.reg(index).into(), Operand::imm(shift.amount as i32)];
        Some((opcode.with_indexing(Indexing::Register), operands))
    }

    pub(super) fn load(&mut self, inst: Inst) -> Results {
        let func = &*self.at.func;
        let (mem, head) = (*func.mem_info(inst).expect("a load has one"), func.head(inst));
        let results = if func.defs(inst).len() == 2 {
            self.load_pair(inst)
        } else if let Some((opcode, align)) = structure_access(Opcode::Vld1D, &mem) {
            let address = self.input(inst, 0);
            smallvec![self.at.machine_value(Head::from(opcode).with_aux(head.aux), &[address.into(), align])]
        } else {
            let (opcode, operands) =
                self.address(load_opcode(mem.ty, head.op == Op::LoadSExt), func.arg(inst, 0));
            smallvec![self.at.machine_value(Head::from(opcode).with_aux(head.aux), &operands)]
        };
        self.barrier(inst, mem.ordering.acquires());
        results
    }

    pub(super) fn store(&mut self, inst: Inst) {
        let func = &*self.at.func;
        let (mem, aux, [address, value]) =
            (*func.mem_info(inst).expect("a store has one"), func.head(inst).aux, func.first_args(inst));
        if let Some((opcode, align)) = structure_access(Opcode::Vst1D, &mem) {
            let inputs = [self.reg(value).into(), self.reg(address).into(), align];
            self.at.machine_inst(Head::from(opcode).with_aux(aux), &inputs);
            return;
        }
        // A float constant is cheaper to make in a core register.
        let (ty, value) = match func.as_bits(value) {
            Some(bits) if mem.ty == Type::F32 => (Type::I32, self.integer(bits as i32)),
            _ => (mem.ty, self.reg(value)),
        };
        let (opcode, mut operands) = self.address(store_opcode(ty), address);
        operands.insert(0, value.into());
        self.barrier(inst, mem.ordering.releases());
        self.at.machine_inst(Head::from(opcode).with_aux(aux), &operands);
        self.barrier(inst, mem.ordering == Ordering::SeqCst);
    }

    pub(super) fn stack_value(&mut self, inst: Inst) -> Value {
        let code = self.at.func.code(inst);
        match self.at.func.op(inst) {
            Op::StackSave => self.at.machine_value(Opcode::StackAddress, &[0.into()]),
            Op::Alloca => self.allocate(self.at.func.arg(inst, 0), code.into()),
            Op::FrameAddress => {
                let own = self.at.machine_value(
                    Opcode::MovReg,
                    &[self.features.frame_pointer().into(), Shift::NONE.into()],
                );
                (0..code).fold(own, |frame, _| self.at.machine_value(Opcode::Ldr, &[frame.into(), 0.into()]))
            }
            // The standard has no chain of return addresses, and zero says that there is no answer.
            _ if code != 0 => self.integer(0),
            _ => self.return_address(),
        }
    }

    fn return_address(&mut self) -> Value {
        let func = &mut *self.at.func;
        let entry = func.first_inst(func.entry()).expect("the function starts with its arguments");
        let mut defs = func.defs(entry).to_vec();
        if let Some(known) =
            defs.iter().find(|def| def.as_reg() == Some(regs::LR)).and_then(|def| def.as_value())
        {
            return known;
        }
        let address = func.new_reg_value(GPR);
        defs.push(Operand::value(address).fixed(regs::LR));
        func.rewrite(entry, Op::Entry, &defs, &[]);
        address
    }

    fn allocate(&mut self, bytes: Value, align_log2: u32) -> Value {
        let slack = (1i32 << align_log2.clamp(3, 30)) - 8;
        let rounded = self.add_number(bytes, slack + 7);
        let rounded = self.data(Alu::Bic, rounded, Second::Imm(7));
        let top = self.at.machine_value(Opcode::StackAddress, &[0.into()]);
        let lowered = self.data(Alu::Sub, top, Second::Reg(rounded, Shift::NONE));
        self.at.machine_inst(Opcode::SetStack, &[lowered.into()]);
        let bottom = self.at.machine_value(Opcode::DynamicBottom, &[]);
        if slack == 0 {
            return bottom;
        }
        let last = self.add_number(bottom, slack);
        self.at.machine_value(Opcode::Bfc, &[last.into(), 0.into(), Operand::imm(align_log2.min(30) as i32)])
    }
}
