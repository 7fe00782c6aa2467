//! The instructions: for each its operands, its encoding and the operation that it is selected for.
//!
//! A group states the feature, the immediates, the effects, the results and the inputs of its rows. A
//! row has the opcode, after its prefix if it has one, and in brackets the operation or the intrinsic,
//! with the type of the first input or of the memory accessed. Mnemonics follow from the names.

use std::fmt::{self, Write};
use std::sync::LazyLock;

use defuse_mir::{AtomicOp, FloatCond, HashMap, IntCond, Op, OperandDesc, RegClass, Type};
use defuse_target::effects::{
    BRANCH, CALL, FENCE, LOAD, ORDERED, PURE, RETURN, STORE, TAIL_CALL, TRAPS, UPDATE,
};

use crate::features::Features;
use crate::regs;

const I: OperandDesc = OperandDesc::Reg(regs::I32);
const L: OperandDesc = OperandDesc::Reg(regs::I64);
const F: OperandDesc = OperandDesc::Reg(regs::F32);
const D: OperandDesc = OperandDesc::Reg(regs::F64);
const V: OperandDesc = OperandDesc::Reg(regs::V128);
const IMM: OperandDesc = OperandDesc::Imm;

/// The types that rows name.
pub(crate) mod types {
    use defuse_mir::Type;

    pub(crate) const I8: Type = Type::I8;
    pub(crate) const I16: Type = Type::I16;
    pub(crate) const I32: Type = Type::I32;
    pub(crate) const I64: Type = Type::I64;
    pub(crate) const F32: Type = Type::F32;
    pub(crate) const F64: Type = Type::F64;
    pub(crate) const I8X16: Type = I8.vector(16);
    pub(crate) const I16X8: Type = I16.vector(8);
    pub(crate) const I32X4: Type = I32.vector(4);
    pub(crate) const I64X2: Type = I64.vector(2);
    pub(crate) const F32X4: Type = F32.vector(4);
    pub(crate) const F64X2: Type = F64.vector(2);
    /// Every vector type that fills a `v128`.
    pub(crate) const VECTORS: [Type; 6] = [I8X16, I16X8, I32X4, I64X2, F32X4, F64X2];
    /// Stands for any of them, where the lanes do not matter.
    pub(crate) const VECTOR: Type = Type::I128.vector(1);
}

/// The code with which a load or store is looked up if it is atomic.
pub(crate) const ATOMIC: u16 = 1;

/// What follows an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Plain,
    Const,
    /// An alignment and an offset.
    Memory,
    OneMemory,
    TwoMemories,
    Fence,
    Lane,
    /// The sixteen bytes of a constant vector.
    Bytes,
    Global,
    Call,
    CallIndirect,
}

/// What an instruction is selected for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    None,
    /// An operation, its code and its type.
    Op(Op, u16, Type),
    /// The intrinsic `llvm.wasm.` with this name, on this type.
    Named(&'static str, Type),
}

pub(crate) struct Row {
    pub(crate) feature: Features,
    pub(crate) form: Form,
    /// The prefix, or zero, in the upper byte.
    pub(crate) code: u16,
    pub(crate) pattern: Pattern,
}

macro_rules! pattern {
    () => {
        Pattern::None
    };
    ($name:literal $ty:ident) => {
        Pattern::Named($name, types::$ty)
    };
    (ICmp $ty:ident $cond:ident) => {
        Pattern::Op(Op::ICmp, IntCond::$cond as u16, types::$ty)
    };
    (FCmp $ty:ident $cond:ident) => {
        Pattern::Op(Op::FCmp, FloatCond::$cond as u16, types::$ty)
    };
    (AtomicRmw $ty:ident $op:ident) => {
        Pattern::Op(Op::AtomicRmw, AtomicOp::$op as u16, types::$ty)
    };
    ($op:ident $ty:ident) => {
        Pattern::Op(Op::$op, 0, types::$ty)
    };
    ($op:ident $ty:ident $code:expr) => {
        Pattern::Op(Op::$op, $code, types::$ty)
    };
}

macro_rules! table {
    ($($feature:ident $form:ident $effects:ident $defs:tt $uses:tt {
        $($name:ident $($property:ident)? $code:literal $(($($pattern:tt)*))?),* $(,)?
    })*) => {
        defuse_target::instructions! {
            /// An instruction. `Argument` defines a parameter, and `FrameBase` the frame's address until
            /// that is laid out. Those without operands, from `Block` to `LocalTee`, are the encoder's.
            pub(crate) enum Opcode: Row;
            $($($name $defs $uses $effects $($property)? => Row {
                feature: Features::$feature,
                form: Form::$form,
                code: $code,
                pattern: pattern!($($($pattern)*)?),
            };)*)*
        }
    };
}

