//! Branches to labels. One that does not reach jumps through the program counter.

use defuse_emit::{Addresses, Chunk, Label, Relaxable};
use defuse_mir::Result;

use super::word::Asm;
use crate::insts::Opcode;
use crate::regs::{TEMPORARY, part};

/// The opcode and the name of a branch, and of its opposite.
pub(super) type Test = [(u32, &'static str); 2];
pub(super) const ON_SCC: Test = [(5, "s_cbranch_scc1"), (4, "s_cbranch_scc0")];
pub(super) const ON_EXEC: Test = [(9, "s_cbranch_execnz"), (8, "s_cbranch_execz")];
const ALWAYS: (u32, &str) = (2, "s_branch");
/// The bytes of a jump through the program counter.
const FAR_BYTES: u32 = 20;

#[derive(Clone, Copy)]
pub(super) struct Branch {
    test: Option<Test>,
    label: Label,
    is_far: bool,
}

impl Branch {
    pub(super) fn new(test: Option<Test>, label: impl Into<Label>) -> Branch {
        Branch { test, label: label.into(), is_far: false }
    }

    /// The distance to the label from the end of the word at `at`.
    fn distance(&self, at: u64, labels: &Addresses) -> i64 {
        i64::from(labels.of(self.label)) - at as i64 - 4
    }
}

fn put(out: &mut Chunk, (code, mnemonic): (u32, &str), bytes: i64, target: impl std::fmt::Display) {
    out.put(&(0xbf80_0000 | code << 16 | (bytes / 4) as u32 & 0xffff).to_le_bytes());
    out.line(format_args!("{mnemonic} {target}"));
}

impl Relaxable for Branch {
    type Mode = ();

    fn size(&self) -> u32 {
        if self.is_far { self.max_size() } else { 4 }
    }

    fn max_size(&self) -> u32 {
        FAR_BYTES + 4 * u32::from(self.test.is_some())
    }

    fn grow(&mut self, at: u32, labels: &Addresses) -> Result<bool> {
        let grows = !self.is_far && i16::try_from(self.distance(at.into(), labels) / 4).is_err();
        self.is_far |= grows;
        Ok(grows)
    }

    fn write(&self, (): (), labels: &Addresses, out: &mut Chunk) {
        if !self.is_far {
            let distance = self.distance(out.offset(), labels);
            return put(out, self.test.map_or(ALWAYS, |test| test[0]), distance, labels.name(self.label));
        }
        if let Some([_, opposite]) = self.test {
            put(out, opposite, FAR_BYTES.into(), FAR_BYTES / 4);
        }
        let (distance, [low, high]) =
            (self.distance(out.offset(), labels), [0, 1].map(|word| part(TEMPORARY, word, 1).into()));
        Asm { opcode: Opcode::SGetpcB64, defs: &[TEMPORARY.into()], uses: &[] }.write(out);
        Asm { opcode: Opcode::SAddU32, defs: &[low], uses: &[low, (distance as i32).into()] }.write(out);
        Asm { opcode: Opcode::SAddcU32, defs: &[high], uses: &[high, ((distance >> 32) as i32).into()] }
            .write(out);
        Asm { opcode: Opcode::SSetpcB64, defs: &[], uses: &[TEMPORARY.into()] }.write(out);
    }

    fn jump((): (), label: Label) -> Branch {
        Branch::new(None, label)
    }

    fn write_padding((): (), bytes: u32, out: &mut Chunk) {
        out.put(&0xbf80_0000u32.to_le_bytes().repeat(bytes as usize / 4));
    }
}
