//! The sample means what it should, and compiles for all six targets.

use defuse::mir::text::print_program;
use defuse::{Compiler, Error, Invocation};

const SAMPLE: &str = include_str!("../sample.tiny");

#[test]
fn the_sample_gives_its_answer_in_the_interpreter() {
    let mut compiler = Compiler::new(defuse::TARGETS);
    compiler.settings.triple = Some("wasm32-unknown-unknown".into());
    let text = print_program(&tiny::program(SAMPLE, compiler.new_module().unwrap()).unwrap());
    let mut call = Invocation::new("answer");
    call.arguments.push("27".into());
    assert_eq!(compiler.interpret(text.as_bytes(), &call).unwrap().results.unwrap(), ["111042"]);
}

#[test]
fn the_sample_compiles_for_each_target() {
    let machines = [
        ("thumbv7a-linux-gnueabihf", 40),
        ("powerpc64le-linux-gnu", 21),
        ("hexagon-unknown-linux-musl", 164),
        ("bpfel", 247),
        ("amdgcn-amd-amdhsa", 224),
    ];
    for (triple, machine) in machines {
        let object = tiny::compile(SAMPLE, triple).unwrap();
        assert_eq!((&object[..4], object[18]), (&b"\x7fELF"[..], machine), "{triple}");
    }
    assert!(tiny::compile(SAMPLE, "wasm32-unknown-unknown").unwrap().starts_with(b"\0asm"));
}

#[test]
fn errors_of_the_front_end_and_of_the_target_have_places() {
    let cases = [
        ("fn f(a) { return b; }", "b; }", "`b` is not defined"),
        ("fn f(a, b, c, d, e, g) { return g; }", "f(a,", "argument"),
    ];
    for (source, place, words) in cases {
        let Err(Error::Input(error)) = tiny::compile(source, "bpfel") else { panic!("{source} compiled") };
        assert!(source[error.origin().offset().unwrap()..].starts_with(place), "{source}");
        assert!(error.message().contains(words), "{error}");
    }
}
