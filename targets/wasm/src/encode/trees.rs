//! Puts instructions in the order in which the engine runs them, with their reads and writes of locals.

use defuse_mir::{AsmRole, Block, Edge, Function, Inst, Op, RegClass, Value};
use smallvec::SmallVec;

use crate::insts::Opcode;
use crate::passes::locals::Locals;
use crate::regs::{self, is_stacked, is_written_at_use};

/// A place that branches go to.
pub(super) type Label = u32;

/// One instruction of the finished code.
#[derive(Clone, Copy, Debug)]
pub(super) enum Token {
    /// An instruction that takes its immediates from a machine instruction.
    Inst(Opcode, Inst),
    Plain(Opcode),
    Local(Opcode, u32),
    Zero(RegClass),
    Open(Opcode, Label),
    End(Opcode, Label),
    Branch(Opcode, Label),
    /// `br_table` with these of [`Tokens::tables`].
    Table(u32),
}

pub(super) struct Tokens<'f> {
    pub(super) func: &'f Function,
    locals: &'f Locals,
    pub(super) list: Vec<Token>,
    pub(super) tables: Vec<Vec<Label>>,
    /// The instructions whose inputs are being pushed, each with the number of the next.
    path: Vec<(Inst, usize)>,
}

impl<'f> Tokens<'f> {
    pub(super) fn new(func: &'f Function, locals: &'f Locals) -> Tokens<'f> {
        Tokens {
            func,
            locals,
            list: Vec::with_capacity(func.inst_count()),
            tables: Vec::new(),
            path: Vec::new(),
        }
    }

    /// Appends all of `block` but its terminator and what is part of that.
    pub(super) fn statements(&mut self, block: Block) {
        let func = self.func;
        let end = func.terminator(block);
        for inst in func.insts(block).filter(|&inst| inst != end && !is_written_at_use(func, inst)) {
            match Opcode::of(func, inst) {
                Some(Opcode::Argument) => {}
                Some(Opcode::Unreachable) => self.unreachable(),
                _ if func.is_dead(inst) && func.args(inst).next().is_none() => {}
                _ => self.tree(inst),
            }
        }
    }

    pub(super) fn unreachable(&mut self) {
        if !matches!(self.list.last(), Some(Token::Plain(Opcode::Unreachable))) {
            self.list.push(Token::Plain(Opcode::Unreachable));
        }
    }

    /// Appends `root` with all that feeds it through the stack.
    pub(super) fn tree(&mut self, root: Inst) {
        if self.func.op(root) == Op::InlineAsm {
            self.assembly_results(root);
        } else {
            self.inputs(root);
        }
        self.finish(root);
    }

    /// Pushes the inputs of `root`.
    pub(super) fn inputs(&mut self, root: Inst) {
        let func = self.func;
        let (mut inst, mut index) = (root, 0);
        loop {
            let Some(&input) = func.uses(inst).get(index) else {
                let Some(outer) = self.path.pop() else { return };
                self.finish(inst);
                (inst, index) = outer;
                continue;
            };
            index += 1;
            let Some(value) = input.as_value() else { continue };
            if is_stacked(input) {
                let def = func.def_inst(value).expect("only results travel on the stack");
                self.path.push((inst, index + func.defs(def).len() - 1));
                (inst, index) = (def, 0);
            } else {
                self.read(value);
            }
        }
    }

    /// Pushes `value`, which is in a local, a constant or undefined.
    fn read(&mut self, value: Value) {
        let func = self.func;
        let Some(local) = self.locals.of(value) else {
            let constant =
                func.def_inst(value).and_then(|def| Some(Token::Inst(Opcode::of(func, def)?, def)));
            return self.list.push(constant.unwrap_or(Token::Zero(regs::class(func, value))));
        };
        match self.list.last_mut() {
            Some(Token::Local(last @ Opcode::LocalSet, set)) if *set == local => *last = Opcode::LocalTee,
            _ => self.list.push(Token::Local(Opcode::LocalGet, local)),
        }
    }

    /// Empty assembly leaves each input in the result that is tied to it.
    fn assembly_results(&mut self, inst: Inst) {
        let func = self.func;
        let operands = &func.inline_asm(inst).expect("it is inline assembly").operands;
        let inputs =
            operands.iter().filter(|operand| !matches!(operand.role, AsmRole::Output | AsmRole::EarlyOutput));
        for (number, result) in (0..).zip(func.results(inst)) {
            let tied = inputs.clone().position(|input| input.role == AsmRole::Tied(number));
            match tied.map(|index| func.arg(inst, index)).filter(|&arg| func.class(arg) == func.class(result))
            {
                Some(arg) => self.read(arg),
                None => self.list.push(Token::Zero(regs::class(func, result))),
            }
        }
    }

    /// Appends `inst`, whose inputs have been pushed, and puts its results in their places.
    fn finish(&mut self, inst: Inst) {
        let func = self.func;
        self.list.extend(Opcode::of(func, inst).map(|opcode| match opcode {
            Opcode::Return => Token::Plain(opcode),
            _ => Token::Inst(opcode, inst),
        }));
        for &def in func.defs(inst).iter().rev() {
            match (def.as_value().and_then(|result| self.locals.of(result)), is_stacked(def)) {
                (Some(local), true) => self.list.push(Token::Local(Opcode::LocalTee, local)),
                (Some(local), false) => self.list.push(Token::Local(Opcode::LocalSet, local)),
                (None, true) => {}
                (None, false) => self.list.push(Token::Plain(Opcode::Drop)),
            }
        }
    }

    /// Whether [`Tokens::invert`] needs no instruction.
    pub(super) fn can_invert(&self) -> bool {
        matches!(self.list.last(), Some(&Token::Inst(opcode, _)) if opcode == Opcode::I32Eqz || opcode.inverted().is_some())
    }

    /// Inverts the condition that was pushed last.
    pub(super) fn invert(&mut self) {
        match self.list.last_mut() {
            Some(Token::Inst(Opcode::I32Eqz, _)) => _ = self.list.pop(),
            Some(Token::Inst(opcode, _)) if let Some(inverted) = opcode.inverted() => *opcode = inverted,
            _ => self.list.push(Token::Plain(Opcode::I32Eqz)),
        }
    }

    /// The tree that computes the argument `value` on its edge.
    fn tree_of(&self, value: Value) -> Option<Inst> {
        self.func
            .def_inst(value)
            .filter(|&def| self.func.use_count(value) == 1 && is_stacked(self.func.defs(def)[0]))
    }

    /// The arguments of `edge` that are not in the locals of their parameters already, with those locals.
    fn pending(&self, edge: Edge) -> impl Iterator<Item = (Value, Option<u32>)> + '_ {
        let func = self.func;
        let pairs = func.edge_args(edge).iter().zip(func.params(func.edge_target(edge)));
        pairs.map(|(&arg, &param)| (arg, self.locals.of(param))).filter(move |&(arg, local)| {
            let is_copied =
                local.is_some() && local != self.locals.of(arg) && func.defined_by(arg, Op::Undef).is_none();
            is_copied || self.tree_of(arg).is_some()
        })
    }

    pub(super) fn has_copies(&self, edge: Edge) -> bool {
        self.pending(edge).next().is_some()
    }

    /// Passes the arguments of `edge`. All are pushed before any is stored, so they may swap places.
    pub(super) fn copies(&mut self, edge: Edge) {
        let mut pending: SmallVec<[_; 8]> = self.pending(edge).collect();
        // A tree may tee a value that another argument reads.
        pending.sort_by_key(|&(arg, _)| self.tree_of(arg).is_none());
        for &(arg, _) in &pending {
            match self.tree_of(arg) {
                Some(def) => self.tree(def),
                None => self.read(arg),
            }
        }
        let store = |local: Option<u32>| {
            local.map_or(Token::Plain(Opcode::Drop), |local| Token::Local(Opcode::LocalSet, local))
        };
        self.list.extend(pending.iter().rev().map(|&(_, local)| store(local)));
    }
}
