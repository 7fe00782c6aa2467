//! Rules whose conditions are delicate, on every byte, and what the legaliser refuses.

use defuse_codegen::LEGALIZE;
use defuse_interp::{Datum, Interpreter};
use defuse_mir::{
    Builder, Definition, Function, Head, IntCond, MemInfo, Module, Op, Origin, Position, Program, Signature,
    SwitchCase, SymbolData, SymbolKind, Type, Value,
};
use defuse_target::{Context, Options, Triple, Workspace};

use crate::tables::{self, Table};

const PLACE: usize = 7;

/// A program of one function of an `i32`, which returns the `i32` that `body` makes.
fn program(table: &Table, body: impl FnOnce(&mut Builder<'_>, Value) -> Value) -> Program {
    let mut program = Program::new(Module::new(table.layout));
    let mut data = SymbolData::new("f", SymbolKind::Function);
    data.definition = Definition::Code;
    let mut func =
        Function::new(program.module.declare(data).unwrap(), Signature::new(&[Type::I32], &[Type::I32]));
    let entry = func.add_block();
    let argument = func.add_param(entry, Type::I32);
    let mut builder = Builder::new(&mut func, Position::End(entry), Origin::at(PLACE));
    let result = body(&mut builder, argument);
    builder.ret(&[result]);
    program.functions.push(func);
    program
}

/// Checks that the optimised `body` gives `expected` for each input, and returns its operations.
fn check(
    body: impl FnOnce(&mut Builder<'_>, Value) -> Value,
    inputs: impl Iterator<Item = u32>,
    expected: impl Fn(u32) -> u32,
) -> Vec<Op> {
    let (table, options) = (tables::with_pairs(&[]), Options::new(Triple::unknown()));
    let mut program = program(&table, body);
    let func = &mut program.functions[0];
    for pass in crate::OPTIMISING {
        (pass.run)(
            func,
            &mut Context::new(&program.module, &options, &table.subtarget, &mut Workspace::default()),
        )
        .unwrap();
        func.flush_replacements();
        defuse_mir::verify(&program.module, func).unwrap();
    }
    let (func, mut interpreter) = (&program.functions[0], Interpreter::new(&program).unwrap());
    for input in inputs {
        let found = interpreter.call(func.symbol, &[Datum::new(Type::I32, input.into())]).unwrap();
        assert_eq!(
            found[0].bits(),
            Some(expected(input).into()),
            "for {input} in\n{}",
            defuse_mir::text::print_program(&program)
        );
    }
    func.all_insts().map(|inst| func.op(inst)).collect()
}

#[test]
fn division_by_a_constant_is_exact_next_to_its_largest_multiples() {
    for divisor in (2..130).chain([641, 1000, 65535, 0x1000_0001, i32::MAX, i32::MIN, -2, -3, -7, -1000]) {
        let unsigned = divisor as u32;
        let edges = [
            0,
            unsigned,
            u32::MAX,
            1 << 31,
            u32::MAX / unsigned * unsigned,
            (i32::MAX / divisor * divisor) as u32,
        ];
        let inputs = edges
            .into_iter()
            .flat_map(|edge| [edge, edge.wrapping_neg()])
            .flat_map(|edge| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)]);
        let divide = |op| move |builder: &mut Builder<'_>, x| builder.binary_imm(op, x, divisor.into());
        assert!(!check(divide(Op::UDiv), inputs.clone(), |x| x / unsigned).contains(&Op::Call));
        assert!(!check(divide(Op::SRem), inputs, |x| (x as i32 % divisor) as u32).contains(&Op::Call));
    }
}

#[test]
fn a_range_check_of_a_byte_holds_whether_or_not_the_range_wraps() {
    for (addend, bound) in [0, 1, 48, 128, 208, 255]
        .into_iter()
        .flat_map(|addend| [2, 10, 128, 207, 208, 209, 254].map(|bound| (addend, bound)))
    {
        for cond in [IntCond::Ult, IntCond::Ule, IntCond::Ugt, IntCond::Uge] {
            let body = |builder: &mut Builder<'_>, x| {
                let low = builder.binary_imm(Op::LShr, x, 24);
                let byte = builder.resize(low, Type::I8, Op::ZExt);
                let moved = builder.binary_imm(Op::Add, byte, addend);
                let holds = builder.icmp_imm(cond, moved, bound);
                builder.resize(holds, Type::I32, Op::ZExt)
            };
            let expected = |x: u32| cond.holds(((i64::from(x >> 24) + addend) % 256).cmp(&bound)).into();
            assert!(!check(body, (0..256).map(|byte| byte << 24), expected).contains(&Op::And));
        }
    }
}

