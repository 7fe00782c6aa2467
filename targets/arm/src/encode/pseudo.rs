//! Expands the pseudo-instructions that must stay in one piece until the end: constants, which the
//! allocator recomputes whole, and exclusive loops, into which no spill may come.

use defuse_emit::{Label, Literal, abi};
use defuse_mir::{AtomicOp, Inst};

use super::Encoder;
use super::asm::{Asm, SymbolRef};
use super::branches::{Branch, Variable};
use crate::fields::Cond;
use crate::insts::Opcode::{self, *};
use crate::regs::{self, MACHINE};

const SP: i32 = 13;
const PC: i32 = 15;
/// The place of a result in the flags, which no encoding has a field for.
const FLAGS: i32 = 0;

impl Encoder<'_> {
    pub(super) fn expand(&mut self, inst: Inst, asm: Asm) {
        let [rd, operand, ..] = asm.operands;
        let part = |opcode, operands: &[i32]| Asm {
            symbol: asm.symbol,
            ..Asm::new(opcode, operands).when(asm.cond)
        };
        match asm.opcode {
            Const32 => {
                self.put(part(Movw, &[rd, operand]));
                self.put(part(Movt, &[rd, rd, if asm.symbol.is_some() { operand } else { operand >> 16 }]));
            }
            VmovD => {
                for half in 0..2 {
                    let single =
                        |double: i32| i32::from(regs::s(MACHINE.regs[double as usize].number * 2 + half).0);
                    self.put(part(VmovS, &[single(rd), single(operand)]));
                }
            }
            VmovQ if asm.cond == Cond::Always => self.put(Asm::new(VorrQ, &[rd, operand, operand])),
            VmovQ => {
                for half in 0..2 {
                    let double =
                        |quad: i32| i32::from(regs::d(MACHINE.regs[quad as usize].number * 2 + half).0);
                    self.put(part(VmovD, &[double(rd), double(operand)]));
                }
            }
            Literal if asm.symbol.is_some() => self.load_address(&asm, abi::R_ARM_ABS32, "", None),
            Literal | LiteralS => self.load_literal(rd, defuse_emit::Literal::words(&[operand as u32])),
            LiteralD => {
                let bits = self.func.uses(inst)[0].as_constant().and_then(|value| self.func.as_bits(value));
                let bits = bits.expect("a literal has known bits");
                self.load_literal(rd, defuse_emit::Literal::words(&[bits as u32, (bits >> 32) as u32]));
            }
            PcAddress => {
                let symbol = asm.symbol.map(|target| SymbolRef { is_relative: true, ..target });
                self.put(Asm { symbol, ..Asm::new(Movw, &[rd, operand - 8 - self.pc_bias()]) });
                self.put(Asm { symbol, ..Asm::new(Movt, &[rd, rd, operand - 4 - self.pc_bias()]) });
                self.add_pc(rd);
            }
            ThreadOffset => self.load_address(&asm, abi::R_ARM_TLS_LE32, "(TPOFF)", None),
            TlsIndex => self.load_relative(&asm, abi::R_ARM_TLS_GD32, "(TLSGD)"),
            GotEntry => {
                if asm.symbol.is_some_and(|target| self.module.symbol(target.symbol).thread_local.is_some()) {
                    self.load_relative(&asm, abi::R_ARM_TLS_IE32, "(GOTTPOFF)");
                } else {
                    self.load_relative(&asm, abi::R_ARM_GOT_PREL, "(GOT_PREL)");
                }
                self.put(Asm::new(Ldr, &[rd, rd, 0]));
            }
            CmpXchg => {
                let [old, status, _, address, expected, new, bytes, ..] = asm.operands;
                let (load, store) = exclusive_pair(bytes);
                let compares = [Asm::new(CmpReg, &[FLAGS, old, expected, 0])];
                self.compare_and_exchange(
                    Asm::new(load, &[old, address]),
                    &compares,
                    Asm::new(store, &[status, new, address]),
                );
            }
            CmpXchgPair => {
                let [low, high, status, _, address, expected_low, expected_high, new_low, new_high] =
                    asm.operands;
                let compares = [
                    Asm::new(CmpReg, &[FLAGS, low, expected_low, 0]),
                    Asm::new(CmpReg, &[FLAGS, high, expected_high, 0]).when(Cond::Eq),
                ];
                let store = Asm::new(Strexd, &[status, new_low, new_high, address]);
                self.compare_and_exchange(Asm::new(Ldrexd, &[low, high, address]), &compares, store);
            }
            AtomicRmw => self.read_modify_write(&asm),
            SetJump => self.set_jump(),
            LongJump => {
                // The function that set the buffer may use either instruction set's frame pointer.
                for (reg, offset) in [(1, 8), (7, 0), (11, 0), (0, 4)] {
                    self.put(Asm::new(Ldr, &[reg, 0, offset]));
                }
                self.put(Asm::new(MovReg, &[SP, 1, 0]));
                self.put(Asm::new(TailCallReg, &[0]));
            }
            other => unreachable!("frame layout replaces {other:?}"),
        }
    }

    /// How far `pc` reads ahead of the instruction that reads it.
    fn pc_bias(&self) -> i32 {
        if self.is_thumb { 4 } else { 8 }
    }

    fn add_pc(&mut self, rd: i32) {
        self.put(Asm::new(AddReg, &if self.is_thumb { [rd, rd, PC, 0] } else { [rd, PC, rd, 0] }));
    }

    fn load_literal(&mut self, reg: i32, literal: Literal) {
        self.close_it_block();
        self.needs_word_alignment = true;
        // A short reach keeps the 16-bit form in range.
        let is_narrow = self.is_thumb && reg < 8;
        let label = self.code.literal(literal, if is_narrow || reg >= 16 { 1020 } else { 4092 });
        self.code.variable(Variable::Literal { reg: reg as u32, label, size: if is_narrow { 2 } else { 4 } });
    }

    fn load_address(&mut self, asm: &Asm, kind: u32, modifier: &'static str, anchor: Option<Label>) {
        let symbol = asm.symbol.expect("an address has a symbol").symbol;
        let addend = asm.operands[1] - anchor.map_or(0, |_| self.pc_bias());
        self.load_literal(asm.operands[0], Literal::Address { symbol, addend, kind, modifier, anchor });
    }

    /// Loads a distance from the code that the linker fills in, and makes it an address.
    fn load_relative(&mut self, asm: &Asm, kind: u32, modifier: &'static str) {
        let anchor = self.code.new_label();
        self.load_address(asm, kind, modifier, Some(anchor));
        self.code.bind(anchor);
        self.add_pc(asm.operands[0]);
    }

    fn bind_new_label(&mut self) -> Label {
        self.close_it_block();
        let label = self.code.new_label();
        self.code.bind(label);
        label
    }

    fn branch_unless_equal(&mut self, label: Label) {
        self.close_it_block();
        self.code.variable(Variable::Branch(Branch::new(self.is_thumb, Cond::Ne, label)));
    }

    /// Ends an exclusive loop with `store`, whose first operand tells whether to try again.
    fn store_or_retry(&mut self, store: Asm, retry: Label) {
        self.put(store);
        self.put(Asm::new(CmpImm, &[FLAGS, store.operands[0], 0]));
        self.branch_unless_equal(retry);
    }

    fn compare_and_exchange(&mut self, load: Asm, compares: &[Asm], store: Asm) {
        let (retry, done) = (self.bind_new_label(), self.code.new_label());
        self.put(load);
        compares.iter().for_each(|&compare| self.put(compare));
        self.branch_unless_equal(done);
        self.store_or_retry(store, retry);
        self.code.bind(done);
        self.put(Asm::new(Clrex, &[]));
    }

    fn read_modify_write(&mut self, asm: &Asm) {
        let [old, mut new, status, _, address, operand, bytes, operation, _] = asm.operands;
        let (load, store) = exclusive_pair(bytes);
        let operation = AtomicOp::from_code(operation as u16);
        let retry = self.bind_new_label();
        self.put(Asm::new(load, &[old, address]));
        let opcode = match operation {
            AtomicOp::Exchange => None,
            AtomicOp::Add => Some(AddReg),
            AtomicOp::Sub => Some(SubReg),
            AtomicOp::And | AtomicOp::Nand => Some(AndReg),
            AtomicOp::Or => Some(OrrReg),
            AtomicOp::Xor => Some(EorReg),
            other => unreachable!("the legaliser expands `{}`", other.name()),
        };
        match opcode {
            Some(opcode) => {
                self.put(Asm { flags_are_dead: true, ..Asm::new(opcode, &[new, old, operand, 0]) })
            }
            None => new = operand,
        }
        if operation == AtomicOp::Nand {
            self.put(Asm::new(MvnReg, &[new, new, 0]));
        }
        self.store_or_retry(Asm::new(store, &[status, new, address]), retry);
    }

    /// Stores the address of the last instruction in the buffer, and jumps over that one.
    fn set_jump(&mut self) {
        let done = self.code.new_label();
        let short = |opcode, operands: &[i32]| Asm { flags_are_dead: true, ..Asm::new(opcode, operands) };
        self.put(short(MovReg, &[1, PC, 0]));
        // Five instructions of 2 or 4 bytes lie before the address; a Thumb one has its low bit set.
        self.put(short(AddImm, &[1, 1, if self.is_thumb { 10 + 1 } else { 20 } - self.pc_bias()]));
        self.put(short(Str, &[1, 0, 4]));
        self.put(short(MovImm, &[0, 0]));
        self.code.variable(Variable::Branch(Branch::new(self.is_thumb, Cond::Always, done)));
        self.put(short(MovImm, &[0, 1]));
        self.code.bind(done);
    }
}

/// The exclusive load and store of `bytes` bytes.
fn exclusive_pair(bytes: i32) -> (Opcode, Opcode) {
    match bytes {
        1 => (Ldrexb, Strexb),
        2 => (Ldrexh, Strexh),
        _ => (Ldrex, Strex),
    }
}
