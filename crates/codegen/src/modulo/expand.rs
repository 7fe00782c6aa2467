//! Turns a schedule into a prologue, a kernel and an epilogue.
//!
//! Time goes in steps of one interval; in step `t`, a node of stage `s` works for iteration `t - s`. With `S` stages
//! and `U` copies, the prologue has `S - 1` steps and the kernel `U`, and the epilogue ends the iterations that
//! have begun. Iterations are numbered as in the kernel's first round, and every later round looks the same. So a
//! value is named by its instruction and an iteration, and one from before the kernel's first step is a parameter.
//!
//! No stage runs for an iteration that the loop would not have run: trips below `S - 1 + U` take the original loop,
//! which also runs what remains when the rest is no multiple of `U`.

use defuse_mir::{Block, Builder, Function, HashMap, Operand, Position, Value};
use defuse_target::{CountStep, PeepholeHooks, PipelineHooks, TripCount};
use smallvec::SmallVec;

use super::Site;
use super::graph::LoopGraph;
use super::lifetimes::kernel_order;
use super::place::Schedule;

/// The chance that a trip is long enough for the kernel.
const LONG_TRIP: f32 = 0.8;

struct Expander<'a> {
    func: &'a mut Function,
    peephole: &'a dyn PeepholeHooks,
    graph: &'a LoopGraph,
    schedule: &'a Schedule,
    order: Vec<usize>,
    initial: Vec<Value>,
    /// The copies of values in the prologue, by iteration, and those that the kernel and the epilogue see.
    early: HashMap<(Value, i32), Value>,
    late: HashMap<(Value, i32), Value>,
    /// The kernel once the prologue is done, and what its parameters stand for.
    kernel: Option<Block>,
    carried: Vec<(Value, i32)>,
    /// How often each node has been emitted.
    emitted: Vec<i32>,
}

