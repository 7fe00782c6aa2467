//! Scalar replacement of aggregates: turns the parts of local variables into SSA values.
//!
//! Needs: generic MIR. Guarantees: no unreachable blocks.
//! Method: a slot qualifies if it is only accessed, plainly and at constant offsets. Short copies and
//! fills of it become loads and stores. Accesses that overlap form one part, which is an integer if
//! they differ in extent. A function that calls `setjmp` keeps its variables in memory.

use defuse_codegen::remove_unreachable;
use defuse_mir::entity::EntityRef;
use defuse_mir::ssa::Ssa;
use defuse_mir::{
    Constant, DebugPoint, DebugRecord, DebugValue, Function, HashMap, HashSet, Inst, MemInfo, Op, Result,
    Slot, SlotKind, Type, TypeTag, Value,
};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

use crate::alias::plain;
use crate::promote::promote;

/// Turns local variables into SSA values.
pub const SROA: Pass = Pass::optional("sroa", "turns local variables and their parts into values", run);

/// The longest copy or fill that is taken apart.
const MAX_BULK_BYTES: u64 = 64;
/// The most accesses of a slot that are consulted on where to cut a copy.
const MAX_CONSULTED: usize = 64;
/// The most lifetime markers of a slot that each of its parts takes note of.
const MAX_MARKERS: usize = 16;

#[derive(Clone, Copy)]
struct Access {
    inst: Inst,
    /// Its rank in the order of the function.
    order: u32,
    start: u64,
    ty: Type,
}

impl Access {
    fn end(&self) -> u64 {
        self.start + u64::from(self.ty.bytes())
    }
}

#[derive(Clone, Default)]
struct Uses {
    is_pinned: bool,
    accesses: Vec<Access>,
    markers: Vec<(u32, Inst)>,
    bulk: Vec<Inst>,
}

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    if !cx.optimizes(func) || func.frame.slots.is_empty() || func.frame.calls_returns_twice {
        return Ok(());
    }
    remove_unreachable(func, cx);
    let mut slots = survey(func);
    let bulk: Vec<Inst> =
        slots.iter().filter(|uses| !uses.is_pinned).flat_map(|uses| &uses.bulk).copied().collect();
    for &inst in &bulk {
        if !func.is_removed(inst) {
            split_bulk(func, cx, &slots, inst);
            cx.count("sroa.split-copies");
        }
    }
    if !bulk.is_empty() {
        slots = survey(func);
    }
    let (mut ssa, variables) = (None, take_variables(func, &slots));
    for (slot, mut uses) in (0..).map(Slot::new).zip(slots).filter(|pair| !pair.1.is_pinned) {
        let variables = variables.get(&slot).map_or(&[][..], Vec::as_slice);
        uses.accesses.sort_by_key(|access| access.start);
        let (mut rest, mut is_emptied) = (&mut uses.accesses[..], true);
        while let Some(first) = rest.first() {
            let (mut end, mut count) = (first.end(), 1);
            while let Some(next) = rest.get(count).filter(|next| next.start < end) {
                (end, count) = (end.max(next.end()), count + 1);
            }
            let part;
            (part, rest) = rest.split_at_mut(count);
            let Some((ty, mut events)) = unify(func, cx, part, end) else {
                is_emptied = false;
                continue;
            };
            events.extend(uses.markers.iter().take(MAX_MARKERS).copied());
            events.sort_by_key(|event| event.0);
            let events: SmallVec<[Inst; 16]> = events.iter().map(|event| event.1).collect();
            let is_whole = part[0].start == 0 && end == func.frame.slots[slot].size;
            for variable in variables {
                describe_stores(func, variable, (!is_whole).then_some((part[0].start, end)), &events);
            }
            promote(
                ssa.get_or_insert_with(|| Ssa::new(func, cx.analyses.dominators(func))),
                func,
                ty,
                &events,
            );
            cx.count("sroa.promoted");
        }
        if is_emptied {
            uses.markers.iter().for_each(|marker| func.remove(marker.1));
        }
    }
    Ok(())
}

