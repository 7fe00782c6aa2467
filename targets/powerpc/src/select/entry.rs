//! A function's own arguments. They are lowered to generic instructions, which are then selected
//! like any others.

use defuse_codegen::select::Selector;
use defuse_mir::{
    Constant, Error, Inst, MemInfo, Op, Operand, ParamRole, Result, Slot, SlotData, SlotKind, Type, Value,
};

use super::Isel;
use crate::abi::{Assignment, HEADER_BYTES, Place, REGISTER_BYTES, general_register};
use crate::regs::GPR;

impl Isel<'_> {
    pub(super) fn arguments(&mut self, params: &[Value]) -> Result<()> {
        let signature = self.at.func.signature.clone();
        let assignment = Assignment::new(&signature)?;
        let entry = self.at.emit(Op::Entry, &[], &[]);
        let mut defs = Vec::new();
        let keeps_arguments = assignment.has_area && self.at.keeps_arguments();
        for ((&param, declared), &place) in params.iter().zip(&signature.params).zip(&assignment.places) {
            let value = match (place.reg, general_register(place.offset)) {
                _ if self.at.func.use_count(param) == 0 => continue,
                _ if matches!(declared.role, ParamRole::ByValue(_)) => {
                    let slot = self.incoming_slot(place, assignment.has_area, &mut defs);
                    self.at.func.constant(Type::I64, Constant::Slot(slot, 0))
                }
                (Some(reg), _) => {
                    defs.push(Operand::value(param).fixed(reg));
                    continue;
                }
                (None, Some(reg)) if declared.ty.is_int() => {
                    defs.push(Operand::value(param).fixed(reg));
                    continue;
                }
                // Only singles that were packed in an array run out of their own registers this early.
                (None, Some(_)) => {
                    let word = self.incoming_word(place.offset, &mut defs);
                    let lowered = self.at.binary_imm(Op::LShr, word, (place.offset % 8 * 8).into());
                    let bits = self.at.resize(lowered, declared.ty.as_int(), Op::ZExt);
                    self.at.compute(Op::Bitcast, declared.ty, &[bits])
                }
                (None, None) => {
                    let slot = self.incoming_slot(place, true, &mut defs);
                    let area = self.at.func.constant(Type::I64, Constant::Slot(slot, 0));
                    self.at.load_argument(area, declared.ty, keeps_arguments)
                }
            };
            self.at.func.replace_value(param, value);
        }
        if self.at.reads_variadic_arguments() {
            let rest = Place {
                reg: None,
                offset: assignment.bytes,
                size: REGISTER_BYTES.saturating_sub(assignment.bytes),
            };
            self.variadic_start = Some(self.incoming_slot(rest, true, &mut defs));
        }
        self.at.func.rewrite(entry, Op::Entry, &defs, &[]);
        Ok(())
    }

    /// The general register that holds the doubleword with `offset`.
    fn incoming_word(&mut self, offset: u32, defs: &mut Vec<Operand>) -> Value {
        let reg = general_register(offset).expect("it is in a register");
        defs.iter().find(|def| def.as_reg() == Some(reg)).and_then(|def| def.as_value()).unwrap_or_else(
            || {
                let word = self.at.func.new_value(Type::I64);
                self.at.func.set_class(word, GPR);
                defs.push(Operand::value(word).fixed(reg));
                word
            },
        )
    }

    /// A slot with all the bytes of `place`: in the caller's parameter save area if there `is_area`.
    fn incoming_slot(&mut self, place: Place, is_area: bool, defs: &mut Vec<Operand>) -> Slot {
        let (kind, offset) =
            if is_area { (SlotKind::Incoming, HEADER_BYTES + place.offset) } else { (SlotKind::Local, 0) };
        let mut data =
            SlotData::new(kind, place.size.next_multiple_of(8).into(), 1 << offset.trailing_zeros().min(4));
        data.offset = offset.into();
        let slot = self.at.func.frame.slots.push(data);
        for at in (0..place.size.min(REGISTER_BYTES.saturating_sub(place.offset))).step_by(8) {
            let address = self.at.func.constant(Type::I64, Constant::Slot(slot, at.into()));
            let word = self.incoming_word(place.offset + at, defs);
            self.at.store(address, word, MemInfo::new(Type::I64, 8));
        }
        slot
    }

    pub(super) fn start_variadic(&mut self, inst: Inst) -> Result<()> {
        let slot = self
            .variadic_start
            .ok_or_else(|| Error::new("`va_start` is in a function that is not variadic"))?;
        let (start, mem) =
            (self.at.func.constant(Type::I64, Constant::Slot(slot, 0)), MemInfo::new(Type::I64, 8));
        let (start, aux) = (self.reg(start), self.at.func.add_mem_info(mem));
        self.store_value(start, self.at.func.arg(inst, 0), &mem, aux);
        Ok(())
    }
}
