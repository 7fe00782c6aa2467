//! What instructions leave above the low bits of their results, and the folding of extensions.

use defuse_mir::{AbiParam, Extension, Flags, Function, Inst, Op, Operand, Type, Value};
use defuse_target::Extended;

use super::{definition, private_definition, replace};
use crate::abi::{Assignment, general_register};
use crate::features::Features;
use crate::fields::word_mask;
use crate::insts::Opcode::{self, *};
use crate::insts::immediate;

/// With more parameters than this, finding the place of one would take too long.
const MAX_PARAMS: usize = 32;

/// The extension that `inst` makes, and of how many bits.
pub(super) fn made_by(func: &Function, inst: Inst) -> Option<(Extension, u32)> {
    let field = |index| immediate(func, inst, index) as u32;
    let made = match Opcode::of(func, inst)? {
        Extsb => (Extension::Sign, 8),
        Extsh => (Extension::Sign, 16),
        Extsw => (Extension::Sign, 32),
        Rldicl if field(1) == 0 => (Extension::Zero, 64 - field(2)),
        Rlwinm if field(1) == 0 && field(3) == 31 => (Extension::Zero, 32 - field(2)),
        _ => return None,
    };
    (func.defs(inst).len() == 1).then_some(made)
}

fn of_number(number: i64) -> (Extension, u32) {
    if number < 0 {
        (Extension::Sign, 65 - number.leading_ones())
    } else {
        (Extension::Zero, 64 - number.leading_zeros())
    }
}

fn of_param(param: &AbiParam) -> Option<(Extension, u32)> {
    (param.ty == Type::I32).then_some((param.extension, 32))
}

/// An extension that `result` of `inst` has whatever the inputs are.
fn certain(func: &Function, inst: Inst, result: Value) -> Option<(Extension, u32)> {
    use Extension::{Sign, Zero};
    let position = func.results(inst).position(|own| own == result)?;
    if func.op(inst) == Op::Entry {
        let (reg, signature) = (func.defs(inst)[position].as_reg(), &func.signature);
        let places =
            Assignment::new(Some(signature).filter(|own| own.params.len() <= MAX_PARAMS)?).ok()?.places;
        let mut placed = signature.params.iter().zip(places);
        return of_param(
            placed
                .find(|(_, place)| {
                    place.reg.is_none() && place.size != 0 && general_register(place.offset) == reg
                })?
                .0,
        );
    }
    let field = |index| immediate(func, inst, index);
    Some(match Opcode::of(func, inst)?.plain() {
        Call | CallReg => of_param(func.call_info(inst)?.signature.returns.get(position)?)?,
        _ if position != 0 => return None,
        Li => of_number(field(0).into()),
        ShortConstant => of_number(func.as_signed(func.uses(inst)[0].as_constant()?)?),
        Lbz => (Zero, 8),
        Lhz | Lhbrx => (Zero, 16),
        Lwz | Lwbrx | Slw | Srw | Mffprwz | SwapWord | Andis => (Zero, 32),
        Extsb => (Sign, 8),
        Lha | Extsh => (Sign, 16),
        Lwa | Extsw | Sraw => (Sign, 32),
        Srawi => (Sign, 32 - field(1) as u32),
        Sradi => (Sign, 64 - field(1) as u32),
        Andi => of_number(field(1).into()),
        Rlwinm if field(2) <= field(3) => of_number(word_mask(field(2), field(3)).into()),
        Rldicl | Rldic => (Zero, 64 - field(2) as u32),
        Cntlzw | Cntlzd | Cnttzw | Cnttzd | Popcntd => (Zero, 7),
        Setbc | Setbcr | IsNonZero => (Zero, 1),
        Setnbc | Setnbcr => (Sign, 1),
        AtomicRmw | CmpXchg => (Zero, func.mem_info(inst)?.ty.bits()),
        _ => return None,
    })
}

/// The sign-extending twin of the word load `inst`, if it can have the same address.
fn algebraic_twin(func: &Function, features: &Features, inst: Inst) -> Option<Opcode> {
    let (opcode, last) = (Opcode::of(func, inst)?, *func.uses(inst).last()?);
    let fits = opcode != Lwz
        || last
            .as_imm()
            .map_or(func.mem_info(inst)?.align() >= 4, |offset| Lwa.reaches(features, offset.into()));
    Lwa.with_indexing(opcode.access()?.1).filter(|_| fits)
}

