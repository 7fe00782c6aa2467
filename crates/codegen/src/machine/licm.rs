//! Hoists machine instructions that compute the same in every iteration out of their loop.
//!
//! Needs and keeps: machine SSA. Gives every loop a preheader.
//! Method: loops innermost first. An instruction goes if it runs more often than the loop is entered
//! and its result finds a register: one that its own inputs free, or one that the loop does not need.
//! The target's latency hooks shift that balance. Constants always go, since the allocator makes them
//! again where it has no room.

use defuse_mir::analysis::{Frequencies, Loop, Loops};
use defuse_mir::entity::{EntityRef, SecondaryMap};
use defuse_mir::{Block, Effects, Function, HashMap, Inst, Position, Result, UnitSet, Value};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

use super::{computes_the_same, fingerprint, is_cheap, is_pure, replace_with_twin, touches_condition};
use crate::preheader::make_preheaders;

/// Loop-invariant code motion on machine instructions.
pub const MACHINE_LICM: Pass =
    Pass::optional("machine-licm", "hoists invariant machine instructions out of loops", run);

/// The registers of a bank that are taken to hold a loop's short-lived values.
const TEMPORARIES: i32 = 3;
/// The registers that an instruction of low latency must leave free besides.
const LOW_LATENCY_MARGIN: i32 = 1;
/// How many loops an instruction leaves at most, which keeps deep nests linear.
const MAX_HOISTS: u8 = 4;

struct Hoister<'a> {
    loops: &'a Loops,
    frequencies: &'a Frequencies,
    /// For each value, how many instructions can take it in any register.
    free_uses: Vec<u32>,
    /// For each value from outside, the last loop that used it and how often.
    uses_inside: SecondaryMap<Value, (Option<Loop>, u32)>,
    hoists: SecondaryMap<Inst, u8>,
    /// For each loop and bank, the units that its inner loops need.
    inner_pressure: SecondaryMap<Loop, SmallVec<[i32; 4]>>,
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    if context.analyses.loops(func).iter().len() == 0 {
        return Ok(());
    }
    make_preheaders(func, context);
    let (loops, frequencies) = (context.analyses.loops(func), context.analyses.frequencies(func));
    let mut free_uses = vec![0; func.value_count()];
    for inst in func.blocks().filter(|&block| loops.depth(block) != 0).flat_map(|block| func.insts(block)) {
        let is_free = |input: &&defuse_mir::Operand| input.as_reg().is_none() && input.tied_to().is_none();
        func.uses(inst)
            .iter()
            .filter(is_free)
            .filter_map(|input| input.as_value())
            .for_each(|value| free_uses[value.index()] += 1);
    }
    let (uses_inside, hoists, inner_pressure) = Default::default();
    let mut hoister =
        Hoister { loops: &loops, frequencies: &frequencies, free_uses, uses_inside, hoists, inner_pressure };
    for current in loops.iter() {
        if let Some(preheader) = crate::preheader::preheader(func, &loops, current) {
            hoister.hoist_from(func, context, current, preheader);
        }
    }
    Ok(())
}

/// The bank of `value`, and the units that it takes there.
fn weight(func: &Function, value: Value) -> (usize, i32) {
    let class = func.machine.class(func.class(value).expect("a selected value has a class"));
    (class.bank.0.into(), class.units.into())
}

