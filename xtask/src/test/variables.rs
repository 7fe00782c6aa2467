//! Random functions with many variables. Wherever the debugger stops in the optimised code, each must
//! show what it shows in the unoptimised code, or nothing.

use std::fmt::Write;
use std::fs;

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::debug::debug;
use super::suites::{Check, check};
use crate::frontend;
use crate::job::{Failure, Job};
use crate::process::Cmd;

const TYPES: [&str; 9] = [
    "unsigned",
    "unsigned",
    "unsigned",
    "unsigned long long",
    "unsigned char",
    "short",
    "double",
    "float",
    "unsigned",
];
const VARIABLES: usize = 18;
const PARAMETERS: usize = 10;
/// The most times that the debugger stops in one program.
const STOPS: usize = 40;
/// The least share of values that must be shown.
const MIN_SHOWN: f64 = 0.3;

pub(super) fn checks(count: u64) -> Vec<(String, Check)> {
    (0..count).map(|seed| (format!("variables-{seed}"), check(move |job| compare(job, seed)))).collect()
}

struct Generator {
    rng: Rng,
    types: Vec<&'static str>,
    out: String,
}

impl Generator {
    fn is_float(&self, variable: usize) -> bool {
        matches!(self.types[variable], "double" | "float")
    }

    /// A variable as an unsigned integer. Floats stay small whole numbers, so that this is exact.
    fn term(&mut self) -> String {
        let variable = self.rng.usize(..VARIABLES);
        let cast = if self.types[variable] == "unsigned long long" { "" } else { "(unsigned)" };
        format!("{cast}v{variable}")
    }

    fn statements(&mut self, count: usize, depth: usize) {
        for _ in 0..count {
            let (target, a, b, number) =
                (self.rng.usize(..VARIABLES), self.term(), self.term(), self.rng.u32(1..300));
            let value = match self.rng.u8(..8) {
                0 => format!("{a} + {number}"),
                1 => format!("{a} * {b} + {number}"),
                2 => format!("{a} < {b} ? {a} : {number}"),
                3 => format!("{a} >> {} ^ {b}", number % 8),
                4 => format!("input[{a} & 7]"),
                5 => number.to_string(),
                _ => format!("{a} - {b}"),
            };
            let line = match self.rng.u8(..if depth < 2 { 12 } else { 10 }) {
                0..=2 => "stop();".to_owned(),
                3 => format!("output = {a};"),
                10 => {
                    self.out += &format!("if ({a} & 2) {{\n");
                    self.statements(3, depth + 1);
                    self.out += "} else {\n";
                    self.statements(2, depth + 1);
                    "}".to_owned()
                }
                11 => {
                    self.out += "for (unsigned round = 0; round < input[8]; round++) {\n";
                    self.statements(6, depth + 1);
                    "}".to_owned()
                }
                _ if self.is_float(target) => format!("v{target} = (unsigned)({value}) & 1023;"),
                _ => format!("v{target} = {value};"),
            };
            writeln!(self.out, "{line}").expect("a string takes any text");
        }
    }
}

fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let types: Vec<_> = (0..VARIABLES).map(|_| TYPES[rng.usize(..TYPES.len())]).collect();
    let declared = |index: usize| format!("{} v{index}", types[index]);
    let parameters: Vec<_> = (0..PARAMETERS).map(declared).collect();
    let mut out = format!(
        "volatile unsigned input[9] = {{ 3, 14, 15, 92, 65, 35, 89, 79, 2 }}, output;\n\
         __attribute__((noinline, weak)) void stop(void) {{}}\n\
         __attribute__((noinline, weak)) unsigned work({}) {{\n",
        parameters.join(", ")
    );
    (PARAMETERS..VARIABLES)
        .for_each(|index| out += &format!("{} = input[{}];\n", declared(index), index % 8));
    let mut generator = Generator { rng, types: types.clone(), out };
    generator.statements(40, 0);
    let kept: Vec<_> = (0..VARIABLES).map(|_| generator.term()).collect();
    let arguments: Vec<_> = (0..PARAMETERS).map(|index| (7 * index + 1).to_string()).collect();
    let (kept, arguments) = (kept.join(" ^ "), arguments.join(", "));
    generator.out
        + &format!("stop();\nreturn {kept};\n}}\nint main(void) {{ output = work({arguments}); }}\n")
}

/// The lines `name = value` that the debugger prints in the caller, at each stop.
fn observe(job: &mut Job, source: &str, is_promoted: bool) -> Result<Vec<String>> {
    fs::write(job.path("variables.c"), source)?;
    let mut ir = frontend::ir(
        job.target,
        &job.path("variables.c"),
        if is_promoted { frontend::UNOPTIMISED } else { &["-O0"] },
    )?;
    // Most other passes of LLVM leave some records stale.
    if is_promoted {
        Cmd::new("opt-22").args(["-S", "-passes=sroa", "-o"]).arg(job.path("promoted.ll")).arg(ir).run()?;
        ir = job.path("promoted.ll");
    }
    job.build(&[ir])?;
    let prints: String =
        (0..VARIABLES).map(|index| format!("echo v{index}=\noutput v{index}\necho \\n\n")).collect();
    let script = format!(
        "break stop\ncontinue\nset $stops = 0\nwhile $_isvoid($_exitcode) && $stops++ < {STOPS}\nup\n{prints}continue\nend\n"
    );
    Ok(debug(job, &script)?.lines().filter(|line| line.starts_with('v')).map(str::to_owned).collect())
}

fn compare(job: &mut Job, seed: u64) -> Result<()> {
    let source = program(seed);
    let (expected, seen) = (observe(job, &source, false)?, observe(job, &source, true)?);
    ensure!(
        !expected.is_empty() && expected.len() == seen.len(),
        Failure::wrong("the stops differ in number")
    );
    let mut shown = 0;
    for (index, (expected, seen)) in expected.iter().zip(&seen).enumerate() {
        if !seen.contains("<optimized out>") {
            let stop = index / VARIABLES + 1;
            ensure!(expected == seen, Failure::wrong(format!("at stop {stop}, {seen} and not {expected}")));
            shown += 1;
        }
    }
    let message = format!("only {shown} of {} values are shown", seen.len());
    ensure!(f64::from(shown) >= MIN_SHOWN * seen.len() as f64, Failure::wrong(message));
    Ok(())
}
