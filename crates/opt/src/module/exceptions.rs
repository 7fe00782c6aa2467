//! What inlining does about exceptions.

use defuse_mir::{Block, CallFlags, Function, Handlers, Inst, Op};

use crate::copy::Values;

/// Gives `func` a personality that serves a copy of `callee` too, and says whether there is one. The
/// numbers of types are constants in the code, so the two must agree on all that they share.
pub(super) fn share_personality(func: &mut Function, callee: &Function) -> bool {
    let Some(theirs) = &callee.personality else { return true };
    let ours = func.personality.get_or_insert_with(|| theirs.clone());
    let agree = ours.routine == theirs.routine && ours.types.iter().zip(&theirs.types).all(|(a, b)| a == b);
    if agree && ours.types.len() < theirs.types.len() {
        ours.types.clone_from(&theirs.types);
    }
    agree
}

/// Where the exceptions of a caught call went.
pub(super) struct Landing {
    /// It takes the exception's address and selector.
    block: Block,
    handlers: Handlers,
}

impl Landing {
    /// Makes the caught `call` an ordinary one, and its landing pad an ordinary block.
    pub(super) fn detach(func: &mut Function, call: Inst) -> Landing {
        let source = func.block_of(call);
        let handlers = func.handlers(func.terminator(source)).expect("the call is caught").clone();
        let block = func.edge_target(func.successor(source, 1));
        func.stop_catching(call);
        let pad =
            func.insts(block).find(|&inst| func.op(inst) == Op::LandingPad).expect("it is a landing pad");
        let caught: Values = func.results(pad).collect();
        func.remove(pad);
        caught.into_iter().for_each(|value| func.attach_param(block, value));
        Landing { block, handlers }
    }

    /// Leads here the exceptions that would leave `body`, the copy of the callee.
    pub(super) fn enclose(&self, func: &mut Function, body: &[Block]) {
        let outer = func.add_handlers(self.handlers.clone());
        for &block in body {
            let terminator = func.terminator(block);
            if let Some(inner) = func.handlers(terminator) {
                let mut both = inner.clone();
                both.clauses.extend_from_slice(&self.handlers.clauses);
                both.is_cleanup |= self.handlers.is_cleanup;
                let aux = func.add_handlers(both);
                func.set_head(terminator, func.head(terminator).with_aux(aux));
            }
            // Splitting a block costs what follows the split, so the last call comes first.
            let mut next = Some(terminator);
            while let Some(inst) = next {
                next = func.prev_inst(inst);
                let is_uncaught = func.op(inst) == Op::Call
                    && func
                        .call_info(inst)
                        .is_some_and(|call| !call.flags.intersects(CallFlags::NO_UNWIND | CallFlags::CAUGHT));
                if !is_uncaught && func.op(inst) != Op::Resume {
                    continue;
                }
                let rest = func.split_block_before(func.next_inst(inst).expect("it is no terminator"));
                if is_uncaught {
                    func.catch_call(block, rest, self.block, outer);
                } else {
                    let caught: Values = func.args(inst).collect();
                    func.rewrite_args(inst, Op::Jump, &[]);
                    func.add_successor(block, self.block, &caught);
                }
            }
        }
    }
}
