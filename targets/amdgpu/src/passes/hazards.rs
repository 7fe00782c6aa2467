//! Adds the wait states that the hardware does not keep by itself.
//!
//! Needs and keeps: an allocated function of real instructions, in its final order.
//! Method: a walk in layout order keeps the recent events that a later instruction may be too close to.
//! It is repeated while a backward branch brings a new event, each of which lasts only a few instructions.

use std::ops::Range;

use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Function, Inst, Op, Operand, Result};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

use crate::abi::is_kernel;
use crate::insts::Encoding;
use crate::insts::Opcode::{self, *};
use crate::operands::{Field, Mods};
use crate::regs::{FIRST_VECTOR, M0, vector_units};

pub(crate) const PAD_HAZARDS: Pass =
    Pass::required("amdgpu-pad-hazards", "adds the wait states between dependent instructions", run);

/// The most wait states of one `s_nop`.
const LONGEST_NOP: u8 = 8;
/// The units of an event that ends its run of memory instructions.
const ALL: Range<usize> = 0..usize::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The vector unit wrote a scalar register.
    ScalarWrite,
    VectorWrite,
    Transcendental,
    /// It wrote a byte or a half of a register.
    PartialWrite,
    /// A store of more than 64 bits is still reading its data.
    StoreData,
    SetM0,
    Matrix(Opcode),
    /// A run of scalar, or of vector, memory instructions has read the register. After a page fault the
    /// whole run is repeated, so no member may overwrite it.
    Clause(Encoding),
}

