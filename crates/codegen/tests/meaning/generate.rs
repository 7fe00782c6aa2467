//! Random programs. `main` reads the variable `data`, and leaves what it computes there and in `out`.

use defuse_mir::{
    AbiParam, Block, Builder, CallFlags, CallInfo, Constant, Data, DataLayout, Definition, EdgeKind,
    Extension, Function, Head, IntCond, MemInfo, Module, Op, Program, Signature, SwitchCase, Symbol,
    SymbolData, SymbolKind, Type, Value,
};
use fastrand::Rng;

pub const DATA_BYTES: u64 = 256;
const OUT_BYTES: u64 = 1 << 14;
const WIDTHS: &[u32] = &[1, 3, 8, 8, 8, 16, 16, 24, 32, 32, 32, 33, 40, 63, 64, 64, 64, 72, 96, 128, 200];
pub const FLOATS: &[Type] = &[Type::F16, Type::BF16, Type::F32, Type::F32, Type::F64, Type::F64, Type::F128];

pub struct Generator {
    pub rng: Rng,
    pub func: Function,
    pub block: Block,
    /// The values that dominate the end of `block`.
    pub pool: Vec<Value>,
    pub program: Program,
    pub data: Symbol,
    out: Symbol,
    written: u64,
    /// A few types, so that operations feed one another.
    palette: Vec<Type>,
}

pub fn program(seed: u64, layout: DataLayout) -> Program {
    let mut rng = Rng::with_seed(seed);
    let mut module = Module::new(layout);
    let [data, out] = [("data", DATA_BYTES), ("out", OUT_BYTES)].map(|(name, size)| {
        let (mut variable, mut content) = (SymbolData::new(name, SymbolKind::Variable), Data::default());
        content.bytes =
            (0..DATA_BYTES).map(|_| [0, 0xff, 0x80, rng.u8(..), rng.u8(..)][rng.usize(..5)]).collect();
        (variable.size, variable.align_log2, variable.definition) = (size, 4, Definition::Data(content));
        module.declare(variable).unwrap()
    });
    let mut func = Function::new(declare(&mut module, "main", SymbolKind::Function), Signature::default());
    let (block, program) = (func.add_block(), Program::new(module));
    let mut this =
        Generator { rng, func, block, pool: Vec::new(), program, data, out, written: 0, palette: Vec::new() };
    this.palette = (0..this.rng.usize(1..4)).map(|_| this.any_type()).collect();
    this.statements(2);
    this.at().ret(&[]);
    this.program.functions.push(this.func);
    this.program
}

fn declare(module: &mut Module, stem: &str, kind: SymbolKind) -> Symbol {
    let name = if stem == "main" { stem.to_owned() } else { format!("{stem}{}", module.symbols().len()) };
    let mut data = SymbolData::new(name, kind);
    data.definition = Definition::Code;
    module.declare(data).unwrap()
}

impl Generator {
    pub fn at(&mut self) -> Builder<'_> {
        self.func.at_end(self.block)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn int_type(&mut self) -> Type {
        Type::int(self.pick(WIDTHS))
    }

    fn any_type(&mut self) -> Type {
        let lane = if self.one_in(6) { self.pick(FLOATS) } else { self.int_type() };
        if self.one_in(6) {
            lane.vector(self.pick(&[1, 2, 2, 3, 4, 4, 8]).min(512 / lane.bits()))
        } else {
            lane
        }
    }

    pub fn usual_type(&mut self) -> Type {
        let index = self.rng.usize(..self.palette.len());
        if self.one_in(8) { self.any_type() } else { self.palette[index] }
    }

    pub fn address(&mut self, symbol: Symbol, offset: u64) -> Value {
        self.func.constant(self.program.module.layout.pointer, Constant::Symbol(symbol, offset as i64))
    }

    /// An access of `ty` somewhere in `data`.
    pub fn place(&mut self, ty: Type, is_aligned: bool) -> (Value, MemInfo) {
        let align = if is_aligned { ty.bytes().into() } else { 1 << self.rng.u32(..5) };
        let offset = self.rng.u64(..64) / align * align;
        (self.address(self.data, offset), MemInfo::new(ty, align))
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        if ty.is_vector() {
            let lanes = (0..ty.lanes()).map(|_| self.constant(ty.lane())).collect();
            return self.func.constant(ty, Constant::Vector(lanes));
        }
        let bit = 1u64 << self.rng.u32(..ty.bits().min(64));
        let small = self.rng.i64(-12..40);
        let number = self.pick(&[
            0,
            1,
            -1,
            255,
            small,
            small,
            small,
            bit as i64,
            bit.wrapping_neg() as i64,
            (bit - 1) as i64,
        ]);
        let words = [0; 4].map(|_| self.rng.u64(..));
        if self.one_in(5) { self.func.int_from_words(ty, &words) } else { self.func.int(ty, number) }
    }

