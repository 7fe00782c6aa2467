//! The instructions: the forms that their table is written in, and questions about its rows.

mod table;

use defuse_mir::{Function, Inst, Type};

use crate::features::{Features, Isa};
use crate::fields::fits_signed;
pub(crate) use table::{Opcode, op, vx, xx2, xx3};

/// How a load or store forms its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Indexing {
    /// Base plus constant. The constant may be the low half of an offset from the TOC pointer.
    Offset,
    /// Base plus register.
    Register,
    /// An address, as a distance from the instruction.
    Relative,
    /// Base plus constant, which is also a result.
    Update,
}

/// One kind of load or store, in all its forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub(crate) name: &'static str,
    /// The words for [`Indexing::Offset`], [`Indexing::Register`] and [`Indexing::Update`]; 0 if there is none.
    pub(crate) words: [u32; 3],
    /// The prefix and the word of the form with a 34-bit offset.
    pub(crate) prefixed: [u32; 2],
    /// What a 16-bit offset is a multiple of.
    pub(crate) step: i64,
}

/// How an instruction is encoded and printed. Operands are counted results first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// One word. The syntax has `%n` for operand `n`, and `?` for the dot of a record form. The fields
    /// have a letter for each operand's place; see `encode::word`.
    Word {
        syntax: &'static str,
        bits: u32,
        fields: &'static str,
        isa: Isa,
    },
    Memory(&'static Access, Indexing),
    /// It stands for other instructions, which a pass or the encoder puts in its place.
    Pseudo,
}

impl Opcode {
    /// The load of `ty` in memory, with a constant offset.
    #[inline]
    pub(crate) fn load(ty: Type, is_signed: bool) -> Opcode {
        match (ty, is_signed) {
            (Type::I8, _) => Opcode::Lbz,
            (Type::I16, false) => Opcode::Lhz,
            (Type::I16, true) => Opcode::Lha,
            (Type::I32, false) => Opcode::Lwz,
            (Type::I32, true) => Opcode::Lwa,
            (Type::I64, _) => Opcode::Ld,
            (Type::F32, _) => Opcode::Lfs,
            (Type::F64, _) => Opcode::Lfd,
            _ => Opcode::Lxv,
        }
    }

    /// The store of `ty` in memory, with a constant offset.
    #[inline]
    pub(crate) fn store(ty: Type) -> Opcode {
        match ty {
            Type::I8 => Opcode::Stb,
            Type::I16 => Opcode::Sth,
            Type::I32 => Opcode::Stw,
            Type::I64 => Opcode::Std,
            Type::F32 => Opcode::Stfs,
            Type::F64 => Opcode::Stfd,
            _ => Opcode::Stxv,
        }
    }

    /// The kind of access that this is, and its form.
    #[inline]
    pub(crate) fn access(self) -> Option<(&'static Access, Indexing)> {
        match *self.row() {
            Form::Memory(access, indexing) => Some((access, indexing)),
            _ => None,
        }
    }

    /// The access like this one with `indexing`, if there is one. The table has the forms side by side.
    #[inline]
    pub(crate) fn with_indexing(self, indexing: Indexing) -> Option<Opcode> {
        let (access, own) = self.access()?;
        (indexing != Indexing::Update || access.words[2] != 0)
            .then(|| Opcode::ALL[self as usize - own as usize + indexing as usize])
    }

    /// The form of this access with a constant offset, which names its kind; any other opcode itself.
    #[inline]
    pub(crate) fn plain(self) -> Opcode {
        self.with_indexing(Indexing::Offset).unwrap_or(self)
    }

    /// The number of the input at which the address of this access starts.
    #[inline]
    pub(crate) fn address_input(self) -> usize {
        usize::from(self.desc().effects.contains(defuse_mir::Effects::WRITES))
    }

    /// Whether this access can have the constant `offset` without a prefix.
    #[inline]
    pub(crate) fn reaches_unprefixed(self, offset: i64) -> bool {
        self.access().is_some_and(|(access, _)| fits_signed(offset, 16) && offset & (access.step - 1) == 0)
    }

    /// Whether this access can have the constant `offset`.
    #[inline]
    pub(crate) fn reaches(self, features: &Features, offset: i64) -> bool {
        self.reaches_unprefixed(offset)
            || features.prefixed
                && fits_signed(offset, 32)
                && matches!(self.access(), Some((_, Indexing::Offset)))
    }

    /// The twin of this row that the table has `steps` rows on: for singles, or for wider lanes.
    pub(crate) fn twin(self, steps: u32) -> Opcode {
        Opcode::ALL[self as usize + steps as usize]
    }

    /// Whether it has a record form, which also sets `cr0` by the whole of its result.
    pub(crate) fn can_record(self) -> bool {
        matches!(self.row(), Form::Word { syntax, .. } if syntax.contains('?'))
    }
}

/// The immediate that is input number `index` of `inst`.
#[inline]
pub(crate) fn immediate(func: &Function, inst: Inst, index: usize) -> i32 {
    func.uses(inst)[index].as_imm().expect("the row has an immediate here")
}
