//! A function's own arguments. They are lowered to generic instructions, which are then selected like any others.

use defuse_mir::{
    Constant, Error, Inst, MemInfo, Op, Operand, ParamRole, Result, SlotData, SlotKind, Type, Value,
};
use smallvec::smallvec;

use super::Isel;
use crate::abi::{self, ARGUMENT_REGS, Assignment, Place};
use crate::insts::Mode;
use crate::regs::{WORD, r};

impl Isel<'_> {
    pub(super) fn arguments(&mut self, params: &[Value]) -> Result<()> {
        let signature = self.at.func.signature.clone();
        abi::check(&signature)?;
        let assignment = Assignment::new(&signature.params);
        let entry = self.at.emit(Op::Entry, &[], &[]);
        let mut defs = Vec::new();
        for ((&param, declared), &place) in params.iter().zip(&signature.params).zip(&assignment.places) {
            let value = match (place, declared.role) {
                _ if self.at.func.use_count(param) == 0 => continue,
                (Place::Reg(reg), _) => {
                    defs.push(Operand::value(param).fixed(reg));
                    continue;
                }
                (Place::Stack(offset), ParamRole::ByValue(bytes)) => self.at.incoming_area(offset, bytes, 8),
                (Place::Stack(offset), _) => {
                    let area = self.at.incoming_area(offset, declared.ty.bytes(), 8);
                    self.at.load_argument(area, declared.ty, true)
                }
            };
            self.at.func.replace_value(param, value);
        }
        if self.at.reads_variadic_arguments() {
            self.save_variadic(&assignment, &mut defs);
        }
        self.at.func.rewrite(entry, Op::Entry, &defs, &[]);
        Ok(())
    }

    /// Stores the argument registers that named parameters leave. A `va_list` runs through those, and then
    /// through the stack, which must lie above them.
    fn save_variadic(&mut self, assignment: &Assignment, defs: &mut Vec<Operand>) {
        let area =
            self.at.func.frame.slots.push(SlotData::new(SlotKind::Local, 4 * u64::from(ARGUMENT_REGS), 8));
        let place_of = |this: &mut Self, number: u16| {
            this.at.func.constant(Type::I32, Constant::Slot(area, 4 * i64::from(number)))
        };
        for number in assignment.next_reg..ARGUMENT_REGS {
            let (word, address) = (self.at.func.new_reg_value(WORD), place_of(self, number));
            defs.push(Operand::value(word).fixed(r(number)));
            self.at.store(address, word, MemInfo::new(Type::I32, 4));
        }
        let overflow = self.at.incoming_area(assignment.stack_bytes.next_multiple_of(4), 0, 8);
        self.variadic = Some([place_of(self, assignment.next_reg), place_of(self, ARGUMENT_REGS), overflow]);
    }

    pub(super) fn start_variadic(&mut self, inst: Inst) -> Result<()> {
        let fields =
            self.variadic.ok_or_else(|| Error::new("`va_start` is in a function that is not variadic"))?;
        let (list, aux) = (self.at.func.arg(inst, 0), self.at.func.add_mem_info(MemInfo::new(Type::I32, 4)));
        for (offset, field) in [0, 4, 8].into_iter().zip(fields) {
            self.store_to((Mode::Offset, smallvec![list.into(), offset.into()]), field, Type::I32, aux);
        }
        Ok(())
    }
}
