//! Whether two memory accesses can touch the same byte, as far as each one shows by itself.
//!
//! The answer is for one iteration of any loop around them: across a back edge, the same value may
//! be two addresses.

use crate::{
    Constant, Definition, Flags, Function, Inst, MemFlags, MemInfo, MemObject, Module, Op, SlotKind, TypeTag,
    Value,
};

/// How many additions are followed from an address to its base, and parents from a type tag.
const MAX_STEPS: usize = 16;

/// The bytes that one load or store touches.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Location {
    /// What the instruction says of the access.
    pub mem: MemInfo,
    /// A value, and the access's distance from it.
    pub base: Option<(Value, i64)>,
}

impl Location {
    /// The location of `inst`, unless it may touch any number of bytes. For a machine instruction, only
    /// its target can fill in [`Location::base`].
    pub fn of(func: &Function, inst: Inst) -> Option<Location> {
        let mut mem = *func.mem_info(inst)?;
        match func.op(inst) {
            Op::Target => return Some(Location { mem, base: None }),
            Op::Fence | Op::MemCopy | Op::MemMove | Op::MemSet => return None,
            _ => {}
        }
        let (mut address, mut is_exact) = (func.arg(inst, 0), true);
        let mut base = (address, 0i64);
        for _ in 0..MAX_STEPS {
            let Some(add) =
                func.defined_by(address, Op::Add).filter(|&add| func.flags(add).contains(Flags::BASED))
            else {
                break;
            };
            address = func.arg(add, 0);
            match func.as_signed(func.arg(add, 1)).filter(|_| is_exact) {
                Some(offset) => {
                    base = (address, func.ty(address).sign_extend(base.1.wrapping_add(offset) as u64))
                }
                None => is_exact = false,
            }
        }
        let offset = |start: i64| i32::try_from(start.wrapping_add(base.1)).ok().filter(|_| is_exact);
        match func.as_constant(address) {
            Some(&Constant::Slot(slot, start)) => {
                (mem.object, mem.offset) = (MemObject::Slot(slot), offset(start))
            }
            Some(&Constant::Symbol(symbol, start)) => {
                (mem.object, mem.offset) = (MemObject::Symbol(symbol), offset(start))
            }
            _ => {}
        }
        Some(Location { mem, base: Some(base) })
    }

    /// Whether a write to one of the two locations may change what the other holds.
    pub fn may_alias(&self, other: &Location, func: &Function, module: &Module) -> bool {
        let (a, b) = (&self.mem, &other.mem);
        let overlap =
            |from: i64, to: i64| from < to + i64::from(b.ty.bytes()) && to < from + i64::from(a.ty.bytes());
        if let (Some((first, from)), Some((second, to))) = (self.base, other.base)
            && first == second
        {
            return overlap(from, to);
        }
        let kind = |object| match object {
            MemObject::Slot(slot) => Some(func.frame.slots[slot].kind),
            _ => None,
        };
        // The linker may give an alias, or a symbol that it can replace, the address of another.
        let is_own_object = |object| match object {
            MemObject::Symbol(symbol) => {
                matches!(module.symbol(symbol).definition, Definition::Data(_))
                    && !module.symbol(symbol).linkage.is_replaceable()
            }
            _ => false,
        };
        let kinds = [kind(a.object), kind(b.object)];
        match (a.object, b.object) {
            _ if (a.flags | b.flags).contains(MemFlags::INVARIANT) => false,
            (MemObject::Argument { is_exclusive: true, .. }, other)
            | (other, MemObject::Argument { is_exclusive: true, .. })
                if other != MemObject::Unknown && a.object != b.object =>
            {
                // A copy that is passed by value is the one slot that a parameter can point to.
                kinds.contains(&Some(SlotKind::Incoming))
            }
            (MemObject::Unknown | MemObject::Argument { .. }, _)
            | (_, MemObject::Unknown | MemObject::Argument { .. }) => {
                let is_hidden =
                    kinds.iter().any(|kind| matches!(kind, Some(SlotKind::Spill | SlotKind::Outgoing)));
                !is_hidden && (func.frame.shares_slots || module.tags_overlap(a.tag, b.tag))
            }
            (first, second) if first == second => {
                a.offset.zip(b.offset).is_none_or(|(from, to)| overlap(from.into(), to.into()))
            }
            (MemObject::Symbol(_), MemObject::Symbol(_)) => {
                !is_own_object(a.object) || !is_own_object(b.object)
            }
            _ => kinds[0] == kinds[1] && matches!(kinds[0], Some(SlotKind::Incoming | SlotKind::Outgoing)),
        }
    }
}

impl Module {
    /// Whether one tag is the other or an ancestor of it.
    pub fn tags_overlap(&self, a: TypeTag, b: TypeTag) -> bool {
        let (above, mut below) = (a.0.min(b.0), a.0.max(b.0));
        for _ in 0..MAX_STEPS {
            if below <= above {
                return below == above;
            }
            below = self.type_parents[below as usize - 1].0;
        }
        true
    }
}
