//! Keeps the accumulator of matrix instructions in one tuple from block to block.
//!
//! Needs and keeps: machine SSA.
//! Legalising passes a vector lane by lane, and each turn of a loop would copy the lanes into a tuple
//! and out again. Here the parameters that get all parts of such a tuple become one.

use defuse_mir::{Block, Function, HashSet, Inst, Op, Operand, Result, Value};
use defuse_target::{Context, Pass};

use crate::insts::{Encoding, Opcode};
use crate::regs::is_vector;

pub(crate) const KEEP_TUPLES: Pass =
    Pass::optional("amdgpu-keep-tuples", "passes accumulators between blocks as whole tuples", run);

/// Each round carries a tuple over one more backward edge.
const ROUNDS: usize = 4;

/// The tuple whose parts `values` start with, and how many those are.
fn whole_of(func: &Function, values: &[Value]) -> Option<(Value, usize)> {
    let split = func.defined_by(*values.first()?, Op::Split)?;
    let count = func.defs(split).len();
    func.results(split)
        .eq(values.get(..count)?.iter().map(|&value| func.resolve(value)))
        .then(|| (func.arg(split, 0), count))
}

/// Gives `block` one parameter like `model` in place of the `count` from `index` on, and returns it.
fn fuse(func: &mut Function, block: Block, index: usize, count: usize, model: Value) -> Value {
    let class = func.class(model).expect("it is selected");
    for edge in func.predecessors(block).collect::<Vec<_>>() {
        let mut args = func.edge_args(edge).to_vec();
        let whole = whole_of(func, &args[index..]).filter(|found| found.1 == count).map(|found| found.0);
        let whole = whole.filter(|&whole| func.class(whole) == Some(class)).unwrap_or_else(|| {
            let (joined, end) = (func.new_reg_value(class), func.terminator(func.edge_source(edge)));
            let parts: Vec<Operand> = args[index..][..count].iter().map(|&part| part.into()).collect();
            func.before(end).emit(Op::Join, &[joined.into()], &parts);
            joined
        });
        args.splice(index..index + count, [whole]);
        func.set_edge_args(edge, &args);
    }
    let (mut params, whole) = (func.take_params(block), func.new_reg_value(class));
    let parts: Vec<Operand> = params.splice(index..index + count, [whole]).map(Operand::value).collect();
    params.into_iter().for_each(|param| func.attach_param(block, param));
    func.before(func.first_inst(block).expect("a block has a terminator")).emit(
        Op::Split,
        &parts,
        &[whole.into()],
    );
    whole
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let is_matrix =
        |&inst: &Inst| Opcode::of(func, inst).is_some_and(|opcode| opcode.encoding() == Encoding::Mfma);
    let mut tuples: HashSet<Value> =
        func.all_insts().filter(is_matrix).map(|inst| func.result(inst)).collect();
    if tuples.is_empty() {
        return Ok(());
    }
    for block in func.blocks().collect::<Vec<_>>().repeat(ROUNDS) {
        let mut index = 0;
        while index < func.params(block).len() {
            let mut arriving =
                func.predecessors(block).filter_map(|edge| whole_of(func, &func.edge_args(edge)[index..]));
            let are_vectors = |count| {
                func.params(block)[index..][..count].iter().all(|&param| is_vector(func, param.into()))
            };
            let found = arriving.find(|&(whole, count)| tuples.contains(&whole) && are_vectors(count));
            drop(arriving);
            if let Some((model, count)) = found {
                tuples.insert(fuse(func, block, index, count, model));
                context.count("amdgpu-keep-tuples.fused");
            }
            index += 1;
        }
    }
    let of_kind =
        |func: &Function, op| func.all_insts().filter(|&inst| func.op(inst) == op).collect::<Vec<_>>();
    for join in of_kind(func, Op::Join) {
        let (parts, joined): (Vec<Value>, _) = (func.args(join).collect(), func.result(join));
        if let Some((whole, count)) = whole_of(func, &parts)
            && count == parts.len()
            && func.class(whole) == func.class(joined)
        {
            func.remove(join);
            func.replace_value(joined, whole);
        }
    }
    for split in of_kind(func, Op::Split) {
        if func.is_dead(split) {
            func.remove(split);
        }
    }
    Ok(())
}
