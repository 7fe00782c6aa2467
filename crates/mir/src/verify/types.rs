//! The rules before selection: the types that each operation takes and gives.

use smallvec::SmallVec;

use super::{Check, Verifier, require};
use crate::{
    AbiParam, AsmRole, AtomicOp, Block, Constant, Flags, FloatCond, Inst, IntCond, MathFn, Op, Operand,
    Ordering, Phase, Result, Signature, Type, Value,
};

fn has_int_lanes(ty: Type) -> bool {
    ty.lane().is_int()
}

fn has_float_lanes(ty: Type) -> bool {
    ty.lane().is_float()
}

fn all_are(types: &[Type], ty: Type) -> bool {
    types.iter().all(|&other| other == ty)
}

fn matches_params(types: &[Type], params: &[AbiParam]) -> bool {
    types.iter().copied().eq(params.iter().map(|param| param.ty))
}

/// Whether the operation is on float lanes, and how many inputs it has, if they all have the type of
/// its one result.
fn uniform_shape(op: Op) -> Option<(bool, usize)> {
    use Op::*;
    Some(match op {
        Abs | Clz | Ctz | PopCount | ByteSwap | BitReverse | SExtInReg => (false, 1),
        Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr | Rotr | UMin
        | UMax | SMin | SMax | UMulHigh | SMulHigh | UAddSat | SAddSat | USubSat | SSubSat => (false, 2),
        FunnelShl | FunnelShr => (false, 3),
        FNeg | FAbs | Sqrt | Floor | Ceil | RoundToZero | RoundEven | RoundAway => (true, 1),
        FAdd | FSub | FMul | FDiv | CopySign | MinNum | MaxNum | Minimum | Maximum => (true, 2),
        Fma | FMulAdd => (true, 3),
        _ => return None,
    })
}

fn check_signature(signature: &Signature) -> Check {
    let fixed = signature.fixed_params.unwrap_or(0) as usize;
    require!(fixed <= signature.params.len(), "the signature has fewer parameters than its fixed ones");
    for list in [&signature.params[..], &signature.returns[..]] {
        for unit in list.chunk_by(|_, next| next.unit_len == 0) {
            require!(unit[0].unit_len as usize == unit.len(), "a unit of the signature has the wrong length");
        }
    }
    Ok(())
}

