//! Runs a function, before or after allocation, along a seeded path. This is the checker's own check.

use std::hash::BuildHasher as _;

use defuse_mir::{BuildHasher, Function, HashMap, Inst, Op, Operand, Slot, Value};

use super::generate::Random;
use super::machine::{CONSTANT, MACHINE, PURE};
use crate::prepare::operand_bytes;

/// Four bytes: which word of which result of which run of an instruction, unless they are undefined.
type Word = Option<(i64, usize, usize)>;

#[derive(Default)]
struct State {
    values: HashMap<Value, Vec<Word>>,
    units: HashMap<usize, Word>,
    slots: HashMap<Slot, Vec<Word>>,
}

impl State {
    fn read(&self, func: &Function, operand: Operand) -> Vec<Word> {
        match (operand.as_value(), operand.as_reg(), operand.as_constant()) {
            (Some(value), ..) => self.values[&value].clone(),
            (_, Some(reg), _) => {
                MACHINE.units(reg).map(|unit| self.units.get(&unit).copied().flatten()).collect()
            }
            (.., Some(address)) => {
                self.slots.get(&func.as_slot(address).unwrap().0).cloned().unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    fn write(&mut self, operand: Operand, words: Vec<Word>) {
        match operand.as_value() {
            Some(value) => drop(self.values.insert(value, words)),
            None => self.units.extend(MACHINE.units(operand.as_reg().unwrap()).zip(words)),
        }
    }
}

/// What each instruction that does real work reads.
fn trace(func: &Function, seed: u64) -> Vec<(Inst, Vec<Word>)> {
    let (mut state, mut random, mut trace) = (State::default(), Random(seed), Vec::new());
    let (mut block, mut jumps) = (func.entry(), 0);
    while trace.len() < 300 && jumps < 100 {
        for inst in func.insts(block) {
            let mut words: Vec<Word> =
                func.uses(inst).iter().flat_map(|&input| state.read(func, input)).collect();
            let mut is_defined = true;
            let run = match func.op(inst) {
                Op::Spill => {
                    let [from, to] = func.uses(inst) else { unreachable!() };
                    state
                        .slots
                        .insert(func.as_slot(to.as_constant().unwrap()).unwrap().0, state.read(func, *from));
                    continue;
                }
                Op::Copy | Op::Join | Op::Split | Op::Reload | Op::Undef | Op::Jump => None,
                _ if func.head(inst) == CONSTANT => {
                    Some(-1 - i64::from(func.uses(inst)[0].as_imm().unwrap()))
                }
                _ if func.head(inst) == PURE => {
                    // It may move, so it is known by what it computes.
                    is_defined = words.iter().all(Option::is_some);
                    Some(BuildHasher::default().hash_one((inst, &words)) as i64)
                }
                _ => {
                    trace.push((inst, words.clone()));
                    Some(trace.len() as i64)
                }
            };
            func.clobbers(inst)
                .iter()
                .flat_map(|units| units.iter())
                .for_each(|unit| _ = state.units.remove(&unit));
            words.reverse();
            for (index, &def) in func.defs(inst).iter().enumerate() {
                let count = (operand_bytes(func, def) as usize / 4).max(1);
                let word = |word| {
                    run.map_or_else(|| words.pop().flatten(), |run| is_defined.then_some((run, index, word)))
                };
                state.write(def, (0..count).map(word).collect());
            }
        }
        let edge = match func.successors(block).len() {
            0 => break,
            1 => func.successor(block, 0),
            count => func.successor(block, random.below(count)),
        };
        jumps = if func.successors(block).len() == 1 { jumps + 1 } else { 0 };
        block = func.edge_target(edge);
        let args: Vec<_> = func.edge_args(edge).iter().map(|arg| state.values[arg].clone()).collect();
        state.values.extend(func.params(block).iter().copied().zip(args));
    }
    trace
}

/// Whether `after` reads what `before` does, wherever that is defined, on a few paths.
pub fn behaves_alike(before: &Function, after: &Function) -> bool {
    (0..3).all(|seed| {
        trace(before, seed).iter().zip(&trace(after, seed)).all(|(old, new)| {
            old.0 == new.0 && old.1.iter().zip(&new.1).all(|(old, new)| old.is_none() || old == new)
        })
    })
}
