//! The instructions that only assembly has, as patterns of bits.
//!
//! A pattern has a digit or a letter for each bit, and `_` between groups. A letter takes the next bit
//! of the field whose name ends with it. Of patterns with `|` between them, the first that holds all
//! fields is taken. A field that the statement lacks is zero.

use super::Statement;

/// A mnemonic, its operands with `|` between the choices, and its patterns for A32 and Thumb-2.
type Row = (String, &'static str, &'static str, &'static str);

const THREE: &str = "{%rd}, {%rn}, {%rm}";
const FOUR: &str = "{%rd}, {%rn}, {%rm}, {%ra}";
const LONG: &str = "{%rl}, {%rh}, {%rn}, {%rm}";
const COPROCESSOR: &str = "{%unit_p}, {o}, {%rt}, {%control_n}, {%control_m}, {q}|{%unit_p}, {o}, {%rt}, {%control_n}, {%control_m}";
const COPROCESSOR_PAIR: &str = "{%unit_p}, {o}, {%rt}, {%ru}, {%control_m}";

#[rustfmt::skip]
const ROWS: &[(&str, &str, &str, &str)] = &[
    ("svc", "{i}", "1110_1111_iiiiiiii_iiiiiiii_iiiiiiii", "1101_1111_iiiiiiii"),
    ("swi", "{i}", "1110_1111_iiiiiiii_iiiiiiii_iiiiiiii", "1101_1111_iiiiiiii"),
    ("bkpt", "{i}|", "1110_0001_0010_iiiiiiiiiiii_0111_iiii", "1011_1110_iiiiiiii"),
    ("udf", "{i}", "1110_0111_1111_iiiiiiiiiiii_1111_iiii", "1101_1110_iiiiiiii|1111_0111_1111_iiii_1010_iiiiiiiiiiii"),
    ("cpsie", "{%masks_i}", "1111_0001_0000_1000_0000_000i_ii00_0000", "1011_0110_0110_0iii"),
    ("cpsid", "{%masks_i}", "1111_0001_0000_1100_0000_000i_ii00_0000", "1011_0110_0111_0iii"),
    ("mrs", "{%rd}, {%view_r}", "1110_0001_0r00_1111_dddd_0000_0000_0000", "1111_0011_111r_1111_1000_dddd_0000_0000"),
    ("mrs", "{%rd}, {%m_profile_s}", "", "1111_0011_1110_1111_1000_dddd_ssssssss"),
    ("msr", "{%parts_m}, {%rn}", "1110_0001_0m10_mmmm_1111_0000_0000_nnnn", "1111_0011_100m_nnnn_1000_mmmm_0000_0000"),
    ("msr", "{%m_profile_s}, {%rn}", "", "1111_0011_1000_nnnn_1000_1000_ssssssss"),
    ("vmrs", "{%rt}, {%float_control_r}", "1110_1110_1111_rrrr_tttt_1010_0001_0000", "="),
    ("vmsr", "{%float_control_r}, {%rt}", "1110_1110_1110_rrrr_tttt_1010_0001_0000", "="),
    ("mcr", COPROCESSOR, "1110_1110_ooo0_nnnn_tttt_pppp_qqq1_mmmm", "="),
    ("mrc", COPROCESSOR, "1110_1110_ooo1_nnnn_tttt_pppp_qqq1_mmmm", "="),
    ("mcrr", COPROCESSOR_PAIR, "1110_1100_0100_uuuu_tttt_pppp_oooo_mmmm", "="),
    ("mrrc", COPROCESSOR_PAIR, "1110_1100_0101_uuuu_tttt_pppp_oooo_mmmm", "="),
    ("pld", "[{%rn}]|[{%rn}, {i}]", "1111_0101_1101_nnnn_1111_iiiiiiiiiiii", "1111_1000_1001_nnnn_1111_iiiiiiiiiiii"),
    ("pldw", "[{%rn}]|[{%rn}, {i}]", "1111_0101_1001_nnnn_1111_iiiiiiiiiiii", "1111_1000_1011_nnnn_1111_iiiiiiiiiiii"),
    ("pli", "[{%rn}]|[{%rn}, {i}]", "1111_0100_1101_nnnn_1111_iiiiiiiiiiii", "1111_1001_1001_nnnn_1111_iiiiiiiiiiii"),
    ("tbb", "[{%rn}, {%rm}]", "", "1110_1000_1101_nnnn_1111_0000_0000_mmmm"),
    ("tbh", "[{%rn}, {%rm}, lsl 1]", "", "1110_1000_1101_nnnn_1111_0000_0001_mmmm"),
    ("addw", "{%rd}, {%rn}, {i}", "", "1111_0i10_0000_nnnn_0iii_dddd_iiiiiiii"),
    ("subw", "{%rd}, {%rn}, {i}", "", "1111_0i10_1010_nnnn_0iii_dddd_iiiiiiii"),
    ("rrx", "{%rd}, {%rm}", "1110_0001_1010_0000_dddd_0000_0110_mmmm", "1110_1010_0100_1111_0000_dddd_0011_mmmm"),
    ("rrxs", "{%rd}, {%rm}", "1110_0001_1011_0000_dddd_0000_0110_mmmm", "1110_1010_0101_1111_0000_dddd_0011_mmmm"),
    ("rsc", "{%rd}, {%rn}, {%rm}", "1110_0000_1110_nnnn_dddd_0000_0000_mmmm", ""),
    ("rsc", "{%rd}, {%rn}, {i}", "1110_0010_1110_nnnn_dddd_0000_iiiiiiii", ""),
    ("rscs", "{%rd}, {%rn}, {%rm}", "1110_0000_1111_nnnn_dddd_0000_0000_mmmm", ""),
    ("rscs", "{%rd}, {%rn}, {i}", "1110_0010_1111_nnnn_dddd_0000_iiiiiiii", ""),
    ("umaal", LONG, "1110_0000_0100_hhhh_llll_mmmm_1001_nnnn", "1111_1011_1110_nnnn_llll_hhhh_0110_mmmm"),
    ("sel", THREE, "1110_0110_1000_nnnn_dddd_1111_1011_mmmm", "1111_1010_1010_nnnn_1111_dddd_1000_mmmm"),
    ("usad8", THREE, "1110_0111_1000_dddd_1111_mmmm_0001_nnnn", "1111_1011_0111_nnnn_1111_dddd_0000_mmmm"),
    ("usada8", FOUR, "1110_0111_1000_dddd_aaaa_mmmm_0001_nnnn", "1111_1011_0111_nnnn_aaaa_dddd_0000_mmmm"),
    ("qdadd", "{%rd}, {%rm}, {%rn}", "1110_0001_0100_nnnn_dddd_0000_0101_mmmm", "1111_1010_1000_nnnn_1111_dddd_1001_mmmm"),
    ("qdsub", "{%rd}, {%rm}, {%rn}", "1110_0001_0110_nnnn_dddd_0000_0101_mmmm", "1111_1010_1000_nnnn_1111_dddd_1011_mmmm"),
    ("pkhbt", "{%rd}, {%rn}, {%rm}|{%rd}, {%rn}, {%rm}, lsl {i}", "1110_0110_1000_nnnn_dddd_iiiii_001_mmmm", "1110_1010_1100_nnnn_0iii_dddd_ii00_mmmm"),
    ("pkhtb", "{%rd}, {%rn}, {%rm}, asr 16", "1110_0110_1000_nnnn_dddd_10000_101_mmmm", "1110_1010_1100_nnnn_0100_dddd_0010_mmmm"),
    ("uxtb16", "{%rd}, {%rm}", "1110_0110_1100_1111_dddd_0000_0111_mmmm", "1111_1010_0011_1111_1111_dddd_1000_mmmm"),
    ("sxtb16", "{%rd}, {%rm}", "1110_0110_1000_1111_dddd_0000_0111_mmmm", "1111_1010_0010_1111_1111_dddd_1000_mmmm"),
    ("ldr", "{%rt}, [{%rn}], {%rm}", "1110_0110_1001_nnnn_tttt_0000_0000_mmmm", ""),
    ("str", "{%rt}, [{%rn}], {%rm}", "1110_0110_1000_nnnn_tttt_0000_0000_mmmm", ""),
];

/// The rows that come in families.
pub(super) fn rows() -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    let mut add = |name: &str, operands: &'static str, a32: String, thumb: String| {
        let a32 = &*a32.leak();
        rows.push((format!("{name}{{%c}}"), operands, a32, if thumb == "=" { a32 } else { thumb.leak() }));
    };
    ROWS.iter().for_each(|&(name, operands, a32, thumb)| add(name, operands, a32.into(), thumb.into()));
    for (number, name) in ["nop", "yield", "wfe", "wfi", "sev"].into_iter().enumerate() {
        let thumb = format!("1011_1111_{number:04b}_0000|1111_0011_1010_1111_1000_0000_{number:08b}");
        add(name, "", format!("1110_0011_0010_0000_1111_0000_{number:08b}"), thumb);
    }
    for (name, a32, thumb) in [("dsb", 4, 4), ("dmb", 5, 5), ("isb", 6, 6)] {
        for (operands, option) in [("", "1111"), ("{%domain_o}|{o}", "oooo")] {
            let a32 = format!("1111_0101_0111_1111_1111_0000_{a32:04b}_{option}");
            add(name, operands, a32, format!("1111_0011_1011_1111_1000_1111_{thumb:04b}_{option}"));
        }
    }
    for (verb, load, stacks) in [("ldm", 1, ["fd", "ea", "ed", "fa"]), ("stm", 0, ["ea", "fd", "fa", "ed"])] {
        for ((mode, bits), stack) in
            [("ia", "01"), ("db", "10"), ("ib", "11"), ("da", "00")].into_iter().zip(stacks)
        {
            for (operands, back) in [("{%rn}, {*rl}", 0), ("{%rn}!, {*rl}", 1)] {
                let a32 = format!("1110_100{bits}0{back}{load}_nnnn_llllllllllllllll");
                let short = if (mode, back) == ("ia", 1) {
                    format!("1100_{load}nnn_llllllll|")
                } else {
                    String::new()
                };
                let thumb = if mode == "ia" || mode == "db" { short + &a32 } else { String::new() };
                for name in [mode, stack].into_iter().chain((mode == "ia").then_some("")) {
                    add(&format!("{verb}{name}"), operands, a32.clone(), thumb.clone());
                }
            }
        }
    }
    for (prefix, a32_kind, thumb_kind) in
        [("s", 1, 0), ("q", 2, 1), ("sh", 3, 2), ("u", 5, 4), ("uq", 6, 5), ("uh", 7, 6)]
    {
        for (name, a32, thumb) in
            [("add16", 0, 1), ("asx", 1, 2), ("sax", 2, 6), ("sub16", 3, 5), ("add8", 4, 0), ("sub8", 7, 4)]
        {
            let a32 = format!("1110_0110_0{a32_kind:03b}_nnnn_dddd_1111_{a32:03b}1_mmmm");
            add(
                &format!("{prefix}{name}"),
                THREE,
                a32,
                format!("1111_1010_1{thumb:03b}_nnnn_1111_dddd_0{thumb_kind:03b}_mmmm"),
            );
        }
    }
    for (second, y) in [("b", 0), ("t", 1)] {
        for (first, x) in [("b", 0), ("t", 1)] {
            let thumb = |addend| format!("1111_1011_0001_nnnn_{addend}_dddd_00{x}{y}_mmmm");
            add(
                &format!("smul{first}{second}"),
                THREE,
                format!("1110_0001_0110_dddd_0000_mmmm_1{y}{x}0_nnnn"),
                thumb("1111"),
            );
            add(
                &format!("smla{first}{second}"),
                FOUR,
                format!("1110_0001_0000_dddd_aaaa_mmmm_1{y}{x}0_nnnn"),
                thumb("aaaa"),
            );
        }
        let thumb = |addend| format!("1111_1011_0011_nnnn_{addend}_dddd_000{y}_mmmm");
        add(
            &format!("smulw{second}"),
            THREE,
            format!("1110_0001_0010_dddd_0000_mmmm_1{y}10_nnnn"),
            thumb("1111"),
        );
        add(
            &format!("smlaw{second}"),
            FOUR,
            format!("1110_0001_0010_dddd_aaaa_mmmm_1{y}00_nnnn"),
            thumb("aaaa"),
        );
    }
    for (names, subtracts, thumb) in [(["smuad", "smlad"], 0, 2), (["smusd", "smlsd"], 1, 4)] {
        for (name, (operands, addend)) in names.into_iter().zip([(THREE, "1111"), (FOUR, "aaaa")]) {
            for (end, swaps) in [("", 0), ("x", 1)] {
                let a32 = format!("1110_0111_0000_dddd_{addend}_mmmm_0{subtracts}{swaps}1_nnnn");
                add(
                    &format!("{name}{end}"),
                    operands,
                    a32,
                    format!("1111_1011_{thumb:04b}_nnnn_{addend}_dddd_000{swaps}_mmmm"),
                );
            }
        }
    }
    rows
}

