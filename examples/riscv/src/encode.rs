//! Turns an allocated function into bytes and, on request, their text.

use std::fmt::Display;

use defuse_emit::{
    Addresses, Assembler, Chunk, FunctionCode, Label, Relaxable, RelocTarget, TwoWay, abi as elf, symbol_name,
};
use defuse_mir::{Block, Error, Function, Inst, IntCond, Module, Op, Operand, Reg, Result};
use defuse_target::{Context, FileType};

use crate::insts::Opcode::{self, *};
use crate::insts::{Form, steps_to};
use crate::regs::{MACHINE, RA, SCRATCH, ZERO};

fn name(reg: Reg) -> &'static str {
    MACHINE.reg(reg).name
}

/// Appends `opcode` on the registers that it has of `a`, `b` and `c`. Its `immediate` is spelt as `shown`.
fn put_as(out: &mut Chunk, opcode: Opcode, [a, b, c]: [Reg; 3], immediate: i32, shown: &dyn Display) {
    let (row, number) = (opcode.row(), immediate as u32);
    let ([x, y, z], mnemonic) = ([a, b, c].map(|reg| u32::from(reg.0)), row.mnemonic);
    let [a, b, c] = [a, b, c].map(name);
    let (fields, text) = match row.form {
        Form::Registers => (x << 7 | y << 15 | z << 20, format_args!("{mnemonic}\t{a}, {b}, {c}")),
        Form::Immediate => (x << 7 | y << 15 | number << 20, format_args!("{mnemonic}\t{a}, {b}, {shown}")),
        Form::Upper => (x << 7 | number << 12, format_args!("{mnemonic}\t{a}, {shown}")),
        Form::Load => (x << 7 | y << 15 | number << 20, format_args!("{mnemonic}\t{a}, {shown}({b})")),
        Form::Store => {
            let offset = (number & 31) << 7 | number >> 5 << 25;
            (offset | y << 15 | x << 20, format_args!("{mnemonic}\t{a}, {shown}({b})"))
        }
        Form::Bare => (0, format_args!("{mnemonic}")),
        Form::Pseudo => unreachable!("`{opcode:?}` has no bits"),
    };
    out.put(&(row.bits | fields).to_le_bytes());
    out.line(text);
}

fn put(out: &mut Chunk, opcode: Opcode, to: Reg, from: Reg, immediate: i32) {
    put_as(out, opcode, [to, from, ZERO], immediate, &immediate);
}

/// A comparison of two registers.
#[derive(Clone, Copy)]
struct Test(IntCond, Reg, Reg);

impl Test {
    fn of(operands: &[Operand]) -> Test {
        let cond = IntCond::from_code(operands[2].as_imm().unwrap_or_default() as u16);
        Test(cond, operands[0].assigned(), operands[1].assigned())
    }

    fn inverted(self) -> Test {
        Test(self.0.inverted(), self.1, self.2)
    }

    fn put_branch(self, out: &mut Chunk, distance: u32, target: &dyn Display) {
        let (mnemonic, funct3) = match self.0 {
            IntCond::Eq => ("beq", 0),
            IntCond::Ne => ("bne", 1),
            IntCond::Slt => ("blt", 4),
            IntCond::Sge => ("bge", 5),
            IntCond::Ult => ("bltu", 6),
            IntCond::Uge => ("bgeu", 7),
            other => unreachable!("selection swaps the operands of `{}`", other.name()),
        };
        let offset = (distance >> 12 & 1) << 31
            | (distance >> 5 & 63) << 25
            | (distance & 30) << 7
            | (distance >> 11 & 1) << 7;
        out.put(
            &(offset | u32::from(self.2.0) << 20 | u32::from(self.1.0) << 15 | funct3 << 12 | 0x63)
                .to_le_bytes(),
        );
        out.line(format_args!("{mnemonic}\t{}, {}, {target}", name(self.1), name(self.2)));
    }
}

/// A jump to a label. A conditional one that does not reach becomes its opposite around a plain one.
struct Jump {
    test: Option<Test>,
    label: Label,
    is_far: bool,
}

impl Relaxable for Jump {
    type Mode = ();

    fn size(&self) -> u32 {
        4 << u32::from(self.is_far)
    }

    fn max_size(&self) -> u32 {
        4 << u32::from(self.test.is_some())
    }

    fn grow(&mut self, at: u32, labels: &Addresses) -> Result<bool> {
        let distance = labels.of(self.label).abs_diff(at);
        if distance >= (1 << 20) - 4 {
            return Err(Error::new("the function is too large: a jump reaches 1 MiB"));
        }
        let grows = !self.is_far && self.test.is_some() && distance >= 1 << 12;
        self.is_far |= grows;
        Ok(grows)
    }

    fn write(&self, (): (), labels: &Addresses, out: &mut Chunk) {
        let (target, to) = (labels.name(self.label), labels.of(self.label));
        match self.test {
            Some(test) if self.is_far => test.inverted().put_branch(out, 8, &".+8"),
            Some(test) => return test.put_branch(out, to.wrapping_sub(out.offset() as u32), &target),
            None => {}
        }
        let distance = to.wrapping_sub(out.offset() as u32);
        let offset = (distance >> 20 & 1) << 31
            | (distance & 0x7fe) << 20
            | (distance >> 11 & 1) << 20
            | distance & 0xf_f000;
        out.put(&(offset | 0x6f).to_le_bytes());
        out.line(format_args!("j\t{target}"));
    }

