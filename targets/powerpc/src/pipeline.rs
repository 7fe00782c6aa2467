//! Loops on the count register, as the software pipeliner rebuilds them.

use defuse_codegen::select::{build, build_value};
use defuse_mir::{Block, Builder, Function, Inst, Operand, Value};
use defuse_target::{CountStep, PipelineHooks, TripCount};

use crate::Processor;
use crate::fields::Cond;
use crate::insts::Opcode::{self, *};

impl PipelineHooks for Processor {
    fn ends_counted_loop(&self, func: &Function, inst: Inst) -> bool {
        Opcode::of(func, inst) == Some(BranchCounting)
    }

    /// Only a count that `li` holds is taken as known, so that every part of it is one too.
    fn trip_count(&self, func: &Function, inst: Inst) -> Option<TripCount> {
        let count = (Opcode::of(func, inst) == Some(Mtctr)).then(|| func.arg(inst, 0))?;
        let constant = func.def_inst(count).filter(|&def| Opcode::of(func, def) == Some(Li));
        let known = constant.and_then(|def| u32::try_from(func.uses(def)[0].as_imm()?).ok());
        Some(known.map_or(TripCount::Computed { count, at_most: None }, TripCount::Known))
    }

    fn adjust_count(&self, at: &mut Builder<'_>, count: Value, step: CountStep) -> Value {
        let (rotation, cleared) = match step {
            CountStep::Subtract(amount) => {
                return build_value(at, Addi, &[count.into(), (-i32::from(amount)).into()]);
            }
            CountStep::Quotient(shift) => (64 - i32::from(shift), shift.into()),
            CountStep::Remainder(shift) => (0, 64 - i32::from(shift)),
        };
        build_value(at, Rldicl, &[count.into(), rotation.into(), Operand::imm(cleared)])
    }

    fn branch_if_more(&self, at: &mut Builder<'_>, count: Value, limit: u8) {
        let field = build_value(at, Cmpldi, &[count.into(), i32::from(limit).into()]);
        build(at, BranchIf.into(), &[field.into(), Cond::GREATER.into()]);
    }

    fn start_loop(&self, at: &mut Builder<'_>, _: Block, count: Operand) {
        let count = count.as_value().unwrap_or_else(|| build_value(at, Li, &[count]));
        build(at, Mtctr.into(), &[count.into()]);
    }

    fn end_loop(&self, at: &mut Builder<'_>, _: Block) {
        build(at, BranchCounting.into(), &[]);
    }
}
