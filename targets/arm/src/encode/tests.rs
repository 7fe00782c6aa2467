//! Encodes every row of the table with many operands, and has an assembler confirm the bytes.

use defuse_emit::Chunk;
use defuse_mir::{DataLayout, Module, OperandDesc};

use super::asm::{Asm, Sink, SymbolRef};
use crate::features::Features;
use crate::fields::{Cond, splat_immediate};
use crate::insts::Opcode::{self, *};
use crate::insts::{Alu, Form, Indexing, Source, Width};
use crate::regs::{GPR, MACHINE};

const VARIANTS: usize = 48;

/// A fixed sequence of choices.
struct Choices(u64);

impl Choices {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}

/// Immediates for `opcode` in the order of its row, or `None` if the instruction set lacks it.
fn immediates(opcode: Opcode, features: &Features, choices: &mut Choices) -> Option<Vec<i32>> {
    let offset = |choices: &mut Choices| {
        let all = [0, 1, 2, 4, 30, 31, 62, 124, 128, 255, 256, 1020, 4095, -1, -8, -255, -1020, -4095];
        choices.of(&all
            .into_iter()
            .filter(|&offset| opcode.reaches(features, offset.into()))
            .collect::<Vec<i32>>())
    };
    let (low, size) = (choices.below(32) as i32, choices.below(3) as i32);
    let width = 1 + choices.below(32 - low as usize) as i32;
    Some(match (*opcode.row(), opcode) {
        (Form::Pseudo, _) => return None,
        (Form::Data(Alu::Orn, _), _) if !features.thumb => return None,
        (Form::Data(alu, Source::RegByReg), _) if features.thumb && alu != Alu::Mov => return None,
        (Form::Data(_, Source::RegByReg), _) => vec![choices.of(&[0, 1, 2, 3])],
        (Form::Data(_, Source::Reg), _) => {
            vec![choices.of(&[0, 0, 0, 4, 31 << 2 | 1, 7 << 2 | 2, 9 << 2 | 3])]
        }
        (_, MovImm) => vec![choices.of(&[0, 255, 256, 0x1234, 0xffff, -1, -256, 0x3f00_0000])],
        (Form::Data(..), _) => vec![choices.of(&[
            0,
            1,
            7,
            8,
            255,
            1020,
            0x3f00_0000,
            if features.thumb { 0x00ab_00ab } else { 0xf000_000fu32 as i32 },
        ])],
        (Form::Load(width, Indexing::Register) | Form::Store(width, Indexing::Register), _) => {
            vec![if features.thumb || matches!(width, Width::Word | Width::Byte) {
                choices.of(&[0, 0, 2, 3])
            } else {
                0
            }]
        }
        (Form::Load(..) | Form::Store(..), _) | (_, Ldrd | Strd | VldrS | VldrD | VstrS | VstrD) => {
            vec![offset(choices)]
        }
        (Form::Extend(..), _) => vec![choices.of(&[0, 0, 8, 16, 24])],
        (_, Movw | Movt) => vec![choices.of(&[1, 0x1234, 0xffff])],
        (_, Ubfx | Sbfx | Bfi | Bfc) => vec![low, width],
        (_, Ssat | Usat) => vec![choices.of(&[1, 8, 31])],
        (_, Ldm | Stm) => {
            vec![choices.of(&[0x1e, 0x4110, 0xc1]), choices.of(&[0, -16, if features.thumb { 0 } else { 4 }])]
        }
        (_, Push | Pop) => vec![choices.of(&[0x10, 0x100, 0x40f0, 0x4ff8])],
        (_, PopRet) => vec![choices.of(&[0x8000, 0x80f0, 0x8ff8])],
        (_, Vpush | Vpop) => vec![8, choices.of(&[1, 8])],
        (_, VmovImmS | VmovImmD) => vec![choices.below(256) as i32],
        (_, VextD | VextQ) => vec![choices.of(&[1, 3, 7])],
        (_, VmovlS | VmovlU) => vec![size, 0],
        (_, VshlImmD | VshlImmQ | VshrSD | VshrSQ | VshrUD | VshrUQ) => {
            vec![choices.of(&[0, 1, 2, 3]), choices.of(&[1, 7])]
        }
        (_, VdupLaneD | VdupLaneQ | VgetLaneD | VsetLaneD) => vec![choices.below(8 >> size) as i32, size],
        (_, VgetLaneQ | VsetLaneQ) => vec![choices.below(16 >> size) as i32, size],
        (_, VsplatD | VsplatQ) => vec![splat_immediate(choices.of(&[
            0,
            0x8181_8181,
            0xa500,
            0x12_0000,
            0x8000_8000,
            !0x9300,
            !0x0007_0007,
        ]))? as i32],
        (_, Vld1Q | Vst1Q | Vld1PostQ | Vst1PostQ) => vec![choices.of(&[1, 8, 16])],
        (_, Vld1D | Vst1D | Vld1PostD | Vst1PostD) => vec![choices.of(&[1, 8])],
        _ => vec![size],
    })
}

