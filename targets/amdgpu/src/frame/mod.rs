//! Lays out scratch memory, saves what a callee must keep, and spells out the pseudo-instructions.
//!
//! Needs: an allocated function. Guarantees: only real instructions, calls, addresses and branches remain.
//!
//! From its base upwards, a frame holds the arguments that came on the stack, the locals and spills,
//! and the saved vector registers. A kernel's base is 0 and a function's is `s32`, which moves past the
//! frame only during a call. Scalar registers are spilled and saved in the lanes of vector ones.

mod exec;
mod lower;

use defuse_codegen::frame::{self, slot_of};
use defuse_mir::{Builder, Error, Function, IndexMap, Inst, Op, Operand, Reg, Result, UnitSet};
use defuse_target::Context;

use crate::Processor;
use crate::abi::{self, Input, Inputs, Segment};
use crate::insts::Opcode::{self, *};
use crate::operands::Mods;
use crate::regs::{self, CALLEE_SAVED, EXEC, FIRST_VECTOR, SP, TEMPORARY, is_vector, part, v};
use lower::Lowering;

/// The vector registers that the allocator leaves for spilled scalars, at least.
pub(crate) const LANE_REGISTERS: u32 = 4;
const LANES: usize = 64;

/// What a lane holds: a word of a spill slot, or a saved register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stored {
    Spill(defuse_mir::Slot, i64),
    Saved(Reg),
}

struct Lanes {
    first_register: usize,
    stored: IndexMap<Stored, ()>,
}

impl Lanes {
    fn transfer(&mut self, at: &mut Builder<'_>, what: Stored, scalar: Reg, is_load: bool) {
        let index = self.stored.insert_full(what, ()).0;
        let (register, lane) =
            (v((self.first_register + index / LANES).min(255) as u16), Operand::imm((index % LANES) as i32));
        let (opcode, to, from) =
            if is_load { (VReadlaneB32, scalar, register) } else { (VWritelaneB32, register, scalar) };
        at.emit(opcode, &[to.into()], &[from.into(), lane, Mods::NONE.into()]);
    }

    fn registers(&self) -> std::ops::Range<usize> {
        self.first_register..self.first_register + self.stored.len().div_ceil(LANES)
    }
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let (chip, is_kernel) = (context.subtarget_as::<Processor>().chip, abi::is_kernel(func));
    exec::lower(func);
    let (mut written, mut named, mut scalar_spills, mut has_calls) =
        (UnitSet::EMPTY, UnitSet::EMPTY, Vec::new(), false);
    for inst in func.all_insts() {
        written |= frame::written_units(func, inst);
        func.operands(inst)
            .iter()
            .filter_map(|operand| operand.as_reg())
            .for_each(|reg| named.insert(func.machine.units(reg)));
        has_calls |= Opcode::of(func, inst) == Some(Call);
        scalar_spills.extend(
            (matches!(func.op(inst), Op::Spill | Op::Reload) && !is_vector(func, func.operands(inst)[0]))
                .then_some(inst),
        );
    }
    let kept = if has_calls {
        40
    } else if is_kernel {
        1
    } else {
        32
    };
    let first_register = named
        .iter()
        .last()
        .and_then(|unit| unit.checked_sub(FIRST_VECTOR))
        .map_or(0, |last| last + 1)
        .max(kept);
    let mut lanes = Lanes { first_register, stored: IndexMap::default() };
    scalar_spills.into_iter().for_each(|inst| spill_scalar(func, &mut lanes, inst));
    let saved = if is_kernel { UnitSet::EMPTY } else { written & CALLEE_SAVED };
    lanes.stored.extend(
        saved
            .iter()
            .filter(|&unit| unit < FIRST_VECTOR)
            .map(|unit| (Stored::Saved(regs::s(unit as u16)), ())),
    );
    if lanes.registers().end > chip.vector_budget(abi::group_size(func)) as usize {
        return Err(Error::new(
            "the spilled scalar registers do not fit in the lanes of the vector registers that are left",
        ));
    }

