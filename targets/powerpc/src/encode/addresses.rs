//! The sequences that name a symbol or the pool: addresses, accesses and calls.

use defuse_emit::{RelocTarget, abi, symbol_name};
use defuse_mir::{Flags, Inst, Reg, Value};

use super::Encoder;
use super::pool::POOL;
use super::word::{Asm, Relocated};
use crate::abi::shares_toc;
use crate::insts::Indexing;
use crate::insts::Opcode::{self, *};

pub(super) const R_PPC64_REL24_NOTOC: u32 = 116;
const R_PPC64_PCREL34: u32 = 132;
const R_PPC64_GOT_PCREL34: u32 = 133;
const R_PPC64_GOT_TLSGD_PCREL34: u32 = 148;
const R_PPC64_GOT_TPREL_PCREL34: u32 = 150;

/// A relocation, and what follows the name for it in assembly.
type Kind = (u32, &'static str);

/// One way to reach a symbol: an `addis` and the instruction `last`, or `last` alone with a prefix.
struct Route {
    base: i64,
    last: Opcode,
    high: Kind,
    low: Kind,
    relative: Option<Kind>,
}

const TOC: i64 = crate::regs::TOC.0 as i64;
const THREAD: i64 = crate::regs::THREAD.0 as i64;
const PC_RELATIVE: Kind = (R_PPC64_PCREL34, "@pcrel");

const DIRECT: Route = Route {
    base: TOC,
    last: Addi,
    high: (abi::R_PPC64_TOC16_HA, "@toc@ha"),
    low: (abi::R_PPC64_TOC16_LO, "@toc@l"),
    relative: Some(PC_RELATIVE),
};
const THROUGH_GOT: Route = Route {
    base: TOC,
    last: Ld,
    high: (abi::R_PPC64_GOT16_HA, "@got@ha"),
    low: (abi::R_PPC64_GOT16_LO_DS, "@got@l"),
    relative: Some((R_PPC64_GOT_PCREL34, "@got@pcrel")),
};
const LOCAL_EXEC: Route = Route {
    base: THREAD,
    last: Addi,
    high: (abi::R_PPC64_TPREL16_HA, "@tprel@ha"),
    low: (abi::R_PPC64_TPREL16_LO, "@tprel@l"),
    relative: None,
};
const INITIAL_EXEC: Route = Route {
    base: TOC,
    last: Ld,
    high: (abi::R_PPC64_GOT_TPREL16_HA, "@got@tprel@ha"),
    low: (abi::R_PPC64_GOT_TPREL16_LO_DS, "@got@tprel@l"),
    relative: Some((R_PPC64_GOT_TPREL_PCREL34, "@got@tprel@pcrel")),
};
const GENERAL_DYNAMIC: Route = Route {
    base: TOC,
    last: Addi,
    high: (abi::R_PPC64_GOT_TLSGD16_HA, "@got@tlsgd@ha"),
    low: (abi::R_PPC64_GOT_TLSGD16_LO, "@got@tlsgd@l"),
    relative: Some((R_PPC64_GOT_TLSGD_PCREL34, "@got@tlsgd@pcrel")),
};

impl Encoder<'_> {
    /// What the constant `value` stands for in an instruction: its address, or else that of a literal.
    fn locate(&mut self, value: Value) -> (RelocTarget, i64) {
        match self.func.as_symbol(value) {
            Some((symbol, offset)) => (RelocTarget::Symbol(symbol), offset),
            None => (POOL, self.pool.literal(self.func, value)),
        }
    }

    fn put_relocated(&mut self, asm: Asm, (target, addend): (RelocTarget, i64), (kind, modifier): Kind) {
        self.put_asm(&Asm { relocated: Some(Relocated { target, addend, kind, modifier }), ..asm });
    }

    fn follow(&mut self, route: &Route, to: i64, place: (RelocTarget, i64)) {
        if let Some(kind) = route.relative.filter(|_| self.features.pc_relative) {
            return self.put_relocated(Asm { is_relative: true, ..Asm::new(route.last, &[to]) }, place, kind);
        }
        self.put_relocated(Asm::new(Addis, &[to, route.base]), place, route.high);
        self.put_relocated(Asm::new(route.last, &[to, to]), place, route.low);
    }

    /// Writes the load or store `asm`, whose last operand is the constant `address`.
    pub(super) fn access_at(&mut self, asm: Asm, address: Value) {
        let place = self.locate(address);
        match asm.opcode.access().expect("only an access has an address") {
            (_, Indexing::Relative) => {
                self.put_relocated(Asm { is_relative: true, ..asm }, place, PC_RELATIVE)
            }
            (access, _) if access.step == 1 => self.put_relocated(asm, place, DIRECT.low),
            _ => self.put_relocated(asm, place, (abi::R_PPC64_TOC16_LO_DS, DIRECT.low.1)),
        }
    }

    /// Expands a pseudo-instruction whose first input names a symbol, a literal or a table.
    pub(super) fn expand_address(&mut self, inst: Inst, asm: &Asm) {
        let (to, operand) = (asm.operands[0], self.func.uses(inst)[0].as_constant());
        let place = match operand {
            Some(value) => self.locate(value),
            None => (POOL, self.pool.table(asm.operands[1] as u32)),
        };
        let (names, is_relative) = (self.names, self.features.pc_relative);
        let name = names.of(place.0);
        match asm.opcode {
            Address | TableAddress => self.follow(&DIRECT, to, place),
            TocHigh => self.put_relocated(Asm::new(Addis, &[to, TOC]), place, DIRECT.high),
            FloatLiteral | VectorLiteral => {
                let value = operand.expect("a literal is a constant");
                let load = Opcode::load(self.func.ty(value), false).with_indexing(Indexing::Relative);
                self.access_at(Asm::new(load.expect("every access has this form"), &[to]), value);
            }
            GotEntry => {
                self.follow(&THROUGH_GOT, to, place);
                if self.func.flags(inst).contains(Flags::TARGET) {
                    let end = self.code.new_label();
                    self.code.bind(end);
                    self.open_hints.push((end, Reg(to as u16)));
                }
            }
            LocalExec => self.follow(&LOCAL_EXEC, to, place),
            InitialExec => {
                self.follow(&INITIAL_EXEC, to, place);
                // An odd offset tells the linker that the sequence is the PC-relative one.
                let (out, word) =
                    (&mut self.code.fixed, (0x7c00_0214 | to << 21 | to << 16 | THREAD << 11) as u32);
                let bytes = word.to_le_bytes();
                out.put(&bytes[..is_relative.into()]);
                out.reloc(abi::R_PPC64_TLS, place.0, 0);
                out.put(&bytes[is_relative.into()..]);
                out.line(format_args!(
                    "add\t{to}, {to}, {name}@tls{}",
                    if is_relative { "@pcrel" } else { "" }
                ));
            }
            GeneralDynamic => {
                self.follow(&GENERAL_DYNAMIC, to, place);
                self.code.fixed.reloc(abi::R_PPC64_TLSGD, place.0, 0);
                self.call(names.module.import("__tls_get_addr"), true, format_args!("({name}@tlsgd)"));
            }
            _ => {
                let (callee, _) =
                    operand.and_then(|value| self.func.as_symbol(value)).expect("a callee is a symbol");
                self.call(callee, asm.opcode == Call, format_args!(""));
            }
        }
    }

    fn call(&mut self, callee: defuse_mir::Symbol, links: bool, marker: std::fmt::Arguments<'_>) {
        let (module, out) = (self.names.module, &mut self.code.fixed);
        let (kind, modifier) = if self.features.pc_relative {
            (R_PPC64_REL24_NOTOC, "@notoc")
        } else {
            (abi::R_PPC64_REL24, "")
        };
        out.reloc(kind, RelocTarget::Symbol(callee), 0);
        out.put(&(18 << 26 | u32::from(links)).to_le_bytes());
        out.line(format_args!(
            "{}\t{}{modifier}{marker}",
            if links { "bl" } else { "b" },
            symbol_name(module, callee)
        ));
        // The linker puts a reload of the TOC pointer here if the callee has another.
        if !self.features.pc_relative && !shares_toc(module.symbol(callee)) {
            self.put(Nop, &[]);
        }
    }
}
