//! Every instruction, once: its operands, its effects, its mnemonic and its bits.

use defuse_mir::OperandDesc;
use defuse_target::effects::{BRANCH, CALL, FENCE, LOAD, ORDERED, PURE, RETURN, STORE, TAIL_CALL};

use crate::regs::GPR;

const R: OperandDesc = OperandDesc::Reg(GPR);
const BASE: OperandDesc = OperandDesc::Base(GPR);
const TIED: OperandDesc = OperandDesc::Tied(0);
const IMM: OperandDesc = OperandDesc::Imm;

/// Where an instruction has its operands, in its bits and in its text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Registers,
    Immediate,
    Upper,
    Load,
    Store,
    Bare,
    /// Frame layout or the encoder makes other instructions of it.
    Pseudo,
}

pub(crate) struct Row {
    pub(crate) mnemonic: &'static str,
    pub(crate) form: Form,
    pub(crate) bits: u32,
}

const fn row(mnemonic: &'static str, form: Form, opcode: u32, funct3: u32, funct7: u32) -> Row {
    Row { mnemonic, form, bits: funct7 << 25 | funct3 << 12 | opcode }
}

const PSEUDO: Row = row("", Form::Pseudo, 0, 0, 0);

defuse_target::instructions! {
    pub(crate) enum Opcode: Row;

    // Division by zero does not trap.
    Add (R) (R, R) PURE => row("add", Form::Registers, 0x33, 0, 0);
    Sub (R) (R, R) PURE => row("sub", Form::Registers, 0x33, 0, 0x20);
    Sll (R) (R, R) PURE => row("sll", Form::Registers, 0x33, 1, 0);
    Slt (R) (R, R) PURE => row("slt", Form::Registers, 0x33, 2, 0);
    Sltu (R) (R, R) PURE => row("sltu", Form::Registers, 0x33, 3, 0);
    Xor (R) (R, R) PURE => row("xor", Form::Registers, 0x33, 4, 0);
    Srl (R) (R, R) PURE => row("srl", Form::Registers, 0x33, 5, 0);
    Sra (R) (R, R) PURE => row("sra", Form::Registers, 0x33, 5, 0x20);
    Or (R) (R, R) PURE => row("or", Form::Registers, 0x33, 6, 0);
    And (R) (R, R) PURE => row("and", Form::Registers, 0x33, 7, 0);
    Mul (R) (R, R) PURE => row("mul", Form::Registers, 0x33, 0, 1);
    Mulh (R) (R, R) PURE => row("mulh", Form::Registers, 0x33, 1, 1);
    Mulhu (R) (R, R) PURE => row("mulhu", Form::Registers, 0x33, 3, 1);
    Div (R) (R, R) PURE => row("div", Form::Registers, 0x33, 4, 1);
    Divu (R) (R, R) PURE => row("divu", Form::Registers, 0x33, 5, 1);
    Rem (R) (R, R) PURE => row("rem", Form::Registers, 0x33, 6, 1);
    Remu (R) (R, R) PURE => row("remu", Form::Registers, 0x33, 7, 1);

    Addi (R) (R, IMM) PURE => row("addi", Form::Immediate, 0x13, 0, 0);
    Slli (R) (R, IMM) PURE => row("slli", Form::Immediate, 0x13, 1, 0);
    Slti (R) (R, IMM) PURE => row("slti", Form::Immediate, 0x13, 2, 0);
    Sltiu (R) (R, IMM) PURE => row("sltiu", Form::Immediate, 0x13, 3, 0);
    Xori (R) (R, IMM) PURE => row("xori", Form::Immediate, 0x13, 4, 0);
    Srli (R) (R, IMM) PURE => row("srli", Form::Immediate, 0x13, 5, 0);
    Srai (R) (R, IMM) PURE => row("srai", Form::Immediate, 0x13, 5, 0x20);
    Ori (R) (R, IMM) PURE => row("ori", Form::Immediate, 0x13, 6, 0);
    Andi (R) (R, IMM) PURE => row("andi", Form::Immediate, 0x13, 7, 0);
    Lui (R) (IMM) PURE => row("lui", Form::Upper, 0x37, 0, 0);
    Auipc (R) (IMM) ORDERED => row("auipc", Form::Upper, 0x17, 0, 0);
    Jalr (R) (R, IMM) ORDERED => row("jalr", Form::Load, 0x67, 0, 0);

    // These extend the sign of the low word of their result.
    Addw (R) (R, R) PURE => row("addw", Form::Registers, 0x3b, 0, 0);
    Subw (R) (R, R) PURE => row("subw", Form::Registers, 0x3b, 0, 0x20);
    Mulw (R) (R, R) PURE => row("mulw", Form::Registers, 0x3b, 0, 1);
    Addiw (R) (R, IMM) PURE => row("addiw", Form::Immediate, 0x1b, 0, 0);

    Lb (R) (BASE, IMM) LOAD => row("lb", Form::Load, 0x03, 0, 0);
    Lh (R) (BASE, IMM) LOAD => row("lh", Form::Load, 0x03, 1, 0);
    Lw (R) (BASE, IMM) LOAD => row("lw", Form::Load, 0x03, 2, 0);
    Ld (R) (BASE, IMM) LOAD => row("ld", Form::Load, 0x03, 3, 0);
    Lbu (R) (BASE, IMM) LOAD => row("lbu", Form::Load, 0x03, 4, 0);
    Lhu (R) (BASE, IMM) LOAD => row("lhu", Form::Load, 0x03, 5, 0);
    Lwu (R) (BASE, IMM) LOAD => row("lwu", Form::Load, 0x03, 6, 0);
    Sb () (R, BASE, IMM) STORE => row("sb", Form::Store, 0x23, 0, 0);
    Sh () (R, BASE, IMM) STORE => row("sh", Form::Store, 0x23, 1, 0);
    Sw () (R, BASE, IMM) STORE => row("sw", Form::Store, 0x23, 2, 0);
    Sd () (R, BASE, IMM) STORE => row("sd", Form::Store, 0x23, 3, 0);
    Fence () () FENCE => Row { mnemonic: "fence\trw, rw", form: Form::Bare, bits: 0x0330_000f };
    Ebreak () () FENCE => Row { mnemonic: "ebreak", form: Form::Bare, bits: 0x0010_0073 };

    /// Any number.
    Li (R) (IMM) PURE cheap => PSEUDO;
    /// The address of a symbol.
    La (R) (IMM) PURE cheap => PSEUDO;
    SlotAddress (R) (IMM) PURE cheap => PSEUDO;
    /// The stack pointer, plus the room for outgoing arguments if the input is 1.
    ReadStack (R) (IMM) ORDERED => PSEUDO;
    SetStack () (R) FENCE => PSEUDO;
    /// The first input if the third and the fourth compare as the fifth says, else the second.
    Select (R) (TIED, R, R, R, IMM) PURE => PSEUDO;
    Branch () (R, R, IMM) BRANCH => PSEUDO;
    JumpReg () (R) BRANCH => PSEUDO;
    /// Its input is four times the index.
    JumpTable () (R) BRANCH => PSEUDO;
    Call () (IMM) CALL variadic => PSEUDO;
    CallReg () (R) CALL variadic => PSEUDO;
    TailCall () (IMM) TAIL_CALL variadic => PSEUDO;
    TailCallReg () (R) TAIL_CALL variadic => PSEUDO;
    Ret () () RETURN variadic => PSEUDO;
}

/// Whether `number` fits the 12 bits of an immediate or an offset.
pub(crate) fn is_short(number: i64) -> bool {
    (-2048..2048).contains(&number)
}

/// The instructions that make `number`, each with its immediate. The first starts from zero, and each
/// other works on the result so far.
pub(crate) fn steps_to(number: i64) -> Vec<(Opcode, i32)> {
    let low = number << 52 >> 52;
    let high = number.wrapping_sub(low) >> 12;
    let (mut steps, add) = match i32::try_from(number) {
        _ if high == 0 => return vec![(Opcode::Addi, low as i32)],
        Ok(_) => (vec![(Opcode::Lui, high as i32 & 0xf_ffff)], Opcode::Addiw),
        Err(_) => {
            let zeros = high.trailing_zeros();
            ([steps_to(high >> zeros), vec![(Opcode::Slli, 12 + zeros as i32)]].concat(), Opcode::Addi)
        }
    };
    steps.extend((low != 0).then_some((add, low as i32)));
    steps
}
