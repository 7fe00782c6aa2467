//! Turns an allocated function into code, and notes what `.BTF.ext` must say of it.
//!
//! Needs: a laid-out frame.
//! Guarantees: the compiler adds no instruction that control cannot reach, and control cannot run off the end.

mod slot;
#[cfg(test)]
mod tests;
mod variable;

use std::marker::PhantomData;

use defuse_codegen::frame::slot_of;
use defuse_emit::asm::{self, Assembly, Given, Statement};
use defuse_emit::{Assembler, FunctionCode, Label, TwoWay};
use defuse_mir::debug::{NodeId, Place};
use defuse_mir::{
    AsmOperand, AsmRole, Block, Error, Function, Inst, IntCond, Module, Op, Operand, Origin, Result, Symbol,
};
use defuse_target::{Context, FileType};

use crate::btf;
use crate::features::Features;
use crate::insts::{Opcode, Part};
use crate::patchable::Patchable;
use crate::regs::FRAME_POINTER;
use slot::{GRAMMAR, Slot};
use variable::Variable;

/// What `.BTF.ext` needs to know of a function, by rising offset in its code.
#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) lines: Vec<(u32, Place)>,
    /// The CO-RE markers that instructions hold, and the functions of other objects that they name.
    pub(crate) references: Vec<(u32, Symbol)>,
}

struct Encoder<'a> {
    func: &'a Function,
    module: &'a Module,
    features: Features,
    code: Assembler<Variable<'a>>,
    assembly: Assembly<Opcode>,
    origin: Origin,
    locations: Vec<(Label, NodeId)>,
    references: Vec<(Label, Symbol)>,
}

pub(crate) fn run(
    func: &Function,
    features: Features,
    context: &mut Context<'_>,
) -> Result<(FunctionCode, Notes)> {
    let (module, with_text) = (context.module, context.options.file_type == FileType::Assembly);
    let assembly = asm::parse(func, module, || &GRAMMAR, &spell_operand)?;
    let code = Assembler::new(func.symbol, module, assembly.labels, with_text);
    let (origin, locations, references) = Default::default();
    let mut encoder = Encoder { func, module, features, code, assembly, origin, locations, references };
    for block in func.blocks() {
        encoder.code.start_block(func, module, block);
        for inst in func.insts(block) {
            encoder.locate(inst);
            encoder.inst(inst).map_err(|error| error.or_at(func.origin(inst)))?;
        }
    }

    let (mut code, addresses) = encoder.code.finish_function(func, module, 3)?;
    let mut notes = Notes::default();
    notes
        .references
        .extend(encoder.references.into_iter().map(|(label, symbol)| (addresses.of(label), symbol)));
    // The kernel wants a record for a function's first instruction, and no two for one.
    let start = module.symbol(func.symbol).debug.map(|subprogram| (0, subprogram));
    for (offset, node) in start
        .into_iter()
        .chain(encoder.locations.into_iter().map(|(label, node)| (addresses.of(label), node)))
    {
        if let Some(place) = module.debug.place(node)?.filter(|_| u64::from(offset) < code.chunk.offset()) {
            notes.lines.pop_if(|last| last.0 == offset);
            notes
                .lines
                .extend(notes.lines.last().is_none_or(|last| last.1 != place).then_some((offset, place)));
        }
    }
    if with_text && start.is_some() {
        code.preamble = format!("{}:\n", btf::start_label(func.symbol));
    }
    Ok((code, notes))
}

fn spell_operand(given: Given<'_>, operand: &AsmOperand, modifier: Option<char>) -> Option<String> {
    let view = if operand.constraint.trim_start_matches('{').starts_with('w') { 'w' } else { 'r' };
    Some(match given {
        _ if modifier.is_some() => return None,
        Given::Registers([reg]) if operand.role == AsmRole::Memory => format!("(r{} + 0)", reg.0),
        Given::Registers([reg]) => format!("{view}{}", reg.0),
        Given::Number(number) => number.to_string(),
        Given::Address(name) => name.into(),
        _ => return None,
    })
}

fn number_of(operand: Operand) -> u8 {
    operand.as_reg().unwrap_or(FRAME_POINTER).0 as u8
}

