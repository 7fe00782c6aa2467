//! Both allocators on random functions, and the checker on faulty allocations of them.

mod cases;
mod generate;
mod machine;
mod simulate;

use defuse_mir::text::dump_function;
use defuse_mir::{Function, Inst, Op};
use defuse_target::Pass;

pub(crate) use self::generate::Random;
use self::generate::generate;
use self::machine::{Bench, MACHINE, registers};
use self::simulate::behaves_alike;
use crate::{REGALLOC, REGALLOC_FAST};

/// The number of random functions; `DEFUSE_TEST_CASES` asks for a longer run.
fn cases() -> u64 {
    std::env::var("DEFUSE_TEST_CASES").map_or(500, |count| count.parse().expect("a number"))
}

fn allocates_random_functions(pass: Pass) {
    let mut bench = Bench::new();
    for seed in 0..cases() {
        let before = generate(bench.function(), seed);
        let after = bench.run(pass, &before).unwrap_or_else(|error| {
            panic!("seed {seed}: {error}\n{}", dump_function(&bench.module, &before));
        });
        assert!(behaves_alike(&before, &after), "seed {seed}:\n{}", dump_function(&bench.module, &after));
        let is_identity = |inst| after.op(inst) == Op::Copy && after.defs(inst) == after.uses(inst);
        assert!(!after.all_insts().any(is_identity), "seed {seed}");
    }
}

#[test]
fn the_fast_allocator_keeps_the_meaning() {
    allocates_random_functions(REGALLOC_FAST);
}

#[test]
fn the_optimising_allocator_keeps_the_meaning() {
    allocates_random_functions(REGALLOC);
}

/// Removes a move, delays one, or changes a register.
fn sabotage(func: &mut Function, random: &mut Random) {
    let insts: Vec<Inst> = func.all_insts().filter(|&inst| !func.operands(inst).is_empty()).collect();
    let Some(&inst) = insts.get(random.below(insts.len().max(1))) else { return };
    let is_move = matches!(func.op(inst), Op::Copy | Op::Spill | Op::Reload);
    let index = random.below(func.operands(inst).len());
    let operand = func.operands(inst)[index];
    match (random.below(3), func.next_inst(inst).and_then(|next| func.next_inst(next)), operand.as_reg()) {
        (0, ..) if is_move => func.remove(inst),
        (1, Some(later), _) if is_move => func.move_inst(inst, defuse_mir::Position::Before(later)),
        (.., Some(reg)) => {
            let regs = MACHINE.class(MACHINE.reg(reg).class).regs;
            func.set_operand(inst, index, operand.with_reg(regs[random.below(regs.len())]));
        }
        _ => {}
    }
}

#[test]
fn the_checker_catches_every_fault_that_a_run_shows() {
    let (mut bench, mut shown) = (Bench::new(), 0);
    for seed in 0..cases() {
        let mut before = generate(bench.function(), seed);
        crate::prepare::lower_lone_params(&mut before);
        let mut after = bench.run(REGALLOC_FAST, &before).unwrap();
        sabotage(&mut after, &mut Random(!seed));
        if !behaves_alike(&before, &after) {
            shown += 1;
            assert!(
                crate::check::check(&bench.module, &before, &after, &registers()).is_err(),
                "seed {seed}"
            );
        }
    }
    assert!(shown > cases() / 5, "only {shown} faults showed");
}
