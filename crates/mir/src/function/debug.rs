//! Debug records: from which point on a source variable is which value.
//!
//! Records lie between instructions, in a table that is empty without debug information. They are no
//! uses and make no values, so they cannot change the code. When an instruction is removed or moved,
//! the records around it stay where they are, and a new instruction goes after those at its place.

use std::collections::VecDeque;
use std::iter::{once, successors};

use cranelift_entity::SecondaryMap;

use super::Function;
use crate::analysis::DomTree;
use crate::{Block, Constant, HashMap, HashSet, Inst, Position, Slot, Type, Value, ValueDef};

/// How many empty blocks in a row an edge is known to have been led past.
const MAX_SKIPPED: usize = 64;

/// What a record gives a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugValue {
    /// Nothing: the variable is optimised out.
    Unknown,
    /// This value, if its definition dominates the record; see [`Function::settle_debug_records`].
    Value(Value),
    /// This constant, which is no vector.
    Constant(Type, Constant),
}

/// Describes one variable until the next record of it. Where paths that disagree meet, it is unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugRecord {
    /// The number of the variable's metadata node.
    pub variable: u32,
    /// The number of the location's metadata node, which tells inlined copies of the variable apart.
    pub location: u32,
    /// The offset and size in bits of the part that is described, if it is not the whole.
    pub fragment: Option<(u32, u32)>,
    /// The DWARF operations, each followed by its operands, that are applied to the value.
    pub expression: Box<[u64]>,
    /// Whether that gives the variable's address instead of its value.
    pub is_address: bool,
    /// The value.
    pub value: DebugValue,
}

impl DebugRecord {
    /// The operation that converts to a base type. Its operands are the size in bits and the encoding.
    pub const CONVERT: u64 = 0x1001;

    /// Says that the whole of `variable` is `value`.
    pub fn new(variable: u32, location: u32, value: DebugValue) -> DebugRecord {
        DebugRecord {
            variable,
            location,
            fragment: None,
            expression: Box::default(),
            is_address: false,
            value,
        }
    }

    fn subject(&self) -> (u32, u32, Option<(u32, u32)>) {
        (self.variable, self.location, self.fragment)
    }
}

/// A place that holds records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DebugPoint {
    /// Before the first instruction of this block.
    Start(Block),
    /// Just after this instruction, which is no terminator.
    After(Inst),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Records {
    lists: HashMap<DebugPoint, VecDeque<DebugRecord>>,
    /// The values that have changed their meaning since the last flush.
    changed: HashSet<Value>,
}

impl Function {
    /// Whether there are any debug records.
    #[inline]
    pub fn has_debug_records(&self) -> bool {
        !self.debug.lists.is_empty()
    }

    /// The point at `position`.
    pub fn debug_point(&self, position: Position) -> DebugPoint {
        let (block, prev) = match position {
            Position::Before(inst) => (self.block_of(inst), self.prev_inst(inst)),
            Position::End(block) => (block, self.last_inst(block)),
        };
        prev.map_or(DebugPoint::Start(block), DebugPoint::After)
    }

