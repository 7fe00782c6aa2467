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
fn version_and_help_list_targets_and_processors() {
    let shown = |flags: &[&str]| String::from_utf8(run(flags.iter().copied(), b"").stdout).unwrap();
    let version = shown(&["-version"]);
    assert!(support::targets().iter().all(|target| version.contains(&format!(" - {}\n", target.name()))));
    for flag in ["-mcpu=help", "-mattr=help"] {
        assert_eq!(shown(&[TRIPLE, flag]), "Processors of toy:\n  generic\n  turbo\n");
        assert_eq!(shown(&[flag]).matches("Processors of ").count(), support::targets().len());
    }
}

#[test]
fn a_response_file_stands_for_its_arguments() {
    let folder = tempfile::tempdir().unwrap();
    let [input, outer, inner] = ["a b.ll", "outer", "inner"].map(|name| folder.path().join(name));
    fs::write(&input, SMALL).unwrap();
    let windows = format!("\u{feff}-O0\r\n\"{}\"\r\n", text(&input));
    fs::write(&inner, windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    fs::write(&outer, format!("-O3 '@{}' -o", text(&inner))).unwrap();
    let response = format!("@{}", text(&outer));
    assert_eq!(run([TRIPLE, &response, "-"], b""), run([TRIPLE, "-O0"], SMALL.as_bytes()));
    for (content, phrase) in [(format!("'{response}'"), "name itself"), ("'open".into(), "within a quote")] {
        fs::write(&inner, content).unwrap();
        let refused = run([TRIPLE, &response, "-"], b"");
        assert!(refused.code == 1 && refused.stderr.contains(phrase), "{}", refused.stderr);
    }
}

#[cfg(all(feature = "arm", feature = "bpf"))]
#[test]
fn march_replaces_the_architecture_of_the_triple() {
    for (own, name, expected) in [
        ("x86_64-pc-linux-gnu", "bpf", "bpfel-pc-linux-gnu"),
        ("", "bpfeb", "bpfeb"),
        ("armv8m.main-none-eabi", "thumb", "thumbv8m.main-none-eabi"),
        ("i686-linux-gnueabi", "arm", "armv7a-linux-gnueabi"),
    ] {
        let run = run(["-march", name, "--stop-after=read"], format!("target triple = \"{own}\"").as_bytes());
        assert!(
            String::from_utf8(run.stdout).unwrap().contains(&format!("\"{expected}\"")),
            "{}",
            run.stderr
        );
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
