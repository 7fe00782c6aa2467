//! Turns stack slots into offsets, and the allocator's copies, spills and reloads into instructions.

use defuse_codegen::frame::slot_of;
use defuse_mir::{Builder, Effects, Function, Head, Inst, Op, Operand, Reg, SlotKind, Type, Walk};

use super::Layout;
use crate::features::{Features, Isa};
use crate::fields::fits_signed;
use crate::insts::Opcode::{self, *};
use crate::insts::{Indexing, immediate};
use crate::regs::{self, CR, FPR, GPR, MACHINE, R0, SP, r};

/// Lowers the function, and returns its calls through pointers.
pub(super) fn run(func: &mut Function, features: &Features, layout: &Layout) -> Vec<Inst> {
    let mut indirect_calls = Vec::new();
    let mut walk = Walk::new(func);
    while let Some(inst) = walk.next(func) {
        match Opcode::of(func, inst) {
            Some(CallReg) => indirect_calls.push(inst),
            opcode => lower(func, features, layout, inst, opcode),
        }
    }
    indirect_calls
}

/// The register and offset of `operand`, if it is the stack pointer or a slot's address.
fn locate(func: &Function, layout: &Layout, operand: Operand) -> Option<(Reg, i64)> {
    let Some((slot, extra)) = slot_of(func, operand) else {
        return (operand.as_reg() == Some(SP)).then_some((SP, 0));
    };
    let data = &func.frame.slots[slot];
    let start = if data.kind == SlotKind::Incoming { layout.size } else { layout.size + layout.slots };
    Some((layout.base, (start + data.offset).wrapping_add(extra)))
}

fn lower(func: &mut Function, features: &Features, layout: &Layout, inst: Inst, opcode: Option<Opcode>) {
    let operand = |index: usize| func.operands(inst)[index];
    let place = |index| locate(func, layout, operand(index)).expect("it is a slot's address");
    match (func.op(inst), opcode) {
        (Op::Copy, _) => return copy(func, inst, operand(0).assigned(), operand(1).assigned()),
        (op @ (Op::Spill | Op::Reload), _) => {
            let (data, (base, offset)) = (operand(0).assigned(), place(1));
            spill(&mut func.before(inst), features, op == Op::Reload, data, base, offset);
        }
        (_, Some(opcode @ (SlotAddress | StackAddress | DynamicBottom))) => {
            let (base, offset) = match opcode {
                SlotAddress => place(1),
                StackAddress => (SP, immediate(func, inst, 0).into()),
                _ => (SP, func.frame.outgoing_bytes.into()),
            };
            let to = operand(0).assigned();
            add_constant(&mut func.before(inst), features, to, base, offset);
            func.name_as_if_made_before(inst);
        }
        (_, Some(opcode)) if matches!(opcode.access(), Some((_, Indexing::Offset))) => {
            let Some((base, start)) = locate(func, layout, operand(1)) else { return };
            let (data, offset) =
                (operand(0).assigned(), start.wrapping_add(operand(2).as_imm().unwrap_or_default().into()));
            if opcode.reaches(features, offset) {
                func.set_operand(inst, 1, base.into());
                return func.set_operand(inst, 2, Operand::imm(offset as i32));
            }
            let head = func.head(inst);
            indexed_access(&mut func.before(inst), head, opcode, data, base, offset);
        }
        _ => return,
    }
    func.remove(inst);
}

fn copy(func: &mut Function, inst: Inst, to: Reg, from: Reg) {
    let opcode = match (regs::class_of(to), regs::class_of(from)) {
        (GPR, GPR) => Mr,
        (GPR, _) => Mffprd,
        (_, GPR) => Mtfprd,
        (FPR, _) => Fmr,
        (CR, _) => Mcrf,
        _ => Vor,
    };
    func.rewrite(inst, opcode, &[to.into()], &[from.into(); 2][..opcode.desc().uses.len()]);
}

/// The load or store of the whole of `reg`.
pub(super) fn spill_opcode(reg: Reg, is_load: bool) -> Opcode {
    let ty = match regs::class_of(reg) {
        GPR => Type::I64,
        FPR => Type::F64,
        CR => Type::I32,
        _ => Type::F128,
    };
    if is_load { Opcode::load(ty, false) } else { Opcode::store(ty) }
}

