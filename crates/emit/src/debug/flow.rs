//! Follows named values through copies, spills and reloads, and variables from record to record.
//!
//! Method: a forward data-flow problem. A state is two sets: which value each place holds, and which
//! binding each variable has. Where paths meet, both keep what all paths agree on. Then one walk in the
//! order of the code notes where each bound value is. A value stays visible after its last use, until
//! its register is overwritten.

use std::ops::Range;

use defuse_mir::analysis::Cfg;
use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Function, Inst, Reg, Slot};

/// The most members of each set, which bounds the work for one instruction.
const MAX_FACTS: usize = 200;
/// After this many rounds, a block whose inputs still change starts with nothing known.
const MAX_ROUNDS: usize = 12;

/// A register or a spill slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Reg(Reg),
    Slot(Slot),
}

/// What a record says, as far as it matters here. Bindings of one variable have adjacent numbers.
pub(super) struct Binding {
    /// The bindings of its variable.
    pub(super) siblings: Range<u32>,
    /// The bits of the variable that it describes.
    pub(super) bits: Range<u32>,
    pub(super) content: Content,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Unknown,
    Constant,
    Named(u32),
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    /// What follows takes effect at this offset.
    At(u32),
    Bind(u32),
    /// The value of this name is made here.
    Name(u32, Place),
    /// The first place gets what the second holds, if anything.
    Write(Place, Option<Place>),
    /// This instruction overwrites its clobbers.
    Clobber(Inst),
}

/// A stretch of code during which a binding holds, and its value is in one place if it needs one.
pub(super) struct Span {
    pub(super) binding: u32,
    pub(super) code: Range<u32>,
    pub(super) place: Option<Place>,
}

/// Both lists are sorted.
#[derive(Clone, Default, PartialEq)]
struct State {
    held: Vec<(u32, Place)>,
    bound: Vec<u32>,
}

pub(super) struct Flow<'a> {
    pub(super) func: &'a Function,
    pub(super) bindings: &'a [Binding],
    pub(super) events: &'a [Event],
    /// The events of each block.
    pub(super) blocks: &'a [Range<usize>],
}

fn insert<T: Ord>(set: &mut Vec<T>, member: T) {
    if let (Err(at), true) = (set.binary_search(&member), set.len() < MAX_FACTS) {
        set.insert(at, member);
    }
}

fn intersect<T: Ord>(set: &mut Vec<T>, other: &[T]) {
    let mut other = other.iter().peekable();
    set.retain(|member| {
        while other.next_if(|&theirs| theirs < member).is_some() {}
        other.peek() == Some(&member)
    });
}

impl State {
    /// A place of the value `name`; a register if there is one.
    fn place_of(&self, name: u32) -> Option<Place> {
        let first = self.held.get(self.held.partition_point(|entry| entry.0 < name))?;
        (first.0 == name).then_some(first.1)
    }
}