/// Removes the debug records that name slots which are about to be promoted. Returns, for each slot, one
/// record of each variable that starts at it.
fn take_variables(func: &mut Function, slots: &[Uses]) -> HashMap<Slot, Vec<DebugRecord>> {
    let promoted = |record: &DebugRecord| match record.value {
        DebugValue::Constant(_, Constant::Slot(slot, offset)) if !slots[slot.index()].is_pinned => {
            Some((slot, offset))
        }
        _ => None,
    };
    let is_plain =
        |record: &DebugRecord| record.is_address && record.expression.is_empty() && record.fragment.is_none();
    let (mut variables, mut seen) = (HashMap::<Slot, Vec<DebugRecord>>::default(), HashSet::default());
    let points =
        func.blocks().take_while(|_| func.has_debug_records()).flat_map(|block| func.debug_points(block));
    for record in points.flat_map(|point| func.debug_records(point)).filter(is_plain) {
        if let Some((slot, 0)) = promoted(&record)
            && seen.insert((slot, record.variable))
        {
            variables.entry(slot).or_default().push(record);
        }
    }
    func.retain_debug_records(|_, record| match promoted(record) {
        Some((_, 0)) if is_plain(record) => false,
        Some(_) => {
            record.value = DebugValue::Unknown;
            true
        }
        None => true,
    });
    variables
}

/// Says after each store among `events` what the `bytes` of `variable`, or else all of it, now hold.
fn describe_stores(func: &mut Function, variable: &DebugRecord, bytes: Option<(u64, u64)>, events: &[Inst]) {
    let bits = |bytes: u64| u32::try_from(bytes.saturating_mul(8)).unwrap_or(u32::MAX);
    for &store in events {
        if func.op(store) == Op::Store {
            let value = DebugValue::Value(func.arg(store, 1));
            let mut record = DebugRecord::new(variable.variable, variable.location, value);
            record.fragment = bytes.map(|(start, end)| (bits(start), bits(end - start)));
            func.add_debug_record(DebugPoint::After(store), record);
        }
    }
}

fn survey(func: &Function) -> Vec<Uses> {
    let is_pinned = func.frame.slots.values().map(|slot| slot.kind != SlotKind::Local);
    let mut slots: Vec<Uses> = is_pinned.map(|is_pinned| Uses { is_pinned, ..Uses::default() }).collect();
    let pin = |slots: &mut [Uses], value: Value| {
        let lanes = match func.as_constant(value) {
            Some(Constant::Vector(lanes)) => lanes,
            _ => std::slice::from_ref(&value),
        };
        for (slot, _) in lanes.iter().filter_map(|&lane| func.as_slot(lane)) {
            slots[slot.index()].is_pinned = true;
        }
    };
    for (order, inst) in (0..).zip(func.all_insts()) {
        for (index, arg) in func.args(inst).enumerate() {
            let Some((slot, offset)) = func.as_slot(arg) else {
                pin(&mut slots, arg);
                continue;
            };
            let (uses, start, op) = (&mut slots[slot.index()], offset as u64, func.op(inst));
            let fits = |bytes: u64| start.saturating_add(bytes) <= func.frame.slots[slot].size;
            match (op, index) {
                (Op::LifetimeStart | Op::LifetimeEnd, 0) => uses.markers.push((order, inst)),
                (Op::Load | Op::Store, 0) => match plain(func, inst, op) {
                    Some(mem) if fits(mem.ty.bytes().into()) => {
                        uses.accesses.push(Access { inst, order, start, ty: mem.ty })
                    }
                    _ => uses.is_pinned = true,
                },
                (Op::MemCopy | Op::MemMove, 0 | 1) | (Op::MemSet, 0)
                    if bulk_length(func, inst).is_some_and(fits) =>
                {
                    uses.bulk.push(inst)
                }
                _ => uses.is_pinned = true,
            }
        }
    }
    for &arg in func.blocks().flat_map(|block| func.successors(block)).flat_map(|edge| func.edge_args(edge)) {
        pin(&mut slots, arg);
    }
    slots
}

/// The length of the copy or fill `inst`, if it can be taken apart.
fn bulk_length(func: &Function, inst: Inst) -> Option<u64> {
    let has_plain_source = match func.op(inst) {
        Op::MemSet => func.as_bits(func.arg(inst, 1)).is_some(),
        _ => func.source_mem_info(inst).is_simple(),
    };
    let length = func.as_bits(func.arg(inst, 2))?;
    (has_plain_source && func.mem_info(inst)?.is_simple() && length <= MAX_BULK_BYTES).then_some(length)
}

