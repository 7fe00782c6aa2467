//! What an instruction's `aux` refers to. Entries never change once an instruction has them, since
//! copies of an instruction share one; each `add_` method returns a new `aux`.

use super::{Function, Head};
use crate::{CallInfo, Effects, Handlers, InlineAsm, Inst, MemInfo, Op, UnitSet};

/// One arm of an [`Op::Switch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SwitchCase {
    /// The value that it matches, zero-extended. No two arms of a switch have the same.
    pub value: u64,
    /// The position of its edge among the block's successors.
    pub successor: u32,
}

fn add<T>(table: &mut Vec<T>, entry: T) -> u32 {
    table.push(entry);
    table.len() as u32 - 1
}

impl Function {
    /// Records a memory access.
    #[inline]
    pub fn add_mem_info(&mut self, info: MemInfo) -> u32 {
        add(&mut self.mem_infos, info)
    }

    /// The memory that `inst` accesses, if it says; for a copy, the destination.
    #[inline]
    pub fn mem_info(&self, inst: Inst) -> Option<&MemInfo> {
        let Head { op, aux, .. } = self.head(inst);
        let has_one = self.desc(inst).map_or(op.has_mem_info(), |desc| {
            desc.effects.intersects(Effects::READS | Effects::WRITES) && !desc.effects.contains(Effects::CALL)
        });
        self.mem_infos.get(aux as usize).filter(|_| has_one)
    }

    /// The memory that an [`Op::MemCopy`] or [`Op::MemMove`] reads.
    pub fn source_mem_info(&self, inst: Inst) -> &MemInfo {
        &self.mem_infos[self.head(inst).aux as usize + 1]
    }

    /// Changes the memory that `inst`, which is no copy, says it accesses.
    pub fn set_mem_info(&mut self, inst: Inst, info: MemInfo) {
        let aux = self.add_mem_info(info);
        self.set_head(inst, self.head(inst).with_aux(aux));
    }

    /// Records a call.
    pub fn add_call_info(&mut self, info: CallInfo) -> u32 {
        add(&mut self.calls, info)
    }

    /// The description of `inst`, if it is a call or an intrinsic.
    #[inline]
    pub fn call_info(&self, inst: Inst) -> Option<&CallInfo> {
        let Head { op, aux, .. } = self.head(inst);
        let is_call = self
            .desc(inst)
            .map_or(matches!(op, Op::Call | Op::Intrinsic), |desc| desc.effects.contains(Effects::CALL));
        self.calls.get(aux as usize).filter(|_| is_call)
    }

    /// Records inline assembly.
    pub fn add_inline_asm(&mut self, asm: InlineAsm) -> u32 {
        add(&mut self.asms, asm)
    }

    /// The description of `inst`, if it is inline assembly.
    #[inline]
    pub fn inline_asm(&self, inst: Inst) -> Option<&InlineAsm> {
        (self.op(inst) == Op::InlineAsm).then(|| &self.asms[self.head(inst).aux as usize])
    }

    /// Whether the function has, or has had, inline assembly that is not empty.
    pub fn has_assembly_text(&self) -> bool {
        self.asms.iter().any(|asm| !asm.template.is_empty())
    }

    /// The register units that `inst` overwrites besides its results, after it has read its inputs.
    /// Inline assembly may do so before.
    #[inline]
    pub fn clobbers(&self, inst: Inst) -> Option<&UnitSet> {
        if self.head(inst).aux == Head::NO_AUX {
            return None;
        }
        self.call_info(inst).map(|call| &call.clobbers).or_else(|| Some(&self.inline_asm(inst)?.clobbers))
    }

    /// Records what a call's exceptions are caught for.
    pub fn add_handlers(&mut self, handlers: Handlers) -> u32 {
        add(&mut self.handlers, handlers)
    }

    /// The handlers of `inst`, if it is an [`Op::CheckUnwind`].
    pub fn handlers(&self, inst: Inst) -> Option<&Handlers> {
        let Head { op, aux, .. } = self.head(inst);
        self.handlers.get(aux as usize).filter(|_| op == Op::CheckUnwind)
    }

    /// Records the arms of a switch.
    pub fn add_switch_cases(&mut self, cases: Vec<SwitchCase>) -> u32 {
        add(&mut self.switches, cases)
    }

    /// The arms of the [`Op::Switch`] `inst`, in any order.
    pub fn switch_cases(&self, inst: Inst) -> &[SwitchCase] {
        &self.switches[self.head(inst).aux as usize]
    }

    /// Records a jump table: for each index, the position of an edge among the block's successors.
    pub fn add_jump_table(&mut self, successors: Vec<u32>) -> u32 {
        add(&mut self.jump_tables, successors)
    }

    /// The table of `inst`, if it is an [`Op::JumpTable`] or a target's terminator that kept one's `aux`.
    pub fn jump_table(&self, inst: Inst) -> Option<&[u32]> {
        let Head { op, aux, .. } = self.head(inst);
        let has_one = self.desc(inst).map_or(op == Op::JumpTable, |desc| desc.effects == Effects::TERMINATOR);
        self.jump_tables.get(aux as usize).filter(|_| has_one).map(Vec::as_slice)
    }
}
