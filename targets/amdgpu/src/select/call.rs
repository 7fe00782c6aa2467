//! A function's entry, its calls and its return.

use defuse_codegen::select::{self, Results};
use defuse_mir::{
    CallFlags, Constant, Error, Head, Inst, MemFlags, MemInfo, MemObject, Op, Operand, Result, SlotData,
    SlotKind, Type, Value,
};
use smallvec::SmallVec;

use super::Isel;
use crate::abi::{self, ARGUMENT_REGISTERS, Input, Inputs, PRIVATE, words};
use crate::insts::Opcode::*;
use crate::insts::Segment;
use crate::regs::{RETURN_ADDRESS, v};
use crate::uniformity::Spread;

type Operands = SmallVec<[Operand; 8]>;

impl Isel<'_> {
    pub(super) fn arguments(&mut self, params: &[Value]) {
        let entry = self.at.emit(Op::Entry, &[], &[]);
        self.at.machine_inst(
            Launch,
            &[Operand::imm(self.inputs.0 as i32), Operand::imm(self.local.bytes as i32)],
        );
        let mut defs = Operands::new();
        if !abi::is_kernel(self.at.func) {
            defs.push(self.at.fixed_result(RETURN_ADDRESS));
            self.return_address = defs[0].as_value();
            self.take_words(params, &mut defs);
        } else if self.inputs != Inputs::ALL {
            let pointers = [Input::Dispatch, Input::Arguments].into_iter().chain((0..3).map(Input::Group));
            let regs =
                pointers.filter(|&input| self.inputs.has(input)).map(|input| self.inputs.register(input));
            for reg in regs.chain([v(0)]).collect::<SmallVec<[_; 6]>>() {
                defs.push(self.at.fixed_result(reg));
            }
        } else {
            defs.push(self.at.fixed_result(self.inputs.register(Input::Arguments)));
        }
        self.launched.extend(defs.iter().copied().filter(|_| abi::is_kernel(self.at.func)));
        self.at.func.rewrite(entry, Op::Entry, &defs, &[]);
    }

    /// Defines `params` from their registers, which are added to `defs`, and from the stack.
    fn take_words(&mut self, params: &[Value], defs: &mut Operands) {
        let mut next = 0u32;
        for &param in params {
            let mut parts = Operands::new();
            for _ in 0..words(self.at.func.ty(param)) {
                let number = next;
                next += 1;
                if let Some(index) = number.checked_sub(ARGUMENT_REGISTERS) {
                    self.at.func.frame.outgoing_bytes = 4 * index + 4;
                    let (aux, address) = self.stack_word(SlotKind::Incoming, index);
                    parts.push(self.at.machine_value(Head::from(LoadDword).with_aux(aux), &address).into());
                } else {
                    let def = self.at.fixed_result(v(number as u16));
                    defs.push(def);
                    parts.push(def.unconstrained());
                }
            }
            let whole = self.of_words(&parts).as_value().expect("it is a register");
            let ty = self.at.func.ty(param);
            self.at.func.set_ty(whole, ty);
            self.uniformity.set(whole, Spread::Divergent);
            self.at.func.replace_value(param, whole);
        }
    }

    /// The side table entry and the address of word number `index` of the arguments on the stack.
    fn stack_word(&mut self, kind: SlotKind, index: u32) -> (u32, [Operand; 4]) {
        let mut data = SlotData::new(kind, 4, 4);
        data.offset = 4 * i64::from(index);
        let slot = self.at.func.frame.slots.push(data);
        let mut mem = MemInfo::new(Type::I32, 4);
        mem.space = PRIVATE;
        if kind == SlotKind::Incoming {
            (mem.object, mem.offset, mem.flags) = (MemObject::Slot(slot), Some(0), MemFlags::DEREFERENCEABLE);
        }
        let address = Operand::constant(self.at.func.constant(Type::I32, Constant::Slot(slot, 0)));
        (self.at.func.add_mem_info(mem), [0.into(), address, 0.into(), (Segment::Scratch as i32).into()])
    }

    /// Stores the words of `args` that go on the stack, and returns the others, fixed to their registers.
    fn pass(&mut self, args: &[Value]) -> Operands {
        let words: Vec<Operand> = args.iter().flat_map(|&arg| self.words(arg)).collect();
        let mut uses = Operands::new();
        for (number, word) in (0u32..).zip(words) {
            let word = Operand::value(self.register(word, true));
            match number.checked_sub(ARGUMENT_REGISTERS) {
                Some(index) => {
                    let (aux, [a, b, c, d]) = self.stack_word(SlotKind::Outgoing, index);
                    self.at.machine_inst(Head::from(StoreDword).with_aux(aux), &[a, b, c, d, word]);
                }
                None => uses.push(word.fixed(v(number as u16))),
            }
        }
        uses
    }

    pub(super) fn call(&mut self, inst: Inst) -> Result<Results> {
        let select::Call { callee: address, args, info, .. } = self.at.call_at(inst);
        let callee = self.at.func.as_symbol(address).map(|address| self.at.module.symbol(address.0));
        let obstacle = match callee {
            Some(declared) if !declared.is_defined() => {
                format!("of `@{}`, which this module does not define,", declared.display_name())
            }
            _ if self.uniformity.of(address) == Spread::Divergent => {
                "through a pointer that differs between lanes".to_owned()
            }
            _ if info.flags.contains(CallFlags::MUST_TAIL) => "that is `musttail`".to_owned(),
            _ if info.signature.fixed_params.is_some()
                || info.signature.conv == defuse_mir::CallConv::KERNEL =>
            {
                "of a kernel or a variadic function".to_owned()
            }
            _ => String::new(),
        };
        if !obstacle.is_empty() {
            return Err(Error::new(format!("a call {obstacle} is not supported on AMDGPU")));
        }
        let target = self.in_file(address, false);
        let target = self.first_lane(target);
        let mut uses = self.pass(&args);
        uses.insert_from_slice(0, &[target.into(), i32::from(callee.is_none()).into()]);
        let sizes: SmallVec<[u32; 4]> =
            info.signature.returns.iter().map(|result| words(result.ty)).collect();
        let taken = (0..sizes.iter().sum::<u32>()).map(|number| v(number as u16));
        let mut parts =
            self.at.emit_call(Call, info, abi::call_clobbers(), &uses, taken).into_iter().map(Operand::from);
        let results = sizes
            .into_iter()
            .map(|size| self.of_words(&parts.by_ref().take(size as usize).collect::<Operands>()));
        Ok(results.filter_map(|result| result.as_value()).collect())
    }

    pub(super) fn ret(&mut self, inst: Inst) {
        let Some(address) = self.return_address else {
            self.at.machine_inst(SEndpgm, &[]);
            return;
        };
        let mut uses = self.pass(&self.at.func.args(inst).collect::<SmallVec<[Value; 8]>>());
        uses.insert(0, address.into());
        self.at.machine_inst(Return, &uses);
    }
}
