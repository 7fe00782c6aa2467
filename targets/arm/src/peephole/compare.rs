//! Folds comparisons into the flag-setting forms of data-processing instructions.

use defuse_mir::{Flags, Function, Inst, Value};

use super::{Operands, imm, plain_opcode, predicate_index};
use crate::features::Features;
use crate::fields::{Cond, Shift};
use crate::insts::Opcode::{self, *};
use crate::insts::{Alu, Form, Source};

/// How the flags of an instruction's twin relate to those of a comparison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kinship {
    /// It subtracts the same operands, so all four agree.
    Same,
    /// It subtracts them the other way round.
    Swapped,
    /// Its result is compared with zero, so N and Z agree, and C and V need not.
    Result,
}

/// The input of `reader` that names its test, unless it reads the flags in another way.
fn test_input(func: &Function, reader: Inst) -> Option<usize> {
    let opcode = Opcode::of(func, reader)?;
    let is_predicated = func.flags(reader).contains(Flags::PREDICATED);
    let passes_flags_on = func
        .defs(reader)
        .iter()
        .any(|def| def.as_value().and_then(|value| func.class(value)) == Some(crate::regs::FLAGS));
    match opcode.row() {
        Form::Data(Alu::Adc | Alu::Sbc, _) => None,
        _ if opcode == Bcc => Some(0),
        _ => (is_predicated && !passes_flags_on).then(|| predicate_index(func, reader)),
    }
}

impl Kinship {
    /// The test of the twin's flags that answers `cond`.
    fn translate(self, cond: Cond) -> Option<Cond> {
        use Cond::*;
        Some(match (self, cond) {
            (Kinship::Same, _) | (_, Eq | Ne) | (Kinship::Result, Mi | Pl) => cond,
            (Kinship::Swapped, Hs | Lo | Hi | Ls | Ge | Lt | Gt | Le) => {
                let pairs = [(Hs, Ls), (Lo, Hi), (Ge, Le), (Lt, Gt)];
                pairs.into_iter().find_map(|(a, b)| (cond == a).then_some(b).or((cond == b).then_some(a)))?
            }
            _ => return None,
        })
    }

    pub(super) fn serves(self, func: &Function, reader: Inst) -> bool {
        self == Kinship::Same
            || test_input(func, reader)
                .and_then(|input| self.translate(Cond::of(func.uses(reader)[input])))
                .is_some()
    }
}

pub(super) fn kinship(features: &Features, func: &Function, inst: Inst, compare: Inst) -> Option<Kinship> {
    let (opcode, compared) = (plain_opcode(func, inst)?, Opcode::of(func, compare)?);
    let Form::Data(_, source) = *opcode.row() else { return None };
    // The 12-bit additions of Thumb-2 cannot set the flags.
    if opcode == MovImm || source == Source::Imm && !features.is_immediate(imm(func, inst, 1)) {
        return None;
    }
    let has_same_inputs =
        || (0..func.uses(compare).len()).all(|index| func.input(inst, index) == func.input(compare, index));
    let is_reversed = || {
        [imm(func, inst, 2), imm(func, compare, 2)] == [Shift::NONE.number(); 2]
            && func.input(inst, 0) == func.input(compare, 1)
            && func.input(inst, 1) == func.input(compare, 0)
    };
    match (opcode, compared) {
        (SubImm, CmpImm) | (SubReg, CmpReg) | (AddImm, CmnImm) if has_same_inputs() => Some(Kinship::Same),
        (RsbImm, CmpImm) | (RsbReg, CmpReg) if has_same_inputs() => Some(Kinship::Swapped),
        (SubReg, CmpReg) if is_reversed() => Some(Kinship::Swapped),
        (_, CmpImm) if imm(func, compare, 1) == 0 && func.arg(compare, 0) == func.result(inst) => {
            Some(Kinship::Result)
        }
        _ => None,
    }
}

pub(super) fn absorb(features: &Features, func: &mut Function, inst: Inst, compare: Inst, readers: &[Inst]) {
    let kinship = kinship(features, func, inst, compare).expect("the two were found to be akin");
    for &reader in readers.iter().filter(|_| kinship == Kinship::Swapped) {
        let input = test_input(func, reader).expect("the reader was found to be served");
        let cond =
            kinship.translate(Cond::of(func.uses(reader)[input])).expect("the reader was found to be served");
        func.set_input(reader, input, cond.into());
    }
    let uses = Operands::from_slice(func.uses(inst));
    func.rewrite(inst, func.head(inst), &[func.defs(inst)[0], func.defs(compare)[0]], &uses);
}

/// Makes a branch on whether a choice between two constants equals one test what made the choice.
pub(super) fn shortcut_branch(
    func: &mut Function,
    branch: Inst,
    compare: Inst,
    earlier: Value,
) -> Option<()> {
    let choice =
        func.def_inst(func.arg(compare, 0)).filter(|_| plain_opcode(func, compare) == Some(CmpImm))?;
    if Opcode::of(func, choice)? != MovImm
        || !func.flags(choice).contains(Flags::PREDICATED)
        || func.arg(choice, 2) != earlier
    {
        return None;
    }
    let otherwise =
        func.def_inst(func.arg(choice, 3)).filter(|&def| plain_opcode(func, def) == Some(MovImm))?;
    let wants_equal = match (Opcode::of(func, branch)?, Cond::of(func.uses(branch)[0])) {
        (Bcc, Cond::Eq) => true,
        (Bcc, Cond::Ne) => false,
        _ => return None,
    };
    let chosen = Cond::of(func.uses(choice)[1]);
    let cond =
        match [choice, otherwise].map(|arm| (imm(func, arm, 0) == imm(func, compare, 1)) == wants_equal) {
            [true, false] => chosen,
            [false, true] => chosen.inverted(),
            _ => return None,
        };
    func.set_input(branch, 0, cond.into());
    func.set_arg(branch, 1, earlier);
    Some(())
}
