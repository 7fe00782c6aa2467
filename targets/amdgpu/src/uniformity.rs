//! Which values differ between the lanes of a wave, and which need a vector register.
//!
//! Needs: legal MIR, which for an exact answer is structured if it has a divergent branch at all.
//! Method: both properties flow along one graph, from operands to results, from arguments to
//! parameters, and from a branch's condition to the parameters where its lanes meet again.

use defuse_mir::entity::{EntityRef, SecondaryMap};
use defuse_mir::{Block, Function, Inst, MemFlags, Module, Op, Type, Value};

use crate::abi::{CONSTANT, FLAT, GLOBAL, Input, PRIVATE, is_kernel};
use crate::intrinsics::Intrinsic;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spread {
    /// The same in every lane, and the scalar unit can compute it.
    #[default]
    Scalar,
    /// The same in every lane, but in a vector register; for a condition, from a vector comparison.
    Vector,
    Divergent,
}

pub(crate) struct Uniformity(SecondaryMap<Value, Spread>);

/// Where the scalar unit can read what the load `inst` does, if its address is uniform: a base, and an
/// offset from it at which the bytes lie within whole words.
pub(crate) fn scalar_place(func: &Function, module: &Module, inst: Inst) -> Option<(Value, i64)> {
    let (mem, address) = (func.mem_info(inst)?, func.arg(inst, 0));
    let is_fixed = mem.space == CONSTANT
        || mem.space == GLOBAL && mem.flags.intersects(MemFlags::UNCLOBBERED | MemFlags::INVARIANT);
    let sum = func
        .defined_by(address, Op::Add)
        .and_then(|sum| Some((func.arg(sum, 0), func.as_signed(func.arg(sum, 1))?)));
    let (base, offset) = sum.filter(|sum| (0..1 << 19).contains(&sum.1)).unwrap_or((address, 0));
    let is_launch_pointer = || {
        func.def_inst(base)
            .is_some_and(|def| matches!(Intrinsic::of(func, module, def), Some(Intrinsic::Input(_))))
    };
    let size = i64::from(mem.ty.bytes());
    match mem.align() {
        _ if !is_fixed || !mem.is_simple() => None,
        4.. if offset % 4 == 0 => Some((base, offset)),
        4.. => Some((address, 0)),
        _ => (offset % size.min(4) == 0 && is_launch_pointer()).then_some((base, offset)),
    }
}

/// The least spread of the results of `inst`, and whether its operands can raise it.
fn rule(func: &Function, module: &Module, inst: Inst) -> (Spread, bool) {
    use Op::*;
    let ty = |index| func.ty(func.arg(inst, index));
    let least = match func.op(inst) {
        Load | LoadZExt | LoadSExt => match func.mem_info(inst).map(|mem| mem.space) {
            Some(FLAT | PRIVATE) => Spread::Divergent,
            _ if scalar_place(func, module, inst).is_some() => Spread::Scalar,
            _ => Spread::Vector,
        },
        AtomicRmw | CmpXchg | Call | InlineAsm => Spread::Divergent,
        Op::Intrinsic => {
            use crate::intrinsics::Intrinsic as Own;
            match Own::of(func, module, inst) {
                Some(Own::Input(Input::Item(_))) => Spread::Divergent,
                Some(Own::Direct(opcode)) if opcode.row().name.starts_with("v_mbcnt") => Spread::Divergent,
                Some(Own::Input(_) | Own::ReadFirstLane | Own::ReadLane | Own::Ballot | Own::WaveSize) => {
                    return (Spread::Scalar, false);
                }
                Some(Own::Direct(_) | Own::ByFloat(_) | Own::DivScale | Own::IsIn(_)) => Spread::Vector,
                _ => Spread::Divergent,
            }
        }
        ICmp if ty(0) == Type::I64 && !func.int_cond(inst).is_equality() => Spread::Vector,
        Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | UMin | UMax | SMin | SMax | Abs | UMulHigh
        | SMulHigh | Clz | Ctz | PopCount | BitReverse | SExtInReg | ZExt | SExt | Trunc | ICmp | Select
        | Copy | Freeze | Bitcast | FNeg | FAbs | ExtractLane => Spread::Scalar,
        _ => Spread::Vector,
    };
    (least, true)
}

impl Uniformity {
    /// `meeting` gives the block where the lanes of a branch meet again, if that is known.
    pub(crate) fn new(
        func: &Function,
        module: &Module,
        meeting: impl Fn(Block) -> Option<Block>,
    ) -> Uniformity {
        let mut spreads = SecondaryMap::with_capacity(func.value_count());
        // The graph, as linked lists of successors.
        let (mut heads, mut links) = (vec![u32::MAX; func.value_count()], Vec::<(Value, u32)>::new());
        let mut link = |from: Value, to| {
            links.push((to, std::mem::replace(&mut heads[from.index()], links.len() as u32)))
        };
        let varying = if is_kernel(func) { &[] } else { func.params(func.entry()) };
        let mut work: Vec<(Value, Spread)> =
            varying.iter().map(|&param| (param, Spread::Divergent)).collect();
        for block in func.blocks() {
            for inst in func.insts(block).filter(|&inst| !func.defs(inst).is_empty()) {
                let (least, follows) = rule(func, module, inst);
                for result in func.results(inst) {
                    work.extend((least != Spread::Scalar).then_some((result, least)));
                    func.args(inst).filter(|_| follows).for_each(|arg| link(arg, result));
                }
            }
            for edge in func.successors(block) {
                let params = func.params(func.edge_target(edge));
                params.iter().enumerate().for_each(|(index, &param)| link(func.edge_arg(edge, index), param));
            }
            let Some(join) = meeting(block) else { continue };
            for (index, &param) in func.params(join).iter().enumerate() {
                let mut args = func
                    .predecessors(join)
                    .map(|edge| func.edge_arg(edge, index))
                    .filter(|&arg| !func.is_undefined(arg));
                // After a loop, each lane has the value of its own last iteration.
                let first = args.next();
                if func.predecessor_count(join) == 1 || args.any(|arg| Some(arg) != first) {
                    link(func.arg(func.terminator(block), 0), param);
                }
            }
        }
        while let Some((value, spread)) = work.pop() {
            if spreads[value] >= spread {
                continue;
            }
            spreads[value] = spread;
            // The scalar unit can read a uniform mask, wherever it came from.
            let mut next = if spread == Spread::Vector && func.ty(value) == Type::I1 {
                u32::MAX
            } else {
                heads[value.index()]
            };
            while let Some(&(user, later)) = links.get(next as usize) {
                work.extend((spreads[user] < spread).then_some((user, spread)));
                next = later;
            }
        }
        Uniformity(spreads)
    }

    #[inline]
    pub(crate) fn of(&self, value: Value) -> Spread {
        self.0[value]
    }

    pub(crate) fn set(&mut self, value: Value, spread: Spread) {
        self.0[value] = spread;
    }

    /// Whether the lanes may part at the end of `block`.
    pub(crate) fn diverges(&self, func: &Function, block: Block) -> bool {
        let last = func.terminator(block);
        func.op(last) == Op::Branch && self.of(func.arg(last, 0)) == Spread::Divergent
    }
}
