//! The instructions and slots that an allocator adds. They are gathered first and inserted at the end,
//! when it is known which stores are needed and which values can share a slot.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use defuse_mir::entity::SecondaryMap;
use defuse_mir::entity::packed_option::PackedOption;
use defuse_mir::{
    Block, Constant, Edge, Function, Inst, Op, Operand, Origin, Phase, Position, Reg, Slot, SlotData,
    SlotKind, Type, Value,
};
use defuse_target::Context;
use smallvec::SmallVec;

use crate::values::{Kind, Values};

/// Where a move takes a value from, or puts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Reg(Reg),
    Slot(Slot),
    /// The slot of this value, which may not have been chosen yet.
    Home(Value),
    /// The definition of this value, run again.
    Remake(Value),
}

/// One instruction to add. It has a register on at least one side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub before: Inst,
    pub to: Place,
    pub from: Place,
}

/// The stretch of positions outside which the slot of `value` is free for others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tenancy {
    pub value: Value,
    pub start: u32,
    pub end: u32,
}

#[derive(Default)]
pub(crate) struct Edits {
    /// In order, among those before one instruction.
    pub steps: Vec<Step>,
    /// Stores of a value in a register, ahead of all else in a block.
    pub leading_stores: Vec<(Block, Value, Reg)>,
    /// Values to store just after the instructions that define them.
    pub def_stores: Vec<Value>,
    /// Instructions to remove.
    pub dropped: Vec<Inst>,
    pub homes: SecondaryMap<Value, PackedOption<Slot>>,
    pub split_edges: u64,
    /// The constant that names each slot.
    addresses: SecondaryMap<Slot, PackedOption<Value>>,
}

/// A new spill slot of `bytes` bytes.
pub(crate) fn new_slot(func: &mut Function, bytes: u32) -> Slot {
    let bytes = u64::from(bytes);
    let align = bytes.next_power_of_two().min(func.machine.max_spill_align);
    func.frame.slots.push(SlotData::new(SlotKind::Spill, bytes, align))
}

impl Edits {
    pub fn reset(&mut self) {
        self.steps.clear();
        self.leading_stores.clear();
        self.def_stores.clear();
        self.dropped.clear();
        self.homes.clear();
        self.addresses.clear();
        self.split_edges = 0;
    }

    /// The slot of `value`: one of its own, unless it has been given another.
    pub fn home(&mut self, func: &mut Function, values: &Values, value: Value) -> Slot {
        if self.homes[value].is_none() {
            self.homes[value] = new_slot(func, func.machine.class_bytes(values[value].class)).into();
        }
        self.homes[value].unwrap()
    }

    /// Gives a slot to each of `tenants` that has none. Those of one size whose stretches are apart share.
    pub fn share_slots(&mut self, func: &mut Function, values: &Values, tenants: &mut [Tenancy]) {
        if func.frame.calls_returns_twice {
            return;
        }
        let machine = func.machine;
        let bytes = |tenant: &Tenancy| machine.class_bytes(values[tenant.value].class);
        tenants.sort_unstable_by_key(|tenant| (bytes(tenant), tenant.start, tenant.value));
        for group in tenants.chunk_by(|a, b| bytes(a) == bytes(b)) {
            let mut taken: BinaryHeap<Reverse<(u32, Slot)>> = BinaryHeap::new();
            for tenant in group {
                if self.homes[tenant.value].is_some() {
                    continue;
                }
                let slot = match taken.peek() {
                    Some(&Reverse((end, slot))) if end < tenant.start => {
                        taken.pop();
                        slot
                    }
                    _ => new_slot(func, bytes(tenant)),
                };
                self.homes[tenant.value] = slot.into();
                taken.push(Reverse((tenant.end, slot)));
            }
        }
    }

    /// The instruction before which code runs on `edge`, an edge into a join, and on no other.
    pub fn edge_anchor(&mut self, func: &mut Function, edge: Edge) -> Inst {
        let terminator = func.terminator(func.edge_source(edge));
        if func.op(terminator) == Op::Jump {
            return terminator;
        }
        self.split_edges += 1;
        let middle = func.split_edge(edge);
        func.terminator(middle)
    }

