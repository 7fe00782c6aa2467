//! Loop-invariant code motion.
//!
//! Needs: generic MIR. Guarantees: no unreachable blocks.
//! Method: loops innermost first. An instruction whose inputs are invariant moves to the preheader if it
//! cannot trap or is certain to run, and if it loads, nothing in the loop may write there. A place that
//! the loop certainly writes, and reaches only through one invariant address, lives in a value
//! meanwhile and is stored on the way out.

use defuse_codegen::preheader::{make_preheaders, preheader};
use defuse_codegen::remove_unreachable;
use defuse_mir::analysis::{DomTree, Loop, Loops};
use defuse_mir::ssa::Ssa;
use defuse_mir::{
    Block, Edge, EdgeKind, Effects, Function, IndexMap, Inst, MemInfo, Module, Op, Position, Result, Value,
};
use defuse_target::{Context, Pass};

use super::{Edges, entries_and_back_edges, exits, is_innermost};
use crate::alias::{Aliases, Base, Place, Region, plain};
use crate::expression::{is_pure, is_speculable};

/// Moves invariant computations, loads and stores out of loops.
pub const LICM: Pass = Pass::optional("licm", "moves invariant computations and accesses out of loops", run);

/// The most blocks of a loop that is looked at. In larger ones, registers are scarcer than time.
const MAX_BLOCKS: usize = 200;
/// The most blocks of a loop from whose conditional parts instructions are hoisted too.
const MAX_BLOCKS_TO_SPECULATE: usize = 8;
/// The most accesses of a loop whose memory is analysed.
const MAX_ACCESSES: usize = 128;
/// The most places that one loop keeps in values.
const MAX_PROMOTED: usize = 6;

struct Promotion {
    address: Value,
    mem: MemInfo,
    preheader: Block,
    accesses: Vec<Inst>,
    exits: Edges,
}

struct Survey<'a> {
    loops: &'a Loops,
    dominators: &'a DomTree,
    aliases: &'a Aliases<'a>,
    current: Loop,
    preheader: Block,
    latches: Vec<Block>,
    exits: Edges,
    /// The instructions that touch memory, unless there are too many.
    accesses: Option<Vec<(Inst, Region)>>,
    /// Whether every iteration reaches a latch or an exit, and tells other threads nothing.
    is_quiet: bool,
}

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    if !cx.optimizes(func) {
        return Ok(());
    }
    remove_unreachable(func, cx);
    if cx.analyses.loops(func).iter().len() == 0 {
        return Ok(());
    }
    make_preheaders(func, cx);
    let (loops, dominators) = (cx.analyses.loops(func), cx.analyses.dominators(func));
    let aliases = Aliases::for_target(func, cx);
    let mut promotions = Vec::new();
    for current in loops.iter().filter(|&current| loops.blocks(current).len() <= MAX_BLOCKS) {
        let Some(preheader) = preheader(func, &loops, current) else { continue };
        let insts = || loops.blocks(current).iter().flat_map(|&block| func.insts(block));
        let touching = Effects::READS | Effects::WRITES | Effects::MARKER | Effects::ORDERED;
        let accesses = insts().filter(|&inst| func.effects(inst).intersects(touching)).take(MAX_ACCESSES + 1);
        let accesses: Vec<_> = accesses.map(|inst| (inst, Region::written_by(func, inst))).collect();
        let survey = Survey {
            loops: &loops,
            dominators: &dominators,
            aliases: &aliases,
            current,
            preheader,
            latches: entries_and_back_edges(func, &loops, current)
                .1
                .iter()
                .map(|&edge| func.edge_source(edge))
                .collect(),
            exits: exits(func, &loops, current),
            accesses: (accesses.len() <= MAX_ACCESSES).then_some(accesses),
            is_quiet: is_innermost(&loops, current)
                && loops.is_reducible()
                && !insts().any(|inst| func.effects(inst).contains(Effects::ORDERED)),
        };
        cx.count_many("licm.hoisted", survey.hoist(func, cx.module));
        survey.find_promotions(func, &mut promotions);
    }
    cx.count_many("licm.promoted", promotions.len() as u64);
    promote(func, cx, promotions);
    Ok(())
}

/// Whether `place` is inside a variable of the module, as aligned as `mem` says.
fn is_always_readable(module: &Module, place: &Place, mem: &MemInfo) -> bool {
    let Some((Base::Symbol(symbol), offset @ 0..)) = place.start else { return false };
    let data = module.symbol(symbol);
    let is_there = data.is_defined() && !data.linkage.is_replaceable() && data.thread_local.is_none();
    let is_aligned = mem.align_log2 <= data.align_log2.min(offset.trailing_zeros() as u8);
    is_there && is_aligned && offset as u64 + u64::from(mem.ty.bytes()) <= data.size
}

