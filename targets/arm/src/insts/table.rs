//! The instruction table. One row serves A32 and Thumb-2.
//!
//! A data-processing instruction sets the flags if it has a second result, which is of that class.
//! An instruction that takes a list of registers has their mask as an immediate, and the registers
//! themselves as further operands.

use defuse_mir::OperandDesc;
use defuse_target::effects::{BRANCH, CALL, FENCE, LOAD, ORDERED, PURE, RETURN, STORE, TAIL_CALL, TRAPS};

use super::Form::{Data, Extend, Load, Pseudo, Special, Store};
use super::Indexing::{Offset, Post, Pre, Register};
use super::Source::{Imm, Reg, RegByReg};
use super::Width::{Byte, Half, SignedByte, SignedHalf, Word};
use super::{Alu, Form};
use crate::regs::{DPR, FLAGS, FLOAT_FLAGS, GPR, QPR, SPR};

const G: OperandDesc = OperandDesc::Reg(GPR);
const EARLY: OperandDesc = OperandDesc::EarlyClobber(GPR);
const BASE: OperandDesc = OperandDesc::Base(GPR);
const S: OperandDesc = OperandDesc::Reg(SPR);
const D: OperandDesc = OperandDesc::Reg(DPR);
const Q: OperandDesc = OperandDesc::Reg(QPR);
const F: OperandDesc = OperandDesc::Reg(FLAGS);
const FF: OperandDesc = OperandDesc::Reg(FLOAT_FLAGS);
const I: OperandDesc = OperandDesc::Imm;
const T0: OperandDesc = OperandDesc::Tied(0);
const T1: OperandDesc = OperandDesc::Tied(1);

const fn core(syntax: &'static str, a32: &'static str, t32: &'static str) -> Form {
    Form::Core { syntax, a32, t32 }
}

const fn short(syntax: &'static str, a32: &'static str, t32: &'static str, narrow: u16) -> Form {
    Form::Short { syntax, a32, t32, narrow }
}

const fn float(syntax: &'static str, bits: u32, fields: &'static str) -> Form {
    Form::Float { syntax, bits, fields }
}

const fn neon(syntax: &'static str, bits: u32, fields: &'static str) -> Form {
    Form::Neon { syntax, bits, fields }
}

