//! The code that depends on where labels are: branches, jump tables and loads of literals.

use defuse_emit::{Addresses, Chunk, Label, Relaxable, RelocTarget, abi};
use defuse_mir::{Error, IndexMap, Result};

use super::asm::{name, put_narrow, put_wide};
use super::memory::float_access_bits;
use crate::fields::Cond;

/// A branch in one of its sizes: 2 or 4 bytes, or 6 for an inverted one around an unconditional one.
#[derive(Clone, Copy)]
pub(crate) struct Branch {
    cond: Cond,
    label: Label,
    size: u32,
    is_thumb: bool,
}

/// A Thumb-2 `tbb` or `tbh`. Its offsets are unsigned and short, so some entries lead to a `b.w`
/// after the table.
pub(crate) struct OffsetTable {
    index: u32,
    entries: Vec<Label>,
    entry_size: u32,
    stubs: IndexMap<Label, ()>,
}

pub(crate) enum Variable {
    Branch(Branch),
    /// A branch on whether a low register is zero: `cbz` or `cbnz` while that reaches.
    IfZero {
        reg: u32,
        branch: Branch,
        is_fused: bool,
    },
    OffsetTable(Box<OffsetTable>),
    /// An A32 table, of branches if the code must work at any address and otherwise of addresses.
    WordTable {
        index: u32,
        entries: Vec<Label>,
        has_branches: bool,
    },
    Literal {
        reg: u32,
        label: Label,
        size: u32,
    },
}

/// The bits of the signed distance that a branch of `size` bytes can have.
pub(super) fn branch_reach(is_thumb: bool, size: u32, cond: Cond) -> u32 {
    match (is_thumb, size, cond) {
        (false, ..) => 26,
        (_, 2, Cond::Always) => 12,
        (_, 2, _) => 9,
        (_, 4, Cond::Always) | (_, 6, _) => 25,
        _ => 21,
    }
}

/// A branch of 2 or 4 bytes over `distance` from `pc`. In A32 the condition is not yet in it.
pub(super) fn branch_bits(is_thumb: bool, size: u32, cond: Cond, distance: i32) -> u32 {
    let halves = (distance >> 1) as u32;
    let (test, sign, low) = (cond as u32, halves >> 31, halves & 0x7ff);
    let bit = |number: u32| halves >> number & 1;
    match (is_thumb, size, cond) {
        (false, ..) => 0xea00_0000 | halves >> 1 & 0xff_ffff,
        (_, 2, Cond::Always) => 0xe000 | low,
        (_, 2, _) => 0xd000 | test << 8 | halves & 0xff,
        (_, _, Cond::Always) => {
            let upper = sign << 26 | (halves >> 11 & 0x3ff) << 16;
            0xf000_9000 | upper | (bit(22) ^ sign ^ 1) << 13 | (bit(21) ^ sign ^ 1) << 11 | low
        }
        _ => {
            0xf000_8000
                | sign << 26
                | test << 22
                | (halves >> 11 & 0x3f) << 16
                | bit(17) << 13
                | bit(18) << 11
                | low
        }
    }
}

impl Branch {
    pub(crate) fn new(is_thumb: bool, cond: Cond, label: Label) -> Branch {
        Branch { cond, label, size: if is_thumb { 2 } else { 4 }, is_thumb }
    }

    /// The distance from `pc` to the label, for a branch at `at`.
    fn distance(&self, at: u32, labels: &Addresses) -> i32 {
        labels.of(self.label).wrapping_sub(at + if self.is_thumb { 4 } else { 8 }) as i32
    }

    fn max_size(&self) -> u32 {
        if self.is_thumb && self.cond != Cond::Always { 6 } else { 4 }
    }

    fn grow(&mut self, at: u32, labels: &Addresses) -> Result<bool> {
        let before = self.size;
        loop {
            let (bits, skipped) =
                (branch_reach(self.is_thumb, self.size, self.cond), self.size.saturating_sub(4));
            if (-1 << (bits - 1)..1 << (bits - 1)).contains(&self.distance(at + skipped, labels)) {
                return Ok(self.size != before);
            }
            if self.size == self.max_size() {
                return Err(Error::new(format!(
                    "the function is too large: a branch reaches {} MiB",
                    1 << (bits - 21)
                )));
            }
            self.size += 2;
        }
    }

