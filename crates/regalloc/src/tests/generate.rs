//! Random selected functions: any control flow, and every kind of constraint.

use defuse_mir::analysis::{Cfg, DomTree};
use defuse_mir::entity::EntityRef;
use defuse_mir::{
    Block, CallFlags, CallInfo, EdgeKind, Function, Head, InlineAsm, Op, Operand, RegClass, Signature,
    UnitSet, Value,
};

use super::machine::*;

/// A seeded source of numbers: SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % bound
    }

    fn one_in(&mut self, bound: usize) -> bool {
        self.below(bound) == 0
    }

    fn class(&mut self) -> RegClass {
        [INT, INT, INT, INT, INT, LOW, SINGLE, SINGLE, DOUBLE, DOUBLE, QUAD][self.below(11)]
    }
}

struct Generator {
    func: Function,
    random: Random,
    block: Block,
    /// The values that dominate the end of `block`.
    available: Vec<Value>,
}

/// Fills `func`, which has no blocks.
pub fn generate(mut func: Function, seed: u64) -> Function {
    let mut random = Random(seed);
    let limit = [3, 8, 24][random.below(3)];
    let blocks: Vec<Block> = (0..=random.below(limit)).map(|_| func.add_block()).collect();
    let mut targets = vec![Vec::new(); blocks.len()];
    for (index, &block) in blocks.iter().enumerate().skip(1) {
        targets[index - 1 - random.below(index.min(3))].push(block);
        if !random.one_in(3) {
            targets[random.below(blocks.len())].push(block);
        }
        for _ in 0..random.below(5) {
            let param = func.new_reg_value(random.class());
            func.attach_param(block, param);
        }
    }
    for (&block, targets) in blocks.iter().zip(&targets) {
        let weights: Vec<usize> = targets.iter().map(|_| [1, 10, 100][random.below(3)]).collect();
        for (&target, &weight) in targets.iter().zip(&weights) {
            let edge = func.add_successor(block, target, &[]);
            func.set_probability(edge, weight as f32 / weights.iter().sum::<usize>() as f32);
        }
    }
    func.frame.calls_returns_twice = random.one_in(16);

    let dominators = DomTree::new(&func, &Cfg::new(&func));
    let mut at_end = vec![Vec::new(); blocks.len()];
    let mut generator = Generator { func, random, block: blocks[0], available: Vec::new() };
    for &block in dominators.preorder() {
        generator.block = block;
        generator.available =
            dominators.parent(block).map_or(Vec::new(), |parent| at_end[parent.index()].clone());
        generator.fill_block();
        at_end[block.index()] = generator.available.clone();
    }
    generator.func
}

impl Generator {
    fn emit(&mut self, head: impl Into<Head>, defs: &[Operand], uses: &[Operand]) {
        self.func.at_end(self.block).emit(head, defs, uses);
        self.available.extend(defs.iter().filter_map(|def| def.as_value()));
    }

    fn fresh(&mut self, class: RegClass) -> Operand {
        self.func.new_reg_value(class).into()
    }

    /// A value of the size and bank of `class`, more often a recent one.
    fn input(&mut self, class: RegClass) -> Operand {
        let fits = |value: &Value| {
            self.func.class(*value).is_some_and(|own| MACHINE.common_subclass(own, class).is_some())
        };
        let fitting: Vec<Value> = self.available.iter().rev().copied().filter(fits).collect();
        if fitting.is_empty() {
            let def = self.fresh(class);
            self.emit(WORK, &[def], &[]);
            return def;
        }
        let window = if self.random.one_in(2) { fitting.len() } else { fitting.len().min(3) };
        fitting[self.random.below(window)].into()
    }

    fn any_input(&mut self) -> Operand {
        let class = self.random.class();
        self.input(class)
    }

    /// Some of the registers `names`, each with an input or a new value.
    fn fixed(&mut self, names: &[&str], are_results: bool) -> Vec<Operand> {
        let mut operands = Vec::new();
        for reg in names.iter().map(|name| reg(name)) {
            let class = MACHINE.reg(reg).class;
            if self.random.one_in(2) {
                operands.push(if are_results { self.fresh(class) } else { self.input(class) }.fixed(reg));
            }
        }
        operands
    }

    fn fill_block(&mut self) {
        self.available.extend(self.func.params(self.block));
        if self.block == self.func.entry() {
            let arguments = self.fixed(&["r0", "r1", "r2", "s0", "s1", "d1"], true);
            self.emit(Op::Entry, &arguments, &[]);
        }
        for _ in 0..self.random.below(10) {
            self.instruction();
        }
        self.terminator();
    }

