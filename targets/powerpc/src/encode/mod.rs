//! Turns an allocated function into code.
//!
//! Needs: a laid-out frame.
//! The walk leaves out jumps to the next block, and turns a branch to a bare return into a conditional return.

mod addresses;
mod assembly;
mod branches;
mod debug;
mod pool;
mod sequences;
#[cfg(test)]
mod tests;
mod unwind;
mod word;

use defuse_emit::asm::{Assembly, InstructionSet};
use defuse_emit::{Assembler, ExceptionTable, FunctionCode, Label, RelocTarget, TwoWay, abi, symbol_name};
use defuse_mir::{Block, Effects, Error, Function, HashSet, Inst, Module, Op, OperandKind, Reg, Result};
use defuse_target::{Context, FileType};

use crate::features::Features;
use crate::fields::Cond;
use crate::frame::{Stage, is_unwound};
use crate::insts::{Form, Opcode};
pub(crate) use assembly::Words;
use branches::{Branch, When};
use pool::Pool;
use unwind::Unwinding;
use word::{Asm, Names};

/// In `st_other`: the function has a second entry, two instructions in, for callers with its TOC pointer.
const HAS_LOCAL_ENTRY: u8 = 3 << 5;
/// In `st_other`: the function needs no TOC pointer, and may not preserve it.
const LOSES_TOC: u8 = 1 << 5;
/// A prefixed instruction must not cross a multiple of 64. Keeping it off multiples of 32 instead
/// costs a few more no-ops, and lets functions be aligned half as much.
const PREFIX_BOUNDARY: u32 = 32;
const R_PPC64_PCREL_OPT: u32 = 123;

struct Encoder<'a> {
    func: &'a Function,
    features: &'a Features,
    names: Names<'a>,
    code: Assembler<Branch>,
    assembly: Assembly<<Words as InstructionSet>::Row>,
    pool: Pool,
    unwinding: Option<Unwinding>,
    exceptions: Option<ExceptionTable<'a>>,
    has_prefixes: bool,
    /// The ends of the loads from the global offset table that the linker may merge with their one
    /// use, which is still to come, and their registers.
    open_hints: Vec<(Label, Reg)>,
    /// The end of each such load, and the start of its use.
    hints: Vec<[Label; 2]>,
}

pub(crate) fn run(func: &Function, features: &Features, context: &mut Context<'_>) -> Result<FunctionCode> {
    let (module, with_text) = (context.module, context.options.file_type == FileType::Assembly);
    let names = Names { module, function: func.symbol };
    let assembly = defuse_emit::asm::parse(func, module, Words::grammar, &crate::constraints::spell_operand)?;
    let mut code = Assembler::new(func.symbol, (), assembly.labels, with_text);
    let is_described = module.symbol(func.symbol).debug.is_some();
    let unwinding = (is_unwound(func) || is_described).then(|| Unwinding::new(func, &mut code));
    let exceptions = ExceptionTable::new(func, &mut code);
    let (open_hints, hints) = Default::default();
    let mut encoder = Encoder {
        func,
        features,
        names,
        code,
        assembly,
        pool: Pool::new(func),
        unwinding,
        exceptions,
        has_prefixes: false,
        open_hints,
        hints,
    };
    let other_bits = encoder.entry_points();
    for block in func.blocks() {
        encoder.code.start_block(func, module, block);
        if let Some(unwinding) = &mut encoder.unwinding {
            unwinding.start_block(&mut encoder.code, block);
        }
        for inst in func.insts(block) {
            if let Some(table) = &encoder.exceptions {
                table.before(inst, &mut encoder.code);
            }
            if func.op(inst) == Op::InlineAsm {
                encoder.inline_assembly(block, inst)?
            } else {
                encoder.inst(block, inst)
            }
            if let Some(table) = &mut encoder.exceptions {
                table.after(inst, &mut encoder.code);
            }
        }
    }
    if encoder.code.fixed.bytes.is_empty()
        && !func.attributes.naked
        && func.successors(func.entry()).len() == 0
    {
        // No two functions may share an address.
        encoder.put(Opcode::Trap, &[]);
    }
    let align = if encoder.has_prefixes {
        PREFIX_BOUNDARY
    } else if func.attributes.optimize_size {
        4
    } else {
        16
    };
    let frame = debug::Frame { func, layout: crate::frame::Layout::of(&func.frame) };
    let (mut code, labels) =
        encoder.code.finish_with_variables(func, module, align.ilog2() as u8, Some(&frame))?;
    code.other_bits = other_bits;
    code.chunk.insert_relocs(encoder.hints.iter().map(|&[end, user]| {
        let load = labels.of(end) - 8;
        (load.into(), R_PPC64_PCREL_OPT, RelocTarget::Nothing, (labels.of(user) - load).into())
    }));
    code.companions.extend(encoder.pool.finish(func, names, &labels, with_text));
    match encoder.unwinding {
        Some(unwinding) if !is_unwound(func) => unwinding.describe(&mut code, &labels),
        Some(unwinding) => unwinding.finish(module, encoder.exceptions.as_ref(), &mut code, &labels),
        None => {}
    }
    Ok(code)
}