    /// Makes the edits, and removes the parameters of all blocks.
    pub fn apply(&mut self, func: &mut Function, values: &Values, cx: &mut Context<'_>) {
        let pointer = cx.module.layout.pointer;
        let mut writer = Writer { func, values, edits: self, pointer, counts: [0; 4] };
        writer.write_all();
        let names = ["regalloc.copies", "regalloc.spills", "regalloc.reloads", "regalloc.rematerialised"];
        names.into_iter().zip(writer.counts).for_each(|(name, count)| cx.count_many(name, count));
        cx.count_many("regalloc.split-edges", self.split_edges);

        self.dropped.iter().for_each(|&inst| func.remove(inst));
        let mut next = Some(func.entry());
        while let Some(block) = next {
            next = func.next_block(block);
            if !func.params(block).is_empty() {
                func.retain_params(block, &[]);
            }
        }
        func.phase = Phase::Allocated;
    }
}

struct Writer<'a> {
    func: &'a mut Function,
    values: &'a Values,
    edits: &'a mut Edits,
    pointer: Type,
    /// Copies, spills, reloads and repeated definitions.
    counts: [u64; 4],
}

impl Writer<'_> {
    fn write_all(&mut self) {
        for index in 0..self.edits.steps.len() {
            let Step { before, to, from } = self.edits.steps[index];
            self.write(Position::Before(before), self.func.origin(before), to, from);
        }
        for index in 0..self.edits.def_stores.len() {
            let value = self.edits.def_stores[index];
            let info = &self.values[value];
            let (inst, reg) = (info.def.unwrap(), info.def_reg.expect("the walker has seen the definition"));
            let func = &*self.func;
            let position = if func.personality.is_some() && func.is_caught(inst) {
                func.position_at_start(func.edge_target(func.successor(func.block_of(inst), 0)))
            } else {
                func.position_after(inst)
            };
            self.write(position, self.func.origin(inst), Place::Home(value), Place::Reg(reg));
        }
        for index in 0..self.edits.leading_stores.len() {
            let (block, value, reg) = self.edits.leading_stores[index];
            let first = self.func.first_inst(block).expect("the block has a terminator");
            self.write(Position::Before(first), self.func.origin(first), Place::Home(value), Place::Reg(reg));
        }
    }

    fn write(&mut self, position: Position, origin: Origin, to: Place, from: Place) {
        let kind = match (to, from) {
            _ if to == from => return,
            (Place::Reg(to), Place::Reg(from)) => {
                self.func.insert(position, Op::Copy, &[to.into()], &[from.into()], origin);
                0
            }
            (slot, Place::Reg(from)) => {
                let address = self.address(slot);
                self.func.insert(position, Op::Spill, &[], &[from.into(), address], origin);
                1
            }
            (Place::Reg(to), Place::Remake(value)) => {
                let info = &self.values[value];
                if info.kind != Kind::Remade {
                    self.func.insert(position, Op::Undef, &[to.into()], &[], origin);
                    return;
                }
                let model = info.def.unwrap();
                let def = self.func.defs(model)[0].with_reg(to);
                let uses = SmallVec::<[Operand; 4]>::from_slice(self.func.uses(model));
                self.func.insert(position, self.func.head(model), &[def], &uses, origin);
                3
            }
            (Place::Reg(to), slot) => {
                let address = self.address(slot);
                self.func.insert(position, Op::Reload, &[to.into()], &[address], origin);
                2
            }
            _ => unreachable!("a step has a register on one side"),
        };
        self.counts[kind] += 1;
    }

    fn address(&mut self, place: Place) -> Operand {
        let slot = match place {
            Place::Slot(slot) => slot,
            Place::Home(value) => self.edits.home(self.func, self.values, value),
            _ => unreachable!("the place is in memory"),
        };
        if self.edits.addresses[slot].is_none() {
            self.edits.addresses[slot] = self.func.constant(self.pointer, Constant::Slot(slot, 0)).into();
        }
        Operand::constant(self.edits.addresses[slot].unwrap())
    }
}
