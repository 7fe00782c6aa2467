//! Moves vectors of bytes and halves through memory a word at a time, where the legaliser would make
//! an access of each lane, and gives variable lane numbers 32 bits.
//!
//! Needs and keeps: generic MIR.

use defuse_mir::{Builder, Function, HashMap, Inst, MemInfo, Op, Result, Type, Value};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

pub(crate) const PACK_LANES: Pass =
    Pass::optional("amdgpu-pack-lanes", "loads and stores narrow lanes by words", run);

type Words = SmallVec<[Value; 8]>;

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    // The words that each rewritten load brought, which a store of the same vector takes as they are.
    let mut loaded = HashMap::<Value, Words>::default();
    let is_wanted = |&inst: &Inst| match func.op(inst) {
        Op::Load | Op::Store => func.mem_info(inst).is_some_and(has_narrow_lanes),
        Op::ExtractLane | Op::InsertLane => func
            .args(inst)
            .next_back()
            .is_some_and(|index| func.ty(index).bits() > 32 && func.as_constant(index).is_none()),
        _ => false,
    };
    for inst in func.all_insts().filter(is_wanted).collect::<Vec<_>>() {
        let (op, last) = (func.op(inst), func.uses(inst).len() - 1);
        let Some(&mem) = func.mem_info(inst) else {
            let index = func.arg(inst, last);
            let index = func.before(inst).compute(Op::Trunc, Type::I32, &[index]);
            func.set_arg(inst, last, index);
            continue;
        };
        let (address, value) = (func.arg(inst, 0), func.arg(inst, last));
        let word = Type::int(mem.ty.bits().min(32));
        let at = &mut func.before(inst);
        let offsets = (0..mem.ty.bytes()).step_by(4);
        if op == Op::Load {
            let words: Words = offsets
                .map(|offset| {
                    let address = at.offset_address(address, offset.into());
                    at.load(address, mem.part(word, offset.into()))
                })
                .collect();
            let vector = unpack(at, &words, mem.ty);
            func.replace_inst(inst, vector);
            loaded.insert(vector, words);
        } else {
            let words = loaded.get(&value).cloned().unwrap_or_else(|| pack(at, value, word));
            for (offset, value) in offsets.zip(words) {
                let address = at.offset_address(address, offset.into());
                at.store(address, value, mem.part(word, offset.into()));
            }
            func.remove(inst);
        }
        context.count("amdgpu-pack-lanes.accesses");
    }
    Ok(())
}

fn has_narrow_lanes(mem: &MemInfo) -> bool {
    let is_whole = mem.ty.bits() == 16 || mem.ty.bits().is_multiple_of(32);
    mem.ty.is_vector() && matches!(mem.ty.lane(), Type::I8 | Type::I16) && is_whole && mem.is_simple()
}

fn unpack(at: &mut Builder<'_>, words: &[Value], ty: Type) -> Value {
    let starts = (0..ty.bits()).step_by(ty.lane_bits() as usize);
    let lanes: Vec<Value> = starts
        .map(|start| {
            let word = words[start as usize / 32];
            let lowered =
                if start % 32 == 0 { word } else { at.binary_imm(Op::LShr, word, (start % 32).into()) };
            at.resize(lowered, ty.lane(), Op::ZExt)
        })
        .collect();
    at.compute(Op::BuildVector, ty, &lanes)
}

fn pack(at: &mut Builder<'_>, vector: Value, word: Type) -> Words {
    let (ty, mut words) = (at.func.ty(vector), Words::new());
    for index in 0..ty.lanes() {
        let position = at.func.int(Type::I32, index.into());
        let lane = at.compute(Op::ExtractLane, ty.lane(), &[vector, position]);
        let lane = at.resize(lane, word, Op::ZExt);
        match (index * ty.lane_bits() % 32, words.last_mut()) {
            (shift @ 1.., Some(last)) => {
                let raised = at.binary_imm(Op::Shl, lane, shift.into());
                *last = at.binary(Op::Or, *last, raised);
            }
            _ => words.push(lane),
        }
    }
    words
}
