//! The operations that every target shares, and their modifiers.
//!
//! Arithmetic works lane by lane on vectors. Undefined behaviour and poison are as in LLVM IR.

bitflags::bitflags! {
    /// What an instruction does besides computing its results. An empty set means that it is pure.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u16 {
        /// Reads memory.
        const READS = 1;
        /// Writes memory.
        const WRITES = 1 << 1;
        /// Must not run where the program would not have run it, though it may go if unused.
        const MAY_TRAP = 1 << 2;
        /// Has an effect that nothing else describes: it is never removed, and keeps its order with
        /// memory accesses and with others of its kind.
        const ORDERED = 1 << 3;
        /// Calls a function. Its `aux` is a [`CallInfo`](crate::CallInfo).
        const CALL = 1 << 4;
        /// Ends its block.
        const TERMINATOR = 1 << 5;
        /// Leaves the function; the epilogue goes before it.
        const RETURN = 1 << 6;
        /// Depends on which threads run it together, so it stays in its block.
        const CONVERGENT = 1 << 7;
        /// Marks a place for the compiler. It is not dead code, and it orders nothing but accesses to
        /// the object that it names.
        const MARKER = 1 << 8;
    }
}

impl Effects {
    /// Whether an instruction with these effects must stay even if its results are unused.
    #[inline]
    pub fn is_observable(self) -> bool {
        !self.difference(Effects::READS | Effects::MAY_TRAP | Effects::CONVERGENT).is_empty()
    }
}

bitflags::bitflags! {
    /// Modifiers of one instruction. Most are promises: a result that breaks one is poison.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// No signed overflow (`add`, `sub`, `mul`, `shl`, `trunc`, `abs`).
        const NSW = 1;
        /// No unsigned overflow (`add`, `sub`, `mul`, `shl`, `trunc`).
        const NUW = 1 << 1;
        /// A division or right shift discards only zeros.
        const EXACT = 1 << 2;
        /// The operands of `or` share no set bit.
        const DISJOINT = 1 << 3;
        /// The operand of `zext` or `uitofp` is not negative.
        const NON_NEGATIVE = 1 << 4;
        /// The operand of `clz` or `ctz` is not zero.
        const NON_ZERO = 1 << 5;
        /// The `add` is address arithmetic: its result may access only the object that its first
        /// operand may.
        const BASED = 1 << 6;
        /// No operand or result is a NaN.
        const NO_NANS = 1 << 7;
        /// No operand or result is infinite.
        const NO_INFS = 1 << 8;
        /// The sign of a zero does not matter.
        const NO_SIGNED_ZEROS = 1 << 9;
        /// May fuse with a neighbouring operation, skipping the rounding between them.
        const CONTRACT = 1 << 10;
        /// May be reassociated.
        const REASSOC = 1 << 11;
        /// With [`Flags::BASED`]: both addresses are inside the object, or one past its end.
        const IN_BOUNDS = 1 << 12;
        /// A machine instruction that the target has marked for a purpose of its own.
        const TARGET = 1 << 13;
        /// A machine instruction that runs only under a condition. Its last uses are an immediate
        /// that names the test, the condition value, and for each result a tied "otherwise" value.
        const PREDICATED = 1 << 14;
        /// A machine instruction that issues together with the next one.
        const BUNDLED = 1 << 15;
    }
}

/// Declares an enum that an instruction stores in its `code`, with its spelling in MIR text.
macro_rules! coded_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            /// Every variant, in the order of their codes.
            pub const ALL: &[$name] = &[$($name::$variant),*];

            /// The spelling in MIR text.
            pub const fn name(self) -> &'static str {
                match self { $($name::$variant => $text,)* }
            }

            /// The variant with this spelling.
            pub fn from_name(name: &str) -> Option<$name> {
                match name { $($text => Some($name::$variant),)* _ => None }
            }

            /// The variant whose number is `code`, which must be one.
            #[inline]
            pub const fn from_code(code: u16) -> $name {
                $name::ALL[code as usize]
            }
        }
    };
}
pub(crate) use coded_enum;