    fn write(&self, labels: &Addresses, out: &mut Chunk) {
        if self.size == 6 {
            put_narrow(out, 0xd001 | (self.cond.inverted() as u32) << 8);
            out.line(format_args!("b{}\t.+6", self.cond.inverted().suffix()));
            return Branch { cond: Cond::Always, size: 4, ..*self }.write(labels, out);
        }
        let bits =
            branch_bits(self.is_thumb, self.size, self.cond, self.distance(out.offset() as u32, labels));
        if self.size == 2 {
            put_narrow(out, bits)
        } else {
            put_wide(out, self.is_thumb, self.cond, bits)
        }
        let width = if self.is_thumb && self.size == 4 { ".w" } else { "" };
        out.line(format_args!("b{}{width}\t{}", self.cond.suffix(), labels.name(self.label)));
    }
}

impl OffsetTable {
    pub(crate) fn new(index: u32, entries: Vec<Label>) -> OffsetTable {
        OffsetTable { index, entries, entry_size: 1, stubs: IndexMap::default() }
    }

    fn table_size(&self) -> u32 {
        (self.entries.len() as u32 * self.entry_size).next_multiple_of(2)
    }

    fn size(&self) -> u32 {
        4 + self.table_size() + 4 * self.stubs.len() as u32
    }

    fn grow(&mut self, at: u32, labels: &Addresses) -> Result<bool> {
        let before = (self.entry_size, self.stubs.len());
        for &label in &self.entries {
            match labels.of(label).checked_sub(at + 4) {
                Some(..512) => {}
                Some(..0x2_0000) if !self.stubs.contains_key(&label) => self.entry_size = 2,
                _ => _ = self.stubs.insert(label, ()),
            }
        }
        match self.size() {
            ..512 => {}
            512..0x2_0000 => self.entry_size = 2,
            _ => return Err(Error::new("a jump table is past the limit of 128 KiB")),
        }
        for &label in self.stubs.keys() {
            Branch { size: 4, ..Branch::new(true, Cond::Always, label) }.grow(at, labels)?;
        }
        Ok(before != (self.entry_size, self.stubs.len()))
    }

    fn write(&self, labels: &Addresses, out: &mut Chunk) {
        let (mnemonic, scale, directive) =
            if self.entry_size == 1 { ("tbb", "", ".byte") } else { ("tbh", ", lsl #1", ".short") };
        put_wide(out, true, Cond::Always, 0xe8df_f000 | (self.entry_size - 1) << 4 | self.index);
        out.line(format_args!("{mnemonic}\t[pc, {}{scale}]", name(self.index)));
        out.label_line("0");
        out.mark("$d");
        let start = out.offset() as u32;
        for label in &self.entries {
            let distance = match self.stubs.get_index_of(label) {
                Some(stub) => {
                    let distance = self.table_size() + 4 * stub as u32;
                    out.line(format_args!("{directive}\t{}", distance / 2));
                    distance
                }
                None => {
                    out.line(format_args!("{directive}\t({}-0b)/2", labels.name(*label)));
                    labels.of(*label) - start
                }
            };
            out.put(&(distance / 2).to_le_bytes()[..self.entry_size as usize]);
        }
        if out.offset() % 2 == 1 {
            out.put(&[0]);
            out.line(format_args!(".byte\t0"));
        }
        out.mark("$t");
        for &label in self.stubs.keys() {
            Branch { size: 4, ..Branch::new(true, Cond::Always, label) }.write(labels, out);
        }
    }
}

fn write_word_table(index: u32, entries: &[Label], has_branches: bool, labels: &Addresses, out: &mut Chunk) {
    // `pc` reads as 8 ahead, so the table starts after one word of filling.
    if has_branches {
        put_wide(out, false, Cond::Always, 0xe08f_f100 | index);
        out.line(format_args!("add\tpc, pc, {}, lsl #2", name(index)));
    } else {
        put_wide(out, false, Cond::Always, 0xe79f_f100 | index);
        out.line(format_args!("ldr\tpc, [pc, {}, lsl #2]", name(index)));
    }
    Variable::write_padding(false, 4, out);
    out.line(format_args!("nop"));
    if has_branches {
        return entries.iter().for_each(|&label| Branch::new(false, Cond::Always, label).write(labels, out));
    }
    out.mark("$d");
    for &label in entries {
        out.reloc(abi::R_ARM_ABS32, RelocTarget::Function, labels.of(label).into());
        out.put(&labels.of(label).to_le_bytes());
        out.line(format_args!(".long\t{}", labels.name(label)));
    }
    out.mark("$a");
}

/// The distance from the word-aligned `pc` to `label`, for a load at `at`.
fn literal_distance(is_thumb: bool, at: u32, label: Label, labels: &Addresses) -> u32 {
    labels.of(label) - (at & !3) - if is_thumb { 4 } else { 8 }
}

