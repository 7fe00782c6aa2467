//! Unusual input gives the output of the plain spelling. Bad input is refused with its cause and its
//! place, and leaves every file as it was.

mod support;

use std::fs;
use std::path::Path;

use support::run;

const TRIPLE: &str = "-mtriple=riscv32";
const PLAIN: &str = r#"target datalayout = "e-p:32:32-i64:64"
%node = type { ptr, i32 }
@text = constant [4 x i8] c"};\22{"
define i32 @f(ptr %p, i1 %c) #0 {
entry:
  %q = getelementptr %node, ptr %p, i32 0, i32 1
  br i1 %c, label %then, label %done
then:
  %v = load i32, ptr %q, align 4
  br label %done
done:
  %r = phi i32 [ %v, %then ], [ 0, %entry ]
  ret i32 %r
}
attributes #0 = { nounwind }
"#;
/// What `llvm-as-22` makes of that.
const BITCODE: &[u8] = include_bytes!("plain.bc");

fn read(input: &[u8]) -> Vec<u8> {
    let run = run([TRIPLE, "--stop-after=read"], input);
    assert_eq!((run.code, &*run.stderr), (0, ""));
    run.stdout
}

/// Checks that a run on `input` with `flags` is refused with every one of `phrases`, and changes no file.
#[track_caller]
fn refuses_with(flags: &[&str], input: impl AsRef<[u8]>, phrases: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let (source, output) = (folder.path().join("in.ll"), folder.path().join("out.o"));
    fs::write(&source, &input).unwrap();
    fs::write(&output, "old").unwrap();
    let base = [TRIPLE, "-filetype=obj", source.to_str().unwrap(), "-o", output.to_str().unwrap()];
    let flags: Vec<String> =
        flags.iter().map(|flag| flag.replace("FOLDER", folder.path().to_str().unwrap())).collect();
    let run = run(base.into_iter().chain(flags.iter().map(String::as_str)), b"");
    assert_eq!(run.code, 1, "{}", run.stderr);
    assert!(phrases.iter().all(|phrase| run.stderr.contains(phrase)), "{}", run.stderr);
    assert!(
        run.stderr.len() < 1000 && !run.stderr.contains(|c: char| c.is_control() && c != '\n'),
        "{:?}",
        run.stderr
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    assert!(fs::read(output).unwrap() == b"old" && fs::read(source).unwrap() == input.as_ref());
}

#[track_caller]
fn refuses(input: impl AsRef<[u8]>, phrases: &[&str]) {
    refuses_with(&[], input, phrases);
}

#[test]
fn the_way_that_a_file_is_saved_changes_nothing() {
    let plain = read(PLAIN.as_bytes());
    for text in [PLAIN, str::from_utf8(&plain).unwrap()] {
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big_endian = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        let spellings: [Vec<u8>; 10] = [
            big_endian,
            format!("\n \t\n{}\n\n", text.replace('\n', " \t\n")).into(),
            text.replace("  ", "\t").into(),
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            text.trim_end().into(),
            format!("\u{feff}{text}").into(),
            utf16,
            text.replace('\n', &format!(" ; }} \" {{ {}\n", "x".repeat(1 << 16))).into(),
            [b"; \xff\xfe\x00\n", text.as_bytes()].concat(),
        ];
        for spelling in spellings {
            assert_eq!(read(&spelling), plain);
        }
    }
}

#[test]
fn other_spellings_of_the_module_change_nothing() {
    let debug_call =
        "call void @llvm.dbg.value(metadata i32 %r, metadata !0, metadata !DIExpression()), !dbg !0\n";
    let debug_record = "#dbg_label(!0, !0)\n";
    let debug_nodes =
        "declare void @llvm.dbg.value(metadata, metadata, metadata)\n!0 = distinct !DILocation(line: 1)";
    let spellings = [
        PLAIN.replace('\n', " "),
        PLAIN.replace('\n', &" ".repeat(1 << 16)),
        PLAIN.replace('\n', " /* } \" \n ; */ "),
        PLAIN
            .replace("ptr %q", "i32* %q")
            .replace("ptr", "%node*")
            .replace("getelement%node*", "getelementptr"),
        PLAIN.split_once('\n').unwrap().1.into(),
        PLAIN.replace("ret", &format!("{debug_call}{debug_record}ret")) + debug_nodes,
        format!("{PLAIN}!0 = {}{}", "!{".repeat(100_000), "}".repeat(100_000)),
    ];
    for spelling in spellings {
        assert_eq!(read(spelling.as_bytes()), read(PLAIN.as_bytes()));
    }
}

#[test]
fn bitcode_is_known_by_its_content() {
    let expected = run([TRIPLE], PLAIN.as_bytes());
    let header = [0x0b17_c0de, 0, 20, BITCODE.len() as u32, 0].map(u32::to_le_bytes).concat();
    for spelling in [BITCODE, &[&header, BITCODE].concat(), &[BITCODE, &[0; 12]].concat()] {
        assert_eq!(run([TRIPLE], spelling), expected);
    }
    let file = tempfile::Builder::new().suffix(".ll").tempfile().unwrap();
    fs::write(&file, BITCODE).unwrap();
    assert_eq!(run([TRIPLE, "-o", "-", file.path().to_str().unwrap()], b""), expected);
}

#[test]
fn bitcode_that_is_cut_off_is_refused_as_truncated() {
    refuses(&BITCODE[..BITCODE.len() / 2], &["in.ll: error:", "truncated"]);
    for length in 4..BITCODE.len() {
        let run = run([TRIPLE], &BITCODE[..length]);
        assert!(run.code == 1 && run.stderr.contains("truncated"), "at {length}: {}", run.stderr);
    }
}

#[test]
fn damaged_bitcode_never_causes_an_internal_error() {
    let targets = support::targets();
    let mut compiler = defuse::Compiler::new(&targets);
    (compiler.settings.triple, compiler.settings.verify) = (Some("riscv32".into()), true);
    for bit in (0..8 * BITCODE.len()).step_by(3) {
        let mut damaged = BITCODE.to_vec();
        damaged[bit / 8] ^= 1 << (bit % 8);
        let outcome = compiler.compile(&damaged);
        assert!(!matches!(outcome, Err(defuse::Error::Internal { .. })), "at bit {bit}: {outcome:?}");
    }
}

#[test]
fn lines_are_counted_whatever_ends_them() {
    for end in ["\r", "\r\n"] {
        refuses(PLAIN.replace("load", "lode").replace('\n', end), &["in.ll:9:8"]);
    }
}

#[test]
fn an_empty_file_is_an_empty_module() {
    assert_eq!(run([TRIPLE], b"").stdout, b"Assembly Default pic=false Default []\n");
}

#[test]
fn text_that_is_cut_off_is_refused() {
    refuses(&PLAIN[..PLAIN.find("done:").unwrap()], &["in.ll:4:33", "the input ends"]);
    refuses(&PLAIN[..PLAIN.find("\\22").unwrap()], &["in.ll:3:28", "this string has no end"]);
    refuses(PLAIN.replace("align 4", "align 4, !tbaa !7"), &["in.ll:9:41", "undefined metadata `!7`"]);
}

#[test]
fn a_file_that_is_not_ir_is_refused_without_its_control_bytes() {
    refuses(b"\x7fELF\x01\x1b[2J\x00\x07\xff\x9b", &["in.ll:1:1", "expected a function"]);
    refuses("@\"\\1B[2J\" = global i8 0\n@\"\\1B[2J\" = global i8 0", &["in.ll:2:1", "defined twice"]);
}

#[test]
fn characters_that_do_not_show_are_named() {
    refuses(PLAIN.replace("  ret", "\u{a0} ret"), &["in.ll:13:1", "U+00A0"]);
    refuses(format!("{PLAIN}!0 = !{{}}\n\u{feff}"), &["in.ll:17:1", "byte-order mark"]);
}

#[test]
fn invalid_functions_are_refused_at_their_place() {
    refuses(PLAIN.replace("load", "lode"), &["in.ll:9:8", "expected an instruction, found `lode`"]);
    refuses(PLAIN.replace("ptr %q,", "ptr %z,"), &["in.ll:9:22", "undefined value `%z`"]);
    refuses(PLAIN.replace("%v =", "%q ="), &["in.ll:9:3", "defined twice"]);
    refuses(PLAIN.replace("br i1 %c", "br i1 %q"), &["in.ll:7:9", "type `i1`, found `ptr`"]);
    refuses(PLAIN.replace("  br label %done\n", ""), &["in.ll:10:1", "no terminator"]);
    refuses(PLAIN.replace("ret i32 %r", "ret i32 %v"), &["in.ll:13:11", "does not dominate"]);
    refuses(PLAIN.replace(", [ 0, %entry ]", ""), &["in.ll:12:3", "lacks an entry"]);
}

#[test]
fn unknown_and_foreign_intrinsics_are_refused() {
    for name in ["llvm.no.such.i32", "llvm.x86.sse2.pause"] {
        refuses(
            format!("declare void @{name}()\ndefine void @f() {{ call void @{name}() ret void }}"),
            &["in.ll:2:30", name],
        );
    }
}

#[test]
fn another_layout_is_refused_with_both() {
    refuses(PLAIN.replace("p:32:32", "p:64:64"), &["in.ll:1:21", "`e-p:64:64-i64:64`", "`e-p:32:32-i64:64`"]);
}

#[test]
fn bad_flags_and_paths_are_refused_by_name() {
    refuses_with(&["-mcpu=trubo"], "", &["`trubo`", "did you mean `turbo`?"]);
    refuses_with(&["-march=thmub"], "", &["`thmub`", "did you mean `thumb`?"]);
    refuses_with(&["-function-section"], "", &["similar argument", "function-sections"]);
    refuses_with(&["-code-model=tiny"], "", &["'tiny'", "medium"]);
    refuses_with(&["@FOLDER/missing"], "", &["response file", "missing"]);
    refuses_with(&["-mtriple=vax-dec-vms"], PLAIN, &["`vax-dec-vms`"]);
    refuses_with(&["-frobnicate"], PLAIN, &["frobnicate"]);
    refuses_with(&["-O7"], PLAIN, &["7"]);
    refuses_with(&["-o", "FOLDER/missing/out.o"], PLAIN, &["missing/out.o"]);
    refuses_with(&["-o", "FOLDER/./in.ll"], PLAIN, &["overwrite the input", "in.ll"]);
    let missing = run([TRIPLE, "no-such-file.ll"], b"");
    assert!(missing.code == 1 && missing.stderr.contains("`no-such-file.ll`"));
}

#[test]
fn every_target_refuses_what_it_does_not_know() {
    let triples = [
        ("amdgpu", "amdgcn-amd-amdhsa"),
        ("arm", "thumbv7a-linux-gnueabihf"),
        ("bpf", "bpfel"),
        ("hexagon", "hexagon-unknown-linux-musl"),
        ("powerpc", "powerpc64le-linux-gnu"),
        ("wasm", "wasm32"),
    ];
    for target in defuse::TARGETS {
        let triple = format!("-mtriple={}", triples.iter().find(|row| row.0 == target.name()).unwrap().1);
        let empty = run([&*triple, "-filetype=obj"], b"");
        assert!(empty.code == 0 && matches!(&empty.stdout[..4], b"\x7fELF" | b"\0asm"), "{}", empty.stderr);
        // What help lists is accepted, and is suggested for a slip of the finger.
        for (flag, names) in [("-mcpu=", target.processors()), ("-mattr=+", target.features())] {
            for name in &names {
                assert_eq!(run([&*triple, &format!("{flag}{name}")], b"").stderr, "");
            }
            if let Some(name) = names.first() {
                refuses_with(
                    &[&triple, &format!("{flag}{name}q")],
                    "",
                    &[&format!("did you mean `{name}`?")],
                );
            }
        }
        refuses_with(&[&triple, "-mattr=+zzz"], "", &["`zzz`"]);
        let assembly = r#"define void @f() { call void asm sideeffect "no such thing", ""() ret void }"#;
        refuses_with(&[&triple], assembly, &["in.ll:1:20"]);
    }
}

#[test]
fn input_past_a_limit_is_refused_with_the_limit() {
    let in_function = |body: &str| format!("define void @f(ptr %p) {{\n{body}\nret void }}");
    let nest = |open: &str, inner: &str, close: &str| {
        format!("{}{inner}{}", open.repeat(100_000), close.repeat(100_000))
    };
    refuses("@g = global [1099511627776 x i8] zeroinitializer", &["in.ll:1:1", "limit of 2147483647"]);
    refuses(in_function("alloca [1099511627776 x i8]"), &["in.ll:2:1", "limit of 2147483647"]);
    refuses(in_function(&"alloca [1000000000 x i8]\n".repeat(3)), &["in.ll:4:1", "stack frame"]);
    refuses(format!("@g = external global {}", nest("[1 x ", "i8", "]")), &["nest 128 deep"]);
    refuses(format!("@g = global i32 {}", nest("add (i32 1, i32 ", "1", ")")), &["nest 128 deep"]);
    let sparse = "@g = global { [1073741823 x i8], i8 } { [1073741823 x i8] zeroinitializer, i8 1 }";
    refuses(format!("@first = global i8 1\n{sparse}"), &["in.ll:2:", "1073741824 bytes in all"]);
    refuses("%t = type { %t }", &["nest 128 deep"]);
    refuses(in_function("load [70000 x i32], ptr %p"), &["in.ll:2:1", "limit of 1024"]);
    refuses(in_function("mul i8388608 3, 5"), &["in.ll:2:5", "16384 bits"]);
}

/// Deletes, repeats and swaps the words of each file test: whatever comes of that is read into valid
/// MIR or refused, and never is an internal error.
#[test]
fn damaged_input_never_causes_an_internal_error() {
    let rounds = std::env::var("DEFUSE_DAMAGE_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/filetests");
    let mut random = fastrand::Rng::with_seed(1);
    let files = ["reader", "mir"].map(|folder| walkdir::WalkDir::new(root.join(folder)).sort_by_file_name());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().into_path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "ll" || it == "mir")) {
        let text = fs::read_to_string(path).unwrap();
        let inputs: Vec<&str> = text.split("; ---\n").collect();
        for _ in 0..rounds {
            let input = inputs[random.usize(..inputs.len())].as_bytes();
            let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%@._".contains(byte);
            let mut words: Vec<&[u8]> = input.chunk_by(|a, b| is_word(a) && is_word(b)).collect();
            let place = random.usize(..words.len());
            // One that starts in the same way is the most likely to get past the syntax.
            let similar: Vec<&[u8]> =
                words.iter().copied().filter(|word| word[0] == words[place][0]).collect();
            match random.u8(..8) {
                0 => words.truncate(place),
                1 => words[place] = b"",
                2 | 3 => words[place] = words[random.usize(..words.len())],
                _ => words[place] = similar[random.usize(..similar.len())],
            }
            let run = run([TRIPLE, "--verify", "--stop-after=read"], &words.concat());
            assert!(run.code <= 1, "{}\n{}", run.stderr, String::from_utf8_lossy(&words.concat()));
        }
    }
}
