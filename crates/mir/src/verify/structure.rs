//! The rules of every phase: terminators, edges, definitions, dominance and use counts.

use cranelift_entity::EntityRef;

use super::{Check, Verifier, require};
use crate::analysis::{Cfg, DomTree};
use crate::{
    Block, Constant, EdgeKind, Effects, Function, HashMap, HashSet, Head, Inst, MemObject, Op, Phase, Result,
    SymbolKind, Value, ValueDef,
};

impl Verifier<'_> {
    pub(super) fn check_structure(&self) -> Result<()> {
        self.in_function(self.check_outline())?;
        self.each_inst(|inst| self.check_place_and_side_table(inst))?;
        self.each_block(|block| self.check_edges(block))?;
        self.each_block(|block| self.check_exceptions(block))
    }

    fn check_outline(&self) -> Check {
        let func = self.func;
        require!(func.blocks().next().is_some(), "the function has no block");
        require!(func.predecessor_count(func.entry()) == 0, "an edge leads to the entry block");
        for inst in func.all_insts().filter(|&inst| func.op(inst) == Op::Target) {
            let code = func.code(inst) as usize;
            require!(code < func.machine.insts.len(), "the machine has no instruction number {code}");
        }
        Ok(())
    }

    fn check_place_and_side_table(&self, inst: Inst) -> Check {
        let func = self.func;
        let (op, effects) = (func.op(inst), func.effects(inst));
        match func.next_inst(inst) {
            Some(_) => {
                require!(!effects.contains(Effects::TERMINATOR), "a terminator is not last in its block")
            }
            None => {
                require!(effects.contains(Effects::TERMINATOR), "the block does not end with a terminator")
            }
        }
        let has_entry = match op {
            _ if op.has_mem_info() => func.mem_info(inst).is_some(),
            _ if op == Op::Intrinsic || effects.contains(Effects::CALL) => func.call_info(inst).is_some(),
            Op::JumpTable => func.jump_table(inst).is_some(),
            Op::InlineAsm | Op::Switch => func.head(inst).aux != Head::NO_AUX,
            _ => true,
        };
        require!(has_entry, "the instruction lacks its side table entry");
        if let Some(mem) = func.mem_info(inst) {
            require!(mem.tag.0 as usize <= self.module.type_parents.len(), "the module has no such type tag");
            if let MemObject::Slot(slot) = mem.object {
                require!(func.frame.slots.is_valid(slot), "the frame has no {slot}");
            }
        }
        Ok(())
    }

    fn check_edges(&self, block: Block) -> Check {
        let func = self.func;
        let Some(terminator) = func.last_inst(block) else { return Err("the block is empty".into()) };
        let (op, count) = (func.op(terminator), func.successors(block).len());
        let count_fits = match op {
            Op::Jump => count == 1,
            Op::CheckUnwind | Op::Branch | Op::LoopEnd => count == 2,
            Op::InlineAsm => {
                func.inline_asm(terminator).is_some_and(|asm| count == 1 + usize::from(asm.labels))
            }
            Op::Switch | Op::JumpTable => count >= 1,
            _ if op == Op::Unreachable || func.effects(terminator).contains(Effects::RETURN) => count == 0,
            _ => true,
        };
        require!(count_fits, "the terminator cannot have {count} successors");
        if let Some(label) = func.block_label(block) {
            require!(
                self.module.symbol(label).kind == SymbolKind::Label,
                "the block's label is no label symbol"
            );
        }
        for edge in func.successors(block) {
            let target = func.edge_target(edge);
            require!(!func.is_block_removed(target), "an edge leads to the removed {target}");
            let (args, params) = (func.edge_args(edge).len(), func.params(target).len());
            require!(args == params, "an edge passes {args} values to the {params} parameters of {target}");
            let kind = match op {
                Op::JumpIndirect => EdgeKind::Indirect,
                Op::Target if func.edge_kind(edge) == EdgeKind::Indirect => EdgeKind::Indirect,
                Op::CheckUnwind if edge == func.successor(block, 0) => EdgeKind::Returned,
                Op::CheckUnwind => EdgeKind::Unwound,
                _ => EdgeKind::Direct,
            };
            require!(func.edge_kind(edge) == kind, "the edge to {target} must be {}", kind.name());
            let is_chance = func.probability(edge) <= 1.001;
            require!(is_chance, "the chance of the edge to {target} is above 1");
        }
        let table = func.jump_table(terminator).unwrap_or_default();
        require!(table.iter().all(|&entry| (entry as usize) < count), "the table names a missing successor");
        if op == Op::Switch {
            let mut seen = HashSet::default();
            for case in func.switch_cases(terminator) {
                require!((case.successor as usize) < count, "a case names a missing successor");
                require!(seen.insert(case.value), "the switch has two cases for {}", case.value);
            }
        }
        Ok(())
    }

    pub(super) fn check_values(&self) -> Result<()> {
        let func = self.func;
        let cfg = Cfg::new(func);
        let dominators = DomTree::new(func, &cfg);
        let mut values = Values {
            verifier: *self,
            cfg,
            dominators,
            is_defined: vec![false; func.value_count()],
            after_return: after_return(func),
            uses: vec![0; func.value_count()],
        };
        for block in func.blocks() {
            for &param in func.params(block) {
                self.in_block(block, values.define(param, ValueDef::Param(block)))?;
            }
            for inst in func.insts(block) {
                self.in_inst(inst, values.visit(block, inst))?;
            }
        }
        self.in_function(values.check_counts())
    }
}

