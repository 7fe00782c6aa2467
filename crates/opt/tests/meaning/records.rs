//! Debug records never change the code, and no pass makes one show a value that its variable never had.

use std::collections::HashSet;

use defuse_interp::{Datum, Interpreter};
use defuse_mir::analysis::{Cfg, DomTree};
use defuse_mir::text::print_program;
use defuse_mir::{
    CallFlags, CallInfo, Constant, Data, DebugPoint, DebugRecord, DebugValue, Definition, Head, Op, Position,
    Program, Signature, SymbolData, SymbolKind, Type,
};
use defuse_opt::{DEAD_SYMBOLS, PIPELINE, SROA};
use defuse_target::Workspace;

use super::{after, generate, seeds};

/// A random program in SSA form that declares what [`shown`] needs.
fn program(seed: u64, workspace: &mut Workspace) -> Program {
    let mut program = after(&SROA, generate::program(seed), workspace);
    let (mut format, mut content) = (SymbolData::new("format", SymbolKind::Variable), Data::default());
    content.bytes = b"%d=%x\n\0".to_vec();
    (format.definition, format.size) = (Definition::Data(content), 7);
    program.module.declare(format).unwrap();
    program.module.declare(SymbolData::new("printf", SymbolKind::Function)).unwrap();
    program
}

/// Gives a variable to each word that is computed from numbers.
fn describe(program: &mut Program) {
    let mut variable = 0;
    for func in &mut program.functions {
        for inst in func.all_insts().collect::<Vec<_>>() {
            // Addresses differ once the frame does.
            let is_address = func.flags(inst).contains(defuse_mir::Flags::BASED)
                || matches!(func.op(inst), Op::Load | Op::Select | Op::Freeze);
            let word = func.results(inst).find(|&value| func.ty(value) == Type::I32 && !is_address);
            if let Some(value) = word {
                variable += 1;
                func.add_debug_record(
                    DebugPoint::After(inst),
                    DebugRecord::new(variable, 0, DebugValue::Value(value)),
                );
            }
        }
    }
}

/// What a debugger would see at the records during one run, as lines `variable=value`.
fn shown(program: &mut Program) -> HashSet<String> {
    let kept = program.functions.clone();
    let [format, printf, main] =
        ["format", "printf", "main"].map(|name| program.module.lookup(name.as_bytes()).unwrap());
    for func in &mut program.functions {
        func.settle_debug_records(&DomTree::new(func, &Cfg::new(func)));
        let aux = func
            .add_call_info(CallInfo::new(Signature::new(&[Type::I32; 3], &[Type::I32]), CallFlags::empty()));
        let [format, printf] =
            [format, printf].map(|symbol| func.constant(Type::I32, Constant::Symbol(symbol, 0)));
        for inst in func.all_insts().collect::<Vec<_>>() {
            for record in func.debug_records(func.debug_point(Position::Before(inst))).collect::<Vec<_>>() {
                let value = match record.value.clone() {
                    DebugValue::Value(value) => value,
                    DebugValue::Constant(ty, constant) => func.constant(ty, constant),
                    _ => continue,
                };
                // An expression makes up for an addition that is gone.
                let value = record.operations().fold(value, |value, operation| match operation {
                    (0x23, &[offset]) => func.before(inst).binary_imm(Op::Add, value, offset as i64),
                    (0x10, &[offset]) => func.before(inst).binary_imm(Op::Sub, value, offset as i64),
                    _ => value,
                });
                let variable = func.int(Type::I32, record.variable.into());
                func.before(inst).compute(
                    Head::new(Op::Call).with_aux(aux),
                    Type::I32,
                    &[printf, format, variable, value],
                );
            }
        }
    }
    let mut interpreter = Interpreter::new(program).unwrap();
    interpreter.call(main, &[Datum::new(Type::I32, 1)]).unwrap();
    let lines = String::from_utf8_lossy(interpreter.output()).lines().map(String::from).collect();
    program.functions = kept;
    lines
}

#[test]
fn records_stay_true_and_change_nothing() {
    let (workspace, mut survivors) = (&mut Workspace::default(), 0);
    for seed in seeds(0..25) {
        let (mut plain, mut described) = (program(seed, workspace), program(seed, workspace));
        describe(&mut described);
        let truth = shown(&mut described);
        let passes = PIPELINE.iter().filter(|pass| pass.name != DEAD_SYMBOLS.name);
        for pass in passes.chain([&defuse_codegen::PREPARE_BRANCHES]) {
            (plain, described) = (after(pass, plain, workspace), after(pass, described, workspace));
            let (seen, text) = (shown(&mut described), print_program(&described));
            let wrong = seen.difference(&truth).min();
            assert!(wrong.is_none(), "{text}\nseed {seed}: `{}` makes up {wrong:?}", pass.name);
            let code = text.lines().filter(|line| !line.starts_with("  dbg_"));
            assert!(code.eq(print_program(&plain).lines()), "seed {seed}: records change `{}`", pass.name);
        }
        survivors += shown(&mut described).len();
    }
    assert!(survivors > 0, "every variable is optimised out");
}
