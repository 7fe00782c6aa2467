//! The DWARF expression that finds a variable, from its records and the places of their values.

use std::cell::OnceCell;

use defuse_mir::debug::{Field, Kind, NodeId};
use defuse_mir::{Constant, DebugRecord, DebugValue, Function, Module, Reg, Symbol};
use gimli::constants::{self as dw, DwOp};
use gimli::leb128::write::Leb128;

use super::Storage;
use super::flow::Place;

/// How many typedefs and qualifiers in a row are looked through.
const MAX_ALIASES: usize = 32;
/// A longer expression would not fit in a location list of DWARF 4.
const MAX_BYTES: usize = 60_000;

/// An address that an expression starts from.
type Base = Option<(Symbol, i64)>;

pub(super) struct Writer<'a> {
    pub(super) func: &'a Function,
    pub(super) module: &'a Module,
    pub(super) storage: &'a dyn Storage,
    /// The variable's type.
    pub(super) type_node: Option<NodeId>,
    pub(super) shape: OnceCell<Shape>,
}

/// What matters of a variable's type.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    bits: Option<u32>,
    may_be_float: bool,
}

fn unsigned(out: &mut Vec<u8>, operation: DwOp, number: u64) {
    out.push(operation.0);
    out.extend_from_slice(Leb128::unsigned(number).bytes());
}

fn signed(out: &mut Vec<u8>, operation: DwOp, number: i64) {
    out.push(operation.0);
    out.extend_from_slice(Leb128::signed(number).bytes());
}

fn register(out: &mut Vec<u8>, number: u16) {
    if number < 32 {
        out.push(dw::DW_OP_reg0.0 + number as u8)
    } else {
        unsigned(out, dw::DW_OP_regx, number.into())
    }
}

/// Ends a part of `bits` bits.
pub(crate) fn piece(out: &mut Vec<u8>, bits: u32) {
    if bits.is_multiple_of(8) {
        unsigned(out, dw::DW_OP_piece, (bits / 8).into());
    } else {
        unsigned(out, dw::DW_OP_bit_piece, bits.into());
        out.push(0);
    }
}

/// Appends `operations`, on a stack whose entries have `word` bits. Fails if DWARF cannot express one.
pub(crate) fn operate<'o>(
    out: &mut Vec<u8>,
    operations: impl Iterator<Item = (u64, &'o [u64])>,
    word: u32,
) -> Option<()> {
    for (operation, operands) in operations {
        if let (DebugRecord::CONVERT, &[bits, encoding]) = (operation, operands) {
            // Older debuggers have no typed stack, so a conversion extends the low bits in place.
            let spare = u64::from(word).checked_sub(bits).filter(|_| bits != 0)?;
            let back =
                if encoding == u64::from(dw::DW_ATE_signed.0) { dw::DW_OP_shra } else { dw::DW_OP_shr };
            for shift in [dw::DW_OP_shl, back].into_iter().filter(|_| spare != 0) {
                unsigned(out, dw::DW_OP_constu, spare);
                out.push(shift.0);
            }
            continue;
        }
        match (DwOp(operation.try_into().ok()?), operands) {
            (dw::DW_OP_consts, &[number]) => signed(out, dw::DW_OP_consts, number as i64),
            (operation @ (dw::DW_OP_constu | dw::DW_OP_plus_uconst), &[number]) => {
                unsigned(out, operation, number)
            }
            (dw::DW_OP_deref_size, &[size]) => out.extend([dw::DW_OP_deref_size.0, size.try_into().ok()?]),
            (dw::DW_OP_pick | dw::DW_OP_plus_uconst | dw::DW_OP_bra | dw::DW_OP_skip, _) => return None,
            (operation @ (dw::DW_OP_deref | dw::DW_OP_stack_value | DwOp(0x12..=0x4f)), []) => {
                out.push(operation.0)
            }
            _ => return None,
        }
    }
    Some(())
}

