//! The variables of a function, and where each is during which stretch of its code.

use std::ops::Range;

use defuse_mir::debug::{Field, Kind, NodeId};
use defuse_mir::entity::EntityRef;
use defuse_mir::{
    Constant, DebugPoint, DebugRecord, DebugValue, Flags, Function, HashMap, Holder, IndexMap, Inst, Module,
    Op, Result, Slot, SlotKind,
};

use super::expression::Writer;
use super::flow::{Binding, Content, Event, Flow, Place, Span};
use super::scopes::Tree;
use super::{Cell, Description, Start, Stay, Storage, Variable};

/// The most parts of one variable that are described at once.
const MAX_PIECES: usize = 64;

/// One variable, in one copy of its function.
struct Subject {
    /// Its scope and the offsets that this lies between, if it has code.
    home: Option<(u32, Range<u32>)>,
    type_node: Option<NodeId>,
    argument: u32,
    is_import: bool,
    /// The numbers of its distinct records.
    records: Vec<u32>,
}

struct Survey<'a, 't> {
    func: &'a Function,
    storage: &'a dyn Storage,
    tree: &'a mut Tree<'t>,
    /// By the variable and the call that it was inlined at.
    subjects: IndexMap<(NodeId, Option<NodeId>), Subject>,
    /// The distinct records. In each, the index of its subject stands for the variable.
    records: IndexMap<DebugRecord, ()>,
    /// The spill slots that are followed, by offset.
    slots: HashMap<i64, Slot>,
    events: Vec<Event>,
}

pub(super) fn describe(
    func: &Function,
    module: &Module,
    storage: &dyn Storage,
    starts: &[Start],
    tree: &mut Tree<'_>,
    out: &mut Description,
) -> Result<()> {
    let spills =
        func.frame.slots.iter().filter(|(_, data)| data.kind == SlotKind::Spill && storage.is_followed(data));
    let slots = spills.filter(|(_, data)| data.size != 0).map(|(slot, data)| (storage.offset(data), slot));
    let (subjects, records, events) = Default::default();
    let mut survey = Survey { func, storage, tree, subjects, records, slots: slots.collect(), events };
    survey.add_retained()?;
    let blocks = if func.has_debug_records() { survey.walk(starts, out.size)? } else { Vec::new() };
    let Survey { subjects, records, mut events, .. } = survey;

    // Each binding with its record, and for each record its binding. One that lives in the frame needs none.
    let record = |number: u32| records.get_index(number as usize).expect("it was numbered").0;
    let (mut bindings, mut sources, mut numbers) = (Vec::new(), Vec::new(), vec![None; records.len()]);
    let mut shares = Vec::with_capacity(subjects.len());
    for subject in subjects.values() {
        let fixed = fixed_home(subject.records.iter().map(|&number| record(number)));
        let own = if fixed.is_some() { &[][..] } else { &subject.records };
        let siblings = bindings.len() as u32..(bindings.len() + own.len()) as u32;
        for &number in own {
            let (source, siblings) = (record(number), siblings.clone());
            let bits = source.fragment.map_or(0..u32::MAX, |(start, size)| start..start.saturating_add(size));
            let content = match source.value {
                DebugValue::Named(name) => Content::Named(name),
                DebugValue::Constant(..) => Content::Constant,
                _ => Content::Unknown,
            };
            numbers[number as usize] = Some(bindings.len() as u32);
            bindings.push(Binding { siblings, bits, content });
            sources.push(source);
        }
        shares.push((fixed, siblings));
    }
    for event in &mut events {
        if let Event::Bind(number) = *event {
            *event = numbers[number as usize].map_or(Event::At(0), Event::Bind);
        }
    }
    let mut spans = match bindings.is_empty() {
        true => Vec::new(),
        false => Flow { func, bindings: &bindings, events: &events, blocks: &blocks }.spans(out.size),
    };
    spans.sort_unstable_by_key(|span| {
        (bindings[span.binding as usize].siblings.start, span.code.start, span.binding)
    });

    let mut rest = &spans[..];
    for ((&(node, _), subject), (fixed, siblings)) in subjects.iter().zip(shares) {
        let count = rest.iter().take_while(|span| siblings.contains(&span.binding)).count();
        let own = rest.split_off(..count).expect("they were counted");
        out.imports.extend(subject.is_import.then_some(node));
        let Some((scope, extent)) = subject.home.clone() else { continue };
        let first = out.stays.len();
        let writer =
            Writer { func, module, storage, type_node: subject.type_node, shape: Default::default() };
        let mut stays = Stays { out, first, extent, writer, sources: &sources };
        match fixed {
            Some(record) => stays.add(stays.extent.clone(), &mut [(record, None)]),
            None => stays.add_spans(own),
        }
        out.variables.push(Variable {
            node,
            scope,
            argument: subject.argument,
            stays: first as u32..out.stays.len() as u32,
        });
    }
    Ok(())
}