coded_enum! {
    /// What an instruction does. Operands are given as `uses -> results`.
    #[non_exhaustive]
    Op {
        /// `a, b -> a + b`, wrapping.
        Add "add",
        /// `a, b -> a - b`, wrapping.
        Sub "sub",
        /// `a, b -> a * b`, wrapping.
        Mul "mul",
        /// Unsigned quotient.
        UDiv "udiv",
        /// Signed quotient, rounded to zero.
        SDiv "sdiv",
        /// Unsigned remainder.
        URem "urem",
        /// Signed remainder, with the dividend's sign.
        SRem "srem",
        /// Bitwise and.
        And "and",
        /// Bitwise or.
        Or "or",
        /// Bitwise exclusive or.
        Xor "xor",
        /// `a, n -> a << n`. Both have one type; the result is poison unless `n` is below its width.
        Shl "shl",
        /// Right shift that fills with zeros.
        LShr "lshr",
        /// Right shift that fills with the sign.
        AShr "ashr",
        /// `a, n -> a` rotated right by `n` modulo the width.
        Rotr "rotr",
        /// `high, low, n ->` the upper half of `high:low << n`, with `n` modulo the width.
        FunnelShl "fshl",
        /// `high, low, n ->` the lower half of `high:low >> n`, with `n` modulo the width.
        FunnelShr "fshr",
        /// Unsigned minimum.
        UMin "umin",
        /// Unsigned maximum.
        UMax "umax",
        /// Signed minimum.
        SMin "smin",
        /// Signed maximum.
        SMax "smax",
        /// Absolute value, wrapping.
        Abs "abs",
        /// The number of leading zeros.
        Clz "clz",
        /// The number of trailing zeros.
        Ctz "ctz",
        /// The number of set bits.
        PopCount "popcount",
        /// Reverses the bytes.
        ByteSwap "bswap",
        /// Reverses the bits.
        BitReverse "bitreverse",
        /// `a, b ->` the upper half of the unsigned double-width product.
        UMulHigh "umulhigh",
        /// `a, b ->` the upper half of the signed double-width product.
        SMulHigh "smulhigh",
        /// `a, b -> sum, overflowed`, unsigned.
        UAddOverflow "uaddo",
        /// `a, b -> sum, overflowed`, signed.
        SAddOverflow "saddo",
        /// `a, b -> difference, overflowed`, unsigned.
        USubOverflow "usubo",
        /// `a, b -> difference, overflowed`, signed.
        SSubOverflow "ssubo",
        /// `a, b -> product, overflowed`, unsigned.
        UMulOverflow "umulo",
        /// `a, b -> product, overflowed`, signed.
        SMulOverflow "smulo",
        /// Unsigned saturating sum.
        UAddSat "uaddsat",
        /// Signed saturating sum.
        SAddSat "saddsat",
        /// Unsigned saturating difference.
        USubSat "usubsat",
        /// Signed saturating difference.
        SSubSat "ssubsat",
        /// `a, b -> i1`. The code is an [`IntCond`].
        ICmp "icmp",

        /// `a_low, a_high, b_low, b_high -> low, high`: the sum of two double-width integers.
        AddPair "addpair",
        /// The difference of two double-width integers, with the operands of [`Op::AddPair`].
        SubPair "subpair",
        /// `a_low, a_high, b_low, b_high -> i1`. The code is an [`IntCond`].
        ICmpPair "icmppair",
        /// `a, b -> low, high`: the unsigned double-width product.
        UMulPair "umulpair",
        /// `a, b -> low, high`: the signed double-width product.
        SMulPair "smulpair",

        /// Float sum.
        FAdd "fadd",
        /// Float difference.
        FSub "fsub",
        /// Float product.
        FMul "fmul",
        /// Float quotient. If the code is not 0, it may be wrong by that many halves of a unit in the last place.
        FDiv "fdiv",
        /// Flips the sign bit.
        FNeg "fneg",
        /// Clears the sign bit.
        FAbs "fabs",
        /// `a, b -> a` with the sign of `b`.
        CopySign "copysign",
        /// Square root.
        Sqrt "sqrt",
        /// `a, b, c -> a * b + c`, rounded once.
        Fma "fma",
        /// `a, b, c -> a * b + c`, rounded once or twice.
        FMulAdd "fmuladd",
        /// The smaller operand; if one is a NaN, the other.
        MinNum "minnum",
        /// The larger operand; if one is a NaN, the other.
        MaxNum "maxnum",
        /// The smaller operand, with -0 below +0; a NaN if either is.
        Minimum "minimum",
        /// The larger operand, with -0 below +0; a NaN if either is.
        Maximum "maximum",
        /// Rounds down to an integer.
        Floor "floor",
        /// Rounds up to an integer.
        Ceil "ceil",
        /// Rounds towards zero to an integer.
        RoundToZero "roundtozero",
        /// Rounds to the nearest integer, ties to even.
        RoundEven "roundeven",
        /// Rounds to the nearest integer, ties away from zero.
        RoundAway "roundaway",
        /// A function of the C maths library. The code is a [`MathFn`].
        Math "math",
        /// `a, b -> i1`. The code is a [`FloatCond`].
        FCmp "fcmp",

        /// Keeps the low bits of an integer.
        Trunc "trunc",
        /// Widens an integer with zeros.
        ZExt "zext",
        /// Widens an integer with its sign.
        SExt "sext",
        /// Sign-extends the low `code` bits of an integer within its type.
        SExtInReg "sextinreg",
        /// Rounds to a narrower float.
        FTrunc "ftrunc",
        /// Converts to a wider float.
        FExt "fext",
        /// Float to unsigned integer, rounding to zero; poison if out of range.
        FToU "ftou",
        /// Float to signed integer, rounding to zero; poison if out of range.
        FToS "ftos",
        /// Float to unsigned integer, saturating; a NaN gives 0.
        FToUSat "ftousat",
        /// Float to signed integer, saturating; a NaN gives 0.
        FToSSat "ftossat",
        /// Unsigned integer to float.
        UToF "utof",
        /// Signed integer to float.
        SToF "stof",
        /// The same bits as another type of the same width, as if through memory.
        Bitcast "bitcast",
        /// The address of the same object in another address space. The code is the number of the old
        /// space times 256, plus that of the new one.
        SpaceCast "spacecast",
        /// `parts... -> whole`: concatenates bits, least significant part first. After selection
        /// the parts are the consecutive registers of a tuple.
        Join "join",
        /// `whole -> parts...`: the inverse of [`Op::Join`].
        Split "split",
        /// The same value. After selection, a move between any two registers of one size.
        Copy "copy",
        /// The operand, or some fixed value if it is poison or undefined.
        Freeze "freeze",
        /// `condition, a, b -> a` if the `i1` (or each lane of a vector of them) is true, else `b`.
        Select "select",

        /// `lanes... -> vector`.
        BuildVector "buildvector",
        /// `vector, index -> lane`.
        ExtractLane "extractlane",
        /// `vector, lane, index -> vector`.
        InsertLane "insertlane",
        /// `a, b, mask -> vector`. The mask is a constant vector of `i32` indices into `a` followed by
        /// `b`; an undefined index gives poison.
        Shuffle "shuffle",
        /// `a, b -> mask`: like [`Op::ICmp`] on vectors, but each lane of the result is an integer as
        /// wide as theirs, with all bits set if the comparison holds and none if not.
        ICmpMask "icmpmask",
        /// The same for [`Op::FCmp`].
        FCmpMask "fcmpmask",
        /// `vector -> scalar`: folds the lanes with the binary [`Op`] in the code. `fadd` and `fmul`
        /// take `start, vector` and go in lane order.
        Reduce "reduce",

        /// `address -> value`. This and the next six have a [`MemInfo`](crate::MemInfo) in `aux`.
        /// A legal atomic load wider than a register has two results, low and high.
        Load "load",
        /// Loads the narrower type of its `MemInfo` and widens it with zeros.
        LoadZExt "zload",
        /// Loads the narrower type of its `MemInfo` and widens it with its sign.
        LoadSExt "sload",
        /// `address, value`. Stores the type of its `MemInfo`, which may be a narrower integer.
        Store "store",
        /// `address, value -> old`. The code is an [`AtomicOp`](crate::AtomicOp). If the type in
        /// memory is narrower, `old` is zero-extended and the upper bits of `value` are ignored.
        AtomicRmw "atomicrmw",
        /// `address, expected, new -> old, succeeded`. If the type in memory is narrower, `expected`
        /// and `old` are zero-extended. If it is wider, the three are each a low and a high value.
        CmpXchg "cmpxchg",
        /// Orders memory accesses as its `MemInfo` says.
        Fence "fence",
        /// `to, from, length`; the two do not overlap, or are equal. The `MemInfo` in `aux`
        /// describes `to` and the one after it `from`.
        MemCopy "memcopy",
        /// Like [`Op::MemCopy`], but the two may overlap.
        MemMove "memmove",
        /// `to, byte, length`, with the `MemInfo` of `to`.
        MemSet "memset",
        /// `address`: a hint to fetch into the cache; for writing if the code is 1.
        Prefetch "prefetch",

        /// `bytes -> address`: takes stack space, aligned to `1 << code`.
        Alloca "alloca",
        /// `-> token` for [`Op::StackRestore`].
        StackSave "stacksave",
        /// `token`: frees what [`Op::Alloca`] took since the token was made.
        StackRestore "stackrestore",
        /// `slot address`: the slot holds something from here on, at first undefined.
        LifetimeStart "lifetime.start",
        /// `slot address`: the slot is dead from here on.
        LifetimeEnd "lifetime.end",
        /// `-> address` of the frame `code` calls up.
        FrameAddress "frameaddress",
        /// `-> address` to which the function `code` calls up returns.
        ReturnAddress "returnaddress",
        /// `symbol -> address` of the running thread's copy of a thread-local variable.
        ThreadLocal "threadlocal",
        /// `-> address` from which the running thread finds its own data.
        ThreadPointer "threadpointer",
        /// `list address`: points a `va_list` at the first variadic argument.
        VaStart "vastart",
        /// `list address -> value`: takes the next variadic argument.
        VaArg "vaarg",
        /// `to, from`: copies a `va_list`.
        VaCopy "vacopy",
        /// `buffer -> i32`: GCC's `__builtin_setjmp`. The front end has put the frame address in the
        /// buffer's first word and the stack pointer in its third.
        SetJump "setjump",
        /// `buffer`: GCC's `__builtin_longjmp`.
        LongJump "longjump",
        /// `-> address, i32`: the exception that has led to this block and its selector, which says
        /// what [`Clause`](crate::Clause) has matched. After selection it is first in its block.
        LandingPad "landingpad",
        /// `address, selector`: goes on unwinding with what an [`Op::LandingPad`] gave. It does not return.
        Resume "resume",

        /// `callee, arguments... -> results...`, with a [`CallInfo`](crate::CallInfo) in `aux`.
        Call "call",
        /// Like [`Op::Call`], of an operation that the target knows by the name of the callee.
        Intrinsic "intrinsic",
        /// `inputs... -> outputs...`, with an [`InlineAsm`](crate::InlineAsm) in `aux`.
        InlineAsm "asm",
        /// Stops the program abnormally.
        Trap "trap",
        /// Stops in a debugger, from which the program may go on.
        DebugTrap "debugtrap",

        /// Goes to the block's one successor. It stays in every phase.
        Jump "jump",
        /// `condition`: goes to the first successor if the `i1` is true, else to the second.
        Branch "branch",
        /// `value`: goes to the successor of the matching [`SwitchCase`](crate::SwitchCase), or to the
        /// first. The value has at most 64 bits.
        Switch "switch",
        /// `index`: goes to the successor that the table in `aux` has at that index, which is in
        /// range and of the pointer type. See [`Function::jump_table`](crate::Function::jump_table).
        JumpTable "jumptable",
        /// `address`: goes to the successor whose label has that address.
        JumpIndirect "jumpindirect",
        /// Goes to the first successor if the block's [caught](crate::CallFlags::CAUGHT) call has returned, and to
        /// the second if it has thrown what the [`Handlers`](crate::Handlers) in `aux` take. It stays in
        /// every phase, and after selection comes straight after the call.
        CheckUnwind "checkunwind",
        /// `count`, in legal MIR: sets the processor's loop counter for the loop that this block enters.
        /// A count of 0 stands for the counter's whole range.
        LoopStart "loopstart",
        /// In legal MIR: counts an iteration, and goes to the first successor if any are left.
        LoopEnd "loopend",
        /// `values...`: returns them.
        Return "return",
        /// Never reached. It stays in every phase.
        Unreachable "unreachable",

        /// `-> values...`, first in a selected function: the arguments, in their fixed registers.
        Entry "entry",
        /// `-> value`, after selection: a register of any content.
        Undef "undef",
        /// `register, slot address`: the allocator's store, until the frame is laid out.
        Spill "spill",
        /// `slot address -> register`: the allocator's load, until the frame is laid out.
        Reload "reload",
        /// A target's instruction. The code indexes its [`Machine::insts`](crate::Machine::insts).
        Target "target",
    }
}

