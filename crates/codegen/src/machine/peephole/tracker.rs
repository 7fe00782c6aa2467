//! The value tracker: follows some bytes of a value back through copies, joins, splits, moves between
//! banks and block parameters, to an earlier value that is just those bytes.

use defuse_mir::{Block, Function, Inst, Op, RegClass, Value, ValueDef};
use defuse_target::PeepholeHooks;
use smallvec::SmallVec;

/// How many transfers are followed in a row, and how many parameters in all.
const MAX_STEPS: usize = 8;
const MAX_PARAMS: usize = 10;

pub(super) fn is_transfer(func: &Function, hooks: &dyn PeepholeHooks, inst: Inst) -> bool {
    match func.op(inst) {
        Op::Copy | Op::Join | Op::Split => true,
        Op::Target => hooks.is_transfer(func, inst),
        _ => false,
    }
}

/// Where some bytes can be had.
enum Source {
    Value(Value),
    /// In a new parameter of this block, with a source for each incoming edge.
    Param(Block, Vec<Source>),
}

struct Tracker<'a> {
    func: &'a Function,
    hooks: &'a dyn PeepholeHooks,
    /// The class that the source must fit.
    class: RegClass,
    params_met: SmallVec<[Value; MAX_PARAMS]>,
}

/// Replaces the results of the transfer `inst` by earlier values, and removes it, if all have one.
pub(super) fn rewrite_sources(func: &mut Function, hooks: &dyn PeepholeHooks, inst: Inst) -> bool {
    // A fixed register is the reason for such a copy.
    if func.operands(inst).iter().any(|operand| operand.as_reg().is_some()) {
        return false;
    }
    let results: SmallVec<[Value; 4]> = func.results(inst).collect();
    let sources: Option<Vec<Source>> = (results.iter())
        .map(|&result| {
            let mut tracker =
                Tracker { func, hooks, class: func.class(result)?, params_met: SmallVec::new() };
            tracker.undo_split(inst).or_else(|| {
                tracker.step_back(inst, result, 0).and_then(|(value, offset)| tracker.find(value, offset))
            })
        })
        .collect();
    let Some(sources) = sources else { return false };
    func.remove(inst);
    for (result, source) in results.into_iter().zip(sources) {
        let value = realize(func, source, result);
        func.replace_value(result, value);
    }
    remove_unused_params(func, inst);
    true
}

/// Removes the parameters that the removed `inst` was the last to use, and what fed only them.
fn remove_unused_params(func: &mut Function, inst: Inst) {
    let mut work: SmallVec<[Value; 4]> = func.args(inst).collect();
    while let Some(value) = work.pop() {
        match func.def(value) {
            _ if func.use_count(value) != 0 => {}
            ValueDef::Result(def) => crate::machine::remove_if_dead(func, def),
            ValueDef::Param(block) => {
                let keep: Vec<bool> = func.params(block).iter().map(|&param| param != value).collect();
                let index = keep.iter().position(|&keep| !keep).expect("it is a parameter");
                work.extend(func.predecessors(block).map(|edge| func.edge_arg(edge, index)));
                func.retain_params(block, &keep);
            }
            _ => {}
        }
    }
}

/// The value for `source`, with new parameters like `model`.
fn realize(func: &mut Function, source: Source, model: Value) -> Value {
    let (block, sources) = match source {
        Source::Value(value) => return value,
        Source::Param(block, sources) => (block, sources),
    };
    let param = func.new_value_like(model);
    let args: Vec<Value> = sources.into_iter().map(|source| realize(func, source, model)).collect();
    func.attach_param(block, param);
    for (edge, arg) in func.predecessors(block).zip(args).collect::<Vec<_>>() {
        func.push_edge_arg(edge, arg);
    }
    param
}

impl Tracker<'_> {
    fn bytes(&self, value: Value) -> u32 {
        self.func.class(value).map_or(0, |class| self.func.machine.class_bytes(class))
    }

    fn fits(&self, value: Value) -> bool {
        self.func.class(value).is_some_and(|class| self.func.machine.is_subclass(class, self.class))
    }

    /// The value that was split into exactly the inputs of the join `inst`.
    fn undo_split(&self, inst: Inst) -> Option<Source> {
        let func = self.func;
        let split =
            func.def_inst(func.args(inst).next()?).filter(|&split| is_transfer(func, self.hooks, split))?;
        let whole =
            func.args(split).next().filter(|&whole| self.fits(whole) && func.args(split).count() == 1)?;
        (func.defs(inst).len() == 1 && func.args(inst).eq(func.results(split)))
            .then_some(Source::Value(whole))
    }

    /// The input of the transfer `inst` that holds all the wanted bytes, which are at `offset` in `result`.
    fn step_back(&self, inst: Inst, result: Value, offset: u32) -> Option<(Value, u32)> {
        let before = self.func.results(inst).take_while(|&other| other != result);
        let mut offset = offset + before.map(|other| self.bytes(other)).sum::<u32>();
        for input in self.func.args(inst) {
            match offset.checked_sub(self.bytes(input)) {
                Some(rest) => offset = rest,
                None => {
                    return (offset + self.func.machine.class_bytes(self.class) <= self.bytes(input))
                        .then_some((input, offset));
                }
            }
        }
        None
    }

    fn find(&mut self, mut value: Value, mut offset: u32) -> Option<Source> {
        let func = self.func;
        for _ in 0..MAX_STEPS {
            match func.def(value) {
                _ if self.fits(value) => return Some(Source::Value(value)),
                ValueDef::Result(inst) if is_transfer(func, self.hooks, inst) => {
                    (value, offset) = self.step_back(inst, value, offset)?
                }
                // A parameter with another use would stay, beside its new twin. A cycle ends the search.
                ValueDef::Param(block)
                    if func.use_count(value) == 1
                        && self.params_met.len() < MAX_PARAMS
                        && !self.params_met.contains(&value) =>
                {
                    self.params_met.push(value);
                    let index = func.params(block).iter().take(64).position(|&param| param == value)?;
                    let sources =
                        func.predecessors(block).map(|edge| self.find(func.edge_arg(edge, index), offset));
                    return Some(Source::Param(block, sources.collect::<Option<_>>()?));
                }
                _ => return None,
            }
        }
        None
    }
}
