//! Small functions whose best allocation is known.

use defuse_mir::{
    Block, CallFlags, CallInfo, Constant, Function, Head, MemFlags, MemInfo, MemObject, Op, Operand, Origin,
    Signature, SlotData, SlotKind, Type, Value,
};
use defuse_target::Pass;

use super::machine::*;
use super::simulate::behaves_alike;
use crate::{REGALLOC, REGALLOC_FAST};

struct Case {
    bench: Bench,
    func: Function,
    blocks: Vec<Block>,
}

impl Case {
    fn new(blocks: usize) -> Case {
        let bench = Bench::new();
        let mut func = bench.function();
        Case { blocks: (0..blocks).map(|_| func.add_block()).collect(), bench, func }
    }

    fn emit(&mut self, block: usize, head: impl Into<Head>, defs: &[Operand], inputs: &[Operand]) {
        self.func.at_end(self.blocks[block]).emit(head, defs, inputs);
    }

    fn define(&mut self, block: usize, head: Head, inputs: &[Operand]) -> Value {
        let value = self.func.new_reg_value(INT);
        self.emit(block, head, &[value.into()], inputs);
        value
    }

    fn values(&mut self, block: usize, count: usize) -> Vec<Value> {
        (0..count).map(|_| self.define(block, WORK, &[])).collect()
    }

    fn param(&mut self, block: usize) -> Value {
        let value = self.func.new_reg_value(INT);
        self.func.attach_param(self.blocks[block], value);
        value
    }

    fn read(&mut self, block: usize, values: &[Value]) {
        values.iter().for_each(|&value| self.emit(block, WORK, &[], &[value.into()]));
    }

    fn call(&mut self, block: usize) {
        let mut info = CallInfo::new(Signature::default(), CallFlags::empty());
        info.clobbers = CALLER_SAVED;
        let aux = self.func.add_call_info(info);
        self.emit(block, CALL.with_aux(aux), &[], &[]);
    }

    /// Ends `block` with edges, each a target, a chance and arguments.
    fn end(&mut self, block: usize, edges: &[(usize, f32, &[Value])]) {
        self.emit(block, [RETURN, Op::Jump.into(), BRANCH][edges.len()], &[], &[]);
        for &(target, chance, args) in edges {
            let edge = self.func.add_successor(self.blocks[block], self.blocks[target], args);
            self.func.set_probability(edge, chance);
        }
    }

    fn allocate(&mut self, pass: Pass) -> Function {
        let after = self.bench.run(pass, &self.func).unwrap();
        assert!(behaves_alike(&self.func, &after));
        after
    }
}

/// For each block in layout order, a letter for each copy, spill, reload, constant and load: `csrkl`.
fn overhead(func: &Function) -> Vec<String> {
    let letter = |inst| match func.op(inst) {
        Op::Copy => Some('c'),
        Op::Spill => Some('s'),
        Op::Reload => Some('r'),
        _ if func.mem_info(inst).is_some() => Some('l'),
        _ => (func.head(inst) == CONSTANT).then_some('k'),
    };
    func.blocks().map(|block| func.insts(block).filter_map(letter).collect()).collect()
}

#[test]
fn a_cold_call_leaves_the_hot_path_of_its_loop_alone() {
    let mut case = Case::new(5);
    let values = case.values(0, 5);
    case.end(0, &[(1, 1.0, &[])]);
    case.read(1, &values);
    case.end(1, &[(2, 0.001, &[]), (3, 0.999, &[])]);
    case.call(2);
    case.end(2, &[(3, 1.0, &[])]);
    case.end(3, &[(1, 0.9, &[]), (4, 0.1, &[])]);
    case.end(4, &[]);
    assert_eq!(overhead(&case.allocate(REGALLOC)), ["", "", "sssrrr", "", ""]);
}

#[test]
fn a_value_is_stored_between_the_loop_that_defines_it_and_the_one_that_evicts_it() {
    let mut case = Case::new(5);
    case.end(0, &[(1, 1.0, &[])]);
    let values = case.values(1, 4);
    case.end(1, &[(1, 0.9, &[]), (2, 0.1, &[])]);
    case.end(2, &[(3, 1.0, &[])]);
    case.read(3, &values);
    case.call(3);
    case.end(3, &[(3, 0.9, &[]), (4, 0.1, &[])]);
    case.end(4, &[]);
    assert_eq!(overhead(&case.allocate(REGALLOC)), ["", "", "s", "r", ""]);
}