impl Hoister<'_> {
    fn is_outside(&self, func: &Function, current: Loop, value: Value) -> bool {
        func.def_block(value).is_some_and(|block| !self.loops.contains(current, block))
    }

    /// For each bank, the units that `current` has, and those of them that it needs.
    fn pressure(&mut self, func: &Function, context: &Context<'_>, current: Loop) -> [SmallVec<[i32; 4]>; 2] {
        let header = self.loops.header(current);
        let mut usable = context.subtarget.registers(func).allocatable;
        let mut needed: SmallVec<[i32; 4]> = smallvec::smallvec![TEMPORARIES; func.machine.banks.len()];
        let mut add = |value| {
            let (bank, units) = weight(func, value);
            needed[bank] += units;
        };
        func.params(header).iter().for_each(|&param| add(param));
        for &block in self.loops.own_blocks(current) {
            let is_hot = self.frequencies.block(block) * 4.0 >= self.frequencies.block(header);
            for inst in func.insts(block) {
                usable -= func.clobbers(inst).copied().filter(|_| is_hot).unwrap_or(UnitSet::EMPTY);
                for arg in func.args(inst) {
                    if self.is_outside(func, current, arg) {
                        if self.uses_inside[arg].0 != Some(current) {
                            self.uses_inside[arg] = (Some(current), 0);
                            add(arg);
                        }
                        self.uses_inside[arg].1 += 1;
                    }
                }
            }
        }
        needed
            .iter_mut()
            .zip(&self.inner_pressure[current])
            .for_each(|(own, inner)| *own = (*own).max(*inner));
        [
            func.machine
                .banks
                .iter()
                .map(|bank| (usable & UnitSet::EMPTY.with(bank.units.clone())).len() as i32)
                .collect(),
            needed,
        ]
    }

    fn hoist_from(
        &mut self,
        func: &mut Function,
        context: &mut Context<'_>,
        current: Loop,
        preheader: Block,
    ) {
        let (peephole, timing) = (context.subtarget.peephole(), context.subtarget.schedule());
        let [available, mut needed] = self.pressure(func, context, current);
        let mut hoisted = HashMap::<u64, Inst>::default();
        for &block in self.loops.own_blocks(current) {
            let is_hotter = self.frequencies.block(block) > 1.5 * self.frequencies.block(preheader);
            let mut next = func.first_inst(block).filter(|_| is_hotter);
            while let Some(inst) = next {
                next = func.next_inst(inst);
                let is_invariant = func.args(inst).all(|arg| self.is_outside(func, current, arg))
                    && func.defs(inst).len() == 1
                    && is_pure(func, inst)
                    && !func.effects(inst).contains(Effects::MAY_TRAP)
                    && !touches_condition(func, inst);
                if !is_invariant || self.hoists[inst] == MAX_HOISTS {
                    continue;
                }
                let (result, key) = (func.result(inst), fingerprint(func, inst));
                // A constant for a fixed register or an edge would only turn into a copy.
                if is_cheap(func, inst)
                    && self.free_uses[result.index()] == 0
                    && peephole.recompute_cost(func, inst) == 1
                {
                    continue;
                }
                if let Some(&twin) = hoisted.get(&key).filter(|&&twin| computes_the_same(func, twin, inst)) {
                    self.free_uses[func.result(twin).index()] += self.free_uses[result.index()];
                    replace_with_twin(func, inst, twin);
                    context.count("machine-licm.merged");
                    continue;
                }
                let (bank, units) = weight(func, result);
                let is_last_use = |arg: &Value| {
                    self.uses_inside[*arg] == (Some(current), 1) && weight(func, *arg).0 == bank
                };
                let growth =
                    units - func.args(inst).filter(is_last_use).map(|arg| weight(func, arg).1).sum::<i32>();
                let margin = if timing.has_low_latency(func, inst) { LOW_LATENCY_MARGIN } else { 0 };
                if !is_cheap(func, inst) {
                    if growth > 0
                        && needed[bank] + growth + margin > available[bank]
                        && !timing.has_high_latency(func, inst)
                    {
                        log::debug!(
                            "{inst} stays in {current}, which needs {} of {} units",
                            needed[bank],
                            available[bank]
                        );
                        context.count("machine-licm.kept-for-pressure");
                        continue;
                    }
                    needed[bank] += growth;
                    self.uses_inside[result] = (Some(current), func.use_count(result));
                }
                func.args(inst)
                    .for_each(|arg| self.uses_inside[arg].1 = self.uses_inside[arg].1.saturating_sub(1));
                func.move_inst(inst, Position::Before(func.terminator(preheader)));
                func.forget_origin(inst);
                hoisted.insert(key, inst);
                self.hoists[inst] += 1;
                log::debug!("{inst} is hoisted from {block} to {preheader}");
                context.count("machine-licm.hoisted");
            }
        }
        if let Some(parent) = self.loops.parent(current) {
            let outer = &mut self.inner_pressure[parent];
            outer.resize(needed.len(), 0);
            outer.iter_mut().zip(needed).for_each(|(outer, own)| *outer = own.max(*outer));
        }
    }
}
