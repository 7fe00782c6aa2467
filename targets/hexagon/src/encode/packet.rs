//! One packet: its instructions in the order of their slots, its words and its text.

use std::fmt::{self, Write};

use defuse_emit::{Addresses, Chunk, Label, Relaxable, symbol_name};
use defuse_mir::entity::EntityRef;
use defuse_mir::{Error, Module, Result, Symbol};
use smallvec::SmallVec;

use super::duplex::Half;
use super::{Asm, Reference, relocs};
use crate::insts::{Opcode, Unit};

/// The most words of a packet, and the most instructions.
pub(crate) const WIDTH: usize = 4;

const MORE: u32 = 0b01 << 14;
const LOOP_END: u32 = 0b10 << 14;
const LAST: u32 = 0b11 << 14;

/// What names and text need to know of the function.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) module: &'a Module,
    pub(super) function: Symbol,
}

impl Place<'_> {
    pub(super) fn tables(self) -> impl fmt::Display + use<> {
        let function = self.function.index();
        fmt::from_fn(move |out| write!(out, ".LJTI{function}"))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Packet {
    /// In the order of the program, until [`Packet::arrange`] puts them by falling slot.
    pub(super) insts: SmallVec<[Asm; WIDTH]>,
    pub(super) ends_loop: bool,
    /// The word for the last two instructions.
    duplex: Option<u32>,
}

impl Packet {
    pub(super) fn of(insts: &[Asm]) -> Packet {
        Packet { insts: insts.into(), ..Packet::default() }
    }

    /// Its words if it had no duplex.
    pub(super) fn full_words(&self) -> usize {
        self.insts.iter().map(|asm| 1 + usize::from(asm.is_extended)).sum()
    }

    pub(super) fn bytes(&self) -> u32 {
        4 * (self.full_words() - usize::from(self.duplex.is_some())) as u32
    }

    /// The slots that each instruction may have beside the others. Of two stores or two jumps, the
    /// earlier one takes the higher slot.
    fn choices(&self) -> [u8; WIDTH] {
        let mut slots = [0; WIDTH];
        let mut accesses = SmallVec::<[usize; WIDTH]>::new();
        let mut first_jump = None;
        for (index, asm) in self.insts.iter().enumerate() {
            slots[index] = if asm.new_value.is_some() { 1 } else { asm.unit().slots() };
            if slots[index] <= 0b11 {
                accesses.push(index);
            } else if asm.unit() == Unit::Jump
                && let Some(first) = first_jump.replace(index)
            {
                (slots[first], slots[index]) = (0b1000, 0b0100);
            }
        }
        match accesses[..] {
            [only] => slots[only] = 1,
            // A store is in slot 1 only beside a later one, or beside `allocframe`.
            [first, second] if slots[first] & slots[second] == 0b11 => {
                let is_store = |index: usize| self.insts[index].unit() == Unit::Store;
                slots[if is_store(first) && !is_store(second) { first } else { second }] = 1;
            }
            _ => {}
        }
        slots
    }

    /// Whether the instructions have words and slots enough.
    pub(super) fn fits(&self) -> bool {
        self.full_words() <= WIDTH && assign(&mut self.choices()[..self.insts.len()], 0)
    }

    /// Puts the instructions in the order of their slots, and if `shortens` makes a duplex of two.
    pub(super) fn arrange(&mut self, shortens: bool) {
        // The end of a loop is marked in a word that is not the last.
        while self.full_words() < 1 + usize::from(self.ends_loop) {
            self.insts.push(Asm::new(Opcode::Nop, &[]));
        }
        let count = self.insts.len();
        if count == 1 {
            return;
        }
        let mut slots = self.choices();
        if !(shortens && self.find_duplex(&mut slots)) {
            assert!(self.full_words() <= WIDTH && assign(&mut slots[..count], 0), "no packet holds {self:?}");
        }
        for sorted in 1..count {
            for at in (0..sorted).rev() {
                if slots[at] < slots[at + 1] {
                    slots.swap(at, at + 1);
                    self.insts.swap(at, at + 1);
                }
            }
        }
    }

    /// Looks for a duplex, and with it settles the `slots`.
    fn find_duplex(&mut self, slots: &mut [u8; WIDTH]) -> bool {
        if self.ends_loop && self.full_words() == 2 {
            return false;
        }
        let count = self.insts.len();
        let halves: [Option<Half>; WIDTH] = std::array::from_fn(|index| Half::of(self.insts.get(index)?));
        for (high, low) in (0..count).flat_map(|high| (0..count).map(move |low| (high, low))) {
            let Some(word) = halves[high].zip(halves[low]).and_then(|(high, low)| high.above(low)) else {
                continue;
            };
            let is_store = |index: usize| self.insts[index].unit() == Unit::Store;
            if high == low || is_store(high) && is_store(low) && high > low {
                continue;
            }
            let mut tried = slots.map(|choices| choices & 0b1100);
            (tried[high], tried[low]) = (0b10, 0b01);
            if assign(&mut tried[..count], 0) {
                (*slots, self.duplex) = (tried, Some(word));
                return true;
            }
        }
        false
    }

    /// Appends the arranged packet. `label_name` spells the labels that it refers to.
    pub(super) fn write(&self, place: Place<'_>, label_name: &dyn Fn(Label) -> String, out: &mut Chunk) {
        let (start, end) = (out.offset(), out.offset() + u64::from(self.bytes()));
        let put = |out: &mut Chunk, word: u32, reloc: Option<(u32, _, i32)>| {
            if let Some((kind, target, addend)) = reloc {
                let lead = if relocs::is_relative(kind) { (out.offset() - start) as i64 } else { 0 };
                out.reloc(kind, target, i64::from(addend) + lead);
            }
            let parse = match out.offset() {
                at if at + 4 == end => LAST,
                at if at == start && self.ends_loop => LOOP_END,
                _ => MORE,
            };
            out.put(&(word | parse).to_le_bytes());
        };
        let whole = &self.insts[..self.insts.len() - if self.duplex.is_some() { 2 } else { 0 }];
        for (index, asm) in whole.iter().enumerate() {
            let relocs = asm.relocs();
            let reloc = |which: usize| {
                relocs.map(|(kinds, target)| (kinds[which], target, asm.operands[asm.wide_operand()]))
            };
            if asm.is_extended {
                put(out, asm.extender(), reloc(0));
            }
            let distance = asm.new_value.map_or(0, |reg| {
                let produces = |other: &Asm| !other.opcode.desc().defs.is_empty() && other.reg(0) == reg;
                index
                    - whole[..index].iter().position(produces).expect("a new value comes from a higher slot")
            });
            put(out, asm.word(distance as u32), reloc(1));
        }
        if let Some(word) = self.duplex {
            out.put(&word.to_le_bytes());
        }
        if let Some(text) = &mut out.text {
            self.print(place, label_name, text).expect("a string takes any text");
        }
    }

    fn print(&self, place: Place<'_>, label_name: &dyn Fn(Label) -> String, out: &mut String) -> fmt::Result {
        for (index, asm) in self.insts.iter().enumerate() {
            out.push_str(if index == 0 { "\t{ " } else { "\n\t  " });
            let name = fmt::from_fn(|out| match asm.reference {
                Reference::Symbol(symbol) => write!(out, "{}", symbol_name(place.module, symbol)),
                Reference::Label(label) => out.write_str(&label_name(label)),
                _ => write!(out, "{}", place.tables()),
            });
            asm.print(out, &name)?;
        }
        writeln!(out, " }}{}", if self.ends_loop { ":endloop0" } else { "" })
    }
}

/// Narrows each of `slots` to one that no other has and that is not `taken`.
fn assign(slots: &mut [u8], taken: u8) -> bool {
    let Some((first, rest)) = slots.split_first_mut() else { return true };
    let free = *first & !taken;
    let found = [8, 4, 2, 1].into_iter().find(|&slot| free & slot != 0 && assign(rest, taken | slot));
    found.map(|slot| *first = slot).is_some()
}

/// An arranged packet that names labels. If it is full and a label is far, that takes a packet of its own.
pub(super) struct Labelled<'a> {
    /// The start of a loop, moved out ahead of it.
    before: Option<Asm>,
    packet: Packet,
    /// A plain jump, by way of which its conditional one goes.
    detour: Option<Asm>,
    lifetime: std::marker::PhantomData<Place<'a>>,
}

