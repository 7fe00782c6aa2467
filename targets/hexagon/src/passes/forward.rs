//! Shortens chains before they are packed: the readers of a copy take its source while that lasts, and so
//! need not wait for it. A `mux` that keeps one of its inputs becomes a predicated transfer, and blocks that
//! predication has left in a straight line become one.
//!
//! Needs and keeps: an allocated function with a laid-out frame and no bundles.

use defuse_mir::{Block, Flags, Function, Inst, Op, Reg, Result};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

use crate::insts::{Opcode, add_guard};
use crate::regs::{self, assigned};

pub(crate) const FORWARD_COPIES: Pass =
    Pass::optional("hexagon-forward-copies", "lets the readers of a copy take its source", run);

/// How many copies are remembered.
const MAX_COPIES: usize = 8;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let mut next_block = Some(func.entry());
    while let Some(block) = next_block {
        while continues_in_successor(func, block) {
            func.merge_successor(block);
        }
        next_block = func.next_block(block);
        let mut copies = SmallVec::<[(Reg, Reg); MAX_COPIES]>::new();
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            let Some(opcode) = Opcode::of(func, inst) else {
                copies.clear();
                continue;
            };
            predicate_mux(func, inst, opcode);
            if !copies.is_empty() {
                context.count_many("hexagon-forward-copies.forwarded", forward(func, inst, &copies));
                let written = if func.clobbers(inst).is_some() { !0 } else { regs::mask_of(func.defs(inst)) };
                copies.retain(|&mut (to, from)| (regs::mask(to) | regs::mask(from)) & written == 0);
            }
            if opcode == Opcode::Move
                && !func.flags(inst).contains(Flags::PREDICATED)
                && copies.len() < MAX_COPIES
            {
                copies.push((assigned(func.defs(inst)[0]), assigned(func.uses(inst)[0])));
            }
        }
    }
    Ok(())
}

fn continues_in_successor(func: &Function, block: Block) -> bool {
    func.op(func.terminator(block)) == Op::Jump
        && func.successor_blocks(block).all(|next| {
            next != block && func.predecessor_count(next) == 1 && func.block_label(next).is_none()
        })
}

fn forward(func: &mut Function, inst: Inst, copies: &[(Reg, Reg)]) -> u64 {
    let Some(desc) = func.desc(inst).filter(|desc| !desc.is_variadic) else { return 0 };
    let mut forwarded = 0;
    for index in 0..desc.uses.len() {
        let input = func.uses(inst)[index];
        let is_fixed = input.tied_to().is_some() || func.defs(inst).iter().any(|def| def.is_early_clobber());
        if let Some(&(_, from)) =
            copies.iter().find(|copy| Some(copy.0) == input.as_reg()).filter(|_| !is_fixed)
        {
            func.set_input(inst, index, from.into());
            forwarded += 1;
        }
    }
    forwarded
}

fn predicate_mux(func: &mut Function, inst: Inst, opcode: Opcode) {
    if let (Opcode::Mux | Opcode::MuxRegImm | Opcode::MuxImmReg, &[to, predicate, a, b]) =
        (opcode, func.operands(inst))
        && let Some(is_negated) = [b, a].iter().position(|arm| arm.as_reg() == to.as_reg()).map(|at| at == 1)
    {
        let from = if is_negated { b } else { a };
        func.rewrite(
            inst,
            if from.as_reg().is_some() { Opcode::Move } else { Opcode::MoveImm },
            &[to],
            &[from],
        );
        add_guard(func, inst, predicate, is_negated);
    }
}