impl Op {
    /// What every instruction of this operation may do.
    /// [`Function::effects`](crate::Function::effects) knows more about a given one.
    #[inline]
    pub const fn effects(self) -> Effects {
        use Op::*;
        const ACCESS: Effects = Effects::READS.union(Effects::WRITES).union(Effects::MAY_TRAP);
        const ANYTHING: Effects = ACCESS.union(Effects::ORDERED);
        match self {
            UDiv | SDiv | URem | SRem => Effects::MAY_TRAP,
            Load | LoadZExt | LoadSExt => Effects::READS.union(Effects::MAY_TRAP),
            Store | MemSet | VaStart => Effects::WRITES.union(Effects::MAY_TRAP),
            MemCopy | MemMove | VaArg | VaCopy => ACCESS,
            AtomicRmw | CmpXchg | Fence | InlineAsm | Trap | DebugTrap | SetJump | LongJump | Intrinsic
            | Resume | Alloca | StackSave | StackRestore | Target => ANYTHING,
            Call => ANYTHING.union(Effects::CALL),
            LandingPad | Prefetch | Entry | LoopStart => Effects::ORDERED,
            LifetimeStart | LifetimeEnd => Effects::MARKER,
            Spill => Effects::WRITES,
            Reload => Effects::READS,
            Jump | Branch | Switch | JumpTable | JumpIndirect | CheckUnwind | LoopEnd | Unreachable => {
                Effects::TERMINATOR
            }
            Return => Effects::TERMINATOR.union(Effects::RETURN),
            _ => Effects::empty(),
        }
    }

