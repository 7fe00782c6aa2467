//! Calls, tail calls and returns.

use defuse_codegen::select::{Call, Results, Selector};
use defuse_mir::{
    AbiParam, CallFlags, CallInfo, Error, Head, Inst, MemInfo, Op, Operand, ParamRole, Result, Signature,
    Type, UnitSet, Value,
};
use smallvec::{SmallVec, smallvec};

use super::memory::{load_opcode, store_opcode};
use super::{Isel, Second};
use crate::abi::{self, Assignment, Place};
use crate::fields::ShiftKind;
use crate::insts::{Alu, Opcode};
use crate::regs::{self, CALL_CLOBBERS, IP, SP, r};

/// The most bytes of an argument that are copied to the stack without calling `memcpy`.
const MAX_INLINE_COPY: u32 = 64;

type Operands = SmallVec<[Operand; 8]>;

impl Isel<'_> {
    pub(super) fn call(&mut self, inst: Inst) -> Result<Results> {
        let call = self.at.call_at(inst);
        if call.info.flags.contains(CallFlags::MUST_TAIL) {
            return Err(Error::new(
                "this `musttail` call cannot be a tail call on ARM: it has more arguments than its function, or its callee may be missing",
            ));
        }
        self.emit_call(call, false)
    }

    /// Calls a function of the run-time library with integers.
    pub(super) fn call_helper(&mut self, name: &str, signature: Signature, args: &[Value]) -> Results {
        let call = self.at.helper_call(name, args, signature);
        self.emit_call(call, false).expect("the C convention is supported")
    }

    fn emit_call(&mut self, Call { callee, args, info, .. }: Call, is_tail: bool) -> Result<Results> {
        let uses_vfp = abi::uses_vfp(&self.features, &info.signature)?;
        let mut uses = self.pass(&info.signature.params, uses_vfp, &args, is_tail);
        let is_direct = !self.features.long_calls && self.at.named_callee(callee).is_some();
        let (opcode, target) = match (is_direct, is_tail) {
            (true, false) => (Opcode::Call, Operand::constant(callee)),
            (true, true) => (Opcode::TailCall, Operand::constant(callee)),
            (false, false) => (Opcode::CallReg, self.reg(callee).into()),
            // The one register that is neither an argument nor restored by the epilogue.
            (false, true) => (Opcode::TailCallReg, Operand::value(self.reg(callee)).fixed(IP)),
        };
        uses.insert(0, target);
        let returns = if is_tail { SmallVec::new() } else { info.signature.returns.clone() };
        let places = self.result_places(&returns, uses_vfp)?;
        let mut taken = SmallVec::<[_; 4]>::new();
        for &place in &places {
            match place {
                Place::Reg(reg) => taken.push(reg),
                Place::Words { first, regs, .. } => taken.extend((first..first + regs).map(r)),
            }
        }
        let mut values = self.at.emit_call(opcode, info, CALL_CLOBBERS, &uses, taken).into_iter();
        let results = returns.iter().zip(places).map(|(result, place)| {
            let count = if let Place::Words { regs, .. } = place { regs.into() } else { 1 };
            let words: SmallVec<[Value; 4]> = values.by_ref().take(count).collect();
            if result.ty.is_int() || matches!(place, Place::Reg(_)) {
                words[0]
            } else {
                self.join_words(&words)
            }
        });
        Ok(results.collect())
    }

    fn result_places(&self, returns: &[AbiParam], uses_vfp: bool) -> Result<SmallVec<[Place; 8]>> {
        let assignment = Assignment::new(returns, uses_vfp);
        if assignment.stack_bytes != 0 {
            return Err(Error::new("these results do not fit the registers that ARM returns values in"));
        }
        Ok(assignment.places)
    }

    /// The words of `value`, in core registers.
    fn words_of(&mut self, value: Value, ty: Type) -> Results {
        match self.at.func.as_bits(value) {
            _ if ty.is_int() => smallvec![self.reg(value)],
            Some(bits) => {
                (0..ty.bytes() / 4).map(|word| self.integer((bits >> (32 * word)) as i32)).collect()
            }
            None => self.split_words(value, ty),
        }
    }

    /// Stores the `args` that go on the stack, and returns the others, fixed to their registers.
    fn pass(&mut self, params: &[AbiParam], uses_vfp: bool, args: &[Value], is_tail: bool) -> Operands {
        let assignment = Assignment::new(params, uses_vfp);
        let frame = &mut self.at.func.frame;
        if !is_tail {
            frame.outgoing_bytes = frame.outgoing_bytes.max(assignment.stack_bytes.next_multiple_of(8));
        }
        let tail_area = (is_tail && assignment.stack_bytes != 0)
            .then(|| self.at.incoming_area(0, assignment.stack_bytes, 8));
        let outer_area = std::mem::replace(&mut self.tail_area, tail_area);
        let placed = || {
            params.iter().zip(args).zip(&assignment.places).map(|((param, &arg), &place)| (param, arg, place))
        };
        // The stack comes first, so that registers are filled last and no `memcpy` disturbs them.
        for (param, arg, place) in placed() {
            match (place, param.role) {
                (Place::Words { regs, offset, .. }, ParamRole::ByValue(bytes)) => {
                    self.copy_to_stack(arg, 4 * u32::from(regs)..bytes, offset, param)
                }
                (Place::Words { regs: 0, offset, .. }, _) if !self.at.func.is_undefined(arg) => {
                    let value = self.reg(arg);
                    self.store_outgoing(value, param.ty, offset);
                }
                _ => {}
            }
        }

        let mut uses = Operands::new();
        for (param, arg, place) in placed() {
            match (place, param.role) {
                (Place::Reg(reg), _) => uses.push(Operand::value(self.reg(arg)).fixed(reg)),
                (Place::Words { regs: 0, .. }, _) => {}
                (Place::Words { first, regs, .. }, ParamRole::ByValue(bytes)) => {
                    for index in 0..regs {
                        let word = self.load_word(arg, 4 * u32::from(index), bytes, param);
                        uses.push(Operand::value(word).fixed(r(first + index)));
                    }
                }
                (Place::Words { first, regs, offset }, _) => {
                    for (index, word) in (0..).zip(self.words_of(arg, param.ty)) {
                        match u16::checked_sub(index, regs) {
                            None => uses.push(Operand::value(word).fixed(r(first + index))),
                            Some(beyond) => {
                                self.store_outgoing(word, Type::I32, offset + 4 * u32::from(beyond))
                            }
                        }
                    }
                }
            }
        }
        self.tail_area = outer_area;
        uses
    }

    fn store_outgoing(&mut self, value: Value, ty: Type, offset: u32) {
        if ty.bits() == 128 {
            let halves = self.split_halves(value);
            return (0..)
                .zip(halves)
                .for_each(|(half, value)| self.store_outgoing(value, Type::F64, offset + 8 * half));
        }
        // An access that is not described may overlap any of the function's own arguments.
        let (aux, base) = match self.tail_area {
            Some(area) => (Head::NO_AUX, Operand::constant(area)),
            None => (self.at.outgoing_access(ty, offset, 8), SP.into()),
        };
        self.at.machine_inst(
            Head::from(store_opcode(ty)).with_aux(aux),
            &[value.into(), base, Operand::imm(offset as i32)],
        );
    }

    /// The word at `offset` of an argument of `size` bytes at `address`, without reading past its end.
    fn load_word(&mut self, address: Value, offset: u32, size: u32, param: &AbiParam) -> Value {
        let address = self.reg(address);
        let is_whole = offset + 4 <= size && (param.align_log2 >= 2 || !self.features.strict_align);
        let (ty, count) = if is_whole { (Type::I32, 1) } else { (Type::I8, (size - offset).min(4)) };
        let aux = self.at.func.add_mem_info(MemInfo::new(ty, 1 << param.align_log2.min(2)));
        let mut word = None;
        for index in 0..count {
            let part = self.at.machine_value(
                Head::from(load_opcode(ty, false)).with_aux(aux),
                &[address.into(), Operand::imm((offset + index) as i32)],
            );
            word = Some(word.map_or(part, |word| {
                self.data(Alu::Orr, word, Second::Reg(part, ShiftKind::Lsl.by(8 * index)))
            }));
        }
        word.expect("the word has a byte")
    }

    /// Copies the `bytes` of the argument at `address` to the stack at `offset`.
    fn copy_to_stack(&mut self, address: Value, bytes: std::ops::Range<u32>, offset: u32, param: &AbiParam) {
        if bytes.len() as u32 > MAX_INLINE_COPY {
            let from = self.add_number(address, bytes.start as i32);
            let (to, length) = (
                match self.tail_area {
                    Some(area) => self.add_number(area, offset as i32),
                    None => self.at.machine_value(Opcode::StackAddress, &[Operand::imm(offset as i32)]),
                },
                self.integer(bytes.len() as i32),
            );
            self.call_helper("memcpy", Signature::new(&[Type::I32; 3], &[]), &[to, from, length]);
            return;
        }
        let address = self.reg(address);
        for at in bytes.clone().step_by(4) {
            let word = self.load_word(address, at, bytes.end, param);
            self.store_outgoing(word, Type::I32, offset + at - bytes.start);
        }
    }

    pub(super) fn ret(&mut self, inst: Inst) -> Result<()> {
        let own = &self.at.func.signature;
        let (returns, uses_vfp) = (own.returns.clone(), abi::uses_vfp(&self.features, own)?);
        let places = self.result_places(&returns, uses_vfp)?;
        if let Some(call) = self.at.tail_call_before(inst)
            && self.can_be_tail_call(call, &places)?
        {
            let parts = self.at.call_at(call);
            if parts.info.flags.contains(CallFlags::MUST_TAIL)
                && self.at.func.signature.fixed_params.is_some()
            {
                return Err(self
                    .at
                    .func
                    .error_at(call, "a `musttail` call that forwards variadic arguments is not supported"));
            }
            self.emit_call(parts, true)?;
            self.at.func.remove(call);
            return Ok(());
        }
        let args: SmallVec<[Value; 8]> = self.at.func.args(inst).collect();
        let uses = self.pass(&returns, uses_vfp, &args, false);
        self.at.emit(Opcode::Ret, &[], &uses);
        Ok(())
    }

    fn can_be_tail_call(&self, call: Inst, own_results: &[Place]) -> Result<bool> {
        let signature = &self.at.func.call_info(call).expect("a call has one").signature;
        let uses_vfp = abi::uses_vfp(&self.features, signature)?;
        let (own, flags) =
            (&self.at.func.signature, self.at.func.call_info(call).expect("a call has one").flags);
        let room = match flags.contains(CallFlags::MUST_TAIL) {
            true => Assignment::new(&own.params, abi::uses_vfp(&self.features, own)?).stack_bytes,
            false => 0,
        };
        // A `va_list` may point at the argument registers that this frame holds.
        Ok(!self.at.may_be_missing(self.at.func.arg(call, 0))
            && self.variadic_start.is_none()
            && signature.params.iter().all(|param| param.role != ParamRole::Nest)
            && Assignment::new(&signature.params, uses_vfp).stack_bytes <= room
            && self.result_places(&signature.returns, uses_vfp)?.starts_with(own_results))
    }

    /// `__builtin_setjmp` or `__builtin_longjmp`. No register survives the first.
    pub(super) fn builtin_jump(&mut self, inst: Inst, opcode: Opcode) -> Results {
        let buffer = Operand::value(self.input(inst, 0)).fixed(r(0));
        let (is_setting, mut clobbers) = (self.at.func.op(inst) == Op::SetJump, CALL_CLOBBERS);
        if is_setting {
            let doubles = if self.features.vfp == 0 { 0..0 } else { regs::d_units(8..16) };
            clobbers |= UnitSet::EMPTY.with(4..12).with(doubles);
        }
        let info = CallInfo::new(Signature::default(), CallFlags::empty());
        self.at.emit_call(opcode, info, clobbers, &[buffer], is_setting.then_some(r(0)))
    }
}
