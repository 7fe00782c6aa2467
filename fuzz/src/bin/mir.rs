//! The reader of MIR text, and the verifier behind it.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    if !defuse::mir::text::is_mir(input) {
        return Corpus::Reject;
    }
    defuse_fuzz::read(input);
    Corpus::Keep
});
