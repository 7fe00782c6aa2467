//! Hardware loops, as selection and the software pipeliner build them.

use defuse_codegen::select::{build, build_value};
use defuse_mir::{Block, Builder, Function, Inst, Operand, Value};
use defuse_target::{CountStep, PipelineHooks, TripCount};

use crate::Processor;
use crate::insts::Opcode::{self, *};

/// Sets the counter of the loop that starts at `header`.
pub(crate) fn start_loop(at: &mut Builder<'_>, header: Block, count: Operand) {
    let (opcode, count) = match count.as_imm() {
        Some(number) if Loop0Imm.field(1).holds(number) => (Loop0Imm, count),
        Some(_) => (Loop0, build_value(at, MoveImm, &[count]).into()),
        None => (Loop0, count),
    };
    build(at, opcode.into(), &[Operand::imm(header.as_u32() as i32), count]);
}

pub(crate) fn end_loop(at: &mut Builder<'_>, header: Block) {
    build(at, EndLoop0.into(), &[Operand::imm(header.as_u32() as i32)]);
}

/// The number that `operand` is, or that a transfer has put in it.
pub(crate) fn number_in(func: &Function, operand: Operand) -> Option<i32> {
    let def = || func.def_inst(operand.as_value()?).filter(|&def| Opcode::of(func, def) == Some(MoveImm));
    operand.as_imm().or_else(|| func.uses(def().filter(|&def| func.uses(def).len() == 1)?)[0].as_imm())
}

impl PipelineHooks for Processor {
    fn ends_counted_loop(&self, func: &Function, inst: Inst) -> bool {
        Opcode::of(func, inst) == Some(EndLoop0)
    }

    fn trip_count(&self, func: &Function, inst: Inst) -> Option<TripCount> {
        let count = matches!(Opcode::of(func, inst), Some(Loop0 | Loop0Imm)).then(|| func.input(inst, 1))?;
        if let Some(number) = number_in(func, count).and_then(|number| u32::try_from(number).ok()) {
            return Some(TripCount::Known(number));
        }
        let count = count.as_value()?;
        let mask = func.def_inst(count).filter(|&def| Opcode::of(func, def) == Some(AndImm));
        let at_most = mask.and_then(|def| u32::try_from(func.uses(def)[1].as_imm()?).ok());
        Some(TripCount::Computed { count, at_most })
    }

    fn adjust_count(&self, at: &mut Builder<'_>, count: Value, step: CountStep) -> Value {
        let (opcode, number) = match step {
            CountStep::Subtract(amount) => (AddImm, -i32::from(amount)),
            CountStep::Quotient(shift) => (LsrImm, shift.into()),
            CountStep::Remainder(shift) => (AndImm, (1 << shift) - 1),
        };
        build_value(at, opcode, &[count.into(), number.into()])
    }

    fn branch_if_more(&self, at: &mut Builder<'_>, count: Value, limit: u8) {
        let is_more = build_value(at, CmpGtuImm, &[count.into(), i32::from(limit).into()]);
        build(at, Branch.into(), &[is_more.into(), 0.into()]);
    }

    fn start_loop(&self, at: &mut Builder<'_>, header: Block, count: Operand) {
        start_loop(at, header, count);
    }

    fn end_loop(&self, at: &mut Builder<'_>, header: Block) {
        end_loop(at, header);
    }
}
