//! Computations as keys of a table, and those whose result needs no instruction.

use defuse_codegen::fold::{self, Identity};
use defuse_mir::{
    CallFlags, Constant, Definition, Edge, Effects, Flags, FloatCond, Function, Head, Inst, IntCond, Linkage,
    Module, Op, Type, Value,
};
use smallvec::SmallVec;

use crate::alias::{Base, Place};

/// An operation on values, spelt so that equal computations are equal keys.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Expression {
    pub(crate) op: Op,
    pub(crate) code: u16,
    /// Addresses that are equal as numbers may still point into different objects.
    pub(crate) is_based: bool,
    pub(crate) ty: Type,
    pub(crate) args: SmallVec<[Value; 4]>,
    /// The state of memory, or the block, that the result also depends on.
    pub(crate) context: u32,
}

/// Whether the one result of `inst` depends on its inputs alone.
pub(crate) fn is_pure(func: &Function, inst: Inst) -> bool {
    func.defs(inst).len() == 1
        && (func.effects(inst) - Effects::MAY_TRAP).is_empty()
        && func.head(inst).aux == Head::NO_AUX
        && !matches!(func.op(inst), Op::FrameAddress | Op::ReturnAddress)
}

/// Whether `inst` may run where the program would not have run it.
pub(crate) fn is_speculable(func: &Function, inst: Inst) -> bool {
    let has_safe_divisor = || func.as_signed(func.arg(inst, 1)).is_some_and(|divisor| divisor > 0);
    is_pure(func, inst) && (func.effects(inst).is_empty() || has_safe_divisor())
}

/// Whether `inst` is a call with one result that a second call with the same inputs and memory repeats.
pub(crate) fn is_repeatable_call(func: &Function, inst: Inst) -> bool {
    let unfit = CallFlags::RETURNS_TWICE | CallFlags::MUST_TAIL | CallFlags::CAUGHT;
    func.defs(inst).len() == 1
        && func
            .call_info(inst)
            .is_some_and(|call| call.flags.contains(CallFlags::NO_WRITE) && !call.flags.intersects(unfit))
}

fn is_small_int(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector() && ty.bits() <= 64
}

impl Expression {
    /// What `inst` computes if each input is what `input` makes of it.
    pub(crate) fn of(func: &Function, inst: Inst, input: impl FnMut(Value) -> Value) -> Expression {
        let head = func.head(inst);
        let mut this = Expression {
            op: head.op,
            code: head.code,
            is_based: head.flags.contains(Flags::BASED),
            ty: func.ty(func.result(inst)),
            args: func.args(inst).map(input).collect(),
            context: 0,
        };
        let rank = |value| (func.as_bits(value).is_some(), value);
        let commutes = head.op.is_commutative() && !this.is_based || matches!(head.op, Op::ICmp | Op::FCmp);
        if commutes && rank(this.args[0]) > rank(this.args[1]) {
            this.args.swap(0, 1);
            match head.op {
                Op::ICmp => this.code = IntCond::from_code(head.code).swapped() as u16,
                Op::FCmp => this.code = FloatCond::from_code(head.code).swapped() as u16,
                _ => {}
            }
        }
        this
    }

    /// An operation that no instruction need spell.
    pub(crate) fn new(op: Op, ty: Type, args: &[Value], context: u32) -> Expression {
        Expression { op, code: 0, is_based: false, ty, args: args.into(), context }
    }

