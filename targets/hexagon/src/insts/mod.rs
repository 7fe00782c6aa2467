//! What the table says of each instruction, and the questions that passes ask of it.

mod encoding;
mod table;

use defuse_mir::{Flags, Function, Inst, Operand, Type};
use smallvec::SmallVec;

pub(crate) use encoding::{Encoding, Extender, Field, FieldKind, MAX_FIELDS, deposit};
pub(crate) use table::Opcode;

/// The kind of an instruction, which decides its slots and what may share its packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Alu,
    /// Shifts, products and operations on pairs.
    Extended,
    Float,
    Load,
    Store,
    /// An operation on memory.
    Update,
    /// `allocframe`, the one store in slot 0 that another may join.
    Allocate,
    /// What reads or writes a control register.
    Control,
    Jump,
    JumpReg,
    /// A jump that needs the load unit: on a new value, or `dealloc_return`.
    LoadJump,
    /// What has a packet to itself.
    Solo,
    /// What frame layout replaces, or takes no slot.
    Pseudo,
}

impl Unit {
    /// The slots that can run it, a bit for each.
    pub(crate) const fn slots(self) -> u8 {
        match self {
            Unit::Alu | Unit::Solo | Unit::Pseudo => 0b1111,
            Unit::Extended | Unit::Float | Unit::Jump => 0b1100,
            Unit::Load | Unit::Store => 0b0011,
            Unit::Update | Unit::Allocate | Unit::LoadJump => 0b0001,
            Unit::Control => 0b1000,
            Unit::JumpReg => 0b0100,
        }
    }

    pub(crate) const fn is_branch(self) -> bool {
        matches!(self, Unit::Jump | Unit::JumpReg | Unit::LoadJump)
    }
}

/// The target's own part of a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) unit: Unit,
    /// Its assembly, with `$a` for the first operand, `$n` for a negation and `$t` for a jump's hint.
    pub(crate) syntax: &'static str,
    pub(crate) plain: Encoding,
    pub(crate) predicated: Option<Encoding>,
}

const fn row(unit: Unit, syntax: &'static str, pattern: &str) -> Row {
    Row { unit, syntax, plain: Encoding::parse(pattern), predicated: None }
}

impl Row {
    /// This row, with the pattern of its form under a predicate.
    const fn or_if(self, pattern: &str) -> Row {
        Row { predicated: Some(Encoding::parse(pattern)), ..self }
    }

    #[inline]
    pub(crate) fn encoding(&self, is_predicated: bool) -> Option<&Encoding> {
        if is_predicated { self.predicated.as_ref() } else { Some(&self.plain) }
    }
}

/// How a load or store forms its address. The table has its forms in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// `base + #offset`
    Offset,
    /// `base + index << #shift`
    Indexed,
    /// `##address`
    Absolute,
    /// `index << #shift + ##address`
    Scaled,
    /// `base ++ #step`
    Post,
    /// `base + #offset`, of a store of a number. Pairs have none.
    Immediate,
}

impl Opcode {
    /// The load of `ty` in memory, with a constant offset.
    pub(crate) fn load(ty: Type, is_signed: bool) -> Opcode {
        match (ty.bytes(), is_signed) {
            (1, true) => Opcode::LoadB,
            (1, false) => Opcode::LoadUb,
            (2, true) => Opcode::LoadH,
            (2, false) => Opcode::LoadUh,
            (4, _) => Opcode::LoadW,
            _ => Opcode::LoadD,
        }
    }

    /// The store of `ty` in memory, with a constant offset.
    pub(crate) fn store(ty: Type) -> Opcode {
        [Opcode::StoreB, Opcode::StoreH, Opcode::StoreW, Opcode::StoreD][ty.bytes().ilog2() as usize]
    }

    /// The opcode `rows` further down the table.
    #[inline]
    pub(crate) fn after(self, rows: usize) -> Opcode {
        Opcode::ALL[self as usize + rows]
    }

