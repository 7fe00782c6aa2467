//! The command's dealings with files, threads and flags.

mod support;

use std::fs;
use std::path::Path;

use support::run;

const TRIPLE: &str = "-mtriple=riscv32";
const SMALL: &str = "define i32 @f(i32 %x) {\n  %unused = add i32 %x, 1\n  ret i32 %x\n}\n";

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// Functions of rising size. Those whose numbers are in `failing` end with an `sdiv`.
fn many_functions(failing: &[usize]) -> String {
    let function = |number: usize| {
        let last = if failing.contains(&number) { "sdiv" } else { "mul" };
        format!(
            "define void @f{number}(i32 %x) {{\n{}{last} i32 %x, {number}\nret void }}\n",
            "add nuw nsw i32 %x, 123456789 ; padding\n".repeat(number)
        )
    };
    (0..120).map(function).collect()
}

#[test]
fn any_number_of_threads_gives_the_same_output_and_reports() {
    let input = many_functions(&[]);
    let on =
        |threads| run([TRIPLE, "--stats", "--print-after=check", "--threads", threads], input.as_bytes());
    let alone = on("1");
    assert!(alone.code == 0 && alone.stderr.ends_with("7260  sweep.removed\n"), "{}", alone.stderr);
    assert!(on("2") == alone && on("7") == alone);
}

#[test]
fn the_first_error_in_input_order_wins() {
    for threads in ["1", "4"] {
        let stderr = run([TRIPLE, "--threads", threads], many_functions(&[3, 119]).as_bytes()).stderr;
        assert!(stderr.contains("sdiv i32 %x, 3\n"), "{stderr}");
    }
}

#[test]
fn output_is_named_after_the_input_as_llc_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("a.b.ll");
    fs::write(&input, SMALL).unwrap();
    for flag in ["-filetype=null", "-filetype=obj", "-O2", "--stop-after=read"] {
        assert_eq!(run([TRIPLE, flag, text(&input)], b"").code, 0);
    }
    let mut names: Vec<_> =
        fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["a.b.ll", "a.b.mir", "a.b.o", "a.b.s"]);
    assert_eq!(fs::read(folder.path().join("a.b.s")).unwrap(), run([TRIPLE], SMALL.as_bytes()).stdout);
    let permissions = |name| fs::metadata(folder.path().join(name)).unwrap().permissions();
    assert_eq!(permissions("a.b.o"), permissions("a.b.ll"));
}

#[cfg(unix)]
#[test]
fn output_goes_through_a_symbolic_link() {
    let folder = tempfile::tempdir().unwrap();
    let (link, file) = (folder.path().join("link"), folder.path().join("file"));
    fs::write(&file, "old").unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    assert_eq!(run([TRIPLE, "-o", text(&link)], SMALL.as_bytes()).code, 0);
    assert!(link.is_symlink() && fs::read(&file).unwrap().starts_with(b"Assembly"));
}

#[test]
fn every_step_is_timed_in_order() {
    let stderr = run([TRIPLE, "-time-passes"], many_functions(&[]).as_bytes()).stderr;
    let steps: Vec<_> = stderr.lines().filter_map(|line| line.split_whitespace().last()).collect();
    assert_eq!(steps, ["read", "check", "sweep", "encode", "write", "total"]);
}

#[test]
fn help_and_version_go_to_standard_output() {
    for (flag, expected) in [("-help", "--list-passes"), ("--version", env!("CARGO_PKG_VERSION"))] {
        let shown = run([flag], b"");
        assert!(shown.code == 0 && String::from_utf8(shown.stdout).unwrap().contains(expected));
    }
}

#[test]
fn the_samples_read_back_from_mir() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests");
    for name in [
        "samples/call.ll",
        "samples/gcd.ll",
        "samples/sum.ll",
        "stress/saturate.ll",
        "stress/wide-and-odd.ll",
    ] {
        let mir = run([TRIPLE, "--verify", "--stop-after=read"], &fs::read(tests.join(name)).unwrap());
        assert_eq!(mir.stderr, "");
        assert_eq!(run(["--stop-after=read"], &mir.stdout), mir);
    }
}
