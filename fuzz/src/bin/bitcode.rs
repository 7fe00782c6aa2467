//! The reader of LLVM bitcode.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    if !input.starts_with(b"BC\xC0\xDE") && !input.starts_with(b"\xDE\xC0\x17\x0B") {
        return Corpus::Reject;
    }
    defuse_fuzz::read(input);
    Corpus::Keep
});
