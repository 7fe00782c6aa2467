//! Waits for each load before its register is read or written.
//!
//! Needs and keeps: an allocated function of real instructions, in its final order.
//! Method: one walk in layout order keeps the loads in flight, each with the number of later accesses
//! in its queue. Queues that finish in order need only wait until that many are left. Nothing stays in
//! flight across a backward branch, a call or a return.

use std::ops::Range;

use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Effects, Function, Inst, MemFlags, Operand, Result};
use defuse_target::{Context, Pass};

use crate::insts::{Encoding, Opcode, Segment, immediate};

pub(crate) const INSERT_WAITS: Pass =
    Pass::required("amdgpu-insert-waits", "waits for loads before their registers are used", run);

/// The operand of `s_waitcnt` that leaves no access unfinished.
pub(crate) const EVERYTHING: i32 = 0x70;

/// The counters of vector memory, and of the local data share and scalar memory.
const VECTOR: usize = 0;
const SHARED: usize = 1;
/// For each counter, how many accesses may stay unfinished.
type Counts = [u8; 2];
const NO_WAIT: Counts = [63, 15];

fn encode(counts: Counts) -> i32 {
    let [vector, shared] = counts.map(i32::from);
    vector & 15 | vector >> 4 << 14 | shared << 8 | EVERYTHING
}

pub(crate) fn decode(bits: i32) -> Counts {
    [(bits & 15 | (bits >> 14 & 3) << 4) as u8, (bits >> 8 & 15) as u8]
}

#[derive(Clone, PartialEq, Eq)]
struct Pending {
    units: Range<usize>,
    counter: usize,
    /// The later accesses that finish after it, if its queue keeps order.
    later: Option<u8>,
    /// Whether it is a scalar load of memory that the kernel may go on to store to.
    may_be_overtaken: bool,
}

#[derive(Clone, Default)]
struct State {
    loads: Vec<Pending>,
    /// For each counter, whether it may not be zero.
    is_busy: [bool; 2],
}

impl State {
    fn absorb(&mut self, other: &State) {
        for theirs in &other.loads {
            match self
                .loads
                .iter_mut()
                .find(|own| (&own.units, own.counter) == (&theirs.units, theirs.counter))
            {
                Some(own) => {
                    (own.later, own.may_be_overtaken) =
                        (own.later.min(theirs.later), own.may_be_overtaken || theirs.may_be_overtaken)
                }
                None => self.loads.push(theirs.clone()),
            }
        }
        self.is_busy = [VECTOR, SHARED].map(|counter| self.is_busy[counter] || other.is_busy[counter]);
    }

    /// What it takes for every load that `is_needed` to be complete.
    fn counts_for(&self, is_needed: impl Fn(&Pending) -> bool) -> Counts {
        let mut counts = NO_WAIT;
        for load in self.loads.iter().filter(|load| is_needed(load)) {
            counts[load.counter] =
                counts[load.counter].min(load.later.unwrap_or(0)).min(NO_WAIT[load.counter] - 1);
        }
        counts
    }

    fn wait(&mut self, counts: Counts) {
        self.loads.retain(|load| {
            counts[load.counter] == NO_WAIT[load.counter] || load.later.unwrap_or(0) < counts[load.counter]
        });
        self.is_busy = [VECTOR, SHARED].map(|counter| self.is_busy[counter] && counts[counter] != 0);
    }

    fn issue(&mut self, func: &Function, inst: Inst, opcode: Opcode) {
        let queues: &[(usize, bool)] = match opcode.encoding() {
            Encoding::Flat if Segment::of(immediate(func, inst, 3)) == Segment::Flat => {
                &[(VECTOR, false), (SHARED, false)]
            }
            Encoding::Flat => &[(VECTOR, true)],
            Encoding::Ds => &[(SHARED, true)],
            Encoding::Smem => &[(SHARED, false)],
            Encoding::Cache => &[(VECTOR, false)],
            _ if opcode == Opcode::Call => return self.is_busy = [true; 2],
            _ => return,
        };
        let may_be_overtaken = opcode.encoding() == Encoding::Smem
            && func.mem_info(inst).is_some_and(|mem| mem.flags.contains(MemFlags::UNCLOBBERED));
        for &(counter, keeps_order) in queues {
            for load in self.loads.iter_mut().filter(|load| load.counter == counter) {
                // A flat access finishes out of turn, so after one only zero says anything.
                load.later = load
                    .later
                    .filter(|_| queues.len() == 1)
                    .map(|later| later.saturating_add(keeps_order.into()));
            }
            self.is_busy[counter] = true;
            let written =
                func.defs(inst).iter().filter_map(|def| def.as_reg()).map(|reg| func.machine.units(reg));
            self.loads.extend(written.map(|units| Pending {
                units,
                counter,
                later: keeps_order.then_some(0),
                may_be_overtaken,
            }));
        }
    }
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let mut entering = SecondaryMap::<Block, State>::new();
    let mut is_done = SecondaryMap::<Block, bool>::new();
    entering[func.entry()].is_busy = [!crate::abi::is_kernel(func); 2];
    for block in func.blocks().collect::<Vec<_>>() {
        let mut state = std::mem::take(&mut entering[block]);
        if func.predecessors(block).any(|edge| !is_done[func.edge_source(edge)]) {
            state.is_busy = [true; 2];
        }
        is_done[block] = true;
        let goes_back = func.successor_blocks(block).any(|next| is_done[next]);
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            let opcode = Opcode::of(func, inst);
            let leaves = matches!(opcode, Some(Opcode::Call | Opcode::Return)) || next.is_none() && goes_back;
            let mut counts = if state.loads.is_empty() {
                NO_WAIT
            } else {
                state.counts_for(|load| leaves || conflicts(func, inst, opcode, load))
            };
            if opcode == Some(Opcode::SWaitcnt) {
                let asked = decode(immediate(func, inst, 0));
                counts = [VECTOR, SHARED]
                    .map(|counter| if state.is_busy[counter] { asked[counter] } else { NO_WAIT[counter] });
            }
            if counts != NO_WAIT {
                state.wait(counts);
                match func
                    .prev_inst(inst)
                    .filter(|&before| Opcode::of(func, before) == Some(Opcode::SWaitcnt))
                {
                    Some(before) => {
                        let known = decode(immediate(func, before, 0));
                        func.set_input(
                            before,
                            0,
                            encode([VECTOR, SHARED].map(|counter| known[counter].min(counts[counter])))
                                .into(),
                        );
                    }
                    None => {
                        func.before(inst).emit(Opcode::SWaitcnt, &[], &[encode(counts).into()]);
                        context.count("amdgpu-insert-waits.waits");
                    }
                }
            }
            match opcode {
                Some(Opcode::SWaitcnt) => func.remove(inst),
                Some(opcode) => state.issue(func, inst, opcode),
                None => {}
            }
        }
        func.successor_blocks(block)
            .filter(|&next| !is_done[next])
            .for_each(|next| entering[next].absorb(&state));
    }
    Ok(())
}

fn conflicts(func: &Function, inst: Inst, opcode: Option<Opcode>, load: &Pending) -> bool {
    let Some(opcode) = opcode else { return false };
    let overlaps = |operand: &Operand| {
        operand
            .as_reg()
            .map(|reg| func.machine.units(reg))
            .is_some_and(|units| units.start < load.units.end && load.units.start < units.end)
    };
    // A release or a barrier lets another wave store there.
    let may_store = opcode.desc().effects.contains(Effects::WRITES) && opcode.encoding() != Encoding::Ds;
    func.operands(inst).iter().any(overlaps) || load.may_be_overtaken && may_store
}