    /// The constant or the input that the result is. No answer relies on a flag.
    pub(crate) fn simplify(&self, func: &mut Function, module: &Module) -> Option<Value> {
        let (op, ty) = (self.op, self.ty);
        let bits = match self.args[..] {
            [a] if op == Op::Copy => return Some(a),
            [a] if op == Op::Freeze && func.is_undefined(a) && is_small_int(ty) => 0,
            [a] if op == Op::Freeze => return func.as_bits(a).map(|_| a),
            [condition, a, b] if op == Op::Select => {
                return if a == b {
                    Some(a)
                } else {
                    func.as_bits(condition).map(|bit| if bit == 1 { a } else { b })
                };
            }
            _ if !is_small_int(ty) || !is_small_int(func.ty(*self.args.first()?)) => return None,
            [a] => fold::unary(op, self.code, func.ty(a), ty, func.as_bits(a)?)?,
            [a, b] if op == Op::ICmp => compare(func, module, IntCond::from_code(self.code), a, b)?.into(),
            [a, b] => match (func.as_bits(a), func.as_bits(b)) {
                (Some(a), Some(b)) => fold::binary(op, ty, a, b)?,
                (None, Some(b))
                    if op == Op::Add
                        && let Some(moved) = offset(func, a, ty.sign_extend(b)) =>
                {
                    return Some(moved);
                }
                (None, Some(b)) => match fold::identity(op, ty, b)? {
                    Identity::Left => return Some(a),
                    Identity::Constant(bits) => bits,
                },
                _ if a == b && matches!(op, Op::Sub | Op::Xor) => 0,
                _ => return (a == b && matches!(op, Op::And | Op::Or)).then_some(a),
            },
            _ => return None,
        };
        Some(func.constant(ty, Constant::Bits(bits)))
    }
}

/// The address `bytes` after `address`, if that is a constant one.
fn offset(func: &mut Function, address: Value, bytes: i64) -> Option<Value> {
    let is_constant = func.as_slot(address).is_some() || func.as_symbol(address).is_some();
    is_constant.then(|| func.at_end(func.entry()).offset_address(address, bytes))
}

fn compare(func: &Function, module: &Module, cond: IntCond, a: Value, b: Value) -> Option<bool> {
    if a == b {
        return Some(cond.holds(std::cmp::Ordering::Equal));
    }
    let b = func.as_bits(b)?;
    // Other address spaces than the first, the stack among them, may have an object at zero.
    let is_not_null = match *func.as_constant(a)? {
        Constant::Bits(bits) => return Some(fold::compare(cond, func.ty(a), bits, b)),
        Constant::Symbol(symbol, 0) => {
            let data = module.symbol(symbol);
            data.space == 0 && data.is_defined() && data.linkage != Linkage::Weak
        }
        Constant::Slot(slot, offset) => (offset as u64) < func.frame.slots[slot].size,
        _ => false,
    };
    (is_not_null && b == 0 && cond.is_equality() && func.ty(a) == module.layout.pointer)
        .then_some(cond == IntCond::Ne)
}

/// The value of type `ty` at `place`, if that lies in a constant of the module.
pub(crate) fn constant_content(
    func: &mut Function,
    module: &Module,
    place: &Place,
    ty: Type,
) -> Option<Value> {
    let (Base::Symbol(symbol), start) = place.start? else { return None };
    let (data, start, bytes) = (module.symbol(symbol), u64::try_from(start).ok()?, u64::from(ty.bytes()));
    let Definition::Data(content) = &data.definition else { return None };
    let is_final = data.is_constant && !data.linkage.is_replaceable();
    if !is_final || ty.is_vector() || ty.bits() != 8 * ty.bytes() || bytes > 8 || start + bytes > data.size {
        return None;
    }
    let next = content.relocs.partition_point(|reloc| reloc.offset + u64::from(reloc.size) <= start);
    if let Some(reloc) = content.relocs.get(next).filter(|reloc| reloc.offset < start + bytes) {
        let is_whole = (reloc.offset, u64::from(reloc.size)) == (start, bytes) && reloc.minus.is_none();
        let is_address = is_whole && ty == module.layout.pointer;
        return is_address.then(|| func.constant(ty, Constant::Symbol(reloc.symbol, reloc.addend)));
    }
    let bits = (0..bytes).fold(0, |bits, index| {
        let at = start + if module.layout.big_endian { index } else { bytes - 1 - index };
        bits << 8 | u64::from(content.bytes.get(at as usize).copied().unwrap_or(0))
    });
    Some(func.constant(ty, Constant::Bits(bits)))
}