pub(super) fn of_result(
    func: &Function,
    features: &Features,
    inst: Inst,
    result: Value,
    extension: Extension,
    bits: u32,
) -> Extended {
    let implies = |(given, width): (Extension, u32)| match (given, extension) {
        (Extension::Zero, Extension::Sign) => width < bits,
        _ => given == extension && width <= bits,
    };
    let opcode = Opcode::of(func, inst);
    if opcode.map(Opcode::plain) == Some(Lwz) && func.flags(inst).contains(Flags::TARGET) && bits >= 32 {
        let is_possible = extension == Extension::Zero || algebraic_twin(func, features, inst).is_some();
        return if is_possible { Extended::OnRequest } else { Extended::No };
    }
    if certain(func, inst, result).is_some_and(implies) {
        return Extended::Yes;
    }
    let is_small = |input| {
        let value = func.arg(inst, input);
        definition(func, value)
            .filter(|&(def, _)| !func.flags(def).contains(Flags::TARGET))
            .and_then(|(def, _)| certain(func, def, value))
            .is_some_and(|known| known.0 == Extension::Zero && implies(known))
    };
    match opcode {
        Some(And) if is_small(0) || is_small(1) => Extended::Yes,
        Some(Andc) if is_small(0) => Extended::Yes,
        Some(And | Andc | Or | Xor | Isel) => Extended::LikeInputs(0b11),
        Some(Nand | Nor | Eqv | Orc) if extension == Extension::Sign => Extended::LikeInputs(0b11),
        Some(IselZero) => Extended::LikeInputs(1),
        Some(Ori | Xori) if implies(of_number(immediate(func, inst, 1).into())) => Extended::LikeInputs(1),
        Some(Oris | Xoris) if implies(of_number(i64::from(immediate(func, inst, 1)) << 16)) => {
            Extended::LikeInputs(1)
        }
        Some(Rlwimi) if bits == 32 && extension == Extension::Zero => Extended::LikeInputs(1),
        _ => Extended::No,
    }
}

/// Fixes the upper word of the word load `inst`, on which nothing has relied so far.
pub(super) fn extend_load(func: &mut Function, inst: Inst, extension: Extension) {
    let own = Opcode::of(func, inst).expect("it is a load");
    let twin = own
        .access()
        .and_then(|(_, indexing)| Lwa.with_indexing(indexing))
        .filter(|_| extension == Extension::Sign);
    func.set_head(inst, func.head(inst).with_code(twin.unwrap_or(own) as u16).with_flags(Flags::empty()));
}

/// Makes the sign extension `user` the load that extends.
pub(super) fn fold_load(func: &mut Function, features: &Features, user: Inst, load: Inst) -> Option<()> {
    let opcode = Opcode::of(func, load)?;
    let twin = match (Opcode::of(func, user)?, opcode.plain()) {
        (Extsh, Lhz) => Lha.with_indexing(opcode.access()?.1)?,
        (Extsw, Lwz) => algebraic_twin(func, features, load)?,
        _ => return None,
    };
    let uses: Vec<Operand> = (0..func.uses(load).len()).map(|index| func.input(load, index)).collect();
    let head = func.head(load).with_code(twin as u16).with_flags(Flags::empty());
    (func.defs(user).len() == 1).then(|| replace(func, user, head, &uses))
}

/// Makes a left shift of a sign-extended word `extswsli`.
pub(super) fn fold_into_shift(func: &mut Function, shift: Inst) -> Option<&'static str> {
    let ((extension, opcode), left) = (private_definition(func, shift, 0)?, immediate(func, shift, 1));
    let is_local = func.block_of(extension) == func.block_of(shift);
    (opcode == Extsw && is_local && left + immediate(func, shift, 2) == 63 && func.defs(shift).len() == 1)
        .then(|| {
            replace(func, shift, Extswsli, &[func.input(extension, 0), left.into()]);
            "peephole.extensions-shifted"
        })
}
