//! Which values of different passes, and which registers, are the same value of the program.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Function, HashMap, Inst, Op, Phase, Reg, Value};

/// The values in the operands of one instruction, where they are known.
pub(crate) type Held = Vec<Option<Value>>;

#[derive(Default)]
pub(crate) struct Identities {
    /// For each value, what has replaced it, or itself.
    successors: Vec<Value>,
    /// Each instruction's operation and values when it last had any.
    operands: HashMap<Inst, ((Op, u16), Held)>,
}

impl Identities {
    /// Catches up with what a pass has done to `func`.
    pub(crate) fn follow(&mut self, func: &Function) {
        if func.phase == Phase::Allocated {
            return;
        }
        self.successors.extend((self.successors.len()..func.value_count()).map(Value::new));
        for successor in self.successors.iter_mut().filter(|it| it.index() < func.value_count()) {
            // All that fold to one constant have no more in common than that.
            if func.as_constant(*successor).is_none() {
                *successor = func.resolve(*successor);
            }
        }
        let values = |inst| func.operands(inst).iter().map(|operand| operand.as_value()).collect();
        self.operands =
            func.all_insts().map(|inst| (inst, ((func.op(inst), func.code(inst)), values(inst)))).collect();
    }

    /// The one value that stands for `value` in all passes.
    pub(crate) fn representative(&self, value: Value) -> Value {
        self.successors.get(value.index()).copied().unwrap_or(value)
    }

    /// For each instruction of `block`, the values in its registers. What the allocator and later passes
    /// have added gets those of its neighbours.
    pub(crate) fn in_registers(&self, func: &Function, block: Block) -> Vec<Held> {
        let insts: Vec<Inst> = func.insts(block).collect();
        let as_before = |&inst: &Inst| {
            let (operation, count) = ((func.op(inst), func.code(inst)), func.operands(inst).len());
            let known =
                self.operands.get(&inst).filter(|known| known.0 == operation && known.1.len() == count);
            known.map_or(vec![None; count], |known| known.1.clone())
        };
        let mut held: Vec<Held> = insts.iter().map(as_before).collect();

        let mut contents = HashMap::<Reg, Option<Value>>::default();
        for (&inst, held) in insts.iter().zip(&mut held) {
            let defs = func.defs(inst).len();
            for (index, reg) in registers(func, inst).rev() {
                if index >= defs {
                    held[index] = held[index].or(contents.get(&reg).copied().flatten());
                    continue;
                }
                if func.op(inst) == Op::Copy {
                    held[0] = held[1];
                }
                contents.insert(reg, held[index]);
            }
        }
        contents.clear();
        for (&inst, held) in insts.iter().zip(&mut held).rev() {
            for (index, reg) in registers(func, inst) {
                if index < func.defs(inst).len() {
                    held[index] = held[index].or(contents.remove(&reg).flatten());
                    contents.remove(&reg);
                } else {
                    contents.insert(reg, held[index]);
                }
            }
        }
        held
    }
}

/// The operands of `inst` that name a register, by position.
pub(crate) fn registers(func: &Function, inst: Inst) -> impl DoubleEndedIterator<Item = (usize, Reg)> + '_ {
    func.operands(inst).iter().enumerate().filter_map(|(index, operand)| Some((index, operand.as_reg()?)))
}
