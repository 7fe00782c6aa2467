//! The peephole hooks: extended immediates, narrower comparisons, predicated operations and post-increments.

use defuse_mir::{Flags, Function, Inst, Operand, OperandDesc, Value};
use defuse_target::{PeepholeHooks, Update};
use smallvec::SmallVec;

use crate::Processor;
use crate::insts::Opcode::{self, *};
use crate::insts::{Mode, Unit};
use crate::pipeline::number_in;
use crate::regs::PRED;

fn is_plain(func: &Function, inst: Inst) -> bool {
    !func.flags(inst).contains(Flags::PREDICATED)
}

/// The unpredicated instruction that defines input `input` of `inst`.
fn source(func: &Function, inst: Inst, input: usize) -> Option<(Inst, Opcode)> {
    let def = func.def_inst(func.input(inst, input).as_value()?).filter(|&def| is_plain(func, def))?;
    Some((def, Opcode::of(func, def)?))
}

fn become_(func: &mut Function, inst: Inst, opcode: Opcode, inputs: &[Operand]) {
    func.rewrite(inst, opcode, &[func.defs(inst)[0]], inputs);
}

/// Takes a number into `inst` with an extender. That saves a register, and a wait for the transfer; but a loop of
/// one block is more likely to be short of words.
fn extend_immediate(func: &mut Function, inst: Inst, opcode: Opcode) -> Option<()> {
    let (with_second, with_first) = match opcode {
        Add => (Some(AddImm), None),
        Sub => (None, Some(SubFromImm)),
        And => (Some(AndImm), None),
        Or => (Some(OrImm), None),
        Mul => (Some(MulImm), None),
        CmpEq => (Some(CmpEqImm), None),
        CmpNe => (Some(CmpNeImm), None),
        CmpGt => (Some(CmpGtImm), None),
        CmpLe => (Some(CmpLeImm), None),
        CmpGtu => (Some(CmpGtuImm), None),
        CmpLeu => (Some(CmpLeuImm), None),
        Mux => (Some(MuxRegImm), Some(MuxImmReg)),
        _ => return None,
    };
    let (block, last) = (func.block_of(inst), func.uses(inst).len() - 1);
    let folded = [(with_second, last), (with_first, last - 1)];
    let (opcode, input, number) = folded
        .into_iter()
        .find_map(|(opcode, input)| Some((opcode?, input, number_in(func, func.input(inst, input))?)))?;
    let is_loop = func.successor_blocks(block).take(2).any(|next| next == block);
    (!is_loop).then(|| {
        func.set_head(inst, opcode);
        func.set_input(inst, input, number.into());
    })
}

/// Makes a comparison look at the bits that a mask or an extension would have picked for it.
fn narrow_compare(func: &mut Function, inst: Inst, opcode: Opcode) -> Option<()> {
    if !matches!(opcode, CmpEqImm | CmpNeImm | CmpGtuImm) {
        return None;
    }
    let ((def, picker), number) = (source(func, inst, 0)?, func.uses(inst)[1].as_imm()?);
    let (whole, second) =
        (func.uses(def).first().and_then(|input| input.as_value())?, func.uses(def).get(1).copied());
    // Otherwise the whole value would have to live on beside its part.
    if func.block_of(def) != func.block_of(inst) && func.use_count(func.result(def)) > 1 {
        return None;
    }
    let mask = second.and_then(|operand| number_in(func, operand));
    let tests_zero = opcode != CmpGtuImm && number == 0;
    let (narrow, operand): (_, Operand) = match (picker, opcode, mask) {
        (And | AndImm, _, Some(mask)) if tests_zero && mask.count_ones() == 1 => {
            (BitClear, (mask.trailing_zeros() as i32).into())
        }
        (AndImm, _, Some(mask @ 0..64)) if tests_zero => (BitsClearImm, mask.into()),
        (And, ..) if tests_zero => (BitsClear, func.input(def, 1)),
        (Extractu, _, Some(1)) if tests_zero => (BitClear, func.uses(def)[2]),
        (Zxtb, CmpEqImm, _) if (0..256).contains(&number) => (CmpByteEqImm, number.into()),
        (Sxtb, CmpEqImm, _) if (-128..128).contains(&number) => (CmpByteEqImm, (number & 255).into()),
        (Zxth | Sxth, CmpEqImm, _) if (0..128).contains(&number) => (CmpHalfEqImm, number.into()),
        (Zxtb, CmpGtuImm, _) if (0..128).contains(&number) => (CmpByteGtuImm, number.into()),
        (Zxth, CmpGtuImm, _) if (0..128).contains(&number) => (CmpHalfGtuImm, number.into()),
        _ => return None,
    };
    // The odd test is the one that compounds and jumps on new values have, and only in its positive form.
    let narrow = if opcode == CmpNeImm { narrow.negated()? } else { narrow };
    become_(func, inst, narrow, &[func.resolve(whole).into(), operand]);
    Some(())
}