/// The label by which a jump reaches or skips its detour.
const DETOUR: Label = Label(u32::MAX);
/// The bytes of a packet of one extended instruction.
const FAR_BYTES: u32 = 8;

impl Labelled<'_> {
    pub(super) fn new(packet: Packet) -> Self {
        Labelled { before: None, packet, detour: None, lifetime: std::marker::PhantomData }
    }

    /// The bytes before the packet itself.
    fn lead(&self) -> u32 {
        self.before.map_or(0, |_| FAR_BYTES)
    }

    fn has_plain_jump(&self) -> bool {
        self.packet.insts.iter().any(|asm| asm.opcode == Opcode::Jump && asm.predicate.is_none())
    }
}

impl<'a> Relaxable for Labelled<'a> {
    type Mode = Place<'a>;

    fn size(&self) -> u32 {
        self.lead() + self.packet.bytes() + self.detour.map_or(0, |_| FAR_BYTES)
    }

    fn max_size(&self) -> u32 {
        4 * WIDTH as u32 + 2 * FAR_BYTES
    }

    fn grow(&mut self, at: u32, labels: &Addresses) -> Result<bool> {
        let is_short = |asm: &Asm| match asm.reference {
            Reference::Label(label) if !asm.is_extended && label != DETOUR => {
                let distance = labels.of(label).wrapping_sub(at + self.lead());
                !asm.encoding().fields[asm.wide_operand()].holds(distance as i32)
            }
            _ => false,
        };
        let Some(index) = self.packet.insts.iter().position(is_short) else { return Ok(false) };
        let (has_room, has_plain_jump) = (self.packet.full_words() < WIDTH, self.has_plain_jump());
        let asm = &mut self.packet.insts[index];
        if has_room {
            asm.is_extended = true;
        } else if asm.unit() == Unit::Control {
            self.before = Some(Asm { is_extended: true, ..self.packet.insts.remove(index) });
        } else if asm.opcode == Opcode::Jump && asm.predicate.is_none() {
            return Err(Error::new("a jump in a full packet is past the limit of 8 MiB"));
        } else {
            self.detour =
                Some(Asm { reference: asm.reference, is_extended: true, ..Asm::new(Opcode::Jump, &[]) });
            asm.reference = Reference::Label(DETOUR);
            if !has_plain_jump {
                (asm.is_negated, asm.is_likely) = (!asm.is_negated, !asm.is_likely);
            }
        }
        // One call must settle every label of the packet.
        self.grow(at, labels).map(|_| true)
    }

