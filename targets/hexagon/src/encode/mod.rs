//! Turns an allocated function into packets.
//!
//! Needs: a laid-out frame, and bundles that the packetiser's rules allow.
//! A bundle means what its instructions would mean one after another. So an input that an earlier member
//! writes becomes `.new`, a comparison of such an input fuses with the branch, and a `mux` on such a predicate
//! becomes two transfers. Compounds and duplexes are made wherever they fit.

mod asm;
mod compound;
mod duplex;
mod packet;
mod pseudo;
pub(crate) mod relocs;
#[cfg(test)]
mod tests;
mod unwind;

use defuse_emit::{
    Addresses, Assembler, CallFrames, Chunk, Companion, FunctionCode, Label, RelocTarget, TwoWay, abi,
};
use defuse_mir::{Block, Flags, Function, HashMap, IndexMap, Inst, Op, OperandKind, Result};
use defuse_target::{Context, FileType};

use crate::insts::{Opcode, Unit, guard_of};
use crate::regs::{self};
pub(crate) use asm::{Asm, Reference};
pub(crate) use compound::{compound, new_value_jump};
pub(crate) use packet::WIDTH;
use packet::{Labelled, Packet, Place};
use unwind::Stage;

const FRAME_UNITS: u64 = regs::mask(regs::SP) | regs::mask(regs::FP) | regs::mask(regs::LR);

struct Encoder<'a> {
    func: &'a Function,
    place: Place<'a>,
    code: Assembler<Labelled<'a>>,
    /// Assembly leaves duplexes to the assembler, so that no distance is longer than it was taken to be.
    makes_duplexes: bool,
    /// The offset of each jump table, and the block that jumps through it.
    tables: IndexMap<u32, (i32, Block)>,
    /// Where each hardware loop goes back to.
    loops: HashMap<i32, Label>,
    /// A block whose return has become part of the branch before it.
    absorbed: Option<Block>,
    /// The bundle so far, and the units that it writes.
    open: Packet,
    written: [u64; 2 * WIDTH],
}

pub(crate) fn run(func: &Function, context: &mut Context<'_>) -> Result<FunctionCode> {
    let (module, with_text) = (context.module, context.options.file_type == FileType::Assembly);
    let place = Place { module, function: func.symbol };
    let mut encoder = Encoder {
        func,
        place,
        code: Assembler::new(func.symbol, place, func.block_count(), with_text),
        makes_duplexes: !with_text,
        tables: IndexMap::default(),
        loops: HashMap::default(),
        absorbed: None,
        open: Packet::default(),
        written: [0; 2 * WIDTH],
    };
    encoder.survey();
    let unwinds = !func.attributes.no_unwind || func.attributes.unwind_table;
    let mut frames =
        unwinds.then(|| (CallFrames::new(&mut encoder.code), Stage::of_blocks(func), Stage::default()));
    for block in func.blocks() {
        if encoder.absorbed == Some(block) {
            continue;
        }
        encoder.code.start_block(func, module, block);
        let mut stage = frames.as_ref().and_then(|frames| frames.1[block]).unwrap_or_default();
        let mut starts_packet = true;
        for inst in func.insts(block) {
            if let Some((frames, _, told)) = &mut frames {
                if starts_packet && *told != stage {
                    frames.add(&mut encoder.code, std::mem::replace(told, stage).rules_to(stage, func));
                }
                stage = stage.after(func, inst);
            }
            if starts_packet {
                encoder.code.locate(inst);
            }
            encoder.inst(block, inst);
            starts_packet = !func.flags(inst).contains(Flags::BUNDLED);
            if starts_packet {
                encoder.close();
            }
        }
    }
    if encoder.code.fixed.bytes.is_empty() && func.successors(func.entry()).len() == 0 {
        // No two functions may share an address.
        encoder.expand(&Asm::new(Opcode::Trap, &[]), None);
    }

    let (mut code, addresses) = encoder.code.finish_function(func, module, 2)?;
    if !encoder.tables.is_empty() {
        let mut chunk = Chunk::new(with_text);
        chunk.label_line(place.tables());
        for &(_, block) in encoder.tables.values() {
            write_table(func, block, place, &addresses, context.options.position_independent, &mut chunk);
        }
        code.companions.push(Companion::new(".rodata", abi::SHT_PROGBITS, false, chunk));
    }
    if let Some((frames, ..)) = frames {
        code.companions.push(frames.finish(&unwind::CONVENTION, module.layout, &mut code.chunk, &addresses));
    }
    Ok(code)
}

fn write_table(
    func: &Function,
    block: Block,
    place: Place<'_>,
    labels: &Addresses,
    is_relative: bool,
    out: &mut Chunk,
) {
    let start = out.offset();
    for &successor in func.jump_table(func.terminator(block)).expect("it jumps through a table") {
        let label = Label::from(func.edge_target(func.successor(block, successor as usize)));
        let (address, name) = (i64::from(labels.of(label)), labels.name(label));
        if is_relative {
            out.reloc(relocs::WORD_PCREL, RelocTarget::Function, address + (out.offset() - start) as i64);
            out.line(format_args!(".word\t{name}-{}-{start}", place.tables()));
        } else {
            out.reloc(relocs::WORD, RelocTarget::Function, address);
            out.line(format_args!(".word\t{name}"));
        }
        out.put(&[0; 4]);
    }
}