/// Makes `mux(p, f(x), y)` a predicated `f(x)`, which need not wait for its result.
fn predicate_arm(func: &mut Function, mux: Inst) -> Option<()> {
    [1, 2].into_iter().find_map(|arm| {
        let ((def, opcode), otherwise) = (source(func, mux, arm)?, func.arg(mux, 3 - arm));
        let fits = opcode.row().unit == Unit::Alu
            && func.use_count(func.result(def)) == 1
            && func.block_of(def) == func.block_of(mux)
            && func.uses(def).iter().all(|input| input.as_reg().is_none())
            && opcode.words(func.operands(def), true) == Some(1);
        // The result overwrites the other value, which must not be needed again.
        let reads = func.args(def).filter(|&arg| arg == otherwise).count() as u32;
        (fits && func.use_count(otherwise) == 1 + reads).then(|| {
            let mut uses: SmallVec<[Operand; 6]> =
                (0..func.uses(def).len()).map(|at| func.input(def, at)).collect();
            uses.extend([
                Operand::imm((arm == 2).into()),
                func.input(mux, 0),
                Operand::value(otherwise).tied(0),
            ]);
            func.rewrite(mux, func.head(def).with_flags(Flags::PREDICATED), &[func.defs(mux)[0]], &uses);
        })
    })
}

impl Processor {
    pub(crate) fn is_comparison(&self, func: &Function, inst: Inst) -> bool {
        func.desc(inst).is_some_and(|desc| desc.defs == [OperandDesc::Reg(PRED)])
    }
}

impl PeepholeHooks for Processor {
    fn rewrite(&self, func: &mut Function, inst: Inst) -> Option<&'static str> {
        let opcode = Opcode::of(func, inst).filter(|_| is_plain(func, inst))?;
        extend_immediate(func, inst, opcode)
            .map(|()| "peephole.immediates-extended")
            .or_else(|| narrow_compare(func, inst, opcode).map(|()| "peephole.compares-narrowed"))
            .or_else(|| {
                (opcode == Mux).then(|| predicate_arm(func, inst))?.map(|()| "peephole.arms-predicated")
            })
    }

    fn is_short_lived(&self, func: &Function, inst: Inst) -> bool {
        self.is_comparison(func, inst)
    }

    fn base_and_offset(&self, func: &Function, inst: Inst) -> Option<(usize, i64)> {
        Opcode::of(func, inst).filter(|opcode| opcode.has_offset())?;
        Some((0, func.uses(inst)[1].as_imm()?.into()))
    }

    fn set_offset(&self, func: &mut Function, inst: Inst, offset: i64) -> bool {
        let fits = |opcode: Opcode, offset| {
            let encoding = opcode.row().encoding(!is_plain(func, inst));
            encoding.is_some_and(|encoding| encoding.fields[opcode.desc().defs.len() + 1].holds(offset))
        };
        let found = Opcode::of(func, inst)
            .zip(i32::try_from(offset).ok())
            .filter(|&(opcode, offset)| fits(opcode, offset));
        found.map(|(_, offset)| func.set_input(inst, 1, offset.into())).is_some()
    }

    fn as_increment(&self, func: &Function, inst: Inst) -> Option<(Value, i64)> {
        Opcode::of(func, inst).filter(|&opcode| opcode == AddImm && is_plain(func, inst))?;
        Some((func.input(inst, 0).as_value()?, func.uses(inst)[1].as_imm()?.into()))
    }

    fn as_stepping_access(&self, func: &Function, inst: Inst) -> Option<(usize, Update, i64)> {
        Opcode::of(func, inst).filter(|opcode| opcode.mode() == Some(Mode::Post) && is_plain(func, inst))?;
        Some((0, Update::After, func.uses(inst)[1].as_imm()?.into()))
    }

    fn fold_increment(
        &self,
        func: &mut Function,
        access: Inst,
        update: Update,
        step: i64,
        updated: Value,
    ) -> bool {
        let opcode = Opcode::of(func, access).filter(|opcode| opcode.mode() == Some(Mode::Offset));
        let (Some(opcode), Update::After, true) =
            (opcode.map(|it| it.in_mode(Mode::Post)), update, is_plain(func, access))
        else {
            return false;
        };
        if !i32::try_from(step).is_ok_and(|step| opcode.field(1).holds(step)) {
            return false;
        }
        let mut defs = SmallVec::<[Operand; 2]>::from_slice(func.defs(access));
        let mut uses = SmallVec::<[Operand; 3]>::from_slice(func.uses(access));
        (uses[0], uses[1]) = (uses[0].tied(defs.len()), (step as i32).into());
        defs.push(updated.into());
        func.rewrite(access, func.head(access).with_code(opcode as u16), &defs, &uses);
        true
    }

    fn branch_predicates(&self, func: &Function, branch: Inst) -> Option<[[Operand; 2]; 2]> {
        let &[predicate, sense] = func.uses(branch) else { return None };
        let is_negated = sense.as_imm().filter(|_| Opcode::of(func, branch) == Some(Branch))?;
        Some([[sense, predicate], [(is_negated ^ 1).into(), predicate]])
    }

    /// Slots are mostly to spare, so what costs is a wait: for a load, or for another predicated instruction.
    fn predicated_cost(&self, func: &Function, inst: Inst) -> Option<u32> {
        let opcode =
            Opcode::of(func, inst).filter(|it| is_plain(func, inst) && !it.row().unit.is_branch())?;
        opcode.words(func.operands(inst), true)?;
        let waits = func.prev_inst(inst).is_some_and(|earlier| {
            crate::regs::mask_of(func.defs(earlier)) & crate::regs::mask_of(func.uses(inst)) != 0
        });
        Some(waits.into())
    }
}
