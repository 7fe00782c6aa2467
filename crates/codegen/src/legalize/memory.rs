//! Loads and stores of any type and alignment, and variadic arguments.

use defuse_mir::{Extension, Flags, Head, MemInfo, Op, Ordering, Type, Value};

use super::forms::Shape;
use super::{Legalizer, Values};

impl Legalizer<'_> {
    pub(super) fn offset(&mut self, address: Value, bytes: u64) -> Value {
        let moved = self.builder().offset_address(address, bytes as i64);
        // The bytes of one object do not wrap around the address space.
        if let Some(add) = self.func.def_inst(moved).filter(|_| moved != address) {
            self.func.set_flags(add, self.func.flags(add) | Flags::NUW);
        }
        moved
    }

    /// The access of `ty` that lies `offset` bytes into the access `mem` at `address`.
    pub(super) fn part(&mut self, address: Value, mem: MemInfo, ty: Type, offset: u64) -> (Value, MemInfo) {
        (self.offset(address, offset), mem.part(ty, offset))
    }

    /// The access of the `len` bytes of an integer in memory that are above its `skipped` lowest.
    fn int_part(&mut self, address: Value, mem: MemInfo, skipped: u32, len: u32) -> (Value, MemInfo) {
        let offset = if self.big_endian { mem.ty.bytes() - skipped - len } else { skipped };
        self.part(address, mem, Type::int(len * 8), offset.into())
    }

    /// How many low bytes of an integer access make a piece of their own. The piece that comes first
    /// in memory is a power of two long.
    fn low_piece(&self, mem: MemInfo) -> u32 {
        let first = mem.ty.bytes().next_power_of_two() / 2;
        if self.big_endian { mem.ty.bytes() - first } else { first }
    }

    /// Loads the type in `mem`. If that is a narrow integer, it is extended with its sign if
    /// `extension` says so, and else with zeros.
    pub(super) fn load(&mut self, address: Value, mem: MemInfo, extension: Extension) -> Value {
        let ty = mem.ty;
        if mem.ordering != Ordering::NotAtomic {
            return self.atomic_load(address, mem);
        }
        if ty.is_int() {
            return self.load_int(
                address,
                mem,
                if extension == Extension::Sign { extension } else { Extension::Zero },
            );
        }
        if self.legal.accesses(ty, ty, mem.align()) {
            return self.builder().load(address, mem);
        }
        if self.shape(ty) == Shape::Lanes && ty.lane_bits().is_multiple_of(8) {
            let lanes: Values = (0..ty.lanes())
                .map(|index| {
                    let (address, mem) =
                        self.part(address, mem, ty.lane(), (index * ty.lane().bytes()).into());
                    self.load(address, mem, Extension::Zero)
                })
                .collect();
            return self.vector(ty, &lanes);
        }
        let bits = self.load_int(address, mem.part(Type::int(ty.bits()), 0), Extension::Zero);
        self.bitcast(bits, ty)
    }

    fn load_int(&mut self, address: Value, mem: MemInfo, extension: Extension) -> Value {
        let (ty, unit) = (mem.ty, self.container(mem.ty).min(self.word));
        let words: Values = (0..ty.bytes())
            .step_by(unit.bytes() as usize)
            .map(|skipped| {
                let (address, mem) =
                    self.int_part(address, mem, skipped, unit.bytes().min(ty.bytes() - skipped));
                self.load_register(unit, address, mem, extension)
            })
            .collect();
        let container = self.wide(&words);
        self.narrow(ty, container, if ty.bits() % 8 == 0 { extension } else { Extension::None })
    }

    fn load_register(&mut self, ty: Type, address: Value, mem: MemInfo, extension: Extension) -> Value {
        if self.legal.accesses(ty, mem.ty, mem.align()) {
            return self.raw_load(ty, address, mem, extension);
        }
        let low_len = self.low_piece(mem);
        let (low_address, low_mem) = self.int_part(address, mem, 0, low_len);
        let low = self.load_register(ty, low_address, low_mem, Extension::Zero);
        let (high_address, high_mem) = self.int_part(address, mem, low_len, mem.ty.bytes() - low_len);
        let high = self.load_register(ty, high_address, high_mem, extension);
        let high = self.binary_imm(Op::Shl, high, low_len * 8);
        self.merge(low, high)
    }

    /// Adds one load into an integer register of type `ty`.
    pub(super) fn raw_load(&mut self, ty: Type, address: Value, mem: MemInfo, extension: Extension) -> Value {
        let op = match extension {
            _ if ty == mem.ty => Op::Load,
            Extension::Sign => Op::LoadSExt,
            _ => Op::LoadZExt,
        };
        let aux = self.func.add_mem_info(mem);
        self.raw(Head::new(op).with_aux(aux), ty, &[address])
    }

    /// Stores `value` as the type in `mem`, which may be a narrower integer.
    pub(super) fn store(&mut self, address: Value, value: Value, mem: MemInfo) {
        let (ty, value) = (mem.ty, self.resize(value, mem.ty, Extension::None));
        if mem.ordering != Ordering::NotAtomic {
            self.atomic_store(address, value, mem);
        } else if ty.is_int() {
            let container =
                self.widened(value, if ty.bits() % 8 == 0 { Extension::None } else { Extension::Zero });
            let unit = self.word.bytes();
            for (skipped, word) in (0..).step_by(unit as usize).zip(self.words(container)) {
                let (address, mem) = self.int_part(address, mem, skipped, unit.min(ty.bytes() - skipped));
                self.store_register(address, word, mem);
            }
        } else if self.legal.accesses(ty, ty, mem.align()) {
            self.builder().store(address, value, mem);
        } else if self.shape(ty) == Shape::Lanes && ty.lane_bits() % 8 == 0 {
            for (offset, lane) in (0..).step_by(ty.lane().bytes() as usize).zip(self.lanes(value)) {
                let (address, mem) = self.part(address, mem, ty.lane(), offset);
                self.store(address, lane, mem);
            }
        } else {
            let bits = self.bitcast(value, Type::int(ty.bits()));
            self.store(address, bits, mem.part(self.ty(bits), 0));
        }
    }

    fn store_register(&mut self, address: Value, value: Value, mem: MemInfo) {
        if self.legal.accesses(self.ty(value), mem.ty, mem.align()) {
            self.builder().store(address, value, mem);
            return;
        }
        let low_len = self.low_piece(mem);
        for (skipped, len) in [(0, low_len), (low_len, mem.ty.bytes() - low_len)] {
            let piece = self.binary_imm(Op::LShr, value, skipped * 8);
            let (address, mem) = self.int_part(address, mem, skipped, len);
            self.store_register(address, piece, mem);
        }
    }

    /// A plain access of `ty`, aligned to its size as far as stacks are: up to two addresses.
    pub(super) fn stack_access(&self, ty: Type) -> MemInfo {
        MemInfo::new(ty, ty.bytes().next_power_of_two().min(2 * self.pointer.bytes()).into())
    }

    /// Takes an argument from a `va_list` that is a pointer into address-sized slots.
    pub(super) fn next_vararg(&mut self, list: Value, ty: Type) -> Value {
        let (slot, mem, list_mem) =
            (self.pointer.bytes(), self.stack_access(ty), self.stack_access(self.pointer));
        if self.legal.va_list_bytes != slot {
            return self.unsupported(Op::VaArg, ty, ty);
        }
        let mut address = self.load(list, list_mem, Extension::None);
        if mem.align() > slot.into() {
            address = self.offset(address, mem.align() - 1);
            address = self.binary_imm(Op::And, address, -(mem.align() as i64));
        }
        let size = ty.bytes().next_multiple_of(slot);
        let next = self.offset(address, size.into());
        self.store(list, next, list_mem);
        let padding = if self.big_endian { size - ty.bytes() } else { 0 };
        let (address, mem) = self.part(address, mem, ty, padding.into());
        self.load(address, mem, Extension::None)
    }

    pub(super) fn copy_va_list(&mut self, to: Value, from: Value) {
        let mem = self.stack_access(self.pointer);
        let length = self.func.int(self.pointer, self.legal.va_list_bytes.into());
        self.copy_memory(Op::MemCopy, (to, mem), (from, mem), length);
    }
}
