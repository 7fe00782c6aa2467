//! The instructions that only assembly has, and the other names for those of the table.

use super::grammar::Row;
use crate::insts::{op, vx, xx2, xx3};

#[rustfmt::skip]
const WORDS: &[(&str, u32, &str)] = &[
    ("sc", op(17, 1), ""), ("scv 0", op(17, 0) | 1, ""), ("isync", op(19, 150), ""), ("eieio", op(31, 854), ""),
    ("hwsync", op(31, 598), ""), ("ptesync", op(31, 598) | 2 << 21, ""), ("sync %0", op(31, 598), "d"),
    ("blrl", 0x4e80_0021, ""), ("la %0, %1(%2)", op(14, 0), "dia"),
    ("mfspr %0, %1", op(31, 339), "dp"), ("mtspr %0, %1", op(31, 467), "pd"),
    ("mfctr %0", op(31, 339) | 9 << 16, "d"), ("mfxer %0", op(31, 339) | 1 << 16, "d"), ("mtxer %0", op(31, 467) | 1 << 16, "d"),
    ("mftb %0", op(31, 339) | 12 << 16 | 8 << 11, "d"), ("mftbu %0", op(31, 339) | 13 << 16 | 8 << 11, "d"),
    ("mfpvr %0", op(31, 339) | 31 << 16 | 8 << 11, "d"), ("mfmsr %0", op(31, 83), "d"),
    ("mtcr %0", op(31, 144) | 0xff << 12, "d"), ("mfocrf %0, %1", op(31, 19) | 1 << 20, "dw"),
    ("mtocrf %0, %1", op(31, 144) | 1 << 20, "wd"),
    ("mffs? %0", op(63, 583), "d"), ("mtfsb0 %0", op(63, 70), "d"), ("mtfsb1 %0", op(63, 38), "d"),
    ("mfvscr %0", vx(1540), "d"), ("mtvscr %0", vx(1604), "b"),
    ("dcbf %0, %1", op(31, 86), "ab"), ("dcbst %0, %1", op(31, 54), "ab"), ("dcbz %0, %1", op(31, 1014), "ab"),
    ("dcbt %0, %1", op(31, 278), "ab"), ("dcbt %0, %1, %2", op(31, 278), "abd"), ("icbi %0, %1", op(31, 982), "ab"),
    ("dcbtst %0, %1", op(31, 246), "ab"), ("dcbtst %0, %1, %2", op(31, 246), "abd"),
    ("lwarx %0, %1, %2, 0", op(31, 20), "dab"), ("lwarx %0, %1, %2, 1", op(31, 20) | 1, "dab"),
    ("ldarx %0, %1, %2, 0", op(31, 84), "dab"), ("ldarx %0, %1, %2, 1", op(31, 84) | 1, "dab"),
    ("lbzux %0, %1, %2", op(31, 119), "dab"), ("lhzux %0, %1, %2", op(31, 311), "dab"), ("lwzux %0, %1, %2", op(31, 55), "dab"),
    ("ldux %0, %1, %2", op(31, 53), "dab"), ("stbux %0, %1, %2", op(31, 247), "dab"), ("sthux %0, %1, %2", op(31, 439), "dab"),
    ("stwux %0, %1, %2", op(31, 183), "dab"), ("lxvx %0, %1, %2", op(31, 268), "Tab"), ("stxvx %0, %1, %2", op(31, 396), "Tab"),
    ("lxvw4x %0, %1, %2", op(31, 780), "Tab"), ("stxvw4x %0, %1, %2", op(31, 908), "Tab"),
    ("tw %0, %1, %2", op(31, 4), "dab"), ("td %0, %1, %2", op(31, 68), "dab"),
    ("twi %0, %1, %2", op(3, 0), "dai"), ("tdi %0, %1, %2", op(2, 0), "dai"),
    ("sub? %0, %1, %2", op(31, 40), "dba"), ("subc? %0, %1, %2", op(31, 8), "dba"),
    ("addc. %0, %1, %2", op(31, 10) | 1, "dab"), ("adde. %0, %1, %2", op(31, 138) | 1, "dab"),
    ("subfc. %0, %1, %2", op(31, 8) | 1, "dab"), ("subfe. %0, %1, %2", op(31, 136) | 1, "dab"),
    ("addze? %0, %1", op(31, 202), "da"), ("addme? %0, %1", op(31, 234), "da"),
    ("subfze? %0, %1", op(31, 200), "da"), ("subfme? %0, %1", op(31, 232), "da"),
    ("addo? %0, %1, %2", op(31, 778), "dab"), ("subfo? %0, %1, %2", op(31, 552), "dab"),
    ("mullwo? %0, %1, %2", op(31, 747), "dab"), ("mulldo? %0, %1, %2", op(31, 745), "dab"),
    ("divde? %0, %1, %2", op(31, 425), "dab"), ("divdeu? %0, %1, %2", op(31, 393), "dab"),
    ("maddhd %0, %1, %2, %3", vx(48), "dabc"), ("maddhdu %0, %1, %2, %3", vx(49), "dabc"),
    ("not? %0, %1", op(31, 124), "a="), ("popcntb %0, %1", op(31, 122), "ad"), ("cmpb %0, %1, %2", op(31, 508), "adb"),
    ("bpermd %0, %1, %2", op(31, 252), "adb"),
    ("darn %0, %1", op(31, 755), "dj"), ("isel %0, %1, %2, %3", op(31, 15), "dabc"),
    ("rlwnm? %0, %1, %2, %3, %4", op(23, 0), "adbce"), ("rldcl? %0, %1, %2, %3", op(30, 8), "adbm"),
    ("rotldi? %0, %1, %2", op(30, 0), "ads"), ("clrldi? %0, %1, %2", op(30, 0), "adm"),
    ("rotlwi? %0, %1, %2", op(21, 31), "adb"), ("clrlwi? %0, %1, %2", op(21, 31), "adc"),
    ("cmpw %0, %1", op(31, 0), "ab"), ("cmplw %0, %1", op(31, 32), "ab"),
    ("cmpd %0, %1", op(31, 0) | 1 << 21, "ab"), ("cmpld %0, %1", op(31, 32) | 1 << 21, "ab"),
    ("cmpwi %0, %1", op(11, 0), "ai"), ("cmplwi %0, %1", op(10, 0), "au"),
    ("cmpdi %0, %1", op(11, 0) | 1 << 21, "ai"), ("cmpldi %0, %1", op(10, 0) | 1 << 21, "au"),
    ("crand %0, %1, %2", op(19, 257), "dab"), ("crandc %0, %1, %2", op(19, 129), "dab"), ("cror %0, %1, %2", op(19, 449), "dab"),
    ("crorc %0, %1, %2", op(19, 417), "dab"), ("crnor %0, %1, %2", op(19, 33), "dab"), ("crnand %0, %1, %2", op(19, 225), "dab"),
    ("crxor %0, %1, %2", op(19, 193), "dab"), ("creqv %0, %1, %2", op(19, 289), "dab"),
    ("fnabs %0, %1", op(63, 136), "db"), ("fctid %0, %1", op(63, 814), "db"), ("fctiw %0, %1", op(63, 14), "db"),
    ("fre %0, %1", op(63, 24), "db"), ("fres %0, %1", op(59, 24), "db"), ("frsqrte %0, %1", op(63, 26), "db"),
    ("fsel %0, %1, %2, %3", op(63, 23), "dacb"), ("fcmpo %0, %1, %2", op(63, 32), "fab"),
    ("mtfprd %0, %1", op(31, 179), "da"), ("mffprd %0, %1", op(31, 51), "ad"),
    ("mtvrd %0, %1", op(31, 179) | 1, "da"), ("mfvrd %0, %1", op(31, 51) | 1, "ad"),
    ("xxland %0, %1, %2", xx3(130), "TAB"), ("xxlandc %0, %1, %2", xx3(138), "TAB"), ("xxlor %0, %1, %2", xx3(146), "TAB"),
    ("xxlxor %0, %1, %2", xx3(154), "TAB"), ("xxlnor %0, %1, %2", xx3(162), "TAB"), ("xxsel %0, %1, %2, %3", xx3(6), "TABC"),
    ("xxswapd %0, %1", xx3(10) | 2 << 8, "T+"), ("xxmrgld %0, %1, %2", xx3(10) | 3 << 8, "TAB"),
    ("xxsldwi %0, %1, %2, %3", xx3(2), "TABx"), ("xsadddp %0, %1, %2", xx3(32), "TAB"), ("xssubdp %0, %1, %2", xx3(40), "TAB"),
    ("xsmuldp %0, %1, %2", xx3(48), "TAB"), ("xsdivdp %0, %1, %2", xx3(56), "TAB"), ("xssqrtdp %0, %1", xx2(75), "TB"),
    ("xsmaxdp %0, %1, %2", xx3(160), "TAB"), ("xsmindp %0, %1, %2", xx3(168), "TAB"),
    ("vpmsumw %0, %1, %2", vx(1160), "dab"), ("vpmsumd %0, %1, %2", vx(1224), "dab"),
    ("vcipher %0, %1, %2", vx(1288), "dab"), ("vcipherlast %0, %1, %2", vx(1289), "dab"),
    ("vncipher %0, %1, %2", vx(1352), "dab"), ("vncipherlast %0, %1, %2", vx(1353), "dab"),
];

