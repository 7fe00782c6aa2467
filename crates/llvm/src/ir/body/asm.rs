//! Inline assembly: LLVM's constraint strings as the operands of one instruction.

use defuse_mir::{AsmOperand, AsmRole, Block, Error, Head, InlineAsm, Op, Result};

use super::{Access, Body, Val, Values};
use crate::ir::attributes::{Prototype, Role};
use crate::ir::types::Ty;
use crate::ir::{assembly_text, unsupported};

/// One entry of a constraint string, other than a clobber.
struct Constraint<'c> {
    is_output: bool,
    is_early: bool,
    /// Whether the argument is the address of the operand.
    is_indirect: bool,
    letters: &'c str,
}

impl Constraint<'_> {
    fn parse(text: &str) -> Constraint<'_> {
        let letters = text.trim_start_matches(['=', '&', '*', '%']);
        let modifiers = &text[..text.len() - letters.len()];
        Constraint {
            is_output: modifiers.contains('='),
            is_early: modifiers.contains('&'),
            is_indirect: modifiers.contains('*'),
            // Of several sets of alternatives, the first serves.
            letters: letters.split('|').next().unwrap_or(letters),
        }
    }

    fn allows_register(&self) -> bool {
        self.letters.contains(['r', 'g', '{'])
            || !self.letters.contains(['m', 'o', 'V', 'X', 'Q', 'Z', '^', '<', '>'])
    }
}

fn mismatch() -> Error {
    Error::new("the constraints of this inline assembly do not fit its arguments and results")
}

impl Body<'_> {
    /// Inline assembly, whose arguments `args` are as `prototype` describes them. With `successors`
    /// it ends its block.
    pub(crate) fn inline_asm(
        &mut self,
        template: &[u8],
        constraints: &[u8],
        args: &[Val],
        prototype: &Prototype,
        successors: &[Block],
    ) -> Result<Val> {
        let mut asm = InlineAsm::default();
        asm.template = assembly_text(template)?.into();
        let result = prototype.result.ty;
        let returned = if result == Ty::Void { Default::default() } else { self.types.flatten(result)? };
        let (mut returned, mut args) = (returned.iter(), args.iter().zip(&prototype.params));
        let (mut outputs, mut inputs, mut results) = (Values::new(), Values::new(), Values::new());
        // For each operand, the number of its result if it has one.
        let mut result_numbers = Vec::new();
        let mut stores = Vec::new();
        for entry in assembly_text(constraints)?.split(',').filter(|entry| !entry.is_empty()) {
            if let Some(name) = entry.strip_prefix('~') {
                asm.clobber_names.push(name.trim_matches(['{', '}']).into());
                continue;
            }
            if entry.starts_with('!') {
                asm.labels = asm.labels.checked_add(1).ok_or_else(mismatch)?;
                continue;
            }
            let constraint = Constraint::parse(entry);
            let output = if constraint.is_early { AsmRole::EarlyOutput } else { AsmRole::Output };
            let (mut letters, next_result) =
                (constraint.letters.to_owned(), u8::try_from(outputs.len()).ok());
            let role = if constraint.is_output && !constraint.is_indirect {
                let value = self.func.new_value(returned.next().ok_or_else(mismatch)?.0);
                outputs.push(value);
                results.push(value);
                output
            } else {
                let (&arg, param) = args.next().ok_or_else(mismatch)?;
                arg.ty
                    .single()
                    .ok_or_else(|| unsupported("an aggregate as an operand of inline assembly"))?;
                match param.attributes.role {
                    // An input may be tied to this output, so it gets a register and is stored afterwards.
                    Role::PointsTo(ty)
                        if constraint.is_output && constraint.allows_register() && ty.single().is_some() =>
                    {
                        let val = self.make(ty, |body, ty, _| body.func.new_value(ty))?;
                        outputs.push(val.value());
                        stores.push((val, arg));
                        output
                    }
                    _ => {
                        inputs.push(arg.value());
                        match constraint.letters.parse::<usize>() {
                            _ if constraint.is_indirect => AsmRole::Memory,
                            Ok(operand) => {
                                let number =
                                    result_numbers.get(operand).copied().flatten().ok_or_else(mismatch)?;
                                letters.clone_from(&asm.operands[operand].constraint);
                                AsmRole::Tied(number)
                            }
                            Err(_) => AsmRole::Input,
                        }
                    }
                }
            };
            result_numbers.push(next_result.filter(|&number| role == output && number < 127));
            asm.operands.push(AsmOperand::new(role, letters));
        }
        if returned.next().is_some()
            || args.next().is_some()
            || usize::from(asm.labels) != successors.len().saturating_sub(1)
        {
            return Err(mismatch());
        }
        if asm.labels != 0 && !outputs.is_empty() {
            return Err(unsupported("`asm goto` with outputs"));
        }
        Self::check_operand_counts(outputs.len(), inputs.len())?;
        let aux = self.func.add_inline_asm(asm);
        self.build().define(Head::new(Op::InlineAsm).with_aux(aux), &outputs, &inputs);
        for (val, address) in stores {
            self.store(val, address, Access { align_log2: Some(0), ..Access::PLAIN })?;
        }
        if let [only] = *successors {
            self.jump(only);
        } else {
            for &target in successors {
                self.func.add_successor(self.block, target, &[]);
                self.is_open = false;
            }
        }
        Ok(if result == Ty::Void { Val::VOID } else { self.gather(result, &results) })
    }
}
