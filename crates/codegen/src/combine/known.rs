//! Known bits: what holds of a value on every path, worked out when first asked for.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Constant, Extension, Inst, Op, Type, Value, ValueDef};

use super::{Combiner, is_small_int};

/// How many definitions one question looks through.
const MAX_DEPTH: u32 = 8;
/// The most arguments of a block parameter that are looked at.
const MAX_ARGUMENTS: usize = 16;

/// What is known of an integer of at most 64 bits. No bit past its width is set.
#[derive(Clone, Copy, Debug)]
pub(super) struct Known {
    pub(super) zeros: u64,
    pub(super) ones: u64,
    /// How many of the top bits are equal: at least 1.
    pub(super) sign_bits: u32,
}

/// The number whose low `count` bits are set.
pub(super) fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

impl Known {
    const NOTHING: Known = Known { zeros: 0, ones: 0, sign_bits: 1 };

    fn bits(zeros: u64, ones: u64) -> Known {
        Known { zeros, ones, sign_bits: 1 }
    }

    fn at_most(limit: u64) -> Known {
        Known::bits(!low_bits(64 - limit.leading_zeros()), 0)
    }

    /// What holds of a value that is one of the two.
    fn either(self, other: Known) -> Known {
        Known {
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            sign_bits: self.sign_bits.min(other.sign_bits),
        }
    }

    /// Of the low bits that `from` has, extended with their sign to `ty`.
    fn sign_extended(self, from: Type, ty: Type) -> Known {
        let [zeros, ones] = [self.zeros, self.ones].map(|bits| from.sign_extend(bits) as u64);
        Known { zeros, ones, sign_bits: ty.bits() - from.bits() + 1 }
    }

    fn fitted(self, ty: Type) -> Known {
        let leading = |bits: u64| (bits << (64 - ty.bits())).leading_ones();
        let sign_bits = self.sign_bits.max(leading(self.zeros)).max(leading(self.ones)).clamp(1, ty.bits());
        Known { zeros: self.zeros & ty.mask(), ones: self.ones & ty.mask(), sign_bits }
    }

    /// The bits that may be set, which are also the largest unsigned value.
    pub(super) fn possible(self, ty: Type) -> u64 {
        !self.zeros & ty.mask()
    }

    pub(super) fn is_non_negative(self, ty: Type) -> bool {
        self.zeros >> (ty.bits() - 1) != 0
    }
}

impl Combiner<'_, '_> {
    pub(super) fn known(&mut self, value: Value) -> Known {
        self.known_within(value, MAX_DEPTH)
    }

    fn known_within(&mut self, value: Value, depth: u32) -> Known {
        let ty = self.func.ty(value);
        if !is_small_int(ty) {
            return Known::NOTHING;
        }
        if let Some(constant) = self.func.as_constant(value) {
            return self.known_of_constant(constant).fitted(ty);
        }
        if self.scratch.known.len() <= value.index() {
            self.scratch.known.resize(self.func.value_count(), None);
        }
        if let Some(known) = self.scratch.known[value.index()].or((depth == 0).then_some(Known::NOTHING)) {
            return known;
        }
        // This is what a cycle finds.
        self.scratch.known[value.index()] = Some(Known::NOTHING);
        let known = match self.func.def(value) {
            ValueDef::Result(inst) if self.func.defs(inst).len() == 1 => {
                self.known_of_result(inst, ty, depth - 1)
            }
            ValueDef::Param(block) => self.known_of_param(block, value, depth - 1),
            _ => Known::NOTHING,
        }
        .fitted(ty);
        self.scratch.known[value.index()] = Some(known);
        known
    }

    fn known_of_constant(&self, constant: &Constant) -> Known {
        let (align_log2, offset) = match *constant {
            Constant::Bits(bits) => return Known::bits(!bits, bits),
            Constant::Slot(slot, offset) => (self.func.frame.slots[slot].align_log2, offset),
            _ => return Known::NOTHING,
        };
        let low = low_bits(align_log2.into());
        Known::bits(!offset as u64 & low, offset as u64 & low)
    }

    fn known_of_param(&mut self, block: Block, param: Value, depth: u32) -> Known {
        let params = self.func.params(block);
        if self.func.predecessor_count(block) > MAX_ARGUMENTS || params.len() > 4 * MAX_ARGUMENTS {
            return Known::NOTHING;
        }
        let Some(index) = params.iter().position(|&other| other == param) else { return Known::NOTHING };
        let args: smallvec::SmallVec<[Value; MAX_ARGUMENTS]> = self
            .func
            .predecessors(block)
            .map(|edge| self.func.edge_arg(edge, index))
            .filter(|&arg| arg != param)
            .collect();
        args.into_iter()
            .map(|arg| self.known_within(arg, depth))
            .reduce(Known::either)
            .unwrap_or(Known::NOTHING)
    }

