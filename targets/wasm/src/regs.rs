//! The value types, as register classes.
//!
//! There are no registers to allocate. Each class has one that stands for the top of the operand
//! stack: a result that is fixed to it stays on the stack, for the one input that is fixed to it too.
//! Every other value lives in a local, and so does such a result if it has more uses.

use defuse_mir::{
    Bank, BankDesc, ClassDesc, Function, Inst, Machine, Op, Operand, Reg, RegClass, RegDesc, Type, Value,
};

use crate::insts::Opcode;

pub(crate) const I32: RegClass = RegClass(0);
pub(crate) const I64: RegClass = RegClass(1);
pub(crate) const F32: RegClass = RegClass(2);
pub(crate) const F64: RegClass = RegClass(3);
pub(crate) const V128: RegClass = RegClass(4);
pub(crate) const CLASSES: [RegClass; 5] = [I32, I64, F32, F64, V128];

/// How many live values of one type the scheduler leaves alone.
pub(crate) const SHALLOW_DEPTH: usize = 8;

macro_rules! machine {
    ($($name:literal $index:literal $bytes:literal),*) => {
        Machine::new(
            &[$(RegDesc::new(concat!("stack.", $name), 0, $index * SHALLOW_DEPTH as u16, RegClass($index))),*],
            &[$(ClassDesc::new($name, Bank($index), 1, &[Reg($index)])),*],
            &[$(BankDesc::allocatable($name, $index * SHALLOW_DEPTH..($index + 1) * SHALLOW_DEPTH, $bytes)),*],
            Opcode::DESCS,
        )
    };
}

pub(crate) static MACHINE: Machine = machine!("i32" 0 4, "i64" 1 8, "f32" 2 4, "f64" 3 8, "v128" 4 16);

/// The class of the legal type `ty`.
#[inline]
pub(crate) fn class_of(ty: Type) -> RegClass {
    match ty {
        Type::I64 => I64,
        Type::F32 => F32,
        Type::F64 => F64,
        _ if ty.is_vector() => V128,
        _ => I32,
    }
}

/// The class of `value` in a selected function.
#[inline]
pub(crate) fn class(func: &Function, value: Value) -> RegClass {
    func.class(value).expect("selection gives every value a class")
}

/// `value` as an operand that travels on the operand stack.
#[inline]
pub(crate) fn stacked(func: &Function, value: Value) -> Operand {
    Operand::value(value).fixed(Reg(class(func, value).0.into()))
}

/// Whether `operand` travels on the operand stack.
#[inline]
pub(crate) fn is_stacked(operand: Operand) -> bool {
    operand.as_reg().is_some()
}

/// Whether `inst` is written where its result is used rather than where it stands: it leaves its
/// results on the stack, or is a constant with one use, or is undefined.
#[inline]
pub(crate) fn is_written_at_use(func: &Function, inst: Inst) -> bool {
    func.defs(inst).first().is_some_and(|&def| {
        is_stacked(def)
            || func.op(inst) == Op::Undef
            || func.desc(inst).is_some_and(|desc| desc.is_cheap) && func.use_count(func.result(inst)) == 1
    })
}

/// Whether `value` is kept in a local.
#[inline]
pub(crate) fn needs_local(func: &Function, value: Value) -> bool {
    match (func.use_count(value), func.def_inst(value)) {
        (0, _) => false,
        (_, None) => true,
        (1, Some(def)) => !is_written_at_use(func, def),
        (_, Some(def)) => func.op(def) != Op::Undef,
    }
}
