//! The rows that stand for several packets.

use super::{Asm, Encoder, Packet};
use crate::insts::Opcode::*;
use crate::regs::{self, SCRATCH};

/// An odd address in the kernel's part of the address space.
const TRAP_ADDRESS: i32 = -3;

impl Encoder<'_> {
    /// Writes `asm` if it is such a row.
    pub(super) fn expand(&mut self, asm: &Asm, mask: Option<i32>) -> bool {
        match asm.opcode {
            Trap => {
                let load = Asm::new(LoadDAbsolute, &[regs::pair(0).0.into(), TRAP_ADDRESS]);
                self.packet(Packet::of(&[Asm { is_extended: true, ..load }]));
            }
            ExchangeW | ExchangeD => self.exchange(asm, mask),
            _ => return false,
        }
        true
    }

    /// Nothing may come between the locked load and its store, a spill least of all.
    fn exchange(&mut self, asm: &Asm, mask: Option<i32>) {
        let ([old, succeeded, address, expected, change], scratch) = (asm.operands, i32::from(SCRATCH.0));
        let (again, done) = (self.code.new_label(), self.code.new_label());
        let unless = |label| Asm::new(Jump, &[]).to(label).when(asm.reg(1), true);
        let leave = Asm { is_new: true, ..unless(done) };
        let packets: &[&[Asm]] = match mask {
            Some(mask) => &[
                &[Asm::new(LoadLockedW, &[old, address])],
                &[Asm::new(Xor, &[scratch, old, expected])],
                &[
                    Asm::new(BitsClear, &[succeeded, scratch, mask]),
                    Asm::new(Xor, &[scratch, old, change]),
                    leave,
                ],
                &[Asm::new(StoreLockedW, &[succeeded, address, scratch])],
                &[unless(again)],
            ],
            None => &[
                &[Asm::new(LoadLockedD, &[old, address])],
                &[Asm::new(CmpEqPair, &[succeeded, old, expected]), leave],
                &[Asm::new(StoreLockedD, &[succeeded, address, change])],
                &[unless(again)],
            ],
        };
        self.code.bind(again);
        packets.iter().for_each(|insts| self.packet(Packet::of(insts)));
        self.code.bind(done);
    }
}