#[test]
fn a_loop_keeps_what_it_uses_and_not_what_is_hotter_elsewhere() {
    let mut case = Case::new(5);
    let outer = case.values(0, 3);
    case.end(0, &[(1, 1.0, &[])]);
    case.read(1, &outer);
    case.end(1, &[(1, 0.999, &[]), (2, 0.001, &[])]);
    let inner = case.values(2, 3);
    case.end(2, &[(3, 1.0, &[])]);
    case.read(3, &inner);
    case.call(3);
    case.end(3, &[(3, 0.9, &[]), (4, 0.1, &[])]);
    case.read(4, &outer);
    case.end(4, &[]);
    let found = overhead(&case.allocate(REGALLOC));
    assert_eq!([&found[1], &found[3], &found[4]], ["", "", "rrr"]);
}

#[test]
fn constants_are_made_on_their_edges_and_a_counter_needs_no_copy() {
    let mut case = Case::new(4);
    let (start, step) = (case.define(0, CONSTANT, &[0.into()]), case.define(0, CONSTANT, &[7.into()]));
    case.end(0, &[(1, 0.5, &[]), (3, 0.5, &[])]);
    case.end(1, &[(2, 1.0, &[start])]);
    let counter = case.param(2);
    let next = case.define(2, WORK, &[step.into(), Operand::value(counter).tied(0)]);
    case.end(2, &[(2, 0.9, &[next]), (3, 0.1, &[])]);
    case.end(3, &[]);
    assert_eq!(overhead(&case.allocate(REGALLOC)), ["", "kk", "", ""]);
}

#[test]
fn an_argument_stays_in_its_register_on_an_early_exit() {
    let mut case = Case::new(3);
    let argument = case.func.new_reg_value(INT);
    let in_r0 = Operand::value(argument).fixed(reg("r0"));
    case.emit(0, Op::Entry, &[in_r0], &[]);
    let test = case.define(0, WORK, &[argument.into()]);
    case.read(0, &[test]);
    case.end(0, &[(1, 0.5, &[]), (2, 0.5, &[])]);
    case.emit(1, RETURN, &[], &[in_r0]);
    case.call(2);
    case.read(2, &[argument]);
    case.end(2, &[]);
    assert_eq!(overhead(&case.allocate(REGALLOC)), ["", "", "c"]);
}

#[test]
fn an_update_waits_for_the_last_use_of_the_old_value() {
    let mut case = Case::new(3);
    let start = case.values(0, 1);
    case.end(0, &[(1, 1.0, &start)]);
    let pointer = case.param(1);
    let next = case.define(1, PURE, &[pointer.into(), 4.into()]);
    case.read(1, &[pointer]);
    case.end(1, &[(1, 0.9, &[next]), (2, 0.1, &[])]);
    case.end(2, &[]);
    assert_eq!(overhead(&case.bench.run(REGALLOC, &case.func).unwrap()), ["", "", ""]);
}

#[test]
fn a_cold_call_is_not_worth_a_callee_saved_register() {
    for (chance, expected) in [(0.01, ["", "sr", ""]), (0.9, ["", "", ""])] {
        let mut case = Case::new(3);
        let values = case.values(0, 1);
        case.end(0, &[(1, chance, &[]), (2, 1.0 - chance, &[])]);
        case.call(1);
        case.end(1, &[(2, 1.0, &[])]);
        case.read(2, &values);
        case.end(2, &[]);
        assert_eq!(overhead(&case.allocate(REGALLOC)), expected);
    }
}

#[test]
fn a_stack_argument_is_loaded_again_and_never_stored() {
    let mut case = Case::new(1);
    let mut mem = MemInfo::new(Type::I32, 4);
    let slot = case.func.frame.slots.push(SlotData::new(SlotKind::Incoming, 4, 4));
    (mem.object, mem.flags) = (MemObject::Slot(slot), MemFlags::INVARIANT);
    let (aux, address) =
        (case.func.add_mem_info(mem), case.func.constant(Type::I32, Constant::Slot(slot, 0)));
    let argument = case.define(0, LOAD.with_aux(aux), &[Operand::constant(address)]);
    case.read(0, &[argument]);
    let crowd: Vec<Operand> = case.values(0, 6).into_iter().map(Operand::value).collect();
    case.emit(0, WORK, &[], &crowd);
    case.read(0, &[argument]);
    case.end(0, &[]);
    for pass in [REGALLOC, REGALLOC_FAST] {
        assert_eq!(overhead(&case.bench.run(pass, &case.func).unwrap()), ["ll"]);
    }
}

