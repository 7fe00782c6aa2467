//! Every instruction, stated once.
//!
//! A row that is `variadic` and no call or return may have one more result, fixed to `cr0`: it is then
//! the record form. A row for vector lanes is followed by its twins for wider lanes.

use defuse_mir::OperandDesc;
use defuse_target::effects::{BRANCH, CALL, FENCE, LOAD, ORDERED, PURE, RETURN, STORE, TAIL_CALL};

use super::Form::{Memory, Pseudo};
use super::Indexing::{Offset, Register, Relative, Update};
use super::{Access, Form};
use crate::features::Isa;
use crate::regs::{CR, FPR, GPR, VR};

const G: OperandDesc = OperandDesc::Reg(GPR);
const F: OperandDesc = OperandDesc::Reg(FPR);
const V: OperandDesc = OperandDesc::Reg(VR);
const C: OperandDesc = OperandDesc::Reg(CR);
const BASE: OperandDesc = OperandDesc::Base(GPR);
const EARLY: OperandDesc = OperandDesc::EarlyClobber(GPR);
const I: OperandDesc = OperandDesc::Imm;
const TIED: OperandDesc = OperandDesc::Tied(0);
const TIED_BASE: OperandDesc = OperandDesc::Tied(1);

/// A word with its primary opcode, and an extended one that ends at the last bit but one.
pub(crate) const fn op(primary: u32, extended: u32) -> u32 {
    primary << 26 | extended << 1
}

/// A word of the vector facility, whose extended opcode ends at the last bit.
pub(crate) const fn vx(extended: u32) -> u32 {
    4 << 26 | extended
}

/// A vector-scalar word, whose extended opcode ends before its three register extension bits.
pub(crate) const fn xx3(extended: u32) -> u32 {
    60 << 26 | extended << 3
}

/// The same with two such bits.
pub(crate) const fn xx2(extended: u32) -> u32 {
    60 << 26 | extended << 2
}

const fn p8(syntax: &'static str, bits: u32, fields: &'static str) -> Form {
    Form::Word { syntax, bits, fields, isa: Isa::Power8 }
}

const fn p9(syntax: &'static str, bits: u32, fields: &'static str) -> Form {
    Form::Word { syntax, bits, fields, isa: Isa::Power9 }
}

const fn p10(syntax: &'static str, bits: u32, fields: &'static str) -> Form {
    Form::Word { syntax, bits, fields, isa: Isa::Power10 }
}

/// An access with any offset, whose update form has the next primary opcode.
const fn simple(name: &'static str, primary: u32, indexed: u32) -> Access {
    let words = [op(primary, 0), op(31, indexed), op(primary + 1, 0)];
    Access { name, words, prefixed: [0x0600_0000, words[0]], step: 1 }
}

/// An access whose offset is a multiple of `step`.
const fn scaled(name: &'static str, words: [u32; 3], prefixed: u32, step: i64) -> Access {
    Access { name, words, prefixed: [0x0400_0000, op(prefixed, 0)], step }
}

const LBZ: &Access = &simple("lbz", 34, 87);
const LHZ: &Access = &simple("lhz", 40, 279);
const LHA: &Access = &simple("lha", 42, 343);
const LWZ: &Access = &simple("lwz", 32, 23);
const LWA: &Access = &scaled("lwa", [op(58, 1), op(31, 341), 0], 41, 4);
const LD: &Access = &scaled("ld", [op(58, 0), op(31, 21), op(58, 0) | 1], 57, 4);
const LFS: &Access = &simple("lfs", 48, 535);
const LFD: &Access = &simple("lfd", 50, 599);
const LXV: &Access = &scaled("lxv", [op(61, 0) | 9, op(31, 268) | 1, 0], 51, 16);
const STB: &Access = &simple("stb", 38, 215);
const STH: &Access = &simple("sth", 44, 407);
const STW: &Access = &simple("stw", 36, 151);
const STD: &Access = &scaled("std", [op(62, 0), op(31, 149), op(62, 0) | 1], 61, 4);
const STFS: &Access = &simple("stfs", 52, 663);
const STFD: &Access = &simple("stfd", 54, 727);
const STXV: &Access = &scaled("stxv", [op(61, 0) | 13, op(31, 396) | 1, 0], 55, 16);

