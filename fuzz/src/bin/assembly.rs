//! The assemblers. The first byte of the input picks the target, the second where the text stands and
//! the kind of output, and the rest is the text.

#![no_main]

use defuse::target::{FileType, OptLevel};

/// `cargo xtask fuzz-parsers` numbers its seeds in this order.
const TARGETS: [(&str, &str); 4] = [
    ("bpfel", "v4"),
    ("armv7a-linux-gnueabihf", "cortex-a15"),
    ("thumbv7a-linux-gnueabihf", "cortex-a15"),
    ("powerpc64le-linux-gnu", "pwr10"),
];

const MODULES: [&str; 4] = [
    r#"define i32 @f(i32 %x, i64 %y) {
      %r = call i32 asm sideeffect "TEXT", "=r,r,r,i,i"(i32 %x, i64 %y, i32 -7, ptr @g)
      ret i32 %r
    }"#,
    r#"define void @f(ptr %p) {
      callbr void asm sideeffect "TEXT", "*m,!i"(ptr elementtype(i32) %p) to label %next [label %other]
    next:
      store i32 1, ptr @g
      ret void
    other:
      ret void
    }"#,
    r#"module asm "TEXT""#,
    r#"define i32 @f(i32 %x, ptr %p) {
      %r = call i32 asm "", "TEXT"(i32 %x, ptr elementtype(i32) %p, i32 5)
      ret i32 %r
    }"#,
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[target, form, ref text @ ..] = input else { return };
    let (triple, cpu) = TARGETS[usize::from(target) % TARGETS.len()];
    let escaped: String = text.iter().map(|byte| format!("\\{byte:02X}")).collect();
    let module = MODULES[usize::from(form) % MODULES.len()].replace("TEXT", &escaped);
    let _ = defuse_fuzz::compile(format!("@g = global i32 0\n{module}").as_bytes(), |settings| {
        (settings.triple, settings.cpu) = (Some(triple.into()), Some(cpu.into()));
        settings.level = OptLevel::None;
        settings.file_type = if form & 4 == 0 { FileType::Object } else { FileType::Assembly };
    });
});
