//! Every instruction, once: its operands, its encoding, and the syntax that prints and parses it.
//!
//! A register field's name ends with `d` or `s` for the destination or the source. The letters before
//! that are the views that it may be written in, of which the first is printed.

use defuse_mir::OperandDesc;
use defuse_target::effects::{BRANCH, CALL, FENCE, LOAD, ORDERED, PURE, RETURN, STORE};

use super::Part::{self, Dst, Imm, Implied, Offset, Src};
use super::{Row, row};
use crate::regs::GPR;

const R: OperandDesc = OperandDesc::Reg(GPR);
const TIED: OperandDesc = OperandDesc::Tied(0);
const BASE: OperandDesc = OperandDesc::Base(GPR);
const IMM: OperandDesc = OperandDesc::Imm;

const LOADED: &[Part] = &[Dst, Src, Offset];
const STORED: &[Part] = &[Src, Dst, Offset];
const FETCH: &[Part] = &[Src, Src, Dst, Offset];
const PSEUDO: Row = row(0, "", &[]);

defuse_target::instructions! {
    pub(crate) enum Opcode: Row;

    // Arithmetic. A 32-bit result clears the upper half of its register. Division by zero does not trap.
    Add64 (R) (TIED, R) PURE => row(0x0f, "{%rd} += {%rs}", &[Dst, Dst, Src]);
    Add64Imm (R) (TIED, IMM) PURE => row(0x07, "{%rd} += {imm}", &[Dst, Dst, Imm]);
    Add32 (R) (TIED, R) PURE => row(0x0c, "{%wd} += {%ws}", &[Dst, Dst, Src]);
    Add32Imm (R) (TIED, IMM) PURE => row(0x04, "{%wd} += {imm}", &[Dst, Dst, Imm]);
    Sub64 (R) (TIED, R) PURE => row(0x1f, "{%rd} -= {%rs}", &[Dst, Dst, Src]);
    Sub64Imm (R) (TIED, IMM) PURE => row(0x17, "{%rd} -= {imm}", &[Dst, Dst, Imm]);
    Sub32 (R) (TIED, R) PURE => row(0x1c, "{%wd} -= {%ws}", &[Dst, Dst, Src]);
    Sub32Imm (R) (TIED, IMM) PURE => row(0x14, "{%wd} -= {imm}", &[Dst, Dst, Imm]);
    Mul64 (R) (TIED, R) PURE => row(0x2f, "{%rd} *= {%rs}", &[Dst, Dst, Src]);
    Mul64Imm (R) (TIED, IMM) PURE => row(0x27, "{%rd} *= {imm}", &[Dst, Dst, Imm]);
    Mul32 (R) (TIED, R) PURE => row(0x2c, "{%wd} *= {%ws}", &[Dst, Dst, Src]);
    Mul32Imm (R) (TIED, IMM) PURE => row(0x24, "{%wd} *= {imm}", &[Dst, Dst, Imm]);
    Div64 (R) (TIED, R) PURE => row(0x3f, "{%rd} /= {%rs}", &[Dst, Dst, Src]);
    Div64Imm (R) (TIED, IMM) PURE => row(0x37, "{%rd} /= {imm}", &[Dst, Dst, Imm]);
    Div32 (R) (TIED, R) PURE => row(0x3c, "{%wd} /= {%ws}", &[Dst, Dst, Src]);
    Div32Imm (R) (TIED, IMM) PURE => row(0x34, "{%wd} /= {imm}", &[Dst, Dst, Imm]);
    SDiv64 (R) (TIED, R) PURE => row(0x3f, "{%rd} s/= {%rs}", &[Dst, Dst, Src]).offset(1);
    SDiv64Imm (R) (TIED, IMM) PURE => row(0x37, "{%rd} s/= {imm}", &[Dst, Dst, Imm]).offset(1);
    SDiv32 (R) (TIED, R) PURE => row(0x3c, "{%wd} s/= {%ws}", &[Dst, Dst, Src]).offset(1);
    SDiv32Imm (R) (TIED, IMM) PURE => row(0x34, "{%wd} s/= {imm}", &[Dst, Dst, Imm]).offset(1);
    Or64 (R) (TIED, R) PURE => row(0x4f, "{%rd} |= {%rs}", &[Dst, Dst, Src]);
    Or64Imm (R) (TIED, IMM) PURE => row(0x47, "{%rd} |= {imm}", &[Dst, Dst, Imm]);
    Or32 (R) (TIED, R) PURE => row(0x4c, "{%wd} |= {%ws}", &[Dst, Dst, Src]);
    Or32Imm (R) (TIED, IMM) PURE => row(0x44, "{%wd} |= {imm}", &[Dst, Dst, Imm]);
    And64 (R) (TIED, R) PURE => row(0x5f, "{%rd} &= {%rs}", &[Dst, Dst, Src]);
    And64Imm (R) (TIED, IMM) PURE => row(0x57, "{%rd} &= {imm}", &[Dst, Dst, Imm]);
    And32 (R) (TIED, R) PURE => row(0x5c, "{%wd} &= {%ws}", &[Dst, Dst, Src]);
    And32Imm (R) (TIED, IMM) PURE => row(0x54, "{%wd} &= {imm}", &[Dst, Dst, Imm]);
    Shl64 (R) (TIED, R) PURE => row(0x6f, "{%rd} <<= {%rs}", &[Dst, Dst, Src]);
    Shl64Imm (R) (TIED, IMM) PURE => row(0x67, "{%rd} <<= {imm}", &[Dst, Dst, Imm]);
    Shl32 (R) (TIED, R) PURE => row(0x6c, "{%wd} <<= {%ws}", &[Dst, Dst, Src]);
    Shl32Imm (R) (TIED, IMM) PURE => row(0x64, "{%wd} <<= {imm}", &[Dst, Dst, Imm]);
    Shr64 (R) (TIED, R) PURE => row(0x7f, "{%rd} >>= {%rs}", &[Dst, Dst, Src]);
    Shr64Imm (R) (TIED, IMM) PURE => row(0x77, "{%rd} >>= {imm}", &[Dst, Dst, Imm]);
    Shr32 (R) (TIED, R) PURE => row(0x7c, "{%wd} >>= {%ws}", &[Dst, Dst, Src]);
    Shr32Imm (R) (TIED, IMM) PURE => row(0x74, "{%wd} >>= {imm}", &[Dst, Dst, Imm]);
    Mod64 (R) (TIED, R) PURE => row(0x9f, "{%rd} %= {%rs}", &[Dst, Dst, Src]);
    Mod64Imm (R) (TIED, IMM) PURE => row(0x97, "{%rd} %= {imm}", &[Dst, Dst, Imm]);
    Mod32 (R) (TIED, R) PURE => row(0x9c, "{%wd} %= {%ws}", &[Dst, Dst, Src]);
    Mod32Imm (R) (TIED, IMM) PURE => row(0x94, "{%wd} %= {imm}", &[Dst, Dst, Imm]);
    SMod64 (R) (TIED, R) PURE => row(0x9f, "{%rd} s%= {%rs}", &[Dst, Dst, Src]).offset(1);
    SMod64Imm (R) (TIED, IMM) PURE => row(0x97, "{%rd} s%= {imm}", &[Dst, Dst, Imm]).offset(1);
    SMod32 (R) (TIED, R) PURE => row(0x9c, "{%wd} s%= {%ws}", &[Dst, Dst, Src]).offset(1);
    SMod32Imm (R) (TIED, IMM) PURE => row(0x94, "{%wd} s%= {imm}", &[Dst, Dst, Imm]).offset(1);
    Xor64 (R) (TIED, R) PURE => row(0xaf, "{%rd} ^= {%rs}", &[Dst, Dst, Src]);
    Xor64Imm (R) (TIED, IMM) PURE => row(0xa7, "{%rd} ^= {imm}", &[Dst, Dst, Imm]);
    Xor32 (R) (TIED, R) PURE => row(0xac, "{%wd} ^= {%ws}", &[Dst, Dst, Src]);
    Xor32Imm (R) (TIED, IMM) PURE => row(0xa4, "{%wd} ^= {imm}", &[Dst, Dst, Imm]);
    Sar64 (R) (TIED, R) PURE => row(0xcf, "{%rd} s>>= {%rs}", &[Dst, Dst, Src]);
    Sar64Imm (R) (TIED, IMM) PURE => row(0xc7, "{%rd} s>>= {imm}", &[Dst, Dst, Imm]);
    Sar32 (R) (TIED, R) PURE => row(0xcc, "{%wd} s>>= {%ws}", &[Dst, Dst, Src]);
    Sar32Imm (R) (TIED, IMM) PURE => row(0xc4, "{%wd} s>>= {imm}", &[Dst, Dst, Imm]);
    Neg64 (R) (TIED) PURE => row(0x87, "{%rd} = -{%rd}", &[Dst, Dst]);
    Neg32 (R) (TIED) PURE => row(0x84, "{%wd} = -{%wd}", &[Dst, Dst]);
    Be16 (R) (TIED) PURE => row(0xdc, "{%rd} = be16 {%rd}", &[Dst, Dst]).imm(16);
    Be32 (R) (TIED) PURE => row(0xdc, "{%rd} = be32 {%rd}", &[Dst, Dst]).imm(32);
    Be64 (R) (TIED) PURE => row(0xdc, "{%rd} = be64 {%rd}", &[Dst, Dst]).imm(64);
    Le16 (R) (TIED) PURE => row(0xd4, "{%rd} = le16 {%rd}", &[Dst, Dst]).imm(16);
    Le32 (R) (TIED) PURE => row(0xd4, "{%rd} = le32 {%rd}", &[Dst, Dst]).imm(32);
    Le64 (R) (TIED) PURE => row(0xd4, "{%rd} = le64 {%rd}", &[Dst, Dst]).imm(64);
    Bswap16 (R) (TIED) PURE => row(0xd7, "{%rd} = bswap16 {%rd}", &[Dst, Dst]).imm(16);
    Bswap32 (R) (TIED) PURE => row(0xd7, "{%rd} = bswap32 {%rd}", &[Dst, Dst]).imm(32);
    Bswap64 (R) (TIED) PURE => row(0xd7, "{%rd} = bswap64 {%rd}", &[Dst, Dst]).imm(64);

    // Moves and constants.
    Mov64 (R) (R) PURE => row(0xbf, "{%rd} = {%rs}", &[Dst, Src]);
    Mov64S8 (R) (R) PURE => row(0xbf, "{%rd} = (s8){%rs}", &[Dst, Src]).offset(8);
    Mov64S16 (R) (R) PURE => row(0xbf, "{%rd} = (s16){%rs}", &[Dst, Src]).offset(16);
    Mov64S32 (R) (R) PURE => row(0xbf, "{%rd} = (s32){%rs}", &[Dst, Src]).offset(32);
    Mov64Imm (R) (IMM) PURE cheap => row(0xb7, "{%rd} = {imm}", &[Dst, Imm]);
    Mov32 (R) (R) PURE => row(0xbc, "{%wd} = {%ws}", &[Dst, Src]);
    Mov32S8 (R) (R) PURE => row(0xbc, "{%wd} = (s8){%ws}", &[Dst, Src]).offset(8);
    Mov32S16 (R) (R) PURE => row(0xbc, "{%wd} = (s16){%ws}", &[Dst, Src]).offset(16);
    Mov32Imm (R) (IMM) PURE cheap => row(0xb4, "{%wd} = {imm}", &[Dst, Imm]);
    Wide (R) (IMM) PURE cheap => row(0x18, "{%rd} = {wide} ll", &[Dst, Imm]);
    WidePseudo (R) (IMM, IMM) ORDERED => row(0x18, "ld_pseudo {%rd}, {source}, {wide}", &[Dst, Src, Imm]);
    SpaceCast (R) (R, IMM) PURE => row(0xbf, "{%rd} = addr_space_cast({%rs}, {to}, {from})", &[Dst, Src, Imm]).offset(1);

    // Memory.
    Load8 (R) (BASE, IMM) LOAD => row(0x71, "{%rwd} = *(u8 *)({%rs} {offset})", LOADED);
    Load16 (R) (BASE, IMM) LOAD => row(0x69, "{%rwd} = *(u16 *)({%rs} {offset})", LOADED);
    Load32 (R) (BASE, IMM) LOAD => row(0x61, "{%rwd} = *(u32 *)({%rs} {offset})", LOADED);
    Load64 (R) (BASE, IMM) LOAD => row(0x79, "{%rd} = *(u64 *)({%rs} {offset})", LOADED);
    LoadS8 (R) (BASE, IMM) LOAD => row(0x91, "{%rd} = *(s8 *)({%rs} {offset})", LOADED);
    LoadS16 (R) (BASE, IMM) LOAD => row(0x89, "{%rd} = *(s16 *)({%rs} {offset})", LOADED);
    LoadS32 (R) (BASE, IMM) LOAD => row(0x81, "{%rd} = *(s32 *)({%rs} {offset})", LOADED);
    Store8 () (R, BASE, IMM) STORE => row(0x73, "*(u8 *)({%rd} {offset}) = {%rws}", STORED);
    Store16 () (R, BASE, IMM) STORE => row(0x6b, "*(u16 *)({%rd} {offset}) = {%rws}", STORED);
    Store32 () (R, BASE, IMM) STORE => row(0x63, "*(u32 *)({%rd} {offset}) = {%rws}", STORED);
    Store64 () (R, BASE, IMM) STORE => row(0x7b, "*(u64 *)({%rd} {offset}) = {%rs}", STORED);
    Store8Imm () (IMM, BASE, IMM) STORE => row(0x72, "*(u8 *)({%rd} {offset}) = {imm}", &[Imm, Dst, Offset]);
    Store16Imm () (IMM, BASE, IMM) STORE => row(0x6a, "*(u16 *)({%rd} {offset}) = {imm}", &[Imm, Dst, Offset]);
    Store32Imm () (IMM, BASE, IMM) STORE => row(0x62, "*(u32 *)({%rd} {offset}) = {imm}", &[Imm, Dst, Offset]);
    Store64Imm () (IMM, BASE, IMM) STORE => row(0x7a, "*(u64 *)({%rd} {offset}) = {imm}", &[Imm, Dst, Offset]);

    // The packet loads of classic BPF, which take the packet from `r6` and give their result in `r0`.
    Packet8 (R) (R, R) CALL => row(0x50, "r0 = *(u8 *)skb[{%rs}]", &[Implied, Src]);
    Packet8Imm (R) (IMM, R) CALL => row(0x30, "r0 = *(u8 *)skb[{imm}]", &[Implied, Imm]);
    Packet16 (R) (R, R) CALL => row(0x48, "r0 = *(u16 *)skb[{%rs}]", &[Implied, Src]);
    Packet16Imm (R) (IMM, R) CALL => row(0x28, "r0 = *(u16 *)skb[{imm}]", &[Implied, Imm]);
    Packet32 (R) (R, R) CALL => row(0x40, "r0 = *(u32 *)skb[{%rs}]", &[Implied, Src]);
    Packet32Imm (R) (IMM, R) CALL => row(0x20, "r0 = *(u32 *)skb[{imm}]", &[Implied, Imm]);

    // Atomics.
    Acquire8 (R) (BASE, IMM) FENCE => row(0xd3, "{%wd} = load_acquire((u8 *)({%rs} {offset}))", LOADED).imm(0x100);
    Acquire16 (R) (BASE, IMM) FENCE => row(0xcb, "{%wd} = load_acquire((u16 *)({%rs} {offset}))", LOADED).imm(0x100);
    Acquire32 (R) (BASE, IMM) FENCE => row(0xc3, "{%wd} = load_acquire((u32 *)({%rs} {offset}))", LOADED).imm(0x100);
    Acquire64 (R) (BASE, IMM) FENCE => row(0xdb, "{%rd} = load_acquire((u64 *)({%rs} {offset}))", LOADED).imm(0x100);
    Release8 () (R, BASE, IMM) FENCE => row(0xd3, "store_release((u8 *)({%rd} {offset}), {%ws})", STORED).imm(0x110);
    Release16 () (R, BASE, IMM) FENCE => row(0xcb, "store_release((u16 *)({%rd} {offset}), {%ws})", STORED).imm(0x110);
    Release32 () (R, BASE, IMM) FENCE => row(0xc3, "store_release((u32 *)({%rd} {offset}), {%ws})", STORED).imm(0x110);
    Release64 () (R, BASE, IMM) FENCE => row(0xdb, "store_release((u64 *)({%rd} {offset}), {%rs})", STORED).imm(0x110);
    LockAdd32 () (R, BASE, IMM) FENCE => row(0xc3, "lock *(u32 *)({%rd} {offset}) += {%wrs}", STORED).imm(0x00);
    FetchAdd32 (R) (TIED, BASE, IMM) FENCE => row(0xc3, "{%ws} = atomic_fetch_add((u32 *)({%rd} {offset}), {%ws})", FETCH).imm(0x01);
    LockOr32 () (R, BASE, IMM) FENCE => row(0xc3, "lock *(u32 *)({%rd} {offset}) |= {%wrs}", STORED).imm(0x40);
    FetchOr32 (R) (TIED, BASE, IMM) FENCE => row(0xc3, "{%ws} = atomic_fetch_or((u32 *)({%rd} {offset}), {%ws})", FETCH).imm(0x41);
    LockAnd32 () (R, BASE, IMM) FENCE => row(0xc3, "lock *(u32 *)({%rd} {offset}) &= {%wrs}", STORED).imm(0x50);
    FetchAnd32 (R) (TIED, BASE, IMM) FENCE => row(0xc3, "{%ws} = atomic_fetch_and((u32 *)({%rd} {offset}), {%ws})", FETCH).imm(0x51);
    LockXor32 () (R, BASE, IMM) FENCE => row(0xc3, "lock *(u32 *)({%rd} {offset}) ^= {%wrs}", STORED).imm(0xa0);
    FetchXor32 (R) (TIED, BASE, IMM) FENCE => row(0xc3, "{%ws} = atomic_fetch_xor((u32 *)({%rd} {offset}), {%ws})", FETCH).imm(0xa1);
    Exchange32 (R) (TIED, BASE, IMM) FENCE => row(0xc3, "{%ws} = xchg32_32({%rd} {offset}, {%ws})", FETCH).imm(0xe1);
    CompareExchange32 (R) (R, BASE, IMM, R) FENCE => row(0xc3, "w0 = cmpxchg32_32({%rd} {offset}, w0, {%ws})", &[Implied, Src, Dst, Offset]).imm(0xf1);
    LockAdd64 () (R, BASE, IMM) FENCE => row(0xdb, "lock *(u64 *)({%rd} {offset}) += {%rs}", STORED).imm(0x00);
    FetchAdd64 (R) (TIED, BASE, IMM) FENCE => row(0xdb, "{%rs} = atomic_fetch_add((u64 *)({%rd} {offset}), {%rs})", FETCH).imm(0x01);
    LockOr64 () (R, BASE, IMM) FENCE => row(0xdb, "lock *(u64 *)({%rd} {offset}) |= {%rs}", STORED).imm(0x40);
    FetchOr64 (R) (TIED, BASE, IMM) FENCE => row(0xdb, "{%rs} = atomic_fetch_or((u64 *)({%rd} {offset}), {%rs})", FETCH).imm(0x41);
    LockAnd64 () (R, BASE, IMM) FENCE => row(0xdb, "lock *(u64 *)({%rd} {offset}) &= {%rs}", STORED).imm(0x50);
    FetchAnd64 (R) (TIED, BASE, IMM) FENCE => row(0xdb, "{%rs} = atomic_fetch_and((u64 *)({%rd} {offset}), {%rs})", FETCH).imm(0x51);
    LockXor64 () (R, BASE, IMM) FENCE => row(0xdb, "lock *(u64 *)({%rd} {offset}) ^= {%rs}", STORED).imm(0xa0);
    FetchXor64 (R) (TIED, BASE, IMM) FENCE => row(0xdb, "{%rs} = atomic_fetch_xor((u64 *)({%rd} {offset}), {%rs})", FETCH).imm(0xa1);
    Exchange64 (R) (TIED, BASE, IMM) FENCE => row(0xdb, "{%rs} = xchg_64({%rd} {offset}, {%rs})", FETCH).imm(0xe1);
    CompareExchange64 (R) (R, BASE, IMM, R) FENCE => row(0xdb, "r0 = cmpxchg_64({%rd} {offset}, r0, {%rs})", &[Implied, Src, Dst, Offset]).imm(0xf1);

    // Control. A conditional jump goes to its first successor if the test holds.
    IfEq64 () (R, R) BRANCH => row(0x1d, "if {%rd} == {%rs} goto {near}", &[Dst, Src]);
    IfEq64Imm () (R, IMM) BRANCH => row(0x15, "if {%rd} == {imm} goto {near}", &[Dst, Imm]);
    IfEq32 () (R, R) BRANCH => row(0x1e, "if {%wd} == {%ws} goto {near}", &[Dst, Src]);
    IfEq32Imm () (R, IMM) BRANCH => row(0x16, "if {%wd} == {imm} goto {near}", &[Dst, Imm]);
    IfGt64 () (R, R) BRANCH => row(0x2d, "if {%rd} > {%rs} goto {near}", &[Dst, Src]);
    IfGt64Imm () (R, IMM) BRANCH => row(0x25, "if {%rd} > {imm} goto {near}", &[Dst, Imm]);
    IfGt32 () (R, R) BRANCH => row(0x2e, "if {%wd} > {%ws} goto {near}", &[Dst, Src]);
    IfGt32Imm () (R, IMM) BRANCH => row(0x26, "if {%wd} > {imm} goto {near}", &[Dst, Imm]);
    IfGe64 () (R, R) BRANCH => row(0x3d, "if {%rd} >= {%rs} goto {near}", &[Dst, Src]);
    IfGe64Imm () (R, IMM) BRANCH => row(0x35, "if {%rd} >= {imm} goto {near}", &[Dst, Imm]);
    IfGe32 () (R, R) BRANCH => row(0x3e, "if {%wd} >= {%ws} goto {near}", &[Dst, Src]);
    IfGe32Imm () (R, IMM) BRANCH => row(0x36, "if {%wd} >= {imm} goto {near}", &[Dst, Imm]);
    IfSet64 () (R, R) BRANCH => row(0x4d, "if {%rd} & {%rs} goto {near}", &[Dst, Src]);
    IfSet64Imm () (R, IMM) BRANCH => row(0x45, "if {%rd} & {imm} goto {near}", &[Dst, Imm]);
    IfSet32 () (R, R) BRANCH => row(0x4e, "if {%wd} & {%ws} goto {near}", &[Dst, Src]);
    IfSet32Imm () (R, IMM) BRANCH => row(0x46, "if {%wd} & {imm} goto {near}", &[Dst, Imm]);
    IfNe64 () (R, R) BRANCH => row(0x5d, "if {%rd} != {%rs} goto {near}", &[Dst, Src]);
    IfNe64Imm () (R, IMM) BRANCH => row(0x55, "if {%rd} != {imm} goto {near}", &[Dst, Imm]);
    IfNe32 () (R, R) BRANCH => row(0x5e, "if {%wd} != {%ws} goto {near}", &[Dst, Src]);
    IfNe32Imm () (R, IMM) BRANCH => row(0x56, "if {%wd} != {imm} goto {near}", &[Dst, Imm]);
    IfSgt64 () (R, R) BRANCH => row(0x6d, "if {%rd} s> {%rs} goto {near}", &[Dst, Src]);
    IfSgt64Imm () (R, IMM) BRANCH => row(0x65, "if {%rd} s> {imm} goto {near}", &[Dst, Imm]);
    IfSgt32 () (R, R) BRANCH => row(0x6e, "if {%wd} s> {%ws} goto {near}", &[Dst, Src]);
    IfSgt32Imm () (R, IMM) BRANCH => row(0x66, "if {%wd} s> {imm} goto {near}", &[Dst, Imm]);
    IfSge64 () (R, R) BRANCH => row(0x7d, "if {%rd} s>= {%rs} goto {near}", &[Dst, Src]);
    IfSge64Imm () (R, IMM) BRANCH => row(0x75, "if {%rd} s>= {imm} goto {near}", &[Dst, Imm]);
    IfSge32 () (R, R) BRANCH => row(0x7e, "if {%wd} s>= {%ws} goto {near}", &[Dst, Src]);
    IfSge32Imm () (R, IMM) BRANCH => row(0x76, "if {%wd} s>= {imm} goto {near}", &[Dst, Imm]);
    IfLt64 () (R, R) BRANCH => row(0xad, "if {%rd} < {%rs} goto {near}", &[Dst, Src]);
    IfLt64Imm () (R, IMM) BRANCH => row(0xa5, "if {%rd} < {imm} goto {near}", &[Dst, Imm]);
    IfLt32 () (R, R) BRANCH => row(0xae, "if {%wd} < {%ws} goto {near}", &[Dst, Src]);
    IfLt32Imm () (R, IMM) BRANCH => row(0xa6, "if {%wd} < {imm} goto {near}", &[Dst, Imm]);
    IfLe64 () (R, R) BRANCH => row(0xbd, "if {%rd} <= {%rs} goto {near}", &[Dst, Src]);
    IfLe64Imm () (R, IMM) BRANCH => row(0xb5, "if {%rd} <= {imm} goto {near}", &[Dst, Imm]);
    IfLe32 () (R, R) BRANCH => row(0xbe, "if {%wd} <= {%ws} goto {near}", &[Dst, Src]);
    IfLe32Imm () (R, IMM) BRANCH => row(0xb6, "if {%wd} <= {imm} goto {near}", &[Dst, Imm]);
    IfSlt64 () (R, R) BRANCH => row(0xcd, "if {%rd} s< {%rs} goto {near}", &[Dst, Src]);
    IfSlt64Imm () (R, IMM) BRANCH => row(0xc5, "if {%rd} s< {imm} goto {near}", &[Dst, Imm]);
    IfSlt32 () (R, R) BRANCH => row(0xce, "if {%wd} s< {%ws} goto {near}", &[Dst, Src]);
    IfSlt32Imm () (R, IMM) BRANCH => row(0xc6, "if {%wd} s< {imm} goto {near}", &[Dst, Imm]);
    IfSle64 () (R, R) BRANCH => row(0xdd, "if {%rd} s<= {%rs} goto {near}", &[Dst, Src]);
    IfSle64Imm () (R, IMM) BRANCH => row(0xd5, "if {%rd} s<= {imm} goto {near}", &[Dst, Imm]);
    IfSle32 () (R, R) BRANCH => row(0xde, "if {%wd} s<= {%ws} goto {near}", &[Dst, Src]);
    IfSle32Imm () (R, IMM) BRANCH => row(0xd6, "if {%wd} s<= {imm} goto {near}", &[Dst, Imm]);
    Goto () () BRANCH => row(0x05, "goto {near}", &[]);
    GotoFar () () BRANCH => row(0x06, "gotol {far}", &[]);
    GotoReg () (R) BRANCH => row(0x0d, "gotox {%rd}", &[Dst]);
    MayGoto () () BRANCH => row(0xe5, "may_goto {near}", &[]);
    Call () (IMM) CALL variadic => row(0x85, "call {callee}", &[]);
    CallReg () (R) CALL variadic => row(0x8d, "callx {%rd}", &[]);
    Exit () () RETURN variadic => row(0x95, "exit", &[]);

    // Pseudo-instructions.
    /// The address of a stack slot.
    FrameAddress (R) (IMM) PURE cheap => PSEUDO;
    /// A 32-bit copy that may leave the upper half as it is, and so is nothing within one register.
    Narrow (R) (R) PURE => PSEUDO;
    /// Clears the upper half with two shifts.
    ZeroExtend (R) (TIED) PURE => PSEUDO;
}
