//! Copies and fills: a few loads and stores if the length is small and known, else a call.

use defuse_mir::{CallFlags, Extension, MemFlags, MemInfo, Op, Type, Value};
use smallvec::SmallVec;

use super::{Legalizer, Values};

/// The most stores for a copy or fill that must not become a call.
const MAX_FORCED_STORES: usize = 4096;

/// The type and offset of each access.
type Chunks = SmallVec<[(Type, u64); 8]>;

impl Legalizer<'_> {
    /// Covers `length` bytes with accesses, unless a call is better. `extra` is a type to use besides
    /// the integers.
    fn chunks(&self, length: Value, mem: MemInfo, extra: Option<Type>) -> Option<Chunks> {
        let length = self.small_constant(length)?;
        let mut limit = self.legal.max_inline_stores as usize;
        if mem.flags.contains(MemFlags::INLINE) {
            limit = MAX_FORCED_STORES;
        } else if self.func.attributes.optimize_size || self.func.attributes.minimize_size {
            limit = limit.div_ceil(2);
        }
        let types = extra.into_iter().chain([Type::I64, Type::I32, Type::I16, Type::I8]);
        let is_one_access = |ty: Type, offset: u64| {
            let register = if ty.is_int() { self.container(ty) } else { ty };
            self.legal.accesses(register, ty, mem.part(ty, offset).align())
        };
        let (mut chunks, mut offset) = (Chunks::new(), 0);
        while offset < length {
            if chunks.len() == limit {
                return None;
            }
            let left = length - offset;
            // One access that goes back over the previous one beats two or three small ones.
            let overlapping = types.clone().find(|&ty| {
                let size = u64::from(ty.bytes());
                size == left.next_power_of_two()
                    && size <= length
                    && mem.is_simple()
                    && is_one_access(ty, length - size)
            });
            if let Some(ty) = overlapping {
                chunks.push((ty, length - u64::from(ty.bytes())));
                break;
            }
            let ty = types.clone().find(|&ty| u64::from(ty.bytes()) <= left && is_one_access(ty, offset))?;
            chunks.push((ty, offset));
            offset += u64::from(ty.bytes());
        }
        Some(chunks)
    }

    /// Lowers `memcopy` and `memmove`.
    pub(super) fn copy_memory(
        &mut self,
        op: Op,
        to: (Value, MemInfo),
        from: (Value, MemInfo),
        length: Value,
    ) {
        let mut both = to.1;
        both.align_log2 = both.align_log2.min(from.1.align_log2);
        both.flags |= from.1.flags;
        let Some(chunks) = self.chunks(length, both, self.legal.copy_type) else {
            let is_whole = self.func.as_bits(length).is_some_and(|bytes| bytes >= 32 && bytes % 8 == 0);
            let is_plain = op == Op::MemCopy && both.align() >= 4 && !both.flags.contains(MemFlags::INLINE);
            if let Some(name) = self.legal.aligned_copy.filter(|_| is_whole && is_plain) {
                let length = self.resize(length, self.pointer, Extension::Zero);
                return drop(self.library_call(name, &[to.0, from.0, length], &[], CallFlags::NO_UNWIND));
            }
            return self.bulk_call(op, both, [to.0, from.0, length]);
        };
        // Two at a time, so that a target can pair the accesses without holding many registers.
        for batch in chunks.chunks(if op == Op::MemMove { chunks.len().max(1) } else { 2 }) {
            let mut values = Values::new();
            for &(ty, offset) in batch {
                let (address, mem) = self.part(from.0, from.1, ty, offset);
                values.push(self.load(address, mem, Extension::None));
            }
            for (&(ty, offset), value) in batch.iter().zip(values) {
                let (address, mem) = self.part(to.0, to.1, ty, offset);
                self.store(address, value, mem);
            }
        }
    }

    /// Lowers `memset`.
    pub(super) fn fill_memory(&mut self, to: Value, byte: Value, length: Value, mem: MemInfo) {
        // A zero in a register of another kind takes longer to make, which only several stores repay.
        let repays =
            |ty: &Type| self.small_constant(length).is_some_and(|length| length >= 3 * u64::from(ty.bytes()));
        let extra = self.legal.copy_type.filter(|ty| self.is_zero(byte) && repays(ty));
        let Some(chunks) = self.chunks(length, mem, extra) else {
            let byte = self.resize(byte, Type::I32, Extension::Zero);
            return self.bulk_call(Op::MemSet, mem, [to, byte, length]);
        };
        let widest = chunks.iter().map(|chunk| chunk.0).filter(|ty| ty.is_int()).max().unwrap_or(Type::I8);
        let byte = self.resize(byte, widest, Extension::Zero);
        let pattern = self.binary_imm(Op::Mul, byte, (u64::MAX / 255) as i64);
        for (ty, offset) in chunks {
            let (address, mem) = self.part(to, mem, ty, offset);
            let value = if ty.is_int() { pattern } else { self.func.int(ty, 0) };
            self.store(address, value, mem);
        }
    }

    fn bulk_call(&mut self, op: Op, mem: MemInfo, [to, source, length]: [Value; 3]) {
        if mem.flags.contains(MemFlags::INLINE) {
            let name = op.name();
            self.refuse(
                Type::I1,
                format!("an inline `{name}` needs a known length of at most {MAX_FORCED_STORES} stores"),
            );
            return;
        }
        let name = if op == Op::MemCopy { "memcpy" } else { op.name() };
        let length = self.resize(length, self.pointer, Extension::Zero);
        let flags = CallFlags::NO_UNWIND | CallFlags::WILL_RETURN;
        self.library_call(name, &[to, source, length], &[self.pointer], flags);
    }
}
