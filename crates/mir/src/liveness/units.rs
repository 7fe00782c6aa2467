//! The liveness of physical registers, unit by unit, which makes partial definitions exact.

use cranelift_entity::EntityRef;

use crate::analysis::Cfg;
use crate::{Block, Effects, Function, Inst, UnitSet};

/// The register units that are live at the ends of each block of an allocated function.
///
/// A unit is live if some path reads it before writing it. A predicated write ends nothing, since it
/// reads its "otherwise" input. Like every analysis this is a snapshot.
#[derive(Clone, Debug)]
pub struct LiveUnits {
    live_in: Vec<UnitSet>,
    live_out: Vec<UnitSet>,
    reserved: UnitSet,
    read_by_returns: UnitSet,
}

impl LiveUnits {
    /// Analyses `func`. The `reserved` units are live everywhere. Instructions that leave the function
    /// also read `read_by_returns`: the callee-saved units, once the epilogues restore them.
    pub fn new(func: &Function, cfg: &Cfg, reserved: UnitSet, read_by_returns: UnitSet) -> LiveUnits {
        let blank = vec![reserved; func.block_count()];
        let mut live = LiveUnits { live_in: blank.clone(), live_out: blank, reserved, read_by_returns };
        // What each block lets through; `live_in` starts as what it reads first.
        let mut passed = vec![UnitSet::EMPTY.with(0..UnitSet::CAPACITY); func.block_count()];
        for &block in cfg.order() {
            let mut read = reserved;
            for inst in func.insts_rev(block) {
                remove_written(func, inst, &mut passed[block.index()]);
                live.step_back(func, inst, &mut read);
            }
            live.live_in[block.index()] = read;
        }
        let mut work = cfg.order().to_vec();
        let mut is_queued = vec![true; func.block_count()];
        while let Some(block) = work.pop() {
            is_queued[block.index()] = false;
            let live_in = live.live_in[block.index()];
            for source in cfg.predecessors(func, block) {
                let at = source.index();
                live.live_out[at] |= live_in;
                let grown = live.live_in[at] | (live_in & passed[at]);
                if std::mem::replace(&mut live.live_in[at], grown) != grown
                    && !std::mem::replace(&mut is_queued[at], true)
                {
                    work.push(source);
                }
            }
        }
        live
    }

    /// The units that are live before the first instruction of `block`.
    #[inline]
    pub fn live_in(&self, block: Block) -> UnitSet {
        self.live_in[block.index()]
    }

    /// The units that are live after the terminator of `block`.
    #[inline]
    pub fn live_out(&self, block: Block) -> UnitSet {
        self.live_out[block.index()]
    }

    /// The units that are live everywhere.
    #[inline]
    pub fn reserved(&self) -> UnitSet {
        self.reserved
    }

    /// The units whose contents `inst` is the last to read, given those that are `live` after it.
    pub fn killed(&self, func: &Function, inst: Inst, live: &UnitSet) -> UnitSet {
        let mut units = UnitSet::EMPTY;
        add_read(func, inst, &mut units);
        units - (*live - written_units(func, inst)) - self.reserved
    }

    /// The units of the results of `inst` that nothing reads, given those that are `live` after it.
    pub fn dead(&self, func: &Function, inst: Inst, live: &UnitSet) -> UnitSet {
        let regs = func.defs(inst).iter().filter_map(|def| def.as_reg());
        regs.fold(UnitSet::EMPTY, |units, reg| units.with(func.machine.units(reg))) - *live - self.reserved
    }

    /// Turns `live`, the units that are live after `inst`, into those before it.
    #[inline]
    pub fn step_back(&self, func: &Function, inst: Inst, live: &mut UnitSet) {
        remove_written(func, inst, live);
        add_read(func, inst, live);
        *live |= self.reserved;
        if func.next_inst(inst).is_none() && func.effects(inst).contains(Effects::RETURN) {
            *live |= self.read_by_returns;
        }
    }
}

/// The units that `inst` defines or clobbers.
pub(super) fn written_units(func: &Function, inst: Inst) -> UnitSet {
    let regs = func.defs(inst).iter().filter_map(|def| def.as_reg());
    regs.fold(func.clobbers(inst).copied().unwrap_or_default(), |units, reg| {
        units.with(func.machine.units(reg))
    })
}

#[inline]
fn add_read(func: &Function, inst: Inst, units: &mut UnitSet) {
    func.uses(inst)
        .iter()
        .filter_map(|input| input.as_reg())
        .for_each(|reg| units.insert(func.machine.units(reg)));
}

#[inline]
fn remove_written(func: &Function, inst: Inst, units: &mut UnitSet) {
    func.defs(inst)
        .iter()
        .filter_map(|def| def.as_reg())
        .for_each(|reg| units.remove(func.machine.units(reg)));
    if let Some(&clobbers) = func.clobbers(inst) {
        *units -= clobbers;
    }
}
