//! Random programs of integer arithmetic, whose control flow the verifier can follow.

use fastrand::Rng;

use crate::expressions::{Generator, TYPES, VARIABLES};

const FUNCTIONS: usize = 6;

/// The program for `seed`, without the harness. Its functions are global, so each is verified once.
pub(super) fn program(seed: u64, version: u8) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), divides_signed: version == 4 };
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
