//! The rules for caught calls and landing pads.

use super::{Check, Verifier, require};
use crate::{Block, CallFlags, Clause, EdgeKind, Effects, Inst, Op, Phase};

impl Verifier<'_> {
    pub(super) fn check_exceptions(&self, block: Block) -> Check {
        let func = self.func;
        let terminator = func.terminator(block);
        let calls = func.insts(block).filter(|&inst| func.is_caught(inst)).count();
        require!(
            calls == usize::from(func.op(terminator) == Op::CheckUnwind),
            "a block ends with `checkunwind` if and only if it has one caught call"
        );
        if let Some(call) = func.caught_call(block) {
            self.check_caught_call(call, terminator)?;
        }
        // Once registers are assigned, calls may share a landing pad that has no code.
        if func.phase == Phase::Allocated {
            return Ok(());
        }
        let kinds = || func.predecessors(block).map(|edge| func.edge_kind(edge));
        require!(
            kinds().all(|kind| matches!(kind, EdgeKind::Direct | EdgeKind::Indirect))
                || func.predecessor_count(block) == 1 && func.params(block).is_empty(),
            "a successor of `checkunwind` has another predecessor, or parameters"
        );
        let pads = func.insts(block).filter(|&inst| func.op(inst) == Op::LandingPad).count();
        require!(
            pads == kinds().filter(|&kind| kind == EdgeKind::Unwound).count()
                || func.predecessor_count(block) == 0 && block != func.entry(),
            "a block has one `landingpad` if and only if an exception leads to it"
        );
        require!(
            pads == 0
                || func.phase < Phase::Selected
                || func.first_inst(block).is_some_and(|first| func.op(first) == Op::LandingPad),
            "`landingpad` is not first in its block"
        );
        Ok(())
    }

    fn check_caught_call(&self, call: Inst, terminator: Inst) -> Check {
        let func = self.func;
        let (Some(personality), Some(handlers)) = (&func.personality, func.handlers(terminator)) else {
            return Err("`checkunwind` needs handlers, and a function with a personality".into());
        };
        let is_type = |&number: &u32| (1..=personality.types.len()).contains(&(number as usize));
        let is_known = |clause: &Clause| match clause {
            Clause::Catch(ty) => is_type(ty),
            Clause::Filter(types) => types.iter().all(is_type),
        };
        require!(handlers.clauses.iter().all(is_known), "a clause names a type that the function lacks");
        let unfit = CallFlags::NO_UNWIND | CallFlags::MUST_TAIL;
        require!(
            func.effects(call).contains(Effects::CALL)
                && func.call_info(call).is_some_and(|info| !info.flags.intersects(unfit)),
            "only a call that may unwind, and is no tail call, can be caught"
        );
        require!(
            func.phase < Phase::Selected || func.next_inst(call) == Some(terminator),
            "something lies between a caught call and its `checkunwind`"
        );
        Ok(())
    }
}