type Operands = fn([i64; 4]) -> [i64; 5];

/// The rotation to the left that one by `count` to the right is, in `bits` bits. A wrong count stays wrong.
fn back(bits: i64, count: i64) -> i64 {
    if count == 0 {
        0
    } else if count == bits {
        -1
    } else {
        bits - count
    }
}

#[rustfmt::skip]
const ALIASES: &[(&str, u32, &str, Operands)] = &[
    ("subi %0, %1, %2", op(14, 0), "dai", |[d, a, n, _]| [d, a, -n, 0, 0]),
    ("subis %0, %1, %2", op(15, 0), "dai", |[d, a, n, _]| [d, a, -n, 0, 0]),
    ("subic %0, %1, %2", op(12, 0), "dai", |[d, a, n, _]| [d, a, -n, 0, 0]),
    ("subic. %0, %1, %2", op(13, 0), "dai", |[d, a, n, _]| [d, a, -n, 0, 0]),
    ("sldi? %0, %1, %2", op(30, 2), "adsm", |[a, s, n, _]| [a, s, n, 63 - n, 0]),
    ("srdi? %0, %1, %2", op(30, 0), "adsm", |[a, s, n, _]| [a, s, back(64, n), n, 0]),
    ("rotrdi? %0, %1, %2", op(30, 0), "ads", |[a, s, n, _]| [a, s, back(64, n), 0, 0]),
    ("clrrdi? %0, %1, %2", op(30, 2), "adm", |[a, s, n, _]| [a, s, 63 - n, 0, 0]),
    ("extrdi? %0, %1, %2, %3", op(30, 0), "adsm", |[a, s, n, b]| [a, s, if b + n == 64 { 0 } else { b + n }, 64 - n, 0]),
    ("insrdi? %0, %1, %2, %3", op(30, 6), "adsm", |[a, s, n, b]| [a, s, 64 - b - n, b, 0]),
    ("slwi? %0, %1, %2", op(21, 0), "adbe", |[a, s, n, _]| [a, s, n, 31 - n, 0]),
    ("srwi? %0, %1, %2", op(21, 31), "adbc", |[a, s, n, _]| [a, s, back(32, n), n, 0]),
    ("rotrwi? %0, %1, %2", op(21, 31), "adb", |[a, s, n, _]| [a, s, back(32, n), 0, 0]),
    ("clrrwi? %0, %1, %2", op(21, 0), "ade", |[a, s, n, _]| [a, s, 31 - n, 0, 0]),
    ("crclr %0", op(19, 193), "dab", |[bit, ..]| [bit; 5]),
    ("crset %0", op(19, 289), "dab", |[bit, ..]| [bit; 5]),
    ("crnot %0, %1", op(19, 33), "dab", |[to, from, ..]| [to, from, from, 0, 0]),
    ("crmove %0, %1", op(19, 449), "dab", |[to, from, ..]| [to, from, from, 0, 0]),
    ("vmr %0, %1", vx(1156), "dab", |[to, from, ..]| [to, from, from, 0, 0]),
    // The mask straddles two register fields.
    ("mtfsf %0, %1", op(63, 711), "adb", |[mask, from, ..]| [(mask & 15) << 1, if mask < 256 { mask >> 4 } else { -1 }, from, 0, 0]),
    ("lxv %0, %1(%2)", op(61, 0) | 1, "dia", |[data, offset, base, _]| vector_access(data, offset, base)),
    ("stxv %0, %1(%2)", op(61, 0) | 5, "dia", |[data, offset, base, _]| vector_access(data, offset, base)),
];

/// The top bit of the register lies in the offset, which is a multiple of 16.
fn vector_access(data: i64, offset: i64, base: i64) -> [i64; 5] {
    [
        if (0..64).contains(&data) && offset % 16 == 0 { data & 31 } else { -1 },
        offset | (data >> 5 & 1) << 3,
        base,
        0,
        0,
    ]
}

/// Each row, with its syntax as the table would have it.
pub(super) fn rows() -> Vec<(Row, String)> {
    let words =
        WORDS.iter().map(|&(syntax, bits, letters)| (Row::Word { bits, letters, step: 1 }, syntax.into()));
    let aliases = ALIASES
        .iter()
        .map(|&(syntax, bits, letters, operands)| (Row::Alias { bits, letters, operands }, syntax.into()));
    words.chain(aliases).collect()
}
