//! Lowers variadic arguments, and readies the copies and fills that become instructions.
//!
//! Needs and keeps: legal MIR.
//! Guarantees: nothing is variadic, for such arguments lie in the caller's frame and a last parameter
//! has their address. A call that [`bulk_opcode`] accepts has a length that is not zero.

use defuse_mir::{
    AbiParam, CallFlags, Constant, Function, Inst, IntCond, MemInfo, Module, Op, Result, Slot, SlotData,
    SlotKind, Type, Value,
};
use defuse_target::{Context, Pass};

use crate::Engine;
use crate::features::Features;
use crate::insts::Opcode;

pub(crate) const LOWER_CALLS: Pass =
    Pass::required("wasm-lower-calls", "puts variadic arguments in memory and guards bulk operations", run);

/// The instruction that does what `call` does, if that is a copy or a fill by the C library.
pub(crate) fn bulk_opcode(
    func: &Function,
    module: &Module,
    features: Features,
    call: Inst,
) -> Option<Opcode> {
    let info = func.call_info(call).filter(|_| func.uses(call).len() == 4)?;
    let opcode = match &*module.symbol(func.as_symbol(func.arg(call, 0))?.0).name {
        b"memcpy" | b"memmove" => Opcode::MemoryCopy,
        b"memset" => Opcode::MemoryFill,
        _ => return None,
    };
    // These flags, and no others, mark the calls that legalising makes.
    let is_ours = info.flags == CallFlags::NO_UNWIND | CallFlags::WILL_RETURN
        && func.args(call).all(|arg| func.ty(arg) == Type::I32)
        && func.results(call).all(|result| func.use_count(result) == 0);
    (is_ours && features.contains(Features::BULK_MEMORY_OPT)).then_some(opcode)
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let features = context.subtarget_as::<Engine>().features;
    let own_arguments = func.signature.fixed_params.take().map(|_| {
        func.signature.params.push(AbiParam::new(Type::I32));
        func.add_param(func.entry(), Type::I32)
    });
    let mut buffer = None;
    let wanted = |&inst: &Inst| matches!(func.op(inst), Op::Call | Op::VaStart);
    for inst in func.all_insts().filter(wanted).collect::<Vec<_>>().into_iter().rev() {
        if func.op(inst) == Op::VaStart {
            let start =
                own_arguments.ok_or_else(|| func.error_at(inst, "`va_start` needs a variadic function"))?;
            let list = func.arg(inst, 0);
            func.before(inst).store(list, start, MemInfo::new(Type::I32, 4));
            func.remove(inst);
        } else if let Some(fixed) = func.call_info(inst).and_then(|info| info.signature.fixed_params) {
            pass_variadic(func, inst, fixed as usize, &mut buffer, own_arguments)?;
        } else if bulk_opcode(func, context.module, features, inst).is_some() {
            skip_if_empty(func, inst);
        }
    }
    Ok(())
}

/// Stores the arguments of `call` after the first `fixed` in `buffer`, which all calls share.
fn pass_variadic(
    func: &mut Function,
    call: Inst,
    fixed: usize,
    buffer: &mut Option<Slot>,
    own_arguments: Option<Value>,
) -> Result<()> {
    let mut info = func.call_info(call).expect("a call has a description").clone();
    let mut args: Vec<Value> = func.args(call).collect();
    let is_forwarding = info.flags.contains(CallFlags::MUST_TAIL);
    let mut address = own_arguments.filter(|_| is_forwarding).unwrap_or_else(|| func.int(Type::I32, 0));
    let mut size = 0u64;
    for (param, arg) in info.signature.params.drain(fixed..).zip(args.split_off(fixed + 1)) {
        if is_forwarding {
            return Err(func.error_at(call, "a `musttail` call cannot add variadic arguments"));
        }
        let own_align =
            if param.unit_len == 0 || param.is_aggregate { 1 } else { 1 << param.align_log2.min(4) };
        let (bytes, align) = (u64::from(param.ty.bytes()), u64::from(param.ty.bytes()).max(own_align));
        let offset = size.next_multiple_of(align);
        size = offset + bytes;
        let slot =
            *buffer.get_or_insert_with(|| func.frame.slots.push(SlotData::new(SlotKind::Local, 0, 16)));
        func.frame.slots[slot].size = func.frame.slots[slot].size.max(size);
        let place = func.constant(Type::I32, Constant::Slot(slot, offset as i64));
        func.before(call).store(place, arg, MemInfo::new(param.ty, align));
        address = func.constant(Type::I32, Constant::Slot(slot, 0));
        info.flags -= CallFlags::TAIL | CallFlags::NO_READ | CallFlags::ARG_MEMORY_ONLY;
    }
    args.push(address);
    info.signature.params.push(AbiParam::new(Type::I32));
    info.signature.fixed_params = None;
    let info = func.add_call_info(info);
    func.rewrite_args(call, func.head(call).with_aux(info), &args);
    Ok(())
}

/// An empty copy or fill may have any address, but the instructions trap on one past the memory.
fn skip_if_empty(func: &mut Function, call: Inst) {
    let length = func.arg(call, 3);
    match func.as_bits(length) {
        Some(0) => func.remove(call),
        Some(_) => {}
        None => {
            let (before, origin) = (func.block_of(call), func.origin(call));
            let after = func.split_block_before(func.next_inst(call).expect("a call ends no block"));
            let work = func.split_block_before(call);
            func.at_end(work).jump(after, &[]);
            let mut builder = func.at_end(before);
            builder.origin = origin;
            let has_bytes = builder.icmp_imm(IntCond::Ne, length, 0);
            builder.branch(has_bytes, (work, &[]), (after, &[]));
        }
    }
}
