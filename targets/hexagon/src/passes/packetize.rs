//! The packetiser: orders the instructions of each block and bundles them into packets.
//!
//! Needs: an allocated function with a laid-out frame, whose blocks are in their final order.
//! Guarantees: each bundle is one packet, and means what its members would one after another.
//! Method: instructions are taken by falling height in the dependence graph, and each goes into the first
//! packet that has a slot for it and [admits](Packet::admit) it. For a block with one predecessor, that may be
//! one of the predecessor's last packets: as it is, if it is harmless on the other path, or else under the
//! branch's predicate. The comparison for a branch waits for it, so that the two can be one word.

use std::ops::Range;

use defuse_codegen::schedule::{DependenceGraph, DependenceKind, Reservations};
use defuse_mir::analysis::Location;
use defuse_mir::entity::SecondaryMap;
use defuse_mir::liveness::LiveUnits;
use defuse_mir::{Block, Effects, Flags, Function, Inst, Op, Position, Result, UnitSet};
use defuse_target::{Context, Pass, Timing};

use super::packet::{Fit, Guard, LOOP_COUNTER, Member, Packet};
use crate::encode::{self, compound, new_value_jump};
use crate::insts::{Opcode, Unit, add_guard};
use crate::regs::{self, CALLEE_SAVED, FP, RESERVED, SP};
use crate::schedule::MODEL;

pub(crate) const PACKETIZE: Pass =
    Pass::optional("packetize", "orders instructions and bundles them into packets", run);

/// The most instructions that are ordered together.
const WINDOW: usize = 192;
/// How many of a predecessor's last packets are open to its successors.
const OPEN_PACKETS: usize = 4;
/// How many instructions a jump of nine bits is taken to reach across.
const SHORT_REACH: u32 = 250;

/// What is known of one block.
#[derive(Clone, Default)]
struct BlockState {
    packets: Range<usize>,
    live_in: u64,
    /// How many instructions are laid out before it.
    position: u32,
}

/// The packets of a predecessor that instructions may move up into.
struct Opening {
    packets: Range<usize>,
    /// What the other path needs, and what the branch itself reads.
    protected: u64,
    /// The condition under which control comes here, unless the branch has no predicate.
    guard: Option<Guard>,
}

#[derive(Default)]
struct Packetizer {
    /// Those of all blocks. A packet's number is also its cycle in `slots`.
    packets: Vec<Packet>,
    slots: Reservations,
    blocks: SecondaryMap<Block, BlockState>,
    graph: DependenceGraph,
    run: Vec<Inst>,
    /// For each node of the graph.
    effects: Vec<Effects>,
    heights: Vec<u16>,
    places: Vec<usize>,
    order: Vec<u16>,
    /// What each placed node, and what it orders in its packet, does to memory.
    accesses: Vec<Effects>,
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let cfg = context.analyses.cfg(func);
    let liveness = LiveUnits::new(func, &cfg, RESERVED, CALLEE_SAVED);
    context.with_scratch(|this: &mut Packetizer, context| {
        this.packets.clear();
        this.slots.reset(MODEL, None);
        this.blocks.clear();
        let mut position = 0;
        for block in func.blocks() {
            this.blocks[block] =
                BlockState { packets: 0..0, live_in: as_bits(liveness.live_in(block)), position };
            position += func.insts(block).count() as u32;
        }
        this.mark_counted_loops(func);
        // A block comes straight after its branch, and the likelier of two gets the first pick of the free slots.
        let roots = cfg.order().iter().rev().filter(|&&block| branch_before(func, block).is_none());
        let mut work: Vec<Block> = roots.copied().collect();
        while let Some(block) = work.pop() {
            this.pack_block(func, context, block);
            let start = work.len();
            work.extend(func.successor_blocks(block).filter(|&next| branch_before(func, next).is_some()));
            if work.len() == start + 2 && func.probability(func.successor(block, 0)) >= 0.5 {
                work.swap(start, start + 1);
            }
        }
        cfg.order().iter().for_each(|&block| this.bundle(func, block));
        cfg.order().iter().for_each(|&block| skip_if_empty(func, block));
        context.count_many("packetize.packets", this.packets.len() as u64);
    });
    Ok(())
}

/// The `effects` of a load or a store, and none for anything else. A callee runs after the packet of its call.
fn access_effects(effects: Effects) -> Effects {
    let is_access = effects.intersects(Effects::READS | Effects::WRITES) && !effects.contains(Effects::CALL);
    if is_access { effects } else { Effects::empty() }
}