fn spill(at: &mut Builder<'_>, features: &Features, is_load: bool, data: Reg, base: Reg, offset: i64) {
    let opcode = spill_opcode(data, is_load);
    let is_vector = ![GPR, FPR, CR].contains(&regs::class_of(data));
    assert!(!is_vector || offset % 16 == 0, "a vector's load and store ignore the low bits of the address");
    if regs::class_of(data) != CR {
        return access(at, features, opcode, data, base, offset);
    }
    // A slot holds a condition field in its top four bits.
    let field = i32::from(MACHINE.reg(data).number);
    let rotate = |at: &mut Builder<'_>, left: i32| {
        if left != 0 {
            at.emit(Rlwinm, &[R0.into()], &[R0.into(), (left & 31).into(), 0.into(), 31.into()]);
        }
    };
    if is_load {
        access(at, features, opcode, R0, base, offset);
        rotate(at, -4 * field);
        at.emit(Mtcrf, &[data.into()], &[(0x80 >> field).into(), R0.into()]);
    } else {
        at.emit(Mfcr, &[R0.into()], &[data.into()]);
        rotate(at, 4 * field);
        access(at, features, opcode, R0, base, offset);
    }
}

pub(super) fn load_constant(at: &mut Builder<'_>, to: Reg, number: i64) {
    let (opcode, operand) = match fits_signed(number, 16) {
        true => (Li, Operand::imm(number as i32)),
        false => (LongConstant, Operand::constant(at.func.int(Type::I64, number))),
    };
    at.emit(opcode, &[to.into()], &[operand]);
}

/// Emits `to = from + amount`, with no other register than `r0`.
pub(super) fn add_constant(at: &mut Builder<'_>, features: &Features, to: Reg, from: Reg, amount: i64) {
    match amount {
        0 if to == from => {}
        0 => _ = at.emit(Mr, &[to.into()], &[from.into()]),
        _ if features.is_addend(amount) => {
            _ = at.emit(Addi, &[to.into()], &[from.into(), Operand::imm(amount as i32)])
        }
        _ => {
            load_constant(at, R0, amount);
            at.emit(Add, &[to.into()], &[from.into(), R0.into()]);
        }
    }
}

fn emit_access(at: &mut Builder<'_>, head: Head, opcode: Opcode, operands: [Operand; 3]) {
    let (defs, uses) = operands.split_at(opcode.desc().defs.len());
    at.emit(head.with_code(opcode as u16), defs, uses);
}

/// Emits the load or store `opcode` of `data` at any offset from `base`. A vector must be aligned.
pub(super) fn access(
    at: &mut Builder<'_>,
    features: &Features,
    opcode: Opcode,
    data: Reg,
    base: Reg,
    offset: i64,
) {
    match opcode {
        Lxv | Stxv if !features.has(Isa::Power9) => {
            indexed_access(at, opcode.into(), if opcode == Lxv { Lvx } else { Stvx }, data, base, offset);
        }
        _ if opcode.reaches(features, offset) => {
            emit_access(at, opcode.into(), opcode, [data.into(), base.into(), Operand::imm(offset as i32)]);
        }
        _ => indexed_access(at, opcode.into(), opcode, data, base, offset),
    }
}

/// Emits the form of `opcode` that takes its offset in a register.
fn indexed_access(at: &mut Builder<'_>, head: Head, opcode: Opcode, data: Reg, base: Reg, offset: i64) {
    // A frame this large leaves the red zone free to hold a second scratch register.
    let borrows = data == R0 && opcode.desc().effects.contains(Effects::WRITES);
    let index = if borrows { r(11) } else { R0 };
    let keep = |at: &mut Builder<'_>, opcode: Opcode| {
        if borrows {
            emit_access(at, opcode.into(), opcode, [index.into(), SP.into(), (-8).into()]);
        }
    };
    keep(at, Std);
    load_constant(at, index, offset);
    emit_access(
        at,
        head,
        opcode.with_indexing(Indexing::Register).unwrap_or(opcode),
        [data.into(), base.into(), index.into()],
    );
    keep(at, Ld);
}
