//! Calls, tail calls and returns.

use defuse_codegen::select::{Call, Results, Selector};
use defuse_mir::{
    AbiParam, CallFlags, CallInfo, Error, Extension, Head, Inst, MemInfo, Op, Operand, ParamRole, Result,
    Signature, Type, Value,
};
use smallvec::SmallVec;

use super::Isel;
use crate::abi::{self, Assignment, HEADER_BYTES, Place, REGISTER_BYTES, general_register};
use crate::insts::Opcode;
use crate::regs::{ALLOCATABLE, CALL_CLOBBERS, R0, SP, r};

/// The most bytes of an argument that are copied to the stack without calling `memcpy`.
const MAX_INLINE_COPY: u32 = 96;

type Operands = SmallVec<[Operand; 8]>;

impl Isel<'_> {
    pub(super) fn call(&mut self, inst: Inst) -> Result<Results> {
        if self.at.func.call_info(inst).is_some_and(|info| info.flags.contains(CallFlags::MUST_TAIL)) {
            return Err(Error::new(
                "this `musttail` call cannot be a tail call on PowerPC: it has more arguments than its function, or may change the TOC pointer",
            ));
        }
        self.emit_call(self.at.call_at(inst), false)
    }

    fn emit_call(&mut self, Call { callee, args, info, .. }: Call, is_tail: bool) -> Result<Results> {
        let mut uses = self.pass(&info.signature, &args, is_tail)?;
        let (opcode, target) = if self.at.named_callee(callee).is_some() {
            (if is_tail { Opcode::TailCall } else { Opcode::Call }, Operand::constant(callee))
        } else {
            // A global entry point finds its TOC from its own address in `r12`.
            (
                if is_tail { Opcode::TailCallReg } else { Opcode::CallReg },
                Operand::value(self.reg(callee)).fixed(r(12)),
            )
        };
        uses.insert(0, target);
        let regs = if is_tail { SmallVec::new() } else { abi::result_registers(&info.signature.returns)? };
        Ok(self.at.emit_call(opcode, info, CALL_CLOBBERS, &uses, regs))
    }

    /// `value` in a register, extended to a doubleword as `param` says.
    fn extended(&mut self, value: Value, param: &AbiParam) -> Value {
        match (param.extension, self.at.func.as_bits(value)) {
            _ if param.ty != Type::I32 || self.at.func.is_undefined(value) => self.reg(value),
            (Extension::Zero, Some(bits)) => self.integer(bits as i64),
            (Extension::Zero, None) => self.with_immediates(Opcode::Rldicl, value, &[0, 32]),
            (Extension::Sign, None) => self.compute(Opcode::Extsw, &[value]),
            _ => self.reg(value),
        }
    }

    /// Stores the `args` that go in memory, and returns the others, fixed to their registers.
    fn pass(&mut self, signature: &Signature, args: &[Value], is_tail: bool) -> Result<Operands> {
        let assignment = Assignment::new(signature)?;
        let area = if assignment.has_area { assignment.bytes.max(REGISTER_BYTES) } else { 0 };
        let frame = &mut self.at.func.frame;
        if !is_tail {
            frame.outgoing_bytes = frame.outgoing_bytes.max((HEADER_BYTES + area).next_multiple_of(16));
        }
        let tail_area = (is_tail && area != 0).then(|| self.at.incoming_area(0, HEADER_BYTES + area, 16));
        // A variadic or unprototyped callee may look for a float in either place.
        let is_in_area =
            |place: &Place| place.size != 0 && (place.reg.is_none() || signature.fixed_params.is_some());
        let outer_area = std::mem::replace(&mut self.tail_area, tail_area);
        let placed = || {
            signature
                .params
                .iter()
                .zip(args)
                .zip(&assignment.places)
                .map(|((param, &arg), &place)| (param, arg, place))
        };

        // Memory comes first, so that registers are filled last and no `memcpy` disturbs them.
        for (param, arg, place) in placed().filter(|entry| is_in_area(&entry.2)) {
            if matches!(param.role, ParamRole::ByValue(_)) {
                self.copy_to_area(arg, place)?;
            } else if place.offset >= REGISTER_BYTES && !self.at.func.is_undefined(arg) {
                let value = self.extended(arg, param);
                self.store_outgoing(
                    value,
                    if param.ty.is_int() { Type::I64 } else { param.ty },
                    place.offset,
                );
            }
        }
        let mut uses = Operands::new();
        for (param, arg, place) in placed() {
            uses.extend(place.reg.map(|reg| Operand::value(self.reg(arg)).fixed(reg)));
            for at in (0..place.size).step_by(8).take_while(|_| is_in_area(&place)) {
                let Some(reg) = general_register(place.offset + at) else { break };
                let mut word = match param.ty {
                    _ if matches!(param.role, ParamRole::ByValue(_)) => self.load_word(arg, at, place.size),
                    ty if ty.is_int() => self.extended(arg, param),
                    ty if abi::is_vector(ty) => {
                        let vector = self.reg(arg);
                        self.doubleword(vector, at / 8)
                    }
                    ty => self.scalar_bits(arg, ty),
                };
                if place.offset % 8 != 0 {
                    let low = uses
                        .iter()
                        .position(|known| known.as_reg() == Some(reg))
                        .and_then(|at| uses.remove(at).as_value());
                    word = self.insert(Opcode::Rldimi, low.unwrap_or(word), word, &[32, 0]);
                }
                uses.push(Operand::value(word).fixed(reg));
            }
        }
        self.tail_area = outer_area;
        Ok(uses)
    }

    fn store_outgoing(&mut self, value: Value, ty: Type, offset: u32) {
        let offset = HEADER_BYTES + offset;
        // An access that is not described may overlap any of the function's own arguments.
        let (aux, base) = match self.tail_area {
            Some(area) => (Head::NO_AUX, Operand::constant(area)),
            None => (self.at.outgoing_access(ty, offset, 16), SP.into()),
        };
        let (opcode, address): (_, [Operand; 2]) = if abi::is_vector(ty) {
            (Opcode::Stvx, [R0.into(), self.argument_address(offset).into()])
        } else {
            (Opcode::store(ty), [base, Operand::imm(offset as i32)])
        };
        self.at.machine_inst(Head::from(opcode).with_aux(aux), &[value.into(), address[0], address[1]]);
    }

    /// The address `offset` bytes above the stack pointer that the callee will find.
    fn argument_address(&mut self, offset: u32) -> Value {
        match self.tail_area {
            Some(area) => self.add_number(area, offset.into()),
            None => self.at.machine_value(Opcode::StackAddress, &[Operand::imm(offset as i32)]),
        }
    }

    /// The doubleword at `offset` of an argument of `size` bytes at `address`, without reading past its end.
    fn load_word(&mut self, address: Value, offset: u32, size: u32) -> Value {
        let (address, length) = (self.reg(address), (size - offset).min(8));
        let (mut word, mut done) = (None, 0);
        for ty in
            [Type::I64, Type::I32, Type::I16, Type::I8].into_iter().filter(|ty| length & ty.bytes() != 0)
        {
            let head =
                Head::from(Opcode::load(ty, false)).with_aux(self.at.func.add_mem_info(MemInfo::new(ty, 1)));
            let part = self.at.machine_value(head, &[address.into(), Operand::imm((offset + done) as i32)]);
            word = Some(
                word.map_or(part, |word| self.insert(Opcode::Rldimi, word, part, &[(8 * done).into(), 0])),
            );
            done += ty.bytes();
        }
        word.expect("the doubleword has a byte")
    }

    /// Copies those bytes of the argument at `address` that no register takes.
    fn copy_to_area(&mut self, address: Value, place: Place) -> Result<()> {
        let bytes = REGISTER_BYTES.saturating_sub(place.offset)..place.size;
        if bytes.len() as u32 <= MAX_INLINE_COPY {
            for at in bytes.step_by(8) {
                let word = self.load_word(address, at, place.size);
                self.store_outgoing(word, Type::I64, place.offset + at);
            }
            return Ok(());
        }

        let args = [
            self.argument_address(HEADER_BYTES + place.offset + bytes.start),
            self.add_number(address, bytes.start.into()),
            self.integer(bytes.len() as i64),
        ];
        let call = self.at.helper_call("memcpy", &args, Signature::new(&[Type::I64; 3], &[]));
        self.emit_call(call, false).map(drop)
    }

    pub(super) fn ret(&mut self, inst: Inst) -> Result<()> {
        let returns = self.at.func.signature.returns.clone();
        if let Some(call) = self.at.tail_call_before(inst)
            && self.can_be_tail_call(call, &returns)?
        {
            self.emit_call(self.at.call_at(call), true)?;
            self.at.func.remove(call);
            return Ok(());
        }
        let mut uses = Operands::new();
        for (index, (result, reg)) in returns.iter().zip(abi::result_registers(&returns)?).enumerate() {
            uses.push(Operand::value(self.extended(self.at.func.arg(inst, index), result)).fixed(reg));
        }
        self.at.emit(Opcode::Blr, &[], &uses);
        Ok(())
    }

    fn can_be_tail_call(&self, call: Inst, own_results: &[AbiParam]) -> Result<bool> {
        let func = &*self.at.func;
        let signature = &func.call_info(call).expect("a call has one").signature;
        let callee = func.arg(call, 0);
        let is_reachable = match self.features.pc_relative {
            true => !self.at.may_be_missing(callee),
            false => self.at.named_callee(callee).is_some_and(abi::shares_toc),
        };
        let extends_alike = |(own, given): (&AbiParam, &AbiParam)| {
            own.ty != Type::I32 || own.extension == Extension::None || own.extension == given.extension
        };
        let passed = Assignment::new(signature)?;
        let fits_own_area = || -> Result<bool> {
            let (own, flags) =
                (Assignment::new(&func.signature)?, func.call_info(call).expect("a call has one").flags);
            Ok(flags.contains(CallFlags::MUST_TAIL)
                && func.signature.fixed_params.is_none()
                && own.has_area
                && passed.bytes <= own.bytes)
        };
        Ok(is_reachable
            && self.variadic_start.is_none()
            && (!passed.has_area || fits_own_area()?)
            && own_results.iter().zip(&signature.returns).all(extends_alike))
    }

    /// `__builtin_setjmp` or `__builtin_longjmp`. No register survives the first.
    pub(super) fn builtin_jump(&mut self, inst: Inst, opcode: Opcode) -> Results {
        let buffer = Operand::value(self.input(inst, 0)).fixed(r(3));
        let is_setting = self.at.func.op(inst) == Op::SetJump;
        let info = CallInfo::new(Signature::default(), CallFlags::empty());
        let clobbers = if is_setting { CALL_CLOBBERS | ALLOCATABLE } else { CALL_CLOBBERS };
        self.at.emit_call(opcode, info, clobbers, &[buffer], is_setting.then_some(r(3)))
    }
}