    fn known_of_result(&mut self, inst: Inst, ty: Type, depth: u32) -> Known {
        use Op::*;
        let (op, bits) = (self.func.op(inst), ty.bits());
        let mut input = |index| self.known_within(self.func.arg(inst, index), depth);
        match op {
            And | Or | Xor | Add | Sub | Mul | UDiv | URem | UMin | UMax | SMin | SMax => {
                known_of_binary(op, ty, input(0), input(1))
            }
            Select => input(1).either(input(2)),
            Shl | LShr | AShr => {
                let (a, amount) = (input(0), input(1));
                known_of_shift(
                    op,
                    ty,
                    a,
                    (amount.ones == amount.possible(ty) && amount.ones < bits.into())
                        .then_some(amount.ones as u32),
                    amount.possible(ty) < bits.into(),
                )
            }
            ByteSwap => {
                let a = input(0);
                Known::bits(a.zeros.swap_bytes() >> (64 - bits), a.ones.swap_bytes() >> (64 - bits))
            }
            ZExt | SExt | Trunc | SExtInReg => {
                let (a, from) = (input(0), self.func.ty(self.func.arg(inst, 0)));
                match op {
                    ZExt => Known::bits(a.zeros | !from.mask(), a.ones),
                    SExt => {
                        Known { sign_bits: a.sign_bits + bits - from.bits(), ..a.sign_extended(from, ty) }
                    }
                    Trunc => Known { sign_bits: a.sign_bits.saturating_sub(from.bits() - bits), ..a },
                    _ => a.sign_extended(Type::int(self.func.code(inst).into()), ty),
                }
            }
            Clz | Ctz | PopCount => Known::at_most(bits.into()),
            LoadZExt | LoadSExt => {
                let from = self.func.mem_info(inst).map_or(ty, |mem| mem.ty);
                let extension = if op == LoadSExt { Extension::Sign } else { Extension::Zero };
                known_of_extension(extension, from, ty)
            }
            _ => Known::NOTHING,
        }
    }
}

fn known_of_extension(extension: Extension, from: Type, ty: Type) -> Known {
    if extension == Extension::Sign {
        Known::NOTHING.sign_extended(from, ty)
    } else {
        Known::at_most(from.mask())
    }
}

fn known_of_binary(op: Op, ty: Type, a: Known, b: Known) -> Known {
    let sign_bits = a.sign_bits.min(b.sign_bits);
    let (a_most, b_most) = (a.possible(ty), b.possible(ty));
    let (a_even, b_even) = (a.zeros.trailing_ones(), b.zeros.trailing_ones());
    let below = |limit: Option<u64>| Known::at_most(limit.unwrap_or(u64::MAX)).zeros;
    match op {
        Op::And => Known { zeros: a.zeros | b.zeros, ones: a.ones & b.ones, sign_bits },
        Op::Or => Known { zeros: a.zeros & b.zeros, ones: a.ones | b.ones, sign_bits },
        Op::Xor => Known {
            zeros: a.zeros & b.zeros | a.ones & b.ones,
            ones: a.zeros & b.ones | a.ones & b.zeros,
            sign_bits,
        },
        Op::Add | Op::Sub => {
            let high = if op == Op::Add { below(a_most.checked_add(b_most)) } else { 0 };
            Known { zeros: high | low_bits(a_even.min(b_even)), ones: 0, sign_bits: sign_bits - 1 }
        }
        Op::Mul => Known {
            zeros: below(a_most.checked_mul(b_most)) | low_bits(a_even + b_even),
            ones: 0,
            sign_bits: (a.sign_bits + b.sign_bits).saturating_sub(ty.bits() + 1),
        },
        Op::UDiv => Known::at_most(a_most / b.ones.max(1)),
        Op::URem | Op::UMin => Known::at_most(a_most.min(b_most)),
        _ => a.either(b),
    }
}

/// A shift by an `amount` that may be known. Nothing is known unless it `is_in_range`.
fn known_of_shift(op: Op, ty: Type, a: Known, amount: Option<u32>, is_in_range: bool) -> Known {
    match (op, amount) {
        _ if !is_in_range => Known::NOTHING,
        (Op::Shl, Some(by)) => Known {
            zeros: a.zeros << by | low_bits(by),
            ones: a.ones << by,
            sign_bits: a.sign_bits.saturating_sub(by),
        },
        (Op::Shl, None) => Known::bits(low_bits(a.zeros.trailing_ones()), 0),
        (Op::LShr, Some(by)) => Known::bits(!(a.possible(ty) >> by), a.ones >> by),
        (Op::LShr, None) => Known::at_most(a.possible(ty)),
        (_, Some(by)) => {
            let [zeros, ones] = [a.zeros, a.ones].map(|bits| (ty.sign_extend(bits) >> by) as u64);
            Known { zeros, ones, sign_bits: a.sign_bits + by }
        }
        (_, None) => Known { sign_bits: a.sign_bits, ..Known::NOTHING },
    }
}
