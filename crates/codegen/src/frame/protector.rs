//! Stack protectors: a secret word between a function's variables and its saved registers, which must be
//! intact when the function leaves.
//!
//! Needs: generic MIR. Guarantees: the function no longer asks for a protector, and its slots have the
//! [`Exposure`] by which frame layout orders them.
//! The secret is loaded afresh for each check, so that no copy of it lies where an overflow can reach.

use defuse_mir::{
    Builder, CallFlags, CallInfo, Constant, Exposure, Function, Inst, IntCond, MemFlags, MemInfo, Op,
    Position, Result, Signature, SlotData, SlotKind, StackProtector, Value,
};
use defuse_target::{Context, Pass};

/// Guards the frames of the functions that ask for it.
pub const PROTECT_STACK: Pass = Pass::required("protect-stack", "guards frames against overflows", run);

const FAILURE_CHANCE: f32 = 1e-6;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let Some(protector) = func.attributes.stack_protector.take().filter(|_| !func.attributes.naked) else {
        return Ok(());
    };
    let is_needed = match (protector, greatest_exposure(func)) {
        (StackProtector::Arrays(_), exposure) => exposure >= Exposure::Array,
        (StackProtector::Strong, exposure) => exposure >= Exposure::Addressed,
        _ => true,
    };
    let exits: Vec<Inst> = func.all_insts().filter_map(|inst| exit_at(func, inst)).collect();
    if !is_needed || exits.is_empty() {
        return Ok(());
    }
    let (module, pointer) = (context.module, context.module.layout.pointer);
    let stated_offset = module.flag("stack-protector-guard-offset");
    let offset = stated_offset.or(context.subtarget.legality().stack_guard_offset.map(i64::from));
    let mut access = MemInfo::new(pointer, pointer.bytes().into());
    access.flags = MemFlags::VOLATILE;
    let secret = |at: &mut Builder<'_>| -> Value {
        let address = match offset {
            Some(offset) => {
                let thread = at.compute(Op::ThreadPointer, pointer, &[]);
                at.binary_imm(Op::Add, thread, offset)
            }
            None => at.func.constant(pointer, Constant::Symbol(module.import("__stack_chk_guard"), 0)),
        };
        at.load(address, access)
    };

    let mut slot = SlotData::new(SlotKind::Local, access.align(), access.align());
    slot.exposure = Exposure::Guard;
    let slot = func.frame.slots.push(slot);
    let guard = func.constant(pointer, Constant::Slot(slot, 0));
    let (start, origin) = (func.position_at_start(func.entry()), module.symbol(func.symbol).origin);
    let at = &mut Builder::new(func, start, origin);
    let value = secret(at);
    at.store(guard, value, access);

    let failure = func.add_block();
    let at = &mut Builder::new(func, Position::End(failure), origin);
    let report = at.func.constant(pointer, Constant::Symbol(module.import("__stack_chk_fail"), 0));
    at.call(report, &[], CallInfo::new(Signature::default(), CallFlags::NO_RETURN | CallFlags::NO_UNWIND));
    at.define(Op::Unreachable, &[], &[]);

    for exit in exits.into_iter().rev() {
        let (block, origin) = (func.block_of(exit), func.origin(exit));
        let rest = func.split_block_before(exit);
        let at = &mut Builder::new(func, Position::End(block), origin);
        let (expected, found) = (secret(at), at.load(guard, access));
        let is_intact = at.icmp(IntCond::Eq, expected, found);
        at.branch(is_intact, (rest, &[]), (failure, &[]));
        for (edge, chance) in func.successors(block).zip([1.0 - FAILURE_CHANCE, FAILURE_CHANCE]) {
            func.set_probability(edge, chance);
        }
    }
    context.count("protect-stack.guarded");
    Ok(())
}

/// Marks the slots whose addresses are taken, and returns the worst of all that the function uses.
fn greatest_exposure(func: &mut Function) -> Exposure {
    let mut greatest = Exposure::Plain;
    super::rewrite_slot_addresses(func, |func, user, address| {
        let (slot, _) = func.as_slot(address)?;
        let is_access = matches!(func.op(user), Op::Load | Op::LoadZExt | Op::LoadSExt | Op::Store)
            && func.args(user).skip(1).all(|stored| stored != address);
        let exposure = &mut func.frame.slots[slot].exposure;
        *exposure = (*exposure).max(if is_access { Exposure::Plain } else { Exposure::Addressed });
        greatest = greatest.max(*exposure);
        None
    });
    if func.all_insts().any(|inst| func.op(inst) == Op::Alloca) { Exposure::Array } else { greatest }
}

/// If `inst` leaves the function, by returning or by throwing, the instruction that the check comes before.
fn exit_at(func: &Function, inst: Inst) -> Option<Inst> {
    let flags = |inst| func.call_info(inst).map_or(CallFlags::empty(), |call| call.flags);
    match func.op(inst) {
        Op::Return => {
            let is_tail_call = |&call: &Inst| flags(call).intersects(CallFlags::TAIL | CallFlags::MUST_TAIL);
            Some(func.prev_inst(inst).filter(is_tail_call).unwrap_or(inst))
        }
        Op::Call if flags(inst) & (CallFlags::NO_RETURN | CallFlags::NO_UNWIND) == CallFlags::NO_RETURN => {
            Some(inst).filter(|_| func.next_inst(inst).is_some_and(|next| func.op(next) != Op::Return))
        }
        _ => None,
    }
}