table! {
    MVP Plain PURE () () {
        Block 0x02, Loop 0x03, If 0x04, Else 0x05, End 0x0b, Br 0x0c, Drop 0x1a, LocalGet 0x20, LocalSet 0x21,
        LocalTee 0x22,
    }
    MVP Plain ORDERED () () { Unreachable 0x00 }
    MVP Plain ORDERED () (IMM) { Argument variadic 0x01 }
    MVP Plain ORDERED (I) () { FrameBase 0x01 }
    MVP Plain BRANCH () (I) { BrIf 0x0d, BrTable 0x0e }
    MVP Plain RETURN () () { Return variadic 0x0f }
    MVP Call CALL () (IMM) { Call variadic 0x10 }
    MVP CallIndirect CALL () () { CallIndirect variadic 0x11 }
    TAIL_CALL Call TAIL_CALL () (IMM) { ReturnCall variadic 0x12 }
    TAIL_CALL CallIndirect TAIL_CALL () () { ReturnCallIndirect variadic 0x13 }
    MVP Global ORDERED (I) (IMM) { GlobalGet 0x23 }
    MVP Global ORDERED () (I, IMM) { GlobalSet 0x24 }
    MVP OneMemory FENCE (I) () { MemorySize 0x3f ("memory.size" I32) }
    MVP OneMemory FENCE (I) (I) { MemoryGrow 0x40 ("memory.grow" I32) }
    BULK_MEMORY_OPT TwoMemories UPDATE () (I, I, I) { MemoryCopy 0xfc0a }
    BULK_MEMORY_OPT OneMemory STORE () (I, I, I) { MemoryFill 0xfc0b }

    MVP Const PURE (I) (IMM) { I32Const cheap 0x41 }
    MVP Plain PURE (I) (I, I, I) { I32Select 0x1b (Select I32) }
    MVP Memory LOAD (I) (I, IMM) {
        I32Load 0x28 (Load I32), I32Load8S 0x2c (LoadSExt I8), I32Load8U 0x2d (LoadZExt I8),
        I32Load16S 0x2e (LoadSExt I16), I32Load16U 0x2f (LoadZExt I16),
    }
    MVP Memory STORE () (I, I, IMM) {
        I32Store 0x36 (Store I32), I32Store8 0x3a (Store I8), I32Store16 0x3b (Store I16),
    }
    MVP Plain PURE (I) (I) { I32Eqz 0x45 }
    MVP Plain PURE (I) (I, I) {
        I32Eq 0x46 (ICmp I32 Eq), I32Ne 0x47 (ICmp I32 Ne), I32LtS 0x48 (ICmp I32 Slt),
        I32LtU 0x49 (ICmp I32 Ult), I32GtS 0x4a (ICmp I32 Sgt), I32GtU 0x4b (ICmp I32 Ugt),
        I32LeS 0x4c (ICmp I32 Sle), I32LeU 0x4d (ICmp I32 Ule), I32GeS 0x4e (ICmp I32 Sge),
        I32GeU 0x4f (ICmp I32 Uge),
    }
    MVP Plain PURE (I) (I) { I32Clz 0x67 (Clz I32), I32Ctz 0x68 (Ctz I32), I32Popcnt 0x69 (PopCount I32) }
    MVP Plain PURE (I) (I, I) {
        I32Add 0x6a (Add I32), I32Sub 0x6b (Sub I32), I32Mul 0x6c (Mul I32), I32And 0x71 (And I32),
        I32Or 0x72 (Or I32), I32Xor 0x73 (Xor I32), I32Shl 0x74 (Shl I32), I32ShrS 0x75 (AShr I32),
        I32ShrU 0x76 (LShr I32), I32Rotl 0x77, I32Rotr 0x78 (Rotr I32),
    }
    MVP Plain TRAPS (I) (I, I) {
        I32DivS 0x6d (SDiv I32), I32DivU 0x6e (UDiv I32), I32RemS 0x6f (SRem I32), I32RemU 0x70 (URem I32),
    }
    SIGN_EXT Plain PURE (I) (I) { I32Extend8S 0xc0 (SExtInReg I32 8), I32Extend16S 0xc1 (SExtInReg I32 16) }
    MVP Plain TRAPS (I) (F) { I32TruncF32S 0xa8 (FToS F32), I32TruncF32U 0xa9 (FToU F32) }
    NONTRAPPING_FPTOINT Plain PURE (I) (F) {
        I32TruncSatF32S 0xfc00 (FToSSat F32), I32TruncSatF32U 0xfc01 (FToUSat F32),
    }
    MVP Plain TRAPS (I) (D) { I32TruncF64S 0xaa (FToS F64), I32TruncF64U 0xab (FToU F64) }
    NONTRAPPING_FPTOINT Plain PURE (I) (D) {
        I32TruncSatF64S 0xfc02 (FToSSat F64), I32TruncSatF64U 0xfc03 (FToUSat F64),
    }
    MVP Plain PURE (I) (L) { I32WrapI64 0xa7 (Trunc I64) }
    ATOMICS Memory FENCE (I) (I, IMM) {
        I32AtomicLoad 0xfe10 (Load I32 ATOMIC), I32AtomicLoad8U 0xfe12 (LoadZExt I8 ATOMIC),
        I32AtomicLoad16U 0xfe13 (LoadZExt I16 ATOMIC),
    }
    ATOMICS Memory FENCE () (I, I, IMM) {
        I32AtomicStore 0xfe17 (Store I32 ATOMIC), I32AtomicStore8 0xfe19 (Store I8 ATOMIC),
        I32AtomicStore16 0xfe1a (Store I16 ATOMIC),
    }
    ATOMICS Memory FENCE (I) (I, I, IMM) {
        I32AtomicRmwAdd 0xfe1e (AtomicRmw I32 Add), I32AtomicRmw8AddU 0xfe20 (AtomicRmw I8 Add),
        I32AtomicRmw16AddU 0xfe21 (AtomicRmw I16 Add), I32AtomicRmwSub 0xfe25 (AtomicRmw I32 Sub),
        I32AtomicRmw8SubU 0xfe27 (AtomicRmw I8 Sub), I32AtomicRmw16SubU 0xfe28 (AtomicRmw I16 Sub),
        I32AtomicRmwAnd 0xfe2c (AtomicRmw I32 And), I32AtomicRmw8AndU 0xfe2e (AtomicRmw I8 And),
        I32AtomicRmw16AndU 0xfe2f (AtomicRmw I16 And), I32AtomicRmwOr 0xfe33 (AtomicRmw I32 Or),
        I32AtomicRmw8OrU 0xfe35 (AtomicRmw I8 Or), I32AtomicRmw16OrU 0xfe36 (AtomicRmw I16 Or),
        I32AtomicRmwXor 0xfe3a (AtomicRmw I32 Xor), I32AtomicRmw8XorU 0xfe3c (AtomicRmw I8 Xor),
        I32AtomicRmw16XorU 0xfe3d (AtomicRmw I16 Xor), I32AtomicRmwXchg 0xfe41 (AtomicRmw I32 Exchange),
        I32AtomicRmw8XchgU 0xfe43 (AtomicRmw I8 Exchange),
        I32AtomicRmw16XchgU 0xfe44 (AtomicRmw I16 Exchange),
    }
    ATOMICS Memory FENCE (I) (I, I, I, IMM) {
        I32AtomicRmwCmpxchg 0xfe48 (CmpXchg I32), I32AtomicRmw8CmpxchgU 0xfe4a (CmpXchg I8),
        I32AtomicRmw16CmpxchgU 0xfe4b (CmpXchg I16),
    }
    ATOMICS Memory FENCE (I) (I, I, L, IMM) { MemoryAtomicWait32 0xfe01 ("memory.atomic.wait32" I32) }
    MVP Plain PURE (I) (F) { I32ReinterpretF32 0xbc (Bitcast F32) }

    MVP Const PURE (L) (IMM) { I64Const cheap 0x42 }
    MVP Plain PURE (L) (L, L, I) { I64Select 0x1b (Select I64) }
    MVP Memory LOAD (L) (I, IMM) {
        I64Load 0x29 (Load I64), I64Load8S 0x30 (LoadSExt I8), I64Load8U 0x31 (LoadZExt I8),
        I64Load16S 0x32 (LoadSExt I16), I64Load16U 0x33 (LoadZExt I16), I64Load32S 0x34 (LoadSExt I32),
        I64Load32U 0x35 (LoadZExt I32),
    }
    MVP Memory STORE () (I, L, IMM) {
        I64Store 0x37 (Store I64), I64Store8 0x3c (Store I8), I64Store16 0x3d (Store I16),
        I64Store32 0x3e (Store I32),
    }
    MVP Plain PURE (I) (L) { I64Eqz 0x50 }
    MVP Plain PURE (I) (L, L) {
        I64Eq 0x51 (ICmp I64 Eq), I64Ne 0x52 (ICmp I64 Ne), I64LtS 0x53 (ICmp I64 Slt),
        I64LtU 0x54 (ICmp I64 Ult), I64GtS 0x55 (ICmp I64 Sgt), I64GtU 0x56 (ICmp I64 Ugt),
        I64LeS 0x57 (ICmp I64 Sle), I64LeU 0x58 (ICmp I64 Ule), I64GeS 0x59 (ICmp I64 Sge),
        I64GeU 0x5a (ICmp I64 Uge),
    }
    MVP Plain PURE (L) (L) { I64Clz 0x79 (Clz I64), I64Ctz 0x7a (Ctz I64), I64Popcnt 0x7b (PopCount I64) }
    MVP Plain PURE (L) (L, L) {
        I64Add 0x7c (Add I64), I64Sub 0x7d (Sub I64), I64Mul 0x7e (Mul I64), I64And 0x83 (And I64),
        I64Or 0x84 (Or I64), I64Xor 0x85 (Xor I64), I64Shl 0x86 (Shl I64), I64ShrS 0x87 (AShr I64),
        I64ShrU 0x88 (LShr I64), I64Rotl 0x89, I64Rotr 0x8a (Rotr I64),
    }
    MVP Plain TRAPS (L) (L, L) {
        I64DivS 0x7f (SDiv I64), I64DivU 0x80 (UDiv I64), I64RemS 0x81 (SRem I64), I64RemU 0x82 (URem I64),
    }
    SIGN_EXT Plain PURE (L) (L) {
        I64Extend8S 0xc2 (SExtInReg I64 8), I64Extend16S 0xc3 (SExtInReg I64 16),
        I64Extend32S 0xc4 (SExtInReg I64 32),
    }
    MVP Plain TRAPS (L) (F) { I64TruncF32S 0xae (FToS F32), I64TruncF32U 0xaf (FToU F32) }
    NONTRAPPING_FPTOINT Plain PURE (L) (F) {
        I64TruncSatF32S 0xfc04 (FToSSat F32), I64TruncSatF32U 0xfc05 (FToUSat F32),
    }
    MVP Plain TRAPS (L) (D) { I64TruncF64S 0xb0 (FToS F64), I64TruncF64U 0xb1 (FToU F64) }
    NONTRAPPING_FPTOINT Plain PURE (L) (D) {
        I64TruncSatF64S 0xfc06 (FToSSat F64), I64TruncSatF64U 0xfc07 (FToUSat F64),
    }
    MVP Plain PURE (L) (I) { I64ExtendI32S 0xac (SExt I32), I64ExtendI32U 0xad (ZExt I32) }
    ATOMICS Memory FENCE (L) (I, IMM) {
        I64AtomicLoad 0xfe11 (Load I64 ATOMIC), I64AtomicLoad8U 0xfe14 (LoadZExt I8 ATOMIC),
        I64AtomicLoad16U 0xfe15 (LoadZExt I16 ATOMIC), I64AtomicLoad32U 0xfe16 (LoadZExt I32 ATOMIC),
    }
    ATOMICS Memory FENCE () (I, L, IMM) {
        I64AtomicStore 0xfe18 (Store I64 ATOMIC), I64AtomicStore8 0xfe1b (Store I8 ATOMIC),
        I64AtomicStore16 0xfe1c (Store I16 ATOMIC), I64AtomicStore32 0xfe1d (Store I32 ATOMIC),
    }
    ATOMICS Memory FENCE (L) (I, L, IMM) {
        I64AtomicRmwAdd 0xfe1f (AtomicRmw I64 Add), I64AtomicRmw8AddU 0xfe22 (AtomicRmw I8 Add),
        I64AtomicRmw16AddU 0xfe23 (AtomicRmw I16 Add), I64AtomicRmw32AddU 0xfe24 (AtomicRmw I32 Add),
        I64AtomicRmwSub 0xfe26 (AtomicRmw I64 Sub), I64AtomicRmw8SubU 0xfe29 (AtomicRmw I8 Sub),
        I64AtomicRmw16SubU 0xfe2a (AtomicRmw I16 Sub), I64AtomicRmw32SubU 0xfe2b (AtomicRmw I32 Sub),
        I64AtomicRmwAnd 0xfe2d (AtomicRmw I64 And), I64AtomicRmw8AndU 0xfe30 (AtomicRmw I8 And),
        I64AtomicRmw16AndU 0xfe31 (AtomicRmw I16 And), I64AtomicRmw32AndU 0xfe32 (AtomicRmw I32 And),
        I64AtomicRmwOr 0xfe34 (AtomicRmw I64 Or), I64AtomicRmw8OrU 0xfe37 (AtomicRmw I8 Or),
        I64AtomicRmw16OrU 0xfe38 (AtomicRmw I16 Or), I64AtomicRmw32OrU 0xfe39 (AtomicRmw I32 Or),
        I64AtomicRmwXor 0xfe3b (AtomicRmw I64 Xor), I64AtomicRmw8XorU 0xfe3e (AtomicRmw I8 Xor),
        I64AtomicRmw16XorU 0xfe3f (AtomicRmw I16 Xor), I64AtomicRmw32XorU 0xfe40 (AtomicRmw I32 Xor),
        I64AtomicRmwXchg 0xfe42 (AtomicRmw I64 Exchange), I64AtomicRmw8XchgU 0xfe45 (AtomicRmw I8 Exchange),
        I64AtomicRmw16XchgU 0xfe46 (AtomicRmw I16 Exchange),
        I64AtomicRmw32XchgU 0xfe47 (AtomicRmw I32 Exchange),
    }
    ATOMICS Memory FENCE (L) (I, L, L, IMM) {
        I64AtomicRmwCmpxchg 0xfe49 (CmpXchg I64), I64AtomicRmw8CmpxchgU 0xfe4c (CmpXchg I8),
        I64AtomicRmw16CmpxchgU 0xfe4d (CmpXchg I16), I64AtomicRmw32CmpxchgU 0xfe4e (CmpXchg I32),
    }
    ATOMICS Memory FENCE (I) (I, L, L, IMM) { MemoryAtomicWait64 0xfe02 ("memory.atomic.wait64" I64) }
    MVP Plain PURE (L) (D) { I64ReinterpretF64 0xbd (Bitcast F64) }

    MVP Const PURE (F) (IMM) { F32Const cheap 0x43 }
    MVP Plain PURE (F) (F, F, I) { F32Select 0x1b (Select F32) }
    MVP Memory LOAD (F) (I, IMM) { F32Load 0x2a (Load F32) }
    MVP Memory STORE () (I, F, IMM) { F32Store 0x38 (Store F32) }
    MVP Plain PURE (I) (F, F) {
        F32Eq 0x5b (FCmp F32 Oeq), F32Ne 0x5c (FCmp F32 Une), F32Lt 0x5d (FCmp F32 Olt),
        F32Gt 0x5e (FCmp F32 Ogt), F32Le 0x5f (FCmp F32 Ole), F32Ge 0x60 (FCmp F32 Oge),
    }
    MVP Plain PURE (F) (F) {
        F32Abs 0x8b (FAbs F32), F32Neg 0x8c (FNeg F32), F32Ceil 0x8d (Ceil F32), F32Floor 0x8e (Floor F32),
        F32Trunc 0x8f (RoundToZero F32), F32Nearest 0x90 (RoundEven F32), F32Sqrt 0x91 (Sqrt F32),
    }
    MVP Plain PURE (F) (F, F) {
        F32Add 0x92 (FAdd F32), F32Sub 0x93 (FSub F32), F32Mul 0x94 (FMul F32), F32Div 0x95 (FDiv F32),
        F32Min 0x96 (Minimum F32), F32Max 0x97 (Maximum F32), F32Copysign 0x98 (CopySign F32),
    }
    MVP Plain PURE (F) (I) { F32ConvertI32S 0xb2 (SToF I32), F32ConvertI32U 0xb3 (UToF I32) }
    MVP Plain PURE (F) (L) { F32ConvertI64S 0xb4 (SToF I64), F32ConvertI64U 0xb5 (UToF I64) }
    MVP Plain PURE (F) (D) { F32DemoteF64 0xb6 (FTrunc F64) }
    MVP Plain PURE (F) (I) { F32ReinterpretI32 0xbe (Bitcast I32) }

    MVP Const PURE (D) (IMM) { F64Const cheap 0x44 }
    MVP Plain PURE (D) (D, D, I) { F64Select 0x1b (Select F64) }
    MVP Memory LOAD (D) (I, IMM) { F64Load 0x2b (Load F64) }
    MVP Memory STORE () (I, D, IMM) { F64Store 0x39 (Store F64) }
    MVP Plain PURE (I) (D, D) {
        F64Eq 0x61 (FCmp F64 Oeq), F64Ne 0x62 (FCmp F64 Une), F64Lt 0x63 (FCmp F64 Olt),
        F64Gt 0x64 (FCmp F64 Ogt), F64Le 0x65 (FCmp F64 Ole), F64Ge 0x66 (FCmp F64 Oge),
    }
    MVP Plain PURE (D) (D) {
        F64Abs 0x99 (FAbs F64), F64Neg 0x9a (FNeg F64), F64Ceil 0x9b (Ceil F64), F64Floor 0x9c (Floor F64),
        F64Trunc 0x9d (RoundToZero F64), F64Nearest 0x9e (RoundEven F64), F64Sqrt 0x9f (Sqrt F64),
    }
    MVP Plain PURE (D) (D, D) {
        F64Add 0xa0 (FAdd F64), F64Sub 0xa1 (FSub F64), F64Mul 0xa2 (FMul F64), F64Div 0xa3 (FDiv F64),
        F64Min 0xa4 (Minimum F64), F64Max 0xa5 (Maximum F64), F64Copysign 0xa6 (CopySign F64),
    }
    MVP Plain PURE (D) (I) { F64ConvertI32S 0xb7 (SToF I32), F64ConvertI32U 0xb8 (UToF I32) }
    MVP Plain PURE (D) (L) { F64ConvertI64S 0xb9 (SToF I64), F64ConvertI64U 0xba (UToF I64) }
    MVP Plain PURE (D) (F) { F64PromoteF32 0xbb (FExt F32) }
    MVP Plain PURE (D) (L) { F64ReinterpretI64 0xbf (Bitcast I64) }

    ATOMICS Memory FENCE (I) (I, I, IMM) { MemoryAtomicNotify 0xfe00 ("memory.atomic.notify" I32) }
    ATOMICS Fence FENCE () () { AtomicFence 0xfe03 }

    SIMD128 Bytes PURE (V) (IMM) { V128Const cheap 0xfd0c }
    SIMD128 Plain PURE (V) (V, V, I) { V128Select 0x1b (Select VECTOR) }
    SIMD128 Memory LOAD (V) (I, IMM) {
        V128Load 0xfd00 (Load VECTOR), V128Load8Splat 0xfd07 (Load I8), V128Load16Splat 0xfd08 (Load I16),
        V128Load32Splat 0xfd09 (Load I32), V128Load64Splat 0xfd0a (Load I64),
    }
    SIMD128 Memory STORE () (I, V, IMM) { V128Store 0xfd0b (Store VECTOR) }
    SIMD128 Bytes PURE (V) (V, V, IMM) { I8x16Shuffle 0xfd0d }
    SIMD128 Plain PURE (V) (V, V, V) { V128Bitselect 0xfd52 ("bitselect" VECTOR) }
    SIMD128 Plain PURE (V) (I) {
        I8x16Splat 0xfd0f (BuildVector I8X16), I16x8Splat 0xfd10 (BuildVector I16X8),
        I32x4Splat 0xfd11 (BuildVector I32X4),
    }
    SIMD128 Lane PURE (I) (V, IMM) {
        I8x16ExtractLaneU 0xfd16 (ExtractLane I8X16), I16x8ExtractLaneU 0xfd19 (ExtractLane I16X8),
        I32x4ExtractLane 0xfd1b (ExtractLane I32X4), I8x16ExtractLaneS 0xfd15, I16x8ExtractLaneS 0xfd18,
    }
    SIMD128 Lane PURE (V) (V, I, IMM) {
        I8x16ReplaceLane 0xfd17 (InsertLane I8X16), I16x8ReplaceLane 0xfd1a (InsertLane I16X8),
        I32x4ReplaceLane 0xfd1c (InsertLane I32X4),
    }
    SIMD128 Plain PURE (V) (L) { I64x2Splat 0xfd12 (BuildVector I64X2) }
    SIMD128 Lane PURE (L) (V, IMM) { I64x2ExtractLane 0xfd1d (ExtractLane I64X2) }
    SIMD128 Lane PURE (V) (V, L, IMM) { I64x2ReplaceLane 0xfd1e (InsertLane I64X2) }
    SIMD128 Plain PURE (V) (F) { F32x4Splat 0xfd13 (BuildVector F32X4) }
    SIMD128 Lane PURE (F) (V, IMM) { F32x4ExtractLane 0xfd1f (ExtractLane F32X4) }
    SIMD128 Lane PURE (V) (V, F, IMM) { F32x4ReplaceLane 0xfd20 (InsertLane F32X4) }
    SIMD128 Plain PURE (V) (D) { F64x2Splat 0xfd14 (BuildVector F64X2) }
    SIMD128 Lane PURE (D) (V, IMM) { F64x2ExtractLane 0xfd21 (ExtractLane F64X2) }
    SIMD128 Lane PURE (V) (V, D, IMM) { F64x2ReplaceLane 0xfd22 (InsertLane F64X2) }
    SIMD128 Plain PURE (I) (V) {
        V128AnyTrue 0xfd53 ("anytrue" VECTOR), I8x16AllTrue 0xfd63 ("alltrue" I8X16),
        I8x16Bitmask 0xfd64 ("bitmask" I8X16), I16x8AllTrue 0xfd83 ("alltrue" I16X8),
        I16x8Bitmask 0xfd84 ("bitmask" I16X8), I32x4AllTrue 0xfda3 ("alltrue" I32X4),
        I32x4Bitmask 0xfda4 ("bitmask" I32X4), I64x2AllTrue 0xfdc3 ("alltrue" I64X2),
        I64x2Bitmask 0xfdc4 ("bitmask" I64X2),
    }
    SIMD128 Plain PURE (V) (V, I) {
        I8x16Shl 0xfd6b ("shl" I8X16), I8x16ShrS 0xfd6c ("ashr" I8X16), I8x16ShrU 0xfd6d ("lshr" I8X16),
        I16x8Shl 0xfd8b ("shl" I16X8), I16x8ShrS 0xfd8c ("ashr" I16X8), I16x8ShrU 0xfd8d ("lshr" I16X8),
        I32x4Shl 0xfdab ("shl" I32X4), I32x4ShrS 0xfdac ("ashr" I32X4), I32x4ShrU 0xfdad ("lshr" I32X4),
        I64x2Shl 0xfdcb ("shl" I64X2), I64x2ShrS 0xfdcc ("ashr" I64X2), I64x2ShrU 0xfdcd ("lshr" I64X2),
    }
    SIMD128 Plain PURE (V) (V, V) {
        V128And 0xfd4e (And VECTOR), V128Andnot 0xfd4f, V128Or 0xfd50 (Or VECTOR),
        V128Xor 0xfd51 (Xor VECTOR), I8x16Swizzle 0xfd0e ("swizzle" I8X16), I8x16Eq 0xfd23 (ICmp I8X16 Eq),
        I8x16Ne 0xfd24 (ICmp I8X16 Ne), I8x16LtS 0xfd25 (ICmp I8X16 Slt), I8x16LtU 0xfd26 (ICmp I8X16 Ult),
        I8x16GtS 0xfd27 (ICmp I8X16 Sgt), I8x16GtU 0xfd28 (ICmp I8X16 Ugt), I8x16LeS 0xfd29 (ICmp I8X16 Sle),
        I8x16LeU 0xfd2a (ICmp I8X16 Ule), I8x16GeS 0xfd2b (ICmp I8X16 Sge), I8x16GeU 0xfd2c (ICmp I8X16 Uge),
        I8x16Add 0xfd6e (Add I8X16), I8x16AddSatS 0xfd6f (SAddSat I8X16), I8x16AddSatU 0xfd70 (UAddSat I8X16),
        I8x16Sub 0xfd71 (Sub I8X16), I8x16SubSatS 0xfd72 (SSubSat I8X16), I8x16SubSatU 0xfd73 (USubSat I8X16),
        I8x16MinS 0xfd76 (SMin I8X16), I8x16MinU 0xfd77 (UMin I8X16), I8x16MaxS 0xfd78 (SMax I8X16),
        I8x16MaxU 0xfd79 (UMax I8X16), I8x16AvgrU 0xfd7b ("avgr.unsigned" I8X16),
        I8x16NarrowI16x8S 0xfd65 ("narrow.signed" I16X8), I8x16NarrowI16x8U 0xfd66 ("narrow.unsigned" I16X8),
        I16x8Eq 0xfd2d (ICmp I16X8 Eq), I16x8Ne 0xfd2e (ICmp I16X8 Ne), I16x8LtS 0xfd2f (ICmp I16X8 Slt),
        I16x8LtU 0xfd30 (ICmp I16X8 Ult), I16x8GtS 0xfd31 (ICmp I16X8 Sgt), I16x8GtU 0xfd32 (ICmp I16X8 Ugt),
        I16x8LeS 0xfd33 (ICmp I16X8 Sle), I16x8LeU 0xfd34 (ICmp I16X8 Ule), I16x8GeS 0xfd35 (ICmp I16X8 Sge),
        I16x8GeU 0xfd36 (ICmp I16X8 Uge), I16x8Q15mulrSatS 0xfd82 ("q15mulr.sat.signed" I16X8),
        I16x8Add 0xfd8e (Add I16X8), I16x8AddSatS 0xfd8f (SAddSat I16X8), I16x8AddSatU 0xfd90 (UAddSat I16X8),
        I16x8Sub 0xfd91 (Sub I16X8), I16x8SubSatS 0xfd92 (SSubSat I16X8), I16x8SubSatU 0xfd93 (USubSat I16X8),
        I16x8Mul 0xfd95 (Mul I16X8), I16x8MinS 0xfd96 (SMin I16X8), I16x8MinU 0xfd97 (UMin I16X8),
        I16x8MaxS 0xfd98 (SMax I16X8), I16x8MaxU 0xfd99 (UMax I16X8),
        I16x8AvgrU 0xfd9b ("avgr.unsigned" I16X8), I16x8NarrowI32x4S 0xfd85 ("narrow.signed" I32X4),
        I16x8NarrowI32x4U 0xfd86 ("narrow.unsigned" I32X4), I32x4Eq 0xfd37 (ICmp I32X4 Eq),
        I32x4Ne 0xfd38 (ICmp I32X4 Ne), I32x4LtS 0xfd39 (ICmp I32X4 Slt), I32x4LtU 0xfd3a (ICmp I32X4 Ult),
        I32x4GtS 0xfd3b (ICmp I32X4 Sgt), I32x4GtU 0xfd3c (ICmp I32X4 Ugt), I32x4LeS 0xfd3d (ICmp I32X4 Sle),
        I32x4LeU 0xfd3e (ICmp I32X4 Ule), I32x4GeS 0xfd3f (ICmp I32X4 Sge), I32x4GeU 0xfd40 (ICmp I32X4 Uge),
        I32x4Add 0xfdae (Add I32X4), I32x4Sub 0xfdb1 (Sub I32X4), I32x4Mul 0xfdb5 (Mul I32X4),
        I32x4MinS 0xfdb6 (SMin I32X4), I32x4MinU 0xfdb7 (UMin I32X4), I32x4MaxS 0xfdb8 (SMax I32X4),
        I32x4MaxU 0xfdb9 (UMax I32X4), I32x4DotI16x8S 0xfdba ("dot" I16X8), I64x2Add 0xfdce (Add I64X2),
        I64x2Sub 0xfdd1 (Sub I64X2), I64x2Mul 0xfdd5 (Mul I64X2), I64x2Eq 0xfdd6 (ICmp I64X2 Eq),
        I64x2Ne 0xfdd7 (ICmp I64X2 Ne), I64x2LtS 0xfdd8 (ICmp I64X2 Slt), I64x2GtS 0xfdd9 (ICmp I64X2 Sgt),
        I64x2LeS 0xfdda (ICmp I64X2 Sle), I64x2GeS 0xfddb (ICmp I64X2 Sge), F32x4Eq 0xfd41 (FCmp F32X4 Oeq),
        F32x4Ne 0xfd42 (FCmp F32X4 Une), F32x4Lt 0xfd43 (FCmp F32X4 Olt), F32x4Gt 0xfd44 (FCmp F32X4 Ogt),
        F32x4Le 0xfd45 (FCmp F32X4 Ole), F32x4Ge 0xfd46 (FCmp F32X4 Oge), F32x4Add 0xfde4 (FAdd F32X4),
        F32x4Sub 0xfde5 (FSub F32X4), F32x4Mul 0xfde6 (FMul F32X4), F32x4Div 0xfde7 (FDiv F32X4),
        F32x4Min 0xfde8 (Minimum F32X4), F32x4Max 0xfde9 (Maximum F32X4), F32x4Pmin 0xfdea ("pmin" F32X4),
        F32x4Pmax 0xfdeb ("pmax" F32X4), F64x2Eq 0xfd47 (FCmp F64X2 Oeq), F64x2Ne 0xfd48 (FCmp F64X2 Une),
        F64x2Lt 0xfd49 (FCmp F64X2 Olt), F64x2Gt 0xfd4a (FCmp F64X2 Ogt), F64x2Le 0xfd4b (FCmp F64X2 Ole),
        F64x2Ge 0xfd4c (FCmp F64X2 Oge), F64x2Add 0xfdf0 (FAdd F64X2), F64x2Sub 0xfdf1 (FSub F64X2),
        F64x2Mul 0xfdf2 (FMul F64X2), F64x2Div 0xfdf3 (FDiv F64X2), F64x2Min 0xfdf4 (Minimum F64X2),
        F64x2Max 0xfdf5 (Maximum F64X2), F64x2Pmin 0xfdf6 ("pmin" F64X2), F64x2Pmax 0xfdf7 ("pmax" F64X2),
    }
    SIMD128 Plain PURE (V) (V) {
        V128Not 0xfd4d, I8x16Abs 0xfd60 (Abs I8X16), I8x16Neg 0xfd61, I8x16Popcnt 0xfd62 (PopCount I8X16),
        I16x8Abs 0xfd80 (Abs I16X8), I16x8Neg 0xfd81, I32x4Abs 0xfda0 (Abs I32X4), I32x4Neg 0xfda1,
        I64x2Abs 0xfdc0 (Abs I64X2), I64x2Neg 0xfdc1, I16x8ExtendLowI8x16S 0xfd87 ("low.sext" I8X16),
        I16x8ExtendHighI8x16S 0xfd88 ("high.sext" I8X16), I16x8ExtendLowI8x16U 0xfd89 ("low.zext" I8X16),
        I16x8ExtendHighI8x16U 0xfd8a ("high.zext" I8X16),
        I16x8ExtaddPairwiseI8x16S 0xfd7c ("extadd.pairwise.signed" I8X16),
        I16x8ExtaddPairwiseI8x16U 0xfd7d ("extadd.pairwise.unsigned" I8X16),
        I32x4ExtendLowI16x8S 0xfda7 ("low.sext" I16X8), I32x4ExtendHighI16x8S 0xfda8 ("high.sext" I16X8),
        I32x4ExtendLowI16x8U 0xfda9 ("low.zext" I16X8), I32x4ExtendHighI16x8U 0xfdaa ("high.zext" I16X8),
        I32x4ExtaddPairwiseI16x8S 0xfd7e ("extadd.pairwise.signed" I16X8),
        I32x4ExtaddPairwiseI16x8U 0xfd7f ("extadd.pairwise.unsigned" I16X8),
        I64x2ExtendLowI32x4S 0xfdc7 ("low.sext" I32X4), I64x2ExtendHighI32x4S 0xfdc8 ("high.sext" I32X4),
        I64x2ExtendLowI32x4U 0xfdc9 ("low.zext" I32X4), I64x2ExtendHighI32x4U 0xfdca ("high.zext" I32X4),
        F32x4Ceil 0xfd67 (Ceil F32X4), F32x4Floor 0xfd68 (Floor F32X4), F32x4Trunc 0xfd69 (RoundToZero F32X4),
        F32x4Nearest 0xfd6a (RoundEven F32X4), F32x4Abs 0xfde0 (FAbs F32X4), F32x4Neg 0xfde1 (FNeg F32X4),
        F32x4Sqrt 0xfde3 (Sqrt F32X4), F64x2Ceil 0xfd74 (Ceil F64X2), F64x2Floor 0xfd75 (Floor F64X2),
        F64x2Trunc 0xfd7a (RoundToZero F64X2), F64x2Nearest 0xfd94 (RoundEven F64X2),
        F64x2Abs 0xfdec (FAbs F64X2), F64x2Neg 0xfded (FNeg F64X2), F64x2Sqrt 0xfdef (Sqrt F64X2),
        I32x4TruncSatF32x4S 0xfdf8 (FToSSat F32X4), I32x4TruncSatF32x4U 0xfdf9 (FToUSat F32X4),
        F32x4ConvertI32x4S 0xfdfa (SToF I32X4), F32x4ConvertI32x4U 0xfdfb (UToF I32X4),
    }
}

