//! Copying code: a whole function into another, and blocks within one.

use defuse_codegen::remove_unreachable;
use defuse_mir::entity::EntityRef;
use defuse_mir::ssa::Ssa;
use defuse_mir::{
    Block, CallFlags, Constant, DebugPoint, DebugRecord, DebugValue, EdgeKind, Effects, Function, HashMap,
    IndexMap, MemInfo, MemObject, Op, Slot, Value,
};
use defuse_target::Context;
use smallvec::SmallVec;

pub(crate) type Values = SmallVec<[Value; 8]>;

/// Translates what belongs to one function for another.
struct Importer<'a> {
    from: &'a Function,
    values: Vec<Option<Value>>,
    slots: Vec<Option<Slot>>,
}

impl Importer<'_> {
    fn value(&mut self, to: &mut Function, value: Value) -> Value {
        let (from, value) = (self.from, self.from.resolve(value));
        if let Some(known) = self.values[value.index()] {
            return known;
        }
        let constant = from.as_constant(value).map(|constant| match constant {
            &Constant::Slot(slot, offset) => {
                let new = self.slots[slot.index()]
                    .get_or_insert_with(|| to.frame.slots.push(from.frame.slots[slot]));
                Constant::Slot(*new, offset)
            }
            Constant::Vector(lanes) => {
                Constant::Vector(lanes.iter().map(|&lane| self.value(to, lane)).collect())
            }
            other => other.clone(),
        });
        let new = match constant {
            Some(constant) => to.constant(from.ty(value), constant),
            None => to.new_value(from.ty(value)),
        };
        *self.values[value.index()].insert(new)
    }

    /// What has become of `value`. Nothing is imported for its sake.
    fn described(&self, value: DebugValue) -> DebugValue {
        let known = match value {
            DebugValue::Value(value) => self.values[value.index()].map(DebugValue::Value),
            DebugValue::Constant(ty, Constant::Slot(slot, offset)) => {
                self.slots[slot.index()].map(|slot| DebugValue::Constant(ty, Constant::Slot(slot, offset)))
            }
            other => Some(other),
        };
        known.unwrap_or(DebugValue::Unknown)
    }

    fn all(&mut self, to: &mut Function, values: impl Iterator<Item = Value>) -> Values {
        values.map(|value| self.value(to, value)).collect()
    }
}

/// Why a function is imported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It becomes part of a caller. Its calls may then see the caller's frame, so they are no tail calls,
    /// and its debug records would describe variables of another function.
    Inlining,
    /// The copy takes its place.
    Renumbering,
}

/// Puts `records` at the points of the block `new`, in order.
fn copy_records(func: &mut Function, new: Block, records: Vec<Vec<DebugRecord>>) {
    let points = std::iter::once(DebugPoint::Start(new)).chain(func.insts(new).map(DebugPoint::After));
    for (records, point) in records.into_iter().zip(points).collect::<Vec<_>>() {
        records.into_iter().for_each(|record| func.add_debug_record(point, record));
    }
}

/// The records at each point of `block`, with their values translated.
fn records_of(
    func: &Function,
    block: Block,
    translate: impl Fn(DebugValue) -> DebugValue,
) -> Vec<Vec<DebugRecord>> {
    let translated = |mut record: DebugRecord| {
        record.value = translate(record.value);
        record
    };
    func.debug_points(block).map(|point| func.debug_records(point).map(translated).collect()).collect()
}

