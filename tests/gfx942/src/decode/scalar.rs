//! The encodings SOP1, SOP2, SOPC, SOPK and SOPP.

use anyhow::{Context, Result, bail, ensure};

use super::{Decoder, LITERAL, UNKNOWN, scalar_register};
use crate::inst::{Action, Control, EXEC, Field, Inst, M0, Operand, Place, Ty};
use crate::ops::{Op, Trait, scalar};

const MODE_REGISTER: u32 = 1;

impl Decoder {
    fn scalar_sources(&mut self, op: &Op, count: usize) -> Result<Vec<Operand>> {
        (0..count).map(|at| self.source(self.first.bits(8 * at as u32, 8), op.sources[at])).collect()
    }

    /// Adds the destination and the implicit operands to the encoded sources.
    fn arithmetic(&self, op: Op, mut uses: Vec<Operand>) -> Result<Inst> {
        let destination = scalar_register(self.first.bits(16, 7), op.result.dwords());
        let mut defs = if op.result == Ty::Mask { vec![] } else { vec![destination] };
        if op.sources.contains(&Ty::Mask) {
            uses.push(Operand::new(Place::Scc, 1));
        }
        if op.is(Trait::Accumulates) {
            uses.push(destination);
        }
        if op.is(Trait::SavesExec) || op.is(Trait::WritesExec) {
            uses.push(Operand::register(EXEC, 2));
            defs.push(Operand::register(EXEC, 2));
        }
        self.finish(op.name, Action::Scalar(op), defs, uses)
    }

    fn control(&self, name: &str, control: Control, defs: &[Operand], uses: &[Operand]) -> Result<Inst> {
        self.finish(name, Action::Control(control), defs.to_vec(), uses.to_vec())
    }

    pub(super) fn sop2(&mut self) -> Result<Inst> {
        let op = scalar::sop2(self.first.bits(23, 7)).context(UNKNOWN)?;
        let uses = self.scalar_sources(&op, 2)?;
        self.arithmetic(op, uses)
    }

    pub(super) fn sop1(&mut self) -> Result<Inst> {
        let opcode = self.first.bits(8, 8);
        if let Some(op) = scalar::sop1(opcode) {
            let uses = self.scalar_sources(&op, 1)?;
            return self.arithmetic(op, uses);
        }
        let ty = if matches!(opcode, 42 | 44 | 50) { Ty::U32 } else { Ty::U64 };
        let destination = scalar_register(self.first.bits(16, 7), ty.dwords());
        let (source, m0) = (self.source(self.first.bits(0, 8), ty)?, Operand::register(M0, 1));
        match opcode {
            28 => self.control("s_getpc_b64", Control::Jump, &[destination], &[]),
            29 => self.control("s_setpc_b64", Control::Jump, &[], &[source]),
            30 => self.control("s_swappc_b64", Control::Jump, &[destination], &[source]),
            42..=45 => {
                let name = format!("s_movrel{}_b{}", if opcode < 44 { 's' } else { 'd' }, ty.bits());
                self.control(
                    &name,
                    Control::MoveRelative { source: opcode < 44 },
                    &[destination],
                    &[source, m0],
                )
            }
            50 => self.control(
                "s_set_gpr_idx_idx",
                Control::Index { operands: None, enable: None },
                &[m0],
                &[source],
            ),
            _ => bail!(UNKNOWN),
        }
    }

    pub(super) fn sopc(&mut self) -> Result<Inst> {
        let opcode = self.first.bits(16, 7);
        if opcode == 17 {
            let control = Control::Index { operands: Some(self.first.bits(8, 4)), enable: Some(true) };
            let index = self.source(self.first.bits(0, 8), Ty::U32)?;
            return self.control("s_set_gpr_idx_on", control, &[Operand::register(M0, 1)], &[index]);
        }
        let op = scalar::sopc(opcode).context(UNKNOWN)?;
        let uses = self.scalar_sources(&op, 2)?;
        self.arithmetic(op, uses)
    }

    pub(super) fn sopk(&mut self) -> Result<Inst> {
        let (word, opcode) = (self.first, self.first.bits(23, 5));
        let register = scalar_register(word.bits(16, 7), 1);
        let mode = || {
            ensure!(word.bits(0, 6) == MODE_REGISTER, "of the hardware registers only MODE is emulated");
            Ok(Field::new(word.bits(6, 5), word.bits(11, 5) + 1))
        };
        match opcode {
            2..=13 => {
                let op = scalar::sopc(opcode - 2).context(UNKNOWN)?;
                let constant = if opcode < 8 { word.signed(0, 16) } else { word.bits(0, 16).into() };
                let name = op.name.replace("cmp", "cmpk");
                self.finish(&name, Action::Scalar(op), vec![], vec![register, Operand::constant(constant)])
            }
            17 => self.control("s_getreg_b32", Control::GetMode(mode()?), &[register], &[]),
            18 => self.control("s_setreg_b32", Control::SetMode(mode()?), &[], &[register]),
            20 => {
                let value = self.source(LITERAL, Ty::U32)?;
                self.control("s_setreg_imm32_b32", Control::SetMode(mode()?), &[], &[value])
            }
            21 => {
                let link = Operand { dwords: 2, ..register };
                self.control("s_call_b64", Control::Call { words: word.signed(0, 16) }, &[link], &[])
            }
            _ => self.arithmetic(
                scalar::sopk(opcode).context(UNKNOWN)?,
                vec![Operand::constant(word.signed(0, 16))],
            ),
        }
    }

    pub(super) fn sopp(&mut self) -> Result<Inst> {
        let word = self.first;
        let branch = |name, place, when| {
            self.control(
                name,
                Control::Branch { words: word.signed(0, 16), when },
                &[],
                &[Operand::new(place, 1)],
            )
        };
        let (name, control) = match word.bits(16, 7) {
            0 => ("s_nop", Control::Idle(u64::from(word.bits(0, 4)) + 1)),
            1 => ("s_endpgm", Control::End),
            2 => return branch("s_branch", Place::Inline(1), true),
            3 => ("s_wakeup", Control::Idle(1)),
            4 => return branch("s_cbranch_scc0", Place::Scc, false),
            5 => return branch("s_cbranch_scc1", Place::Scc, true),
            6 => return branch("s_cbranch_vccz", Place::VccIsZero, true),
            7 => return branch("s_cbranch_vccnz", Place::VccIsZero, false),
            8 => return branch("s_cbranch_execz", Place::ExecIsZero, true),
            9 => return branch("s_cbranch_execnz", Place::ExecIsZero, false),
            10 => ("s_barrier", Control::Barrier),
            12 => {
                let vector = (word.bits(14, 2) << 4 | word.bits(0, 4)).into();
                ("s_waitcnt", Control::Wait { vector, lgkm: word.bits(8, 4).into() })
            }
            14 => ("s_sleep", Control::Idle(1)),
            15 => ("s_setprio", Control::Idle(1)),
            16 => return self.control("s_sendmsg", Control::Message, &[], &[Operand::register(M0, 1)]),
            17 => ("s_sendmsghalt", Control::Trap),
            18 => ("s_trap", Control::Trap),
            19 => ("s_icache_inv", Control::Idle(1)),
            28 => ("s_set_gpr_idx_off", Control::Index { operands: None, enable: Some(false) }),
            29 => ("s_set_gpr_idx_mode", Control::Index { operands: Some(word.bits(0, 4)), enable: None }),
            _ => bail!(UNKNOWN),
        };
        self.control(name, control, &[], &[])
    }
}