impl Encoder<'_> {
    fn put(&mut self, slot: Slot) {
        slot.write(self.module, None, &mut self.code.fixed);
    }

    /// Notes the source line of `inst`, if it has one and that is new.
    fn locate(&mut self, inst: Inst) {
        self.code.locate(inst);
        let origin = self.func.origin(inst);
        if std::mem::replace(&mut self.origin, origin) != origin
            && let Some(location) = self.module.debug.location(origin)
            && self.locations.last().is_none_or(|last| last.1 != location)
        {
            self.locations.push((self.code.here(), location));
        }
    }

    /// The distance from `r10` of the stack slot that `operand` is an address in, or zero.
    fn frame_offset(&self, operand: Operand) -> i64 {
        let frame = &self.func.frame;
        slot_of(self.func, operand).map_or(0, |(slot, offset)| {
            offset.wrapping_add(frame.slots[slot].offset - frame.local_bytes as i64)
        })
    }

    fn inst(&mut self, inst: Inst) -> Result<()> {
        let (func, operands) = (self.func, self.func.operands(inst));
        let register = |index: usize| number_of(operands[index]);
        match (func.op(inst), Opcode::of(func, inst)) {
            (Op::Copy, _) => self.put(Slot::new(Opcode::Mov64, register(0), register(1))),
            (Op::Spill, _) => self.put(
                Slot::new(Opcode::Store64, register(1), register(0))
                    .with_offset(self.frame_offset(operands[1]))?,
            ),
            (Op::Reload, _) => self.put(
                Slot::new(Opcode::Load64, register(0), register(1))
                    .with_offset(self.frame_offset(operands[1]))?,
            ),
            (Op::Undef, _) => self.put(Slot::new(Opcode::Mov64Imm, register(0), 0)),
            (Op::InlineAsm, _) => self.inline_assembly(inst)?,
            (Op::Jump, _) => self.go_on(func.block_of(inst), 0),
            (Op::Unreachable, _) => self.dead_end(inst),
            (_, None) => {}
            (_, Some(Opcode::Narrow)) if register(0) == register(1) => {}
            (_, Some(Opcode::Narrow)) => self.put(Slot::new(Opcode::Mov32, register(0), register(1))),
            (_, Some(Opcode::ZeroExtend)) => {
                for shift in [Opcode::Shl64Imm, Opcode::Shr64Imm] {
                    self.put(Slot::new(shift, register(0), 0).with_imm(32)?);
                }
            }
            (_, Some(Opcode::FrameAddress)) => {
                let offset = i32::try_from(self.frame_offset(operands[1]));
                let offset = offset.map_err(|_| Error::new("this address is far outside the stack"))?;
                self.put(Slot::new(Opcode::Mov64, register(0), number_of(FRAME_POINTER.into())));
                self.put(Slot::new(Opcode::Add64Imm, register(0), 0).with_imm(offset.into())?);
            }
            (_, Some(Opcode::CallReg)) => {
                self.put(Slot::new(Opcode::CallReg, number_of(func.uses(inst)[0]), 0))
            }
            (_, Some(Opcode::Call)) => {
                let (call, callee) = (Slot::new(Opcode::Call, 0, 0), func.uses(inst)[0]);
                match self.referenced(callee) {
                    Some(function) => self.put(call.calling(function)),
                    None => self.put(call.with_imm(callee.as_imm().unwrap_or_default().into())?),
                }
            }
            (_, Some(opcode)) => self.by_table(inst, opcode)?,
        }
        Ok(())
    }

    /// The symbol that `operand` of the next instruction names, which BTF may have to describe.
    fn referenced(&mut self, operand: Operand) -> Option<Symbol> {
        let (symbol, _) = self.func.as_symbol(operand.as_constant()?)?;
        if !self.module.symbol(symbol).is_defined() {
            self.references.push((self.code.here(), symbol));
        }
        Some(symbol)
    }

    fn by_table(&mut self, inst: Inst, opcode: Opcode) -> Result<()> {
        let func = self.func;
        let (mut slot, mut frame_offset, mut type_id) = (Slot::new(opcode, 0, 0), 0, None);
        for (&operand, &part) in func.operands(inst).iter().zip(opcode.row().parts) {
            let mut number =
                operand.as_imm().map(i64::from).or_else(|| func.as_signed(operand.as_constant()?));
            if let Some(symbol) = self.referenced(operand) {
                match Patchable::of(self.module, symbol)? {
                    Some(asked) => {
                        (number, type_id) = (asked.local_value, asked.local_value.is_none().then_some(symbol))
                    }
                    None => slot.symbol = Some(symbol),
                }
            }
            frame_offset += self.frame_offset(operand);
            match part {
                Part::Dst => slot.dst = number_of(operand),
                Part::Src => slot.src = number.map_or(number_of(operand), |source| source as u8),
                Part::Offset => slot = slot.with_offset(frame_offset + number.unwrap_or(0))?,
                Part::Imm => slot = slot.with_imm(number.unwrap_or(0))?,
                Part::Implied => {}
            }
        }
        match (opcode.condition(), type_id) {
            (Some(cond), _) => self.branch(func.block_of(inst), slot, cond),
            (_, Some(marker)) => {
                slot.write(self.module, Some(&btf::type_id_label(marker)), &mut self.code.fixed)
            }
            _ => self.put(slot),
        }
        Ok(())
    }

    fn successor(&self, block: Block, index: usize) -> Block {
        self.func.edge_target(self.func.successor(block, index))
    }

    fn jump(&mut self, slot: Slot, target: Block) {
        let (target, may_be_far) = (target.into(), self.features.is_v4());
        self.code.variable(Variable::Jump { slot, target, may_be_far, is_far: false });
    }

    /// Goes to the successor of `block` at `index`, unless that comes next.
    fn go_on(&mut self, block: Block, index: usize) {
        let target = self.successor(block, index);
        if self.func.next_block(block) != Some(target) {
            self.jump(Slot::new(Opcode::Goto, 0, 0), target);
        }
    }

    /// `jump` with the test `cond`, if the processor has that.
    fn testing(&self, jump: Slot, cond: IntCond) -> Option<Slot> {
        if self.features.has_less_than()
            || !matches!(cond, IntCond::Ult | IntCond::Ule | IntCond::Slt | IntCond::Sle)
        {
            return Some(Slot { opcode: jump.opcode.with_condition(cond), ..jump });
        }
        let swapped =
            Slot { opcode: jump.opcode.with_condition(cond.swapped()), dst: jump.src, src: jump.dst, ..jump };
        (jump.opcode != jump.opcode.with_immediate()).then_some(swapped)
    }

    fn branch(&mut self, block: Block, jump: Slot, cond: IntCond) {
        let order = if TwoWay::new(self.func, block).is_inverted { [1, 0] } else { [0, 1] };
        let test = |taken: usize| Some((taken, self.testing(jump, [cond, cond.inverted()][taken])?));
        let (taken, jump) = order.into_iter().find_map(test).expect("a test or its inverse exists");
        self.jump(jump, self.successor(block, taken));
        self.go_on(block, 1 - taken);
    }

    /// Ends a path that the program never takes, but that the verifier may have to walk.
    fn dead_end(&mut self, inst: Inst) {
        let before = self
            .func
            .prev_inst(inst)
            .and_then(|prev| Some(&self.assembly.lines.get(&prev)?.last()?.statement));
        // Nothing may follow assembly that has left by itself.
        if !self.func.attributes.naked
            && !matches!(before, Some(Statement::Inst(Opcode::Exit | Opcode::Goto | Opcode::GotoFar, _)))
        {
            self.put(Slot::new(Opcode::Mov64Imm, 0, 0));
            self.put(Slot::new(Opcode::Exit, 0, 0));
        }
    }

    fn inline_assembly(&mut self, inst: Inst) -> Result<()> {
        let (origin, mut data_bytes) = (self.func.origin(inst), 0);
        for line in self.assembly.lines.get(&inst).into_iter().flatten() {
            match &line.statement {
                Statement::Nothing => {}
                Statement::Label(label) => self.code.bind(Label(*label)),
                Statement::Data(bytes, values) => {
                    data_bytes += u32::from(*bytes) * values.len() as u32;
                    values
                        .iter()
                        .for_each(|value| self.code.variable(Variable::Data(*bytes, value.clone(), origin)));
                }
                Statement::Inst(..) if !data_bytes.is_multiple_of(slot::SLOT_BYTES) => break,
                Statement::Inst(opcode, fields) => {
                    self.code.variable(Variable::Inst(*opcode, fields.clone(), origin, PhantomData))
                }
                _ => return Err(Error::new("inline assembly: this statement is not supported on BPF")),
            }
        }
        if !data_bytes.is_multiple_of(slot::SLOT_BYTES) {
            return Err(Error::new("inline assembly: data must fill whole instructions of 8 bytes"));
        }
        if self.func.next_inst(inst).is_none() {
            self.go_on(self.func.block_of(inst), 0);
        }
        Ok(())
    }
}