/// Copies the blocks of `from` into `to`, after the block `after` or else at the end, and returns
/// them, the entry first.
pub(crate) fn import(
    to: &mut Function,
    from: &Function,
    mut after: Option<Block>,
    purpose: Purpose,
) -> Vec<Block> {
    let mut importer =
        Importer { from, values: vec![None; from.value_count()], slots: vec![None; from.frame.slots.len()] };
    let mut blocks = vec![from.entry(); from.block_count()];
    for block in from.blocks() {
        let new = match after {
            Some(prev) => to.add_block_after(prev),
            None => to.add_block(),
        };
        (blocks[block.index()], after) = (new, Some(new));
        to.set_block_label(new, from.block_label(block));
    }
    let unplaced = |mut mem: MemInfo| {
        (mem.object, mem.offset) = (MemObject::Unknown, None);
        mem
    };
    for block in from.blocks() {
        let new = blocks[block.index()];
        for param in importer.all(to, from.params(block).iter().copied()) {
            to.attach_param(new, param);
        }
        for inst in from.insts(block) {
            let mut head = from.head(inst);
            if let Some(&mem) = from.mem_info(inst) {
                head.aux = to.add_mem_info(unplaced(mem));
                if matches!(head.op, Op::MemCopy | Op::MemMove) {
                    to.add_mem_info(unplaced(*from.source_mem_info(inst)));
                }
            } else if let Some(call) = from.call_info(inst) {
                let mut call = call.clone();
                if purpose == Purpose::Inlining {
                    call.flags -= CallFlags::TAIL;
                }
                head.aux = to.add_call_info(call);
            } else if let Some(asm) = from.inline_asm(inst) {
                head.aux = to.add_inline_asm(asm.clone());
            } else if let Some(handlers) = from.handlers(inst) {
                head.aux = to.add_handlers(handlers.clone());
            } else if let Some(table) = from.jump_table(inst) {
                head.aux = to.add_jump_table(table.to_vec());
            } else if head.op == Op::Switch {
                head.aux = to.add_switch_cases(from.switch_cases(inst).to_vec());
            }
            let (args, results) = (importer.all(to, from.args(inst)), importer.all(to, from.results(inst)));
            let mut build = to.at_end(new);
            build.origin = from.origin(inst);
            build.define(head, &results, &args);
        }
        for edge in from.successors(block) {
            let args = importer.all(to, from.edge_args(edge).iter().copied());
            let copy = to.add_successor(new, blocks[from.edge_target(edge).index()], &args);
            to.set_edge_kind(copy, from.edge_kind(edge));
            if let Some(probability) = from.known_probability(edge) {
                to.set_probability(copy, probability);
            }
        }
    }
    for block in from.blocks().filter(|_| purpose == Purpose::Renumbering) {
        copy_records(to, blocks[block.index()], records_of(from, block, |value| importer.described(value)));
    }
    from.blocks().map(|block| blocks[block.index()]).collect()
}

/// `func` without the gaps that edits leave in its tables, and without unused slots.
pub(crate) fn compacted(func: &Function) -> Function {
    let mut new = Function::new(func.symbol, func.signature.clone());
    (new.attributes, new.phase, new.machine) = (func.attributes.clone(), func.phase, func.machine);
    new.frame = func.frame.clone();
    new.personality.clone_from(&func.personality);
    new.frame.slots.clear();
    import(&mut new, func, None, Purpose::Renumbering);
    for label in func.orphaned_labels() {
        let block = new.add_block();
        new.set_block_label(block, Some(label));
        new.remove_block(block);
    }
    new
}

/// How many instructions a copy of `block` adds, if it may be copied and its edges redirected.
pub(crate) fn duplication_cost(func: &Function, block: Block, limit: usize) -> Option<usize> {
    let mut cost = 0;
    for inst in func.insts(block) {
        let effects = func.effects(inst);
        cost += match func.op(inst) {
            Op::CheckUnwind | Op::InlineAsm | Op::JumpIndirect | Op::SetJump => return None,
            _ if effects.contains(Effects::CONVERGENT) => return None,
            Op::Call if func.frame.calls_returns_twice => return None,
            Op::Call => 3 + func.uses(inst).len(),
            Op::Switch | Op::JumpTable => func.successors(block).len() / 8,
            _ => usize::from(!effects.intersects(Effects::MARKER | Effects::TERMINATOR)),
        };
        if cost > limit {
            return None;
        }
    }
    let is_direct = func.predecessors(block).all(|edge| func.edge_kind(edge) == EdgeKind::Direct);
    (is_direct && func.block_label(block).is_none()).then_some(cost)
}

/// Copies of blocks. Until [`Duplicates::repair`], a use of an original value stands for whichever of
/// its definitions ran last.
#[derive(Default)]
pub(crate) struct Duplicates {
    definitions: IndexMap<Value, SmallVec<[(Block, Value); 2]>>,
}