    /// Whether the first two operands may trade places.
    #[inline]
    pub const fn is_commutative(self) -> bool {
        use Op::*;
        matches!(
            self,
            Add | Mul
                | And
                | Or
                | Xor
                | UMin
                | UMax
                | SMin
                | SMax
                | UMulHigh
                | SMulHigh
                | UMulPair
                | SMulPair
                | UAddOverflow
                | SAddOverflow
                | UMulOverflow
                | SMulOverflow
                | UAddSat
                | SAddSat
                | FAdd
                | FMul
                | Fma
                | FMulAdd
                | MinNum
                | MaxNum
                | Minimum
                | Maximum
        )
    }

    /// Whether the instruction's `aux` is a [`MemInfo`](crate::MemInfo).
    #[inline]
    pub const fn has_mem_info(self) -> bool {
        use Op::*;
        matches!(
            self,
            Load | LoadZExt | LoadSExt | Store | AtomicRmw | CmpXchg | Fence | MemCopy | MemMove | MemSet
        )
    }
}

coded_enum! {
    /// A comparison of integers.
    IntCond {
        /// Equal.
        Eq "eq",
        /// Not equal.
        Ne "ne",
        /// Unsigned less.
        Ult "ult",
        /// Unsigned greater or equal.
        Uge "uge",
        /// Unsigned greater.
        Ugt "ugt",
        /// Unsigned less or equal.
        Ule "ule",
        /// Signed less.
        Slt "slt",
        /// Signed greater or equal.
        Sge "sge",
        /// Signed greater.
        Sgt "sgt",
        /// Signed less or equal.
        Sle "sle",
    }
}