fn as_bits(units: UnitSet) -> u64 {
    units.iter().fold(0, |bits, unit| bits | 1 << unit)
}

/// The only predecessor of `block`, if it ends in a branch.
fn branch_before(func: &Function, block: Block) -> Option<Block> {
    let source = func.edge_source(func.single_predecessor(block)?);
    (Opcode::of(func, func.terminator(source)) == Some(Opcode::Branch)).then_some(source)
}

/// Removes `block` if all that it did has moved up.
fn skip_if_empty(func: &mut Function, block: Block) {
    if func.first_inst(block).is_some_and(|inst| func.op(inst) == Op::Jump)
        && branch_before(func, block).is_some()
    {
        let edge = func.single_predecessor(block).expect("it has one");
        func.redirect_edge(edge, func.edge_target(func.successor(block, 0)));
        func.remove_block(block);
    }
}

impl Packetizer {
    /// Makes the loop counter live from each start of a hardware loop to its end.
    fn mark_counted_loops(&mut self, func: &Function) {
        let is =
            |inst, opcodes: &[Opcode]| Opcode::of(func, inst).is_some_and(|opcode| opcodes.contains(&opcode));
        let mut work: Vec<Block> =
            func.blocks().filter(|&block| is(func.terminator(block), &[Opcode::EndLoop0])).collect();
        while let Some(block) = work.pop() {
            if self.blocks[block].live_in & LOOP_COUNTER == 0
                && !func.insts(block).any(|inst| is(inst, &[Opcode::Loop0, Opcode::Loop0Imm]))
            {
                self.blocks[block].live_in |= LOOP_COUNTER;
                work.extend(func.predecessors(block).map(|edge| func.edge_source(edge)));
            }
        }
    }

    fn pack_block(&mut self, func: &mut Function, context: &mut Context<'_>, block: Block) {
        let (first, terminator) = (self.packets.len(), func.terminator(block));
        let mut opening = self.opening(func, block);
        let (mut next, mut floor) = (func.first_inst(block), first);
        while next.is_some() {
            self.run.clear();
            while let Some(inst) = next.filter(|_| self.run.len() < WINDOW) {
                next = func.next_inst(inst);
                match func.op(inst) {
                    Op::Undef => func.remove(inst),
                    Op::Entry => {}
                    _ => self.run.push(inst),
                }
            }
            self.graph.build(func, context, &self.run);
            let is_last = self.run.last() == Some(&terminator);
            let waiting = self.waiting_compare(func, block).filter(|_| is_last);
            self.rank(func, self.run.len() - usize::from(is_last));
            for index in 0..self.order.len() {
                let node = usize::from(self.order[index]);
                if Some(node) != waiting {
                    self.place_node(func, context, block, node, floor, opening.as_ref());
                }
            }
            if is_last {
                self.end_block(func, context, block, floor, waiting);
            }
            (floor, opening) = (self.packets.len(), None);
        }
        self.blocks[block].packets = first..self.packets.len();
    }

    /// Fills `order` with the first `count` nodes, each after those that it depends on.
    fn rank(&mut self, func: &Function, count: usize) {
        self.effects.clear();
        self.effects.extend(self.run.iter().map(|&inst| func.effects(inst)));
        self.places.clear();
        self.places.resize(self.graph.len(), 0);
        self.accesses.clear();
        self.accesses.resize(self.graph.len(), Effects::empty());
        self.heights.clear();
        self.heights.resize(self.graph.len(), 0);
        for node in (0..self.graph.len()).rev() {
            for dependence in self.graph.dependences(node) {
                let waits =
                    dependence.kind == DependenceKind::Output && !self.effects[node].contains(Effects::CALL);
                let height = self.heights[node] + u16::from(dependence.latency.max(waits.into()));
                self.heights[dependence.on] = self.heights[dependence.on].max(height);
            }
        }
        self.order.clear();
        self.order.extend(0..count as u16);
        self.order.sort_unstable_by_key(|&node| (u16::MAX - self.heights[usize::from(node)], node));
    }

