//! The ABI suite: random C signatures, with the caller from one compiler and the callee from another.
//!
//! Each side checks every scalar that it receives against the constant that the other side sends.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use fastrand::Rng;

use super::suites::{Check, check};
use crate::cache::{cached, workspace};
use crate::frontend;
use crate::job::{Job, Workload};
use crate::targets::Target;

const SEEDS: u64 = 4;
const FUNCTIONS: usize = 60;
const STRUCTS: usize = 24;

const PRELUDE: &str = "#include <stdarg.h>\n#include <stdio.h>\nextern int failures;\n\
    #define CHECK(ok) if (!(ok)) failures++, printf(\"%s: %s\\n\", __func__, #ok)\n";

const NARROW: [&str; 6] = ["_Bool", "signed char", "unsigned char", "short", "unsigned short", "float"];
/// The types that an ellipsis leaves as they are.
const PROMOTED: [&str; 6] = ["int", "unsigned", "long long", "unsigned long long", "double", "void *"];

pub(super) fn checks(target: &Target) -> Vec<(String, Check)> {
    let (mut checks, crate_name) = (Vec::new(), target.crate_name);
    for (side, we_call) in [("caller", true), ("callee", false)] {
        for seed in 1..=SEEDS {
            let body = move |job: &mut Job| {
                let (caller, callee) = generate(seed, job.target.platform.mixes_any_variadic());
                mix(job, [store("caller.c", &caller)?, store("callee.c", &callee)?], we_call)
            };
            checks.push((format!("{side}-{seed}"), check(body)));
        }
        // What only one target passes is written out. The halves are copied, header and all, into the cache.
        let own = move |part: &str| workspace(&format!("tests/abi/{crate_name}{part}"));
        if own("-caller.c").exists() {
            let half = move |part| {
                let include = format!("#include \"{crate_name}.h\"");
                store(
                    part,
                    &fs::read_to_string(own(&format!("-{part}")))?
                        .replace(&include, &fs::read_to_string(own(".h"))?),
                )
            };
            checks.push((
                format!("{side}-own"),
                check(move |job| mix(job, [half("caller.c")?, half("callee.c")?], we_call)),
            ));
        }
    }
    checks
}

fn mix(job: &mut Job, [caller, callee]: [PathBuf; 2], we_call: bool) -> Result<()> {
    let target = job.target;
    let (ours, theirs) = if we_call { (caller, callee) } else { (callee, caller) };
    let compiler = target.platform.gcc(target).unwrap_or_else(|| target.clang());
    let compile = compiler.args(target.platform.header_flags()?).args(["-O1", "-w", "-c"]).arg(theirs);
    let reference =
        cached("abi", "reference.o", compile.to_string(), |out| compile.arg("-o").arg(out).run().map(drop))?;
    let mut objects = job.compile(&[frontend::ir(target, &ours, &["-w"])?], &[])?;
    objects.push(reference.display().to_string());
    job.link(&objects)?;
    job.check(&Workload::SELF_CHECKING, false)
}

fn store(name: &str, text: &str) -> Result<PathBuf> {
    cached("abi", name, text, |out| Ok(fs::write(out, text)?))
}

/// A C type, with the path to each scalar in it and that scalar's type.
#[derive(Clone)]
struct Type {
    name: String,
    leaves: Vec<(String, &'static str)>,
}

impl Type {
    fn scalar(name: &'static str) -> Self {
        Self { name: name.into(), leaves: vec![(String::new(), name)] }
    }
}

struct Generator {
    rng: Rng,
    mixes_any_variadic: bool,
    structs: Vec<Type>,
    header: String,
    caller: String,
    callee: String,
}

/// The caller's source and the callee's.
fn generate(seed: u64, mixes_any_variadic: bool) -> (String, String) {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        mixes_any_variadic,
        structs: Vec::new(),
        header: PRELUDE.into(),
        caller: String::new(),
        callee: String::new(),
    };
    (0..STRUCTS).for_each(|index| generator.define_struct(index));
    (0..FUNCTIONS).for_each(|index| generator.define_function(index));
    let Generator { header, caller, callee, .. } = generator;
    let calls: String = (0..FUNCTIONS).map(|index| format!("  call{index}();\n")).collect();
    let main = format!("int failures;\nint main(void) {{\n{calls}  return failures != 0;\n}}\n");
    (format!("{header}{caller}{main}"), header + &callee)
}

