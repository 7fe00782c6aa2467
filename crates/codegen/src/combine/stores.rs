//! Stores: the cheapest type for each, and neighbours that become one.

use defuse_mir::{Effects, Inst, MemInfo, Op, Type, TypeTag, Value};

use super::loads::Base;
use super::{Combiner, Rewrite, is_small_int};

/// How many earlier stores a new one is matched against.
const MAX_PENDING: usize = 16;

/// What a store writes.
#[derive(Clone, Copy)]
enum Content {
    Constant(u64),
    /// The bits of a value from some bit on, perhaps with their bytes swapped.
    Field {
        source: Value,
        start: u32,
        is_swapped: bool,
    },
}

/// A store that could move down to the current instruction.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    inst: Inst,
    base: Base,
    offset: i64,
    mem: MemInfo,
    content: Content,
}

impl Pending {
    fn end(&self) -> i64 {
        self.offset.saturating_add(self.mem.ty.bytes().into())
    }

    fn may_overlap(&self, base: Base, offset: i64, bytes: u32) -> bool {
        match (self.base, base) {
            _ if self.base == base => {
                offset < self.end() && self.offset < offset.saturating_add(bytes.into())
            }
            (Base::Slot(_), Base::Slot(_) | Base::Symbol(_)) | (Base::Symbol(_), Base::Slot(_)) => false,
            _ => true,
        }
    }
}

impl Combiner<'_, '_> {
    /// Stores a value as the type that it comes in.
    pub(super) fn store(&mut self, inst: Inst) -> Option<Rewrite> {
        let [address, value] = self.func.first_args(inst);
        let ty = self.func.ty(value);
        let source = match self.func.def_inst(value).map(|source| (source, self.func.op(source))) {
            Some((source, Op::Bitcast)) => self.func.arg(source, 0),
            Some((source, Op::Trunc | Op::ZExt | Op::SExt)) if self.is_legal => self.func.arg(source, 0),
            // An integer constant is made without a load, and zero is often at hand.
            None if ty.is_float() && !self.is_legal => {
                let bits = self
                    .func
                    .as_bits(value)
                    .filter(|&bits| bits == 0 || self.legal.has_register(ty.as_int()))?;
                self.constant(ty.as_int(), bits)
            }
            _ => return None,
        };
        let (from, mut mem) = (self.func.ty(source), *self.func.mem_info(inst)?);
        if mem.ty == ty && from.bits() == ty.bits() && !from.is_vector() && !ty.is_vector() {
            mem.ty = from;
        } else if !from.is_int() || !ty.is_int() || from.bits() < mem.ty.bits() {
            return None;
        }
        if !mem.is_simple() || self.is_legal && !self.legal.accesses(from, mem.ty, mem.align()) {
            return None;
        }
        self.func.set_mem_info(inst, mem);
        self.rewrite(inst, self.func.head(inst), &[address, source])
    }

    /// Takes note of what `inst` does to memory, and merges it with earlier stores if it can.
    #[inline]
    pub(super) fn merge_stores(&mut self, inst: Inst) {
        let op = self.func.op(inst);
        let touches = Effects::READS | Effects::WRITES | Effects::ORDERED | Effects::MARKER;
        if op != Op::Store && (self.scratch.stores.is_empty() || !op.effects().intersects(touches)) {
            return;
        }
        let is_access = matches!(op, Op::Store | Op::Load | Op::LoadZExt | Op::LoadSExt);
        let Some(&mem) = self.func.mem_info(inst).filter(|mem| is_access && mem.is_simple()) else {
            return self.scratch.stores.clear();
        };
        let (base, offset) = self.base_and_offset(self.func.arg(inst, 0));
        self.scratch.stores.retain(|earlier| !earlier.may_overlap(base, offset, mem.ty.bytes()));
        if op != Op::Store || !is_small_int(mem.ty) || mem.ty.bits() >= self.legal.word().bits() {
            return;
        }
        let value = self.func.arg(inst, 1);
        let (source, start) = self.shifted(value, Op::LShr).unwrap_or((value, 0));
        let field = Content::Field { source, start, is_swapped: false };
        let content = self.func.as_bits(value).map_or(field, |bits| Content::Constant(bits & mem.ty.mask()));
        let mut latest = Pending { inst, base, offset, mem, content };
        while let Some((index, merged)) = self
            .scratch
            .stores
            .iter()
            .enumerate()
            .find_map(|(index, earlier)| Some((index, self.merged(earlier, &latest)?)))
        {
            let earlier = self.scratch.stores.remove(index).inst;
            let address = self.func.arg(merged.inst, 0);
            latest = Pending { inst, ..merged };
            self.write_merged(&latest, address);
            self.remove(earlier);
            self.cx.count("combine.merged-stores");
        }
        if self.scratch.stores.len() == MAX_PENDING {
            self.scratch.stores.remove(0);
        }
        self.scratch.stores.push(latest);
    }

    /// One store for two, with the instruction of the one at the lower address.
    fn merged(&self, a: &Pending, b: &Pending) -> Option<Pending> {
        let (first, second) = if a.offset < b.offset { (a, b) } else { (b, a) };
        if a.base != b.base
            || (a.mem.ty, a.mem.space) != (b.mem.ty, b.mem.space)
            || first.end() != second.offset
        {
            return None;
        }
        let bits = a.mem.ty.bits();
        let (low, high) = if self.cx.module.layout.big_endian { (second, first) } else { (first, second) };
        let (content, register) = match (low.content, high.content) {
            (Content::Constant(low), Content::Constant(high)) => {
                (Content::Constant(low | high.checked_shl(bits)?), self.legal.int_holding(2 * bits)?)
            }
            (
                Content::Field { source, start: low, is_swapped: low_swapped },
                Content::Field { source: other, start: high, is_swapped: high_swapped },
            ) if source == other && low_swapped == high_swapped && low.abs_diff(high) == bits => {
                // An earlier merge may have folded the source away.
                let (ty, is_swapped) = (self.func.ty(source), low > high);
                let is_in_order = bits == 8 || low_swapped == is_swapped;
                let is_inside = low.max(high) + bits <= ty.bits() && low.is_multiple_of(8);
                let can_swap = !is_swapped || self.legal.allows(Op::ByteSwap, ty);
                let content = Content::Field { source, start: low.min(high), is_swapped };
                (is_in_order
                    && is_inside
                    && can_swap
                    && self.func.def(source) != defuse_mir::ValueDef::Detached)
                    .then_some((content, ty))?
            }
            _ => return None,
        };
        let mut mem = first.mem.part(Type::int(2 * bits), 0);
        (mem.tag, mem.flags) = (TypeTag::ANY, a.mem.flags & b.mem.flags);
        self.legal.accesses(register, mem.ty, mem.align()).then_some(Pending { mem, content, ..*first })
    }

    fn write_merged(&mut self, store: &Pending, address: Value) {
        self.current = store.inst;
        let bits = store.mem.ty.bits();
        let value = match store.content {
            Content::Constant(constant) => {
                self.constant(self.legal.int_holding(bits).unwrap_or(store.mem.ty), constant)
            }
            Content::Field { source, start, is_swapped: false } => self.binary_imm(Op::LShr, source, start),
            Content::Field { source, start, is_swapped: true } => {
                let ty = self.func.ty(source);
                let swapped = self.build(Op::ByteSwap, ty, &[source]);
                self.binary_imm(Op::LShr, swapped, ty.bits() - start - bits)
            }
        };
        self.func.set_mem_info(store.inst, store.mem);
        self.rewrite(store.inst, self.func.head(store.inst), &[address, value]);
    }
}
