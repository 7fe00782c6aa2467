//! The encodings VOP1, VOP2 and VOPC with SDWA and DPP, VOP3 and VOP3P.

use anyhow::{Context, Result, bail, ensure};

use super::{Decoder, LITERAL, UNKNOWN, Word, scalar_register, vector_register};
use crate::execute::matrix::Shape;
use crate::inst::{
    AGPR0, Action, Control, Dpp, EXEC, Field, Inst, M0, Modifiers, Operand, Place, Role, Ty, VCC, VGPR0,
};
use crate::ops::{Eval, Op, Trait, vector};

const SDWA: u32 = 249;
const DPP: u32 = 250;
const FIRST_VGPR: u32 = VGPR0 as u32;
/// Where the opcodes of the short encodings lie among those of VOP3.
const VOP2_BASE: u32 = 256;
const VOP1_BASE: u32 = 320;
const VOP3_BASE: u32 = 448;

/// An instruction whose operands are still being filled in.
struct Draft {
    op: Op,
    name: String,
    modifiers: Modifiers,
    defs: Vec<Operand>,
    uses: Vec<Operand>,
}

fn look_up(opcode: u32) -> Result<(Op, String)> {
    let named = |op: Op| (op, op.name.to_owned());
    match opcode {
        ..VOP2_BASE => vector::vopc(opcode),
        VOP2_BASE..VOP1_BASE => vector::vop2(opcode - VOP2_BASE).map(named),
        VOP1_BASE..VOP3_BASE => vector::vop1(opcode - VOP1_BASE).map(named),
        _ => vector::vop3(opcode).map(named),
    }
    .context(UNKNOWN)
}

fn sdwa_field(select: u32, signed: bool) -> Result<Field> {
    Ok(match select {
        0..4 => Field { shift: select * 8, width: 8, signed },
        4..6 => Field { shift: (select - 4) * 16, width: 16, signed },
        6 => Field::WHOLE,
        _ => bail!("SDWA select 7 is reserved"),
    })
}

fn half(ty: Ty, upper: bool) -> Field {
    Field::new(if upper { ty.bits() } else { 0 }, ty.bits())
}

fn accumulation(operand: &mut Operand) -> Result<()> {
    ensure!(operand.is_vector(), "{operand} is not an accumulation register");
    operand.place = Place::Register(operand.registers().start + AGPR0 - VGPR0);
    Ok(())
}

impl Decoder {
    /// `codes` are the encoded sources; those that an opcode has beyond them are implicit.
    fn draft(
        &mut self,
        (op, name): (Op, String),
        destination: u32,
        mask: u32,
        codes: &[u32],
    ) -> Result<Draft> {
        let dwords = |ty: Ty| if op.is(Trait::Packed) { ty.bits() as usize / 16 } else { ty.dwords() };
        let mut defs = vec![match op.eval {
            Eval::ReadLane => scalar_register(destination, 1),
            _ if op.result == Ty::Mask => scalar_register(mask, 2),
            _ => vector_register(destination, dwords(op.result), false),
        }];
        let mut uses = Vec::new();
        for (at, &ty) in op.sources.iter().enumerate() {
            let mut operand = match codes.get(at) {
                _ if op.is(Trait::Accumulates) && at + 1 == op.sources.len() => defs[0],
                Some(&code) => Operand { dwords: dwords(ty), ..self.source(code, ty)? },
                None => Operand::register(VCC, 2),
            };
            if op.is(Trait::Packed) {
                (operand.field, operand.upper.0) = (half(ty, false), half(ty, true));
            }
            ensure!(ty != Ty::Mask || !operand.is_vector(), "a lane mask cannot be in {operand}");
            uses.push(operand.in_role(match (op.eval, at) {
                (Eval::ReadLane | Eval::WriteLane, 1) => Role::LaneSelect,
                (Eval::DivFmas, 3) => Role::DivisionScale,
                (_, 2) if op.is(Trait::Dot) => Role::Accumulator,
                _ => Role::Plain,
            }));
        }
        if op.is(Trait::Carry) {
            defs.push(scalar_register(mask, 2));
        } else if op.is(Trait::WritesExec) {
            defs.push(Operand::register(EXEC, 2));
        } else if let Eval::Swap = op.eval {
            defs.push(uses[0]);
        }
        let preserve = op.is(Trait::Halves) && op.result.bits() == 16;
        if preserve {
            defs[0].field = half(op.result, false);
        }
        if op.name == "v_accvgpr_mov_b32" {
            accumulation(&mut defs[0])?;
            accumulation(&mut uses[0])?;
        }
        Ok(Draft { op, name, modifiers: Modifiers { preserve, ..Modifiers::default() }, defs, uses })
    }

    fn complete(&self, Draft { op, name, modifiers, defs, uses }: Draft) -> Result<Inst> {
        let inst = self.finish(&name, Action::Vector(op, modifiers), defs, uses)?;
        check_sources(&op, &inst.uses).with_context(|| inst.to_string())?;
        Ok(inst)
    }

