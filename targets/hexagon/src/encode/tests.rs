//! Encodes examples of every row, form and duplex, and compares words and relocations with an assembler's.

use std::io::Write;
use std::process::{Command, Stdio};

use defuse_emit::{Chunk, Label};
use defuse_mir::{DataLayout, HashMap, Module, OperandDesc, Reg};
use fastrand::Rng;
use object::{Object, ObjectSection, RelocationFlags};

use super::duplex::Half;
use super::packet::{Packet, Place};
use super::{Asm, Reference};
use crate::insts::Opcode::{self, *};
use crate::insts::{Extender, FieldKind, Mode, Unit};
use crate::regs::{self, LR, PAIR, PRED, SP, p, r};
use crate::schedule::stores_new_value;

const VARIANTS: usize = 12;

/// Packets one after another, each under a label.
struct Listing<'a> {
    place: Place<'a>,
    out: Chunk,
    starts: Vec<usize>,
}

impl Listing<'_> {
    fn add(&mut self, insts: &[Asm], ends_loop: bool) {
        let mut packet = Packet::of(insts);
        packet.ends_loop = ends_loop;
        self.starts.push(self.out.bytes.len());
        self.out.label_line(format_args!(".L{}", self.starts.len() - 1));
        for asm in &mut packet.insts {
            if let Reference::Label(Label(back)) = asm.reference {
                let target = self.starts.len().saturating_sub(1 + back as usize);
                asm.reference = Reference::Label(Label(target as u32));
                asm.operands[asm.wide_operand()] = self.starts[target] as i32 - self.out.bytes.len() as i32;
            }
        }
        packet.arrange(true);
        packet.write(self.place, &|label| format!(".L{}", label.0), &mut self.out);
    }

    /// `cargo xtask test` names the assembler; plain `cargo test` needs no outside tool.
    fn check(&self, features: &str) {
        let (text, ends) = (
            self.out.text.as_deref().unwrap(),
            self.starts[1..].iter().copied().chain([self.out.bytes.len()]),
        );
        let packets: Vec<_> = self.starts.iter().copied().zip(ends).zip(text.split(":\n").skip(1)).collect();
        // An assembler may give the members other slots.
        let words = |bytes: &[u8]| {
            let mut words: Vec<u32> =
                bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect();
            let parse_bits: Vec<u32> = words.iter().map(|word| word & 0xc000).collect();
            words.iter_mut().for_each(|word| *word &= !0xc000);
            words.sort_unstable();
            (words, parse_bits)
        };
        let mut by_words = HashMap::default();
        for &((start, end), text) in packets.iter() {
            let body = text.rsplit_once('\n').unwrap().0;
            let known = by_words.entry(&self.out.bytes[start..end]).or_insert(body);
            let is_alias = |text: &str| {
                text.contains(".L") || text.contains("sym") || text.contains(",#0)") || text.contains("zxtb")
            };
            assert!(
                *known == body || is_alias(body) || is_alias(known),
                "{known} and {body} have the same words"
            );
        }
        let Ok(program) = std::env::var("DEFUSE_LLVM_MC") else { return };
        let mut command = Command::new(program);
        command.args(["-triple=hexagon", "-mcpu=hexagonv68", "-filetype=obj", &format!("-mattr={features}")]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{:.4000}", String::from_utf8_lossy(&output.stderr));
        let file = object::read::elf::ElfFile32::<object::LittleEndian>::parse(&*output.stdout).unwrap();
        let section = file.section_by_name(".text").unwrap();
        for &((start, end), text) in &packets {
            let [ours, theirs] =
                [&self.out.bytes[..], section.data().unwrap()].map(|bytes| words(&bytes[start..end]));
            assert!(ours == theirs, "{text} gave {ours:08x?}, not {theirs:08x?}");
        }
        assert_eq!(section.relocations().count(), self.out.relocs.len());
        for (ours, (offset, theirs)) in self.out.relocs.iter().zip(section.relocations()) {
            let text = packets.iter().find(|packet| packet.0.1 > offset as usize).unwrap().1;
            let kind = RelocationFlags::Elf { r_type: ours.kind };
            assert_eq!((ours.offset, kind, ours.addend), (offset, theirs.flags(), theirs.addend()), "{text}");
        }
    }
}

