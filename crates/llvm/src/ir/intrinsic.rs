//! The intrinsics that the reader knows, by name.

use defuse_mir::{Flags, IntCond, MathFn, Op};

/// What a call of an intrinsic becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intrinsic {
    /// Nothing. A result, if there is one, is undefined.
    Ignored,
    /// Its first argument.
    Identity,
    /// This operation, with this code, on all the arguments.
    Plain(Op, u16),
    /// This operation on the first argument, with these flags if the second is true.
    Promising(Op, Flags),
    /// This operation, whose code is the constant argument.
    OfFrame(Op),
    /// A copy or a fill, and whether it must not become a call.
    Memory(Op, bool),
    Lifetime(Op),
    /// The three-way comparison whose "less" is this.
    Compare(IntCond),
    /// `minimumnum` or `maximumnum`, by the operation that gives the result if neither is a NaN.
    NumberExtreme(Op),
    /// A saturating left shift, by the right shift that undoes it.
    ShiftSaturating(Op),
    /// The C function of this name, which returns through pointers its results from this one on.
    WithOutParams(&'static str, usize),
    /// A `getelementptr` and a load from it, or a store if the flag is set, which optimisers left together.
    MemberAccess(bool),
    AlwaysTrue,
    Canonicalize,
    ClearCache,
    FirstSetLane,
    FractionAndExponent,
    IsConstant,
    IsFloatClass,
    LoadRelative,
    ObjectSize,
    PointerMask,
    Prefetch,
    Trap,
    /// The selector that a `landingpad` gives for the type that its argument describes.
    TypeNumber,
    /// One of the target's own.
    Target,
    Unknown,
}

impl Intrinsic {
    /// The intrinsic called `name`, or `None` for an ordinary function. The names of the target's own
    /// go on with `target_prefix`.
    pub(crate) fn named(name: &[u8], target_prefix: &str) -> Option<Intrinsic> {
        let name = name.strip_prefix(b"llvm.")?;
        let mut stem = str::from_utf8(name).unwrap_or_default();
        if let Some((_, own)) = stem.split_once('.').filter(|(first, _)| *first == target_prefix) {
            let access = own.strip_prefix("getelementptr.and.");
            return Some(
                access
                    .map_or(Intrinsic::Target, |access| Intrinsic::MemberAccess(access.starts_with("store"))),
            );
        }
        // The types of the overloaded arguments follow the name, and each has a digit.
        loop {
            match (Intrinsic::from_stem(stem), stem.rsplit_once('.')) {
                (Intrinsic::Unknown, Some((rest, last))) if last.contains(|c: char| c.is_ascii_digit()) => {
                    stem = rest;
                }
                (found, _) => return Some(found),
            }
        }
    }

