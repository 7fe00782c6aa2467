//! Every row of the table: its text must parse back to it, and give the bytes that `llvm-mc` gives.

use std::io::Write;
use std::process::{Command, Stdio};

use defuse_emit::Chunk;
use defuse_emit::asm::{self, Statement};
use defuse_mir::{DataLayout, Function, Head, InlineAsm, Module, Op, Signature};

use super::slot::{GRAMMAR, Slot};
use crate::insts::Opcode;

/// Each real instruction, with small and with extreme numbers in the fields that its syntax has.
fn samples() -> impl Iterator<Item = Slot> {
    let real = Opcode::ALL.iter().filter(|opcode| !opcode.row().syntax.is_empty());
    real.flat_map(|&opcode| {
        [(1, 2, 8, 5), (9, 10, i16::MIN, i32::MIN), (10, 0, i16::MAX, i32::MAX)].map(
            |(dst, src, offset, imm)| {
                let has = |fields: &[&str]| fields.iter().any(|field| opcode.row().syntax.contains(field));
                let mut slot =
                    Slot::new(opcode, dst * u8::from(has(&["d}"])), src * u8::from(has(&["s}", "{source}"])));
                slot.offset = if has(&["{offset}", "{near}"]) { offset } else { slot.offset };
                slot.imm = match opcode {
                    Opcode::Wide => i64::from(imm) << 20 | 3,
                    Opcode::SpaceCast | Opcode::WidePseudo => i64::from(dst) << 16 | i64::from(src),
                    // llvm-mc takes a longer distance only as a label.
                    Opcode::GotoFar => offset.into(),
                    _ if has(&["{imm}", "{callee}"]) => imm.into(),
                    _ => slot.imm,
                };
                slot
            },
        )
    })
}

fn written(module: &Module, slots: impl IntoIterator<Item = Slot>) -> Chunk {
    let mut chunk = Chunk::new(true);
    slots.into_iter().for_each(|slot| slot.write(module, None, &mut chunk));
    chunk
}

#[test]
fn each_row_parses_back() {
    let module = Module::new(DataLayout::new(64, false));
    for slot in samples() {
        let chunk = written(&module, [slot]);
        let (mut func, mut assembly) =
            (Function::new(module.import("f"), Signature::default()), InlineAsm::default());
        assembly.template = chunk.text.clone().unwrap();
        let (block, aux) = (func.add_block(), func.add_inline_asm(assembly));
        let inst = func.at_end(block).emit(Head::new(Op::InlineAsm).with_aux(aux), &[], &[]);
        let parsed = asm::parse(&func, &module, || &GRAMMAR, &|_, _, _| None).unwrap();
        let Statement::Inst(opcode, fields) = &parsed.lines[&inst][0].statement else { panic!("{slot:?}") };
        let again = Slot::assemble(*opcode, fields, 0, |_| 0).unwrap();
        assert_eq!((again.opcode, written(&module, [again]).bytes), (slot.opcode, chunk.bytes));
    }
}

#[test]
fn each_row_matches_llvm_mc() {
    let Some(assembler) = std::env::var_os("DEFUSE_LLVM_MC") else {
        return eprintln!("skipped: DEFUSE_LLVM_MC names no assembler");
    };
    for (triple, big_endian) in [("bpfel", false), ("bpfeb", true)] {
        let module = Module::new(DataLayout::new(64, big_endian));
        let mut command = Command::new(&assembler);
        command
            .args(["-triple", triple, "-mcpu=v4", "-show-encoding"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(written(&module, samples()).text.unwrap().as_bytes()).unwrap();
        let listing = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
        let encodings: Vec<&str> =
            listing.lines().filter_map(|line| Some(line.split_once("encoding: ")?.1)).collect();
        assert_eq!(encodings.len(), samples().count());
        for (slot, theirs) in samples().zip(encodings) {
            let ours: Vec<String> =
                written(&module, [slot]).bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
            assert_eq!(format!("[{}]", ours.join(",")), theirs, "`{}` for {triple}", slot.text(None));
        }
    }
}
