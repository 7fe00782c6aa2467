//! The last peephole: cleans up what allocation, frame layout and tail duplication have exposed, and
//! picks the accesses that the linker may merge with their load from the global offset table.
//!
//! Needs and keeps: an allocated function with its frame. Nothing may move instructions afterwards.
//! Method: a forward walk over each block follows the general registers that `li` and `addi` set, and
//! the condition fields that compare such a number. What only a rewritten instruction read then goes.

use std::cmp::Ordering;

use defuse_mir::liveness::LiveUnits;
use defuse_mir::{Block, Function, Inst, Operand, Reg, Result, UnitSet};
use defuse_target::{Context, Pass};

use crate::Processor;
use crate::features::Features;
use crate::fields::Cond;
use crate::insts::Opcode::{self, *};
use crate::insts::{Indexing, immediate};
use crate::peephole::{immediates, replace};
use crate::regs::{ALLOCATABLE, CALLEE_SAVED, R0};

pub(crate) const PRE_EMIT_PEEPHOLE: Pass = Pass::optional(
    "ppc-pre-emit-peephole",
    "cleans up after allocation, and marks accesses for the linker",
    run,
);

/// What a register holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Number(i64),
    /// What another register still holds, plus a number.
    Sum(Reg, i64),
    Compared(Ordering),
}

struct Walk<'a> {
    func: &'a mut Function,
    features: &'a Features,
    known: smallvec::SmallVec<[(Reg, Known); 8]>,
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let features = &context.subtarget_as::<Processor>().features;
    let mut walk = Walk { func, features, known: Default::default() };
    let (mut changed, mut has_got_loads) = (Vec::new(), false);
    let mut next_block = Some(walk.func.entry());
    while let Some(block) = next_block {
        next_block = walk.func.next_block(block);
        walk.known.clear();
        let mut next = walk.func.first_inst(block);
        while let Some(inst) = next {
            next = walk.func.next_inst(inst);
            let opcode = Opcode::of(walk.func, inst);
            has_got_loads |= features.pc_relative && opcode == Some(GotEntry);
            if let Some(counter) = opcode.and_then(|opcode| walk.improve(inst, opcode)) {
                context.count(counter);
                changed.extend((changed.last() != Some(&block)).then_some(block));
            }
            if !walk.func.is_removed(inst) {
                walk.note(inst);
            }
        }
    }
    if changed.is_empty() && !has_got_loads {
        return Ok(());
    }
    defuse_codegen::remove_unreachable(func, context);
    let reserved = UnitSet::EMPTY.with(1..32) - ALLOCATABLE;
    let reserved = if func.frame.has_frame_pointer { reserved.with(31..32) } else { reserved };
    let liveness = LiveUnits::new(func, &context.analyses.cfg(func), reserved, CALLEE_SAVED);
    for block in changed {
        if !func.is_block_removed(block) {
            context.count_many("ppc-pre-emit-peephole.dead-removed", remove_dead(func, &liveness, block));
        }
    }
    if has_got_loads {
        context.count_many("ppc-pre-emit-peephole.linker-hints", super::linker_hints::mark(func, &liveness));
    }
    Ok(())
}

fn remove_dead(func: &mut Function, liveness: &LiveUnits, block: Block) -> u64 {
    let (mut live, mut next, mut removed) = (liveness.live_out(block), func.last_inst(block), 0);
    while let Some(inst) = next {
        next = func.prev_inst(inst);
        let is_followed = matches!(Opcode::of(func, inst), Some(Li | Addi | Cmpwi | Cmpdi | Cmplwi | Cmpldi));
        if is_followed
            && func.defs(inst)[0].as_reg().is_some_and(|reg| !live.overlaps(func.machine.units(reg)))
        {
            func.remove(inst);
            removed += 1;
        } else {
            liveness.step_back(func, inst, &mut live);
        }
    }
    removed
}

