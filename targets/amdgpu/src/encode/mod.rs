//! Turns a finished function into code, and notes what it needs to run.

mod branches;
#[cfg(test)]
mod tests;
mod word;

use defuse_emit::{Assembler, FunctionCode, RelocTarget, TwoWay, symbol_name};
use defuse_mir::{Block, Function, Inst, Module, Op, Operand, Result, SlotKind, Symbol, SymbolKind};
use defuse_target::{Context, FileType};

use crate::abi::{self, Inputs};
use crate::insts::Opcode::{self, *};
use crate::insts::immediate;
use crate::passes::waits::EVERYTHING;
use crate::regs::{FIRST_VECTOR, RETURN_ADDRESS, TEMPORARY, part};
use branches::{Branch, ON_EXEC, ON_SCC, Test};
use word::{Asm, name, number};

/// The relocations for the low word of a distance; those for the high word come next.
pub(crate) const R_AMDGPU_GOTPCREL32_LO: u32 = 8;
pub(crate) const R_AMDGPU_REL32_LO: u32 = 10;
/// The size from which a function may have a branch that needs scratch registers.
const FAR_FUNCTION_BYTES: u64 = 1 << 17;

/// What a function needs, by itself or with all that it calls.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    pub(crate) vectors: u32,
    pub(crate) scalars: u32,
    pub(crate) local_bytes: u32,
    pub(crate) stack_bytes: u32,
    /// Whether recursion or a call through a pointer leaves the depth of the stack open.
    pub(crate) is_stack_open: bool,
}

/// What a kernel says of its launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel {
    pub(crate) inputs: Inputs,
    pub(crate) group_size: u32,
    pub(crate) has_uniform_groups: bool,
    pub(crate) flushes_subnormals: bool,
}

pub(crate) struct Compiled {
    pub(crate) code: FunctionCode,
    pub(crate) needs: Needs,
    /// The functions whose address it takes.
    pub(crate) callees: Vec<Symbol>,
    pub(crate) kernel: Option<Kernel>,
}

struct Encoder<'a> {
    func: &'a Function,
    module: &'a Module,
    code: Assembler<Branch>,
    needs: Needs,
    callees: Vec<Symbol>,
    inputs: Inputs,
}

pub(crate) fn run(func: &Function, context: &mut Context<'_>) -> Result<Compiled> {
    let module = context.module;
    let code =
        Assembler::new(func.symbol, (), func.block_count(), context.options.file_type == FileType::Assembly);
    let mut encoder = Encoder {
        func,
        module,
        code,
        needs: Needs::default(),
        callees: Vec::new(),
        inputs: Inputs::default(),
    };
    for block in func.blocks() {
        encoder.code.start_block(func, module, block);
        func.insts(block).for_each(|inst| encoder.inst(block, inst));
    }
    let Encoder { code, mut needs, callees, inputs, .. } = encoder;
    let (code, _) = code.finish_function(func, module, if abi::is_kernel(func) { 8 } else { 2 })?;
    let outgoing = func
        .frame
        .slots
        .values()
        .filter(|slot| slot.kind == SlotKind::Outgoing)
        .map(|slot| slot.offset as u32 + 4);
    needs.stack_bytes = func.frame.local_bytes as u32 + outgoing.max().unwrap_or(0);
    needs.scalars = needs.scalars.max(if code.chunk.offset() >= FAR_FUNCTION_BYTES {
        number(TEMPORARY.into()) + 2
    } else {
        0
    });
    let attributes = &func.attributes;
    let kernel = abi::is_kernel(func).then(|| Kernel {
        inputs,
        group_size: abi::group_size(func),
        has_uniform_groups: attributes.uniform_groups,
        flushes_subnormals: attributes.flushes_subnormals,
    });
    Ok(Compiled { code, needs, callees, kernel })
}