pub(super) fn run(
    func: &mut Function,
    hooks: &dyn PipelineHooks,
    peephole: &dyn PeepholeHooks,
    site: &Site,
    graph: &LoopGraph,
    schedule: &Schedule,
) {
    let (body, preheader) = (site.body, func.edge_source(site.entry));
    let (ahead, copies) = (schedule.stages() - 1, schedule.copies);
    let (exit, results) = gather_results(func, graph);
    let initial: Vec<Value> =
        (0..func.params(body).len()).map(|index| func.edge_arg(site.entry, index)).collect();
    let (origin, goes_round) = (func.origin(site.start), func.probability(graph.back));
    let mut last = preheader;
    let [prologue, kernel, epilogue, rest] = [(); 4].map(|()| {
        last = func.add_block_after(last);
        last
    });

    let (order, emitted) = (kernel_order(graph, schedule), vec![0; graph.len()]);
    let (early, late, carried) = Default::default();
    let mut expander = Expander {
        func,
        peephole,
        graph,
        schedule,
        order,
        initial,
        early,
        late,
        kernel: None,
        carried,
        emitted,
    };
    let iterations = ahead + copies;
    expander.steps(prologue, 0..ahead, iterations);
    expander.kernel = Some(kernel);
    expander.steps(kernel, ahead..iterations, iterations);
    expander.steps(epilogue, iterations..iterations + ahead, iterations);
    let results: Vec<Value> =
        results.into_iter().map(|value| expander.value(value, iterations - 1)).collect();
    let has_remainder = match site.count {
        TripCount::Known(count) => !(count - ahead as u32).is_multiple_of(copies as u32),
        TripCount::Computed { .. } => copies > 1,
    };
    let params = expander.func.params(body).to_vec();
    let mut next: Vec<Value> =
        params.iter().filter(|_| has_remainder).map(|&it| expander.value(it, iterations)).collect();
    let (first, again) = expander.kernel_arguments();
    let mut initial = expander.initial;

    func.remove(site.start);
    func.remove(func.terminator(preheader));
    func.clear_successors(preheader);
    let rest_params: Vec<Value> = params.iter().map(|&param| func.new_value_like(param)).collect();
    rest_params.iter().for_each(|&param| func.attach_param(rest, param));
    let two_ways = |func: &mut Function, block, ways: [(Block, &[Value]); 2], chance: f32| {
        for ((target, args), chance) in ways.into_iter().zip([chance, 1.0 - chance]) {
            let edge = func.add_successor(block, target, args);
            func.set_probability(edge, chance);
        }
    };
    let (rounds, remainder): (Operand, Operand) = match site.count {
        TripCount::Known(count) => {
            func.at_end(preheader).jump(prologue, &[]);
            func.at_end(epilogue)
                .jump(if has_remainder { rest } else { exit }, if has_remainder { &next } else { &results });
            let steady = count - ahead as u32;
            (((steady / copies as u32) as i32).into(), ((steady % copies as u32) as i32).into())
        }
        TripCount::Computed { count, .. } => {
            let left = func.new_value_like(count);
            func.attach_param(rest, left);
            // This does no harm if the trip is short, and so need not wait for the branch.
            let mut rounds = hooks.adjust_count(
                &mut Builder::new(func, Position::End(preheader), origin),
                count,
                CountStep::Subtract(ahead as u8),
            );
            hooks.branch_if_more(
                &mut Builder::new(func, Position::End(preheader), origin),
                count,
                (iterations - 1) as u8,
            );
            initial.push(count);
            two_ways(func, preheader, [(prologue, &[]), (rest, &initial)], LONG_TRIP);
            if has_remainder {
                let shift = copies.ilog2() as u8;
                let remainder = hooks.adjust_count(
                    &mut Builder::new(func, Position::End(prologue), origin),
                    rounds,
                    CountStep::Remainder(shift),
                );
                rounds = hooks.adjust_count(
                    &mut Builder::new(func, Position::End(prologue), origin),
                    rounds,
                    CountStep::Quotient(shift),
                );
                hooks.branch_if_more(&mut Builder::new(func, Position::End(epilogue), origin), remainder, 0);
                next.push(remainder);
                two_ways(func, epilogue, [(rest, &next), (exit, &results)], 1.0 - 1.0 / copies as f32);
            } else {
                func.at_end(epilogue).jump(exit, &results);
            }
            (rounds.into(), left.into())
        }
    };
    hooks.start_loop(&mut Builder::new(func, Position::End(prologue), origin), kernel, rounds);
    func.at_end(prologue).jump(kernel, &first);
    hooks.end_loop(&mut Builder::new(func, Position::End(kernel), origin), kernel);
    two_ways(func, kernel, [(kernel, &again), (epilogue, &[])], goes_round);
    if func.predecessor_count(rest) == 0 {
        [rest, body].into_iter().for_each(|block| func.remove_block(block));
    } else {
        hooks.start_loop(&mut Builder::new(func, Position::End(rest), origin), body, remainder);
        func.at_end(rest).jump(body, &rest_params);
        func.successors(body).for_each(|edge| func.set_probability(edge, 0.5));
    }
}

/// Puts a block on the way out of the loop, whose parameters take over the values that are used after it. Returns
/// the block, and the new names of those values in the loop.
fn gather_results(func: &mut Function, graph: &LoopGraph) -> (Block, Vec<Value>) {
    let body = graph.body;
    let exit = func.split_edge(func.successor(body, 1));
    let mut inside = HashMap::<Value, u32>::default();
    let passed = (0..func.params(body).len()).map(|index| func.edge_arg(graph.back, index));
    graph
        .insts
        .iter()
        .flat_map(|&inst| func.args(inst))
        .chain(passed)
        .for_each(|value| *inside.entry(value).or_default() += 1);
    let own =
        func.params(body).iter().copied().chain(graph.insts.iter().flat_map(|&inst| func.results(inst)));
    let escaping: Vec<Value> =
        own.filter(|value| func.use_count(*value) > inside.get(value).copied().unwrap_or(0)).collect();
    let fresh: Vec<Value> = escaping.iter().map(|&value| func.new_value_like(value)).collect();
    let renamed = |value: Value| escaping.iter().position(|&it| it == value).map(|at| fresh[at]);

    for (index, param) in func.take_params(body).into_iter().enumerate() {
        func.attach_param(body, renamed(param).unwrap_or(param));
        if let Some(new) = renamed(func.edge_arg(graph.back, index)) {
            func.set_edge_arg(graph.back, index, new);
        }
    }
    for &inst in &graph.insts {
        for index in 0..func.operands(inst).len() {
            let operand = func.operands(inst)[index];
            if let Some(new) = operand.as_value().and_then(|value| renamed(func.resolve(value))) {
                func.set_operand(inst, index, operand.with_value(new));
            }
        }
    }
    escaping.iter().for_each(|&value| func.attach_param(exit, value));
    func.set_edge_args(func.successor(body, 1), &fresh);
    (exit, fresh)
}