impl IntCond {
    /// The comparison that holds exactly when this one does not.
    pub const fn inverted(self) -> IntCond {
        IntCond::from_code(self as u16 ^ 1)
    }

    /// The comparison that gives the same answer with the operands exchanged.
    pub const fn swapped(self) -> IntCond {
        use IntCond::*;
        [Eq, Ne, Ugt, Ule, Ult, Uge, Sgt, Sle, Slt, Sge][self as usize]
    }

    /// The same order, of unsigned numbers.
    pub const fn unsigned(self) -> IntCond {
        if self.is_signed() { IntCond::from_code(self as u16 - 4) } else { self }
    }

    /// Whether the operands are read as signed.
    pub const fn is_signed(self) -> bool {
        self as u16 >= IntCond::Slt as u16
    }

    /// Whether this is `eq` or `ne`.
    pub const fn is_equality(self) -> bool {
        matches!(self, IntCond::Eq | IntCond::Ne)
    }

    /// The answer for operands that compare as `order`, given this comparison's signedness.
    pub const fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            IntCond::Eq => order.is_eq(),
            IntCond::Ne => order.is_ne(),
            IntCond::Ult | IntCond::Slt => order.is_lt(),
            IntCond::Uge | IntCond::Sge => order.is_ge(),
            IntCond::Ugt | IntCond::Sgt => order.is_gt(),
            IntCond::Ule | IntCond::Sle => order.is_le(),
        }
    }
}