/// The position of the successor that the branch or switch `terminator` takes for `bits`.
pub(crate) fn successor_for(func: &Function, terminator: Inst, bits: u64) -> Option<usize> {
    match func.op(terminator) {
        Op::Branch => Some(usize::from(bits == 0)),
        Op::Switch => {
            let case = func.switch_cases(terminator).iter().find(|case| case.value == bits);
            Some(case.map_or(0, |case| case.successor as usize))
        }
        _ => None,
    }
}

/// The integers whose bits are known once control has taken `edge`.
pub(crate) fn facts_on(func: &Function, edge: Edge) -> SmallVec<[(Value, u64); 4]> {
    const MAX_FACTS: usize = 8;
    const MAX_CASES: usize = 32;
    let (block, mut facts) = (func.edge_source(edge), SmallVec::<[(Value, u64); 4]>::new());
    let terminator = func.terminator(block);
    let position = || edge.as_u32() - func.successor(block, 0).as_u32();
    match func.op(terminator) {
        Op::Branch => facts.push((func.arg(terminator, 0), (position() == 0).into())),
        Op::Switch if position() != 0 && func.switch_cases(terminator).len() <= MAX_CASES => {
            let mut cases = func.switch_cases(terminator).iter().filter(|case| case.successor == position());
            if let (Some(only), None) = (cases.next(), cases.next()) {
                facts.push((func.arg(terminator, 0), only.value));
            }
        }
        _ => {}
    }
    let mut next = 0;
    while let Some(&(value, bit)) = facts.get(next).filter(|_| next < MAX_FACTS) {
        next += 1;
        let Some(inst) = func.def_inst(value).filter(|_| func.ty(value) == Type::I1) else { continue };
        let constant = |index| func.as_bits(func.arg(inst, index));
        match (func.op(inst), bit) {
            (Op::And, 1) | (Op::Or, 0) => facts.extend(func.args(inst).map(|arg| (arg, bit))),
            (Op::Select, _) if constant(1 + bit as usize) == Some(1 - bit) => {
                facts.extend([0, 2 - bit as usize].map(|index| (func.arg(inst, index), bit)))
            }
            (Op::ICmp, _) if func.int_cond(inst) == if bit == 1 { IntCond::Eq } else { IntCond::Ne } => {
                facts.extend(constant(1).map(|bits| (func.arg(inst, 0), bits)))
            }
            _ => {}
        }
    }
    facts.retain(|fact| func.as_constant(fact.0).is_none());
    facts
}

/// The answer of the comparison `asked`, if it follows from `known` giving `answer`.
pub(crate) fn implied(func: &Function, known: &Expression, answer: bool, asked: &Expression) -> Option<bool> {
    let (cond, asked_cond) = (IntCond::from_code(known.code), IntCond::from_code(asked.code));
    let cond = if answer { cond } else { cond.inverted() };
    if known.args[0] != asked.args[0] {
        return None;
    }
    let mut answers = SmallVec::<[bool; 16]>::new();
    if let (Some(a), Some(b)) = (func.as_bits(known.args[1]), func.as_bits(asked.args[1])) {
        // Both answers are constant between these points, so trying them is a proof.
        let ty = func.ty(known.args[0]);
        let bounds = [a, b, 0, 1 << (ty.bits() - 1)].into_iter();
        let points =
            bounds.flat_map(|at| [at.wrapping_sub(1), at, at.wrapping_add(1)]).map(|at| at & ty.mask());
        let possible = points.filter(|&at| fold::compare(cond, ty, at, a));
        answers.extend(possible.map(|at| fold::compare(asked_cond, ty, at, b)));
    } else if known.args[1] == asked.args[1]
        && (cond.is_equality() || asked_cond.is_equality() || cond.is_signed() == asked_cond.is_signed())
    {
        let possible = [-1, 0, 1].map(|sign: i8| sign.cmp(&0)).into_iter().filter(|&order| cond.holds(order));
        answers.extend(possible.map(|order| asked_cond.holds(order)));
    }
    answers.first().copied().filter(|first| answers.iter().all(|answer| answer == first))
}
