//! Spells out the operations that have no instruction and, on a GPU, no library either: division,
//! square roots, the maths functions, wide conversions and casts between address spaces.
//!
//! Needs and keeps: legal MIR. What it emits are simpler legal operations and intrinsics.

mod float;
mod int;

use defuse_mir::{
    Builder, FloatCond, Function, Head, Inst, IntCond, MathFn, Module, Op, Result, Type, Value, Walk,
};
use defuse_target::{Context, Pass};

use crate::intrinsics;

pub(crate) const EXPAND: Pass =
    Pass::required("amdgpu-expand", "spells out division, maths functions and wide conversions", run);

struct Expander<'a> {
    at: Builder<'a>,
    module: &'a Module,
}

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let mut walk = Walk::new(func);
    while let Some(inst) = walk.next(func) {
        if func.defs(inst).len() == 1
            && !func.uses(inst).is_empty()
            && let Some(value) = (Expander { at: func.before(inst), module: context.module }).expand(inst)?
        {
            func.replace_inst(inst, value);
        }
    }
    Ok(())
}

impl Expander<'_> {
    fn expand(&mut self, inst: Inst) -> Result<Option<Value>> {
        use Op::*;
        let func = &*self.at.func;
        let (head, a, ty) = (func.head(inst), func.arg(inst, 0), func.ty(func.result(inst)));
        let (from, b) = (func.ty(a), func.args(inst).next_back().unwrap_or(a));
        Ok(Some(match head.op {
            UDiv | SDiv | URem | SRem => self.divide(head.op, a, b),
            Clz | Ctz | PopCount if ty == Type::I64 => self.count_bits(head.op, a),
            FToS | FToU if ty == Type::I64 => self.float_to_long(head.op, a),
            SToF | UToF if from == Type::I64 => self.long_to_float(head.op, a, ty),
            FDiv if ty == Type::F32 && head.code >= float::ROUGH_HALF_ULPS => self.rough_quotient(a, b),
            FDiv => self.divide_floats(a, b),
            Sqrt if ty == Type::F32 => self.single_root(a),
            Sqrt => self.double_root(a),
            RoundAway => self.round_away(a),
            FTrunc if (from, ty) == (Type::F64, Type::F16) => self.double_to_half(a),
            Math => match MathFn::from_code(head.code) {
                MathFn::Ldexp if ty != Type::F16 && func.ty(b) == Type::I32 => return Ok(None),
                function => self.maths(function, a, ty).ok_or_else(|| {
                    self.at.func.error_at(
                        inst,
                        format!("`{}` of `{from}` is not supported on AMDGPU", function.name()),
                    )
                })?,
            },
            SpaceCast if from == ty => a,
            _ => return Ok(None),
        }))
    }

    fn ty(&self, value: Value) -> Type {
        self.at.func.ty(value)
    }

    fn intrinsic(&mut self, name: &str, ty: Type, args: &[Value]) -> Value {
        let call = intrinsics::emit(&mut self.at, self.module, name, &[ty], args);
        self.at.func.result(call)
    }

    fn convert(&mut self, op: Op, value: Value, ty: Type) -> Value {
        self.at.compute(op, ty, &[value])
    }

    /// The float `number`, in the type of `model`.
    fn float(&mut self, model: Value, number: f64) -> Value {
        let ty = self.ty(model);
        self.at
            .func
            .int(ty, if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() as i64 })
    }

    fn with_float(&mut self, op: Op, a: Value, number: f64) -> Value {
        let b = self.float(a, number);
        self.at.binary(op, a, b)
    }

    fn compare_with(&mut self, cond: FloatCond, a: Value, number: f64) -> Value {
        let b = self.float(a, number);
        self.at.fcmp(cond, a, b)
    }

    fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.at.compute(Op::Fma, self.ty(a), &[a, b, c])
    }

    /// `c - a * b`, rounded once.
    fn residual(&mut self, a: Value, b: Value, c: Value) -> Value {
        let negated = self.at.unary(Op::FNeg, a);
        self.fma(negated, b, c)
    }

    fn ldexp(&mut self, a: Value, exponent: Value) -> Value {
        self.at.compute(Head::new(Op::Math).with_code(MathFn::Ldexp as u16), self.ty(a), &[a, exponent])
    }

    /// `a` times 2 to the `exponent` if `condition` holds.
    fn scale_if(&mut self, condition: Value, a: Value, exponent: i64) -> Value {
        let [by, zero] = [exponent, 0].map(|number| self.at.func.int(Type::I32, number));
        let exponent = self.at.select(condition, by, zero);
        self.ldexp(a, exponent)
    }

    fn halves(&mut self, value: Value) -> [Value; 2] {
        let high = self.at.binary_imm(Op::LShr, value, 32);
        [value, high].map(|half| self.convert(Op::Trunc, half, Type::I32))
    }

    fn is_zero(&mut self, value: Value) -> Value {
        self.at.icmp_imm(IntCond::Eq, value, 0)
    }
}
