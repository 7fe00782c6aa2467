//! Loads and stores in each address space, and casts between them.

use defuse_mir::{
    Constant, Error, Flags, Head, Inst, MemFlags, MemInfo, Op, Operand, Ordering, Result, Type, Value,
};
use smallvec::{SmallVec, smallvec};

use super::Isel;
use crate::abi::{CONSTANT, FLAT, GLOBAL, LOCAL, PRIVATE};
use crate::insts::Opcode::*;
use crate::insts::{SC0, SC1, Segment};
use crate::regs::{PRIVATE_BASE, SHARED_BASE};
use crate::uniformity::scalar_place;

/// The inputs of a `Flat` or a `Ds` instruction that come before its data.
pub(super) type Address = SmallVec<[Operand; 6]>;

fn unsupported_space(space: u8) -> Error {
    Error::new(format!("address space {space} is not supported on AMDGPU"))
}

impl Isel<'_> {
    /// `address` as a base and an offset that `fits`, given the flags of the addition.
    fn with_offset(&self, address: Value, fits: impl Fn(i64, Flags) -> bool) -> (Value, i32) {
        let sum = self.at.summands(address).and_then(|(sum, [base, offset])| {
            let offset = self.at.func.as_signed(offset).or(self.bits(offset).map(|bits| bits as i64))?;
            fits(offset, self.at.func.flags(sum)).then_some((base, offset as i32))
        });
        sum.unwrap_or((address, 0))
    }

    /// The inputs with which a vector instruction reaches `address`, given its cache bits.
    pub(super) fn address(&mut self, address: Value, mem: &MemInfo, cache: i32) -> Result<Address> {
        let is_slot =
            |isel: &Self, value| matches!(isel.at.func.as_constant(value), Some(Constant::Slot(..)));
        let segment = match mem.space {
            LOCAL => {
                let (base, offset) = self.with_offset(address, |offset, _| (0..1 << 16).contains(&offset));
                return Ok(match self.bits(base).filter(|&known| known < 1 << 16 && offset == 0) {
                    Some(known) => {
                        smallvec![self.register(0.into(), true).into(), Operand::imm(known as i32)]
                    }
                    None => smallvec![self.in_file(base, true).into(), offset.into()],
                });
            }
            FLAT if !is_slot(self, address) => Segment::Flat,
            FLAT | PRIVATE => Segment::Scratch,
            GLOBAL | CONSTANT => Segment::Global,
            other => return Err(unsupported_space(other)),
        };
        // The hardware checks a scratch base, and finds the space of a flat one, before it adds the offset.
        let (base, offset) = self.with_offset(address, |offset, flags| {
            segment.reaches(offset)
                && (segment == Segment::Global
                    || flags.intersects(Flags::NUW | Flags::IN_BOUNDS | Flags::DISJOINT))
        });
        let is_scalar = |isel: &Self, value: Value| !isel.is_vector(value.into());
        let indexed =
            self.at.summands(base).filter(|_| segment == Segment::Global).and_then(|(_, [a, b])| {
                [(a, b), (b, a)].into_iter().find_map(|(start, index)| {
                    Some((start, self.extended(index, Op::ZExt).filter(|_| is_scalar(self, start))?))
                })
            });
        let [vector, scalar]: [Operand; 2] = match (segment, indexed) {
            (Segment::Scratch, _) if is_slot(self, base) => [0.into(), Operand::constant(base)],
            (Segment::Scratch, _) if is_scalar(self, base) => [0.into(), self.in_file(base, false).into()],
            (Segment::Global, _) if is_scalar(self, base) => {
                [self.register(0.into(), true).into(), self.in_file(base, false).into()]
            }
            (_, Some((start, index))) => {
                [self.in_file(index, true).into(), self.in_file(start, false).into()]
            }
            _ => [self.in_file(base, true).into(), 0.into()],
        };
        Ok(smallvec![vector, scalar, offset.into(), (segment as i32 | cache).into()])
    }

    /// The cache bits of a plain or atomic load or store.
    fn cache_bits(mem: &MemInfo) -> i32 {
        match mem.ordering {
            _ if mem.space == PRIVATE => 0,
            _ if mem.flags.contains(MemFlags::VOLATILE) => SC0 | SC1,
            Ordering::NotAtomic | Ordering::Unordered => 0,
            _ => super::atomic::scope_bits(mem),
        }
    }

    pub(super) fn load(&mut self, inst: Inst) -> Result<Operand> {
        let func = &*self.at.func;
        let (mem, head, ty) =
            (*func.mem_info(inst).expect("a load has one"), func.head(inst), func.ty(func.result(inst)));
        let (is_signed, bytes) = (head.op == Op::LoadSExt, mem.ty.bytes());
        let loaded: Operand =
            if let Some((base, offset)) = scalar_place(func, self.at.module, inst).filter(|_| !self.vector) {
                let mut words = mem.part(Type::int(8 * bytes.max(4)), 0);
                (words.align_log2, words.offset) = (2, None);
                let head = Head::from(SLoadDword.twin(bytes / 8)).with_aux(self.at.func.add_mem_info(words));
                let (base, start) =
                    self.among_arguments(base).unwrap_or_else(|| (self.in_file(base, false).into(), 0));
                let inputs = [base, Operand::imm(start + (offset as i32 & !3))];
                let whole = self.at.machine_value(head, &inputs).into();
                if bytes < 4 {
                    self.field(whole, offset as i32 % 4 * 8, 8 * bytes as i32, is_signed)
                } else {
                    whole
                }
            } else {
                let step = if bytes < 4 { 2 * (bytes - 1) + u32::from(is_signed) } else { 3 + bytes / 4 };
                let opcode = if mem.space == LOCAL { DsReadU8 } else { LoadUbyte }.twin(step);
                let address = self.address(func.arg(inst, 0), &mem, Self::cache_bits(&mem))?;
                self.order_before(&mem, false);
                let loaded = self.at.machine_value(Head::from(opcode).with_aux(head.aux), &address);
                self.order_after(&mem, true);
                loaded.into()
            };
        if ty != Type::I64 || bytes == 8 {
            return Ok(loaded);
        }
        let high = if is_signed { self.word_op(Op::AShr, loaded, 31.into()) } else { 0.into() };
        Ok(self.of_words(&[loaded, high]))
    }

    pub(super) fn store(&mut self, inst: Inst) -> Result<()> {
        let func = &*self.at.func;
        let (mem, aux, [address, value]) =
            (*func.mem_info(inst).expect("a store has one"), func.head(inst).aux, func.first_args(inst));
        let data = if mem.ty.bytes() == 8 {
            self.in_file(value, true)
        } else {
            let word = self.words(value)[0];
            self.register(word, true)
        };
        let mut inputs = self.address(address, &mem, Self::cache_bits(&mem))?;
        inputs.push(data.into());
        let opcode = if mem.space == LOCAL { DsWriteB8 } else { StoreByte }.twin(mem.ty.bytes().ilog2());
        self.order_before(&mem, true);
        self.at.machine_inst(Head::from(opcode).with_aux(aux), &inputs);
        self.order_after(&mem, false);
        Ok(())
    }

    /// A cast between a flat address and a 32-bit one, whose null is all ones.
    pub(super) fn cast_address(&mut self, inst: Inst) -> Result<Operand> {
        let ([from, to], address) = (self.at.func.code(inst).to_be_bytes(), self.at.func.arg(inst, 0));
        let source = self.source(address);
        match (from, to) {
            (FLAT, LOCAL | PRIVATE) => {
                let (is_set, [low, _]) = (self.differs(VCmpU64, 0.into(), source), self.halves(address));
                Ok(self.valu(VCndmaskB32, &[(-1).into(), low, is_set]))
            }
            (LOCAL | PRIVATE, FLAT) => {
                let mut words =
                    [source, self.aperture(if from == LOCAL { SHARED_BASE } else { PRIVATE_BASE })];
                if self.at.func.as_slot(address).is_none() {
                    let is_set = self.differs(VCmpU32, (-1).into(), source);
                    words = words.map(|word| self.valu(VCndmaskB32, &[0.into(), word, is_set]));
                }
                Ok(self.of_words(&words))
            }
            _ => Err(Error::new(format!(
                "a cast from address space {from} to {to} is not supported on AMDGPU"
            ))),
        }
    }
}
