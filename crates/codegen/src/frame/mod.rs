//! The parts of laying out a stack frame that every target shares.

mod placement;
mod protector;
mod sharing;

use defuse_mir::entity::{EntityRef, SecondaryMap};
use defuse_mir::{
    Effects, Error, Exposure, Function, Inst, MemFlags, MemInfo, MemObject, Op, Operand, Reg, Result, Slot,
    SlotData, SlotKind, Type, UnitSet, Value,
};
use defuse_target::Context;

pub use placement::{Placement, SHRINK_WRAP, place};
pub use protector::PROTECT_STACK;
pub use sharing::SHARE_SLOTS;

/// The largest frame, in bytes.
const MAX_FRAME_BYTES: u64 = 1 << 30;

/// The register units that `inst` of an allocated function overwrites before the function returns.
pub fn written_units(func: &Function, inst: Inst) -> UnitSet {
    let mut units = UnitSet::EMPTY;
    add_written_units(func, inst, &mut units);
    units
}

#[inline(always)]
fn add_written_units(func: &Function, inst: Inst, units: &mut UnitSet) {
    if matches!(func.op(inst), Op::Entry | Op::Undef) {
        return;
    }
    func.defs(inst)
        .iter()
        .filter_map(|def| def.as_reg())
        .for_each(|reg| units.insert(func.machine.units(reg)));
    if let Some(&clobbers) = func.clobbers(inst).filter(|_| !func.effects(inst).contains(Effects::RETURN)) {
        *units |= clobbers;
    }
}

/// The stack slot that `operand` is the address of, with the offset in it.
#[inline]
pub fn slot_of(func: &Function, operand: Operand) -> Option<(Slot, i64)> {
    func.as_slot(operand.as_constant()?)
}

/// Whether `inst` of an allocated function needs the frame: it calls, writes one of the units that the
/// prologue `saves`, or reads the stack pointer or a slot's address.
pub fn is_needed_by(func: &Function, inst: Inst, saves: &UnitSet, stack_pointer: Reg) -> bool {
    let is_in_frame =
        |&input: &Operand| input.as_reg() == Some(stack_pointer) || slot_of(func, input).is_some();
    written_units(func, inst).intersects(saves)
        || func.effects(inst) & (Effects::CALL | Effects::RETURN) == Effects::CALL
        || func.uses(inst).iter().any(is_in_frame)
}

/// The side table entry for a spill or a reload of `ty` at `offset` in `slot`.
pub fn slot_access(func: &mut Function, ty: Type, (slot, offset): (Slot, i64)) -> u32 {
    let align = 1 << func.frame.slots[slot].align_log2.min(offset.trailing_zeros() as u8);
    let mut mem = MemInfo::new(ty, align.min(ty.bytes().into()));
    (mem.object, mem.offset, mem.flags) =
        (MemObject::Slot(slot), Some(offset as i32), MemFlags::DEREFERENCEABLE);
    func.add_mem_info(mem)
}

/// What an allocated function needs of its frame.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Needs {
    /// The register units that it overwrites.
    pub written: UnitSet,
    /// Whether it makes calls other than tail calls.
    pub has_calls: bool,
    /// The offset from the stack pointer at which its outgoing arguments, locals and spills end.
    pub bytes: u64,
    /// The largest alignment of a slot.
    pub align: u64,
}

