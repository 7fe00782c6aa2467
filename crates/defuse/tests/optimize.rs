//! The optimiser's stage, and the commands that find a miscompile.

mod support;

use defuse::mir::{Function, Op};
use support::run;

const PROGRAM: &str = r#"
target triple = "thumbv7a-linux-gnueabihf"
@format = private constant [12 x i8] c"%s %04d %x\0A\00"
@word = private constant [4 x i8] c"sum\00"
declare i32 @printf(ptr, ...)
define internal i32 @sum(i32 %a, i32 %b) {
  %slot = alloca i32
  store i32 %a, ptr %slot
  %v = load i32, ptr %slot
  %r = add i32 %v, %b
  ret i32 %r
}
define i32 @main() {
  %r = call i32 @sum(i32 -50, i32 8)
  call i32 (ptr, ...) @printf(ptr @format, ptr @word, i32 %r, i32 255)
  ret i32 %r
}
"#;

fn printed(flags: &str, input: &str) -> String {
    let run = run(flags.split(' '), input.as_bytes());
    assert_eq!(run.code, 0, "{}", run.stderr);
    String::from_utf8(run.stdout).unwrap()
}

#[test]
fn run_prints_the_output_and_then_the_result() {
    assert_eq!(printed("run -", PROGRAM), "sum -042 ff\n-42\n");
    assert_eq!(printed("run - --optimize", PROGRAM), "sum -042 ff\n-42\n");
    assert_eq!(printed("run - --optimize --entry sum 40 -2", PROGRAM), "38\n");
}

#[test]
fn run_refuses_a_wrong_call_and_an_endless_one() {
    for (flags, message) in [
        ("run - --entry none", "defines no function `@none`"),
        ("run - --entry sum 1", "takes 2 arguments, not 1"),
        ("run - --entry sum 1 4294967296", "`4294967296` is no i32"),
        ("run - --max-steps 3", "limit of steps"),
    ] {
        let run = run(flags.split(' '), PROGRAM.as_bytes());
        assert!(run.code == 1 && run.stderr.contains(message), "{flags}: {}", run.stderr);
    }
}

#[test]
fn check_names_the_first_pass_that_changes_the_result() {
    assert!(printed("check - --optimize", PROGRAM).ends_with("passes keep what the program does\n"));
    // The declaration lies, so a pass that believes it changes the program.
    let lying =
        PROGRAM.replace("@printf(ptr, ...)\n", "@printf(ptr, ...) memory(none) nounwind willreturn\n");
    let run = run(["check", "-", "--run-pass=sroa,early-cse,dce,dse"], lying.as_bytes());
    assert_eq!(run.code, 1);
    assert!(
        run.stderr.contains("after `dce`, pass number 3, the program prints something else"),
        "{}",
        run.stderr
    );
}

#[test]
fn the_bisect_limit_skips_later_passes() {
    let at =
        |limit| run(["--optimize", "--stop-after=combine", "--opt-bisect-limit", limit], PROGRAM.as_bytes());
    let has_load = |limit| {
        let text = at(limit).stdout;
        let mut no_machine = |_: &_| Ok(defuse::mir::Machine::NONE);
        let layout = defuse::mir::DataLayout::new(32, false);
        let program = defuse::mir::text::parse_program(&text, layout, &mut no_machine).unwrap();
        program.functions.iter().any(|func: &Function| func.all_insts().any(|inst| func.op(inst) == Op::Load))
    };
    assert!(has_load("0") && !has_load("1"));
    assert!(at("1").stderr.starts_with("; 1: running sroa on @sum\n; 2: skipping combine on @sum\n"));
    let machine = run(["--opt-bisect-limit=0"], PROGRAM.as_bytes());
    assert!(
        machine.code == 0 && machine.stderr.contains("skipping machine-cse on @main"),
        "{}",
        machine.stderr
    );
}

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    let mut input = String::from("target triple = \"thumbv7a-linux-gnueabihf\"\n");
    for index in 0..400 {
        let linkage = if index % 3 == 0 { "" } else { "internal" };
        input += &format!(
            "define {linkage} i32 @f{index}(i32 %x) {{
              %a = call i32 @f{}(i32 %x)
              %b = call i32 @f{}(i32 %a)
              %c = mul i32 %b, {index}
              %d = xor i32 %c, %a
              ret i32 %d
            }}\n",
            index / 2,
            if index % 50 == 0 { index + 7 } else { index / 3 },
        );
    }
    assert_eq!(printed("--optimize --threads=1", &input), printed("--optimize --threads=4", &input));
}
