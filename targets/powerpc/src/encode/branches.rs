//! Branches to labels. A conditional one that does not reach becomes its opposite around a jump.

use std::fmt;

use defuse_emit::{Addresses, Chunk, Label, Relaxable};
use defuse_mir::{Error, Result};

use crate::fields::{Cond, fits_signed};

/// When a branch is taken.
#[derive(Clone, Copy)]
pub(super) enum When {
    /// If the test of the condition field with this number holds.
    Holds(Cond, u32),
    /// After counting down, if the counter is zero, or if it is not.
    Counted { is_zero: bool },
}

impl When {
    pub(super) fn inverted_if(self, inverts: bool) -> When {
        match self {
            When::Holds(cond, field) => When::Holds(cond.inverted_if(inverts), field),
            When::Counted { is_zero } => When::Counted { is_zero: is_zero != inverts },
        }
    }

    /// Appends the branch `word`, whose mnemonic ends with `suffix`, under this condition.
    fn write(self, word: u32, suffix: &str, target: Option<&dyn fmt::Display>, out: &mut Chunk) {
        let (options, bit) = match self {
            When::Holds(cond, field) => (if cond.is_set() { 12 } else { 4 }, 4 * field + cond.bit() as u32),
            When::Counted { is_zero } => (16 | u32::from(is_zero) << 1, 0),
        };
        out.put(&(word | options << 21 | bit << 16).to_le_bytes());
        match (self, target) {
            (When::Holds(cond, field), Some(to)) => out.line(format_args!("b{}\t{field}, {to}", cond.name())),
            (When::Holds(cond, field), None) => out.line(format_args!("b{}{suffix}\t{field}", cond.name())),
            (When::Counted { is_zero }, Some(to)) => {
                out.line(format_args!("bd{}z\t{to}", if is_zero { "" } else { "n" }))
            }
            (When::Counted { is_zero }, None) => {
                out.line(format_args!("bd{}z{suffix}", if is_zero { "" } else { "n" }))
            }
        }
    }

    pub(super) fn write_return(self, out: &mut Chunk) {
        self.write(19 << 26 | 16 << 1, "lr", None, out);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Branch {
    when: Option<When>,
    label: Label,
    is_far: bool,
}

impl Branch {
    pub(super) fn new(when: Option<When>, label: impl Into<Label>) -> Branch {
        Branch { when, label: label.into(), is_far: false }
    }

    fn distance(&self, at: u64, labels: &Addresses) -> i64 {
        i64::from(labels.of(self.label)) - at as i64
    }
}

impl Relaxable for Branch {
    type Mode = ();

    fn size(&self) -> u32 {
        if self.is_far { 8 } else { 4 }
    }

    fn max_size(&self) -> u32 {
        if self.when.is_some() { 8 } else { 4 }
    }

    fn grow(&mut self, at: u32, labels: &Addresses) -> Result<bool> {
        let distance = self.distance(at.into(), labels);
        if !fits_signed(distance, 26) || !fits_signed(distance - 4, 26) {
            return Err(Error::new("the function is too large: a branch reaches 32 MiB"));
        }
        let grows = !self.is_far && self.when.is_some() && !fits_signed(distance, 16);
        self.is_far |= grows;
        Ok(grows)
    }

    fn write(&self, (): (), labels: &Addresses, out: &mut Chunk) {
        let name = labels.name(self.label);
        match self.when {
            Some(when) if self.is_far => when.inverted_if(true).write(16 << 26 | 8, "", Some(&".+8"), out),
            Some(when) => {
                return when.write(
                    16 << 26 | self.distance(out.offset(), labels) as u32 & 0xfffc,
                    "",
                    Some(&name),
                    out,
                );
            }
            None => {}
        }
        out.put(&(18 << 26 | self.distance(out.offset(), labels) as u32 & 0x3ff_fffc).to_le_bytes());
        out.line(format_args!("b\t{name}"));
    }

    fn jump((): (), label: Label) -> Branch {
        Branch::new(None, label)
    }

    fn write_padding((): (), bytes: u32, out: &mut Chunk) {
        out.put(&0x6000_0000u32.to_le_bytes().repeat(bytes as usize / 4));
    }
}
