//! Puts variables into SSA form, one after another.
//!
//! Method: a parameter may be needed in the iterated dominance frontier of the definitions, and is
//! made only once a read reaches it, so the form is pruned without a liveness analysis.

use std::rc::Rc;

use defuse_mir::analysis::DomTree;
use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Constant, Function, Inst, Op, Type, Value};
use defuse_target::Context;
use smallvec::SmallVec;

/// For each block, the joins at which its dominance ends.
#[derive(Debug)]
pub(crate) struct Frontiers(Vec<SmallVec<[Block; 2]>>);

impl Frontiers {
    pub(crate) fn new(func: &Function, dominators: &DomTree) -> Frontiers {
        let mut frontiers = vec![SmallVec::new(); func.block_count()];
        for &join in dominators.preorder().iter().filter(|&&block| func.predecessor_count(block) > 1) {
            for edge in func.predecessors(join) {
                let mut block = func.edge_source(edge);
                while Some(block) != dominators.parent(join)
                    && let Some(parent) = dominators.parent(block)
                    && frontiers[block.index()].last() != Some(&join)
                {
                    frontiers[block.index()].push(join);
                    block = parent;
                }
            }
        }
        Frontiers(frontiers)
    }

    /// Calls `mark` for the iterated frontier of `blocks`. It tells whether a block is new.
    pub(crate) fn spread(&self, blocks: &mut Vec<Block>, mut mark: impl FnMut(Block) -> bool) {
        while let Some(block) = blocks.pop() {
            blocks.extend(self.0[block.index()].iter().filter(|&&join| mark(join)));
        }
    }
}

/// What one block knows of the variable whose number it has.
#[derive(Clone, Copy, Default)]
struct State {
    variable: u32,
    is_join: bool,
    at_start: Option<Value>,
    at_end: Option<Value>,
}

/// Serves while the control-flow graph stays as it is.
pub(crate) struct Ssa {
    dominators: Rc<DomTree>,
    frontiers: Frontiers,
    states: Vec<State>,
    variable: u32,
    ty: Type,
    /// The blocks that define the variable, until the joins have been found.
    defining: Vec<Block>,
    /// The joins whose new parameter still lacks its arguments.
    pending: Vec<Block>,
}

impl Ssa {
    pub(crate) fn new(func: &Function, cx: &mut Context<'_>) -> Ssa {
        let dominators = cx.analyses.dominators(func);
        Ssa {
            frontiers: Frontiers::new(func, &dominators),
            dominators,
            states: vec![State::default(); func.block_count()],
            variable: 0,
            ty: Type::I1,
            defining: Vec::new(),
            pending: Vec::new(),
        }
    }

    /// Starts on a variable of type `ty`. All its definitions come before the first read.
    pub(crate) fn begin(&mut self, ty: Type) {
        (self.variable, self.ty) = (self.variable + 1, ty);
        self.defining.clear();
    }

    fn state(states: &mut [State], variable: u32, block: Block) -> &mut State {
        let state = &mut states[block.index()];
        if state.variable != variable {
            *state = State { variable, ..State::default() };
        }
        state
    }

    /// Says that the variable is `value` at the end of `block`.
    pub(crate) fn define(&mut self, block: Block, value: Value) {
        if Ssa::state(&mut self.states, self.variable, block).at_end.replace(value).is_none() {
            self.defining.push(block);
        }
    }

    /// The value of the variable on entry to `block`.
    pub(crate) fn read(&mut self, func: &mut Function, block: Block) -> Value {
        if let [only] = self.defining[..]
            && only != block
            && self.dominators.dominates(only, block)
        {
            return self.at_end(func, only);
        }
        let Ssa { frontiers, states, variable, defining, .. } = self;
        frontiers.spread(defining, |join| {
            !std::mem::replace(&mut Ssa::state(states, *variable, join).is_join, true)
        });
        let value = self.at_start(func, block);
        while let Some(join) = self.pending.pop() {
            for edge in func.predecessors(join).collect::<SmallVec<[_; 8]>>() {
                let arg = self.at_end(func, func.edge_source(edge));
                func.push_edge_arg(edge, arg);
            }
        }
        value
    }

    fn at_end(&mut self, func: &mut Function, block: Block) -> Value {
        let defined = Ssa::state(&mut self.states, self.variable, block).at_end;
        defined.unwrap_or_else(|| self.at_start(func, block))
    }

    fn at_start(&mut self, func: &mut Function, mut block: Block) -> Value {
        let mut path = SmallVec::<[Block; 16]>::new();
        let value = loop {
            let state = *Ssa::state(&mut self.states, self.variable, block);
            path.push(block);
            if let Some(value) = state.at_start {
                break value;
            }
            if state.is_join {
                self.pending.push(block);
                break func.add_param(block, self.ty);
            }
            let Some(parent) = self.dominators.parent(block) else {
                break func.constant(self.ty, Constant::Undef);
            };
            if let Some(value) = Ssa::state(&mut self.states, self.variable, parent).at_end {
                break value;
            }
            block = parent;
        };
        path.iter().for_each(|block| self.states[block.index()].at_start = Some(value));
        value
    }

    /// Removes the loads and stores among `accesses`, which are all that touch one variable of type
    /// `ty`. Those of one block are together and in order. A lifetime marker makes the variable undefined.
    pub(crate) fn promote(&mut self, func: &mut Function, ty: Type, accesses: &[Inst]) {
        self.begin(ty);
        let mut exposed = SmallVec::<[Inst; 8]>::new();
        let mut current: Option<(Block, Value)> = None;
        for &inst in accesses {
            let block = func.block_of(inst);
            let value = match (func.op(inst), current.filter(|known| known.0 == block)) {
                (Op::Load, Some((_, value))) => {
                    func.replace_inst(inst, value);
                    continue;
                }
                (Op::Load, None) => {
                    exposed.push(inst);
                    continue;
                }
                (Op::Store, _) => {
                    let value = func.arg(inst, 1);
                    func.remove(inst);
                    value
                }
                _ => func.constant(ty, Constant::Undef),
            };
            current = Some((block, value));
            self.define(block, value);
        }
        for load in exposed {
            let value = self.read(func, func.block_of(load));
            func.replace_inst(load, value);
        }
    }
}