    pub(super) fn short_vector(&mut self) -> Result<Inst> {
        let word = self.first;
        let (op, name) = match (word.bits(25, 6), word.bits(9, 8)) {
            (0x3f, 0) => return self.finish("v_nop", Action::Control(Control::Idle(1)), vec![], vec![]),
            (0x3f, 128..) => bail!(UNKNOWN),
            (0x3f, opcode) => look_up(VOP1_BASE + opcode)?,
            (0x3e, _) => look_up(word.bits(17, 8))?,
            (opcode, _) => look_up(VOP2_BASE + opcode)?,
        };
        let (destination, second) = (word.bits(17, 8), word.bits(9, 8));
        let draft = match word.bits(0, 9) {
            SDWA => self.sdwa((op, name + "_sdwa"), destination, second)?,
            DPP => self.dpp((op, name + "_dpp"), destination, second)?,
            first => {
                let codes: &[u32] = match () {
                    _ if op.is(Trait::LiteralFactor) => &[first, LITERAL, FIRST_VGPR + second],
                    _ if op.is(Trait::LiteralAddend) => &[first, FIRST_VGPR + second, LITERAL],
                    _ => &[first, FIRST_VGPR + second],
                };
                self.draft((op, name), destination, VCC as u32, codes)?
            }
        };
        self.complete(draft)
    }

    fn sdwa(&mut self, (op, name): (Op, String), destination: u32, second: u32) -> Result<Draft> {
        let word = self.second_word();
        let is_wide = |&ty: &Ty| ty != Ty::Mask && ty.dwords() > 1;
        let excluded = [Trait::Accumulates, Trait::LiteralFactor, Trait::LiteralAddend];
        ensure!(
            !(op.sources.iter().chain([&op.result]).any(is_wide) || excluded.iter().any(|&with| op.is(with))),
            "{} has no SDWA form",
            op.name
        );
        let code = |number, is_scalar| if is_scalar { number } else { FIRST_VGPR + number };
        let mask = if op.result == Ty::Mask && word.bit(15) { word.bits(8, 7) } else { VCC as u32 };
        let codes = [code(word.bits(0, 8), word.bit(23)), code(second, word.bit(31))];
        let mut draft = self.draft((op, name), destination, mask, &codes)?;
        for (operand, low) in draft.uses.iter_mut().zip([16, 24]) {
            operand.field = sdwa_field(word.bits(low, 3), word.bit(low + 3))?;
            (operand.negate, operand.absolute) = (word.bit(low + 4), word.bit(low + 5));
        }
        if op.result != Ty::Mask {
            let (field, preserve) =
                (sdwa_field(word.bits(8, 3), word.bits(11, 2) == 1)?, word.bits(11, 2) == 2);
            draft.defs[0].field = field;
            draft.uses.extend(preserve.then_some(draft.defs[0]));
            let (clamp, output_scale) = (word.bit(13), word.bits(14, 2));
            draft.modifiers = Modifiers {
                clamp,
                output_scale,
                preserve,
                selects_destination: field != Field::WHOLE,
                dpp: None,
            };
        }
        Ok(draft)
    }

    fn dpp(&mut self, op: (Op, String), destination: u32, second: u32) -> Result<Draft> {
        let word = self.second_word();
        let codes = [FIRST_VGPR + word.bits(0, 8), FIRST_VGPR + second];
        let mut draft = self.draft(op, destination, VCC as u32, &codes)?;
        for (operand, low) in draft.uses.iter_mut().zip([20, 22]) {
            (operand.negate, operand.absolute) = (word.bit(low), word.bit(low + 1));
        }
        let control = word.bits(8, 9);
        ensure!(draft.op.result != Ty::Mask, "comparisons have no DPP form");
        ensure!(draft.uses[0].dwords == 1 || control >> 4 == 0x15, "64-bit DPP has only row_newbcast");
        let (banks, rows) = (word.bits(24, 4), word.bits(28, 4));
        draft.modifiers.dpp = Some(Dpp { control, zero_out_of_range: word.bit(19), banks, rows });
        Ok(draft)
    }

    fn long_sources(&mut self) -> (Word, [u32; 3]) {
        let second = self.second_word();
        (second, [0, 9, 18].map(|low| second.bits(low, 9)))
    }