    fn jump((): (), label: Label) -> Jump {
        Jump { test: None, label, is_far: false }
    }

    fn write_padding((): (), bytes: u32, out: &mut Chunk) {
        out.put(&Addi.row().bits.to_le_bytes().repeat(bytes as usize / 4));
    }
}

struct Encoder<'a> {
    func: &'a Function,
    module: &'a Module,
    code: Assembler<Jump>,
}

pub(crate) fn run(func: &Function, context: &Context<'_>) -> Result<FunctionCode> {
    let (module, with_text) = (context.module, context.options.file_type == FileType::Assembly);
    let code = Assembler::new(func.symbol, (), func.block_count(), with_text);
    let mut encoder = Encoder { func, module, code };
    for block in func.blocks() {
        encoder.code.start_block(func, module, block);
        for inst in func.insts(block) {
            encoder.code.locate(inst);
            match (func.op(inst), Opcode::of(func, inst)) {
                (_, Some(opcode)) => encoder.inst(block, inst, opcode),
                (Op::Jump, _) => encoder.go_to(block, func.edge_target(func.successor(block, 0))),
                (Op::Unreachable, _) => put(&mut encoder.code.fixed, Ebreak, ZERO, ZERO, 0),
                _ => {}
            }
        }
    }
    Ok(encoder.code.finish_function(func, module, 2)?.0)
}

impl Encoder<'_> {
    fn go_to(&mut self, from: Block, to: Block) {
        if self.func.next_block(from) != Some(to) {
            self.code.variable(Jump::jump((), to.into()));
        }
    }

    fn inst(&mut self, block: Block, inst: Inst, opcode: Opcode) {
        let (func, operands, out) = (self.func, self.func.operands(inst), &mut self.code.fixed);
        let regs = [0, 1, 2].map(|index| operands.get(index).and_then(|it| it.as_reg()).unwrap_or(ZERO));
        let constant = || func.uses(inst)[0].as_constant().expect("the first input is a constant");
        let address = || func.as_symbol(constant()).expect("it is a symbol's address");
        let [to, from, _] = regs;
        match opcode {
            Li => {
                let steps = steps_to(func.as_bits(constant()).expect("it is a number") as i64);
                for (index, (step, number)) in steps.into_iter().enumerate() {
                    put(out, step, to, if index == 0 { ZERO } else { to }, number);
                }
            }
            La => {
                let (symbol, offset) = address();
                let name = symbol_name(self.module, symbol);
                for (step, kind, part) in [(Lui, elf::R_RISCV_HI20, "hi"), (Addi, elf::R_RISCV_LO12_I, "lo")]
                {
                    out.reloc(kind, RelocTarget::Symbol(symbol), offset);
                    put_as(out, step, [to; 3], 0, &format_args!("%{part}({name}{offset:+})"));
                }
            }
            Call | TailCall => {
                let (symbol, text) = (address().0, out.text.take());
                let (base, link) = if opcode == Call { (RA, RA) } else { (SCRATCH, ZERO) };
                out.reloc(elf::R_RISCV_CALL_PLT, RelocTarget::Symbol(symbol), 0);
                put(out, Auipc, base, ZERO, 0);
                put(out, Jalr, link, base, 0);
                // Assembly has one word for the pair.
                out.text = text;
                let name = symbol_name(self.module, symbol);
                if opcode == Call {
                    out.line(format_args!("call\t{name}"))
                } else {
                    out.line(format_args!("jump\t{name}, t6"))
                }
            }
            CallReg => put(out, Jalr, RA, func.uses(inst)[0].assigned(), 0),
            TailCallReg | JumpReg => put(out, Jalr, ZERO, to, 0),
            Ret => put(out, Jalr, ZERO, RA, 0),
            Select => {
                Test::of(&operands[3..]).put_branch(out, 8, &".+8");
                put(out, Addi, to, regs[2], 0);
            }
            Branch => {
                let (way, test) = (TwoWay::new(func, block), Test::of(operands));
                let test = Some(if way.is_inverted { test.inverted() } else { test });
                self.code.variable(Jump { test, label: way.taken.into(), is_far: false });
                self.go_to(block, way.other);
            }
            JumpTable => {
                // Into a row of jumps that follows at once.
                put(out, Auipc, SCRATCH, ZERO, 0);
                put_as(out, Add, [SCRATCH, SCRATCH, to], 0, &"");
                put(out, Jalr, ZERO, SCRATCH, 12);
                for &successor in func.jump_table(inst).expect("it kept its table") {
                    let target = func.edge_target(func.successor(block, successor as usize));
                    self.code.variable(Jump::jump((), target.into()));
                }
            }
            _ => {
                let immediate = operands.last().and_then(|it| it.as_imm()).unwrap_or_default();
                put_as(out, opcode, [to, from, regs[2]], immediate, &immediate);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_has_the_bytes_of_its_text() {
        let example = |&opcode: &Opcode| {
            let number = match opcode {
                Slli | Srli | Srai | Lui | Auipc => 37,
                _ => -1234,
            };
            let mut chunk = Chunk::new(true);
            put_as(&mut chunk, opcode, [Reg(5), Reg(18), Reg(29)], number, &number);
            chunk
        };
        let real = Opcode::ALL.iter().filter(|opcode| opcode.row().form != Form::Pseudo);
        defuse_testkit::check_encodings(
            &["-triple=riscv64", "-mattr=+m"],
            &real.map(example).collect::<Vec<_>>(),
        );
    }
}