fn listed(names: &str, word: &str) -> Option<i64> {
    names.split(' ').position(|name| name == word && name != "-").map(|number| number as i64)
}

/// The mask of `word`, whose letters are some of `letters`, from the lowest bit up.
fn mask(letters: &str, word: &str) -> Option<i64> {
    word.chars().try_fold(0, |mask, letter| Some(mask | 1 << letters.find(letter)?)).filter(|&mask| mask != 0)
}

/// The number for `word` in the field `field` of these rows.
pub(super) fn word(field: &str, word: &str) -> Option<i64> {
    let numbered =
        |prefix| word.strip_prefix(prefix)?.parse::<u8>().ok().filter(|&number| number < 16).map(i64::from);
    match field.rsplit_once('_')?.0 {
        "unit" => numbered("p"),
        "control" => numbered("c").or_else(|| numbered("cr")),
        "masks" => mask("fia", word),
        "domain" => listed("- oshld oshst osh - nshld nshst nsh - ishld ishst ish - ld st sy", word),
        "view" => listed("cpsr spsr", word).or((word == "apsr").then_some(0)),
        "float_control" => listed("fpsid fpscr - - - mvfr2 mvfr1 mvfr0 fpexc", word),
        "m_profile" => listed(
            "- iapsr eapsr xpsr - ipsr epsr iepsr msp psp - - - - - - primask basepri basepri_max faultmask control",
            word,
        ),
        "parts" => match word.split_once('_').unwrap_or((word, "")) {
            ("apsr", part) => {
                listed("- g nzcvq nzcvqg", if part.is_empty() { "nzcvq" } else { part }).map(|bits| bits << 2)
            }
            (view, parts) => Some(
                listed("cpsr spsr", view)? << 4 | mask("cxsf", if parts.is_empty() { "fc" } else { parts })?,
            ),
        },
        _ => None,
    }
}

impl Statement<'_> {
    /// The bits of `pattern` and their count, if it holds every field.
    fn fill(&self, pattern: &str) -> Option<(u32, u32)> {
        let fields = self.site.names().filter(|&name| name != "c");
        let mut rest = fields
            .map(|name| Some((*name.as_bytes().last()?, self.site.number(name)?)))
            .collect::<Option<Vec<_>>>()?;
        let (mut bits, mut count) = (0, 0);
        for letter in pattern.bytes().rev().filter(|&letter| letter != b'_') {
            let field = rest.iter_mut().find(|field| field.0 == letter);
            bits |= field.map_or(u32::from(letter == b'1'), |field| {
                std::mem::replace(field, (letter, field.1 >> 1)).1 as u32 & 1
            }) << count;
            count += 1;
        }
        rest.iter().all(|field| field.1 == 0).then_some((bits, count))
    }

    pub(super) fn patterns(&mut self, patterns: &str) -> Option<()> {
        patterns.split('|').find_map(|pattern| match self.fill(pattern)? {
            (bits, 16) => self.narrow(bits),
            (bits, 32) => self.wide(bits),
            _ => None,
        })
    }
}
