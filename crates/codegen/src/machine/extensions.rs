//! Removes extensions of values that are extended already.
//!
//! Needs and keeps: machine SSA, straight from selection.
//! Method: from each extension a bounded search goes back through parameters and whatever passes an
//! extension on. It succeeds if every instruction that it ends at gives one, or can at no cost.

use defuse_mir::{Extension, Function, Inst, Result, Value, ValueDef};
use defuse_target::{Context, Extended, Pass, PeepholeHooks};
use smallvec::SmallVec;

/// Removes needless sign and zero extensions, as the target's hooks describe them.
pub const REMOVE_EXTENSIONS: Pass =
    Pass::optional("remove-extensions", "removes extensions of values that have them", run);

/// The most values that one search looks at.
const BUDGET: usize = 48;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let (cfg, hooks) = (context.analyses.cfg(func), context.subtarget.peephole());
    for &block in cfg.order() {
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            let Some((extension, bits)) = hooks.extension_made(func, inst) else { continue };
            let narrow = func.arg(inst, 0);
            if let Some(willing) = search(func, hooks, narrow, extension, bits) {
                context.count_many("remove-extensions.sources-extended", willing.len() as u64);
                willing.into_iter().for_each(|source| hooks.extend_result(func, source, extension));
                func.replace_inst(inst, narrow);
                context.count("remove-extensions.removed");
            }
        }
    }
    Ok(())
}

/// If `start` can have `extension` of its low `bits` bits: the instructions that must be asked for it.
fn search(
    func: &Function,
    hooks: &dyn PeepholeHooks,
    start: Value,
    extension: Extension,
    bits: u32,
) -> Option<SmallVec<[Inst; 4]>> {
    let mut seen = SmallVec::<[Value; BUDGET]>::from_slice(&[start]);
    let mut willing = SmallVec::new();
    for at in 0.. {
        let Some(&value) = seen.get(at) else { break };
        let mut need = |value| {
            if !seen.contains(&value) {
                seen.push(value);
            }
            (seen.len() < BUDGET).then_some(())
        };
        match func.def(value) {
            ValueDef::Param(block) if func.predecessor_count(block) < 4 * BUDGET => {
                let index = func.params(block).iter().take(4 * BUDGET).position(|&param| param == value)?;
                func.predecessors(block).try_for_each(|edge| need(func.edge_arg(edge, index)))?;
            }
            ValueDef::Result(inst) => match hooks.is_extended(func, inst, value, extension, bits) {
                Extended::Yes => {}
                Extended::OnRequest => willing.push(inst),
                Extended::LikeInputs(mask) => (0..u8::BITS as usize)
                    .filter(|input| mask >> input & 1 != 0)
                    .try_for_each(|input| need(func.arg(inst, input)))?,
                _ => return None,
            },
            _ => return None,
        }
    }
    Some(willing)
}
