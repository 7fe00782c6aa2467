//! What selection notes about a function while it is still generic.

use defuse_mir::analysis::Location;
use defuse_mir::entity::EntityRef;
use defuse_mir::{
    CallFlags, Constant, DebugValue, Function, HashMap, Head, Inst, MemFlags, MemObject, Op, SlotKind, Value,
    Walk,
};

use crate::frame::rewrite_slot_addresses;

/// Fills in the frame's facts and the objects of memory accesses, and drops the lifetime markers.
/// Returns, for each value, how many of its uses are not the address of a plain load or store.
pub(super) fn run(func: &mut Function, optimizes: bool) -> Vec<u32> {
    let mut other_uses: Vec<u32> =
        (0..func.value_count()).map(|index| func.use_count(Value::new(index))).collect();
    let mut has_calls = false;
    let mut walk = Walk::new(func);
    while let Some(inst) = walk.next(func) {
        match func.op(inst) {
            Op::Load | Op::LoadZExt | Op::LoadSExt | Op::Store => {
                other_uses[func.arg(inst, 0).index()] -= 1;
                if optimizes {
                    note_object(func, inst);
                }
            }
            Op::LifetimeStart | Op::LifetimeEnd => func.remove(inst),
            Op::Alloca | Op::StackRestore => func.frame.is_dynamic = true,
            Op::FrameAddress => func.frame.has_frame_pointer = true,
            Op::SetJump => (func.frame.calls_returns_twice, func.frame.has_frame_pointer) = (true, true),
            Op::Call => {
                has_calls = true;
                let returns_twice =
                    func.call_info(inst).is_some_and(|call| call.flags.contains(CallFlags::RETURNS_TWICE));
                func.frame.calls_returns_twice |= returns_twice;
            }
            _ => {}
        }
    }
    let asks_for_pointer =
        func.attributes.frame_pointer || has_calls && func.attributes.frame_pointer_if_calls;
    func.frame.has_frame_pointer |= asks_for_pointer && !func.attributes.naked || func.frame.is_dynamic;
    other_uses
}

fn note_object(func: &mut Function, inst: Inst) {
    let Some(mut mem) =
        Location::of(func, inst).map(|found| found.mem).filter(|mem| mem.object != MemObject::Unknown)
    else {
        return;
    };
    if let (MemObject::Slot(slot), Some(offset @ 0..)) = (mem.object, mem.offset) {
        let data = func.frame.slots[slot];
        mem.align_log2 = mem.align_log2.max(data.align_log2.min(offset.trailing_zeros() as u8));
        if offset as u64 + u64::from(mem.ty.bytes()) <= data.size {
            mem.flags |= MemFlags::DEREFERENCEABLE;
        }
    }
    func.set_mem_info(inst, mem);
}

/// Gives each slot that needs more than `stack_align` room to spare, and rounds its address up within
/// that. No frame then has to realign the stack pointer.
pub fn align_slots(func: &mut Function, stack_align: u64) {
    let mut aligns = HashMap::default();
    for (slot, data) in func.frame.slots.iter_mut() {
        let align = 1u64 << data.align_log2;
        if align > stack_align && data.kind == SlotKind::Local {
            aligns.insert(slot, align as i64);
            data.size = data.size.saturating_add(align - stack_align);
            data.align_log2 = stack_align.trailing_zeros() as u8;
        }
    }
    if aligns.is_empty() {
        return;
    }
    func.retain_debug_records(|_, record| {
        if let DebugValue::Constant(ty, Constant::Slot(slot, offset)) = record.value
            && let Some(&align) = aligns.get(&slot)
        {
            record.value = DebugValue::Unknown;
            record.add_offset(offset);
            record.align(align as u64 - stack_align, align as u64);
            record.value = DebugValue::Constant(ty, Constant::Slot(slot, 0));
        }
        true
    });
    rewrite_slot_addresses(func, |func, user, address| {
        let (slot, offset) = func.as_slot(address)?;
        let align = *aligns.get(&slot)?;
        let last = func.constant(func.ty(address), Constant::Slot(slot, align - stack_align as i64));
        let mut builder = func.before(user);
        let start = builder.binary_imm(Head::new(Op::And), last, -align);
        Some(builder.offset_address(start, offset))
    });
}

/// Lets the debug records of arguments that stay on the stack say so, since their loads may move or go.
pub(super) fn describe_stack_arguments(func: &mut Function) {
    func.retain_debug_records(|func, record| {
        if let DebugValue::Value(value) = record.value
            && record.expression.is_empty()
            && !record.is_address
            && let Some(load) = func.defined_by(value, Op::Load)
            && func.mem_info(load).is_some_and(|mem| mem.flags.contains(MemFlags::INVARIANT))
            && let Some((slot, offset)) = func.as_slot(func.arg(load, 0))
        {
            record.value = DebugValue::Constant(func.ty(func.arg(load, 0)), Constant::Slot(slot, offset));
            record.is_address = true;
        }
        true
    });
}