/// The values that exist only if a caught call has returned, each with the block that it returns to.
fn after_return(func: &Function) -> HashMap<Value, Block> {
    let mut values = HashMap::default();
    for call in func.blocks().filter_map(|block| func.caught_call(block)) {
        let returned = func.edge_target(func.successor(func.block_of(call), 0));
        let insts = std::iter::successors(Some(call), |&inst| func.next_inst(inst));
        values.extend(insts.flat_map(|inst| func.results(inst)).map(|value| (value, returned)));
    }
    values
}

/// The state of a walk over all definitions and uses, in layout order.
struct Values<'a> {
    verifier: Verifier<'a>,
    cfg: Cfg,
    dominators: DomTree,
    is_defined: Vec<bool>,
    after_return: HashMap<Value, Block>,
    uses: Vec<u32>,
}

impl Values<'_> {
    fn visit(&mut self, block: Block, inst: Inst) -> Check {
        let func = self.verifier.func;
        func.args(inst).try_for_each(|value| self.read(block, value))?;
        for value in func.uses(inst).iter().filter_map(|operand| operand.as_constant()) {
            require!(func.as_constant(value).is_some(), "{value} is no constant");
            self.check_constant(value)?;
        }
        func.results(inst).try_for_each(|value| self.define(value, ValueDef::Result(inst)))?;
        if func.next_inst(inst).is_none() {
            for &arg in func.successors(block).flat_map(|edge| func.edge_args(edge)) {
                self.read(block, func.resolve(arg))?;
            }
        }
        Ok(())
    }

    fn define(&mut self, value: Value, expected: ValueDef) -> Check {
        let func = self.verifier.func;
        require!(func.phase != Phase::Allocated, "{value} remains after register allocation");
        require!(func.resolve(value) == value, "{value} has been replaced, but is still defined here");
        let is_repeat = std::mem::replace(&mut self.is_defined[value.index()], true);
        require!(!is_repeat && func.def(value) == expected, "{value} is defined twice");
        Ok(())
    }

    fn read(&mut self, block: Block, value: Value) -> Check {
        let func = self.verifier.func;
        self.uses[value.index()] += 1;
        if func.def(value) == ValueDef::Constant {
            // Once is enough, and a vector takes a while.
            return if self.uses[value.index()] == 1 { self.check_constant(value) } else { Ok(()) };
        }
        let Some(home) = func.def_block(value) else { return Err(format!("nothing defines {value}")) };
        let is_available = if home == block {
            self.is_defined[value.index()]
        } else {
            self.dominators.dominates(self.after_return.get(&value).copied().unwrap_or(home), block)
        };
        require!(
            is_available || !self.cfg.is_reachable(block),
            "the definition of {value} does not dominate this use"
        );
        Ok(())
    }

    fn check_constant(&self, value: Value) -> Check {
        let func = self.verifier.func;
        let ty = func.ty(value);
        let fits = match func.as_constant(value) {
            Some(Constant::Bits(bits)) => !ty.is_vector() && ty.bits() <= 64 && bits & !ty.mask() == 0,
            Some(Constant::Wide(words)) => {
                !ty.is_vector() && ty.bits() > 64 && words.len() == ty.bits().div_ceil(64) as usize
            }
            Some(Constant::Vector(lanes)) => {
                let lanes_fit = lanes.iter().all(|&lane| func.ty(lane) == ty.lane());
                require!(ty.is_vector() && lanes_fit, "the lanes of a constant do not fit its type {ty}");
                lanes.iter().try_for_each(|&lane| self.check_constant(lane))?;
                lanes.len() == ty.lanes() as usize
            }
            Some(Constant::Slot(slot, _)) => {
                require!(func.frame.slots.is_valid(*slot), "the frame has no {slot}");
                ty.is_int()
            }
            Some(Constant::Symbol(..)) => ty.is_int(),
            Some(Constant::Undef | Constant::Poison) => true,
            None => false,
        };
        require!(fits, "a constant does not fit its type {ty}");
        Ok(())
    }

    fn check_counts(&self) -> Check {
        for (index, &found) in self.uses.iter().enumerate() {
            let value = Value::new(index);
            let recorded = self.verifier.func.use_count(value);
            require!(recorded == found, "{value} has {found} uses, but its count says {recorded}");
        }
        Ok(())
    }
}
