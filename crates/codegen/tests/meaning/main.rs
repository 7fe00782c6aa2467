//! The passes before selection keep the meaning of random programs, for several kinds of target.
//!
//! `DEFUSE_SEEDS=100..200` picks the programs, for a longer campaign or to repeat a failure.

mod exhaustive;
mod generate;
mod operations;
#[path = "../support/mod.rs"]
mod support;
mod tables;

use defuse_codegen::{COMBINE, COMBINE_LEGAL, ISOLATE_INDIRECT, LEGALIZE, LOWER_SWITCHES, PREPARE_BRANCHES};
use defuse_interp::Interpreter;
use defuse_mir::text::print_program;
use defuse_mir::{Function, Op, Ordering, Phase, Program, Result, Type};
use defuse_target::{Context, Legality, Options, Pass, Triple, Workspace};
use tables::Table;

const OPTIMISING: &[Pass] =
    &[COMBINE, LOWER_SWITCHES, LEGALIZE, COMBINE_LEGAL, PREPARE_BRANCHES, ISOLATE_INDIRECT];
const QUICK: &[Pass] = &[LOWER_SWITCHES, LEGALIZE, ISOLATE_INDIRECT];

/// The program's variables after `main`.
fn outcome(program: &Program) -> Result<Vec<Option<u8>>> {
    let symbol = |name: &str| program.module.lookup(name.as_bytes()).unwrap();
    let mut interpreter = Interpreter::new(program)?;
    interpreter.limit_steps(10_000_000);
    interpreter.call(symbol("main"), &[])?;
    Ok([interpreter.variable(symbol("data")), interpreter.variable(symbol("out"))].concat())
}

/// The first operation of `func` that the target could not select.
fn illegal_operation(func: &Function, legality: &Legality) -> Option<Op> {
    let is_legal = |inst| {
        let (op, first) = (func.op(inst), |mut values: Box<dyn Iterator<Item = _> + '_>| {
            values.next().map(|value| func.ty(value))
        });
        let (result, operand) = (first(Box::new(func.results(inst))), first(Box::new(func.args(inst))));
        let has_types = func.results(inst).chain(func.args(inst)).map(|value| func.ty(value)).all(|ty| {
            legality.has_register(ty) || ty == Type::I1 && !matches!(op, Op::Call | Op::Return | Op::Store)
        });
        has_types
            && match (func.mem_info(inst), result.zip(operand)) {
                (Some(mem), _) if mem.ordering != Ordering::NotAtomic => {
                    mem.ty.bits() <= legality.atomic_bits
                }
                (Some(mem), _) => legality.accesses(
                    result.unwrap_or_else(|| func.ty(func.arg(inst, 1))),
                    mem.ty,
                    mem.align(),
                ),
                (None, Some((result, operand))) => {
                    legality.selects(op, result, operand)
                        || matches!(op, Op::Call | Op::BuildVector | Op::ExtractLane | Op::InsertLane)
                }
                (None, None) => op != Op::Switch,
            }
    };
    func.all_insts().find(|&inst| !is_legal(inst)).map(|inst| func.op(inst))
}

/// Runs `pass` on `program` and checks it against the `expected` outcome, in which poison allows anything.
fn check_pass(
    pass: &Pass,
    program: &mut Program,
    table: &Table,
    workspace: &mut Workspace,
    expected: &[Option<u8>],
) -> Result<(), String> {
    let options = Options::new(Triple::unknown());
    for func in &mut program.functions {
        (pass.run)(func, &mut Context::new(&program.module, &options, &table.subtarget, workspace))
            .map_err(|error| error.to_string())?;
        func.flush_replacements();
        defuse_mir::verify(&program.module, func).map_err(|error| error.to_string())?;
        if let Some(op) =
            illegal_operation(func, &table.subtarget.legality).filter(|_| func.phase == Phase::Legal)
        {
            return Err(format!("an illegal `{}` is left", op.name()));
        }
    }
    let found = outcome(program).map_err(|error| error.to_string())?;
    match expected.iter().zip(&found).position(|(expected, found)| expected.is_some() && expected != found) {
        Some(at) => Err(format!("byte {at} of the variables is {:x?}, not {:x?}", found[at], expected[at])),
        None => Ok(()),
    }
}

/// Checks the programs from `first_seed` on, and returns the names of the transforms that fired.
fn check(table: &Table, first_seed: u64) -> Vec<&'static str> {
    let range =
        std::env::var("DEFUSE_SEEDS").unwrap_or_else(|_| format!("{first_seed}..{}", first_seed + 60));
    let (start, end) = range.split_once("..").expect("the seeds are a range");
    let mut workspace = Workspace::counting();
    for seed in start.parse().unwrap()..end.parse().unwrap() {
        let mut program = generate::program(seed, table.layout);
        let expected = outcome(&program).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        for pass in if seed % 4 == 0 { QUICK } else { OPTIMISING } {
            let before = program.functions.clone();
            if let Err(problem) = check_pass(pass, &mut program, table, &mut workspace, &expected) {
                let after = print_program(&program);
                program.functions = before;
                panic!(
                    "before:\n{}\nafter:\n{after}\nseed {seed}, after `{}`: {problem}",
                    print_program(&program),
                    pass.name
                );
            }
        }
    }
    workspace.counters().map(|(name, _)| name).collect()
}

#[test]
fn words_of_32_bits_with_pairs() {
    let fired = [0, 600, 700].map(|first_seed| check(&tables::with_pairs(&[]), first_seed)).concat();
    let transforms = [
        "combine.constant-branches",
        "combine.constant-divisions",
        "combine.converting-loads",
        "combine.known-extensions",
        "combine.known-masks",
        "combine.merged-loads",
        "combine.merged-stores",
        "combine.narrowed-loads",
        "combine.offsets-moved",
        "combine.parameters",
        "combine.range-checks",
        "combine.shared-divisions",
        "combine.undemanded",
        "lower-switches.bit-tests",
        "lower-switches.tables",
        "prepare-branches.forwarded",
        "prepare-branches.merged",
        "prepare-branches.returns",
        "prepare-branches.split",
        "prepare-branches.threaded",
    ];
    let idle: Vec<_> = transforms.iter().filter(|name| !fired.contains(name)).collect();
    assert!(idle.is_empty(), "no program exercises {idle:?}");
}

#[test]
fn vector_registers() {
    let vectors =
        [(Type::I8, 8), (Type::I16, 4), (Type::I32, 2), (Type::I32, 4), (Type::I64, 2), (Type::F32, 4)];
    check(&tables::with_pairs(&vectors.map(|(lane, lanes)| lane.vector(lanes))), 100);
}

#[test]
fn integers_of_two_widths() {
    check(&tables::two_widths(), 200);
}

#[test]
fn big_endian_with_only_64_bits() {
    check(&tables::only_64_bits(), 300);
}

#[test]
fn minimal_with_soft_float() {
    check(&tables::minimal(false), 400);
}

#[test]
fn minimal_and_big_endian() {
    check(&tables::minimal(true), 500);
}