impl Expander<'_> {
    /// Appends `steps` to `block`, for the first `iterations` iterations.
    fn steps(&mut self, block: Block, steps: std::ops::Range<i32>, iterations: i32) {
        for step in steps {
            for index in 0..self.order.len() {
                let (node, iteration) = (self.order[index], step - self.schedule.stage(self.order[index]));
                if (0..iterations).contains(&iteration) {
                    self.emit(block, node, iteration);
                }
            }
        }
    }

    fn emit(&mut self, block: Block, node: usize, iteration: i32) {
        let (inst, floating) = (self.graph.insts[node], self.graph.floating[node]);
        let (mut uses, mut defs) = (SmallVec::<[Operand; 8]>::new(), SmallVec::<[Operand; 2]>::new());
        for input in 0..self.func.uses(inst).len() {
            let operand = self.func.input(inst, input);
            uses.push(match (operand.as_value(), floating.filter(|floating| floating.input == input)) {
                (_, Some(floating)) => {
                    let pointer = self.func.params(self.graph.body)[floating.pointer];
                    operand.with_value(self.value(pointer, self.emitted[floating.stepper]))
                }
                (Some(value), _) => operand.with_value(self.value(value, iteration)),
                _ => operand,
            });
        }
        for index in 0..self.func.defs(inst).len() {
            let result = self.func.nth_result(inst, index);
            let copy = self.func.new_value_like(result);
            if self.kernel.is_some() { &mut self.late } else { &mut self.early }
                .insert((result, iteration), copy);
            defs.push(self.func.defs(inst)[index].with_value(copy));
        }
        let copy = self.func.insert(
            Position::End(block),
            self.func.head(inst),
            &defs,
            &uses,
            self.func.origin(inst),
        );
        if let Some(floating) = floating {
            let offset =
                floating.offset + i64::from(iteration - self.emitted[floating.stepper]) * floating.stride;
            assert!(self.peephole.set_offset(self.func, copy, offset), "every such offset was tried");
        }
        self.emitted[node] += 1;
    }

    /// Follows a parameter to what it is given, as far as the first iteration.
    fn resolve(&self, mut value: Value, mut iteration: i32) -> (Value, i32) {
        while let Some(index) = self.graph.param_index(self.func, value).filter(|_| iteration > 0) {
            (value, iteration) = (self.func.edge_arg(self.graph.back, index), iteration - 1);
        }
        (value, iteration)
    }

    /// What `value` is in `iteration`, in the prologue.
    fn early_value(&self, value: Value, iteration: i32) -> Value {
        let key = self.resolve(value, iteration);
        match self.graph.param_index(self.func, key.0) {
            Some(index) => self.initial[index],
            None if self.func.def_block(key.0) == Some(self.graph.body) => self.early[&key],
            None => key.0,
        }
    }

    /// What `value` is in `iteration`, in the part that is being written.
    fn value(&mut self, value: Value, iteration: i32) -> Value {
        let key = self.resolve(value, iteration);
        let Some(kernel) = self.kernel.filter(|_| self.func.def_block(key.0) == Some(self.graph.body)) else {
            return self.early_value(key.0, key.1);
        };
        *self.late.entry(key).or_insert_with(|| {
            let param = self.func.new_value_like(key.0);
            self.func.attach_param(kernel, param);
            self.carried.push(key);
            param
        })
    }

    /// What the kernel's parameters are given on entry, and on the way round.
    fn kernel_arguments(&mut self) -> (Vec<Value>, Vec<Value>) {
        let (mut first, mut again) = (Vec::new(), Vec::new());
        // Passing one on may call for another.
        while let Some(&(value, iteration)) = self.carried.get(first.len()) {
            first.push(self.early_value(value, iteration));
            again.push(self.value(value, iteration + self.schedule.copies));
        }
        (first, again)
    }
}