    /// A value of type `ty`, most likely a recent one.
    pub fn value(&mut self, ty: Type) -> Value {
        let recent: Vec<Value> =
            self.pool.iter().rev().copied().filter(|&value| self.func.ty(value) == ty).take(4).collect();
        if self.one_in(12) {
            self.constant(ty)
        } else if recent.is_empty() || self.one_in(5) {
            let (address, mem) = self.place(ty, false);
            self.at().load(address, mem)
        } else {
            recent[self.rng.usize(..recent.len()).min(self.rng.usize(..recent.len()))]
        }
    }

    pub fn value_or_constant(&mut self, ty: Type) -> Value {
        if self.rng.bool() { self.constant(ty) } else { self.value(ty) }
    }

    /// A value that is not poison, and is the same before and after every pass.
    pub fn sound_value(&mut self, ty: Type) -> Value {
        let offset = self.rng.u64(128..192);
        let address = self.address(self.data, offset);
        self.at().load(address, MemInfo::new(ty, 1))
    }

    fn condition(&mut self, depth: u32) -> Value {
        if depth > 0 && self.rng.bool() {
            let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
            let constant = self.constant(Type::I1);
            return match self.rng.u32(..4) {
                0 => self.at().select(a, b, constant),
                1 => self.at().select(a, constant, b),
                _ => {
                    let op = self.pick(&[Op::And, Op::Or, Op::Xor]);
                    self.at().binary(op, a, b)
                }
            };
        }
        let (ty, cond) = (self.int_type(), self.pick(IntCond::ALL));
        let (a, b) = (self.sound_value(ty), self.constant(ty));
        self.at().icmp(cond, a, b)
    }

    pub fn observe(&mut self, value: Value) {
        let ty = self.func.ty(value);
        let address = self.address(self.out, self.written % (OUT_BYTES / 2));
        self.written += u64::from(ty.bytes());
        self.at().store(address, value, MemInfo::new(ty, 1));
    }

    fn statements(&mut self, depth: u32) {
        let known = self.pool.len();
        for _ in 0..self.rng.u32(1..4 + 8 * depth) {
            match self.rng.u32(..if depth > 0 { 30 } else { 26 }) {
                0..20 => self.computation(),
                20..25 => self.memory_operation(),
                25 => self.call(),
                26 => self.counted_loop(depth),
                _ => self.choice(depth),
            }
        }
        for index in known..self.pool.len() {
            if self.func.use_count(self.pool[index]) == 0 || self.one_in(5) {
                self.observe(self.pool[index]);
            }
        }
    }

    /// A branch, a switch or indirect jumps, whose arms meet again.
    fn choice(&mut self, depth: u32) {
        let kind = self.rng.u32(..5);
        let arms: Vec<Block> =
            (0..if kind < 2 { 2 } else { self.rng.usize(2..6) }).map(|_| self.func.add_block()).collect();
        match kind {
            0 | 1 => {
                let condition = self.condition(2);
                self.at().branch(condition, (arms[0], &[]), (arms[1], &[]));
            }
            2 | 3 => self.switch(&arms),
            _ => self.indirect_jump(&arms),
        }
        let (join, known) = (self.func.add_block(), self.pool.len());
        let types = [Type::I1, self.usual_type(), self.usual_type()];
        let (types, is_tested) = (&types[..self.rng.usize(1..4)], self.one_in(3));
        for (index, arm) in arms.into_iter().enumerate() {
            self.block = arm;
            if self.rng.bool() {
                self.statements(depth - 1);
            }
            let mut args: Vec<Value> = types.iter().map(|&ty| self.value_or_constant(ty)).collect();
            args[0] = if self.one_in(3) { self.condition(1) } else { self.func.int(Type::I1, index as i64) };
            self.at().jump(join, &args);
            self.pool.truncate(known);
        }
        self.block = join;
        let params: Vec<Value> = types.iter().map(|&ty| self.func.add_param(join, ty)).collect();
        if is_tested {
            let [marked, after] = [(); 2].map(|()| self.func.add_block());
            self.at().branch(params[0], (marked, &[]), (after, &[]));
            self.block = marked;
            self.statements(0);
            self.pool.truncate(known);
            self.at().jump(after, &[]);
            self.block = after;
        }
        self.pool.extend(&params[usize::from(is_tested)..]);
    }

