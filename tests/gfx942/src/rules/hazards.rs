//! Wait states: the distances that the CDNA3 ISA guide (4.5 and 7.5) demands between instructions.

use std::ops::Range;

use anyhow::{Result, ensure};

use crate::execute::matrix::{Element, Shape};
use crate::inst::{Action, Control, EXEC, Inst, M0, Operand, Place, REGISTERS, Role, Segment, VCC, VGPR0};
use crate::ops::{Eval, Trait};

/// An access to a register that later ones must keep their distance from.
#[derive(Clone, Default)]
enum Cause {
    #[default]
    Harmless,
    ScalarWrite,
    VectorWrite {
        is_transcendental: bool,
        is_partial: bool,
    },
    DotWrite(&'static str),
    MatrixWrite(Shape, Range<usize>),
    WideStoreRead,
    AccumulatorRead(Shape),
}

#[derive(Clone, Default)]
struct Event {
    cause: Cause,
    /// The time just after the instruction.
    time: u64,
    address: u64,
}

pub struct Hazards {
    /// The wait states since the wave began.
    time: u64,
    writes: Vec<Event>,
    reads: Vec<Event>,
    mode_write: Option<Event>,
}

/// Whether the product runs on the XDL units, which take the narrow types.
fn is_xdl(shape: Shape) -> bool {
    !matches!(shape.element, Element::F32 | Element::F64)
}

/// The wait states before the result of an MFMA can be used by ordinary means.
fn latency(shape: Shape) -> u64 {
    shape.passes + if shape.element == Element::F32 { 2 } else { 3 }
}

fn is_vector_memory(inst: &Inst) -> bool {
    matches!(inst.action, Action::Memory { segment, .. } if segment != Segment::Lds)
}

fn is_valu(inst: &Inst) -> bool {
    matches!(inst.action, Action::Vector(..) | Action::Matrix { .. })
}

fn before_scalar_read(cause: &Cause, inst: &Inst, operand: &Operand) -> u64 {
    match (cause, inst.action) {
        (Cause::VectorWrite { .. }, _) if is_vector_memory(inst) => 5,
        (Cause::VectorWrite { .. }, Action::Vector(..)) => match operand.role {
            Role::LaneSelect | Role::DivisionScale => 4,
            _ => 2,
        },
        (Cause::ScalarWrite, Action::Control(Control::Message | Control::MoveRelative { .. })) => {
            (operand.place == Place::Register(M0)).into()
        }
        _ => 0,
    }
}

fn before_vector_read(cause: &Cause, inst: &Inst, operand: &Operand) -> u64 {
    let is_accumulator = operand.role == Role::Accumulator;
    match (cause, inst.action) {
        (Cause::MatrixWrite(first, written), Action::Matrix { shape, .. }) if is_accumulator => match () {
            _ if *written == operand.registers() => u64::from(first.passes == 2) * 2,
            _ if is_xdl(shape) && !is_xdl(*first) => 0,
            _ => first.passes + u64::from(first.element != Element::F32),
        },
        (Cause::MatrixWrite(first, _), _) if first.element == Element::F64 && !is_valu(inst) => 18,
        (Cause::MatrixWrite(first, _), _) => latency(*first),
        (Cause::DotWrite(name), Action::Vector(op, _)) if *name == op.name && is_accumulator => 0,
        (Cause::DotWrite(_), _) => 3,
        (Cause::VectorWrite { .. }, Action::Matrix { .. }) => 2,
        (Cause::VectorWrite { .. }, Action::Vector(_, modifiers)) if modifiers.dpp.is_some() => 2,
        (&Cause::VectorWrite { is_transcendental, is_partial }, Action::Vector(op, _)) => {
            let reads_lane = matches!(op.eval, Eval::ReadLane);
            (reads_lane || is_partial || is_transcendental && !op.is(Trait::Transcendental)).into()
        }
        _ => 0,
    }
}

fn before_write(cause: &Cause, inst: &Inst) -> u64 {
    match (cause, inst.action) {
        (Cause::WideStoreRead, _) if is_valu(inst) => 2,
        (_, Action::Matrix { .. }) => 0,
        (Cause::MatrixWrite(first, _), _) => latency(*first),
        (Cause::AccumulatorRead(first), _) => first.passes - 1,
        (Cause::DotWrite(name), Action::Vector(op, _)) if *name != op.name => 3,
        _ => 0,
    }
}

/// The wait states between a VALU's write of EXEC and an instruction that depends on it unasked.
fn after_exec_write(inst: &Inst) -> u64 {
    match inst.action {
        Action::Vector(_, modifiers) if modifiers.dpp.is_some() => 5,
        Action::Vector(op, _) if matches!(op.eval, Eval::ReadLane | Eval::WriteLane) => 4,
        Action::Matrix { .. } => 4,
        _ => 0,
    }
}

impl Hazards {
    pub fn new() -> Self {
        let none = vec![Event::default(); REGISTERS];
        Self { time: 0, writes: none.clone(), reads: none, mode_write: None }
    }