impl Flow<'_> {
    /// Returns whether what a variable shows may have changed.
    #[inline]
    fn apply(&self, state: &mut State, event: Event) -> bool {
        let machine = self.func.machine;
        let count = state.held.len();
        match event {
            Event::At(_) => return false,
            Event::Bind(number) => {
                let Binding { siblings, bits, content } = &self.bindings[number as usize];
                state.bound.retain(|other| {
                    let theirs = || &self.bindings[*other as usize].bits;
                    !(siblings.contains(other) && theirs().start < bits.end && bits.start < theirs().end)
                });
                match *content {
                    Content::Named(name) if state.place_of(name).is_none() => {}
                    Content::Unknown => {}
                    _ => {
                        self.make_room(state);
                        insert(&mut state.bound, number);
                    }
                }
                return true;
            }
            Event::Name(name, place) => {
                // In a loop, this is no longer the value that had the name before.
                state.held.retain(|entry| entry.0 != name);
                let was_held = state.held.len() != count;
                if was_held {
                    self.drop_lost(state);
                }
                insert(&mut state.held, (name, place));
                return was_held;
            }
            Event::Write(to, from) => {
                let mut copied = smallvec::SmallVec::<[u32; 4]>::new();
                if let Some(from) = from {
                    copied.extend(state.held.iter().filter(|entry| entry.1 == from).map(|entry| entry.0));
                }
                match to {
                    Place::Reg(reg) => {
                        let written = machine.units(reg);
                        let meets =
                            |units: Range<usize>| units.start < written.end && written.start < units.end;
                        state
                            .held
                            .retain(|entry| !matches!(entry.1, Place::Reg(own) if meets(machine.units(own))));
                    }
                    Place::Slot(_) => state.held.retain(|entry| entry.1 != to),
                }
                let has_lost = state.held.len() != count;
                copied.into_iter().for_each(|name| insert(&mut state.held, (name, to)));
                if !has_lost {
                    return false;
                }
            }
            Event::Clobber(inst) => {
                let Some(clobbers) = self.func.clobbers(inst) else { return false };
                state.held.retain(
                    |entry| !matches!(entry.1, Place::Reg(reg) if clobbers.overlaps(machine.units(reg))),
                );
                if state.held.len() == count {
                    return false;
                }
            }
        }
        self.drop_lost(state);
        true
    }

    /// Drops the bindings of values that are nowhere.
    fn drop_lost(&self, state: &mut State) {
        let mut bound = std::mem::take(&mut state.bound);
        bound.retain(|&number| match self.bindings[number as usize].content {
            Content::Named(name) => state.place_of(name).is_some(),
            _ => true,
        });
        state.bound = bound;
    }

    /// Nothing else ends a constant's binding, so in a full set the one with the lowest number gives way.
    fn make_room(&self, state: &mut State) {
        let is_constant = |&number: &u32| self.bindings[number as usize].content == Content::Constant;
        if state.bound.len() >= MAX_FACTS
            && let Some(oldest) = state.bound.iter().position(is_constant)
        {
            state.bound.remove(oldest);
        }
    }

    fn events_of(&self, block: Block) -> impl Iterator<Item = Event> {
        self.events[self.blocks[block.index()].clone()].iter().copied()
    }

    /// The state at the start of each block that is reached.
    fn solve(&self) -> Vec<Option<State>> {
        let (func, mut state) = (self.func, State::default());
        let cfg = Cfg::new(func);
        let mut starts: Vec<Option<State>> = vec![None; func.block_count()];
        let mut is_due = vec![false; func.block_count()];
        (starts[func.entry().index()], is_due[func.entry().index()]) = (Some(State::default()), true);
        for round in 0.. {
            let mut is_settled = true;
            for &block in cfg.order() {
                if !std::mem::take(&mut is_due[block.index()]) {
                    continue;
                }
                let start = starts[block.index()].get_or_insert_default();
                if round >= MAX_ROUNDS {
                    *start = State::default();
                }
                state.held.clone_from(&start.held);
                state.bound.clone_from(&start.bound);
                self.events_of(block).for_each(|event| _ = self.apply(&mut state, event));
                for next in func.successor_blocks(block) {
                    if let Some(known) = &mut starts[next.index()] {
                        let sizes = (known.held.len(), known.bound.len());
                        intersect(&mut known.held, &state.held);
                        intersect(&mut known.bound, &state.bound);
                        if sizes == (known.held.len(), known.bound.len()) {
                            continue;
                        }
                        self.drop_lost(known);
                    } else {
                        starts[next.index()] = Some(state.clone());
                    }
                    is_due[next.index()] = true;
                    is_settled &= cfg.position(next) > cfg.position(block);
                }
            }
            if is_settled {
                break;
            }
        }
        starts
    }

    /// Where each binding holds in the function's `size` bytes. Those of one binding rise.
    pub(super) fn spans(&self, size: u32) -> Vec<Span> {
        let mut starts = self.solve();
        // The spans that have not ended, by binding.
        let (mut open, mut next, mut done) = (Vec::<Span>::new(), Vec::new(), Vec::new());
        let mut update = |state: &State, offset: u32| {
            let mut old = open.drain(..).peekable();
            let mut close = |span: Span| {
                done.extend(
                    (span.code.start < offset).then_some(Span { code: span.code.start..offset, ..span }),
                );
            };
            for &binding in &state.bound {
                while let Some(span) = old.next_if(|span| span.binding < binding) {
                    close(span);
                }
                let own = old.next_if(|span| span.binding == binding);
                let place = match self.bindings[binding as usize].content {
                    Content::Named(name) => {
                        let earlier = own.as_ref().and_then(|span| span.place);
                        earlier
                            .filter(|&place| state.held.binary_search(&(name, place)).is_ok())
                            .or_else(|| state.place_of(name))
                    }
                    _ => None,
                };
                match own {
                    Some(span) if span.place == place => next.push(span),
                    _ => {
                        own.into_iter().for_each(&mut close);
                        next.push(Span { binding, code: offset..offset, place });
                    }
                }
            }
            old.for_each(close);
            std::mem::swap(&mut open, &mut next);
        };
        let (mut state, mut offset, mut has_changed) = (State::default(), 0, false);
        for block in self.func.blocks() {
            let start = starts[block.index()].take().unwrap_or_default();
            has_changed |= start != state;
            state = start;
            for event in self.events_of(block) {
                match event {
                    Event::At(later) if later > offset => {
                        if std::mem::take(&mut has_changed) {
                            update(&state, offset);
                        }
                        offset = later;
                    }
                    _ => has_changed |= self.apply(&mut state, event),
                }
            }
        }
        update(&State::default(), size);
        done
    }
}