fn with_listing(features: &str, fill: impl FnOnce(&mut Listing<'_>, &mut Rng)) {
    let module = Module::new(DataLayout::new(32, false));
    let place = Place { module: &module, function: module.import("sym") };
    let mut listing = Listing { place, out: Chunk::new(true), starts: Vec::new() };
    fill(&mut listing, &mut Rng::with_seed(1));
    listing.check(features);
}

/// `opcode` on distinct registers, and numbers that its fields hold; if `is_small`, low ones of both.
fn example(opcode: Opcode, predicate: Option<Reg>, is_small: bool, rng: &mut Rng) -> Asm {
    let mut asm = Asm { predicate, is_likely: rng.bool(), ..Asm::new(opcode, &[]) };
    asm.is_negated = asm.encoding().negated != 0 && rng.bool();
    let fields = &asm.encoding().fields;
    let is_short = is_small || fields.iter().any(|field| field.kind == FieldKind::ShortRegister);
    let mut free: Vec<u16> =
        (0..28).step_by(2).filter(|&low| !is_short || regs::short_number(r(low)).is_some()).collect();
    rng.shuffle(&mut free);
    for (index, desc) in opcode.desc().defs.iter().chain(opcode.desc().uses).enumerate() {
        let (field, low) = (&fields[index], free.pop().unwrap());
        asm.operands[index] = match *desc {
            OperandDesc::Tied(def) => asm.operands[usize::from(def)],
            OperandDesc::Imm if field.mask == 0 => 0,
            OperandDesc::Imm => {
                let width = if is_small { rng.u32(1..4) } else { 32 }.min(field.mask.count_ones());
                let bias = if field.kind == FieldKind::Signed { 1 << (width - 1) } else { 0 };
                (rng.i32(0..1 << width) - bias) << field.shift
            }
            OperandDesc::Reg(PRED) => p(rng.u16(..if is_short { 2 } else { 4 })).0.into(),
            OperandDesc::Reg(PAIR) => regs::pair(low).0.into(),
            _ => (low + rng.u16(..2)).into(),
        };
    }
    asm
}

/// Adds `asm` with what makes its new predicate and its new value.
fn add_with_producers(listing: &mut Listing<'_>, asm: Asm) {
    let test = asm.predicate.filter(|_| asm.is_new).map(|it| Asm::new(BitSet, &[it.0.into(), 30, 7]));
    let value = asm.new_value.map(|it| Asm::new(Abs, &[it.0.into(), 30]));
    let (mut insts, is_full) = (Vec::from_iter(value), test.is_some() && value.is_some());
    // The distance to the producer would depend on the slots of two others.
    insts.extend(test.filter(|_| !is_full));
    insts.push(Asm { is_new: asm.is_new && !is_full, ..asm });
    listing.add(&insts, false);
}

fn add_row(listing: &mut Listing<'_>, opcode: Opcode, is_predicated: bool, rng: &mut Rng) {
    let mut asm = example(opcode, is_predicated.then(|| p(rng.u16(..4))), false, rng);
    asm.is_new = is_predicated && rng.bool();
    let (wide, syntax) = (asm.wide_operand(), opcode.row().syntax);
    let extender = asm.encoding().fields[wide].extender;
    let is_call = matches!(opcode, Call | CallThreadAddress | TailCall);
    if opcode as u16 >= Loop0 as u16 {
        (asm.reference, asm.is_extended) = (Reference::Label(Label(rng.u32(..12))), rng.bool());
    } else if is_call || syntax.contains('@') || extender >= Extender::Symbol && rng.bool() {
        asm.reference = Reference::Symbol(listing.place.function);
        asm.operands[wide] = if is_call { 0 } else { 8 * rng.i32(-2..3) };
    } else if extender == Extender::Always || extender != Extender::Never && rng.bool() {
        asm.operands[wide] = rng.i32(1 << 20..) & !7;
    }
    asm.extend_if_needed();
    if asm.encoding().fields[0].kind == FieldKind::NewValue {
        asm.new_value = Some(asm.reg(0));
    } else if stores_new_value(opcode) && asm.reference == Reference::None && rng.bool() {
        asm.new_value = Some(asm.reg(opcode.desc().defs.len() + opcode.desc().uses.len() - 1));
    }
    // The place of a relocation would depend on the slots.
    asm.is_new &= !matches!(asm.reference, Reference::Symbol(_));
    add_with_producers(listing, asm);
}

#[test]
fn every_row_encodes_as_an_assembler_would() {
    let is_compound = |opcode: &Opcode| (JumpEq as u16..=JumpOdd as u16).contains(&(*opcode as u16));
    for (features, of_compounds) in [("-duplex,-compound", false), ("-duplex", true)] {
        with_listing(features, |listing, rng| {
            let rows = Opcode::ALL
                .iter()
                .filter(|it| !it.row().syntax.is_empty() && is_compound(it) == of_compounds);
            for &opcode in rows.flat_map(|opcode| [opcode; VARIANTS]) {
                add_row(listing, opcode, false, rng);
                if opcode.row().predicated.is_some() {
                    add_row(listing, opcode, true, rng);
                }
            }
            listing.add(&[Asm::new(Abs, &[1, 2])], true);
        });
    }
}

#[test]
fn every_duplex_encodes_as_an_assembler_would() {
    with_listing("+duplex", |listing, rng| {
        let mut halves = Vec::new();
        for &opcode in Opcode::ALL.iter().filter(|it| !it.row().syntax.is_empty()).flat_map(|it| [it; 200]) {
            let mut asm = example(opcode, (opcode == MoveImm && rng.bool()).then_some(p(0)), true, rng);
            let base = opcode.desc().defs.len();
            match opcode {
                Return => asm.operands[0] = LR.0.into(),
                Add | AddImm if rng.bool() => asm.operands[1] = asm.operands[0],
                AddImm | LoadW | LoadD | StoreW | StoreD if rng.bool() => asm.operands[base] = SP.0.into(),
                _ => {}
            }
            // Where two short forms fit, assemblers may take either.
            let has_two_forms =
                opcode == AddImm && asm.operands[0] == asm.operands[1] && asm.operands[2].abs() == 1;
            halves.extend(Half::of(&asm).filter(|_| !has_two_forms).map(|_| asm));
        }
        let written = |asm: &Asm| match asm.opcode {
            AllocFrame | DeallocFrame | DeallocReturn | Return => regs::mask(SP),
            _ => asm.opcode.desc().defs.first().map_or(0, |_| regs::mask(asm.reg(0))),
        };
        for _ in 0..4000 {
            let pair = [(); 2].map(|()| halves[rng.usize(..halves.len())]);
            let stores = pair.iter().any(|asm| asm.opcode.mode().is_some() && asm.unit() == Unit::Store);
            let mut packet = Packet::of(&pair);
            if written(&pair[0]) & written(&pair[1]) == 0
                && !(stores && pair.iter().any(|it| it.opcode == DeallocReturn))
                && packet.fits()
            {
                packet.arrange(true);
                if packet.bytes() == 4 {
                    listing.add(&pair, false);
                }
            }
        }
        assert!(listing.starts.len() > 2000);
    });
}

#[test]
fn rows_that_are_found_by_distance_are_in_their_places() {
    for &opcode in Opcode::ALL {
        let (name, mode) = (opcode.desc().name, opcode.mode());
        let suffix =
            ["Indexed", "Absolute", "Scaled", "Post", "Imm"].iter().position(|suffix| name.ends_with(suffix));
        assert!(mode.is_none_or(|mode| mode as usize == suffix.map_or(0, |at| at + 1)), "{name}");
    }
    assert_eq!(StoreW.in_mode(Mode::Immediate), StoreWImm);
    for (first, width) in [(MemBAdd, "B"), (MemHAdd, "H"), (MemWAdd, "W")] {
        for (row, what) in
            ["Add", "Sub", "And", "Or", "AddImm", "SubImm", "Setbit", "Clrbit"].iter().enumerate()
        {
            assert_eq!(first.after(row).desc().name, format!("Mem{width}{what}"));
        }
    }
    (0..9).for_each(|form| {
        assert_eq!(NewJumpEq.after(form).desc().name, format!("New{}", JumpEq.after(form).desc().name))
    });
}