    fn opening(&self, func: &Function, block: Block) -> Option<Opening> {
        let source = branch_before(func, block)?;
        let (all, is_second) =
            (self.blocks[source].packets.clone(), func.edge_target(func.successor(source, 0)) != block);
        let is_open = |&index: &usize| !self.packets[index].has_call && !self.packets[index].is_solo;
        let start = all.clone().rev().take(OPEN_PACKETS).take_while(is_open).last()?;
        let last = &self.packets[all.end - 1];
        let branch = last.members.last()?.guard?;
        let other = func.edge_target(func.successor(source, usize::from(!is_second)));
        let guard = Guard { is_negated: branch.is_negated != is_second, ..branch };
        Some(Opening {
            packets: start..all.end,
            protected: self.blocks[other].live_in | regs::mask(branch.predicate),
            guard: (last.branch != Some(Unit::LoadJump)).then_some(guard),
        })
    }

    /// The nodes that `node` follows for their effects.
    fn ordered_before(&self, node: usize) -> impl Iterator<Item = usize> {
        let by_effects = |kind| matches!(kind, DependenceKind::Memory | DependenceKind::Order);
        self.graph.dependences(node).iter().filter(move |edge| by_effects(edge.kind)).map(|edge| edge.on)
    }

    /// The first packet that the dependences of `node` allow. A packet's loads do not see its stores, and its
    /// volatile accesses have no order.
    fn earliest(&self, node: usize) -> usize {
        let after_call = |on: usize| self.places[on] + usize::from(self.effects[on].contains(Effects::CALL));
        let earliest = self.graph.dependences(node).iter().map(|edge| after_call(edge.on)).max().unwrap_or(0);
        let effects = access_effects(self.effects[node]);
        let must_wait = |before: Effects| {
            !before.is_empty() && (before | effects).contains(Effects::ORDERED)
                || before.contains(Effects::WRITES) && effects.contains(Effects::READS)
        };
        let is_in_the_way = |on: usize| self.places[on] == earliest && must_wait(self.accesses[on]);
        earliest + usize::from(!effects.is_empty() && self.ordered_before(node).any(is_in_the_way))
    }

    fn place_node(
        &mut self,
        func: &mut Function,
        context: &mut Context<'_>,
        block: Block,
        node: usize,
        floor: usize,
        opening: Option<&Opening>,
    ) {
        let (member, earliest) = (Member::of(func, self.run[node]), self.earliest(node));
        let hoisted = opening
            .filter(|opening| earliest < opening.packets.end)
            .and_then(|opening| self.hoist(func, context, member, earliest, opening));
        if hoisted.is_some() {
            self.blocks[block].live_in |= member.writes;
        }
        self.places[node] = hoisted.unwrap_or_else(|| self.place(func, context, member, earliest.max(floor)));
        // The graph orders accesses on the two sides of a fence only by way of that, so it stands for those before it.
        let beside = self.ordered_before(node).filter(|&on| self.places[on] == self.places[node]);
        let (own, before) = (
            access_effects(self.effects[node]),
            beside.fold(Effects::empty(), |all, on| all | self.accesses[on]),
        );
        self.accesses[node] = if own.is_empty() { before } else { own };
    }

    /// Puts `member` in the first packet from `earliest` on that takes it.
    fn place(
        &mut self,
        func: &mut Function,
        context: &mut Context<'_>,
        member: Member,
        earliest: usize,
    ) -> usize {
        for at in earliest.. {
            if at == self.packets.len() {
                self.packets.push(Packet::default());
            }
            if let Some(fit) = self.fit(func, at, &member) {
                self.commit(func, context, at, member, fit, false);
                return at;
            }
        }
        unreachable!("an empty packet takes anything")
    }

    fn fit(&self, func: &Function, at: usize, member: &Member) -> Option<Fit> {
        self.packets[at].admit(func, member).filter(|fit| self.slots.fits(at, fit.timing(member)))
    }

    /// If `is_hoisted`, a branch that ends the packet stays last.
    fn commit(
        &mut self,
        func: &mut Function,
        context: &mut Context<'_>,
        at: usize,
        member: Member,
        fit: Fit,
        is_hoisted: bool,
    ) {
        self.slots.reserve(at, fit.timing(&member));
        let packet = &mut self.packets[at];
        let mut index = packet.members.len() - usize::from(is_hoisted && packet.branch.is_some());
        if let Some((adder, offset)) = fit.rebase {
            func.set_input(member.inst, 1, offset.into());
            index = adder;
            context.count("packetize.rebased");
        }
        context.count_many("packetize.new-predicates", (fit.has_new_predicate || fit.is_split).into());
        context.count_many("packetize.new-value-stores", fit.has_new_value.into());
        packet.insert(index, member, &fit);
    }

