//! Building a function from variables that may be assigned many times, as front ends have them.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::analysis::{Cfg, DomTree};
use crate::ssa::Ssa;
use crate::{Block, Builder, Function, HashMap, Origin, Position, Signature, Symbol, Type, Value};

/// A variable of a [`FunctionBuilder`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);
entity_impl!(Variable, "variable");

#[derive(Debug)]
struct VariableData {
    ty: Type,
    /// The assignments, in the order in which they were made.
    assignments: Vec<(Block, Value)>,
    /// What stands for its value at the top of a block, until the graph is known.
    placeholders: Vec<(Block, Value)>,
}

/// Builds a generic function, and puts its variables into SSA form.
///
/// Blocks may be filled in any order, and none needs sealing: the parameters that variables need are added by
/// [`FunctionBuilder::finish`]. A variable that is read before it is set is undefined.
///
/// ```
/// use defuse_mir::{DataLayout, FunctionBuilder, IntCond, Module, Op, Signature, Type};
///
/// let mut module = Module::new(DataLayout::new(32, false));
/// let signature = Signature::new(&[Type::I32], &[Type::I32]);
/// let mut body = FunctionBuilder::new(module.define_function("halve_to_odd", &signature)?, signature);
/// let (number, [test, step, done]) = (body.variable(Type::I32), [(); 3].map(|()| body.add_block()));
/// body.set(number, body.param(0));
/// body.ins().jump(test, &[]);
///
/// body.switch_to(test);
/// let value = body.get(number);
/// let low_bit = body.ins().binary_imm(Op::And, value, 1);
/// let is_even = body.ins().icmp_imm(IntCond::Eq, low_bit, 0);
/// body.ins().branch(is_even, (step, &[]), (done, &[]));
///
/// body.switch_to(step);
/// let half = body.ins().binary_imm(Op::LShr, value, 1);
/// body.set(number, half);
/// body.ins().jump(test, &[]);
///
/// body.switch_to(done);
/// body.ins().ret(&[value]);
///
/// let func = body.finish();
/// defuse_mir::verify(&module, &func)?;
/// assert_eq!(func.params(test).len(), 1);
/// # Ok::<(), defuse_mir::Error>(())
/// ```
#[derive(Debug)]
pub struct FunctionBuilder {
    /// The function so far, for its constants, slots and attributes.
    pub func: Function,
    /// The place in the source that new instructions get, and with them errors.
    pub origin: Origin,
    block: Block,
    variables: PrimaryMap<Variable, VariableData>,
    current: HashMap<(Variable, Block), Value>,
}

impl FunctionBuilder {
    /// Starts on the body of `symbol`, in its entry block.
    pub fn new(symbol: Symbol, signature: Signature) -> FunctionBuilder {
        let mut func = Function::new(symbol, signature);
        let block = func.add_block();
        for index in 0..func.signature.params.len() {
            func.add_param(block, func.signature.params[index].ty);
        }
        let (origin, variables, current) = Default::default();
        FunctionBuilder { func, origin, block, variables, current }
    }

    /// The function's argument number `index`.
    pub fn param(&self, index: usize) -> Value {
        self.func.params(self.func.entry())[index]
    }

    /// Adds an empty block.
    pub fn add_block(&mut self) -> Block {
        self.func.add_block()
    }

    /// Goes on at the end of `block`.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
    }

    /// Adds instructions to the current block.
    pub fn ins(&mut self) -> Builder<'_> {
        Builder::new(&mut self.func, Position::End(self.block), self.origin)
    }

    /// A new variable of type `ty`.
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.variables.push(VariableData { ty, assignments: Vec::new(), placeholders: Vec::new() })
    }

    /// Assigns `value` to `variable`.
    ///
    /// # Panics
    /// If their types differ.
    pub fn set(&mut self, variable: Variable, value: Value) {
        let data = &mut self.variables[variable];
        assert_eq!(self.func.ty(value), data.ty, "{value} does not have the type of {variable}");
        data.assignments.push((self.block, value));
        self.current.insert((variable, self.block), value);
    }

    /// The value that `variable` has here.
    pub fn get(&mut self, variable: Variable) -> Value {
        *self.current.entry((variable, self.block)).or_insert_with(|| {
            let data = &mut self.variables[variable];
            let placeholder = self.func.new_value(data.ty);
            data.placeholders.push((self.block, placeholder));
            placeholder
        })
    }

    /// The function, without the blocks that nothing leads to. [`verify`](crate::verify()) tells whether it is
    /// well formed.
    pub fn finish(self) -> Function {
        let mut func = self.func;
        let cfg = Cfg::new(&func);
        for block in func.blocks().filter(|&block| !cfg.is_reachable(block)).collect::<Vec<_>>() {
            func.remove_block(block);
        }
        let mut ssa = Ssa::new(&func, Rc::new(DomTree::new(&func, &cfg)));
        for data in self.variables.values() {
            let is_reached = |entry: &&(Block, Value)| cfg.is_reachable(entry.0);
            ssa.begin(data.ty);
            data.assignments.iter().filter(is_reached).for_each(|&(block, value)| ssa.define(block, value));
            for &(block, placeholder) in data.placeholders.iter().filter(is_reached) {
                let value = ssa.read(&mut func, block);
                func.replace_value(placeholder, value);
            }
        }
        func.flush_replacements();
        func
    }
}
