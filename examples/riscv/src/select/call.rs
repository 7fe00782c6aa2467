//! Arguments, calls and returns.

use defuse_codegen::select::{Call, Results, Selector};
use defuse_mir::{
    CallFlags, Constant, Error, Head, Inst, MemInfo, Op, Operand, Result, SlotData, SlotKind, Type, Value,
};

use super::Isel;
use crate::abi::{ARGUMENT_REGS, Assignment, Place, STACK_ALIGN};
use crate::insts::Opcode;
use crate::regs::{CALL_CLOBBERS, SP, argument};

impl Isel<'_> {
    pub(super) fn arguments(&mut self, params: &[Value]) -> Result<()> {
        let assignment = Assignment::new(&self.at.func.signature)?;
        let (entry, mut defs) = (self.at.emit(Op::Entry, &[], &[]), Vec::new());
        for (&param, &place) in params.iter().zip(&assignment.places) {
            match place {
                _ if self.at.func.use_count(param) == 0 => {}
                Place::Reg(reg) => defs.push(Operand::value(param).fixed(reg)),
                Place::Stack(offset) => {
                    let area = self.at.incoming_area(offset, 8, STACK_ALIGN);
                    let value = self.at.load_argument(area, Type::I64, true);
                    self.at.func.replace_value(param, value);
                }
            }
        }
        if self.at.reads_variadic_arguments() {
            self.save_variadic(&assignment, &mut defs);
        }
        self.at.func.rewrite(entry, Op::Entry, &defs, &[]);
        Ok(())
    }

    /// Stores the unnamed argument registers just below the arguments on the stack, so that one pointer
    /// runs through both.
    fn save_variadic(&mut self, named: &Assignment, defs: &mut Vec<Operand>) {
        let bytes = 8 * u32::from(ARGUMENT_REGS - named.used_regs);
        let mut area = SlotData::new(SlotKind::Incoming, bytes.into(), 8);
        area.offset = i64::from(named.stack_bytes) - i64::from(bytes);
        let frame = &mut self.at.func.frame;
        frame.home_bytes = bytes.next_multiple_of(STACK_ALIGN as u32);
        let slot = frame.slots.push(area);
        let start = self.at.func.constant(Type::I64, Constant::Slot(slot, 0));
        for (index, number) in (0..).zip(named.used_regs..ARGUMENT_REGS) {
            let (def, address) =
                (self.at.fixed_result(argument(number)), self.at.offset_address(start, 8 * index));
            self.at.store(address, def.as_value().expect("it is a value"), MemInfo::new(Type::I64, 8));
            defs.push(def);
        }
        self.variadic_start = Some(start);
    }

    pub(super) fn start_variadic(&mut self, list: Value) -> Result<Inst> {
        let start = self
            .variadic_start
            .ok_or_else(|| Error::new("`va_start` is in a function that is not variadic"))?;
        let (start, [base, offset]) = (self.reg(start), self.address(list));
        Ok(self.at.machine_inst(Opcode::Sd, &[start.into(), base, offset]))
    }

    pub(super) fn call(&mut self, inst: Inst) -> Result<Results> {
        let call = self.at.call_at(inst);
        if call.info.flags.contains(CallFlags::MUST_TAIL) {
            return Err(Error::new("this `musttail` call has arguments on the stack, or variadic ones"));
        }
        self.emit_call(call, false)
    }

    fn emit_call(&mut self, Call { callee, args, info, .. }: Call, is_tail: bool) -> Result<Results> {
        let assignment = Assignment::new(&info.signature)?;
        let frame = &mut self.at.func.frame;
        frame.outgoing_bytes =
            frame.outgoing_bytes.max(assignment.stack_bytes.next_multiple_of(STACK_ALIGN as u32));
        let mut inputs = Vec::new();
        for (arg, place) in args.into_iter().zip(assignment.places) {
            let arg = Operand::value(self.reg(arg));
            match place {
                Place::Reg(reg) => inputs.push(arg.fixed(reg)),
                Place::Stack(offset) => {
                    let store = Head::from(Opcode::Sd).with_aux(self.at.outgoing_access(
                        Type::I64,
                        offset,
                        STACK_ALIGN,
                    ));
                    self.at.machine_inst(store, &[arg, SP.into(), (offset as i32).into()]);
                }
            }
        }
        let (opcode, target) = match (self.at.named_callee(callee), is_tail) {
            (Some(_), false) => (Opcode::Call, Operand::constant(callee)),
            (Some(_), true) => (Opcode::TailCall, Operand::constant(callee)),
            (None, false) => (Opcode::CallReg, self.reg(callee).into()),
            // `t1` is no argument, and the epilogue leaves it alone.
            (None, true) => (Opcode::TailCallReg, Operand::value(self.reg(callee)).fixed(defuse_mir::Reg(6))),
        };
        inputs.insert(0, target);
        let results = (0..if is_tail { 0 } else { info.signature.returns.len() as u16 }).map(argument);
        Ok(self.at.emit_call(opcode, info, CALL_CLOBBERS, &inputs, results))
    }

    pub(super) fn ret(&mut self, inst: Inst) -> Result<Inst> {
        // Variadic arguments may lie in this frame.
        if let Some(call) =
            self.at.tail_call_before(inst).filter(|_| self.at.func.signature.fixed_params.is_none())
            && let parts = self.at.call_at(call)
            && Assignment::new(&parts.info.signature)?.stack_bytes == 0
        {
            self.emit_call(parts, true)?;
            self.at.func.remove(call);
            return Ok(inst);
        }
        let count = self.at.func.uses(inst).len() as u16;
        let results: Vec<_> = (0..count)
            .map(|index| Operand::value(self.input(inst, index.into())).fixed(argument(index)))
            .collect();
        Ok(self.at.emit(Opcode::Ret, &[], &results))
    }
}