#[test]
fn a_tuple_is_built_and_taken_apart_in_place() {
    let mut case = Case::new(1);
    let [other, low, high, first, second] = [(); 5].map(|()| Operand::value(case.func.new_reg_value(SINGLE)));
    let [whole, result] = [(); 2].map(|()| Operand::value(case.func.new_reg_value(DOUBLE)));
    [other, high, low].into_iter().for_each(|def| case.emit(0, WORK, &[def], &[]));
    case.emit(0, Op::Join, &[whole], &[low, high]);
    case.emit(0, WORK, &[result], &[whole]);
    case.emit(0, Op::Split, &[first, second], &[result]);
    case.emit(0, RETURN, &[], &[first, second, other]);
    assert_eq!(overhead(&case.allocate(REGALLOC)), [""]);
}

#[test]
fn a_self_loop_rotates_its_parameters_with_no_register_to_spare() {
    for pass in [REGALLOC, REGALLOC_FAST] {
        let mut case = Case::new(3);
        let values = case.values(0, 6);
        case.end(0, &[(1, 1.0, &values)]);
        let mut params: Vec<Value> = (0..6).map(|_| case.param(1)).collect();
        case.emit(1, WORK, &[], &params.iter().copied().map(Operand::value).collect::<Vec<_>>());
        params.rotate_left(1);
        case.end(1, &[(1, 0.9, &params), (2, 0.1, &[])]);
        case.read(2, &params);
        case.end(2, &[]);
        assert_eq!(case.allocate(pass).block_count(), 4, "only the back edge is split");
    }
}

#[test]
fn the_fast_allocator_stores_only_what_may_leave_its_block() {
    let mut case = Case::new(2);
    let values = case.values(0, 4);
    case.read(0, &values);
    case.end(0, &[(1, 1.0, &[])]);
    case.read(1, &[values[0], values[0]]);
    case.end(1, &[]);
    let after = case.allocate(REGALLOC_FAST);
    assert_eq!((overhead(&after), after.frame.slots.len()), (vec!["s".into(), "r".into()], 1));
}

#[test]
fn slots_are_shared_unless_a_call_returns_twice() {
    for (pass, returns_twice, slots) in
        [(REGALLOC, false, 1), (REGALLOC, true, 2), (REGALLOC_FAST, false, 1), (REGALLOC_FAST, true, 2)]
    {
        let mut case = Case::new(2);
        case.func.frame.calls_returns_twice = returns_twice;
        for block in 0..2 {
            let values = case.values(block, 4);
            case.call(block);
            case.read(block, &values);
        }
        case.end(0, &[(1, 1.0, &[])]);
        case.end(1, &[]);
        assert_eq!(case.allocate(pass).frame.slots.len(), slots);
    }
}

#[test]
fn ranges_past_the_budget_live_in_slots() {
    const COUNT: usize = 400;
    let mut case = Case::new(COUNT + 1);
    let values = case.values(0, COUNT);
    case.end(0, &[(1, 1.0, &values[..1])]);
    case.param(1);
    (1..COUNT - 1).for_each(|block| case.end(block, &[(block + 1, 1.0, &[])]));
    case.end(COUNT - 1, &[(COUNT, 1.0, &values[1..2])]);
    let param = case.param(COUNT);
    case.read(COUNT, &values);
    case.end(COUNT, &[(COUNT, 0.5, &values[COUNT - 1..]), (1, 0.5, &[param])]);
    case.allocate(REGALLOC);
    assert!(case.bench.counter("regalloc.left-in-slots") > 100);
}

#[test]
fn running_out_of_registers_is_a_located_error() {
    let mut case = Case::new(1);
    let crowd: Vec<Operand> = case.values(0, 7).into_iter().map(Operand::value).collect();
    let position = defuse_mir::Position::End(case.blocks[0]);
    case.func.insert(position, RETURN, &[], &crowd, Origin::at(42));
    for pass in [REGALLOC, REGALLOC_FAST] {
        let error = case.bench.run(pass, &case.func).unwrap_err();
        assert_eq!(error.message(), "this needs more integer registers at once than the target has");
        assert_eq!(error.origin(), Origin::at(42));
    }
}
