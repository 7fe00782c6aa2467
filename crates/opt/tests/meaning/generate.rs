//! Random programs as a naive front end makes them: every variable is in memory. `main` takes a
//! number, and leaves what it computes in the variable `data`.

use defuse_mir::{
    Block, Builder, CallFlags, CallInfo, Constant, Data, DataLayout, Definition, Flags, Function, Head,
    IntCond, Linkage, MemFlags, MemInfo, Module, Op, Program, Signature, SlotData, SlotKind, SwitchCase,
    Symbol, SymbolData, SymbolKind, Type, Value,
};
use fastrand::Rng;

const I32: Type = Type::I32;
/// The size of every array, and the least that a pointer has after it.
const ARRAY_BYTES: u64 = 16;

struct Generator<'a> {
    rng: &'a mut Rng,
    func: Function,
    block: Block,
    data: Symbol,
    callees: &'a [Symbol],
    scalars: Vec<Value>,
    arrays: Vec<Value>,
    /// A variable that holds the address of an array.
    pointer: Value,
    /// The blocks to which `continue` and `break` lead.
    loops: Vec<[Block; 2]>,
}

pub fn program(seed: u64) -> Program {
    let rng = &mut Rng::with_seed(seed);
    let mut program = Program::new(Module::new(DataLayout::new(32, rng.bool())));
    let (mut variable, mut content) = (SymbolData::new("data", SymbolKind::Variable), Data::default());
    content.bytes = (0..4 * ARRAY_BYTES).map(|_| rng.u8(..)).collect();
    (variable.definition, variable.size, variable.align_log2) =
        (Definition::Data(content), 4 * ARRAY_BYTES, 2);
    let data = program.module.declare(variable).unwrap();
    let mut callees = Vec::new();
    for name in ["first", "second", "main"] {
        let mut declared = SymbolData::new(name, SymbolKind::Function);
        declared.definition = Definition::Code;
        declared.linkage = if name == "main" { Linkage::External } else { Linkage::Internal };
        let symbol = program.module.declare(declared).unwrap();
        let params = if name == "main" { 1 } else { 2 };
        let mut func = Function::new(symbol, Signature::new(&vec![I32; params], &[I32]));
        func.attributes.no_inline = rng.u8(..3) == 0;
        let block = func.add_block();
        let pointer = local(&mut func, 4);
        let (scalars, arrays, loops) = (Vec::new(), Vec::new(), Vec::new());
        let generator =
            Generator { rng, func, block, data, callees: &callees, scalars, arrays, pointer, loops };
        program.functions.push(generator.function());
        callees.push(symbol);
    }
    program
}

fn local(func: &mut Function, bytes: u64) -> Value {
    let slot = func.frame.slots.push(SlotData::new(SlotKind::Local, bytes, 4));
    func.constant(I32, Constant::Slot(slot, 0))
}

