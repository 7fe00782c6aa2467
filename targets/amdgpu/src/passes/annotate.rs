//! Marks the global loads of a kernel that may go through the scalar cache, which sees no vector store.
//!
//! Needs and keeps: generic MIR.
//! Method: from each load, a walk of memory SSA over every path back to the launch. It passes barriers,
//! fences that only release, and writes elsewhere. Any acquire stops it, since another wave's stores
//! must be seen from then on. Selection makes a marked load scalar if its address is uniform.

use defuse_mir::{Function, HashSet, Inst, MemFlags, Module, Op, Result};
use defuse_opt::alias::Place;
use defuse_opt::memory_ssa::{AccessKind, MemorySsa};
use defuse_target::{Context, Pass};

use crate::abi::{GLOBAL, is_kernel};
use crate::intrinsics::Intrinsic;
use crate::uniformity::{Spread, Uniformity};

pub(crate) const ANNOTATE_UNIFORM: Pass = Pass::optional(
    "amdgpu-annotate-uniform",
    "finds the global loads that nothing in the kernel clobbers",
    run,
);

/// How many states of memory one walk looks at.
const BUDGET: usize = 128;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let is_candidate = |func: &Function, inst| {
        func.op(inst) == Op::Load
            && func.mem_info(inst).is_some_and(|mem| mem.space == GLOBAL && mem.is_simple())
    };
    if !is_kernel(func) || !func.all_insts().any(|inst| is_candidate(func, inst)) {
        return Ok(());
    }
    let uniformity = Uniformity::new(func, context.module, |_| None);
    let loads = func
        .all_insts()
        .filter(|&inst| is_candidate(func, inst) && uniformity.of(func.arg(inst, 0)) != Spread::Divergent);
    let loads: Vec<Inst> = loads.collect();
    if loads.is_empty() {
        return Ok(());
    }
    let memory = MemorySsa::new(func, context);
    for load in loads {
        if let Some(mut mem) =
            func.mem_info(load).copied().filter(|_| is_unclobbered(func, context.module, &memory, load))
        {
            mem.flags |= MemFlags::UNCLOBBERED;
            func.set_mem_info(load, mem);
            context.count("amdgpu-annotate-uniform.unclobbered");
        }
    }
    Ok(())
}

fn is_unclobbered(func: &Function, module: &Module, memory: &MemorySsa<'_>, load: Inst) -> bool {
    let Some((access, place)) = memory.access(load).zip(Place::of(func, load)) else { return false };
    // The walk crosses back edges, behind which the address may have been another.
    let is_invariant = func.def_block(func.arg(load, 0)).is_none_or(|block| block == func.entry());
    let place = if is_invariant { place } else { place.anywhere_in_object() };
    let clobbers = |inst| match func.mem_info(inst) {
        Some(mem) if mem.ordering.acquires() && !mem.flags.contains(MemFlags::SINGLE_THREAD) => true,
        _ if matches!(func.op(inst), Op::Fence | Op::Load) => false,
        _ if matches!(func.op(inst), Op::Store | Op::AtomicRmw | Op::CmpXchg) => Place::of(func, inst)
            .is_none_or(|written| memory.aliases().may_alias(&written.anywhere_in_object(), &place)),
        _ => Intrinsic::of(func, module, inst).is_none() && memory.aliases().may_write(func, inst, &place),
    };
    let (mut work, mut seen) = (vec![memory.previous(access)], HashSet::default());
    while let Some(state) = work.pop() {
        match memory.kind(state) {
            _ if !seen.insert(state) => {}
            _ if seen.len() > BUDGET => return memory.aliases().is_constant(&place),
            AccessKind::Def(inst) if clobbers(inst) => return memory.aliases().is_constant(&place),
            AccessKind::Def(_) => work.push(memory.previous(state)),
            AccessKind::Phi(block) => work.extend(memory.incoming(func, block).map(|(_, state)| state)),
            _ => {}
        }
    }
    true
}