coded_enum! {
    /// A comparison of floats. Its code is the set of outcomes for which it holds: 1 for equal,
    /// 2 for greater, 4 for less and 8 for unordered.
    FloatCond {
        /// Never.
        False "false",
        /// Equal.
        Oeq "oeq",
        /// Greater.
        Ogt "ogt",
        /// Greater or equal.
        Oge "oge",
        /// Less.
        Olt "olt",
        /// Less or equal.
        Ole "ole",
        /// Less or greater.
        One "one",
        /// Neither is a NaN.
        Ord "ord",
        /// Either is a NaN.
        Uno "uno",
        /// Unordered or equal.
        Ueq "ueq",
        /// Unordered or greater.
        Ugt "ugt",
        /// Not less.
        Uge "uge",
        /// Unordered or less.
        Ult "ult",
        /// Not greater.
        Ule "ule",
        /// Not equal.
        Une "une",
        /// Always.
        True "true",
    }
}

impl FloatCond {
    /// The comparison that holds exactly when this one does not.
    pub const fn inverted(self) -> FloatCond {
        FloatCond::from_code(self as u16 ^ 15)
    }

    /// The comparison that gives the same answer with the operands exchanged.
    pub const fn swapped(self) -> FloatCond {
        let code = self as u16;
        FloatCond::from_code(code & 9 | (code & 2) << 1 | (code & 4) >> 1)
    }

    /// The answer for operands that compare as `order`, which is `None` if either is a NaN.
    pub const fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let outcome = match order {
            Some(std::cmp::Ordering::Equal) => 1,
            Some(std::cmp::Ordering::Greater) => 2,
            Some(std::cmp::Ordering::Less) => 4,
            None => 8,
        };
        self as u16 & outcome != 0
    }
}

coded_enum! {
    /// A function of the C maths library that sets no `errno`, named as its `double` version is.
    #[non_exhaustive]
    #[allow(missing_docs, reason = "each is the C function of its name")]
    MathFn {
        Fmod "fmod", Sin "sin", Cos "cos", Tan "tan", Asin "asin", Acos "acos", Atan "atan", Atan2 "atan2",
        Sinh "sinh", Cosh "cosh", Tanh "tanh", Pow "pow", Exp "exp", Exp2 "exp2", Exp10 "exp10",
        Log "log", Log2 "log2", Log10 "log10", Ldexp "ldexp", Rint "rint", NearbyInt "nearbyint",
        Lround "lround", Llround "llround", Lrint "lrint", Llrint "llrint",
        /// `x, n -> x` to the power of the `i32` `n`, from the compiler's run-time library.
        Powi "powi",
        /// The first result of C's `frexp`.
        Fraction "fraction",
        /// Its second, as an `i32`; 0 for a zero, an infinity or a NaN.
        Exponent "exponent",
    }
}
