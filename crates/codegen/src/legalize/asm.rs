//! The operands of inline assembly.

use defuse_mir::{AsmOperand, AsmRole, Extension, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::forms::Passing;
use super::{Legalizer, Values};

fn is_output(operand: &AsmOperand) -> bool {
    matches!(operand.role, AsmRole::Output | AsmRole::EarlyOutput)
}

impl Legalizer<'_> {
    /// The type with the bits of `ty` that lives in the kind of register that `operand` asks for.
    fn carrier(&self, operand: &AsmOperand, ty: Type, has_text: bool) -> Type {
        let wants_float = self.legal.asm_wants_float.filter(|_| has_text && operand.role != AsmRole::Memory);
        match (wants_float.map(|wants| wants(&operand.constraint)), ty) {
            (Some(true), Type::I32) => Type::F32,
            (Some(true), Type::I64) => Type::F64,
            (Some(false), Type::F32) => Type::I32,
            (Some(false), Type::F64) => Type::I64,
            _ => ty,
        }
    }

    fn as_type(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.compute(Op::Bitcast, ty, &[value]) }
    }

    /// Gives each register of an operand of inline assembly an operand of its own.
    pub(super) fn inline_asm(&mut self, inst: Inst, args: &[Value], types: &[Type]) -> Values {
        let mut asm = self.func.inline_asm(inst).expect("it is inline assembly").clone();
        let (operands, has_text) = (std::mem::take(&mut asm.operands), !asm.template.trim().is_empty());
        let outputs = operands.iter().filter(|operand| is_output(operand)).zip(types);
        let carriers: Vec<Type> = outputs.map(|(operand, &ty)| self.carrier(operand, ty, has_text)).collect();
        let (mut results, mut inputs, mut starts) = (Values::new(), Values::new(), Vec::new());
        for &ty in &carriers {
            let mut parts = SmallVec::new();
            self.flat_types(ty, Passing::Call, &mut parts);
            starts.push(results.len());
            results.extend(parts.into_iter().map(|part| self.func.new_value(part)));
        }
        starts.push(results.len());
        let (mut args, mut outputs) = (args.iter(), starts.windows(2));
        for mut operand in operands {
            let (role, known) = (operand.role, inputs.len());
            let count = if is_output(&operand) {
                outputs.next().map_or(0, |range| range[1] - range[0])
            } else {
                let arg = *args.next().expect("each input has a value");
                let arg = self.as_type(arg, self.carrier(&operand, self.ty(arg), has_text));
                let extension =
                    if self.func.as_signed(arg).is_some() { Extension::Sign } else { Extension::None };
                self.flatten(arg, extension, Passing::Call, &mut inputs);
                inputs.len() - known
            };
            let is_uneven = matches!(role, AsmRole::Tied(result) if starts[usize::from(result) + 1] - starts[usize::from(result)] != count);
            let most = if self.legal.asm_wants_float.is_some() { 2 } else { 1 };
            if is_uneven || count > most && (has_text || operand.constraint.starts_with('{')) {
                self.refuse(
                    Type::I1,
                    "an operand of inline assembly does not fit in its register".to_owned(),
                );
            }
            for part in 0..count {
                if let AsmRole::Tied(result) = role {
                    operand.role = AsmRole::Tied((starts[usize::from(result)] + part) as u8);
                }
                operand.is_continuation |= part != 0;
                asm.operands.push(operand.clone());
            }
        }
        let aux = self.func.add_inline_asm(asm);
        self.define_many(self.func.head(inst).with_aux(aux), &results, &inputs);
        let mut parts = results.into_iter();
        let whole = |(carrier, &ty)| {
            let value = self.assemble(carrier, Extension::None, Passing::Call, &mut parts);
            self.as_type(value, ty)
        };
        carriers.into_iter().zip(types).map(whole).collect()
    }
}
