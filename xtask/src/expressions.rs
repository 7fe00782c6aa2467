//! Random C expressions of integer arithmetic in all widths, with no undefined behaviour under `-fwrapv`.

use fastrand::Rng;

pub(crate) const TYPES: [&str; 10] = ["u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64", "u32", "s32"];
const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "-1",
    "3",
    "255",
    "0x8000",
    "0xffff",
    "0x7fffffff",
    "0x80000000u",
    "0xffffffffu",
    "0xfffff000ull",
    "0x123456789abll",
];
/// They are called `v0`, `v1` and so on.
pub(crate) const VARIABLES: usize = 8;

pub(crate) struct Generator {
    pub(crate) random: Rng,
    pub(crate) divides_signed: bool,
}

impl Generator {
    pub(crate) fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    pub(crate) fn expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return if self.random.u8(..4) == 0 {
                self.pick(&NUMBERS).into()
            } else {
                format!("v{}", self.random.usize(..VARIABLES))
            };
        }
        let ([a, b], ty) =
            ([depth - 1, self.random.u32(..depth)].map(|depth| self.expression(depth)), self.pick(&TYPES));
        match self.random.u8(..13) {
            0 => format!("({ty}){a}"),
            1 => format!("(({}){a} {} ({b} & 31))", self.pick(&TYPES[4..]), self.pick(&["<<", ">>"])),
            2 => format!(
                "(({}){a} {} {})",
                self.pick(&["u64", "s64"]),
                self.pick(&["<<", ">>"]),
                self.pick(&["8", "32", "48", "63"])
            ),
            3 => format!("(({0}){a} {1} (({0}){b} | 1))", self.pick(&["u32", "u64"]), self.pick(&["/", "%"])),
            4 if self.divides_signed => format!("(({ty}){a} {} (s16)({b} & ~1 | 4))", self.pick(&["/", "%"])),
            5 => format!("(({ty}){a} {} ({ty}){b})", self.pick(&["<", "<=", ">", ">=", "==", "!="])),
            6 => format!(
                "({a} {} {b} ? {} : {})",
                self.pick(&["<", ">=", "==", "&"]),
                self.expression(1),
                self.expression(0)
            ),
            7 => format!("__builtin_bswap{}({a})", self.pick(&["16", "32", "64"])),
            8 => format!("({}{a})", self.pick(&["- ", "~", "!"])),
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*", "&", "|", "^"])),
        }
    }
}
