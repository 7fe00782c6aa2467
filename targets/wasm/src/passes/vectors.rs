//! Finds the SIMD instructions that legalising would otherwise take apart lane by lane.
//!
//! Needs and keeps: generic MIR.
//! Method: tests of all lanes of a comparison, shifts by one amount, and extensions of half a vector
//! have no operation in legal MIR, so each becomes the call of an intrinsic that names its instruction.

use defuse_mir::{
    CallFlags, CallInfo, Constant, Function, Head, Inst, IntCond, Module, Op, Result, Signature, Type, Value,
};
use defuse_target::{Context, Pass};

use crate::Engine;
use crate::features::Features;
use crate::insts::Opcode;
use crate::insts::types::VECTORS;

pub(crate) const VECTOR_IDIOMS: Pass =
    Pass::optional("wasm-vector-idioms", "keeps vector tests, shifts and extensions whole", run);

/// With the name of an [`Opcode`] after it, the intrinsic that is this instruction.
pub(crate) const INSTRUCTION_PREFIX: &str = "llvm.wasm.instruction.";

/// How many logical operations are followed to a comparison.
const MAX_LOGIC: usize = 8;

struct Finder<'a> {
    func: &'a mut Function,
    module: &'a Module,
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    if !context.subtarget_as::<Engine>().features.contains(Features::SIMD128) {
        return Ok(());
    }
    let cfg = context.analyses.cfg(func);
    let on_vectors =
        |&inst: &Inst| func.defs(inst).len() == 1 && func.args(inst).any(|arg| func.ty(arg).is_vector());
    let insts: Vec<Inst> =
        cfg.order().iter().flat_map(|&block| func.insts(block)).filter(on_vectors).collect();
    let mut finder = Finder { func, module: context.module };
    for inst in insts {
        if let Some(value) = finder.replacement(inst) {
            finder.func.replace_inst(inst, value);
            context.count("wasm-vector-idioms.found");
        }
    }
    Ok(())
}