defuse_target::instructions! {
    pub(crate) enum Opcode: Form;

    AndImm   (G) (G, I)        PURE variadic => Data(Alu::And, Imm);
    AndReg   (G) (G, G, I)     PURE variadic => Data(Alu::And, Reg);
    AndByReg (G) (G, G, G, I)  PURE variadic => Data(Alu::And, RegByReg);
    EorImm   (G) (G, I)        PURE variadic => Data(Alu::Eor, Imm);
    EorReg   (G) (G, G, I)     PURE variadic => Data(Alu::Eor, Reg);
    EorByReg (G) (G, G, G, I)  PURE variadic => Data(Alu::Eor, RegByReg);
    OrrImm   (G) (G, I)        PURE variadic => Data(Alu::Orr, Imm);
    OrrReg   (G) (G, G, I)     PURE variadic => Data(Alu::Orr, Reg);
    OrrByReg (G) (G, G, G, I)  PURE variadic => Data(Alu::Orr, RegByReg);
    BicImm   (G) (G, I)        PURE variadic => Data(Alu::Bic, Imm);
    BicReg   (G) (G, G, I)     PURE variadic => Data(Alu::Bic, Reg);
    BicByReg (G) (G, G, G, I)  PURE variadic => Data(Alu::Bic, RegByReg);
    OrnImm   (G) (G, I)        PURE variadic => Data(Alu::Orn, Imm);
    OrnReg   (G) (G, G, I)     PURE variadic => Data(Alu::Orn, Reg);
    /// In Thumb-2, this and `SubImm` also take any 12-bit constant if they do not set the flags.
    AddImm   (G) (G, I)        PURE variadic => Data(Alu::Add, Imm);
    AddReg   (G) (G, G, I)     PURE variadic => Data(Alu::Add, Reg);
    AddByReg (G) (G, G, G, I)  PURE variadic => Data(Alu::Add, RegByReg);
    SubImm   (G) (G, I)        PURE variadic => Data(Alu::Sub, Imm);
    SubReg   (G) (G, G, I)     PURE variadic => Data(Alu::Sub, Reg);
    SubByReg (G) (G, G, G, I)  PURE variadic => Data(Alu::Sub, RegByReg);
    RsbImm   (G) (G, I)        PURE variadic => Data(Alu::Rsb, Imm);
    RsbReg   (G) (G, G, I)     PURE variadic => Data(Alu::Rsb, Reg);
    RsbByReg (G) (G, G, G, I)  PURE variadic => Data(Alu::Rsb, RegByReg);
    AdcImm   (G) (G, I, F)     PURE variadic => Data(Alu::Adc, Imm);
    AdcReg   (G) (G, G, I, F)  PURE variadic => Data(Alu::Adc, Reg);
    SbcImm   (G) (G, I, F)     PURE variadic => Data(Alu::Sbc, Imm);
    SbcReg   (G) (G, G, I, F)  PURE variadic => Data(Alu::Sbc, Reg);
    /// Any constant that one `mov`, `mvn` or `movw` makes.
    MovImm   (G) (I)           PURE cheap    => Data(Alu::Mov, Imm);
    MovReg   (G) (G, I)        PURE variadic => Data(Alu::Mov, Reg);
    MovByReg (G) (G, G, I)     PURE variadic => Data(Alu::Mov, RegByReg);
    MvnReg   (G) (G, I)        PURE variadic => Data(Alu::Mvn, Reg);
    CmpImm   (F) (G, I)        PURE => Data(Alu::Cmp, Imm);
    CmpReg   (F) (G, G, I)     PURE => Data(Alu::Cmp, Reg);
    CmnImm   (F) (G, I)        PURE => Data(Alu::Cmn, Imm);
    CmnReg   (F) (G, G, I)     PURE => Data(Alu::Cmn, Reg);
    TstImm   (F) (G, I)        PURE => Data(Alu::Tst, Imm);
    TstReg   (F) (G, G, I)     PURE => Data(Alu::Tst, Reg);
    TstByReg (F) (G, G, G, I)  PURE => Data(Alu::Tst, RegByReg);
    TeqImm   (F) (G, I)        PURE => Data(Alu::Teq, Imm);
    TeqReg   (F) (G, G, I)     PURE => Data(Alu::Teq, Reg);
    Movw     (G) (I)           PURE => Special;
    Movt     (G) (T0, I)       PURE => Special;

    Mul    (G) (G, G)            PURE  => core("mul? %0, %1, %2",          "e00u0w9v", "fb0vfu0w");
    Mla    (G) (G, G, G)         PURE  => core("mla? %0, %1, %2, %3",      "e02uxw9v", "fb0vxu0w");
    Mls    (G) (G, G, G)         PURE  => core("mls? %0, %1, %2, %3",      "e06uxw9v", "fb0vxu1w");
    Umull  (G, G) (G, G)         PURE  => core("umull? %0, %1, %2, %3",    "e08vux9w", "fbawuv0x");
    Smull  (G, G) (G, G)         PURE  => core("smull? %0, %1, %2, %3",    "e0cvux9w", "fb8wuv0x");
    Umlal  (G, G) (G, G, T0, T1) PURE  => core("umlal? %0, %1, %2, %3",    "e0avux9w", "fbewuv0x");
    Smlal  (G, G) (G, G, T0, T1) PURE  => core("smlal? %0, %1, %2, %3",    "e0evux9w", "fbcwuv0x");
    Smmul  (G) (G, G)            PURE  => core("smmul? %0, %1, %2",        "e75ufw1v", "fb5vfu0w");
    Smmla  (G) (G, G, G)         PURE  => core("smmla? %0, %1, %2, %3",    "e75uxw1v", "fb5vxu0w");
    Smulbb (G) (G, G)            PURE  => core("smulbb? %0, %1, %2",       "e16u0w8v", "fb1vfu0w");
    Smlabb (G) (G, G, G)         PURE  => core("smlabb? %0, %1, %2, %3",   "e10uxw8v", "fb1vxu0w");
    Sdiv   (G) (G, G)            TRAPS => core("sdiv? %0, %1, %2",         "e71ufw1v", "fb9vfufw");
    Udiv   (G) (G, G)            TRAPS => core("udiv? %0, %1, %2",         "e73ufw1v", "fbbvfufw");
    Qadd   (G) (G, G)            PURE  => core("qadd? %0, %1, %2",         "e10wu05v", "fa8wfu8v");
    Qsub   (G) (G, G)            PURE  => core("qsub? %0, %1, %2",         "e12wu05v", "fa8wfuav");
    Clz    (G) (G)               PURE  => core("clz? %0, %1",              "e16fuf1v", "fabvfu8v");
    Rbit   (G) (G)               PURE  => core("rbit? %0, %1",             "e6ffuf3v", "fa9vfuav");
    Rev    (G) (G)               PURE  => short("rev? %0, %1",             "e6bfuf3v", "fa9vfu8v", 0xba00);
    Rev16  (G) (G)               PURE  => short("rev16? %0, %1",           "e6bfufbv", "fa9vfu9v", 0xba40);
    Revsh  (G) (G)               PURE  => short("revsh? %0, %1",           "e6ffufbv", "fa9vfubv", 0xbac0);

    Sxtb  (G) (G, I)    PURE => Extend("sxtb",  0xe6a0_0070, 0xfa40_f080, 0xb240);
    Sxth  (G) (G, I)    PURE => Extend("sxth",  0xe6b0_0070, 0xfa00_f080, 0xb200);
    Uxtb  (G) (G, I)    PURE => Extend("uxtb",  0xe6e0_0070, 0xfa50_f080, 0xb2c0);
    Uxth  (G) (G, I)    PURE => Extend("uxth",  0xe6f0_0070, 0xfa10_f080, 0xb280);
    Sxtab (G) (G, G, I) PURE => Extend("sxtab", 0xe6a0_0070, 0xfa40_f080, 0);
    Sxtah (G) (G, G, I) PURE => Extend("sxtah", 0xe6b0_0070, 0xfa00_f080, 0);
    Uxtab (G) (G, G, I) PURE => Extend("uxtab", 0xe6e0_0070, 0xfa50_f080, 0);
    Uxtah (G) (G, G, I) PURE => Extend("uxtah", 0xe6f0_0070, 0xfa10_f080, 0);
    /// The bit-field instructions end with the field's lowest bit and its width.
    Ubfx  (G) (G, I, I)     PURE => Special;
    Sbfx  (G) (G, I, I)     PURE => Special;
    Bfi   (G) (T0, G, I, I) PURE => Special;
    Bfc   (G) (T0, I, I)    PURE => Special;
    /// Clamps to a signed or unsigned number of so many bits.
    Ssat  (G) (G, I)        PURE => Special;
    Usat  (G) (G, I)        PURE => Special;

    Ldr       (G) (BASE, I)   LOAD => Load(Word, Offset);
    LdrReg    (G) (G, G, I)   LOAD => Load(Word, Register);
    LdrPre    (G, G) (T1, I)  LOAD => Load(Word, Pre);
    LdrPost   (G, G) (T1, I)  LOAD => Load(Word, Post);
    Ldrb      (G) (BASE, I)   LOAD => Load(Byte, Offset);
    LdrbReg   (G) (G, G, I)   LOAD => Load(Byte, Register);
    LdrbPre   (G, G) (T1, I)  LOAD => Load(Byte, Pre);
    LdrbPost  (G, G) (T1, I)  LOAD => Load(Byte, Post);
    Ldrh      (G) (BASE, I)   LOAD => Load(Half, Offset);
    LdrhReg   (G) (G, G, I)   LOAD => Load(Half, Register);
    LdrhPre   (G, G) (T1, I)  LOAD => Load(Half, Pre);
    LdrhPost  (G, G) (T1, I)  LOAD => Load(Half, Post);
    Ldrsb     (G) (BASE, I)   LOAD => Load(SignedByte, Offset);
    LdrsbReg  (G) (G, G, I)   LOAD => Load(SignedByte, Register);
    LdrsbPre  (G, G) (T1, I)  LOAD => Load(SignedByte, Pre);
    LdrsbPost (G, G) (T1, I)  LOAD => Load(SignedByte, Post);
    Ldrsh     (G) (BASE, I)   LOAD => Load(SignedHalf, Offset);
    LdrshReg  (G) (G, G, I)   LOAD => Load(SignedHalf, Register);
    LdrshPre  (G, G) (T1, I)  LOAD => Load(SignedHalf, Pre);
    LdrshPost (G, G) (T1, I)  LOAD => Load(SignedHalf, Post);
    Str       () (G, BASE, I) STORE => Store(Word, Offset);
    StrReg    () (G, G, G, I) STORE => Store(Word, Register);
    StrPre    (G) (G, T0, I)  STORE => Store(Word, Pre);
    StrPost   (G) (G, T0, I)  STORE => Store(Word, Post);
    Strb      () (G, BASE, I) STORE => Store(Byte, Offset);
    StrbReg   () (G, G, G, I) STORE => Store(Byte, Register);
    StrbPre   (G) (G, T0, I)  STORE => Store(Byte, Pre);
    StrbPost  (G) (G, T0, I)  STORE => Store(Byte, Post);
    Strh      () (G, BASE, I) STORE => Store(Half, Offset);
    StrhReg   () (G, G, G, I) STORE => Store(Half, Register);
    StrhPre   (G) (G, T0, I)  STORE => Store(Half, Pre);
    StrhPost  (G) (G, T0, I)  STORE => Store(Half, Post);
    /// In A32, the two registers of this and `Strd` are an even one and the next.
    Ldrd      (G, G) (BASE, I)   LOAD  => Special;
    Strd      () (G, G, BASE, I) STORE => Special;
    /// The base, the mask, and the offset of the lowest word: 0, or 4 in A32, or minus their size.
    Ldm       () (G, I, I)       LOAD variadic  => Special;
    Stm       () (G, I, I)       STORE variadic => Special;
    Push      () (I)             FENCE variadic => Special;
    Pop       () (I)             FENCE variadic => Special;
    /// The first `d` register's number, and their count.
    Vpush     () (I, I)          FENCE variadic => Special;
    Vpop      () (I, I)          FENCE variadic => Special;

    Ldrex  (G) (G)           FENCE => core("ldrex? %0, [%1]",          "e19vuf9f", "e85vuf00");
    Ldrexb (G) (G)           FENCE => core("ldrexb? %0, [%1]",         "e1dvuf9f", "e8dvuf4f");
    Ldrexh (G) (G)           FENCE => core("ldrexh? %0, [%1]",         "e1fvuf9f", "e8dvuf5f");
    Ldrexd (G, G) (G)        FENCE => core("ldrexd? %0, %1, [%2]",     "e1bwuf9f", "e8dwuv7f");
    Strex  (EARLY) (G, G)    FENCE => core("strex? %0, %1, [%2]",      "e18wuf9v", "e84wvu00");
    Strexb (EARLY) (G, G)    FENCE => core("strexb? %0, %1, [%2]",     "e1cwuf9v", "e8cwvf4u");
    Strexh (EARLY) (G, G)    FENCE => core("strexh? %0, %1, [%2]",     "e1ewuf9v", "e8cwvf5u");
    Strexd (EARLY) (G, G, G) FENCE => core("strexd? %0, %1, %2, [%3]", "e1axuf9v", "e8cxvw7u");
    Clrex  () ()             FENCE => core("clrex",                    "f57ff01f", "f3bf8f2f");
    DmbIsh () ()             FENCE => core("dmb ish",                  "f57ff05b", "f3bf8f5b");
    DmbSy  () ()             FENCE => core("dmb sy",                   "f57ff05f", "f3bf8f5f");
    Pld    () (G)          ORDERED => core("pld [%0]",                 "f5duf000", "f89uf000");
    ReadThreadPointer (G) ()  PURE => core("mrc? p15, #0, %0, c13, c0, #3", "ee1duf70", "ee1duf70");
    Udf    () ()             FENCE => Special;
    Bkpt   () ()             FENCE => Special;

    VaddS  (S) (S, S)     PURE => float("vadd?.f32 %0, %1, %2",  0xee30_0a00, "dnm");
    VaddD  (D) (D, D)     PURE => float("vadd?.f64 %0, %1, %2",  0xee30_0b00, "dnm");
    VsubS  (S) (S, S)     PURE => float("vsub?.f32 %0, %1, %2",  0xee30_0a40, "dnm");
    VsubD  (D) (D, D)     PURE => float("vsub?.f64 %0, %1, %2",  0xee30_0b40, "dnm");
    VmulS  (S) (S, S)     PURE => float("vmul?.f32 %0, %1, %2",  0xee20_0a00, "dnm");
    VmulD  (D) (D, D)     PURE => float("vmul?.f64 %0, %1, %2",  0xee20_0b00, "dnm");
    VnmulS (S) (S, S)     PURE => float("vnmul?.f32 %0, %1, %2", 0xee20_0a40, "dnm");
    VnmulD (D) (D, D)     PURE => float("vnmul?.f64 %0, %1, %2", 0xee20_0b40, "dnm");
    VdivS  (S) (S, S)     PURE => float("vdiv?.f32 %0, %1, %2",  0xee80_0a00, "dnm");
    VdivD  (D) (D, D)     PURE => float("vdiv?.f64 %0, %1, %2",  0xee80_0b00, "dnm");
    VmlaS  (S) (T0, S, S) PURE => float("vmla?.f32 %0, %2, %3",  0xee00_0a00, "d-nm");
    VmlaD  (D) (T0, D, D) PURE => float("vmla?.f64 %0, %2, %3",  0xee00_0b00, "d-nm");
    VmlsS  (S) (T0, S, S) PURE => float("vmls?.f32 %0, %2, %3",  0xee00_0a40, "d-nm");
    VmlsD  (D) (T0, D, D) PURE => float("vmls?.f64 %0, %2, %3",  0xee00_0b40, "d-nm");
    VnmlsS (S) (T0, S, S) PURE => float("vnmls?.f32 %0, %2, %3", 0xee10_0a00, "d-nm");
    VnmlsD (D) (T0, D, D) PURE => float("vnmls?.f64 %0, %2, %3", 0xee10_0b00, "d-nm");
    VfmaS  (S) (T0, S, S) PURE => float("vfma?.f32 %0, %2, %3",  0xeea0_0a00, "d-nm");
    VfmaD  (D) (T0, D, D) PURE => float("vfma?.f64 %0, %2, %3",  0xeea0_0b00, "d-nm");
    VmovS  (S) (S)        PURE => float("vmov?.f32 %0, %1",      0xeeb0_0a40, "dm");
    VmovD  (D) (D)        PURE => float("vmov?.f64 %0, %1",      0xeeb0_0b40, "dm");
    VmovQ  (Q) (Q)        PURE => Pseudo;
    VabsS  (S) (S)        PURE => float("vabs?.f32 %0, %1",      0xeeb0_0ac0, "dm");
    VabsD  (D) (D)        PURE => float("vabs?.f64 %0, %1",      0xeeb0_0bc0, "dm");
    VnegS  (S) (S)        PURE => float("vneg?.f32 %0, %1",      0xeeb1_0a40, "dm");
    VnegD  (D) (D)        PURE => float("vneg?.f64 %0, %1",      0xeeb1_0b40, "dm");
    VsqrtS (S) (S)        PURE => float("vsqrt?.f32 %0, %1",     0xeeb1_0ac0, "dm");
    VsqrtD (D) (D)        PURE => float("vsqrt?.f64 %0, %1",     0xeeb1_0bc0, "dm");
    VcmpS     (FF) (S, S) PURE => float("vcmp?.f32 %1, %2",      0xeeb4_0a40, "-dm");
    VcmpD     (FF) (D, D) PURE => float("vcmp?.f64 %1, %2",      0xeeb4_0b40, "-dm");
    VcmpZeroS (FF) (S)    PURE => float("vcmp?.f32 %1, #0",      0xeeb5_0a40, "-d");
    VcmpZeroD (FF) (D)    PURE => float("vcmp?.f64 %1, #0",      0xeeb5_0b40, "-d");
    Vmrs      (F) (FF)    PURE => float("vmrs? APSR_nzcv, fpscr", 0xeef1_fa10, "--");
    VcvtDFromS (D) (S)    PURE => float("vcvt?.f64.f32 %0, %1",  0xeeb7_0ac0, "dm");
    VcvtSFromD (S) (D)    PURE => float("vcvt?.f32.f64 %0, %1",  0xeeb7_0bc0, "dm");
    VcvtSFromU (S) (S)    PURE => float("vcvt?.f32.u32 %0, %1",  0xeeb8_0a40, "dm");
    VcvtDFromU (D) (S)    PURE => float("vcvt?.f64.u32 %0, %1",  0xeeb8_0b40, "dm");
    VcvtSFromI (S) (S)    PURE => float("vcvt?.f32.s32 %0, %1",  0xeeb8_0ac0, "dm");
    VcvtDFromI (D) (S)    PURE => float("vcvt?.f64.s32 %0, %1",  0xeeb8_0bc0, "dm");
    VcvtUFromS (S) (S)    PURE => float("vcvt?.u32.f32 %0, %1",  0xeebc_0ac0, "dm");
    VcvtUFromD (S) (D)    PURE => float("vcvt?.u32.f64 %0, %1",  0xeebc_0bc0, "dm");
    VcvtIFromS (S) (S)    PURE => float("vcvt?.s32.f32 %0, %1",  0xeebd_0ac0, "dm");
    VcvtIFromD (S) (D)    PURE => float("vcvt?.s32.f64 %0, %1",  0xeebd_0bc0, "dm");
    VmovSFromCore (S) (G)    PURE => float("vmov? %0, %1",       0xee00_0a10, "nt");
    VmovCoreFromS (G) (S)    PURE => float("vmov? %0, %1",       0xee10_0a10, "tn");
    VmovDFromCore (D) (G, G) PURE => float("vmov? %0, %1, %2",   0xec40_0b10, "mtu");
    VmovCoreFromD (G, G) (D) PURE => float("vmov? %0, %1, %2",   0xec50_0b10, "tum");
    /// The immediate is the encoded byte.
    VmovImmS (S) (I)         PURE cheap => Special;
    VmovImmD (D) (I)         PURE cheap => Special;
    VldrS    (S) (BASE, I)   LOAD  => Special;
    VldrD    (D) (BASE, I)   LOAD  => Special;
    VstrS    () (S, BASE, I) STORE => Special;
    VstrD    () (D, BASE, I) STORE => Special;
    /// These also advance their base by the size of the register.
    VldrPostS (S, G) (T1) LOAD  => float("vldmia? %1!, {%0}", 0xecb0_0a01, "du-");
    VldrPostD (D, G) (T1) LOAD  => float("vldmia? %1!, {%0}", 0xecb0_0b02, "du-");
    VstrPostS (G) (S, T0) STORE => float("vstmia? %0!, {%1}", 0xeca0_0a01, "ud-");
    VstrPostD (G) (D, T0) STORE => float("vstmia? %0!, {%1}", 0xeca0_0b02, "ud-");

    // NEON, in pairs for `d` and `q` registers where both exist.
    VaddID       (D)   (D, D, I)      PURE => neon("vadd.i*3 %0, %1, %2", 0xf200_0800, "dnms");
    VaddIQ       (Q)   (Q, Q, I)      PURE => neon("vadd.i*3 %0, %1, %2", 0xf200_0840, "dnms");
    VsubID       (D)   (D, D, I)      PURE => neon("vsub.i*3 %0, %1, %2", 0xf300_0800, "dnms");
    VsubIQ       (Q)   (Q, Q, I)      PURE => neon("vsub.i*3 %0, %1, %2", 0xf300_0840, "dnms");
    VmulID       (D)   (D, D, I)      PURE => neon("vmul.i*3 %0, %1, %2", 0xf200_0910, "dnms");
    VmulIQ       (Q)   (Q, Q, I)      PURE => neon("vmul.i*3 %0, %1, %2", 0xf200_0950, "dnms");
    VmaxSD       (D)   (D, D, I)      PURE => neon("vmax.s*3 %0, %1, %2", 0xf200_0600, "dnms");
    VmaxSQ       (Q)   (Q, Q, I)      PURE => neon("vmax.s*3 %0, %1, %2", 0xf200_0640, "dnms");
    VmaxUD       (D)   (D, D, I)      PURE => neon("vmax.u*3 %0, %1, %2", 0xf300_0600, "dnms");
    VmaxUQ       (Q)   (Q, Q, I)      PURE => neon("vmax.u*3 %0, %1, %2", 0xf300_0640, "dnms");
    VminSD       (D)   (D, D, I)      PURE => neon("vmin.s*3 %0, %1, %2", 0xf200_0610, "dnms");
    VminSQ       (Q)   (Q, Q, I)      PURE => neon("vmin.s*3 %0, %1, %2", 0xf200_0650, "dnms");
    VminUD       (D)   (D, D, I)      PURE => neon("vmin.u*3 %0, %1, %2", 0xf300_0610, "dnms");
    VminUQ       (Q)   (Q, Q, I)      PURE => neon("vmin.u*3 %0, %1, %2", 0xf300_0650, "dnms");
    VqaddSD      (D)   (D, D, I)      PURE => neon("vqadd.s*3 %0, %1, %2", 0xf200_0010, "dnms");
    VqaddSQ      (Q)   (Q, Q, I)      PURE => neon("vqadd.s*3 %0, %1, %2", 0xf200_0050, "dnms");
    VqaddUD      (D)   (D, D, I)      PURE => neon("vqadd.u*3 %0, %1, %2", 0xf300_0010, "dnms");
    VqaddUQ      (Q)   (Q, Q, I)      PURE => neon("vqadd.u*3 %0, %1, %2", 0xf300_0050, "dnms");
    VqsubSD      (D)   (D, D, I)      PURE => neon("vqsub.s*3 %0, %1, %2", 0xf200_0210, "dnms");
    VqsubSQ      (Q)   (Q, Q, I)      PURE => neon("vqsub.s*3 %0, %1, %2", 0xf200_0250, "dnms");
    VqsubUD      (D)   (D, D, I)      PURE => neon("vqsub.u*3 %0, %1, %2", 0xf300_0210, "dnms");
    VqsubUQ      (Q)   (Q, Q, I)      PURE => neon("vqsub.u*3 %0, %1, %2", 0xf300_0250, "dnms");
    VceqID       (D)   (D, D, I)      PURE => neon("vceq.i*3 %0, %1, %2", 0xf300_0810, "dnms");
    VceqIQ       (Q)   (Q, Q, I)      PURE => neon("vceq.i*3 %0, %1, %2", 0xf300_0850, "dnms");
    VcgtSD       (D)   (D, D, I)      PURE => neon("vcgt.s*3 %0, %1, %2", 0xf200_0300, "dnms");
    VcgtSQ       (Q)   (Q, Q, I)      PURE => neon("vcgt.s*3 %0, %1, %2", 0xf200_0340, "dnms");
    VcgtUD       (D)   (D, D, I)      PURE => neon("vcgt.u*3 %0, %1, %2", 0xf300_0300, "dnms");
    VcgtUQ       (Q)   (Q, Q, I)      PURE => neon("vcgt.u*3 %0, %1, %2", 0xf300_0340, "dnms");
    VcgeSD       (D)   (D, D, I)      PURE => neon("vcge.s*3 %0, %1, %2", 0xf200_0310, "dnms");
    VcgeSQ       (Q)   (Q, Q, I)      PURE => neon("vcge.s*3 %0, %1, %2", 0xf200_0350, "dnms");
    VcgeUD       (D)   (D, D, I)      PURE => neon("vcge.u*3 %0, %1, %2", 0xf300_0310, "dnms");
    VcgeUQ       (Q)   (Q, Q, I)      PURE => neon("vcge.u*3 %0, %1, %2", 0xf300_0350, "dnms");
    VshlSD       (D)   (D, D, I)      PURE => neon("vshl.s*3 %0, %1, %2", 0xf200_0400, "dmns");
    VshlSQ       (Q)   (Q, Q, I)      PURE => neon("vshl.s*3 %0, %1, %2", 0xf200_0440, "dmns");
    VshlUD       (D)   (D, D, I)      PURE => neon("vshl.u*3 %0, %1, %2", 0xf300_0400, "dmns");
    VshlUQ       (Q)   (Q, Q, I)      PURE => neon("vshl.u*3 %0, %1, %2", 0xf300_0440, "dmns");
    VmlaID       (D)   (T0, D, D, I)  PURE => neon("vmla.i*4 %0, %2, %3", 0xf200_0900, "d-nms");
    VmlaIQ       (Q)   (T0, Q, Q, I)  PURE => neon("vmla.i*4 %0, %2, %3", 0xf200_0940, "d-nms");
    VmlsID       (D)   (T0, D, D, I)  PURE => neon("vmls.i*4 %0, %2, %3", 0xf300_0900, "d-nms");
    VmlsIQ       (Q)   (T0, Q, Q, I)  PURE => neon("vmls.i*4 %0, %2, %3", 0xf300_0940, "d-nms");
    VandD        (D)   (D, D)         PURE => neon("vand %0, %1, %2", 0xf200_0110, "dnm");
    VandQ        (Q)   (Q, Q)         PURE => neon("vand %0, %1, %2", 0xf200_0150, "dnm");
    VbicD        (D)   (D, D)         PURE => neon("vbic %0, %1, %2", 0xf210_0110, "dnm");
    VbicQ        (Q)   (Q, Q)         PURE => neon("vbic %0, %1, %2", 0xf210_0150, "dnm");
    VorrD        (D)   (D, D)         PURE => neon("vorr %0, %1, %2", 0xf220_0110, "dnm");
    VorrQ        (Q)   (Q, Q)         PURE => neon("vorr %0, %1, %2", 0xf220_0150, "dnm");
    VeorD        (D)   (D, D)         PURE => neon("veor %0, %1, %2", 0xf300_0110, "dnm");
    VeorQ        (Q)   (Q, Q)         PURE => neon("veor %0, %1, %2", 0xf300_0150, "dnm");
    VaddFD       (D)   (D, D)         PURE => neon("vadd.f32 %0, %1, %2", 0xf200_0d00, "dnm");
    VaddFQ       (Q)   (Q, Q)         PURE => neon("vadd.f32 %0, %1, %2", 0xf200_0d40, "dnm");
    VsubFD       (D)   (D, D)         PURE => neon("vsub.f32 %0, %1, %2", 0xf220_0d00, "dnm");
    VsubFQ       (Q)   (Q, Q)         PURE => neon("vsub.f32 %0, %1, %2", 0xf220_0d40, "dnm");
    VmulFD       (D)   (D, D)         PURE => neon("vmul.f32 %0, %1, %2", 0xf300_0d10, "dnm");
    VmulFQ       (Q)   (Q, Q)         PURE => neon("vmul.f32 %0, %1, %2", 0xf300_0d50, "dnm");
    VceqFD       (D)   (D, D)         PURE => neon("vceq.f32 %0, %1, %2", 0xf200_0e00, "dnm");
    VceqFQ       (Q)   (Q, Q)         PURE => neon("vceq.f32 %0, %1, %2", 0xf200_0e40, "dnm");
    VcgeFD       (D)   (D, D)         PURE => neon("vcge.f32 %0, %1, %2", 0xf300_0e00, "dnm");
    VcgeFQ       (Q)   (Q, Q)         PURE => neon("vcge.f32 %0, %1, %2", 0xf300_0e40, "dnm");
    VcgtFD       (D)   (D, D)         PURE => neon("vcgt.f32 %0, %1, %2", 0xf320_0e00, "dnm");
    VcgtFQ       (Q)   (Q, Q)         PURE => neon("vcgt.f32 %0, %1, %2", 0xf320_0e40, "dnm");
    VbslD        (D)   (T0, D, D)     PURE => neon("vbsl %0, %2, %3", 0xf310_0110, "d-nm");
    VbslQ        (Q)   (T0, Q, Q)     PURE => neon("vbsl %0, %2, %3", 0xf310_0150, "d-nm");
    VmvnD        (D)   (D)            PURE => neon("vmvn %0, %1", 0xf3b0_0580, "dm");
    VmvnQ        (Q)   (Q)            PURE => neon("vmvn %0, %1", 0xf3b0_05c0, "dm");
    VcntD        (D)   (D)            PURE => neon("vcnt.8 %0, %1", 0xf3b0_0500, "dm");
    VcntQ        (Q)   (Q)            PURE => neon("vcnt.8 %0, %1", 0xf3b0_0540, "dm");
    VnegFD       (D)   (D)            PURE => neon("vneg.f32 %0, %1", 0xf3b9_0780, "dm");
    VnegFQ       (Q)   (Q)            PURE => neon("vneg.f32 %0, %1", 0xf3b9_07c0, "dm");
    VabsFD       (D)   (D)            PURE => neon("vabs.f32 %0, %1", 0xf3b9_0700, "dm");
    VabsFQ       (Q)   (Q)            PURE => neon("vabs.f32 %0, %1", 0xf3b9_0740, "dm");
    VcvtFFromID  (D)   (D)            PURE => neon("vcvt.f32.s32 %0, %1", 0xf3bb_0600, "dm");
    VcvtFFromIQ  (Q)   (Q)            PURE => neon("vcvt.f32.s32 %0, %1", 0xf3bb_0640, "dm");
    VcvtFFromUD  (D)   (D)            PURE => neon("vcvt.f32.u32 %0, %1", 0xf3bb_0680, "dm");
    VcvtFFromUQ  (Q)   (Q)            PURE => neon("vcvt.f32.u32 %0, %1", 0xf3bb_06c0, "dm");
    VcvtIFromFD  (D)   (D)            PURE => neon("vcvt.s32.f32 %0, %1", 0xf3bb_0700, "dm");
    VcvtIFromFQ  (Q)   (Q)            PURE => neon("vcvt.s32.f32 %0, %1", 0xf3bb_0740, "dm");
    VcvtUFromFD  (D)   (D)            PURE => neon("vcvt.u32.f32 %0, %1", 0xf3bb_0780, "dm");
    VcvtUFromFQ  (Q)   (Q)            PURE => neon("vcvt.u32.f32 %0, %1", 0xf3bb_07c0, "dm");
    VabsID       (D)   (D, I)         PURE => neon("vabs.s*2 %0, %1", 0xf3b1_0300, "dmz");
    VabsIQ       (Q)   (Q, I)         PURE => neon("vabs.s*2 %0, %1", 0xf3b1_0340, "dmz");
    VclzD        (D)   (D, I)         PURE => neon("vclz.i*2 %0, %1", 0xf3b0_0480, "dmz");
    VclzQ        (Q)   (Q, I)         PURE => neon("vclz.i*2 %0, %1", 0xf3b0_04c0, "dmz");
    Vrev64D      (D)   (D, I)         PURE => neon("vrev64.*2 %0, %1", 0xf3b0_0000, "dmz");
    Vrev64Q      (Q)   (Q, I)         PURE => neon("vrev64.*2 %0, %1", 0xf3b0_0040, "dmz");
    VshlImmD     (D)   (D, I, I)      PURE => neon("vshl.i*2 %0, %1, $3", 0xf280_0510, "dmel");
    VshlImmQ     (Q)   (Q, I, I)      PURE => neon("vshl.i*2 %0, %1, $3", 0xf280_0550, "dmel");
    VshrSD       (D)   (D, I, I)      PURE => neon("vshr.s*2 %0, %1, $3", 0xf280_0010, "dmer");
    VshrSQ       (Q)   (Q, I, I)      PURE => neon("vshr.s*2 %0, %1, $3", 0xf280_0050, "dmer");
    VshrUD       (D)   (D, I, I)      PURE => neon("vshr.u*2 %0, %1, $3", 0xf380_0010, "dmer");
    VshrUQ       (Q)   (Q, I, I)      PURE => neon("vshr.u*2 %0, %1, $3", 0xf380_0050, "dmer");
    VextD        (D)   (D, D, I)      PURE => neon("vext.8 %0, %1, %2, $3", 0xf2b0_0000, "dnmx");
    VextQ        (Q)   (Q, Q, I)      PURE => neon("vext.8 %0, %1, %2, $3", 0xf2b0_0040, "dnmx");
    VmovlS       (Q)   (D, I, I)      PURE => neon("vmovl.s*2 %0, %1", 0xf280_0a10, "dmel");
    VmovlU       (Q)   (D, I, I)      PURE => neon("vmovl.u*2 %0, %1", 0xf380_0a10, "dmel");
    VmullS       (Q)   (D, D, I)      PURE => neon("vmull.s*3 %0, %1, %2", 0xf280_0c00, "dnms");
    VmullU       (Q)   (D, D, I)      PURE => neon("vmull.u*3 %0, %1, %2", 0xf380_0c00, "dnms");
    Vmovn        (D)   (Q, I)         PURE => neon("vmovn.i^2 %0, %1", 0xf3b2_0200, "dmz");
    Vtbl         (D)   (Q, D)         PURE => neon("vtbl.8 %0, {%1}, %2", 0xf3b0_0900, "dnm");
    Vtbx         (D)   (T0, Q, D)     PURE => neon("vtbx.8 %0, {%2}, %3", 0xf3b0_0940, "d-nm");
    /// These end with the size of a lane, after its index if they name one.
    VdupD        (D)   (G, I)         PURE => Special;
    VdupQ        (Q)   (G, I)         PURE => Special;
    VdupLaneD    (D)   (D, I, I)      PURE => Special;
    VdupLaneQ    (Q)   (D, I, I)      PURE => Special;
    VgetLaneD    (G)   (D, I, I)      PURE => Special;
    VgetLaneQ    (G)   (Q, I, I)      PURE => Special;
    VsetLaneD    (D)   (T0, G, I, I)  PURE => Special;
    VsetLaneQ    (Q)   (T0, G, I, I)  PURE => Special;
    /// The immediate is what [`splat_immediate`](crate::fields::splat_immediate) gives.
    VsplatD      (D)   (I)            PURE cheap => Special;
    VsplatQ      (Q)   (I)            PURE cheap => Special;
    /// The immediate is the alignment in bytes that the address is promised to have: 1, 8 or 16.
    /// The first four also advance their base by the size of the register.
    Vld1PostD    (D, G) (T1, I)       LOAD => Special;
    Vld1PostQ    (Q, G) (T1, I)       LOAD => Special;
    Vst1PostD    (G)   (D, T0, I)     STORE => Special;
    Vst1PostQ    (G)   (Q, T0, I)     STORE => Special;
    Vld1D        (D)   (G, I)         LOAD => Special;
    Vld1Q        (Q)   (G, I)         LOAD => Special;
    Vst1D        ()    (D, G, I)      STORE => Special;
    Vst1Q        ()    (Q, G, I)      STORE => Special;

    /// A condition and the flags: goes to the first successor if it holds, else to the second.
    Bcc         () (I, F) BRANCH => Pseudo;
    JumpTable   () (G)    BRANCH => Pseudo;
    JumpReg     () (G)    BRANCH => Special;
    Ret         () ()     RETURN variadic => Special;
    /// Pops the registers of the mask, among them `pc`.
    PopRet      () (I)    RETURN variadic => Special;
    Call        () (I)    CALL variadic => Special;
    CallReg     () (G)    CALL variadic => Special;
    TailCall    () (I)    TAIL_CALL variadic => Special;
    TailCallReg () (G)    TAIL_CALL variadic => Special;

    /// Any number or absolute address, by `movw` and `movt`.
    Const32       (G) (I) PURE cheap => Pseudo;
    /// Any number or absolute address, from a constant island.
    Literal       (G) (I) PURE cheap => Pseudo;
    LiteralS      (S) (I) PURE cheap => Pseudo;
    LiteralD      (D) (I) PURE cheap => Pseudo;
    /// The address of a symbol, by its distance from the code.
    PcAddress     (G) (I) PURE cheap => Pseudo;
    /// The address of a symbol from the global offset table; of a thread-local one, its offset from
    /// the thread pointer.
    GotEntry      (G) (I) PURE => Pseudo;
    /// The offset of a thread-local variable of the executable from the thread pointer.
    ThreadOffset  (G) (I) PURE cheap => Pseudo;
    /// The argument for `__tls_get_addr`.
    TlsIndex      (G) (I) PURE => Pseudo;
    SlotAddress   (G) (I) PURE cheap => Pseudo;
    /// The stack pointer plus a constant.
    StackAddress  (G) (I) ORDERED => Pseudo;
    /// The address just above the outgoing arguments.
    DynamicBottom (G) ()  ORDERED => Pseudo;
    SetStack      () (G)  FENCE => Pseudo;
    /// `old, scratch, flags <- address, expected, new, bytes`. The flags are "equal" on success.
    CmpXchg     (EARLY, EARLY, F) (G, G, G, I)          FENCE => Pseudo;
    /// The same on pairs, of which `old` and `new` are an even register and the next.
    CmpXchgPair (EARLY, EARLY, EARLY, F) (G, G, G, G, G) FENCE => Pseudo;
    /// `old, scratch, scratch, flags <- address, operand, bytes, operation`.
    AtomicRmw   (EARLY, EARLY, EARLY, F) (G, G, I, I)   FENCE => Pseudo;
    /// Takes the buffer in `r0` and gives its result there.
    SetJump     (G) (G) CALL => Pseudo;
    /// Takes the buffer in `r0`.
    LongJump    () (G)  CALL => Pseudo;
}
