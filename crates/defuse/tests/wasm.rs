//! What the WebAssembly back end writes is valid, and uses only the features that it was given.

mod support;

use std::path::Path;

use wasmparser::{Validator, WasmFeatures};

/// The self-contained IR programs of the execution suites.
fn programs() -> Vec<(String, Vec<u8>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests");
    let folders = ["samples", "samples/wasm", "stress", "modules"].map(|name| root.join(name));
    let paths =
        folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
    let programs = paths.filter(|path| path.extension().is_some_and(|it| it == "ll"));
    programs.map(|path| (path.display().to_string(), std::fs::read(path).unwrap())).collect()
}

fn validate(flags: &str, text: &[u8], features: WasmFeatures) -> Result<(), String> {
    let run = support::run(flags.split(' ').chain(["-mtriple=wasm32", "-o", "-"]), text);
    assert_eq!(run.code, 0, "{flags}: {}", run.stderr);
    Validator::new_with_features(features)
        .validate_all(&run.stdout)
        .map(drop)
        .map_err(|error| error.to_string())
}

#[test]
fn objects_and_modules_are_valid() {
    let programs = programs();
    assert!(programs.len() >= 6);
    for (name, text) in programs {
        for (cpu, features) in [
            ("mvp", WasmFeatures::WASM1),
            ("generic", WasmFeatures::WASM2),
            ("bleeding-edge", WasmFeatures::all()),
        ] {
            for settings in
                ["-O0 -filetype=obj", "-O2 -filetype=obj", "-O0 -filetype=module", "-O2 -filetype=module"]
            {
                let flags = format!("-mcpu={cpu} {settings}");
                assert_eq!(validate(&flags, &text, features), Ok(()), "{name} {flags}");
            }
        }
    }
}

#[test]
fn the_validator_notices_a_newer_feature() {
    let text = b"define i32 @f(i8 %x) {\n%r = sext i8 %x to i32\nret i32 %r\n}";
    assert_eq!(validate("-mcpu=mvp -filetype=obj", text, WasmFeatures::WASM1), Ok(()));
    assert!(validate("-mcpu=generic -filetype=obj", text, WasmFeatures::WASM1).is_err());
}