impl Finder<'_> {
    fn instruction(&mut self, before: Inst, opcode: Opcode, ty: Type, args: &[Value]) -> Value {
        let func = &mut *self.func;
        let symbol = self.module.import(&format!("{INSTRUCTION_PREFIX}{opcode:?}"));
        let callee = func.constant(Type::I32, Constant::Symbol(symbol, 0));
        let params: Vec<Type> = args.iter().map(|&arg| func.ty(arg)).collect();
        let flags = CallFlags::NO_READ | CallFlags::NO_WRITE | CallFlags::NO_UNWIND | CallFlags::WILL_RETURN;
        let call =
            func.before(before).call(callee, args, CallInfo::new(Signature::new(&params, &[ty]), flags));
        func.set_head(call, Head::new(Op::Intrinsic).with_aux(func.head(call).aux));
        func.result(call)
    }

    fn named(&mut self, before: Inst, name: &str, ty: Type, args: &[Value]) -> Option<Value> {
        let on = Some(self.func.ty(args[0])).filter(|on| VECTORS.contains(on))?;
        Some(self.instruction(before, Opcode::named(name, on)?, ty, args))
    }

    /// The vector of `i1` that `inst` takes, as a mask with the lanes that were compared to get it.
    fn mask(&mut self, inst: Inst) -> Option<Value> {
        let func = &mut *self.func;
        let bits = Some(func.arg(inst, 0)).filter(|&bits| func.ty(bits).lane() == Type::I1)?;
        let is_logic = |&def: &Inst| matches!(func.op(def), Op::And | Op::Or | Op::Xor);
        let sources = std::iter::successors(func.def_inst(bits), |def| {
            func.def_inst(func.arg(*Some(def).filter(|def| is_logic(def))?, 0))
        });
        let compare = sources.take(MAX_LOGIC).find(|&def| matches!(func.op(def), Op::ICmp | Op::FCmp))?;
        let ty = Some(func.ty(func.arg(compare, 0))).filter(|ty| VECTORS.contains(ty))?;
        Some(func.before(inst).compute(Op::SExt, ty.as_int(), &[bits]))
    }

    /// What every lane of `vector` is, if that is one scalar.
    fn common_lane(&self, vector: Value) -> Option<Value> {
        let func = &*self.func;
        let alike = |lanes: &[Value]| lanes.iter().all(|&lane| lane == lanes[0]).then_some(lanes[0]);
        let Some(def) = func.def_inst(vector) else { return func.as_splat(vector) };
        match func.op(def) {
            Op::BuildVector => alike(&func.args(def).collect::<Vec<_>>()),
            Op::Shuffle => {
                let Constant::Vector(picks) = func.as_constant(func.arg(def, 2))? else { return None };
                let insert = func.defined_by(func.arg(def, 0), Op::InsertLane)?;
                let pick = func.as_bits(alike(picks)?)?;
                (func.as_bits(func.arg(insert, 2)) == Some(pick)).then(|| func.arg(insert, 1))
            }
            _ => None,
        }
    }

    /// The vector that `half` is the lower or the upper half of, and which.
    fn whole_of(&self, half: Value) -> Option<(Value, &'static str)> {
        let func = &*self.func;
        let shuffle = func.defined_by(half, Op::Shuffle)?;
        let Constant::Vector(picks) = func.as_constant(func.arg(shuffle, 2))? else { return None };
        let starts_at =
            |start: u64| (start..).zip(picks).all(|(index, &pick)| func.as_bits(pick) == Some(index));
        let which = [(0, "low"), (picks.len() as u64, "high")].into_iter().find(|half| starts_at(half.0))?;
        (func.ty(func.arg(shuffle, 0)).lanes() as usize == 2 * picks.len())
            .then(|| (func.arg(shuffle, 0), which.1))
    }

    /// If `half` is loaded only for `user`, a load of it into both halves of a vector.
    fn loaded_twice(&mut self, half: Value, user: Inst) -> Option<Value> {
        let func = &mut *self.func;
        let (ty, load) =
            (func.ty(half), func.defined_by(half, Op::Load).filter(|_| func.use_count(half) == 1)?);
        let mem = *func.mem_info(load).filter(|mem| mem.is_simple() && mem.ty.bits() == 64)?;
        let (address, whole) = (func.arg(load, 0), ty.vector(2 * ty.lanes()));
        VECTORS.contains(&whole).then(|| {
            let bits = func.before(load).load(address, mem.part(Type::I64, 0));
            let both = func.before(user).compute(Op::BuildVector, Type::I64.vector(2), &[bits, bits]);
            func.before(user).compute(Op::Bitcast, whole, &[both])
        })
    }

    /// A value that is the result of `inst`.
    fn replacement(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, first) =
            (self.func.op(inst), self.func.ty(self.func.result(inst)), self.func.arg(inst, 0));
        match op {
            Op::SExt | Op::ZExt if VECTORS.contains(&ty) => {
                let (whole, which) =
                    self.whole_of(first).or_else(|| Some((self.loaded_twice(first, inst)?, "low")))?;
                self.named(inst, &format!("{which}.{}", op.name()), ty, &[whole])
            }
            Op::Bitcast if ty.is_int() => {
                let mask = self.mask(inst)?;
                let bits = self.named(inst, "bitmask", Type::I32, &[mask])?;
                Some(self.func.before(inst).resize(bits, ty, Op::ZExt))
            }
            Op::Reduce => {
                let name = match Op::from_code(self.func.code(inst)) {
                    Op::Or => "anytrue",
                    Op::And => "alltrue",
                    _ => return None,
                };
                let mask = self.mask(inst)?;
                let holds = self.named(inst, name, Type::I32, &[mask])?;
                Some(self.func.before(inst).icmp_imm(IntCond::Ne, holds, 0))
            }
            Op::Shl | Op::LShr | Op::AShr if VECTORS.contains(&ty) => {
                let amount = self.common_lane(self.func.arg(inst, 1))?;
                let amount = self.func.before(inst).resize(amount, Type::I32, Op::ZExt);
                self.named(inst, op.name(), ty, &[first, amount])
            }
            _ => None,
        }
    }
}
