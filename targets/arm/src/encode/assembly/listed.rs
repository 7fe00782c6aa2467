//! Checks the operands of instructions that the table has, and has the encoder write them.

use defuse_emit::RelocTarget;
use defuse_mir::OperandDesc;

use super::super::asm::{Asm, SymbolRef};
use super::Statement;
use crate::features::Features;
use crate::fields::{Cond, ShiftKind, a32_immediate, t32_immediate};
use crate::insts::Opcode::{self, *};
use crate::insts::{Alu, Form, Indexing, Source, Width};
use crate::regs::{self, MACHINE};

const SP: i32 = 13;
const PC: i32 = 15;

/// How many sizes of lane, from a byte up, a NEON row has.
pub(super) fn lane_sizes(opcode: Opcode) -> i32 {
    let Form::Neon { syntax, .. } = opcode.row() else { return 1 };
    let mnemonic = syntax.split('.').next().unwrap_or_default();
    3 + i32::from(["vadd", "vsub", "vqadd", "vqsub", "vshl", "vshr"].contains(&mnemonic))
}

/// The index of the register with `number` in the class that the field `name` starts with.
pub(super) fn index_of(name: &str, number: i32) -> i32 {
    let of_class = match name.as_bytes()[0] {
        b's' => regs::s,
        b'd' => regs::d,
        b'q' => regs::q,
        _ => regs::r,
    };
    of_class(number as u16).0.into()
}