impl Generator<'_> {
    fn build(&mut self) -> Builder<'_> {
        self.func.at_end(self.block)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn number(&mut self, range: std::ops::Range<i64>) -> Value {
        self.func.int(I32, self.rng.i64(range))
    }

    fn load(&mut self, address: Value) -> Value {
        self.build().load(address, MemInfo::new(I32, 4))
    }

    fn store(&mut self, address: Value, value: Value) {
        self.build().store(address, value, MemInfo::new(I32, 4));
    }

    fn function(mut self) -> Function {
        let params: Vec<Value> =
            (0..self.func.signature.params.len()).map(|_| self.func.add_param(self.block, I32)).collect();
        for index in 0..4 {
            let (address, constant) = (local(&mut self.func, 4), self.number(0..3));
            self.store(address, if index % 2 == 0 { params[0] } else { constant });
            self.scalars.push(address);
        }
        for index in 0..2 {
            let (own, shared) = (local(&mut self.func, ARRAY_BYTES), Constant::Symbol(self.data, 16 * index));
            self.fill(own, ARRAY_BYTES as i64);
            self.arrays.extend([own, self.func.constant(I32, shared)]);
        }
        self.arrays.extend(params.get(1));
        self.store(self.pointer, self.arrays[1]);
        self.statements(3);
        self.finish();
        self.func
    }

    fn finish(&mut self) {
        let mut sum = self.expression(2);
        for address in self.scalars.clone() {
            let (value, shifted) = (self.load(address), self.build().binary_imm(Op::Mul, sum, 31));
            sum = self.build().binary(Op::Add, shifted, value);
        }
        self.build().ret(&[sum]);
    }

    fn fill(&mut self, to: Value, bytes: i64) {
        let aux = self.func.add_mem_info(MemInfo::new(Type::I8, 1));
        let (byte, length) = (self.func.int(Type::I8, self.rng.i64(0..2) * 0x85), self.func.int(I32, bytes));
        self.build().define(Head::new(Op::MemSet).with_aux(aux), &[], &[to, byte, length]);
    }

    fn array(&mut self) -> Value {
        if self.rng.u8(..5) == 0 { self.load(self.pointer) } else { self.pick(&self.arrays.clone()) }
    }

    fn place(&mut self) -> (Value, MemInfo) {
        if self.rng.bool() {
            return (self.pick(&self.scalars.clone()), MemInfo::new(I32, 4));
        }
        let (array, ty) = (self.array(), self.pick(&[I32, I32, I32, I32, Type::I16, Type::I8]));
        let mut mem = MemInfo::new(ty, ty.bytes().into());
        mem.flags.set(MemFlags::VOLATILE, self.rng.u8(..40) == 0);
        let mask = ARRAY_BYTES as i64 - i64::from(ty.bytes());
        if self.rng.u8(..6) > 0 {
            let offset = self.rng.i64(0..10) & mask;
            return (self.build().offset_address(array, offset), mem);
        }
        let index = self.expression(0);
        let offset = self.build().binary_imm(Op::And, index, mask);
        (self.build().binary(Head::new(Op::Add).with_flags(Flags::BASED), array, offset), mem)
    }

    fn expression(&mut self, depth: u32) -> Value {
        match self.rng.u8(..if depth == 0 { 4 } else { 9 }) {
            0 => self.number(-1..4),
            1..4 => {
                let (address, mem) = self.place();
                let loaded = self.build().load(address, mem);
                self.build().resize(loaded, I32, Op::ZExt)
            }
            4 => {
                let (condition, a, b) = (self.condition(), self.expression(depth - 1), self.expression(0));
                self.build().select(condition, a, b)
            }
            _ => {
                let op = self.pick(&[Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Xor, Op::And]);
                let (a, b) = (self.expression(depth - 1), self.expression(depth - 1));
                self.build().binary(op, a, b)
            }
        }
    }

    fn condition(&mut self) -> Value {
        let scalar = self.pick(&self.scalars.clone());
        let (a, cond) = (self.load(scalar), self.pick(IntCond::ALL));
        let b = if self.rng.bool() { self.number(-1..3) } else { self.expression(0) };
        self.build().icmp(cond, a, b)
    }

    /// Fills `block` with statements, after which control goes to `next`.
    fn arm(&mut self, block: Block, next: Block, depth: u32) {
        self.block = block;
        self.statements(depth - 1);
        match (self.rng.u8(..12), self.loops.last().copied()) {
            (0, _) => self.finish(),
            (choice @ 1..3, Some(ways)) => _ = self.build().jump(ways[usize::from(choice - 1)], &[]),
            _ => _ = self.build().jump(next, &[]),
        }
        self.block = next;
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u8(0..5) + depth as u8 {
            match self.rng.u8(..if depth == 0 { 12 } else { 18 }) {
                0..8 => {
                    let depth = self.rng.u32(..3);
                    let (value, (address, mem)) = (self.expression(depth), self.place());
                    let value = self.build().resize(value, mem.ty, Op::ZExt);
                    self.build().store(address, value, mem);
                }
                8 if self.rng.bool() => {
                    let (array, word, offset) = (self.array(), self.number(-9..9), self.rng.i64(0..4));
                    let (part, byte) =
                        (self.build().offset_address(array, offset), self.func.int(Type::I8, 0x5a));
                    self.store(array, word);
                    self.build().store(part, byte, MemInfo::new(Type::I8, 1));
                }
                8 => {
                    let (array, bytes) = (self.array(), self.rng.i64(0..17));
                    self.fill(array, bytes);
                }
                9 => {
                    let args = [self.array(), self.array(), self.number(0..17)];
                    let [aux, _] = [(); 2].map(|()| self.func.add_mem_info(MemInfo::new(Type::I8, 1)));
                    self.build().define(Head::new(Op::MemMove).with_aux(aux), &[], &args);
                }
                10 => {
                    let array = self.array();
                    self.store(self.pointer, array);
                }
                11 => self.call(),
                12..15 => {
                    let ([yes, no, join], condition) =
                        ([(); 3].map(|()| self.func.add_block()), self.condition());
                    self.build().branch(condition, (yes, &[]), (no, &[]));
                    [yes, no].into_iter().for_each(|block| self.arm(block, join, depth));
                }
                15 => {
                    let (blocks, value) = ([(); 4].map(|()| self.func.add_block()), self.expression(0));
                    let cases =
                        (0..3).map(|value| SwitchCase { value, successor: self.rng.u32(..3) }).collect();
                    let aux = self.func.add_switch_cases(cases);
                    self.build().define(Head::new(Op::Switch).with_aux(aux), &[], &[value]);
                    blocks[..3].iter().for_each(|&block| _ = self.func.add_successor(self.block, block, &[]));
                    blocks.windows(2).for_each(|pair| self.arm(pair[0], pair[1], depth));
                }
                _ => self.counted_loop(depth),
            }
        }
    }

    fn call(&mut self) {
        if self.callees.is_empty() || self.loops.len() > 1 {
            return;
        }
        let callee = Constant::Symbol(self.pick(self.callees), 0);
        let (callee, args) = (self.func.constant(I32, callee), [self.expression(0), self.array()]);
        let call = self.build().call(
            callee,
            &args,
            CallInfo::new(Signature::new(&[I32; 2], &[I32]), CallFlags::empty()),
        );
        let scalar = self.pick(&self.scalars.clone());
        self.store(scalar, self.func.result(call));
    }

    /// A loop whose counter the body can read through a variable, and which may be entered in the middle.
    fn counted_loop(&mut self, depth: u32) {
        let [test, body, step, after] = [(); 4].map(|()| self.func.add_block());
        let (counter, zero) = (local(&mut self.func, 4), self.number(0..1));
        let bound = if self.rng.bool() { self.number(0..4) } else { self.expression(0) };
        let bound = self.build().binary_imm(Op::And, bound, 3);
        self.store(counter, zero);
        let (condition, other) = (self.condition(), if self.rng.u8(..12) == 0 { step } else { test });
        self.build().branch(condition, (test, &[]), (other, &[]));
        self.block = test;
        let (count, scalar) = (self.load(counter), self.pick(&self.scalars.clone()));
        self.store(scalar, count);
        let goes_on = self.build().icmp(IntCond::Ult, count, bound);
        self.build().branch(goes_on, (body, &[]), (after, &[]));
        self.loops.push([step, after]);
        self.arm(body, step, depth);
        self.loops.pop();
        let count = self.load(counter);
        let next = self.build().binary_imm(Head::new(Op::Add).with_flags(Flags::NSW), count, 1);
        self.store(counter, next);
        self.build().jump(test, &[]);
        self.block = after;
    }
}
