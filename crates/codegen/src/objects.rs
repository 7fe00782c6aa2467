//! Records which object an access lies in, where that shows only by way of a block parameter or an argument.
//!
//! Needs and keeps: legal MIR whose address arithmetic is as the front end wrote it.
//! Later passes can then tell the streams of a loop apart, and see what `noalias` promises.

use defuse_mir::{Constant, Flags, Function, Inst, MemObject, Op, Result, Value, ValueDef};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

/// Traces addresses to their objects.
pub const NOTE_OBJECTS: Pass =
    Pass::optional("note-objects", "traces the addresses in loops to their objects", run);

/// How many values are followed from one address.
const MAX_STEPS: usize = 24;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let has_promise = func.signature.params.iter().any(|param| param.no_alias);
    let is_worthwhile =
        |&block: &_| has_promise || func.successor_blocks(block).take(2).any(|next| next == block);
    let is_access =
        |&inst: &Inst| matches!(func.op(inst), Op::Load | Op::LoadZExt | Op::LoadSExt | Op::Store);
    let accesses: Vec<Inst> =
        func.blocks().filter(is_worthwhile).flat_map(|it| func.insts(it)).filter(is_access).collect();
    for inst in accesses {
        if let Some(mut mem) = func.mem_info(inst).copied().filter(|mem| mem.object == MemObject::Unknown)
            && let Some(object) = object_of(func, func.arg(inst, 0), has_promise)
        {
            (mem.object, mem.offset) = (object, None);
            func.set_mem_info(inst, mem);
            context.count("note-objects.found");
        }
    }
    Ok(())
}

/// The one object that every way to `address` starts from.
fn object_of(func: &Function, address: Value, takes_arguments: bool) -> Option<MemObject> {
    let mut seen = SmallVec::<[Value; MAX_STEPS]>::from_slice(&[address]);
    let (mut found, mut next) = (None, 0);
    while let Some(&value) = seen.get(next) {
        next += 1;
        let mut follow = |source: Value| {
            seen.extend((!seen.contains(&source)).then_some(source));
            (seen.len() < MAX_STEPS).then_some(())
        };
        let object = match (func.def(value), func.as_constant(value)) {
            (_, Some(&Constant::Symbol(symbol, _))) => MemObject::Symbol(symbol),
            (_, Some(&Constant::Slot(slot, _))) => MemObject::Slot(slot),
            (ValueDef::Result(sum), _)
                if func.op(sum) == Op::Add && func.flags(sum).contains(Flags::BASED) =>
            {
                follow(func.arg(sum, 0))?;
                continue;
            }
            (ValueDef::Param(block), _) => {
                let index = func.params(block).iter().take(256).position(|&param| param == value)?;
                if block != func.entry() {
                    let mut edges = func.predecessors(block).enumerate();
                    edges.try_for_each(|(count, edge)| {
                        follow(func.edge_arg(edge, index)).filter(|()| count < MAX_STEPS)
                    })?;
                    continue;
                }
                let is_exclusive = func.signature.params.get(index).filter(|_| takes_arguments)?.no_alias;
                MemObject::Argument { number: index as u8, is_exclusive }
            }
            _ => return None,
        };
        (*found.get_or_insert(object) == object).then_some(())?;
    }
    found
}
