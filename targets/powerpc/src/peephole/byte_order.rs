//! Byte-reversed loads and stores, and the exchanges of halves around POWER8's vector accesses.

use defuse_codegen::select::build;
use defuse_mir::{Flags, Function, Inst, Operand, Value};

use super::{definition, private_definition, replace};
use crate::insts::Opcode::{self, *};
use crate::insts::{Indexing, immediate};
use crate::regs::R0;

/// How many lane-by-lane operations may lie between two exchanges that cancel.
const MAX_DEPTH: u32 = 4;

/// The address of `access` as two registers, made before `place`, if that takes at most an addition.
fn indexed_address(func: &mut Function, access: Inst, place: Inst) -> Option<[Operand; 2]> {
    let opcode = Opcode::of(func, access)?;
    let indexing = opcode
        .access()
        .map(|access| access.1)
        .filter(|own| matches!(own, Indexing::Offset | Indexing::Register))?;
    let [base, last] = [0, 1].map(|index| func.input(access, opcode.address_input() + index));
    if indexing == Indexing::Register {
        return Some([base, last]);
    }
    let (base, offset) = (base.as_value()?, last.as_imm()?);
    if offset == 0 {
        return Some([R0.into(), base.into()]);
    }
    let sum = build(&mut func.before(place), Addi.into(), &[base.into(), last]);
    Some([R0.into(), func.result(sum).into()])
}

/// Makes the byte swap `user` of what `load` reads a reversed load.
pub(super) fn reverse_load(func: &mut Function, user: Inst, load: Inst) -> Option<()> {
    let is_word = matches!(Opcode::of(func, user)?, SwapWord | Brw);
    let reversed = match (Opcode::of(func, load)?.plain(), is_word) {
        (Lhz, true) => Lhbrx,
        (Lwz, true) => Lwbrx,
        (Ld, false) => Ldbrx,
        _ => return None,
    };
    let address = indexed_address(func, load, user)?;
    let (head, result) =
        (func.head(load).with_code(reversed as u16).with_flags(Flags::empty()), func.result(user));
    if reversed == Lhbrx {
        let half = build(&mut func.before(user), head, &address);
        func.rewrite(
            user,
            Rlwinm,
            &[result.into()],
            &[func.result(half).into(), 16.into(), 0.into(), 15.into()],
        );
    } else {
        func.rewrite(user, head, &[result.into()], &address);
    }
    Some(())
}

fn is_rotation(func: &Function, inst: Inst, fields: [i32; 3]) -> bool {
    Opcode::of(func, inst) == Some(Rlwinm) && [1, 2, 3].map(|index| immediate(func, inst, index)) == fields
}

/// Removes the shift down of a reversed half that [`reverse_load`] has shifted up.
pub(super) fn narrow_reversed_load(func: &mut Function, inst: Inst) -> Option<&'static str> {
    let (raise, _) = definition(func, func.input(inst, 0).as_value()?)
        .filter(|_| is_rotation(func, inst, [16, 16, 31]))?;
    let half = is_rotation(func, raise, [16, 0, 15]).then(|| func.arg(raise, 0))?;
    (definition(func, half)?.1 == Lhbrx && func.defs(inst).len() == 1).then(|| {
        func.replace_inst(inst, half);
        "peephole.shifts-cancelled"
    })
}

/// Makes a store of a byte swap a reversed store.
pub(super) fn reverse_store(func: &mut Function, store: Inst, opcode: Opcode) -> Option<&'static str> {
    let mut swap = private_definition(func, store, 0)?;
    if opcode.plain() == Sth {
        swap = is_rotation(func, swap.0, [16, 16, 31]).then(|| private_definition(func, swap.0, 0))??;
    }
    let reversed = match (opcode.plain(), swap.1) {
        (Sth, SwapWord | Brw) => Sthbrx,
        (Stw, SwapWord | Brw) => Stwbrx,
        (Std, SwapDouble | Brd) => Stdbrx,
        _ => return None,
    };
    let [base, index] = indexed_address(func, store, store)?;
    replace(func, store, func.head(store).with_code(reversed as u16), &[func.input(swap.0, 0), base, index]);
    Some("peephole.stores-reversed")
}

/// The vector whose halves `inst` exchanges.
fn swapped(func: &Function, inst: Inst) -> Option<Value> {
    (Opcode::of(func, inst)? == Xxpermdi
        && func.arg(inst, 0) == func.arg(inst, 1)
        && immediate(func, inst, 2) == 2)
        .then(|| func.arg(inst, 0))
}

fn is_splat(func: &Function, inst: Inst, opcode: Opcode) -> bool {
    let is_pair = || func.arg(inst, 0) == func.arg(inst, 1);
    matches!(opcode, Vspltb | Vsplth | Vspltw | Vspltisb | Vspltish | Vspltisw | Xxspltib | Mtvsrws)
        || opcode == JoinDoubles && is_pair()
        || opcode == Xxpermdi && is_pair() && matches!(immediate(func, inst, 2), 0 | 3)
}

/// Whether `value` with its halves exchanged, for one user, takes no instruction.
fn swaps_freely(func: &Function, value: Value, depth: u32) -> bool {
    definition(func, value).is_some_and(|(inst, opcode)| {
        let is_lanewise = [Vand..=Vsubsws, Vmladduhm..=Vmulld, Xvaddsp..=Xvcvuxddp]
            .iter()
            .any(|rows| (*rows.start() as u16..=*rows.end() as u16).contains(&(opcode as u16)));
        swapped(func, inst).is_some()
            || is_splat(func, inst, opcode)
            || is_lanewise
                && depth > 0
                && func.use_count(value) == 1
                && func.args(inst).all(|arg| swaps_freely(func, arg, depth - 1))
    })
}

/// Does what [`swaps_freely`] has found possible.
fn swap(func: &mut Function, value: Value) -> Value {
    let (inst, opcode) = definition(func, value).expect("it swaps freely");
    if let Some(inner) = swapped(func, inst) {
        return inner;
    }
    for index in (0..func.uses(inst).len()).filter(|_| !is_splat(func, inst, opcode)).collect::<Vec<_>>() {
        let old = func.arg(inst, index);
        let new = swap(func, old);
        func.set_arg(inst, index, new);
        func.def_inst(old).filter(|&def| func.is_dead(def)).into_iter().for_each(|def| func.remove(def));
    }
    value
}

/// Removes an exchange of halves by leaving out those that its input was computed from.
pub(super) fn cancel_swaps(func: &mut Function, inst: Inst) -> Option<&'static str> {
    let vector = swapped(func, inst)?;
    // The exchange reads its input twice; counted once, the input can be changed if it has no other user.
    let result = func.defs(inst)[0];
    func.rewrite(inst, defuse_mir::Op::Copy, &[result], &[vector.into()]);
    if !swaps_freely(func, vector, MAX_DEPTH) {
        func.rewrite(inst, Xxpermdi, &[result], &[vector.into(), vector.into(), 2.into()]);
        return None;
    }
    let plain = swap(func, vector);
    func.replace_inst(inst, plain);
    Some("peephole.swaps-cancelled")
}
