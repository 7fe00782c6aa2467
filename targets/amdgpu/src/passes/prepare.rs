//! Rewrites what the shared passes would make a call or a register argument: a kernel's arguments
//! become loads from their segment, and long copies and fills become loops.
//!
//! Needs and keeps: generic MIR.

use defuse_mir::{
    Builder, CallConv, Constant, Error, Flags, Function, Head, Inst, IntCond, MemFlags, MemInfo, Module, Op,
    ParamRole, Result, SlotData, SlotKind, Type, Value,
};
use defuse_target::{Context, Pass};

use crate::abi::{CONSTANT, PRIVATE, Segment};
use crate::intrinsics;
use crate::legal::MAX_INLINE_BYTES;

pub(crate) const PREPARE: Pass =
    Pass::required("amdgpu-prepare", "loads kernel arguments, and makes loops of long copies", run);

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    match func.signature.conv {
        _ if func.signature.fixed_params.is_some() => {
            return Err(Error::new("a variadic function is not supported on AMDGPU"));
        }
        CallConv::KERNEL => load_arguments(func, context.module),
        CallConv::C | CallConv::FAST | CallConv::COLD => copy_arguments(func),
        CallConv(other) => {
            return Err(Error::new(format!("calling convention {other} is not supported on AMDGPU")));
        }
    }
    let is_long = |&inst: &Inst| {
        matches!(func.op(inst), Op::MemCopy | Op::MemMove | Op::MemSet)
            && func.as_bits(func.arg(inst, 2)).is_none_or(|length| length > MAX_INLINE_BYTES)
    };
    let long: Vec<Inst> = func.all_insts().filter(is_long).collect();
    long.into_iter().rev().try_for_each(|inst| make_loop(func, inst))
}

fn at_entry(func: &mut Function) -> Builder<'_> {
    func.before(func.first_inst(func.entry()).expect("a block has a terminator"))
}

fn load_arguments(func: &mut Function, module: &Module) {
    let (segment, declared) = (Segment::new(&func.signature), std::mem::take(&mut func.signature.params));
    let params = func.take_params(func.entry());
    let at = &mut at_entry(func);
    let start = intrinsics::emit(at, module, "kernarg.segment.ptr", &[Type::I64], &[]);
    let start = at.func.result(start);
    for ((param, declared), (offset, _)) in params.into_iter().zip(declared).zip(segment.places) {
        if at.func.use_count(param) == 0 {
            continue;
        }
        let address = at.offset_address(start, offset.into());
        let mut mem = MemInfo::new(declared.ty, 16).part(declared.ty, offset.into());
        (mem.space, mem.flags) = (CONSTANT, MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE);
        let value =
            if matches!(declared.role, ParamRole::ByReference(_)) { address } else { at.load(address, mem) };
        at.func.replace_value(param, value);
    }
}

/// The callee, not the caller, makes the copy of a `byval` argument.
fn copy_arguments(func: &mut Function) {
    for index in 0..func.signature.params.len() {
        let declared = func.signature.params[index];
        let ParamRole::ByValue(bytes) = declared.role else { continue };
        let mut params = func.take_params(func.entry());
        let (align, source) = (1 << declared.align_log2, func.new_value(declared.ty));
        let slot = func.frame.slots.push(SlotData::new(SlotKind::Local, bytes.into(), align));
        let (copy, length) =
            (func.constant(declared.ty, Constant::Slot(slot, 0)), func.int(Type::I32, bytes.into()));
        func.replace_value(std::mem::replace(&mut params[index], source), copy);
        params.into_iter().for_each(|param| func.attach_param(func.entry(), param));
        let mut mem = MemInfo::new(Type::I8, align);
        mem.space = if declared.ty == Type::I32 { PRIVATE } else { mem.space };
        let [aux, _] = [mem; 2].map(|mem| func.add_mem_info(mem));
        at_entry(func).define(Head::new(Op::MemCopy).with_aux(aux), &[], &[copy, source, length]);
    }
}

fn make_loop(func: &mut Function, inst: Inst) -> Result<()> {
    let (op, [to, source, length]) = (func.op(inst), func.first_args(inst));
    let written = *func.mem_info(inst).expect("it writes memory");
    let read = (op != Op::MemSet).then(|| *func.source_mem_info(inst));
    let is_overlapping = op == Op::MemMove
        && read.is_some_and(|read| {
            read.space == written.space || func.ty(to) == Type::I64 && func.ty(source) == Type::I64
        });
    if op == Op::MemMove
        && !is_overlapping
        && read.is_some_and(|read| read.space.min(written.space) == crate::abi::FLAT)
    {
        return Err(func.error_at(inst, "a `memmove` between a flat and a 32-bit address is not supported"));
    }
    let step = 1 << func.as_bits(length).map_or(0, |length| length.trailing_zeros().min(2));
    let (ty, counter) = (Type::int(8 * step as u32), func.ty(length));
    let (before, origin) = (func.block_of(inst), func.origin(inst));
    let after = func.split_block_before(inst);
    func.remove(inst);
    let body = func.add_block_after(before);
    let done = func.add_param(body, counter);

    let at = &mut Builder::new(func, defuse_mir::Position::End(before), origin);
    let (zero, is_empty) = (at.func.int(counter, 0), at.icmp_imm(IntCond::Eq, length, 0));
    let backwards =
        is_overlapping.then(|| (at.icmp(IntCond::Ugt, to, source), at.binary_imm(Op::Sub, length, step)));
    at.branch(is_empty, (after, &[]), (body, &[zero]));

    at.position = defuse_mir::Position::End(body);
    let offset = backwards.map_or(done, |(is_backwards, last)| {
        let mirrored = at.binary(Op::Sub, last, done);
        at.select(is_backwards, mirrored, done)
    });
    let place = |at: &mut Builder<'_>, base: Value| {
        let offset = at.resize(offset, at.func.ty(base), Op::ZExt);
        at.binary(Head::new(Op::Add).with_flags(Flags::BASED), base, offset)
    };
    let value = match read {
        Some(read) => {
            let address = place(at, source);
            at.load(address, read.part(ty, step as u64))
        }
        None => {
            let byte = at.resize(source, ty, Op::ZExt);
            at.binary_imm(Op::Mul, byte, 0x0101_0101)
        }
    };
    let address = place(at, to);
    at.store(address, value, written.part(ty, step as u64));
    let next = at.binary_imm(Op::Add, done, step);
    let is_left = at.icmp(IntCond::Ult, next, length);
    at.branch(is_left, (body, &[next]), (after, &[]));
    Ok(())
}
