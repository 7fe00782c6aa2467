//! The part of `bpf-prepare` that deals with calls, for which there is no library and no stack.

use defuse_mir::{
    CallFlags, Constant, Flags, Function, Head, Inst, IntCond, MemInfo, Module, Op, ParamRole, SlotData,
    SlotKind, Type, Value,
};

/// The most bytes that `memcmp` compares without a call.
const MAX_COMPARED_BYTES: u64 = 256;

/// Passes a struct by the address of a copy, and an argument that an optimiser has found unused as the
/// caller's own in that place: the verifier checks each against the type of a global function.
pub(super) fn settle_arguments(func: &mut Function, module: &Module, inst: Inst) {
    let is_global =
        func.as_symbol(func.arg(inst, 0)).is_some_and(|callee| !module.symbol(callee.0).linkage.is_local());
    for index in 1..func.uses(inst).len() {
        let (arg, declared) = (
            func.arg(inst, index),
            func.call_info(inst).expect("a call has one").signature.params[index - 1],
        );
        if let ParamRole::ByValue(bytes) = declared.role {
            let slot = func.frame.slots.push(SlotData::new(
                SlotKind::Local,
                bytes.max(1).into(),
                8.max(1 << declared.align_log2),
            ));
            let args =
                [func.constant(Type::I64, Constant::Slot(slot, 0)), arg, func.int(Type::I64, bytes.into())];
            let [aux, _] =
                [8, 1 << declared.align_log2].map(|align| func.add_mem_info(MemInfo::new(Type::I8, align)));
            func.before(inst).define(Head::new(Op::MemCopy).with_aux(aux), &[], &args);
            func.set_arg(inst, index, args[0]);
        } else if is_global
            && func.is_undefined(arg)
            && let Some(&own) =
                func.params(func.entry()).get(index - 1).filter(|&&own| func.ty(own) == func.ty(arg))
        {
            func.set_arg(inst, index, own);
        }
    }
}

/// Replaces a `memcmp` of a small constant length by a chain of tests of one byte each.
pub(super) fn expand_memcmp(func: &mut Function, module: &Module, inst: Inst) -> Option<()> {
    let callee = module.symbol(func.as_symbol(func.arg(inst, 0))?.0);
    let is_builtin = !callee.is_defined() && !func.call_info(inst)?.flags.contains(CallFlags::NO_BUILTIN);
    (is_builtin && matches!(&*callee.name, b"memcmp" | b"bcmp") && func.uses(inst).len() == 4)
        .then_some(())?;
    let ([_, a, b, length], result) = (func.first_args(inst), func.results(inst).next()?);
    let is_typed = func.defs(inst).len() == 1
        && [a, b, result].map(|value| func.ty(value)) == [Type::I64, Type::I64, Type::I32];
    let length = func.as_bits(length).filter(|&length| is_typed && length <= MAX_COMPARED_BYTES)?;
    let (mut block, origin) = (func.block_of(inst), func.origin(inst));
    let join = func.split_block_before(inst);
    func.remove(inst);
    func.attach_param(join, result);
    let mut difference = func.int(Type::I32, 0);
    for offset in 0..length {
        let mut builder = defuse_mir::Builder::new(func, defuse_mir::Position::End(block), origin);
        if offset != 0 {
            let (differs, next) =
                (builder.icmp_imm(IntCond::Ne, difference, 0), builder.func.add_block_after(block));
            builder.branch(differs, (join, &[difference]), (next, &[]));
            (block, builder.position) = (next, defuse_mir::Position::End(next));
        }
        let [left, right]: [Value; 2] = [a, b].map(|start| {
            let address = builder.offset_address(start, offset as i64);
            let byte = builder.load(address, MemInfo::new(Type::I8, 1));
            builder.resize(byte, Type::I32, Op::ZExt)
        });
        difference = builder.binary(Head::new(Op::Sub).with_flags(Flags::NSW), left, right);
    }
    func.at_end(block).jump(join, &[difference]);
    Some(())
}
