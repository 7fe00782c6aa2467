//! Saves the jumps that moves on edges cost.
//!
//! Needs and keeps: an allocated function.
//! A block that only sets a register and jumps on takes two instructions, and the verifier walks both.
//! It is emptied if the register has that number already, or if the move can come before the branch
//! that leads there. Of those that stay, equal ones become one. Block layout removes the empty blocks.

use defuse_mir::entity::SecondaryMap;
use defuse_mir::liveness::LiveUnits;
use defuse_mir::{Block, Function, HashMap, Inst, Op, Operand, Position, Reg, Result, UnitSet};
use defuse_target::Context;

use crate::insts::Opcode;
use crate::regs::{ALLOCATABLE, MACHINE};

/// The number in each register, where it is known.
type Numbers = [Option<i32>; 11];

pub(super) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    if func.next_block(func.entry()).is_none() {
        return Ok(());
    }
    let cfg = context.analyses.cfg(func);
    let reserved = UnitSet::EMPTY.with(MACHINE.banks[0].units.clone()) - ALLOCATABLE;
    // A removed move makes its register live for longer, but only back to where the walk has been.
    let liveness = LiveUnits::new(func, &cfg, reserved, UnitSet::EMPTY);
    let mut at_end = SecondaryMap::<Block, Numbers>::new();
    let mut kept = HashMap::<(Block, u16, [Operand; 2]), Block>::default();
    for &block in cfg.order() {
        let mut numbers =
            func.single_predecessor(block).map_or([None; 11], |edge| at_end[func.edge_source(edge)]);
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            if !step(func, inst, &mut numbers) {
                func.remove(inst);
                context.count("bpf-edge-moves.repeats-removed");
            }
        }
        if let Some(only) = hoistable(func, block, &liveness, &numbers) {
            step(func, only, &mut numbers);
            func.move_inst(only, Position::Before(func.terminator(block)));
            context.count("bpf-edge-moves.hoisted");
        }
        at_end[block] = numbers;
    }
    for &block in cfg.order() {
        let Some((only, _)) = lone_move(func, block) else { continue };
        let key = (
            func.edge_target(func.successor(block, 0)),
            func.code(only),
            [0, 1].map(|index| func.operands(only)[index]),
        );
        let first = *kept.entry(key).or_insert(block);
        if first != block {
            func.remove(only);
            func.redirect_edge(func.successor(block, 0), first);
            context.count("bpf-edge-moves.shared");
        }
    }
    Ok(())
}

fn number_set_by(func: &Function, inst: Inst) -> Option<i32> {
    (Opcode::of(func, inst) == Some(Opcode::Mov64Imm)).then(|| func.uses(inst)[0].as_imm())?
}

/// Notes what `inst` does to `numbers`. Says false if it only sets a register to what that holds.
fn step(func: &Function, inst: Inst, numbers: &mut Numbers) -> bool {
    let number = number_set_by(func, inst);
    if func.clobbers(inst).is_some() {
        *numbers = [None; 11];
    }
    let mut old = None;
    for reg in func.defs(inst).iter().filter_map(|def| def.as_reg()) {
        old = std::mem::replace(&mut numbers[usize::from(reg.0)], number);
    }
    number.is_none() || old != number
}

/// The move that is all that `block` does before it jumps, and the register that it sets.
fn lone_move(func: &Function, block: Block) -> Option<(Inst, Reg)> {
    let (only, jump) = (func.first_inst(block)?, func.terminator(block));
    let is_move = func.op(only) == Op::Copy
        || matches!(Opcode::of(func, only), Some(Opcode::Mov64Imm | Opcode::Mov32Imm));
    (is_move && func.next_inst(only) == Some(jump) && func.op(jump) == Op::Jump && block != func.entry())
        .then(|| Some((only, func.defs(only)[0].as_reg()?)))?
}

/// A move on one edge of the branch that ends `block`, which neither the branch nor the other edge minds.
fn hoistable(func: &Function, block: Block, liveness: &LiveUnits, numbers: &Numbers) -> Option<Inst> {
    let branch = func.terminator(block);
    Opcode::of(func, branch)?.condition()?;
    let targets = [0, 1].map(|index| func.edge_target(func.successor(block, index)));
    let moves = targets.map(|target| lone_move(func, target).filter(|_| func.predecessor_count(target) == 1));
    let is_repeat = |&(only, reg): &(Inst, Reg)| {
        number_set_by(func, only).is_some_and(|number| numbers[usize::from(reg.0)] == Some(number))
    };
    if moves.iter().flatten().any(is_repeat) {
        return None;
    }
    (0..2).find_map(|side| {
        let (only, reg) = moves[side]?;
        let is_read = func.uses(branch).contains(&reg.into())
            || liveness.live_in(targets[1 - side]).overlaps(MACHINE.units(reg));
        (!is_read).then_some(only)
    })
}
