//! Encodes every row of the table with many operands, and has an assembler confirm the bytes.

use defuse_emit::Chunk;
use defuse_mir::{DataLayout, Module, OperandDesc};

use super::word::{Asm, Names};
use crate::insts::{Form, Indexing, Opcode};
use crate::regs::MACHINE;

const VARIANTS: usize = 24;

fn immediate(opcode: Opcode, index: usize, random: &mut fastrand::Rng) -> i64 {
    let letter = match *opcode.row() {
        Form::Word { fields, .. } => fields.as_bytes()[index],
        Form::Memory(_, Indexing::Offset) if random.bool() => return random.i32(..).into(),
        Form::Memory(access, _) => return i64::from(random.i16(..)) & -access.step,
        Form::Pseudo => unreachable!("it has no encoding"),
    };
    random.i64(match letter {
        b'i' if matches!(opcode, Opcode::Li | Opcode::Addi) && random.clone().bool() => -1 << 33..1 << 33,
        b'i' => -1 << 15..1 << 15,
        b'u' => 0..1 << 16,
        b'q' => -16..16,
        b's' | b'm' => 0..64,
        b'w' | b'y' => 0..256,
        b'j' | b'k' | b'o' | b'x' => 0..4,
        _ => 0..32,
    })
}

fn example(opcode: Opcode, random: &mut fastrand::Rng) -> Asm {
    let desc = opcode.desc();
    let mut operands: Vec<i64> = Vec::new();
    for (index, &rule) in desc.defs.iter().chain(desc.uses).enumerate() {
        let is_pair = matches!(opcode, Opcode::Lqarx | Opcode::Stqcx) && index == 0;
        operands.push(match rule {
            OperandDesc::Imm => immediate(opcode, index, random),
            OperandDesc::Tied(def) => operands[usize::from(def)],
            OperandDesc::Reg(class) | OperandDesc::Base(class) => {
                let regs = MACHINE.class(class).regs.iter().map(|reg| i64::from(reg.0));
                let fit =
                    regs.filter(|reg| *reg != 0 && !operands.contains(reg) && (!is_pair || reg % 2 == 0));
                random.choice(fit.collect::<Vec<_>>()).expect("a class has several registers")
            }
            other => unreachable!("{other:?} is in no real instruction"),
        });
    }
    let is_relative = matches!(opcode.access(), Some((_, Indexing::Relative)));
    Asm { is_record: random.bool(), is_relative, ..Asm::new(opcode, &operands) }
}

#[test]
fn every_row_encodes_as_an_assembler_would() {
    let module = Module::new(DataLayout::new(64, false));
    let (names, mut random) =
        (Names { module: &module, function: module.import("f") }, fastrand::Rng::with_seed(1));
    let real = Opcode::ALL.iter().filter(|opcode| *opcode.row() != Form::Pseudo);
    let examples = real.flat_map(|&opcode| [opcode; VARIANTS]).map(|opcode| {
        let mut out = Chunk::new(true);
        example(opcode, &mut random).write(names, &mut out);
        out
    });
    defuse_testkit::check_encodings(&["-triple=powerpc64le", "-mcpu=pwr10"], &examples.collect::<Vec<_>>());
}