    pub(super) fn vop3(&mut self) -> Result<Inst> {
        let (word, (second, codes)) = (self.first, self.long_sources());
        let (op, name) = look_up(word.bits(16, 10))?;
        ensure!(!op.is(Trait::LiteralFactor) && !op.is(Trait::LiteralAddend), "{name} has no 64-bit form");
        // The carry's register takes the place of `abs` and `op_sel`.
        let (mask, flags) =
            if op.is(Trait::Carry) { (word.bits(8, 7), Word(0)) } else { (word.bits(0, 8), word) };
        let mut draft = self.draft((op, name), word.bits(0, 8), mask, &codes)?;
        ensure!(op.is(Trait::Halves) || flags.bits(11, 4) == 0, "{} takes no op_sel", draft.name);
        for (at, operand) in (0..3).zip(&mut draft.uses) {
            (operand.negate, operand.absolute) = (second.bit(29 + at), flags.bit(8 + at));
            if flags.bit(11 + at) {
                operand.field = half(Ty::U16, true);
            }
        }
        if flags.bit(14) {
            draft.defs[0].field = half(Ty::U16, true);
            draft.modifiers.selects_destination = true;
        }
        (draft.modifiers.clamp, draft.modifiers.output_scale) = (word.bit(15), second.bits(27, 2));
        self.complete(draft)
    }

    pub(super) fn vop3p(&mut self) -> Result<Inst> {
        let (word, (second, codes)) = (self.first, self.long_sources());
        let Some(op) = vector::vop3p(word.bits(16, 7)) else { return self.matrix() };
        let mut draft = self.draft((op, op.name.to_owned()), word.bits(0, 8), 0, &codes)?;
        let selects_upper = [second.bit(27), second.bit(28), word.bit(14)];
        for (at, (operand, &ty)) in draft.uses.iter_mut().zip(op.sources).enumerate() {
            let (low, high) = (word.bit(11 + at as u32), selects_upper[at]);
            let (negate_low, negate_high) = (second.bit(29 + at as u32), word.bit(8 + at as u32));
            if op.is(Trait::Packed) {
                (operand.field, operand.negate) = (half(ty, low), negate_low);
                operand.upper = (half(ty, high), negate_high);
            } else if op.is(Trait::Mixed) {
                if high {
                    *operand = Operand { field: half(Ty::F16, low), ..self.source(codes[at], Ty::F16)? };
                }
                (operand.negate, operand.absolute) = (negate_low, negate_high);
            } else if op.name == "v_pk_mov_b32" {
                (operand.dwords, operand.field) = (2, half(ty, low));
            } else if op.is(Trait::Dot) {
                ensure!(
                    !(low || negate_low || negate_high),
                    "the modifiers of a dot product are not emulated"
                );
            }
        }
        match op.name {
            "v_fma_mixhi_f16" => draft.defs[0].field = half(Ty::F16, true),
            "v_accvgpr_read_b32" => accumulation(&mut draft.uses[0])?,
            "v_accvgpr_write_b32" => accumulation(&mut draft.defs[0])?,
            _ => {}
        }
        draft.modifiers.clamp = word.bit(15);
        self.complete(draft)
    }

    fn matrix(&mut self) -> Result<Inst> {
        let (word, (second, codes)) = (self.first, self.long_sources());
        let shape = Shape::of(word.bits(16, 7)).context(UNKNOWN)?;
        let mut uses = Vec::new();
        for (code, is_accumulation) in codes.into_iter().zip([second.bit(27), second.bit(28)]) {
            ensure!(code >= FIRST_VGPR, "a factor of {} must be in vector registers", shape.name());
            uses.push(vector_register(code - FIRST_VGPR, shape.factor_dwords(), is_accumulation));
        }
        let addend = match codes[2] {
            code @ FIRST_VGPR.. => vector_register(code - FIRST_VGPR, shape.result_dwords(), word.bit(15)),
            code @ 128.. => self.source(code, shape.result())?,
            _ => bail!("the addend of {} cannot be in scalar registers", shape.name()),
        };
        uses.push(addend.in_role(Role::Accumulator));
        let (broadcast, block, pattern) = (word.bits(8, 3), word.bits(11, 4), second.bits(29, 3));
        let result = vector_register(word.bits(0, 8), shape.result_dwords(), word.bit(15));
        self.finish(&shape.name(), Action::Matrix { shape, broadcast, block, pattern }, vec![result], uses)
    }
}

fn check_sources(op: &Op, uses: &[Operand]) -> Result<()> {
    let mut on_bus = uses.iter().filter(|operand| match operand.place {
        Place::Inline(_) => false,
        Place::Register(M0) if matches!(op.eval, Eval::WriteLane) => false,
        _ => !operand.is_vector(),
    });
    if let Some(first) = on_bus.next() {
        ensure!(on_bus.all(|other| other.place == first.place), "more than one value is on the constant bus");
    }
    for (operand, ty) in uses.iter().zip(op.sources) {
        let has_sign = ty.is_float() || op.is(Trait::SignModifiers);
        ensure!(has_sign || !(operand.negate || operand.absolute), "an integer source has neg or abs");
        ensure!(operand.role != Role::LaneSelect || !operand.is_vector(), "{operand} cannot select a lane");
    }
    match op.eval {
        Eval::ReadLane | Eval::Swap => ensure!(uses[0].is_vector(), "the source must be a vector register"),
        Eval::WriteLane => ensure!(!uses[0].is_vector(), "the source must be scalar"),
        _ => {}
    }
    Ok(())
}
