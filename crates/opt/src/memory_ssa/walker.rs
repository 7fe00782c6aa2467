//! The search for clobbers.
//!
//! A phi is passed if no path from it back to the end of its block's immediate dominator has a
//! clobber. The address is translated along each edge, and forgotten where the walk may have passed
//! its definition, since it was another one in an earlier iteration.

use defuse_mir::{Block, Edge, Function, Inst, ValueDef};
use smallvec::SmallVec;

use super::{Access, AccessKind, MemorySsa};
use crate::alias::{Place, Region};

/// How many accesses one query looks at.
const BUDGET: u32 = 100;

impl MemorySsa<'_> {
    /// The nearest state before `inst`, which has an access, that may differ from the one before it in
    /// what `inst` reads, or for a plain store, in what it writes. The answer is cached.
    pub fn clobber(&mut self, func: &Function, inst: Inst) -> Access {
        let access = self.access(inst).expect("the instruction touches memory");
        if let Some((clobber, edition)) = self.accesses[access].clobber
            && edition == self.edition
        {
            return clobber;
        }
        let (start, mut region) = (self.previous(access), Region::read_by(func, inst));
        if region.is_empty() {
            region = Region::written_by(func, inst);
        }
        // Volatile and atomic accesses keep their order among themselves.
        let clobber = if region.is_open || func.mem_info(inst).is_some_and(|mem| !mem.is_simple()) {
            start
        } else {
            let clobbers = region.places.iter().map(|place| self.clobber_of(func, start, place));
            clobbers.fold(
                MemorySsa::ENTRY,
                |nearest, other| if self.dominates(nearest, other) { other } else { nearest },
            )
        };
        self.accesses[access].clobber = Some((clobber, self.edition));
        clobber
    }

    /// The nearest state, from `state` upwards, that may differ at `place` from the one before it.
    pub fn clobber_of(&self, func: &Function, mut state: Access, place: &Place) -> Access {
        if self.aliases.is_constant(place) {
            return MemorySsa::ENTRY;
        }
        let (mut place, mut budget) = (*place, BUDGET);
        while budget > 0 {
            budget -= 1;
            match self.kind(state) {
                AccessKind::Phi(block) if self.is_transparent(func, state, place, &mut budget) => {
                    place = self.above(func, place, block, None)
                }
                AccessKind::Def(_) if !self.aliases.touches(&self.accesses[state].written, &place) => {}
                _ => break,
            }
            state = self.previous(state);
        }
        state
    }

    /// What `place`, at the start of `block`, is at the source of `edge`, or on any way there.
    pub(crate) fn above(&self, func: &Function, place: Place, block: Block, edge: Option<Edge>) -> Place {
        let Some(base) = place.base_value().map(|base| func.resolve(base)) else { return place };
        if let Some(edge) = edge.filter(|_| func.def(base) == ValueDef::Param(block))
            && let Some(index) = func.params(block).iter().position(|&param| param == base)
        {
            return place.rebased(func, func.edge_arg(edge, index));
        }
        match func.def_block(base) {
            Some(home) if home == block || !self.dominators.dominates(home, block) => {
                place.anywhere_in_object()
            }
            _ => place,
        }
    }

    fn is_transparent(&self, func: &Function, phi: Access, place: Place, budget: &mut u32) -> bool {
        let goal = self.previous(phi);
        let mut pending = SmallVec::<[(Access, Place); 8]>::from_elem((phi, place), 1);
        let mut seen = SmallVec::<[(Access, Place); 8]>::new();
        while let Some((state, place)) = pending.pop() {
            if state == goal {
                continue;
            }
            let cost = match self.kind(state) {
                AccessKind::Phi(_) if seen.iter().any(|old| old.0 == state && old.1 == place) => 0,
                AccessKind::Phi(block) if func.predecessor_count(block) <= *budget as usize => {
                    seen.push((state, place));
                    let incoming = self.incoming(func, block);
                    pending.extend(
                        incoming.map(|(edge, state)| (state, self.above(func, place, block, Some(edge)))),
                    );
                    func.predecessor_count(block) as u32
                }
                AccessKind::Def(_)
                    if *budget > 0 && !self.aliases.touches(&self.accesses[state].written, &place) =>
                {
                    pending.push((self.previous(state), place));
                    1
                }
                _ => return false,
            };
            *budget -= cost;
        }
        true
    }
}
