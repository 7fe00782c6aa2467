//! Turns the constraints of inline assembly into those of the register allocator.

use defuse_mir::{
    AsmOperand, AsmRole, Error, InlineAsm, Inst, Machine, Op, Operand, Reg, RegClass, Result, Type, UnitSet,
    Value,
};

use super::{Results, Selector, narrow_class};

/// The constraint letters that take any constant as it is.
const ANY_CONSTANT: &str = "insXgEF";

/// A target's part in inline assembly.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AsmRules {
    /// Whether the encoder takes assembly with instructions, and gives a naked function no frame.
    pub assembles: bool,
    /// The class that a constraint letter gives a value of this type.
    pub class: fn(char, Type) -> Option<RegClass>,
    /// The register that a constraint or a clobber names so.
    pub register: fn(&str) -> Option<Reg>,
    /// Whether one of the target's own constraint letters takes this number as it is.
    pub takes: fn(char, i64) -> bool,
    /// For a letter and a value of so many registers, where the value may start, if no class says so.
    pub starts: fn(char, usize) -> &'static [Reg],
    /// A register that the allocator never uses. An operand that names it gets another, and the encoder
    /// moves it.
    pub scratch: Option<Reg>,
}

impl AsmRules {
    /// For a target that takes only assembly without instructions.
    pub const EMPTY_ONLY: AsmRules = AsmRules {
        assembles: false,
        class: |_, _| None,
        register: |_| None,
        takes: |letter, _| "IJKLMNOP".contains(letter),
        starts: |_, _| &[],
        scratch: None,
    };
}

/// The register name in a constraint, if that is what it is.
fn named(operand: &AsmOperand) -> Option<&str> {
    operand.constraint.strip_prefix('{')?.strip_suffix('}')
}

/// Finds the registers of one piece of assembly.
struct Places<'a> {
    asm: &'a InlineAsm,
    rules: AsmRules,
    machine: &'static Machine,
    allocatable: UnitSet,
    /// What operands and clobbers name, and what was chosen.
    taken: UnitSet,
    /// The fixed register of the operand before.
    last: Option<Reg>,
}

impl Places<'_> {
    fn is_allocatable(&self, reg: Reg) -> bool {
        self.machine.units(reg).all(|unit| self.allocatable.contains(unit))
    }

    /// The register that the operand at `index` must be in, if any.
    fn fixed(&mut self, index: usize) -> Result<Option<Reg>> {
        let (operand, machine) = (&self.asm.operands[index], self.machine);
        if operand.is_continuation {
            return Ok(self
                .last
                .map(|last| Reg(last.0 + 1))
                .filter(|next| usize::from(next.0) < machine.regs.len()));
        }
        if let Some(name) = named(operand) {
            let unknown =
                || Error::new(format!("inline assembly: there is no register `{}`", name.escape_debug()));
            return (self.rules.register)(name).map(Some).ok_or_else(unknown);
        }
        let count = 1 + self.asm.operands[index + 1..].iter().take_while(|next| next.is_continuation).count();
        let mut lists = operand.constraint.chars().map(|letter| (self.rules.starts)(letter, count));
        let Some(starts) = lists.find(|starts| !starts.is_empty() && !self.asm.template.trim().is_empty())
        else {
            return Ok(None);
        };
        let run = |start: Reg| (start.0..start.0 + count as u16).map(Reg);
        let is_free = |reg| self.is_allocatable(reg) && !self.taken.overlaps(machine.units(reg));
        let start = starts.iter().copied().find(|&start| run(start).all(is_free));
        let start = start.ok_or_else(|| Error::new("inline assembly needs more registers than there are"))?;
        run(start).for_each(|reg| self.taken.insert(machine.units(reg)));
        Ok(Some(start))
    }

    /// The class for the operand at `index`, whose type is `ty` and of the class `own`, and its register
    /// if it has a certain one.
    fn place(&mut self, index: usize, ty: Type, own: RegClass) -> Result<(RegClass, Option<Reg>)> {
        let (operand, machine) = (&self.asm.operands[index], self.machine);
        self.last = self.fixed(index)?;
        let class = match self.last {
            Some(reg) if named(operand).is_some() => Some(machine.reg(reg).class)
                .filter(|&class| machine.class_bytes(class) == machine.class_bytes(own)),
            _ => operand.constraint.chars().find_map(|letter| match letter {
                'X' | 'g' => Some(own),
                _ => (self.rules.class)(letter, ty),
            }),
        };
        let reg = self.last.filter(|&reg| Some(reg) != self.rules.scratch);
        let found = class.and_then(|class| match machine.common_subclass(class, own) {
            Some(common) => Some((common, reg)),
            // Empty assembly cannot tell which bank holds a value, so one in another bank stays where it is.
            None => self.asm.template.trim().is_empty().then_some((own, None)),
        });
        if let Some(reg) = reg.filter(|_| self.rules.assembles) {
            self.check(reg)?;
        }
        found.ok_or_else(|| {
            let constraint = operand.constraint.escape_debug();
            Error::new(format!("the inline assembly constraint `{constraint}` is not supported for `{ty}`"))
        })
    }

    fn check(&self, reg: Reg) -> Result<()> {
        if self.is_allocatable(reg) {
            return Ok(());
        }
        let name = self.machine.reg(reg).name;
        Err(Error::new(format!(
            "inline assembly cannot have `{name}`, which this function reserves or its processor lacks"
        )))
    }
}