impl Writer<'_> {
    /// Appends the expression for a variable that is made of `pieces`, unless none of them can be found.
    pub(super) fn write(
        &self,
        pieces: &mut [(&DebugRecord, Option<Place>)],
        out: &mut Vec<u8>,
    ) -> Option<Base> {
        let first = out.len();
        if let [(record @ DebugRecord { fragment: None, .. }, place)] = *pieces {
            return self.part(record, place, out).filter(|_| out.len() - first < MAX_BYTES);
        }
        pieces.sort_unstable_by_key(|piece| piece.0.fragment);
        let (mut described, mut is_found) = (0, false);
        for &(record, place) in &*pieces {
            let Some((offset, bits)) = record.fragment.filter(|part| part.0 >= described && part.1 != 0)
            else {
                continue;
            };
            let start = out.len();
            if offset > described {
                piece(out, offset - described);
            }
            if self.part(record, place, out) == Some(None) {
                piece(out, bits);
                (described, is_found) = (offset.saturating_add(bits), true);
            } else {
                out.truncate(start);
            }
        }
        // Without this, a debugger would show zeros for the rest.
        if let Some(rest) =
            self.shape().bits.and_then(|bits| bits.checked_sub(described)).filter(|&rest| rest != 0)
        {
            piece(out, rest);
        }
        (is_found && out.len() - first < MAX_BYTES).then_some(None)
    }

    fn shape(&self) -> Shape {
        *self.shape.get_or_init(|| {
            let decode = |id: Option<NodeId>| self.module.debug.node(id?).ok();
            let types = std::iter::successors(decode(self.type_node), |node| decode(node.link(Field::Type)));
            let sized = types.take(MAX_ALIASES).find(|node| node.number(Field::Size) != 0);
            sized.map_or(Shape { bits: None, may_be_float: true }, |node| Shape {
                bits: node.number(Field::Size).try_into().ok(),
                may_be_float: node.number(Field::Encoding) == i64::from(dw::DW_ATE_float.0)
                    || node.kind == Kind::CompositeType
                        && node.number(Field::Tag) != i64::from(dw::DW_TAG_enumeration_type.0),
            })
        })
    }

    /// Whether the value of `record` has in `reg` the form that it has in memory.
    fn is_plain(&self, record: &DebugRecord, reg: Reg) -> bool {
        [32, 64].iter().all(|&bits| self.storage.is_plain(reg, bits))
            || record
                .fragment
                .map(|part| part.1)
                .or(self.shape().bits)
                .is_some_and(|bits| self.storage.is_plain(reg, bits))
    }

    fn part(&self, record: &DebugRecord, place: Option<Place>, out: &mut Vec<u8>) -> Option<Base> {
        let (slots, layout) = (&self.func.frame.slots, self.module.layout);
        let is_value = record.expression.is_empty() && !record.is_address;
        let mut base = None;
        match (&record.value, place) {
            (_, Some(Place::Reg(reg))) => {
                let numbers = self.storage.numbers(reg);
                match numbers.len() {
                    1 if is_value => {
                        (record.fragment.is_none() || self.is_plain(record, reg)).then_some(())?;
                        register(out, numbers.start);
                        return Some(None);
                    }
                    1 if numbers.start < 32 => signed(out, DwOp(dw::DW_OP_breg0.0 + numbers.start as u8), 0),
                    count @ 2.. if is_value && record.fragment.is_none() => {
                        let bytes = self.func.machine.class_bytes(self.func.machine.reg(reg).class);
                        for number in numbers {
                            register(out, number);
                            piece(out, bytes * 8 / count as u32);
                        }
                        return Some(None);
                    }
                    _ => return None,
                }
            }
            (_, Some(Place::Slot(slot))) => {
                signed(out, dw::DW_OP_fbreg, self.storage.offset(&slots[slot]));
                if is_value {
                    // The slot may have been filled from any kind of register.
                    let mut kinds = self.func.machine.classes.iter().filter_map(|class| class.regs.first());
                    return (kinds.all(|&reg| self.is_plain(record, reg)) || !self.shape().may_be_float)
                        .then_some(None);
                }
                out.push(dw::DW_OP_deref.0);
            }
            (&DebugValue::Constant(_, Constant::Slot(slot, offset)), _) => {
                signed(out, dw::DW_OP_fbreg, self.storage.offset(&slots[slot]).wrapping_add(offset));
            }
            (&DebugValue::Constant(_, Constant::Symbol(symbol, offset)), _) => {
                // A reference to another object's symbol would change what the linker does.
                self.module.symbol(symbol).is_defined().then_some(())?;
                base = Some((symbol, offset));
            }
            (&DebugValue::Constant(ty, Constant::Bits(bits)), _)
                if ty.bits() <= layout.pointer.bits() && !(is_value && ty.is_float()) =>
            {
                if bits < 32 {
                    out.push(dw::DW_OP_lit0.0 + bits as u8)
                } else {
                    unsigned(out, dw::DW_OP_constu, bits)
                }
            }
            (DebugValue::Constant(ty, constant), _) if is_value && !layout.big_endian => {
                let words = match constant {
                    Constant::Bits(bits) => std::slice::from_ref(bits),
                    Constant::Wide(words) => words,
                    _ => return None,
                };
                unsigned(out, dw::DW_OP_implicit_value, ty.bytes().into());
                out.extend(
                    words.iter().flat_map(|word| word.to_le_bytes()).chain([0; 8]).take(ty.bytes() as usize),
                );
                return Some(None);
            }
            _ => return None,
        }
        // A value that is loaded last is a variable in memory. Any other must say that it is computed.
        let (count, last) = record.operations().fold((0, None), |(count, _), last| (count + 1, Some(last.0)));
        let kept = match last.map(|last| DwOp(last.try_into().unwrap_or(0))) {
            _ if record.is_address => count,
            None | Some(dw::DW_OP_stack_value) => count,
            Some(dw::DW_OP_deref) => count - 1,
            _ => return None,
        };
        operate(out, record.operations().take(kept), layout.pointer.bits())?;
        out.extend(is_value.then_some(dw::DW_OP_stack_value.0));
        Some(base)
    }
}
