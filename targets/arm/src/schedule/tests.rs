//! The timing queries and the dependences that follow from them, on instructions in MIR text.

use defuse_codegen::schedule::{DependenceGraph, DependenceKind};
use defuse_mir::text::parse_program;
use defuse_mir::{Attributes, DataLayout, Function, Inst, Module};
use defuse_target::{Context, Options, ScheduleHooks, Triple, Workspace};

use crate::Processor;
use crate::features::Features;

const CORES: [&str; 4] = ["cortex-a7", "cortex-a8", "cortex-a9", "swift"];

/// What `ask` says of the allocated instructions `body` on each of [`CORES`].
fn on_each<T>(body: &str, ask: impl Fn(&Processor, &Function, &[Inst]) -> T) -> [T; 4] {
    let text = format!("defuse mir 1 dump\nfunction @f() allocated {{\nblock0:\n{body}\nunreachable\n}}");
    let program =
        parse_program(text.as_bytes(), DataLayout::new(32, false), &mut |_| Ok(&crate::regs::MACHINE))
            .unwrap_or_else(|error| panic!("{body}: {error}"));
    let func = &program.functions[0];
    let insts: Vec<Inst> = func.all_insts().collect();
    CORES.map(|cpu| {
        let mut options = Options::new("thumbv7a-none-eabihf".parse().unwrap());
        options.cpu = Some(cpu.into());
        let features = Features::new(&options, &Attributes::default()).unwrap();
        ask(&Processor { features, legality: crate::legal::legality(&features) }, func, &insts)
    })
}

fn latency(inst: &str) -> [u8; 4] {
    on_each(inst, |hooks, func, insts| hooks.timing(func, insts[0]).latency)
}

/// The latency from result number `result` of `def` to input number `input` of `user`.
fn edge(def: &str, result: usize, user: &str, input: usize) -> [u8; 4] {
    on_each(&format!("{def}\n{user}"), |hooks, func, insts| {
        hooks.operand_latency(
            func,
            (insts[0], result),
            (insts[1], input),
            hooks.timing(func, insts[0]).latency,
        )
    })
}

const ADD: &str = "$r0 = AddImm $r0, 1";

#[test]
fn simple_index_shifts_are_quicker() {
    let shifted = |shift| latency(&format!("$r0 = LdrReg $r1, $r2, {shift}"));
    assert_eq!(
        [0, 1, 2, 3, 4].map(shifted),
        [[3, 3, 3, 3], [4, 4, 4, 3], [3, 3, 3, 3], [4, 4, 4, 3], [4, 4, 4, 5]]
    );
}

#[test]
fn a_shifted_operand_costs_a_cycle() {
    assert_eq!(latency("$r0 = AddReg $r1, $r2, 0"), [1; 4]);
    assert_eq!(latency("$r0 = AddReg $r1, $r2, 8"), [2; 4]);
}

#[test]
fn only_the_a9_minds_the_alignment_of_a_vector_load() {
    let aligned = |align| latency(&format!("$q0 = Vld1Q $r0, 0 [<4 x i32> align {align}]"));
    assert_eq!([16, 8, 4].map(aligned), [[4, 2, 2, 4], [4, 2, 2, 4], [4, 2, 3, 4]]);
}

#[test]
fn later_words_of_a_load_multiple_come_later() {
    let word = |align, index| {
        edge(&format!("$r0, $r1, $r2, $r3 = Ldm $r4, 15, 0 [i128 align {align}]"), index, ADD, 0)
    };
    assert_eq!([0, 1, 2, 3].map(|index| word(8, index)), [[3; 4], [3; 4], [4; 4], [4; 4]]);
    assert_eq!([0, 1, 3].map(|index| word(4, index)), [[3; 4], [3, 3, 4, 4], [4, 4, 5, 5]]);
}

#[test]
fn later_words_of_a_store_multiple_are_needed_later() {
    let store = "Stm $r4, 15, 0, $r0, $r1, $r2, $r3 [i128 align 8]";
    assert_eq!([0, 3, 6].map(|input| edge("$r0 = Ldr $r5, 0", 0, store, input)), [[3; 4], [3; 4], [2; 4]]);
}

#[test]
fn flags_reach_a_branch_at_once_unless_they_come_from_the_floating_point_unit() {
    let branch = "Bcc 0, $apsr, block0, block0\nblock1:";
    assert_eq!(edge("$apsr = CmpImm $r0, 0", 0, branch, 1), [0; 4]);
    assert_eq!(edge("$apsr = Vmrs $fpscr", 0, branch, 1), [20, 20, 1, 20]);
}

