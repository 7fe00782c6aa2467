//! A function's own arguments. They are lowered to generic instructions, which are then selected
//! like any others.

use defuse_codegen::select::Selector;
use defuse_mir::{
    Constant, Error, Head, Inst, MemInfo, Op, Operand, ParamRole, Result, Slot, SlotData, SlotKind, Type,
    Value,
};
use smallvec::SmallVec;

use super::Isel;
use crate::abi::{self, Assignment, Place};
use crate::insts::Opcode;
use crate::regs::{GPR, r};

impl Isel<'_> {
    pub(super) fn arguments(&mut self, params: &[Value]) -> Result<()> {
        let signature = self.at.func.signature.clone();
        let assignment = Assignment::new(&signature.params, abi::uses_vfp(&self.features, &signature)?);
        let entry = self.at.emit(Op::Entry, &[], &[]);
        let mut defs = Vec::new();
        let keeps_arguments = assignment.stack_bytes != 0 && self.at.keeps_arguments();
        for ((&param, declared), &place) in params.iter().zip(&signature.params).zip(&assignment.places) {
            let words = abi::words(declared);
            let is_copy = matches!(declared.role, ParamRole::ByValue(_));
            let value = match place {
                _ if self.at.func.use_count(param) == 0 => continue,
                Place::Reg(reg) => {
                    defs.push(Operand::value(param).fixed(reg));
                    continue;
                }
                Place::Words { first, regs, .. } if !is_copy && u32::from(regs) == words => {
                    let parts: SmallVec<[Value; 4]> =
                        (first..first + regs).map(|number| self.incoming_word(number, &mut defs)).collect();
                    match parts[..] {
                        [word] if declared.ty.is_int() => word,
                        [word] => self.at.compute(Op::Bitcast, declared.ty, &[word]),
                        _ => self.at.compute(Op::Join, declared.ty, &parts),
                    }
                }
                Place::Words { first, regs, offset } => {
                    let slot = self.incoming_slot(first, regs, offset, words, &mut defs);
                    let address = self.at.func.constant(Type::I32, Constant::Slot(slot, 0));
                    let is_kept = regs == 0 && keeps_arguments;
                    if is_copy { address } else { self.at.load_argument(address, declared.ty, is_kept) }
                }
            };
            self.at.func.replace_value(param, value);
        }
        if self.at.reads_variadic_arguments() {
            let (first, regs) = (assignment.next_core, 4 - assignment.next_core);
            self.variadic_start =
                Some(self.incoming_slot(first, regs, assignment.stack_bytes, regs.into(), &mut defs));
        }
        self.at.func.rewrite(entry, Op::Entry, &defs, &[]);
        Ok(())
    }

    fn incoming_word(&mut self, number: u16, defs: &mut Vec<Operand>) -> Value {
        let word = self.at.func.new_reg_value(GPR);
        defs.push(Operand::value(word).fixed(r(number)));
        word
    }

    /// The slot of an argument of `words` words, of which `regs` arrive in registers. Those are stored
    /// just below the arguments on the stack, so that the whole is in one piece.
    fn incoming_slot(
        &mut self,
        first: u16,
        regs: u16,
        offset: u32,
        words: u32,
        defs: &mut Vec<Operand>,
    ) -> Slot {
        let below = 4 * u32::from(4 - first);
        let mut data = SlotData::new(SlotKind::Incoming, u64::from(words) * 4, 4);
        data.offset = if regs == 0 { offset.into() } else { -i64::from(below) };
        let slot = self.at.func.frame.slots.push(data);
        for index in 0..regs {
            let frame = &mut self.at.func.frame;
            frame.home_bytes = frame.home_bytes.max(below);
            let address = self.at.func.constant(Type::I32, Constant::Slot(slot, 4 * i64::from(index)));
            let word = self.incoming_word(first + index, defs);
            self.at.store(address, word, MemInfo::new(Type::I32, 4));
        }
        slot
    }

    pub(super) fn start_variadic(&mut self, inst: Inst) -> Result<()> {
        let slot = self
            .variadic_start
            .ok_or_else(|| Error::new("`va_start` is in a function that is not variadic"))?;
        let start = self.at.func.constant(Type::I32, Constant::Slot(slot, 0));
        let inputs = [self.reg(start).into(), self.input(inst, 0).into(), 0.into()];
        let aux = self.at.func.add_mem_info(MemInfo::new(Type::I32, 4));
        self.at.machine_inst(Head::from(Opcode::Str).with_aux(aux), &inputs);
        Ok(())
    }
}
