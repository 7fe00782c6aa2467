//! Removes the copies that taking tuples apart and putting them together has left.
//!
//! Needs and keeps: an allocated function whose frame is not laid out yet.
//! Method: within a block, where the same lanes run throughout, it follows single words. Forwards, each
//! reader takes the register that a word was copied from. Backwards, dead words of copies go, and a
//! definition writes the destination of its only copy itself.

use std::iter::successors;
use std::ops::Range;

use defuse_mir::liveness::LiveUnits;
use defuse_mir::{Block, Effects, Function, Inst, Op, Operand, Reg, Result, UnitSet};
use defuse_target::{Context, Pass};

use crate::insts::Opcode::{self, *};
use crate::regs::{self, FIRST_VECTOR, VCC_UNITS, part};

pub(crate) const FORWARD_COPIES: Pass =
    Pass::optional("amdgpu-forward-copies", "removes copies of parts of tuples", run);

/// How far before a copy its source's definition is looked for.
const WINDOW: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    /// What another unit held after the write with this number.
    Copied {
        unit: usize,
        write: u32,
    },
    Constant(Operand),
    Own,
}

/// What each unit holds, and the number of the write that put it there.
struct Contents {
    units: Vec<(Content, u32)>,
    writes: u32,
    /// Nothing is known of earlier writes than this.
    first_write: u32,
}

impl Contents {
    fn of(&self, unit: usize) -> Content {
        match self.units[unit] {
            (_, write) if write < self.first_write => Content::Own,
            (Content::Copied { unit, write }, _) if self.units[unit].1 != write => Content::Own,
            (content, _) => content,
        }
    }

    /// The unit that first held what `unit` does, and still holds it.
    fn origin(&self, unit: usize) -> usize {
        if let Content::Copied { unit, .. } = self.of(unit) { unit } else { unit }
    }

    fn write(&mut self, unit: usize, content: Content) {
        self.writes += 1;
        self.units[unit] = (content, self.writes);
    }

    fn forget(&mut self) {
        self.first_write = self.writes + 1;
    }
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let cfg = context.analyses.cfg(func);
    let has_copy = |&block: &Block| func.insts(block).any(|inst| func.op(inst) == Op::Copy);
    let blocks: Vec<Block> = cfg.order().iter().copied().filter(has_copy).collect();
    if blocks.is_empty() {
        return Ok(());
    }
    let every_unit = func.machine.banks.iter().fold(UnitSet::EMPTY, |all, bank| all.with(bank.units.clone()));
    let free = context.subtarget.registers(func).allocatable - UnitSet::EMPTY.with(VCC_UNITS);
    let mut contents = Contents {
        units: vec![(Content::Own, 0); regs::vector_units(0..256).end],
        writes: 0,
        first_write: 1,
    };
    let repeats = blocks.iter().map(|&block| forward(func, block, &free, &mut contents)).sum();
    context.count_many("amdgpu-forward-copies.removed", repeats);
    let liveness = LiveUnits::new(
        func,
        &cfg,
        every_unit - context.subtarget.registers(func).allocatable,
        UnitSet::EMPTY,
    );
    for block in blocks {
        let (mut live, mut next) = (liveness.live_out(block), func.last_inst(block));
        while let Some(inst) = next {
            next = func.prev_inst(inst);
            if is_needless(func, inst, &live, &free) {
                func.remove(inst);
                context.count("amdgpu-forward-copies.removed");
            } else {
                liveness.step_back(func, inst, &mut live);
            }
        }
    }
    Ok(())
}

fn as_copy(func: &Function, inst: Inst) -> Option<(Reg, Reg)> {
    let operands = Some(inst).filter(|&inst| func.op(inst) == Op::Copy).map(|inst| func.operands(inst))?;
    operands[0].as_reg().zip(operands[1].as_reg())
}

fn overlaps(func: &Function, operands: &[Operand], units: &Range<usize>) -> bool {
    operands
        .iter()
        .filter_map(|operand| operand.as_reg())
        .map(|reg| func.machine.units(reg))
        .any(|own| own.start < units.end && units.start < own.end)
}

/// Whether any register of the right file and size would do for each operand of `inst`, `vcc` aside.
fn is_unconstrained(func: &Function, inst: Inst) -> bool {
    matches!(func.op(inst), Op::Target | Op::Copy | Op::Spill | Op::Reload)
        && !func.effects(inst).intersects(Effects::ORDERED | Effects::CALL)
        && func.next_inst(inst).is_some()
        && func
            .operands(inst)
            .iter()
            .all(|operand| !operand.is_early_clobber() && operand.tied_to().is_none())
}

/// The register that `reg` is a copy of, word for word.
fn original(func: &Function, contents: &Contents, reg: Reg) -> Option<Reg> {
    let (units, class) = (func.machine.units(reg), func.machine.reg(reg).class);
    let first = Some(contents.origin(units.start)).filter(|&first| first != units.start)?;
    let is_whole = units.zip(first..).all(|(unit, wanted)| contents.origin(unit) == wanted);
    regs::tuple_at(class, first).filter(|_| is_whole)
}