    /// The points of `block` in order; none if the function has no records.
    pub fn debug_points(&self, block: Block) -> impl Iterator<Item = DebugPoint> + '_ {
        let points = once(DebugPoint::Start(block)).chain(self.insts(block).map(DebugPoint::After));
        points.take_while(|_| self.has_debug_records())
    }

    /// Adds `record` after the others at `point`.
    pub fn add_debug_record(&mut self, point: DebugPoint, record: DebugRecord) {
        self.debug.lists.entry(point).or_default().push_back(record);
    }

    /// The records at `point` in order, after replacements. One whose value is gone is unknown.
    pub fn debug_records(&self, point: DebugPoint) -> impl Iterator<Item = DebugRecord> + '_ {
        let stored = self.debug.lists.get(&point).into_iter().flatten();
        stored.map(|record| DebugRecord { value: self.current(&record.value), ..record.clone() })
    }

    fn current(&self, value: &DebugValue) -> DebugValue {
        let &DebugValue::Value(value) = value else { return value.clone() };
        let changed = &self.debug.changed;
        let mut chain = successors(Some(value), |&value| self.replacement_of(value));
        match self.as_constant(value) {
            _ if !changed.is_empty() && chain.any(|value| changed.contains(&value)) => DebugValue::Unknown,
            Some(Constant::Vector(_) | Constant::Undef | Constant::Poison) => DebugValue::Unknown,
            Some(constant) => DebugValue::Constant(self.ty(value), constant.clone()),
            None if self.def(value) == ValueDef::Detached => DebugValue::Unknown,
            None => DebugValue::Value(self.resolve(value)),
        }
    }

    /// Lets `edit` change each record, in no particular order, and removes those for which it says false.
    /// `edit` must not ask the function for records.
    pub fn retain_debug_records(&mut self, mut edit: impl FnMut(&Function, &mut DebugRecord) -> bool) {
        let mut lists = std::mem::take(&mut self.debug.lists);
        for list in lists.values_mut() {
            list.retain_mut(|record| {
                record.value = self.current(&record.value);
                edit(self, record)
            });
        }
        self.debug.lists = lists;
    }

    /// Makes the records of slot addresses name the slots that `new` gives, or else unknown.
    pub fn redirect_debug_slots(&mut self, new: impl Fn(Slot) -> Option<Slot>) {
        self.retain_debug_records(|_, record| {
            if let DebugValue::Constant(_, Constant::Slot(slot, _)) = &mut record.value {
                match new(*slot) {
                    Some(other) => *slot = other,
                    None => record.value = DebugValue::Unknown,
                }
            }
            true
        });
    }

    /// Makes the records of `value` unknown. A pass calls this when it gives a value other bits because
    /// no user can tell, or replaces it by one that is not equal in all of them.
    #[inline]
    pub fn forget_debug_value(&mut self, value: Value) {
        if self.has_debug_records() {
            self.debug.changed.insert(value);
        }
    }

    /// Makes each record unknown whose value `is_chosen` and is defined in another block.
    pub fn forget_distant_debug_values(&mut self, is_chosen: impl Fn(Value) -> bool) {
        let mut lists = std::mem::take(&mut self.debug.lists);
        for (&point, list) in &mut lists {
            let block = match point {
                DebugPoint::Start(block) => block,
                DebugPoint::After(inst) => self.block_of(inst),
            };
            for record in list {
                if let DebugValue::Value(value) = self.current(&record.value)
                    && is_chosen(value)
                    && self.def_block(value) != Some(block)
                {
                    record.value = DebugValue::Unknown;
                }
            }
        }
        self.debug.lists = lists;
    }

    /// Makes the records in `block` unknown, for a block that now serves other paths too.
    pub fn forget_debug_records(&mut self, block: Block) {
        for point in self.debug_points(block).collect::<Vec<_>>() {
            let records = self.debug.lists.get_mut(&point).into_iter().flatten();
            records.for_each(|record| record.value = DebugValue::Unknown);
        }
    }

    /// Says that control reaches `point` without passing the records in `skipped`, so that their
    /// variables are unknown there. Redirecting an edge and removing a block do this themselves.
    pub fn skip_debug_records(&mut self, skipped: Block, point: DebugPoint) {
        let at = |point| self.debug.lists.get(&point).into_iter().flatten();
        let mut missed = self.debug_points(skipped).flat_map(at).peekable();
        if missed.peek().is_none() {
            return;
        }
        // At the start of a block, its own records come later and have the last word.
        let is_start = matches!(point, DebugPoint::Start(_));
        let mut described: HashSet<_> = at(point).filter(|_| is_start).map(DebugRecord::subject).collect();
        let unknown = missed.filter(|record| described.insert(record.subject())).map(|record| DebugRecord {
            fragment: record.fragment,
            ..DebugRecord::new(record.variable, record.location, DebugValue::Unknown)
        });
        let unknown: Vec<DebugRecord> = unknown.collect();
        let list = self.debug.lists.entry(point).or_default();
        for record in unknown {
            if is_start { list.push_front(record) } else { list.push_back(record) }
        }
    }

    /// Like [`Function::move_inst`], but the records just after `inst` go with it.
    pub fn move_inst_with_records(&mut self, inst: Inst, position: Position) {
        let point = DebugPoint::After(inst);
        let carried = self.has_debug_records().then(|| self.debug.lists.remove(&point)).flatten();
        self.move_inst(inst, position);
        if let Some(list) = carried {
            self.debug.lists.insert(point, list);
        }
    }

    /// Makes every record's definition dominate it, which code motion does not keep up. A record whose
    /// value is defined too late becomes unknown. If the definition is in the same block, and the
    /// variable has no other record before it, the record follows it there.
    pub fn settle_debug_records(&mut self, dominators: &DomTree) {
        if !self.has_debug_records() {
            return;
        }
        let mut has_run = SecondaryMap::<Inst, bool>::new();
        // For each variable, the number of its latest record.
        let (mut latest, mut number) = (HashMap::<u32, usize>::default(), 0);
        let mut waiting = HashMap::<Inst, Vec<(usize, DebugRecord)>>::default();
        for block in self.blocks().collect::<Vec<_>>() {
            for point in self.debug_points(block).collect::<Vec<_>>() {
                let mut list = VecDeque::new();
                if let DebugPoint::After(inst) = point {
                    has_run[inst] = true;
                    let arrived = waiting.remove(&inst).into_iter().flatten();
                    list.extend(arrived.filter(|late| latest[&late.1.variable] == late.0).map(|late| late.1));
                }
                for mut record in self.debug_records(point) {
                    number += 1;
                    latest.insert(record.variable, number);
                    if let DebugValue::Value(value) = record.value
                        && let Some(home) = self.def_block(value)
                    {
                        let later = self.def_inst(value).filter(|&def| home == block && !has_run[def]);
                        if let Some(def) = later.filter(|&def| self.next_inst(def).is_some()) {
                            waiting.entry(def).or_default().push((number, record.clone()));
                        }
                        if later.is_some() || !dominators.dominates(home, block) {
                            record.value = DebugValue::Unknown;
                        }
                    }
                    list.push_back(record);
                }
                if !list.is_empty() {
                    self.debug.lists.insert(point, list);
                }
            }
        }
    }

    /// Applies [`Function::forget_debug_value`] while the forwarding entries still show each step.
    #[inline]
    pub(super) fn flush_debug_values(&mut self) {
        if !self.debug.changed.is_empty() {
            self.retain_debug_records(|_, _| true);
            self.debug.changed = HashSet::default();
        }
    }

    /// Moves the records at `from` to after those at `position`.
    #[cold]
    pub(super) fn hand_on_debug_records(&mut self, from: DebugPoint, position: Position) {
        let Some(mut moved) = self.debug.lists.remove(&from) else { return };
        let list = self.debug.lists.entry(self.debug_point(position)).or_default();
        // The shorter list moves, or removing a run of instructions would take quadratic time.
        if list.len() < moved.len() {
            std::mem::swap(list, &mut moved);
            moved.into_iter().rev().for_each(|record| list.push_front(record));
        } else {
            list.append(&mut moved);
        }
    }

    /// Notes that an edge to `old` now leads to `new`, which may lie beyond it.
    #[cold]
    pub(super) fn bypass_debug_records(&mut self, old: Block, new: Block) {
        let only_jumps =
            |block| self.successors(block).len() == 1 && self.first_inst(block) == self.last_inst(block);
        let onward = |&block: &Block| self.successor_blocks(block).next().filter(|_| only_jumps(block));
        let chain: Vec<Block> = successors(Some(old), onward).take(MAX_SKIPPED).collect();
        let last =
            chain.iter().position(|&block| self.successor_blocks(block).take(2).any(|next| next == new));
        for &block in last.filter(|_| old != new).map_or(&[][..], |last| &chain[..=last]) {
            self.skip_debug_records(block, DebugPoint::Start(new));
        }
    }

    /// Drops the records of `block`, which is about to be removed.
    #[cold]
    pub(super) fn remove_debug_records(&mut self, block: Block) {
        let onward =
            self.successor_blocks(block).filter(|&next| next != block && !self.is_block_removed(next));
        for next in onward.collect::<Vec<_>>() {
            self.skip_debug_records(block, DebugPoint::Start(next));
        }
        for point in self.debug_points(block).collect::<Vec<_>>() {
            self.debug.lists.remove(&point);
        }
    }
}