type Key = (Op, u16, Type, RegClass);

static BY_OPERATION: LazyLock<HashMap<Key, Opcode>> = LazyLock::new(|| {
    let keyed = |&opcode: &Opcode| match opcode.row().pattern {
        Pattern::Op(op, code, ty) => Some(((op, code, ty, opcode.class()), opcode)),
        _ => None,
    };
    Opcode::ALL.iter().filter_map(keyed).collect()
});

impl Opcode {
    /// The instruction for `op` with `code` on `ty`, whose [`Opcode::class`] is `class`.
    #[inline]
    pub(crate) fn find(op: Op, code: u16, ty: Type, class: RegClass) -> Option<Opcode> {
        let get = |ty| BY_OPERATION.get(&(op, code, ty, class)).copied();
        get(ty).or_else(|| ty.is_vector().then(|| get(types::VECTOR))?)
    }

    /// The instruction for the intrinsic `llvm.wasm.NAME`, whose first argument has the type `ty`.
    pub(crate) fn named(name: &str, ty: Type) -> Option<Opcode> {
        Opcode::ALL.iter().copied().find(|opcode| {
            matches!(opcode.row().pattern, Pattern::Named(own, on)
                if name.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
                    && (on == ty || !types::VECTORS.contains(&on)))
        })
    }