#[test]
fn a_test_for_one_set_bit_does_not_count_them() {
    use IntCond::*;
    for (cond, count) in [(Eq, 1), (Ne, 1), (Ult, 2), (Uge, 2), (Ule, 1), (Ugt, 1)] {
        let body = |builder: &mut Builder<'_>, x| {
            let set = builder.unary(Op::PopCount, x);
            let holds = builder.icmp_imm(cond, set, count);
            builder.resize(holds, Type::I32, Op::ZExt)
        };
        let inputs = (0..20).chain([1 << 31, 3 << 30, u32::MAX]);
        let expected = |x: u32| cond.holds(i64::from(x.count_ones()).cmp(&count)).into();
        assert!(!check(body, inputs, expected).contains(&Op::Mul));
    }
}

#[test]
fn a_switch_reaches_every_case_and_checks_no_bounds_for_an_unreachable_default() {
    let dense: Vec<i32> = (-3..20).filter(|key| key % 7 != 0).collect();
    let mixed: Vec<i32> =
        [i32::MIN, -900, 1, 3, 5, 9, 10, 11, 500, 501, 502, 504, 505, 507, 9000, i32::MAX].into();
    for (keys, arms, has_default) in [
        (&dense, 9, false),
        (&dense, 9, true),
        (&dense, 2, true),
        (&mixed, 2, true),
        (&mixed, 3, false),
        (&mixed, 9, true),
    ] {
        let arm = |index: usize| 1 + index as u32 % arms;
        let body = |builder: &mut Builder<'_>, x| {
            let (entry, exit) = (builder.block(), builder.func.add_block());
            let unreachable = builder.func.add_block();
            builder.func.at_end(unreachable).define(Op::Unreachable, &[], &[]);
            for number in 0..=arms {
                let args = [builder.func.int(Type::I32, number.into())];
                let (target, args) =
                    if number > 0 || has_default { (exit, &args[..]) } else { (unreachable, &[][..]) };
                builder.func.add_successor(entry, target, args);
            }
            let cases = keys
                .iter()
                .enumerate()
                .map(|(index, &key)| SwitchCase { value: (key as u32).into(), successor: arm(index) });
            let aux = builder.func.add_switch_cases(cases.collect());
            builder.define(Head::new(Op::Switch).with_aux(aux), &[], &[x]);
            builder.position = Position::End(exit);
            builder.func.add_param(exit, Type::I32)
        };
        let reach = i32::from(has_default);
        let inputs = keys.iter().flat_map(|key| (-reach..=reach).map(|step| key.wrapping_add(step) as u32));
        let ops = check(body, inputs, |x| keys.iter().position(|&key| key as u32 == x).map_or(0, arm));
        if keys == &dense && arms == 9 {
            assert!(ops.contains(&Op::JumpTable));
            assert_eq!(ops.contains(&Op::Branch), has_default);
        }
    }
}

#[test]
fn the_legaliser_refuses_by_name_and_place() {
    let (table, options) = (tables::minimal(false), Options::new(Triple::unknown()));
    for (op, ty, message) in [
        (Op::Mul, Type::int(8192), "a product of `i8192` is past the limit of 4096 bits"),
        (Op::FAdd, Type::F64X2, "`fadd` of `f64x2` is not supported on this target"),
    ] {
        let mut program = program(&table, |builder, address| {
            let loaded = builder.load(address, MemInfo::new(ty, 4));
            builder.binary(op, loaded, loaded);
            address
        });
        let mut workspace = Workspace::default();
        let mut cx = Context::new(&program.module, &options, &table.subtarget, &mut workspace);
        let error = (LEGALIZE.run)(&mut program.functions[0], &mut cx).unwrap_err();
        assert_eq!((error.message(), error.origin()), (message, Origin::at(PLACE)));
    }
}
