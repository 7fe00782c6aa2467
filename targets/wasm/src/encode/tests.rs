//! Compares the bytes of every row of the table with what `llvm-mc` makes of its text.

use std::io::Write;
use std::process::{Command, Stdio};

use defuse_mir::entity::EntityRef;
use defuse_mir::{Constant, Function, Operand, Signature, Symbol, Type};

use super::{Body, immediates};
use crate::abi::FuncType;
use crate::features::Features;
use crate::insts::{Form, Opcode};
use crate::regs::MACHINE;

/// The text or the bytes of `opcode` with some immediates, unless it needs a symbol or a label.
fn sample(opcode: Opcode, is_text: bool) -> Option<Vec<u8>> {
    use Opcode::*;
    let mut func = Function::new(Symbol::new(0), Signature::default());
    func.machine = &MACHINE;
    let immediate = match (opcode, opcode.row().form) {
        (Block | Loop | If | Else | End | Br | BrIf | BrTable | Argument | FrameBase, _) => return None,
        (LocalGet | LocalSet | LocalTee, _) | (_, Form::Global | Form::Call | Form::CallIndirect) => {
            return None;
        }
        (F32Const, _) => Operand::constant(func.int(Type::F32, 0x8000_0003)),
        (F64Const, _) => Operand::constant(func.int(Type::F64, 0x0123_4567_89ab_cdef)),
        (_, Form::Bytes) => {
            let lanes = (3..19).map(|byte| func.int(Type::I8, byte)).collect();
            Operand::constant(func.constant(Type::I8.vector(16), Constant::Vector(lanes)))
        }
        (_, Form::Lane) => Operand::imm(1),
        _ => Operand::imm(200),
    };
    let block = func.add_block();
    let inst = func.at_end(block).emit(opcode, &[], &[immediate]);
    let mut body = Body::default();
    body.is_text = is_text;
    immediates(body.op(opcode), &func, inst, Features::all(), &FuncType::default());
    Some(body.bytes)
}

#[test]
fn every_row_is_encoded_as_llvm_mc_does() {
    let Ok(assembler) = std::env::var("DEFUSE_LLVM_MC") else {
        return eprintln!("skipped: DEFUSE_LLVM_MC names no assembler");
    };
    let opcodes: Vec<Opcode> =
        Opcode::ALL.iter().copied().filter(|&opcode| sample(opcode, true).is_some()).collect();
    let mut source = b"f:\n.functype f () -> ()".to_vec();
    source.extend(opcodes.iter().flat_map(|&opcode| sample(opcode, true)).flatten());
    source.extend(b"\nend_function\n");
    let mut child = Command::new(assembler)
        .args(["-triple=wasm32", "-mcpu=bleeding-edge", "--no-type-check", "--show-encoding"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(&source).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    let listing = String::from_utf8(output.stdout).unwrap();
    let encodings: Vec<&str> =
        listing.lines().filter_map(|line| Some(line.split_once("encoding: ")?.1)).collect();
    assert_eq!(encodings.len(), opcodes.len() + 1);
    for (opcode, expected) in opcodes.into_iter().zip(encodings) {
        let bytes: Vec<String> =
            sample(opcode, false).unwrap().iter().map(|byte| format!("{byte:#04x}")).collect();
        assert_eq!(format!("[{}]", bytes.join(",")), expected, "{opcode}");
    }
}
