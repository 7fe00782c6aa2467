//! What the fuzz targets share. Input may be refused; a panic or an internal error is a fault.

use defuse::{Compiler, Error, Settings};

/// Compiles `input` with every check on, and returns the output unless the input is refused.
pub fn compile(input: &[u8], choose: impl FnOnce(&mut Settings)) -> Result<Vec<u8>, Error> {
    let mut compiler = Compiler::new(defuse::TARGETS);
    compiler.settings.verify = true;
    choose(&mut compiler.settings);
    let outcome = compiler.compile(input);
    if let Err(error @ Error::Internal { .. }) = &outcome {
        panic!("{error}");
    }
    outcome
}

/// Reads `input` into MIR, verifies that and prints it, which decodes all debug metadata too.
pub fn read(input: &[u8]) {
    // Its own triple if that is known, and otherwise one for each width of pointer and order of bytes.
    let other = ["thumbv7a-linux-gnueabihf", "powerpc64le-linux-gnu", "bpfeb"][input.len() % 3];
    for triple in [None, Some(other)] {
        let outcome = compile(input, |settings| {
            settings.triple = triple.map(String::from);
            settings.stop_after = Some("read".into());
        });
        if !matches!(outcome, Err(Error::Settings(_))) {
            break;
        }
    }
}