impl Kind {
    /// The most wait states that anything needs after it.
    fn reach(self) -> u8 {
        match self {
            Kind::ScalarWrite => 5,
            Kind::VectorWrite | Kind::StoreData => 2,
            Kind::Matrix(opcode) if opcode.row().sources.ends_with('4') => 11,
            Kind::Matrix(_) => 19,
            _ => 1,
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Event {
    kind: Kind,
    units: Range<usize>,
    /// The wait states since.
    age: u8,
}

type Events = SmallVec<[Event; 8]>;

fn units_of<'a>(func: &'a Function, operands: &'a [Operand]) -> impl Iterator<Item = Range<usize>> + 'a {
    operands.iter().filter_map(|operand| operand.as_reg()).map(|reg| func.machine.units(reg))
}

fn names(func: &Function, operands: &[Operand], event: &Event) -> bool {
    units_of(func, operands).any(|units| units.start < event.units.end && event.units.start < units.end)
}

/// The wait states that `inst` needs after `event`.
fn distance(func: &Function, inst: Inst, opcode: Opcode, event: &Event) -> u8 {
    let (uses, encoding) = (func.uses(inst), opcode.encoding());
    let (reads, writes) = (names(func, uses, event), names(func, func.defs(inst), event));
    let is_vector_unit = opcode.is_vector_alu() || opcode == VMovDpp || encoding == Encoding::Mfma;
    match event.kind {
        // All else that comes before a call or a return has settled when the other function starts.
        Kind::Clause(_) | Kind::VectorWrite if matches!(opcode, Call | Return) => 0,
        kind if matches!(opcode, Call | Return) => kind.reach() - 1,
        Kind::Clause(own) => {
            (own == encoding && (writes || event.units == ALL || overwrites_own_input(func, inst))).into()
        }
        _ if !reads && !writes => 0,
        Kind::Matrix(earlier)
            if earlier == opcode
                && !names(func, &uses[..2], event)
                && units_of(func, func.defs(inst)).eq([event.units.clone()]) =>
        {
            2
        }
        kind @ Kind::Matrix(_) => kind.reach(),
        Kind::StoreData => u8::from(writes) << u8::from(is_vector_unit),
        Kind::PartialWrite => is_vector_unit.into(),
        _ if !reads => 0,
        Kind::ScalarWrite if encoding == Encoding::Flat => 5,
        Kind::ScalarWrite if matches!(opcode, VReadlaneB32 | VWritelaneB32 | VDivFmasF32 | VDivFmasF64) => 4,
        Kind::ScalarWrite => 2 * u8::from(is_vector_unit),
        Kind::VectorWrite if opcode == VMovDpp || encoding == Encoding::Mfma => 2,
        Kind::VectorWrite => matches!(opcode, VReadlaneB32 | VReadfirstlaneB32).into(),
        Kind::Transcendental => (is_vector_unit && !opcode.is_transcendental()).into(),
        Kind::SetM0 => 1,
    }
}

/// What another function may have done just before it passed control here.
fn foreign_write() -> Event {
    Event { kind: Kind::VectorWrite, units: vector_units(0..256), age: 1 }
}

fn overwrites_own_input(func: &Function, inst: Inst) -> bool {
    units_of(func, func.defs(inst))
        .any(|units| names(func, func.uses(inst), &Event { kind: Kind::SetM0, units, age: 0 }))
}

fn pass_time(events: &mut Events, states: u8) {
    events.retain(|event| {
        event.age += states;
        event.age < event.kind.reach()
    });
}

fn note(func: &Function, inst: Inst, opcode: Opcode, events: &mut Events) {
    let (encoding, uses) = (opcode.encoding(), func.uses(inst));
    let mut read = SmallVec::<[Range<usize>; 8]>::new();
    for event in events.iter().filter(|event| event.kind == Kind::Clause(encoding)) {
        read.push(event.units.clone());
    }
    pass_time(events, if opcode == SNop { crate::insts::immediate(func, inst, 0) as u8 % 16 + 1 } else { 1 });
    events.extend((opcode == Call).then(foreign_write));
    let mut add = |kind, units| events.push(Event { kind, units, age: 0 });
    if matches!(encoding, Encoding::Smem | Encoding::Flat) {
        for units in units_of(func, uses) {
            read.extend((!read.contains(&units)).then_some(units));
        }
        // A member that overwrites its own input must stay alone.
        read.extend(overwrites_own_input(func, inst).then_some(ALL));
        read.into_iter().for_each(|units| add(Kind::Clause(encoding), units));
        units_of(func, uses.get(4..).unwrap_or_default())
            .filter(|data| data.len() > 2)
            .for_each(|data| add(Kind::StoreData, data));
    }
    for units in units_of(func, func.defs(inst)) {
        match opcode {
            _ if encoding == Encoding::Mfma => add(Kind::Matrix(opcode), units),
            SMovB32 if func.defs(inst)[0].as_reg() == Some(M0) => add(Kind::SetM0, units),
            VMovDpp => add(Kind::VectorWrite, units),
            _ if !opcode.is_vector_alu() => {}
            _ if units.start < FIRST_VECTOR => add(Kind::ScalarWrite, units),
            _ => {
                let is_partial = Mods::of(opcode, uses).field(2) != Field::WHOLE;
                let kinds = [
                    Some(Kind::VectorWrite),
                    opcode.is_transcendental().then_some(Kind::Transcendental),
                    is_partial.then_some(Kind::PartialWrite),
                ];
                kinds.into_iter().flatten().for_each(|kind| add(kind, units.clone()));
            }
        }
    }
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let blocks: Vec<Block> = func.blocks().collect();
    let mut entering = SecondaryMap::<Block, Events>::new();
    entering[func.entry()].extend((!is_kernel(func)).then(foreign_write));
    let mut is_done = SecondaryMap::<Block, bool>::new();
    loop {
        let mut brings_news = false;
        for &block in &blocks {
            is_done[block] = true;
            let mut events = entering[block].clone();
            let mut next = func.first_inst(block);
            while let Some(inst) = next {
                next = func.next_inst(inst);
                // A jump may become nothing.
                let Some(opcode) =
                    Opcode::of(func, inst).filter(|&opcode| opcode != Launch && func.op(inst) != Op::Jump)
                else {
                    continue;
                };
                let mut missing = events
                    .iter()
                    .map(|event| distance(func, inst, opcode, event).saturating_sub(event.age))
                    .max()
                    .unwrap_or(0);
                if missing != 0 {
                    pass_time(&mut events, missing);
                }
                while missing != 0 {
                    let states = missing.min(LONGEST_NOP);
                    func.before(inst).emit(SNop, &[], &[i32::from(states - 1).into()]);
                    context.count("amdgpu-pad-hazards.no-ops");
                    missing -= states;
                }
                note(func, inst, opcode, &mut events);
            }
            for target in func.successor_blocks(block) {
                for event in &events {
                    if !entering[target].iter().any(|known| {
                        (known.kind, &known.units) == (event.kind, &event.units) && known.age <= event.age
                    }) {
                        entering[target].push(event.clone());
                        brings_news |= is_done[target];
                    }
                }
            }
        }
        if !brings_news {
            return Ok(());
        }
        is_done.clear();
    }
}