pub(super) fn select<'f>(selector: &mut impl Selector<'f>, inst: Inst) -> Result<Results> {
    let rules = selector.asm_rules();
    let state = selector.selection();
    let (func, machine) = (&*state.func, state.func.machine);
    let mut asm = func.inline_asm(inst).expect("it is inline assembly").clone();
    if !rules.assembles && asm.labels != 0 {
        return Err(Error::new("`asm goto` is not supported on this target"));
    }
    if !rules.assembles && !asm.template.trim().is_empty() {
        let first_line = asm.template.trim().lines().next().unwrap_or_default();
        return Err(Error::new(format!(
            "inline assembly with instructions (`{}`) is not supported",
            first_line.escape_debug()
        )));
    }
    // Front ends list names of other architectures too, which mean nothing here.
    let clobbered: Vec<Reg> = asm.clobber_names.iter().filter_map(|name| (rules.register)(name)).collect();
    // Nothing keeps flags alive across assembly, so no pass needs to ask whether it names them.
    let flags = machine.banks.iter().filter(|bank| bank.is_single).map(|bank| bank.units.clone());
    asm.clobbers =
        flags.chain(clobbered.iter().map(|&reg| machine.units(reg))).fold(UnitSet::EMPTY, UnitSet::with);
    let registers = state.subtarget.registers(func);
    let mut taken = asm.clobbers;
    for operand in &asm.operands {
        let reg = named(operand).and_then(rules.register);
        let units = reg.map(|reg| machine.units(reg)).unwrap_or_default();
        taken.insert(units.start..units.end + usize::from(operand.is_continuation && reg.is_some()));
    }
    let mut places =
        Places { asm: &asm, rules, machine, allocatable: registers.allocatable, taken, last: None };
    // The prologue saves the caller's value of such a register, but not the function's own.
    let is_in_use = |&&reg: &&Reg| {
        registers.callee_saved.overlaps(machine.units(reg))
            && machine.reg(reg).class == selector.class_of(Type::I32)
    };
    clobbered.iter().filter(is_in_use).try_for_each(|&reg| places.check(reg))?;

    let func = &selector.selection().func;
    let (args, types): (Vec<Value>, Vec<Type>) =
        (func.args(inst).collect(), func.results(inst).map(|result| func.ty(result)).collect());
    let (mut next_arg, mut types) = (0, types.into_iter());
    let (mut defs, mut uses) = (Vec::new(), Vec::<Operand>::new());
    for (index, operand) in asm.operands.iter().enumerate() {
        if matches!(operand.role, AsmRole::Output | AsmRole::EarlyOutput) {
            let ty = types.next().expect("each output has a result");
            let (class, reg) = places.place(index, ty, selector.class_of(ty))?;
            let def = Operand::value(selector.selection().func.new_reg_value(class));
            let def = reg.map_or(def, |reg| def.fixed(reg));
            defs.push(if operand.role == AsmRole::EarlyOutput { def.early_clobber() } else { def });
            continue;
        }
        let (arg, func) = (args[next_arg], &selector.selection().func);
        next_arg += 1;
        let is_constant =
            |arg| func.as_constant(arg).is_some() && func.as_slot(arg).is_none() && !func.is_undefined(arg);
        let is_wide = asm.operands.get(index + 1).is_some_and(|next| next.is_continuation);
        let takes = |letter| {
            let is_own = !is_wide && func.as_signed(arg).is_some_and(|number| (rules.takes)(letter, number));
            ANY_CONSTANT.contains(letter) || is_own
        };
        let is_immediate = match uses.last() {
            Some(last) if operand.is_continuation => last.as_constant().is_some() && is_constant(arg),
            _ => {
                args[next_arg - 1..].iter().take(1 + usize::from(is_wide)).all(|&part| is_constant(part))
                    && named(operand).is_none()
                    && operand.constraint.contains(takes)
            }
        };
        let ty = func.ty(arg);
        uses.push(match operand.role {
            AsmRole::Tied(def) => Operand::value(selector.reg(arg)).tied(def.into()),
            AsmRole::Memory => selector.reg(arg).into(),
            _ if is_immediate => Operand::constant(arg),
            _ => {
                let (class, reg) = places.place(index, ty, selector.class_of(ty))?;
                let value = selector.reg(arg);
                narrow_class(selector.selection().func, value, class);
                reg.map_or(value.into(), |reg| Operand::value(value).fixed(reg))
            }
        });
    }

    let state = selector.selection();
    let aux = state.func.add_inline_asm(asm);
    state.emit(defuse_mir::Head::new(Op::InlineAsm).with_aux(aux), &defs, &uses);
    Ok(defs.iter().filter_map(|def| def.as_value()).collect())
}
