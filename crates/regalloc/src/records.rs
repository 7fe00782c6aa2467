//! Carries debug records through allocation. A value that a record mentions gets a name, and one more
//! record says where it is made. Only the encoder follows it from there, so later passes need not.

use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, DebugPoint, DebugValue, Effects, Function, Holder, Inst, Op, Reg, Value, ValueDef};
use defuse_target::Context;

use crate::edits::Edits;

/// The parameters that have a name, and wait to be told where they are.
pub(crate) struct NamedParams(Vec<(Block, Value)>);

/// Makes the records of the selected function `func` refer to names.
pub(crate) fn name_values(func: &mut Function, cx: &mut Context<'_>) -> NamedParams {
    if !func.has_debug_records() {
        return NamedParams(Vec::new());
    }
    func.settle_debug_records(&cx.analyses.dominators(func));
    let mut is_named = SecondaryMap::<Value, bool>::with_capacity(func.value_count());
    func.retain_debug_records(|func, record| {
        if let DebugValue::Value(value) = record.value {
            // A copy may leave no instruction behind.
            let source = |&value: &Value| func.input(func.defined_by(value, Op::Copy)?, 0).as_value();
            let value = std::iter::successors(Some(value), source).take(8).last().unwrap_or(value);
            is_named[value] = true;
            record.value = DebugValue::Named(value.as_u32());
        }
        true
    });
    let (mut params, is_needed) = (Vec::new(), needed_values(func));
    for (value, _) in is_named.iter().filter(|entry| *entry.1) {
        match func.def(value) {
            ValueDef::Param(block) if is_needed[value] => params.push((block, value)),
            ValueDef::Result(inst) if func.next_inst(inst).is_some() && func.op(inst) != Op::Undef => {
                let index = func.defs(inst).iter().position(|def| def.as_value() == Some(value));
                let holder = Holder::Result(index.expect("it is a result") as u16);
                func.name_debug_value(DebugPoint::After(inst), value.as_u32(), holder);
            }
            _ => {}
        }
    }
    NamedParams(params)
}

/// The values that an effect depends on. Later passes may drop what sets the register of any other parameter.
fn needed_values(func: &Function) -> SecondaryMap<Value, bool> {
    let inputs = |inst| func.uses(inst).iter().filter_map(|input| input.as_value());
    let acts = |&inst: &Inst| {
        func.next_inst(inst).is_none()
            || !(func.effects(inst) - Effects::READS - Effects::MAY_TRAP).is_empty()
    };
    let mut work: Vec<Value> = func.all_insts().filter(acts).flat_map(inputs).collect();
    let mut positions = SecondaryMap::<Value, usize>::new();
    func.blocks()
        .flat_map(|block| func.params(block).iter().enumerate())
        .for_each(|(index, &param)| positions[param] = index);
    let mut is_needed = SecondaryMap::<Value, bool>::with_capacity(func.value_count());
    while let Some(value) = work.pop() {
        match func.def(value) {
            _ if std::mem::replace(&mut is_needed[value], true) => {}
            ValueDef::Result(inst) => work.extend(inputs(inst)),
            ValueDef::Param(block) => {
                work.extend(func.predecessors(block).map(|edge| func.edge_arg(edge, positions[value])))
            }
            _ => {}
        }
    }
    is_needed
}

impl NamedParams {
    /// Says where each is as its block starts: in the register that `register` gives, or else in its slot.
    pub(crate) fn place(
        self,
        func: &mut Function,
        edits: &Edits,
        register: impl Fn(Block, Value) -> Option<Reg>,
    ) {
        for (block, value) in self.0 {
            let holder = register(block, value).map(Holder::Reg).or(edits.homes[value].map(Holder::Slot));
            if let Some(holder) = holder {
                func.name_debug_value(DebugPoint::Start(block), value.as_u32(), holder);
            }
        }
    }
}
