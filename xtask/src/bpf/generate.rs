//! Random programs of integer arithmetic in all widths, with no undefined behaviour under `-fwrapv`.

use fastrand::Rng;

const TYPES: [&str; 10] = ["u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64", "u32", "s32"];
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
const VARIABLES: usize = 8;
const FUNCTIONS: usize = 6;

struct Generator {
    random: Rng,
    version: u8,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn expression(&mut self, depth: u32) -> String {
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
            4 if self.version == 4 => format!("(({ty}){a} {} (s16)({b} & ~1 | 4))", self.pick(&["/", "%"])),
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

/// The program for `seed`, without the harness. Its functions are global, so each is verified once.
pub(super) fn program(seed: u64, version: u8) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), version };
    let (mut text, mut calls) = (String::new(), String::new());
    for function in 0..FUNCTIONS {
        let params: Vec<String> =
            (0..4).map(|index| format!("{} v{index}", generator.pick(&TYPES))).collect();
        text += &format!(
            "__attribute__((noinline)) {} f{function}({}) {{\n",
            generator.pick(&TYPES[2..]),
            params.join(", ")
        );
        for index in 4..VARIABLES {
            text += &format!(
                "  {}{} v{index} = v{};\n",
                generator.pick(&["", "", "volatile "]),
                generator.pick(&TYPES),
                index - 4
            );
        }
        for step in 0..8 {
            let (target, value) = (generator.random.usize(..VARIABLES), generator.expression(2));
            text += &match step {
                2 | 6 => format!("  if ({}) v{target} = {value};\n", generator.expression(1)),
                4 if function > 0 => format!("  v{target} ^= f0(v1, {value}, v6, v3);\n"),
                _ => format!("  v{target} += {value};\n"),
            };
        }
        text += "  u64 sum = 0;\n";
        text.extend((0..VARIABLES).map(|index| format!("  sum = sum * 31 + v{index};\n")));
        text += "  return sum ^ sum >> 32;\n}\n";
        calls += &format!("  io->out[{function}] = f{function}(io->a, io->b, io->c, io->d);\n");
    }
    format!("{text}RUN {{\n{calls}  return 0;\n}}\n")
}