/// Gives an offset to each local and spill slot that `func` refers to, above the outgoing arguments.
/// Those with the most accesses per byte come first, where offsets are short, and those that
/// a stack protector watches last.
///
/// # Errors
/// If the frame is larger than 1 GiB.
pub fn lay_out(func: &mut Function, context: &mut Context<'_>) -> Result<Needs> {
    let mut needs = Needs {
        written: UnitSet::EMPTY,
        has_calls: false,
        bytes: func.frame.outgoing_bytes.into(),
        align: 1,
    };
    let frequencies =
        (context.optimizes(func) && func.frame.slots.len() > 32).then(|| context.analyses.frequencies(func));
    let mut heat = SecondaryMap::<Slot, f32>::new();
    for block in func.blocks() {
        // Each access counts for the size of the code, and hot ones for its speed too.
        let weight = 1.0 + frequencies.as_ref().map_or(0.0, |frequencies| frequencies.block(block).min(16.0));
        for inst in func.insts(block) {
            add_written_units(func, inst, &mut needs.written);
            let effects = func.desc(inst).map_or(Effects::empty(), |desc| desc.effects);
            needs.has_calls |= effects & (Effects::CALL | Effects::RETURN) == Effects::CALL;
            func.uses(inst)
                .iter()
                .filter_map(|&input| slot_of(func, input))
                .for_each(|(slot, _)| heat[slot] += weight);
        }
    }
    if func.has_debug_records() {
        let is_laid_out =
            |(slot, data): (Slot, &SlotData)| heat[slot] > 0.0 || data.kind == SlotKind::Incoming;
        let kept: Vec<bool> = func.frame.slots.iter().map(is_laid_out).collect();
        func.redirect_debug_slots(|slot| kept[slot.index()].then_some(slot));
    }
    let slots = &mut func.frame.slots;
    // What gets no place must not seem to overlap what does.
    let unused = slots.iter_mut().filter(|(slot, data)| data.kind == SlotKind::Spill && heat[*slot] == 0.0);
    unused.for_each(|(_, data)| data.size = 0);
    let mut order: Vec<Slot> = slots
        .keys()
        .filter(|&slot| heat[slot] > 0.0 && matches!(slots[slot].kind, SlotKind::Local | SlotKind::Spill))
        .collect();
    let density = |slot: Slot| heat[slot] / slots[slot].size.max(4) as f32;
    order.sort_unstable_by(|&a, &b| {
        slots[a]
            .exposure
            .cmp(&slots[b].exposure)
            .then(density(b).total_cmp(&density(a)))
            .then(a.index().cmp(&b.index()))
    });
    if func.attributes.naked && (!order.is_empty() || needs.has_calls) {
        return Err(Error::new("a `naked` function cannot have variables on the stack, or calls"));
    }
    // The last stretch of padding, which a later slot may fit in.
    let mut gap = 0..0u64;
    for slot in order {
        let (size, align) = (slots[slot].size.max(1), 1u64 << slots[slot].align_log2);
        needs.align = needs.align.max(align);
        let mut offset = gap.start.next_multiple_of(align);
        if offset.saturating_add(size) <= gap.end && slots[slot].exposure == Exposure::Plain {
            gap.start = offset + size;
        } else {
            offset = needs.bytes.next_multiple_of(align);
            gap = if offset > needs.bytes { needs.bytes..offset } else { gap };
            needs.bytes = offset.saturating_add(size);
        }
        if needs.bytes > MAX_FRAME_BYTES {
            return Err(Error::at(
                context.module.symbol(func.symbol).origin,
                "the stack frame is past the limit of 1 GiB",
            ));
        }
        slots[slot].offset = offset as i64;
    }
    Ok(needs)
}

/// Offers `replace` each use of a slot's address in a generic function, lifetime markers aside, with
/// the instruction before which a replacement must be ready.
pub(crate) fn rewrite_slot_addresses(
    func: &mut Function,
    mut replace: impl FnMut(&mut Function, Inst, Value) -> Option<Value>,
) {
    let mut offer =
        |func: &mut Function, inst, value| func.as_slot(value).and_then(|_| replace(func, inst, value));
    for inst in func.all_insts().collect::<Vec<_>>() {
        let is_marker = func.effects(inst).contains(Effects::MARKER);
        for index in (0..func.uses(inst).len()).filter(|_| !is_marker) {
            if let Some(new) = func.input(inst, index).as_value().and_then(|value| offer(func, inst, value)) {
                func.set_arg(inst, index, new);
            }
        }
        if func.next_inst(inst).is_some() {
            continue;
        }
        for edge in func.successors(func.block_of(inst)) {
            for index in 0..func.edge_args(edge).len() {
                if let Some(new) = offer(func, inst, func.edge_arg(edge, index)) {
                    func.set_edge_arg(edge, index, new);
                }
            }
        }
    }
}
