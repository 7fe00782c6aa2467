//! Calls, tail calls and returns.

use defuse_codegen::select::{Call, Results, Selector};
use defuse_mir::{
    AbiParam, CallFlags, CallInfo, Error, Head, Inst, MemInfo, Operand, ParamRole, Result, Signature, Type,
    Value,
};
use smallvec::{SmallVec, smallvec};

use super::Isel;
use crate::abi::{self, Assignment, Place};
use crate::insts::{Mode, Opcode};
use crate::regs::{CALL_CLOBBERS, LR, SP, r};

/// The most accesses by which an argument is copied to the stack without calling `memcpy`.
const MAX_INLINE_COPIES: u32 = 16;

type Operands = SmallVec<[Operand; 8]>;

impl Isel<'_> {
    pub(super) fn call(&mut self, inst: Inst) -> Result<Results> {
        let call = self.at.call_at(inst);
        let info = &call.info;
        if info.flags.contains(CallFlags::MUST_TAIL) {
            return Err(Error::new(
                "this `musttail` call cannot be a tail call on Hexagon: it has arguments on the stack, or variadic ones",
            ));
        }
        abi::check(&info.signature)?;
        let has_copies =
            info.signature.params.iter().any(|param| matches!(param.role, ParamRole::ByValue(_)));
        let align = if has_copies { Assignment::new(&info.signature.params).stack_align as i32 } else { 0 };
        if align <= 8 {
            return Ok(self.call_value(call, false));
        }
        // An argument needs more alignment than the stack has, so the stack pointer moves down for the call.
        (self.at.func.frame.is_dynamic, self.at.func.frame.has_frame_pointer) = (true, true);
        let top = self.emit(Opcode::StackAddress, &[0.into()]);
        let aligned = self.binary(Opcode::AndImm, top, -align);
        self.emit_inst(Opcode::SetStack, &[aligned.into()]);
        let results = self.call_value(call, false);
        self.emit_inst(Opcode::SetStack, &[top.into()]);
        Ok(results)
    }

    /// Calls a function of the run-time library.
    pub(super) fn call_helper(&mut self, name: &str, signature: Signature, args: &[Value]) -> Results {
        let call = self.at.helper_call(name, args, signature);
        self.call_value(call, false)
    }

    /// The linker turns this call of a thread-local variable into one of `__tls_get_addr`.
    pub(super) fn call_thread_address(&mut self, variable: Operand, index: Value) -> Value {
        let info = CallInfo::new(Signature::new(&[Type::I32], &[Type::I32]), CallFlags::NO_UNWIND);
        self.emit_call(Opcode::CallThreadAddress, &[variable, Operand::value(index).fixed(r(0))], info)[0]
    }

    fn call_value(&mut self, Call { callee, args, info, .. }: Call, is_tail: bool) -> Results {
        let mut uses = self.pass(&info.signature.params, &args);
        let is_direct = !self.processor.long_calls && self.at.named_callee(callee).is_some();
        let (opcode, target) = match (is_direct, is_tail) {
            (true, false) => (Opcode::Call, Operand::constant(callee)),
            (true, true) => (Opcode::TailCall, Operand::constant(callee)),
            (false, false) => (Opcode::CallReg, self.reg(callee).into()),
            // A register that is neither an argument nor restored by the epilogue.
            (false, true) => (Opcode::TailCallReg, Operand::value(self.reg(callee)).fixed(r(6))),
        };
        uses.insert(0, target);
        self.emit_call(opcode, &uses, info)
    }

    fn emit_call(&mut self, opcode: Opcode, uses: &[Operand], info: CallInfo) -> Results {
        let is_tail = matches!(opcode, Opcode::TailCall | Opcode::TailCallReg);
        let places = Assignment::new(if is_tail { &[] } else { &info.signature.returns }).places;
        let result = |place| match place {
            Place::Reg(reg) => reg,
            Place::Stack(_) => unreachable!("legal results fit in registers"),
        };
        self.at.emit_call(opcode, info, CALL_CLOBBERS, uses, places.into_iter().map(result))
    }

    /// Stores the `args` that go on the stack, and returns the others, fixed to their registers.
    fn pass(&mut self, params: &[AbiParam], args: &[Value]) -> Operands {
        let assignment = Assignment::new(params);
        let frame = &mut self.at.func.frame;
        frame.outgoing_bytes = frame.outgoing_bytes.max(assignment.stack_bytes.next_multiple_of(8));
        let placed = || params.iter().zip(args).zip(&assignment.places);
        // The stack comes first, so that registers are filled last and no `memcpy` disturbs them.
        for ((param, &arg), &place) in placed() {
            match (place, param.role) {
                (Place::Stack(offset), ParamRole::ByValue(bytes)) => {
                    self.copy_to_stack(arg, bytes, offset, param)
                }
                (Place::Stack(offset), _) if !self.at.func.is_undefined(arg) => {
                    self.store_outgoing(arg, param.ty, offset)
                }
                _ => {}
            }
        }
        let in_register = |((_, &arg), &place)| match place {
            Place::Reg(reg) => Some(Operand::value(self.reg(arg)).fixed(reg)),
            Place::Stack(_) => None,
        };
        placed().filter_map(in_register).collect()
    }

    fn store_outgoing(&mut self, value: Value, ty: Type, offset: u32) {
        let aux = self.at.outgoing_access(ty, offset, 8);
        self.store_to((Mode::Offset, smallvec![SP.into(), Operand::imm(offset as i32)]), value, ty, aux);
    }

    /// Copies the `bytes` of the argument at `address` to the stack at `offset`.
    fn copy_to_stack(&mut self, address: Value, bytes: u32, offset: u32, param: &AbiParam) {
        let (address, align) = (self.reg(address), 1 << param.align_log2.min(3));
        if bytes / align > MAX_INLINE_COPIES {
            let to = self.emit(Opcode::StackAddress, &[Operand::imm(offset as i32)]);
            let length = self.at.func.int(Type::I32, bytes.into());
            self.call_helper("memcpy", Signature::new(&[Type::I32; 3], &[]), &[to, address, length]);
            return;
        }
        let mut done = 0;
        while done < bytes {
            let ty = Type::int(8 << align.min(bytes - done).ilog2());
            let aux = self.at.func.add_mem_info(MemInfo::new(ty, ty.bytes().into()));
            let part = self.emit(
                Head::from(Opcode::load(ty, false)).with_aux(aux),
                &[address.into(), (done as i32).into()],
            );
            self.store_outgoing(part, ty, offset + done);
            done += ty.bytes();
        }
    }

    pub(super) fn ret(&mut self, inst: Inst) -> Result<()> {
        let returns = self.at.func.signature.returns.clone();
        if let Some(call) = self.at.tail_call_before(inst).filter(|&call| self.can_be_tail_call(call)) {
            self.call_value(self.at.call_at(call), true);
            self.at.func.remove(call);
            return Ok(());
        }
        let args: SmallVec<[Value; 8]> = self.at.func.args(inst).collect();
        let mut uses = self.pass(&returns, &args);
        uses.insert(0, LR.into());
        self.at.emit(Opcode::Return, &[], &uses);
        Ok(())
    }

    fn can_be_tail_call(&self, call: Inst) -> bool {
        let info = self.at.func.call_info(call).expect("a call has one");
        let forwards =
            info.flags.contains(CallFlags::MUST_TAIL) && self.at.func.signature.fixed_params.is_some();
        // A `va_list` may point at the argument registers that this frame holds.
        self.variadic.is_none()
            && !forwards
            && abi::check(&info.signature).is_ok()
            && Assignment::new(&info.signature.params).stack_bytes == 0
    }
}
