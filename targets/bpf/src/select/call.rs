//! Arguments, calls, returns and intrinsics.

use defuse_codegen::select::{Call, Results, Selector};
use defuse_mir::{CallFlags, CallInfo, Constant, Error, Inst, Op, Operand, Result, Signature, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Isel;
use crate::abi;
use crate::btf::TRAP;
use crate::insts::Opcode;
use crate::regs::{ARGUMENTS, CALL_CLOBBERS, PACKET, RESULT};

type Operands = SmallVec<[Operand; 6]>;

impl Isel<'_> {
    pub(super) fn arguments(&mut self, params: &[Value]) -> Result<()> {
        abi::check(&self.at.func.signature, "function")?;
        let used = params.iter().zip(ARGUMENTS).filter(|(param, _)| self.at.func.use_count(**param) != 0);
        let defs: Operands = used.map(|(&param, reg)| Operand::value(param).fixed(reg)).collect();
        self.at.emit(Op::Entry, &defs, &[]);
        Ok(())
    }

    /// Emits what destroys the registers that a call does, and returns its result if it has one.
    fn emit_call(&mut self, opcode: Opcode, info: CallInfo, uses: &[Operand]) -> Results {
        let result = (!info.signature.returns.is_empty()).then_some(RESULT);
        self.at.emit_call(opcode, info, CALL_CLOBBERS, uses, result)
    }

    pub(super) fn call(&mut self, inst: Inst) -> Result<Results> {
        let Call { callee, args, info, .. } = self.at.call_at(inst);
        let (module, named) = (self.at.module, self.at.named_callee(callee));
        if let Some(helper) = named.filter(|named| module.lookup(&named.name).is_none()) {
            let name = helper.display_name();
            let hint = if helper.name.starts_with(b"mem") { ": give it a small constant length" } else { "" };
            return Err(Error::new(format!(
                "this needs the library function `{name}`, which BPF does not have{hint}"
            )));
        }
        if info.flags.contains(CallFlags::MUST_TAIL) {
            return Err(Error::new("a `musttail` call is not supported on BPF"));
        }
        abi::check(&info.signature, "call")?;
        let mut uses = Operands::new();
        for (arg, reg) in args.into_iter().zip(ARGUMENTS) {
            // An optimiser passes nothing for a parameter that it has found unused.
            if self.at.func.is_undefined(arg) && named.is_some_and(|named| named.linkage.is_local()) {
                continue;
            }
            // The verifier checks the range of all 64 bits of a size or a flag.
            let arg = if self.at.func.ty(arg) == Type::I32 { self.zero_extend(arg) } else { self.reg(arg) };
            uses.push(Operand::value(arg).fixed(reg));
        }
        let (opcode, target) = match self.immediate(callee) {
            Some(helper) => (Opcode::Call, helper.into()),
            None if named.is_some() => (Opcode::Call, Operand::constant(callee)),
            None => (Opcode::CallReg, self.reg(callee).into()),
        };
        uses.insert(0, target);
        Ok(self.emit_call(opcode, info, &uses))
    }

    pub(super) fn ret(&mut self, inst: Inst) {
        let func = &*self.at.func;
        let returned = func.args(inst).next();
        let result = match returned {
            Some(value) if func.ty(value) == Type::I32 && func.as_constant(value).is_none() => {
                Some(self.compute(Opcode::Narrow, &[value]))
            }
            Some(value) => Some(self.reg(value)),
            // The kernel reads `r0` after a program, whatever its type in the source.
            None if self.at.module.symbol(func.symbol).section.is_some() => {
                Some(self.at.machine_value(Opcode::Mov64Imm, &[0.into()]))
            }
            None => None,
        };
        self.at.emit(Opcode::Exit, &[], result.map(|value| Operand::value(value).fixed(RESULT)).as_slice());
    }

    /// Calls the kernel function that makes the verifier reject any path that reaches it.
    pub(super) fn trap(&mut self) {
        let function = self.at.module.import_weak(TRAP);
        let callee = self.at.func.constant(Type::I64, Constant::Symbol(function, 0));
        self.emit_call(
            Opcode::Call,
            CallInfo::new(Signature::default(), CallFlags::empty()),
            &[Operand::constant(callee)],
        );
    }

    pub(super) fn intrinsic(&mut self, inst: Inst) -> Result<Results> {
        use Opcode::*;
        let func = &*self.at.func;
        let declared = self.at.module.symbol(func.as_symbol(func.arg(inst, 0)).expect("it has a name").0);
        let unsupported = || {
            Error::new(format!("this use of the intrinsic `{}` is not supported", declared.display_name()))
        };
        let [_, first, second] = (func.uses(inst).len() == 3 && func.defs(inst).len() == 1)
            .then(|| func.first_args(inst))
            .ok_or_else(unsupported)?;
        let [by_register, by_immediate] = match &*declared.name {
            b"llvm.bpf.load.byte" => [Packet8, Packet8Imm],
            b"llvm.bpf.load.half" => [Packet16, Packet16Imm],
            b"llvm.bpf.load.word" => [Packet32, Packet32Imm],
            b"llvm.bpf.pseudo"
                if let (Some(source @ 0..16), Some(_)) = (self.immediate(first), self.number(second)) =>
            {
                return Ok(smallvec![
                    self.at.machine_value(WidePseudo, &[source.into(), Operand::constant(second)])
                ]);
            }
            _ => return Err(unsupported()),
        };
        let (opcode, offset) = match self.immediate(second) {
            Some(offset) => (by_immediate, offset.into()),
            None => (by_register, self.reg(second).into()),
        };
        let packet = Operand::value(self.reg(first)).fixed(PACKET);
        Ok(self.emit_call(
            opcode,
            CallInfo::new(Signature::new(&[], &[Type::I64]), CallFlags::empty()),
            &[offset, packet],
        ))
    }
}