fn write_literal_load(
    is_thumb: bool,
    reg: u32,
    label: Label,
    size: u32,
    labels: &Addresses,
    out: &mut Chunk,
) {
    let distance = literal_distance(is_thumb, out.offset() as u32, label, labels);
    let (mnemonic, bits) = match reg {
        _ if size == 2 => ("ldr", 0x4800 | reg << 8 | distance >> 2),
        16.. => ("vldr", float_access_bits(true, reg, 15, distance as i32)),
        _ if is_thumb => ("ldr.w", 0xf8df_0000 | reg << 12 | distance),
        _ => ("ldr", 0xe59f_0000 | reg << 12 | distance),
    };
    assert!(distance < 4096, "a literal is out of reach");
    if size == 2 {
        put_narrow(out, bits)
    } else {
        put_wide(out, is_thumb, Cond::Always, bits)
    }
    out.line(format_args!("{mnemonic}\t{}, {}", name(reg), labels.name(label)));
}

impl Relaxable for Variable {
    /// Whether the code is Thumb-2.
    type Mode = bool;

    fn size(&self) -> u32 {
        match self {
            Variable::Branch(branch) => branch.size,
            Variable::IfZero { is_fused: true, .. } => 2,
            Variable::IfZero { branch, .. } => 2 + branch.size,
            Variable::OffsetTable(table) => table.size(),
            Variable::WordTable { entries, .. } => 8 + 4 * entries.len() as u32,
            Variable::Literal { size, .. } => *size,
        }
    }

    fn max_size(&self) -> u32 {
        match self {
            Variable::Branch(branch) => branch.max_size(),
            Variable::IfZero { branch, .. } => 2 + branch.max_size(),
            Variable::OffsetTable(table) => 4 + 6 * table.entries.len() as u32,
            Variable::WordTable { .. } => self.size(),
            Variable::Literal { .. } => 4,
        }
    }

    fn grow(&mut self, at: u32, labels: &Addresses) -> Result<bool> {
        Ok(match self {
            Variable::Branch(branch) => branch.grow(at, labels)?,
            Variable::IfZero { branch, is_fused: is_fused @ true, .. } => {
                *is_fused = (0..128).contains(&branch.distance(at, labels));
                if !*is_fused {
                    branch.grow(at + 2, labels)?;
                }
                !*is_fused
            }
            Variable::IfZero { branch, .. } => branch.grow(at + 2, labels)?,
            Variable::OffsetTable(table) => table.grow(at, labels)?,
            Variable::Literal { label, size: size @ 2, .. }
                if literal_distance(true, at, *label, labels) >= 1024 =>
            {
                *size = 4;
                true
            }
            Variable::WordTable { .. } | Variable::Literal { .. } => false,
        })
    }

    fn write(&self, is_thumb: bool, labels: &Addresses, out: &mut Chunk) {
        match self {
            Variable::Branch(branch) => branch.write(labels, out),
            Variable::IfZero { reg, branch, is_fused: true } => {
                let halves = branch.distance(out.offset() as u32, labels) as u32 >> 1;
                let (mnemonic, bits) =
                    if branch.cond == Cond::Eq { ("cbz", 0xb100) } else { ("cbnz", 0xb900) };
                put_narrow(out, bits | (halves >> 5) << 9 | (halves & 31) << 3 | reg);
                out.line(format_args!("{mnemonic}\t{}, {}", name(*reg), labels.name(branch.label)));
            }
            Variable::IfZero { reg, branch, .. } => {
                put_narrow(out, 0x2800 | reg << 8);
                out.line(format_args!("cmp\t{}, #0", name(*reg)));
                branch.write(labels, out);
            }
            Variable::OffsetTable(table) => table.write(labels, out),
            Variable::WordTable { index, entries, has_branches } => {
                write_word_table(*index, entries, *has_branches, labels, out)
            }
            Variable::Literal { reg, label, size } => {
                write_literal_load(is_thumb, *reg, *label, *size, labels, out)
            }
        }
    }

    fn jump(is_thumb: bool, label: Label) -> Variable {
        Variable::Branch(Branch::new(is_thumb, Cond::Always, label))
    }

    fn write_padding(is_thumb: bool, bytes: u32, out: &mut Chunk) {
        let nop: &[u8] = if is_thumb { &[0x00, 0xbf] } else { &[0x00, 0xf0, 0x20, 0xe3] };
        out.put(&nop.repeat(bytes as usize / nop.len()));
    }

    fn marks(is_thumb: bool) -> Option<[&'static str; 2]> {
        Some([if is_thumb { "$t" } else { "$a" }, "$d"])
    }
}
