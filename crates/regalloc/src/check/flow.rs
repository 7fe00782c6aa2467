//! Checks that every input of the allocated function holds the right value.
//!
//! A *need* says that a cell, a few bytes of a register or a slot, must hold certain bytes of a value.
//! It travels backwards until it meets the write of that cell. Values that `copy`, `join` and `split`
//! make are named by the bytes that they are made from.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Function, HashMap, HashSet, Inst, Op, Operand, UnitSet, Value, ValueDef};

use super::Fault;
use crate::prepare::operand_bytes;
use crate::values::is_repeatable;

/// A register unit, or past [`UnitSet::CAPACITY`] a slot, and a byte offset in it.
type Cell = (u32, u32);

/// The bytes of a value from an offset on.
type Bytes = (Value, u32);

#[derive(Clone, Copy)]
enum Write {
    /// A move from this cell.
    Move(Cell),
    /// The bytes from this offset of the result with this number.
    Result(usize, u32),
}

struct Flow<'a> {
    before: &'a Function,
    after: &'a Function,
    /// The size of a cell.
    granule: u32,
    /// The instructions in layout order; a position indexes this.
    insts: Vec<Inst>,
    /// The positions at which each block starts and ends.
    spans: Vec<(u32, u32)>,
    writes: HashMap<Cell, Vec<(u32, Write)>>,
    /// For each position, the last one before it that has clobbers.
    last_clobber: Vec<Option<u32>>,
    /// The needs that have been followed out of the top of a block.
    followed: HashSet<(Block, Cell, Bytes)>,
    sources: HashMap<Bytes, Option<Bytes>>,
}

pub(super) fn check(before: &Function, after: &Function) -> Result<(), Fault> {
    let machine = before.machine;
    let banks = (0..before.value_count()).filter_map(|index| before.class(Value::new(index)));
    let sizes = banks.map(|class| machine.bank_of(class).unit_bytes).filter(|&bytes| bytes != 0);
    let mut flow = Flow {
        before,
        after,
        granule: sizes.min().unwrap_or(1),
        insts: after.all_insts().collect(),
        spans: vec![(0, 0); after.block_count()],
        writes: HashMap::default(),
        last_clobber: vec![None],
        followed: HashSet::default(),
        sources: HashMap::default(),
    };
    flow.index_writes();
    for position in 0..flow.insts.len() as u32 {
        let inst = flow.insts[position as usize];
        if inst.index() >= before.inst_count() {
            continue;
        }
        for (index, (old, &new)) in before.uses(inst).iter().zip(after.uses(inst)).enumerate() {
            let Some(value) = old.as_value().filter(|&value| before.class(value).is_some()) else { continue };
            for (offset, cell) in flow.cells(new, 0) {
                flow.follow(after.block_of(inst), position, cell, (value, offset))
                    .map_err(|cause| (inst, format!("input {index} may not hold {value}: {cause}")))?;
            }
        }
    }
    Ok(())
}