    fn write(&self, place: Place<'a>, labels: &Addresses, out: &mut Chunk) {
        let start = out.offset() as u32;
        // Where the packet never falls through, its jump goes to the detour; otherwise the opposite one skips it.
        let landing =
            start + self.size() - if self.has_plain_jump() && self.detour.is_some() { FAR_BYTES } else { 0 };
        let name = |label| match label {
            DETOUR => format!("{}_{start}", labels.name(Label(0))),
            _ => labels.name(label).to_string(),
        };
        let [before, detour] = [self.before, self.detour].map(|asm| Some(Packet::of(&[asm?])));
        for mut packet in [before, Some(self.packet.clone()), detour].into_iter().flatten() {
            for asm in &mut packet.insts {
                if let Reference::Label(label) = asm.reference {
                    let address = if label == DETOUR { landing } else { labels.of(label) };
                    asm.operands[asm.wide_operand()] = address.wrapping_sub(out.offset() as u32) as i32;
                }
            }
            packet.write(place, &name, out);
            if out.offset() as u32 == landing && self.detour.is_some() {
                out.label_line(name(DETOUR));
            }
        }
    }

    fn jump(_: Place<'a>, label: Label) -> Self {
        Labelled::new(Packet::of(&[Asm::new(Opcode::Jump, &[]).to(label)]))
    }

    fn write_padding(_: Place<'a>, bytes: u32, out: &mut Chunk) {
        (0..bytes / 4).for_each(|_| out.put(&(Asm::new(Opcode::Nop, &[]).word(0) | LAST).to_le_bytes()));
    }
}
