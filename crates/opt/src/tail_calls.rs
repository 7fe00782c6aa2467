//! Marks the calls that may become tail calls.
//!
//! Needs: generic MIR. Keeps: everything else. A function qualifies if no address in its frame escapes.

use defuse_mir::{CallFlags, Function, Inst, Op, ParamRole, Result, Signature};
use defuse_target::{Context, Pass};

use crate::alias::{Aliases, Object};

/// Marks the last call of a block if its callee cannot use the caller's frame.
pub const MARK_TAIL_CALLS: Pass =
    Pass::optional("mark-tail-calls", "marks calls that need nothing of the frame", run);

fn has_copies(signature: &Signature) -> bool {
    signature.params.iter().any(|param| matches!(param.role, ParamRole::ByValue(_)))
}

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    let shows_frame = |inst| matches!(func.op(inst), Op::Alloca | Op::FrameAddress | Op::VaStart);
    if !cx.optimizes(func) || has_copies(&func.signature) || func.all_insts().any(shows_frame) {
        return Ok(());
    }
    let aliases = Aliases::new(func, cx.module);
    if func.frame.calls_returns_twice
        || !func.frame.slots.keys().all(|slot| aliases.is_private(Object::Slot(slot)))
    {
        return Ok(());
    }
    let last = |block| func.insts_rev(block).skip(1).find(|&inst| func.op(inst) != Op::LifetimeEnd);
    for inst in func
        .blocks()
        .filter_map(last)
        .filter(|&inst| func.op(inst) == Op::Call && !func.is_caught(inst))
        .collect::<Vec<Inst>>()
    {
        let Some(mut call) = func.call_info(inst).filter(|call| !has_copies(&call.signature)).cloned() else {
            continue;
        };
        call.flags |= CallFlags::TAIL;
        let aux = func.add_call_info(call);
        func.set_head(inst, func.head(inst).with_aux(aux));
        cx.count("mark-tail-calls.calls");
    }
    Ok(())
}