impl Duplicates {
    /// Copies `region`, which holds no copies, and returns the new blocks in the same order. Edges
    /// within it lead to the copies, but those to its first block still lead to the original.
    pub(crate) fn copy(&mut self, func: &mut Function, region: &[Block], mut after: Block) -> Vec<Block> {
        let (mut values, mut blocks) = (HashMap::default(), HashMap::default());
        for &block in region {
            after = func.add_block_after(after);
            blocks.insert(block, after);
            let results = func.insts(block).flat_map(|inst| func.results(inst));
            for old in func.params(block).iter().copied().chain(results).collect::<Values>() {
                let new = func.new_value_like(old);
                values.insert(old, new);
                self.definitions.entry(old).or_default().push((after, new));
            }
        }
        let rename = |value: Value| values.get(&value).copied().unwrap_or(value);
        for &block in region {
            let new = blocks[&block];
            for param in Values::from_slice(func.params(block)) {
                func.attach_param(new, rename(param));
            }
            for inst in func.insts(block).collect::<SmallVec<[_; 16]>>() {
                let (head, origin) = (func.head(inst), func.origin(inst));
                let results: Values = func.results(inst).map(rename).collect();
                let args: Values = func.args(inst).map(rename).collect();
                let mut build = func.at_end(new);
                build.origin = origin;
                build.define(head, &results, &args);
            }
            let renamed = |value| match value {
                DebugValue::Value(value) => DebugValue::Value(rename(value)),
                other => other,
            };
            copy_records(func, new, records_of(func, block, renamed));
            for edge in func.successors(block) {
                let args: Values =
                    func.edge_args(edge).iter().map(|&arg| rename(func.resolve(arg))).collect();
                let (copy, target) = (func.add_successor_like(new, edge), func.edge_target(edge));
                func.set_edge_args(copy, &args);
                if let Some(&inner) = blocks.get(&target).filter(|_| target != region[0]) {
                    func.redirect_edge(copy, inner);
                }
            }
        }
        region.iter().map(|block| blocks[block]).collect()
    }

    /// Restores SSA form, and removes the blocks that are no longer reached.
    pub(crate) fn repair(self, func: &mut Function, cx: &mut Context<'_>) {
        enum Use {
            Input(defuse_mir::Inst, usize),
            Argument(defuse_mir::Edge, usize),
        }
        if self.definitions.is_empty() {
            return remove_unreachable(func, cx);
        }
        let mut numbers = vec![u32::MAX; func.value_count()];
        (0..).zip(self.definitions.keys()).for_each(|(number, value)| numbers[value.index()] = number);
        let mut uses: Vec<(u32, Block, Use)> = Vec::new();
        for &block in cx.analyses.cfg(func).order() {
            let mut note = |value: Value, place| {
                if numbers[value.index()] != u32::MAX && func.def_block(value) != Some(block) {
                    uses.push((numbers[value.index()], block, place));
                }
            };
            for inst in func.insts(block) {
                func.args(inst).enumerate().for_each(|(index, arg)| note(arg, Use::Input(inst, index)));
            }
            for edge in func.successors(block) {
                for index in 0..func.edge_args(edge).len() {
                    note(func.edge_arg(edge, index), Use::Argument(edge, index));
                }
            }
        }
        // A record gets no parameter, so away from its definition it cannot tell which copy ran last.
        let is_copied = |value: Value| numbers[value.index()] != u32::MAX;
        func.forget_distant_debug_values(is_copied);
        uses.sort_by_key(|found| found.0);
        let mut ssa = None;
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let ssa = ssa.get_or_insert_with(|| Ssa::new(func, cx.analyses.dominators(func)));
            let (&original, copies) =
                self.definitions.get_index(uses[0].0 as usize).expect("it was numbered");
            ssa.begin(func.ty(original));
            ssa.define(func.def_block(original).expect("originals stay"), original);
            copies.iter().for_each(|&(block, copy)| ssa.define(block, copy));
            for (_, block, place) in uses {
                let value = ssa.read(func, *block);
                match *place {
                    Use::Input(inst, index) => func.set_arg(inst, index, value),
                    Use::Argument(edge, index) => func.set_edge_arg(edge, index, value),
                }
            }
        }
        remove_unreachable(func, cx);
    }
}