    fn instruction(&mut self) {
        let class = self.random.class();
        match self.random.below(18) {
            0 | 1 => {
                let (def, number) = (self.fresh(class), self.random.below(1000) as i32);
                self.emit(CONSTANT, &[def], &[number.into(), SP.into()]);
            }
            2 | 3 => self.call(),
            4 => {
                let (to, from) =
                    [(class, class), (class, class), (INT, SINGLE), (SINGLE, INT)][self.random.below(4)];
                let (def, input) = (self.fresh(to), self.input(from));
                self.emit(Op::Copy, &[def], &[input]);
            }
            5 => {
                let (whole, part) = [(DOUBLE, SINGLE), (QUAD, DOUBLE)][self.random.below(2)];
                if self.random.one_in(2) {
                    let (def, parts) = (self.fresh(whole), [self.input(part), self.input(part)]);
                    self.emit(Op::Join, &[def], &parts);
                } else {
                    let (input, parts) = (self.input(whole), [self.fresh(part), self.fresh(part)]);
                    self.emit(Op::Split, &parts, &[input]);
                }
            }
            6 if self.random.one_in(2) => {
                let def = self.fresh(class);
                self.emit(Op::Undef, &[def], &[]);
            }
            7 | 8 => {
                let (def, inputs) = (self.fresh(class), [self.any_input(), self.input(class).tied(0)]);
                let def = if self.random.one_in(4) { def.early_clobber() } else { def };
                self.emit(WORK, &[def], &inputs);
            }
            9 => {
                let (def, inputs) = (self.fresh(class).early_clobber(), [self.any_input(), self.input(INT)]);
                self.emit(WORK, &[def], &inputs);
            }
            10 => {
                let defs =
                    [self.fresh(INT), self.fresh(INT), self.fresh(INT).fixed(reg("r4")).early_clobber()];
                let mut inputs = self.fixed(&["r5"], false);
                inputs.extend([self.input(INT).tied(0), self.input(INT).tied(1), self.input(INT)]);
                self.emit(WORK, &defs, &inputs);
            }
            11 => {
                let mut asm = InlineAsm::default();
                asm.clobbers = UnitSet::EMPTY.with(2..4).with(16..20);
                let (aux, def, input) = (self.func.add_inline_asm(asm), self.fresh(class), self.any_input());
                self.emit(Head::new(Op::InlineAsm).with_aux(aux), &[def], &[input]);
            }
            12 => {
                let (flags, def, inputs) =
                    (self.fresh(FLAGS), self.fresh(class), [self.any_input(), self.any_input()]);
                self.emit(WORK, &[flags], &inputs[..1]);
                self.emit(WORK, &[def], &[inputs[1], flags]);
            }
            13 | 14 => {
                let (def, inputs) = (self.fresh(class), [self.input(class), self.input(class)]);
                let count = 1 + self.random.below(2);
                self.emit(PURE, &[def], &inputs[..count]);
            }
            _ => {
                let (def, inputs) =
                    (self.fresh(class), [self.any_input(), self.any_input(), self.input(INT)]);
                self.emit(WORK, &[def], &inputs);
            }
        }
    }

    fn call(&mut self) {
        let mut info = CallInfo::new(Signature::default(), CallFlags::empty());
        info.clobbers = if self.random.one_in(10) { ALLOCATABLE } else { CALLER_SAVED };
        let mut inputs = self.fixed(&["r0", "r1", "r2", "s0", "s1", "d1"], false);
        if self.random.one_in(3) {
            inputs.push(self.input(INT));
        }
        let (aux, defs) = (self.func.add_call_info(info), self.fixed(&["r0", "r1", "d0"], true));
        self.emit(CALL.with_aux(aux), &defs, &inputs);
    }

    fn terminator(&mut self) {
        for edge in self.func.successors(self.block) {
            let target = self.func.edge_target(edge);
            for param in self.func.params(target).to_vec() {
                let arg = self.input(self.func.class(param).unwrap());
                self.func.push_edge_arg(edge, arg.as_value().unwrap());
            }
            if self.func.successors(self.block).len() > 1 && self.func.predecessor_count(target) == 1 {
                self.func.set_edge_kind(edge, EdgeKind::Indirect);
            }
        }
        match self.func.successors(self.block).len() {
            0 => {
                let results = self.fixed(&["r0", "r1", "d0"], false);
                self.emit(RETURN, &[], &results);
            }
            1 => self.emit(Op::Jump, &[], &[]),
            _ => {
                let (input, scratch) = (self.input(INT), [self.fresh(INT).early_clobber()]);
                let defs = &scratch[..usize::from(self.random.one_in(4))];
                self.func.at_end(self.block).emit(BRANCH, defs, &[input]);
            }
        }
    }
}