impl Statement<'_> {
    /// The core register in the field `name`, unless it is `pc`.
    fn plain(&self, name: &str) -> Option<i32> {
        self.word(name).filter(|&reg| reg != PC)
    }

    /// The index of whichever register has one of the fields `names`.
    pub(super) fn any(&self, names: &[&str]) -> Option<i32> {
        names.iter().find_map(|name| Some(index_of(name, self.word(name)?)))
    }

    fn features(&self) -> Features {
        Features { thumb: self.is_thumb, ..Features::default() }
    }

    pub(super) fn listed(&mut self, opcode: Opcode, size: i32) -> Option<()> {
        let (desc, mut operands) = (opcode.desc(), [0; 9]);
        let fields = if let Form::Neon { fields, .. } = opcode.row() { fields.as_bytes() } else { &[] };
        for (index, &rule) in desc.defs.iter().chain(desc.uses).enumerate() {
            let name = self.site.names().find(|name| name.as_bytes()[1..] == [b'0' + index as u8]);
            operands[index] = match (name, rule, fields.get(index)) {
                (Some(name), OperandDesc::Imm, Some(kind)) => {
                    let range = match kind {
                        b'l' => 0..8 << size,
                        b'r' => 1..(8 << size) + 1,
                        _ => 0..MACHINE.class_bytes(MACHINE.regs[operands[0] as usize].class) as i32,
                    };
                    self.word(name).filter(|number| range.contains(number))?
                }
                (Some(name), ..) => Some(index_of(name, self.word(name)?)).filter(|&reg| reg != PC)?,
                (None, OperandDesc::Tied(def), _) => operands[usize::from(def)],
                (None, _, Some(b's' | b'z' | b'e')) => size,
                _ => 0,
            };
        }
        self.put(opcode, &operands)
    }

    /// The kind and the amount of the shift of a register operand, as an immediate. 32 has the code of 0.
    fn shift_operand(&self, kind: i32) -> Option<i32> {
        let amount = self.word_or("amount", 0).filter(|amount| (0..32).contains(amount))?;
        Some(ShiftKind::from_number(kind).by(amount as u32).number())
    }

    pub(super) fn shift(&mut self, kind: ShiftKind) -> Option<()> {
        let rd = self.plain("rd")?;
        let rm = self.word_or("rm", rd).filter(|&reg| reg != PC)?;
        match self.site.has("rs") {
            true => self.put(MovByReg, &[rd, rm, self.plain("rs")?, kind as i32]),
            false => self.put(MovReg, &[rd, rm, self.shift_operand(kind as i32)?]),
        }
    }

    pub(super) fn data(&mut self, alu: Alu) -> Option<()> {
        let rd = self.word_or("rd", 0)?;
        let rn = self.word_or("rn", rd)?;
        let (rm, kind) = (self.word("rm"), self.word_or("kind", 0)?);
        // Thumb-2 gives the number of `pc` other meanings, but in two 16-bit forms.
        let is_short =
            matches!(alu, Alu::Mov | Alu::Add) && rd == rn && rm.is_some() && !self.site.has("kind");
        let has_pc = [rd, rn, rm.unwrap_or(0)].contains(&PC);
        if self.is_thumb && has_pc && (!is_short || self.sets_flags || self.is_wide)
            || !self.is_thumb && alu == Alu::Orn
        {
            return None;
        }
        let (alu, source, last) = match rm {
            Some(rm) if self.site.has("rs") => (!has_pc && (!self.is_thumb || alu == Alu::Mov))
                .then_some((alu, Source::RegByReg, [rm, self.plain("rs")?, kind]))?,
            Some(rm) => (alu, Source::Reg, [rm, self.shift_operand(kind)?, 0]),
            None => self
                .immediate(alu, self.word_or("value", 0)? as u32)
                .map(|(alu, value)| (alu, Source::Imm, [value as i32, 0, 0]))?,
        };
        let first = if alu.is_move() { &[rd][..] } else { &[rd, rn] };
        let asm = self.asm(MovImm, &[first, &last].concat());
        super::Sink { out: self.out, module: self.site.module, is_thumb: self.is_thumb }
            .data(&asm, alu, source);
        Some(())
    }

    /// The operation and the constant that do what `alu` does with `value`, and fit.
    fn immediate(&self, alu: Alu, value: u32) -> Option<(Alu, u32)> {
        let fits = |&(alu, value): &(Alu, u32)| {
            let has_plain_form = !self.sets_flags
                && (alu == Alu::Mov && value < 1 << 16
                    || self.is_thumb && matches!(alu, Alu::Add | Alu::Sub) && value < 4096);
            has_plain_form
                || if self.is_thumb { t32_immediate(value) } else { a32_immediate(value) }.is_some()
        };
        let twins = [
            (Alu::Add, Alu::Sub, value.wrapping_neg()),
            (Alu::Cmp, Alu::Cmn, value.wrapping_neg()),
            (Alu::And, Alu::Bic, !value),
            (Alu::Mov, Alu::Mvn, !value),
            (Alu::Adc, Alu::Sbc, !value),
            (Alu::Orr, Alu::Orn, !value),
        ];
        let twin = twins.into_iter().find(|twin| twin.0 == alu || twin.1 == alu);
        let twin = twin.map(|(a, b, value)| (if a == alu { b } else { a }, value));
        [(alu, value)]
            .into_iter()
            .chain(twin)
            .filter(|choice| self.is_thumb || choice.0 != Alu::Orn)
            .find(fits)
    }

    pub(super) fn access(&mut self, opcode: Opcode) -> Option<()> {
        let (Form::Load(width, indexing) | Form::Store(width, indexing)) = *opcode.row() else { return None };
        let (is_load, rt, rn) = (matches!(opcode.row(), Form::Load(..)), self.word("rt")?, self.word("rn")?);
        let offset =
            self.word_or("offset", 0).filter(|&offset| opcode.reaches(&self.features(), offset.into()))?;
        let is_literal = is_load && indexing == Indexing::Offset && offset >= 0;
        if rt == PC && (width != Width::Word || self.is_thumb && !is_load)
            || rn == PC && self.is_thumb && !is_literal
        {
            return None;
        }
        match indexing {
            Indexing::Offset => self.put(opcode, &[rt, rn, offset]),
            Indexing::Register => {
                let limit = if self.is_thumb {
                    4
                } else if matches!(width, Width::Word | Width::Byte) {
                    32
                } else {
                    1
                };
                let amount = self.word_or("amount", 0).filter(|amount| (0..limit).contains(amount))?;
                self.put(opcode, &[rt, rn, self.plain("rm")?, amount])
            }
            _ if rt == rn || rn == PC => None,
            _ if is_load => self.put(opcode, &[rt, rn, rn, offset]),
            _ => self.put(opcode, &[rn, rt, rn, offset]),
        }
    }

    /// The two registers of a doubleword. A32 has only an even one and the next.
    fn pair(&self) -> Option<[i32; 2]> {
        let first = self.plain("rt")?;
        let second = self.word_or("ru", first + 1).filter(|&reg| reg != PC)?;
        (self.is_thumb || first % 2 == 0 && second == first + 1).then_some([first, second])
    }

    fn access_pair(&mut self, opcode: Opcode) -> Option<()> {
        let ([rt, ru], rn) = (self.pair()?, self.plain("rn")?);
        let name = ["pre", "post"].into_iter().find(|name| self.site.has(name)).unwrap_or("offset");
        let offset =
            self.word_or(name, 0).filter(|&offset| opcode.reaches(&self.features(), offset.into()))?;
        self.put(opcode, &[rt, ru, rn, offset])?;
        // The bits for indexing and writing back are the 24th and the 21st.
        let (upper, is_thumb) = (if self.is_thumb { 0 } else { 2 }, self.is_thumb);
        match name {
            "pre" => self.out.bytes[upper] |= 0x20,
            "post" => {
                self.out.bytes[upper + 1] &= !1;
                self.out.bytes[upper] |= u8::from(is_thumb) << 5;
            }
            _ => {}
        }
        Some(())
    }

    pub(super) fn special(&mut self, opcode: Opcode) -> Option<()> {
        let [rd, rn] = ["rd", "rn"].map(|name| self.plain(name));
        let field = || {
            let (low, count) = (self.word("low")?, self.word("count")?);
            ((0..32).contains(&low) && (1..=32 - low).contains(&count)).then_some([low, count])
        };
        match opcode {
            Mul => {
                self.put(Mul, &[rd?, rn?, self.word_or("rm", rd?).filter(|&reg| reg != PC)?])?;
                if self.sets_flags && !self.is_thumb {
                    self.out.bytes[2] |= 0x10;
                }
                (!self.sets_flags || !self.is_thumb || self.out.offset() == 2).then_some(())
            }
            Ubfx | Sbfx => self.put(opcode, &[rd?, rn?, field()?[0], field()?[1]]),
            Bfi => self.put(opcode, &[rd?, rd?, rn?, field()?[0], field()?[1]]),
            Bfc => self.put(opcode, &[rd?, rd?, field()?[0], field()?[1]]),
            Ssat | Usat => {
                let least = i32::from(opcode == Ssat);
                self.put(
                    opcode,
                    &[rd?, rn?, self.word("count").filter(|count| (least..least + 32).contains(count))?],
                )
            }
            Ldrd | Strd => self.access_pair(opcode),
            Ldrexd => self.put(opcode, &[self.pair()?[0], self.pair()?[1], rn?]),
            Strexd => self.put(opcode, &[rd?, self.pair()?[0], self.pair()?[1], rn?]),
            Push | Pop => {
                let barred = 1 << SP | i32::from(opcode == Push) << PC;
                self.put(opcode, &[self.word("rlist").filter(|mask| mask & barred == 0)?])
            }
            TailCallReg | CallReg => self.put(opcode, &[self.word("rm")?]),
            VldrS | VldrD | VstrS | VstrD => {
                let offset = self
                    .word_or("offset", 0)
                    .filter(|&offset| opcode.reaches(&self.features(), offset.into()))?;
                self.put(opcode, &[self.any(&["st", "dt"])?, self.word("rn")?, offset])
            }
            _ => {
                let registers = ["r0", "r1", "r2"]
                    .into_iter()
                    .filter(|name| self.site.has(name))
                    .map(|name| self.plain(name));
                let rotation = self.word_or("amount", 0).filter(|amount| [0, 8, 16, 24].contains(amount));
                self.put(opcode, &registers.chain([rotation]).collect::<Option<Vec<_>>>()?)
            }
        }
    }

    /// Writes `movw` or `movt` with a half of the number or the address in the field `name`.
    fn put_half(&mut self, opcode: Opcode, rd: i32, name: &str) -> Option<()> {
        let (half, symbol) = match self.site.reference(name) {
            Some(found) => {
                let RelocTarget::Symbol(symbol) = found.target else { return None };
                let addend =
                    found.addend.wrapping_add(if found.is_relative { self.out.offset() as i64 } else { 0 });
                (
                    i16::try_from(addend).ok()?.into(),
                    Some(SymbolRef { symbol, is_relative: found.is_relative }),
                )
            }
            None => (self.word(name)? >> (16 * u32::from(opcode == Movt)) & 0xffff, None),
        };
        let operands = if opcode == Movt { &[rd, rd, half][..] } else { &[rd, half] };
        self.put_asm(&Asm { symbol, ..self.asm(opcode, operands) })
    }

    pub(super) fn move_half(&mut self, opcode: Opcode) -> Option<()> {
        let rd = self.plain("rd")?;
        match self.word("value") {
            Some(half @ 0..=0xffff) if opcode == Movt => self.put(Movt, &[rd, rd, half]),
            Some(half @ 0..=0xffff) => self.put(Movw, &[rd, half]),
            _ => self.put_half(opcode, rd, "address"),
        }
    }

    /// `ldr` of `=value`, which becomes moves so that it needs no pool.
    pub(super) fn load_constant(&mut self) -> Option<()> {
        let rd = self.plain("rt")?;
        if let Some((_, value)) =
            self.word("value").and_then(|value| Some((self.immediate(Alu::Mov, value as u32)?, value)))
        {
            return self.put_asm(&Asm { is_wide: true, ..self.asm(MovImm, &[rd, value]) });
        }
        (self.cond == Cond::Always || !self.is_thumb).then_some(())?;
        self.put_half(Movw, rd, "value")?;
        self.put_half(Movt, rd, "value")
    }
}
