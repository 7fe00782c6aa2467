//! How long one reused compiler takes for a function of 100 instructions, from building its MIR to the
//! bytes of its object. `cargo xtask bench --in-process` runs this.

use std::time::Instant;

use defuse::Compiler;
use defuse::mir::{FunctionBuilder, IntCond, MemInfo, Module, Op, Program, Signature, Type};

const RUNS: usize = 3000;
const TRIPLES: [&str; 6] = [
    "thumbv7a-linux-gnueabihf",
    "powerpc64le-linux-gnu",
    "hexagon-unknown-linux-musl",
    "wasm32-unknown-unknown",
    "bpfel",
    "amdgcn-amd-amdhsa",
];

/// A loop over an array, whose body has six rounds of loads, arithmetic and a conditional store.
fn program(mut module: Module) -> Result<Program, defuse::Error> {
    let (word, pointer) = (Type::I32, module.layout.pointer);
    let signature = Signature::new(&[pointer, pointer, word], &[word]);
    let mut body = FunctionBuilder::new(module.define_function("mix", &signature)?, signature);
    let (state, cursor, end) = (body.variable(word), body.variable(pointer), body.param(1));
    body.set(cursor, body.param(0));
    body.set(state, body.param(2));
    let (head, done) = (body.add_block(), body.add_block());
    body.ins().jump(head, &[]);
    body.switch_to(head);
    let start = body.get(cursor);
    for round in 0..6 {
        let (mut value, (odd, join)) = (body.get(state), (body.add_block(), body.add_block()));
        let mut ins = body.ins();
        let address = ins.offset_address(start, 4 + 4 * round);
        let loaded = ins.load(address, MemInfo::new(word, 4));
        for (first, second) in
            [(Op::Shl, Op::Xor), (Op::LShr, Op::Add), (Op::Mul, Op::Sub), (Op::Or, Op::Xor)]
        {
            let part = ins.binary_imm(first, value, 11 + round);
            value = ins.binary(second, if first == Op::LShr { value } else { loaded }, part);
        }
        let is_less = ins.icmp(IntCond::Ult, value, loaded);
        ins.branch(is_less, (odd, &[]), (join, &[]));
        body.set(state, value);
        body.switch_to(odd);
        body.ins().store(address, value, MemInfo::new(word, 4));
        let sum = body.ins().binary(Op::Add, value, loaded);
        let masked = body.ins().binary_imm(Op::And, sum, 0xff);
        body.set(state, masked);
        body.ins().jump(join, &[]);
        body.switch_to(join);
    }
    let next = body.ins().offset_address(start, 24);
    body.set(cursor, next);
    let again = body.ins().icmp(IntCond::Ne, next, end);
    body.ins().branch(again, (head, &[]), (done, &[]));
    body.switch_to(done);
    let result = body.get(state);
    body.ins().ret(&[result]);

    let mut program = Program::new(module);
    program.functions.push(body.finish());
    Ok(program)
}

fn main() -> Result<(), defuse::Error> {
    let mut compiler = Compiler::new(defuse::TARGETS);
    for triple in TRIPLES {
        compiler.settings.triple = Some(triple.into());
        let size = program(compiler.new_module()?)?.functions[0].all_insts().count();
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let start = Instant::now();
            std::hint::black_box(compiler.compile_program(program(compiler.new_module()?)?)?);
            times.push(start.elapsed());
        }
        times.sort_unstable();
        println!("{triple:<28} {size} instructions, median {:>4} µs", times[RUNS / 2].as_micros());
    }
    Ok(())
}
