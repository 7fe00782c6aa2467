//! Memory as one SSA value: writes and ordering operations define it, reads use it, joins merge it.
//!
//! [`MemorySsa::clobber`] finds the nearest dominating access that may change what an instruction
//! reads. The form describes the reachable blocks of generic or legal MIR. It survives the removal of
//! edges, and the edits that it is told of.

mod check;
mod update;
mod walker;

use std::rc::Rc;

use defuse_mir::analysis::DomTree;
use defuse_mir::entity::{PrimaryMap, SecondaryMap, entity_impl};
use defuse_mir::ssa::Frontiers;
use defuse_mir::{Block, Edge, Effects, Function, Inst};
use defuse_target::{Context, Pass};

use crate::alias::{Aliases, Region};

/// Shows the accesses of a function, and the clobber of each read.
pub const MEMORY_SSA: Pass =
    Pass::analysis("memory-ssa", "finds the write that each read may see", |func, cx| {
        let mut memory = MemorySsa::new(func, cx);
        debug_assert_eq!(memory.verify(func).map_err(|error| error.to_string()), Ok(()));
        memory.describe(func, cx.module)
    });

/// A state of memory, or a read of one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Access(u32);
entity_impl!(Access, "memory");

/// What an [`Access`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AccessKind {
    /// Memory as the function finds it.
    Entry,
    /// Memory after this instruction, which may write or is ordered.
    Def(Inst),
    /// This instruction, which only reads.
    Use(Inst),
    /// Memory at the start of this block, whichever edge led there.
    Phi(Block),
}

#[derive(Debug)]
struct AccessData {
    kind: AccessKind,
    block: Block,
    /// The state before it. A phi has the one at the end of its block's immediate dominator.
    previous: Access,
    /// For a state, a number that grows along its block.
    rank: u32,
    is_removed: bool,
    written: Region,
    /// The walker's answer, and the edition of the form that it is for.
    clobber: Option<(Access, u32)>,
}

/// The memory SSA form of one function.
#[derive(Debug)]
pub struct MemorySsa<'m> {
    aliases: Aliases<'m>,
    dominators: Rc<DomTree>,
    frontiers: Frontiers,
    /// The version of the control-flow graph that the two describe.
    cfg_version: u64,
    accesses: PrimaryMap<Access, AccessData>,
    of_inst: SecondaryMap<Inst, Option<Access>>,
    at_start: SecondaryMap<Block, Option<Access>>,
    at_end: SecondaryMap<Block, Option<Access>>,
    edition: u32,
}

fn kind_of(func: &Function, inst: Inst) -> Option<AccessKind> {
    let effects = func.effects(inst);
    let is_ordered = effects.contains(Effects::ORDERED) && func.mem_info(inst).is_some();
    if is_ordered || effects.intersects(Effects::WRITES | Effects::MARKER) {
        return Some(AccessKind::Def(inst));
    }
    effects.contains(Effects::READS).then_some(AccessKind::Use(inst))
}

impl<'m> MemorySsa<'m> {
    /// Memory as the function finds it.
    pub const ENTRY: Access = Access(0);

    /// Builds the form of `func`.
    pub fn new(func: &Function, cx: &mut Context<'m>) -> MemorySsa<'m> {
        let dominators = cx.analyses.dominators(func);
        let mut this = MemorySsa {
            aliases: Aliases::for_target(func, cx),
            dominators: dominators.clone(),
            frontiers: Frontiers::new(func, &dominators),
            cfg_version: func.cfg_version(),
            accesses: PrimaryMap::new(),
            of_inst: SecondaryMap::with_capacity(func.inst_count()),
            at_start: SecondaryMap::with_capacity(func.block_count()),
            at_end: SecondaryMap::with_capacity(func.block_count()),
            edition: 0,
        };
        let defines = |block: &Block| {
            func.insts(*block).any(|inst| matches!(kind_of(func, inst), Some(AccessKind::Def(_))))
        };
        let mut defining = dominators.preorder().iter().copied().filter(defines).collect();
        let mut has_phi = SecondaryMap::<Block, bool>::new();
        this.frontiers.spread(&mut defining, |join| !std::mem::replace(&mut has_phi[join], true));
        this.add(func, AccessKind::Entry, func.entry(), MemorySsa::ENTRY);
        for &block in dominators.preorder() {
            let mut state =
                dominators.parent(block).map_or(MemorySsa::ENTRY, |parent| this.state_at_end(parent));
            if has_phi[block] {
                state = this.add(func, AccessKind::Phi(block), block, state);
            }
            this.at_start[block] = Some(state);
            for inst in func.insts(block) {
                let Some(kind) = kind_of(func, inst) else { continue };
                let access = this.add(func, kind, block, state);
                this.of_inst[inst] = Some(access);
                if kind == AccessKind::Def(inst) {
                    state = access;
                }
            }
            this.at_end[block] = Some(state);
        }
        this
    }

    fn add(&mut self, func: &Function, kind: AccessKind, block: Block, previous: Access) -> Access {
        let written = match kind {
            AccessKind::Def(inst) => Region::written_by(func, inst),
            _ => Region::default(),
        };
        let rank = match kind {
            AccessKind::Def(_) => self.accesses[previous].rank + 1,
            _ => 0,
        };
        self.accesses.push(AccessData {
            kind,
            block,
            previous,
            rank,
            is_removed: false,
            written,
            clobber: None,
        })
    }

    /// The alias analysis that the walker consults.
    pub fn aliases(&self) -> &Aliases<'m> {
        &self.aliases
    }

    /// The access of `inst`, if it touches memory and is reachable.
    pub fn access(&self, inst: Inst) -> Option<Access> {
        self.of_inst[inst]
    }

    /// What `access` is.
    pub fn kind(&self, access: Access) -> AccessKind {
        self.accesses[access].kind
    }

    fn live(&self, mut access: Access) -> Access {
        while self.accesses[access].is_removed {
            access = self.accesses[access].previous;
        }
        access
    }

    /// The state just before the definition or use `access`.
    pub fn previous(&self, access: Access) -> Access {
        self.live(self.accesses[access].previous)
    }

    /// The state at the start of the reachable `block`: its phi, if it has one.
    pub fn state_at_start(&self, block: Block) -> Access {
        self.live(self.at_start[block].expect("the block is reachable"))
    }

    /// The state at the end of the reachable `block`.
    pub fn state_at_end(&self, block: Block) -> Access {
        self.live(self.at_end[block].expect("the block is reachable"))
    }

    /// The states that the edges from reachable blocks bring to `block`.
    pub fn incoming<'a>(
        &'a self,
        func: &'a Function,
        block: Block,
    ) -> impl Iterator<Item = (Edge, Access)> + 'a {
        func.predecessors(block)
            .filter_map(|edge| Some((edge, self.live(self.at_end[func.edge_source(edge)]?))))
    }

    /// Whether every path to the state `later` passes the state `earlier`, or the two are one.
    pub fn dominates(&self, earlier: Access, later: Access) -> bool {
        let (earlier, later) = (&self.accesses[earlier], &self.accesses[later]);
        if earlier.block == later.block {
            earlier.rank <= later.rank
        } else {
            self.dominators.dominates(earlier.block, later.block)
        }
    }
}