impl Survey<'_> {
    fn is_invariant(&self, func: &Function, value: Value) -> bool {
        func.def_block(value).is_none_or(|home| !self.loops.contains(self.current, home))
    }

    fn precedes_latches(&self, block: Block) -> bool {
        self.latches.iter().all(|&latch| self.dominators.dominates(block, latch))
    }

    /// Whether all of `block` runs in the first iteration.
    fn is_certain(&self, func: &Function, block: Block) -> bool {
        self.is_quiet
            && self.precedes_latches(block)
            && self.exits.iter().all(|&edge| self.dominators.dominates(block, func.edge_source(edge)))
    }

    fn hoist(&self, func: &mut Function, module: &Module) -> u64 {
        let (mut hoisted, is_small) = (0, self.loops.blocks(self.current).len() <= MAX_BLOCKS_TO_SPECULATE);
        for &block in self.loops.own_blocks(self.current) {
            if !is_small && !self.precedes_latches(block) {
                continue;
            }
            let mut is_certain = block == self.loops.header(self.current) || self.is_certain(func, block);
            let mut next = func.first_inst(block);
            while let Some(inst) = next {
                next = func.next_inst(inst);
                is_certain &= !func.effects(inst).contains(Effects::ORDERED);
                if func.args(inst).all(|arg| self.is_invariant(func, arg))
                    && self.can_move(func, module, inst, is_certain)
                {
                    func.move_inst(inst, Position::Before(func.terminator(self.preheader)));
                    hoisted += 1;
                }
            }
        }
        hoisted
    }

    fn can_move(&self, func: &Function, module: &Module, inst: Inst, is_certain: bool) -> bool {
        let Some((mem, place)) =
            plain(func, inst, Op::Load).and_then(|mem| Some((mem, Place::of(func, inst)?)))
        else {
            return is_speculable(func, inst) || is_certain && is_pure(func, inst);
        };
        let is_unwritten = |accesses: &Vec<(Inst, Region)>| {
            !accesses.iter().any(|access| self.aliases.touches(&access.1, &place))
        };
        (is_certain || is_always_readable(module, &place, &mem))
            && (self.aliases.is_constant(&place) || self.accesses.as_ref().is_some_and(is_unwritten))
    }

    fn find_promotions(&self, func: &Function, promotions: &mut Vec<Promotion>) {
        let can_leave =
            !self.exits.is_empty() && self.exits.iter().all(|&edge| func.edge_kind(edge) == EdgeKind::Direct);
        let Some(accesses) = self.accesses.as_ref().filter(|_| self.is_quiet && can_leave) else { return };
        let inside =
            || accesses.iter().map(|access| access.0).filter(|&inst| func.block_of(inst) != self.preheader);
        let first = promotions.len();
        for store in inside() {
            let (Some(mem), Some(place)) = (plain(func, store, Op::Store), Place::of(func, store)) else {
                continue;
            };
            let address = func.arg(store, 0);
            if promotions.len() == first + MAX_PROMOTED
                || !self.is_invariant(func, address)
                || !self.is_certain(func, func.block_of(store))
                || promotions[first..].iter().any(|done| done.accesses.contains(&store))
            {
                continue;
            }
            let touches = |&inst: &Inst| {
                self.aliases.may_read(func, inst, &place) || self.aliases.may_write(func, inst, &place)
            };
            let accesses: Vec<Inst> = inside().filter(touches).collect();
            let is_alike = |&inst: &Inst| {
                let own = plain(func, inst, Op::Load).or_else(|| plain(func, inst, Op::Store));
                own.is_some_and(|own| (own.ty, own.tag, own.space) == (mem.ty, mem.tag, mem.space))
                    && func.arg(inst, 0) == address
            };
            if accesses.contains(&store) && accesses.iter().all(is_alike) {
                promotions.push(Promotion {
                    address,
                    mem,
                    preheader: self.preheader,
                    accesses,
                    exits: self.exits.clone(),
                });
            }
        }
    }
}

fn promote(func: &mut Function, cx: &mut Context<'_>, promotions: Vec<Promotion>) {
    if promotions.is_empty() {
        return;
    }
    let mut ways_out = IndexMap::<Edge, Block>::default();
    for &edge in promotions.iter().flat_map(|promotion| &promotion.exits) {
        ways_out.entry(edge).or_insert_with(|| func.split_edge(edge));
    }
    let mut ssa = Ssa::new(func, cx.analyses.dominators(func));
    for Promotion { address, mem, preheader, mut accesses, exits } in promotions {
        // The store that sets the variable, and the loads that read it last, go with the others.
        let mut build = func.before(func.terminator(preheader));
        let initial = build.load(address, mem);
        accesses.push(build.store(address, initial, mem));
        for edge in exits {
            let mut build = func.before(func.terminator(ways_out[&edge]));
            let last = build.load(address, mem);
            build.store(address, last, mem);
            accesses.extend(func.def_inst(last));
        }
        crate::promote::promote(&mut ssa, func, mem.ty, &accesses);
    }
}
