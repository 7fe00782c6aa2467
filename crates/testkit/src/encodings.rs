//! Comparing encodings with those of an assembler.

use std::io::Write;
use std::process::{Command, Stdio};

use defuse_emit::Chunk;

/// Checks `examples`, each of which is instructions with their text and without relocations.
///
/// Different texts must have different bytes. If the environment variable `DEFUSE_LLVM_MC` names LLVM's
/// assembler, that must give the same bytes when run with `flags`.
///
/// # Panics
/// If either does not hold.
pub fn check_encodings(flags: &[&str], examples: &[Chunk]) {
    let text_of = |example: &Chunk| example.text.clone().expect("an example has text");
    let mut by_bytes = defuse_mir::HashMap::default();
    for example in examples {
        let (text, bytes) = (text_of(example), &example.bytes);
        assert_eq!(
            *by_bytes.entry(bytes).or_insert(text.clone()),
            text,
            "two instructions have the bytes {bytes:02x?}"
        );
    }
    let Ok(program) = std::env::var("DEFUSE_LLVM_MC") else { return };
    let expected = assemble(&program, flags, examples.iter().map(text_of).collect());
    let mut rest = &expected[..];
    let mut wrong = Vec::new();
    for example in examples {
        let (theirs, later) = rest.split_at(example.bytes.len().min(rest.len()));
        if theirs != example.bytes {
            wrong.push(format!("{} gave {:02x?}, not {theirs:02x?}", text_of(example).trim(), example.bytes));
        }
        rest = later;
    }
    assert!(wrong.is_empty(), "{}", wrong[..wrong.len().min(200)].join("\n"));
}

/// The bytes that the assembler `program` gives for `text`.
fn assemble(program: &str, flags: &[&str], text: String) -> Vec<u8> {
    let mut command = Command::new(program);
    command
        .args(flags)
        .arg("-show-encoding")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().expect("the assembler starts");
    child.stdin.take().expect("it has an input").write_all(text.as_bytes()).expect("it takes the text");
    let output = child.wait_with_output().expect("it ends");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listing = String::from_utf8_lossy(&output.stdout);
    let encodings = listing.lines().filter_map(|line| line.split_once("encoding: [")?.1.strip_suffix(']'));
    encodings
        .flat_map(|bytes| bytes.split(','))
        .map(|byte| u8::from_str_radix(&byte[2..], 16).expect("it is a byte"))
        .collect()
}