/// The target's instruction `inst` with its operands as numbers, as it would be alone in a packet.
pub(crate) fn lower(func: &Function, inst: Inst) -> Asm {
    let opcode = Opcode::ALL[usize::from(func.code(inst))];
    let (desc, mut asm) = (opcode.desc(), Asm::new(opcode, &[]));
    let listed = func.defs(inst)[..desc.defs.len()].iter().chain(&func.uses(inst)[..desc.uses.len()]);
    for (number, &operand) in asm.operands.iter_mut().zip(listed) {
        *number = match operand.kind() {
            OperandKind::Const => {
                let address = operand.as_constant().and_then(|value| func.as_symbol(value));
                let (symbol, offset) = address.expect("the frame is laid out");
                asm.reference = Reference::Symbol(symbol);
                offset as i32
            }
            OperandKind::Imm => operand.as_imm().unwrap_or_default(),
            _ => operand.assigned().0.into(),
        };
    }
    guard_of(func, inst).map_or(asm, |(predicate, is_negated)| asm.when(predicate.assigned(), is_negated))
}

impl Encoder<'_> {
    /// Finds the jump tables and the hardware loops, which earlier instructions refer to.
    fn survey(&mut self) {
        let (func, mut offset) = (self.func, 0);
        for block in func.blocks() {
            let end = func.terminator(block);
            if let Some(table) = func.jump_table(end) {
                self.tables.insert(func.head(end).aux, (offset, block));
                offset += 4 * table.len() as i32;
            } else if Opcode::of(func, end) == Some(Opcode::EndLoop0) {
                let number = func.uses(end)[0].as_imm().unwrap_or_default();
                self.loops.insert(number, func.edge_target(func.successor(block, 0)).into());
            }
        }
    }

    fn inst(&mut self, block: Block, inst: Inst) {
        let func = self.func;
        let successor = |index| func.edge_target(func.successor(block, index));
        let Some(opcode) = Opcode::of(func, inst) else {
            return match func.op(inst) {
                Op::Jump => self.go_to(block, successor(0)),
                Op::Entry | Op::Undef | Op::InlineAsm | Op::Unreachable => {}
                op => unreachable!("`{}` cannot be encoded", op.name()),
            };
        };
        let mut asm = lower(func, inst);
        match opcode {
            Opcode::Branch => return self.branch(block, &asm),
            Opcode::EndLoop0 => {
                self.open.ends_loop = true;
                self.close();
                return self.go_to(block, successor(1));
            }
            // A loop or a table jump that turned out to lead only one way is gone.
            Opcode::Loop0 | Opcode::Loop0Imm => match self.loops.get(&asm.operands[0]) {
                Some(&label) => asm = asm.to(label),
                None => return,
            },
            Opcode::TableEntry | Opcode::TableAddress => {
                let at = asm.wide_operand();
                let Some(&(offset, _)) = self.tables.get(&(asm.operands[at] as u32)) else {
                    return self.add(Asm::new(Opcode::Move, &[asm.operands[0], regs::SP.0.into()]), inst);
                };
                (asm.operands[at], asm.reference) = (offset, Reference::Tables);
            }
            _ if asm.unit() == Unit::Solo
                && self.expand(&asm, func.uses(inst).get(3).map(|&it| it.assigned().0.into())) =>
            {
                return;
            }
            _ => {}
        }
        self.add(asm, inst);
    }

    /// The units that the bundle writes before `asm` and on its path.
    fn fresh_units(&self, asm: &Asm) -> u64 {
        let is_opposite = |other: &Asm| {
            asm.predicate.is_some()
                && (other.predicate, other.is_new, !other.is_negated)
                    == (asm.predicate, asm.is_new, asm.is_negated)
        };
        self.open
            .insts
            .iter()
            .zip(self.written)
            .filter(|pair| !is_opposite(pair.0))
            .fold(0, |all, pair| all | pair.1)
    }

    fn add(&mut self, mut asm: Asm, inst: Inst) {
        use Opcode::*;
        let is_fresh = |this: &Self, asm: &Asm, reg| this.fresh_units(asm) & regs::mask(reg) != 0;
        asm.is_new = asm.predicate.is_some_and(|predicate| is_fresh(self, &asm, predicate));
        if matches!(asm.opcode, Mux | MuxRegImm | MuxImmReg | MuxImms) && is_fresh(self, &asm, asm.reg(1)) {
            for (operand, is_negated) in [(2, false), (3, true)] {
                let opcode = if asm.encoding().fields[operand].is_number() { MoveImm } else { Move };
                self.add(
                    Asm::new(opcode, &[asm.operands[0], asm.operands[operand]]).when(asm.reg(1), is_negated),
                    inst,
                );
            }
            return;
        }
        if asm.unit() == Unit::Store {
            let value = self.func.uses(inst)[asm.opcode.desc().uses.len() - 1].as_reg();
            asm.new_value = value.filter(|&value| is_fresh(self, &asm, value));
        }
        asm.extend_if_needed();
        self.written[self.open.insts.len()] = regs::mask_of(self.func.defs(inst));
        self.open.insts.push(asm);
    }

    fn branch(&mut self, block: Block, branch: &Asm) {
        let (func, predicate) = (self.func, branch.reg(0));
        let way = TwoWay::new(func, block);
        let writer = (0..self.open.insts.len()).find(|&index| self.written[index] == regs::mask(predicate));
        let on_new_value = writer.and_then(|index| {
            let compare = &self.open.insts[index];
            let is_input = |at: &usize| {
                compare.encoding().fields[*at].mask != 0 && !compare.encoding().fields[*at].is_number()
            };
            let fresh = self.written[..index].iter().fold(0, |all, units| all | units);
            let reg = (1..3)
                .filter(is_input)
                .map(|at| compare.reg(at))
                .find(|&reg| fresh & regs::mask(reg) != 0)?;
            Some(new_value_jump(compare, reg).expect("the packetiser found this form"))
        });
        if on_new_value.is_none() && self.return_if(block, branch, writer.is_some()) {
            return;
        }
        let fused = on_new_value.or_else(|| compound(&self.open.insts[writer?]));
        let mut jump = match writer.zip(fused) {
            Some((index, fused)) => {
                self.open.insts.remove(index);
                fused
            }
            None => Asm { is_new: writer.is_some(), ..Asm::new(Opcode::Jump, &[]).when(predicate, false) },
        };
        jump.is_negated ^= way.is_inverted != (branch.operands[1] == 1);
        jump.is_likely = func.probability(func.successor(block, way.is_inverted.into())) > 0.5;
        self.open.insts.push(jump.to(way.taken.into()));
        self.go_to(block, way.other);
    }

    /// Ends `block` with a conditional return, if one way of its `branch` only returns and the other comes next.
    fn return_if(&mut self, block: Block, branch: &Asm, is_new: bool) -> bool {
        let func = self.func;
        let targets = [0, 1].map(|index| func.edge_target(func.successor(block, index)));
        (0..2).any(|side| {
            let (target, next) = (targets[side], func.next_block(block));
            let is_absorbed = next == Some(target) && func.predecessor_count(target) == 1;
            let is_return =
                |&inst: &Inst| matches!(Opcode::of(func, inst), Some(Opcode::Return | Opcode::DeallocReturn));
            let falls = Some(targets[1 - side]) == if is_absorbed { func.next_block(target) } else { next };
            let Some(inst) = func.first_inst(target).filter(|inst| falls && is_return(inst)) else {
                return false;
            };
            let is_likely = func.probability(func.successor(block, side)) > 0.5;
            let guarded = lower(func, inst).when(branch.reg(0), (branch.operands[1] == 1) != (side == 1));
            // A return cannot share a packet with the start of a loop, or take an address that the packet writes.
            let written = self.written[..self.open.insts.len()].iter().fold(0, |all, units| all | units);
            let is_in_the_way = |asm: &Asm| {
                matches!(asm.opcode, Opcode::Loop0 | Opcode::Loop0Imm)
                    || guarded.unit() == Unit::LoadJump && matches!(asm.unit(), Unit::Store | Unit::Update)
            };
            if written & FRAME_UNITS != 0
                || self.open.insts.iter().any(is_in_the_way)
                || !self.join(Asm { is_new, is_likely, ..guarded })
            {
                return false;
            }
            self.absorbed = is_absorbed.then_some(target);
            true
        })
    }

    /// Adds `asm` to the open packet, if that has a word and a slot for it.
    fn join(&mut self, asm: Asm) -> bool {
        self.open.insts.push(asm);
        let fits = self.open.insts.len() <= WIDTH && self.open.fits();
        self.open.insts.truncate(self.open.insts.len() - usize::from(!fits));
        fits
    }

    /// Ends `block` with a jump, unless `target` comes next. It joins the open packet if it can.
    fn go_to(&mut self, block: Block, target: Block) {
        if self.func.next_block(block) == Some(target) {
            return;
        }
        let jump = Asm::new(Opcode::Jump, &[]).to(target.into());
        if self.open.insts.iter().any(|asm| asm.unit() == Unit::LoadJump) || !self.join(jump) {
            self.close();
            self.open.insts.push(jump);
        }
    }

    fn close(&mut self) {
        if !self.open.insts.is_empty() || self.open.ends_loop {
            let packet = std::mem::take(&mut self.open);
            self.packet(packet);
        }
    }

    fn packet(&mut self, mut packet: Packet) {
        packet.arrange(self.makes_duplexes);
        if packet.insts.iter().any(|asm| matches!(asm.reference, Reference::Label(_))) {
            self.code.variable(Labelled::new(packet));
        } else {
            packet.write(self.place, &|_| String::new(), &mut self.code.fixed);
        }
    }
}
