//! Operands, and instructions whose operands are made to fit.

use defuse_mir::{Constant, Inst, Op, Operand, Type, Value};
use smallvec::SmallVec;

use super::Isel;
use super::banks::class_for;
use crate::abi::{LOCAL, words};
use crate::insts::Opcode::{self, *};
use crate::operands::{Mods, commute_to_shrink, inline_constant, misfit};
use crate::regs::{self, PRIVATE_BASE, VCC, is_vector, scalar_class, vector_class};

impl Isel<'_> {
    /// The bits of `value`, if they are known. An `i1` is a whole mask.
    pub(super) fn bits(&self, value: Value) -> Option<u64> {
        let (func, ty) = (&*self.at.func, self.at.func.ty(value));
        match func.as_constant(value)? {
            &Constant::Bits(bits) => Some(if ty == Type::I1 { bits.wrapping_neg() } else { bits }),
            Constant::Vector(lanes) => {
                lanes.iter().rev().try_fold(0, |all, &lane| Some(all << ty.lane_bits() | self.bits(lane)?))
            }
            Constant::Undef | Constant::Poison => Some(0),
            &Constant::Symbol(symbol, offset) if self.at.module.symbol(symbol).space == LOCAL => {
                Some(u64::from(self.local.offsets[&symbol].wrapping_add(offset as u32)))
            }
            _ => None,
        }
    }

    pub(super) fn is_vector(&self, operand: Operand) -> bool {
        is_vector(self.at.func, operand)
    }

    /// The constant `value` in a register of either file.
    pub(super) fn constant(&mut self, value: Value, is_vector: bool) -> Value {
        let ty = self.at.func.ty(value);
        let made = match (self.bits(value), self.at.func.as_constant(value)) {
            (Some(bits), _) if ty.bits() == 64 || ty == Type::I1 => {
                let number = Operand::constant(self.at.func.int(Type::I64, bits as i64));
                let made =
                    self.at.machine_value(if is_vector { VConstant64 } else { SConstant64 }, &[number]);
                self.at.func.set_class(made, class_for(ty, is_vector));
                return made;
            }
            (Some(bits), _) => return self.register(Operand::imm(bits as i32), is_vector),
            (_, Some(Constant::Slot(..))) if ty == Type::I32 => {
                return self.at.machine_value(
                    if is_vector { VConstant } else { SConstant },
                    &[Operand::constant(value)],
                );
            }
            (_, Some(Constant::Slot(..))) => {
                let (offset, aperture) = (
                    self.at.machine_value(SConstant, &[Operand::constant(value)]),
                    self.aperture(PRIVATE_BASE),
                );
                self.join(&[offset.into(), aperture], is_vector)
            }
            (_, Some(&Constant::Symbol(symbol, offset)))
                if !self.at.module.symbol(symbol).binds_locally() =>
            {
                let start = Operand::constant(self.at.func.constant(Type::I64, Constant::Symbol(symbol, 0)));
                let start = self.at.machine_value(GotEntry, &[start]);
                let [low, high] = self.split(start);
                self.at.machine_value(
                    SAdd64,
                    &[low, high, Operand::imm(offset as i32), Operand::imm((offset >> 32) as i32)],
                )
            }
            _ => self.at.machine_value(PcAddress, &[Operand::constant(value)]),
        };
        self.register(made.into(), is_vector)
    }

    /// The upper word of the flat addresses that lead to the space of `base`.
    pub(super) fn aperture(&mut self, base: defuse_mir::Reg) -> Operand {
        let whole = self.at.machine_value(SMovB64, &[base.into()]);
        self.at.func.set_class(whole, scalar_class(2));
        self.split::<2>(whole)[1]
    }

    /// `value` in a register, which is a vector one if `is_vector`.
    pub(super) fn in_file(&mut self, value: Value, is_vector: bool) -> Value {
        match self.at.func.as_constant(value) {
            Some(_) => self.constant(value, is_vector),
            None => self.register(value.into(), is_vector),
        }
    }

    /// The same for a register or a 32-bit immediate.
    pub(super) fn register(&mut self, operand: Operand, is_vector: bool) -> Value {
        let Some(value) = operand.as_value() else {
            return self.at.machine_value(if is_vector { VConstant } else { SConstant }, &[operand]);
        };
        if !is_vector || self.is_vector(operand) {
            return value;
        }
        let is_wide = self.at.func.class(value) != Some(scalar_class(1));
        self.at.machine_value(if is_wide { VMovB64 } else { VMovB32 }, &[operand, Mods::NONE.into()])
    }

    /// `value` as a source: a register, an immediate of 32 bits, or an inline constant of 64.
    pub(super) fn source(&mut self, value: Value) -> Operand {
        if self.at.func.as_constant(value).is_none() {
            return value.into();
        }
        let ty = self.at.func.ty(value);
        let immediate = self.bits(value).and_then(|bits| match ty {
            Type::F64 => Some((bits >> 32) as i32)
                .filter(|&high| bits as u32 == 0 && inline_constant(b'd', high).is_some()),
            Type::I64 | Type::I1 => {
                i32::try_from(bits as i64).ok().filter(|&number| inline_constant(b'l', number).is_some())
            }
            _ => (!ty.is_vector()).then_some(bits as i32),
        });
        immediate.map_or_else(|| self.constant(value, false).into(), Operand::imm)
    }

    pub(super) fn sources<const N: usize>(&mut self, inst: Inst) -> [Operand; N] {
        self.at.func.first_args(inst).map(|arg| self.source(arg))
    }

    pub(super) fn split<const N: usize>(&mut self, whole: Value) -> [Operand; N] {
        let class = if self.is_vector(whole.into()) { vector_class(1) } else { scalar_class(1) };
        let parts = [(); N].map(|()| Operand::value(self.at.func.new_reg_value(class)));
        self.at.emit(Op::Split, &parts, &[whole.into()]);
        parts
    }

    /// The tuple of `parts`, each a register or an immediate word.
    pub(super) fn join(&mut self, parts: &[Operand], is_vector: bool) -> Value {
        let parts: SmallVec<[Operand; 4]> =
            parts.iter().map(|&part| self.register(part, is_vector).into()).collect();
        let func = &mut *self.at.func;
        let units = parts
            .iter()
            .filter_map(|part| func.class(part.as_value()?))
            .map(|class| u32::from(func.machine.class(class).units))
            .sum();
        let whole = func.new_reg_value(if is_vector { vector_class(units) } else { scalar_class(units) });
        self.at.emit(Op::Join, &[whole.into()], &parts);
        whole
    }

    /// The one or two words of `value`.
    pub(super) fn words(&mut self, value: Value) -> SmallVec<[Operand; 2]> {
        match (words(self.at.func.ty(value)), self.bits(value)) {
            (2, _) => self.halves(value).into(),
            (_, Some(bits)) => [Operand::imm(bits as i32)][..].into(),
            _ => [self.source(value)][..].into(),
        }
    }

    /// The value that has `words`.
    pub(super) fn of_words(&mut self, words: &[Operand]) -> Operand {
        if let [only] = words { *only } else { self.join(words, self.vector).into() }
    }

    /// Gives each literal but the first a register: a scalar instruction has room for one.
    pub(super) fn one_literal(&mut self, sources: &mut [Operand]) {
        let mut kept = None;
        for source in sources {
            if source.as_imm().is_some_and(|bits| {
                inline_constant(b'i', bits).is_none() && *kept.get_or_insert(bits) != bits
            }) {
                *source = self.register(*source, false).into();
            }
        }
    }

    pub(super) fn scalar(&mut self, opcode: Opcode, sources: &[Operand]) -> Operand {
        let mut sources = SmallVec::<[Operand; 2]>::from_slice(sources);
        self.one_literal(&mut sources);
        self.at.machine_value(opcode, &sources).into()
    }

    pub(super) fn vector_inst(&mut self, opcode: Opcode, sources: &[Operand], mods: Mods) -> Inst {
        let mut sources = SmallVec::<[Operand; 5]>::from_slice(sources);
        let opcode = commute_to_shrink(self.at.func, opcode, &mut sources, mods);
        for (source, kind) in sources
            .iter_mut()
            .zip(opcode.row().sources.bytes())
            .filter(|entry| matches!(entry.1, b'm' | b'M'))
        {
            if let Some(bits) = source.as_imm() {
                let mask = self.at.func.int(Type::I1, bits.into());
                *source = self.constant(mask, false).into();
            }
            *source = if kind == b'M' { source.fixed(VCC) } else { *source };
        }
        while let Some(index) = misfit(self.at.func, opcode, &sources, mods) {
            let (source, kind) = (sources[index], opcode.row().sources.as_bytes()[index]);
            let is_bus_free = sources.iter().all(|&other| other.as_imm().is_some() || self.is_vector(other));
            sources[index] = match kind {
                b's' if source.as_value().is_some() => self.valu(VReadfirstlaneB32, &[source]),
                _ => self
                    .register(
                        source,
                        kind == b'v' || kind != b's' && !(source.as_imm().is_some() && is_bus_free),
                    )
                    .into(),
            };
        }
        sources.push(mods.into());
        self.at.machine_inst(opcode, &sources)
    }

    pub(super) fn valu_with(&mut self, opcode: Opcode, sources: &[Operand], mods: Mods) -> Operand {
        let inst = self.vector_inst(opcode, sources, mods);
        self.at.func.result(inst).into()
    }

    pub(super) fn valu(&mut self, opcode: Opcode, sources: &[Operand]) -> Operand {
        self.valu_with(opcode, sources, Mods::NONE)
    }

    /// A copy of the reserved register `reg`.
    pub(super) fn read_reserved(&mut self, reg: defuse_mir::Reg) -> Operand {
        match regs::MACHINE.reg(reg).class {
            class if class == vector_class(1) => self.valu(VMovB32, &[reg.into()]),
            class if class == scalar_class(1) => self.scalar(SMovB32, &[reg.into()]),
            _ => self.scalar(SMovB64, &[reg.into()]),
        }
    }
}