    fn from_stem(stem: &str) -> Intrinsic {
        use Intrinsic::*;
        match stem {
            "assume"
            | "dbg.declare"
            | "dbg.value"
            | "dbg.assign"
            | "dbg.addr"
            | "dbg.label"
            | "donothing"
            | "experimental.noalias.scope.decl"
            | "fake.use"
            | "invariant.start"
            | "invariant.end"
            | "pseudoprobe"
            | "sideeffect"
            | "va_end"
            | "var.annotation"
            | "codeview.annotation" => Ignored,
            // Any use of a thread-local variable means the running thread's copy.
            "threadlocal.address"
            | "expect"
            | "expect.with.probability"
            | "annotation"
            | "ptr.annotation"
            | "launder.invariant.group"
            | "strip.invariant.group"
            | "ssa.copy" => Identity,
            "abs" => Promising(Op::Abs, Flags::NSW),
            "ctlz" => Promising(Op::Clz, Flags::NON_ZERO),
            "cttz" => Promising(Op::Ctz, Flags::NON_ZERO),
            "frameaddress" => OfFrame(Op::FrameAddress),
            "returnaddress" => OfFrame(Op::ReturnAddress),
            "memcpy" => Memory(Op::MemCopy, false),
            "memcpy.inline" => Memory(Op::MemCopy, true),
            "memmove" => Memory(Op::MemMove, false),
            "memset" => Memory(Op::MemSet, false),
            "memset.inline" => Memory(Op::MemSet, true),
            "lifetime.start" => Lifetime(Op::LifetimeStart),
            "lifetime.end" => Lifetime(Op::LifetimeEnd),
            "scmp" => Compare(IntCond::Slt),
            "ucmp" => Compare(IntCond::Ult),
            "minimumnum" => NumberExtreme(Op::Minimum),
            "maximumnum" => NumberExtreme(Op::Maximum),
            "sshl.sat" => ShiftSaturating(Op::AShr),
            "ushl.sat" => ShiftSaturating(Op::LShr),
            "frexp" => FractionAndExponent,
            "experimental.cttz.elts" => FirstSetLane,
            "modf" => WithOutParams("modf", 1),
            "sincos" => WithOutParams("sincos", 0),
            "allow.runtime.check" | "allow.ubsan.check" | "experimental.widenable.condition" => AlwaysTrue,
            "canonicalize" => Canonicalize,
            "clear_cache" => ClearCache,
            "is.constant" => IsConstant,
            "is.fpclass" => IsFloatClass,
            "load.relative" => LoadRelative,
            "objectsize" => ObjectSize,
            "ptrmask" => PointerMask,
            "eh.typeid.for" => TypeNumber,
            "prefetch" => Prefetch,
            "trap" | "ubsantrap" => Trap,
            "fmod" | "fraction" | "exponent" => Unknown,
            _ => None
                .or_else(|| Some(Plain(operation(stem)?, 0)))
                .or_else(|| Some(Plain(Op::Math, MathFn::from_name(stem)? as u16)))
                .or_else(|| Some(Plain(Op::Reduce, reduction(stem.strip_prefix("vector.reduce.")?)? as u16)))
                .unwrap_or(Unknown),
        }
    }
}

fn operation(stem: &str) -> Option<Op> {
    Some(match stem {
        "umin" | "umax" | "smin" | "smax" | "fshl" | "fshr" | "bswap" | "bitreverse" | "fabs"
        | "copysign" | "sqrt" | "fma" | "fmuladd" | "minnum" | "maxnum" | "minimum" | "maximum" | "floor"
        | "ceil" | "roundeven" | "stacksave" | "stackrestore" | "debugtrap" => Op::from_name(stem)?,
        "ctpop" => Op::PopCount,
        "trunc" => Op::RoundToZero,
        "round" => Op::RoundAway,
        "uadd.with.overflow" => Op::UAddOverflow,
        "sadd.with.overflow" => Op::SAddOverflow,
        "usub.with.overflow" => Op::USubOverflow,
        "ssub.with.overflow" => Op::SSubOverflow,
        "umul.with.overflow" => Op::UMulOverflow,
        "smul.with.overflow" => Op::SMulOverflow,
        "uadd.sat" => Op::UAddSat,
        "sadd.sat" => Op::SAddSat,
        "usub.sat" => Op::USubSat,
        "ssub.sat" => Op::SSubSat,
        "fptoui.sat" => Op::FToUSat,
        "fptosi.sat" => Op::FToSSat,
        "arithmetic.fence" => Op::Freeze,
        "va_start" => Op::VaStart,
        "thread.pointer" => Op::ThreadPointer,
        "va_copy" => Op::VaCopy,
        "eh.sjlj.setjmp" => Op::SetJump,
        "eh.sjlj.longjmp" => Op::LongJump,
        _ => return None,
    })
}

fn reduction(name: &str) -> Option<Op> {
    match name {
        "add" | "mul" | "and" | "or" | "xor" | "umin" | "umax" | "smin" | "smax" | "fadd" | "fmul" => {
            Op::from_name(name)
        }
        "fmin" => Some(Op::MinNum),
        "fmax" => Some(Op::MaxNum),
        "fminimum" => Some(Op::Minimum),
        "fmaximum" => Some(Op::Maximum),
        _ => None,
    }
}