impl Verifier<'_> {
    pub(super) fn check_types(&self) -> Result<()> {
        self.in_function(check_signature(&self.func.signature))?;
        self.each_block(|block| self.check_param_types(block))?;
        self.each_inst(|inst| self.check_generic_inst(inst))
    }

    fn types_of(&self, values: impl IntoIterator<Item = Value>) -> SmallVec<[Type; 8]> {
        values.into_iter().map(|value| self.func.ty(self.func.resolve(value))).collect()
    }

    fn check_param_types(&self, block: Block) -> Check {
        let func = self.func;
        let params = self.types_of(func.params(block).iter().copied());
        require!(
            block != func.entry() || matches_params(&params, &func.signature.params),
            "the entry block's parameters are not those of the signature"
        );
        for edge in func.predecessors(block) {
            let (args, source) =
                (self.types_of(func.edge_args(edge).iter().copied()), func.edge_source(edge));
            require!(args == params, "{source} passes {args:?} to parameters of {params:?}");
        }
        Ok(())
    }

    pub(super) fn check_generic_inst(&self, inst: Inst) -> Check {
        use Op::*;
        let func = self.func;
        let op = func.op(inst);
        let is_plain = |&operand: &Operand| operand.as_value().map(Operand::value) == Some(operand);
        require!(
            func.operands(inst).iter().all(is_plain)
                && !matches!(op, Entry | Undef | Spill | Reload | Target)
                && !func.flags(inst).intersects(Flags::TARGET | Flags::PREDICATED | Flags::BUNDLED),
            "machine code before selection"
        );
        if let Some(call) = func.call_info(inst) {
            check_signature(&call.signature)?;
        }
        let (inputs, results) = (self.types_of(func.args(inst)), self.types_of(func.results(inst)));
        let fits = match uniform_shape(op) {
            Some((is_float, count)) => matches!(results[..], [ty] if has_float_lanes(ty) == is_float
                && inputs.len() == count
                && all_are(&inputs, ty)
                && (op != ByteSwap || ty.lane_bits() % 8 == 0)),
            None if op.has_mem_info() => self.fits_memory(inst, &inputs, &results),
            None => {
                self.fits_computation(inst, &inputs, &results)
                    || fits_conversion(op, &inputs, &results)
                    || self.fits_control(inst, &inputs, &results)
            }
        };
        require!(fits, "`{}` cannot take {inputs:?} and give {results:?} as written", op.name());
        let code = func.code(inst) as usize;
        let code_fits = match op {
            ICmp | ICmpPair | ICmpMask => code < IntCond::ALL.len(),
            FCmp | FCmpMask => code < FloatCond::ALL.len(),
            SExtInReg => (1..=results[0].lane_bits() as usize).contains(&code),
            Alloca => code <= 32,
            Prefetch => code <= 1,
            _ => true,
        };
        require!(code_fits, "`{}` cannot have the code {code}", op.name());
        Ok(())
    }

    fn fits_computation(&self, inst: Inst, inputs: &[Type], results: &[Type]) -> bool {
        use Op::*;
        let code = self.func.code(inst) as usize;
        let truth = |ty: Type| ty.with_lane(Type::I1);
        // In legal code a lane may enter and leave its vector in a wider integer.
        let holds_lane = |ty: Type, vector: Type| {
            ty == vector.lane()
                || self.func.phase == Phase::Legal && ty.is_int() && ty.bits() >= vector.lane_bits()
        };
        match (self.func.op(inst), inputs, results) {
            (
                UAddOverflow | SAddOverflow | USubOverflow | SSubOverflow | UMulOverflow | SMulOverflow,
                &[a, b],
                &[result, overflowed],
            ) => has_int_lanes(a) && all_are(&[b, result], a) && overflowed == truth(a),
            (ICmp, &[a, b], &[result]) => has_int_lanes(a) && a == b && result == truth(a),
            (FCmp, &[a, b], &[result]) => has_float_lanes(a) && a == b && result == truth(a),
            (op @ (ICmpMask | FCmpMask), &[a, b], &[result]) => {
                a.is_vector() && has_float_lanes(a) == (op == FCmpMask) && a == b && result == a.as_int()
            }
            (AddPair | SubPair, &[a, _, _, _], [_, _]) | (UMulPair | SMulPair, &[a, _], [_, _]) => {
                a.is_int() && all_are(inputs, a) && all_are(results, a)
            }
            (ICmpPair, &[a, _, _, _], [Type::I1]) => a.is_int() && all_are(inputs, a),
            (Math, &[x, ..], &[result]) => {
                MathFn::ALL.get(code).is_some_and(|&function| fits_math(function, x, &inputs[1..], result))
            }
            (Copy | Freeze, [a], [result]) => a == result,
            (SpaceCast, [a], [result]) => a.is_int() && result.is_int(),
            (Select, &[condition, a, b], &[result]) => {
                (condition == Type::I1 || condition == truth(a)) && all_are(&[b, result], a)
            }
            (BuildVector, lanes, &[result]) => {
                result.is_vector()
                    && lanes.len() == result.lanes() as usize
                    && lanes.iter().all(|&lane| holds_lane(lane, result))
            }
            (ExtractLane, &[vector, index], &[lane]) => {
                vector.is_vector() && index.is_int() && holds_lane(lane, vector)
            }
            (InsertLane, &[vector, lane, index], &[result]) => {
                vector.is_vector() && index.is_int() && holds_lane(lane, vector) && result == vector
            }
            (Shuffle, &[a, b, mask], &[result]) => {
                a.is_vector()
                    && a == b
                    && mask.is_vector()
                    && mask.lane() == Type::I32
                    && result == mask.with_lane(a)
                    && self.is_shuffle_mask(self.func.arg(inst, 2), 2 * a.lanes())
            }
            (Reduce, &[ref start @ .., vector], &[result]) => Op::ALL.get(code).is_some_and(|&step| {
                uniform_shape(step) == Some((has_float_lanes(vector), 2))
                    && vector.is_vector()
                    && result == vector.lane()
                    && start.len() == usize::from(matches!(step, FAdd | FMul))
                    && all_are(start, result)
            }),
            _ => false,
        }
    }

    fn is_shuffle_mask(&self, mask: Value, limit: u32) -> bool {
        let func = self.func;
        let is_index =
            |&lane: &Value| func.is_undefined(lane) || func.as_bits(lane).is_some_and(|at| at < limit.into());
        match func.as_constant(mask) {
            Some(Constant::Vector(lanes)) => lanes.iter().all(is_index),
            _ => func.is_undefined(mask),
        }
    }

    fn fits_memory(&self, inst: Inst, inputs: &[Type], results: &[Type]) -> bool {
        use Op::*;
        let Some(mem) = self.func.mem_info(inst) else { return false };
        let op = self.func.op(inst);
        let is_atomic = mem.ordering != Ordering::NotAtomic;
        let Some((&address, rest)) = inputs.split_first() else {
            return op == Fence && results.is_empty() && is_atomic;
        };
        let is_wider = |ty: Type| {
            has_int_lanes(ty) && ty.with_lane(mem.ty) == mem.ty && ty.lane_bits() > mem.ty.lane_bits()
        };
        // The ways in which values stand for what is in memory: itself, widened, or in two halves.
        let holds = |parts: &[Type]| match *parts {
            [whole] => whole == mem.ty || (is_wider(whole) && has_int_lanes(mem.ty)),
            [low, high] => {
                self.func.phase == Phase::Legal && is_atomic && low == high && low.bits() * 2 == mem.ty.bits()
            }
            _ => false,
        };
        let operands_fit = match (op, rest, results) {
            (Load, [], &[value]) => value == mem.ty,
            (Load, [], halves) => holds(halves),
            (LoadZExt | LoadSExt, [], &[value]) => is_wider(value) && has_int_lanes(mem.ty),
            (Store, value, []) => holds(value),
            (AtomicRmw, value, old) => {
                use AtomicOp::{Exchange, FAdd, FMax, FMin, FSub};
                let update_fits = AtomicOp::ALL.get(self.func.code(inst) as usize).is_some_and(|&update| {
                    update == Exchange
                        || matches!(update, FAdd | FSub | FMax | FMin) == has_float_lanes(mem.ty)
                });
                is_atomic && update_fits && holds(value) && value == old
            }
            (CmpXchg, values, [old @ .., Type::I1]) => {
                is_atomic && holds(old) && values.len() == 2 * old.len() && all_are(values, old[0])
            }
            (MemCopy | MemMove | MemSet, [source, length], []) => source.is_int() && length.is_int(),
            _ => false,
        };
        operands_fit && address.is_int() && (mem.space != 0 || address == self.module.layout.pointer)
    }

    fn fits_control(&self, inst: Inst, inputs: &[Type], results: &[Type]) -> bool {
        use Op::*;
        let func = self.func;
        match (func.op(inst), inputs, results) {
            (LandingPad, [], &[address, Type::I32]) | (Resume, &[address, Type::I32], []) => {
                address == self.module.layout.pointer
            }
            (ThreadPointer, [], &[address]) => address == self.module.layout.pointer,
            (Trap | DebugTrap | Jump | CheckUnwind | Unreachable, [], []) | (Branch, [Type::I1], []) => true,
            (Prefetch | StackRestore | VaStart | LongJump | JumpIndirect, [address], [])
            | (StackSave | FrameAddress | ReturnAddress, [], [address])
            | (VaArg, [address], [_])
            | (SetJump, [address], [Type::I32]) => address.is_int(),
            (Alloca, [a], [b]) | (VaCopy, [a, b], []) => a.is_int() && b.is_int(),
            (LifetimeStart | LifetimeEnd, [_], []) => func.as_slot(func.arg(inst, 0)).is_some(),
            (ThreadLocal, [_], [address]) => address.is_int() && func.as_symbol(func.arg(inst, 0)).is_some(),
            (LoopStart, [count], []) => func.phase == Phase::Legal && *count == self.module.layout.pointer,
            (LoopEnd, [], []) => func.phase == Phase::Legal,
            (JumpTable, [index], []) => *index == self.module.layout.pointer,
            (Switch, [value], []) => {
                value.is_int()
                    && value.bits() <= 64
                    && func.switch_cases(inst).iter().all(|case| case.value & !value.mask() == 0)
            }
            (Return, values, []) => matches_params(values, &func.signature.returns),
            (op @ (Call | Intrinsic), [callee, args @ ..], _) => func.call_info(inst).is_some_and(|call| {
                callee.is_int()
                    && (op == Call || func.as_symbol(func.arg(inst, 0)).is_some())
                    && matches_params(args, &call.signature.params)
                    && matches_params(results, &call.signature.returns)
            }),
            (InlineAsm, ..) => func.inline_asm(inst).is_some_and(|asm| {
                let roles = || asm.operands.iter().map(|operand| operand.role);
                let outputs = roles().filter(|role| matches!(role, AsmRole::Output | AsmRole::EarlyOutput));
                outputs.count() == results.len()
                    && (asm.labels == 0 || results.is_empty())
                    && asm.operands.len() == results.len() + inputs.len()
                    && roles()
                        .all(|role| !matches!(role, AsmRole::Tied(def) if def as usize >= results.len()))
            }),
            _ => false,
        }
    }
}

