//! Keeps the form current through edits.

use defuse_mir::{Block, Function, HashSet, Inst};
use defuse_target::Context;

use super::{Access, AccessKind, MemorySsa, kind_of};

impl<'m> MemorySsa<'m> {
    /// Notes that `inst` is removed.
    pub fn remove(&mut self, inst: Inst) {
        let Some(access) = self.of_inst[inst].take() else { return };
        self.accesses[access].previous = self.previous(access);
        self.accesses[access].is_removed = true;
        self.edition += u32::from(self.kind(access) == AccessKind::Def(inst));
    }

    /// Notes that `inst`, of any kind, has been added to a reachable block. This costs its distance from the
    /// nearest access before it, and for a write also the new phis and the code that sees its state.
    ///
    /// Every [`Access`] stays valid, unless blocks or edges have changed: then the form is built again.
    pub fn insert(&mut self, func: &Function, cx: &mut Context<'m>, inst: Inst) {
        let (block, kind) = (func.block_of(inst), kind_of(func, inst));
        let is_load = kind == Some(AccessKind::Use(inst)) && func.mem_info(inst).is_some();
        if self.at_start[block].is_none() || !is_load && func.cfg_version() != self.cfg_version {
            *self = MemorySsa::new(func, cx);
            return;
        }
        if !is_load {
            // An address that now escapes changes answers as a write does.
            self.aliases.note(func, inst);
            self.edition += 1;
        }
        let Some(kind) = kind else { return };
        let mut earlier = std::iter::successors(func.prev_inst(inst), |&inst| func.prev_inst(inst));
        let state = match earlier.find_map(|inst| self.access(inst)) {
            Some(access) if matches!(self.kind(access), AccessKind::Def(_)) => access,
            Some(access) => self.previous(access),
            None => self.state_at_start(block),
        };
        let access = self.add(func, kind, block, state);
        self.of_inst[inst] = Some(access);
        if kind == AccessKind::Def(inst) {
            self.rank_after(func, inst, access);
            let phis = self.add_phis(func, block);
            self.spread(func, block, func.next_inst(inst), access);
            for (join, phi) in phis {
                self.spread(func, join, func.first_inst(join), phi);
            }
        }
    }

    fn has_phi(&self, block: Block) -> bool {
        self.at_start[block].is_some_and(|state| self.kind(state) == AccessKind::Phi(block))
    }

    /// Raises the ranks of the writes that follow `inst` in its block until they are in order.
    fn rank_after(&mut self, func: &Function, inst: Inst, access: Access) {
        let mut rank = self.accesses[access].rank;
        for later in std::iter::successors(func.next_inst(inst), |&inst| func.next_inst(inst)) {
            if let Some(write) =
                self.access(later).filter(|&write| self.kind(write) == AccessKind::Def(later))
            {
                if self.accesses[write].rank > rank {
                    break;
                }
                rank += 1;
                self.accesses[write].rank = rank;
            }
        }
    }

    /// Adds the phis that a write in `block` needs. Beyond an old phi, all are there already.
    fn add_phis(&mut self, func: &Function, block: Block) -> Vec<(Block, Access)> {
        let (mut seen, mut joins) = (HashSet::default(), Vec::new());
        self.frontiers.spread(&mut vec![block], |join| {
            let is_new = !self.has_phi(join) && seen.insert(join);
            joins.extend(is_new.then_some(join));
            is_new
        });
        let add = |join| {
            let phi = self.add(func, AccessKind::Phi(join), join, self.state_at_start(join));
            self.at_start[join] = Some(phi);
            (join, phi)
        };
        joins.into_iter().map(add).collect()
    }

    /// Makes `state` the one that holds from `first` in `block` on, down the dominator tree to the next states.
    fn spread(&mut self, func: &Function, block: Block, first: Option<Inst>, state: Access) {
        let (dominators, mut pending) = (self.dominators.clone(), vec![(block, first)]);
        'blocks: while let Some((block, first)) = pending.pop() {
            for inst in std::iter::successors(first, |&inst| func.next_inst(inst)) {
                let Some(access) = self.access(inst) else { continue };
                self.accesses[access].previous = state;
                if self.kind(access) == AccessKind::Def(inst) {
                    continue 'blocks;
                }
            }
            self.at_end[block] = Some(state);
            for child in dominators.children(block) {
                if self.has_phi(child) {
                    let phi = self.state_at_start(child);
                    self.accesses[phi].previous = state;
                } else {
                    self.at_start[child] = Some(state);
                    pending.push((child, func.first_inst(child)));
                }
            }
        }
    }
}
