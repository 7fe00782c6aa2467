//! The reader of LLVM IR text.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| defuse_fuzz::read(input));