fn fits_math(function: MathFn, x: Type, rest: &[Type], result: Type) -> bool {
    use MathFn::*;
    has_float_lanes(x)
        && match function {
            Fmod | Atan2 | Pow => rest == [x] && result == x,
            Ldexp | Powi => {
                matches!(*rest, [n] if n.is_int() || (has_int_lanes(n) && n.with_lane(x) == x)) && result == x
            }
            Exponent => rest.is_empty() && result == x.with_lane(Type::I32),
            Lround | Llround | Lrint | Llrint => {
                rest.is_empty() && has_int_lanes(result) && result.with_lane(x) == x
            }
            _ => rest.is_empty() && result == x,
        }
}

fn fits_conversion(op: Op, inputs: &[Type], results: &[Type]) -> bool {
    use Op::*;
    let total = |parts: &[Type]| parts.iter().map(|part| u64::from(part.bits())).sum::<u64>();
    match (op, inputs, results) {
        (Bitcast, [_], [_]) | (Join, [_, ..], [_]) | (Split, [_], [_, ..]) => total(inputs) == total(results),
        (_, &[from], &[to]) if from.with_lane(to) == to => {
            let growth = to.lane_bits().cmp(&from.lane_bits());
            match (op, has_float_lanes(from), has_float_lanes(to)) {
                (Trunc, false, false) | (FTrunc, true, true) => growth.is_lt(),
                (ZExt | SExt, false, false) | (FExt, true, true) => growth.is_gt(),
                (FToU | FToS | FToUSat | FToSSat, true, false) | (UToF | SToF, false, true) => true,
                _ => false,
            }
        }
        _ => false,
    }
}