impl Encoder<'_> {
    fn inst(&mut self, block: Block, inst: Inst) {
        let func = self.func;
        self.code.locate(inst);
        for units in func
            .operands(inst)
            .iter()
            .filter_map(|operand| operand.as_reg())
            .map(|reg| func.machine.units(reg))
        {
            match units.end {
                end if units.start >= FIRST_VECTOR => {
                    self.needs.vectors = self.needs.vectors.max((end - FIRST_VECTOR) as u32)
                }
                end @ ..=102 => self.needs.scalars = self.needs.scalars.max(end as u32),
                _ => {}
            }
        }
        let (defs, uses) = (func.defs(inst), func.uses(inst));
        match Opcode::of(func, inst) {
            None if func.op(inst) == Op::Jump => self.jump(block, func.edge_target(func.successor(block, 0))),
            None if func.op(inst) == Op::Unreachable => self.put(SEndpgm, &[], &[]),
            None => assert!(
                matches!(func.op(inst), Op::Entry | Op::Undef | Op::InlineAsm),
                "`{}` cannot be encoded",
                func.op(inst).name()
            ),
            Some(Launch) => {
                (self.inputs, self.needs.local_bytes) =
                    (Inputs(immediate(func, inst, 0) as u32), immediate(func, inst, 1) as u32)
            }
            Some(BranchScc) => self.two_way(block, ON_SCC),
            Some(BranchExec) => self.two_way(block, ON_EXEC),
            Some(Call) => {
                self.needs.is_stack_open |= immediate(func, inst, 1) != 0;
                self.put(SSwappcB64, &[RETURN_ADDRESS.into()], &uses[..1]);
            }
            Some(Return) => self.put(SSetpcB64, &[], &uses[..1]),
            Some(opcode @ (PcAddress | GotEntry)) => self.address(defs[0], uses[0], opcode == GotEntry),
            Some(VMovDpp) => {
                let words = [
                    0x7e00_02fa | (number(defs[0]) & 0xff) << 17,
                    number(uses[0]) & 0xff | immediate(func, inst, 1) as u32,
                ];
                words.iter().for_each(|word| self.code.fixed.put(&word.to_le_bytes()));
                let ([first, second], to, from) = (words, name(defs[0]), name(uses[0]));
                self.code
                    .fixed
                    .line(format_args!(".long {first:#x}, {second:#x} ; v_mov_b32_dpp {to}, {from}"));
            }
            Some(opcode) => self.put(opcode, defs, uses),
        }
    }

    fn put(&mut self, opcode: Opcode, defs: &[Operand], uses: &[Operand]) {
        Asm { opcode, defs, uses }.write(&mut self.code.fixed);
    }

    fn address(&mut self, to: Operand, constant: Operand, is_through_table: bool) {
        let (symbol, offset) =
            constant.as_constant().and_then(|value| self.func.as_symbol(value)).expect("it is an address");
        self.callees.extend((self.module.symbol(symbol).kind == SymbolKind::Function).then_some(symbol));
        self.put(SGetpcB64, &[to], &[]);
        let (kind, modifier) = if is_through_table {
            (R_AMDGPU_GOTPCREL32_LO, "gotpcrel32")
        } else {
            (R_AMDGPU_REL32_LO, "rel32")
        };
        for (word, (opcode, half)) in (0..).zip([(SAddU32, "lo"), (SAddcU32, "hi")]) {
            let (register, out) =
                (part(to.as_reg().expect("it has a register"), word, 1).into(), &mut self.code.fixed);
            // The program counter is that of the first addition, whose literal comes 4 bytes on.
            let addend = offset + 4 + 8 * i64::from(word);
            out.put(
                &(0x8000_ff00
                    | u32::from(opcode.row().code) << 23
                    | number(register) << 16
                    | number(register))
                .to_le_bytes(),
            );
            out.reloc(kind + u32::from(word), RelocTarget::Symbol(symbol), addend);
            out.put(&[0; 4]);
            let (mnemonic, register, symbol) =
                (opcode.row().name, name(register), symbol_name(self.module, symbol));
            out.line(format_args!("{mnemonic} {register}, {register}, {symbol}@{modifier}@{half}{addend:+}"));
        }
        if is_through_table {
            self.put(SLoadDwordx2, &[to], &[to, 0.into()]);
            self.put(SWaitcnt, &[], &[EVERYTHING.into()]);
        }
    }

    fn jump(&mut self, block: Block, target: Block) {
        if self.func.next_block(block) != Some(target) {
            self.code.variable(Branch::new(None, target));
        }
    }

    fn two_way(&mut self, block: Block, mut test: Test) {
        let TwoWay { is_inverted, taken, other, .. } = TwoWay::new(self.func, block);
        test.rotate_left(is_inverted.into());
        self.code.variable(Branch::new(Some(test), taken));
        self.jump(block, other);
    }
}