/// The record that puts a variable with `records` in the frame for good, if none puts it elsewhere.
fn fixed_home<'r>(mut records: impl Iterator<Item = &'r DebugRecord> + Clone) -> Option<&'r DebugRecord> {
    let slot_of = |record: &DebugRecord| match record.value {
        DebugValue::Constant(_, Constant::Slot(slot, _)) if record.is_address => Some(slot),
        _ => None,
    };
    let whole = records.clone().find(|record| record.fragment.is_none() && slot_of(record).is_some())?;
    let agrees = |record: &DebugRecord| {
        let is_part = record.is_address && record.fragment.is_some();
        record == whole || record.value == DebugValue::Unknown || is_part
    };
    records.all(agrees).then_some(whole)
}

impl Survey<'_, '_> {
    /// The index of the subject for `variable` in the copy of its function that was inlined at `call`.
    fn subject(&mut self, variable: NodeId, call: Option<NodeId>) -> Result<usize> {
        if let Some(known) = self.subjects.get_index_of(&(variable, call)) {
            return Ok(known);
        }
        let node = self.tree.debug.node(variable)?;
        let scope = node.link(Field::Scope).filter(|_| node.kind == Kind::LocalVariable);
        let home = scope.and_then(|scope| self.tree.extent((scope, call)));
        let argument = (node.number(Field::Argument) as u32).wrapping_sub(1);
        let is_import = node.kind == Kind::Import;
        let subject =
            Subject { home, type_node: node.link(Field::Type), argument, is_import, records: Vec::new() };
        Ok(self.subjects.insert_full((variable, call), subject).0)
    }

    /// Adds the function's own variables in the order of the source, even those that have no record.
    fn add_retained(&mut self) -> Result<()> {
        let debug = self.tree.debug;
        for item in debug.items(debug.node(self.tree.subprogram())?.link(Field::Retained))? {
            item.as_node().map(|variable| self.subject(variable, None)).transpose()?;
        }
        Ok(())
    }

    /// Gathers the events, and returns those of each block.
    fn walk(&mut self, starts: &[Start], size: u32) -> Result<Vec<Range<usize>>> {
        let (func, mut starts) = (self.func, starts.iter().peekable());
        let mut blocks = vec![0..0; func.block_count()];
        for block in func.blocks() {
            let first = self.events.len();
            self.add_records(DebugPoint::Start(block))?;
            for inst in func.insts(block) {
                let start = starts.next_if(|start| start.inst == inst).map(|start| start.offset);
                let end = starts.peek().map_or(size, |next| next.offset);
                if func.clobbers(inst).is_some() {
                    // A debugger looks at a caller just before the return address, and must not trust these.
                    self.events.extend([
                        Event::At(start.map_or(end, |start| end.min(start + 1))),
                        Event::Clobber(inst),
                    ]);
                }
                self.events.push(Event::At(end));
                self.add_writes(inst);
                self.add_records(DebugPoint::After(inst))?;
            }
            blocks[block.index()] = first..self.events.len();
        }
        Ok(blocks)
    }