    /// Tries to put `member` in a packet of `opening`.
    fn hoist(
        &mut self,
        func: &mut Function,
        context: &mut Context<'_>,
        member: Member,
        earliest: usize,
        opening: &Opening,
    ) -> Option<usize> {
        let inst = member.inst;
        let effects = if member.starts_loop() { Effects::empty() } else { func.effects(inst) };
        if member.unit == Unit::Solo
            || !(Effects::READS | Effects::WRITES | Effects::MAY_TRAP).contains(effects)
        {
            return None;
        }
        let reads_frame =
            effects == Effects::READS && [SP, FP].iter().any(|&base| member.reads == regs::mask(base));
        let is_harmless = (effects.is_empty() || reads_frame) && member.writes & opening.protected == 0;
        let is_operation =
            matches!(member.unit, Unit::Alu | Unit::Load | Unit::Store) && member.guard.is_none();
        let words =
            member.opcode.filter(|_| is_operation).and_then(|opcode| opcode.words(func.operands(inst), true));
        let guarded =
            opening.guard.zip(words).map(|(guard, words)| Member { guard: Some(guard), words, ..member });
        let packets = earliest.max(opening.packets.start)..opening.packets.end;
        for candidate in is_harmless.then_some(member).into_iter().chain(guarded) {
            let clashes = |at: usize| self.may_clash(func, context, at, &candidate);
            let stops = |&at: &usize| {
                let packet = &self.packets[at];
                packet.writes & (candidate.reads | candidate.writes | candidate.guard_units()) != 0
                    || packet.reads & candidate.writes != 0
                    || clashes(at)
            };
            let first = packets.clone().rev().find(stops).unwrap_or(packets.start);
            let first = first + usize::from(candidate.loads() && clashes(first));
            let fits = |at| Some((at, self.fit(func, at, &candidate)?));
            if let Some((at, fit)) = (first..packets.end).find_map(fits) {
                match candidate.guard.filter(|_| member.guard.is_none()) {
                    Some(guard) => {
                        add_guard(func, inst, guard.predicate.into(), guard.is_negated);
                        context.count("packetize.hoisted-under-predicates");
                    }
                    None => context.count("packetize.hoisted"),
                }
                self.commit(func, context, at, candidate, fit, true);
                return Some(at);
            }
        }
        None
    }

    /// Whether `member` and something in packet `at` may access the same bytes, and one of them writes.
    fn may_clash(&self, func: &Function, context: &Context<'_>, at: usize, member: &Member) -> bool {
        let (packet, location) = (&self.packets[at], |member: &Member| Location::of(func, member.inst));
        let conflicts = |other: &&Member| {
            other.stores() && (member.loads() || member.stores()) || other.loads() && member.stores()
        };
        let is_ordered = |other: &Member| func.effects(other.inst).contains(Effects::ORDERED);
        (packet.has_store || packet.has_load)
            && (member.loads() || member.stores())
            && (packet.members.iter().any(is_ordered)
                || packet.members.iter().filter(conflicts).any(|other| {
                    location(member)
                        .zip(location(other))
                        .is_none_or(|(a, b)| a.may_alias(&b, func, context.module))
                }))
    }

    /// The node of the comparison that only the branch at the end of the run needs.
    fn waiting_compare(&self, func: &Function, block: Block) -> Option<usize> {
        let last = self.graph.len().checked_sub(1)?;
        Opcode::of(func, func.terminator(block)).filter(|&opcode| opcode == Opcode::Branch)?;
        let compare = self.graph.dependences(last).iter().find(|edge| edge.kind == DependenceKind::Data)?.on;
        let is_needed = |node| self.graph.dependences(node).iter().any(|edge| edge.on == compare);
        let is_pure = func.op(self.run[compare]) == Op::Target && func.effects(self.run[compare]).is_empty();
        (is_pure && !(compare + 1..last).any(is_needed)).then_some(compare)
    }

