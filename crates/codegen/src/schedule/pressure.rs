//! How many registers a run of machine SSA needs, as its instructions are placed from the last upwards.
//!
//! Only the values that the run reads or defines are counted. One that has a use elsewhere is taken to
//! outlive the run, which spares a liveness analysis and is the same error for every order.

use std::ops::Range;

use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Function, Inst, Value};
use smallvec::SmallVec;

/// A number of register units for each bank.
pub(super) type Units = SmallVec<[i32; 4]>;

#[derive(Clone, Copy, Debug)]
struct Tracked {
    value: Value,
    bank: u8,
    units: u8,
    /// Where it is among `Pressure::operands` as a result, if the run defines it.
    result_at: Option<usize>,
    /// Its uses in the run.
    uses: u32,
    is_live_out: bool,
    is_live: bool,
}

#[derive(Debug, Default)]
pub(super) struct Pressure {
    tracked: Vec<Tracked>,
    /// For each value, where it is in `tracked` if it is there.
    places: SecondaryMap<Value, u32>,
    /// Places in `tracked`, and for each node those of its results and of its distinct inputs.
    operands: Vec<u32>,
    nodes: Vec<[Range<usize>; 2]>,
    /// The most units of one value.
    pub(super) widest: i32,
    /// The units that are live above the nodes placed so far.
    pub(super) live: Units,
    /// The most that were live at once so far.
    pub(super) peak: Units,
}

impl Pressure {
    /// Prepares for the nodes `insts`. `is_invariant` tells the values that the next iteration reads again.
    pub(super) fn build(&mut self, func: &Function, insts: &[Inst], is_invariant: impl Fn(Value) -> bool) {
        self.tracked.clear();
        self.operands.clear();
        self.nodes.clear();
        for &inst in insts {
            let start = self.operands.len();
            for result in func.results(inst) {
                let Some(place) = self.track(func, result) else { continue };
                self.tracked[place as usize].result_at = Some(self.operands.len());
                self.operands.push(place);
            }
            let middle = self.operands.len();
            for arg in func.args(inst) {
                let Some(place) = self.track(func, arg) else { continue };
                self.tracked[place as usize].uses += 1;
                if !self.operands[middle..].iter().rev().take(8).any(|&seen| seen == place) {
                    self.operands.push(place);
                }
            }
            self.nodes.push([start..middle, middle..self.operands.len()]);
        }
        for tracked in &mut self.tracked {
            tracked.is_live_out = func.use_count(tracked.value) > tracked.uses || is_invariant(tracked.value);
        }
        self.widest = self.tracked.iter().map(|tracked| tracked.units.into()).max().unwrap_or(0);
        self.live.resize(func.machine.banks.len(), 0);
    }

    fn track(&mut self, func: &Function, value: Value) -> Option<u32> {
        let place = self.places[value];
        if self.tracked.get(place as usize).is_some_and(|tracked| tracked.value == value) {
            return Some(place);
        }
        let class = func.class(value).filter(|&class| !func.machine.bank_of(class).is_single)?;
        let (bank, units) = (func.machine.class(class).bank.0, func.machine.class(class).units as u8);
        self.places[value] = self.tracked.len() as u32;
        self.tracked.push(Tracked {
            value,
            bank,
            units,
            result_at: None,
            uses: 0,
            is_live_out: false,
            is_live: false,
        });
        Some(self.places[value])
    }

    /// Goes to the end of the run.
    pub(super) fn restart(&mut self) {
        self.live.fill(0);
        for tracked in &mut self.tracked {
            tracked.is_live = tracked.is_live_out;
            self.live[usize::from(tracked.bank)] += i32::from(tracked.is_live) * i32::from(tracked.units);
        }
        self.peak.clone_from(&self.live);
    }

    /// What placing `nodes` together would add to the live units of each bank, value by value.
    #[inline]
    pub(super) fn changes(&self, nodes: Range<usize>) -> impl Iterator<Item = (usize, i32)> + '_ {
        let operands = self.nodes[nodes.start][0].start..self.nodes[nodes.end - 1][1].end;
        operands.clone().filter_map(move |at| {
            let tracked = &self.tracked[self.operands[at] as usize];
            let (bank, units) = (tracked.bank.into(), i32::from(tracked.units));
            match tracked.result_at {
                Some(result) if result == at => tracked.is_live.then_some((bank, -units)),
                Some(result) if operands.contains(&result) => None,
                _ => (!tracked.is_live).then_some((bank, units)),
            }
        })
    }

    /// Places `node` above the others.
    #[inline]
    pub(super) fn place(&mut self, node: usize) {
        let ([results, inputs], live, peak) = (&self.nodes[node], &mut self.live[..], &mut self.peak[..]);
        for at in results.start..inputs.end {
            let (tracked, is_result) = (&mut self.tracked[self.operands[at] as usize], at < results.end);
            if tracked.is_live == is_result {
                let (bank, units) = (usize::from(tracked.bank), i32::from(tracked.units));
                tracked.is_live = !is_result;
                live[bank] += if is_result { -units } else { units };
                peak[bank] = peak[bank].max(live[bank]);
            }
        }
    }
}