#[test]
fn an_updated_base_and_an_accumulator_do_not_wait() {
    let load = "$r0, $r1 = LdrPost $r1 tied 1, 4";
    assert_eq!([0, 1].map(|result| edge(load, result, ADD, 0)), [[3; 4], [1; 4]]);
    let mla = "$r0 = Mla $r0, $r1, $r0";
    assert_eq!([0, 2].map(|input| edge(mla, 0, mla, input)), [[3, 5, 4, 4], [2, 3, 2, 2]]);
}

#[test]
fn moves_cost_one_cycle() {
    assert_eq!(latency("$d0 = copy $d1"), [1; 4]);
}

#[test]
fn predicated_instructions_stay_in_their_block() {
    let stays =
        |body: &str| on_each(body, |hooks, func, insts| hooks.stays_with_next(func, insts[0], insts[1]));
    let predicated = "$r0 = Ldr predicated $r1, 0, 0, $apsr, $r0 tied 0";
    assert_eq!(stays(&format!("{predicated}\n{predicated}")), [true; 4]);
    assert_eq!(stays(&format!("{predicated}\n{ADD}")), [false; 4]);
    assert_eq!(edge(predicated, 0, ADD, 0), [3; 4]);
    assert_eq!(stays("$r0 = Ldr $r2, 4\n$r1 = Ldr $r2, 8"), [true; 4]);
    assert_eq!(stays("$r0 = Ldr $r2, 4\n$r1 = Ldr $r2, 12"), [false; 4]);
}

#[test]
fn code_motion_hears_of_slow_and_quick_results() {
    let is_high = |inst| on_each(inst, |hooks, func, insts| hooks.has_high_latency(func, insts[0]));
    let is_low = |inst| on_each(inst, |hooks, func, insts| hooks.has_low_latency(func, insts[0]));
    assert_eq!(is_high("$d0 = VmulD $d1, $d2"), [true; 4]);
    // The A8 is slow at anything that its unpipelined unit does.
    assert_eq!(is_high("$s0 = VmovSFromCore $r0"), [true, true, false, true]);
    assert_eq!(is_high("$q0 = VaddIQ $q1, $q2, 2"), [true, false, false, false]);
    assert_eq!(is_high("$r0 = Sdiv $r1, $r2"), [false; 4]);
    assert_eq!(is_low(ADD), [true; 4]);
    assert_eq!(is_low("$r0 = Mul $r1, $r2"), [false; 4]);
    assert_eq!(is_low("$d0 = VnegD $d1"), [false; 4]);
}

/// The dependences of the last instruction of `body` on the A9.
fn dependences(body: &str) -> Vec<(usize, DependenceKind, u8)> {
    let [_, _, found, _] = on_each(body, |processor, func, insts| {
        let (module, options) = (Module::new(DataLayout::new(32, false)), Options::new(Triple::unknown()));
        let (mut graph, mut workspace) = (DependenceGraph::default(), Workspace::default());
        graph.build(
            func,
            &Context::new(&module, &options, processor, &mut workspace),
            &insts[..insts.len() - 1],
        );
        graph.dependences(graph.len() - 1).iter().map(|edge| (edge.on, edge.kind, edge.latency)).collect()
    });
    found
}

#[test]
fn registers_depend_through_shared_units() {
    use DependenceKind::{Anti, Data, Output};
    assert_eq!(dependences("$s1 = VaddS $s4, $s4\n$s2 = VnegS $s4\n$d4 = VnegD $d0"), [(0, Data, 4)]);
    assert_eq!(
        dependences("$s4 = VnegS $s0\n$s1 = VnegS $s4\n$d0 = VnegD $d4"),
        [(0, Anti, 0), (1, Output, 0)]
    );
}

#[test]
fn offsets_tell_accesses_apart_only_while_their_base_is_unchanged() {
    let is_ordered = |between: &str, offset: i32| {
        let body = format!("Str $r1, $r0, 0 [i32]\n{between}\n$r2 = Ldr $r0, {offset} [i32]");
        dependences(&body).contains(&(0, DependenceKind::Memory, 1))
    };
    assert_eq!([is_ordered("", 4), is_ordered("", 3), is_ordered(ADD, 4)], [false, true, true]);
}