/// Returns how many copies went because they changed nothing.
fn forward(func: &mut Function, block: Block, free: &UnitSet, contents: &mut Contents) -> u64 {
    contents.forget();
    let is_free = |func: &Function, reg| func.machine.units(reg).all(|unit| free.contains(unit));
    let (mut next, mut removed) = (func.first_inst(block), 0);
    while let Some(inst) = next {
        next = func.next_inst(inst);
        let copy = as_copy(func, inst).filter(|&(to, from)| is_free(func, to) && is_free(func, from));
        let pairs = copy.map(|(to, from)| func.machine.units(to).zip(func.machine.units(from)));
        if pairs
            .clone()
            .is_some_and(|mut pairs| pairs.all(|(to, from)| contents.origin(to) == contents.origin(from)))
        {
            func.remove(inst);
            removed += 1;
            continue;
        }
        for index in (func.defs(inst).len()..func.operands(inst).len())
            .filter(|_| is_unconstrained(func, inst))
            .collect::<smallvec::SmallVec<[_; 8]>>()
        {
            let source = func.operands(inst)[index].as_reg().and_then(|reg| original(func, contents, reg));
            // An instruction of several words may write the first before it has read the last.
            let is_one_word =
                |def: &Operand| def.as_reg().is_some_and(|def| func.machine.units(def).len() == 1);
            let is_safe = |&source: &Reg| {
                !overlaps(func, func.defs(inst), &func.machine.units(source))
                    || copy.is_none() && func.defs(inst).iter().all(is_one_word)
            };
            source.filter(is_safe).inspect(|&source| func.set_operand(inst, index, source.into()));
        }
        match (pairs, Opcode::of(func, inst)) {
            (Some(pairs), _) => {
                let (to, from) = pairs.clone().next().expect("a register has a unit");
                if let (1, Content::Constant(number)) = (pairs.len(), contents.of(from)) {
                    let def = func.defs(inst)[0];
                    func.rewrite(
                        inst,
                        if to >= FIRST_VECTOR { VConstant } else { SConstant },
                        &[def],
                        &[number],
                    );
                    contents.write(to, Content::Constant(number));
                    continue;
                }
                for (to, from) in pairs {
                    let unit = contents.origin(from);
                    let is_new = unit != to && (unit >= FIRST_VECTOR) == (to >= FIRST_VECTOR);
                    contents.write(
                        to,
                        if is_new {
                            Content::Copied { unit, write: contents.units[unit].1 }
                        } else {
                            Content::Own
                        },
                    );
                }
            }
            (_, Some(VConstant | SConstant)) if func.uses(inst)[0].as_imm().is_some() => {
                let to = func.defs(inst)[0].as_reg().expect("it is allocated");
                contents.write(func.machine.units(to).start, Content::Constant(func.uses(inst)[0]));
            }
            _ if func.clobbers(inst).is_some() || Opcode::of(func, inst) == Some(RestoreExec) => {
                contents.forget()
            }
            _ => {
                let written = func.defs(inst).iter().filter_map(|def| def.as_reg());
                written
                    .flat_map(|reg| func.machine.units(reg))
                    .for_each(|unit| contents.write(unit, Content::Own));
            }
        }
    }
    removed
}

/// Whether `inst` can go, after what this changes before it. A copy of which half is dead is halved.
fn is_needless(func: &mut Function, inst: Inst, live: &UnitSet, free: &UnitSet) -> bool {
    let is_live = |func: &Function, reg| live.overlaps(func.machine.units(reg));
    if matches!(Opcode::of(func, inst), Some(VConstant | SConstant)) {
        return func.defs(inst)[0].as_reg().is_some_and(|reg| !is_live(func, reg));
    }
    let Some((mut to, mut from)) = as_copy(func, inst) else { return false };
    if !is_live(func, to) {
        return true;
    }
    if ![to, from].into_iter().flat_map(|reg| func.machine.units(reg)).all(|unit| free.contains(unit)) {
        return false;
    }
    if func.machine.units(to).len() == 2
        && let Some(dead) = (0..2).find(|&word| !is_live(func, part(to, word, 1)))
    {
        (to, from) = (part(to, 1 - dead, 1), part(from, 1 - dead, 1));
        func.rewrite(inst, Op::Copy, &[to.into()], &[from.into()]);
    }
    let [to_units, from_units] = [to, from].map(|reg| func.machine.units(reg));
    let is_involved = |&earlier: &Inst| {
        func.clobbers(earlier).is_some()
            || Opcode::of(func, earlier) == Some(RestoreExec)
            || [&to_units, &from_units].into_iter().any(|units| overlaps(func, func.operands(earlier), units))
    };
    let def = successors(func.prev_inst(inst), |&inst| func.prev_inst(inst))
        .take(WINDOW)
        .find(is_involved)
        .filter(|&def| {
            !is_live(func, from)
                && func.machine.reg(to).class == func.machine.reg(from).class
                && func.defs(def) == [from.into()]
                && is_unconstrained(func, def)
                && (!overlaps(func, func.uses(def), &to_units)
                    || to_units.len() == 1 && func.op(def) == Op::Target)
        });
    def.inspect(|&def| func.set_operand(def, 0, to.into())).is_some()
}