/// Replaces a copy or a fill by accesses that match the others of its slots.
fn split_bulk(func: &mut Function, cx: &Context<'_>, slots: &[Uses], inst: Inst) {
    let (Some(length), Some(&mem)) = (bulk_length(func, inst), func.mem_info(inst)) else { return };
    let [to, from] = func.first_args(inst);
    let mut types = [None::<Type>; MAX_BULK_BYTES as usize];
    for (slot, offset) in [to, from].into_iter().filter_map(|address| func.as_slot(address)) {
        for access in slots[slot.index()].accesses.iter().take(MAX_CONSULTED) {
            let start = access.start.wrapping_sub(offset as u64);
            let bytes = u64::from(access.ty.bytes());
            if start < length && start + bytes <= length && is_whole_scalar(access.ty) {
                types[start as usize].get_or_insert(access.ty);
            }
        }
    }
    let word = u64::from(cx.module.layout.pointer.bytes());
    let source = (func.op(inst) != Op::MemSet).then(|| *func.source_mem_info(inst));
    let untyped = |mem: MemInfo, ty, at| {
        let mut part = mem.part(ty, at);
        part.tag = TypeTag::ANY;
        part
    };
    let (mut at, mut parts) = (0, SmallVec::<[(u64, Value); 16]>::new());
    while at < length {
        let ty = types[at as usize].unwrap_or_else(|| {
            let next = (at + 1..length).find(|&next| types[next as usize].is_some()).unwrap_or(length);
            Type::int(8 << (next - at).min(word).ilog2().min(at.trailing_zeros()))
        });
        let value = if let Some(source) = source {
            let address = func.before(inst).offset_address(from, at as i64);
            func.before(inst).load(address, untyped(source, ty, at))
        } else {
            let byte = func.as_bits(from).unwrap_or_default() & 0xff;
            func.constant(ty, Constant::Bits((byte * (u64::MAX / 0xff)) & ty.as_int().mask()))
        };
        parts.push((at, value));
        at += u64::from(ty.bytes());
    }
    for (at, value) in parts {
        let (address, ty) = (func.before(inst).offset_address(to, at as i64), func.ty(value));
        func.before(inst).store(address, value, untyped(mem, ty, at));
    }
    func.remove(inst);
}

fn is_whole_scalar(ty: Type) -> bool {
    !ty.is_vector() && ty.bits() == 8 * ty.bytes() && ty.bits() <= 64
}

type Events = SmallVec<[(u32, Inst); 16]>;

/// Makes the accesses of `part`, which ends at `end`, all of one type. Returns it, and them by rank.
fn unify(func: &mut Function, cx: &Context<'_>, part: &[Access], end: u64) -> Option<(Type, Events)> {
    let first = part[0];
    if part.iter().all(|access| (access.start, access.ty) == (first.start, first.ty)) {
        return Some((first.ty, part.iter().map(|access| (access.order, access.inst)).collect()));
    }
    if end - first.start > 8 || !part.iter().all(|access| is_whole_scalar(access.ty)) {
        return None;
    }
    let is_whole = |access: &Access| access.start == first.start && access.end() == end;
    let as_float = part.iter().find(|access| access.ty.is_float()).filter(|_| part.iter().all(is_whole));
    let whole = as_float.map_or(Type::int(8 * (end - first.start) as u32), |access| access.ty);
    let mut events = Events::new();
    for access in part {
        let below = if cx.module.layout.big_endian { end - access.end() } else { access.start - first.start };
        let (shift, address, mem) = (8 * below as i64, func.arg(access.inst, 0), MemInfo::new(whole, 1));
        let (is_load, bits) = (func.op(access.inst) == Op::Load, access.ty.as_int());
        let mut build = func.before(access.inst);
        let cast = |build: &mut defuse_mir::Builder<'_>, value, ty| {
            if build.func.ty(value) == ty { value } else { build.compute(Op::Bitcast, ty, &[value]) }
        };
        // The new accesses live only until they are promoted, so their address does not matter.
        let old = (is_load || !is_whole(access)).then(|| build.load(address, mem));
        events.extend(old.and_then(|old| Some((access.order, build.func.def_inst(old)?))));
        if let Some(mut value) = old.filter(|_| is_load) {
            if !is_whole(access) {
                value = build.binary_imm(Op::LShr, value, shift);
                value = build.resize(value, bits, Op::ZExt);
            }
            let value = cast(&mut build, value, access.ty);
            func.replace_inst(access.inst, value);
            continue;
        }
        let mut value = build.func.arg(access.inst, 1);
        if let Some(old) = old {
            // Poison in some bytes must not spread to the others.
            let [old, new] = [old, value].map(|value| build.unary(Op::Freeze, value));
            let new = cast(&mut build, new, bits);
            let new = build.resize(new, whole, Op::ZExt);
            let new = build.binary_imm(Op::Shl, new, shift);
            let kept = build.binary_imm(Op::And, old, !(bits.mask() << shift) as i64);
            value = build.binary(Op::Or, kept, new);
        }
        let value = cast(&mut build, value, whole);
        events.push((access.order, build.store(address, value, mem)));
        func.remove(access.inst);
    }
    Some((whole, events))
}
