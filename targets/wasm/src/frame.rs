//! The shadow stack: the frame in linear memory, below the global `__stack_pointer`.
//!
//! Needs: machine SSA. Guarantees: no `FrameBase`, and no operand that is the address of a slot.
//! Nothing interrupts a function, so one that calls no other uses its frame without claiming it.

use defuse_codegen::frame::{lay_out, slot_of};
use defuse_codegen::select::build;
use defuse_mir::{Builder, Effects, Function, Inst, Operand, Result, Value};
use defuse_target::Context;

use crate::insts::Opcode;

/// The alignment of the stack pointer.
pub(crate) const STACK_ALIGN: u64 = 16;

/// The globals that code refers to, as the immediate of `global.get` and `global.set`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Global {
    StackPointer,
    TlsBase,
    TlsSize,
    TlsAlign,
}

impl Global {
    pub(crate) const ALL: [Global; 4] =
        [Global::StackPointer, Global::TlsBase, Global::TlsSize, Global::TlsAlign];

    pub(crate) fn name(self) -> &'static str {
        ["__stack_pointer", "__tls_base", "__tls_size", "__tls_align"][self as usize]
    }

    pub(crate) fn is_mutable(self) -> bool {
        matches!(self, Global::StackPointer | Global::TlsBase)
    }
}

impl From<Global> for Operand {
    fn from(global: Global) -> Operand {
        Operand::imm(global as i32)
    }
}

fn value(builder: &mut Builder<'_>, opcode: Opcode, inputs: &[Operand]) -> Value {
    let inst = build(builder, opcode.into(), inputs);
    builder.func.result(inst)
}

/// `a opcode number`, where zero changes nothing.
fn adjust(builder: &mut Builder<'_>, opcode: Opcode, a: Value, number: i32) -> Value {
    if number == 0 {
        return a;
    }
    let number = value(builder, Opcode::I32Const, &[number.into()]);
    value(builder, opcode, &[a.into(), number.into()])
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let is_base = |&inst: &Inst| Opcode::of(func, inst) == Some(Opcode::FrameBase);
    let Some(placeholder) = func.insts(func.entry()).find(is_base) else { return Ok(()) };
    if func.use_count(func.result(placeholder)) == 0 && !func.frame.is_dynamic {
        func.remove(placeholder);
        return Ok(());
    }
    let needs = lay_out(func, context)?;
    let size = needs.bytes.next_multiple_of(STACK_ALIGN) as i32;
    func.frame.local_bytes = size as u64;
    let mut exits = Vec::new();
    for inst in func.all_insts().collect::<Vec<_>>() {
        let Some(&last) = func.uses(inst).last().filter(|&&last| slot_of(func, last).is_some()) else {
            exits.extend(func.effects(inst).contains(Effects::RETURN).then_some(inst));
            continue;
        };
        let (slot, offset) = slot_of(func, last).expect("it is a slot");
        let offset = func.frame.slots[slot].offset.wrapping_add(offset) as i32;
        func.set_input(inst, func.uses(inst).len() - 1, offset.into());
    }
    let mut prologue = func.before(placeholder);
    let incoming = value(&mut prologue, Opcode::GlobalGet, &[Global::StackPointer.into()]);
    let base = adjust(&mut prologue, Opcode::I32Sub, incoming, size);
    let is_claimed = needs.has_calls && size != 0;
    if is_claimed || prologue.func.frame.is_dynamic {
        build(&mut prologue, Opcode::GlobalSet.into(), &[base.into(), Global::StackPointer.into()]);
        for exit in exits {
            let mut epilogue = func.before(exit);
            let restored = adjust(&mut epilogue, Opcode::I32Add, base, size);
            build(&mut epilogue, Opcode::GlobalSet.into(), &[restored.into(), Global::StackPointer.into()]);
        }
    }
    func.replace_inst(placeholder, base);
    Ok(())
}
