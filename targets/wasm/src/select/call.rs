//! Calls, returns and intrinsics.

use defuse_codegen::select::{Results, Selector};
use defuse_mir::{CallFlags, Error, Head, Inst, Op, Operand, Result, SymbolKind, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Isel;
use crate::features::Features;
use crate::frame::Global;
use crate::insts::types::I8X16;
use crate::insts::{Form, Opcode};
use crate::passes::{INSTRUCTION_PREFIX, bulk_opcode};
use crate::regs::class_of;

impl Isel<'_> {
    fn must_tail(&self, call: Inst) -> bool {
        self.at.func.call_info(call).is_some_and(|info| info.flags.contains(CallFlags::MUST_TAIL))
    }

    /// Emits `call` as the first of `opcodes` if it names a function, and else as the second.
    fn emit_call(&mut self, call: Inst, opcodes: [Opcode; 2], results: &[Value]) {
        let callee = self.at.func.arg(call, 0);
        let is_direct = matches!(self.at.func.as_symbol(callee), Some((symbol, 0))
            if self.at.module.symbol(symbol).kind == SymbolKind::Function);
        let mut inputs: SmallVec<[Operand; 8]> =
            is_direct.then(|| Operand::constant(callee)).into_iter().collect();
        for index in (1..self.at.func.uses(call).len()).chain((!is_direct).then_some(0)) {
            inputs.push(self.input(call, index).into());
        }
        let defs: SmallVec<[Operand; 2]> = results.iter().map(|&result| result.into()).collect();
        let head = Head::from(opcodes[usize::from(!is_direct)]).with_aux(self.at.func.head(call).aux);
        self.at.emit(head, &defs, &inputs);
    }

    pub(super) fn call(&mut self, inst: Inst) -> Result<Results> {
        let results: Results = self.at.func.results(inst).collect();
        if let Some(opcode) = bulk_opcode(self.at.func, self.at.module, self.features, inst) {
            let [_, to, source, length] = self.at.func.first_args(inst);
            self.emit(opcode, &[to, source, length], None);
            return Ok(results);
        }
        if self.must_tail(inst) {
            self.features.require(Features::TAIL_CALL, "a `musttail` call")?;
            return Err(Error::new("this `musttail` call cannot be a tail call"));
        }
        self.emit_call(inst, [Opcode::Call, Opcode::CallIndirect], &results);
        Ok(results)
    }

    pub(super) fn ret(&mut self, inst: Inst) -> Result<()> {
        let func = &*self.at.func;
        let is_possible = |&call: &Inst| {
            self.features.contains(Features::TAIL_CALL)
                && func.results(call).map(|result| func.ty(result)).eq(func
                    .signature
                    .returns
                    .iter()
                    .map(|result| result.ty))
        };
        if let Some(call) = self.at.tail_call_before(inst).filter(is_possible) {
            self.emit_call(call, [Opcode::ReturnCall, Opcode::ReturnCallIndirect], &[]);
            self.at.func.remove(call);
        } else {
            let values: Results = func.args(inst).collect();
            self.emit(Opcode::Return, &values, None);
        }
        Ok(())
    }

    pub(super) fn intrinsic(&mut self, inst: Inst) -> Result<Results> {
        let (func, module) = (&*self.at.func, self.at.module);
        let callee = func.as_symbol(func.arg(inst, 0)).map(|callee| module.symbol(callee.0));
        let full_name = callee.map(|callee| callee.display_name().to_string()).unwrap_or_default();
        let refusal = || Error::new(format!("the intrinsic `{full_name}` is not supported with these types"));
        let name = full_name.strip_prefix("llvm.wasm.").unwrap_or_default();
        let mut args: SmallVec<[Value; 4]> = func.args(inst).skip(1).collect();
        let first = args.first().map_or(Type::I32, |&arg| func.ty(arg));
        let results: SmallVec<[_; 1]> = func.results(inst).map(|result| class_of(func.ty(result))).collect();
        let global =
            Global::ALL[1..].iter().find(|global| name.replace('.', "_").starts_with(&global.name()[2..]));
        if let (Some(&global), [crate::regs::I32]) = (global, &results[..]) {
            self.features.require(Features::THREADS, format_args!("`{full_name}`"))?;
            return Ok(smallvec![self.global(global)]);
        }
        let conversion = |op| Opcode::find(op, 0, first, *results.first()?);
        let opcode = match name.split('.').collect::<Vec<_>>()[..] {
            ["instruction", _] => Opcode::ALL.iter().copied().find(|opcode| {
                full_name.strip_prefix(INSTRUCTION_PREFIX) == Some(opcode.desc().name)
                    && opcode.row().form == Form::Plain
                    && opcode.desc().effects.is_empty()
            }),
            ["trunc", "signed", ..] => conversion(Op::FToS),
            ["trunc", "unsigned", ..] => conversion(Op::FToU),
            ["trunc", "saturate", "signed", ..] => conversion(Op::FToSSat),
            ["trunc", "saturate", "unsigned", ..] => conversion(Op::FToUSat),
            ["shuffle"] => Some(Opcode::I8x16Shuffle),
            // Without SIMD the vectors have been taken apart, but the name still tells what is missing.
            _ => Opcode::named(name, first).or_else(|| {
                crate::insts::types::VECTORS
                    .into_iter()
                    .find_map(|ty| Opcode::named(name, ty))
                    .filter(|_| !first.is_vector())
            }),
        };
        let opcode =
            opcode.ok_or_else(|| Error::new(format!("the intrinsic `{full_name}` is not supported")))?;
        self.features.require(opcode.row().feature, format_args!("`{full_name}`"))?;
        let immediate = match opcode.row().form {
            Form::Memory => Some(Operand::imm(0)),
            Form::OneMemory if args.first().and_then(|&memory| func.as_bits(memory)) == Some(0) => {
                args.remove(0);
                None
            }
            Form::Bytes if args.len() == 18 => {
                let picks: Vec<u64> =
                    args.drain(2..).map(|pick| func.as_bits(pick).unwrap_or(0) % 32).collect();
                Some(self.bytes(I8X16, picks))
            }
            Form::Plain => None,
            _ => return Err(refusal()),
        };
        let classes = |descs: &'static [defuse_mir::OperandDesc]| {
            descs.iter().filter_map(|desc| match desc {
                &defuse_mir::OperandDesc::Reg(class) => Some(class),
                _ => None,
            })
        };
        let given = args.iter().map(|&arg| class_of(self.at.func.ty(arg)));
        if results.len() != 1
            || !classes(opcode.desc().defs).eq(results)
            || !classes(opcode.desc().uses).eq(given)
        {
            return Err(refusal());
        }
        let selected = self.emit(opcode, &args, immediate);
        Ok(smallvec![self.at.func.result(selected)])
    }
}