impl Generator {
    fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
        choices[rng.usize(..choices.len())].clone()
    }

    fn scalar(&mut self, promoted: bool) -> Type {
        let choices = if promoted || self.rng.bool() { &PROMOTED } else { &NARROW };
        Type::scalar(Self::pick(&mut self.rng, choices))
    }

    fn float(&mut self, promoted: bool) -> Type {
        Type::scalar(if promoted || self.rng.bool() { "double" } else { "float" })
    }

    fn define_struct(&mut self, index: usize) {
        // Each member is a type and, for an array, a length.
        let members: Vec<(Type, Option<usize>)> = match index % 6 {
            // Homogeneous floats, up to one more than fits in registers on common ABIs.
            0 => vec![(self.float(false), None); self.rng.usize(1..=5)],
            1 => vec![(self.float(false), Some(self.rng.usize(1..=4)))],
            2 => vec![(Type::scalar("signed char"), Some(self.rng.usize(1..=19)))],
            // Large enough to go `byval`, which may still be split between registers and stack.
            3 => vec![(self.scalar(false), None), (Type::scalar("int"), Some(self.rng.usize(16..=24)))],
            4 => (0..self.rng.usize(1..=5)).map(|_| (self.scalar(false), None)).collect(),
            _ => vec![(Self::pick(&mut self.rng, &self.structs), None), (self.scalar(false), None)],
        };
        let mut new = Type { name: format!("struct s{index}"), leaves: Vec::new() };
        self.header += &format!("{} {{", new.name);
        for (number, (member, length)) in members.iter().enumerate() {
            let subscript = |index: usize| length.map_or(String::new(), |_| format!("[{index}]"));
            self.header += &format!(" {} m{number}{};", member.name, subscript(length.unwrap_or(0)));
            for element in (0..length.unwrap_or(1)).map(subscript) {
                new.leaves.extend(
                    member.leaves.iter().map(|(path, leaf)| (format!(".m{number}{element}{path}"), *leaf)),
                );
            }
        }
        self.header += " };\n";
        self.structs.push(new);
    }

    /// A type; `float_share` tenths of them are floats, so that some signatures run out of float registers.
    fn any_type(&mut self, float_share: u8, promoted: bool) -> Type {
        if self.rng.u8(..10) < float_share {
            self.float(promoted)
        } else if self.rng.u8(..3) == 0 {
            Self::pick(&mut self.rng, &self.structs)
        } else {
            self.scalar(promoted)
        }
    }

    /// Statements that declare and fill the variable `name`, and statements that check it.
    fn value(&mut self, ty: &Type, name: &str) -> (String, String) {
        let (mut fill, mut check) = (format!("  {} {name};\n", ty.name), String::new());
        for (path, leaf) in &ty.leaves {
            let constant = match *leaf {
                "_Bool" => self.rng.u8(..2).to_string(),
                "float" => format!("{}.25f", self.rng.i16(..)),
                "double" => format!("{}.125", self.rng.i64(..) >> 16),
                "void *" => format!("(void *){:#x}ul", self.rng.u32(..)),
                _ => format!("({leaf}){:#x}ull", self.rng.u64(..)),
            };
            fill += &format!("  {name}{path} = {constant};\n");
            check += &format!("  CHECK({name}{path} == {constant});\n");
        }
        (fill, check)
    }

    fn define_function(&mut self, index: usize) {
        let float_share = Self::pick(&mut self.rng, &[0, 2, 2, 7]);
        let count = self.rng.usize(..=18);
        let variadic = count > 1 && index % 4 == 3;
        // Three scalars always have registers.
        let fixed_limit = if self.mixes_any_variadic { 6 } else { 4 };
        let fixed = if variadic { self.rng.usize(1..count.min(fixed_limit)) } else { count };
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        let (mut sends, mut receives) = (String::new(), String::new());
        for position in 0..count {
            // `va_start` needs the last named parameter to be of a promoted type too.
            let ty = if !variadic || self.mixes_any_variadic {
                self.any_type(float_share, variadic && position + 1 >= fixed)
            } else {
                self.scalar(position + 1 >= fixed)
            };
            let name = format!("a{position}");
            let (fill, check) = self.value(&ty, &name);
            if position == fixed {
                receives += &format!("  va_list list;\n  va_start(list, a{});\n", fixed - 1);
                parameters.push("...".into());
            }
            if position < fixed {
                parameters.push(format!("{} {name}", ty.name));
            } else {
                receives += &format!("  {0} {name} = va_arg(list, {0});\n", ty.name);
            }
            sends += &fill;
            receives += &check;
            arguments.push(name);
        }
        if variadic {
            receives += "  va_end(list);\n";
        }
        let result = self.any_type(1, false);
        let (fill, check) = self.value(&result, "r");
        let parameters = if count == 0 { "void".into() } else { parameters.join(", ") };
        let signature = format!("{} f{index}({parameters})", result.name);
        self.header += &format!("{signature};\n");
        self.callee += &format!("{signature} {{\n{receives}{fill}  return r;\n}}\n");
        let call = format!("  {} r = f{index}({});\n", result.name, arguments.join(", "));
        self.caller +=
            &format!("__attribute__((noinline)) void call{index}(void) {{\n{sends}{call}{check}}}\n");
    }
}