    fn switch(&mut self, arms: &[Block]) {
        let ty = Type::int(self.pick(&[3, 8, 16, 32, 32, 40, 64]));
        let (start, spread) =
            (self.pick(&[0, 1, -20, 100, i64::MAX - 20, i32::MAX as i64 - 20]), self.pick(&[7, 31, 63, 511]));
        let mut cases: Vec<SwitchCase> = Vec::new();
        for _ in 0..self.rng.u32(..40) {
            let value = start.wrapping_add(self.rng.i64(..) & spread) as u64 & ty.mask();
            if cases.iter().all(|case| case.value != value) {
                cases.push(SwitchCase { value, successor: self.rng.u32(..arms.len() as u32) });
            }
        }
        let value = self.sound_value(ty);
        let value = self.at().binary_imm(Op::And, value, (2 * spread + 1).min(127));
        let value = self.at().binary_imm(Op::Add, value, start.wrapping_sub(2));
        arms.iter().for_each(|&arm| _ = self.func.add_successor(self.block, arm, &[]));
        let aux = self.func.add_switch_cases(cases);
        self.at().define(Head::new(Op::Switch).with_aux(aux), &[], &[value]);
    }

    fn indirect_jump(&mut self, arms: &[Block]) {
        let mut address = None;
        for &arm in arms {
            let label = declare(&mut self.program.module, "label", SymbolKind::Label);
            self.func.set_block_label(arm, Some(label));
            let (here, condition) = (self.address(label, 0), self.condition(0));
            address = Some(address.map_or(here, |other| self.at().select(condition, here, other)));
        }
        for &arm in arms {
            let edge = self.func.add_successor(self.block, arm, &[]);
            self.func.set_edge_kind(edge, EdgeKind::Indirect);
        }
        self.at().define(Op::JumpIndirect, &[], &[address.unwrap()]);
    }

    fn counted_loop(&mut self, depth: u32) {
        let types = [Type::int(self.pick(&[3, 8, 32, 64])), self.usual_type(), self.usual_type()];
        let initial = [self.func.int(types[0], 3), self.value(types[1]), self.value(types[2])];
        let header = self.func.add_block();
        self.at().jump(header, &initial);
        self.block = header;
        let params = types.map(|ty| self.func.add_param(header, ty));
        self.pool.extend(params);
        self.statements(depth - 1);
        let next = [self.at().binary_imm(Op::Sub, params[0], 1), self.value(types[1]), self.value(types[2])];
        let (again, after) = (self.at().icmp_imm(IntCond::Ne, next[0], 0), self.func.add_block());
        self.at().branch(again, (header, &next), (after, &[]));
        self.block = after;
    }

    /// Calls a new function that returns some of its arguments, perhaps through a tail call.
    fn call(&mut self) {
        let mut signature = Signature::default();
        for _ in 0..self.rng.u32(1..4) {
            let mut param = AbiParam::new(self.usual_type());
            if param.ty.is_int() {
                param.extension = self.pick(&[Extension::None, Extension::Zero, Extension::Sign]);
            }
            signature.params.push(param);
        }
        signature.returns = signature.params.iter().copied().take(self.rng.usize(1..4)).collect();
        let mut inner = None;
        for _ in 0..self.rng.u32(1..3) {
            let mut callee = Function::new(
                declare(&mut self.program.module, "echo", SymbolKind::Function),
                signature.clone(),
            );
            let [entry, exit] = [(); 2].map(|()| callee.add_block());
            let (mut last, pointer) = (entry, self.program.module.layout.pointer);
            let mut values: Vec<Value> =
                signature.params.iter().map(|param| callee.add_param(entry, param.ty)).collect();
            if let Some(inner) = inner.replace(callee.symbol) {
                let (flag, calling) =
                    (callee.constant(pointer, Constant::Symbol(self.data, 128)), callee.add_block());
                let flag = callee.at_end(last).load(flag, MemInfo::new(Type::I1, 1));
                callee.at_end(last).branch(flag, (calling, &[]), (exit, &values[..signature.returns.len()]));
                last = calling;
                let address = callee.constant(pointer, Constant::Symbol(inner, 0));
                let call = callee.at_end(last).call(
                    address,
                    &values,
                    CallInfo::new(signature.clone(), CallFlags::TAIL),
                );
                values = callee.results(call).collect();
            }
            callee.at_end(last).jump(exit, &values[..signature.returns.len()]);
            let results: Vec<Value> =
                signature.returns.iter().map(|result| callee.add_param(exit, result.ty)).collect();
            callee.at_end(exit).ret(&results);
            self.program.functions.push(callee);
        }
        let args: Vec<Value> = signature.params.iter().map(|param| self.value(param.ty)).collect();
        let callee = self.address(inner.unwrap(), 0);
        let call = self.at().call(callee, &args, CallInfo::new(signature, CallFlags::empty()));
        self.pool.extend(self.func.results(call));
    }
}
