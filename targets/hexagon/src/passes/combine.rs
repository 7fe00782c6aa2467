//! Makes one `combine` of two transfers into the halves of a pair, which saves a slot.
//!
//! Needs and keeps: an allocated function with a laid-out frame and no bundles.
//! One transfer moves to the other: the later one up if it can, or else the earlier one down. A transfer that
//! a store reads soon after is left alone, since a pair cannot be a new value.

use std::iter::successors;

use defuse_mir::{Effects, Flags, Function, Inst, Op, Operand, Reg, Result, Walk};
use defuse_target::{Context, Pass};

use crate::insts::Opcode;
use crate::regs::{self};
use crate::schedule::stores_new_value;

pub(crate) const COPY_TO_COMBINE: Pass =
    Pass::optional("hexagon-copy-to-combine", "pairs transfers into combine instructions", run);

/// How many instructions are searched for the other half.
const WINDOW: usize = 12;
/// How many instructions after a transfer a store may be and still share its packet.
const STORE_RANGE: usize = 4;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let mut walk = Walk::new(func);
    while let Some(inst) = walk.next(func) {
        if let Some(counter) = Transfer::of(func, inst).and_then(|first| pair_up(func, first)) {
            context.count(counter);
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Transfer {
    inst: Inst,
    to: Reg,
    from: Operand,
}

impl Transfer {
    /// Addresses that come from the global offset table or from `pc` have rows of their own, and never pair.
    fn of(func: &Function, inst: Inst) -> Option<Transfer> {
        let is_transfer = matches!(Opcode::of(func, inst)?, Opcode::Move | Opcode::MoveImm);
        (is_transfer && !func.flags(inst).contains(Flags::PREDICATED)).then(|| Transfer {
            inst,
            to: func.defs(inst)[0].assigned(),
            from: func.uses(inst)[0],
        })
    }

    /// Whether `other` neither writes this one's source nor touches its destination, and has no unknown effect.
    fn may_cross(&self, func: &Function, other: Inst) -> bool {
        let (own, source) = (regs::mask(self.to), regs::mask_of(&[self.from]));
        let is_clobbered = |reg: Reg| func.clobbers(other).is_some_and(|units| units.contains(reg.0.into()));
        func.op(other) != Op::InlineAsm
            && regs::mask_of(func.defs(other)) & (own | source) == 0
            && regs::mask_of(func.uses(other)) & own == 0
            && !is_clobbered(self.to)
            && !self.from.as_reg().is_some_and(is_clobbered)
    }

    fn feeds_store(&self, func: &Function) -> bool {
        let later = successors(func.next_inst(self.inst), |&inst| func.next_inst(inst)).take(STORE_RANGE);
        let mut intact = later.take_while(|&inst| {
            regs::mask_of(func.defs(inst)) & regs::mask(self.to) == 0
                && !func.effects(inst).contains(Effects::CALL)
        });
        intact.any(|inst| {
            let store = Opcode::of(func, inst).filter(|&opcode| stores_new_value(opcode));
            store.is_some_and(|opcode| func.uses(inst)[opcode.desc().uses.len() - 1] == self.to.into())
        })
    }
}

/// The `combine` of two sources. Only one can have an extender, and the other number then has eight bits.
fn combine_for(high: Operand, low: Operand) -> Option<Opcode> {
    let is_short = |operand: Operand| matches!(operand.as_imm(), Some(-128..128));
    match (high.as_reg(), low.as_reg()) {
        (Some(_), Some(_)) => Some(Opcode::Combine),
        (Some(_), None) => Some(Opcode::CombineRegImm),
        (None, Some(_)) => Some(Opcode::CombineImmReg),
        (None, None) if is_short(low) => Some(Opcode::CombineImms),
        (None, None) => is_short(high).then_some(Opcode::CombineWideLow),
    }
}

fn pair_up(func: &mut Function, first: Transfer) -> Option<&'static str> {
    let later = successors(func.next_inst(first.inst), |&inst| func.next_inst(inst)).take(WINDOW);
    let second =
        later.clone().filter_map(|inst| Transfer::of(func, inst)).find(|it| it.to.0 == first.to.0 ^ 1)?;
    let (low, high) = if first.to.0.is_multiple_of(2) { (first, second) } else { (second, first) };
    // A `combine` reads both sources before it writes.
    let opcode = combine_for(high.from, low.from).filter(|_| second.from != first.to.into())?;
    let crosses = |moved: Transfer| {
        later.clone().take_while(|&inst| inst != second.inst).all(|inst| moved.may_cross(func, inst))
    };
    let (kept, moved) = [(first, second), (second, first)].into_iter().find(|pair| crosses(pair.1))?;
    if first.feeds_store(func) || second.feeds_store(func) {
        return Some("hexagon-copy-to-combine.left-for-stores");
    }
    func.rewrite(kept.inst, opcode, &[regs::pair(low.to.0).into()], &[high.from, low.from]);
    func.remove(moved.inst);
    Some("hexagon-copy-to-combine.combined")
}