    /// The class of its result, or of what it stores.
    pub(crate) fn class(self) -> RegClass {
        match self.desc().defs.first().or(self.desc().uses.get(1)) {
            Some(&OperandDesc::Reg(class)) => class,
            _ => regs::I32,
        }
    }

    /// The instruction that gives the same result with the two inputs exchanged.
    pub(crate) fn commuted(self) -> Option<Opcode> {
        let Pattern::Op(op, code, ty) = self.row().pattern else { return None };
        let code = match op {
            Op::ICmp => IntCond::from_code(code).swapped() as u16,
            Op::FCmp => FloatCond::from_code(code).swapped() as u16,
            _ => return op.is_commutative().then_some(self),
        };
        Opcode::find(op, code, ty, self.class())
    }

    /// The comparison that gives the opposite answer.
    pub(crate) fn inverted(self) -> Option<Opcode> {
        let Pattern::Op(op, code, ty) = self.row().pattern else { return None };
        let code = match op {
            Op::ICmp => IntCond::from_code(code).inverted() as u16,
            Op::FCmp => FloatCond::from_code(code).inverted() as u16,
            _ => return None,
        };
        Opcode::find(op, code, ty, self.class())
    }

    /// The size of the memory that it accesses, as a power of two.
    pub(crate) fn natural_align_log2(self) -> u8 {
        match self.row().pattern {
            Pattern::Op(_, _, ty) | Pattern::Named(_, ty) => ty.bytes().trailing_zeros() as u8,
            Pattern::None => 0,
        }
    }
}

/// The mnemonic: `I32AtomicRmw8AddU` is `i32.atomic.rmw8.add_u`.
impl fmt::Display for Opcode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.desc().name;
        let mut start = 0;
        for (at, letter) in name.char_indices() {
            if at > 0 && letter.is_ascii_uppercase() {
                let word = &name[start..at];
                let is_type = start == 0 && word.ends_with(|last: char| last.is_ascii_digit());
                let is_family =
                    ["Local", "Global", "Memory", "Atomic", "Rmw"].iter().any(|it| word.starts_with(it));
                out.write_char(if is_type || is_family { '.' } else { '_' })?;
                start = at;
            }
            out.write_char(letter.to_ascii_lowercase())?;
        }
        Ok(())
    }
}