    let start = frame::lay_out(func, context)?.bytes.next_multiple_of(4);
    let whole_waves: Vec<Reg> =
        lanes.registers().filter(|_| !is_kernel).map(|number| v(number as u16)).collect();
    let vectors: Vec<Reg> =
        saved.iter().filter_map(|unit| Some(v(unit.checked_sub(FIRST_VECTOR)? as u16))).collect();
    func.frame.local_bytes = (start + 4 * (whole_waves.len() + vectors.len()) as u64).next_multiple_of(16);
    if func.frame.local_bytes > chip.scratch_bytes.into() {
        return Err(Error::new(format!("the stack frame is past the limit of {} bytes", chip.scratch_bytes)));
    }
    let lowering = Lowering { is_kernel, frame_bytes: func.frame.local_bytes as i64 };
    let mut keep = |at: &mut Builder<'_>, is_load: bool| {
        let mut offsets = (start as i64..).step_by(4);
        let mut scalars = |at: &mut Builder<'_>| {
            let regs = saved.iter().take_while(|&unit| unit < FIRST_VECTOR).map(|unit| regs::s(unit as u16));
            regs.for_each(|reg| lanes.transfer(at, Stored::Saved(reg), reg, is_load));
        };
        if is_load {
            scalars(at);
        }
        vectors.iter().zip(&mut offsets).for_each(|(&reg, offset)| lowering.spill(at, reg, offset, is_load));
        if !whole_waves.is_empty() {
            at.emit(SMovB64, &[TEMPORARY.into()], &[EXEC.into()]);
            at.emit(SMovB64, &[EXEC.into()], &[(-1).into()]);
            whole_waves
                .iter()
                .zip(offsets)
                .for_each(|(&reg, offset)| lowering.spill(at, reg, offset, is_load));
            at.emit(SMovB64, &[EXEC.into()], &[TEMPORARY.into()]);
        }
        if !is_load {
            scalars(at);
        }
    };
    let first =
        func.insts(func.entry()).find(|&inst| func.op(inst) != Op::Entry).expect("a block has a terminator");
    keep(&mut func.before(first), false);
    if is_kernel && crate::select::takes_part_in_calls(func) {
        let hidden = context
            .module
            .symbol(func.symbol)
            .signature
            .as_deref()
            .map_or(0, |own| Segment::new(own).hidden_offset());
        reserve_launch_values(&mut func.before(first), hidden as i32);
    }
    for exit in func
        .blocks()
        .map(|block| func.terminator(block))
        .filter(|&last| Opcode::of(func, last) == Some(Return))
        .collect::<Vec<_>>()
    {
        // The address may be in a register that is about to be restored.
        let address = func.uses(exit)[0];
        if address.as_reg().is_some_and(|reg| saved.overlaps(func.machine.units(reg))) {
            func.before(exit).emit(SMovB64, &[regs::RETURN_ADDRESS.into()], &[address]);
            func.set_input(exit, 0, regs::RETURN_ADDRESS.into());
        }
        keep(&mut func.before(exit), true);
    }
    lowering.run(func);
    exec::drop_short_skips(func);
    Ok(())
}

fn spill_scalar(func: &mut Function, lanes: &mut Lanes, inst: Inst) {
    let (whole, is_load) =
        (func.operands(inst)[0].as_reg().expect("it has a register"), func.op(inst) == Op::Reload);
    let (slot, start) = slot_of(func, func.operands(inst)[1]).expect("it has a slot");
    for word in 0..func.machine.units(whole).len() as u16 {
        lanes.transfer(
            &mut func.before(inst),
            Stored::Spill(slot, start + 4 * i64::from(word)),
            part(whole, word, 1),
            is_load,
        );
    }
    func.remove(inst);
}

/// Puts what callees read of the launch in its reserved registers.
fn reserve_launch_values(at: &mut Builder<'_>, hidden_offset: i32) {
    let halves = |pair| [0, 1].map(|word| Operand::reg(part(pair, word, 1)));
    let (arguments, hidden) =
        (halves(Inputs::ALL.register(Input::Arguments)), halves(Input::Hidden.reserved_register()));
    at.emit(SAddU32, &[hidden[0]], &[arguments[0], hidden_offset.into()]);
    at.emit(SAddcU32, &[hidden[1]], &[arguments[1], 0.into()]);
    at.emit(VMovB32, &[Input::Item(0).reserved_register().into()], &[v(0).into(), Mods::NONE.into()]);
    at.emit(SMovB32, &[SP.into()], &[Operand::imm(at.func.frame.local_bytes as i32)]);
}
