//! Readies a function from the front end for the shared passes.
//!
//! Needs and keeps: generic MIR.
//! Guarantees: no arithmetic on floats, and none of the intrinsics with which the front end hides
//! things from its optimiser. An access to a variable knows that variable's alignment, since one that
//! may be misaligned goes byte by byte. A copy from a literal is stores of numbers, a short `memcmp` is no
//! call, and a struct that is passed by value is a copy.

use defuse_mir::{
    AsmRole, Definition, Flags, Function, Head, Inst, IntCond, MemFlags, MemInfo, Module, Op, Result, Type,
    Value,
};
use defuse_target::Context;

use super::calls;
use crate::patchable::marker_at;

/// The longest literal that is stored as numbers.
const MAX_LITERAL_BYTES: u64 = 1024;

pub(super) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    use Op::*;
    let module = context.module;
    let insts: Vec<Inst> = func.all_insts().collect();
    for &inst in &insts {
        match func.op(inst) {
            Call => calls::settle_arguments(func, module, inst),
            Branch | Select => test_whole_boolean(func, inst),
            Intrinsic => lower_barrier(func, module, inst),
            InlineAsm => widen_asm_inputs(func, inst),
            Load | LoadZExt | LoadSExt | Store | MemSet | MemCopy | MemMove => {
                learn_alignment(func, module, inst);
                context
                    .count_many("bpf-prepare.literals", store_literal(func, module, inst).is_some().into());
            }
            FAdd | FSub | FMul | FDiv | Sqrt | Fma | FMulAdd | MinNum | MaxNum | Minimum | Maximum
            | Floor | Ceil | RoundToZero | RoundEven | RoundAway | Math | FCmp | FTrunc | FExt | FToU
            | FToS | FToUSat | FToSSat | UToF | SToF
                if !func.is_dead(inst) =>
            {
                let message = format!(
                    "BPF has no floating-point arithmetic, which this `{}` needs",
                    func.op(inst).name()
                );
                return Err(func.error_at(inst, message));
            }
            _ => {}
        }
    }
    // Going backwards, a split moves only what lies before the last one.
    for &inst in insts.iter().rev() {
        if func.op(inst) == Call && calls::expand_memcmp(func, module, inst).is_some() {
            context.count("bpf-prepare.memcmps");
        }
    }
    Ok(())
}

/// Makes `inst` test a C `bool` against zero, which needs no mask.
fn test_whole_boolean(func: &mut Function, inst: Inst) {
    let cut =
        func.defined_by(func.arg(inst, 0), Op::Trunc).filter(|&cut| func.flags(cut).contains(Flags::NUW));
    if let Some(whole) = cut.map(|cut| func.arg(cut, 0)).filter(|&whole| func.ty(whole).is_int()) {
        let is_set = func.before(inst).icmp_imm(IntCond::Ne, whole, 0);
        func.set_arg(inst, 0, is_set);
    }
}

fn lower_barrier(func: &mut Function, module: &Module, inst: Inst) {
    use IntCond::*;
    let Some((callee, _)) = func.as_symbol(func.arg(inst, 0)).filter(|_| func.defs(inst).len() == 1) else {
        return;
    };
    let (name, result) = (&module.symbol(callee).name, func.ty(func.result(inst)));
    let args: smallvec::SmallVec<[Value; 4]> = func.args(inst).skip(1).collect();
    match args[..] {
        [_, value] if name.starts_with(b"llvm.bpf.passthrough") && func.ty(value) == result => {
            func.replace_inst(inst, value)
        }
        [predicate, a, b]
            if name.starts_with(b"llvm.bpf.compare") && func.ty(a) == func.ty(b) && func.ty(a).is_int() =>
        {
            // LLVM numbers these from 32.
            let conditions = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
            let cond =
                func.as_bits(predicate).and_then(|number| conditions.get(number.checked_sub(32)? as usize));
            if let Some(&cond) = cond.filter(|_| result == Type::I1) {
                func.rewrite_args(inst, Head::new(Op::ICmp).with_code(cond as u16), &[a, b]);
            }
        }
        _ => {}
    }
}