fn example(opcode: Opcode, features: &Features, module: &Module, choices: &mut Choices) -> Option<Asm> {
    let (desc, mut numbers) = (opcode.desc(), immediates(opcode, features, choices)?.into_iter());
    let mut operands: Vec<i32> = Vec::new();
    let core_limit = choices.of(&[8, 13]);
    for (index, &rule) in desc.defs.iter().chain(desc.uses).enumerate() {
        // In A32 these name an even register and the next.
        let pair_start = match opcode {
            Ldrd | Strd | Ldrexd => Some(0),
            Strexd => Some(1),
            _ => None,
        };
        operands.push(match rule {
            OperandDesc::Imm => numbers.next()?,
            OperandDesc::Tied(def) => operands[usize::from(def)],
            _ if pair_start == Some(index) => choices.of(&[2, 4, 10]),
            _ if pair_start.is_some_and(|start| start + 1 == index) => operands[index - 1] + 1,
            _ if opcode == Strexd && index == 0 => 0,
            _ if index == 1
                && matches!(opcode.row(), Form::Data(..) | Form::Core { .. })
                && desc.defs == [OperandDesc::Reg(GPR)]
                && choices.below(2) == 0 =>
            {
                operands[0]
            }
            OperandDesc::Base(_) if choices.below(4) == 0 => 13,
            OperandDesc::Reg(GPR) | OperandDesc::Base(_) | OperandDesc::EarlyClobber(_) => {
                choices.of(&(0..core_limit).filter(|reg| !operands.contains(reg)).collect::<Vec<i32>>())
            }
            OperandDesc::Reg(class) => choices.of(MACHINE.class(class).regs).0.into(),
            other => unreachable!("{other:?} is not in the table"),
        });
    }
    let mut asm = Asm::new(opcode, &operands);
    asm.flags_are_dead = choices.below(2) == 0;
    asm.sets_flags = matches!(opcode.row(), Form::Data(..)) && desc.is_variadic && choices.below(3) == 0;
    asm.symbol = matches!(opcode, Call | TailCall)
        .then(|| SymbolRef { symbol: module.import("callee"), is_relative: false });
    let is_conditional = matches!(
        opcode.row(),
        Form::Data(..) | Form::Load(..) | Form::Store(..) | Form::Float { .. } | Form::Extend(..)
    );
    Some(if is_conditional && choices.below(3) == 0 {
        asm.when(Cond::from_number(choices.below(14) as i32))
    } else {
        asm
    })
}

/// The text and bytes of examples of every row.
fn examples(thumb: bool) -> Vec<Chunk> {
    let (features, module) =
        (Features { thumb, ..Features::default() }, Module::new(DataLayout::new(32, false)));
    let mut choices = Choices(1);
    let all = Opcode::ALL.iter().flat_map(|&opcode| [opcode; VARIANTS]).filter_map(|opcode| {
        let asm = example(opcode, &features, &module, &mut choices)?;
        let mut out = Chunk::new(true);
        if thumb && asm.cond != Cond::Always {
            out.line(format_args!("it\t{}", asm.cond.suffix()));
            super::put_narrow(&mut out, 0xbf08 | (asm.cond as u32) << 4);
        }
        Sink { out: &mut out, module: &module, is_thumb: thumb }.put(&asm);
        out.relocs.is_empty().then_some(out)
    });
    all.collect()
}

#[test]
fn every_row_encodes_as_an_assembler_would() {
    for (thumb, triple) in [(false, "-triple=armv7ve"), (true, "-triple=thumbv7ve")] {
        defuse_testkit::check_encodings(&[triple, "-mattr=+neon,+vfp4"], &examples(thumb));
    }
}