    pub fn admit(&mut self, inst: &Inst, address: u64) -> Result<()> {
        self.check(inst)?;
        self.time += if let Action::Control(Control::Idle(states)) = inst.action { states } else { 1 };
        self.record(inst, address);
        Ok(())
    }

    fn require(&self, needed: u64, event: &Event, what: impl std::fmt::Display) -> Result<()> {
        let (passed, address) = (self.time - event.time, event.address);
        ensure!(
            passed >= needed,
            "hazard: {what} needs {needed} wait states after the instruction at {address:#x}, and has {passed}"
        );
        Ok(())
    }

    fn require_after_vector_write(&self, needed: u64, pair: usize) -> Result<()> {
        let mut writes = self.writes[pair..pair + 2]
            .iter()
            .filter(|event| matches!(event.cause, Cause::VectorWrite { .. }));
        writes.try_for_each(|event| self.require(needed, event, Operand::register(pair, 2)))
    }

    fn check(&self, inst: &Inst) -> Result<()> {
        for operand in &inst.uses {
            let needed = if operand.is_vector() { before_vector_read } else { before_scalar_read };
            for event in &self.writes[operand.registers()] {
                self.require(needed(&event.cause, inst, operand), event, operand)?;
            }
            match operand.place {
                Place::VccIsZero if is_valu(inst) => self.require_after_vector_write(5, VCC)?,
                Place::ExecIsZero if is_valu(inst) => self.require_after_vector_write(5, EXEC)?,
                _ => {}
            }
        }
        for operand in inst.defs.iter().filter(|operand| operand.registers().start >= VGPR0) {
            for event in self.writes[operand.registers()].iter().chain(&self.reads[operand.registers()]) {
                self.require(before_write(&event.cause, inst), event, operand)?;
            }
        }
        if let (Action::Control(Control::GetMode(_) | Control::SetMode(_)), Some(event)) =
            (inst.action, &self.mode_write)
        {
            self.require(2, event, "MODE")?;
        }
        self.require_after_vector_write(after_exec_write(inst), EXEC)
    }

    fn record(&mut self, inst: &Inst, address: u64) {
        let event = |cause| Event { cause, time: self.time, address };
        for operand in &inst.defs {
            self.writes[operand.registers()].fill(event(match inst.action {
                Action::Scalar(_) => Cause::ScalarWrite,
                Action::Vector(op, _) if op.is(Trait::Dot) => Cause::DotWrite(op.name),
                Action::Vector(op, modifiers) => Cause::VectorWrite {
                    is_transcendental: op.is(Trait::Transcendental),
                    is_partial: modifiers.selects_destination,
                },
                Action::Matrix { shape, .. } => Cause::MatrixWrite(shape, operand.registers()),
                _ => Cause::Harmless,
            }));
        }
        for operand in &inst.uses {
            let cause = match (operand.role, inst.action) {
                (Role::StoreData, _) if operand.dwords > 2 => Cause::WideStoreRead,
                (Role::Accumulator, Action::Matrix { shape, .. }) if is_xdl(shape) => {
                    Cause::AccumulatorRead(shape)
                }
                _ => continue,
            };
            self.reads[operand.registers()].fill(event(cause));
        }
        if let Action::Control(Control::SetMode(_)) = inst.action {
            self.mode_write = Some(event(Cause::Harmless));
        }
    }
}
