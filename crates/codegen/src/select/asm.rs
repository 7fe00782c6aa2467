//! Turns the constraints of inline assembly into those of the register allocator.

use defuse_mir::{
    AsmOperand, AsmRole, Error, Inst, Op, Operand, Reg, RegClass, Result, Type, UnitSet, Value,
};

use super::{Results, Selector, narrow_class};

/// Constraint letters that take a constant as it is.
const IMMEDIATE_LETTERS: &str = "insXgEFIJKLMNOP";

pub(super) fn select<'f>(selector: &mut impl Selector<'f>, inst: Inst) -> Result<Results> {
    let assembles = selector.assembles();
    let func = &selector.selection().func;
    let mut asm = func.inline_asm(inst).expect("it is inline assembly").clone();
    if !assembles && asm.labels != 0 {
        return Err(Error::new("`asm goto` is not supported on this target"));
    }
    if !assembles && !asm.template.trim().is_empty() {
        let first_line = asm.template.trim().lines().next().unwrap_or_default();
        return Err(Error::new(format!(
            "inline assembly with instructions (`{}`) is not supported",
            first_line.escape_debug()
        )));
    }
    let machine = func.machine;
    let (args, types): (Vec<Value>, Vec<Type>) =
        (func.args(inst).collect(), func.results(inst).map(|result| func.ty(result)).collect());
    let (mut args, mut types) = (args.into_iter(), types.into_iter());
    let (mut defs, mut uses) = (Vec::new(), Vec::new());
    for operand in &asm.operands {
        if matches!(operand.role, AsmRole::Output | AsmRole::EarlyOutput) {
            let (class, reg) = place(selector, operand, types.next().expect("each output has a result"))?;
            let def = Operand::value(selector.selection().func.new_reg_value(class));
            let def = reg.map_or(def, |reg| def.fixed(reg));
            defs.push(if operand.role == AsmRole::EarlyOutput { def.early_clobber() } else { def });
            continue;
        }
        let arg = args.next().expect("each input has a value");
        let func = &selector.selection().func;
        let (ty, is_constant) =
            (func.ty(arg), func.as_constant(arg).is_some() && func.as_slot(arg).is_none());
        uses.push(match operand.role {
            AsmRole::Tied(def) => Operand::value(selector.reg(arg)).tied(def.into()),
            AsmRole::Memory => selector.reg(arg).into(),
            _ if is_constant
                && !operand.constraint.starts_with('{')
                && operand.constraint.contains(|letter| IMMEDIATE_LETTERS.contains(letter)) =>
            {
                Operand::constant(arg)
            }
            _ => {
                let (class, reg) = place(selector, operand, ty)?;
                let value = selector.reg(arg);
                narrow_class(selector.selection().func, value, class);
                reg.map_or(value.into(), |reg| Operand::value(value).fixed(reg))
            }
        });
    }

    // Nothing keeps flags alive across assembly, so no pass needs to ask whether it names them.
    asm.clobbers = machine
        .banks
        .iter()
        .filter(|bank| bank.is_single)
        .fold(UnitSet::EMPTY, |all, bank| all.with(bank.units.clone()));
    for name in &asm.clobber_names {
        // Front ends list names of other architectures too, which mean nothing here.
        if let Some(reg) = selector.asm_register(name) {
            asm.clobbers.insert(machine.units(reg));
        }
    }
    let state = selector.selection();
    let aux = state.func.add_inline_asm(asm);
    state.emit(defuse_mir::Head::new(Op::InlineAsm).with_aux(aux), &defs, &uses);
    Ok(defs.iter().filter_map(|def| def.as_value()).collect())
}

/// The class for an operand of type `ty`, and its register if the constraint names one.
fn place<'f>(
    selector: &mut impl Selector<'f>,
    operand: &AsmOperand,
    ty: Type,
) -> Result<(RegClass, Option<Reg>)> {
    let (machine, own) = (selector.selection().func.machine, selector.class_of(ty));
    let constraint = operand.constraint.as_str();
    let found = match constraint.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        Some(name) => selector
            .asm_register(name)
            .filter(|&reg| machine.class_bytes(machine.reg(reg).class) == machine.class_bytes(own))
            .map(|reg| (machine.reg(reg).class, Some(reg))),
        None => constraint.chars().find_map(|letter| match letter {
            'X' | 'g' => Some((own, None)),
            _ => Some((selector.asm_class(letter, ty)?, None)),
        }),
    };
    // Empty assembly cannot tell which bank holds a value, so one in another bank stays where it is.
    let found = found
        .map(|(class, reg)| machine.common_subclass(class, own).map_or((own, None), |class| (class, reg)));
    found.ok_or_else(|| {
        Error::new(format!(
            "the inline assembly constraint `{}` is not supported for `{ty}`",
            constraint.escape_debug()
        ))
    })
}