/// Refuses a module in which a call that cannot restore the TOC pointer goes to a function that loses it.
pub(crate) fn check_calls(module: &Module, functions: Vec<FunctionCode>) -> Result<Vec<FunctionCode>> {
    let loses = |code: &&FunctionCode| {
        code.other_bits == LOSES_TOC && crate::abi::shares_toc(module.symbol(code.symbol))
    };
    let losing: HashSet<_> = functions.iter().filter(loses).map(|code| code.symbol).collect();
    for code in functions.iter().filter(|code| !losing.is_empty() && code.other_bits == HAS_LOCAL_ENTRY) {
        for reloc in code.chunk.relocs.iter().filter(|reloc| reloc.kind == abi::R_PPC64_REL24) {
            if let RelocTarget::Symbol(callee) = reloc.target
                && losing.contains(&callee)
            {
                let name = module.symbol(callee).display_name();
                let message = format!(
                    "a function that uses the TOC cannot call the PC-relative function `@{name}` of its own module"
                );
                return Err(Error::at(module.symbol(code.symbol).origin, message));
            }
        }
    }
    Ok(functions)
}

impl Encoder<'_> {
    /// Writes the global entry point if the function needs one, and returns the bits for its symbol.
    fn entry_points(&mut self) -> u8 {
        use Opcode::*;
        let func = self.func;
        let needs_toc = |inst| {
            func.effects(inst).contains(Effects::CALL)
                || !self.features.pc_relative
                    && (func.op(inst) == Op::InlineAsm
                        || matches!(
                            Opcode::of(func, inst),
                            Some(Address | TableAddress | TocHigh | GotEntry | InitialExec)
                        ))
        };
        if !func.all_insts().any(needs_toc) {
            return 0;
        }
        let name = symbol_name(self.names.module, func.symbol);
        if self.features.pc_relative {
            self.code.fixed.line(format_args!(".localentry\t{name}, 1"));
            return LOSES_TOC;
        }
        let (toc, start) = (RelocTarget::Symbol(self.names.module.import(".TOC.")), self.code.new_label());
        self.code.bind(start);
        let start = self.code.label_name(start);
        let out = &mut self.code.fixed;
        for (word, kind, addend) in
            [(0x3c4c_0000u32, abi::R_PPC64_REL16_HA, 0), (0x3842_0000, abi::R_PPC64_REL16_LO, 4)]
        {
            out.reloc(kind, toc, addend);
            out.put(&word.to_le_bytes());
        }
        out.line(format_args!(
            "addis\t2, 12, .TOC.-{start}@ha\n\taddi\t2, 2, .TOC.-{start}@l\n\t.localentry\t{name}, 8"
        ));
        HAS_LOCAL_ENTRY
    }

    fn inst(&mut self, block: Block, inst: Inst) {
        let func = self.func;
        self.code.locate(inst);
        let opcode = match (func.op(inst), Opcode::of(func, inst)) {
            (Op::Jump | Op::CheckUnwind, _) => {
                return self.jump(block, func.edge_target(func.successor(block, 0)));
            }
            (_, Some(opcode)) => opcode,
            (op, None) => {
                return assert!(
                    matches!(op, Op::LandingPad | Op::Entry | Op::Undef | Op::Unreachable),
                    "`{}` cannot be encoded",
                    op.name()
                );
            }
        };
        if !self.open_hints.is_empty() {
            self.close_hint(inst);
        }
        let asm = self.lower(inst, opcode);
        match opcode {
            Opcode::BranchIf => {
                self.two_way(block, When::Holds(Cond::of(func.uses(inst)[1]), asm.operands[0] as u32 & 7));
            }
            Opcode::BranchCounting => self.two_way(block, When::Counted { is_zero: false }),
            Opcode::Unwind => {
                if let (Some(unwinding), Some(stage)) = (&mut self.unwinding, Stage::of(func, inst)) {
                    unwinding.reach(&mut self.code, stage);
                }
            }
            _ if *opcode.row() == Form::Pseudo => self.expand(inst, &asm),
            _ => match func.uses(inst).last().and_then(|last| last.as_constant()) {
                Some(address) => self.access_at(asm, address),
                None => self.put_asm(&asm),
            },
        }
    }

    /// The target's instruction `inst` with its operands as numbers. An address is 0.
    fn lower(&self, inst: Inst, opcode: Opcode) -> Asm {
        let (desc, defs, uses) = (opcode.desc(), self.func.defs(inst), self.func.uses(inst));
        let mut asm = Asm::new(opcode, &[]);
        for (number, operand) in
            asm.operands.iter_mut().zip(defs[..desc.defs.len()].iter().chain(&uses[..desc.uses.len()]))
        {
            *number = match operand.kind() {
                OperandKind::Imm | OperandKind::Const => operand.as_imm().unwrap_or_default().into(),
                _ => operand.assigned().0.into(),
            };
        }
        asm.is_record = defs.len() > desc.defs.len();
        asm
    }

    /// Notes `inst` as the use of a hinted load, if it is one.
    fn close_hint(&mut self, inst: Inst) {
        let is_read = |hint: &(Label, Reg)| self.func.uses(inst).contains(&hint.1.into());
        if let Some((end, _)) =
            self.open_hints.iter().position(is_read).map(|at| self.open_hints.swap_remove(at))
        {
            self.hints.push([end, self.code.here()]);
            let end = self.code.label_name(end);
            self.code.fixed.line(format_args!(".reloc\t{end}-8, R_PPC64_PCREL_OPT, .-({end}-8)"));
        }
    }

    fn jump(&mut self, block: Block, target: Block) {
        if self.func.next_block(block) != Some(target) {
            self.code.variable(Branch::new(None, target));
        }
    }

    fn two_way(&mut self, block: Block, when: When) {
        let func = self.func;
        let TwoWay { is_inverted, taken, other, .. } = TwoWay::new(func, block);
        let when = when.inverted_if(is_inverted);
        if func.first_inst(taken).is_some_and(|first| Opcode::of(func, first) == Some(Opcode::Blr)) {
            when.write_return(&mut self.code.fixed);
        } else {
            self.code.variable(Branch::new(Some(when), taken));
        }
        self.jump(block, other);
    }

    fn put(&mut self, opcode: Opcode, operands: &[i64]) {
        self.put_asm(&Asm::new(opcode, operands));
    }

    fn put_asm(&mut self, asm: &Asm) {
        debug_assert!(!matches!(*asm.opcode.row(), Form::Word { isa, .. } if !self.features.has(isa)));
        debug_assert!(self.features.prefixed || !asm.is_prefixed());
        if self.features.prefixed && asm.is_prefixed() {
            self.has_prefixes = true;
            self.code.keep_together(8, PREFIX_BOUNDARY);
        }
        asm.write(self.names, &mut self.code.fixed);
    }
}