impl Walk<'_> {
    fn content(&self, operand: Operand) -> Option<Known> {
        self.known.iter().find(|entry| Some(entry.0) == operand.as_reg()).map(|entry| entry.1)
    }

    fn number(&self, operand: Operand) -> Option<i64> {
        if let Known::Number(number) = self.content(operand)? { Some(number) } else { None }
    }

    fn improve(&mut self, inst: Inst, opcode: Opcode) -> Option<&'static str> {
        let operands = self.func.operands(inst);
        let is_copy = matches!(opcode, Mr | Fmr | Mcrf | Vor) && self.func.defs(inst).len() == 1;
        if is_copy && operands.iter().all(|operand| operand.as_reg() == operands[0].as_reg()) {
            self.func.remove(inst);
            return Some("ppc-pre-emit-peephole.self-copies");
        }
        if self.known.is_empty() {
            return None;
        }
        match opcode {
            Li if self.number(operands[0]) == Some(immediate(self.func, inst, 0).into()) => {
                self.func.remove(inst);
                Some("ppc-pre-emit-peephole.repeated-loads")
            }
            BranchIf => {
                let (Known::Compared(order), cond) = (self.content(operands[0])?, Cond::of(operands[1]))
                else {
                    return None;
                };
                // The last bit of an integer comparison copies a flag that is not known.
                let asked = *[Ordering::Less, Ordering::Greater, Ordering::Equal].get(cond.bit() as usize)?;
                let block = self.func.block_of(inst);
                self.func.keep_only_edge(
                    self.func.successor(block, usize::from((order == asked) != cond.is_set())),
                );
                Some("ppc-pre-emit-peephole.branches-resolved")
            }
            _ if matches!(opcode.access(), Some((_, Indexing::Offset))) => {
                let (Known::Sum(base, start), offset) = (self.content(operands[1])?, operands[2].as_imm()?)
                else {
                    return None;
                };
                let offset =
                    Some(start + i64::from(offset)).filter(|&offset| opcode.reaches_unprefixed(offset))?;
                self.func.set_operand(inst, 1, base.into());
                self.func.set_operand(inst, 2, Operand::imm(offset as i32));
                Some("ppc-pre-emit-peephole.offsets-folded")
            }
            Mr if is_copy => {
                let number = self.number(operands[1])?;
                replace(self.func, inst, Li, &[Operand::imm(number as i32)]);
                Some("ppc-pre-emit-peephole.immediate-forms")
            }
            _ => (0..self.func.uses(inst).len().min(3)).rev().find_map(|input| {
                let number = self.number(self.func.uses(inst)[input])?;
                immediates::fold(self.func, self.features, inst, input, number)?;
                Some("ppc-pre-emit-peephole.immediate-forms")
            }),
        }
    }

    /// What the one result of `inst` is known to be.
    fn outcome(&self, inst: Inst) -> Option<Known> {
        let func = &*self.func;
        let field = |index| i64::from(immediate(func, inst, index));
        Some(match Opcode::of(func, inst)? {
            Li => Known::Number(field(0)),
            Addi => Known::Sum(
                func.uses(inst)[0].as_reg().filter(|&base| Some(base) != func.defs(inst)[0].as_reg())?,
                field(1),
            ),
            Cmpwi | Cmpdi => Known::Compared(self.number(func.uses(inst)[0])?.cmp(&field(1))),
            Cmplwi | Cmpldi => {
                Known::Compared((self.number(func.uses(inst)[0])? as u64).cmp(&(field(1) as u64)))
            }
            _ => return None,
        })
    }

    fn note(&mut self, inst: Inst) {
        let (func, outcome) = (&*self.func, self.outcome(inst));
        if func.clobbers(inst).is_some() {
            self.known.clear();
        }
        for written in func.defs(inst).iter().filter_map(|def| def.as_reg()) {
            self.known.retain(|&mut (reg, known)| {
                reg != written && !matches!(known, Known::Sum(base, _) if base == written)
            });
        }
        // Sequences use `r0` without saying so.
        let result = func.defs(inst).first().and_then(|def| def.as_reg()).filter(|&reg| reg != R0);
        self.known.extend(result.zip(outcome));
    }
}
