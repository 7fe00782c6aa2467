//! The library, as front ends use it.

use defuse::mir::{Function, Op, Result};
use defuse::target::{Context, FileType, OptLevel, Pass};
use defuse::{Compiler, Error};

const INPUT: &[u8] = b"define i64 @f(i64 %a, i64 %b) {\n  %r = add i64 %a, %b\n  ret i64 %r\n}";

fn compiler(triple: &str) -> Compiler<'static> {
    let mut compiler = Compiler::new(defuse::TARGETS);
    (compiler.settings.triple, compiler.settings.file_type) = (Some(triple.into()), FileType::Assembly);
    compiler
}

fn assembly(compiler: &mut Compiler<'_>) -> String {
    String::from_utf8(compiler.compile(INPUT).unwrap()).unwrap()
}

fn subtract_instead(func: &mut Function, _: &mut Context<'_>) -> Result<()> {
    let sums: Vec<_> = func.all_insts().filter(|&inst| func.op(inst) == Op::Add).collect();
    sums.into_iter().for_each(|inst| func.set_head(inst, Op::Sub));
    Ok(())
}

#[test]
fn an_added_pass_runs_in_its_place_and_an_optional_one_only_when_optimising() {
    let (required, optional) =
        (Pass::required("own", "", subtract_instead), Pass::optional("own", "", subtract_instead));
    let cases = [
        ("read", required, OptLevel::None, true),
        ("combine", required, OptLevel::None, true),
        ("combine", optional, OptLevel::None, false),
        ("combine", optional, OptLevel::Default, true),
        ("select", required, OptLevel::Default, false),
    ];
    for (anchor, pass, level, subtracts) in cases {
        let mut compiler = compiler("bpfel");
        (compiler.settings.level, compiler.settings.added_passes) = (level, vec![(anchor.into(), pass)]);
        assert_eq!(assembly(&mut compiler).contains("-="), subtracts, "after {anchor} at {level:?}");
    }
    let mut compiler = compiler("bpfel");
    compiler.settings.added_passes.push(("nothing".into(), optional));
    assert!(
        matches!(compiler.compile(INPUT), Err(Error::Settings(message)) if message.contains("`nothing`"))
    );
}

#[test]
fn a_reused_compiler_follows_its_settings_and_survives_errors() {
    let mut reused = compiler("bpfel");
    for triple in ["bpfel", "thumbv7a-linux-gnueabihf", "armv7a-linux-gnueabihf", "bpfel", "bpfel"] {
        reused.settings.triple = Some(triple.into());
        assert!(reused.compile(b"define void @f() { call void asm \"nonsense\", \"\"() ret void }").is_err());
        assert_eq!(assembly(&mut reused), assembly(&mut compiler(triple)));
    }
}

#[test]
fn exploring_changes_no_code_and_refuses_what_it_cannot_show() {
    let mut exploring = compiler("bpfel");
    exploring.settings.explore = Some("f".into());
    assert_eq!(assembly(&mut exploring), assembly(&mut compiler("bpfel")));
    assert!(exploring.report.page.as_ref().unwrap().contains("<h2>regalloc</h2>"));

    let long =
        format!("define void @f(ptr %p) {{\n{}ret void\n}}", "store volatile i8 0, ptr %p\n".repeat(5001));
    assert!(exploring.compile(long.as_bytes()).unwrap_err().to_string().contains("5000 instructions"));
    assert_eq!(exploring.report.page, None);
    exploring.settings.explore = Some("g".into());
    assert!(exploring.compile(INPUT).unwrap_err().to_string().contains("no function `g`"));
}