/// Assembly reads all 64 bits of an `r` operand. An `int` is extended with zeros. A narrower operand
/// is the register that it was cut from, which is how the kernel's headers ask for no extension at all.
fn widen_asm_inputs(func: &mut Function, inst: Inst) {
    let operands = &func.inline_asm(inst).expect("it is inline assembly").operands;
    let inputs =
        operands.iter().filter(|operand| !matches!(operand.role, AsmRole::Output | AsmRole::EarlyOutput));
    let is_whole: Vec<bool> = inputs.map(|operand| operand.constraint.contains('r')).collect();
    for index in (0..is_whole.len()).filter(|&index| is_whole[index]) {
        let mut value = func.arg(inst, index);
        if func.as_constant(value).is_some() || !func.ty(value).is_int() {
            continue;
        }
        if let Some(cut) = func.defined_by(value, Op::Trunc).filter(|_| func.ty(value).bits() < 32) {
            value = Some(func.arg(cut, 0)).filter(|&whole| func.ty(whole).bits() <= 64).unwrap_or(value);
        }
        if func.ty(value) == Type::I32 {
            value = func.before(inst).resize(value, Type::I64, Op::ZExt);
        }
        func.set_arg(inst, index, value);
    }
}

/// `mem` with what is known of the alignment of `address`. A slot gets the alignment `wanted`.
fn aligned(func: &mut Function, module: &Module, address: Value, mut mem: MemInfo, wanted: u8) -> MemInfo {
    let (align_log2, offset) = match (func.as_slot(address), func.as_symbol(address)) {
        (Some((slot, offset)), _) => {
            let slot = &mut func.frame.slots[slot];
            slot.align_log2 = slot.align_log2.max(wanted);
            (slot.align_log2, offset)
        }
        _ if marker_at(module, func, address).is_some() => {
            // Nothing but the loader changes the number.
            mem.flags = MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE;
            (3, 0)
        }
        (_, Some((symbol, offset))) => (module.symbol(symbol).align_log2, offset),
        _ => (0, 0),
    };
    mem.align_log2 = mem.align_log2.max(align_log2.min(offset.trailing_zeros() as u8));
    mem
}

fn learn_alignment(func: &mut Function, module: &Module, inst: Inst) {
    let (op, &mem) = (func.op(inst), func.mem_info(inst).expect("an access has one"));
    let is_bulk = matches!(op, Op::MemSet | Op::MemCopy | Op::MemMove);
    let bytes = if is_bulk { func.as_bits(func.arg(inst, 2)).unwrap_or(1) } else { mem.ty.bytes().into() };
    let wanted = bytes.clamp(1, 8).ilog2() as u8;
    let known = aligned(func, module, func.arg(inst, 0), mem, wanted);
    if matches!(op, Op::MemCopy | Op::MemMove) {
        let source = aligned(func, module, func.arg(inst, 1), *func.source_mem_info(inst), wanted);
        let aux = func.add_mem_info(known);
        func.add_mem_info(source);
        func.set_head(inst, func.head(inst).with_aux(aux));
    } else if known != mem {
        func.set_mem_info(inst, known);
    }
}

/// Replaces a copy from a constant that has no name in the source. The loader may change other constants.
fn store_literal(func: &mut Function, module: &Module, inst: Inst) -> Option<()> {
    let [to, from, length] = (func.op(inst) == Op::MemCopy).then(|| func.first_args(inst))?;
    let ((symbol, start), length, &mem) =
        (func.as_symbol(from)?, func.as_bits(length)?, func.mem_info(inst)?);
    let (declared, start) = (module.symbol(symbol), u64::try_from(start).ok()?);
    let Definition::Data(data) = &declared.definition else { return None };
    let is_literal = declared.is_constant
        && declared.unnamed_addr
        && declared.linkage.is_local()
        && data.relocs.is_empty();
    (is_literal && mem.is_simple() && length <= MAX_LITERAL_BYTES && start + length <= declared.size)
        .then_some(())?;
    let mut offset = 0;
    while offset < length {
        let size = 1u64 << (length - offset).min(mem.align()).min(8).ilog2();
        let byte = |index| {
            let index = if module.layout.big_endian { index } else { size - 1 - index };
            data.bytes.get((start + offset + index) as usize).copied().unwrap_or(0)
        };
        let ty = Type::int(8 * size as u32);
        let number = func.int(ty, (0..size).fold(0, |number, index| number << 8 | i64::from(byte(index))));
        let address = func.before(inst).offset_address(to, offset as i64);
        func.before(inst).store(address, number, mem.part(ty, offset));
        offset += size;
    }
    func.remove(inst);
    Some(())
}
