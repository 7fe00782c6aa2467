//! The instructions, and the ways from one to its relatives.

mod table;

use std::sync::LazyLock;

use defuse_mir::IntCond;

pub(crate) use table::Opcode;

/// The field of an encoding that an operand goes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Dst,
    Src,
    Offset,
    Imm,
    /// None: the operand is in a fixed register.
    Implied,
}

/// What the encoder, the printer and the parser know of an instruction.
#[derive(Debug)]
pub(crate) struct Row {
    /// The first byte.
    pub(crate) code: u8,
    /// Empty for a pseudo-instruction.
    pub(crate) syntax: &'static str,
    /// The fields of its results and then its inputs.
    pub(crate) parts: &'static [Part],
    /// What these two fields hold if no operand goes there.
    pub(crate) offset: i16,
    pub(crate) imm: i32,
}

const fn row(code: u8, syntax: &'static str, parts: &'static [Part]) -> Row {
    Row { code, syntax, parts, offset: 0, imm: 0 }
}

impl Row {
    const fn offset(self, offset: i16) -> Row {
        Row { offset, ..self }
    }

    const fn imm(self, imm: i32) -> Row {
        Row { imm, ..self }
    }
}

const CLASS: u8 = 0x07;
const ALU32: u8 = 0x04;
const JUMP64: u8 = 0x05;
const JUMP32: u8 = 0x06;
const ALU64: u8 = 0x07;
/// Set if the second operand is a register.
const FROM_REGISTER: u8 = 0x08;
const OPERATION: u8 = 0xf0;

/// The operation bits of the jump for each comparison, in the order of [`IntCond::ALL`].
const CONDITIONS: [u8; 10] = [0x10, 0x50, 0xa0, 0x30, 0x20, 0xb0, 0xc0, 0x70, 0x60, 0xd0];

impl Opcode {
    /// The first instruction with this first byte, and an offset of 0 or 1.
    fn with_code(code: u8, offset: i16) -> Opcode {
        static BY_CODE: LazyLock<[[Option<Opcode>; 256]; 2]> = LazyLock::new(|| {
            let mut table = [[None; 256]; 2];
            for &opcode in Opcode::ALL {
                if let Some(by_code) = table.get_mut(opcode.row().offset as usize) {
                    by_code[usize::from(opcode.row().code)].get_or_insert(opcode);
                }
            }
            table
        });
        BY_CODE[offset as usize][usize::from(code)].expect("the instruction has this form")
    }

    /// This arithmetic instruction on 32 bits if `is_narrow`, and else on 64.
    pub(crate) fn sized(self, is_narrow: bool) -> Opcode {
        Opcode::with_code(self.row().code & !CLASS | if is_narrow { ALU32 } else { ALU64 }, self.row().offset)
    }

    /// This arithmetic instruction or jump with an immediate for its second operand.
    pub(crate) fn with_immediate(self) -> Opcode {
        Opcode::with_code(self.row().code & !FROM_REGISTER, self.row().offset)
    }

    /// The jump that compares two registers, or their lower halves if `is_narrow`.
    pub(crate) fn jump_if(cond: IntCond, is_narrow: bool) -> Opcode {
        Opcode::with_code(
            CONDITIONS[cond as usize] | FROM_REGISTER | if is_narrow { JUMP32 } else { JUMP64 },
            0,
        )
    }

    /// What this tests, if it is a jump on a comparison.
    pub(crate) fn condition(self) -> Option<IntCond> {
        let code = Some(self.row().code).filter(|code| matches!(code & CLASS, JUMP32 | JUMP64))?;
        CONDITIONS.iter().position(|&bits| bits == code & OPERATION).map(|index| IntCond::ALL[index])
    }

    /// This jump with another comparison.
    pub(crate) fn with_condition(self, cond: IntCond) -> Opcode {
        Opcode::with_code(self.row().code & !OPERATION | CONDITIONS[cond as usize], 0)
    }

    /// Whether this computes on 32 bits, and so clears the upper half of its result.
    pub(crate) fn is_narrow_arithmetic(self) -> bool {
        self.row().code & CLASS == ALU32 && self.row().imm == 0
    }

    /// Whether this takes two slots of 8 bytes.
    pub(crate) fn is_wide(self) -> bool {
        matches!(self, Opcode::Wide | Opcode::WidePseudo)
    }

    /// The position of the base register among the inputs, if this accesses memory. The offset follows.
    pub(crate) fn base_input(self) -> Option<usize> {
        self.desc().uses.iter().position(|rule| matches!(rule, defuse_mir::OperandDesc::Base(_)))
    }
}