    /// This load or store with a constant offset, in another mode.
    pub(crate) fn in_mode(self, mode: Mode) -> Opcode {
        debug_assert_eq!(self.mode(), Some(Mode::Offset));
        self.after(mode as usize)
    }

    /// The mode of a load or a store.
    #[inline]
    pub(crate) fn mode(self) -> Option<Mode> {
        use Mode::*;
        const MODES: [Mode; 6] = [Offset, Indexed, Absolute, Scaled, Post, Immediate];
        let within = |first: Opcode, last: Opcode, modes: usize| {
            let rows = first as usize..=last as usize;
            rows.contains(&(self as usize)).then(|| MODES[(self as usize - first as usize) % modes])
        };
        within(Opcode::LoadB, Opcode::LoadDPost, 5).or_else(|| within(Opcode::StoreB, Opcode::StoreDPost, 6))
    }

    /// Whether its first two inputs are the base and the offset of an access.
    #[inline]
    pub(crate) fn has_offset(self) -> bool {
        matches!(self.mode(), Some(Mode::Offset | Mode::Immediate)) || self.row().unit == Unit::Update
    }

    /// The field of input number `input`, without a predicate.
    #[inline]
    pub(crate) fn field(self, input: usize) -> &'static Field {
        &self.row().plain.fields[self.desc().defs.len() + input]
    }

    /// How many words the instruction with `operands` takes, results first; `None` if it has no such form.
    #[inline]
    pub(crate) fn words(self, operands: &[Operand], is_predicated: bool) -> Option<u8> {
        let encoding = self.row().encoding(is_predicated)?;
        // Calls and the frame's instructions have further results, and never an extender.
        let (mut words, mut numbers) = (1, if self.desc().is_variadic { 0 } else { encoding.numbers });
        while numbers != 0 {
            let index = numbers.trailing_zeros() as usize;
            numbers &= numbers - 1;
            let (field, operand) = (&encoding.fields[index], operands[index]);
            let needs = match operand.as_imm() {
                Some(number) if field.holds(number) => continue,
                Some(_) => Extender::Number,
                None => Extender::Symbol,
            };
            if field.extender < needs {
                return None;
            }
            words = 2;
        }
        Some(words)
    }

    /// The comparison of the same operands that gives the other answer.
    pub(crate) fn negated(self) -> Option<Opcode> {
        use Opcode::*;
        const OPPOSITES: [(Opcode, Opcode); 9] = [
            (CmpEq, CmpNe),
            (CmpEqImm, CmpNeImm),
            (CmpGt, CmpLe),
            (CmpGtImm, CmpLeImm),
            (CmpGtu, CmpLeu),
            (CmpGtuImm, CmpLeuImm),
            (BitSet, BitClear),
            (BitsClear, BitsNotClear),
            (BitsClearImm, BitsNotClearImm),
        ];
        OPPOSITES.iter().find_map(|&(a, b)| if self == a { Some(b) } else { (self == b).then_some(a) })
    }
}

/// The predicate of `inst`, and whether it is negated.
#[inline]
pub(crate) fn guard_of(func: &Function, inst: Inst) -> Option<(Operand, bool)> {
    func.flags(inst).contains(Flags::PREDICATED).then(|| {
        let at = func.uses(inst).len() - func.defs(inst).len() - 2;
        (func.input(inst, at + 1), func.uses(inst)[at].as_imm() == Some(1))
    })
}

/// Makes the allocated `inst` run only if `predicate` is true, or with `is_negated` only if it is false.
pub(crate) fn add_guard(func: &mut Function, inst: Inst, predicate: Operand, is_negated: bool) {
    let defs = SmallVec::<[Operand; 2]>::from_slice(func.defs(inst));
    let mut uses = SmallVec::<[Operand; 8]>::from_slice(func.uses(inst));
    uses.extend([Operand::imm(is_negated.into()), predicate.unconstrained()]);
    uses.extend(defs.iter().enumerate().map(|(index, def)| def.unconstrained().tied(index)));
    func.rewrite(inst, func.head(inst).with_flags(func.flags(inst) | Flags::PREDICATED), &defs, &uses);
}