    fn add_writes(&mut self, inst: Inst) {
        let (func, first) = (self.func, self.events.len());
        let is_certain = !func.flags(inst).contains(Flags::PREDICATED);
        let place = |cell: Cell| match cell {
            Cell::Reg(reg) => Some(Place::Reg(reg)),
            Cell::Stack(offset) => self.slots.get(&offset).copied().map(Place::Slot),
        };
        let bytes = |place: Place| match place {
            Place::Reg(reg) => u64::from(func.machine.class_bytes(func.machine.reg(reg).class)),
            Place::Slot(slot) => func.frame.slots[slot].size,
        };
        self.storage.copies(inst, &mut |to, from| {
            if let Some(target) = place(to) {
                let source = place(from).filter(|&source| is_certain && bytes(source) == bytes(target));
                self.events.push(Event::Write(target, source));
            }
        });
        let copied = first..self.events.len();
        for reg in
            func.defs(inst).iter().filter_map(|def| def.as_reg()).filter(|_| func.op(inst) != Op::Undef)
        {
            let is_copy = |event: &Event| matches!(*event, Event::Write(to, _) if to == Place::Reg(reg));
            if !self.events[copied.clone()].iter().any(is_copy) {
                self.events.push(Event::Write(Place::Reg(reg), None));
            }
        }
    }

    fn add_records(&mut self, point: DebugPoint) -> Result<()> {
        let func = self.func;
        for mut record in func.debug_records(point) {
            if let DebugValue::Holder(holder) = record.value {
                let place = match (holder, point) {
                    (Holder::Result(index), DebugPoint::After(inst)) => {
                        func.defs(inst).get(usize::from(index)).and_then(|def| def.as_reg()).map(Place::Reg)
                    }
                    (Holder::Reg(reg), _) => Some(Place::Reg(reg)),
                    (Holder::Slot(slot), _) => {
                        self.storage.is_followed(&func.frame.slots[slot]).then_some(Place::Slot(slot))
                    }
                    _ => None,
                };
                self.events.extend(place.map(|place| Event::Name(record.variable, place)));
                continue;
            }
            let call = self.tree.locate(NodeId(record.location))?.1;
            let subject = self.subject(NodeId(record.variable), call)?;
            if self.subjects[subject].home.is_some() {
                (record.variable, record.location) = (subject as u32, 0);
                let (number, known) = self.records.insert_full(record, ());
                self.subjects[subject].records.extend(known.is_none().then_some(number as u32));
                self.events.push(Event::Bind(number as u32));
            }
        }
        Ok(())
    }
}

/// Adds the stays of one variable.
struct Stays<'a> {
    out: &'a mut Description,
    /// The index of its first.
    first: usize,
    /// The offsets outside which the variable is not in scope.
    extent: Range<u32>,
    writer: Writer<'a>,
    /// The record of each binding.
    sources: &'a [&'a DebugRecord],
}

impl Stays<'_> {
    /// Cuts `spans`, which are in the order of their starts, wherever one starts or ends.
    fn add_spans(&mut self, spans: &[Span]) {
        let (mut waiting, mut active, mut offset) = (spans.iter().peekable(), Vec::<&Span>::new(), 0);
        let mut pieces = smallvec::SmallVec::<[_; 4]>::new();
        loop {
            let next = active
                .iter()
                .map(|span| span.code.end)
                .chain(waiting.peek().map(|span| span.code.start))
                .min();
            let Some(next) = next else { return };
            if !active.is_empty() {
                pieces.clear();
                pieces.extend(active.iter().map(|span| (self.sources[span.binding as usize], span.place)));
                self.add(offset..next, &mut pieces);
            }
            offset = next;
            active.retain(|span| span.code.end > offset);
            while let Some(span) = waiting.next_if(|span| span.code.start == offset) {
                active.extend((active.len() < MAX_PIECES).then_some(span));
            }
        }
    }

    fn add(&mut self, code: Range<u32>, pieces: &mut [(&DebugRecord, Option<Place>)]) {
        let code = code.start.max(self.extent.start)..code.end.min(self.extent.end);
        if code.is_empty() {
            return;
        }
        let Description { stays, expressions: bytes, .. } = self.out;
        let start = bytes.len();
        let Some(symbol) = self.writer.write(pieces, bytes) else { return bytes.truncate(start) };
        match stays[self.first..].last_mut() {
            Some(last)
                if (last.code.end, last.symbol) == (code.start, symbol)
                    && bytes[last.expression.start as usize..start] == bytes[start..] =>
            {
                last.code.end = code.end;
                bytes.truncate(start);
            }
            _ => stays.push(Stay { code, symbol, expression: start as u32..bytes.len() as u32 }),
        }
    }
}