defuse_target::instructions! {
    pub(crate) enum Opcode: Form;

    Lbz (G) (BASE, I) LOAD => Memory(LBZ, Offset);
    Lbzx (G) (G, G) LOAD => Memory(LBZ, Register);
    LbzPc (G) (I) LOAD => Memory(LBZ, Relative);
    Lbzu (G, G) (TIED_BASE, I) LOAD => Memory(LBZ, Update);
    Lhz (G) (BASE, I) LOAD => Memory(LHZ, Offset);
    Lhzx (G) (G, G) LOAD => Memory(LHZ, Register);
    LhzPc (G) (I) LOAD => Memory(LHZ, Relative);
    Lhzu (G, G) (TIED_BASE, I) LOAD => Memory(LHZ, Update);
    Lha (G) (BASE, I) LOAD => Memory(LHA, Offset);
    Lhax (G) (G, G) LOAD => Memory(LHA, Register);
    LhaPc (G) (I) LOAD => Memory(LHA, Relative);
    Lhau (G, G) (TIED_BASE, I) LOAD => Memory(LHA, Update);
    Lwz (G) (BASE, I) LOAD => Memory(LWZ, Offset);
    Lwzx (G) (G, G) LOAD => Memory(LWZ, Register);
    LwzPc (G) (I) LOAD => Memory(LWZ, Relative);
    Lwzu (G, G) (TIED_BASE, I) LOAD => Memory(LWZ, Update);
    Lwa (G) (BASE, I) LOAD => Memory(LWA, Offset);
    Lwax (G) (G, G) LOAD => Memory(LWA, Register);
    LwaPc (G) (I) LOAD => Memory(LWA, Relative);
    Ld (G) (BASE, I) LOAD => Memory(LD, Offset);
    Ldx (G) (G, G) LOAD => Memory(LD, Register);
    LdPc (G) (I) LOAD => Memory(LD, Relative);
    Ldu (G, G) (TIED_BASE, I) LOAD => Memory(LD, Update);
    Lfs (F) (BASE, I) LOAD => Memory(LFS, Offset);
    Lfsx (F) (G, G) LOAD => Memory(LFS, Register);
    LfsPc (F) (I) LOAD => Memory(LFS, Relative);
    Lfsu (F, G) (TIED_BASE, I) LOAD => Memory(LFS, Update);
    Lfd (F) (BASE, I) LOAD => Memory(LFD, Offset);
    Lfdx (F) (G, G) LOAD => Memory(LFD, Register);
    LfdPc (F) (I) LOAD => Memory(LFD, Relative);
    Lfdu (F, G) (TIED_BASE, I) LOAD => Memory(LFD, Update);
    Lxv (V) (BASE, I) LOAD => Memory(LXV, Offset);
    Lxvx (V) (G, G) LOAD => Memory(LXV, Register);
    LxvPc (V) (I) LOAD => Memory(LXV, Relative);
    Stb () (G, BASE, I) STORE => Memory(STB, Offset);
    Stbx () (G, G, G) STORE => Memory(STB, Register);
    StbPc () (G, I) STORE => Memory(STB, Relative);
    Stbu (G) (G, TIED, I) STORE => Memory(STB, Update);
    Sth () (G, BASE, I) STORE => Memory(STH, Offset);
    Sthx () (G, G, G) STORE => Memory(STH, Register);
    SthPc () (G, I) STORE => Memory(STH, Relative);
    Sthu (G) (G, TIED, I) STORE => Memory(STH, Update);
    Stw () (G, BASE, I) STORE => Memory(STW, Offset);
    Stwx () (G, G, G) STORE => Memory(STW, Register);
    StwPc () (G, I) STORE => Memory(STW, Relative);
    Stwu (G) (G, TIED, I) STORE => Memory(STW, Update);
    Std () (G, BASE, I) STORE => Memory(STD, Offset);
    Stdx () (G, G, G) STORE => Memory(STD, Register);
    StdPc () (G, I) STORE => Memory(STD, Relative);
    Stdu (G) (G, TIED, I) STORE => Memory(STD, Update);
    Stfs () (F, BASE, I) STORE => Memory(STFS, Offset);
    Stfsx () (F, G, G) STORE => Memory(STFS, Register);
    StfsPc () (F, I) STORE => Memory(STFS, Relative);
    Stfsu (G) (F, TIED, I) STORE => Memory(STFS, Update);
    Stfd () (F, BASE, I) STORE => Memory(STFD, Offset);
    Stfdx () (F, G, G) STORE => Memory(STFD, Register);
    StfdPc () (F, I) STORE => Memory(STFD, Relative);
    Stfdu (G) (F, TIED, I) STORE => Memory(STFD, Update);
    Stxv () (V, BASE, I) STORE => Memory(STXV, Offset);
    Stxvx () (V, G, G) STORE => Memory(STXV, Register);
    StxvPc () (V, I) STORE => Memory(STXV, Relative);
    Lhbrx (G) (G, G) LOAD => p8("lhbrx %0, %1, %2", op(31, 790), "dab");
    Lwbrx (G) (G, G) LOAD => p8("lwbrx %0, %1, %2", op(31, 534), "dab");
    Ldbrx (G) (G, G) LOAD => p8("ldbrx %0, %1, %2", op(31, 532), "dab");
    Sthbrx () (G, G, G) STORE => p8("sthbrx %0, %1, %2", op(31, 918), "dab");
    Stwbrx () (G, G, G) STORE => p8("stwbrx %0, %1, %2", op(31, 662), "dab");
    Stdbrx () (G, G, G) STORE => p8("stdbrx %0, %1, %2", op(31, 660), "dab");
    Lvx (V) (G, G) LOAD => p8("lvx %0, %1, %2", op(31, 103), "dab");
    Stvx () (V, G, G) STORE => p8("stvx %0, %1, %2", op(31, 231), "dab");
    Lxvd2x (V) (G, G) LOAD => p8("lxvd2x %0, %1, %2", op(31, 844), "Tab");
    Stxvd2x () (V, G, G) STORE => p8("stxvd2x %0, %1, %2", op(31, 972), "Tab");
    Stdux (G) (G, TIED, G) FENCE => p8("stdux %1, %2, %3", op(31, 181), "-dab");
    Lbarx (G) (G, G) FENCE => p8("lbarx %0, %1, %2", op(31, 52), "dab");
    Lharx (G) (G, G) FENCE => p8("lharx %0, %1, %2", op(31, 116), "dab");
    Lwarx (G) (G, G) FENCE => p8("lwarx %0, %1, %2", op(31, 20), "dab");
    Ldarx (G) (G, G) FENCE => p8("ldarx %0, %1, %2", op(31, 84), "dab");
    Lqarx (G) (G, G) FENCE => p8("lqarx %0, %1, %2", op(31, 276), "dab");
    Stbcx () (G, G, G) FENCE => p8("stbcx. %0, %1, %2", op(31, 694) | 1, "dab");
    Sthcx () (G, G, G) FENCE => p8("sthcx. %0, %1, %2", op(31, 726) | 1, "dab");
    Stwcx () (G, G, G) FENCE => p8("stwcx. %0, %1, %2", op(31, 150) | 1, "dab");
    Stdcx () (G, G, G) FENCE => p8("stdcx. %0, %1, %2", op(31, 214) | 1, "dab");
    Stqcx () (G, G, G) FENCE => p8("stqcx. %0, %1, %2", op(31, 182) | 1, "dab");
    Sync () () FENCE => p8("sync", op(31, 598), "");
    Lwsync () () FENCE => p8("lwsync", op(31, 598) | 1 << 21, "");
    Dcbt () (G) ORDERED => p8("dcbt 0, %0", op(31, 278), "b");
    Dcbtst () (G) ORDERED => p8("dcbtst 0, %0", op(31, 246), "b");

    Li (G) (I) PURE cheap => p8("li %0, %1", op(14, 0), "di");
    Lis (G) (I) PURE cheap => p8("lis %0, %1", op(15, 0), "di");
    Addi (G) (G, I) PURE => p8("addi %0, %1, %2", op(14, 0), "dai");
    Addis (G) (G, I) PURE => p8("addis %0, %1, %2", op(15, 0), "dai");
    Mulli (G) (G, I) PURE => p8("mulli %0, %1, %2", op(7, 0), "dai");
    Subfic (G) (G, I) PURE => p8("subfic %0, %1, %2", op(8, 0), "dai");
    Addic (G) (G, I) PURE => p8("addic %0, %1, %2", op(12, 0), "dai");
    AddicRecord (G) (G, I) PURE variadic => p8("addic. %0, %1, %2", op(13, 0), "dai");
    Ori (G) (G, I) PURE => p8("ori %0, %1, %2", op(24, 0), "adu");
    Oris (G) (G, I) PURE => p8("oris %0, %1, %2", op(25, 0), "adu");
    Xori (G) (G, I) PURE => p8("xori %0, %1, %2", op(26, 0), "adu");
    Xoris (G) (G, I) PURE => p8("xoris %0, %1, %2", op(27, 0), "adu");
    Andi (G) (G, I) PURE variadic => p8("andi. %0, %1, %2", op(28, 0), "adu");
    Andis (G) (G, I) PURE variadic => p8("andis. %0, %1, %2", op(29, 0), "adu");
    Add (G) (G, G) PURE variadic => p8("add? %0, %1, %2", op(31, 266), "dab");
    Subf (G) (G, G) PURE variadic => p8("subf? %0, %1, %2", op(31, 40), "dab");
    Addc (G) (G, G) PURE => p8("addc %0, %1, %2", op(31, 10), "dab");
    Adde (G) (G, G) PURE => p8("adde %0, %1, %2", op(31, 138), "dab");
    Subfc (G) (G, G) PURE => p8("subfc %0, %1, %2", op(31, 8), "dab");
    Subfe (G) (G, G) PURE => p8("subfe %0, %1, %2", op(31, 136), "dab");
    Mullw (G) (G, G) PURE => p8("mullw %0, %1, %2", op(31, 235), "dab");
    Mulld (G) (G, G) PURE variadic => p8("mulld? %0, %1, %2", op(31, 233), "dab");
    Mulhw (G) (G, G) PURE => p8("mulhw %0, %1, %2", op(31, 75), "dab");
    Mulhwu (G) (G, G) PURE => p8("mulhwu %0, %1, %2", op(31, 11), "dab");
    Mulhd (G) (G, G) PURE => p8("mulhd %0, %1, %2", op(31, 73), "dab");
    Mulhdu (G) (G, G) PURE => p8("mulhdu %0, %1, %2", op(31, 9), "dab");
    Divw (G) (G, G) PURE => p8("divw %0, %1, %2", op(31, 491), "dab");
    Divwu (G) (G, G) PURE => p8("divwu %0, %1, %2", op(31, 459), "dab");
    Divd (G) (G, G) PURE => p8("divd %0, %1, %2", op(31, 489), "dab");
    Divdu (G) (G, G) PURE => p8("divdu %0, %1, %2", op(31, 457), "dab");
    Modsw (G) (G, G) PURE => p9("modsw %0, %1, %2", op(31, 779), "dab");
    Moduw (G) (G, G) PURE => p9("moduw %0, %1, %2", op(31, 267), "dab");
    Modsd (G) (G, G) PURE => p9("modsd %0, %1, %2", op(31, 777), "dab");
    Modud (G) (G, G) PURE => p9("modud %0, %1, %2", op(31, 265), "dab");
    Maddld (G) (G, G, G) PURE => p9("maddld %0, %1, %2, %3", vx(51), "dabc");
    Neg (G) (G) PURE variadic => p8("neg? %0, %1", op(31, 104), "da");
    And (G) (G, G) PURE variadic => p8("and? %0, %1, %2", op(31, 28), "adb");
    Andc (G) (G, G) PURE variadic => p8("andc? %0, %1, %2", op(31, 60), "adb");
    Or (G) (G, G) PURE variadic => p8("or? %0, %1, %2", op(31, 444), "adb");
    Orc (G) (G, G) PURE variadic => p8("orc? %0, %1, %2", op(31, 412), "adb");
    Xor (G) (G, G) PURE variadic => p8("xor? %0, %1, %2", op(31, 316), "adb");
    Nand (G) (G, G) PURE variadic => p8("nand? %0, %1, %2", op(31, 476), "adb");
    Nor (G) (G, G) PURE variadic => p8("nor? %0, %1, %2", op(31, 124), "adb");
    Eqv (G) (G, G) PURE variadic => p8("eqv? %0, %1, %2", op(31, 284), "adb");
    Slw (G) (G, G) PURE variadic => p8("slw? %0, %1, %2", op(31, 24), "adb");
    Srw (G) (G, G) PURE variadic => p8("srw? %0, %1, %2", op(31, 536), "adb");
    Sraw (G) (G, G) PURE variadic => p8("sraw? %0, %1, %2", op(31, 792), "adb");
    Sld (G) (G, G) PURE variadic => p8("sld? %0, %1, %2", op(31, 27), "adb");
    Srd (G) (G, G) PURE variadic => p8("srd? %0, %1, %2", op(31, 539), "adb");
    Srad (G) (G, G) PURE variadic => p8("srad? %0, %1, %2", op(31, 794), "adb");
    Mr (G) (G) PURE variadic => p8("mr? %0, %1", op(31, 444), "a=");
    Srawi (G) (G, I) PURE variadic => p8("srawi? %0, %1, %2", op(31, 824), "adb");
    Sradi (G) (G, I) PURE variadic => p8("sradi? %0, %1, %2", op(31, 826), "ads");
    Extswsli (G) (G, I) PURE => p9("extswsli %0, %1, %2", op(31, 890), "ads");
    Extsb (G) (G) PURE variadic => p8("extsb? %0, %1", op(31, 954), "ad");
    Extsh (G) (G) PURE variadic => p8("extsh? %0, %1", op(31, 922), "ad");
    Extsw (G) (G) PURE variadic => p8("extsw? %0, %1", op(31, 986), "ad");
    Cntlzw (G) (G) PURE => p8("cntlzw %0, %1", op(31, 26), "ad");
    Cntlzd (G) (G) PURE => p8("cntlzd %0, %1", op(31, 58), "ad");
    Popcntw (G) (G) PURE => p8("popcntw %0, %1", op(31, 378), "ad");
    Popcntd (G) (G) PURE => p8("popcntd %0, %1", op(31, 506), "ad");
    Cnttzw (G) (G) PURE => p9("cnttzw %0, %1", op(31, 538), "ad");
    Cnttzd (G) (G) PURE => p9("cnttzd %0, %1", op(31, 570), "ad");
    Brw (G) (G) PURE => p10("brw %0, %1", op(31, 155), "ad");
    Brd (G) (G) PURE => p10("brd %0, %1", op(31, 187), "ad");
    Rlwinm (G) (G, I, I, I) PURE variadic => p8("rlwinm? %0, %1, %2, %3, %4", op(21, 0), "adbce");
    Rlwimi (G) (TIED, G, I, I, I) PURE => p8("rlwimi %0, %2, %3, %4, %5", op(20, 0), "a-dbce");
    Rotlw (G) (G, G) PURE => p8("rotlw %0, %1, %2", op(23, 31), "adb");
    Rotld (G) (G, G) PURE => p8("rotld %0, %1, %2", op(30, 8), "adb");
    Rldicl (G) (G, I, I) PURE variadic => p8("rldicl? %0, %1, %2, %3", op(30, 0), "adsm");
    Rldicr (G) (G, I, I) PURE variadic => p8("rldicr? %0, %1, %2, %3", op(30, 2), "adsm");
    Rldic (G) (G, I, I) PURE variadic => p8("rldic? %0, %1, %2, %3", op(30, 4), "adsm");
    Rldimi (G) (TIED, G, I, I) PURE => p8("rldimi %0, %2, %3, %4", op(30, 6), "a-dsm");

    Cmpw (C) (G, G) PURE => p8("cmpw %0, %1, %2", op(31, 0), "fab");
    Cmplw (C) (G, G) PURE => p8("cmplw %0, %1, %2", op(31, 32), "fab");
    Cmpd (C) (G, G) PURE => p8("cmpd %0, %1, %2", op(31, 0) | 1 << 21, "fab");
    Cmpld (C) (G, G) PURE => p8("cmpld %0, %1, %2", op(31, 32) | 1 << 21, "fab");
    Cmpwi (C) (G, I) PURE => p8("cmpwi %0, %1, %2", op(11, 0), "fai");
    Cmplwi (C) (G, I) PURE => p8("cmplwi %0, %1, %2", op(10, 0), "fau");
    Cmpdi (C) (G, I) PURE => p8("cmpdi %0, %1, %2", op(11, 0) | 1 << 21, "fai");
    Cmpldi (C) (G, I) PURE => p8("cmpldi %0, %1, %2", op(10, 0) | 1 << 21, "fau");
    /// Each sets only the "equal" bit of its result, from one bit of each input.
    Crand (C) (C, I, C, I) PURE => p8("crand 4*%0+2, 4*%1+%2, 4*%3+%4", op(19, 257) | 2 << 21, "fgjhk");
    Crandc (C) (C, I, C, I) PURE => p8("crandc 4*%0+2, 4*%1+%2, 4*%3+%4", op(19, 129) | 2 << 21, "fgjhk");
    Crnor (C) (C, I, C, I) PURE => p8("crnor 4*%0+2, 4*%1+%2, 4*%3+%4", op(19, 33) | 2 << 21, "fgjhk");
    Crxor (C) (C, I, C, I) PURE => p8("crxor 4*%0+2, 4*%1+%2, 4*%3+%4", op(19, 193) | 2 << 21, "fgjhk");
    Mcrf (C) (C) PURE => p8("mcrf %0, %1", op(19, 0), "fg");
    Isel (G) (G, G, C, I) PURE => p8("isel %0, %1, %2, 4*%3+%4", op(31, 15), "dabno");
    IselZero (G) (G, C, I) PURE => p8("isel %0, 0, %1, 4*%2+%3", op(31, 15), "dbno");
    Setbc (G) (C, I) PURE => p10("setbc %0, 4*%1+%2", op(31, 384), "dgj");
    Setbcr (G) (C, I) PURE => p10("setbcr %0, 4*%1+%2", op(31, 416), "dgj");
    Setnbc (G) (C, I) PURE => p10("setnbc %0, 4*%1+%2", op(31, 448), "dgj");
    Setnbcr (G) (C, I) PURE => p10("setnbcr %0, 4*%1+%2", op(31, 480), "dgj");
    Mfcr (G) () ORDERED variadic => p8("mfcr %0", op(31, 19), "d");
    Mtcrf () (I, G) ORDERED variadic => p8("mtcrf %0, %1", op(31, 144), "wd");
    Mflr (G) () ORDERED => p8("mflr %0", op(31, 339) | 8 << 16, "d");
    Mtlr () (G) ORDERED => p8("mtlr %0", op(31, 467) | 8 << 16, "d");
    Mtctr () (G) ORDERED => p8("mtctr %0", op(31, 467) | 9 << 16, "d");
    Nop () () PURE => p8("nop", op(24, 0), "");
    Trap () () FENCE => p8("trap", 0x7fe0_0008, "");
    Bctr () () BRANCH => p8("bctr", 0x4e80_0420, "");
    Bctrl () () ORDERED => p8("bctrl", 0x4e80_0421, "");
    Blr () () RETURN variadic => p8("blr", 0x4e80_0020, "");

    /// From here on, a row for doubles is followed by its twin for singles where the two differ.
    Fadd (F) (F, F) PURE => p8("fadd %0, %1, %2", op(63, 21), "dab");
    Fadds (F) (F, F) PURE => p8("fadds %0, %1, %2", op(59, 21), "dab");
    Fsub (F) (F, F) PURE => p8("fsub %0, %1, %2", op(63, 20), "dab");
    Fsubs (F) (F, F) PURE => p8("fsubs %0, %1, %2", op(59, 20), "dab");
    Fmul (F) (F, F) PURE => p8("fmul %0, %1, %2", op(63, 25), "dac");
    Fmuls (F) (F, F) PURE => p8("fmuls %0, %1, %2", op(59, 25), "dac");
    Fdiv (F) (F, F) PURE => p8("fdiv %0, %1, %2", op(63, 18), "dab");
    Fdivs (F) (F, F) PURE => p8("fdivs %0, %1, %2", op(59, 18), "dab");
    Fsqrt (F) (F) PURE => p8("fsqrt %0, %1", op(63, 22), "db");
    Fsqrts (F) (F) PURE => p8("fsqrts %0, %1", op(59, 22), "db");
    Fmadd (F) (F, F, F) PURE => p8("fmadd %0, %1, %2, %3", op(63, 29), "dacb");
    Fmadds (F) (F, F, F) PURE => p8("fmadds %0, %1, %2, %3", op(59, 29), "dacb");
    Fmsub (F) (F, F, F) PURE => p8("fmsub %0, %1, %2, %3", op(63, 28), "dacb");
    Fmsubs (F) (F, F, F) PURE => p8("fmsubs %0, %1, %2, %3", op(59, 28), "dacb");
    Fnmadd (F) (F, F, F) PURE => p8("fnmadd %0, %1, %2, %3", op(63, 31), "dacb");
    Fnmadds (F) (F, F, F) PURE => p8("fnmadds %0, %1, %2, %3", op(59, 31), "dacb");
    Fnmsub (F) (F, F, F) PURE => p8("fnmsub %0, %1, %2, %3", op(63, 30), "dacb");
    Fnmsubs (F) (F, F, F) PURE => p8("fnmsubs %0, %1, %2, %3", op(59, 30), "dacb");
    Fcfid (F) (F) PURE => p8("fcfid %0, %1", op(63, 846), "db");
    Fcfids (F) (F) PURE => p8("fcfids %0, %1", op(59, 846), "db");
    Fcfidu (F) (F) PURE => p8("fcfidu %0, %1", op(63, 974), "db");
    Fcfidus (F) (F) PURE => p8("fcfidus %0, %1", op(59, 974), "db");
    Fmr (F) (F) PURE => p8("fmr %0, %1", op(63, 72), "db");
    Fneg (F) (F) PURE => p8("fneg %0, %1", op(63, 40), "db");
    Fabs (F) (F) PURE => p8("fabs %0, %1", op(63, 264), "db");
    Frsp (F) (F) PURE => p8("frsp %0, %1", op(63, 12), "db");
    Frim (F) (F) PURE => p8("frim %0, %1", op(63, 488), "db");
    Frip (F) (F) PURE => p8("frip %0, %1", op(63, 456), "db");
    Friz (F) (F) PURE => p8("friz %0, %1", op(63, 424), "db");
    Frin (F) (F) PURE => p8("frin %0, %1", op(63, 392), "db");
    Fctiwz (F) (F) PURE => p8("fctiwz %0, %1", op(63, 15), "db");
    Fctiwuz (F) (F) PURE => p8("fctiwuz %0, %1", op(63, 143), "db");
    Fctidz (F) (F) PURE => p8("fctidz %0, %1", op(63, 815), "db");
    Fctiduz (F) (F) PURE => p8("fctiduz %0, %1", op(63, 943), "db");
    Fcpsgn (F) (F, F) PURE => p8("fcpsgn %0, %1, %2", op(63, 8), "dab");
    Fcmpu (C) (F, F) PURE => p8("fcmpu %0, %1, %2", op(63, 0), "fab");
    Mtfprd (F) (G) PURE => p8("mtvsrd %0, %1", op(31, 179), "Ta");
    Mtfprwa (F) (G) PURE => p8("mtvsrwa %0, %1", op(31, 211), "Ta");
    Mtfprwz (F) (G) PURE => p8("mtvsrwz %0, %1", op(31, 243), "Ta");
    Mffprd (G) (F) PURE => p8("mfvsrd %0, %1", op(31, 51), "aT");
    Mffprwz (G) (F) PURE => p8("mfvsrwz %0, %1", op(31, 115), "aT");
    ZeroFloat (F) () PURE cheap => p8("xxlxor %0, %0, %0", xx3(154), "Z");
    Xscvdpspn (V) (F) PURE => p8("xscvdpspn %0, %1", xx2(267), "TB");
    Xscvspdpn (F) (V) PURE => p8("xscvspdpn %0, %1", xx2(331), "TB");
    JoinDoubles (V) (F, F) PURE => p8("xxmrghd %0, %1, %2", xx3(10), "TAB");
    TakeDouble (F) (V, I) PURE => p8("xxpermdi %0, %1, %1, %2", xx3(10), "T+x");
    Xsaddqp (V) (V, V) PURE => p9("xsaddqp %0, %1, %2", op(63, 4), "dab");
    Xssubqp (V) (V, V) PURE => p9("xssubqp %0, %1, %2", op(63, 516), "dab");
    Xsmulqp (V) (V, V) PURE => p9("xsmulqp %0, %1, %2", op(63, 36), "dab");
    Xsdivqp (V) (V, V) PURE => p9("xsdivqp %0, %1, %2", op(63, 548), "dab");
    Xsabsqp (V) (V) PURE => p9("xsabsqp %0, %1", op(63, 804), "db");
    Xsnegqp (V) (V) PURE => p9("xsnegqp %0, %1", op(63, 804) | 16 << 16, "db");
    Xssqrtqp (V) (V) PURE => p9("xssqrtqp %0, %1", op(63, 804) | 27 << 16, "db");
    Xscmpuqp (C) (V, V) PURE => p9("xscmpuqp %0, %1, %2", op(63, 644), "fab");

    Mtvsrd (V) (G) PURE => p8("mtvsrd %0, %1", op(31, 179), "Ta");
    Mtvsrdd (V) (G, G) PURE => p9("mtvsrdd %0, %1, %2", op(31, 435), "Tab");
    Mtvsrws (V) (G) PURE => p9("mtvsrws %0, %1", op(31, 403), "Ta");
    Mfvsrd (G) (V) PURE => p8("mfvsrd %0, %1", op(31, 51), "aT");
    Mfvsrld (G) (V) PURE => p9("mfvsrld %0, %1", op(31, 307), "aT");
    Vand (V) (V, V) PURE => p8("vand %0, %1, %2", vx(1028), "dab");
    Vandc (V) (V, V) PURE => p8("vandc %0, %1, %2", vx(1092), "dab");
    Vor (V) (V, V) PURE => p8("vor %0, %1, %2", vx(1156), "dab");
    Vxor (V) (V, V) PURE => p8("vxor %0, %1, %2", vx(1220), "dab");
    Vnor (V) (V, V) PURE => p8("vnor %0, %1, %2", vx(1284), "dab");
    Vaddubm (V) (V, V) PURE => p8("vaddubm %0, %1, %2", vx(0), "dab");
    Vadduhm (V) (V, V) PURE => p8("vadduhm %0, %1, %2", vx(64), "dab");
    Vadduwm (V) (V, V) PURE => p8("vadduwm %0, %1, %2", vx(128), "dab");
    Vaddudm (V) (V, V) PURE => p8("vaddudm %0, %1, %2", vx(192), "dab");
    Vsububm (V) (V, V) PURE => p8("vsububm %0, %1, %2", vx(1024), "dab");
    Vsubuhm (V) (V, V) PURE => p8("vsubuhm %0, %1, %2", vx(1088), "dab");
    Vsubuwm (V) (V, V) PURE => p8("vsubuwm %0, %1, %2", vx(1152), "dab");
    Vsubudm (V) (V, V) PURE => p8("vsubudm %0, %1, %2", vx(1216), "dab");
    Vrlb (V) (V, V) PURE => p8("vrlb %0, %1, %2", vx(4), "dab");
    Vrlh (V) (V, V) PURE => p8("vrlh %0, %1, %2", vx(68), "dab");
    Vrlw (V) (V, V) PURE => p8("vrlw %0, %1, %2", vx(132), "dab");
    Vrld (V) (V, V) PURE => p8("vrld %0, %1, %2", vx(196), "dab");
    Vslb (V) (V, V) PURE => p8("vslb %0, %1, %2", vx(260), "dab");
    Vslh (V) (V, V) PURE => p8("vslh %0, %1, %2", vx(324), "dab");
    Vslw (V) (V, V) PURE => p8("vslw %0, %1, %2", vx(388), "dab");
    Vsld (V) (V, V) PURE => p8("vsld %0, %1, %2", vx(1476), "dab");
    Vsrb (V) (V, V) PURE => p8("vsrb %0, %1, %2", vx(516), "dab");
    Vsrh (V) (V, V) PURE => p8("vsrh %0, %1, %2", vx(580), "dab");
    Vsrw (V) (V, V) PURE => p8("vsrw %0, %1, %2", vx(644), "dab");
    Vsrd (V) (V, V) PURE => p8("vsrd %0, %1, %2", vx(1732), "dab");
    Vsrab (V) (V, V) PURE => p8("vsrab %0, %1, %2", vx(772), "dab");
    Vsrah (V) (V, V) PURE => p8("vsrah %0, %1, %2", vx(836), "dab");
    Vsraw (V) (V, V) PURE => p8("vsraw %0, %1, %2", vx(900), "dab");
    Vsrad (V) (V, V) PURE => p8("vsrad %0, %1, %2", vx(964), "dab");
    Vmaxub (V) (V, V) PURE => p8("vmaxub %0, %1, %2", vx(2), "dab");
    Vmaxuh (V) (V, V) PURE => p8("vmaxuh %0, %1, %2", vx(66), "dab");
    Vmaxuw (V) (V, V) PURE => p8("vmaxuw %0, %1, %2", vx(130), "dab");
    Vmaxud (V) (V, V) PURE => p8("vmaxud %0, %1, %2", vx(194), "dab");
    Vmaxsb (V) (V, V) PURE => p8("vmaxsb %0, %1, %2", vx(258), "dab");
    Vmaxsh (V) (V, V) PURE => p8("vmaxsh %0, %1, %2", vx(322), "dab");
    Vmaxsw (V) (V, V) PURE => p8("vmaxsw %0, %1, %2", vx(386), "dab");
    Vmaxsd (V) (V, V) PURE => p8("vmaxsd %0, %1, %2", vx(450), "dab");
    Vminub (V) (V, V) PURE => p8("vminub %0, %1, %2", vx(514), "dab");
    Vminuh (V) (V, V) PURE => p8("vminuh %0, %1, %2", vx(578), "dab");
    Vminuw (V) (V, V) PURE => p8("vminuw %0, %1, %2", vx(642), "dab");
    Vminud (V) (V, V) PURE => p8("vminud %0, %1, %2", vx(706), "dab");
    Vminsb (V) (V, V) PURE => p8("vminsb %0, %1, %2", vx(770), "dab");
    Vminsh (V) (V, V) PURE => p8("vminsh %0, %1, %2", vx(834), "dab");
    Vminsw (V) (V, V) PURE => p8("vminsw %0, %1, %2", vx(898), "dab");
    Vminsd (V) (V, V) PURE => p8("vminsd %0, %1, %2", vx(962), "dab");
    Vcmpequb (V) (V, V) PURE => p8("vcmpequb %0, %1, %2", vx(6), "dab");
    Vcmpequh (V) (V, V) PURE => p8("vcmpequh %0, %1, %2", vx(70), "dab");
    Vcmpequw (V) (V, V) PURE => p8("vcmpequw %0, %1, %2", vx(134), "dab");
    Vcmpequd (V) (V, V) PURE => p8("vcmpequd %0, %1, %2", vx(199), "dab");
    Vcmpgtub (V) (V, V) PURE => p8("vcmpgtub %0, %1, %2", vx(518), "dab");
    Vcmpgtuh (V) (V, V) PURE => p8("vcmpgtuh %0, %1, %2", vx(582), "dab");
    Vcmpgtuw (V) (V, V) PURE => p8("vcmpgtuw %0, %1, %2", vx(646), "dab");
    Vcmpgtud (V) (V, V) PURE => p8("vcmpgtud %0, %1, %2", vx(711), "dab");
    Vcmpgtsb (V) (V, V) PURE => p8("vcmpgtsb %0, %1, %2", vx(774), "dab");
    Vcmpgtsh (V) (V, V) PURE => p8("vcmpgtsh %0, %1, %2", vx(838), "dab");
    Vcmpgtsw (V) (V, V) PURE => p8("vcmpgtsw %0, %1, %2", vx(902), "dab");
    Vcmpgtsd (V) (V, V) PURE => p8("vcmpgtsd %0, %1, %2", vx(967), "dab");
    Vclzb (V) (V) PURE => p8("vclzb %0, %1", vx(1794), "db");
    Vclzh (V) (V) PURE => p8("vclzh %0, %1", vx(1858), "db");
    Vclzw (V) (V) PURE => p8("vclzw %0, %1", vx(1922), "db");
    Vclzd (V) (V) PURE => p8("vclzd %0, %1", vx(1986), "db");
    Vpopcntb (V) (V) PURE => p8("vpopcntb %0, %1", vx(1795), "db");
    Vpopcnth (V) (V) PURE => p8("vpopcnth %0, %1", vx(1859), "db");
    Vpopcntw (V) (V) PURE => p8("vpopcntw %0, %1", vx(1923), "db");
    Vpopcntd (V) (V) PURE => p8("vpopcntd %0, %1", vx(1987), "db");
    Vaddubs (V) (V, V) PURE => p8("vaddubs %0, %1, %2", vx(512), "dab");
    Vadduhs (V) (V, V) PURE => p8("vadduhs %0, %1, %2", vx(576), "dab");
    Vadduws (V) (V, V) PURE => p8("vadduws %0, %1, %2", vx(640), "dab");
    Vaddsbs (V) (V, V) PURE => p8("vaddsbs %0, %1, %2", vx(768), "dab");
    Vaddshs (V) (V, V) PURE => p8("vaddshs %0, %1, %2", vx(832), "dab");
    Vaddsws (V) (V, V) PURE => p8("vaddsws %0, %1, %2", vx(896), "dab");
    Vsububs (V) (V, V) PURE => p8("vsububs %0, %1, %2", vx(1536), "dab");
    Vsubuhs (V) (V, V) PURE => p8("vsubuhs %0, %1, %2", vx(1600), "dab");
    Vsubuws (V) (V, V) PURE => p8("vsubuws %0, %1, %2", vx(1664), "dab");
    Vsubsbs (V) (V, V) PURE => p8("vsubsbs %0, %1, %2", vx(1792), "dab");
    Vsubshs (V) (V, V) PURE => p8("vsubshs %0, %1, %2", vx(1856), "dab");
    Vsubsws (V) (V, V) PURE => p8("vsubsws %0, %1, %2", vx(1920), "dab");
    Vmrglb (V) (V, V) PURE => p8("vmrglb %0, %1, %2", vx(268), "dab");
    Vmrglh (V) (V, V) PURE => p8("vmrglh %0, %1, %2", vx(332), "dab");
    Vmrglw (V) (V, V) PURE => p8("vmrglw %0, %1, %2", vx(396), "dab");
    Vmrghb (V) (V, V) PURE => p8("vmrghb %0, %1, %2", vx(12), "dab");
    Vmrghh (V) (V, V) PURE => p8("vmrghh %0, %1, %2", vx(76), "dab");
    Vmrghw (V) (V, V) PURE => p8("vmrghw %0, %1, %2", vx(140), "dab");
    Vpkuhum (V) (V, V) PURE => p8("vpkuhum %0, %1, %2", vx(14), "dab");
    Vpkuwum (V) (V, V) PURE => p8("vpkuwum %0, %1, %2", vx(78), "dab");
    Vpkudum (V) (V, V) PURE => p8("vpkudum %0, %1, %2", vx(1102), "dab");
    Vspltb (V) (V, I) PURE => p8("vspltb %0, %1, %2", vx(524), "dbj");
    Vsplth (V) (V, I) PURE => p8("vsplth %0, %1, %2", vx(588), "dbj");
    Vspltw (V) (V, I) PURE => p8("vspltw %0, %1, %2", vx(652), "dbj");
    Vspltisb (V) (I) PURE cheap => p8("vspltisb %0, %1", vx(780), "dq");
    Vspltish (V) (I) PURE cheap => p8("vspltish %0, %1", vx(844), "dq");
    Vspltisw (V) (I) PURE cheap => p8("vspltisw %0, %1", vx(908), "dq");
    Xxspltib (V) (I) PURE cheap => p9("xxspltib %0, %1", op(60, 360), "Ty");
    Vmladduhm (V) (V, V, V) PURE => p8("vmladduhm %0, %1, %2, %3", vx(34), "dabc");
    Vmuluwm (V) (V, V) PURE => p8("vmuluwm %0, %1, %2", vx(137), "dab");
    Vmulld (V) (V, V) PURE => p10("vmulld %0, %1, %2", vx(457), "dab");
    Vperm (V) (V, V, V) PURE => p8("vperm %0, %1, %2, %3", vx(43), "dabc");
    Vsel (V) (V, V, V) PURE => p8("vsel %0, %1, %2, %3", vx(42), "dabc");
    Vsldoi (V) (V, V, I) PURE => p8("vsldoi %0, %1, %2, %3", vx(44), "dabo");
    Xxpermdi (V) (V, V, I) PURE => p8("xxpermdi %0, %1, %2, %3", xx3(10), "TABx");
    Xvaddsp (V) (V, V) PURE => p8("xvaddsp %0, %1, %2", xx3(64), "TAB");
    Xvadddp (V) (V, V) PURE => p8("xvadddp %0, %1, %2", xx3(96), "TAB");
    Xvsubsp (V) (V, V) PURE => p8("xvsubsp %0, %1, %2", xx3(72), "TAB");
    Xvsubdp (V) (V, V) PURE => p8("xvsubdp %0, %1, %2", xx3(104), "TAB");
    Xvmulsp (V) (V, V) PURE => p8("xvmulsp %0, %1, %2", xx3(80), "TAB");
    Xvmuldp (V) (V, V) PURE => p8("xvmuldp %0, %1, %2", xx3(112), "TAB");
    Xvdivsp (V) (V, V) PURE => p8("xvdivsp %0, %1, %2", xx3(88), "TAB");
    Xvdivdp (V) (V, V) PURE => p8("xvdivdp %0, %1, %2", xx3(120), "TAB");
    Xvcmpeqsp (V) (V, V) PURE => p8("xvcmpeqsp %0, %1, %2", xx3(67), "TAB");
    Xvcmpeqdp (V) (V, V) PURE => p8("xvcmpeqdp %0, %1, %2", xx3(99), "TAB");
    Xvcmpgtsp (V) (V, V) PURE => p8("xvcmpgtsp %0, %1, %2", xx3(75), "TAB");
    Xvcmpgtdp (V) (V, V) PURE => p8("xvcmpgtdp %0, %1, %2", xx3(107), "TAB");
    Xvcmpgesp (V) (V, V) PURE => p8("xvcmpgesp %0, %1, %2", xx3(83), "TAB");
    Xvcmpgedp (V) (V, V) PURE => p8("xvcmpgedp %0, %1, %2", xx3(115), "TAB");
    Xvmaddasp (V) (TIED, V, V) PURE => p8("xvmaddasp %0, %2, %3", xx3(65), "T-AB");
    Xvmaddadp (V) (TIED, V, V) PURE => p8("xvmaddadp %0, %2, %3", xx3(97), "T-AB");
    Xvnegsp (V) (V) PURE => p8("xvnegsp %0, %1", xx2(441), "TB");
    Xvnegdp (V) (V) PURE => p8("xvnegdp %0, %1", xx2(505), "TB");
    Xvabssp (V) (V) PURE => p8("xvabssp %0, %1", xx2(409), "TB");
    Xvabsdp (V) (V) PURE => p8("xvabsdp %0, %1", xx2(473), "TB");
    Xvsqrtsp (V) (V) PURE => p8("xvsqrtsp %0, %1", xx2(139), "TB");
    Xvsqrtdp (V) (V) PURE => p8("xvsqrtdp %0, %1", xx2(203), "TB");
    Xvcvspsxws (V) (V) PURE => p8("xvcvspsxws %0, %1", xx2(152), "TB");
    Xvcvdpsxds (V) (V) PURE => p8("xvcvdpsxds %0, %1", xx2(472), "TB");
    Xvcvspuxws (V) (V) PURE => p8("xvcvspuxws %0, %1", xx2(136), "TB");
    Xvcvdpuxds (V) (V) PURE => p8("xvcvdpuxds %0, %1", xx2(456), "TB");
    Xvcvsxwsp (V) (V) PURE => p8("xvcvsxwsp %0, %1", xx2(184), "TB");
    Xvcvsxddp (V) (V) PURE => p8("xvcvsxddp %0, %1", xx2(504), "TB");
    Xvcvuxwsp (V) (V) PURE => p8("xvcvuxwsp %0, %1", xx2(168), "TB");
    Xvcvuxddp (V) (V) PURE => p8("xvcvuxddp %0, %1", xx2(488), "TB");

    /// A number that takes at most two instructions.
    ShortConstant (G) (I) PURE cheap => Pseudo;
    /// A number that takes more.
    LongConstant (G) (I) PURE => Pseudo;
    /// A stack slot's address.
    SlotAddress (G) (I) PURE cheap => Pseudo;
    /// The stack pointer plus a number.
    StackAddress (G) (I) ORDERED => Pseudo;
    /// The address above the outgoing arguments.
    DynamicBottom (G) () ORDERED => Pseudo;
    /// The address of a symbol in this module's executable or library, or of a literal.
    Address (G) (I) PURE cheap => Pseudo;
    /// The address of the jump table with this number.
    TableAddress (G) (I) PURE cheap => Pseudo;
    /// The TOC pointer plus the high half of the offset of such an address, for an access to complete.
    TocHigh (G) (I) PURE cheap => Pseudo;
    /// Any symbol's address, from the global offset table.
    GotEntry (G) (I) PURE cheap => Pseudo;
    /// The address of a thread-local variable whose offset the static linker knows.
    LocalExec (G) (I) PURE cheap => Pseudo;
    /// The address of one whose offset is in the global offset table.
    InitialExec (G) (I) PURE cheap => Pseudo;
    /// The address of any, from the dynamic linker.
    GeneralDynamic (G) (I) CALL => Pseudo;
    /// A literal, loaded relative to the program counter.
    FloatLiteral (F) (I) PURE cheap => Pseudo;
    VectorLiteral (V) (I) PURE cheap => Pseudo;
    /// `low, high`, from the low and the high word of each of two numbers.
    AddPair (EARLY, G) (G, G, G, G) PURE => Pseudo;
    SubPair (EARLY, G) (G, G, G, G) PURE => Pseudo;
    /// 1 if the input is not zero, else 0.
    IsNonZero (G) (G) PURE => Pseudo;
    SwapWord (EARLY) (G) PURE => Pseudo;
    SwapDouble (EARLY) (G) PURE => Pseudo;
    /// The first of two values if the test of the condition holds, else the second.
    SelectFloat (F) (F, F, C, I) PURE => Pseudo;
    SelectVector (V) (V, V, C, I) PURE => Pseudo;
    /// `old`, from the address, the operand, the size and the operation. It overwrites `cr0`.
    AtomicRmw (EARLY, C) (G, G, I, I) FENCE => Pseudo;
    /// `old` and whether it was stored over, from the address, the expected and the new value, and the size.
    CmpXchg (EARLY, C) (G, G, G, I) FENCE => Pseudo;
    /// The same with a low and a high word for each value.
    CmpXchgPair (EARLY, EARLY, C) (G, G, G, G, G) FENCE => Pseudo;
    LoadPair (EARLY, EARLY) (G) FENCE => Pseudo;
    Call () (I) CALL variadic => Pseudo;
    CallReg () (G) CALL variadic => Pseudo;
    TailCall () (I) TAIL_CALL variadic => Pseudo;
    TailCallReg () (G) TAIL_CALL variadic => Pseudo;
    SetJump (G) (G) CALL => Pseudo;
    LongJump () (G) CALL => Pseudo;
    /// Takes the first edge if the test of the condition holds.
    BranchIf () (C, I) BRANCH => Pseudo;
    /// Counts down, and takes the first edge unless the counter is then zero.
    BranchCounting () () BRANCH => Pseudo;
    /// Jumps to an address.
    JumpReg () (G) BRANCH => Pseudo;
    /// Tells unwinders that the frame has reached a `frame::Stage`.
    Unwind () (I) ORDERED => Pseudo;
}
