//! Chains of constant shifts, masks and resizings, as one rotate-and-mask instruction.

use defuse_codegen::select::Selector;
use defuse_mir::{Inst, Op, Operand, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Isel;
use crate::fields::{run_of_ones, word_mask_bounds};
use crate::insts::Opcode::{self, *};

/// How many definitions are looked through.
const MAX_DEPTH: u32 = 4;

/// The bits of `source`, moved left by `left` or right by its negative, that lie in `mask`.
#[derive(Clone, Copy)]
struct Field {
    source: Value,
    left: i32,
    mask: u64,
}

type Encoding = (Opcode, SmallVec<[i64; 3]>);

fn moved(bits: u64, left: i32) -> u64 {
    if left >= 0 { bits.unbounded_shl(left as u32) } else { bits.unbounded_shr(left.unsigned_abs()) }
}

impl Field {
    /// The instruction that computes it, or with `inserts` puts it into another value.
    fn encoding(self, inserts: bool) -> Option<Encoding> {
        let (low, high) = run_of_ones(self.mask).map(|(low, high)| (i64::from(low), i64::from(high)))?;
        let left = i64::from(self.left);
        Some(match inserts {
            _ if high < 32 && high - left < 32 => {
                (if inserts { Rlwimi } else { Rlwinm }, smallvec![left & 31, 31 - high, 31 - low])
            }
            false if low == 0 => (Rldicl, smallvec![left & 63, 63 - high]),
            false if high == 63 => (Rldicr, smallvec![left & 63, 63 - low]),
            _ if low == left => (if inserts { Rldimi } else { Rldic }, smallvec![left, 63 - high]),
            _ => return None,
        })
    }
}

impl Isel<'_> {
    /// `field` in terms of what `inst`, which defines its source, reads.
    fn look_through(&self, field: Field, inst: Inst) -> Option<Field> {
        let func = &*self.at.func;
        let op = func.op(inst);
        if !matches!(op, Op::And | Op::Shl | Op::LShr | Op::AShr | Op::ZExt | Op::Trunc) {
            return None;
        }
        let source = func.arg(inst, 0);
        let ty = Some(func.ty(source)).filter(|&ty| ty == Type::I32 || ty == Type::I64)?;
        let constant = || func.as_bits(func.arg(inst, 1));
        let amount = || constant().filter(|&by| by < ty.bits().into()).map(|by| by as i32);
        let (kept, by) = match op {
            Op::And => (constant()?, 0),
            Op::Shl => (ty.mask() << amount()?, amount()?),
            Op::LShr | Op::AShr => (ty.mask() >> amount()?, -amount()?),
            _ => (ty.mask(), 0),
        };
        let mask = field.mask & moved(kept, field.left);
        (op != Op::AShr || mask == field.mask).then_some(Field { source, left: field.left + by, mask })
    }

    /// The deepest way to see `field`, which is no constant, that one instruction can compute.
    fn deepest(&self, mut field: Field, inserts: bool) -> Option<(Field, Encoding)> {
        let mut best = field.encoding(inserts).map(|encoding| (field, encoding));
        for _ in 0..MAX_DEPTH {
            let def = self
                .at
                .func
                .def_inst(field.source)
                .filter(|&def| self.at.optimizes && self.at.is_in_same_loop(def));
            let Some(deeper) = def.and_then(|def| self.look_through(field, def)) else { break };
            field = deeper;
            best = field.encoding(inserts).map(|encoding| (field, encoding)).or(best);
        }
        best
    }

    fn whole(&self, value: Value) -> Field {
        Field { source: value, left: 0, mask: self.at.func.ty(value).mask() }
    }

    /// The mask, shift or zero extension `inst` as one instruction, if there is one.
    pub(super) fn rotate_and_mask(&mut self, inst: Inst) -> Option<Value> {
        let result = self.at.func.result(inst);
        let field = self.look_through(self.whole(result), inst)?;
        if let Some((field, (opcode, immediates))) = self.deepest(field, false) {
            return Some(self.with_immediates(opcode, field.source, &immediates));
        }
        // A mask that wraps round leaves bits above the word, which an `i32` may have.
        let is_word = self.at.func.ty(result) == Type::I32 && field.left == 0;
        let [first, last] = word_mask_bounds(field.mask as u32).filter(|_| is_word)?;
        Some(self.with_immediates(Rlwinm, field.source, &[0, first.into(), last.into()]))
    }

    /// The `i64` `value` shifted left by `left`.
    pub(super) fn scaled(&mut self, value: Value, left: i32) -> Value {
        let field = Field { source: value, left, mask: u64::MAX << left };
        let (field, (opcode, immediates)) = self.deepest(field, false).expect("a shift has a form");
        self.with_immediates(opcode, field.source, &immediates)
    }

    /// The bits that may be set in `value`.
    fn possible_bits(&self, value: Value, depth: u32) -> u64 {
        let (func, whole) = (&*self.at.func, self.whole(value));
        let Some(inst) = func.def_inst(value).filter(|_| depth > 0) else {
            return func.as_bits(value).unwrap_or(whole.mask);
        };
        match (func.op(inst), self.look_through(whole, inst)) {
            (Op::Or, _) => func.args(inst).fold(0, |bits, arg| bits | self.possible_bits(arg, depth - 1)),
            (Op::LoadZExt, _) => func.mem_info(inst).map_or(whole.mask, |mem| mem.ty.mask()),
            (_, Some(field)) => field.mask & moved(self.possible_bits(field.source, depth - 1), field.left),
            _ => whole.mask,
        }
    }

    /// The `or` `inst` as an insertion, if one operand is a field for which the other has room.
    pub(super) fn insert_field(&mut self, inst: Inst) -> Option<Value> {
        let [a, b] = self.at.func.first_args(inst);
        if !self.at.optimizes || self.number(b).is_some() || self.at.func.ty(a) == Type::I1 {
            return None;
        }
        let (base, field, (opcode, immediates)) = [(a, b), (b, a)].into_iter().find_map(|(base, part)| {
            let func = &*self.at.func;
            let def = func
                .def_inst(part)
                .filter(|&def| func.use_count(part) == 1 && self.at.is_in_same_loop(def))?;
            let taken = self.possible_bits(base, MAX_DEPTH);
            let field = self.look_through(self.whole(part), def)?;
            // Where the source is known to be zero, the mask may stop short.
            let top = self.possible_bits(part, MAX_DEPTH).leading_zeros();
            let trimmed = Field { mask: field.mask & u64::MAX.unbounded_shr(top), ..field };
            let (field, encoding) = self.deepest(trimmed, true).filter(|found| found.0.mask & taken == 0)?;
            let cleared = func
                .defined_by(base, Op::And)
                .map(|and| func.first_args(and))
                .filter(|&[_, kept]| func.as_bits(kept) == Some(!field.mask & func.ty(base).mask()));
            Some((cleared.map_or(base, |[inner, _]| inner), field, encoding))
        })?;
        Some(self.insert(opcode, base, field.source, &immediates))
    }

    /// `rlwimi` or `rldimi`.
    pub(super) fn insert(&mut self, opcode: Opcode, base: Value, source: Value, immediates: &[i64]) -> Value {
        let mut inputs: SmallVec<[Operand; 5]> = smallvec![self.reg(base).into(), self.reg(source).into()];
        inputs.extend(immediates.iter().map(|&number| Operand::imm(number as i32)));
        self.at.machine_value(opcode, &inputs)
    }
}