impl Flow<'_> {
    /// The cells of a register, or of `bytes` bytes of a slot, with their offsets.
    fn cells(&self, operand: Operand, bytes: u32) -> Vec<(u32, Cell)> {
        let offsets = |bytes: u32| (0..bytes.max(1)).step_by(self.granule as usize);
        if let Some(reg) = operand.as_reg() {
            let (machine, desc) = (self.after.machine, self.after.machine.reg(reg));
            let unit_bytes = machine.bank_of(desc.class).unit_bytes.max(1);
            let cell = |offset| (u32::from(desc.first_unit) + offset / unit_bytes, offset % unit_bytes);
            return offsets(machine.class_bytes(desc.class)).map(|offset| (offset, cell(offset))).collect();
        }
        let slot = operand.as_constant().and_then(|address| self.after.as_slot(address));
        let Some((slot, start)) = slot else { return Vec::new() };
        let inside = offsets(bytes.min(self.after.frame.slots[slot].size as u32));
        inside
            .map(|offset| (offset, ((UnitSet::CAPACITY + slot.index()) as u32, start as u32 + offset)))
            .collect()
    }

    fn index_writes(&mut self) {
        let after = self.after;
        for position in 0..self.insts.len() as u32 {
            let inst = self.insts[position as usize];
            let span = &mut self.spans[after.block_of(inst).index()];
            *span = (if after.prev_inst(inst).is_none() { position } else { span.0 }, position + 1);
            self.last_clobber
                .push(after.clobbers(inst).map(|_| position).or(self.last_clobber[position as usize]));
            let moved = match (after.op(inst), after.operands(inst)) {
                (Op::Copy | Op::Reload, &[to, from]) => Some((to, from, operand_bytes(after, to))),
                (Op::Spill, &[from, to]) => Some((to, from, operand_bytes(after, from))),
                _ => None,
            };
            let mut writes = Vec::new();
            if let Some((to, from, bytes)) = moved {
                let sources = self.cells(from, bytes);
                for (index, (offset, cell)) in self.cells(to, bytes).into_iter().enumerate() {
                    writes.push((
                        cell,
                        sources.get(index).map_or(Write::Result(0, offset), |from| Write::Move(from.1)),
                    ));
                }
            } else {
                for (index, &def) in after.defs(inst).iter().enumerate() {
                    writes.extend(
                        self.cells(def, 0).into_iter().map(|(at, cell)| (cell, Write::Result(index, at))),
                    );
                }
            }
            writes
                .into_iter()
                .for_each(|(cell, write)| self.writes.entry(cell).or_default().push((position, write)));
        }
    }

    /// The bytes that `bytes` are a copy of, or nothing if they are undefined.
    fn source(&mut self, mut bytes: Bytes) -> Option<Bytes> {
        let before = self.before;
        let mut chain = Vec::new();
        let found = loop {
            let (value, offset) = bytes;
            let inst = match before.def(value) {
                ValueDef::Result(inst) => inst,
                ValueDef::Param(_) => break Some(bytes),
                _ => break None,
            };
            match before.op(inst) {
                Op::Undef => break None,
                Op::Copy | Op::Join | Op::Split => {}
                _ => break Some(bytes),
            }
            if let Some(&known) = self.sources.get(&bytes) {
                break known;
            }
            chain.push(bytes);
            let earlier = before.defs(inst).iter().take_while(|def| def.as_value() != Some(value));
            let mut offset = offset + earlier.map(|&def| operand_bytes(before, def)).sum::<u32>();
            let input = before.uses(inst).iter().find(|&&input| {
                offset.checked_sub(operand_bytes(before, input)).map(|rest| offset = rest).is_none()
            });
            match input.and_then(|input| input.as_value()) {
                Some(input) => bytes = (input, offset),
                None => break Some(bytes),
            }
        };
        self.sources.extend(chain.into_iter().map(|bytes| (bytes, found)));
        found
    }

    /// Proves that `cell` holds `bytes` just before `position`, which is in `block`.
    fn follow(&mut self, block: Block, position: u32, cell: Cell, bytes: Bytes) -> Result<(), String> {
        let (before, after) = (self.before, self.after);
        let mut needs = vec![(block, position, cell, bytes)];
        while let Some((block, position, cell, bytes)) = needs.pop() {
            let Some(bytes) = self.source(bytes) else { continue };
            if self.is_copied_from(cell, bytes) {
                continue;
            }
            let start = self.spans[block.index()].0;
            let writes = self.writes.get(&cell).map_or(&[][..], Vec::as_slice);
            let write = writes[..writes.partition_point(|write| write.0 < position)].last();
            let write = write.copied().filter(|write| write.0 >= start);
            self.check_unclobbered(cell, write.map_or(start, |write| write.0 + 1), position)?;
            match write {
                Some((at, Write::Move(from))) => needs.push((block, at, from, bytes)),
                Some((at, Write::Result(index, offset))) => {
                    let inst = self.insts[at as usize];
                    if offset != bytes.1 || !self.defines(inst, index, bytes.0) {
                        return Err(format!("{inst} in {block} writes something else"));
                    }
                }
                None if block == after.entry() => return Err("nothing writes it".into()),
                None if self.followed.insert((block, cell, bytes)) => {
                    let is_param = before.def(bytes.0) == ValueDef::Param(block);
                    let param = is_param
                        .then(|| before.params(block).iter().position(|&param| param == bytes.0))
                        .flatten();
                    for edge in after.predecessors(block) {
                        let source = after.edge_source(edge);
                        let is_split = source.index() >= before.block_count();
                        let original = after.single_predecessor(source).filter(|_| is_split).unwrap_or(edge);
                        let value = param.map_or(bytes.0, |index| before.edge_arg(original, index));
                        needs.push((source, self.spans[source.index()].1, cell, (value, bytes.1)));
                    }
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Whether `bytes` were defined as a copy of `cell`, which is then in a reserved register.
    fn is_copied_from(&self, cell: Cell, (value, offset): Bytes) -> bool {
        let copy = self.before.defined_by(value, Op::Copy);
        copy.is_some_and(|copy| self.cells(self.before.uses(copy)[0], 0).contains(&(offset, cell)))
    }

    fn check_unclobbered(&self, cell: Cell, start: u32, mut end: u32) -> Result<(), String> {
        let unit = cell.0 as usize;
        while let Some(at) =
            self.last_clobber[end as usize].filter(|&at| at >= start && unit < UnitSet::CAPACITY)
        {
            let inst = self.insts[at as usize];
            if self.after.clobbers(inst).is_some_and(|clobbers| clobbers.contains(unit)) {
                return Err(format!("{inst} in {} clobbers it", self.after.block_of(inst)));
            }
            end = at;
        }
        Ok(())
    }

    /// Whether result `index` of `inst`, in the allocated function, is `value`.
    fn defines(&self, inst: Inst, index: usize, value: Value) -> bool {
        let (before, after) = (self.before, self.after);
        before.def_inst(value).is_some_and(|def| {
            if def == inst {
                return before.defs(def)[index].as_value() == Some(value);
            }
            is_repeatable(before, def)
                && before.head(def) == after.head(inst)
                && before.uses(def) == after.uses(inst)
                && before
                    .class(value)
                    .zip(after.defs(inst)[0].as_reg())
                    .is_some_and(|(class, reg)| before.machine.class(class).regs.contains(&reg))
        })
    }
}
