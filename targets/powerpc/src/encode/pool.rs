//! A function's read-only data: its jump tables and literals.

use defuse_emit::{Addresses, Chunk, Companion, RelocTarget, abi};
use defuse_mir::{Block, Constant, Function, IndexMap, Value};

use super::word::Names;

/// How instructions refer to the pool, which is the function's first companion.
pub(super) const POOL: RelocTarget = RelocTarget::Companion(0);

#[derive(Default)]
pub(super) struct Pool {
    /// By its number, the offset of each table and the block that jumps through it.
    tables: IndexMap<u32, (u64, Block)>,
    literals: IndexMap<Value, u64>,
    bytes: u64,
    is_needed: bool,
}

impl Pool {
    pub(super) fn new(func: &Function) -> Pool {
        let mut pool = Pool::default();
        for block in func.blocks() {
            let jump = func.terminator(block);
            if let Some(table) = func.jump_table(jump) {
                pool.tables.insert(func.head(jump).aux, (pool.bytes, block));
                pool.bytes += 4 * table.len() as u64;
            }
        }
        pool
    }

    /// The offset of table `number`. One that nothing jumps through any more may be anywhere.
    pub(super) fn table(&mut self, number: u32) -> i64 {
        self.is_needed = true;
        self.tables.get(&number).map_or(0, |table| table.0 as i64)
    }

    /// The offset of a copy of the scalar constant `value`, aligned to its size.
    pub(super) fn literal(&mut self, func: &Function, value: Value) -> i64 {
        self.is_needed = true;
        *self.literals.entry(value).or_insert_with(|| {
            let size = func.ty(value).bytes().into();
            self.bytes = self.bytes.next_multiple_of(size) + size;
            self.bytes - size
        }) as i64
    }

    pub(super) fn finish(
        self,
        func: &Function,
        names: Names<'_>,
        labels: &Addresses,
        with_text: bool,
    ) -> Option<Companion> {
        if !self.is_needed {
            return None;
        }
        let (mut out, name) = (Chunk::new(with_text), names.of(POOL));
        out.label_line(&name);
        for &(start, block) in self.tables.values() {
            for &successor in func.jump_table(func.terminator(block)).unwrap_or_default() {
                let label = func.edge_target(func.successor(block, successor as usize)).into();
                let addend = u64::from(labels.of(label)) + out.offset() - start;
                out.reloc(abi::R_PPC64_REL32, RelocTarget::Function, addend as i64);
                out.put(&[0; 4]);
                out.line(format_args!(".long\t{}-{name}-{start}", labels.name(label)));
            }
        }
        let mut align = 4;
        for (&value, &offset) in &self.literals {
            let words = match func.as_constant(value) {
                Some(Constant::Wide(words)) => [words[0], words[1]],
                _ => [func.as_bits(value).expect("a literal is a scalar"), 0],
            };
            let (size, bits) = (func.ty(value).bytes(), u128::from(words[1]) << 64 | u128::from(words[0]));
            let padding = (out.offset()..offset).step_by(4).map(|_| 0);
            for word in padding.chain((0..size / 4).map(|index| (bits >> (32 * index)) as u32)) {
                out.put(&word.to_le_bytes());
                out.line(format_args!(".long\t{word:#x}"));
            }
            align = align.max(size);
        }
        let mut companion = Companion::new(".rodata", abi::SHT_PROGBITS, false, out);
        companion.align_log2 = align.ilog2() as u8;
        Some(companion)
    }
}