    /// Places the terminator, and the comparison that has waited for it.
    fn end_block(
        &mut self,
        func: &mut Function,
        context: &mut Context<'_>,
        block: Block,
        floor: usize,
        waiting: Option<usize>,
    ) {
        let (node, inst) = (self.run.len() - 1, func.terminator(block));
        let mut member = Member::of(func, inst);
        if let Some(compare) = waiting {
            if self.fuse(func, context, block, floor, compare, member).is_some() {
                return;
            }
            self.place_node(func, context, block, compare, floor, None);
        }
        let last = self.packets.len().saturating_sub(1).max(floor);
        match func.op(inst) {
            Op::Jump if func.successor_blocks(block).next() != func.next_block(block) => {
                member.unit = Unit::Jump
            }
            Op::Jump | Op::Unreachable => return,
            _ if member.opcode == Some(Opcode::EndLoop0) => {
                if self.packets.get(last).is_none_or(|it| it.branch.is_some() || it.starts_loop || it.is_solo)
                {
                    self.packets.push(Packet::default());
                }
                return self.packets.last_mut().expect("there is one").members.push(member);
            }
            _ => {}
        }
        let earliest = self.earliest(node);
        let at = self.place(func, context, member, earliest.max(last));
        self.reserve_second_jump(func, block, at);
    }

    /// Keeps a slot of the packet `at` for the jump that a branch needs if neither of its targets comes next.
    fn reserve_second_jump(&mut self, func: &Function, block: Block, at: usize) {
        let jump = Timing::new(1, Unit::Jump.slots(), 1);
        let is_needed = func.successors(block).len() == 2
            && func.successor_blocks(block).all(|it| Some(it) != func.next_block(block));
        if is_needed && self.slots.fits(at, jump) {
            self.slots.reserve(at, jump);
        }
    }

    /// Ends the block with one word for the comparison `node` and the `branch`.
    fn fuse(
        &mut self,
        func: &mut Function,
        context: &mut Context<'_>,
        block: Block,
        floor: usize,
        node: usize,
        mut branch: Member,
    ) -> Option<()> {
        let (compare, asm) = (Member::of(func, self.run[node]), encode::lower(func, self.run[node]));
        let mut at = self.packets.len().saturating_sub(1).max(floor).max(self.earliest(node));
        let (taken, here) = (
            defuse_emit::TwoWay::new(func, block).taken,
            self.blocks[block].position + self.run.len() as u32,
        );
        branch.words = 1 + u8::from(self.blocks[taken].position.abs_diff(here) > SHORT_REACH);
        let empty = Packet::default();
        let packet = self.packets.get(at).unwrap_or(&empty);
        let is_dead =
            func.successor_blocks(block).all(|next| self.blocks[next].live_in & compare.writes == 0);
        let mut producers = packet.members.iter().filter(|member| member.writes & compare.reads != 0);
        let fresh = match (producers.next(), producers.next()) {
            (Some(producer), None)
                if is_dead && producer.unit != Unit::Float && packet.writes & compare.writes == 0 =>
            {
                producer.new_value(func).filter(|&reg| regs::mask(reg) == packet.writes & compare.reads)
            }
            _ => None,
        };
        let on_new_value = Member { unit: Unit::LoadJump, ..branch };
        let counter = if fresh.is_some_and(|reg| new_value_jump(&asm, reg).is_some())
            && self.fit(func, at, &on_new_value).is_some()
        {
            branch = on_new_value;
            "packetize.new-value-jumps"
        } else {
            compound(&asm).filter(|_| branch.words == 1)?;
            let is_blocked = packet.writes & (compare.reads | compare.writes) != 0;
            if at < self.packets.len() && (is_blocked || self.fit(func, at, &branch).is_none()) {
                at += 1;
            }
            "packetize.compounds"
        };
        if at == self.packets.len() {
            self.packets.push(Packet::default());
        }
        let end = self.packets[at].members.len();
        self.packets[at].insert(end, compare, &Fit::default());
        self.commit(func, context, at, branch, Fit::default(), false);
        self.reserve_second_jump(func, block, at);
        context.count(counter);
        Some(())
    }

    /// Puts the instructions of `block` in the order of its packets, and marks those.
    fn bundle(&self, func: &mut Function, block: Block) {
        let terminator = func.terminator(block);
        let mut place = func.insts(block).find(|&inst| func.op(inst) != Op::Entry).unwrap_or(terminator);
        for packet in &self.packets[self.blocks[block].packets.clone()] {
            for (index, member) in
                packet.members.iter().enumerate().filter(|entry| entry.1.inst != terminator)
            {
                if member.inst == place {
                    place = func.next_inst(place).expect("the terminator comes last");
                } else {
                    func.move_inst(member.inst, Position::Before(place));
                }
                if index + 1 < packet.members.len() {
                    func.set_flags(member.inst, func.flags(member.inst) | Flags::BUNDLED);
                }
            }
        }
    }
}
