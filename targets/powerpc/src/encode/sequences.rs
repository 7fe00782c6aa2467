//! Expands the pseudo-instructions that must stay in one piece until the end: constants, which the
//! allocator recomputes whole; what passes a carry; and reservation loops, into which no spill may come.

use defuse_emit::Label;
use defuse_mir::{AtomicOp, Inst};

use super::Encoder;
use super::branches::{Branch, When};
use super::word::Asm;
use crate::abi::TOC_SAVE;
use crate::fields::{Cond, Step, constant_steps};
use crate::insts::Opcode::*;

const CR0: i64 = crate::regs::CR0.0 as i64;
/// The condition fields that calls preserve, as `mtcrf` names them.
const PRESERVED_FIELDS: i64 = 0x38;

impl Encoder<'_> {
    pub(super) fn expand(&mut self, inst: Inst, asm: &Asm) {
        let [a, b, c, d, e, f, g, h, ..] = asm.operands;
        match asm.opcode {
            ShortConstant | LongConstant => {
                let number =
                    self.func.uses(inst)[0].as_constant().and_then(|value| self.func.as_signed(value));
                self.constant(a, number.expect("it is a number"));
            }
            AddPair => self.put_all(&[(Addc, &[a, c, e]), (Adde, &[b, d, f])]),
            SubPair => self.put_all(&[(Subfc, &[a, e, c]), (Subfe, &[b, f, d])]),
            IsNonZero => self.put_all(&[(Addic, &[0, b, -1]), (Subfe, &[a, 0, b])]),
            SwapWord => self.swap_word(a, b),
            SwapDouble => {
                self.put(Rldicl, &[a, b, 32, 32]);
                self.swap_word(0, a);
                self.swap_word(a, b);
                self.put_all(&[(Rldicr, &[a, a, 32, 31]), (Or, &[a, a, 0])]);
            }
            CallReg => {
                self.put_all(&[(Mtctr, &[a]), (Bctrl, &[])]);
                if !self.features.pc_relative {
                    self.put(Ld, &[2, 1, TOC_SAVE.into()]);
                }
            }
            TailCallReg | JumpReg => self.put_all(&[(Mtctr, &[a]), (Bctr, &[])]),
            LoadPair => self.put(Lqarx, &[b, 0, c]),
            AtomicRmw => self.read_modify_write(a, c, d, e.ilog2(), AtomicOp::from_code(f as u16)),
            CmpXchg => {
                let compare = Asm::new(if f == 8 { Cmpld } else { Cmplw }, &[CR0, a, d]);
                self.compare_and_exchange(f.ilog2(), [a, e, c], &[compare]);
            }
            CmpXchgPair => {
                let compares = [Asm::new(Cmpld, &[CR0, a, e]), Asm::new(Cmpld, &[CR0, b, f])];
                debug_assert_eq!([a, g], [b + 1, h + 1]);
                self.compare_and_exchange(4, [b, h, d], &compares);
            }
            SetJump => self.set_jump(),
            // The buffer holds the frame pointer, the place, the stack pointer, the TOC pointer and the conditions.
            LongJump => self.put_all(&[
                (Ld, &[0, 3, 8]),
                (Mtctr, &[0]),
                (Lwz, &[0, 3, 32]),
                (Mtcrf, &[PRESERVED_FIELDS, 0]),
                (Ld, &[31, 3, 0]),
                (Ld, &[2, 3, 24]),
                (Ld, &[1, 3, 16]),
                (Bctr, &[]),
            ]),
            _ => self.expand_address(inst, asm),
        }
    }

    fn put_all(&mut self, sequence: &[(crate::insts::Opcode, &[i64])]) {
        sequence.iter().for_each(|&(opcode, operands)| self.put(opcode, operands));
    }

    fn constant(&mut self, to: i64, number: i64) {
        for step in constant_steps(number, self.features.prefixed) {
            match step {
                Step::Load(value) => self.put(Li, &[to, value]),
                Step::LoadShifted(value) => self.put(Lis, &[to, value]),
                Step::Or(value) => self.put(Ori, &[to, to, value]),
                Step::OrShifted(value) => self.put(Oris, &[to, to, value]),
                Step::Place(left, cleared) => self.put(Rldic, &[to, to, left.into(), cleared.into()]),
                Step::Repeat => self.put(Rldimi, &[to, to, to, 32, 0]),
            }
        }
    }

    /// Reverses the bytes of the low word of `from`, and clears the high one.
    fn swap_word(&mut self, to: i64, from: i64) {
        self.put(Rlwinm, &[to, from, 8, 0, 31]);
        self.put_all(&[(Rlwimi, &[to, to, from, 24, 0, 7]), (Rlwimi, &[to, to, from, 24, 16, 23])]);
    }

    fn bind_new_label(&mut self) -> Label {
        let label = self.code.new_label();
        self.code.bind(label);
        label
    }

    fn branch_unless_equal(&mut self, label: Label) {
        self.code.variable(Branch::new(Some(When::Holds(Cond::EQUAL.inverted(), 0)), label));
    }

    /// `size` is the base-2 logarithm of the bytes.
    fn compare_and_exchange(&mut self, size: u32, [old, new, address]: [i64; 3], compares: &[Asm]) {
        let (retry, done) = (self.bind_new_label(), self.code.new_label());
        self.put(Lbarx.twin(size), &[old, 0, address]);
        for compare in compares {
            self.put_asm(compare);
            self.branch_unless_equal(done);
        }
        self.put(Stbcx.twin(size), &[new, 0, address]);
        self.branch_unless_equal(retry);
        self.code.bind(done);
    }

    fn read_modify_write(&mut self, old: i64, address: i64, operand: i64, size: u32, operation: AtomicOp) {
        let retry = self.bind_new_label();
        self.put(Lbarx.twin(size), &[old, 0, address]);
        let opcode = match operation {
            AtomicOp::Exchange => None,
            AtomicOp::Add => Some(Add),
            AtomicOp::Sub => Some(Subf),
            AtomicOp::And => Some(And),
            AtomicOp::Nand => Some(Nand),
            AtomicOp::Or => Some(Or),
            AtomicOp::Xor => Some(Xor),
            other => unreachable!("the legaliser expands `{}`", other.name()),
        };
        opcode.into_iter().for_each(|opcode| self.put(opcode, &[0, operand, old]));
        self.put(Stbcx.twin(size), &[if opcode.is_some() { 0 } else { operand }, 0, address]);
        self.branch_unless_equal(retry);
    }

    /// Stores the address of the last instruction in the buffer at `r3`, and jumps over that one.
    fn set_jump(&mut self) {
        let done = self.code.new_label();
        self.put_all(&[(Std, &[2, 3, 24]), (Mfcr, &[0]), (Stw, &[0, 3, 32])]);
        self.code.fixed.put(&0x429f_0005u32.to_le_bytes());
        self.code.fixed.line(format_args!("bcl\t20, 31, .+4"));
        self.put_all(&[(Mflr, &[4]), (Addi, &[4, 4, 20]), (Std, &[4, 3, 8]), (Li, &[3, 0])]);
        self.code.variable(Branch::new(None, done));
        self.put(Li, &[3, 1]);
        self.code.bind(done);
    }
}
