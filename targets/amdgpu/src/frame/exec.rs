//! Spells out the changes of the execution mask.
//!
//! The allocator saw one graph, of which each lane and the wave follow their own paths. Its moves of
//! scalars belong to the wave's path, and stay where they are. Its moves of vectors must run for just the
//! lanes that take their edge: those on an edge that skips a guarded run go before the guard, under the
//! mask of the skipping lanes, and those at the top of a meeting place go after the mask is restored.

use defuse_mir::{Block, Effects, Function, Inst, Op, Operand, Position};

use crate::insts::Opcode::{self, *};
use crate::insts::{Encoding, immediate};
use crate::regs::{EXEC, TEMPORARY, is_vector};

/// A guarded block of at most this many instructions is cheaper to run with no lanes than to branch over.
const MAX_UNSKIPPED: usize = 6;

fn moves_vector(func: &Function, inst: Inst) -> bool {
    func.op(inst) != Op::Undef && func.operands(inst).first().is_some_and(|&first| is_vector(func, first))
}

pub(super) fn lower(func: &mut Function) {
    let blocks: Vec<Block> = func.blocks().collect();
    let mut restores = Vec::new();
    for &block in &blocks {
        let Some(restore) = func.insts(block).find(|&inst| Opcode::of(func, inst) == Some(RestoreExec))
        else {
            continue;
        };
        let earlier: Vec<Inst> = func
            .insts(block)
            .take_while(|&inst| inst != restore)
            .filter(|&inst| moves_vector(func, inst))
            .collect();
        earlier.into_iter().rev().for_each(|inst| func.move_inst(inst, func.position_after(restore)));
        restores.push(restore);
    }
    for block in blocks {
        if !func.is_block_removed(block)
            && matches!(Opcode::of(func, func.terminator(block)), Some(BranchLanes | LoopLanes))
        {
            narrow_mask(func, block);
        }
    }
    for restore in restores {
        if func.is_removed(restore) {
            continue;
        }
        let next = following(func, restore).and_then(|next| Opcode::of(func, next));
        match next {
            Some(RestoreExec | SEndpgm) => func.remove(restore),
            _ => func.rewrite(restore, SMovB64, &[EXEC.into()], &[func.uses(restore)[0]]),
        }
    }
}

/// The next instruction that does anything, if at most one jump leads there.
fn following(func: &Function, inst: Inst) -> Option<Inst> {
    let first_from = |start| {
        std::iter::successors(start, |&inst| func.next_inst(inst)).find(|&inst| func.op(inst) != Op::Undef)
    };
    let next = first_from(func.next_inst(inst))?;
    if func.op(next) == Op::Jump {
        first_from(func.first_inst(func.successor_blocks(func.block_of(next)).next()?))
    } else {
        Some(next)
    }
}

fn narrow_mask(func: &mut Function, block: Block) {
    let branch = func.terminator(block);
    let (mask, is_inverted) = (func.uses(branch)[0], immediate(func, branch, 1) != 0);
    let keeping = |keeps_mask: bool| if keeps_mask { SAndB64 } else { SAndn2B64 };
    let skip = func.edge_target(func.successor(block, 1));
    let has_own_block = Opcode::of(func, branch) == Some(BranchLanes) && func.predecessor_count(skip) == 1;
    let moves: Vec<Inst> =
        func.insts(skip).take_while(|_| has_own_block).filter(|&inst| moves_vector(func, inst)).collect();
    let before = std::iter::successors(func.prev_inst(branch), |&inst| func.prev_inst(inst))
        .find(|&inst| func.op(inst) != Op::Undef);
    match before.map(|before| (before, Opcode::of(func, before))) {
        _ if !moves.is_empty() => {
            func.before(branch).emit(SMovB64, &[TEMPORARY.into()], &[EXEC.into()]);
            func.before(branch).emit(keeping(is_inverted), &[EXEC.into()], &[EXEC.into(), mask]);
            moves.into_iter().for_each(|inst| func.move_inst(inst, Position::Before(branch)));
            func.before(branch).emit(keeping(!is_inverted), &[EXEC.into()], &[TEMPORARY.into(), mask]);
        }
        Some((save, Some(SaveExec))) => {
            func.rewrite(
                save,
                SAndSaveexecB64.twin(is_inverted.into()),
                &[func.defs(save)[0], EXEC.into()],
                &[mask],
            );
        }
        Some((restore, Some(RestoreExec))) => {
            let whole: Operand = func.uses(restore)[0];
            func.remove(restore);
            func.before(branch).emit(keeping(!is_inverted), &[EXEC.into()], &[whole, mask]);
        }
        _ => _ = func.before(branch).emit(keeping(!is_inverted), &[EXEC.into()], &[EXEC.into(), mask]),
    }
    func.rewrite(branch, BranchExec, &[], &[]);
    if has_own_block && func.insts(skip).all(|inst| matches!(func.op(inst), Op::Jump | Op::Undef)) {
        func.redirect_edge(func.successor(block, 1), func.edge_target(func.successor(skip, 0)));
        func.remove_block(skip);
    }
}

/// Lets the wave run short guarded blocks of arithmetic even when no lane needs them.
pub(super) fn drop_short_skips(func: &mut Function) {
    for block in func
        .blocks()
        .filter(|&block| Opcode::of(func, func.terminator(block)) == Some(BranchExec))
        .collect::<Vec<_>>()
    {
        let [guarded, join] = [0, 1].map(|index| func.edge_target(func.successor(block, index)));
        let is_harmless = |inst| {
            Opcode::of(func, inst).is_none_or(|opcode| {
                (opcode.is_vector_alu() || matches!(opcode.encoding(), Encoding::Sop1 | Encoding::Sop2))
                    && !func.effects(inst).contains(Effects::ORDERED)
            })
        };
        if func.successor_blocks(guarded).eq([join])
            && func.insts(guarded).nth(MAX_UNSKIPPED + 1).is_none()
            && func.insts(guarded).all(is_harmless)
        {
            func.keep_only_edge(func.successor(block, 0));
        }
    }
}
